//! Sayso's entries among an agent's hooks. Everything else in the file stays as it was written, comments included.

use std::time::Duration;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use crate::hook::Agent;
use crate::input;

/// The agent waits this much longer than the hook, so that the denial comes first.
const MARGIN: Duration = Duration::from_secs(15);
/// Runs if the hook cannot even start. Every agent refuses a call on exit code 2 with a reason.
const OR_REFUSE: &str = " || { echo 'The Sayso hook could not run, so this call is denied.' >&2; exit 2; }";

/// The events that ask, and those that only tell.
fn events(agent: Agent) -> [&'static [&'static str]; 2] {
    match agent {
        Agent::ClaudeCode => [&["PreToolUse"], &["PostToolUse", "PostToolUseFailure", "SessionEnd"]],
        Agent::Codex => [&["PreToolUse"], &["PostToolUse", "SessionEnd"]],
        Agent::Gemini => [&["BeforeTool"], &["AfterTool", "SessionEnd"]],
        Agent::Cursor => [
            &["beforeShellExecution", "beforeMCPExecution", "preToolUse"],
            &["postToolUse", "postToolUseFailure", "sessionEnd"],
        ],
    }
}

pub fn is_ours(agent: Agent, command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    matches!(&words[..], [program, hook, key, ..] if program.contains("sayso") && hook == "hook" && key == agent.key())
}

/// The command that the agent runs before each call, if that is Sayso's.
pub fn installed_command(agent: Agent) -> Option<String> {
    let settings = input::read_json(&agent.hooks_file()).ok()?;
    let of_event = |event: &&str| {
        let entries = settings["hooks"][event].as_array()?.iter();
        let is_for_all = |entry: &&Value| {
            agent == Agent::Cursor || matches!(entry["matcher"].as_str(), None | Some("" | "*" | ".*"))
        };
        let mut handlers = entries
            .filter(is_for_all)
            .flat_map(|it| it["hooks"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        handlers.find_map(|it| it["command"].as_str().filter(|command| is_ours(agent, command))).map(String::from)
    };
    events(agent)[0].iter().map(of_event).collect::<Option<Vec<_>>>()?.pop()
}

fn entry(agent: Agent, event: &str, command: &str, wait: Option<Duration>) -> Value {
    let mut handler = json!({ "type": "command", "command": command });
    if let Some(wait) = wait {
        handler["command"] = format!("{command}{OR_REFUSE}").into();
        handler["timeout"] = ((wait + MARGIN).as_secs() * if agent == Agent::Gemini { 1000 } else { 1 }).into();
        match agent {
            Agent::ClaudeCode => handler["onFailure"] = "block".into(),
            Agent::Cursor => handler["failClosed"] = true.into(),
            Agent::Codex | Agent::Gemini => {}
        }
    }
    if agent != Agent::Cursor {
        return json!({ "hooks": [handler] });
    }
    if event == "preToolUse" {
        // These two have events of their own.
        handler["matcher"] = "^(?!Shell$|MCP:)".into();
    }
    handler
}

/// `text` without Sayso's entries, and with new ones if a command and its wait are given.
pub fn edited(agent: Agent, text: &str, hook: Option<(&str, Duration)>) -> Result<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default())?;
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    if agent == Agent::Cursor && hook.is_some() && settings.get("version").is_none() {
        settings.append("version", CstInputValue::Number("1".into()));
    }
    let hooks = settings.object_value_or_create("hooks").context("its `hooks` is not an object")?;
    let command = |node: &CstNode| node.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok();
    let is_own = |node: &CstNode| command(node).is_some_and(|it| is_ours(agent, &it));
    let [asking, telling] = events(agent);
    for event in asking.iter().chain(telling) {
        let entries =
            hooks.array_value_or_create(event).with_context(|| format!("its `hooks.{event}` is not a list"))?;
        for entry in entries.elements() {
            let handlers = entry.as_object().and_then(|it| it.array_value("hooks")).map(|it| it.elements());
            let (own, others): (Vec<_>, Vec<_>) = handlers.into_iter().flatten().partition(is_own);
            if is_own(&entry) || !own.is_empty() && others.is_empty() {
                entry.remove();
            } else {
                own.into_iter().for_each(CstNode::remove);
            }
        }
        match hook {
            Some((command, wait)) => {
                entries.append(as_input(&self::entry(agent, event, command, asking.contains(event).then_some(wait))));
            }
            None if entries.elements().is_empty() => hooks.get(event).into_iter().for_each(|it| it.remove()),
            None => {}
        }
    }
    if hooks.properties().is_empty() && agent != Agent::Cursor {
        settings.get("hooks").into_iter().for_each(|it| it.remove());
    }
    Ok(root.to_string())
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, it)| (name.clone(), as_input(it))).collect())
        }
    }
}
