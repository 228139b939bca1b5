//! One transition: takes an input, then moves every step that can move.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::{Principal, Surface};
use sayso_workflow::{Action, Workflow, expr};

use super::input::{CallKey, Effect, Env, Input, Transition};
use super::record::{Change, Ending, Entry, Record, RunSpec};
use super::state::{NodeId, Phase, ROOT, Run};
use crate::id::{PromptId, RunId};
use crate::prompt::PromptStatus;
use crate::status::Status;

/// The limit on step instances for a workflow that sets none.
const MOST_STEPS: u64 = 100_000;

/// A transition in the making.
pub(super) struct Machine<'a> {
    pub run: &'a mut Run,
    pub env: Env<'a>,
    /// The principal on the records being written.
    pub by: String,
    /// Where the person who decides is.
    pub via: Option<Surface>,
    pub out: Transition,
    /// The reading of [`expr::work_done`] when the transition began.
    pub work_before: usize,
}

impl Run {
    /// Starts a run. `spec.input` must already be bound to the workflow's inputs.
    pub fn start(id: RunId, spec: RunSpec, workflow: Arc<Workflow>, env: Env<'_>) -> (Self, Transition) {
        let by = spec.requester.name.clone();
        let started = Entry { at: env.now, by: by.clone(), record: Record::Started(Box::new(spec.clone())) };
        let mut run = Self::new(id, spec, workflow, env.now);
        let mut machine =
            Machine { run: &mut run, env, by, via: None, out: Transition::default(), work_before: expr::work_done() };
        machine.out.entries.push(started);
        machine.stop_if_forsaken();
        machine.advance();
        let transition = machine.out;
        (run, transition)
    }

    pub fn handle(&mut self, input: Input, env: Env<'_>) -> Transition {
        // Whoever restores a run makes no calls for it.
        let env = Env { draining: env.draining || matches!(input, Input::Restored), ..env };
        let mut machine = Machine {
            run: self,
            env,
            by: Principal::SYSTEM.into(),
            via: None,
            out: Transition::default(),
            work_before: expr::work_done(),
        };
        machine.stop_if_forsaken();
        // Calls that a timer starts in this transition are not the lost worker's, so recovery goes first.
        match &input {
            Input::Recover => machine.recover(|_| true),
            Input::Lost(calls) => machine.recover(|key| calls.contains(key)),
            _ => {}
        }
        machine.run.resting &= !matches!(input, Input::Rested | Input::Recover);
        if !env.draining {
            if machine.run.paused && !machine.run.resting && machine.run.closed.is_none() {
                machine.write(Record::Resumed);
            }
            machine.fire_timers();
        }
        machine.take(input);
        machine.advance();
        machine.out
    }
}

