//! Repairs each result and takes it from the wire, with its request's progress, before rmcp reads them.
//!
//! rmcp's types refuse a result for one flaw, drop the fields that they do not know and round some numbers, and it
//! hands notifications over in no fixed order.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::repair;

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

/// A request that is unanswered.
struct Sent {
    method: String,
    /// The progress token that the server was given.
    token: Value,
    watched: Weak<Watched>,
}

/// The unanswered requests, by id. One that nobody watches is sure to be kept only until the next is sent.
#[derive(Default)]
pub(super) struct Interceptor(HashMap<Value, Sent>);

impl Interceptor {
    /// Notes a message that is about to leave.
    pub fn sending(&mut self, message: &ClientJsonRpcMessage) {
        let JsonRpcMessage::Request(sent) = message else { return };
        // Only before the map would grow, or a fan-out would be quadratic.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, sent| sent.watched.strong_count() > 0);
        }
        let watched = sent.request.extensions().get().map(|Watch(watched)| Arc::downgrade(watched)).unwrap_or_default();
        let token = json!(sent.request.get_meta().get_progress_token());
        self.0.insert(json!(sent.id), Sent { method: sent.request.method().into(), token, watched });
    }

    /// What is left of a server's message for rmcp.
    pub fn hear(&mut self, mut message: Value) -> Option<Value> {
        if message["method"] == "notifications/progress" {
            let token = message.pointer_mut("/params/progressToken")?;
            let watched = self.0.values().find(|sent| sent.token == *token)?.watched.upgrade()?;
            let (own_token, listener) = watched.progress.as_ref()?;
            *token = own_token.clone();
            let _ = listener.try_send(message);
            return None;
        }
        if message.get("method").is_none()
            && let Some(sent) = self.0.remove(&message["id"])
            && let Some(result) = message.get_mut("result")
        {
            *result = repair::result(&sent.method, result.take());
            if let Some(watched) = sent.watched.upgrade() {
                let whole = if watched.takes { std::mem::replace(result, json!({})) } else { result.clone() };
                *watched.result.lock() = Some(whole);
            }
        }
        Some(message)
    }
}
