//! Turns, whole or streamed, the events of conversations, and the files that are dropped into them.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use sayso_chat::{Chat, Correction, Live, TurnOptions};
use sayso_engine::{Page, Posted};
use sayso_machine::event::{Submission, Turn};
use sayso_policy::principal::Principal;
use sayso_telemetry::trace::carry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{LONGEST_WAIT, whole};
use crate::Api;
use crate::extract::{self, Body, Bytes, Caller, IdempotencyKey, Path, Query};
use crate::openapi::Routes;
use crate::problem::{Problem, Result};
use crate::read_queue::ReadTurn;
use crate::reply::{Created, OrStream};

/// The media type of a streamed turn: one [`Line`] on each line.
pub const LINES: &str = "application/x-ndjson";
const MOST_EVENTS: usize = 200;

pub fn routes() -> Routes {
    Routes::default().post("/v1/uploads", "Store the body, byte for byte, as a new file in `uploads/`", upload)
}

/// A piece of a streamed turn. The last is a `Turn` or a `Problem`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// The next piece of a model's message, whose event follows with all of its text.
    Text(String),
    Event(Box<Posted>),
    Progress(Progress),
    Turn(Turn),
    Problem(Problem),
}

/// What a turn waits for: an embedded model, or a look-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Progress {
    Idle,
    Downloading { what: String, done: u64, total: u64 },
    Preparing,
    Loading,
    LookingUp { tool: String },
}

impl From<sayso_models::Progress> for Progress {
    fn from(progress: sayso_models::Progress) -> Self {
        match progress {
            sayso_models::Progress::Idle => Self::Idle,
            sayso_models::Progress::Downloading { what, done, total } => Self::Downloading { what, done, total },
            sayso_models::Progress::Preparing => Self::Preparing,
            sayso_models::Progress::Loading => Self::Loading,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    workspace: Option<PathBuf>,
}

pub async fn turn(
    State(api): State<Api>,
    caller: Caller,
    Query(place): Query<Place>,
    headers: HeaderMap,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    Body(submission): Body<Submission>,
) -> Result<OrStream<Turn>> {
    let options = TurnOptions { workspace: caller.workspace(place.workspace)?, idempotency_key, ..Default::default() };
    if extract::text(&headers, "accept").is_some_and(|accepted| accepted.contains(LINES)) {
        return Ok(OrStream::Stream(streamed(api, caller.principal, submission, options)));
    }
    let chat = api.chat.clone();
    let turn = api.turns.spawn(carry(async move { chat.turn(&caller.principal, submission, options).await }));
    Ok(OrStream::Whole(turn.await.map_err(|error| sayso_engine::Error::Internal(error.to_string()))??))
}

/// A client that stops reading stops the model's work and the wait, but no run.
fn streamed(api: Api, by: Principal, submission: Submission, options: TurnOptions) -> Response {
    let (sender, receiver) = mpsc::unbounded_channel();
    let stop_on_drop = options.cancel.clone().drop_guard();
    api.take_turn(by, submission, options, move |line| drop(sender.send(line)));
    let lines = futures::stream::unfold((receiver, stop_on_drop), async |(mut receiver, guard)| {
        let line = serde_json::to_string(&receiver.recv().await?).ok()? + "\n";
        Some((Ok::<_, Infallible>(line), (receiver, guard)))
    });
    ([(header::CONTENT_TYPE, LINES)], axum::body::Body::from_stream(lines)).into_response()
}

impl Api {
    /// Starts a turn, which gives `send` its lines as they come.
    pub(crate) fn take_turn(
        &self,
        by: Principal,
        submission: Submission,
        mut options: TurnOptions,
        send: impl Fn(Line) + Clone + Send + Sync + 'static,
    ) {
        let live = send.clone();
        options.live = Some(Arc::new(move |piece| {
            live(match piece {
                Live::Text(text) => Line::Text(text),
                Live::Event(posted) => Line::Event(posted),
                Live::LookingUp(tool) => Line::Progress(Progress::LookingUp { tool }),
            });
        }));
        let (chat, mut progress) = (self.chat.clone(), self.engine.models().progress());
        self.turns.spawn(carry(async move {
            let mut turn = std::pin::pin!(chat.turn(&by, submission, options));
            let outcome = loop {
                tokio::select! {
                    biased;
                    outcome = &mut turn => break outcome,
                    Ok(()) = progress.changed() => send(Line::Progress(progress.borrow().clone().into())),
                }
            };
            send(outcome.map_or_else(|error| Line::Problem(error.into()), Line::Turn));
        }));
    }
}

/// Shows what waits in the conversation again, and gives those events.
pub async fn resume(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Json<Page<Posted>>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let live = Arc::new(move |piece| {
        if let Live::Event(posted) = piece {
            let _ = sender.send(*posted);
        }
    });
    api.chat.resume(&caller.principal, Some(&name), TurnOptions { live: Some(live), ..Default::default() }).await?;
    Ok(whole(receiver.try_iter().collect()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    /// A sequence number. Without it, the latest events are given.
    #[serde(alias = "cursor")]
    after: Option<u64>,
    limit: Option<usize>,
    /// Holds the reply until there is an event to give.
    #[serde(default)]
    wait: bool,
}

pub async fn events(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(Range { after, limit, wait }): Query<Range>,
    turn: ReadTurn,
) -> Result<Json<Page<Posted>>> {
    let conversation = Chat::conversation(&caller.principal, Some(&name))?;
    let limit = limit.unwrap_or(MOST_EVENTS).clamp(1, MOST_EVENTS);
    let Some(after) = after else { return Ok(whole(api.engine.storage.last_events(&conversation, limit).await?)) };
    let mut listener = api.engine.storage.listen(&conversation).await?;
    let mut items = api.engine.storage.events_after(&conversation, after, limit).await?;
    if wait && items.is_empty() {
        let news = tokio::time::timeout(turn.left_of(LONGEST_WAIT), listener.events.recv());
        turn.yielding(api.closing.run_until_cancelled(news)).await;
        items = api.engine.storage.events_after(&conversation, after, limit).await?;
    }
    let next = items.last().filter(|_| items.len() == limit).map(|last| last.seq.to_string());
    Ok(Json(Page { items, next }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileName {
    /// It is made safe, and numbered if it is taken.
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Upload {
    /// Where the file is in the workspace.
    path: String,
}

async fn upload(
    State(api): State<Api>,
    caller: Caller,
    Query(FileName { name }): Query<FileName>,
    Bytes(bytes, _): Bytes<String>,
) -> Result<Created<Upload>> {
    Ok(Created(Upload { path: api.engine.uploads.store(&caller.principal, &name, bytes).await? }))
}

pub async fn corrections(State(api): State<Api>, caller: Caller) -> Result<Json<Page<Correction>>> {
    Ok(whole(api.chat.corrections(&caller.principal).await?))
}
