//! Schemathesis makes requests from the OpenAPI document, and holds the replies against it.

use std::process::Command;

use crate::outside::{installed, sayso};

#[test]
fn every_reply_fits_the_document_and_none_is_a_server_error() {
    let sayso = sayso();
    sayso.config("[model]\nprovider = 'none'\n[[rules]]\ntool = '*'\nverdict = 'deny'\n");
    sayso.workflow("wait", "name: wait\nsteps:\n  - { id: a, ask: Which one? }\n");
    let (token, server) = (sayso.token("schema-tester", "owner"), sayso.serve());
    // So that the lists have something in them.
    let client = server.client(&token);
    client.post("/v1/runs", serde_json::json!({ "workflow": "wait" })).ok();
    client.post("/v1/schedules", serde_json::json!({ "workflow": "wait", "when": "every day at 8" })).ok();
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut schemathesis = Command::new(installed("venv/bin/schemathesis"));
    schemathesis.current_dir(sayso.root()).args(["run", &format!("{}/v1/openapi.json", server.url)]);
    schemathesis.args(["--header", &format!("Authorization: Bearer {token}"), "--checks", checks]);
    schemathesis.args(["--phases", "fuzzing", "--max-examples", "15", "--seed", "1", "--suppress-health-check", "all"]);
    // The feed never ends, and events can be waited for.
    schemathesis.args(["--exclude-path-regex", "^/v1/(feed|conversations/.*/events)$"]);
    let output = schemathesis.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
