//! Making and managing schedules.

use std::path::PathBuf;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use jiff::Timestamp;
use sayso_chat::Chat;
use sayso_engine::{Missed, NewSchedule, Overlap, Page, ScheduleChange, ScheduleView, Target};
use sayso_text::schedule::Timing;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::runs::Wait;
use super::{whole, workflows};
use crate::Api;
use crate::extract::{Body, Caller, IdempotencyKey, Path, Query};
use crate::problem::{Problem, Result};
use crate::reply::Created;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    workflow: String,
    /// The text of the file that `workflow` names.
    source: Option<String>,
    when: String,
    /// The time zone in which `when` is read, unless it names one. By default, the caller's, or else the server's.
    zone: Option<String>,
    input: Option<Map<String, Value>>,
    conversation: Option<String>,
    workspace: Option<PathBuf>,
    missed: Option<Missed>,
    overlap: Option<Overlap>,
}

type One = Result<Json<ScheduleView>>;

pub async fn create(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<New>,
) -> Result<Created<ScheduleView>> {
    let request =
        json!([new.workflow, new.source, new.when, new.zone, new.input, new.conversation, new.missed, new.overlap]);
    let zone = api.engine.identity.zone_for(&caller.principal, new.zone.as_deref()).await?;
    let timing = Timing::parse(&new.when, Timestamp::now(), &zone).map_err(Problem::invalid)?;
    Chat::conversation(&caller.principal, new.conversation.as_deref())?;
    let target = match new.source {
        None => Target::Named(new.workflow),
        source => Target::Fixed(workflows::version(&api, &caller, &new.workflow, source).await?),
    };
    let schedule = NewSchedule {
        input: new.input.unwrap_or_default().into(),
        workspace: caller.workspace(new.workspace)?,
        conversation: new.conversation,
        missed: new.missed.unwrap_or_default(),
        overlap: new.overlap.unwrap_or_default(),
        once: key.map(|key| (key, request)),
        ..NewSchedule::new(target, timing)
    };
    Ok(Created(api.engine.schedules.create(&caller.principal, schedule).await?))
}

pub async fn change(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<String>,
    Body(change): Body<ScheduleChange>,
) -> One {
    Ok(Json(api.engine.schedules.change(&caller.principal, &id, change).await?))
}

pub async fn list(State(api): State<Api>, caller: Caller) -> Result<Json<Page<ScheduleView>>> {
    Ok(whole(api.engine.schedules.list(&caller.principal).await?))
}

pub async fn get(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> One {
    Ok(Json(api.engine.schedules.get(&caller.principal, &id).await?))
}

pub async fn pause(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> One {
    Ok(Json(api.engine.schedules.pause(&caller.principal, &id, true).await?))
}

pub async fn resume(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> One {
    Ok(Json(api.engine.schedules.pause(&caller.principal, &id, false).await?))
}

pub async fn delete(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> Result<NoContent> {
    api.engine.schedules.remove(&caller.principal, &id).await?;
    Ok(NoContent)
}

pub async fn run(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
) -> Result<super::runs::NewlyStarted> {
    wait.created(&api, api.engine.schedules.run_now(&caller.principal, &id).await?).await
}
