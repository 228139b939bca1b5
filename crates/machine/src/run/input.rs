//! What goes into the machine, and what comes out.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sayso_policy::gate::Policy;
use sayso_policy::principal::Person;
use sayso_workflow::Job;
use sayso_workflow::tool::{Catalog, Outcome};
use serde_json::Value;

use super::record::Entry;
use crate::id::PromptId;
use crate::permit::Clearance;
use crate::prompt::{Answer, Decision, Settlement};

/// The world as it is when an input is handled.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub now: Timestamp,
    pub zone: &'a TimeZone,
    pub catalog: &'a Catalog,
    pub policy: &'a Policy,
    /// The arguments of a requester's last approved call of a tool.
    pub last_call: &'a (dyn Fn(&str, &str) -> Option<Value> + Sync),
    /// How long a prompt stays open; `None` is for ever.
    pub expire_after: Option<SignedDuration>,
    /// The process is stopping: results are recorded, but no further step calls a tool or a model.
    pub draining: bool,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// Time passed. Due timers also fire before every other input.
    Tick,
    /// The break that [`Effect::Rest`] asked for is over.
    Rested,
    /// Whoever drove the run is gone, and with it every call in flight.
    Recover,
    /// The journal came back from a backup.
    Restored,
    /// The replicas that were making these calls are gone. The run's other calls go on.
    Lost(Vec<CallKey>),
    /// The policy changed: approvals that it now denies are withdrawn, and calls that only a pause held go ahead.
    Review,
    Decide {
        by: Person,
        approval: PromptId,
        digest: String,
        decision: Decision,
        note: Option<String>,
    },
    Answer {
        by: Person,
        question: PromptId,
        answer: Answer,
    },
    Settle {
        by: Person,
        step: String,
        outcome: Settlement,
    },
    Cancel {
        by: String,
    },
    /// An outside agent came back for its call. `round` is the round of input that `responses` answer, if any.
    Collect {
        round: Option<u32>,
        responses: Value,
    },
    /// A tool's definition changed in the way that `change` tells: the calls to it that are held are shown anew.
    Redefined {
        tool: String,
        change: String,
    },
    Called {
        key: CallKey,
        outcome: Outcome,
    },
    Thought {
        key: CallKey,
        result: Result<Value, String>,
        spent: Spent,
    },
}

impl Input {
    /// Whether it can lead to a call, and so needs the tools to be there. A No never waits for a server.
    pub fn may_call(&self) -> bool {
        !matches!(self, Self::Cancel { .. } | Self::Decide { decision: Decision::Deny, .. })
    }
}

/// One attempt of one step instance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub path: String,
    pub attempt: u32,
}

/// What a model step used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    pub calls: u32,
    pub tokens: u64,
}

/// Something to do once the transition's records are committed.
#[derive(Debug)]
pub enum Effect {
    Call {
        key: CallKey,
        clearance: Clearance,
        timeout: Option<SignedDuration>,
    },
    Think {
        key: CallKey,
        job: Job,
        input: Value,
        timeout: Option<SignedDuration>,
    },
    /// Stop this call, and tell the tool where that is possible.
    Abort(CallKey),
    /// No one will answer the round of input with this state.
    Abandon(Value),
    /// Let others have a turn, and then hand in [`Input::Rested`].
    Rest,
}

/// The result of one input.
#[derive(Debug, Default)]
pub struct Transition {
    pub entries: Vec<Entry>,
    pub effects: Vec<Effect>,
    /// Why the input was not taken. There may be entries all the same, and they must be committed.
    pub refusal: Option<Refusal>,
}

/// Why a person's input was not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    /// It came too late, or is about something that has changed since.
    #[error("{0}")]
    Stale(String),
    #[error("{0}")]
    Invalid(String),
    /// The rules do not let this person say that.
    #[error("{0}")]
    Forbidden(String),
    /// It may work later.
    #[error("{0}")]
    Unavailable(String),
}
