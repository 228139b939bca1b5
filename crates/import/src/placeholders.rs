//! Rewrites each dialect's placeholders as `${…}`, and escapes text that only looks like one.

use anyhow::{Result, ensure};
use sayso_config::verbatim;
use serde_json::Value;

use crate::Dialect;
use crate::environment::is_set;

/// `value`, with every text in it rewritten.
pub(crate) fn respell(dialect: Dialect, value: &Value) -> Result<Value> {
    match value {
        Value::String(text) => Ok(Value::String(match dialect {
            Dialect::Common | Dialect::Windsurf => text.clone(),
            Dialect::Codex | Dialect::Zed => verbatim(text),
            Dialect::Gemini => gemini(text)?,
            Dialect::Opencode => opencode(text)?,
        })),
        Value::Array(items) => items.iter().map(|it| respell(dialect, it)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| respell(dialect, it).map(|it| (key.clone(), it))).collect()
        }
        other => Ok(other.clone()),
    }
}

/// Gemini CLI leaves `$name` alone unless it is set, so `pa$word` and `$1` are text. A name in capitals counts as a
/// variable either way, since it may be set only where the agent runs.
fn gemini(text: &str) -> Result<String> {
    let mut parts = text.split('$');
    let mut spelt = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let (name, rest) = part.split_at(end);
        let is_capitals =
            name.starts_with(|c: char| !c.is_ascii_digit()) && !name.contains(|c: char| c.is_ascii_lowercase());
        if is_capitals || is_set(name) {
            push_placeholder(&mut spelt, name)?;
            spelt.push_str(rest);
        } else {
            spelt.extend(["$", part]);
        }
    }
    Ok(spelt)
}

/// `{env:NAME}` and `{file:PATH}`.
fn opencode(text: &str) -> Result<String> {
    let mut spelt = String::new();
    for part in text.split_inclusive('}') {
        let start = ["{env:", "{file:"].into_iter().filter_map(|mark| part.find(mark)).min();
        match part.strip_suffix('}').zip(start).and_then(|(open, at)| open.split_at_checked(at)) {
            Some((before, inside)) => {
                spelt.push_str(&verbatim(before));
                push_placeholder(&mut spelt, inside.trim_start_matches('{'))?;
            }
            None => spelt.push_str(&verbatim(part)),
        }
    }
    Ok(spelt)
}

fn push_placeholder(spelt: &mut String, inside: &str) -> Result<()> {
    // These would be read as an escape and as a default. The text is not shown, since it may be part of a secret.
    ensure!(!spelt.ends_with('$'), "it has a `$` right before a variable, which Sayso's settings cannot express");
    ensure!(!inside.contains(":-"), "it has `:-` inside a variable, which Sayso would take for a default");
    spelt.extend(["${", inside, "}"]);
    Ok(())
}
