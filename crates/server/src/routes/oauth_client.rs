//! The Client ID Metadata Document, by which an MCP server's authorization server knows Sayso without a registration.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sayso_config::Config;
use serde_json::{Value, json};

use crate::Api;
use crate::problem::{Problem, Result};

pub const PATH: &str = "/oauth/client.json";

/// The document's address, which is also the client's id. It must be an HTTPS one.
pub fn client_document_url(config: &Config) -> Option<String> {
    config.public_url.as_ref().filter(|url| url.starts_with("https://")).map(|url| format!("{url}{PATH}"))
}

pub async fn document(State(api): State<Api>) -> Result<Json<Value>> {
    let missing = || Problem::new(StatusCode::NOT_FOUND, "there is no client document until `public_url` is HTTPS");
    let console = format!("{}/server-sign-in", api.engine.config().public_url.as_deref().unwrap_or_default());
    Ok(Json(json!({
        "client_id": client_document_url(&api.engine.config()).ok_or_else(missing)?,
        "client_name": "Sayso",
        "application_type": "native",
        // RFC 8252 allows any port on loopback. The second is for a server that compares ports all the same.
        "redirect_uris": ["http://127.0.0.1/callback", "http://127.0.0.1:7298/callback", console],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    })))
}
