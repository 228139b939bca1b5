//! The one way in which commands act: HTTP to the holder of the home.
//!
//! The holder is found anew for each request. If there is none, this process becomes it, and the same routes are
//! called in process. So a command whose holder has left takes over with its next request.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use axum::body::Body;
use axum::http::{Method, Request, Response, header};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sayso_engine::Page;
use sayso_server::Problem;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use crate::holder::{Held, HolderMode, NOTICEABLE, explained};
use crate::home::{Holder, Home};
use crate::output::remark;
use crate::unix::{self, Signals};

/// How long to wait for a process that holds the home and does not answer, because it is brief or leaving.
pub const TIMEOUT: Duration = Duration::from_secs(120);
pub const POLL: Duration = Duration::from_millis(10);
/// A holder that is well answers the simplest request in far less.
const PATIENCE: Duration = Duration::from_secs(3);
const READ_ATTEMPTS: usize = 3;

/// The holder went away with a request unanswered.
#[derive(Debug, thiserror::Error)]
#[error(
    "the process that held the home stopped before it answered; `sayso runs` and `sayso approvals` show what was done"
)]
pub struct HolderLeft;

pub struct Client {
    pub home: Home,
    command: String,
    mode: HolderMode,
    held: OnceLock<Held>,
}

/// `text` as one segment of a path, or one value of a query.
pub fn escaped(text: impl ToString) -> String {
    utf8_percent_encode(&text.to_string(), NON_ALPHANUMERIC).to_string()
}

impl Client {
    /// Touches nothing until the first request.
    pub fn new(home: Home, command: &str, mode: HolderMode) -> Self {
        Self { home, command: command.into(), mode, held: OnceLock::new() }
    }

