//! Keeps secrets out of the audit trail, logs and chat services.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex::Regex;
use serde_json::Value;

pub const MASK: &str = "[secret]";
/// A shorter value would turn up in ordinary text.
const SHORTEST: usize = 8;

/// The secrets that this process has been given.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Credentials that can be told by their shape, or by the name before them. The first group is kept.
static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes = [
        r"(?-u:\b)(?:sayso_|sk-|ghp_|gho_|github_pat_|glpat-|xox[abp]-|AKIA|AIza)[A-Za-z0-9_-]{16,}",
        r"[0-9]{6,}:[A-Za-z0-9_-]{35}",
        r"((?:Bearer|Basic) )[A-Za-z0-9._~+/=-]{16,}",
        r"(://[^/:@ ]+:)[^/@ ]+(@)",
        r#"((?i-u:password|passwd|secret|token|api_?key)=)[^ &"'\\\n]{4,}"#,
    ];
    Regex::new(&shapes.join("|")).ok()
});

/// Makes [`mask`] hide `secret` from now on.
pub fn register(secret: &str) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    if secret.len() >= SHORTEST && !known.iter().any(|it| it == secret) {
        known.push(secret.into());
    }
}

/// Whether a field, header or variable with this name usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    let endings =
        ["password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "accesskey", "secretkey"];
    endings.iter().chain(&["authorization", "cookie", "credential", "credentials"]).any(|it| name.ends_with(it))
}

fn mask_known(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for secret in KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        if text.contains(secret) {
            text = text.replace(secret, MASK).into();
        }
    }
    text
}

/// Whether [`mask`] would hide something that only looks like a credential, and could be an address, a path or code.
pub fn hides_too_much(text: &str) -> bool {
    let text = mask_known(text);
    let is_odd = |found: regex::Captures<'_>| {
        let part = |group| found.get(group).map_or("", |it| it.as_str());
        let hidden = [1, 2, 4].into_iter().fold(part(0), |rest, group| rest.strip_prefix(part(group)).unwrap_or(rest));
        let hidden = hidden.strip_suffix(part(3)).unwrap_or(hidden);
        hidden != MASK && !hidden.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=:".contains(c))
    };
    SHAPES.as_ref().is_some_and(|shapes| shapes.captures_iter(&text).any(is_odd))
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let text = mask_known(text);
    match SHAPES.as_ref().filter(|shapes| shapes.is_match(&text)) {
        Some(shapes) => shapes.replace_all(&text, format!("${{1}}${{2}}${{4}}{MASK}${{3}}")).into_owned().into(),
        None => text,
    }
}

pub fn masked(value: &Value) -> Value {
    let mut value = value.clone();
    mask_value(&mut value);
    value
}

/// Masks every text in `value`, and the whole of each field that is named like a secret.
pub fn mask_value(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_value),
        Value::Object(fields) => {
            for (name, field) in fields {
                if !field.is_null() && !field.is_boolean() && is_secret_name(name) {
                    *field = MASK.into();
                } else {
                    mask_value(field);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// For an edit that was made from a masked card: puts back each value of `before` that `edited` repeats in its masked
/// form. It is `false` if a mask is left that stands for nothing.
pub fn unmask(edited: &mut Value, before: &Value) -> bool {
    let mut shown = before.clone();
    mask_value(&mut shown);
    restore(edited, &shown, before)
}

fn restore(edited: &mut Value, shown: &Value, before: &Value) -> bool {
    if edited == shown || edited == before {
        Value::clone_from(edited, before);
        return true;
    }
    match edited {
        Value::String(text) => !text.contains(MASK),
        Value::Array(items) => items.iter_mut().enumerate().all(|(at, it)| restore(it, &shown[at], &before[at])),
        Value::Object(fields) => fields.iter_mut().all(|(name, it)| restore(it, &shown[name], &before[name])),
        Value::Null | Value::Bool(_) | Value::Number(_) => true,
    }
}
