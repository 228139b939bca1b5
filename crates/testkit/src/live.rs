//! Clients for what a server sends as it happens: a WebSocket, and server-sent events.

use std::net::TcpStream;
use std::sync::mpsc;

use serde_json::Value;
use tungstenite::client::IntoClientRequest;

use crate::background::{RUNTIME, TIMEOUT, block_on};
use crate::sayso::Server;

/// A connection to `/v1/ws`.
pub struct WebSocket(tungstenite::WebSocket<TcpStream>);

impl WebSocket {
    pub fn open(server: &Server, token: &str, query: &str) -> Self {
        let address = server.url.trim_start_matches("http://");
        let mut request = format!("ws://{address}/v1/ws{query}").into_client_request().expect("the address is valid");
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().expect("a token is a header"));
        let stream = TcpStream::connect(address).expect("the server listens");
        stream.set_read_timeout(Some(TIMEOUT)).expect("a socket takes a timeout");
        Self(tungstenite::client(request, stream).expect("the server upgrades the connection").0)
    }

    pub fn send(&mut self, submission: Value) {
        self.0.send(submission.to_string().into()).expect("the connection is open");
    }
}

/// It ends once the server has hung up.
impl Iterator for WebSocket {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        loop {
            if let tungstenite::Message::Text(text) = self.0.read().ok()? {
                return serde_json::from_str(&text).ok();
            }
        }
    }
}

/// The data of each event of a response, until it ends or [`TIMEOUT`] does.
pub(crate) fn events(request: reqwest::RequestBuilder) -> mpsc::IntoIter<Value> {
    let response = block_on(async { request.send().await }).and_then(reqwest::Response::error_for_status);
    let (mut response, (sender, events)) = (response.expect("the stream opens"), mpsc::channel());
    RUNTIME.spawn(async move {
        let mut unread = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await {
            unread.extend(chunk);
            while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = unread.drain(..=end).collect();
                if let Some(data) = line.strip_prefix(b"data:").and_then(|data| serde_json::from_slice(data).ok()) {
                    let _ = sender.send(data);
                }
            }
        }
    });
    events.into_iter()
}
