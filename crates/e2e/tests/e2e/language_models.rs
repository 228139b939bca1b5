//! The real SmolLM2 models, fetched into the user's cache. The small one is for plumbing, the default for sense.

use std::sync::{Arc, LazyLock, Mutex};

use sayso_core::config::{Config, ModelConfig};
use sayso_models::{Cx, ModelRole, Models, Reply, Request, Shape};
use serde_json::{Value, json};

const SYSTEM: &str = "You are a helpful assistant. Answer briefly.";

static DEFAULT: LazyLock<Arc<Models>> = LazyLock::new(|| Models::new(&Config::default()));
static SMALL: LazyLock<Arc<Models>> = LazyLock::new(small);

fn small() -> Arc<Models> {
    let model = ModelConfig { name: Some("HuggingFaceTB/SmolLM2-135M-Instruct".into()), ..Default::default() };
    Models::new(&Config { model, ..Default::default() })
}

/// Also checks that the streamed pieces add up to the reply.
async fn ask(models: &Models, question: &str, shape: Shape) -> Reply {
    let heard = Arc::new(Mutex::new(String::new()));
    let sink = heard.clone();
    let cx = Cx::default().streaming(move |text| sink.lock().unwrap().push_str(text));
    let request = Request::new(SYSTEM, question).shape(shape).max_tokens(48);
    let reply = models.generate(ModelRole::Answerer, request, &cx).await.unwrap();
    assert_eq!(*heard.lock().unwrap(), reply.text);
    println!("{question} -> {reply:?}");
    reply
}

#[tokio::test]
async fn small_model_answers_alike_with_a_cold_or_a_warm_prefix() {
    let question = "What is the capital of France?";
    let cold = ask(&small(), question, Shape::Text).await;
    assert!(cold.text.contains("Paris") && !cold.truncated);
    ask(&SMALL, "What is the capital of Spain?", Shape::Text).await;
    assert_eq!(ask(&SMALL, question, Shape::Text).await, cold);
}

#[tokio::test]
async fn small_model_keeps_to_every_shape() {
    let schema = json!({
        "type": "object",
        "properties": {"city": {"type": "string", "maxLength": 20}, "big": {"type": "boolean"}},
        "required": ["city", "big"],
        "additionalProperties": false,
    });
    let json: Value = serde_json::from_str(&ask(&SMALL, "Describe Oslo.", Shape::Json(schema)).await.text).unwrap();
    assert!(json["city"].is_string() && json["big"].is_boolean());

    let choices = vec!["日本語 🙂".to_owned(), "Ελληνικά \"x\"".to_owned()];
    assert!(choices.contains(&ask(&SMALL, "Pick a language.", Shape::Choice(choices.clone())).await.text));

    let of = "save it to café/notes.txt please";
    assert!(of.contains(&ask(&SMALL, &format!("Which file? {of}"), Shape::Span { of: of.into() }).await.text));
}

#[tokio::test]
async fn default_model_answers_a_question_and_leaves_only_its_converted_weights() {
    assert!(ask(&DEFAULT, "Why is the sky blue?", Shape::Text).await.text.to_lowercase().contains("scatter"));
    assert!(DEFAULT.is_ready(ModelRole::Answerer));
    let folder = DEFAULT.cache_dir().join("models").join(sayso_models::hub::SMOLLM3_3B.id());
    assert!(folder.is_dir() && !folder.join("model.safetensors").exists());
}

#[tokio::test]
async fn default_model_makes_sense_under_a_grammar() {
    let choices = Shape::Choice(vec!["fruit".into(), "vehicle".into(), "animal".into()]);
    assert_eq!(ask(&DEFAULT, "What kind of thing is a truck?", choices).await.text, "vehicle");

    let schema = json!({
        "type": "object",
        "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
        "required": ["name", "age"],
        "additionalProperties": false,
    });
    let reply = ask(&DEFAULT, "Extract the pet: my cat Biscuit is 7 years old.", Shape::Json(schema)).await;
    assert_eq!(serde_json::from_str::<Value>(&reply.text).unwrap(), json!({"name": "Biscuit", "age": 7}));
}
