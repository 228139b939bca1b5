//! A run's state, and the only way to change it: applying a record.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::consent::Consent;
use super::input::Spent;
use super::record::{Change, Ending, Entry, Record, RunSpec};
use crate::id::{PromptId, RunId};
use crate::prompt::{Prompt, PromptStatus, QuestionKind};
use crate::status::Status;
use crate::tool::{Impact, InputRound};
use crate::workflow::{Action, Block, OnError, Step, Workflow};

/// An index into [`Run::nodes`]. These never come from outside: paths do, and are looked up.
pub(super) type NodeId = usize;
/// An index into [`Run::frames`].
pub(super) type FrameId = usize;
pub(super) const ROOT: FrameId = 0;

#[derive(Clone, Debug)]
pub struct Run {
    pub(super) id: RunId,
    pub(super) spec: RunSpec,
    pub(super) workflow: Arc<Workflow>,
    pub(super) started_at: Timestamp,
    pub(super) seq: u64,
    pub(super) frames: Vec<Frame>,
    pub(super) nodes: Vec<Node>,
    pub(super) by_path: HashMap<String, NodeId>,
    /// Every prompt so far, with its step and, once closed, how and by whom.
    pub(super) prompts: HashMap<PromptId, (NodeId, Option<(PromptStatus, String)>)>,
    pub(super) consents: Vec<Consent>,
    pub(super) timers: BTreeSet<(Timestamp, NodeId)>,
    /// How many steps are running, uncertain and waiting.
    pub(super) active: BTreeMap<Status, usize>,
    /// The steps that may be able to move. Empty between transitions.
    pub(super) agenda: VecDeque<NodeId>,
    pub(super) begun: u64,
    pub(super) tool_calls: u32,
    pub(super) spent: Spent,
    /// The weight of the values in its journal.
    pub(super) weight: usize,
    pub(super) paused: bool,
    /// It is paused until [`Input::Rested`](super::Input::Rested) comes. A replayed run waits for no such thing.
    pub(super) resting: bool,
    pub(super) restored: bool,
    pub(super) stopped: Option<(Status, String)>,
    pub(super) closed: Option<Closed>,
}

#[derive(Clone, Debug)]
pub(super) struct Closed {
    pub status: Status,
    pub outputs: Value,
    pub error: Option<String>,
    pub at: Timestamp,
}

/// One instance of a block.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub block: Block,
    pub parent: Option<NodeId>,
    /// Its position among its parent's frames, and the same as the value of `index`.
    pub round: (usize, Value),
    /// What the paths of its steps begin with.
    pub prefix: String,
    pub nodes: Range<NodeId>,
    pub unfinished: usize,
}

/// One instance of a step.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub frame: FrameId,
    pub path: String,
    pub phase: Phase,
    pub waiters: Vec<NodeId>,
    /// How many of its waits are unfinished. The members of a join are not counted.
    pub unmet: usize,
    /// A wait that ended without satisfying it.
    pub blocked_by: Option<NodeId>,
    pub attempt: u32,
    pub failures: u32,
    /// A call's arguments, a model step's input, or what a step that holds others was opened with.
    pub value: Option<Value>,
    pub call: CallState,
    pub children: Vec<FrameId>,
    pub open_children: usize,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

