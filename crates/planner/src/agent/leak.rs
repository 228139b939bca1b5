//! A look-up can leak what was read, through its arguments. This tells which ones must ask.

use sayso_text::{Kind, name_parts};
use sayso_workflow::agent::{CallResult, Task};
use sayso_workflow::tool::Tool;
use sayso_workflow::{Provenance, agent};
use serde_json::Value;

use super::evidence::Evidence;
use super::values::{Leaf, leaves};

/// The built-in tools whose arguments go nowhere else. Nothing is known of where a server sends its own.
const LOCAL: [&str; 3] = ["files", "system", "time"];
/// A limit or a page number carries next to nothing.
const SMALL_NUMBER: u64 = 100;

/// Whether a look-up must ask. It need not if it stays on this machine, or all its text is the person's, or nothing
/// has been read from any other source. A URL is another source by itself.
pub(super) fn may_leak(tool: &Tool, args: &Value, task: &Task, evidence: &Evidence, workspace: &str) -> bool {
    let server = Tool::server_of(&tool.name);
    if LOCAL.contains(&server) {
        return false;
    }
    let is_theirs = |text: &str| name_parts(text).iter().all(|word| evidence.words.has(word) || evidence.spells(word));
    let is_harmless = |leaf: &Leaf<'_>| {
        // The name of a field that the schema does not have is text too.
        (!leaf.schema.is_null() || is_theirs(leaf.name))
            && (leaf.is_listed()
                || leaf.value == workspace
                || leaf.value.as_u64().is_some_and(|number| number <= SMALL_NUMBER)
                || evidence.origin(leaf.value) == Provenance::Words && !carries_a_time(leaf)
                || leaf.kind() != Kind::Url && leaf.value.as_str().is_some_and(is_theirs))
    };
    let foreign: Vec<_> = leaves(args, &tool.input_schema).into_iter().filter(|leaf| !is_harmless(leaf)).collect();
    let goes_elsewhere = foreign.iter().any(|leaf| leaf.kind() == Kind::Url);
    let is_other_source = |name: &str| {
        let is_public = name.starts_with("time.") || name == "system.calculate" || super::tools::is_own(name);
        !is_public && (goes_elsewhere || Tool::server_of(name) != server)
    };
    let mut made = agent::calls(&task.earlier).chain(agent::calls(&task.so_far));
    let has_read = made.any(|(call, result)| !matches!(result, CallResult::NotMade(_)) && is_other_source(&call.tool));
    let was_given = task.quoted.is_some() || task.waiting.is_some() || task.source > Some(Provenance::Words);
    !foreign.is_empty() && (has_read || was_given)
}

/// A date counts as the person's by its day alone, but seconds and their fractions could hold anything.
fn carries_a_time(leaf: &Leaf<'_>) -> bool {
    let seconds =
        leaf.value.as_str().filter(|text| super::evidence::day_of(text).is_some()).and_then(|it| it.get(16..));
    seconds.is_some_and(|seconds| seconds.contains(|c: char| c.is_ascii_digit() && c != '0') && seconds != ":59")
}
