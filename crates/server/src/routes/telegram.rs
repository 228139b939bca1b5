//! Pairing people with the Telegram bot, and the bot's webhook.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use sayso_policy::principal::Role;
use sayso_telegram::Status;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Api;
use crate::extract::{self, Body, Bytes, Caller, Path};
use crate::problem::Result;
use crate::reply::{Created, Ended, WithHeaders};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPairing {
    name: String,
    role: Option<Role>,
}

pub async fn status(State(api): State<Api>, caller: Caller) -> Result<Json<Status>> {
    Ok(Json(api.telegram.status(&caller.principal).await?))
}

pub async fn link(
    State(api): State<Api>,
    caller: Caller,
    Body(new): Body<NewPairing>,
) -> Result<WithHeaders<Created<sayso_telegram::PairingLink>>> {
    let link = api.telegram.link(&caller.principal, &new.name, new.role).await?;
    Ok(WithHeaders::uncached(Created(link)))
}

pub async fn remove(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Ended> {
    Ok(Ended { ended: api.engine.identity.unpair(&caller.principal, &name).await? })
}

pub async fn webhook(State(api): State<Api>, headers: HeaderMap, Bytes(body, _): Bytes) -> Result<()> {
    api.telegram.receive(extract::text(&headers, "x-telegram-bot-api-secret-token"), &body).await?;
    Ok(())
}