/// What is known about the calls of a tool step.
#[derive(Clone, Debug, Default)]
pub(super) struct CallState {
    /// The definition that was last shown or called.
    pub tool_hash: String,
    /// Whether a person approved the present arguments for that definition.
    pub approved: bool,
    /// The person who last changed the arguments.
    pub editor: Option<String>,
    /// That of the last call.
    pub impact: Option<Impact>,
    pub effect_started: bool,
    /// Whether a person has been asked about it since the last restore.
    pub suspected: bool,
    /// The tool's open round of input, and the answers so far.
    pub round: Option<(InputRound, Vec<Value>)>,
    /// The attempts that became uncertain.
    pub doubted: Vec<u32>,
    pub late: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Phase {
    #[default]
    Pending,
    /// Between two records of one transition, or holding other steps.
    Open,
    Calling,
    Thinking,
    Prompted(Prompt),
    Sleeping {
        until: Timestamp,
    },
    Parked {
        until: Timestamp,
    },
    BackedOff {
        until: Timestamp,
        error: String,
        ask: bool,
    },
    Done(Ending),
}

impl Phase {
    /// `None` for a step that is neither final nor itself doing or awaiting something.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Pending | Self::Open => None,
            Self::Calling | Self::Thinking => Some(Status::Running),
            Self::Prompted(Prompt::Question(it)) if it.kind == QuestionKind::Uncertain => Some(Status::Uncertain),
            Self::Prompted(_) | Self::Sleeping { .. } | Self::Parked { .. } | Self::BackedOff { .. } => {
                Some(Status::Waiting)
            }
            Self::Done(ending) => Some(ending.status),
        }
    }

    fn timer(&self) -> Option<Timestamp> {
        match self {
            Self::Prompted(prompt) => prompt.expires_at(),
            Self::Sleeping { until } | Self::Parked { until } | Self::BackedOff { until, .. } => Some(*until),
            _ => None,
        }
    }
}

/// A journal that no run could have written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("record {seq} of run {run} is damaged: {fault}")]
pub struct BadJournal {
    pub run: RunId,
    pub seq: u64,
    pub fault: &'static str,
}

impl Run {
    /// Rebuilds a run from its journal, or from the first part of it.
    pub fn replay(
        id: RunId,
        workflow: Arc<Workflow>,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<Self, BadJournal> {
        let mut entries = entries.into_iter();
        let Some(Entry { at, record: Record::Started(spec), .. }) = entries.next() else {
            return Err(BadJournal { run: id, seq: 1, fault: "it is not a start" });
        };
        let mut run = Self::new(id, *spec, workflow, at);
        for entry in entries {
            run.apply(entry).map_err(|fault| BadJournal { run: run.id.clone(), seq: run.seq, fault })?;
        }
        run.agenda.clear();
        Ok(run)
    }

    pub(super) fn new(id: RunId, spec: RunSpec, workflow: Arc<Workflow>, started_at: Timestamp) -> Self {
        let block = Arc::clone(&workflow.steps);
        let mut run = Self {
            id,
            consents: spec.consent.iter().cloned().collect(),
            spec,
            workflow,
            started_at,
            seq: 1,
            frames: Vec::new(),
            nodes: Vec::new(),
            by_path: HashMap::new(),
            prompts: HashMap::new(),
            timers: BTreeSet::new(),
            active: BTreeMap::new(),
            agenda: VecDeque::new(),
            begun: 0,
            tool_calls: 0,
            spent: Spent::default(),
            weight: 0,
            paused: false,
            resting: false,
            restored: false,
            stopped: None,
            closed: None,
        };
        run.add_frame(block, None, 0, String::new());
        run
    }

    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn spec(&self) -> &RunSpec {
        &self.spec
    }

    pub fn workflow(&self) -> &Arc<Workflow> {
        &self.workflow
    }

    /// The number of records applied.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    pub fn status(&self) -> Status {
        match &self.closed {
            Some(closed) => closed.status,
            None if self.paused => Status::Running,
            None => self.active.keys().next().copied().unwrap_or(Status::Running),
        }
    }

    /// The calls to tools and models that have an intent and no result.
    pub fn calls_in_flight(&self) -> impl Iterator<Item = super::CallKey> {
        let calling = self.nodes.iter().filter(|node| matches!(node.phase, Phase::Calling | Phase::Thinking));
        calling.map(|node| super::CallKey { path: node.path.clone(), attempt: node.attempt })
    }

