//! Copying, renaming and deleting workflows, and what a change to one does to its schedules.

use serde_json::{Value, json};

use crate::rig::{Rig, assert_says, id};

const STEPS: &str = "steps: [{ id: it, set: 1 }]";

#[test]
fn a_workflow_is_deleted_or_renamed_only_once_nothing_uses_it() {
    let rig = Rig::new("");
    rig.workflow("inner", STEPS);
    rig.workflow("outer", "steps: [{ id: it, workflow: inner }]");
    let api = rig.api();
    let schedule = api.post("/v1/schedules", json!({ "workflow": "inner", "when": "every day at 8" })).ok();
    let refused = api.send("DELETE", "/v1/workflows/inner", None);
    assert_eq!(refused.status, 409);
    assert_says(refused.body["detail"].as_str().unwrap(), &[id(&schedule), "the workflow `outer`"]);
    assert_eq!(api.post("/v1/workflows/inner/rename", json!({ "to": "other" })).status, 409);
    assert_eq!(api.post("/v1/workflows/inner/copy", json!({ "to": "outer" })).status, 409);
    assert_eq!(api.post("/v1/workflows/inner/copy", json!({ "to": "../up" })).status, 422);
    let agent = api.with_token(&rig.sayso.token("bot", "agent"));
    assert_eq!(agent.send("DELETE", "/v1/workflows/outer", None).status, 403);

    rig.cli(&["workflows", "copy", "inner", "my copy"]);
    rig.cli(&["workflows", "rename", "my copy", "second"]);
    assert_eq!(api.get("/v1/workflows/my%20copy").status, 404);
    assert_eq!(api.get("/v1/workflows/second").ok()["name"], "second");
    rig.cli(&["schedule", "remove", id(&schedule)]);
    rig.cli(&["workflows", "delete", "outer"]);
    rig.cli(&["workflows", "delete", "inner"]);
    assert_eq!(api.get("/v1/workflows/inner").status, 404);
}

#[test]
fn a_schedule_says_when_its_workflow_no_longer_fits() {
    let rig = Rig::new("");
    rig.workflow("job", STEPS);
    let api = rig.api();
    let made = api.post("/v1/schedules", json!({ "workflow": "job", "when": "every day at 8" })).ok();
    let route = format!("/v1/schedules/{}", id(&made));
    let source = format!("name: job\ninputs: {{ who: {{ type: string }} }}\n{STEPS}\n");
    let saved = api.send("PUT", "/v1/workflows/job", Some(json!({ "source": source }).to_string())).ok();
    assert_says(saved["warnings"][0].as_str().unwrap(), &[id(&made), "needs the input `who`"]);
    assert_eq!(api.get(&route).ok()["fault"], "`job` needs the input `who`");

    let change = json!({ "input": { "who": "ann" } });
    let approver = api.with_token(&rig.sayso.token("someone", "approver"));
    assert_eq!(approver.post(&route, change.clone()).status, 403);
    assert_eq!(api.post(&route, change).ok()["fault"], Value::Null);
    std::fs::remove_file(rig.sayso.home().join("workflows/job.yaml")).unwrap();
    assert_eq!(api.get(&route).ok()["fault"], "the workflow `job` no longer exists");
}

#[test]
fn a_repeated_request_makes_one_schedule_in_the_zone_that_it_names() {
    let rig = Rig::new("");
    rig.workflow("job", STEPS);
    let api = rig.api().with_header("idempotency-key", "press");
    let body = |when: &str| json!({ "workflow": "job", "when": when, "zone": "Asia/Tokyo" });
    let first = api.post("/v1/schedules", body("every weekday at 8")).ok();
    assert_eq!(first["when"], "every weekday at 08:00 (Asia/Tokyo)");
    assert_eq!(id(&api.post("/v1/schedules", body("every weekday at 8")).ok()), id(&first));
    assert_eq!(api.post("/v1/schedules", body("every weekday at 9")).status, 422);
    assert_eq!(rig.items("/v1/schedules").len(), 1);
}
