//! Turns what a server sent into a message, within bounds.

use rmcp::ErrorData;
use sayso_core::bounds;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// The code of the error that stands in for an answer that cannot be read.
const UNREADABLE: i32 = -32_767;

/// What a parser can find in a message without making values of the rest.
#[derive(Deserialize)]
struct Envelope {
    jsonrpc: String,
    id: Id,
    method: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Id {
    Number(i64),
    Text(String),
}

/// `None` for junk. An answer that cannot be read becomes an error, so that its call ends at once, and no other.
pub(super) fn message(bytes: &[u8]) -> Option<Value> {
    whole(bytes).or_else(|| {
        // A server that prints progress with no line break puts its answer at the end of that line.
        let start = bytes.windows(2).position(|pair| pair == b"{\"").filter(|at| *at > 0)?;
        whole(bytes.get(start..)?).filter(|answer| answer.get("method").is_none())
    })
}

fn whole(bytes: &[u8]) -> Option<Value> {
    let why = match bounds::read(bytes) {
        Ok(message) if message["error"].is_null() || ErrorData::deserialize(&message["error"]).is_ok() => {
            return Some(message);
        }
        Ok(message) => format!("its error is not in the form of one: {}", message["error"]),
        Err(why) => why.to_string(),
    };
    // Python writes these for numbers that JSON lacks.
    let envelope = String::from_utf8_lossy(bytes).replace("NaN", "0").replace("Infinity", "0");
    let Envelope { jsonrpc, id, method: None } = serde_json::from_str(&envelope).ok()? else { return None };
    let id = match id {
        Id::Number(id) => json!(id),
        Id::Text(id) => json!(id),
    };
    let error = json!({ "code": UNREADABLE, "message": format!("its answer cannot be read: {why}") });
    Some(json!({ "jsonrpc": jsonrpc, "id": id, "error": error }))
}

/// Whether the error is ours. It then says nothing about whether the call had its effect.
pub(super) fn is_unreadable(error: &ErrorData) -> bool {
    error.code.0 == UNREADABLE
}
