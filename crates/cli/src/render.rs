//! Events and runs as a terminal shows them. The words are the event's own; only colour is added here.

use anstyle::Style;
use jiff::tz::TimeZone;
use sayso_machine::card;
use sayso_machine::event::{Body, Event};
use sayso_machine::status::{Origin, RunView, Status, StepView};
use sayso_text::show;
use serde_json::Value;

use crate::output::{BAD, BOLD, CHOICE, DIM, GOOD, WAITING, paint};

/// How much of one value is shown; `--json` gives all of it.
const LONGEST_VALUE: usize = 4000;

pub fn event(event: &Event) -> String {
    match &event.body {
        // Messages get no colour, so that a model's words cannot pass for a card.
        Body::Message { .. } => show::prose(&event.text),
        Body::Said => paint(DIM, &format!("> {}", show::line(&event.text))),
        Body::Run { status, .. } => report(&show::prose(&event.text), *status),
        Body::Plan(_) | Body::Question(_) => prompt(event, CHOICE),
        Body::Approval(_) => prompt(event, WAITING),
    }
}

/// The buttons of `event` that its text does not mention, as words to type.
pub fn offers(event: &Event) -> Option<String> {
    let text = event.text.to_lowercase();
    let unsaid = event.choices.iter().map(|it| it.to_lowercase()).filter(|it| !text.contains(it));
    let unsaid: Vec<_> = unsaid.map(|it| format!("`{}`", show::line(&it))).collect();
    (!unsaid.is_empty() && event.prompt().is_none()).then(|| paint(DIM, &format!("(or type {})", unsaid.join(", "))))
}

/// A card: its heading stands out, and so does its last line where that holds the choices.
fn prompt(event: &Event, colour: Style) -> String {
    let text = show::lines(&event.text);
    let last = text.lines().count().saturating_sub(1);
    let line = |(number, line): (usize, &str)| match number {
        0 => paint(colour.bold(), line),
        _ if number == last && !event.choices.is_empty() => paint(CHOICE.bold(), line),
        _ => line.to_owned(),
    };
    text.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

fn report(text: &str, status: Status) -> String {
    let line = |(number, line): (usize, &str)| match (number, line.strip_prefix("  ✓"), line.strip_prefix("  ✗")) {
        (0, ..) => paint(colour_of(status), line),
        (_, Some(rest), _) => format!("  {}{rest}", paint(GOOD, "✓")),
        (_, _, Some(rest)) => format!("  {}{rest}", paint(BAD, "✗")),
        _ => line.to_owned(),
    };
    text.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

fn colour_of(status: Status) -> Style {
    match status {
        Status::Succeeded => GOOD,
        Status::Failed | Status::Uncertain | Status::Expired => BAD,
        Status::Running | Status::Waiting => WAITING,
        Status::Cancelled | Status::Declined | Status::Skipped | Status::Pending => DIM,
    }
}

/// A run with its steps, and the command for each thing that it waits for.
pub fn run(run: &RunView, zone: &TimeZone) -> String {
    let title = format!("{} {} ({})", if run.dry { "Dry run" } else { "Run" }, run.id, show::line(&run.workflow));
    let mut text = format!("{}: {}", paint(BOLD, &title), paint(colour_of(run.status), run.status.as_str()));
    text.extend(run.error.iter().map(|error| format!(": {}", show::line(error))));
    text.extend(run.steps.iter().map(step));
    if !run.outputs.is_null() {
        text += &format!("\n  outputs{}", value(&run.outputs));
    }
    text.extend((run.tokens > 0).then(|| format!("\n  {} model tokens", run.tokens)));
    for approval in &run.approvals {
        text += &format!("\n\n{}", approval_card(approval, zone));
    }
    for question in &run.questions {
        text += &format!("\n\n{}", question_card(question));
    }
    match (run.status, run.wake_at) {
        (Status::Expired, _) => text += &format!("\n\n{}", command(&format!("sayso ask-again {}", run.id))),
        (Status::Waiting, Some(at)) if run.approvals.is_empty() && run.questions.is_empty() => {
            let at = card::moment(at, zone);
            text += &match run.origin {
                Origin::Gateway { .. } => format!("\n\nIt goes on when its agent comes back, and lapses at {at}."),
                _ => format!("\n\nIt goes on at {at}, or when Sayso next runs after that."),
            };
        }
        _ => {}
    }
    text
}

fn step(step: &StepView) -> String {
    let mark = match step.status {
        Status::Succeeded => "✓",
        Status::Running | Status::Waiting => "…",
        Status::Uncertain => "?",
        Status::Pending | Status::Skipped => "·",
        Status::Cancelled | Status::Failed | Status::Expired | Status::Declined => "✗",
    };
    let mut text = format!("\n  {} {}", paint(colour_of(step.status), mark), show::line(&step.id));
    text.extend(step.tool.iter().map(|tool| format!(" ({})", show::line(tool))));
    match step.verdict {
        Some(verdict) => text += &format!(" not called; the gate says {}", verdict.as_str()),
        None if step.status != Status::Succeeded => text += &format!(" {}", step.status),
        None => {}
    }
    text.extend(step.error.as_ref().or(step.note.as_ref()).map(|why| format!(": {}", show::line(why))));
    if let Some(args) = step.args.as_ref().filter(|_| step.verdict.is_some() || step.status == Status::Declined) {
        text += &card::arguments(args, &Default::default(), "      ");
    }
    if !step.output.is_null() {
        text += &value(&step.output);
    }
    text.extend(step.late_result.iter().map(|late| format!("\n    It answered after all:{}", value(late))));
    text
}

fn value(value: &Value) -> String {
    show::quote(&show::prose(&show::clip(show::readable(value).trim_end(), LONGEST_VALUE)), "    ")
}

/// The card of chat, with commands where its keys were.
pub fn approval_card(approval: &sayso_machine::prompt::Approval, zone: &TimeZone) -> String {
    let (body, text) = (Body::Approval(approval.clone()), card::held(approval, zone));
    let more =
        if approval.like().is_empty() { String::new() } else { format!("\nsayso approve {} --session", approval.id) };
    let commands = command(&format!("sayso approve {0}{more}\nsayso deny {0}", approval.id));
    format!("{}\n{commands}", event(&Event::new(body, text)))
}

pub fn question_card(question: &sayso_machine::prompt::Question) -> String {
    format!("{}\n{}", event(&card::of_question(question)), command(&format!("sayso answer {} ANSWER", question.id)))
}

fn command(lines: &str) -> String {
    lines.lines().map(|line| format!("  {}", paint(CHOICE, line))).collect::<Vec<_>>().join("\n")
}
