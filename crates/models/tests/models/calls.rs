//! Tool calls through each provider's own format.

use sayso_config::Provider;
use sayso_models::{Message, Reply, Request, Shape, ToolCall, ToolChoice, ToolSpec};
use serde_json::{Value, json};

use crate::harness::{ask, listen, question};
use crate::hosted::{self, STREAM, delta, refuses, says};
use crate::protocols::{Protocol, all, anthropic, gemini, ollama, openai, start};
use crate::server::{events, json, respond};

fn tool(name: &str, schema: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Does it.".into(), schema }
}

pub fn offering(names: &[&str], choice: ToolChoice) -> Request {
    let tools = names.iter().map(|name| tool(name, json!({"type": "object"}))).collect();
    question().shape(Shape::calls(tools, choice))
}

fn offer() -> Request {
    offering(&["files.read", "time.now"], ToolChoice::Auto)
}

fn made(reply: &Reply) -> Vec<(&str, Value)> {
    reply.calls.iter().map(|call| (call.name.as_str(), call.args.clone())).collect()
}

fn calling(calls: Value) -> axum::response::Response {
    json(200, json!({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}))
}

/// "Looking." and two calls, whole and as a stream, with reasoning that is signed where the provider signs it.
fn two_calls(protocol: &Protocol) -> (Value, Vec<Value>) {
    let args = json!({"path": "é"});
    match protocol.provider {
        Provider::Anthropic => {
            let open = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
            let more = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            let call = |id, name, input: &Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let blocks = json!([
                {"type": "thinking", "thinking": "Hm", "signature": "sig"},
                {"type": "text", "text": "Looking."},
                call("a", "files_read", &args),
                call("b", "time_now", &json!({})),
            ]);
            let stream = vec![
                open(0, json!({"type": "thinking", "thinking": ""})),
                more(0, json!({"thinking": "Hm"})),
                more(0, json!({"signature": "sig"})),
                open(1, json!({"type": "text", "text": ""})),
                more(1, json!({"text": "Looking."})),
                open(2, call("a", "files_read", &json!({}))),
                more(2, json!({"partial_json": "{\"path\""})),
                more(2, json!({"partial_json": ":\"é\"}"})),
                open(3, call("b", "time_now", &json!({}))),
                json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
            ];
            (json!({"type": "message", "content": blocks, "stop_reason": "tool_use"}), stream)
        }
        Provider::Gemini => {
            let parts = [
                json!({"text": "Hm", "thought": true}),
                json!({"text": "Looking."}),
                json!({"functionCall": {"id": "a", "name": "files_read", "args": args}, "thoughtSignature": "sig"}),
                json!({"functionCall": {"id": "b", "name": "time_now"}}),
            ];
            let frame = |parts: &[Value], stop: Value| json!({"candidates": [{"content": {"parts": parts}, "finishReason": stop}]});
            let stream = parts.chunks(1).map(|part| frame(part, Value::Null)).chain([frame(&[], "STOP".into())]);
            (frame(&parts, "STOP".into()), stream.collect())
        }
        Provider::Ollama => {
            let calls = json!([
                {"id": "a", "function": {"name": "files_read", "arguments": args}},
                {"id": "b", "function": {"name": "time_now", "arguments": {}}},
            ]);
            let last =
                |text| json!({"message": {"content": text, "tool_calls": calls}, "done": true, "done_reason": "stop"});
            (
                last("Looking."),
                vec![json!({"message": {"thinking": "Hm", "content": "Looking."}, "done": false}), last("")],
            )
        }
        _ => {
            let call = |index, id, name, args| json!({"index": index, "id": id, "function": {"name": name, "arguments": args}});
            let piece = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
            let calls = [call(0, "a", "files_read", "{\"path\":\"é\"}"), call(1, "b", "time_now", "")];
            let stream = vec![
                delta("Looking."),
                piece(call(0, "a", "files_read", "{\"path\"")),
                piece(call(1, "b", "time_now", "")),
                piece(json!({"index": 0, "function": {"arguments": ":\"é\"}"}})),
                json!("[DONE]"),
            ];
            (json!({"choices": [{"message": {"content": "Looking.", "tool_calls": calls}}]}), stream)
        }
    }
}

