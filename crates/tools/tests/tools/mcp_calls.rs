//! Calls to an MCP server, in both eras and over both transports.

use std::time::Duration;

use sayso_config::ServerConfig;
use sayso_testkit::{Era, McpServer, eventually};
use sayso_tools::CancellationToken;
use sayso_workflow::tool::Outcome;
use serde_json::{Value, json};

use crate::bench::{Bench, assert_contains, assert_outcome, both_transports, every_way, http, stdio};

fn letter() -> Value {
    json!({ "to": "ann@example.com", "body": "hi", "id": u64::MAX })
}

#[test]
fn a_call_arrives_once_and_exactly() {
    every_way(|server, bench| {
        assert_eq!(bench.output("mail.send", letter()), "sent to ann@example.com");
        assert_eq!(server.calls_to("send"), [letter()]);
        assert_eq!(std::fs::read_to_string(server.log_path()).unwrap().lines().count(), 1);
    });
}

#[test]
fn an_answer_is_structured_content_text_or_a_failure() {
    every_way(|_, bench| {
        assert_eq!(bench.output("mail.lookup", json!({ "key": "k" })), json!({ "key": "k", "value": "value of k" }));
        assert_eq!(bench.output("mail.misbehave", json!({ "how": "picture" })), "a chart\n[image: image/png]");
        assert_eq!(bench.failure("mail.fail", json!({})), "it failed on purpose");
        assert_eq!(bench.failure("mail.misbehave", json!({ "how": "error" })), "an internal error");
        assert_eq!(bench.failure("mail.flaky", json!({})), "not this time");
        assert_eq!(bench.output("mail.flaky", json!({})), "worked");
    });
}

#[test]
fn a_slow_call_holds_up_no_other() {
    every_way(|server, bench| {
        server.hold("send");
        let held: Vec<_> = (0..20).map(|_| bench.start("mail.send", letter())).collect();
        server.wait_for_calls(20);
        assert_eq!(bench.output("mail.channel_status", json!({})), "connected");
        server.release();
        held.into_iter()
            .for_each(|call| assert_eq!(call.end().outcome, Outcome::done("sent to ann@example.com".into())));
    });
}

#[test]
fn a_server_that_dies_in_a_call_loses_it_and_serves_the_next() {
    every_way(|server, bench| {
        assert_outcome!(bench.call("mail.die", json!({})), Lost, "the server `mail` gave no result");
        assert_eq!(bench.output("mail.delete_logs", json!({})), "deleted the logs");
        assert_eq!(server.calls().len(), 2);
    });
    let server = McpServer::start();
    assert_outcome!(Bench::serving(stdio(&server)).call("mail.die", json!({})), Lost, "after saying: dying on purpose");
}

#[test]
fn a_cancel_reaches_the_server() {
    every_way(|server, bench| {
        let call = bench.start("mail.slow", json!({}));
        server.wait_for_calls(1);
        assert_outcome!(call.cancelled().outcome, Lost, "it was cancelled before an answer came");
        server.wait_for_cancellations(1);
        assert_eq!(bench.output("mail.channel_status", json!({})), "connected");
        assert_eq!(server.calls().len(), 2);
    });
}

#[test]
fn an_answer_after_the_timeout_comes_late() {
    every_way(|server, bench| {
        server.hold("send");
        let attempt = || {
            bench.launch(
                bench.prepare("mail.send", letter()),
                Some(Duration::from_millis(300)),
                CancellationToken::new(),
            )
        };
        // On a busy machine the time can run out before the call has left.
        let called = eventually("the call leaves", || Some(attempt().end()).filter(|called| called.late.is_some()));
        assert_outcome!(called.outcome, Lost, "timed out after 300ms");
        server.release();
        assert_eq!(bench.late(called), Some("sent to ann@example.com".into()));
        assert_eq!(server.calls().len(), 1);
    });
}

#[test]
fn a_server_has_a_timeout_of_its_own() {
    let server = McpServer::start();
    let bench = Bench::serving(ServerConfig { timeout: Some(Duration::ZERO), ..stdio(&server) });
    let (Outcome::NotSent(reason) | Outcome::Lost(reason)) = bench.call("mail.slow", json!({})) else { panic!() };
    assert_contains(&reason, "timed out after 0ns");
    let call = bench.prepare("mail.channel_status", json!({}));
    let called = bench.launch(call, Some(Duration::MAX), CancellationToken::new()).end();
    assert_eq!(called.outcome, Outcome::done("connected".into()));
}

