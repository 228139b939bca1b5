//! The table of routes. Handlers only translate: the engine and chat decide, and enforce the roles.

mod ag_ui;
mod chat;
mod coding_agents;
mod gate;
mod home;
mod hooks;
mod oauth_client;
mod prompts;
mod runs;
mod schedules;
mod socket;
mod telegram;
mod tokens;
mod workflows;

use std::time::Duration;

use axum::http::{Method, StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router};
use sayso_engine::Page;
use sayso_text::show;

pub use self::chat::{LINES, Line, Progress};
pub use self::gate::GateInfo;
pub use self::home::{ModelInfo, ToolInfo, Tools};
pub use self::oauth_client::client_document_url;
pub use self::workflows::checked;
use crate::Api;
use crate::openapi::Routes;
use crate::problem::Problem;

/// The longest that `?wait=true` holds a reply.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The routes that need no token.
pub fn open() -> Router<Api> {
    let router = open_table().into_router().route(oauth_client::PATH, get(oauth_client::document));
    router.method_not_allowed_fallback(wrong_method)
}

pub fn private() -> Router<Api> {
    private_table().into_router().method_not_allowed_fallback(wrong_method).fallback(no_route)
}

async fn document() -> Json<serde_json::Value> {
    Json(crate::openapi::document(open_table().and(crate::console::sign_in()), private_table()))
}

fn open_table() -> Routes {
    Routes::default()
        .get("/healthz", "Say whether runs can start", home::health)
        .post("/v1/hooks/{name}", "Deliver a webhook, with its own secret", hooks::deliver)
        .post("/v1/telegram/webhook", "Take an update from Telegram", telegram::webhook)
}

fn private_table() -> Routes {
    Routes::default()
        .get("/metrics", "Give this process's metrics in Prometheus's text format", home::metrics)
        .get("/v1/openapi.json", "Give this document", document)
        .post("/v1/chat", "Take one turn. With `Accept: application/x-ndjson` it is streamed", chat::turn)
        .get("/v1/ws", "Follow a conversation over a WebSocket", socket::open)
        .post("/v1/ag-ui", "Take a turn over AG-UI 1.0", ag_ui::run)
        .get("/v1/conversations/{name}/events", "List its latest events", chat::events)
        .post("/v1/conversations/{name}/resume", "Show what waits in it again", chat::resume)
        .get("/v1/corrections", "List the caller's corrections of the router", chat::corrections)
        .get("/v1/runs", "List runs", runs::list)
        .post("/v1/runs", "Start a run", runs::start)
        .get("/v1/runs/{id}", "Give a run, as it is or as it was at a step", runs::get)
        .get("/v1/runs/{id}/journal", "Give a run's journal", runs::journal)
        .post("/v1/runs/{id}/cancel", "Stop a run", runs::cancel)
        .post("/v1/runs/{id}/rewind", "Start a new run at a step", runs::rewind)
        .post("/v1/runs/{id}/ask-again", "Offer an expired run's calls again", runs::ask_again)
        .post("/v1/runs/{id}/steps/{step}/resolve", "Settle an uncertain call", runs::resolve)
        .get("/v1/approvals", "List approvals", prompts::approvals)
        .get("/v1/approvals/{id}", "Give an approval", prompts::approval)
        .post("/v1/approvals/{id}", "Decide an approval. `revise` replaces it with one for `args`", prompts::decide)
        .get("/v1/questions", "List the questions of runs", prompts::questions)
        .get("/v1/questions/{id}", "Give a question", prompts::question)
        .post("/v1/questions/{id}", "Answer a question", prompts::answer)
        .get("/v1/workflows", "List the saved workflows", workflows::list)
        .get("/v1/workflows/{name}", "Give a workflow as it was checked", workflows::get)
        .put("/v1/workflows/{name}", "Check and save a workflow", workflows::save)
        .delete("/v1/workflows/{name}", "Delete a workflow that nothing uses", workflows::delete)
        .get("/v1/workflows/{name}/uses", "List what uses a workflow", workflows::uses)
        .post("/v1/workflows/{name}/rename", "Rename a workflow that nothing uses", workflows::rename)
        .post("/v1/workflows/{name}/copy", "Copy a workflow", workflows::copy)
        .post("/v1/check", "Check a workflow", workflows::check)
        .get("/v1/schedules", "List the schedules", schedules::list)
        .post("/v1/schedules", "Schedule a workflow", schedules::create)
        .get("/v1/schedules/{id}", "Give a schedule", schedules::get)
        .post("/v1/schedules/{id}", "Change a schedule", schedules::change)
        .delete("/v1/schedules/{id}", "Remove a schedule", schedules::delete)
        .post("/v1/schedules/{id}/pause", "Stop a schedule from firing", schedules::pause)
        .post("/v1/schedules/{id}/resume", "Let a schedule fire again", schedules::resume)
        .post("/v1/schedules/{id}/run", "Fire a schedule now", schedules::run)
        .get("/v1/tokens", "List the tokens", tokens::list)
        .post("/v1/tokens", "Make a token", tokens::create)
        .delete("/v1/tokens/{name}", "Revoke a token", tokens::revoke)
        .get("/v1/telegram", "List the people paired with the bot", telegram::status)
        .post("/v1/telegram/links", "Make a pairing link", telegram::link)
        .delete("/v1/telegram/people/{name}", "Unpair a person", telegram::remove)
        .get("/v1/tools", "List the tools with their verdicts", home::tools)
        .get("/v1/model", "Name the model that answers", home::model)
        .get("/v1/audit", "List the audit trail, oldest first", home::audit)
        .get("/v1/audit/verify", "Check the hash chain", gate::verify)
        .get("/v1/audit/report", "Summarise the decisions", gate::report)
        .get("/v1/gate", "Give the rules and the state of the pause", gate::show)
        .post("/v1/gate/pause", "Pause every effect", gate::pause)
        .post("/v1/gate/resume", "Lift the pause, and give the runs that it held", gate::resume)
        .post("/v1/rules/explain", "Give the verdict on a call", gate::explain)
        .post("/v1/rules/test", "Judge past calls by a changed sayso.toml", gate::test)
        .get("/v1/grants", "List the grants", gate::grants)
        .post("/v1/grants", "Give a grant", gate::grant)
        .delete("/v1/grants/{id}", "Revoke a grant", gate::revoke)
        .post("/v1/coding-agent/calls", "Ask whether a coding agent may make a call", coding_agents::permission)
        .post("/v1/coding-agent/outcomes", "Record what came of a coding agent's call", coding_agents::outcome)
        .delete(
            "/v1/coding-agent/sessions/{id}",
            "End the grants and the open approvals of a coding agent's session",
            coding_agents::end_session,
        )
        .get("/v1/doctor", "Check the home", home::doctor)
        .and(chat::routes())
        .and(crate::console::private())
}

/// A list that always fits on one page.
pub fn whole<T>(items: Vec<T>) -> Json<Page<T>> {
    Json(Page { items, next: None })
}

async fn no_route(uri: Uri) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("there is no route `{}`", show::clip(uri.path(), 200)))
}

pub async fn wrong_method(method: Method) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}; see the `Allow` header"))
}
