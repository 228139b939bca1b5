//! Workflows that another system starts.

use sayso_testkit::{Client, McpServer};
use serde_json::json;

use crate::rig::{Rig, assert_status};

const HOOK: &str = "/v1/hooks/deploy";

fn rig() -> Rig {
    let mut rig =
        Rig::idle(McpServer::start(), "[webhooks.deploy]\nworkflow = \"letter\"\nsecret_env = \"HOOK_SECRET\"");
    rig.sayso.env("HOOK_SECRET", "open sesame");
    rig.serve();
    rig
}

fn sender(rig: &Rig) -> Client {
    rig.anonymous().with_token("open sesame")
}

#[test]
fn a_delivery_needs_the_secret_or_a_signature_and_still_waits_at_the_gate() {
    let rig = rig();
    let signed = rig
        .anonymous()
        .with_header("x-hub-signature-256", "sha256=b1e0ebcc519c019a110fdf6ce1ca9e279c1263920ed3997b8e3f50e0d8cf73cf");
    for stranger in [rig.anonymous(), rig.anonymous().with_token("guess"), rig.api(), signed.clone()] {
        assert_eq!(stranger.post(HOOK, json!({ "to": "eve" })).status, 401);
    }
    assert_eq!(sender(&rig).send("POST", HOOK, Some("to=bo".into())).status, 422);
    assert_eq!(sender(&rig).post(HOOK, json!({ "to": 7 })).status, 422);
    assert!(rig.items("/v1/runs").is_empty());

    let run = rig.get(&signed.post(HOOK, json!({ "to": "bo", "other": 1 })).ok());
    assert_status(&run, "waiting");
    assert!(rig.sent().is_empty());
    rig.approve(&run);
    assert_eq!(rig.sent(), ["bo"]);
}

#[test]
fn a_duplicate_delivery_gives_the_first_run_even_at_once_or_after_a_kill() {
    let mut rig = rig();
    let deliver =
        |rig: &Rig, id: &str| sender(rig).with_header("x-github-delivery", id).post(HOOK, json!({})).ok()["id"].clone();
    let ids =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(|| deliver(&rig, "one"))).map(|it| it.join().unwrap()));
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    rig.serve();
    assert_eq!(deliver(&rig, "one"), ids[0]);
    assert_ne!(deliver(&rig, "two"), ids[0]);
}

#[test]
fn only_an_id_makes_a_delivery_a_duplicate() {
    let rig = rig();
    let deliver = |header: &str, id: &str, to: &str| {
        let body = format!("\u{feff}{}", json!({ "to": to }));
        sender(&rig).with_header(header, id).send("POST", HOOK, Some(body)).ok()["id"].take()
    };
    for (header, id) in [("x-other", "one"), ("idempotency-key", "")] {
        assert_ne!(deliver(header, id, "bo"), deliver(header, id, "bo"));
    }
    for header in ["x-gitlab-event-uuid", "x-gitlab-webhook-uuid"] {
        assert_eq!(deliver(header, "one", "bo"), deliver(header, "one", "bo"));
        assert_ne!(deliver(header, "one", "bo"), deliver(header, "two", "bo"));
        assert_ne!(deliver(header, "one", "bo"), deliver(header, "one", "cy"));
    }
    assert_eq!(rig.items("/v1/runs").len(), 10);
}

#[test]
fn a_webhook_ends_as_soon_as_it_is_taken_out_of_the_settings() {
    let rig = rig();
    rig.sayso.config(&rig.mail.stdio_toml("mail"));
    assert_eq!(sender(&rig).post(HOOK, json!({})).status, 401);
}

#[test]
fn a_delivery_that_came_after_a_backup_starts_nothing_once_that_is_restored() {
    let mut rig = rig();
    let (file, deliver) = (crate::backup::back_up(&rig.sayso), |rig: &Rig| {
        sender(rig).with_header("webhook-id", "one").post(HOOK, json!({})).status
    });
    assert_eq!(deliver(&rig), 202);
    rig.take_server().kill();
    rig.cli(&["restore", &file, "--replace"]);
    rig.serve();
    assert_eq!((deliver(&rig), rig.items("/v1/runs").len()), (409, 0));
}
