//! Listing, checking, saving and deleting workflows.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::NoContent;
use sayso_engine::{Page, Version, WorkflowFile, WorkflowUse};
use sayso_workflow::Workflow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::whole;
use crate::Api;
use crate::extract::{self, Body, Bytes, Caller, Path};
use crate::problem::{Problem, Result};
use crate::reply::Object;

/// The home's workflow called `name`, or `source` if a command passes on the file called so.
pub async fn version(api: &Api, caller: &Caller, name: &str, source: Option<String>) -> Result<Version> {
    let Some(source) = source else { return Ok(api.engine.workflows.get(name).await?) };
    caller.only_local("run a workflow that is not saved")?;
    Ok(Version::new(checked(api, &source, name).await?)?)
}

pub async fn checked(api: &Api, source: &str, file: &str) -> Result<Workflow> {
    api.engine.workflows.check(source).await.map_err(|found| Problem::mistakes(&found, file))
}

pub async fn list(State(api): State<Api>) -> Json<Page<WorkflowFile>> {
    whole(api.engine.workflows.list().await)
}

pub async fn get(State(api): State<Api>, Path(name): Path<String>) -> Result<Json<Object<Workflow>>> {
    Ok(Json(Object(api.engine.workflows.get(&name).await?.workflow().clone())))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    source: String,
    /// What the messages call it.
    file: Option<String>,
}

pub async fn check(
    State(api): State<Api>,
    Body(Check { source, file }): Body<Check>,
) -> Result<Json<Object<Workflow>>> {
    checked(&api, &source, file.as_deref().unwrap_or("workflow")).await.map(Object).map(Json)
}

#[derive(Serialize, JsonSchema)]
pub struct Saved {
    name: String,
    path: String,
    /// The schedules that cannot run it as it now is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The body is the file itself, or `{"source"}` with the file in it.
pub async fn save(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Bytes(body, _): Bytes<Check>,
) -> Result<Json<Saved>> {
    let body = sayso_text::decode(&body).map_err(|why| Problem::invalid(why.to_string()))?;
    let source = serde_json::from_str::<Check>(&body).map_or(body, |wrapped| wrapped.source);
    let replace = extract::text(&headers, "if-none-match") != Some("*");
    let path = api.engine.workflows.save(&caller.principal, &name, &source, replace).await?;
    saved(&api, &caller, name, path).await
}

async fn saved(api: &Api, caller: &Caller, name: String, path: std::path::PathBuf) -> Result<Json<Saved>> {
    let warnings = api.engine.schedules.warnings_about(&caller.principal, &name).await?;
    Ok(Json(Saved { name, path: path.to_string_lossy().into(), warnings }))
}

pub async fn uses(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Json<Page<WorkflowUse>>> {
    Ok(whole(api.engine.schedules.uses_of(&caller.principal, &name).await?))
}

pub async fn delete(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<NoContent> {
    api.engine.schedules.delete_workflow(&caller.principal, &name).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkflowName {
    to: String,
}

pub async fn rename(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(NewWorkflowName { to }): Body<NewWorkflowName>,
) -> Result<Json<Saved>> {
    let path = api.engine.schedules.rename_workflow(&caller.principal, &name, &to).await?;
    saved(&api, &caller, to, path).await
}

pub async fn copy(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(NewWorkflowName { to }): Body<NewWorkflowName>,
) -> Result<Json<Saved>> {
    let path = api.engine.workflows.copy(&caller.principal, &name, &to).await?;
    saved(&api, &caller, to, path).await
}
