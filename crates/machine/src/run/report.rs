//! What else is committed with a transition's records: prompts, conversation events and audit entries.

use jiff::tz::TimeZone;
use sayso_policy::gate::Ruling;
use sayso_workflow::bounds::weight;
use sayso_workflow::{Action, Provenance};
use serde_json::{Value, json};

use super::record::{Change, Ending, Entry, Record};
use super::state::{NodeId, Run};
use crate::event::{Body, Event};
use crate::id::{ConversationId, PromptId};
use crate::prompt::{Prompt, PromptStatus, QuestionKind};
use crate::status::{Origin, Status};
use crate::{card, list};

/// Heavier arguments are audited where a call is held, made or refused, and not again in its other entries.
const MOST_REPEATED: usize = 4096;

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub prompts: Vec<PromptChange>,
    pub events: Vec<(ConversationId, Event)>,
    pub audit: Vec<AuditEntry>,
    /// The tool and the arguments of each call that started on a person's approval, unless it is private.
    pub approved_calls: Vec<(String, Value)>,
}

#[derive(Debug, PartialEq)]
pub enum PromptChange {
    Opened(Box<Prompt>),
    Closed { id: PromptId, status: PromptStatus, by: String },
}

#[derive(Debug, PartialEq)]
pub struct AuditEntry {
    pub by: String,
    pub action: &'static str,
    pub payload: Value,
}

impl Run {
    /// Reports on `entries`, which must be the last ones applied.
    pub fn report(&self, entries: &[Entry], zone: &TimeZone) -> Report {
        let mut report = Report::default();
        for entry in entries {
            let audited = match &entry.record {
                Record::Started(spec) => {
                    Some(("started", json!({ "workflow": self.workflow.name, "origin": spec.origin, "dry": spec.dry })))
                }
                Record::Paused | Record::Resumed => None,
                Record::Restored => Some(("restored", json!({}))),
                Record::Stopped { reason, .. } => Some(("stopped", json!({ "reason": reason }))),
                Record::Closed { status, .. } => Some(("closed", json!({ "status": status }))),
                Record::Step { path, change, .. } => {
                    report.prompts.extend(prompt_change(change, &entry.by));
                    self.by_path.get(path).and_then(|&node| self.audited(node, change))
                }
            };
            report.audit.extend(audited.map(|(action, payload)| AuditEntry { by: entry.by.clone(), action, payload }));
        }
        let called = self.changes(entries).filter(|(node, it)| {
            matches!(it, Change::Called { .. }) && self.nodes[*node].call.approved && !self.is_private(*node)
        });
        report.approved_calls = called
            .filter_map(|(node, _)| Some((self.tool_of(node)?.into(), self.nodes[node].value.clone()?)))
            .collect();
        // A notice reaches the requester even when the run belongs to no conversation.
        let default = || ConversationId::of(&self.spec.requester, ConversationId::DEFAULT);
        for notice in self.changes(entries).filter_map(|(node, change)| self.notice(node, change)) {
            report.events.push((self.spec.conversation.clone().unwrap_or_else(default), notice));
        }
        if let Some(conversation) = &self.spec.conversation {
            let events = self.events(entries, &report.prompts, zone);
            report.events.extend(events.into_iter().map(|event| (conversation.clone(), event)));
        }
        report
    }

