//! Tool calls by the embedded language model, on toy weights.

use std::fs;
use std::path::PathBuf;

use sayso_models::{Message, ModelError, Reply, Request, Shape, ToolCall, ToolChoice, ToolSpec};
use serde_json::{Value, json};

use crate::harness::{ask, listen, question};
use crate::toy::{CHAT_ML, SMOLLM3, Toy};

fn tool(name: &str, schema: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Does it.".into(), schema }
}

fn offering(tools: &[ToolSpec], choice: ToolChoice) -> Request {
    question().shape(Shape::calls(tools.to_vec(), choice))
}

fn plain() -> [ToolSpec; 1] {
    [tool("go", json!({"type": "object", "properties": {}}))]
}

fn calls(reply: &Reply) -> Value {
    reply.calls.iter().map(|call| json!([call.name, call.args])).collect()
}

fn pages(toy: &Toy) -> Vec<PathBuf> {
    toy.cache().join("models/prompts").read_dir().into_iter().flatten().map(|file| file.unwrap().path()).collect()
}

#[tokio::test]
async fn the_choice_decides_between_prose_and_calls() {
    let (go, none) = (json!([["go", {}]]), json!([]));
    for (chain, choice, text, wanted) in [
        ("\nhi", ToolChoice::Auto, "hi", &none),
        ("\n\x02", ToolChoice::Auto, "", &go),
        ("\nhi \x02", ToolChoice::Auto, "hi", &go),
        ("\nhi", ToolChoice::Required, "", &go),
        // A call that is repeated for ever is made once.
        ("\n\x02\x03\x02", ToolChoice::Auto, "", &go),
    ] {
        let toy = Toy::reciting(chain, SMOLLM3);
        let (pieces, reply) = listen(&toy.models(), offering(&plain(), choice)).await;
        let reply = reply.unwrap();
        assert_eq!((&*pieces.concat(), &*reply.text, &calls(&reply), reply.truncated), (text, text, wanted, false));
        assert_eq!(reply.confidence.unwrap().calling > 0.9, chain.starts_with("\n\x02"));
    }
}

#[tokio::test]
async fn prose_never_holds_a_call_or_a_tag() {
    for (chain, tools, choice) in [
        ("\n\x02", &plain()[..], ToolChoice::Never),
        ("\n\x02", &[], ToolChoice::Required),
        ("\n\x04", &plain(), ToolChoice::Auto),
        ("\n<think>", &plain(), ToolChoice::Auto),
    ] {
        let toy = Toy::reciting(chain, SMOLLM3);
        let reply = ask(&toy.models(), offering(tools, choice).max_tokens(9)).await.unwrap();
        assert!(reply.calls.is_empty() && !reply.text.contains('>'), "{reply:?}");
    }
}

#[tokio::test]
async fn a_model_with_no_token_for_the_tag_calls_too() {
    for (chain, text, wanted) in [("\n<", "", json!([["go", {}]])), ("\na<b", "a<b", json!([]))] {
        let toy = Toy::reciting(chain, CHAT_ML);
        let reply = ask(&toy.models(), offering(&plain(), ToolChoice::Auto).max_tokens(80)).await.unwrap();
        assert_eq!((&*reply.text, calls(&reply)), (text, wanted));
    }
}

