//! Hashes of JSON values that ignore key order and nothing else.
//!
//! RFC 8785 is not used because it rounds integers above 2^53, which would give two different ids one digest.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// The SHA-256 of `value`, in hex.
pub fn of_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    of_bytes(sorted.to_string().as_bytes())
}

/// The SHA-256 of `bytes`, in hex.
pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Binds the requester, the tool, the hash of its definition and the arguments.
pub fn of_call(requester: &str, tool: &crate::tool::Tool, args: &Value) -> String {
    of_json(&serde_json::json!([requester, tool.name, tool.hash(), args]))
}
