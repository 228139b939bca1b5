//! Where runs and steps stand, as every surface shows them.

use jiff::Timestamp;
use sayso_policy::gate::Gate;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::id::RunId;
use crate::prompt::{Approval, Question};

/// The status of a run or a step. A run has the first of its steps' statuses that applies, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Uncertain,
    Waiting,
    Cancelled,
    Failed,
    Expired,
    Declined,
    Succeeded,
    /// Steps only.
    Skipped,
    /// Steps only.
    Pending,
}

impl Status {
    /// The statuses that a run can have.
    pub const OF_RUNS: [Self; 8] = [
        Self::Running,
        Self::Uncertain,
        Self::Waiting,
        Self::Cancelled,
        Self::Failed,
        Self::Expired,
        Self::Declined,
        Self::Succeeded,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Uncertain => "uncertain",
            Self::Waiting => "waiting",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
            Self::Expired => "expired",
            Self::Declined => "declined",
            Self::Succeeded => "succeeded",
            Self::Skipped => "skipped",
            Self::Pending => "pending",
        }
    }

    /// Whether nothing more will happen.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Running | Self::Uncertain | Self::Waiting | Self::Pending)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// A run, as the interface shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct RunView {
    pub id: RunId,
    pub workflow: String,
    pub status: Status,
    pub steps: Vec<StepView>,
    /// The pending ones.
    pub approvals: Vec<Approval>,
    /// The open questions, including those that settle an uncertain call.
    pub questions: Vec<Question>,
    pub requester: String,
    pub workspace: String,
    pub input: Value,
    pub outputs: Value,
    /// Why the run as a whole failed, when no single step is to blame.
    pub error: Option<String>,
    pub origin: Origin,
    pub dry: bool,
    #[schemars(with = "DateTime")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<DateTime>")]
    pub finished_at: Option<Timestamp>,
    /// When a timer next moves the run.
    #[schemars(with = "Option<DateTime>")]
    pub wake_at: Option<Timestamp>,
    pub tool_calls: u32,
    pub model_calls: u32,
    pub tokens: u64,
    /// The number of records in its journal.
    pub seq: u64,
}

/// One instance of a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Step")]
pub struct StepView {
    /// The step's id, or its path inside other steps, such as `each[2].send`.
    pub id: String,
    pub status: Status,
    pub output: Value,
    pub error: Option<String>,
    /// The key that gives the step its kind: `tool`, `prompt`, `set` and so on.
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    /// How many times its tool or model was called.
    pub attempts: u32,
    /// What the step waits for, or how it came to its status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// In a dry run, what the gate says about a call that was not made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<sayso_policy::gate::Verdict>,
    /// An answer that came after the call had been given up on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late_result: Option<Value>,
    /// It is a call that stays out of chat services, or it read what came of one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    #[schemars(with = "Option<DateTime>")]
    pub started_at: Option<Timestamp>,
    #[schemars(with = "Option<DateTime>")]
    pub finished_at: Option<Timestamp>,
}

/// What started a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    /// Someone named a workflow.
    Direct,
    /// A plan made from this sentence.
    Plan {
        sentence: String,
    },
    /// The look-ups behind the answer to this question.
    Lookup {
        question: String,
    },
    Schedule {
        id: String,
    },
    Webhook {
        name: String,
    },
    Rewind {
        from: RunId,
    },
    /// One call of an outside agent. `call` is a digest of the caller, the tool and the arguments as they were sent.
    Gateway {
        call: String,
        /// For a coding agent's own call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hook: Option<Box<sayso_policy::gate::coding_agent::Hook>>,
    },
}

impl Origin {
    pub const LOOKUP: &str = "lookup";

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Plan { .. } => "plan",
            Self::Lookup { .. } => Self::LOOKUP,
            Self::Schedule { .. } => "schedule",
            Self::Webhook { .. } => "webhook",
            Self::Rewind { .. } => "rewind",
            Self::Gateway { .. } => "gateway",
        }
    }
}

impl RunView {
    /// Whether it has a call that stays out of chat services. Its title, results and errors may quote that call.
    pub fn has_link_only_call(&self, gate: &Gate<'_>) -> bool {
        self.steps.iter().any(|step| step.is_private(gate))
    }
}

impl StepView {
    /// Whether it is labelled private, or is a call that the rules now keep out of chat services.
    pub fn is_private(&self, gate: &Gate<'_>) -> bool {
        self.private || self.tool.as_ref().is_some_and(|tool| gate.is_link_only(tool, self.args.as_ref()))
    }
}
