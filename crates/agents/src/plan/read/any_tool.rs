//! Makes a step for a tool that is known only by its definition.

use sayso_core::template::quoted;
use serde_json::{Value, json};

use super::super::Gap;
use super::super::draft::{Blank, Draft, Files, Miss, Piece, Reading, as_text, is_deferral, not_guessed};
use super::super::profile::Profile;
use super::super::slots::{self, Filling, Open, Role, Side, Slot};
use super::super::text::lexicon::Act;
use super::super::text::token::Kind;
use super::super::text::words::{Words, capitalised};
use super::choose::{Choice, choose};
use super::material::{self, Literal};
use crate::search::terms;

pub fn call(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    call_chosen(draft, words, None)
}

/// Calls a tool whose whole name the clause says, as "delete the logs" does for `delete_logs`.
pub fn call_spelt_out(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    super::require(
        words.position(|token| token.is_file() || token.kind == Kind::Glob).is_none()
            && !words.has("me|files|folder|directory"),
    )?;
    let choice = choose(draft, words, None).filter(|choice| choice.is_spelt_out).ok_or(Miss::NotMine)?;
    *words = choice.words;
    add_step(draft, choice.profile, choice.filling, words)
}

/// Calls a tool of the server that the person named.
pub fn call_on_server(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let server = draft.server.clone();
    call_chosen(draft, words, server.as_deref())
}

pub fn call_named(draft: &mut Draft<'_>, words: &mut Words, tool: &str) -> Reading {
    let profile = draft.profiles.get(tool).ok_or(Miss::NotMine)?;
    if words.act == Some(Act::Look) && words.object == words.free().next().map_or(0, |(at, _)| at) {
        words.act = profile.act;
    }
    let filling = slots::fill_from(profile, words, draft.request.into(), &draft.recent());
    add_step(draft, profile, filling, words)
}

fn call_chosen(draft: &mut Draft<'_>, words: &mut Words, server: Option<&str>) -> Reading {
    let Choice { profile, filling, words: read, .. } = choose(draft, words, server).ok_or(Miss::NotMine)?;
    *words = read;
    add_step(draft, profile, filling, words)
}

fn add_step(draft: &mut Draft<'_>, profile: &Profile, filling: Filling, words: &mut Words) -> Reading {
    let tool = profile.tool.name.as_str();
    if profile.act == Some(Act::Delete) && !draft.spared.is_empty() && profile.slots().iter().all(|slot| !slot.required)
    {
        return Err(Miss::Cannot(format!("you said to leave something alone, and {tool} cannot be told what")));
    }
    let Filling { mut args, mut open, described, assumptions, .. } = filling;
    if let Some(exception) = swallowed_exception(profile, &args, words) {
        return Err(Miss::Cannot(format!("“{exception}” leaves something out, and {tool} cannot be told what")));
    }
    let slot_named = |name: &str| profile.slots().iter().find(|slot| slot.name() == name);

    // Text that was not given is the result so far, for a tool that passes text on.
    let passes_text = !matches!(profile.act, Some(Act::Other | Act::Look | Act::Find));
    let implied = open
        .iter()
        .position(|open| open.slot.role == Role::Content && open.slot.side.is_none())
        .filter(|_| passes_text && described.is_none());
    let text_slot =
        described.as_ref().and_then(|(name, _)| slot_named(name).cloned()).or(implied.map(|at| open.remove(at).slot));
    let title = open
        .iter()
        .position(|open| open.slot.role == Role::Title)
        .filter(|_| text_slot.is_some())
        .map(|at| open.remove(at).slot);

    let mut guessed = Vec::new();
    for open in open {
        let (value, is_guess) = settle(draft, tool, &open, words)?;
        open.slot.set(&mut args, value);
        guessed.extend(is_guess.then(|| open.argument.split('.').next().unwrap_or_default().to_owned()));
    }
    let pieces = match (&text_slot, described) {
        (Some(_), Some((_, phrase))) if !passes_text => vec![Piece::said(phrase)],
        (Some(_), Some((_, phrase))) if super::think::is_purpose(&phrase) => {
            vec![super::think::compose(draft, &format!("a short message {phrase}"), None)?]
        }
        // In "tell Ann the meeting has moved", what follows the name is the text.
        (Some(_), Some((_, phrase))) if words.verb_is("tell|inform") && !material::is_reference(draft, &phrase) => {
            material::of(draft, &phrase, Literal::Refused).unwrap_or_else(|_| vec![Piece::said(phrase)])
        }
        (Some(slot), phrase) => {
            let phrase = phrase.map(|(_, phrase)| phrase).unwrap_or_default();
            material::or_ask(draft, &phrase, Literal::Allowed, (tool, &slot.name()), "What should it say?")?
        }
        (None, _) => Vec::new(),
    };
    if let Some(slot) = title {
        let title = material::title(&pieces);
        draft.assume(format!("`{}` is “{title}”, since you gave none.", slot.key()));
        slot.set(&mut args, title.into());
    }
    remember(draft, profile, &args);
    let said = profile
        .slots()
        .iter()
        .filter(|slot| slot.role == Role::Content)
        .find_map(|slot| slot.get(&args)?.as_str().map(Piece::said));

    let mut args = quoted(&args);
    match &text_slot {
        Some(slot) => slot.set(&mut args, as_text(&pieces).into()),
        None => profile.tool.check_args(&args).map_err(Miss::Cannot)?,
    }
    let id = draft.call(&step_id(tool), tool, args)?;
    assumptions.into_iter().for_each(|assumption| draft.assume(assumption));
    draft.from_model.extend(guessed.into_iter().map(|argument| (id.clone(), argument)));
    let passed = if pieces.is_empty() { said.into_iter().collect() } else { pieces };
    let is_sink =
        !profile.reads && matches!(profile.act, Some(Act::Send | Act::Write | Act::Tell)) && !passed.is_empty();
    draft.is_spent |= !profile.reads && !is_sink;
    if !passed.is_empty() {
        draft.spend(passed, &id, &text_slot.map(|slot| slot.name()).unwrap_or_default());
    }
    if !is_sink {
        draft.produce(result(profile, &id));
        draft.is_spent = !profile.reads;
    }
    Ok(())
}

