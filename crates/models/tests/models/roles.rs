//! Which model serves a role, what is said when none can, and the meter.

use sayso_config::{Config, ModelConfig, Provider};
use sayso_models::{Cx, ModelError, ModelKind, ModelRole, Models, Reply, Shape};

use crate::harness::{ROLE, ask_for, environment, impatient, listen, models, question, reply};

fn provider(provider: Provider) -> ModelConfig {
    ModelConfig { provider, ..Default::default() }
}

#[tokio::test]
async fn no_provider_says_how_to_set_one_and_counts_no_call() {
    let (models, cx) = (models(provider(Provider::None), &[]), Cx::default());
    let error = models.generate(ROLE, question(), &cx).await.unwrap_err().to_string();
    assert!(error.starts_with("this needs a model") && error.contains("`provider`"), "{error}");
    assert_eq!((models.kind(ROLE), models.is_ready(ROLE), cx.meter.calls()), (ModelKind::None, false, 0));
}

#[test]
fn a_role_can_have_its_own_model() {
    let role_models = [(ModelRole::Planner, provider(Provider::Anthropic))].into();
    let config = Config { model: provider(Provider::None), role_models, ..Default::default() };
    let models = Models::with_environment(&config, &environment(&[("ANTHROPIC_API_KEY", "k")]));
    assert_eq!(models.describe(ModelRole::Planner), "claude-haiku-4-5 (anthropic)");
    assert!(models.is_ready(ModelRole::Planner) && !models.is_ready(ModelRole::Editor));
}

#[test]
fn a_missing_setting_is_named() {
    let at = |url: &str| ModelConfig { base_url: Some(url.into()), ..provider(Provider::OpenAi) };
    for (config, named) in [
        (provider(Provider::OpenAi), "`OPENAI_API_KEY`"),
        (provider(Provider::Anthropic), "`ANTHROPIC_API_KEY`"),
        (provider(Provider::Gemini), "`GEMINI_API_KEY`"),
        (provider(Provider::Ollama), "`name` under `[model]`"),
        (at("https://api.openai.com/v1"), "`OPENAI_API_KEY`"),
        (at("localhost:8080"), "`base_url` under `[model]`"),
        (ModelConfig { api_key_env: Some("BLANK".into()), ..at("http://models.example") }, "`BLANK`"),
    ] {
        let error = models(config, &[("BLANK", " ")]).check(ROLE).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[tokio::test]
async fn a_scripted_model_streams_and_is_metered() {
    let models = Models::scripted(ModelKind::Hosted, |role, request| Ok(format!("{role:?} {}", request.system)));
    let (pieces, result) = listen(&models, question()).await;
    assert_eq!(pieces, ["Answerer ", "Be ", "brief."]);
    assert_eq!(result, reply("Answerer Be brief.", 3));

    let cx = Cx::default();
    models.generate(ROLE, question(), &cx).await.unwrap();
    models.generate(ROLE, question(), &cx.quiet()).await.unwrap();
    assert_eq!((cx.meter.calls(), cx.meter.tokens()), (2, 6));
}

#[tokio::test]
async fn a_cancelled_call_stops_and_a_later_one_never_starts() {
    let (models, cx) = (Models::scripted(ModelKind::Hosted, |_, _| Ok("one two".into())), impatient());
    assert_eq!(models.generate(ROLE, question(), &cx).await, Err(ModelError::Cancelled));
    assert_eq!(models.generate(ROLE, question(), &cx).await, Err(ModelError::Cancelled));
    assert_eq!(cx.meter.calls(), 1);
}

#[tokio::test]
async fn a_shape_with_nothing_in_it_asks_no_model() {
    let models = Models::scripted(ModelKind::Embedded, |_, _| panic!("the model was asked"));
    assert_eq!(ask_for(&models, Shape::Span { of: " ".into() }).await, Ok(String::new()));
    assert!(matches!(ask_for(&models, Shape::Choice(Vec::new())).await, Err(ModelError::Failed { .. })));
}

#[tokio::test]
async fn a_script_can_give_a_whole_reply() {
    let whole = Reply { calls: vec![Default::default()], tokens: 9, ..Reply::default() };
    let script = whole.clone();
    let models = Models::scripted_replies(ModelKind::Hosted, move |_, _| Ok(script.clone()));
    assert_eq!(listen(&models, question()).await.1, Ok(whole));
}
