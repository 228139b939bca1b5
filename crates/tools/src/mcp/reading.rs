//! Turns an object that a server sent into a sound JSON-RPC message, within bounds.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use sayso_workflow::bounds;
use sayso_workflow::bounds::Unfit;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::splitter::may_be_message;

/// The code of the error that stands in for an answer that cannot be read.
const UNREADABLE: i32 = -32_767;

/// What a parser can find in a message without making values of the rest.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "jsonrpc")]
    _marked: IgnoredAny,
    id: Id,
    method: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Id {
    Number(i64),
    Text(String),
}

/// `None` for what is no message. An answer that cannot be read becomes an error, so that its call ends at once, and
/// no other. An answer's `id` is null if it has none.
pub(super) fn message(bytes: &[u8], stands_alone: bool) -> Option<Value> {
    let parsed = match bounds::read(bytes) {
        Err(Unfit::Invalid(_)) if may_be_message(bytes) => bounds::read(as_json(&String::from_utf8_lossy(bytes))?),
        parsed => parsed,
    };
    let mut message = match parsed {
        Ok(message) => message,
        Err(why) => {
            let Envelope { id, method: None, .. } = serde_json::from_slice(bytes).ok()? else { return None };
            let id = match id {
                Id::Number(id) => json!(id),
                Id::Text(id) => json!(id),
            };
            return Some(answer(id, Err(unreadable(&why.to_string()))));
        }
    };
    let fields = message.as_object_mut()?;
    // A log in JSON may have an `id` and an `error` too, but then it has more.
    let is_bare_answer = stands_alone
        && fields.len() > 1
        && fields.contains_key("id")
        && fields.keys().all(|key| ["id", "result", "error"].contains(&key.as_str()));
    if !fields.contains_key("jsonrpc") && !is_bare_answer {
        return None;
    }
    let has_result = fields.contains_key("result");
    let [id, method, params, result, error] =
        ["id", "method", "params", "result", "error"].map(|key| fields.remove(key).unwrap_or_default());
    if !is_blank(&method) && result.is_null() && error.is_null() {
        let parts = [("jsonrpc", "2.0".into()), ("id", id), ("method", method), ("params", params)];
        let is_given = |(key, value): &(&str, Value)| !value.is_null() && (*key != "params" || value.is_object());
        return stands_alone.then(|| parts.into_iter().filter(is_given).collect());
    }
    let outcome = match (is_blank(&result), is_blank(&error)) {
        (_, true) if has_result => Ok(if result.is_null() { json!({}) } else { result }),
        (_, true) if error.is_null() => stands_alone.then(|| Err(unreadable("it has no result and no error")))?,
        (true, _) => Err(as_error(error)),
        (false, _) => Err(unreadable(&format!("it has both a result and the error {error}"))),
    };
    Some(answer(id, outcome))
}

/// Our requests have whole numbers for ids, which some servers give back as text or as floats.
fn answer(id: Value, outcome: Result<Value, Value>) -> Value {
    let written = id.as_str().map_or_else(|| id.to_string(), Into::into);
    let id = written.trim_end_matches(".0").parse::<i64>().map_or(id, Into::into);
    let outcome = outcome.map_or_else(|error| ("error", error), |result| ("result", result));
    Value::from_iter([("jsonrpc", "2.0".into()), ("id", id), outcome])
}

/// What a language writes for a field that was never set.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || value == false || value == 0 || value == "",
    }
}

fn as_error(error: Value) -> Value {
    if ErrorData::deserialize(&error).is_ok() {
        return error;
    }
    let code = error["code"].to_string().trim_matches('"').parse().unwrap_or(ErrorCode::INTERNAL_ERROR.0);
    let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), Into::into);
    json!({ "code": code, "message": message })
}

fn unreadable(why: &str) -> Value {
    json!({ "code": UNREADABLE, "message": format!("its answer cannot be read: {why}") })
}

/// Whether an error with this code is ours. It then says nothing about whether the call had its effect.
pub(super) fn is_unreadable(code: Option<i64>) -> bool {
    code == Some(UNREADABLE.into())
}

/// JSON as other languages write it. Python's `NaN` and `Infinity` become text, half of a surrogate pair that JavaScript
/// cut becomes U+FFFD, control characters are escaped, and a comma before a closing bracket goes.
fn as_json(text: &str) -> Option<String> {
    static PATTERNS: LazyLock<Option<(Regex, Regex)>> = LazyLock::new(|| {
        let token = r#"(?s)(?<string>"(?:[^"\\]|\\.)*")|(?<number>NaN|-?Infinity)|,\s*(?<bracket>[}\]])"#;
        let escape = r"(?si)\\ud[89ab]..\\ud[c-f]..|(?<half>\\ud[89a-f]..)|\\.|(?<control>[\x00-\x1f])";
        Regex::new(token).ok().zip(Regex::new(escape).ok())
    });
    let (token, escape) = PATTERNS.as_ref()?;
    let in_string = |found: &Captures| match (found.name("half"), found.name("control")) {
        (Some(_), _) => char::REPLACEMENT_CHARACTER.to_string(),
        (_, Some(control)) => json!(control.as_str()).to_string().trim_matches('"').to_owned(),
        _ => found[0].to_owned(),
    };
    let mended = token.replace_all(text, |found: &Captures| match (found.name("number"), found.name("bracket")) {
        (Some(number), _) => format!("\"{}\"", number.as_str()),
        (_, Some(bracket)) => bracket.as_str().to_owned(),
        _ => escape.replace_all(&found[0], in_string).into_owned(),
    });
    Some(mended.into_owned())
}
