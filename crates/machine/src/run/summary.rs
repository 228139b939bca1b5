//! Tells a conversation how a run ended, and what it found.

use std::collections::BTreeSet;

use sayso_policy::gate::{KEPT_OUT, WITHHELD};
use sayso_policy::secrets;
use sayso_text::show;
use sayso_workflow::tool::Impact;
use sayso_workflow::{Action, Job};

use super::state::{Closed, NodeId, ROOT, Run};
use crate::event::{Body, Event};
use crate::status::{Origin, Status};
use crate::{card, list};

/// How much of one result is shown. The run keeps all of it.
const LONGEST_RESULT: usize = 4000;
const MOST_STEPS: usize = 30;

impl Run {
    pub(super) fn title(&self) -> String {
        match self.spec.origin {
            _ if self.spec.dry => format!("Dry run {} ({})", self.id, self.workflow.name),
            Origin::Plan { .. } | Origin::Lookup { .. } => format!("Run {}", self.id),
            Origin::Schedule { .. } => format!("Scheduled run {} ({})", self.id, self.workflow.name),
            _ => format!("Run {} ({})", self.id, self.workflow.name),
        }
    }

    /// What a model wrote goes in messages of its own, so that it is never taken for the record.
    pub(super) fn summary(&self) -> Vec<Event> {
        let Some(closed) = &self.closed else { return Vec::new() };
        let (text, written) = self.story(closed, false);
        // A result or an error may quote a private call. The calls that were not made have neither.
        let is_told = |node: &NodeId| self.ending(*node).is_none_or(|it| it.withheld.is_none());
        let public = match self.private.iter().any(is_told) {
            true => format!("Run {}: {}. {KEPT_OUT}. The console shows them.", self.id, closed.status),
            false => self.story(closed, true).0,
        };
        let event = Event::new(Body::Run { id: self.id.clone(), status: closed.status }, text).in_public(Some(public));
        let may_ask_again = closed.status == Status::Expired && !self.reports_to_an_agent();
        let event = if may_ask_again { event.offering([card::ASK_AGAIN]) } else { event };
        std::iter::once(event).chain(written).collect()
    }

    /// The record's account, and what models wrote. A public one masks secrets, and leaves out private arguments.
    fn story(&self, closed: &Closed, is_public: bool) -> (String, Vec<Event>) {
        let read: BTreeSet<_> = self.workflow.steps.iter().flat_map(|step| step.reads()).collect();
        let reason = closed.error.as_ref().map(|error| format!(": {}", show::line(error))).unwrap_or_default();
        let verb = if matches!(closed.status, Status::Cancelled | Status::Declined) { "was " } else { "" };
        let steps = self.frames[ROOT].nodes.clone();
        let is_partial = closed.status == Status::Declined && steps.clone().any(|node| self.account(node).is_some());
        let part = if is_partial { " in part" } else { "" };
        let mut text = format!("{} {verb}{}{part}{reason}.", self.title(), closed.status);
        let mut written = Vec::new();
        let hidden = steps.len().saturating_sub(MOST_STEPS);
        if hidden > 0 {
            text += &format!("\n  … {hidden} earlier steps; `sayso runs {}` shows them", self.id);
        }
        for node in steps.skip(hidden) {
            let (step, output) = (self.step(node), self.output(node));
            text += &format!("\n  {}", self.step_line(node, is_public));
            text.extend(self.account(node));
            if self.is_agent(node) {
                let calls = self.nodes[node].children.iter().flat_map(|&frame| self.frames[frame].nodes.clone());
                text.extend(calls.take(MOST_STEPS).map(|call| format!("\n    {}", self.step_line(call, is_public))));
            }
            if output.is_null() || read.contains(&step.id) || !closed.outputs.is_null() {
                continue;
            }
            match &step.action {
                Action::Think { job: Job::Prompt | Job::Agent, .. } => {
                    written.push(Event::model(show::readable(output)).in_public(self.public_note(node)))
                }
                Action::Think { job: Job::Tighten, .. } => {
                    written.push(Event::model(show::readable(&output["text"])).in_public(self.public_note(node)))
                }
                Action::Tool { tool, .. } if tool == "notify.send" => {}
                Action::Check { .. } | Action::Think { .. } | Action::Wait(_) | Action::Join { .. } => {}
                _ => text += &self.quoted(output),
            }
        }
        if !closed.outputs.is_null() {
            text += &format!("\n  outputs{}", self.quoted(&closed.outputs));
        }
        text.extend((self.spent.tokens > 0).then(|| format!("\n  {} model tokens", self.spent.tokens)));
        (text, written)
    }

