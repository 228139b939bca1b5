//! Each provider's wire format, against a local imitation of it.

use axum::response::Response;
use sayso_config::{ModelConfig, Provider};
use sayso_models::Shape;
use serde_json::{Value, json};

use crate::harness::{ask, ask_for, listen, models, question, reply};
use crate::server::{Server, events, json, respond};

pub struct Protocol {
    pub provider: Provider,
    plain_path: &'static str,
    stream_path: &'static str,
    key_header: (&'static str, &'static str),
    /// Where the request holds the system text, and what it holds where when a call is forced.
    system: &'static str,
    forced_tool: (&'static str, &'static str),
    /// Each says "Hé there" in 7 tokens.
    pub plain: Value,
    stream: Vec<Value>,
    tool_call: Value,
}

pub fn openai() -> Protocol {
    let usage = json!({"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7});
    let delta = |text| json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": null}]});
    let call = json!({"id": "c", "type": "function", "function": {"name": "files_write", "arguments": "{\"a\":1}"}});
    Protocol {
        provider: Provider::OpenAi,
        plain_path: "/v1/chat/completions",
        stream_path: "/v1/chat/completions",
        key_header: ("authorization", "Bearer secret"),
        system: "/messages/0/content",
        forced_tool: ("/tool_choice", "required"),
        plain: json!({"choices": [{"message": {"content": "Hé there"}, "finish_reason": "stop"}], "usage": usage}),
        stream: vec![
            delta("Hé"),
            delta(" there"),
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": usage}),
            json!("[DONE]"),
        ],
        tool_call: json!({"choices": [{"message": {"content": null, "tool_calls": [call]}, "finish_reason": "tool_calls"}]}),
    }
}

pub fn ollama() -> Protocol {
    let last = |message| json!({"message": message, "done": true, "done_reason": "stop", "prompt_eval_count": 5, "eval_count": 2});
    Protocol {
        provider: Provider::Ollama,
        plain_path: "/api/chat",
        stream_path: "/api/chat",
        key_header: ("authorization", "Bearer secret"),
        system: "/messages/0/content",
        forced_tool: ("/messages/0/content", "Be brief.\n\nReply by calling the tool `files_write` once."),
        plain: last(json!({"content": "Hé there"})),
        stream: vec![json!({"message": {"content": "Hé"}, "done": false}), last(json!({"content": " there"}))],
        tool_call: last(json!({"tool_calls": [{"function": {"name": "files_write", "arguments": {"a": 1}}}]})),
    }
}

pub fn anthropic() -> Protocol {
    let message = |block, stop| json!({"model": "m", "content": [block], "stop_reason": stop, "usage": {"input_tokens": 5, "output_tokens": 2}});
    let delta =
        |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    Protocol {
        provider: Provider::Anthropic,
        plain_path: "/v1/messages",
        stream_path: "/v1/messages",
        key_header: ("x-api-key", "secret"),
        system: "/system",
        forced_tool: ("/tool_choice/type", "any"),
        plain: message(json!({"type": "text", "text": "Hé there"}), "end_turn"),
        stream: vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "output_tokens": 0}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            delta("Hé"),
            json!({"type": "ping"}),
            delta(" there"),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}),
            json!({"type": "message_stop"}),
        ],
        tool_call: message(
            json!({"type": "tool_use", "id": "c", "name": "files_write", "input": {"a": 1}}),
            "tool_use",
        ),
    }
}

pub fn gemini() -> Protocol {
    let last = |part| {
        json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 2, "totalTokenCount": 7},
        })
    };
    Protocol {
        provider: Provider::Gemini,
        plain_path: "/v1beta/models/m:generateContent",
        stream_path: "/v1beta/models/m:streamGenerateContent?alt=sse",
        key_header: ("x-goog-api-key", "secret"),
        system: "/systemInstruction/parts/0/text",
        forced_tool: ("/toolConfig/functionCallingConfig/mode", "ANY"),
        plain: last(json!({"text": "Hé there"})),
        stream: vec![
            json!({"candidates": [{"content": {"role": "model", "parts": [{"text": "Hé"}]}}]}),
            last(json!({"text": " there"})),
        ],
        tool_call: last(json!({"functionCall": {"name": "files_write", "args": {"a": 1}}})),
    }
}

