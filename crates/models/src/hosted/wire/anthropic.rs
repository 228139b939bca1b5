//! Anthropic's messages.

use serde_json::{Value, json};

use super::{Answer, Wire, append, grouped, items, string, without_nulls};
use crate::hosted::Endpoint;
use crate::hosted::prompt::{Format, Prompt, Turn};
use crate::{ToolChoice, ToolSpec};

pub const WIRE: Wire =
    Wire { request, read, key_header: ("x-api-key", ""), headers: &[("anthropic-version", "2023-06-01")] };

fn request(prompt: &Prompt, endpoint: &Endpoint) -> (String, Value) {
    let has_tools = !prompt.tools.is_empty();
    let tool =
        |tool: &ToolSpec| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema });
    let choice = match prompt.choice {
        ToolChoice::Auto | ToolChoice::Preferred => "auto",
        ToolChoice::Required => "any",
        ToolChoice::Never => "none",
    };
    let output = match &prompt.format {
        Some(Format::Schema(schema)) => json!({ "format": { "type": "json_schema", "schema": schema } }),
        Some(Format::Object) | None => Value::Null,
    };
    let body = json!({
        "model": endpoint.name(),
        "stream": prompt.is_streamed,
        "system": prompt.system,
        "tools": has_tools.then(|| prompt.tools.iter().map(tool).collect::<Value>()),
        "tool_choice": has_tools.then(|| json!({ "type": choice })),
        "messages": grouped(prompt.turns.iter().map(blocks), "content"),
        "output_config": output,
        "max_tokens": prompt.max_tokens,
    });
    ("messages".into(), without_nulls(body))
}

fn blocks(turn: &Turn) -> (&'static str, Vec<Value>) {
    let words = |text: &String| json!({ "type": "text", "text": text });
    match turn {
        Turn::User(text) => ("user", vec![words(text)]),
        Turn::Result { id, text, .. } => {
            ("user", vec![json!({ "type": "tool_result", "tool_use_id": id, "content": text })])
        }
        Turn::Assistant { text, calls, keepsakes } => {
            let text = Some(text).filter(|text| !text.is_empty()).map(words);
            let calls = calls
                .iter()
                .map(|call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.args }));
            ("assistant", keepsakes.iter().cloned().chain(text).chain(calls).collect())
        }
    }
}

fn read(frame: &Value, answer: &mut Answer) -> Option<()> {
    let (index, delta) = (&frame["index"], &frame["delta"]);
    match string(&frame["type"]) {
        "content_block_start" => block(&frame["content_block"], index, answer),
        "content_block_delta" => {
            answer.say(&delta["text"]);
            answer.reason(&delta["thinking"]);
            append(answer.keepsakes.last_mut(), "thinking", &delta["thinking"]);
            append(answer.keepsakes.last_mut(), "signature", &delta["signature"]);
            if let Some(piece) = delta.get("partial_json") {
                answer.call(index, &Value::Null, &Value::Null, piece);
            }
        }
        "message_start" | "message_delta" | "message_stop" | "content_block_stop" | "ping" => {}
        _ => items(frame.get("content")?).iter().for_each(|whole| block(whole, &Value::Null, answer)),
    }
    let usage = &frame.get("message").unwrap_or(frame)["usage"];
    let read = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(|key| &usage[key]);
    answer.count(&read, &[&usage["output_tokens"]]);
    answer.stop(delta.get("stop_reason").unwrap_or(&frame["stop_reason"]));
    Some(())
}

fn block(block: &Value, index: &Value, answer: &mut Answer) {
    match string(&block["type"]) {
        "text" => answer.say(&block["text"]),
        "tool_use" => {
            // A stream opens a call with empty arguments, and then spells the real ones.
            let args = Some(&block["input"]).filter(|args| **args != json!({})).unwrap_or(&Value::Null);
            answer.call(index, &block["id"], &block["name"], args);
        }
        "thinking" => {
            answer.reason(&block["thinking"]);
            let (thinking, signature) = (string(&block["thinking"]), string(&block["signature"]));
            answer.keepsakes.push(json!({ "type": "thinking", "thinking": thinking, "signature": signature }));
        }
        "redacted_thinking" => answer.keepsakes.push(block.clone()),
        _ => {}
    }
}