    /// Reading changes nothing, so it is tried again if the holder leaves meanwhile.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        for _ in 1..READ_ATTEMPTS {
            match self.call(Method::GET, path, &Value::Null).await {
                Err(error) if error.is::<HolderLeft>() || status_of(&error) == Some(503) => {}
                outcome => return outcome,
            }
        }
        self.call(Method::GET, path, &Value::Null).await
    }

    /// Up to `most` items of a list, over as many pages as that takes. `path` ends where another parameter can follow.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, most: usize) -> Result<Page<T>> {
        let mut all = Page { items: Vec::new(), next: Some(String::new()) };
        while let Some(cursor) = all.next.as_ref().filter(|_| all.items.len() < most) {
            let limit = most - all.items.len();
            let page: Page<T> = self.get(&format!("{path}&limit={limit}&cursor={}", escaped(cursor))).await?;
            all.items.extend(page.items);
            all.next = page.next;
        }
        Ok(all)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.call(Method::POST, path, body).await
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.send(Method::DELETE, path, &Value::Null, "application/json").await.map(drop)
    }

    /// Takes someone's access away, and names the ways in that they had made for others.
    pub async fn revoke(&self, path: &str) -> Result<Vec<String>> {
        let reply = self.send(Method::DELETE, path, &Value::Null, "application/json").await?;
        let reply = axum::body::to_bytes(reply, usize::MAX).await.map_err(|_| HolderLeft)?;
        let ended = if reply.is_empty() {
            Vec::new()
        } else {
            serde_json::from_value(parse::<Value>(&reply)?["ended"].take())?
        };
        ended.iter().for_each(|it: &String| remark(&format!("Ended with them: {}.", sayso_text::show::line(it))));
        Ok(ended)
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        read(self.send(method, path, body, "application/json").await?).await
    }

    /// The body of a successful response, as it arrives. Any other response is a [`Problem`].
    pub async fn send(&self, method: Method, path: &str, body: &Value, accept: &str) -> Result<Body> {
        let request = Request::builder().method(method).uri(path).header(header::HOST, "sayso");
        let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
        let response = self.deliver(request.header(header::ACCEPT, accept).body(body)?).await?;
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        Err(read::<Problem>(response.into_body()).await?.into())
    }

    async fn deliver(&self, request: Request<Body>) -> Result<Response<Body>> {
        let (began, mut told) = (Instant::now(), false);
        loop {
            if let Some(held) = self.hold().await? {
                return Ok(held.routes.clone().oneshot(request).await?);
            }
            if let Ok(stream) = unix::connect(&self.home.socket()).await {
                return tokio::select! {
                    biased;
                    response = exchange(stream, request) => response.map_err(|_| HolderLeft.into()),
                    () = self.silence() => bail!(
                        "{}, which does not answer; resume or stop it, and `sayso runs` shows what was done",
                        self.home.held()
                    ),
                };
            }
            if began.elapsed() > TIMEOUT {
                bail!("{}, which does not answer; stop that process, or use another `--home`", self.home.held());
            }
            if began.elapsed() > NOTICEABLE && !std::mem::replace(&mut told, true) {
                remark(&format!("Waiting, because {}.", self.home.held()));
            }
            sleep(POLL).await;
        }
    }

    /// A request may rightly take long, so a quick one beside it tells whether the holder is suspended.
    /// Returns once that has had no answer for [`TIMEOUT`].
    async fn silence(&self) {
        loop {
            sleep(PATIENCE).await;
            let mut probe = std::pin::pin!(async {
                let request = Request::options("/").header(header::HOST, "sayso").body(Body::empty()).ok()?;
                exchange(unix::connect(&self.home.socket()).await.ok()?, request).await.ok()
            });
            if timeout(PATIENCE, &mut probe).await.is_err() {
                remark(&format!("Waiting, because {}, which does not answer. It may be suspended.", self.home.held()));
                if timeout(TIMEOUT, probe).await.is_err() {
                    return;
                }
            }
        }
    }

    /// The home, if this process has it or can take it now.
    async fn hold(&self) -> Result<Option<&Held>> {
        if let Some(held) = self.held.get() {
            return Ok(Some(held));
        }
        self.home.create()?;
        let holder =
            Holder { pid: std::process::id(), command: self.command.clone(), lasting: self.mode == HolderMode::Stay };
        let Some(lock) = self.home.try_lock(&holder)? else { return Ok(None) };
        let held = Held::open(&self.home, lock, self.mode, None).await?;
        let held = self.held.get_or_init(|| held);
        let (engine, api, mode) = (held.engine.clone(), held.api.clone(), self.mode);
        if matches!(mode, HolderMode::Recover | HolderMode::Stay) {
            // Awaited, so that the first request sees what the crash left; spawned, so that it outlives that request.
            let recovery = tokio::spawn(async move {
                if let Err(error) = engine.upkeep.sweep().await {
                    tracing::error!("interrupted runs cannot be taken up: {error}");
                }
                if mode == HolderMode::Stay {
                    api.drive();
                }
            });
            recovery.await?;
        }
        Ok(Some(held))
    }

    /// Lets go of the home. Other commands' requests are finished first, unless a signal came or comes.
    pub async fn close(self, signals: Option<&mut Signals>, signalled: bool) {
        let Some(held) = self.held.into_inner() else { return };
        let Some(signals) = signals else { return held.drain(async {}).await };
        if !signalled {
            tokio::select! {
                () = explained(held.finish_requests(), || "Finishing what another command asked for.".into()) => {}
                _ = signals.next() => {}
            }
        }
        tokio::select! {
            () = held.drain(async {}) => {}
            () = signals.interrupt() => {}
        }
    }
}

/// The HTTP status of `error`, if it is a [`Problem`].
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Problem>().map(|problem| problem.status)
}

async fn exchange(stream: unix::Stream, request: Request<Body>) -> hyper::Result<Response<Body>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Body::new))
}

async fn read<T: DeserializeOwned>(body: Body) -> Result<T> {
    parse(&axum::body::to_bytes(body, usize::MAX).await.map_err(|_| HolderLeft)?)
}

pub fn parse<T: DeserializeOwned>(reply: &[u8]) -> Result<T> {
    serde_json::from_slice(reply).context("the holder's reply cannot be read; if it is another version, restart it")
}
