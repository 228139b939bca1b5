//! What the pages show beyond runs, prompts and schedules themselves.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::NoContent;
use jiff::Timestamp;
use sayso_config::ModelRole;
use sayso_engine::{AuditView, ConversationView, Error, Page};
use sayso_machine::event::PlanStep;
use sayso_machine::id::RunId;
use sayso_models::{Cx, Request};
use sayso_text::schedule::Timing;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::extract::{Body, Caller, Path, Query};
use crate::problem::{Problem, Result};
use crate::routes::{checked, whole};
use crate::{Api, Progress};

/// Long enough to hear that a download cannot start.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// It waits for no server: one that is neither up nor down is still starting.
pub async fn overview(State(api): State<Api>, caller: Caller) -> Result<Json<Value>> {
    Error::unless_person(&caller.principal, "see how the home is set up")?;
    let (engine, models, role) = (&api.engine, api.engine.models(), ModelRole::Answerer);
    let catalog = engine.settings.catalog_now();
    let tools_of = |server: &str| catalog.tools().filter(|tool| tool.name.split('.').next() == Some(server)).count();
    let server = |name: &String| {
        let down = catalog.down().find(|(server, _)| server == name).map(|(_, why)| why);
        json!({ "name": name, "tools": tools_of(name), "down": down })
    };
    let progress = Progress::from(models.progress().borrow().clone());
    Ok(Json(json!({
        "model": {
            "name": models.describe(role),
            "download": models.pending_download(role).map(|it| it.size()),
            "fault": models.check(role).err().map(|error| error.to_string()),
            "progress": progress,
        },
        "servers": engine.config().servers.keys().map(server).collect::<Vec<_>>(),
        "tools": catalog.tools().count(),
        "home": engine.storage.home().to_string_lossy(),
        "workspace": engine.settings.default_workspace().to_string_lossy(),
        "url": api.console_url(),
        "local_url": api.local_url(),
        "version": env!("CARGO_PKG_VERSION"),
    })))
}

/// Makes the first use of the embedded model, which starts its download. The feed tells how it goes.
pub async fn download_model(State(api): State<Api>, caller: Caller) -> Result<NoContent> {
    Error::unless_person(&caller.principal, "download the model")?;
    let (models, role, cx) = (api.engine.models(), ModelRole::Answerer, Cx::default());
    if models.pending_download(role).is_some() {
        let first_use = models.generate(role, Request::new("", "Hello").max_tokens(1), &cx);
        if let Ok(Err(error)) = tokio::time::timeout(DOWNLOAD_TIMEOUT, first_use).await {
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()));
        }
    }
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Most {
    limit: Option<usize>,
}

pub async fn conversations(
    State(api): State<Api>,
    caller: Caller,
    Query(Most { limit }): Query<Most>,
) -> Result<Json<Page<ConversationView>>> {
    Ok(whole(api.engine.storage.conversations(&caller.principal, limit).await?))
}

#[derive(Serialize, JsonSchema)]
pub struct OpenPrompts {
    name: String,
    open: Vec<sayso_machine::id::PromptId>,
}

pub async fn conversation(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<OpenPrompts>> {
    Ok(Json(OpenPrompts { open: api.chat.open_prompts(&caller.principal, &name).await?, name }))
}

type Outline = Result<Json<Page<PlanStep>>>;

pub async fn run_outline(State(api): State<Api>, caller: Caller, Path(id): Path<RunId>) -> Outline {
    let version = api.engine.runs.workflow_of(&caller.principal, &id).await?;
    Ok(whole(api.chat.outline(&caller.principal.name, version.workflow()).await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    source: String,
}

#[derive(Serialize, JsonSchema)]
pub struct WorkflowOutline {
    name: String,
    inputs: Value,
    steps: Vec<PlanStep>,
}

pub async fn outline(
    State(api): State<Api>,
    caller: Caller,
    Body(Text { source }): Body<Text>,
) -> Result<Json<WorkflowOutline>> {
    let workflow = checked(&api, &source, "workflow").await?;
    let steps = api.chat.outline(&caller.principal.name, &workflow).await?;
    Ok(Json(WorkflowOutline { name: workflow.name, inputs: json!(workflow.inputs), steps }))
}

pub async fn source(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<Json<Text>> {
    Ok(Json(Text { source: api.engine.workflows.source(&caller.principal, &name)? }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    when: String,
    zone: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Firings {
    when: String,
    assumptions: Vec<String>,
    #[schemars(with = "Vec<sayso_workflow::schema::DateTime>")]
    next: Vec<Timestamp>,
}

pub async fn firings(
    State(api): State<Api>,
    caller: Caller,
    Query(When { when, zone }): Query<When>,
) -> Result<Json<Firings>> {
    let (now, zone) = (Timestamp::now(), api.engine.identity.zone_for(&caller.principal, zone.as_deref()).await?);
    let (timing, assumptions) = Timing::parse_noting(&when, now, &zone).map_err(Problem::invalid)?;
    let next: Vec<_> = timing.upcoming(now).take(3).collect();
    Ok(Json(Firings { when: timing.describe(), assumptions, next }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditSearch {
    /// Text that an entry's action, maker or details hold, in any letter case.
    q: Option<String>,
    /// Actions, with commas between them.
    action: Option<String>,
    cursor: Option<String>,
    limit: Option<usize>,
}

pub async fn latest_audit(
    State(api): State<Api>,
    caller: Caller,
    Query(AuditSearch { q, action, cursor, limit }): Query<AuditSearch>,
) -> Result<Json<Page<AuditView>>> {
    let (text, action) = (q.unwrap_or_default(), action.unwrap_or_default());
    let actions: Vec<_> = action.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
    Ok(Json(api.engine.audit.latest(&caller.principal, &text, &actions, cursor.as_deref(), limit).await?))
}
