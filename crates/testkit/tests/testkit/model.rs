//! The scripted model server.

use sayso_testkit::{Client, ModelServer, Reply};
use serde_json::{Value, json};

const ROUTE: &str = "/chat/completions";

#[test]
fn replies_come_in_order_and_requests_are_kept() {
    let model = ModelServer::start();
    model.reply("first").reply(Reply::Error { status: 429, message: "slow down".into(), retry_after: Some(2) });
    let client = Client::new(&model.base_url());

    assert_eq!(client.post(ROUTE, json!({ "n": 1 })).ok()["choices"][0]["message"]["content"], "first");
    let refused = client.post(ROUTE, json!({ "n": 2 }));
    assert_eq!((refused.status, refused.headers["retry-after"].as_str()), (429, "2"));
    assert_eq!(client.post(ROUTE, json!({ "n": 3 })).status, 400);
    model.otherwise(|request| request["n"].to_string().into());
    assert_eq!(client.post(ROUTE, json!({ "n": 4 })).ok()["choices"][0]["message"]["content"], "4");
    assert_eq!(model.wait_for_requests(4)[1], json!({ "n": 2 }));
}

#[test]
fn a_stream_comes_word_by_word_and_can_break() {
    let model = ModelServer::start();
    model.reply("blue light scatters").reply(Reply::Cut("blue".into()));
    let client = Client::new(&model.base_url());

    let body = client.post(ROUTE, json!({ "stream": true })).ok();
    let events: Vec<_> = body.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("data: ")).collect();
    let word = |event: &&str| serde_json::from_str::<Value>(event).unwrap()["choices"][0]["delta"]["content"].clone();
    assert_eq!(events[..3].iter().map(word).collect::<Vec<_>>(), ["blue ", "light ", "scatters"]);
    assert_eq!(events.last(), Some(&"[DONE]"));
    assert!(client.try_send("POST", ROUTE, Some(json!({ "stream": true }).to_string())).is_err());
}

#[test]
fn a_call_takes_the_name_that_was_offered() {
    let model = ModelServer::start();
    model.reply(Reply::calls([("files.read", json!({ "path": "a" })), ("made.up", json!("{oops"))]));
    let request = json!({ "tools": [{ "function": { "name": "files_read" } }] });
    let reply = Client::new(&model.base_url()).post(ROUTE, request).ok();
    let function = |n: usize| &reply["choices"][0]["message"]["tool_calls"][n]["function"];
    assert_eq!(function(0), &json!({ "name": "files_read", "arguments": r#"{"path":"a"}"# }));
    assert_eq!(function(1), &json!({ "name": "made.up", "arguments": "{oops" }));
}
