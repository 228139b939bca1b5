//! What is the same for every hosted provider: addresses, keys, retries, timeouts and shapes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use sayso_config::{Config, ModelConfig, Provider, VoiceConfig};
use sayso_models::{Cx, ModelError, Models, Shape};
use serde_json::{Value, json};

use crate::harness::{ROLE, ask, ask_for, environment, impatient, listen, models, question};
use crate::server::{Server, events, json, open_body, respond};

const KEY: &str = "sk-very-secret";
pub const STREAM: &str = "text/event-stream";
const MIB: usize = 1 << 20;
const TOO_LARGE: &str = "m (openai) failed: its reply is larger than 1 MiB";

pub fn config(url: &str) -> ModelConfig {
    ModelConfig { provider: Provider::OpenAi, name: Some("m".into()), base_url: Some(url.into()), ..Default::default() }
}

pub async fn start(script: impl IntoIterator<Item = Response>) -> (Server, Arc<Models>) {
    let server = Server::start(script).await;
    let models = models(ModelConfig { api_key_env: Some("KEY".into()), ..config(&server.url) }, &[("KEY", KEY)]);
    (server, models)
}

pub fn says(text: &str) -> Response {
    json(200, json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}))
}

pub fn delta(text: &str) -> Value {
    json!({"choices": [{"delta": {"content": text}}]})
}

pub fn refuses(status: u16, message: &str, retry_after: &str) -> Response {
    let mut response = json(status, json!({"error": {"message": message}}));
    response.headers_mut().insert("retry-after", retry_after.parse().unwrap());
    response
}

#[tokio::test]
async fn another_address_needs_no_key_and_is_not_sent_the_usual_one() {
    for (path, expected) in [("", "/v1"), ("/", "/v1"), ("/v1", "/v1"), ("/v1/", "/v1"), ("/proxy/v2", "/proxy/v2")] {
        let server = Server::start([says("ok")]).await;
        let models = models(config(&format!("{}{path}", server.url)), &[("OPENAI_API_KEY", KEY)]);
        let reply = ask(&models, question()).await.unwrap();
        assert!(reply.text == "ok" && reply.tokens > 0);
        assert_eq!(server.seen()[0].uri, format!("{expected}/chat/completions"));
        assert_eq!(server.seen()[0].header("authorization"), None);
    }
}

#[tokio::test]
async fn passing_failures_are_retried_and_count_as_one_call() {
    let script = [refuses(429, "slow down", "0"), refuses(503, "busy", "Sun, 06 Nov 1994 08:49:37 GMT"), says("ok")];
    let ((_server, models), cx) = (start(script).await, Cx::default());
    assert_eq!(models.generate(ROLE, question(), &cx).await.unwrap().text, "ok");
    assert_eq!(cx.meter.calls(), 1);
}

#[tokio::test]
async fn a_failure_names_its_cure_and_never_the_key() {
    let wrong_key = format!("Incorrect key: {KEY}");
    for (status, message, wait, requests, cure) in [
        (401, wrong_key.as_str(), "0", 1, "(Incorrect key: [key]); check the key in `KEY`"),
        (404, "no such model", "0", 1, "check `name` and `base_url`"),
        (429, "insufficient_quota", "0", 1, "add credit"),
        (429, "slow down", "600", 1, "try again in 600 s"),
        (500, "oops", "0", 3, "answered 500 (oops); try again later"),
    ] {
        for is_streamed in [false, true] {
            let (server, models) = start([(); 4].map(|()| refuses(status, message, wait))).await;
            let result = if is_streamed { listen(&models, question()).await.1 } else { ask(&models, question()).await };
            let error = result.unwrap_err().to_string();
            assert!(error.contains(cure) && !error.contains(KEY), "{error}");
            assert_eq!(server.seen().len(), requests, "{error}");
        }
    }
}

#[tokio::test]
async fn a_server_that_is_not_a_model_is_named() {
    let (server, models) = start([(); 2].map(|()| respond(200, "text/html", "<p>Welcome</p>"))).await;
    let error = listen(&models, question()).await.1.unwrap_err().to_string();
    assert!(error.contains(&format!("the reply from {} is not a model's", server.url)), "{error}");
}