    /// For a step that holds others, of whose calls with effects only some succeeded: which did, and which did not.
    fn account(&self, node: NodeId) -> Option<String> {
        let inside = |it: NodeId| self.nodes[it].children.iter().flat_map(|&frame| self.frames[frame].nodes.clone());
        let (mut calls, mut ahead) = (Vec::new(), inside(node).filter(|_| !self.is_agent(node)).collect::<Vec<_>>());
        while let Some(next) = ahead.pop() {
            ahead.extend(inside(next));
            let has_effects = self.nodes[next].call.impact != Some(Impact::Lookup);
            let counts = has_effects && self.nodes[next].value.is_some() && self.step_status(next) != Status::Skipped;
            calls.extend(self.tool_of(next).filter(|_| counts).map(|tool| (next, tool)));
        }
        calls.sort_unstable();
        let (good, bad): (Vec<_>, Vec<_>) =
            calls.iter().partition(|(it, _)| self.step_status(*it) == Status::Succeeded);
        if good.is_empty() || (bad.is_empty() && self.step_status(node) == Status::Succeeded) {
            return None;
        }
        let mut text = match bad.len() {
            0 => format!("\n    These {} calls succeeded before that:", good.len()),
            _ => format!("\n    {} of its {} calls succeeded:", good.len(), calls.len()),
        };
        for group in [good, bad] {
            for &(call, tool) in group.iter().take(MOST_STEPS) {
                let args = self.nodes[call].value.as_ref().map(list::in_brief).unwrap_or_default();
                text += &match self.step_status(call) {
                    Status::Succeeded => format!("\n    ✓ {tool} ({args})"),
                    status => format!("\n    ✗ {tool} ({args}) {status}"),
                };
            }
            if group.len() > MOST_STEPS {
                text += &format!("\n    … {} more; `sayso runs {}` shows them", group.len() - MOST_STEPS, self.id);
            }
        }
        Some(text)
    }

    fn step_line(&self, node: NodeId, is_public: bool) -> String {
        let (step, status) = (self.step(node), self.step_status(node));
        let what = match &step.action {
            Action::Tool { tool, .. } => format!("{} ({tool})", step.id),
            _ => step.id.clone(),
        };
        // A No is acknowledged in fixed words, so its note is not repeated here.
        let ending = self.ending(node).filter(|_| status != Status::Declined);
        let why = ending.and_then(|it| it.error.as_ref().or(it.note.as_ref()));
        let why = why.map(|why| format!(": {}", show::line(&show::clip(why, 600)))).unwrap_or_default();
        if let Some((verdict, args)) = ending.and_then(|it| it.withheld.as_ref()) {
            let args = match is_public {
                true if self.is_private(node) => format!("\n      {WITHHELD}"),
                true => card::arguments(&secrets::masked(args), &Default::default(), "      "),
                false => card::arguments(args, &Default::default(), "      "),
            };
            return format!("· {what} not called; the gate says {}{why}{args}", verdict.as_str());
        }
        if status == Status::Skipped {
            return format!("· {what} skipped{why}");
        }
        if status == Status::Succeeded { format!("✓ {what}{why}") } else { format!("✗ {what} {status}{why}") }
    }

    fn quoted(&self, value: &serde_json::Value) -> String {
        let whole = show::readable(value);
        let shown = show::clip(whole.trim_end(), LONGEST_RESULT);
        let cut = whole.trim_end().chars().count() > LONGEST_RESULT;
        let more = if cut { format!("\n    (`sayso runs {} --json` shows all of it)", self.id) } else { String::new() };
        show::quote(&show::prose(&shown), "    ") + &more
    }
}
