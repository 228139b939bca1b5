//! A run's state, and what can be read from it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use sayso_policy::gate::Ruling;
use sayso_workflow::tool::{Impact, InputRound};
use sayso_workflow::{Action, Block, OnError, Step, Workflow};
use serde_json::Value;

use super::agent::Round;
use super::consent::Consent;
use super::input::Spent;
use super::record::{Ending, Entry, Record, RunSpec};
use crate::id::{PromptId, RunId};
use crate::prompt::{Prompt, PromptStatus, QuestionKind};
use crate::status::Status;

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
    /// When its last record was made, and by whom.
    pub(super) last: (Timestamp, String),
    pub(super) frames: Vec<Frame>,
    pub(super) nodes: Vec<Node>,
    pub(super) by_path: HashMap<String, NodeId>,
    /// Every prompt so far, with its step and, once closed, how and by whom.
    pub(super) prompts: HashMap<PromptId, (NodeId, Option<(PromptStatus, String)>)>,
    pub(super) consents: Vec<Consent>,
    /// The steps that are labelled private, and those that hold them.
    pub(super) private: HashSet<NodeId>,
    pub(super) holds_private: HashSet<NodeId>,
    pub(super) timers: BTreeSet<(Timestamp, NodeId)>,
    /// How many steps are running, uncertain and waiting.
    pub(super) active: BTreeMap<Status, usize>,
    /// The steps that have begun and not ended, so that nothing has to walk a long run to find them.
    pub(super) under_way: BTreeSet<NodeId>,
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
    pub has_used_a_model: bool,
    /// The last list that a `for_each` asked about.
    pub list: Option<Box<ListState>>,
    pub children: Vec<FrameId>,
    pub open_children: usize,
    /// What an `agent` step has done so far.
    pub rounds: Vec<Round>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(super) struct ListState {
    /// The step of each call, in the card's order.
    pub steps: Vec<String>,
    /// The first item that there was no room for.
    pub next: Option<usize>,
    pub approver: Option<String>,
}

/// What is known about the calls of a tool step.
#[derive(Clone, Debug, Default)]
pub(super) struct CallState {
    /// The definition that was last shown or called.
    pub tool_hash: String,
    /// Whether a person approved the present arguments for that definition.
    pub approved: bool,
    /// Who gave the last yes.
    pub approver: String,
    /// What let the last call through without asking.
    pub allowed: Option<Box<Ruling>>,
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

    pub fn timer(&self) -> Option<Timestamp> {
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
        Self::new(id, *spec, workflow, at).catch_up(entries)
    }

    /// Applies the records that follow its own. The result is what a replay of the whole journal would give.
    pub fn catch_up(mut self, entries: impl IntoIterator<Item = Entry>) -> Result<Self, BadJournal> {
        for entry in entries {
            self.apply(entry).map_err(|fault| BadJournal { run: self.id.clone(), seq: self.seq, fault })?;
        }
        self.agenda.clear();
        self.resting = false;
        Ok(self)
    }

    pub(super) fn new(id: RunId, spec: RunSpec, workflow: Arc<Workflow>, started_at: Timestamp) -> Self {
        let block = Arc::clone(&workflow.steps);
        let mut run = Self {
            id,
            private: HashSet::new(),
            holds_private: HashSet::new(),
            consents: spec.consent.iter().cloned().collect(),
            last: (started_at, spec.requester.name.clone()),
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
            under_way: BTreeSet::new(),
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

    /// When its last record was made, and by whom.
    pub fn last_change(&self) -> (Timestamp, &str) {
        (self.last.0, &self.last.1)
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
        let under_way = self.under_way.iter().map(|&node| &self.nodes[node]);
        let calling = under_way.filter(|node| matches!(node.phase, Phase::Calling | Phase::Thinking));
        calling.map(|node| super::CallKey { path: node.path.clone(), attempt: node.attempt })
    }

    /// Whether steps that are ready were left for later, by a process that was stopping or for a break in its work.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// When a timer next needs the run.
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at).into_iter().chain(self.deadline()).min()
    }

    /// The same, for a run that waits for timers alone.
    pub fn sleeps_until(&self) -> Option<Timestamp> {
        let asks = || self.under_way.iter().any(|&node| matches!(self.nodes[node].phase, Phase::Prompted(_)));
        self.wake_at().filter(|_| self.status() == Status::Waiting && !asks())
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

    pub(super) fn tool_of(&self, node: NodeId) -> Option<&str> {
        match &self.step(node).action {
            Action::Tool { tool, .. } => Some(tool),
            _ => None,
        }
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
}
