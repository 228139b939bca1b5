//! Pairing people with the Telegram bot, and the bot's webhook.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use sayso_policy::principal::Role;
use sayso_telegram::Status;
use serde::Deserialize;

use crate::Api;
use crate::extract::{self, Body, Bytes, Caller, Path};
use crate::problem::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPairing {
    name: String,
    role: Option<Role>,
}

pub async fn status(State(api): State<Api>, caller: Caller) -> Result<Json<Status>> {
    Ok(Json(api.telegram.status(&caller.principal).await?))
}

pub async fn link(State(api): State<Api>, caller: Caller, Body(new): Body<NewPairing>) -> Result<impl IntoResponse> {
    let link = api.telegram.link(&caller.principal, &new.name, new.role).await?;
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], Json(link)))
}

pub async fn remove(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<impl IntoResponse> {
    Ok(super::ended(&api.engine.identity.unpair(&caller.principal, &name).await?))
}

pub async fn webhook(State(api): State<Api>, headers: HeaderMap, Bytes(body): Bytes) -> Result<StatusCode> {
    api.telegram.receive(extract::text(&headers, "x-telegram-bot-api-secret-token"), &body).await?;
    Ok(StatusCode::OK)
}
