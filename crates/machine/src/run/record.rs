//! What a journal holds. The serialised forms are a storage format: add to them, but never rename.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use sayso_policy::gate::{Ruling, Verdict};
use sayso_policy::principal::{Principal, Surface};
use sayso_workflow::agent::Call;
use sayso_workflow::tool::{Impact, InputRound};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::consent::Consent;
use crate::id::{ConversationId, PromptId};
use crate::prompt::{Approval, PromptStatus, Question};
use crate::status::{Origin, Status};

/// A record, with who caused it and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub by: String,
    pub record: Record,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Started(Box<RunSpec>),
    /// Something happened to the step instance at `path`.
    Step {
        path: String,
        attempt: u32,
        change: Change,
    },
    /// Steps that are ready were left for later: the process is stopping, or the run has had its share of time.
    Paused,
    Resumed,
    /// The journal came back from a backup, so the run may have gone further than it says.
    Restored,
    /// A cancel or a limit: nothing new starts, and the run ends with `status`.
    Stopped {
        status: Status,
        reason: String,
    },
    Closed {
        status: Status,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        outputs: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

/// Everything that is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    /// The hash under which the workflow is stored.
    pub version: String,
    pub requester: Principal,
    pub input: Value,
    pub workspace: String,
    /// What expressions read as `run`.
    pub vars: Value,
    pub origin: Origin,
    /// Where its cards and results are shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<ConversationId>,
    /// A dry run makes only the calls that have no effects and need no approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<Inherited>,
    /// The calls that were approved together with the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<Consent>,
    /// The `traceparent` of its first span, so that what it does later, anywhere, is in the same trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
}

impl RunSpec {
    /// Whether its results are a schedule's.
    pub fn is_scheduled(&self) -> bool {
        matches!(self.origin, Origin::Schedule { .. }) || self.inherited.as_ref().is_some_and(|it| it.scheduled)
    }
}

/// What a rewound run takes over from the one before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inherited {
    /// The steps that are not done again, by path.
    pub kept: BTreeMap<String, Ending>,
    /// The arguments of expired approvals, by path, to be offered again as they were.
    pub drafts: BTreeMap<String, Value>,
    /// Who last edited each of those, if anyone did.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub editors: BTreeMap<String, String>,
    /// The effects that once started, by path without loop indices. They ask, whatever the rules allow.
    pub started: BTreeSet<String>,
    /// Another run of the same work could still make its calls, so every effect asks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlaps: bool,
    /// It stands in for a scheduled run that expired.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scheduled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// A step that holds others began, with its items, its chosen branch or its inputs.
    Opened(Value),
    /// Its next block or round began.
    Entered,
    /// The model of an `agent` step asked for these calls, which are its next round of steps.
    Planned {
        calls: Vec<Call>,
        in_order: bool,
    },
    Held {
        approval: Box<Approval>,
        tool_hash: String,
    },
    Asked(Box<Question>),
    /// The step's prompt was closed. `value` is the edited arguments, the answer, or the approved steps of a list.
    Resolved {
        prompt: PromptId,
        status: PromptStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        /// Where a person decided it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        via: Option<Surface>,
    },
    /// The intent: the call may be sent once this is on disk. `args` is left out if the journal already has them.
    Called {
        tool_hash: String,
        impact: Impact,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        args: Option<Value>,
        /// The rule, grant or default that lets the call through without asking.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        allowed: Option<Box<Ruling>>,
    },
    /// A call with these arguments may have been made after the backup was taken.
    Suspected(Value),
    /// The tool answered with questions of its own.
    Interrupted(InputRound),
    /// A model is asked about this input. Null stands for the input that the step had before.
    Thinking(Value),
    Spent {
        calls: u32,
        tokens: u64,
    },
    /// A `wait`, or a pause between a tool's rounds.
    Sleeping {
        until: Timestamp,
    },
    /// An outside agent's call goes on only if the agent comes back for it by `until`.
    Parked {
        until: Timestamp,
    },
    /// An attempt failed, and the next is due at `until`. With `ask`, it needs a new approval.
    BackedOff {
        until: Timestamp,
        error: String,
        ask: bool,
    },
    /// An answer to a call that had been given up on.
    Late(Value),
    Finished(Ending),
}

/// How a step ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub output: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A message for the requester.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// In a dry run, the verdict on the call that was not made, and its arguments if they were known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<(Verdict, Value)>,
    /// It is the end of a call that stays out of chat services, and that no approval has labelled so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// Why the gate refused the call, if that is how it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial: Option<Box<Ruling>>,
}

impl Ending {
    pub(super) fn with(status: Status) -> Self {
        Self {
            status,
            output: Value::Null,
            error: None,
            note: None,
            notice: None,
            withheld: None,
            private: false,
            denial: None,
        }
    }

    pub(super) fn succeeded(output: Value) -> Self {
        Self { output, ..Self::with(Status::Succeeded) }
    }

    pub(super) fn failed(error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::with(Status::Failed) }
    }

    pub(super) fn noted(status: Status, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..Self::with(status) }
    }
}
