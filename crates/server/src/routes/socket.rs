//! One conversation over a WebSocket: submissions in, and its events out, each once and in order.
//!
//! Events are always read from the store, so a slow or returning client loses none and holds up nobody.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::StatusCode;
use sayso_chat::{Chat, TurnOptions};
use sayso_machine::event::{Body, Submission};
use sayso_machine::id::ConversationId;
use sayso_policy::principal::Principal;
use sayso_workflow::json;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::{Line, Progress};
use crate::Api;
use crate::extract::{Caller, Query};
use crate::guard::{Credential, Guard};
use crate::problem::{Problem, Result};
use crate::read_queue::ReadTurn;
use crate::reply::Upgrade;
use crate::slow_readers::{Backlog, wait_for_room};

const LARGEST_MESSAGE: usize = 2 << 20;
const MOST_TURNS: usize = 16;
const PAGE: usize = 200;
const HEARTBEAT: Duration = Duration::from_secs(25);
/// A client that takes nothing for this long is dropped. It can come back with `after`.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    conversation: Option<String>,
    /// The last sequence number that the client has. Without it, only new events are sent.
    after: Option<u64>,
    /// Whether to send the pieces of a model's message before its event.
    #[serde(default)]
    stream: bool,
}

pub async fn open(
    State(api): State<Api>,
    caller: Caller,
    Query(opening): Query<Opening>,
    credential: Option<Extension<Credential>>,
    guard: Option<Extension<Arc<Guard>>>,
    backlog: Option<Extension<Backlog>>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Upgrade> {
    let upgrade = upgrade.map_err(|why| Problem::new(why.status(), why.body_text()))?;
    let conversation = Chat::conversation(&caller.principal, opening.conversation.as_deref())?;
    let sent = match opening.after {
        Some(after) => after,
        None => api.engine.storage.last_events(&conversation, 1).await?.last().map_or(0, |last| last.seq),
    };
    let busy = || sayso_engine::Error::busy(api.sockets.limit(), "WebSockets are open", "connections");
    let place = api.sockets.enter().ok_or_else(busy)?;
    let upgrade = upgrade.max_message_size(LARGEST_MESSAGE).max_frame_size(LARGEST_MESSAGE).read_buffer_size(4096);
    Ok(Upgrade(upgrade.on_upgrade(async move |socket| {
        let (closing, by) = (api.closing.clone(), caller.principal);
        let backlog = backlog.map(|it| it.0).unwrap_or_default();
        let link =
            Link { api, socket, backlog, by, credential, guard, conversation, sent, stream: opening.stream, turns: 0 };
        closing.run_until_cancelled(link.serve()).await;
        drop(place);
    })))
}

struct Link {
    api: Api,
    socket: WebSocket,
    backlog: Backlog,
    by: Principal,
    /// What it was opened with, which may be revoked while it is open.
    credential: Option<Extension<Credential>>,
    guard: Option<Extension<Arc<Guard>>>,
    conversation: ConversationId,
    /// The last event that the client has.
    sent: u64,
    stream: bool,
    /// How many turns are in progress.
    turns: usize,
}

impl Link {
    /// Ends, with `None`, when the connection does.
    async fn serve(mut self) -> Option<()> {
        let mut listener = self.api.engine.storage.listen(&self.conversation).await.ok()?;
        let (lines, mut from_turns) = mpsc::unbounded_channel();
        self.catch_up().await?;
        loop {
            tokio::select! {
                biased;
                Some(line) = from_turns.recv() => self.pass_on(line).await?,
                Some(_) = listener.events.recv() => {
                    while listener.events.try_recv().is_ok() {}
                    self.catch_up().await?;
                }
                message = self.socket.recv() => {
                    self.still_signed_in().await?;
                    let started = match message?.ok()? {
                        Message::Text(text) => self.submit(text.as_bytes(), lines.clone()),
                        Message::Binary(bytes) => self.submit(&bytes, lines.clone()),
                        _ => Ok(()),
                    };
                    if let Err(problem) = started {
                        self.complain(problem).await?;
                    }
                }
                () = tokio::time::sleep(HEARTBEAT) => self.socket.send(Message::Ping(Default::default())).await.ok()?,
            }
        }
    }

    fn submit(&mut self, json: &[u8], lines: mpsc::UnboundedSender<Line>) -> Result<()> {
        self.guard.iter().try_for_each(|guard| guard.rates.count(&self.by, || false))?;
        let unfit = |why| Problem::invalid(format!("that is not a submission: {why}"));
        let text = sayso_text::decode(json).map_err(|why| unfit(why.to_string()))?;
        let mut submission: Submission = json::strict(&text).map_err(|why| unfit(json::advised(why)))?;
        if self.turns >= MOST_TURNS {
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, format!("{MOST_TURNS} turns are still going on")));
        }
        let name = submission.conversation.get_or_insert_with(|| self.conversation.name().into());
        if name == self.conversation.name() {
            submission.seen = submission.seen.or(Some(self.sent));
        }
        self.turns += 1;
        self.api.take_turn(self.by.clone(), submission, TurnOptions::default(), move |line| drop(lines.send(line)));
        Ok(())
    }

    async fn pass_on(&mut self, line: Line) -> Option<()> {
        match line {
            Line::Text(text) if self.stream => self.send(json!({ "type": "delta", "text": text })).await,
            // A turn in another conversation is answered too, though that conversation is not followed.
            Line::Event(posted) if posted.conversation != self.conversation => self.send(json!(posted)).await,
            Line::Event(_) => self.catch_up().await,
            Line::Progress(Progress::LookingUp { tool }) if self.stream => {
                self.send(json!({ "type": "looking_up", "tool": tool })).await
            }
            Line::Text(_) | Line::Progress(_) => Some(()),
            Line::Turn(turn) => {
                self.turns -= 1;
                self.send(json!({
                    "type": "turn", "text": "", "conversation": turn.conversation, "lane": turn.lane,
                    "model_calls": turn.model_calls, "tool_calls": turn.tool_calls,
                }))
                .await
            }
            Line::Problem(problem) => {
                self.turns -= 1;
                self.complain(problem).await
            }
        }
    }

    async fn catch_up(&mut self) -> Option<()> {
        self.still_signed_in().await?;
        loop {
            let turn = ReadTurn::take((self.by.name.clone(), self.conversation.name().to_owned()), false).await;
            let events = self.api.engine.storage.events_after(&self.conversation, self.sent, PAGE).await.ok()?;
            let (is_last_page, last) = (events.len() < PAGE, events.last().map(|it| it.seq));
            let shown = events.into_iter().filter(|it| it.event.body != Body::Said);
            let frames: Vec<_> = shown.map(|it| json!(it).to_string()).collect();
            let size = frames.iter().map(String::len).sum();
            wait_for_room(size).await.then_some(())?;
            let _charge = self.backlog.charge(size);
            drop(turn);
            for frame in frames {
                self.send(frame).await?;
            }
            self.sent = last.unwrap_or(self.sent);
            if is_last_page {
                return Some(());
            }
        }
    }

    async fn still_signed_in(&mut self) -> Option<()> {
        match &self.credential {
            Some(credential) => credential.holder(&self.api.engine).await.map(|now| self.by.role = now.role),
            None => Some(()),
        }
    }

    async fn complain(&mut self, problem: Problem) -> Option<()> {
        self.send(json!({ "type": "error", "text": problem.detail, "status": problem.status })).await
    }

    async fn send(&mut self, frame: impl ToString) -> Option<()> {
        tokio::time::timeout(SEND_TIMEOUT, self.socket.send(Message::text(frame.to_string()))).await.ok()?.ok()
    }
}
