//! The arguments of any tool, from labels and from answers. A value is taken by its schema's type, and never inferred.

use sayso_text::{Kind, among, name_parts, numerals, show, tokenise};
use sayso_workflow::template::quoted;
use sayso_workflow::tool::Tool;
use serde_json::{Value, json};

use super::Gap;
use super::draft::{Draft, Piece, Source};
use super::pattern::Words;
use super::phrases::terms::is_joint;
use crate::slot::{Slot, slots};

/// `text` as a value of the type that `slot` takes.
pub fn value(slot: &Slot, text: &str) -> Option<Value> {
    let (text, tokens) = (text.trim(), tokenise(text.trim()));
    match &tokens[..] {
        [] => None,
        [only] if only.kind == Kind::Json && (slot.is_list() || !slot.has_type("string")) => {
            sayso_workflow::bounds::read(text).ok()
        }
        [only] if only.is_quoted() => item(slot, &only.text),
        _ if slot.is_list() => {
            let parts = tokens.split(|it| it.is(",")).map(|tokens| Words { source: text, tokens }.value());
            parts.map(|part| item(slot, part)).collect()
        }
        _ => item(slot, text),
    }
}

fn item(slot: &Slot, text: &str) -> Option<Value> {
    if !slot.choices.is_empty() {
        slot.choices.iter().find(|choice| show::readable(choice).eq_ignore_ascii_case(text)).cloned()
    } else if slot.has_type("string") {
        Some(text.into())
    } else if slot.has_type("boolean") {
        let word = text.to_lowercase();
        among(&word, "yes true on no false off").then(|| among(&word, "yes true on").into())
    } else if slot.has_type("number") || slot.has_type("integer") {
        sayso_workflow::bounds::read(text).ok().filter(Value::is_number).or_else(|| {
            let whole = numerals(text).into_iter().find(|it| it.span == (0..text.len()) && it.readings.len() == 1)?;
            sayso_workflow::bounds::read(whole.readings.first()?.to_string()).ok()
        })
    } else {
        let is_open = slot.schema.get("type").is_none();
        sayso_workflow::bounds::read(text).ok().or(is_open.then(|| text.into()))
    }
}

/// The arguments in `to: ann@example.com, subject: Hi there` or `to=ann limit 5`, if every word is a label or its value.
pub fn labelled(tool: &Tool, words: Words<'_>) -> Option<Value> {
    let (slots, tokens, mut args) = (slots(tool), words.tokens, json!({}));
    let is = |at: usize, list: &str| tokens.get(at).is_some_and(|it| it.is(list));
    let slot_at =
        |at: usize| slots.iter().find(|slot| tokens.get(at).is_some_and(|it| it.word == slot.key().to_lowercase()));
    let mut at = 0;
    while at < tokens.len() {
        let slot = slot_at(at).filter(|slot| slot.get(&args).is_none())?;
        let has_sign = is(at + 1, ": =");
        let start = at + 1 + usize::from(has_sign);
        // Without a sign after its label, a value is one token, and no plain word: "to Ann" may need a look-up.
        let next = match has_sign {
            true => (start + 1..tokens.len()).find(|at| is(at + 1, ": =")).unwrap_or(tokens.len()),
            false => (start + 1..tokens.len()).find(|at| !is(*at, ", and")).unwrap_or(tokens.len()),
        };
        let given = words.part(start..(start..next).rfind(|at| !is(*at, ", and ;"))? + 1);
        let runs_on = given.tokens.iter().any(|it| is_joint(it) && !(slot.is_list() && it.is(",")));
        (!runs_on && (has_sign || given.tokens.first()?.kind != Kind::Word)).then_some(())?;
        slot.set(&mut args, value(slot, given.typed())?);
        at = next;
    }
    Some(args)
}

/// Adds a call to `tool` with `args`, and asks for each required argument that they lack.
pub fn call(draft: &mut Draft<'_>, tool: &Tool, mut args: Value) {
    for slot in slots(tool).iter().filter(|slot| slot.required) {
        if slot.get(&args).is_none()
            && let Some(value) = draft.ask(question(tool, slot), |answer| value(slot, answer))
        {
            slot.set(&mut args, value);
        }
    }
    if let Err(fault) = tool.check_args(&args) {
        draft.refuse(fault);
    }
    let id: Vec<_> = name_parts(tool.own_name()).into_iter().filter(|it| it.is_ascii()).collect();
    let id = Some(id.join("_")).filter(|it| it.starts_with(char::is_alphabetic));
    let step = draft.call_tool(id.as_deref().unwrap_or("call"), tool, quoted(&args));
    draft.produce(Piece::output(&tool.name, &format!("steps.{step}"), Source::Data));
}

fn question(tool: &Tool, slot: &Slot) -> Gap {
    let meaning = slot.description.split(". ").next().filter(|it| !it.is_empty());
    let meaning = meaning.map(|it| format!(" ({})", show::clip(it.trim_end_matches('.'), 160))).unwrap_or_default();
    let options = match slot.has_type("boolean") {
        true => vec!["Yes".into(), "No".into()],
        false => slot.choices.iter().take(10).map(show::readable).collect(),
    };
    let question = format!("What should `{}` be for {}{meaning}?", slot.key(), tool.name);
    Gap { options, ..Gap::new(&format!("{}.{}", tool.name, slot.name()), &question) }
}
