//! What can be read about the home as a whole: its health, tools, model and audit trail.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sayso_config::ModelRole;
use sayso_engine::{AuditView, Finding, Page};
use sayso_policy::gate::Verdict;
use sayso_workflow::tool::{Impact, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::whole;
use crate::Api;
use crate::extract::{Caller, Query};
use crate::problem::{Problem, Result};
use crate::reply::Metrics;

/// How long a health check is held while MCP servers start.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

pub async fn health(State(api): State<Api>) -> Result<Json<Health>> {
    let unavailable = |why| Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, why));
    match api.closing.run_until_cancelled(tokio::time::timeout(HEALTH_TIMEOUT, api.engine.settings.catalog())).await {
        Some(Ok(_)) => Ok(api.engine.upkeep.check_ready().await.map(|()| Json(Health { status: "ok" }))?),
        Some(Err(_)) => unavailable("the MCP servers are still starting"),
        None => unavailable("Sayso is stopping"),
    }
}

pub async fn metrics(State(api): State<Api>) -> Metrics {
    Metrics(api.engine.upkeep.metrics().await)
}

/// A list like any other, with the servers whose tools are missing from it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tools {
    pub items: Vec<ToolInfo>,
    pub next: Option<String>,
    /// Each server that is down, with the reason.
    pub down: BTreeMap<String, String>,
}

/// A tool as MCP lists it, with what the gate expects to say about a call.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Tool")]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub annotations: Option<Value>,
    pub impact: Impact,
    pub verdict: Verdict,
}

pub async fn tools(State(api): State<Api>, caller: Caller) -> Result<Json<Tools>> {
    let (catalog, policy) = (api.engine.settings.catalog().await, api.engine.rules.policy().await?);
    let gate = policy.gate(&caller.principal.name, jiff::Timestamp::now());
    let info = |tool: &Tool| ToolInfo {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input_schema: tool.input_schema.clone(),
        output_schema: tool.output_schema.clone(),
        annotations: tool.annotations.clone(),
        impact: tool.impact,
        verdict: gate.foresee(tool, &json!({})).verdict,
    };
    let down = catalog.down().map(|(server, reason)| (server.into(), reason.into())).collect();
    Ok(Json(Tools { items: catalog.tools().map(|tool| info(tool)).collect(), next: None, down }))
}

/// The model that answers questions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    pub name: String,
    /// The size of the download that its first use would start, such as `3.4 GB`.
    pub download: Option<String>,
}

pub async fn model(State(api): State<Api>) -> Json<ModelInfo> {
    let (models, role) = (api.engine.models(), ModelRole::Answerer);
    Json(ModelInfo { name: models.describe(role), download: models.pending_download(role).map(|it| it.size()) })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    pub cursor: Option<String>,
    pub limit: Option<usize>,
}

pub async fn audit(
    State(api): State<Api>,
    caller: Caller,
    Query(page): Query<Paging>,
) -> Result<Json<Page<AuditView>>> {
    Ok(Json(api.engine.audit.entries(&caller.principal, page.cursor.as_deref(), page.limit).await?))
}

pub async fn doctor(State(api): State<Api>, caller: Caller) -> Result<Json<Page<Finding>>> {
    let mut findings = api.engine.upkeep.checkup(&caller.principal).await?;
    findings.extend(api.telegram.checkup().await?);
    Ok(whole(findings))
}
