//! Turning Web Push on and off for the browser that asks.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_engine::PushStatus;
use schemars::JsonSchema;
use serde::Deserialize;

use super::session::{Browser, browser};
use crate::Api;
use crate::extract::Body;
use crate::openapi::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::default()
        .get("/v1/session/push", "Say whether this browser gets push messages, and give the key", status)
        .post("/v1/session/push", "Send this browser push messages until it signs out", subscribe)
        .delete("/v1/session/push", "Stop this browser's push messages", unsubscribe)
}

async fn status(State(api): State<Api>, who: Browser) -> Result<Json<PushStatus>> {
    Ok(Json(api.engine.push.status(browser(&who)?).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSubscription {
    endpoint: String,
}

async fn subscribe(State(api): State<Api>, who: Browser, Body(it): Body<NewSubscription>) -> Result<NoContent> {
    api.engine.push.subscribe(browser(&who)?, it.endpoint).await?;
    Ok(NoContent)
}

async fn unsubscribe(State(api): State<Api>, who: Browser) -> Result<NoContent> {
    api.engine.push.unsubscribe(browser(&who)?).await?;
    Ok(NoContent)
}
