//! The rules, the pause, grants, and what the audit trail says about them.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_config::Config;
use sayso_engine::{Error, Explanation, GrantView, NewGrant, Oversight, Page, Pause, Replay, Verification};
use sayso_machine::id::PromptId;
use sayso_machine::status::RunView;
use sayso_policy::gate::Verdict;
use sayso_text::duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::whole;
use crate::Api;
use crate::extract::{Body, Caller, Path, Query};
use crate::problem::{Problem, Result};
use crate::reply::Created;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Gate")]
pub struct GateInfo {
    pub paused: Option<Pause>,
    pub rules: Vec<RuleInfo>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RuleInfo {
    pub number: usize,
    pub verdict: Verdict,
    pub text: String,
}

pub async fn show(State(api): State<Api>, caller: Caller) -> Result<Json<GateInfo>> {
    Error::unless_person(&caller.principal, "read the rules")?;
    let policy = api.engine.rules.policy().await?;
    let rules =
        (1..).zip(&policy.rules).map(|(number, it)| RuleInfo { number, verdict: it.verdict, text: it.to_string() });
    let rules = rules.collect();
    Ok(Json(GateInfo { paused: api.engine.rules.paused().await?, rules, warnings: api.engine.rules.warnings().await? }))
}

pub async fn pause(State(api): State<Api>, caller: Caller) -> Result<Json<GateInfo>> {
    api.engine.rules.pause(&caller.principal).await?;
    show(State(api), caller).await
}

/// Gives the runs that only the pause was holding.
pub async fn resume(State(api): State<Api>, caller: Caller) -> Result<Json<Page<RunView>>> {
    Ok(whole(api.engine.runs.resume(&caller.principal).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    tool: String,
    args: Option<Map<String, Value>>,
    caller: Option<String>,
    workspace: Option<String>,
}

pub async fn explain(State(api): State<Api>, caller: Caller, Body(call): Body<Call>) -> Result<Json<Explanation>> {
    let (by, args) = (&caller.principal, call.args.unwrap_or_default().into());
    let caller = call.caller.as_ref().unwrap_or(&by.name);
    Ok(Json(api.engine.audit.explain(by, caller, call.workspace.as_deref(), &call.tool, &args).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    source: String,
    /// What the messages call it.
    file: Option<String>,
}

pub async fn test(
    State(api): State<Api>,
    caller: Caller,
    Body(Draft { source, file }): Body<Draft>,
) -> Result<Json<Replay>> {
    let file = file.as_deref().unwrap_or("sayso.toml");
    let changed = Config::parse(&source, None).map_err(|found| Problem::mistakes(&found, file))?;
    Ok(Json(api.engine.audit.replay(&caller.principal, &changed).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Giving {
    approval: Option<PromptId>,
    tool: Option<String>,
    caller: Option<String>,
    workspace: Option<String>,
    #[serde(default)]
    args: Map<String, Value>,
    #[serde(default)]
    free: BTreeSet<String>,
    #[serde(rename = "for")]
    lasts: Option<String>,
}

pub async fn grant(State(api): State<Api>, by: Caller, Body(it): Body<Giving>) -> Result<Created<GrantView>> {
    let lasts = duration::parse(it.lasts.as_deref().unwrap_or("1d")).map_err(Problem::invalid)?;
    let Giving { approval: like, tool, caller, workspace, args, free, .. } = it;
    let new = NewGrant { like, tool, caller, workspace, args, free, lasts };
    Ok(Created(api.engine.grants.give(&by.principal, new).await?))
}

pub async fn grants(State(api): State<Api>, caller: Caller) -> Result<Json<Page<GrantView>>> {
    Ok(whole(api.engine.grants.list(&caller.principal).await?))
}

pub async fn revoke(State(api): State<Api>, caller: Caller, Path(id): Path<String>) -> Result<NoContent> {
    api.engine.grants.revoke(&caller.principal, &id).await?;
    Ok(NoContent)
}

pub async fn verify(State(api): State<Api>, caller: Caller) -> Result<Json<Verification>> {
    Ok(Json(api.engine.audit.verify(&caller.principal).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Period {
    days: Option<u16>,
}

pub async fn report(State(api): State<Api>, caller: Caller, Query(period): Query<Period>) -> Result<Json<Oversight>> {
    Ok(Json(api.engine.audit.oversight(&caller.principal, period.days.unwrap_or(30)).await?))
}
