//! A coding agent's own tools, as the gate sees them through the agent's hook. Sayso only permits such a call, and the
//! agent makes it.

mod paths;
mod session;
mod shown;

use sayso_text::counted;
use sayso_workflow::shell;
use sayso_workflow::tool::{Impact, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::paths::is_secret;
use super::{Gate, NO_RULE, Ruling, Verdict, unruled};
use crate::preview::Preview;

pub const SHELL: &str = "coding_agent.shell";
pub const READ: &str = "coding_agent.read";
pub const WRITE: &str = "coding_agent.write";
pub const EDIT: &str = "coding_agent.edit";
pub const FETCH: &str = "coding_agent.fetch";
pub const OTHER: &str = "coding_agent.other";

/// What a hook says of the agent that makes a call. It is stored with a run: add fields, but never rename one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hook {
    /// As people know it, such as `Claude Code`.
    pub agent: String,
    pub session: Option<String>,
    /// What `~` means to the agent.
    pub home: String,
    /// The files and folders that hold the hook's settings and token.
    pub guarded: Vec<String>,
    /// The change to a file. Only the hook can read that file, which may be on another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

/// To permit a call twice does no more than to permit it once, so none of these is ever uncertain.
pub fn tools() -> [Tool; 6] {
    let (text, flag) = (json!({ "type": "string" }), json!({ "type": "boolean" }));
    let paths = json!({ "type": ["string", "array"], "items": text, "minItems": 1 });
    let tool = |name, about, required: &str, properties: Value| {
        let schema = json!({ "type": "object", "properties": properties, "required": [required], "additionalProperties": false });
        Tool::new(name, about, schema, if name == READ { Impact::Lookup } else { Impact::Idempotent })
    };
    let edit =
        json!({ "path": paths, "old": text, "new": text, "all": flag, "edits": { "type": "array" }, "patch": text });
    [
        tool(SHELL, "Run a command.", "command", json!({ "command": text, "cwd": text, "unsandboxed": flag })),
        tool(READ, "Read, list or search files.", "path", json!({ "path": text, "pattern": text, "glob": text })),
        tool(WRITE, "Write a whole file.", "path", json!({ "path": text, "content": text })),
        tool(EDIT, "Change files.", "path", edit),
        tool(FETCH, "Fetch a web page.", "url", json!({ "url": text })),
        tool(OTHER, "Use any other tool.", "name", json!({ "name": text, "input": {} })),
    ]
}

impl<'a> Gate<'a> {
    /// For a call that a coding agent's hook brings. Its project is the gate's workspace.
    #[must_use]
    pub fn hooked(self, hook: &'a Hook) -> Self {
        Self { hook: Some(hook), ..self }
    }

    pub(super) fn default_for_a_coding_agent(&self, tool: &str, args: &Value) -> Ruling {
        match tool {
            READ if self.stays_in_project(tool, args) => unruled(Verdict::Allow, "it reads in the project"),
            READ => unruled(Verdict::Ask, "it reads outside the project, or what may be a secret"),
            _ => unruled(Verdict::Ask, NO_RULE),
        }
    }

    pub(super) fn preview_for_a_coding_agent(&self, tool: &str, args: &Value) -> Option<Preview> {
        if tool != SHELL {
            // A person's edit has made the hook's preview stale.
            let own = self.hook.and_then(|hook| hook.preview.clone()).filter(|_| self.editor.is_none());
            return own.or_else(|| Preview::of_replacements(args));
        }
        let Some(line) = shell::parse(args["command"].as_str()?) else {
            return Some(Preview::new("Its command line cannot be taken apart, so read all of it.", String::new()));
        };
        let part = |it: &shell::Command| {
            let files = Some(shell::spell(it.redirections())).filter(|it| !it.is_empty());
            let files = files.map(|it| format!(" (redirected to or from {it})")).unwrap_or_default();
            format!("{}{files}", shell::spell(it.assignments.iter().chain(&it.words)))
        };
        let parts: Vec<_> = line.commands.iter().map(part).collect();
        let summary = format!("It runs {}:", counted(parts.len(), "command", "commands"));
        (parts.len() > 1 || line.has_more).then(|| Preview { parts, ..Preview::new(summary, String::new()) })
    }
}
