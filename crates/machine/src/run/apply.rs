//! The only way to change a run: applying a record. A live run and a replayed one go through the same code.

use std::sync::Arc;

use jiff::Timestamp;
use sayso_workflow::tool::Impact;
use sayso_workflow::{Action, Block, Step};
use serde_json::Value;

use super::agent::{self, Round};
use super::consent::Consent;
use super::record::{Change, Entry, Record};
use super::state::{CallState, Closed, Frame, ListState, Node, NodeId, Phase, Run};
use crate::prompt::{Prompt, PromptStatus, QuestionKind};
use crate::status::Status;

impl Run {
    pub(super) fn apply(&mut self, entry: Entry) -> Result<(), &'static str> {
        self.seq += 1;
        self.last.0 = entry.at;
        self.last.1.clone_from(&entry.by);
        match entry.record {
            Record::Started(_) => return Err("the run starts twice"),
            Record::Paused => self.paused = true,
            Record::Resumed => {
                self.paused = false;
                self.agenda.extend(0..self.nodes.len());
            }
            Record::Restored => {
                self.restored = true;
                for node in &mut self.nodes {
                    node.call.suspected = node.phase.status() == Some(Status::Uncertain);
                }
            }
            Record::Stopped { status, reason } => self.stopped = Some((status, reason)),
            Record::Closed { status, outputs, error } => {
                self.closed = Some(Closed { status, outputs, error, at: entry.at });
            }
            Record::Step { path, attempt, change } => {
                let node = *self.by_path.get(&path).ok_or("it names an unknown step")?;
                if self.ending(node).is_some() && !matches!(change, Change::Late(_) | Change::Spent { .. }) {
                    return Err("its step had already ended");
                }
                if self.nodes[node].started_at.is_none() {
                    self.nodes[node].started_at = Some(entry.at);
                    self.begun += 1;
                }
                self.nodes[node].attempt = attempt;
                self.weight += change.weight();
                self.label(node, &change);
                self.change(node, change, entry.at, entry.by)?;
            }
        }
        Ok(())
    }

    fn change(&mut self, id: NodeId, change: Change, at: Timestamp, by: String) -> Result<(), &'static str> {
        let is_agent = self.is_agent(id);
        let node = &mut self.nodes[id];
        let phase = match change {
            Change::Opened(value) => {
                node.value = Some(value);
                self.agenda.push_back(id);
                Phase::Open
            }
            Change::Entered => return self.enter(id),
            Change::Planned { calls, in_order } => {
                let (block, prefix) =
                    (agent::block(&calls, in_order), format!("{}[{}].", node.path, node.children.len()));
                node.rounds.push(Round::Calls(calls, self.frames.len()));
                self.enter_block(id, block, prefix);
                self.agenda.push_back(id);
                Phase::Open
            }
            Change::Held { approval, .. } if approval.is_list() => {
                let next = approval.args["next"].as_u64().and_then(|it| it.try_into().ok());
                node.list = Some(Box::new(ListState { steps: approval.steps(), next, approver: None }));
                Phase::Prompted(Prompt::Approval(*approval))
            }
            Change::Held { approval, tool_hash } => {
                node.value = Some(approval.args.clone());
                let editor = approval.edited_by.clone();
                node.call =
                    CallState { tool_hash, approved: false, editor, round: None, ..std::mem::take(&mut node.call) };
                Phase::Prompted(Prompt::Approval(*approval))
            }
            Change::Asked(question) => {
                node.rounds.extend(is_agent.then(|| Round::Asked(question.question.clone())));
                node.call.doubted.extend((question.kind == QuestionKind::Uncertain).then_some(node.attempt));
                Phase::Prompted(Prompt::Question(*question))
            }
            Change::Resolved { prompt, status, mut value, via, .. } => {
                self.prompts.get_mut(&prompt).ok_or("it closes an unknown prompt")?.1 = Some((status, by.clone()));
                if status == PromptStatus::Approved {
                    node.call.approver.clone_from(&by);
                    node.list.iter_mut().for_each(|list| list.approver = Some(by.clone()));
                }
                if let Phase::Prompted(Prompt::Approval(list)) = &node.phase
                    && list.is_list()
                {
                    let steps = value.take().unwrap_or_default();
                    let approved =
                        steps.as_array().into_iter().flatten().filter_map(|it| list.covers.get_key_value(it.as_str()?));
                    let calls = approved.map(|(path, digest)| (path.clone(), digest.clone())).collect();
                    self.consents.push(Consent { card: prompt, by, via: via.unwrap_or_default(), at, calls });
                    self.agenda.push_back(id);
                } else if value.is_some() && status != PromptStatus::Answered {
                    node.call.editor = Some(by);
                }
                match (status, &mut node.call.round) {
                    (PromptStatus::Approved, _) => {
                        node.call.approved = true;
                        node.value = value.or(node.value.take());
                    }
                    (PromptStatus::Answered, _) if is_agent => {
                        node.rounds
                            .extend(value.as_ref().map(|answer| Round::Told(sayso_text::show::readable(answer))));
                        self.agenda.push_back(id);
                    }
                    (PromptStatus::Answered, Some((_, answers))) => answers.push(value.unwrap_or_default()),
                    _ => {}
                }
                Phase::Open
            }
            Change::Called { tool_hash, impact, args, allowed } => {
                node.value = args.or(node.value.take());
                node.call.effect_started |= impact != Impact::Lookup;
                node.call.approved &= node.call.tool_hash == tool_hash;
                node.call = CallState {
                    tool_hash,
                    impact: Some(impact),
                    allowed,
                    round: None,
                    ..std::mem::take(&mut node.call)
                };
                self.tool_calls += 1;
                Phase::Calling
            }
            Change::Suspected(args) => {
                node.value = Some(args);
                let call = &mut node.call;
                (call.suspected, call.effect_started, call.approved, call.round) = (true, true, false, None);
                Phase::Open
            }
            Change::Interrupted(round) => {
                node.call.round = Some((round, Vec::new()));
                Phase::Open
            }
            Change::Thinking(input) => {
                node.value = if input.is_null() { node.value.take() } else { Some(input) };
                Phase::Thinking
            }
            Change::Spent { calls, tokens } => {
                node.has_used_a_model |= calls > 0;
                self.spent.calls = self.spent.calls.saturating_add(calls);
                self.spent.tokens = self.spent.tokens.saturating_add(tokens);
                return Ok(());
            }
            Change::Sleeping { until } => Phase::Sleeping { until },
            Change::Parked { until } => Phase::Parked { until },
            Change::BackedOff { until, error, ask } => {
                node.failures += 1;
                node.call.round = None;
                Phase::BackedOff { until, error, ask }
            }
            Change::Late(result) => {
                node.call.late = Some(result);
                return Ok(());
            }
            Change::Finished(ending) => {
                node.finished_at = Some(at);
                self.set_phase(id, Phase::Done(ending));
                self.release_waiters(id);
                return Ok(());
            }
        };
        self.set_phase(id, phase);
        Ok(())
    }

    fn set_phase(&mut self, node: NodeId, phase: Phase) {
        let old = &self.nodes[node].phase;
        if let Some(at) = old.timer() {
            self.timers.remove(&(at, node));
        }
        if let Some(count) = old.status().and_then(|status| self.active.get_mut(&status)) {
            *count -= 1;
            self.active.retain(|_, count| *count > 0);
        }
        self.timers.extend(phase.timer().map(|at| (at, node)));
        if let Some(status) = phase.status().filter(|status| !status.is_final()) {
            *self.active.entry(status).or_default() += 1;
        }
        if let Phase::Prompted(prompt) = &phase {
            self.prompts.insert(prompt.id().clone(), (node, None));
        }
        if matches!(phase, Phase::Done(_)) {
            self.under_way.remove(&node);
        } else {
            self.under_way.insert(node);
        }
        self.nodes[node].phase = phase;
    }

    fn release_waiters(&mut self, node: NodeId) {
        let satisfied = self.satisfies(node);
        let frame = self.nodes[node].frame;
        let index = node - self.frames[frame].nodes.start;
        for waiter in self.nodes[node].waiters.clone() {
            if !joins(self.step(waiter), index) {
                let waiter = &mut self.nodes[waiter];
                waiter.unmet -= 1;
                waiter.blocked_by = waiter.blocked_by.or((!satisfied).then_some(node));
            }
            self.agenda.push_back(waiter);
        }
        let frame = &mut self.frames[frame];
        frame.unfinished -= 1;
        if let (0, Some(parent)) = (frame.unfinished, frame.parent) {
            self.nodes[parent].open_children -= 1;
            self.agenda.push_back(parent);
        }
    }

    fn enter(&mut self, id: NodeId) -> Result<(), &'static str> {
        let node = &self.nodes[id];
        let round = node.children.len();
        let (block, prefix) = match &self.step(id).action {
            Action::Branch { then, .. } if node.value == Some(Value::Bool(true)) => (then, format!("{}.", node.path)),
            Action::Branch { otherwise, .. } => (otherwise, format!("{}.", node.path)),
            Action::Workflow { workflow, .. } => (&workflow.steps, format!("{}.", node.path)),
            Action::ForEach { body, .. } | Action::Repeat { body, .. } => (body, format!("{}[{round}].", node.path)),
            _ => return Err("its step holds no others"),
        };
        self.enter_block(id, Arc::clone(block), prefix);
        Ok(())
    }

    fn enter_block(&mut self, id: NodeId, block: Block, prefix: String) {
        let (round, frame) = (self.nodes[id].children.len(), self.frames.len());
        self.nodes[id].children.push(frame);
        self.nodes[id].open_children += usize::from(!block.is_empty());
        self.add_frame(block, Some(id), round, prefix);
    }

    pub(super) fn add_frame(&mut self, block: Block, parent: Option<NodeId>, round: usize, prefix: String) {
        let (frame, first) = (self.frames.len(), self.nodes.len());
        for step in block.iter() {
            let path = format!("{prefix}{}", step.id);
            self.by_path.insert(path.clone(), self.nodes.len());
            self.agenda.push_back(self.nodes.len());
            self.nodes.push(Node { frame, path, ..Node::default() });
        }
        for (index, step) in block.iter().enumerate() {
            for &wait in step.waits.iter().filter(|wait| **wait < block.len()) {
                self.nodes[first + wait].waiters.push(first + index);
                self.nodes[first + index].unmet += usize::from(!joins(step, wait));
            }
        }
        let (nodes, unfinished) = (first..self.nodes.len(), block.len());
        self.frames.push(Frame { block, parent, round: (round, round.into()), prefix, nodes, unfinished });
    }
}

/// Whether `step` is a join with the step at `index` among its members.
fn joins(step: &Step, index: usize) -> bool {
    matches!(&step.action, Action::Join { of, .. } if of.contains(&index))
}