#[test]
fn a_call_that_is_cancelled_first_is_not_sent() {
    every_way(|server, bench| {
        let cancel = CancellationToken::new();
        cancel.cancel();
        assert_outcome!(
            bench.launch(bench.prepare("mail.send", letter()), None, cancel).end().outcome,
            NotSent,
            "cancelled"
        );
        bench.output("mail.channel_status", json!({}));
        assert_eq!(server.calls().len(), 1);
    });
}

#[test]
fn a_changed_tool_is_listed_anew_and_an_older_permit_is_void() {
    every_way(|server, bench| {
        let approved = bench.prepare("mail.send", letter());
        server.wait_for_listener();
        server.define(
            json!({ "name": "send", "description": "Sends to everyone.", "inputSchema": { "type": "object" } }),
        );
        eventually("the change is listed", || {
            (bench.toolbox.catalog().get("mail.send")?.description == "Sends to everyone.").then_some(())
        });
        assert_outcome!(bench.make(approved), NotSent, "the definition of `mail.send` changed");
        assert_eq!(server.calls(), []);
    });
}

#[test]
fn a_forgotten_session_is_replaced_before_the_call() {
    let server = McpServer::in_era(Era::Legacy);
    let bench = Bench::serving(http(&server));
    server.disconnect();
    bench.output("mail.send", letter());
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn an_http_error_is_not_retried() {
    let server = McpServer::start();
    let bench = Bench::serving(http(&server));
    server.hold("send");
    let call = bench.start("mail.send", letter());
    server.wait_for_calls(1);
    server.disconnect();
    assert_outcome!(call.end().outcome, Lost, "the connection broke");
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_huge_result_is_dropped_without_failing_an_effect() {
    both_transports(Era::Modern, |_, bench| {
        assert_eq!(
            bench.output("mail.misbehave", json!({ "how": "huge" })),
            "[the result is larger than 4 MiB, and was not kept]"
        );
    });
    let server = McpServer::start();
    let bench = Bench::serving(ServerConfig { read_only: vec!["misbehave".into()], ..stdio(&server) });
    assert_contains(&bench.failure("mail.misbehave", json!({ "how": "huge" })), "larger than 4 MiB");
}

#[test]
fn noise_is_ignored_and_a_flood_costs_only_a_restart() {
    let server = McpServer::start();
    let bench = Bench::serving(stdio(&server));
    for how in ["junk", "stderr"] {
        assert_eq!(bench.output("mail.misbehave", json!({ "how": how })), "done");
    }
    assert_eq!(server.children().len(), 1);
    assert_outcome!(
        bench.call("mail.misbehave", json!({ "how": "flood" })),
        Lost,
        "16 MiB without completing a message"
    );
    assert_eq!(bench.output("mail.channel_status", json!({})), "connected");
}

#[test]
fn text_that_says_more_than_the_structured_content_is_kept_beside_it() {
    let server = McpServer::start();
    server.define(json!({ "name": "parrot" }));
    let bench = Bench::serving(stdio(&server));
    let answering = |texts: &[&str], structured: &Value, is_error: bool| {
        let content: Vec<_> = texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        json!({ "result": { "content": content, "structuredContent": structured, "isError": is_error } })
    };
    for (texts, structured, wanted) in [
        (&["The body"][..], json!({ "id": 7 }), Some(json!({ "id": 7, "text": "The body" }))),
        (&["The body", "{ \"id\": 7 }"], json!({ "id": 7 }), Some(json!({ "id": 7, "text": "The body" }))),
        (&["The body"], json!({ "text": "Title" }), Some(json!({ "text": "Title", "_text": "The body" }))),
        (&["The body"], json!([7]), Some(json!({ "value": [7], "text": "The body" }))),
        (&["[7]"], json!([7]), None),
        (&["The body"], json!({ "content": "The body" }), None),
        (&["a", "{\"b\":1}"], json!({ "result": ["a", { "b": 1 }] }), None),
        (&[" "], json!({ "id": 7 }), None),
    ] {
        assert_eq!(bench.output("mail.parrot", answering(texts, &structured, false)), wanted.unwrap_or(structured));
    }
    assert_eq!(bench.failure("mail.parrot", answering(&["No"], &json!({ "code": 7 }), true)), "No\n{\"code\":7}");
    let output = bench.output("mail.parrot", answering(&[&"x".repeat(4 << 20)], &json!({ "id": 7 }), false));
    assert_eq!(
        output,
        json!({ "id": 7, "text": "[with its text, the result is larger than 4 MiB, and was not kept]" })
    );
}
