//! Inviting and removing people, and making their links.

use axum::Json;
use axum::extract::State;
use sayso_engine::{Page, PersonView, SignInCode};
use sayso_policy::principal::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Api;
use crate::extract::{Body, Caller, Path};
use crate::problem::Result;
use crate::reply::{Created, Ended, WithHeaders};
use crate::routes::whole;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    name: String,
    role: Role,
}

type MadeLink = WithHeaders<Created<super::SignInLink>>;

pub async fn list(State(api): State<Api>, caller: Caller) -> Result<Json<Page<PersonView>>> {
    Ok(whole(api.engine.identity.people(&caller.principal).await?))
}

pub async fn invite(State(api): State<Api>, caller: Caller, Body(new): Body<Invitation>) -> Result<MadeLink> {
    Ok(made(&api, api.engine.identity.invite(&caller.principal, &new.name, new.role).await?))
}

pub async fn link(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<MadeLink> {
    Ok(made(&api, api.engine.identity.sign_in_link(&caller.principal, &name).await?))
}

fn made(api: &Api, code: SignInCode) -> MadeLink {
    WithHeaders::uncached(Created(api.link(code)))
}

pub async fn remove(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Ended> {
    Ok(Ended { ended: api.engine.identity.remove_person(&caller.principal, &name).await? })
}
