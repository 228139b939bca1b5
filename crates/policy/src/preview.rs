//! What a call will do, worked out before a person is asked about it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use sayso_text::show;
use sayso_workflow::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::gate::Gate;

/// The arguments of the file tools that are paths.
pub const PATHS: [&str; 3] = ["path", "from", "to"];

/// What the gate may know of this machine. Nothing here changes anything.
pub trait Disk: Debug + Send + Sync {
    /// The arguments of a file tool with each path as the tool will take it: below the workspace, with links followed,
    /// and with a `/` after a folder. `None` if the tool will refuse one.
    fn resolve(&self, workspace: &str, tool: &str, args: &Value) -> Option<Value>;

    /// The path of every file in a folder, unless there are too many.
    fn files_in(&self, workspace: &str, folder: &str) -> Option<Vec<String>>;

    /// What a file tool with effects would change now, or why it could only fail. Unless `may_quote`, neither has any
    /// of the file's text.
    fn preview(&self, workspace: &str, tool: &str, args: &Value, may_quote: bool) -> Result<Preview, String>;

    /// An absolute path, with the links followed that this machine has.
    fn real_path(&self, path: &str) -> String;

    /// Whether this system can confine a command.
    fn can_confine(&self) -> bool;
}

/// It is stored with an approval: add fields, but never rename one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Preview {
    /// One sentence, with none of a file's text.
    pub summary: String,
    /// The lines that change, as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// A digest of what it was worked out from. If that changes, a yes no longer holds.
    pub basis: String,
}

impl Preview {
    /// For a card, on new lines.
    pub fn text(&self, indent: &str) -> String {
        let diff = self.diff.as_ref().map(|diff| show::quote(&show::lines(diff), &format!("{indent}  ")));
        format!("\n{indent}{}{}", show::line(&self.summary), diff.unwrap_or_default())
    }

    /// The digest of a call that was shown with this preview.
    pub fn bind(&self, call: &str) -> String {
        digest::of_json(&json!([call, self.basis]))
    }
}

/// Previews calls that will be made one after another. There is none for a file that an earlier one changes.
#[derive(Default)]
pub struct Sequence(BTreeSet<String>);

impl Sequence {
    /// `is_owners_code` is as for [`Gate::confines`].
    pub fn preview(
        &mut self,
        gate: &Gate<'_>,
        tool: &str,
        args: &Value,
        is_owners_code: bool,
    ) -> Option<Result<Preview, String>> {
        let preview = gate.preview(tool, args, is_owners_code)?;
        let resolved = gate.resolved(tool, args);
        let paths = PATHS.iter().filter_map(|name| resolved[name].as_str()).filter(|_| tool.starts_with("files."));
        let paths: Vec<_> = paths.map(|path| format!("{}/", path.trim_end_matches('/'))).collect();
        let is_touched = |path: &String| {
            path.match_indices('/').any(|(at, _)| self.0.contains(&path[..=at]))
                || self.0.range(path.clone()..).next().is_some_and(|it| it.starts_with(path))
        };
        let depends = paths.iter().any(is_touched);
        self.0.extend(paths);
        (!depends).then_some(preview)
    }
}
