//! Turns each dialect's entry for a server into the common shape, and back.
//!
//! That shape is Claude's: `command`, `args` and `env`, or `url` and `headers`. It also has Codex's `env_vars`, the
//! names of variables to pass on.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use crate::{Dialect, limits, placeholders};

type Fields = Map<String, Value>;

/// A replacement keeps these. `enabled` may override another file, and older versions of Zed need `source`.
const KEPT: [&str; 2] = ["enabled", "source"];

pub(crate) fn to_common(dialect: Dialect, entry: &Value) -> Result<Value> {
    reshape(dialect, &placeholders::respell(dialect, entry)?)
}

/// What takes the place of the entry `old`. `common` holds no variables.
pub(crate) fn from_common(dialect: Dialect, common: &Value, old: &Value) -> Value {
    let [command, args, env, url, headers] = ["command", "args", "env", "url", "headers"].map(|key| &common[key]);
    let mut entry = match dialect {
        Dialect::Common => common.clone(),
        Dialect::Opencode if url.is_null() => {
            let words: Vec<_> = std::iter::once(command).chain(args.as_array().into_iter().flatten()).collect();
            json!({ "type": "local", "command": words, "environment": env })
        }
        _ if url.is_null() => json!({ "command": command, "args": args, "env": env }),
        Dialect::Codex => json!({ "url": url, "http_headers": headers }),
        // Older versions take `url` to mean SSE.
        Dialect::Gemini => json!({ "httpUrl": url, "headers": headers }),
        Dialect::Windsurf => json!({ "serverUrl": url, "headers": headers }),
        Dialect::Zed => json!({ "url": url, "headers": headers }),
        Dialect::Opencode => json!({ "type": "remote", "url": url, "headers": headers }),
    };
    if let Some(fields) = entry.as_object_mut() {
        let kept = KEPT.into_iter().chain(limits::KEYS);
        fields.extend(kept.filter_map(|key| Some((key.to_owned(), old.get(key)?.clone()))));
    }
    entry
}

/// Whether this entry, in any dialect, reaches its server by way of the gateway.
pub fn goes_through_sayso(entry: &Value) -> bool {
    let shapes = [Dialect::Common, Dialect::Codex, Dialect::Zed, Dialect::Opencode];
    shapes.into_iter().any(|dialect| reshape(dialect, entry).is_ok_and(|common| is_gated(&common)))
}

fn is_gated(entry: &Value) -> bool {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let args = entry["args"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut words = args.iter().chain([&entry["command"]]).map(text);
    let is_bridge = args.iter().any(|it| it == "gate") && words.any(|it| Path::new(&it).ends_with("sayso"));
    let mut headers = entry["headers"].as_object().into_iter().flat_map(Map::values).map(text);
    is_bridge
        || entry["env"].get("SAYSO_TOKEN").is_some()
        || headers.any(|it| it.starts_with("Bearer ") && it.to_lowercase().contains("sayso"))
}

fn reshape(dialect: Dialect, entry: &Value) -> Result<Value> {
    let mut fields = entry.as_object().context("it is not an object")?.clone();
    match dialect {
        Dialect::Common | Dialect::Gemini | Dialect::Windsurf => {}
        Dialect::Codex => codex(&mut fields)?,
        Dialect::Zed => zed(&mut fields)?,
        Dialect::Opencode => opencode(&mut fields)?,
    }
    // These fall back on SSE without being told to, so only the address shows it.
    if matches!(dialect, Dialect::Gemini | Dialect::Windsurf | Dialect::Opencode) && seems_sse(entry) {
        fields.insert("type".into(), "sse".into());
    }
    Ok(fields.into())
}

fn seems_sse(entry: &Value) -> bool {
    let url = entry["url"].as_str().or(entry["serverUrl"].as_str()).unwrap_or_default();
    let path = url.split('?').next().unwrap_or_default().trim_end_matches('/');
    path.ends_with("/sse") && entry["type"] != "http" && entry["httpUrl"].is_null()
}

fn codex(fields: &mut Fields) -> Result<()> {
    let variable = |name: &Value, key: &str| {
        name.as_str().map(|name| format!("${{env:{name}}}")).with_context(|| format!("its `{key}` names no variable"))
    };
    let mut headers = take_pairs(fields, "http_headers")?;
    for (header, name) in take_pairs(fields, "env_http_headers")? {
        headers.insert(header, variable(&name, "env_http_headers")?.into());
    }
    if let Some(name) = fields.remove("bearer_token_env_var") {
        headers.retain(|header, _| !header.eq_ignore_ascii_case("authorization"));
        headers.insert("Authorization".into(), format!("Bearer {}", variable(&name, "bearer_token_env_var")?).into());
    }
    for passed in fields.get_mut("env_vars").and_then(Value::as_array_mut).into_iter().flatten() {
        ensure!(passed["source"] != "remote", "its `env_vars` takes a variable from another machine");
        if let Some(name) = passed.get("name").cloned() {
            *passed = name;
        }
    }
    add_pairs(fields, "headers", headers)
}

fn zed(fields: &mut Fields) -> Result<()> {
    let is_given = |key: &str| fields.get(key).is_some_and(|it| !it.is_null());
    ensure!(
        is_given("command") || is_given("url"),
        "it has no `command` or `url`, so it belongs to an extension, which only Zed can start"
    );
    fields.remove("source");
    if let Some(Value::Object(mut inner)) = fields.get("command").cloned() {
        fields.insert("command".into(), inner.remove("path").unwrap_or_default());
        fields.extend(inner);
    }
    Ok(())
}

fn opencode(fields: &mut Fields) -> Result<()> {
    if let Some(Value::Array(words)) = fields.get("command").cloned() {
        ensure!(!fields.contains_key("args"), "it has both a list in `command` and `args`");
        let mut words = words.into_iter();
        fields.insert("command".into(), words.next().unwrap_or_default());
        fields.insert("args".into(), words.collect());
    }
    let env = take_pairs(fields, "environment")?;
    add_pairs(fields, "env", env)
}

fn take_pairs(fields: &mut Fields, key: &str) -> Result<Fields> {
    match fields.remove(key).unwrap_or_default() {
        Value::Null => Ok(Fields::new()),
        Value::Object(pairs) => Ok(pairs),
        _ => bail!("its `{key}` is not an object"),
    }
}

fn add_pairs(fields: &mut Fields, key: &str, more: Fields) -> Result<()> {
    if !more.is_empty() {
        let mut pairs = take_pairs(fields, key)?;
        pairs.extend(more);
        fields.insert(key.into(), pairs.into());
    }
    Ok(())
}
