//! Tells whose format a settings file is in, and where that format lists its servers.

use std::path::Path;

use serde_json::{Map, Value};

/// How an agent writes its servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What Claude, Cursor and VS Code share.
    Common,
    Codex,
    Gemini,
    Windsurf,
    Zed,
    Opencode,
}

/// The endings of paths that settle the dialect.
const NAMES: [(&str, Dialect); 11] = [
    ("mcp.json", Dialect::Common),
    (".mcp.json", Dialect::Common),
    (".claude.json", Dialect::Common),
    ("claude_desktop_config.json", Dialect::Common),
    ("config.toml", Dialect::Codex),
    (".gemini/settings.json", Dialect::Gemini),
    ("windsurf/mcp_config.json", Dialect::Windsurf),
    ("zed/settings.json", Dialect::Zed),
    (".zed/settings.json", Dialect::Zed),
    ("opencode.json", Dialect::Opencode),
    ("opencode.jsonc", Dialect::Opencode),
];

impl Dialect {
    /// By the file's name or, as for a copy or standard input, by keys that only one agent uses.
    pub(crate) fn of(file: &Path, root: &Value) -> Self {
        if let Some((_, dialect)) = NAMES.into_iter().find(|(name, _)| file.ends_with(name)) {
            return dialect;
        }
        let has = |key: &str| entries(&root["mcpServers"]).any(|it| it.get(key).is_some());
        let mut under_mcp = entries(&root["mcp"]).chain(entries(&root["mcp"]["servers"]));
        if root.get("mcp_servers").is_some() && file.extension().is_none_or(|it| it != "json") {
            Self::Codex
        } else if root.get("context_servers").is_some() {
            Self::Zed
        } else if under_mcp.any(|it| it["type"] == "local" || it["type"] == "remote") {
            Self::Opencode
        } else if has("httpUrl") {
            Self::Gemini
        } else if has("serverUrl") {
            Self::Windsurf
        } else {
            Self::Common
        }
    }

    /// A short name for the agent, if only one writes this dialect.
    pub fn agent(self) -> Option<&'static str> {
        match self {
            Self::Common => None,
            Self::Codex => Some("codex"),
            Self::Gemini => Some("gemini"),
            Self::Windsurf => Some("windsurf"),
            Self::Zed => Some("zed"),
            Self::Opencode => Some("opencode"),
        }
    }

    /// The keys that lead to each list of servers. A list comes before those inside it.
    pub(crate) fn lists(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Common => &[&["mcpServers"], &["servers"], &["mcp", "servers"]],
            Self::Codex => &[&["mcp_servers"]],
            Self::Gemini | Self::Windsurf => &[&["mcpServers"]],
            Self::Zed => &[&["context_servers"]],
            Self::Opencode => &[&["mcp"], &["mcp", "servers"]],
        }
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_object().into_iter().flat_map(Map::values)
}
