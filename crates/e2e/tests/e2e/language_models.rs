//! The real language models, fetched into the user's cache. The small one is for plumbing, the default for sense.

use std::sync::{Arc, LazyLock, Mutex};

use sayso_config::{Config, ModelConfig};
use sayso_models::{Cx, Message, ModelRole, Models, Reply, Request, Shape, ToolChoice, ToolSpec};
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
    let text = ask(&DEFAULT, "Why is the sky blue?", Shape::Text).await.text;
    assert!(text.starts_with("The sky appears blue") && text.contains("scatter"));
    assert!(DEFAULT.is_ready(ModelRole::Answerer));
    let folder = DEFAULT.cache_dir().join("models").join(sayso_models::hub::SMOLLM3_3B.id());
    let mut files = folder.read_dir().unwrap().map(|file| file.unwrap().path());
    assert!(!files.any(|path| path.extension().is_some_and(|it| it == "safetensors")));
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

fn weather_and_mail() -> Shape {
    let tool = |name: &str, description: &str, properties, required| ToolSpec {
        name: name.into(),
        description: description.into(),
        schema: json!({"type": "object", "properties": properties, "required": required}),
    };
    let text = json!({"type": "string"});
    let days = json!({"type": "integer", "description": "How many days ahead.", "default": 1});
    let tools = vec![
        tool("get_weather", "Get the weather in a city.", json!({"city": text, "days": days}), json!(["city"])),
        tool("send_mail", "Send an email.", json!({"to": text, "body": text}), json!(["to", "body"])),
    ];
    Shape::calls(tools, ToolChoice::Auto)
}

/// The figures are those of the unquantised model in `transformers`: see docs/models.md.
#[tokio::test]
async fn default_model_calls_tools_as_the_reference_does() {
    let generate = async |request| DEFAULT.generate(ModelRole::Answerer, request, &Cx::default()).await.unwrap();
    assert_eq!(generate(Request::new(SYSTEM, "Why is the sky blue?").max_tokens(0)).await.tokens, 56);
    let request = Request::new(SYSTEM, "Get the weather in Oslo and in Rome, 3 days ahead.").shape(weather_and_mail());
    assert_eq!(generate(request.clone().max_tokens(0)).await.tokens, 270);

    let reply = generate(request.clone()).await;
    let calls: Value = reply.calls.iter().map(|call| json!([call.name, call.args])).collect();
    assert_eq!(
        calls,
        json!([["get_weather", {"city": "Oslo", "days": 3}], ["get_weather", {"city": "Rome", "days": 3}]])
    );
    assert_eq!((reply.text.as_str(), reply.tokens), ("", 270 + 53));
    let confidence = reply.confidence.unwrap();
    assert!((confidence.calling - 0.914).abs() < 0.1, "{confidence:?}");
    assert!(confidence.calls.iter().all(|call| call.name > 0.99 && call.arguments.values().all(|it| *it > 0.99)));

    let mut messages = request.messages.clone();
    messages.push(Message::calling("", reply.calls.clone()));
    messages.extend(
        reply.calls.iter().zip(["Oslo: snow, -4 C", "Rome: sun, 17 C"]).map(|(call, it)| Message::result(call, it)),
    );
    let answer = generate(Request { messages, ..request }.max_tokens(80)).await;
    assert!(answer.calls.is_empty() && answer.text.contains("-4") && answer.text.contains("17"), "{answer:?}");
}

#[tokio::test]
async fn default_model_is_unsure_of_an_argument_that_nobody_asked_for() {
    let reply = ask(&DEFAULT, "What is the weather in Zürich?", weather_and_mail()).await;
    assert_eq!(reply.calls[0].args["city"], "Zürich");
    let arguments = &reply.confidence.unwrap().calls[0].arguments;
    assert!(arguments.get("days").is_none_or(|days| *days < 0.97 && *days < arguments["city"]), "{arguments:?}");
}