#[tokio::test]
async fn calls_come_back_under_their_own_names_streamed_or_not() {
    for protocol in all() {
        let (whole, stream) = two_calls(&protocol);
        let (_server, models) = start(&protocol, [json(200, whole), protocol.streamed(&stream)]).await;
        let reply = ask(&models, offer()).await.unwrap();
        assert_eq!(made(&reply), [("files.read", json!({"path": "é"})), ("time.now", json!({}))]);
        assert_eq!((reply.text.as_str(), reply.truncated), ("Looking.", false));
        let (pieces, streamed) = listen(&models, offer()).await;
        let streamed = streamed.unwrap();
        assert_eq!(pieces, ["Looking."], "{:?}", protocol.provider);
        assert_eq!((streamed.calls, streamed.truncated), (reply.calls, false), "{:?}", protocol.provider);
    }
}

#[tokio::test]
async fn calls_and_results_go_back_in_each_providers_form() {
    let args = json!({"path": "é"});
    let answer = |id, name, text| json!({"functionResponse": {"id": id, "name": name, "response": {"output": text}}});
    for (protocol, key, expected) in [
        (
            openai(),
            "messages",
            json!([
                {"role": "assistant", "content": "Looking.", "tool_calls": [
                    {"id": "a", "type": "function", "function": {"name": "files_read", "arguments": args.to_string()}},
                    {"id": "b", "type": "function", "function": {"name": "time_now", "arguments": "{}"}},
                ]},
                {"role": "tool", "tool_call_id": "a", "content": "hi"},
                {"role": "tool", "tool_call_id": "b", "content": ""},
            ]),
        ),
        (
            ollama(),
            "messages",
            json!([
                {"role": "assistant", "content": "Looking.", "tool_calls": [
                    {"id": "a", "function": {"name": "files_read", "arguments": args}},
                    {"id": "b", "function": {"name": "time_now", "arguments": {}}},
                ]},
                {"role": "tool", "tool_call_id": "a", "tool_name": "files_read", "content": "hi"},
                {"role": "tool", "tool_call_id": "b", "tool_name": "time_now", "content": ""},
            ]),
        ),
        (
            anthropic(),
            "messages",
            json!([
                {"role": "assistant", "content": two_calls(&anthropic()).0["content"]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "a", "content": "hi"},
                    {"type": "tool_result", "tool_use_id": "b", "content": ""},
                ]},
            ]),
        ),
        (
            gemini(),
            "contents",
            json!([
                {"role": "model", "parts": [
                    {"text": "Looking."},
                    {"functionCall": {"id": "a", "name": "files_read", "args": args}, "thoughtSignature": "sig"},
                    {"functionCall": {"id": "b", "name": "time_now", "args": {}}},
                ]},
                {"role": "user", "parts": [answer("a", "files_read", "hi"), answer("b", "time_now", "")]},
            ]),
        ),
    ] {
        let (server, models) =
            start(&protocol, [two_calls(&protocol).0, protocol.plain.clone()].map(|it| json(200, it))).await;
        let (mut request, reply) = (offer(), ask(&models, offer()).await.unwrap());
        let results = [Message::result(&reply.calls[0], "hi"), Message::result(&reply.calls[1], "")];
        request.messages.extend([Message::calling(reply.text, reply.calls)].into_iter().chain(results));
        assert_eq!(ask(&models, request).await.unwrap().text, "Hé there");
        let (sent, expected) = (server.seen()[1].body[key].as_array().cloned().unwrap(), expected.as_array().unwrap());
        assert_eq!(&sent[sent.len() - expected.len()..], expected);
    }
}

