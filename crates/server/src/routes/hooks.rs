//! Webhooks. The engine checks their secret; no token is involved.

use axum::extract::State;
use axum::http::HeaderMap;
use sayso_engine::Delivery;
use sayso_workflow::digest;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::Api;
use crate::extract::{self, Bytes, Path};
use crate::problem::Result;
use crate::reply::Accepted;

#[derive(Serialize, JsonSchema)]
pub struct Delivered {
    id: sayso_machine::id::RunId,
    status: sayso_machine::status::Status,
}

/// The sender may start the run but not read it, so it is told only the id and the status.
pub async fn deliver(
    State(api): State<Api>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Bytes(body, _): Bytes,
) -> Result<Accepted<Delivered>> {
    let first =
        |names: &[&str]| names.iter().find_map(|name| extract::text(&headers, name).filter(|it| !it.is_empty()));
    // GitLab gives one event id to all the events that one of them sets off, so that alone is no delivery's id.
    let gitlab = [first(&["x-gitlab-event-uuid"]), first(&["x-gitlab-webhook-uuid"])];
    let gitlab = (gitlab != [None; 2]).then(|| json!([gitlab, digest::of_bytes(&body)]).to_string());
    let delivery = Delivery {
        secret: first(&["x-gitlab-token"]).or_else(|| extract::bearer(&headers)),
        signature: first(&["x-hub-signature-256"]),
        id: first(&["idempotency-key", "x-github-delivery", "webhook-id", "svix-id"]).or(gitlab.as_deref()),
        body: &body,
    };
    let run = api.engine.webhooks.deliver(&name, delivery).await?;
    Ok(Accepted(Delivered { id: run.id, status: run.status }))
}
