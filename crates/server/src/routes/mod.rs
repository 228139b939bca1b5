//! The table of routes. Handlers only translate: the engine and chat decide, and enforce the roles.

mod ag_ui;
mod chat;
mod gate;
mod home;
mod hooks;
mod oauth_client;
mod openapi;
mod prompts;
mod runs;
mod schedules;
mod socket;
mod telegram;
mod tokens;
mod workflows;

use std::time::Duration;

use axum::http::{Method, StatusCode, Uri};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use sayso_engine::Page;
use sayso_text::show;

pub use self::chat::{LINES, Line, Progress};
pub use self::gate::GateInfo;
pub use self::home::{ModelInfo, Paging, ToolInfo, Tools};
pub use self::oauth_client::client_document_url;
pub use self::tokens::ended;
pub use self::workflows::checked;
use crate::Api;
use crate::problem::Problem;

/// The longest that `?wait=true` holds a reply.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The routes that need no token.
pub fn open() -> Router<Api> {
    Router::new()
        .route("/healthz", get(home::health))
        .route("/v1/hooks/{name}", post(hooks::deliver))
        .route("/v1/telegram/webhook", post(telegram::webhook))
        .route(oauth_client::PATH, get(oauth_client::document))
        .method_not_allowed_fallback(wrong_method)
}

pub fn private() -> Router<Api> {
    Router::new()
        .route("/metrics", get(home::metrics))
        .route("/v1/openapi.json", get(openapi::document))
        .route("/v1/chat", post(chat::turn))
        .route("/v1/ws", get(socket::open))
        .route("/v1/ag-ui", post(ag_ui::run))
        .route("/v1/conversations/{name}/events", get(chat::events))
        .route("/v1/conversations/{name}/resume", post(chat::resume))
        .route("/v1/corrections", get(chat::corrections))
        .route("/v1/runs", get(runs::list).post(runs::start))
        .route("/v1/runs/{id}", get(runs::get))
        .route("/v1/runs/{id}/journal", get(runs::journal))
        .route("/v1/runs/{id}/cancel", post(runs::cancel))
        .route("/v1/runs/{id}/rewind", post(runs::rewind))
        .route("/v1/runs/{id}/ask-again", post(runs::ask_again))
        .route("/v1/runs/{id}/steps/{step}/resolve", post(runs::resolve))
        .route("/v1/approvals", get(prompts::approvals))
        .route("/v1/approvals/{id}", get(prompts::approval).post(prompts::decide))
        .route("/v1/questions", get(prompts::questions))
        .route("/v1/questions/{id}", get(prompts::question).post(prompts::answer))
        .route("/v1/workflows", get(workflows::list))
        .route("/v1/workflows/{name}", get(workflows::get).put(workflows::save))
        .route("/v1/check", post(workflows::check))
        .route("/v1/schedules", get(schedules::list).post(schedules::create))
        .route("/v1/schedules/{id}", get(schedules::get).post(schedules::change).delete(schedules::delete))
        .route("/v1/schedules/{id}/pause", post(schedules::pause))
        .route("/v1/schedules/{id}/resume", post(schedules::resume))
        .route("/v1/schedules/{id}/run", post(schedules::run))
        .route("/v1/tokens", get(tokens::list).post(tokens::create))
        .route("/v1/tokens/{name}", delete(tokens::revoke))
        .route("/v1/telegram", get(telegram::status))
        .route("/v1/telegram/links", post(telegram::link))
        .route("/v1/telegram/people/{name}", delete(telegram::remove))
        .route("/v1/tools", get(home::tools))
        .route("/v1/model", get(home::model))
        .route("/v1/audit", get(home::audit))
        .route("/v1/audit/verify", get(gate::verify))
        .route("/v1/audit/report", get(gate::report))
        .route("/v1/gate", get(gate::show))
        .route("/v1/gate/pause", post(gate::pause))
        .route("/v1/gate/resume", post(gate::resume))
        .route("/v1/rules/explain", post(gate::explain))
        .route("/v1/rules/test", post(gate::test))
        .route("/v1/grants", get(gate::grants).post(gate::grant))
        .route("/v1/grants/{id}", delete(gate::revoke))
        .route("/v1/doctor", get(home::doctor))
        .merge(crate::console::private())
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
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
