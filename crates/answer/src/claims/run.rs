//! Filters what a run's `prompt` and `agent` steps wrote, on its way to a person.
//!
//! The step's output stays whole, since later steps and approvals must see exactly what the model wrote.

use sayso_machine::event::{Body, Event, Source};
use sayso_machine::status::{RunView, Status, StepView};
use sayso_text::show;

use super::{Facts, Filter, Ran};
use crate::Asking;

const LEFT_OUT: &str = "[left out]";

/// Whether `event` can hold a model's words: as its own message, or inside a notice or a run's result.
pub fn may_quote_a_model(event: &Event) -> bool {
    match event.body {
        Body::Message { .. } => true,
        Body::Run { status, .. } => status.is_final(),
        _ => false,
    }
}

/// `event` without the claims that `run` does not back, followed by the facts if it had any.
pub fn vet(run: &RunView, mut event: Event) -> Vec<Event> {
    let mut corrected = Vec::new();
    for step in
        run.steps.iter().filter(|step| matches!(step.kind.as_str(), "prompt" | "agent") && !step.output.is_null())
    {
        let written = show::readable(&step.output);
        if !written.lines().any(|line| !line.trim().is_empty() && event.text.contains(line.trim())) {
            continue;
        }
        let mut filter = filter_for(run, step);
        filter.push(&written);
        filter.finish();
        let text = if event.text == written && event.body == (Body::Message { source: Source::Model }) {
            if filter.corrected() { filter.text().to_owned() } else { continue }
        } else {
            filter.withheld().iter().fold(event.text.clone(), |text, claim| text.replace(claim.trim(), LEFT_OUT))
        };
        if text != event.text {
            event.text = text;
            corrected.push(step.id.as_str());
        }
    }
    let facts = corrected.first().map(|step| Event::record(facts_instead(run, step)));
    Some(event).filter(|event| facts.is_none() || !event.text.is_empty()).into_iter().chain(facts).collect()
}

/// Leaves out notices, which reach only the requester and so back no word about anything sent.
fn calls(run: &RunView) -> impl Iterator<Item = (&str, &StepView)> {
    let came_up = |step: &&StepView| !matches!(step.status, Status::Pending | Status::Skipped);
    run.steps
        .iter()
        .filter(came_up)
        .filter_map(|step| Some((step.tool.as_deref().filter(|tool| *tool != "notify.send")?, step)))
}

/// A dry run, and a call that a person settled, end a step without a result from its tool.
fn was_made(step: &StepView) -> bool {
    step.status == Status::Succeeded && step.verdict.is_none()
}

fn filter_for(run: &RunView, step: &StepView) -> Filter {
    let ran = calls(run).map(|(tool, step)| Ran { tool: tool.into(), succeeded: was_made(step) }).collect();
    let given = |key: &str| step.args.as_ref().and_then(|args| args.get(key));
    let composing = given("prompt").and_then(|prompt| prompt.as_str()).is_some_and(|it| Asking::new(it).for_writing());
    let all_made = calls(run).all(|(_, step)| was_made(step));
    let material = given("over").into_iter().chain(calls(run).map(|(_, step)| &step.output));
    Filter::new(Facts { ran }).composing(composing && all_made).having_read(material)
}

fn facts_instead(run: &RunView, step: &str) -> String {
    let mut outcomes: Vec<String> = Vec::new();
    for (tool, step) in calls(run) {
        let outcome = match step.status {
            Status::Succeeded if !was_made(step) => format!("{tool} was not called"),
            status => format!("{tool}: {status}"),
        };
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
    }
    let calls = if outcomes.is_empty() { "No tool acted".into() } else { outcomes.join("; ") };
    show::line(&format!(
        "In step {step} the model claimed something that the record does not back, so that was left out. \
         {calls}. No setting was changed. `sayso runs {} --json` shows all that it wrote.",
        run.id
    ))
}