    fn changes<'a>(&'a self, entries: &'a [Entry]) -> impl Iterator<Item = (NodeId, &'a Change)> {
        entries.iter().filter_map(|entry| match &entry.record {
            Record::Step { path, change, .. } => Some((*self.by_path.get(path)?, change)),
            _ => None,
        })
    }

    fn audited(&self, node: NodeId, change: &Change) -> Option<(&'static str, Value)> {
        let (it, tool) = (&self.nodes[node], self.tool_of(node));
        let (action, mut payload) = match change {
            Change::Held { approval, .. } => {
                let (id, digest, reason) = (&approval.id, &approval.digest, &approval.reason);
                ("held", json!({ "approval": id, "digest": digest, "reason": reason, "args": approval.args }))
            }
            Change::Asked(question) if question.kind == QuestionKind::Uncertain => ("uncertain", json!({})),
            Change::Resolved { prompt, status, value, note, via } => {
                (status.as_str(), json!({ "prompt": prompt, "value": value, "note": note, "via": via }))
            }
            Change::Called { .. } => ("called", json!({ "args": it.value, "approved": it.call.approved })),
            Change::Late(_) => ("late_result", json!({})),
            Change::Finished(Ending { denial: Some(ruling), withheld, status, error, .. }) => {
                let args = withheld.as_ref().map(|(_, args)| args).or(it.value.as_ref());
                let mut payload = json!({ "status": status, "error": error, "args": args });
                add_ruling(ruling, &mut payload);
                ("refused", payload)
            }
            Change::Finished(ending) if tool.is_some() && (it.attempt > 0 || ending.status == Status::Failed) => {
                ("finished", json!({ "status": ending.status, "error": ending.error }))
            }
            _ => return None,
        };
        if it.attempt > 0 && matches!(action, "called" | "finished") {
            self.add_authority(node, &mut payload);
        }
        // By now the step holds the arguments of the card that took a replaced one's place.
        let is_replaced = matches!(change, Change::Resolved { status: PromptStatus::Replaced, .. });
        let lacks_args = tool.is_some() && !is_replaced && payload.get("args").is_none();
        if let Some(args) = it.value.as_ref().filter(|args| lacks_args && weight(args) <= MOST_REPEATED) {
            payload["args"] = args.clone();
        }
        payload["step"] = it.path.as_str().into();
        payload["tool"] = tool.into();
        payload["requester"] = self.spec.requester.name.as_str().into();
        Some((action, payload))
    }

    /// Who or what let the step's last call through.
    fn add_authority(&self, node: NodeId, payload: &mut Value) {
        let call = &self.nodes[node].call;
        if call.approved {
            payload["approver"] = call.approver.as_str().into();
        } else if let Some(ruling) = &call.allowed {
            add_ruling(ruling, payload);
        }
    }

    fn notice(&self, node: NodeId, change: &Change) -> Option<Event> {
        let (Change::Finished(ending), Action::Tool { sources, .. }) = (change, &self.step(node).action) else {
            return None;
        };
        let notice = ending.notice.as_ref()?;
        let from_model = self.shown_sources(node, sources).values().any(|source| *source == Provenance::Model);
        Some(if from_model { Event::model(notice) } else { Event::record(notice) }.in_public(self.public_note(node)))
    }

    /// Cards come last, so that a typed yes has one to bind to.
    fn events(&self, entries: &[Entry], prompts: &[PromptChange], zone: &TimeZone) -> Vec<Event> {
        let mut events: Vec<_> = self.changes(entries).filter_map(|(node, change)| self.remark(node, change)).collect();
        if entries.iter().any(|entry| matches!(entry.record, Record::Closed { .. })) {
            // Chat tells what came of the look-ups behind a turn.
            events.extend(if matches!(self.spec.origin, Origin::Lookup { .. }) { Vec::new() } else { self.summary() });
            return events;
        }
        let cards: Vec<_> = prompts
            .iter()
            .filter_map(|change| match change {
                PromptChange::Opened(prompt) if self.prompts.get(prompt.id())?.1.is_none() => Some(prompt),
                _ => None,
            })
            .collect();
        let asleep = self.changes(entries).find_map(|(_, change)| match change {
            Change::Sleeping { until } | Change::BackedOff { until, .. } => Some(*until),
            _ => None,
        });
        let state = match asleep {
            _ if !cards.is_empty() => {
                Some(if self.reports_to_an_agent() { "needs a person" } else { "needs you" }.to_owned())
            }
            Some(until) if self.status() == Status::Waiting => {
                Some(format!("waits until {}", card::moment(until, zone)))
            }
            _ => None,
        };
        let body = Body::Run { id: self.id.clone(), status: self.status() };
        let public = |state: &str| (!self.private.is_empty()).then(|| format!("Run {} {state}.", self.id));
        events.extend(
            state.map(|state| Event::new(body, format!("{} {state}.", self.title())).in_public(public(&state))),
        );
        let draw = if self.reports_to_an_agent() { card::for_agent } else { card::of_prompt };
        events.extend(cards.into_iter().map(|prompt| draw(prompt, zone)));
        events
    }

    /// A webhook is an agent too, but its runs report to the owner.
    pub(super) fn reports_to_an_agent(&self) -> bool {
        let (by, to) = (&self.spec.requester, self.spec.conversation.as_ref());
        by.person().is_none() && to.is_some_and(|to| *to == ConversationId::of(by, to.name()))
    }

    fn remark(&self, node: NodeId, change: &Change) -> Option<Event> {
        if let (Some(it), Change::Resolved { status: PromptStatus::Approved, value: Some(approved), .. }) =
            (&self.nodes[node].list, change)
        {
            let left_out = Some(list::left_out(&it.steps, approved)).filter(|steps| !steps.is_empty())?;
            let share = list::share(&it.steps, &left_out);
            return Some(Event::record(format!("Approved {share}. Each call that was left out asks by itself.")));
        }
        let tool = self.tool_of(node)?;
        let text = match change {
            Change::Resolved { status: PromptStatus::Denied, note, .. } if self.nodes[node].call.round.is_none() => {
                let rest = if note.is_some() { " The other words were not acted on." } else { "" };
                let again = if self.nodes[node].call.effect_started {
                    " again, though its earlier attempt may have happened"
                } else {
                    ""
                };
                format!("Denied. This call to {tool} was not made{again}, and no setting was changed.{rest}")
            }
            Change::Late(result) => {
                let result = sayso_text::show::clip(&result.to_string(), 600);
                let opening = format!("{tool} answered after all, in run {}", self.id);
                let public = self.is_private(node).then(|| format!("{opening}. The console shows its answer."));
                return Some(
                    Event::record(format!("{opening}: {}", sayso_text::show::line(&result))).in_public(public),
                );
            }
            _ => return None,
        };
        Some(Event::record(text))
    }
}

fn add_ruling(ruling: &Ruling, payload: &mut Value) {
    payload["reason"] = ruling.reason.as_str().into();
    payload["rule"] = json!(ruling.rule);
}

fn prompt_change(change: &Change, by: &str) -> Option<PromptChange> {
    match change {
        Change::Held { approval, .. } => Some(PromptChange::Opened(Box::new(Prompt::Approval((**approval).clone())))),
        Change::Asked(question) => Some(PromptChange::Opened(Box::new(Prompt::Question((**question).clone())))),
        Change::Resolved { prompt, status, .. } => {
            Some(PromptChange::Closed { id: prompt.clone(), status: *status, by: by.into() })
        }
        _ => None,
    }
}
