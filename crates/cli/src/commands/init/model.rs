//! Choosing the language model.

use anyhow::{Context, Result, ensure};
use sayso_config::ModelRole;
use sayso_models::{Cx, ModelError, ModelKind, Models, Request};

use super::ask;
use crate::holder::explained;
use crate::home::Home;
use crate::output::remark;
use sayso_engine::Draft;

const ROLE: ModelRole = ModelRole::Answerer;

struct Offer {
    word: &'static str,
    about: &'static str,
    provider: &'static str,
    questions: &'static [Question],
}

struct Question {
    key: &'static str,
    text: &'static str,
    is_required: bool,
}

const fn needed(key: &'static str, text: &'static str) -> Question {
    Question { key, text, is_required: true }
}

const fn optional(key: &'static str, text: &'static str) -> Question {
    Question { key, text, is_required: false }
}

const fn offer(provider: &'static str, about: &'static str, questions: &'static [Question]) -> Offer {
    Offer { word: provider, about, provider, questions }
}

const HOSTED: &[Question] = &[optional("name", "The model's name (Enter for the usual one)")];
const OLLAMA: &[Question] = &[
    needed("name", "The model's name, as `ollama list` shows it"),
    optional("base_url", "Ollama's address (Enter if it is on this machine)"),
];
const OTHER: &[Question] = &[
    needed("base_url", "The server's address"),
    needed("name", "The model's name"),
    optional("api_key_env", "The name of the variable that holds its key (Enter if it needs none)"),
];

const OFFERS: &[Offer] = &[
    #[cfg(feature = "embedded")]
    offer("embedded", "A small model on your CPU, with no key. It is downloaded on first need", &[]),
    offer("ollama", "A model that Ollama serves", OLLAMA),
    offer("anthropic", "Claude, with your key", HOSTED),
    offer("openai", "GPT, with your key", HOSTED),
    offer("gemini", "Gemini, with your key", HOSTED),
    Offer { word: "other", ..offer("openai", "Any server that speaks OpenAI's chat completions", OTHER) },
    offer("none", "No model: only what code can do alone", &[]),
];

pub async fn choose(home: &Home) -> Result<()> {
    let config = home.config()?;
    let now = Models::new(&config).describe(ROLE);
    if config.models().count() > 1 {
        // The others inherit from `[model]`, so a change there could send their keys and names elsewhere.
        remark(&format!("\nThe model is {now}. Others are set up beside it, so change models in sayso.toml."));
        return Ok(());
    }
    remark("\nWhich model should answer questions, and fill in what your words leave open?");
    for (number, offer) in (1..).zip(OFFERS) {
        remark(&format!("  {number} {:<10} {}", offer.word, offer.about));
    }
    if let Some(offer) = ask::until(&format!("A number or a name (Enter keeps {now})"), "", picked)? {
        let mut answers = Vec::new();
        for question in offer.questions {
            answers.extend(ask::until(question.text, "", |answer| {
                ensure!(!answer.is_empty() || !question.is_required, "this one is needed");
                let is_a_name = !answer.contains(char::is_lowercase) || std::env::var_os(answer).is_some();
                ensure!(
                    question.key != "api_key_env" || is_a_name,
                    "that looks like the key itself; put it in a variable, and give a name such as `MY_API_KEY`"
                );
                let given = (!answer.is_empty()).then(|| (question.key, answer.to_owned()));
                drafted(home, offer, given.as_slice()).map(|_| given)
            })?);
        }
        drafted(home, offer, &answers)?.save()?;
        remark("Saved. A server that is running takes the new model when it next starts.");
    }
    try_out(&*home.models()?).await
}

fn picked(answer: &str) -> Result<Option<&'static Offer>> {
    if answer.is_empty() {
        return Ok(None);
    }
    let fits = |(number, it): &(u8, &Offer)| answer.parse() == Ok(*number) || it.word.eq_ignore_ascii_case(answer);
    let found = (1..).zip(OFFERS).find(fits).with_context(|| format!("give a number from 1 to {}", OFFERS.len()))?;
    Ok(Some(found.1))
}

/// The settings with this model in place of the old one, checked but not saved.
fn drafted(home: &Home, offer: &Offer, answers: &[(&str, String)]) -> Result<Draft> {
    let mut draft = home.edit()?;
    draft.set_model(offer.provider, answers)?;
    Ok(draft)
}

async fn try_out(models: &Models) -> Result<()> {
    match models.check(ROLE) {
        Ok(()) if models.kind(ROLE) == ModelKind::Hosted && ask::whether("Try it, with one short request?", true)? => {
            let cx = Cx::default();
            let call = models.generate(ROLE, Request::new("", "Say hello.").max_tokens(16), &cx);
            remark(&match explained(call, || "Waiting for the model.".into()).await {
                Ok(_) => "It answered.".into(),
                Err(error) => format!("{error}. Mend that, or choose again with `sayso init`."),
            });
        }
        Ok(()) | Err(ModelError::NoModel) => {}
        Err(error) => remark(&format!("It cannot be used yet: {error}.")),
    }
    Ok(())
}
