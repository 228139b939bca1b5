//! Reads a JSON-RPC message, tells its era, and checks what the modern one demands.

use axum::http::{HeaderMap, StatusCode};
use sayso_engine::Error;
use serde_json::{Map, Value, json};

use super::{SESSION_HEADER, headers, session};
use crate::extract::text;

pub const MODERN: &str = "2026-07-28";
/// Newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const NO_SUCH_METHOD: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
const UNSUPPORTED_VERSION: i64 = -32022;
/// The legacy era's code for a resource that is not there.
pub const NO_SUCH_RESOURCE: i64 = -32002;
/// Sayso's own: the gate held or refused a request whose result has no `isError` to say so.
pub const GATED: i64 = -31000;

/// A JSON-RPC error.
#[derive(Debug)]
pub struct Fault {
    pub error: Value,
    pub status: StatusCode,
}

impl Fault {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self::of(json!({ "code": code, "message": message.into() }))
    }

    pub fn of(error: Value) -> Self {
        Self { error, status: StatusCode::OK }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    /// For a message that is wrong whatever it asks for.
    pub fn malformed(code: i64, message: impl Into<String>) -> Self {
        Self::new(code, message).with_status(StatusCode::BAD_REQUEST)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn with_data(mut self, data: Value) -> Self {
        self.error["data"] = data;
        self
    }

    pub fn code(&self) -> i64 {
        self.error["code"].as_i64().unwrap_or(INTERNAL_ERROR)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code =
            if matches!(error, Error::NotFound(_) | Error::Invalid(_)) { INVALID_PARAMS } else { INTERNAL_ERROR };
        Self::new(code, error.to_string())
    }
}

pub enum Message {
    Request(Request),
    /// `result` is null if the client answered with an error.
    Response {
        id: Value,
        result: Value,
    },
    /// With the id of the request to cancel.
    Cancel(Value),
    /// Any other notification. None of them matters here.
    Notice,
    /// With the id to answer under.
    Malformed(Value, Fault),
}

pub struct Request {
    pub id: Value,
    pub method: String,
    /// An object, without its `_meta`.
    pub params: Value,
    pub is_modern: bool,
    pub capabilities: Value,
    pub progress_token: Option<Value>,
}

/// A message, of which only the id is read.
#[derive(serde::Deserialize)]
struct Addressed {
    id: Value,
}

impl Message {
    pub fn read(body: &[u8], headers: &HeaderMap) -> Self {
        let malformed = |code, why: &str| Self::Malformed(Value::Null, Fault::malformed(code, why));
        if let Err(why) = sayso_workflow::bounds::check(body) {
            let id = serde_json::from_slice::<Addressed>(body).map_or(Value::Null, |it| it.id);
            return Self::Malformed(id, Fault::malformed(INVALID_REQUEST, format!("nothing was called: {why}")));
        }
        let mut message: Map<String, Value> = match serde_json::from_slice(body) {
            Ok(Value::Object(message)) => message,
            Ok(_) => return malformed(INVALID_REQUEST, "send one JSON-RPC message at a time, as an object"),
            Err(why) => return malformed(PARSE_ERROR, &format!("the message is not valid JSON: {why}")),
        };
        let mut take = |key: &str| message.get_mut(key).map(Value::take).unwrap_or_default();
        let (id, params, result) = (take("id"), take("params"), take("result"));
        let has_id = id.is_string() || id.is_number();
        match (take("method"), take("jsonrpc") == "2.0") {
            (Value::String(method), true) if has_id => Request::read(id.clone(), method, params, headers)
                .map_or_else(|fault| Self::Malformed(id, fault), Self::Request),
            (Value::String(method), true) if id.is_null() && method == "notifications/cancelled" => {
                Self::Cancel(params["requestId"].clone())
            }
            (Value::String(_), true) if id.is_null() => Self::Notice,
            (Value::Null, true) if has_id && (!result.is_null() || take("error").is_object()) => {
                Self::Response { id, result }
            }
            _ => {
                let why = "the message is no JSON-RPC 2.0 request, notification or response";
                Self::Malformed(if has_id { id } else { Value::Null }, Fault::malformed(INVALID_REQUEST, why))
            }
        }
    }
}

impl Request {
    fn read(id: Value, method: String, params: Value, headers: &HeaderMap) -> Result<Self, Fault> {
        let mut params = match params {
            Value::Null => Map::new(),
            Value::Object(params) => params,
            _ => return Err(Fault::malformed(INVALID_PARAMS, "`params` must be an object")),
        };
        let (meta, params) = (params.shift_remove("_meta").unwrap_or_default(), Value::Object(params));
        let named = text(headers, headers::VERSION);
        let is_modern = !meta[VERSION].is_null()
            || method == "server/discover"
            || (method != "initialize" && named.is_some_and(|version| !LEGACY.contains(&version)));
        let capabilities = if is_modern {
            check_modern(&meta, headers)?;
            headers::check_standard(headers, &method, &params)?;
            meta[CAPABILITIES].clone()
        } else {
            text(headers, SESSION_HEADER).map(session::capabilities).transpose()?.unwrap_or_default()
        };
        let progress_token = meta.get("progressToken").filter(|it| it.is_string() || it.is_number()).cloned();
        Ok(Self { id, method, params, is_modern, capabilities, progress_token })
    }

    /// A parameter that must be text.
    pub fn text(&self, name: &str) -> Result<&str, Fault> {
        self.params[name].as_str().ok_or_else(|| Fault::invalid(format!("`{}` needs `{name}`, as text", self.method)))
    }
}

fn check_modern(meta: &Value, headers: &HeaderMap) -> Result<(), Fault> {
    let (Some(version), true) = (meta[VERSION].as_str(), meta[CAPABILITIES].is_object()) else {
        return Err(Fault::malformed(INVALID_PARAMS, format!("`_meta` needs `{VERSION}` and `{CAPABILITIES}`")));
    };
    headers::check(headers, headers::VERSION, Some(version))?;
    if version == MODERN {
        return Ok(());
    }
    let why = format!("without `initialize`, Sayso speaks only {MODERN}");
    Err(Fault::malformed(UNSUPPORTED_VERSION, why).with_data(json!({ "supported": [MODERN], "requested": version })))
}
