//! What joins one client's separate POSTs: a legacy session, a cancellation, and the answer to a request of ours.
//!
//! A session's id holds the capabilities that its client declared, and nothing is stored for it. So sessions cost no
//! memory and outlive a restart. The id needs no seal: it says only what the client said of itself.

use std::collections::HashMap;

use axum::http::StatusCode;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use parking_lot::Mutex;
use sayso_engine::{Error, ReplicaMessage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, oneshot};
use tokio_util::sync::CancellationToken;

use super::Endpoint;
use super::message::{Fault, INVALID_REQUEST};

/// The capabilities that an upstream server may rely on. Others would have it speak to the client past the gate.
pub fn passed_on(capabilities: &Value) -> Map<String, Value> {
    let kept = |name: &str| {
        let features = capabilities[name].as_object()?.iter();
        let known = features.filter(|(it, _)| matches!(it.as_str(), "form" | "url" | "tools" | "context"));
        Some((name.to_owned(), known.map(|(feature, _)| (feature.clone(), json!({}))).collect()))
    };
    ["elicitation", "sampling", "roots"].into_iter().filter_map(kept).collect()
}

pub fn new_id(capabilities: &Value) -> String {
    format!("{}.{}", sayso_engine::new_id('s'), BASE64.encode(Value::Object(passed_on(capabilities)).to_string()))
}

pub fn capabilities(id: &str) -> Result<Value, Fault> {
    let read = || serde_json::from_slice(&BASE64.decode(id.split_once('.')?.1).ok()?).ok();
    let why = "there is no such session; send `initialize` again";
    read().ok_or_else(|| Fault::new(INVALID_REQUEST, why).with_status(StatusCode::NOT_FOUND))
}

const TOPIC: &str = "gateway_session";

/// What a client says about a request that is open.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Cancel,
    Result(Value),
}

/// The caller's name, its client, and a request's id.
type Key = (String, String, Value);

fn key(endpoint: &Endpoint, id: &Value) -> Option<Key> {
    Some((endpoint.by.name.clone(), endpoint.client()?.into(), id.clone()))
}

#[derive(Default)]
pub struct Sessions {
    /// The clients' requests that are under way.
    cancels: Mutex<HashMap<Key, CancellationToken>>,
    /// Ours to them.
    asked: Mutex<HashMap<Key, oneshot::Sender<Value>>>,
}

/// An entry in one of the tables, until this is dropped.
pub struct Entered<'a, T>(&'a Mutex<HashMap<Key, T>>, Option<Key>);

impl<'a, T> Entered<'a, T> {
    fn new(table: &'a Mutex<HashMap<Key, T>>, key: Option<Key>, value: T) -> Self {
        if let Some(key) = &key {
            table.lock().insert(key.clone(), value);
        }
        Self(table, key)
    }
}

impl<T> Drop for Entered<'_, T> {
    fn drop(&mut self) {
        if let Some(key) = &self.1 {
            self.0.lock().remove(key);
        }
    }
}

impl Sessions {
    pub fn under_way(&self, to: &Endpoint, id: &Value, cancel: CancellationToken) -> Entered<'_, CancellationToken> {
        Entered::new(&self.cancels, key(to, id), cancel)
    }

    /// The result of our request `id`, once `send` has sent it. Null if the client gives none.
    pub async fn answer_to(&self, from: &Endpoint, id: &Value, send: impl Future<Output = ()>) -> Value {
        let (reply, answer) = oneshot::channel();
        let _entered = Entered::new(&self.asked, key(from, id), reply);
        send.await;
        answer.await.unwrap_or_default()
    }

    /// Hands what the client said about request `id` to whatever waits for it, on whichever replica.
    pub async fn deliver(&self, from: &Endpoint, id: &Value, said: Said) -> Result<(), Error> {
        match key(from, id).and_then(|key| self.deliver_here(key, said)) {
            Some(stray) => from.engine().storage.send_to_replicas(TOPIC, &stray).await,
            None => Ok(()),
        }
    }

    /// Gives it back if nothing here waits for it.
    fn deliver_here(&self, key: Key, said: Said) -> Option<(Key, Said)> {
        let is_taken = match &said {
            Said::Cancel => self.cancels.lock().remove(&key).inspect(CancellationToken::cancel).is_some(),
            Said::Result(result) => self.asked.lock().remove(&key).map(|reply| reply.send(result.clone())).is_some(),
        };
        (!is_taken).then_some((key, said))
    }

    /// Takes what clients say to other replicas.
    pub async fn follow(&self, mut messages: broadcast::Receiver<ReplicaMessage>) {
        loop {
            match messages.recv().await.map(|letter| letter.about(TOPIC)) {
                Ok(Some((key, said))) => drop(self.deliver_here(key, said)),
                Ok(None) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return,
            }
        }
    }
}