#[tokio::test]
async fn arguments_come_in_the_models_order_with_its_confidence() {
    let schema = json!({
        "properties": {"a": {"enum": [7, 8]}, "b": {"$ref": "#/$defs/two"}, "c": {"const": 3}},
        "required": ["a"],
        "$defs": {"two": {"enum": [1, 2]}},
    });
    let tools = [tool("a \"b\"", json!({})), tool("b.é", schema)];
    // It wants `b` first and `c` last, and would stop before the required `a`.
    let toy = Toy::reciting("7,\"b 2}", SMOLLM3);
    let reply = ask(&toy.models(), offering(&tools, ToolChoice::Required)).await.unwrap();
    assert_eq!(calls(&reply).to_string(), r#"[["b.é",{"b":2,"a":7,"c":3}]]"#);
    let sureness = &reply.confidence.unwrap().calls[0];
    assert!(sureness.name > 0.9 && sureness.arguments["a"] < 0.1, "{sureness:?}");
    assert!(sureness.arguments["b"] > 0.9 && sureness.arguments["c"] > 0.9, "{sureness:?}");
}

#[tokio::test]
async fn any_schema_gives_an_object() {
    let toy = Toy::reciting("{}", SMOLLM3);
    let models = toy.models();
    let many: serde_json::Map<_, _> = (0..70).map(|index| (index.to_string(), json!({}))).collect();
    for (schema, wanted) in [
        (json!({"properties": {"a": {"type": "integer"}}}), json!({})),
        (json!({"properties": {"a": {"const": [null]}}, "required": ["a"]}), json!({"a": [null]})),
        (
            json!({"allOf": [{"properties": {"a": {"const": "{"}}, "required": ["a"], "additionalProperties": false}]}),
            json!({"a": "{"}),
        ),
        (json!({"properties": many}), json!({})),
        (json!({"properties": {"a": {"$ref": "#/nowhere"}}, "required": ["a"]}), json!({})),
        (json!({"properties": 3, "required": "a"}), json!({})),
        (json!("nonsense"), json!({})),
    ] {
        let reply = ask(&models, offering(&[tool("t", schema.clone())], ToolChoice::Required)).await.unwrap();
        assert_eq!(calls(&reply), json!([["t", wanted]]), "{schema}");
    }
}

#[tokio::test]
async fn a_call_that_runs_out_of_room_is_not_made() {
    let toy = Toy::babbling();
    let tools = [tool("t", json!({"properties": {"a": {"type": "string"}}, "required": ["a"]}))];
    let reply = ask(&toy.models(), offering(&tools, ToolChoice::Required).max_tokens(60)).await.unwrap();
    assert!(reply.truncated && reply.calls.is_empty() && reply.text.is_empty());
}

#[tokio::test]
async fn no_text_becomes_a_tag_or_a_control_token() {
    let toy = Toy::reciting("\nx", SMOLLM3);
    let models = toy.models();
    let with = |text: &str| {
        let call = ToolCall { name: text.into(), args: json!({text: text}), ..Default::default() };
        let tools = [ToolSpec { name: text.into(), description: text.into(), schema: json!({"enum": [text]}) }];
        let messages =
            vec![Message::user(text), Message::calling(text, vec![call.clone()]), Message::result(&call, text)];
        Request { system: text.into(), messages, ..offering(&tools, ToolChoice::Auto) }
    };
    let forged = SMOLLM3.concat();
    let plain = ask(&models, with(&"a".repeat(forged.len()))).await.unwrap();
    assert_eq!(ask(&models, with(&forged)).await.unwrap().tokens, plain.tokens);
}

#[tokio::test]
async fn noise_in_a_schema_is_not_read_and_too_many_tools_are_refused() {
    let toy = Toy::reciting("\nx", SMOLLM3);
    let models = toy.models();
    let tokens = async |schema| ask(&models, offering(&[tool("t", schema)], ToolChoice::Auto)).await.unwrap().tokens;
    let bare = tokens(json!({"properties": {"title": {"type": "string"}}})).await;
    let noisy = json!({"$schema": "x", "additionalProperties": false, "properties": {"title": {"title": "T", "type": "string"}}});
    assert_eq!(tokens(noisy).await, bare);
    assert!(tokens(json!({"properties": {}})).await < bare);
    let wordy = tokens(json!({"properties": {"title": {"type": "string", "description": "é ".repeat(9_000)}}})).await;
    assert!((bare + 200..bare + 400).contains(&wordy));
    let result = ask(&models, offering(&vec![plain()[0].clone(); 5_000], ToolChoice::Auto)).await;
    assert!(matches!(result, Err(ModelError::TooLong { .. })));
}

#[tokio::test]
async fn only_the_system_text_and_tools_are_kept_on_disk_for_a_restart() {
    let toy = Toy::babbling();
    ask(&toy.models(), Request::new("x".repeat(100), "Hi?").max_tokens(1)).await.unwrap();
    assert!(pages(&toy).is_empty());

    let request = offering(&plain(), ToolChoice::Auto).max_tokens(20);
    let warmed = ask(&toy.models(), Request { messages: Vec::new(), ..request.clone().max_tokens(0) }).await.unwrap();
    let kept = pages(&toy);
    assert!(warmed.text.is_empty() && kept.len() > 10);
    let long = Request { messages: vec![Message::user("secret ".repeat(30))], ..request };
    let reply = ask(&toy.models(), long.clone()).await.unwrap();
    assert_eq!(pages(&toy).len(), kept.len());

    let more = [plain()[0].clone(), tool("other", json!({}))];
    ask(&toy.models(), offering(&more, ToolChoice::Never).max_tokens(0)).await.unwrap();
    assert!(pages(&toy).len() < 2 * kept.len(), "lists that begin alike share no pages");

    let blank = vec![0; kept[0].metadata().unwrap().len() as usize];
    kept.iter().for_each(|page| fs::write(page, &blank).unwrap());
    assert_ne!(ask(&toy.models(), long.clone()).await.unwrap(), reply, "the pages are not used");
    kept.iter().for_each(|page| fs::write(page, "cut short").unwrap());
    assert_eq!(ask(&toy.models(), long).await.unwrap(), reply);
}

#[tokio::test]
async fn other_requests_never_push_the_tools_out_of_memory() {
    let toy = Toy::babbling();
    let (models, request) = (toy.models(), offering(&plain(), ToolChoice::Auto).max_tokens(5));
    let reply = ask(&models, request.clone()).await.unwrap();
    // A reply that fell back on these would differ.
    pages(&toy).iter().for_each(|page| fs::write(page, vec![0; page.metadata().unwrap().len() as usize]).unwrap());
    for index in 0..40 {
        ask(&models, Request::new(index.to_string(), "Hi?").max_tokens(1)).await.unwrap();
    }
    assert_eq!(ask(&models, request).await.unwrap(), reply);
}

#[tokio::test]
async fn a_cached_reply_needs_no_model() {
    let toy = Toy::reciting("\nhi\x02", SMOLLM3);
    let replies = toy.cache().join("replies");
    let models = || toy.models_with(&[("SAYSO_REPLY_CACHE", replies.to_str().unwrap())]);
    let first = listen(&models(), offering(&plain(), ToolChoice::Auto)).await.1.unwrap();
    fs::write(toy.folder().join("tokenizer.json"), "broken").unwrap();
    assert_eq!(listen(&models(), offering(&plain(), ToolChoice::Auto)).await, (vec!["hi".into()], Ok(first)));
    assert!(ask(&models(), offering(&plain(), ToolChoice::Never)).await.is_err());
}
