//! Making, listing and revoking tokens.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use sayso_engine::{Page, TokenInfo};
use sayso_policy::principal::Role;
use serde::Deserialize;
use serde_json::json;

use super::whole;
use crate::Api;
use crate::extract::{Body, Caller, Path};
use crate::problem::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    name: String,
    role: Role,
    #[serde(default)]
    replace: bool,
}

pub async fn create(State(api): State<Api>, caller: Caller, Body(new): Body<NewToken>) -> Result<impl IntoResponse> {
    let token = api.engine.identity.create_token(&caller.principal, &new.name, new.role, new.replace).await?;
    let body = Json(json!({ "name": new.name, "role": new.role, "token": token }));
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], body))
}

pub async fn list(State(api): State<Api>, caller: Caller) -> Result<Json<Page<TokenInfo>>> {
    Ok(whole(api.engine.identity.tokens(&caller.principal).await?))
}

pub async fn revoke(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Response> {
    Ok(ended(&api.engine.identity.revoke_token(&caller.principal, &name).await?))
}

/// The reply to taking someone's access away, with the ways in that they had made for others, if there were any.
pub fn ended(ways_in: &[String]) -> Response {
    if ways_in.is_empty() {
        StatusCode::NO_CONTENT.into_response()
    } else {
        Json(json!({ "ended": ways_in })).into_response()
    }
}