pub fn all() -> [Protocol; 4] {
    [openai(), ollama(), anthropic(), gemini()]
}

impl Protocol {
    pub fn streamed(&self, frames: &[Value]) -> Response {
        match self.provider {
            Provider::Ollama => {
                respond(200, "application/x-ndjson", frames.iter().map(|it| format!("{it}\n")).collect::<String>())
            }
            _ => respond(200, "text/event-stream", events(frames)),
        }
    }
}

pub async fn start(
    protocol: &Protocol,
    script: impl IntoIterator<Item = Response>,
) -> (Server, std::sync::Arc<sayso_models::Models>) {
    let server = Server::start(script).await;
    let config = ModelConfig {
        provider: protocol.provider,
        name: Some("m".into()),
        base_url: Some(server.url.clone()),
        api_key_env: Some("KEY".into()),
        ..Default::default()
    };
    (server, models(config, &[("KEY", "secret\n")]))
}

#[tokio::test]
async fn a_plain_request_carries_the_key_and_the_system_text() {
    for protocol in all() {
        let (server, models) = start(&protocol, [json(200, protocol.plain.clone())]).await;
        assert_eq!(ask(&models, question()).await, reply("Hé there", 7), "{:?}", protocol.provider);
        let seen = server.seen().remove(0);
        assert_eq!(seen.uri, protocol.plain_path);
        assert_eq!(seen.header(protocol.key_header.0), Some(protocol.key_header.1));
        assert_eq!(seen.body.pointer(protocol.system), Some(&json!("Be brief.")), "{}", seen.body);
        assert_ne!(seen.body["stream"], true);
    }
}

#[tokio::test]
async fn a_listener_gets_a_stream_even_after_a_busy_server() {
    for protocol in all() {
        let mut busy = json(529, json!({"error": {"message": "overloaded"}}));
        busy.headers_mut().insert("retry-after", 0.into());
        let (server, models) = start(&protocol, [busy, protocol.streamed(&protocol.stream)]).await;
        let (pieces, result) = listen(&models, question()).await;
        assert_eq!(result, reply("Hé there", 7), "{:?}", protocol.provider);
        assert_eq!(pieces, ["Hé", " there"]);
        assert_eq!(server.seen()[1].uri, protocol.stream_path);
    }
}

#[tokio::test]
async fn a_server_that_cannot_stream_is_still_heard() {
    for protocol in all() {
        let (server, models) = start(&protocol, [(); 3].map(|()| json(200, protocol.plain.clone()))).await;
        for _ in 0..2 {
            let heard = listen(&models, question()).await;
            assert_eq!(heard, (vec!["Hé there".into()], reply("Hé there", 7)), "{:?}", protocol.provider);
        }
        assert_eq!(server.seen().len(), 2);
    }
}

#[tokio::test]
async fn a_tool_call_is_forced_and_gives_its_arguments() {
    for protocol in all() {
        let (server, models) = start(&protocol, [json(200, protocol.tool_call.clone())]).await;
        let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}}});
        let shape = Shape::Tool { name: "files.write".into(), description: "Writes.".into(), schema };
        assert_eq!(ask_for(&models, shape).await.unwrap(), r#"{"a":1}"#, "{:?}", protocol.provider);
        let body = server.seen().remove(0).body;
        assert_eq!(body.pointer(protocol.forced_tool.0), Some(&json!(protocol.forced_tool.1)), "{body}");
    }
}

#[tokio::test]
async fn a_refusal_sent_as_a_success_is_an_error() {
    for (protocol, place, reason) in [
        (openai(), "/choices/0/finish_reason", "content_filter"),
        (anthropic(), "/stop_reason", "refusal"),
        (gemini(), "/candidates/0/finishReason", "SAFETY"),
    ] {
        let mut body = protocol.plain.clone();
        *body.pointer_mut(place).unwrap() = reason.into();
        let (_server, models) = start(&protocol, [json(200, body)]).await;
        let error = ask(&models, question()).await.unwrap_err().to_string();
        assert!(error.contains("declined"), "{error}");
    }
}