    /// Whether a process that was stopping left a step for the next one to begin.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// When a timer next needs the run.
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at).into_iter().chain(self.deadline()).min()
    }

    /// Whether the run is unfinished with no call, prompt or timer that could move it.
    pub fn is_stuck(&self) -> bool {
        self.closed.is_none() && !self.paused && self.active.is_empty()
    }

    pub(super) fn deadline(&self) -> Option<Timestamp> {
        let limit = self.workflow.limits.time.filter(|_| self.stopped.is_none() && self.closed.is_none())?;
        self.started_at.checked_add(limit).ok()
    }

    pub(super) fn step(&self, node: NodeId) -> &Step {
        let frame = &self.frames[self.nodes[node].frame];
        &frame.block[node - frame.nodes.start]
    }

    /// The instance of the step at `index` in the same block as `node`.
    pub(super) fn sibling(&self, node: NodeId, index: usize) -> NodeId {
        self.frames[self.nodes[node].frame].nodes.start + index
    }

    pub(super) fn ending(&self, node: NodeId) -> Option<&Ending> {
        match &self.nodes[node].phase {
            Phase::Done(ending) => Some(ending),
            _ => None,
        }
    }

    /// Whether the step ended in a way that lets its waiters go on.
    pub(super) fn satisfies(&self, node: NodeId) -> bool {
        self.ending(node).is_some_and(|ending| match ending.status {
            Status::Succeeded | Status::Skipped => true,
            Status::Failed => self.step(node).on_error == OnError::Continue,
            _ => false,
        })
    }

    pub(super) fn apply(&mut self, entry: Entry) -> Result<(), &'static str> {
        self.seq += 1;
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
                self.change(node, change, entry.at, entry.by)?;
            }
        }
        Ok(())
    }

    fn change(&mut self, id: NodeId, change: Change, at: Timestamp, by: String) -> Result<(), &'static str> {
        let node = &mut self.nodes[id];
        let phase = match change {
            Change::Opened(value) => {
                node.value = Some(value);
                self.agenda.push_back(id);
                Phase::Open
            }
            Change::Entered => return self.enter(id),
            Change::Held { approval, .. } if approval.is_list() => Phase::Prompted(Prompt::Approval(*approval)),
            Change::Held { approval, tool_hash } => {
                node.value = Some(approval.args.clone());
                let editor = approval.edited_by.clone();
                node.call =
                    CallState { tool_hash, approved: false, editor, round: None, ..std::mem::take(&mut node.call) };
                Phase::Prompted(Prompt::Approval(*approval))
            }
            Change::Asked(question) => {
                node.call.doubted.extend((question.kind == QuestionKind::Uncertain).then_some(node.attempt));
                Phase::Prompted(Prompt::Question(*question))
            }
            Change::Resolved { prompt, status, mut value, via, .. } => {
                self.prompts.get_mut(&prompt).ok_or("it closes an unknown prompt")?.1 = Some((status, by.clone()));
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
                    (PromptStatus::Answered, Some((_, answers))) => answers.push(value.unwrap_or_default()),
                    _ => {}
                }
                Phase::Open
            }
            Change::Called { tool_hash, impact, args } => {
                node.value = args.or(node.value.take());
                node.call.effect_started |= impact != Impact::Lookup;
                node.call.approved &= node.call.tool_hash == tool_hash;
                node.call =
                    CallState { tool_hash, impact: Some(impact), round: None, ..std::mem::take(&mut node.call) };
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
                node.value = Some(input);
                Phase::Thinking
            }
            Change::Spent { calls, tokens } => {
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
        let (block, frame) = (Arc::clone(block), self.frames.len());
        self.nodes[id].children.push(frame);
        self.nodes[id].open_children += usize::from(!block.is_empty());
        self.add_frame(block, Some(id), round, prefix);
        Ok(())
    }

    fn add_frame(&mut self, block: Block, parent: Option<NodeId>, round: usize, prefix: String) {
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
