//! The embedded model says which of code's edits a standing instruction asks for, in the instruction's own words.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use sayso_models::prompting::menu::Menu;
use sayso_models::{Cx, ModelError, Models, ToolCall};

use super::model::ROLE;
use super::rules::{self, Action, Rule};

static MENU: LazyLock<Menu> = LazyLock::new(|| Menu::new(include_str!("rule_reading.json")));
/// A person's instructions seldom change, so each is read once.
static READ: LazyLock<Mutex<HashMap<(String, String), Action>>> = LazyLock::new(Mutex::default);
const MOST_REMEMBERED: usize = 1_000;
const MOST_RULES: usize = 30;
const LONGEST_RULE: usize = 400;

pub async fn read_unknown(models: &Models, rules: &mut [Rule], cx: &Cx) -> Result<(), ModelError> {
    let unknown = rules.iter_mut().filter(|rule| !rule.is_understood() && rule.said.len() <= LONGEST_RULE);
    for rule in unknown.take(MOST_RULES) {
        let key = (models.describe(ROLE), rule.said.clone());
        let known = READ.lock().get(&key).cloned();
        rule.action = match known {
            Some(action) => action,
            None => match &MENU.choose(models, ROLE, &rule.said, cx).await?[..] {
                [call] => action(call, &rule.said).unwrap_or(Action::Unknown),
                _ => Action::Unknown,
            },
        };
        let mut read = READ.lock();
        if read.len() >= MOST_REMEMBERED {
            read.clear();
        }
        read.insert(key, rule.action.clone());
    }
    Ok(())
}

/// `None` unless each of the call's values is in `said`.
fn action(call: &ToolCall, said: &str) -> Option<Action> {
    let lower = said.to_lowercase();
    let given = |name: &str| {
        let words = call.args[name].as_str()?.trim().trim_matches(['"', '“', '”']);
        (!words.is_empty() && lower.contains(&words.to_lowercase())).then_some(words)
    };
    // Words to put in must be quoted, or else "start with the guest's name" would put in those three.
    let quoted = || {
        let (words, tokens) = (given("text")?.trim_end_matches(['.', ':', '!']), sayso_text::tokenise(said));
        let after_colon = said.split_once(": ").map(|(_, rest)| rest.trim());
        let mut quotations = tokens.iter().filter(|it| it.is_quoted()).map(|it| it.text.as_str()).chain(after_colon);
        quotations.find(|it| it.trim_end_matches(['.', ':', '!']).eq_ignore_ascii_case(words)).map(String::from)
    };
    Some(match call.name.as_str() {
        "start_with" => Action::StartWith(quoted()?),
        "end_with" => Action::EndWith(quoted()?),
        "replace_word" => rules::replace(given("wrong")?, given("right")?),
        "never_say" => Action::Ban(vec![given("word")?.to_lowercase()]),
        "address_as_you" => rules::address(given("who")?, ""),
        "numbers_as_digits" => Action::Digits,
        "no_exclamation_marks" => Action::NoExclamations,
        "bullet_points" => Action::Bullets,
        "most_words" => Action::MostWords(
            call.args["count"].as_u64().filter(|it| sayso_text::numbers(said).contains(&(*it as f64)))? as usize,
        ),
        "remove_filler" => Action::Usual,
        _ => return None,
    })
}
