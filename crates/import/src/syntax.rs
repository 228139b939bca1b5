//! Reads and writes the text of an agent's settings: TOML for Codex, and JSON for the others.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use sayso_workflow::document::{Expected, Node, Report};
use sayso_workflow::json;
use serde_json::Value;

use crate::Dialect;

/// The content of `file`, given its text.
pub fn parse(file: &Path, text: &str) -> Result<Value> {
    let name = file.to_string_lossy();
    let opens_servers = |line: &str| line.trim_start_matches(['[', ' ', '\t']).starts_with("mcp_servers");
    if file.extension().is_some_and(|it| it == "toml") || text.lines().any(opens_servers) {
        let mut report = Report::default();
        let root = Node::from_toml(text, &mut report).map(|root| root.to_value(&Expected::default()));
        return report.finish(root).map_err(|mistakes| anyhow!(mistakes.render(&name)));
    }
    json::parse(text).map_err(|mistake| anyhow!(mistake.render(&name)))
}

/// `settings`, as text for the agent's file.
pub fn write(dialect: Dialect, settings: &Value) -> Result<String> {
    if dialect == Dialect::Codex {
        return toml::to_string(settings).context("the servers cannot be written as TOML");
    }
    Ok(format!("{settings:#}"))
}
