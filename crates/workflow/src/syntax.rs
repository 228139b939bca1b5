//! The keys and bounds of the language, shared by the checker and the schema for editors.

pub(super) const WORKFLOW_KEYS: [&str; 6] = ["name", "description", "inputs", "steps", "outputs", "limits"];
pub(super) const LIMIT_KEYS: [&str; 3] = ["steps", "time", "tokens"];
pub(super) const RETRY_KEYS: [&str; 2] = ["attempts", "backoff"];
pub(super) const VERDICT_KEYS: [&str; 2] = ["ask", "over"];
/// The keys that every step may have.
pub(super) const COMMON_KEYS: [&str; 5] = ["id", "description", "if", "needs", "on_error"];
/// What `inputs.NAME` may be in place of a whole schema.
pub(super) const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

pub const MOST_OPTIONS: usize = 10;
pub(super) const MOST_ATTEMPTS: u64 = 100;
pub(super) const MOST_AGENT_CALLS: u64 = 200;
pub(super) const MOST_CONCURRENCY: u64 = 1000;
pub(super) const MOST_ROUNDS: u64 = 10_000;

/// A kind of step: the key that makes a step one, and the other keys that it may then have.
pub(super) struct Kind {
    pub key: &'static str,
    pub options: &'static [&'static str],
    /// Whether it can be the body of a `for_each`, written in the same step.
    pub inline: bool,
}

/// `for_each` is first, since it is the kind of any step that has it.
pub(super) const KINDS: [Kind; 14] = [
    Kind { key: "for_each", options: &["as", "concurrency", "steps"], inline: false },
    Kind { key: "tool", options: &["args", "context", "timeout", "retry"], inline: true },
    Kind { key: "prompt", options: &["over", "schema", "timeout", "retry"], inline: true },
    Kind { key: "agent", options: &["tools", "calls", "schema", "timeout", "retry"], inline: true },
    Kind { key: "set", options: &[], inline: true },
    Kind { key: "clarify", options: &["lookups", "guess"], inline: true },
    Kind {
        key: "tighten",
        options: &["instructions", "dictated", "fills", "into", "args", "timeout", "retry"],
        inline: true,
    },
    Kind { key: "workflow", options: &["input"], inline: true },
    Kind { key: "check", options: &["message", "timeout", "retry"], inline: false },
    Kind { key: "wait", options: &[], inline: false },
    Kind { key: "ask", options: &["options", "free_text", "timeout"], inline: false },
    Kind { key: "then", options: &["else"], inline: false },
    Kind { key: "join", options: &["need"], inline: false },
    Kind { key: "repeat", options: &["until", "steps"], inline: false },
];

impl Kind {
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        [self.key].into_iter().chain(self.options.iter().copied())
    }
}
