//! What the loop of an `agent` step is given, and what its model can do in one round.
//!
//! These are stored in journals and in conversations: add fields, but never rename one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Provenance;

/// How many calls a step may make unless it says otherwise.
pub const USUAL_CALLS: usize = 20;
/// How often the person is asked about one request.
pub const MOST_QUESTIONS: usize = 3;

/// The loop's own tools about schedules. Chat turns a call of one into a card.
pub const REMIND: &str = "time.remind";
pub const SCHEDULE: &str = "time.schedule";
pub const CHANGE_SCHEDULE: &str = "time.change_schedule";
pub const CANCEL_SCHEDULE: &str = "time.cancel_schedule";
/// The loop's own tool for a question about what Sayso did. Chat answers a call of it from the record.
pub const HISTORY: &str = "system.history";

/// A request, and all that has happened around it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub request: String,
    /// Where the request's own text came from, if not from the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Provenance>,
    /// Globs over the tools that may be used. With none, all may.
    pub tools: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<usize>,
    /// What the answer must fit, if it is to be a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    pub effects: Effects,
    /// When it was asked, with the offset. It stays the same from round to round, as the prompt then does.
    pub now: String,
    /// An outline of the workspace, for the same reason. Without one, it is read anew for each round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// Text that the person quoted or forwarded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quoted: Option<String>,
    /// The text of a card that waits for the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
    /// What the person has told Sayso to remember, such as their address.
    pub facts: BTreeMap<String, String>,
    /// The id and the description of each of the person's schedules, if the loop may propose to change them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedules: Option<Vec<(String, String)>>,
    /// Look-ups that an exact phrase names. They are the first round, and need no model.
    pub look_first: Vec<Call>,
    /// Their results are the whole answer.
    pub look_only: bool,
    /// The calls that the person approved when they last used these words. If they pass the checks, they need no model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub precedent: Vec<Call>,
    /// The conversation before this request.
    pub earlier: Vec<Entry>,
    /// What has come of this request.
    pub so_far: Vec<Entry>,
}

/// What becomes of the calls with effects that the model asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effects {
    /// They are steps of this run, and the gate holds them. A question is a prompt of the run, too.
    #[default]
    Gated,
    /// The step ends with them as a [`Move::Plan`].
    Proposed,
    /// The same, but only for tools that seem to look something up, and that the owner has not trusted to.
    LookupsProposed,
    Never,
}

/// One thing that was said or done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The person's words.
    Said(String),
    Asked(String),
    Answered(String),
    Calls(Vec<(Call, CallResult)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    Output(Value),
    Error(String),
    /// The call did not reach its tool, for this reason.
    NotMade(String),
}

/// A call that has passed the loop's checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub tool: String,
    pub args: Value,
    /// The arguments that are not in the person's words.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, Provenance>,
    /// It could carry what was read elsewhere off this machine, so it asks whatever the rules allow.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_leak: bool,
    /// It looks at files that the model was about to act on unseen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub precedes_change: bool,
    /// Set if the loop dealt with it itself, so that there is nothing to call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<CallResult>,
    /// What the model's provider wants back with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
}

/// What one round comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    /// Calls to make side by side.
    Look(Vec<Call>),
    /// Calls to make one after another, what they leave out of the request, and what else code has to say.
    Plan {
        calls: Vec<Call>,
        left_out: Vec<String>,
        notes: Vec<String>,
    },
    Ask(String),
    Answer(Answer),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The model's words, without the claims that the record does not back, or a value that fits the schema.
    pub value: Value,
    /// A claim was withheld.
    pub corrected: bool,
    /// It states something that no tool confirmed.
    pub unverified: bool,
    /// What code has to say about it.
    pub notes: Vec<String>,
}

impl Task {
    /// How many more calls may be made.
    pub fn calls_left(&self) -> usize {
        self.calls.unwrap_or(USUAL_CALLS).saturating_sub(calls(&self.so_far).count())
    }

    pub fn may_ask(&self) -> bool {
        self.so_far.iter().filter(|entry| matches!(entry, Entry::Asked(_))).count() < MOST_QUESTIONS
    }
}

/// Every call among `entries`, with what came of it.
pub fn calls(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &(Call, CallResult)> {
    entries.iter().flat_map(|entry| match entry {
        Entry::Calls(calls) => calls.as_slice(),
        _ => &[],
    })
}

/// An id for the step of each call, made from its tool's name.
pub fn step_ids<'a>(calls: impl IntoIterator<Item = &'a Call>, numbered: fn(&str, usize) -> String) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    for call in calls {
        let name = call.tool.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name };
        let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| numbered(&name, number)));
        ids.extend(candidates.find(|id| !ids.contains(id)));
    }
    ids
}
