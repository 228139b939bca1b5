//! The OpenAPI document, expanded from the short form in `openapi.yaml`.

use axum::Json;
use sayso_engine::Error;
use serde_json::{Map, Value, json};

use crate::problem::Result;

pub async fn document() -> Result<Json<Value>> {
    let short: Value =
        serde_saphyr::from_str(include_str!("openapi.yaml")).map_err(|it| Error::Internal(it.to_string()))?;
    let mut paths = json!({});
    for (route, about) in entries(&short["routes"]) {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        paths[path][method.to_lowercase()] = operation(route, about);
    }
    let schemas: Map<_, _> = entries(&short["types"]).map(|(name, short)| (name.clone(), schema(short))).collect();
    Ok(Json(json!({
        "openapi": "3.1.0",
        "info": { "title": "Sayso", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })))
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn operation(route: &str, about: &Value) -> Value {
    let parameter = |name: &str, place: &str, short: &Value| json!({ "name": name.trim_end_matches('?'), "in": place, "required": !name.ends_with('?'), "schema": schema(short) });
    let (text, in_path) = (json!("string"), route.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}')));
    let mut parameters: Vec<_> = in_path.map(|name| parameter(name, "path", &text)).collect();
    parameters.extend(entries(&about["query"]).map(|(name, short)| parameter(name, "query", short)));
    parameters.extend(about.get("idempotent").map(|_| parameter("Idempotency-Key?", "header", &text)));

    let mut reply = json!({ "description": "Done" });
    if let Some(short) = about.get("reply") {
        reply["content"]["application/json"]["schema"] = schema(short);
    } else if about.get("stream").is_some() {
        reply["content"]["text/event-stream"]["schema"] = schema(&text);
    }
    let problem = json!({ "application/problem+json": { "schema": schema(&json!("Problem")) } });
    let words: Vec<_> =
        route.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !["", "v1"].contains(it)).collect();
    let mut operation = json!({
        "operationId": words.join("_").to_lowercase(),
        "summary": about["does"],
        "parameters": parameters,
        "responses": {
            about["status"].as_u64().unwrap_or(200).to_string(): reply,
            "default": { "description": "What went wrong, and the cure", "content": problem },
        },
    });
    if let Some(short) = about.get("or") {
        let content = json!({ "application/json": { "schema": schema(short) } });
        operation["responses"]["200"] = json!({ "description": "Done, with more to tell", "content": content });
    }
    if let Some(short) = about.get("body") {
        operation["requestBody"] =
            json!({ "required": true, "content": { "application/json": { "schema": schema(short) } } });
    }
    if about.get("open").is_some() {
        operation["security"] = json!([]);
    }
    operation
}

fn schema(short: &Value) -> Value {
    match short {
        Value::String(name) => named(name),
        Value::Array(item) => json!({ "type": "array", "items": item.first().map_or_else(|| json!({}), schema) }),
        fields => {
            let properties: Map<_, _> =
                entries(fields).map(|(name, it)| (name.trim_end_matches('?').into(), schema(it))).collect();
            let required: Vec<_> = entries(fields).map(|(name, _)| name).filter(|name| !name.ends_with('?')).collect();
            json!({ "type": "object", "properties": properties, "required": required })
        }
    }
}

fn named(name: &str) -> Value {
    if let Some(item) = name.strip_prefix("page ") {
        return schema(&json!({ "items": [item], "next": "string|null" }));
    }
    match name {
        "any" => json!({}),
        "time" => json!({ "type": "string", "format": "date-time" }),
        _ if name.starts_with('\'') => {
            json!({ "type": "string", "enum": name.split('|').map(|word| word.trim_matches('\'')).collect::<Vec<_>>() })
        }
        _ if name.contains('|') => json!({ "anyOf": name.split('|').map(named).collect::<Vec<_>>() }),
        _ if name.starts_with(char::is_uppercase) => json!({ "$ref": format!("#/components/schemas/{name}") }),
        _ => json!({ "type": name }),
    }
}
