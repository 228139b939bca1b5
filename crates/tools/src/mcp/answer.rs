//! Reads what a server answered to a call.

use std::collections::HashSet;

use rmcp::ErrorData;
use sayso_text::show::clip;
use sayso_workflow::bounds;
use sayso_workflow::tool::{Impact, Outcome};
use serde_json::{Map, Value, json};

use super::input::Round;
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};

/// Of an error, in characters.
const MAX_ERROR: usize = 2000;

/// The outcome of a `tools/call` result.
pub(super) fn of_result(mut result: Value, impact: Impact) -> Outcome {
    if !result.is_object() {
        return Outcome::Lost("the server's answer is not a tool's result".into());
    }
    match result["resultType"].as_str() {
        None | Some("complete") => {}
        Some("input_required") => return input_required(&result),
        Some(other) => {
            return Outcome::Lost(format!("the server answered with a `{other}` result, which was not asked for"));
        }
    }
    let structured = result["structuredContent"].take();
    if result["isError"] == true {
        return Outcome::Failed(complaint(&result, &structured));
    }
    let note = format!("the result is larger than {MAX_RESULT_TEXT}, and was not kept");
    let (text, size) = (text_beside(&structured, &result), structured.to_string().len());
    match structured {
        Value::Null if text.len() <= MAX_RESULT => Outcome::done(text.into()),
        data if !data.is_null() && size <= MAX_RESULT => {
            let fits = size + text.len() <= MAX_RESULT;
            Outcome::done(with_text(data, if fits { text } else { format!("[with its text, {note}]") }))
        }
        _ if impact == Impact::Lookup => Outcome::Failed(note),
        // An effect has happened, and calling it a failure would invite a repeat.
        _ => Outcome::done(format!("[{note}]").into()),
    }
}

/// The structured content's own fields stay where workflows read them, and the text joins them.
fn with_text(structured: Value, text: String) -> Value {
    let mut fields = match structured {
        data if text.trim().is_empty() => return data,
        Value::Object(fields) => fields,
        data => Map::from_iter([("value".into(), data)]),
    };
    let mut key = "text".to_owned();
    while fields.contains_key(&key) {
        key.insert(0, '_');
    }
    fields.insert(key, text.into());
    fields.into()
}

/// The outcome of a relayed request's result, which is kept whole.
pub(super) fn of_relayed(mut result: Value) -> Outcome {
    match result["resultType"].as_str() {
        None | Some("complete") if result["isError"] == true => {
            let error = complaint(&result, &result["structuredContent"]);
            Outcome::Rejected { error, reply: json!({ "result": result }) }
        }
        None | Some("complete") if result.is_object() => Outcome::done(result),
        Some("input_required") if result["requestState"].is_string() || result["inputRequests"].is_object() => {
            let state = result["requestState"].as_str().map(String::from);
            Round::with_state(state).pass_on(result["inputRequests"].take())
        }
        _ => of_result(result, Impact::Effect),
    }
}

/// The text of the content blocks that say more than `structured`. SDKs repeat all of that as text, or its one field,
/// or each item of that field.
fn text_beside(structured: &Value, result: &Value) -> String {
    fn parts(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values))
    }
    let texts = result["content"].as_array().into_iter().flatten().map(block_text);
    if structured.is_null() {
        return texts.collect::<Vec<_>>().join("\n");
    }
    let known: HashSet<_> = parts(structured).flat_map(parts).chain(parts(structured)).chain([structured]).collect();
    let is_known = |text: &str| known.contains(&json!(text)) || bounds::read(text).is_ok_and(|it| known.contains(&it));
    texts.filter(|text| !is_known(text)).collect::<Vec<_>>().join("\n")
}

fn complaint(result: &Value, structured: &Value) -> String {
    let text = text_beside(structured, result);
    let reason = if structured.is_null() { text } else { format!("{text}\n{structured}") };
    clip(Some(reason.trim()).filter(|it| !it.is_empty()).unwrap_or("the tool failed, and gave no reason"), MAX_ERROR)
}

/// A content block's text, or a note of what it is. A kind that MCP does not have is given as JSON.
fn block_text(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    match (inner["text"].as_str(), inner["uri"].as_str().or(inner["mimeType"].as_str()), block["type"].as_str()) {
        (Some(text), ..) => text.into(),
        (None, Some(what), Some(kind)) => format!("[{kind}: {what}]"),
        (None, None, Some(kind @ ("image" | "audio"))) => format!("[{kind}]"),
        _ => block.to_string(),
    }
}

fn input_required(result: &Value) -> Outcome {
    let requests = || result["inputRequests"].as_object().into_iter().flatten();
    if let Some((_, other)) = requests().find(|(_, request)| request["method"] != "elicitation/create") {
        return Outcome::Failed(format!("the tool needs {}, which Sayso does not offer", other["method"]));
    }
    let state = result["requestState"].as_str().map(String::from);
    if state.is_none() && requests().next().is_none() {
        // Continuing would be the same call again.
        return Outcome::Failed("the tool needs input, but does not say what".into());
    }
    Round::with_state(state).ask(requests().map(|(key, request)| (key.as_str(), &request["params"])))
}

/// The outcome of a JSON-RPC error.
pub(super) fn of_error(error: &ErrorData) -> Outcome {
    if super::reading::is_unreadable(Some(error.code.0.into())) {
        return Outcome::Lost(clip(&error.message, MAX_ERROR));
    }
    // rmcp makes this error up when the stream of an answer breaks and cannot be resumed.
    if error.message.starts_with("Session expired (HTTP 404)") {
        return Outcome::Lost("the server forgot the session before it answered".into());
    }
    let visits = error.data.iter().filter_map(|data| data["elicitations"].as_array()).flatten();
    let visits = visits.filter_map(|visit| Some(format!("; first visit {}", visit["url"].as_str()?)));
    Outcome::Failed(clip(&format!("{}{}", error.message, visits.collect::<String>()), MAX_ERROR))
}