impl Machine<'_> {
    pub fn most_steps(&self) -> u64 {
        self.run.workflow.limits.steps.unwrap_or(MOST_STEPS)
    }

    fn take(&mut self, input: Input) {
        let taken = match input {
            Input::Tick | Input::Rested | Input::Recover | Input::Lost(_) => return,
            Input::Review => return self.review(),
            Input::Restored => return self.restore(),
            Input::Called { key, outcome } => return self.called(&key, outcome),
            Input::Thought { key, result, spent } => return self.thought(&key, result, spent),
            Input::Decide { by, approval, digest, decision, note } => {
                self.decide(&by, &approval, &digest, decision, note)
            }
            Input::Answer { by, question, answer } => self.answer(&by, &question, answer),
            Input::Settle { by, step, outcome } => self.settle(&by, &step, outcome),
            Input::Collect { round, responses } => self.collect(round, responses),
            Input::Redefined { tool, change } => return self.redefined(&tool, &change),
            Input::Cancel { by } => self.cancel(by),
        };
        self.out.refusal = taken.err();
        self.via = None;
    }

    /// It comes before anything else, so no approval, timer or start can slip past a revocation.
    fn stop_if_forsaken(&mut self) {
        let requester = &self.run.spec.requester.name;
        if self.run.stopped.is_none() && self.run.closed.is_none() && self.env.policy.has_left(requester) {
            let reason = format!("the access of {requester} was revoked");
            self.stop(Status::Cancelled, reason);
        }
    }

    fn fire_timers(&mut self) {
        if let Some(limit) = self.run.workflow.limits.time
            && self.run.deadline().is_some_and(|deadline| deadline <= self.env.now)
        {
            self.stop(Status::Failed, format!("the run reached its time limit of {limit:#}"));
        }
        let due: Vec<_> = self.run.timers.range(..=(self.env.now, NodeId::MAX)).map(|(_, node)| *node).collect();
        for node in due {
            match self.run.nodes[node].phase {
                Phase::Prompted(_) => {
                    self.withdraw(
                        node,
                        PromptStatus::Expired,
                        Ending::noted(Status::Expired, "no one answered in time"),
                    );
                }
                Phase::Sleeping { .. } if self.run.nodes[node].call.round.is_some() => self.continue_call(node),
                Phase::Sleeping { until } => self.finish(node, Ending::succeeded(until.to_string().into())),
                Phase::Parked { .. } => {
                    self.finish(node, Ending::noted(Status::Expired, "the agent did not come back for it in time"));
                }
                Phase::BackedOff { ask, .. } => self.try_again(node, ask),
                _ => {}
            }
        }
        self.advance();
    }

    fn advance(&mut self) {
        while let Some(node) = self.run.agenda.pop_front() {
            self.stop_if_too_heavy();
            match self.run.nodes[node].phase {
                Phase::Pending => self.consider(node),
                Phase::Open if self.run.is_agent(node) => self.drive_agent(node),
                Phase::Open => self.drive_blocks(node),
                _ => {}
            }
        }
        if self.run.closed.is_none() && self.run.frames[ROOT].unfinished == 0 {
            self.close();
        }
    }

    fn consider(&mut self, node: NodeId) {
        let it = &self.run.nodes[node];
        if let Some(blocker) = it.blocked_by {
            let note = format!("it needed `{}`", self.run.nodes[blocker].path);
            return self.finish(node, Ending::noted(Status::Cancelled, note));
        }
        if it.unmet > 0 {
            return;
        }
        let most = self.most_steps();
        if self.run.begun >= most {
            return self.stop(Status::Failed, format!("the run reached its limit of {most} steps"));
        }
        if self.needs_a_break() {
            self.rest();
        } else if !self.env.draining
            || !matches!(self.run.step(node).action, Action::Tool { .. } | Action::Think { .. })
        {
            self.begin(node);
        } else if !self.run.paused {
            self.write(Record::Paused);
        }
    }

    fn close(&mut self) {
        let workflow = Arc::clone(&self.run.workflow);
        let (status, outputs, error) = match (self.run.stopped.clone(), self.run.fault(ROOT)) {
            (Some((status, reason)), _) => (status, None, Some(reason)),
            (None, Some(fault)) => (fault.status, None, None),
            (None, None) => match workflow.outputs.as_ref().map(|it| it.eval(&self.run.within(ROOT))).transpose() {
                Ok(outputs) => (Status::Succeeded, outputs, None),
                Err(_) if self.run.spec.dry => (Status::Succeeded, None, None),
                Err(error) => (Status::Failed, None, Some(format!("the outputs cannot be worked out: {error}"))),
            },
        };
        self.write(Record::Closed { status, outputs: outputs.unwrap_or_default(), error });
    }

    /// Ends everything that can be ended. A call with effects that is in flight becomes uncertain.
    pub fn stop(&mut self, status: Status, reason: String) {
        self.write(Record::Stopped { status, reason });
        if self.run.paused && self.run.resting {
            self.write(Record::Resumed);
        }
        for node in 0..self.run.nodes.len() {
            let cancelled = Ending::with(Status::Cancelled);
            match &self.run.nodes[node].phase {
                Phase::Done(_) => {}
                Phase::Open => self.run.agenda.push_back(node),
                Phase::Pending | Phase::Sleeping { .. } | Phase::Parked { .. } | Phase::BackedOff { .. } => {
                    self.finish(node, cancelled)
                }
                phase @ Phase::Prompted(_) if phase.status() == Some(Status::Uncertain) => {}
                Phase::Prompted(_) => self.withdraw(node, PromptStatus::Cancelled, cancelled),
                Phase::Calling | Phase::Thinking => self.abort(node),
            }
        }
    }

    /// Closes a step's prompt without an answer, and ends the step.
    pub fn withdraw(&mut self, node: NodeId, status: PromptStatus, ending: Ending) {
        self.resolve(node, status, None, None);
        self.finish(node, ending);
    }

    pub fn resolve(
        &mut self,
        node: NodeId,
        status: PromptStatus,
        value: Option<serde_json::Value>,
        note: Option<String>,
    ) {
        if let Phase::Prompted(prompt) = &self.run.nodes[node].phase {
            self.change(node, Change::Resolved { prompt: prompt.id().clone(), status, value, note, via: self.via });
        }
    }

    pub fn finish(&mut self, node: NodeId, ending: Ending) {
        if let Some((round, _)) = &self.run.nodes[node].call.round {
            self.out.effects.push(Effect::Abandon(round.state.clone()));
        }
        self.change(node, Change::Finished(ending));
    }

    pub fn change(&mut self, node: NodeId, change: Change) {
        let CallKey { path, attempt } = self.key(node);
        let attempt = attempt + u32::from(matches!(change, Change::Called { .. } | Change::Thinking(_)));
        self.write(Record::Step { path, attempt, change });
    }

    pub fn write(&mut self, record: Record) {
        let entry = Entry { at: self.env.now, by: self.by.clone(), record };
        let applied = self.run.apply(entry.clone());
        debug_assert_eq!(applied, Ok(()), "{entry:?}");
        self.out.entries.push(entry);
    }

    pub fn key(&self, node: NodeId) -> CallKey {
        let node = &self.run.nodes[node];
        CallKey { path: node.path.clone(), attempt: node.attempt }
    }

    /// The id for the prompt in the next record.
    pub fn prompt_id(&self) -> PromptId {
        PromptId::of(&self.run.id, self.run.seq + 1)
    }

    pub fn after(&self, pause: SignedDuration) -> Timestamp {
        self.env.now.checked_add(pause).unwrap_or(Timestamp::MAX)
    }
}
