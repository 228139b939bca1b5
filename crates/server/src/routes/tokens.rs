//! Making, listing and revoking tokens.

use axum::Json;
use axum::extract::State;
use sayso_engine::{Page, TokenInfo};
use sayso_policy::principal::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::whole;
use crate::Api;
use crate::extract::{Body, Caller, IdempotencyKey, Path};
use crate::problem::Result;
use crate::reply::{Created, Ended, WithHeaders};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    name: String,
    role: Role,
    #[serde(default)]
    replace: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct MadeToken {
    name: String,
    role: Role,
    token: String,
}

pub async fn create(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<NewToken>,
) -> Result<WithHeaders<Created<MadeToken>>> {
    let token = api
        .engine
        .identity
        .create_token_once(&caller.principal, &new.name, new.role, new.replace, key.as_deref())
        .await?;
    Ok(WithHeaders::uncached(Created(MadeToken { name: new.name, role: new.role, token })))
}

pub async fn list(State(api): State<Api>, caller: Caller) -> Result<Json<Page<TokenInfo>>> {
    Ok(whole(api.engine.identity.tokens(&caller.principal).await?))
}

pub async fn revoke(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Ended> {
    Ok(Ended { ended: api.engine.identity.revoke_token(&caller.principal, &name).await? })
}
