//! Reminders, notifications, email, channels and web addresses.

use sayso_text::{Kind, among, tokenise};
use sayso_workflow::template::{Template, quoted};
use sayso_workflow::tool::{Impact, Tool};
use serde_json::{Value, json};

use super::{Rows, machine, material, terms};
use crate::plan::Gap;
use crate::plan::draft::{Draft, Piece, Source, as_text};
use crate::plan::pattern::Match;
use crate::slot::slots;

pub const ROWS: Rows = &[
    (
        "(remind | nudge) me [(to | that | : | recalls=[about | of | for]) text=REST] | don't let me forget to text=REST",
        remind,
    ),
    (
        "[(i'd | i would) like to] (set [up] | create | make | add | send) [me] a [new] reminder [for me] \
        [(to | that | about | : | recalls=[for | ,]) text=REST]",
        remind,
    ),
    (
        "NOTIFY [MESSAGE | text=QUOTE | said=that text=TEXT | (with | of) MATERIAL] | send MATERIAL to me | send me (MATERIAL | a (notification | message) MESSAGE)",
        notify,
    ),
    ("NOTIFY CONDITION | CONDITION [,] [then] NOTIFY", alert),
    ("email (TO MESSAGE | me MATERIAL | MATERIAL to TO) | send (an email to TO MESSAGE | MATERIAL to to=EMAIL)", email),
    ("(post | send) (MATERIAL | text=(LITERAL [LITERAL] [LITERAL])) (to | in) channel=CHANNEL", post),
    ("(fetch | bare=get) url=URL", fetch),
    ("(post | send) (json=JSON | MATERIAL) to url=URL", post_to_url),
];

fn remind(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let is_one_sentence = |text: &str| !text.contains([';', '\n']) && !text.contains(". ") && !text.contains("? ");
    let text = match found.get("text") {
        Some(words) if !matches!(words.tokens, [only] if only.is_quoted()) && !is_one_sentence(words.typed()) => {
            return None;
        }
        Some(words) if found.has("recalls") && words.part(0..1).has("at on in what how when where who why") => {
            return None;
        }
        Some(words) if !["do something", "something"].contains(&words.value()) => words.value().to_owned(),
        _ => {
            let gap = Gap::new("notify.send.text", "What should I remind you of?");
            draft.ask(gap, |answer| Some(answer.to_owned())).unwrap_or_default()
        }
    };
    if !draft.request.scheduled {
        // "Remind me of her name" is a question, and a time that was not read must not be lost.
        let is_timed = |it: &sayso_text::Token| {
            it.kind == Kind::Clock || it.is("when whenever before after once if until later every at in soon time")
        };
        let has_date = !sayso_text::dates(&text, draft.request.now.date()).is_empty();
        (!found.has("recalls") && !has_date && !tokenise(&text).iter().any(is_timed)).then_some(())?;
        draft.assume("You gave no time, so the reminder comes at once. Say a time to change that.");
    }
    send(draft, vec![Piece::said(&format!("Reminder: {text}"))])
}

fn send(draft: &mut Draft<'_>, pieces: Vec<Piece>) -> Option<()> {
    let step = draft.call("notify", "notify.send", json!({ "text": as_text(&pieces) }))?;
    draft.spend(pieces, step, "text");
    Some(())
}

fn notify(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    // A bare "notify me" tells the result of the steps before it, or that they are done.
    let is_bare = !found.has("text cpu memory disk clock it");
    if is_bare && (draft.is_spent || draft.material.is_empty()) {
        return (draft.effects > 0)
            .then(|| send(draft, vec![Piece::said(&format!("Done: {}", draft.request.words))]))?;
    }
    let pieces = material(draft, found)?;
    send(draft, pieces)
}

