//! The plain-text form of approvals and questions, which every surface can show as it is.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_text::{Kind, among, name_parts, show};
use sayso_workflow::Provenance;
use serde_json::Value;

use crate::draft::Draft;
use crate::event::{Body, Event};
use crate::prompt::{Approval, Prompt, Question, QuestionKind};

/// The button on an expired run.
pub const ASK_AGAIN: &str = "Ask again";

pub fn of_prompt(prompt: &Prompt, zone: &TimeZone) -> Event {
    match prompt {
        Prompt::Approval(approval) => of_approval(approval, zone),
        Prompt::Question(question) => of_question(question),
    }
}

/// An agent decides nothing, so it is told what waits and offered no choice.
pub fn for_agent(prompt: &Prompt, zone: &TimeZone) -> Event {
    let (body, text) = match prompt {
        Prompt::Approval(it) => (Body::Approval(it.clone()), held(it, zone)),
        Prompt::Question(it) => (Body::Question(it.clone()), asked(it)),
    };
    Event::new(body, text + "\nThat is for a person to answer. `/cancel` withdraws it.")
}

pub fn of_approval(approval: &Approval, zone: &TimeZone) -> Event {
    let hint = if approval.is_list() { "\nEdit asks about them one by one." } else { "" };
    let text = format!("{}{hint}\n{}", held(approval, zone), keys(approval.choices()));
    Event::new(Body::Approval(approval.clone()), text).offering(approval.choices().iter().copied())
}

/// An approval's card without its choices. The call is always shown whole.
pub fn held(approval: &Approval, zone: &TimeZone) -> String {
    let mut text = if approval.is_list() {
        listed(approval)
    } else {
        let by = approval.agent.as_ref().map(|agent| format!(" by {}", show::line(&agent.name))).unwrap_or_default();
        format!("Approve this call to {}{by}?", show::line(&approval.tool))
            + &arguments(&approval.args, &approval.sources, "  ")
    };
    text.extend(approval.preview.iter().map(|preview| preview.text("")));
    text.extend(approval.edited_by.iter().map(|editor| format!("\nEdited by {editor}.")));
    text.extend(approval.changed.iter().filter(|_| approval.drafts.is_empty()).map(changes));
    if approval.drafts.iter().any(|draft| !draft.is_unchanged()) {
        text += "\n/changes shows what differs from the dictation.";
    }
    for note in &approval.notes {
        text += &format!("\nNote: {}", show::line(note));
    }
    if let Some(context) = &approval.context {
        text += &format!("\nBeside it, and not sent:{}", show::quote(&show::lines(context), "  "));
    }
    text += &format!("\nHeld because {}.", show::line(approval.reason.trim_end_matches('.')));
    text.extend(approval.terms.iter().map(|demand| format!("\nBy the rules, {}.", show::line(demand))));
    if !approval.like().is_empty() {
        text += &format!("\nLike this means: {}.", show::line(&approval.like().join("; ")));
    }
    text += &format!("\nFor {}", approval.requester);
    text.extend(approval.workspace.iter().map(|folder| format!(", in {}", show::line(folder))));
    if let Some(at) = approval.expires_at {
        text += &format!(", until {}", moment(at, zone));
    }
    text + "."
}

/// Each of its drafts against what was dictated.
pub fn comparisons(approval: &Approval) -> Vec<String> {
    let compared = |draft: &Draft| {
        let (name, changes) = (show::line(&draft.arg), show::quote(&show::lines(&draft.marked()), "  "));
        format!("{name} against what was dictated, [-cut-] and {{+added+}}:{changes}")
    };
    approval.drafts.iter().map(compared).collect()
}

fn listed(approval: &Approval) -> String {
    let whole = || format!("Approve these {} calls?{}", approval.covers.len(), crate::list::calls(approval, |_| true));
    crate::list::summary(approval).unwrap_or_else(whole)
}

fn changes(before: &BTreeMap<String, Value>) -> String {
    let change = |(name, value): (&String, &Value)| match value {
        Value::Null => format!("{name} is new"),
        value => format!("{name} was {}", show::clip(&value.to_string(), 120)),
    };
    match before.iter().map(change).collect::<Vec<_>>().as_slice() {
        [] => "\nIt is the same as the last call that was approved.".into(),
        all => format!("\nSince the last call that was approved: {}.", show::line(&all.join("; "))),
    }
}

/// Indented, so that a tool's or a workflow's words cannot pass for a card of their own.
fn asked(question: &Question) -> String {
    show::lines(&question.question).replace('\n', "\n  ")
}

pub fn of_question(question: &Question) -> Event {
    let mut text = asked(question);
    if !question.options.is_empty() {
        text += &format!("\n{}", keys(&question.options));
    }
    if question.free_text && question.kind != QuestionKind::Clarify {
        text += if question.options.is_empty() { "\nType the answer, or `cancel`." } else { "\nOr type the answer." };
    }
    Event::new(Body::Question(question.clone()), text).offering(&question.options)
}

/// `1 Approve   2 Deny   3 Edit`, or a line each when they are long.
pub fn keys(labels: &[impl AsRef<str>]) -> String {
    let keyed: Vec<_> = labels.iter().zip(1..).map(|(it, key)| format!("{key} {}", show::line(it.as_ref()))).collect();
    keyed.join(if keyed.iter().map(String::len).sum::<usize>() > 66 { "\n" } else { "   " })
}

/// Each argument on a new line, marked if it did not come from the person.
pub fn arguments(args: &Value, sources: &BTreeMap<String, Provenance>, indent: &str) -> String {
    let argument = |(name, value): (&String, &Value)| {
        let mark = match sources.get(name) {
            Some(Provenance::Tool) => " (from a tool)",
            Some(Provenance::Model) => " (from a model)",
            Some(Provenance::Words) | None => "",
        };
        let shown = match value {
            Value::String(text) if text.contains('\n') => show::quote(&show::lines(text), &format!("{indent}  ")),
            Value::String(text) if !needs_quotes(text) => format!(" {}", show::line(text)),
            other => format!(" {}", show::line(&other.to_string())),
        };
        format!("\n{indent}{}{mark}:{shown}", show::line(name))
    };
    args.as_object().into_iter().flatten().map(argument).collect()
}

/// A warning for each argument that says where a call goes, and that a result gave. It may be an attacker's.
pub fn recipient_warnings(args: &Value, sources: &BTreeMap<String, Provenance>) -> Vec<String> {
    let is_address = |value: &Value| {
        value
            .as_str()
            .is_some_and(|it| !it.contains(' ') && matches!(Kind::of(it), Kind::Email | Kind::Url | Kind::Phone))
    };
    let warning = |(name, value): (&String, &Value)| {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_named = name_parts(name).iter().any(|part| among(part, "recipient recipients channel iban payee"));
        (sources.get(name) == Some(&Provenance::Tool) && (is_named || values.iter().any(is_address))).then(|| {
            let value = show::clip(&values.iter().map(show::readable).collect::<Vec<_>>().join(", "), 200);
            format!("You did not name {value} (`{name}`): it came from a tool's result, which someone else may have written.")
        })
    };
    args.as_object().into_iter().flatten().filter_map(warning).collect()
}

/// Whether bare text could be mistaken for another value.
fn needs_quotes(text: &str) -> bool {
    text.is_empty() || text.trim() != text || serde_json::from_str::<Value>(text).is_ok()
}

/// A time as it is shown to people.
pub fn moment(at: Timestamp, zone: &TimeZone) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%a %Y-%m-%d %H:%M %Z").to_string()
}
