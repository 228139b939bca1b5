//! OpenAI's chat completions, which many other servers imitate.

use serde_json::{Value, json};

use super::{Answer, BEARER, Stop, Wire, append, items, string, without_nulls};
use crate::hosted::Endpoint;
use crate::hosted::prompt::{Format, Prompt, Turn};
use crate::{ToolChoice, ToolSpec};

pub const WIRE: Wire = Wire { request, read, key_header: BEARER, headers: &[] };

/// From this version on, GPT refuses tools on this route unless reasoning is off.
const TOOLS_NEED_NO_REASONING: (u32, u32) = (5, 6);

fn request(prompt: &Prompt, endpoint: &Endpoint) -> (String, Value) {
    let system = prompt.system.iter().map(|system| json!({ "role": "system", "content": system }));
    let (has_tools, version) = (!prompt.tools.is_empty(), gpt_version(endpoint.name()));
    let choice = match (prompt.choice, prompt.tools.as_slice()) {
        (_, []) => Value::Null,
        (ToolChoice::Auto | ToolChoice::Preferred, _) => "auto".into(),
        (ToolChoice::Never, _) => "none".into(),
        // Not the form that names a tool, which several servers ignore or refuse.
        (ToolChoice::Required, _) => "required".into(),
    };
    let format = prompt.format.as_ref().map(|format| match format {
        Format::Object => json!({ "type": "json_object" }),
        Format::Schema(schema) => {
            json!({ "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema } })
        }
    });
    let limit = if endpoint.is_official() || version >= Some((5, 0)) { "max_completion_tokens" } else { "max_tokens" };
    let body = json!({
        "model": endpoint.name(),
        "stream": prompt.is_streamed,
        "stream_options": prompt.is_streamed.then(|| json!({ "include_usage": true })),
        "tools": has_tools.then(|| prompt.tools.iter().map(tool).collect::<Value>()),
        "tool_choice": choice,
        "reasoning_effort": (has_tools && version >= Some(TOOLS_NEED_NO_REASONING)).then_some("none"),
        "messages": system.chain(prompt.turns.iter().map(message)).collect::<Value>(),
        "response_format": format,
        limit: prompt.max_tokens,
    });
    ("chat/completions".into(), without_nulls(body))
}

pub(super) fn tool(tool: &ToolSpec) -> Value {
    let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.schema });
    json!({ "type": "function", "function": function })
}

fn message(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({ "role": "user", "content": text }),
        Turn::Result { id, text, .. } => json!({ "role": "tool", "tool_call_id": id, "content": text }),
        Turn::Assistant { text, calls, keepsakes } => {
            let calls = calls.iter().map(|call| {
                let function = json!({ "name": call.name, "arguments": call.args.to_string() });
                json!({ "id": call.id, "type": "function", "function": function })
            });
            without_nulls(json!({
                "role": "assistant",
                "content": text,
                "reasoning_content": keepsakes.first().map(|kept| &kept["reasoning"]),
                "tool_calls": Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty()),
            }))
        }
    }
}

/// `(5, 4)` for `gpt-5.4-mini` and `openai/gpt-5.4`.
fn gpt_version(name: &str) -> Option<(u32, u32)> {
    let version = name.rsplit('/').next()?.strip_prefix("gpt-")?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    // Azure writes 3.5 as `35`.
    Some((major.parse().ok().filter(|major| *major != 35)?, minor.parse().ok()?))
}

fn read(frame: &Value, answer: &mut Answer) -> Option<()> {
    let choice = &frame.get("choices").or(frame.get("usage"))?[0];
    answer.count(&[&frame["usage"]["prompt_tokens"]], &[&frame["usage"]["completion_tokens"]]);
    let message = choice.get("delta").unwrap_or(&choice["message"]);
    answer.say(&message["content"]);
    items(&message["content"]).iter().filter(|part| part["type"] == "text").for_each(|part| answer.say(&part["text"]));
    answer.reason(&message["reasoning"]);
    let reasoning = &message["reasoning_content"];
    if !string(reasoning).is_empty() {
        answer.reason(reasoning);
        answer.keepsakes.resize(1, json!({ "reasoning": "" }));
        append(answer.keepsakes.first_mut(), "reasoning", reasoning);
    }
    for call in items(&message["tool_calls"]) {
        answer.call(&call["index"], &call["id"], &call["function"]["name"], &call["function"]["arguments"]);
    }
    if !string(&message["refusal"]).is_empty() {
        answer.stop = Some(Stop::Declined("refusal".into()));
    } else if answer.stop.is_none() {
        answer.stop(&choice["finish_reason"]);
    }
    Some(())
}
