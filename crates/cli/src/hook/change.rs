//! What a write or an edit would do to its file, for the card.

use std::io::ErrorKind;
use std::path::Path;

use sayso_engine::gateway::AgentCall;
use sayso_policy::gate::coding_agent::{EDIT, WRITE, is_secret};
use sayso_policy::preview::Preview;
use sayso_text::counted;
use sayso_workflow::digest;
use serde_json::Value;

const LARGEST_FILE: u64 = 1 << 20;

/// A call's file as it is now.
#[derive(PartialEq)]
pub enum Original {
    Missing,
    Text(String),
    /// It may be a secret, which must not reach a card, or it is too large or no text.
    NotShown,
}

impl Original {
    pub fn read(call: &AgentCall) -> Option<Self> {
        let path = call.args["path"].as_str().filter(|_| [WRITE, EDIT].contains(&call.tool.as_str()))?;
        Some(match Path::new(path).metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Missing,
            Ok(found) if found.is_file() && found.len() <= LARGEST_FILE && !is_secret(shown(call, path)) => {
                let text = std::fs::read(path).ok().and_then(|bytes| sayso_text::decode(&bytes).ok());
                text.map_or(Self::NotShown, Self::Text)
            }
            _ => Self::NotShown,
        })
    }

    /// With `None`, the card has the difference between the arguments themselves.
    pub fn preview(&self, call: &AgentCall) -> Option<Preview> {
        let (args, path) = (&call.args, shown(call, call.args["path"].as_str()?));
        let change = |what: String, before: &str, after: &str| {
            Preview::of_change(&what, before, after, digest::of_bytes(before.as_bytes()))
        };
        let plain = |summary: String| Preview::new(summary, String::new());
        Some(match (self, args["content"].as_str()) {
            (Self::Missing, Some(new)) => {
                plain(format!("Creates {path}, a new file of {}.", counted(new.lines().count(), "line", "lines")))
            }
            (Self::NotShown, Some(_)) => {
                plain(format!("Replaces all of {path}, which exists. Its lines are not shown."))
            }
            (Self::Text(old), Some(new)) => change(format!("Replaces all of {path}, which exists"), old, new),
            (Self::Text(old), None) => {
                let edits = args["edits"].as_array().map_or(std::slice::from_ref(args), Vec::as_slice);
                change(format!("Changes {path}"), old, &edits.iter().try_fold(old.clone(), replaced)?)
            }
            (Self::Missing | Self::NotShown, None) => return None,
        })
    }
}

fn shown<'a>(call: &AgentCall, path: &'a str) -> &'a str {
    path.strip_prefix(&call.project).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

fn replaced(text: String, edit: &Value) -> Option<String> {
    let given = |own: &str, theirs: &str| edit.get(own).or(edit.get(theirs));
    let (old, new) = (given("old", "old_string")?.as_str()?, given("new", "new_string")?.as_str()?);
    let count = if given("all", "replace_all").is_some_and(|it| it == true) { usize::MAX } else { 1 };
    (!old.is_empty() && text.contains(old)).then(|| text.replacen(old, new, count))
}
