//! What a call will do, worked out before a person is asked about it.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use sayso_text::{counted, name_parts, show};
use sayso_workflow::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::TextDiff;

use crate::gate::Gate;

/// The arguments of the file tools that are paths.
pub const PATHS: [&str; 3] = ["path", "from", "to"];

/// Of a diff.
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 300;
/// After this long, a diff is finished roughly. A coding agent's hook waits for it at each write.
const DIFF_TIME: Duration = Duration::from_millis(25);

/// Which files of a folder a search reads.
#[derive(Clone, Debug)]
pub enum Reach {
    /// Those that are neither hidden nor ignored by Git.
    Visible,
    Unignored,
    /// Those with a name that matches this glob, in the folders that Git does not ignore.
    Matching(String),
    /// Through links, too.
    All,
}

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

    fn exists(&self, path: &str) -> bool;

    /// The names in a folder, which is given by its absolute path. There are none if it cannot be read.
    fn names_in(&self, folder: &str) -> Vec<String>;

    /// The files that a search of `folder` reads, by their absolute paths. `None` if there are over `most`.
    fn searched(&self, folder: &str, reach: &Reach, most: usize) -> Option<Vec<String>>;

    /// The files that Git tracks in the repository around `folder`, by their absolute paths. `None` if its index cannot be
    /// understood.
    fn tracked(&self, folder: &str) -> Option<Vec<String>>;

    /// The real path of Sayso's home.
    fn home(&self) -> String;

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
    /// The commands of a command line that has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// A digest of what it was worked out from. If that changes, a yes no longer holds.
    pub basis: String,
}

impl Preview {
    pub fn new(summary: impl Into<String>, basis: String) -> Self {
        Self { summary: summary.into(), basis, ..Self::default() }
    }

    /// A unified diff, with no heading.
    pub fn whole_diff(before: &str, after: &str) -> String {
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
        diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
    }

    /// The change from one text to another. `what` begins the summary.
    pub fn of_change(what: &str, before: &str, after: &str, basis: String) -> Self {
        let whole = Self::whole_diff(before, after);
        let count = |sign| whole.lines().filter(|line| line.starts_with(sign)).count();
        let summary = match (count('-'), count('+')) {
            (0, 0) => format!("{what}, and nothing changes."),
            (gone, new) => format!("{what}: {} removed, {new} added.", counted(gone, "line", "lines")),
        };
        let mut lines: Vec<_> = whole.lines().take(MOST_LINES).map(|line| show::clip(line, LONGEST_LINE)).collect();
        let more = whole.lines().count().saturating_sub(MOST_LINES);
        lines.extend((more > 0).then(|| format!("… and {more} more lines")));
        Self { diff: (!lines.is_empty()).then(|| lines.join("\n")), ..Self::new(summary, basis) }
    }

    /// For a call whose file cannot be seen: the difference between its arguments for an old text and a new one, such as
    /// `oldText` and `newText`, or between those of each item in a list.
    pub(crate) fn of_replacements(args: &Value) -> Option<Self> {
        fn pair(fields: &Value) -> Option<[&str; 2]> {
            let text = |word: &str| {
                let is_named = |name: &str| match &name_parts(name)[..] {
                    [first] => first == word,
                    [first, last] => first == word && sayso_text::among(last, "text string str content"),
                    _ => false,
                };
                fields.as_object()?.iter().find(|(name, _)| is_named(name))?.1.as_str()
            };
            Some([text("old")?, text("new")?])
        }
        let items = args.as_object()?.values().filter_map(Value::as_array).flatten();
        let pairs: Vec<_> = [args].into_iter().chain(items).filter_map(pair).collect();
        let [before, after] = [0, 1].map(|side| String::from_iter(pairs.iter().map(|it| format!("{}\n", it[side]))));
        (!pairs.is_empty()).then(|| Self::of_change("Replaces a text", &before, &after, String::new()))
    }

    /// For a card, on new lines.
    pub fn text(&self, indent: &str) -> String {
        let diff = self.diff.as_ref().map(|diff| show::quote(&show::lines(diff), &format!("{indent}  ")));
        let parts = self.parts.iter().map(|part| format!("\n{indent}  • {}", show::line(part)));
        format!("\n{indent}{}{}{}", show::line(&self.summary), String::from_iter(parts), diff.unwrap_or_default())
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

#[test]
fn an_edit_through_the_gateway_has_a_diff() {
    let edits = json!({ "path": "a", "edits": [{ "oldText": "a\nb", "newText": "a\nc" }] });
    assert_eq!(Preview::of_replacements(&edits).and_then(|it| it.diff).unwrap(), "@@ -1,2 +1,2 @@\n a\n-b\n+c");
    assert_eq!(Preview::of_replacements(&json!({ "old_password": "a", "new_password": "b" })), None);
}
