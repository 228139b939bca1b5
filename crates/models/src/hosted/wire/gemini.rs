//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{Answer, Stop, Wire, grouped, items, without_nulls};
use crate::hosted::Endpoint;
use crate::hosted::prompt::{Format, Prompt, Turn};
use crate::{ToolChoice, ToolSpec};

pub const WIRE: Wire = Wire { request, read, key_header: ("x-goog-api-key", ""), headers: &[] };

/// Gemini refuses an earlier call that it has not signed, unless it carries this.
const UNSIGNED: &str = "skip_thought_signature_validator";

fn request(prompt: &Prompt, endpoint: &Endpoint) -> (String, Value) {
    let has_tools = !prompt.tools.is_empty();
    let tool = |tool: &ToolSpec| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema });
    let mode = match prompt.choice {
        ToolChoice::Auto | ToolChoice::Preferred => "AUTO",
        ToolChoice::Required => "ANY",
        ToolChoice::Never => "NONE",
    };
    let schema = match &prompt.format {
        Some(Format::Schema(schema)) => Some(schema),
        Some(Format::Object) | None => None,
    };
    let body = json!({
        "systemInstruction": prompt.system.as_ref().map(|system| json!({ "parts": [{ "text": system }] })),
        "tools": has_tools.then(|| json!([{ "functionDeclarations": prompt.tools.iter().map(tool).collect::<Value>() }])),
        "toolConfig": has_tools.then(|| json!({ "functionCallingConfig": { "mode": mode } })),
        "contents": grouped(prompt.turns.iter().map(parts), "parts"),
        "generationConfig": without_nulls(json!({
            "maxOutputTokens": prompt.max_tokens,
            "responseMimeType": prompt.format.as_ref().map(|_| "application/json"),
            "responseJsonSchema": schema,
        })),
    });
    let method = if prompt.is_streamed { "streamGenerateContent?alt=sse" } else { "generateContent" };
    (format!("models/{}:{method}", endpoint.name().trim_start_matches("models/")), without_nulls(body))
}

fn parts(turn: &Turn) -> (&'static str, Vec<Value>) {
    match turn {
        Turn::User(text) => ("user", vec![json!({ "text": text })]),
        Turn::Result { id, name, text } => {
            ("user", vec![json!({ "functionResponse": { "id": id, "name": name, "response": { "output": text } } })])
        }
        Turn::Assistant { text, calls, keepsakes } => {
            let text = (!text.is_empty()).then(|| json!({ "text": text }));
            // Of calls made together, only the first is signed.
            let mut signature = Some(keepsakes.first().cloned().unwrap_or_else(|| UNSIGNED.into()));
            let calls = calls.iter().map(|call| {
                let call = json!({ "id": call.id, "name": call.name, "args": call.args });
                without_nulls(json!({ "functionCall": call, "thoughtSignature": signature.take() }))
            });
            ("model", text.into_iter().chain(calls).collect())
        }
    }
}

fn read(frame: &Value, answer: &mut Answer) -> Option<()> {
    ["candidates", "promptFeedback", "usageMetadata"].into_iter().find_map(|key| frame.get(key))?;
    let (candidate, usage) = (&frame["candidates"][0], &frame["usageMetadata"]);
    for part in items(&candidate["content"]["parts"]) {
        if let Some(call) = part.get("functionCall") {
            answer.call(&Value::Null, &call["id"], &call["name"], &call["args"]);
            answer.keepsakes.extend(part.get("thoughtSignature").cloned());
        } else if part["thought"] == true {
            answer.reason(&part["text"]);
        } else {
            answer.say(&part["text"]);
        }
    }
    answer.count(&[&usage["promptTokenCount"]], &[&usage["candidatesTokenCount"], &usage["thoughtsTokenCount"]]);
    answer.stop(&candidate["finishReason"]);
    if let Some(reason) = frame["promptFeedback"]["blockReason"].as_str() {
        answer.stop = Some(Stop::Declined(reason.into()));
    }
    Some(())
}
