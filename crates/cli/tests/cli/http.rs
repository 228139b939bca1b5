//! Tokens, roles and the shapes of the REST API.

use serde_json::{Value, json};

use crate::scene::{Scene, Turn, assert_has, decide, id, start};

#[test]
fn only_the_health_check_needs_no_token() {
    let scene = Scene::new();
    let (server, client, token) = scene.serve();
    assert_eq!(server.anonymous().get("/healthz").status, 200);
    for stranger in [server.anonymous(), server.client("wrong")] {
        let refused = stranger.get("/v1/runs");
        assert_eq!((refused.status, refused.headers["content-type"].as_str()), (401, "application/problem+json"));
    }
    assert_eq!(client.with_header("origin", "https://elsewhere.example").get("/v1/runs").status, 403);
    assert_eq!(client.get("/v1/runs").ok(), json!({ "items": [], "next": null }));

    for file in std::fs::read_dir(scene.sayso.home()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(&token), "the token is stored as it is");
    }
    scene.sayso.run(&["token", "revoke", "ann"]).ok();
    assert_eq!(client.get("/v1/runs").status, 401);
}

#[test]
fn an_agent_sees_only_its_own_runs_and_decides_nothing() {
    let scene = Scene::new();
    let (server, owner, _) = scene.serve();
    let agent = server.client(&scene.sayso.token("bot", "agent"));
    let (theirs, own) = (start(&owner, "send"), start(&agent, "send"));

    assert_eq!(agent.get(&format!("/v1/runs/{}", id(&theirs))).status, 404);
    assert_eq!(agent.post(&format!("/v1/runs/{}/cancel", id(&theirs)), json!({})).status, 404);
    assert_eq!(agent.get("/v1/runs").ok()["items"], json!([own]));
    assert_eq!(decide(&agent, &own["approvals"][0], "approve").status, 403);
    assert_eq!(agent.post(&format!("/v1/runs/{}/rewind", id(&own)), json!({ "step": "send" })).status, 403);
    assert_eq!(agent.post("/v1/schedules", json!({ "workflow": "send", "when": "every day at 8" })).status, 403);
    assert_eq!(agent.post("/v1/tokens", json!({ "name": "more", "role": "owner" })).status, 403);
    agent.chat("/run send");
    assert_eq!(Turn(agent.chat("1")).took(), ("reply", 0, 0));
    assert!(!Turn(agent.chat("/runs")).text().contains(id(&theirs)));
    assert!(scene.sent().is_empty());

    let approver = server.client(&scene.sayso.token("bo", "approver"));
    assert_eq!(decide(&approver, &own["approvals"][0], "approve").ok()["status"], "succeeded");
    assert_eq!(approver.get("/v1/conversations/default/events").ok()["items"], json!([]));
}

#[test]
fn bad_requests_get_problem_documents() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    for (route, body, status, detail) in [
        ("/v1/chat", r#"{"mesage": "hi"}"#, 422, "mesage"),
        ("/v1/runs", r#"{"workflow": "sned"}"#, 404, "send"),
        ("/v1/runs", r#"{"workflow": "send", "workspace": "/"}"#, 403, "workspace"),
        ("/v1/nothing", "{}", 404, "no route"),
    ] {
        let response = client.send("POST", route, Some(body.into()));
        assert_eq!((response.status, &response.body["status"]), (status, &json!(status)), "{}", response.body);
        assert_has(response.body["detail"].as_str().unwrap(), detail);
    }
}

#[test]
fn a_repeated_idempotency_key_gives_the_first_result() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    let keyed = client.with_header("idempotency-key", "one");
    assert_eq!(start(&keyed, "send")["id"], start(&keyed, "send")["id"]);
    client.chat("/run three");
    assert_eq!(keyed.chat("yes"), keyed.chat("yes"));
    assert_eq!(scene.sent(), ["A"]);
}

#[test]
fn lists_are_paged_with_a_cursor() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    let started: Vec<_> = (0..3).map(|_| start(&client, "send")["id"].clone()).collect();
    let first = client.get("/v1/runs?status=waiting&limit=2").ok();
    let second = client.get(&format!("/v1/runs?status=waiting&cursor={}", first["next"].as_str().unwrap())).ok();
    let listed = [&first, &second].into_iter().flat_map(|page| page["items"].as_array().unwrap());
    assert_eq!(listed.map(|run| run["id"].clone()).rev().collect::<Vec<_>>(), started);
    assert_eq!(second["next"], Value::Null);
}

#[test]
fn a_turn_can_be_streamed() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    scene.model.reply("Air scatters light. Blue is scattered most.");
    let body = client.with_header("accept", "application/x-ndjson").chat("why is the sky blue?");
    let lines: Vec<Value> = body.as_str().unwrap().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let pieces: Vec<_> = lines.iter().filter_map(|line| line["text"].as_str()).collect();
    assert!(pieces.len() > 1, "{pieces:?}");
    assert_eq!(pieces.concat(), Turn(lines.last().unwrap()["turn"].clone()).text());
}

#[test]
fn an_agent_is_offered_no_choice_that_it_cannot_make() {
    let scene = Scene::new();
    let (server, ..) = scene.serve();
    let agent = server.client(&scene.sayso.token("bot", "agent"));
    scene.sayso.workflow("asks", "name: asks\nsteps: [{ id: a, ask: Which?, options: [Red, Blue] }]");
    for (workflow, kind) in [("send", "approval"), ("asks", "question")] {
        for words in [&format!("/run {workflow}"), "/approvals"] {
            let turn = Turn(agent.chat(words));
            assert_eq!(turn.event(kind)["choices"], json!(null), "{turn:?}");
            assert!(turn.text().ends_with("`/cancel` withdraws it.") && !turn.text().contains("\n1 "), "{turn:?}");
        }
        assert_has(&Turn(agent.chat("1 no wait")).text(), "Only an owner or an approver");
        assert_eq!(Turn(agent.chat("/cancel")).event("run")["status"], "cancelled");
    }
    let plan = Turn(agent.chat("write \"hello\" to note.txt"));
    assert_eq!(plan.event("plan")["choices"], json!(["Run", "Just answer it", "Cancel", "Edit"]));
    for stranger in [server.anonymous(), server.client("sayso_wrong")] {
        let refusal = stranger.get("/v1/runs").body.to_string();
        assert!(refusal.contains("the owner") && !refusal.contains("sayso token"), "{refusal}");
    }
}
