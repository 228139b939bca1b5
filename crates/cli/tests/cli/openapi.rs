//! Real replies fit the OpenAPI document.

use sayso_testkit::Client;
use serde_json::{Value, json};

use crate::scene::{Scene, id};

/// Makes the request, holds the reply against the document, and gives it.
#[track_caller]
fn fits(client: &Client, document: &Value, route: &str, id: &str, body: Value) -> Value {
    let (method, path) = route.split_once(' ').unwrap();
    let reply = client.send(method, &path.replace("{id}", id), (!body.is_null()).then(|| body.to_string()));
    let described = &document["paths"][path][method.to_lowercase()]["responses"][reply.status.to_string()];
    assert!(described.is_object(), "{route} gave {}: {}", reply.status, reply.body);
    if let Some(schema) = described.pointer("/content/application~1json/schema") {
        let whole = json!({ "allOf": [schema], "components": document["components"] });
        let faults: Vec<_> =
            jsonschema::validator_for(&whole).unwrap().iter_errors(&reply.body).map(|it| it.to_string()).collect();
        assert!(faults.is_empty(), "{route}: {faults:?}");
    }
    reply.body
}

#[test]
fn real_replies_fit_the_document() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    let document = client.get("/v1/openapi.json").ok();
    let paths = document["paths"].as_object().unwrap();

    let call = |route: &str, id: &str, body: Value| fits(&client, &document, route, id, body);
    call("POST /v1/chat", "", json!({ "message": "run three" }));
    let approval = call("POST /v1/chat", "", json!({ "message": "run" }))["events"][1].clone();
    call("POST /v1/grants", "", json!({ "approval": approval["id"] }));
    call("GET /v1/approvals/{id}", id(&approval), Value::Null);
    let run =
        call("POST /v1/approvals/{id}", id(&approval), json!({ "decision": "deny", "digest": approval["digest"] }));
    call("GET /v1/runs/{id}/outline", id(&run), Value::Null);
    call("POST /v1/runs/{id}/rewind", id(&run), json!({ "step": "b" }));
    let schedule = call("POST /v1/schedules", "", json!({ "workflow": "send", "when": "every day at 8" }));
    call("POST /v1/schedules/{id}/run", id(&schedule), Value::Null);
    call("POST /v1/rules/explain", "", json!({ "tool": "mail.send" }));
    call("POST /v1/people", "", json!({ "name": "bo", "role": "approver" }));
    call("POST /v1/tokens", "", json!({ "name": "bot", "role": "agent" }));
    for (path, methods) in paths {
        let needs_more =
            methods["get"]["parameters"].as_array().is_some_and(|all| all.iter().any(|it| it["required"] == true));
        let needs_a_browser = path.starts_with("/v1/settings") || path == "/v1/session/push";
        if !needs_more && !needs_a_browser && methods.pointer("/get/responses/200/content/application~1json").is_some()
        {
            call(&format!("GET {path}"), "", Value::Null);
        }
    }
    call("DELETE /v1/schedules/{id}", id(&schedule), Value::Null);
}
