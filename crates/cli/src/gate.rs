//! `sayso gate`: carries an MCP client's messages between its pipes and the gateway. It decides nothing, opens no home
//! and holds no secret but the agent's own token, so an agent gains nothing by replacing it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures::StreamExt;
use parking_lot::Mutex;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url};
use sayso_server::{BRIDGE_HEADER, SESSION_HEADER};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use crate::client::escaped;
use crate::output::{Exit, remark};
use crate::remote;

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// Once the input has ended, how long the requests under way may take. The gateway keeps what is left undelivered.
const LAST_REPLIES: Duration = Duration::from_secs(10);

struct Bridge {
    http: reqwest::Client,
    url: Url,
    /// A legacy client's, once it has initialised.
    session: Mutex<Option<HeaderValue>>,
}

pub async fn run(url: &str, server: Option<&str>) -> Result<Exit> {
    let bridge = Arc::new(Bridge::new(url, server)?);
    let (requests, mut lines, mut is_listening) = (TaskTracker::new(), input_lines(), false);
    while let Some(line) = lines.recv().await {
        let message: Value = serde_json::from_slice(&line).unwrap_or_default();
        let id = message.get("id").filter(|_| message.get("method").is_some()).cloned();
        let (own, is_request) = (bridge.clone(), id.is_some());
        let carry = async move { own.carry(line, id).await };
        match message["method"].as_str() {
            // Later messages need its session.
            Some("initialize") => carry.await,
            // It has no end to wait for.
            Some("subscriptions/listen") if is_request => drop(tokio::spawn(carry)),
            _ => drop(requests.spawn(carry)),
        }
        if !is_listening && bridge.session.lock().is_some() {
            is_listening = true;
            tokio::spawn(bridge.clone().listen());
        }
    }
    requests.close();
    let _ = tokio::time::timeout(LAST_REPLIES, requests.wait()).await;
    Ok(Exit::Done)
}

fn input_lines() -> mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(64);
    std::thread::spawn(move || {
        let lines = std::io::BufRead::split(std::io::stdin().lock(), b'\n').map_while(Result::ok);
        lines.filter(|line| !line.trim_ascii().is_empty()).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

/// A client that has gone also closes the input, which is what ends the bridge.
fn emit(message: &[u8]) {
    use std::io::Write;
    let mut output = std::io::stdout().lock();
    let _ = output.write_all(&[message, b"\n"].concat()).and_then(|()| output.flush());
}

impl Bridge {
    fn new(url: &str, server: Option<&str>) -> Result<Self> {
        let path = server.map(|server| format!("/{}", escaped(server))).unwrap_or_default();
        let url = remote::address(url, &format!("/mcp{path}"))?;
        let mut headers = HeaderMap::new();
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(BRIDGE_HEADER, sayso_engine::new_id('b').try_into()?);
        let http = remote::client(&url, &remote::token_from_environment()?, headers)?;
        Ok(Self { http, url, session: Mutex::default() })
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, self.url.clone());
        self.session.lock().iter().fold(request, |request, session| request.header(SESSION_HEADER, session))
    }

    /// `id` is that of a request, which gets an error if the gateway gives it no answer.
    async fn carry(&self, message: Vec<u8>, id: Option<Value>) {
        let Err(error) = self.post(message).await else { return };
        remark(&error.to_string());
        if let Some(id) = id {
            let error = json!({ "code": -32603, "message": error.to_string() });
            emit(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().as_bytes());
        }
    }

    async fn post(&self, message: Vec<u8>) -> Result<()> {
        let response = self.request(Method::POST).body(message).send().await.map_err(|error| {
            let origin = self.url.origin().ascii_serialization();
            if error.is_connect() { anyhow!("Sayso cannot be reached at {origin}; is it serving?") } else { broken() }
        })?;
        if let Some(session) = response.headers().get(SESSION_HEADER) {
            *self.session.lock() = Some(session.clone());
        }
        let status = response.status();
        match response.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default() {
            kind if kind.starts_with("text/event-stream") => return emit_events(response).await,
            kind if kind.starts_with("application/json") => emit(&response.bytes().await.map_err(|_| broken())?),
            _ if status == reqwest::StatusCode::ACCEPTED => {}
            _ => match response.json::<Value>().await.unwrap_or_default()["detail"].as_str() {
                _ if status == reqwest::StatusCode::UNAUTHORIZED => {
                    bail!("Sayso does not know the token in SAYSO_TOKEN")
                }
                Some(detail) => bail!("Sayso refused the message: {detail}"),
                None => bail!("what answers at SAYSO_URL is not Sayso: it gave {status}"),
            },
        }
        Ok(())
    }

    /// Keeps a legacy client's stream of notices open, across restarts of the gateway too.
    async fn listen(self: Arc<Self>) {
        loop {
            match self.request(Method::GET).send().await {
                Ok(response) if response.status().is_success() => drop(emit_events(response).await),
                Ok(response) if response.status() == reqwest::StatusCode::UNAUTHORIZED => return,
                _ => {}
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }
}

async fn emit_events(response: Response) -> Result<()> {
    let mut events = SseStream::from_bytes_stream(response.bytes_stream());
    while let Some(event) = events.next().await {
        if let Some(message) = event.map_err(|_| broken())?.data {
            emit(message.as_bytes());
        }
    }
    Ok(())
}

fn broken() -> anyhow::Error {
    anyhow!("the connection to Sayso broke; the same call again picks up where this one was")
}