#[tokio::test]
async fn a_stream_is_retried_before_its_first_word_but_not_after() {
    let overloaded = json!({"error": {"message": "overloaded"}});
    let script = [events(std::slice::from_ref(&overloaded)), events(&[delta("Half"), overloaded])];
    let (server, models) = start(script.map(|body| respond(200, STREAM, body))).await;
    let (pieces, result) = listen(&models, question()).await;
    assert_eq!((pieces, server.seen().len()), (vec!["Half".to_owned()], 2));
    assert_eq!(result.unwrap_err().to_string(), "m (openai) failed: overloaded");
}

#[tokio::test]
async fn a_connection_that_breaks_mid_reply_is_an_error() {
    let (writer, body) = open_body(events(&[delta("Half")]));
    let (server, models) = start([respond(200, STREAM, body)]).await;
    let cx = Cx::default().streaming(move |_| writer.send(Err(io::Error::other("cut"))).unwrap());
    let error = models.generate(ROLE, question(), &cx).await.unwrap_err().to_string();
    assert!(error.contains(&format!("the connection to {} failed", server.url)), "{error}");
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn a_reply_that_was_cut_short_says_so() {
    let plain = json(200, json!({"choices": [{"message": {"content": "{\"a\": ["}, "finish_reason": "length"}]}));
    let (_server, models) = start([plain, respond(200, STREAM, events(&[delta("Half")]))]).await;
    assert!(ask(&models, question().shape(Shape::Json(json!({})))).await.unwrap().truncated);
    assert!(listen(&models, question()).await.1.unwrap().truncated);
}

#[tokio::test]
async fn a_reply_over_the_cap_is_refused_and_not_asked_for_again() {
    let (server, models) = start([says(&"a".repeat(MIB)), says(&"a".repeat(MIB + 1))]).await;
    assert_eq!(ask(&models, question()).await.unwrap().text.len(), MIB);
    assert_eq!(ask(&models, question()).await.unwrap_err().to_string(), TOO_LARGE);
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_stream_is_hung_up_on_as_it_passes_the_cap() {
    for (field, shown) in [("content", MIB), ("reasoning_content", 0)] {
        let piece = json!({"choices": [{"delta": {field: "a".repeat(MIB / 16)}}]});
        let (writer, body) = open_body(events(&vec![piece; 17]));
        let (server, models) = start([respond(200, STREAM, body)]).await;
        let (pieces, result) = listen(&models, question()).await;
        assert_eq!(result.unwrap_err().to_string(), TOO_LARGE);
        assert_eq!((pieces.concat().len(), server.seen().len()), (shown, 1));
        writer.closed().await;
    }
}

#[tokio::test]
async fn a_whole_reply_or_a_line_is_refused_before_it_fills_the_memory() {
    for (kind, opening) in [("application/json", "{\"a\":\""), (STREAM, "data: {\"a\":\"")] {
        let (writer, endless) = open_body(opening.to_owned() + &"a".repeat(4 * MIB));
        let (_server, models) = start([respond(200, kind, endless)]).await;
        assert_eq!(ask(&models, question()).await.unwrap_err().to_string(), TOO_LARGE);
        writer.closed().await;
    }
    let dense = json!({"choices": [{"message": {"content": "ok"}}], "padding": vec![json!({}); 50_000]});
    let (_server, models) = start([json(200, dense)]).await;
    assert_eq!(ask(&models, question()).await.unwrap_err().to_string(), TOO_LARGE);
}

#[tokio::test]
async fn a_transcript_has_the_same_cap() {
    let (_writer, endless) = open_body(" ".repeat(MIB + 1));
    let server = Server::start([json(200, json!({"text": "Hello"})), respond(200, "application/json", endless)]).await;
    let voice = VoiceConfig { base_url: Some(server.url.clone()), ..Default::default() };
    let models = Models::with_environment(&Config { voice, ..Default::default() }, &environment(&[]));
    assert_eq!(models.speech().transcribe(Vec::new()).await.unwrap(), "Hello");
    let error = models.speech().transcribe(Vec::new()).await.unwrap_err();
    assert_eq!(error.to_string(), "whisper-1 failed: its reply is larger than 1 MiB");
}

#[tokio::test]
async fn silence_ends_in_a_timeout() {
    let [(_first, plain), (_second, stream)] = [open_body("{"), open_body(": waiting\n\n")];
    let server = Server::start([respond(200, "application/json", plain), respond(200, STREAM, stream)]).await;
    let models = models(ModelConfig { timeout: Some(Duration::from_millis(100)), ..config(&server.url) }, &[]);
    assert!(matches!(ask(&models, question()).await, Err(ModelError::Timeout { .. })));
    assert!(matches!(listen(&models, question()).await.1, Err(ModelError::Timeout { .. })));
}

#[tokio::test]
async fn cancelling_hangs_up() {
    let (writer, body) = open_body(events(&[delta("Half")]));
    let (_server, models) = start([respond(200, STREAM, body)]).await;
    assert_eq!(models.generate(ROLE, question(), &impatient()).await, Err(ModelError::Cancelled));
    writer.closed().await;
}

#[tokio::test]
async fn a_schema_is_always_in_the_prompt_and_strict_only_where_that_keeps_its_meaning() {
    let object =
        |inner: Value, required: Value| json!({"type": "object", "properties": {"a": inner}, "required": required});
    for (schema, format) in [
        (object(json!({"type": "string"}), json!(["a"])), json!("json_schema")),
        (object(json!({"type": "string"}), json!([])), json!("json_object")),
        (object(json!({"type": "object"}), json!(["a"])), json!("json_object")),
        (object(json!({"$ref": "#"}), json!(["a"])), json!("json_object")),
        (json!({"type": "array"}), Value::Null),
        (json!(true), Value::Null),
    ] {
        let (server, models) = start([says("{}")]).await;
        ask_for(&models, Shape::Json(schema.clone())).await.unwrap();
        let body = server.seen().remove(0).body;
        assert_eq!(body["response_format"]["type"], format, "{schema}");
        assert!(body["messages"][0]["content"].as_str().unwrap().ends_with(&schema.to_string()));
    }
}

#[tokio::test]
async fn a_rejected_schema_is_asked_for_again_in_words() {
    let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]});
    let tool = Shape::Tool { name: "t".into(), description: String::new(), schema: schema.clone() };
    for shape in [Shape::Json(schema.clone()), tool] {
        let (server, models) = start([refuses(400, "unsupported", "0"), says(r#"{"a": 1}"#)]).await;
        assert_eq!(ask_for(&models, shape).await.unwrap(), r#"{"a": 1}"#);
        let body = server.seen().remove(1).body;
        assert!(body["response_format"].is_null() && body["tools"].is_null());
        assert!(body["messages"][0]["content"].as_str().unwrap().ends_with(&schema.to_string()));
    }
}

#[tokio::test]
async fn the_shape_is_found_in_whatever_surrounds_it() {
    let json = Shape::Json(json!({}));
    let choice = Shape::Choice(vec!["yes".into(), "no".into()]);
    let span = Shape::Span { of: "send Café Notes.txt to Bob".into() };
    for (shape, written, expected) in [
        (&json, "```json\n{\"a\": \"}\"}\n```", Some(r#"{"a": "}"}"#)),
        (&json, "As in [1], {so}: {\"a\": [2]} – enjoy", Some(r#"{"a": [2]}"#)),
        (&json, "<think>{\"draft\": \"a longer one\"}</think>{\"a\": 1}", Some(r#"{"a": 1}"#)),
        (&json, "42", Some("42")),
        (&json, "{\"a\": {\"b\": 1}, oops}", None),
        (&json, "I cannot", None),
        (&choice, "**Yes.**\nBecause it is.", Some("yes")),
        (&choice, "not yes", None),
        (&span, "\"café notes.txt\"", Some("Café Notes.txt")),
        (&span, "Alice", Some("")),
        (&span, "end", Some("")),
        (&span, "\"\"", Some("")),
        (&Shape::Text, "", None),
    ] {
        let (_server, models) = start([says(written)]).await;
        let (found, expected) = (ask_for(&models, shape.clone()).await, expected.map(String::from));
        assert!(matches!(found, Ok(_) | Err(ModelError::WrongShape { .. })), "{found:?}");
        assert_eq!(found.ok(), expected, "{written}");
    }
}