fn alert(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let percent: f64 =
        found.value("percent")?.trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it))?;
    let is_percent = found.value("percent")?.ends_with('%') || found.has("unit");
    let said = found.get("condition")?;
    let is_about_free = said.has("free available") || said.has("space") && !found.has("full");
    // "When" is a watch, which takes a schedule. "Free memory below 10%" is not what the tools measure.
    if !is_percent || found.has("when") && !draft.request.scheduled || is_about_free {
        return None;
    }
    let known =
        draft.steps.last().and_then(|step| step["tool"].as_str()?.strip_prefix("system.").zip(step["id"].as_str()));
    let known = known.map(|(name, id)| (name.to_owned(), id.to_owned()));
    let (name, step) = match (found.each("cpu memory disk").next(), known) {
        (None, Some(known)) if draft.material.len() == 1 => known,
        (Some((name, _)), Some(known)) if known.0 == name => known,
        (Some((name, _)), _) => (name.to_owned(), machine::figure(draft, name)?),
        _ => return None,
    };
    let sign = if found.has("below") { "<" } else { ">" };
    let test = format!("double(steps.{step}.{name}_used_percent) {sign} {percent:?}");
    draft.condition.replace(test).is_none().then_some(())?;
    let reason = Template::quote(said.typed());
    let text = format!("You asked to be told if {reason}.\n\n{}", as_text(&draft.material));
    draft.call("notify", "notify.send", json!({ "text": text.trim_end() }))?;
    (draft.condition, draft.material) = (None, Vec::new());
    Some(())
}

/// The one tool with effects that is `about` the word, takes all of `arguments`, and requires no others.
fn only_tool<'a>(draft: &Draft<'a>, about: &str, arguments: &str) -> Option<&'a Tool> {
    let fits = |tool: &&Tool| {
        let slots = slots(tool);
        let words = sayso_text::name_parts(&tool.name);
        tool.impact != Impact::Lookup
            && about.split(' ').all(|wanted| words.iter().any(|word| among(word, wanted)))
            && arguments.split(' ').all(|name| slots.iter().any(|slot| slot.name() == name))
            && slots.iter().all(|slot| !slot.required || among(&slot.name(), arguments) || slot.name() == "subject")
    };
    let mut tools = draft.request.catalog.tools().map(AsRef::as_ref).filter(fits);
    tools.next().filter(|_| tools.next().is_none() && draft.server.is_none())
}

fn email(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let tool = only_tool(draft, "send mail|email|gmail", "to body")?;
    let address = |text: &str| tokenise(text).into_iter().find(|it| it.holds(Kind::Email)).map(|it| it.text);
    let to =
        found.value("to").or(draft.request.facts.get("email").map(String::as_str)).and_then(address).or_else(|| {
            let gap = Gap::new(&format!("{}.to", tool.name), "What is your email address?");
            draft.ask(Gap { remember_as: Some("email".into()), ..gap }, address)
        });
    let (pieces, mut args) = (material(draft, found)?, json!({}));
    let labels = pieces.iter().map(|piece| piece.label.as_str()).collect::<Vec<_>>().join(", ");
    let subject = sayso_text::show::clip(found.value("text").and_then(|it| it.lines().next()).unwrap_or(&labels), 60);
    for slot in slots(tool) {
        match slot.key() {
            "to" => slot.set(&mut args, Template::quote(to.as_deref().unwrap_or_default()).into()),
            "body" => slot.set(&mut args, as_text(&pieces).into()),
            "subject" if slot.required || !found.has("text") => {
                draft.assume(format!("`subject` is “{subject}”, since you gave none."));
                slot.set(&mut args, Template::quote(&subject).into());
            }
            _ => {}
        }
    }
    let step = draft.call_tool("email", tool, args);
    draft.spend(pieces, step, "body");
    Some(())
}

fn post(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let (tool, pieces) = (only_tool(draft, "post|send", "channel text")?, material(draft, found)?);
    let args = json!({ "channel": Template::quote(found.value("channel")?), "text": as_text(&pieces) });
    let step = draft.call_tool("post", tool, args);
    draft.spend(pieces, step, "text");
    Some(())
}

pub fn fetch(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let url = terms::url(found.value("url").filter(|it| !found.has("bare") || it.contains("://"))?);
    let step =
        draft.call("fetch", "http.get", json!({ "url": Template::quote(&url) })).filter(|_| url.starts_with("http"))?;
    let body = format!("steps.{step}.body");
    draft.produce(Piece::output(&url, &format!("type({body}) == string ? {body} : json({body})"), Source::Text));
    Some(())
}

fn post_to_url(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let url = found.value("url").filter(|it| it.starts_with("http"))?;
    let pieces = if found.has("json") { Vec::new() } else { material(draft, found)? };
    let body: Value = match (found.value("json"), &pieces[..]) {
        (Some(json), _) => quoted(&sayso_workflow::bounds::read(json).ok()?),
        (_, [only]) => only.template.clone().into(),
        _ => as_text(&pieces).into(),
    };
    let step = draft.call("post", "http.post", json!({ "url": Template::quote(url), "body": body }))?;
    draft.spend(pieces, step, "body");
    Some(())
}
