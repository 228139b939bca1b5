//! What surfaces send in and get back.

use std::collections::BTreeMap;

use sayso_policy::preview::Preview;
use sayso_workflow::Provenance;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::id::{PromptId, RunId};
use crate::prompt::{Approval, Question};
use crate::status::Status;

/// One turn's input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// The person's own words, and nothing else.
    pub message: String,
    /// Quoted or forwarded text. It is material for an answer, never a request or a yes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quoted: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The prompt that a button belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<PromptId>,
    /// The sequence number of the last event that had been shown when the words were written. A typed yes can be about
    /// nothing later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<u64>,
    /// The words are a transcript. They may have been misheard, so they never approve a call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spoken: bool,
    #[serde(default)]
    pub skip_plan: bool,
    #[serde(default)]
    pub force_plan: bool,
}

/// The path that a turn took.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    Social,
    Answer,
    Work,
    Reply,
    Command,
}

impl Lane {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Social => "social",
            Self::Answer => "answer",
            Self::Work => "work",
            Self::Reply => "reply",
            Self::Command => "command",
        }
    }
}

/// One turn's result, with what it really ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub conversation: String,
    pub lane: Lane,
    pub model_calls: u32,
    pub tool_calls: u32,
    /// What its model calls read and wrote.
    #[serde(default)]
    pub tokens: u64,
    pub events: Vec<Event>,
}

/// Something to show once: as a card built from `body`, or as `text`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[serde(flatten)]
    pub body: Body,
    pub text: String,
    /// What a chat service gets in place of `text`, if that shows something private or a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub public_text: Option<String>,
    /// The labels of its buttons. Sending a label as a message does what the button does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
}

/// An event's data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    Message {
        source: Source,
    },
    Plan(PlanCard),
    Question(Question),
    Approval(Approval),
    Run {
        id: RunId,
        status: Status,
    },
    /// The person's own words. They are kept as history, and never sent back in a turn.
    Said,
}

/// Whose words a message holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Written by code, from stored state.
    Record,
    Model,
}

/// A plan that waits for `run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanCard {
    pub id: PromptId,
    pub sentence: String,
    pub steps: Vec<PlanStep>,
    /// The folder that the plan works in, if any of its calls does.
    pub workspace: Option<String>,
    /// What the planner assumed.
    pub assumptions: Vec<String>,
    /// The parts of the request that the plan leaves out, each with the reason.
    pub left_out: Vec<String>,
    /// What to look at twice, such as a recipient that came from a result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// When the plan would fire, in words, if it is to be scheduled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
}

/// One step of a [`PlanCard`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanStep {
    pub id: String,
    /// The key that gives the step its kind: `tool`, `prompt`, `set` and so on.
    pub kind: String,
    pub tool: Option<String>,
    pub args: Value,
    /// `args` with each expression said in words, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args_in_words: Option<Value>,
    /// What the call would do as things stand, if its arguments are final.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    pub needs: Vec<String>,
    /// Whether the call will wait for a person, or may, depending on its final arguments.
    pub gated: bool,
    /// The reason, if the rules deny the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied: Option<String>,
    /// The arguments that come from a tool or a model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, Provenance>,
    /// Where each argument of a call came from.
    #[serde(default)]
    pub origins: BTreeMap<String, Provenance>,
}

impl Event {
    pub fn new(body: Body, text: impl Into<String>) -> Self {
        Self { body, text: text.into(), public_text: None, choices: Vec::new() }
    }

    /// A message in code's own words.
    pub fn record(text: impl Into<String>) -> Self {
        Self::new(Body::Message { source: Source::Record }, text)
    }

    /// A message in a model's words.
    pub fn model(text: impl Into<String>) -> Self {
        Self::new(Body::Message { source: Source::Model }, text)
    }

    #[must_use]
    pub fn in_public(self, text: Option<String>) -> Self {
        Self { public_text: text.filter(|it| *it != self.text), ..self }
    }

    #[must_use]
    pub fn offering<S: ToString>(mut self, choices: impl IntoIterator<Item = S>) -> Self {
        self.choices = choices.into_iter().map(|choice| choice.to_string()).collect();
        self
    }

    /// The prompt that this event shows.
    pub fn prompt(&self) -> Option<&PromptId> {
        match &self.body {
            Body::Plan(plan) => Some(&plan.id),
            Body::Question(question) => Some(&question.id),
            Body::Approval(approval) => Some(&approval.id),
            Body::Message { .. } | Body::Run { .. } | Body::Said => None,
        }
    }
}
