//! A change to the arguments of one call: as JSON, as `name: value`, or in words.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_core::tool::Tool;
use sayso_core::{json, text};
use serde_json::Value;

use super::gist;
use crate::plan::profile::Profile;
use crate::plan::slots::{self, Known, Role, Side, Slot};
use crate::plan::text::lexicon::Act;
use crate::plan::text::token::Token;
use crate::plan::text::words::Words;

/// `args` with the change that `words` ask for, if code can read it.
pub fn arguments(tool: &Arc<Tool>, args: &Value, words: &str) -> Option<Value> {
    let known = Known { workspace: "", now: &jiff::ZonedDateTime::now(), facts: &BTreeMap::new() };
    if let Ok(Value::Object(given)) = json::typed(words) {
        let mut revised = args.as_object()?.clone();
        revised.extend(given);
        revised.retain(|name, value| !value.is_null() || args.get(name) == Some(&Value::Null));
        return Some(revised.into());
    }
    changed(&Profile::new(tool.clone()), args, words, known)
}

pub fn changed(profile: &Profile, args: &Value, words: &str, known: Known<'_>) -> Option<Value> {
    let mut revised = args.clone();
    let said = gist(&text::sentence(words));
    let changes = by_name(profile, words, known)
        .or_else(|| by_amendment(profile, args, words))
        .or_else(|| by_replacement(profile, args, said.clone()))
        .or_else(|| by_evidence(profile, args, said.clone(), known))
        .or_else(|| by_evidence(profile, args, Words::plain(said.source()), known).filter(|_| said.len() == 1))
        .or_else(|| by_plain_name(profile, args, Words::plain(said.source())))?;
    changes.into_iter().for_each(|(slot, value)| slot.set(&mut revised, value));
    Some(revised)
}

type Changes<'a> = Option<Vec<(&'a Slot, Value)>>;

/// `name: value`, where a text is taken exactly as it was typed.
fn by_name<'a>(profile: &'a Profile, words: &str, known: Known<'_>) -> Changes<'a> {
    let (name, text) = words.split_once([':', '=', '：', '＝'])?;
    let slot = profile.slots().iter().find(|slot| slot.key().eq_ignore_ascii_case(name.trim()))?;
    let mut value = Words::plain(text);
    let value = match slot.has_type("string") && !slot.is_list() {
        true if value.len() == 1 => value.take_value(0..1).into(),
        true => text.trim().into(),
        false => sayso_core::bounds::read(text).ok().or_else(|| slots::from_answer(slot, text, known))?,
    };
    Some(vec![(slot, value)])
}

/// "Drop the part about the quiz" or "add that Bo is away", in the longest argument that is prose.
fn by_amendment<'a>(profile: &'a Profile, args: &Value, words: &str) -> Changes<'a> {
    let texts = profile.slots().iter().filter_map(|slot| Some((slot, slot.get(args)?.as_str()?)));
    let is_prose =
        |text: &str| text.contains(' ') && text.trim_end().ends_with(['.', '?', '!']) && !text.contains("${{");
    let (slot, text) = texts.filter(|(_, text)| is_prose(text)).max_by_key(|(_, text)| text.len())?;
    Some(vec![(slot, crate::edit::amend(text, words)?.into())])
}

/// "Replace Monday with Tuesday", in every argument that holds the old text.
fn by_replacement<'a>(profile: &'a Profile, args: &Value, mut words: Words) -> Changes<'a> {
    let is_about_field =
        words.is(words.object, "the") && words.get(words.object + 1).is_some_and(|noun| noun.is(super::FIELDS));
    let (old, new) = slots::replacement(&mut words).filter(|_| words.act == Some(Act::Edit) && !is_about_field)?;
    let holding = profile.slots().iter().filter_map(|slot| {
        Some((slot, slot.get(args)?.as_str().filter(|text| text.contains(&old) && !text.contains("${{"))?))
    });
    Some(holding.map(|(slot, text)| (slot, text.replace(&old, &new).into())).collect::<Vec<_>>())
        .filter(|changes| !changes.is_empty())
}

/// Values that a label or their type assigns.
fn by_evidence<'a>(profile: &'a Profile, args: &Value, mut words: Words, known: Known<'_>) -> Changes<'a> {
    // "Delete b.txt" at a write is a request of its own.
    let is_about_call = words.object == 0
        || words.act == profile.act
        || words.verb_is("use|change|set|make|put|say|add")
        || profile.answers_to(&words.verb);
    let is_lone_value = words.len() == 1;
    let found = slots::changes(profile, &mut words, known);
    words.take(super::FIELDS);
    words.take("file|folder|address");
    let target = profile.slots().iter().find(|slot| slot.side == Some(Side::Target) && slot.get(args).is_some());
    let changes = profile.slots().iter().filter_map(|slot| {
        // A value alone, at a move, is where it should go.
        let meant = target.filter(|target| is_lone_value && target.role == slot.role).unwrap_or(slot);
        Some((meant, slot.get(&found)?.clone()))
    });
    Some(changes.collect::<Vec<_>>())
        .filter(|changes| is_about_call && !changes.is_empty() && words.unread().is_empty())
}

/// "To Bo", where the tool takes a name; or a quotation, where it takes one text.
fn by_plain_name<'a>(profile: &'a Profile, args: &Value, mut words: Words) -> Changes<'a> {
    let given =
        |roles: &[Role]| profile.slots().iter().find(|slot| roles.contains(&slot.role) && slot.get(args).is_some());
    if let Some(text) =
        words.take_first(Token::is_quoted).map(|token| token.text).or_else(|| words.take_after("say|saying"))
    {
        return words
            .unread()
            .is_empty()
            .then_some(vec![(given(&[Role::Content, Role::Query, Role::Title])?, text.into())]);
    }
    words.take("channel|send|post");
    let at = words.position(|token| !token.is_filler())?;
    let slot = match words.governed_by(at, "to|in", "") {
        Some(_) => given(&[Role::Person, Role::Channel])?,
        // A word alone can only be meant for a call that has nothing else.
        None => given(&[Role::Name, Role::Query])
            .filter(|_| words.len() == 1 && args.as_object().is_some_and(|args| args.len() == 1))?,
    };
    let name = words.take_at(at)?.text;
    let is_address = slot.get(args)?.as_str().is_some_and(|old| old.contains('@'));
    (words.unread().is_empty() && !is_address).then(|| vec![(slot, name.into())])
}
