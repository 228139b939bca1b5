//! Where providers differ from what one would assume.

use std::process::Command;

use sayso_config::{Config, ModelConfig, Provider, VoiceConfig};
use sayso_models::{Message, ModelError, Models, Request, ToolChoice};
use serde_json::{Value, json};

use crate::calls::offering;
use crate::harness::{ROLE, ask, environment, listen, models, question};
use crate::hosted::{self, config, says};
use crate::protocols::{all, gemini, ollama, start};
use crate::server::{Server, json};

#[tokio::test]
async fn ollama_is_given_a_context_and_no_thinking_and_never_a_prompt_that_it_would_cut() {
    for (context_tokens, asked, chars) in [(None, 16_384, 24_576), (Some(4096), 4096, 6144)] {
        let server = Server::start([json(200, ollama().plain)]).await;
        let at = config(&format!("{}/v1", server.url));
        let models = models(ModelConfig { provider: Provider::Ollama, context_tokens, ..at }, &[]);
        ask(&models, question().max_tokens(16)).await.unwrap();
        let seen = server.seen().remove(0);
        assert_eq!(
            (seen.uri.as_str(), &seen.body["think"], &seen.body["truncate"]),
            ("/api/chat", &json!(false), &json!(false))
        );
        assert_eq!(seen.body["options"], json!({"num_predict": 16, "num_ctx": asked}));
        assert_eq!(models.context_chars(ROLE), chars);
        let error = ask(&models, Request::new("", "word ".repeat(asked))).await.unwrap_err();
        assert!(matches!(error, ModelError::TooLong { limit, .. } if limit == asked), "{error}");
    }
}

#[tokio::test]
async fn a_model_that_spends_its_tokens_on_reasoning_is_given_more_from_then_on() {
    for message in [json!({"reasoning": "Hm"}), json!({"reasoning_content": "Hm"}), json!({"content": "<think>Hm"})] {
        let spent = json(200, json!({"choices": [{"message": message, "finish_reason": "length"}]}));
        let (server, models) = hosted::start([spent, says("Hm\n</think>\n\nHello"), says("Hello")]).await;
        for _ in 0..2 {
            assert_eq!(ask(&models, question().max_tokens(16)).await.unwrap().text, "Hello");
        }
        assert_eq!(server.seen().iter().map(|it| &it.body["max_tokens"]).collect::<Vec<_>>(), [16, 2064, 2064]);
    }
}

#[tokio::test]
async fn roles_alternate_and_the_user_opens() {
    let (server, models) = hosted::start([says("ok")]).await;
    let (user, assistant, call) = (Message::user, Message::assistant, sayso_models::ToolCall::default());
    let calls = Message::calling("", vec![call.clone()]);
    let messages = vec![
        assistant("a"),
        user("b"),
        assistant(" "),
        user("c"),
        assistant("d"),
        calls,
        Message::result(&call, "e"),
        user("f"),
    ];
    ask(&models, Request { messages, ..offering(&["t"], ToolChoice::Auto) }).await.unwrap();
    let sent = server.seen()[0].body["messages"].as_array().cloned().unwrap();
    let roles: Vec<_> = sent.iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user", "assistant", "tool", "assistant", "user"]);
    assert_eq!([3, 4, 7].map(|n| &sent[n]["content"]), ["b\n\nc", "d", "f"]);
}

#[tokio::test]
async fn a_models_name_is_sent_as_it_is_written() {
    for protocol in all() {
        for name in ["qwen3-max", "mistral-medium"] {
            let server = Server::start([json(200, protocol.plain.clone())]).await;
            let config = ModelConfig { provider: protocol.provider, name: Some(name.into()), ..config(&server.url) };
            ask(&models(config, &[]), question()).await.unwrap();
            let seen = server.seen().remove(0);
            assert!(seen.body["model"] == name || seen.uri.contains(&format!("/{name}:")), "{seen:?}");
        }
    }
}

#[tokio::test]
async fn a_prompt_that_gemini_blocks_is_said_to_be_and_is_not_sent_again() {
    let blocked = json!({"promptFeedback": {"blockReason": "OTHER"}});
    let (server, models) = start(&gemini(), [json(200, blocked.clone()), gemini().streamed(&[blocked])]).await;
    for result in [ask(&models, question()).await, listen(&models, question()).await.1] {
        assert_eq!(
            result.unwrap_err().to_string(),
            "m (gemini) failed: it declined to answer (OTHER); try other words"
        );
    }
    assert_eq!(server.seen().len(), 2);
}

#[test]
fn geminis_default_is_a_current_model() {
    let models = models(ModelConfig { provider: Provider::Gemini, ..Default::default() }, &[]);
    assert_eq!(models.describe(ROLE), "gemini-3.8-flash (gemini)");
}

#[tokio::test]
async fn newer_gpt_models_get_tools_with_reasoning_off() {
    for (name, effort, limit) in [
        ("gpt-4o", Value::Null, "max_tokens"),
        ("gpt-5.4-mini", Value::Null, "max_completion_tokens"),
        ("gpt-5.6", "none".into(), "max_completion_tokens"),
        ("openai/gpt-6-sol", "none".into(), "max_completion_tokens"),
    ] {
        let server = Server::start([says("ok"), says("ok")]).await;
        let models = models(ModelConfig { name: Some(name.into()), ..config(&server.url) }, &[]);
        for request in [offering(&["t"], ToolChoice::Auto), question()] {
            ask(&models, request).await.unwrap();
        }
        let seen = server.seen();
        assert_eq!([0, 1].map(|n| &seen[n].body["reasoning_effort"]), [&effort, &Value::Null], "{name}");
        assert_eq!(seen[0].body[limit], 512, "{name}");
    }
}

async fn transcribe(voice: VoiceConfig) -> Result<String, ModelError> {
    let models = Models::with_environment(&Config { voice, ..Default::default() }, &environment(&[]));
    models.speech().transcribe(Vec::new()).await
}

#[tokio::test]
async fn each_speech_model_is_told_the_language_in_its_own_field() {
    for (name, field) in [(None, "language"), (Some("gpt-transcribe"), "languages[]")] {
        let server = Server::start([json(200, json!({"text": "Hej"}))]).await;
        let (base_url, language, name) = (Some(server.url.clone()), Some("sv".into()), name.map(String::from));
        transcribe(VoiceConfig { base_url, language, name, ..Default::default() }).await.unwrap();
        assert!(server.seen()[0].text.contains(&format!("name=\"{field}\"\r\n\r\nsv\r\n")));
    }
}

/// Proxies are read from the process's variables, so the test runs itself again with them set.
#[tokio::test(flavor = "multi_thread")]
async fn a_server_on_this_machine_is_not_reached_through_a_proxy() {
    const INNER: &str = "SAYSO_TEST_BEHIND_PROXY";
    if std::env::var_os(INNER).is_some() {
        let (server, models) = hosted::start([says(""), says("ok"), json(200, json!({"text": "Hej"}))]).await;
        models.reach(ROLE).await.unwrap();
        assert_eq!(ask(&models, question()).await.unwrap().text, "ok");
        let voice = VoiceConfig { base_url: Some(server.url), ..Default::default() };
        return assert_eq!(transcribe(voice).await.unwrap(), "Hej");
    }
    let proxy = Server::start([]).await;
    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .args(["not_reached_through_a_proxy", "a_download_follows_a_redirect"])
        .env_clear()
        .env(INNER, "1")
        .env("HTTP_PROXY", &proxy.url);
    let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(output.contains("2 passed") && proxy.seen().is_empty(), "{output}");
}
