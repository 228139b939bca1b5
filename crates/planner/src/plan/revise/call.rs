//! A change to the arguments of one call: as JSON, as `name: value`, or in words.

use std::sync::Arc;

use sayso_workflow::json;
use sayso_workflow::tool::Tool;
use serde_json::Value;

use super::{swap, with_change};
use crate::plan::arguments;
use crate::plan::pattern::Match;
use crate::slot::{Slot, slots};

/// `args` with the change that `words` ask for, or `None` if they ask for none that can be made exactly.
pub fn revise_args(tool: &Arc<Tool>, args: &Value, words: &str) -> Option<Value> {
    let (slots, mut revised) = (slots(tool), args.clone());
    if let Ok(Value::Object(given)) = json::typed(words) {
        let fields = revised.as_object_mut()?;
        fields.extend(given);
        fields.retain(|name, value| !value.is_null() || args.get(name) == Some(&Value::Null));
    } else if let Some((slot, value)) =
        words.split_once([':', '=', '：', '＝']).and_then(|(name, text)| by_name(&slots, name, text))
    {
        slot.set(&mut revised, value);
    } else if let Some((slot, text)) = amended(&slots, args, words) {
        slot.set(&mut revised, text.into());
    } else {
        with_change(words, |found| in_words(&slots, &mut revised, found))?;
    }
    Some(revised).filter(|revised| revised != args)
}

fn by_name<'a>(slots: &'a [Slot], name: &str, text: &str) -> Option<(&'a Slot, Value)> {
    let slot = slots.iter().find(|slot| slot.key().eq_ignore_ascii_case(name.trim()))?;
    Some((slot, arguments::value(slot, text)?))
}

/// "Drop the part about the quiz" or "add that Bo is away", in the longest argument that is prose.
fn amended<'a>(slots: &'a [Slot], args: &Value, words: &str) -> Option<(&'a Slot, String)> {
    let texts = slots.iter().filter_map(|slot| Some((slot, slot.get(args)?.as_str()?)));
    let is_prose = |text: &str| text.contains(' ') && text.trim_end().ends_with(['.', '?', '!']);
    let (slot, text) = texts.filter(|(_, text)| is_prose(text)).max_by_key(|(_, text)| text.len())?;
    Some((slot, sayso_dictation::tighten::amend(text, words)?))
}

fn in_words(slots: &[Slot], args: &mut Value, found: &Match<'_>) -> Option<()> {
    let only = |is: &dyn Fn(&Slot) -> bool| {
        let mut fitting = slots.iter().filter(|slot| slot.get(args).is_some() && is(slot));
        fitting.next().filter(|_| fitting.next().is_none())
    };
    let (slot, value) = if let Some((name, given)) = found.value("name").zip(found.get("value")) {
        // "Change the body to something friendlier" describes a value, and "to Bo" is no address.
        let (slot, value) =
            by_name(slots, name, given.typed()).filter(|_| !given.part(0..1).has("something be a an the my"))?;
        let is_address = |value: Option<&Value>| value.is_some_and(|it| it.to_string().contains('@'));
        (!is_address(slot.get(args)) || is_address(Some(&value))).then_some((slot, value))?
    } else if let Some(said) = found.get("said") {
        let end = said.tokens.len() - usize::from(said.tokens.last()?.is("instead"));
        let slot = only(&|slot| slot.is("body text content message"))?;
        (slot, arguments::value(slot, said.part(0..end).typed())?)
    } else if let Some(number) =
        found.token("new").filter(|it| it.kind == sayso_text::Kind::Number && !found.has("old to"))
    {
        let slot = only(&|slot| slot.get(args).is_some_and(Value::is_number))?;
        (slot, arguments::value(slot, &number.text)?)
    } else {
        return swap::in_arguments(args, found);
    };
    slot.set(args, value);
    Some(())
}
