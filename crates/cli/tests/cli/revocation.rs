//! What ends with a token or a person, and what the next holder of the name gets.

use sayso_testkit::Client;
use serde_json::{Value, json};

use crate::scene::{Scene, Turn, assert_has, decide, id, start};

fn items(client: &Client, path: &str) -> Vec<Value> {
    client.get(path).ok()["items"].as_array().unwrap().clone()
}

fn grant(by: &Client, caller: &str) -> Value {
    by.post("/v1/grants", json!({ "tool": "mail.send", "caller": caller, "args": { "to": "x" }, "free": ["body"] }))
        .ok()
}

#[test]
fn a_revoked_agents_runs_and_grants_end_and_the_next_of_its_name_gets_only_its_rules() {
    let scene = Scene::new();
    scene
        .sayso
        .add_config("[[rules]]\ntool = 'mail.send'\ncaller = 'bot'\nwhen = 'args.body == \"A\"'\nverdict = 'deny'");
    let (server, ann, _) = scene.serve();
    let bot = server.client(&scene.sayso.token("bot", "agent"));
    let held = Turn(bot.chat("/run send")).event("approval").clone();
    let route = format!("/v1/runs/{}", held["run"].as_str().unwrap());
    let like = json!({ "approval": held["id"] });
    grant(&ann, "bot");
    let anns = start(&ann, "send");
    scene.sayso.run(&["token", "revoke", "bot"]).ok();

    let run = ann.get(&route).ok();
    assert_eq!([&run["status"], &run["error"]], ["cancelled", "the access of bot was revoked"]);
    assert_eq!(decide(&ann, &held, "approve").status, 409);
    assert_eq!(
        items(&ann, "/v1/approvals?status=pending").iter().map(id).collect::<Vec<_>>(),
        [id(&anns["approvals"][0])]
    );
    assert_eq!((items(&ann, "/v1/grants").len(), scene.sent().len()), (0, 0));

    let next = server.client(&scene.sayso.token("bot", "agent"));
    assert_eq!((bot.get("/v1/runs").status, next.get(&route).status), (401, 404));
    for path in ["/v1/runs", "/v1/approvals", "/v1/conversations", "/v1/conversations/default/events"] {
        assert_eq!(items(&next, path), [] as [Value; 0], "{path}");
    }
    let denied = start(&next, "three");
    assert_eq!([&denied["requester"], &denied["steps"][0]["status"]], ["bot#2", "failed"]);
    assert_eq!(grant(&ann, "bot")["caller"], "bot#2");
    scene.sayso.run(&["token", "revoke", "bot"]).ok();
    assert_eq!(next.get("/v1/runs").status, 401);
    assert_eq!(ann.post("/v1/tokens", json!({ "name": "bot#2", "role": "agent" })).status, 422);

    // Either would take the call out from under the rules about its caller.
    for (route, body) in [(format!("{route}/rewind"), json!({ "step": "send" })), ("/v1/grants".into(), like)] {
        assert_has(ann.post(&route, body).body["detail"].as_str().unwrap(), "has left");
    }
}

#[test]
fn a_replaced_token_ends_and_its_work_goes_on() {
    let scene = Scene::new();
    let (server, ann, _) = scene.serve();
    let old = server.client(&scene.sayso.token("bot", "agent"));
    let held = start(&old, "send");
    grant(&ann, "bot");
    let new = server.client(scene.sayso.run(&["token", "create", "bot", "--role", "agent", "--replace"]).ok().trim());
    assert_eq!(old.get("/v1/runs").status, 401);
    assert_eq!(new.get(&format!("/v1/runs/{}", id(&held))).ok()["status"], "waiting");
    assert_eq!(items(&ann, "/v1/grants").len(), 1);
}

#[test]
fn a_removed_servers_grants_end() {
    let scene = Scene::new();
    let (_server, ann, _) = scene.serve();
    grant(&ann, "ann");
    assert_has(&scene.sayso.run(&["mcp", "remove", "mail"]).stderr, "Revoked grant");
    assert_eq!(items(&ann, "/v1/grants").len(), 0);
}

#[test]
fn a_person_keeps_their_work_until_their_last_way_in_is_gone() {
    let scene = Scene::new();
    let (server, ann, _) = scene.serve();
    ann.post("/v1/people", json!({ "name": "bo", "role": "owner" })).ok();
    let bo = server.client(&scene.sayso.token("bo", "owner"));
    let route = format!("/v1/runs/{}", id(&start(&bo, "send")));
    bo.post("/v1/schedules", json!({ "workflow": "send", "when": "every day at 8" })).ok();
    grant(&bo, "ann");
    let left =
        || json!([ann.get(&route).ok()["status"], items(&ann, "/v1/schedules").len(), items(&ann, "/v1/grants").len()]);

    scene.sayso.run(&["token", "revoke", "bo"]).ok();
    assert_eq!(left(), json!(["waiting", 1, 1]));
    ann.send("DELETE", "/v1/people/bo", None).ok();
    assert_eq!(left(), json!(["cancelled", 0, 0]));
    let trail = scene.sayso.run(&["audit", "export"]).ok();
    ["departed", "schedule_removed", "grant_revoked"].iter().for_each(|action| assert_has(&trail, action));

    ann.post("/v1/people", json!({ "name": "bo", "role": "approver" })).ok();
    assert_has(&scene.sayso.run(&["link", "bo"]).ok(), "/sign-in#");
    assert!(items(&ann, "/v1/people").iter().any(|it| it["name"] == "bo#2"));
}

#[test]
fn a_revocation_needs_no_server() {
    let scene = Scene::new();
    let (server, ann, _) = scene.serve();
    let run = start(&ann, "send");
    server.kill();
    scene.sayso.run(&["token", "revoke", "ann"]).ok();
    assert_has(&scene.sayso.run(&["approve", id(&run["approvals"][0])]).stderr, "already cancelled");
    assert!(scene.sent().is_empty());
}