#[tokio::test]
async fn another_models_calls_are_made_acceptable() {
    let call = |args| ToolCall { id: String::new(), name: "old.tool".into(), args, signatures: vec!["x (y) 1".into()] };
    let calls = vec![call(json!({})), call("{oops".into())];
    let mut request = offer();
    request.messages.push(Message::calling("", calls.clone()));
    request.messages.extend(calls.iter().map(|call| Message::result(call, "done")));
    let (server, models) = start(&gemini(), [(); 2].map(|()| json(200, gemini().plain))).await;
    ask(&models, request.clone()).await.unwrap();
    let sent = &server.seen()[0].body["contents"];
    let id = |turn: usize, part: usize, kind: &str| sent[turn]["parts"][part][kind]["id"].as_str().unwrap();
    assert_eq!([0, 1].map(|part| id(1, part, "functionCall")), [0, 1].map(|part| id(2, part, "functionResponse")));
    assert_ne!(id(1, 0, "functionCall"), id(1, 1, "functionCall"));
    assert_eq!(sent[1]["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
    assert_eq!(sent[1]["parts"][1]["functionCall"]["args"], json!({"unreadable": "{oops"}));

    ask(&models, request.shape(Shape::Text)).await.unwrap();
    let sent = &server.seen()[1].text;
    assert!(!sent.contains("functionCall") && sent.contains("The result of `old.tool`"), "{sent}");
}

#[tokio::test]
async fn a_choice_is_said_in_each_providers_words() {
    for (protocol, place, words) in [
        (openai(), "/tool_choice", ["auto", "required", "none"].map(Some)),
        (anthropic(), "/tool_choice/type", ["auto", "any", "none"].map(Some)),
        (gemini(), "/toolConfig/functionCallingConfig/mode", ["AUTO", "ANY", "NONE"].map(Some)),
        (ollama(), "/tools/0/function/name", [Some("t"), Some("t"), None]),
    ] {
        let (server, models) = start(&protocol, [(); 4].map(|()| json(200, protocol.plain.clone()))).await;
        for choice in [ToolChoice::Auto, ToolChoice::Required, ToolChoice::Never] {
            ask(&models, offering(&["t"], choice)).await.unwrap();
        }
        ask(&models, offering(&[], ToolChoice::Required)).await.unwrap();
        let seen = server.seen();
        let sent: Vec<_> = seen.iter().map(|seen| seen.body.pointer(place).and_then(Value::as_str)).collect();
        assert_eq!((&sent[..3], sent[3]), (&words[..], None));
    }
}

#[tokio::test]
async fn names_on_the_wire_are_legal_and_distinct_and_map_back() {
    let long = format!("{}.9{}", "s".repeat(40), "t".repeat(63));
    let names = ["a.b_c", "a_b.c", "1st.café", &long];
    let wire = ["a_b_c".to_owned(), "t2_a_b_c".into(), "_1st_caf_".into(), format!("_{}", "t".repeat(63))];
    let calls = wire.iter().map(String::as_str).chain(["made.up"]).map(|name| json!({"function": {"name": name}}));
    let (server, models) = hosted::start([calling(calls.collect())]).await;
    let reply = ask(&models, offering(&names, ToolChoice::Auto)).await.unwrap();
    assert_eq!([0, 1, 2, 3].map(|n| server.seen()[0].body["tools"][n]["function"]["name"].clone()), wire);
    assert_eq!(made(&reply).iter().map(|it| it.0).collect::<Vec<_>>(), [&names[..], &["made.up"]].concat());
}

#[tokio::test]
async fn sloppy_calls_are_kept_apart_and_get_stable_ids() {
    let call = |index: Value, args: &str| json!({"index": index, "id": "", "function": {"name": "time_now", "arguments": args}});
    for index in [json!(0), json!(u32::MAX), Value::Null] {
        let calls = json!([call(index.clone(), "{\"a\": oops"), call(index.clone(), "{}"), call(index, "{}")]);
        let stream = events(&[json!({"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "stop"}]})]);
        let (_server, models) = hosted::start([calling(calls), respond(200, STREAM, stream)]).await;
        let reply = ask(&models, offer()).await.unwrap();
        assert_eq!(made(&reply), [json!("{\"a\": oops"), json!({}), json!({})].map(|args| ("time.now", args)));
        assert!(reply.calls[1].id.len() == 9 && reply.calls[1].id != reply.calls[2].id);
        assert_eq!(listen(&models, offer()).await.1.unwrap().calls, reply.calls);
    }
}

#[tokio::test]
async fn a_schema_is_put_in_a_form_that_providers_take() {
    let object = |properties| json!({"type": "object", "properties": properties});
    for (given, sent) in [
        (Value::Null, object(json!({}))),
        (json!({"$schema": "x", "type": "object"}), object(json!({}))),
        (
            object(json!({"a": {"type": "array"}, "b": true, "$id": {"type": "string", "required": true}})),
            object(json!({"a": {"type": "array", "items": {}}, "b": {}, "$id": {"type": "string"}})),
        ),
        (
            json!({"oneOf": [object(json!({"a": {}})), {"$ref": "#/$defs/b"}], "$defs": {"b": object(json!({"b": {}}))}}),
            json!({"type": "object", "properties": {"a": {}, "b": {}}, "$defs": {"b": object(json!({"b": {}}))}}),
        ),
        (
            json!({"properties": {"a": {}}, "required": ["a", "z"]}),
            json!({"type": "object", "properties": {"a": {}}, "required": ["a"]}),
        ),
    ] {
        let (server, models) = hosted::start([says("ok")]).await;
        ask(&models, question().shape(Shape::calls(vec![tool("t", given)], ToolChoice::Auto))).await.unwrap();
        assert_eq!(server.seen()[0].body["tools"][0]["function"]["parameters"], sent);
    }
}

#[tokio::test]
async fn refused_tools_are_offered_once_more_plainly_and_then_the_error_says_what_is_needed() {
    let schema = json!({"properties": {"a": {"type": ["null", "string"], "pattern": "(?=x)"}}});
    let request = question().shape(Shape::calls(vec![tool("t", schema)], ToolChoice::Required));
    for (status, message) in [(400, "m does not support tools"), (500, "tools param requires --jinja flag")] {
        let (server, models) = hosted::start([(); 3].map(|()| refuses(status, message, "0"))).await;
        let error = ask(&models, request.clone()).await.unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("it must take tool calls"), "{error}");
        let [_, second] = &server.seen()[..] else { panic!("{:?}", server.seen()) };
        assert_eq!(second.body["tools"][0]["function"]["parameters"]["properties"], json!({"a": {"type": "string"}}));
        assert_eq!(second.body["tool_choice"], "auto");
    }
}

#[tokio::test]
async fn tags_are_taken_out_wherever_a_stream_splits_them() {
    let call = r#"<tool_call>{"name": "files_read", "arguments": {"path": "</tool_call>"}}</tool_call>"#;
    let read = || ("files.read", json!({"path": "</tool_call>"}));
    for (written, words, calls) in [
        ("\n<think>é <tool_call>{\"name\": \"x\"}</tool_call></think>\n\n1 < 2".to_owned(), "1 < 2", vec![]),
        ("So <think>hm</think>yes <".into(), "So yes <", vec![]),
        ("<think>and on".into(), "", vec![]),
        ("Use `<think>` or `<tool_call>`.".into(), "Use `<think>` or `<tool_call>`.", vec![]),
        (format!("Looking.{call}\n{call}\n"), "Looking.", vec![read(), read()]),
        (r#"<tool_call> {"name": "time.now", "arguments": "{}"}"#.into(), "", vec![("time.now", json!({}))]),
    ] {
        let stream: Vec<_> = written.chars().map(|c| delta(&c.to_string())).chain([json!("[DONE]")]).collect();
        let (_server, models) = hosted::start([says(&written), respond(200, STREAM, events(&stream))]).await;
        let (whole, (pieces, streamed)) = (ask(&models, offer()).await.unwrap(), listen(&models, offer()).await);
        assert_eq!(pieces.concat(), words);
        for reply in [whole, streamed.unwrap()] {
            assert_eq!((reply.text.as_str(), made(&reply)), (words, calls.clone()), "{written}");
        }
    }
}
