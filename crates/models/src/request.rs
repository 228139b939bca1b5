//! What is asked of a language model, and what comes back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    /// The longest reply wanted. A reply that reaches it is marked [`Reply::truncated`].
    /// With none, the embedded model only reads the prompt, so that a later one that begins alike is quick.
    pub max_tokens: usize,
    pub shape: Shape,
}

impl Request {
    const DEFAULT_MAX_TOKENS: usize = 512;

    /// One question that wants plain text.
    pub fn new(system: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            system: system.into(),
            messages: vec![Message::user(question)],
            max_tokens: Self::DEFAULT_MAX_TOKENS,
            shape: Shape::Text,
        }
    }

    #[must_use]
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    #[must_use]
    pub fn max_tokens(self, max_tokens: usize) -> Self {
        Self { max_tokens, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub text: String,
    /// The calls that an assistant's message makes, or the one call that a tool's message answers.
    pub calls: Vec<ToolCall>,
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self { role: Role::User, text: text.into(), calls: Vec::new() }
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::calling(text, Vec::new())
    }

    /// An assistant's message that calls tools. One [`Self::result`] follows it for each call, in order.
    pub fn calling(text: impl Into<String>, calls: Vec<ToolCall>) -> Self {
        Self { role: Role::Assistant, text: text.into(), calls }
    }

    pub fn result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { role: Role::Tool, text: text.into(), calls: vec![call.clone()] }
    }
}

/// A tool as a model is told of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolSpec {
    /// Any text. Where a provider limits names, its model changes them on the way out and back.
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

/// A call that a model asks for. The name and the arguments are unchecked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs it with its result. A hosted model's is made up if the provider gives none.
    pub id: String,
    pub name: String,
    /// What the model wrote: a string if that was not JSON.
    pub args: Value,
    /// What a provider wants back with the call, such as Gemini's thought signatures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
}

/// Whether a reply may call tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolChoice {
    #[default]
    Auto,
    /// Like `Auto`, but the embedded model calls even where it thinks words somewhat likelier: it has many ways to begin
    /// them, and most only announce a call.
    Preferred,
    /// It must. A hosted model may still answer in words.
    Required,
    /// It must answer in words. The tools stay in the prompt, which then begins as before.
    Never,
}

/// Who said a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    Tool,
}

/// The form that the reply must take.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Text,
    /// JSON for this schema. A hosted model can still stray from it, so the caller validates.
    Json(Value),
    /// Exactly one of these.
    Choice(Vec<String>),
    /// A run of words copied from `of`, or nothing.
    Span { of: String },
    /// The arguments, as JSON, of one forced tool call. The embedded model treats it as [`Shape::Json`].
    Tool { name: String, description: String, schema: Value },
    /// Prose, or calls of these tools in [`Reply::calls`]. If `among` names some, the embedded model can call only those,
    /// and its prompt stays the same.
    ///
    /// `standing` holds these tools and others, and seldom changes. The embedded model reads it while it is idle, and
    /// from then on has that in its prompt, so that it need read only the messages.
    Calls { tools: Vec<ToolSpec>, choice: ToolChoice, among: Vec<String>, standing: Vec<ToolSpec> },
}

impl Shape {
    pub fn calls(tools: Vec<ToolSpec>, choice: ToolChoice) -> Self {
        Self::Calls { tools, choice, among: Vec::new(), standing: Vec::new() }
    }

    /// Says the shape in words, for a prompt.
    pub(crate) fn instruction(&self) -> Option<String> {
        let json = |schema| format!("Reply with only JSON that fits this JSON Schema:\n{schema}");
        match self {
            Self::Text | Self::Calls { .. } => None,
            Self::Json(schema) => Some(json(schema)),
            Self::Choice(choices) => {
                Some(format!("Reply with exactly one of these, and nothing else:\n{}", choices.join("\n")))
            }
            Self::Span { of } => Some(format!(
                "Reply with only a run of words copied exactly from the text below, or with \"\" if none fits.\n{of}"
            )),
            Self::Tool { name, description, schema } => {
                Some(format!("Give the arguments for the tool `{name}`. {description}\n{}", json(schema)))
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Those read and those written, together.
    pub tokens: u64,
    /// The model was stopped before it had finished.
    pub truncated: bool,
    /// The fallback model, if it answered in place of the main one.
    pub fallback: Option<String>,
    /// Only from the embedded model, and not for prose.
    pub confidence: Option<Confidence>,
}

/// The model's own probabilities, before any grammar. A token that the grammar forced counts as certain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confidence {
    /// That the reply opens with a call, whatever the [`ToolChoice`].
    pub calling: f32,
    /// One for each of [`Reply::calls`].
    pub calls: Vec<CallConfidence>,
    /// Of the whole text, where a grammar shaped it.
    #[serde(default)]
    pub text: f32,
    /// The prompt had the standing tools.
    #[serde(default)]
    pub saw_standing: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallConfidence {
    pub name: f32,
    /// The least likely token of each top-level argument, counting its key and the comma before it.
    pub arguments: BTreeMap<String, f32>,
}
