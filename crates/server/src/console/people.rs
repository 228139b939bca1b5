//! Inviting, changing and removing people, and making their links.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_engine::{Page, PersonView, SignInCode};
use sayso_policy::principal::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Api;
use crate::extract::{Body, Caller, Path};
use crate::openapi::Routes;
use crate::problem::Result;
use crate::reply::{Created, Ended, WithHeaders};
use crate::routes::whole;

pub fn routes() -> Routes {
    Routes::default()
        .post("/v1/people/{name}/role", "Change a person's role", set_role)
        .post("/v1/people/{name}/zone", "Set or clear a person's time zone", set_zone)
        .get("/v1/people/{name}/removal", "Name the rules that would have no approver without them", removal)
}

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewRole {
    role: Role,
}

async fn set_role(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(new): Body<NewRole>,
) -> Result<NoContent> {
    api.engine.identity.set_role(&caller.principal, &name, new.role).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewZone {
    /// Such as `Europe/Berlin`. Null clears it.
    zone: Option<String>,
}

async fn set_zone(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(new): Body<NewZone>,
) -> Result<NoContent> {
    api.engine.identity.set_zone(&caller.principal, &name, new.zone.as_deref()).await?;
    Ok(NoContent)
}

#[derive(Serialize, JsonSchema)]
struct Removal {
    rules_without_approver: Vec<String>,
}

async fn removal(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Json<Removal>> {
    Ok(Json(Removal { rules_without_approver: api.engine.identity.rules_needing(&caller.principal, &name).await? }))
}
