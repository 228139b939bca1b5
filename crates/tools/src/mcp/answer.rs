//! Reads what a server answered to a call.

use rmcp::ErrorData;
use sayso_core::show::clip;
use sayso_core::tool::{Impact, Outcome};
use serde_json::{Value, json};

use super::input::Round;
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};

/// Of an error, in characters.
const MAX_ERROR: usize = 2000;

/// The outcome of a `tools/call` result.
pub(super) fn of_result(mut result: Value, impact: Impact) -> Outcome {
    if !result.is_object() || !matches!(result["content"], Value::Null | Value::Array(_) | Value::String(_)) {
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
    let output = if structured.is_null() { text(&result).into() } else { structured };
    if output.as_str().map_or_else(|| output.to_string().len(), str::len) <= MAX_RESULT {
        return Outcome::done(output);
    }
    let note = format!("the result is larger than {MAX_RESULT_TEXT}, and was not kept");
    // An effect has happened, and calling it a failure would invite a repeat.
    if impact == Impact::Lookup { Outcome::Failed(note) } else { Outcome::done(format!("[{note}]").into()) }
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

fn text(result: &Value) -> String {
    if let Some(bare) = result["content"].as_str() {
        return bare.into();
    }
    result["content"].as_array().into_iter().flatten().map(block_text).collect::<Vec<_>>().join("\n")
}

fn complaint(result: &Value, structured: &Value) -> String {
    let details = (!structured.is_null()).then(|| structured.to_string());
    let reason = Some(text(result)).filter(|text| !text.trim().is_empty()).or(details);
    clip(reason.as_deref().unwrap_or("the tool failed, and gave no reason"), MAX_ERROR)
}

/// A content block's text, or a note of what it is.
fn block_text(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    inner["text"].as_str().map(Into::into).unwrap_or_else(|| {
        let parts = [block["type"].as_str(), inner["uri"].as_str().or(inner["mimeType"].as_str())];
        format!("[{}]", parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
    })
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
    if super::reading::is_unreadable(error) {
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
