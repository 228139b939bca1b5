//! Takes a request's result and progress from the wire, before rmcp reads them.
//!
//! rmcp's types drop the fields that they do not know and round some numbers, and it hands notifications over in no
//! fixed order. Neither will do for what is passed on to another client.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage};
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// Put among a request's extensions, it has the request tapped.
#[derive(Clone, Default)]
pub(super) struct Watch(Arc<Watched>);

#[derive(Default)]
struct Watched {
    result: Mutex<Option<Value>>,
    /// Whether rmcp gets an empty result in place of the real one.
    takes: bool,
    progress: Option<(Value, mpsc::Sender<Value>)>,
}

impl Watch {
    /// For a result that rmcp need not read. The default only takes a copy.
    pub fn taking(progress: Option<(Value, mpsc::Sender<Value>)>) -> Self {
        Self(Arc::new(Watched { result: Mutex::default(), takes: true, progress }))
    }

    /// `None` if the result came by another way, such as a resumed stream; rmcp then has it.
    pub fn result(&self) -> Option<Value> {
        self.0.result.lock().take()
    }
}

/// The watched requests that are unanswered, by id, each with the progress token that the server was given.
#[derive(Default)]
pub(super) struct Tap(HashMap<Value, (Value, Weak<Watched>)>);

impl Tap {
    /// Notes a message that is about to leave, and says whether it is watched.
    pub fn sending(&mut self, message: &ClientJsonRpcMessage) -> bool {
        let JsonRpcMessage::Request(sent) = message else { return false };
        let Some(Watch(watched)) = sent.request.extensions().get() else { return false };
        self.0.retain(|_, (_, watched)| watched.strong_count() > 0);
        let token = json!(sent.request.get_meta().get_progress_token());
        self.0.insert(json!(sent.id), (token, Arc::downgrade(watched)));
        true
    }

    /// What is left of a server's message for rmcp.
    pub fn hear(&mut self, mut message: Value) -> Option<Value> {
        if message["method"] == "notifications/progress" {
            let token = message.pointer_mut("/params/progressToken")?;
            let watched = self.0.values().find(|(given, _)| given == token)?.1.upgrade()?;
            let (own_token, listener) = watched.progress.as_ref()?;
            *token = own_token.clone();
            let _ = listener.try_send(message);
            return None;
        }
        if message.get("method").is_none()
            && let Some(watched) = self.0.remove(&message["id"]).and_then(|(_, watched)| watched.upgrade())
            && let Some(result) = message.get_mut("result")
        {
            if !watched.takes {
                supply_schemas(result);
            }
            let whole = if watched.takes { std::mem::replace(result, json!({})) } else { result.clone() };
            *watched.result.lock() = Some(whole);
        }
        Some(message)
    }
}

/// rmcp would refuse a whole list for one tool that has no `inputSchema`.
fn supply_schemas(listed: &mut Value) {
    let tools = listed.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten();
    for tool in tools.filter(|tool| tool.is_object() && tool["inputSchema"].is_null()) {
        tool["inputSchema"] = json!({ "type": "object" });
    }
}
