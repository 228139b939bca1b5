//! Codex skips a hook, in silence, until its hash is marked as trusted in `config.toml`. Only Codex knows that hash.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use toml_edit::{DocumentMut, Item, Table, value};

use super::settings;
use crate::hook::Agent;
use crate::input;

const PATIENCE: Duration = Duration::from_secs(15);

pub fn config_file() -> PathBuf {
    Agent::Codex.folder().join("config.toml")
}

/// Sayso's hooks as Codex lists them, each with its `key`, `currentHash` and `trustStatus`.
pub async fn own_hooks() -> Result<Vec<Value>> {
    let mut codex = tokio::process::Command::new(Agent::Codex.program());
    codex.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut codex = codex.spawn().context("`codex` cannot be started")?;
    let (mut input, output) = codex.stdin.take().zip(codex.stdout.take()).context("`codex` has no pipes")?;
    let client = json!({ "clientInfo": { "name": "sayso", "version": env!("CARGO_PKG_VERSION") } });
    let greeting = json!({ "id": 1, "method": "initialize", "params": client });
    let request = json!({ "id": 2, "method": "hooks/list", "params": {} });
    input.write_all(format!("{greeting}\n{}\n{request}\n", json!({ "method": "initialized" })).as_bytes()).await?;
    let mut lines = BufReader::new(output).lines();
    let reply = async {
        while let Some(line) = lines.next_line().await.ok()? {
            let mut message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["id"] == 2 {
                return serde_json::from_value::<Vec<Value>>(message.pointer_mut("/result/data/0/hooks")?.take()).ok();
            }
        }
        None
    };
    let mut hooks =
        tokio::time::timeout(PATIENCE, reply).await.ok().flatten().context("`codex` did not list its hooks")?;
    // A project's own file could name Sayso too, and is not ours to trust.
    let is_ours = |command: &str| settings::is_ours(Agent::Codex, command);
    hooks.retain(|it| it["source"] == "user" && it["command"].as_str().is_some_and(is_ours));
    Ok(hooks)
}

pub async fn is_trusted() -> bool {
    match own_hooks().await {
        Ok(hooks) => hooks
            .iter()
            .any(|it| it["eventName"] == "preToolUse" && it["enabled"] == true && it["trustStatus"] == "trusted"),
        // Without Codex to ask, all that can be seen is that some such hook was trusted once.
        Err(_) => input::read(&config_file()).is_ok_and(|text| text.contains("hooks.json:pre_tool_use:")),
    }
}

/// `config` with `hooks` trusted, or else with nothing said about them.
pub fn edited(config: &str, hooks: &[Value], trusted: bool) -> Result<String> {
    let mut document: DocumentMut = config.parse()?;
    let implicit = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    let all =
        document.entry("hooks").or_insert_with(implicit).as_table_like_mut().context("its `hooks` is no table")?;
    let state =
        all.entry("state").or_insert_with(implicit).as_table_like_mut().context("its `hooks.state` is no table")?;
    for (key, hash) in hooks.iter().filter_map(|it| it["key"].as_str().zip(it["currentHash"].as_str())) {
        state.remove(key);
        if trusted {
            let mut own = Table::new();
            own.insert("trusted_hash", value(hash));
            state.insert(key, Item::Table(own));
        }
    }
    Ok(document.to_string())
}
