//! Changes in words to a plan or to a held call. Words that are not wholly understood change nothing.

mod call;
mod reword;
mod swap;

use sayso_core::template::quoted;
use sayso_core::text::sentence;
use serde_json::Value;

pub use self::call::arguments;
pub use self::reword::sentences;
use self::swap::Swap;
use super::profile::Profiles;
use super::text::clause;
use super::text::token::Token;
use super::text::words::Words;
use super::{Plan, PlanRequest};

/// Opens the key of an answer that records a changed argument, which goes on as `STEP.ARGUMENT`.
const CHANGED: &str = "changed ";
const CHANGING: &str = "make it|make that|change it|change that|call it|name it|rename it to|it should be|that should be|\
    should be|i meant|i mean";
const DROPPING: &str = "without|skip|leave out|no need for|no need to";
const ADDING: &str = "and also|and then|also|and|then|plus|after that|afterwards";
const FIELDS: &str = "subject|title|body|message|text|content|contents|recipient|channel|path|filename|name|command";

pub fn is_follow_up(words: &str) -> bool {
    let words = &sentence(words);
    let (whole, core) = (Words::plain(words), Words::plain(clause::core(words)));
    let opens = |words: &Words, phrases| words.phrase_at(0, phrases).is_some_and(|phrase| phrase.end < words.len());
    let is_place =
        core.len() == 2 && core.is(0, "to|in|into|as|use|cc|bcc") && core.get(1).is_some_and(Token::is_address);
    let field = core.skip(core.skip(0, "change|set|make"), "the");
    let names_field =
        core.is(field, FIELDS) && core.is(field + 1, if core.is(0, "change|set") { "to" } else { ":|=|should" });
    let drops = opens(&core, DROPPING) && !core.has("asking|approval|confirmation|ask");
    whole.has("instead|rather than") && core.len() > 0
        || opens(&core, CHANGING)
        || opens(&whole, ADDING) && core.len() > 1
        || drops
        || whole.is(0, "actually") && core.has("it|that|them")
        || is_place
        || names_field
}

/// `plan` with one value put in the place of another, or with arguments of one step changed.
pub fn in_place(plan: &Plan, words: &str, request: &PlanRequest<'_>, profiles: &Profiles) -> Option<Plan> {
    let mut revised = plan.clone();
    if let Some(swap) = Swap::read(&sentence(words), plan.steps(), profiles) {
        swap.apply(&mut revised, profiles);
        return Some(revised);
    }
    let (id, old, new) = plan.steps().iter().rev().find_map(|step| {
        let old = step.get("args").cloned().unwrap_or(Value::Object(serde_json::Map::new()));
        let new = call::changed(profiles.get(step["tool"].as_str()?)?, &old, words, request.into())?;
        Some((step["id"].as_str()?, old, new))
    })?;
    for (name, value) in new.as_object()?.iter().filter(|(name, value)| old.get(name) != Some(value)) {
        revised.answers.push((format!("{CHANGED}{id}.{name}"), value.to_string()));
    }
    Some(with_earlier_changes(revised))
}

/// `plan` with the arguments that the person has changed by name, which its sentence does not hold.
pub fn with_earlier_changes(mut plan: Plan) -> Plan {
    for (key, value) in &plan.answers {
        let Some((id, name)) = key.strip_prefix(CHANGED).and_then(|key| key.split_once('.')) else { continue };
        let mut steps = plan.document["steps"].as_array_mut().into_iter().flatten();
        if let Some((step, value)) = steps.find(|step| step["id"] == id).zip(sayso_core::bounds::read(value).ok()) {
            step["args"][name] = quoted(&value);
            plan.assumptions.retain(|it| {
                !(it.starts_with(&format!("`{name}` is ")) || name == "content" && it.contains("will be empty"))
            });
            plan.from_model.retain(|(step, argument)| step != id || argument != name);
        }
    }
    plan
}

/// The change itself, without the words that only say that it is one.
fn gist(words: &str) -> Words {
    let core = Words::plain(clause::core(words));
    let start = core.skip(0, "no|,|rather");
    let start = core.phrase_at(start, CHANGING).map_or(start, |lead| lead.end);
    let end = core.len() - usize::from(core.len() > 1 && core.is(core.len() - 1, "instead"));
    Words::clause(core.text(start..end))
}
