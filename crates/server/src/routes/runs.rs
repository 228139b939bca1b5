//! Starting, reading, cancelling and rewinding runs.

use std::path::PathBuf;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use jiff::Timestamp;
use sayso_chat::Chat;
use sayso_engine::{Page, RunQuery, Start};
use sayso_machine::id::RunId;
use sayso_machine::prompt::Settlement;
use sayso_machine::run::Entry;
use sayso_machine::status::{RunView, Status};
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{LONGEST_WAIT, whole, workflows};
use crate::Api;
use crate::extract::{self, Body, Caller, IdempotencyKey, Path, Query};
use crate::problem::Result;
use crate::read_queue::ReadTurn;
use crate::reply::{Created, Object, WithHeaders};

pub type NewlyStarted = WithHeaders<Created<RunView>>;

/// The query of every route that returns one run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    #[serde(default)]
    wait: bool,
}

impl Wait {
    pub async fn reply(self, api: &Api, run: RunView) -> Result<Json<RunView>> {
        Ok(Json(if self.wait { api.engine.runs.settled(run, Some(LONGEST_WAIT)).await? } else { run }))
    }

    pub async fn created(self, api: &Api, run: RunView) -> Result<NewlyStarted> {
        let location = (header::LOCATION, format!("/v1/runs/{}", run.id));
        Ok(WithHeaders(Created(self.reply(api, run).await?.0), vec![location]))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    workflow: String,
    /// The text of the file that `workflow` names.
    source: Option<String>,
    input: Option<Map<String, Value>>,
    #[serde(default)]
    dry: bool,
    conversation: Option<String>,
    workspace: Option<PathBuf>,
}

pub async fn start(
    State(api): State<Api>,
    caller: Caller,
    Query(wait): Query<Wait>,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    Body(new): Body<NewRun>,
) -> Result<NewlyStarted> {
    let workspace = caller.workspace(new.workspace)?;
    let version = match &new.source {
        // A person may save any workflow, so they may try one first.
        Some(source) if new.dry && caller.principal.person().is_some() => {
            sayso_engine::Version::new(workflows::checked(&api, source, &new.workflow).await?)?
        }
        _ => workflows::version(&api, &caller, &new.workflow, new.source).await?,
    };
    let conversation = new.conversation.map(|name| Chat::conversation(&caller.principal, Some(&name))).transpose()?;
    let start = Start::new(version, new.input.unwrap_or_default().into());
    let start = Start { workspace, conversation, dry: new.dry, idempotency_key, ..start };
    wait.created(&api, api.engine.runs.start(&caller.principal, start).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    #[schemars(with = "Option<Status>")]
    status: Option<String>,
    workflow: Option<String>,
    trigger: Option<String>,
    #[schemars(with = "Option<DateTime>")]
    since: Option<Timestamp>,
    #[schemars(with = "Option<DateTime>")]
    until: Option<Timestamp>,
    #[serde(default)]
    lookups: bool,
    cursor: Option<String>,
    limit: Option<usize>,
}

pub async fn list(State(api): State<Api>, caller: Caller, Query(it): Query<Listing>) -> Result<Json<Page<RunView>>> {
    let Listing { status, workflow, trigger, since, until, lookups, cursor, limit } = it;
    let status = extract::status(status.as_deref(), &Status::OF_RUNS, Status::as_str)?;
    let query = RunQuery { status, workflow, trigger, since, until, lookups, cursor, limit };
    Ok(Json(api.engine.runs.list(&caller.principal, query).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    at: Option<String>,
    #[serde(default)]
    wait: bool,
    /// Like `wait`, with no time limit, and through short timers too.
    #[serde(default)]
    follow: bool,
}

pub async fn get(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(Reading { at, wait, follow }): Query<Reading>,
    turn: ReadTurn,
) -> Result<Json<RunView>> {
    if let Some(step) = at {
        return Ok(Json(api.engine.runs.run_at(&caller.principal, &id, &step).await?));
    }
    let run = api.engine.runs.get(&caller.principal, &id).await?;
    if follow {
        caller.only_local("wait without a limit")?;
        return Ok(Json(api.engine.runs.follow(run).await?));
    }
    if wait && run.status == Status::Running {
        return Ok(Json(turn.yielding(api.engine.runs.settled(run, Some(turn.left_of(LONGEST_WAIT)))).await?));
    }
    Ok(Json(run))
}

pub async fn journal(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<Json<Page<Object<Entry>>>> {
    Ok(whole(api.engine.runs.journal(&caller.principal, &id).await?.into_iter().map(Object).collect()))
}

pub async fn cancel(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(wait): Query<Wait>,
) -> Result<Json<RunView>> {
    wait.reply(&api, api.engine.runs.cancel(&caller.principal, &id).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewind {
    step: String,
    input: Option<Value>,
}

pub async fn rewind(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(wait): Query<Wait>,
    Body(Rewind { step, input }): Body<Rewind>,
) -> Result<NewlyStarted> {
    wait.created(&api, api.engine.runs.rewind(&caller.principal, &id, &step, input).await?).await
}

pub async fn ask_again(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(wait): Query<Wait>,
) -> Result<NewlyStarted> {
    wait.created(&api, api.engine.runs.ask_again(&caller.principal, &id).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    outcome: Settlement,
}

pub async fn resolve(
    State(api): State<Api>,
    caller: Caller,
    Path((id, step)): Path<(RunId, String)>,
    Query(wait): Query<Wait>,
    Body(Resolve { outcome }): Body<Resolve>,
) -> Result<Json<RunView>> {
    wait.reply(&api, api.engine.runs.resolve(&caller.principal, &id, &step, outcome).await?).await
}
