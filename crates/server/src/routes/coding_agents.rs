//! What `sayso hook` asks and tells about a coding agent's own calls.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_engine::gateway::{AgentCall, AgentOutcome, Permission, Relay, Visit};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Api;
use crate::extract::{Body, Caller, Path};
use crate::problem::Result;

pub async fn permission(
    State(api): State<Api>,
    caller: Caller,
    Body(call): Body<AgentCall>,
) -> Result<Json<Permission>> {
    let (cancel, hurry) = (CancellationToken::new(), api.closing.clone());
    let visit = Visit { by: caller.principal, relay: Relay::default(), began: Instant::now(), cancel, hurry };
    Ok(Json(api.engine.gateway.permission(&visit, &call).await?))
}

pub async fn outcome(State(api): State<Api>, caller: Caller, Body(outcome): Body<AgentOutcome>) -> Result<NoContent> {
    api.engine.gateway.record_outcome(&caller.principal, &outcome).await?;
    Ok(NoContent)
}

pub async fn end_session(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> Result<NoContent> {
    api.engine.gateway.withdraw_calls_of(&caller.principal, &id).await?;
    api.engine.grants.end_session(&caller.principal, &id).await?;
    Ok(NoContent)
}
