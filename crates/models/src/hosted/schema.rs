//! Puts a JSON Schema in a form that providers accept. The caller still validates against the original.

use serde_json::{Map, Value, json};

/// Keywords that hold one schema, a list of schemas, and schemas by name.
const ONE: [&str; 2] = ["items", "additionalProperties"];
const LIST: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];
/// All that is left for a server that has refused more.
const PLAIN: [&str; 6] = ["type", "description", "enum", "items", "properties", "required"];

/// A tool's arguments: an object with properties, and with no alternatives at the top.
pub(super) fn of_tool(schema: &Value, is_plain: bool) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties = top.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for branches in ["anyOf", "oneOf", "allOf"].map(|keyword| top.shift_remove(keyword)) {
        for branch in branches.iter().filter_map(Value::as_array).flatten() {
            let target = branch["$ref"].as_str().and_then(|place| schema.pointer(place.strip_prefix('#')?));
            for (name, inner) in target.unwrap_or(branch)["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| inner.clone());
            }
        }
    }
    top.retain(|keyword, _| !matches!(keyword.as_str(), "not" | "enum" | "const"));
    top.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    mended(&top.into(), is_plain)
}

fn mended(schema: &Value, is_plain: bool) -> Value {
    let inner = |schema| mended(schema, is_plain);
    let mut out = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match (keyword.as_str(), value) {
            (keyword, _) if is_plain && !PLAIN.contains(&keyword) => continue,
            ("type", Value::Array(types)) if is_plain => types.iter().find(|it| *it != "null").cloned().into(),
            ("$schema" | "$id", _) => continue,
            // Draft 3 wrote `"required": true` on the property itself.
            ("required", value) if !value.is_array() => continue,
            ("additionalProperties", Value::Bool(_)) => value.clone(),
            (keyword, _) if ONE.contains(&keyword) => inner(value),
            (keyword, Value::Array(all)) if LIST.contains(&keyword) => all.iter().map(inner).collect(),
            (keyword, Value::Object(all)) if NAMED.contains(&keyword) => {
                all.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect()
            }
            _ => value.clone(),
        };
        out.insert(keyword.clone(), value);
    }
    let is_array = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|all| all.contains(&"array".into()));
    if out.get("type").is_some_and(is_array) {
        out.entry("items").or_insert(json!({}));
    }
    if let (Some(Value::Array(required)), Some(known)) = (out.get_mut("required"), schema["properties"].as_object()) {
        required.retain(|name| name.as_str().is_some_and(|name| known.contains_key(name)));
    }
    out.into()
}

/// The schema for strict structured output, if that keeps its meaning. Strict modes require every property and allow
/// no others, so they would force optional fields to be invented and leave free-form objects empty.
pub(super) fn strict(schema: &Value) -> Option<Value> {
    let mut out = schema.as_object()?.clone();
    match schema["type"].as_str()? {
        "object" => {
            let required = schema["required"].as_array()?;
            let properties = schema["properties"].as_object().filter(|all| !all.is_empty())?;
            if schema.get("additionalProperties").is_some_and(|others| others != false)
                || properties.keys().any(|name| !required.iter().any(|it| it == name))
            {
                return None;
            }
            let properties = properties.iter().map(|(name, inner)| Some((name.clone(), strict(inner)?)));
            out.insert("properties".into(), properties.collect::<Option<Value>>()?);
            out.insert("additionalProperties".into(), false.into());
        }
        "array" => drop(out.insert("items".into(), strict(&schema["items"])?)),
        _ => {}
    }
    Some(out.into())
}