/// Unquoted words such as "everyone except Bo" or "not bo@example.com" that were taken for a name or a title.
fn swallowed_exception<'a>(profile: &Profile, args: &'a Value, words: &Words) -> Option<&'a str> {
    let is_quoted =
        |text: &str| (0..words.len()).filter_map(|at| words.token(at)).any(|it| it.is_quoted() && it.text == text);
    let mut slots = profile.slots().iter().filter(|_| !profile.reads);
    slots.find_map(|slot| {
        let text = slot.get(args)?.as_str()?;
        let value = Words::plain(text);
        let excepts = match slot.role {
            Role::Name | Role::Person => value.has("except|excluding|but not|other than|apart from"),
            Role::Title => value.is(0, "not|except") && value.get(1).is_some_and(|it| it.is_address()),
            _ => false,
        };
        (excepts && !is_quoted(text)).then_some(text)
    })
}

/// The value for an open argument, from the person's answer or the model, and whether it is the model's.
fn settle(draft: &mut Draft<'_>, tool: &str, open: &Open, words: &mut Words) -> Reading<(Value, bool)> {
    let key = open.remember_as.clone().unwrap_or_else(|| draft.key(tool, &open.argument));
    if let Some(answer) = draft.answer(&key) {
        if !is_deferral(answer) {
            let unusable = || {
                Miss::Cannot(format!(
                    "“{}” cannot be `{}` for {tool}: ask again with it",
                    sayso_core::show::clip(answer, 80),
                    open.argument
                ))
            };
            return Ok((slots::from_answer(&open.slot, answer, draft.request.into()).ok_or_else(unusable)?, false));
        }
        let value = slots::fallback(&open.slot).ok_or_else(|| not_guessed(tool, &open.argument))?;
        draft.assume(format!("`{}` is {value}, since you left it open.", open.argument));
        return Ok((value, false));
    }
    let tried = draft.hints.values.get(&key);
    if let Some(Some(value)) = tried {
        let text = sayso_core::show::readable(value).to_lowercase();
        while words.take_first(|token| text.split_whitespace().any(|word| word == token.text.to_lowercase())).is_some()
        {
        }
        return Ok((value.clone(), true));
    }
    let unread = words.unread();
    let may_be_there = tried.is_none() && !open.is_address() && !unread.is_empty();
    let blank = may_be_there.then(|| Box::new(Blank { clause: words.source().to_owned(), open: open.clone(), unread }));
    let gap = Gap {
        key,
        question: open.question.clone(),
        options: open.options.clone(),
        remember_as: open.remember_as.clone(),
    };
    Err(Miss::Ask(gap, blank))
}

/// Notes the files and the name in `args`, for a later "it".
fn remember(draft: &mut Draft<'_>, profile: &Profile, args: &Value) {
    let texts = |slot: &Slot| -> Vec<String> {
        let value = slot.get(args).unwrap_or(&Value::Null);
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
    };
    let of = |role| {
        profile.slots().iter().filter(move |slot| slot.role == role && slot.side != Some(Side::Source)).map(texts)
    };
    if let Some(paths) = of(Role::Path).find(|paths| !paths.is_empty()) {
        if profile.act == Some(Act::Create) && profile.is_about_folders() {
            draft.folder = paths.first().cloned();
        }
        draft.files = Files::Named(paths);
    }
    draft.name = of(Role::Name).flatten().next().or(draft.name.take());
}

/// The output of a step. Where it is an object with one text in it, that text.
fn result(profile: &Profile, id: &str) -> Piece {
    let name = terms::split(profile.tool.name.split_once('.').map_or("", |(_, name)| name));
    let is_verb = |word: &&String| profile.verbs.first() == Some(word) && name.len() > 1;
    let label = capitalised(&name.iter().filter(|word| !is_verb(word)).cloned().collect::<Vec<_>>().join(" "));
    let schema = profile.tool.output_schema.clone().unwrap_or(json!({}));
    let only =
        schema["properties"].as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
    let is_sure = |key: &String| schema["required"][0] == **key && key.chars().all(|c| c.is_ascii_lowercase());
    match only.filter(|(key, field)| field["type"] == "string" && is_sure(key)) {
        Some((key, _)) => Piece::output(label, id, &format!(".{key}"), true),
        None => Piece::output(label, id, "", schema["type"] == "string"),
    }
}

/// An identifier for a step that calls `tool`.
fn step_id(tool: &str) -> String {
    let (server, name) = tool.split_once('.').unwrap_or(("call", tool));
    let words = terms::split(name);
    let id = if words.len() > 1 { words } else { terms::split(server).into_iter().chain(words).collect() }.join("_");
    let is_identifier =
        id.starts_with(|c: char| c.is_ascii_alphabetic()) && id.is_ascii() && id.contains('_') && id.len() <= 40;
    if is_identifier { id } else { "call".into() }
}
