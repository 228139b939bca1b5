//! An HTTP server that gives scripted responses in order, and records what it was asked.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub text: String,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    /// A request beyond the script gets a 418.
    pub async fn start(script: impl IntoIterator<Item = Response>) -> Self {
        let script = Arc::new(Mutex::new(VecDeque::from_iter(script)));
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let record = seen.clone();
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let text = String::from_utf8_lossy(&body).into();
            let body = serde_json::from_slice(&body).unwrap_or_default();
            record.lock().push(Seen { uri: uri.to_string(), headers, body, text });
            script.lock().pop_front().unwrap_or_else(|| respond(418, "text/plain", "unscripted"))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

pub fn respond(status: u16, content_type: &str, body: impl Into<Body>) -> Response {
    Response::builder().status(status).header("content-type", content_type).body(body.into()).unwrap()
}

pub fn json(status: u16, body: Value) -> Response {
    respond(status, "application/json", body.to_string())
}

/// Server-sent events, each named after its `type` if it has one.
pub fn events(events: &[Value]) -> String {
    let event = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), String::from))
    };
    events.iter().map(event).collect()
}

/// A body that the test writes as it goes. Dropping the sender ends it, and sending an error breaks it.
pub fn open_body(first: impl Into<Bytes>) -> (UnboundedSender<io::Result<Bytes>>, Body) {
    let (sender, mut receiver) = unbounded_channel();
    let rest = stream::poll_fn(move |cx| receiver.poll_recv(cx));
    (sender, Body::from_stream(stream::iter([Ok(first.into())]).chain(rest)))
}
