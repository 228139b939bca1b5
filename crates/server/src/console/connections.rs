//! Connecting Sayso to what is outside it: Telegram, mail, another agent's servers, and a server's sign-in.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::NoContent;
use sayso_engine::{Error, Imported, LoginOptions, MailChoice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::session::{Browser, browser};
use crate::extract::{Body, Path, text};
use crate::openapi::Routes;
use crate::problem::Result;
use crate::{Api, client_document_url};

pub fn routes() -> Routes {
    Routes::default()
        .post("/v1/settings/telegram", "Check a Telegram bot's token, and serve that bot", connect_telegram)
        .post("/v1/settings/mail", "Try a mail server, and send through it from now on", connect_mail)
        .post("/v1/settings/import", "Add the MCP servers in another agent's settings", import_servers)
        .post("/v1/settings/servers/{name}/sign-in", "Begin to sign in to a remote server", begin_sign_in)
        .post("/v1/settings/sign-in", "Finish signing in to a remote server", finish_sign_in)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BotToken {
    token: String,
}

#[derive(Serialize, JsonSchema)]
struct ConnectedBot {
    username: String,
}

async fn connect_telegram(
    State(api): State<Api>,
    who: Browser,
    Body(it): Body<BotToken>,
) -> Result<Json<ConnectedBot>> {
    Ok(Json(ConnectedBot { username: api.telegram.use_token(browser(&who)?, &it.token).await? }))
}

async fn connect_mail(State(api): State<Api>, who: Browser, Body(it): Body<MailChoice>) -> Result<NoContent> {
    api.engine.settings_editor.connect_mail(browser(&who)?, it).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PastedSettings {
    /// JSON or TOML.
    text: String,
}

async fn import_servers(
    State(api): State<Api>,
    who: Browser,
    Body(it): Body<PastedSettings>,
) -> Result<Json<Imported>> {
    Ok(Json(api.engine.settings_editor.import_servers(browser(&who)?, &it.text).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OAuthClient {
    /// Without one, Sayso registers itself.
    client_id: Option<String>,
    client_secret: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ConsentPage {
    address: String,
}

async fn begin_sign_in(
    State(api): State<Api>,
    who: Browser,
    headers: HeaderMap,
    Path(name): Path<String>,
    Body(it): Body<OAuthClient>,
) -> Result<Json<ConsentPage>> {
    let who = browser(&who)?;
    // A session is taken only from Sayso's own origins, and its cookie is for this one alone.
    let origin = text(&headers, "origin").ok_or_else(|| Error::Invalid("the request names no `Origin`".into()))?;
    let redirect = format!("{origin}/server-sign-in");
    let options = LoginOptions {
        client_id: it.client_id.filter(|id| !id.is_empty()),
        client_secret: it.client_secret,
        document_url: client_document_url(&api.engine.config()),
        scopes: Vec::new(),
    };
    let address = api.engine.settings_editor.begin_sign_in(who, &name, &redirect, options).await?;
    Ok(Json(ConsentPage { address }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OAuthAnswer {
    /// That of the address which the browser came back to, without the `?`.
    query: String,
}

#[derive(Serialize, JsonSchema)]
struct SignedInServer {
    server: String,
}

async fn finish_sign_in(
    State(api): State<Api>,
    who: Browser,
    Body(it): Body<OAuthAnswer>,
) -> Result<Json<SignedInServer>> {
    Ok(Json(SignedInServer { server: api.engine.settings_editor.finish_sign_in(browser(&who)?, &it.query).await? }))
}
