//! Tool names and call ids in forms that every provider takes.

use sayso_workflow::digest;
use serde_json::json;

use crate::{ToolCall, ToolSpec};

const LONGEST_NAME: usize = 64;
const LONGEST_ID: usize = 40;
/// Mistral takes only ids of nine letters and digits.
const MADE_UP_ID: usize = 9;

/// Each offered tool's own name, and its name on the wire.
pub(super) struct Names(Vec<(String, String)>);

impl Names {
    pub fn new(tools: &[ToolSpec]) -> Self {
        let (mut names, mut taken) = (Vec::new(), std::collections::HashSet::new());
        for tool in tools {
            let mut candidates =
                (1..).map(|n| legal(&tool.name, &if n == 1 { String::new() } else { format!("t{n}_") }));
            names.extend(candidates.find(|name| taken.insert(name.clone())).map(|wire| (tool.name.clone(), wire)));
        }
        Self(names)
    }

    /// An earlier call may name a tool that is not offered now.
    pub fn on_wire(&self, name: &str) -> String {
        self.0.iter().find(|it| it.0 == name).map_or_else(|| legal(name, ""), |it| it.1.clone())
    }

    pub fn own(&self, on_wire: String) -> String {
        self.0.iter().find(|it| it.1 == on_wire).map_or(on_wire, |it| it.0.clone())
    }
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// `prefix`, and as much of the end of `name` as fits. Gemini wants a letter or `_` first.
fn legal(name: &str, prefix: &str) -> String {
    let name: String = name.chars().map(|c| if is_legal(c) { c } else { '_' }).collect();
    let end = |prefix: &str| format!("{prefix}{}", &name[name.len().saturating_sub(LONGEST_NAME - prefix.len())..]);
    Some(end(prefix))
        .filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        .unwrap_or_else(|| end("_"))
}

/// The ids in one conversation.
#[derive(Default)]
pub(super) struct Ids(std::collections::HashSet<String>);

impl Ids {
    /// The call's id, or one made from the call and its place if it has none that is legal and new.
    pub fn claim(&mut self, call: &ToolCall) -> String {
        let is_usable = (1..=LONGEST_ID).contains(&call.id.len()) && call.id.chars().all(is_legal);
        let id = if is_usable && !self.0.contains(&call.id) {
            call.id.clone()
        } else {
            digest::of_json(&json!([self.0.len(), call.name, call.args])).chars().take(MADE_UP_ID).collect()
        };
        self.0.insert(id.clone());
        id
    }
}
