//! The providers' wire formats. Each turns a [`Prompt`] into a request, and reads replies into an [`Answer`].
//!
//! A whole reply and a piece of a streamed one are read by the same function.

mod anthropic;
mod gemini;
mod ollama;
mod openai;

use serde_json::Value;

use super::Endpoint;
use super::prompt::Prompt;

pub(super) struct Wire {
    /// The path under the base address, and the body.
    pub request: fn(&Prompt, &Endpoint) -> (String, Value),
    /// `None` if the JSON is not in this format.
    pub read: fn(&Value, &mut Answer) -> Option<()>,
    /// The header that carries the key, and what precedes the key in it.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
}

pub(super) const ANTHROPIC: Wire = anthropic::WIRE;
pub(super) const GEMINI: Wire = gemini::WIRE;
pub(super) const OLLAMA: Wire = ollama::WIRE;
pub(super) const OPENAI: Wire = openai::WIRE;

const BEARER: (&str, &str) = ("authorization", "Bearer ");

/// What a server has sent so far, before it is held to the request's shape.
#[derive(Default)]
pub(super) struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    /// What the provider wants back with this reply's calls, such as signed reasoning.
    pub keepsakes: Vec<Value>,
    /// The size of the model's reasoning and of its calls.
    pub hidden_bytes: usize,
    pub has_reasoned: bool,
    pub tokens_read: u64,
    pub tokens_written: u64,
    pub stop: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Finished,
    /// It reached the limit on tokens.
    Cut,
    /// With the provider's word for why.
    Declined(String),
}

#[derive(Default)]
pub(super) struct Call {
    /// How a stream refers to it.
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub args: String,
}

impl Answer {
    pub fn bytes(&self) -> usize {
        self.text.len() + self.hidden_bytes
    }

    fn say(&mut self, text: &Value) {
        self.text.push_str(string(text));
    }

    fn reason(&mut self, text: &Value) {
        self.hidden_bytes += string(text).len();
        self.has_reasoned |= !string(text).is_empty();
    }

    /// Adds a call, or a piece of one. A piece with a new name or id starts a call, since some servers number every
    /// call 0 and some number none.
    fn call(&mut self, index: &Value, id: &Value, name: &Value, args: &Value) {
        let (index, id, name) = (index.as_u64(), string(id), string(name));
        let args = match args {
            Value::Null => String::new(),
            Value::String(piece) => piece.clone(),
            whole => whole.to_string(),
        };
        self.hidden_bytes += 1 + id.len() + name.len() + args.len();
        let open = self.calls.iter_mut().rev().take(MOST_OPEN_CALLS).find(|call| call.index == index);
        match open.filter(|call| name.is_empty() || (index.is_some() && !id.is_empty() && call.id == id)) {
            Some(call) => call.args.push_str(&args),
            None => self.calls.push(Call { index, id: id.into(), name: name.into(), args }),
        }
    }

    /// A later count replaces an earlier one.
    fn count(&mut self, read: &[&Value], written: &[&Value]) {
        let sum = |parts: &[&Value]| parts.iter().filter_map(|part| part.as_u64()).fold(0, u64::saturating_add);
        self.tokens_read = self.tokens_read.max(sum(read));
        self.tokens_written = self.tokens_written.max(sum(written));
    }

    fn stop(&mut self, reason: &Value) {
        self.stop = Some(match string(reason) {
            "" => return,
            "length" | "max_tokens" | "MAX_TOKENS" | "model_length" | "model_context_window_exceeded" => Stop::Cut,
            reason @ ("content_filter" | "refusal" | "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT"
            | "SPII") => Stop::Declined(reason.into()),
            _ => Stop::Finished,
        });
    }
}

/// How far back a piece of a call is looked for.
const MOST_OPEN_CALLS: usize = 128;

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to the string at `key` of an object.
fn append(object: Option<&mut Value>, key: &str, piece: &Value) {
    if let Some(Value::String(text)) = object.and_then(|object| object.get_mut(key)) {
        text.push_str(string(piece));
    }
}

/// One message for each run of parts with the same role, as `{"role": role, key: parts}`.
fn grouped(parts: impl Iterator<Item = (&'static str, Vec<Value>)>, key: &str) -> Vec<Value> {
    let mut groups: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, parts) in parts {
        match groups.last_mut() {
            Some(last) if last.0 == role => last.1.extend(parts),
            _ => groups.push((role, parts)),
        }
    }
    groups.into_iter().map(|(role, parts)| serde_json::json!({ "role": role, key: parts })).collect()
}

/// A request's body without the fields that it has no value for.
fn without_nulls(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}
