//! Ollama's own API. Its imitation of OpenAI's cannot set the size of the context, which is small by default.

use serde_json::{Value, json};

use super::{Answer, BEARER, Wire, items, openai, without_nulls};
use crate::ToolChoice;
use crate::hosted::Endpoint;
use crate::hosted::prompt::{Format, Prompt, Turn};

pub const WIRE: Wire = Wire { request, read, key_header: BEARER, headers: &[] };

fn request(prompt: &Prompt, endpoint: &Endpoint) -> (String, Value) {
    let system = prompt.system.iter().map(|system| json!({ "role": "system", "content": system }));
    // There is no way to forbid a call but to offer no tools.
    let has_tools = !prompt.tools.is_empty() && prompt.choice != ToolChoice::Never;
    let body = json!({
        "model": endpoint.name(),
        "stream": prompt.is_streamed,
        "think": false,
        // An error, in place of a prompt that silently loses its start.
        "truncate": false,
        "options": { "num_predict": prompt.max_tokens, "num_ctx": endpoint.context_tokens() },
        "tools": has_tools.then(|| prompt.tools.iter().map(openai::tool).collect::<Value>()),
        "messages": system.chain(prompt.turns.iter().map(message)).collect::<Value>(),
        "format": prompt.format.as_ref().map(|format| match format {
            Format::Object => "json".into(),
            Format::Schema(schema) => schema.clone(),
        }),
    });
    ("api/chat".into(), without_nulls(body))
}

fn message(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({ "role": "user", "content": text }),
        Turn::Result { id, name, text } => {
            json!({ "role": "tool", "tool_call_id": id, "tool_name": name, "content": text })
        }
        Turn::Assistant { text, calls, .. } => {
            let calls = calls
                .iter()
                .map(|call| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.args } }));
            json!({ "role": "assistant", "content": text, "tool_calls": calls.collect::<Value>() })
        }
    }
}

fn read(frame: &Value, answer: &mut Answer) -> Option<()> {
    frame.get("done")?;
    let message = &frame["message"];
    answer.say(&message["content"]);
    answer.reason(&message["thinking"]);
    for call in items(&message["tool_calls"]) {
        answer.call(&Value::Null, &call["id"], &call["function"]["name"], &call["function"]["arguments"]);
    }
    answer.count(&[&frame["prompt_eval_count"]], &[&frame["eval_count"]]);
    answer.stop(&frame["done_reason"]);
    Some(())
}
