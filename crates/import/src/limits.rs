//! An agent's own limits on tools. They stay with the agent, and still match, since the gateway renames no tool.

use serde_json::Value;

use crate::Dialect;

/// The limits that stand in a server's entry.
pub(crate) const KEYS: [&str; 5] = ["enabled_tools", "disabled_tools", "includeTools", "excludeTools", "disabledTools"];

/// What the owner should know about the limit that `key` sets.
pub(crate) fn note(key: &str) -> String {
    format!("`{key}` is not carried over, so only the agent applies it; write a rule to have Sayso enforce it")
}

/// A note for each limit that `root` sets outside the entries.
pub(crate) fn notes_on_file(dialect: Dialect, root: &Value) -> Vec<String> {
    let paths: &[&str] = match dialect {
        Dialect::Common => &["permissions.deny"],
        Dialect::Codex | Dialect::Windsurf => &[],
        Dialect::Gemini => &["tools.core", "tools.exclude", "coreTools", "excludeTools"],
        Dialect::Zed => &["agent.profiles.*.context_servers", "agent.tool_permissions"],
        Dialect::Opencode => &["tools", "permission", "permissions", "agent.*.tools", "agent.*.permission"],
    };
    paths.iter().copied().filter(|path| is_given(root, &Vec::from_iter(path.split('.')))).map(note).collect()
}

fn is_given(value: &Value, keys: &[&str]) -> bool {
    match keys {
        [] => !value.is_null(),
        ["*", rest @ ..] => value.as_object().is_some_and(|all| all.values().any(|it| is_given(it, rest))),
        [key, rest @ ..] => is_given(&value[*key], rest),
    }
}
