//! Set-up in the browser: the model, the MCP servers, the rules, Telegram and mail.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use sayso_engine::{ModelChoice, NewRule, NewServer, Replay, SettingsView};
use schemars::JsonSchema;
use serde::Deserialize;

use super::session::{Browser, browser};
use crate::Api;
use crate::extract::{Body, Path};
use crate::openapi::Routes;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::default()
        .get("/v1/settings", "List the servers with their tools, and the rules", show)
        .post("/v1/settings/model", "Try a model, and use it from now on", choose_model)
        .post("/v1/settings/servers", "Try an MCP server, and add it", add_server)
        .post("/v1/settings/servers/{name}", "Choose which of its tools are trusted as read-only", trust)
        .delete("/v1/settings/servers/{name}", "Remove a server, with its grants and sign-in", remove_server)
        .post("/v1/settings/rules", "Add a rule", add_rule)
        .post("/v1/settings/rules/test", "Say which past calls a new rule would change", test_rule)
        .post("/v1/settings/rules/remove", "Remove a rule", remove_rule)
        .and(super::connections::routes())
}

async fn show(State(api): State<Api>, who: Browser) -> Result<Json<SettingsView>> {
    Ok(Json(api.engine.settings_editor.show(browser(&who)?).await?))
}

async fn choose_model(State(api): State<Api>, who: Browser, Body(it): Body<ModelChoice>) -> Result<NoContent> {
    api.engine.settings_editor.choose_model(browser(&who)?, it).await?;
    Ok(NoContent)
}

async fn add_server(State(api): State<Api>, who: Browser, Body(it): Body<NewServer>) -> Result<NoContent> {
    api.engine.settings_editor.add_server(browser(&who)?, it).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Trusted {
    read_only: Vec<String>,
}

async fn trust(
    State(api): State<Api>,
    who: Browser,
    Path(name): Path<String>,
    Body(it): Body<Trusted>,
) -> Result<NoContent> {
    api.engine.settings_editor.trust(browser(&who)?, &name, it.read_only).await?;
    Ok(NoContent)
}

async fn remove_server(State(api): State<Api>, who: Browser, Path(name): Path<String>) -> Result<NoContent> {
    api.engine.settings_editor.remove_server(browser(&who)?, &name).await?;
    Ok(NoContent)
}

async fn add_rule(State(api): State<Api>, who: Browser, Body(it): Body<NewRule>) -> Result<NoContent> {
    api.engine.settings_editor.add_rule(browser(&who)?, it).await?;
    Ok(NoContent)
}

async fn test_rule(State(api): State<Api>, who: Browser, Body(it): Body<NewRule>) -> Result<Json<Replay>> {
    Ok(Json(api.engine.settings_editor.test_rule(browser(&who)?, it).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShownRule {
    text: String,
}

async fn remove_rule(State(api): State<Api>, who: Browser, Body(it): Body<ShownRule>) -> Result<NoContent> {
    api.engine.settings_editor.remove_rule(browser(&who)?, &it.text).await?;
    Ok(NoContent)
}
