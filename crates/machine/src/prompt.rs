//! What a run asks of a person, and what a person can say back.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sayso_policy::gate::Gate;
use sayso_policy::preview::Preview;
use sayso_workflow::Provenance;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::draft::Draft;
use crate::id::{PromptId, RunId};

/// A held call, with the exact arguments that run if it is approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: PromptId,
    pub run: RunId,
    pub step: String,
    pub tool: String,
    pub args: Value,
    /// Binds the requester, the tool, the hash of its definition and the arguments.
    pub digest: String,
    pub reason: String,
    #[schemars(with = "Option<DateTime>")]
    pub expires_at: Option<Timestamp>,
    pub requester: String,
    /// The folder that the call works in, if it works in one.
    pub workspace: Option<String>,
    /// The person who last changed the arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<String>,
    /// The arguments that came from a tool or a model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, Provenance>,
    /// Where each argument came from. For a list, the least trusted origin under each name.
    #[serde(default)]
    pub origins: BTreeMap<String, Provenance>,
    /// What the call will do. Each call of a list has its own, beside its arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Box<Preview>>,
    /// Its arguments, and all that is made from them, stay out of chat services.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// What the workflow wants the approver to see beside the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// What the steps that made the arguments want the approver to know, such as a fact that nothing confirmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The arguments that were tightened, each against what was dictated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drafts: Vec<Draft>,
    /// What the rules demand of the approval, such as who may give it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<String>,
    /// If it repeats the requester's last approved call of the tool: each argument that differs, as it was then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<BTreeMap<String, Value>>,
    /// For a list, the digest of each call by the path of its step. `args` is then `{"calls": [{step, tool, args}]}`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub covers: BTreeMap<String, String>,
    /// The list or plan with which it was approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<PromptId>,
    /// The generation of each server that it calls, where that is not the first.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub generations: BTreeMap<String, u32>,
    /// The coding agent that will make the call itself. `workspace` is then its project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<Box<CodingAgent>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CodingAgent {
    pub name: String,
    pub session: Option<String>,
    /// The kinds of call that an approval for the session would let it make.
    pub like: Vec<String>,
}

impl Approval {
    /// `gate`, as it stands for the call that this shows.
    pub fn gate<'a>(&'a self, gate: Gate<'a>) -> Gate<'a> {
        let gate = self.workspace.as_deref().map_or(gate, |folder| gate.within(folder));
        gate.edited_by(self.edited_by.as_deref()).with_origins(&self.origins, Provenance::Model)
    }

    pub const CHOICES: [&str; 4] = ["Approve", "Deny", "Edit", "Allow like this for this session"];
    /// The index of the choice that approves the call, and grants those [like](Self::like) it.
    pub const FOR_THE_SESSION: usize = 3;

    pub fn like(&self) -> &[String] {
        self.agent.as_ref().map_or(&[], |agent| &agent.like)
    }

    pub fn choices(&self) -> &'static [&'static str] {
        &Self::CHOICES[..Self::FOR_THE_SESSION + usize::from(!self.like().is_empty())]
    }

    pub fn is_list(&self) -> bool {
        !self.covers.is_empty()
    }

    /// The tool and the arguments of each call that it is about.
    pub fn calls(&self) -> Vec<(&str, &Value)> {
        match self.args["calls"].as_array().filter(|_| self.is_list()) {
            Some(calls) => {
                calls.iter().map(|call| (call["tool"].as_str().unwrap_or_default(), &call["args"])).collect()
            }
            None => vec![(&self.tool, &self.args)],
        }
    }
}

/// A question for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub id: PromptId,
    pub kind: QuestionKind,
    pub question: String,
    pub options: Vec<String>,
    /// Whether words of the person's own are an answer too.
    pub free_text: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<DateTime>")]
    pub expires_at: Option<Timestamp>,
    /// Its words and options come from a private call, and stay out of chat services.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
}

/// Who wants the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// A workflow's `ask` step.
    Ask,
    /// A tool that wants input before it goes on.
    Tool,
    /// A call left no result; the options are [`Settlement::CHOICES`].
    Uncertain,
    /// The planner lacks something that only the person knows.
    Clarify,
}

/// An approval or a question of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Prompt {
    Approval(Approval),
    Question(Question),
}

impl Prompt {
    pub fn id(&self) -> &PromptId {
        match self {
            Self::Approval(approval) => &approval.id,
            Self::Question(question) => &question.id,
        }
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        match self {
            Self::Approval(approval) => approval.expires_at,
            Self::Question(question) => question.expires_at,
        }
    }
}

/// Where a prompt stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PromptStatus {
    Pending,
    Approved,
    Denied,
    Answered,
    Expired,
    Cancelled,
    /// A newer prompt took its place, after an edit or a change to the tool.
    Replaced,
}

impl PromptStatus {
    pub const ALL: [Self; 7] =
        [Self::Pending, Self::Approved, Self::Denied, Self::Answered, Self::Expired, Self::Cancelled, Self::Replaced];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Answered => "answered",
            Self::Expired => "expired",
            Self::Cancelled => "cancelled",
            Self::Replaced => "replaced",
        }
    }
}

/// What a person decides about an approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Run the call, with `args` in place of the shown ones if they are given.
    Approve {
        args: Option<Value>,
    },
    Deny,
    /// Replace the approval with a new one for these arguments. Nothing runs.
    Revise {
        args: Value,
    },
}

/// What a person says to a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The option at this index.
    Option(usize),
    /// An option's label, or words of the person's own where the question takes them.
    Text(String),
    /// No answer will come; the step is declined.
    Decline,
}

/// How a person settles an uncertain call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Settlement {
    Happened,
    Retry,
    Skip,
}

impl Settlement {
    pub const ALL: [Self; 3] = [Self::Happened, Self::Retry, Self::Skip];
    pub const CHOICES: [&str; 3] = ["Happened", "Retry", "Skip"];
}
