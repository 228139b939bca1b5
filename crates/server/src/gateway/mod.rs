//! The MCP gateway's wire: streamable HTTP, for 2026-07-28 ("modern") and the 2025 revisions ("legacy").
//!
//! Messages stay JSON values from end to end, so that nothing a server said is lost to a type that does not know it.
//! `message` checks a request, `exchange` answers it, and `stream` turns that into a response.

mod calls;
mod exchange;
mod headers;
mod inputs;
mod lists;
mod message;
mod notices;
mod session;
mod stream;
mod tasks;
#[cfg(test)]
mod tests;
mod words;

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use sayso_engine::Engine;
use sayso_policy::principal::Principal;
use sayso_text::show;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::exchange::Exchange;
use self::message::{Fault, Message};
use self::session::{Said, Sessions};
use crate::Api;
use crate::extract::{Bytes, Caller, Path, text};
use crate::guard::{Credential, host_of};
use crate::problem::{Problem, Result};

pub const SESSION_HEADER: &str = "mcp-session-id";
/// Names one run of `sayso gate`. Its messages come from stdio, so they need not have MCP's headers.
pub const BRIDGE_HEADER: &str = "sayso-bridge";

struct Gateway {
    engine: Engine,
    closing: CancellationToken,
    /// Where a person reaches this server. Nothing that an agent sends has a say in it.
    console_url: String,
    /// The names, besides addresses, under which this server is known.
    hosts: Vec<String>,
    sessions: Sessions,
}

pub fn routes(api: &Api) -> Router<Api> {
    let config = api.engine.config();
    let hosts = config.public_url.iter().chain(&config.allowed_origins).filter_map(|url| host_of(url));
    let hosts = hosts.chain(["localhost".into()]);
    let (engine, closing) = (api.engine.clone(), api.closing.clone());
    let gateway = Gateway {
        hosts: hosts.collect(),
        engine,
        closing,
        console_url: api.console_url(),
        sessions: Sessions::default(),
    };
    let gateway = Arc::new(gateway);
    if let Some(messages) = api.engine.storage.messages() {
        let gateway = Arc::clone(&gateway);
        tokio::spawn(async move { gateway.sessions.follow(messages).await });
    }
    // Sessions hold nothing to end, and MCP has a server say so by refusing DELETE.
    let endpoint = post(receive).get(listen);
    Router::new().route("/mcp", endpoint.clone()).route("/mcp/{server}", endpoint).with_state(gateway)
}

/// Who is asking, and where.
struct Endpoint {
    gateway: Arc<Gateway>,
    by: Principal,
    credential: Option<Credential>,
    /// `None` is all of them.
    server: Option<String>,
    headers: HeaderMap,
}

impl FromRequestParts<Arc<Gateway>> for Endpoint {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self> {
        let by = Caller::from_request_parts(parts, gateway).await?.principal;
        if !text(&parts.headers, "host").is_none_or(|host| gateway.answers_to(host)) {
            let why = "this server is not known by that `Host`; set `public_url` in sayso.toml to its address";
            return Err(Problem::new(StatusCode::FORBIDDEN, why));
        }
        gateway.engine.settings.reload().await;
        let is_named = parts.uri.path() != "/mcp";
        let server = if is_named { Some(Path::<String>::from_request_parts(parts, gateway).await?.0) } else { None };
        let config = gateway.engine.config();
        let known = &config.servers;
        if let Some(server) = server.as_ref().filter(|server| !known.contains_key(*server)) {
            let help = sayso_text::suggest::suggest(server, known.keys().map(String::as_str));
            let help = help.unwrap_or_else(|| "the owner can add it with `sayso mcp add`".into());
            let why = format!("there is no server called `{}`; {help}", show::clip(server, 80));
            return Err(Problem::new(StatusCode::NOT_FOUND, why));
        }
        let credential = parts.extensions.get().cloned();
        Ok(Self { gateway: gateway.clone(), by, credential, server, headers: parts.headers.clone() })
    }
}

impl Gateway {
    /// A page can have a name of its own lead here, but not an address.
    fn answers_to(&self, host: &str) -> bool {
        host_of(host)
            .is_some_and(|it| it.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.hosts.contains(&it))
    }
}

impl Endpoint {
    fn engine(&self) -> &Engine {
        &self.gateway.engine
    }

    /// What tells this client from others with the same token, if anything does.
    fn client(&self) -> Option<&str> {
        text(&self.headers, BRIDGE_HEADER).or_else(|| text(&self.headers, SESSION_HEADER))
    }

    fn servers(&self) -> Vec<String> {
        self.server.clone().map_or_else(|| self.engine().config().servers.keys().cloned().collect(), |it| vec![it])
    }
}

async fn receive(State(gateway): State<Arc<Gateway>>, endpoint: Endpoint, Bytes(body, _): Bytes) -> Response {
    match Message::read(&body, &endpoint.headers) {
        Message::Request(request) => Exchange::answer(endpoint, request).await,
        Message::Cancel(request) => accepted(gateway.sessions.deliver(&endpoint, &request, Said::Cancel).await),
        Message::Response { id, result } => {
            accepted(gateway.sessions.deliver(&endpoint, &id, Said::Result(result)).await)
        }
        Message::Notice => StatusCode::ACCEPTED.into_response(),
        Message::Malformed(id, fault) => stream::single(&id, Err(fault)),
    }
}

fn accepted(delivered: Result<(), sayso_engine::Error>) -> Response {
    delivered.map(|()| StatusCode::ACCEPTED).map_err(Problem::from).into_response()
}

/// A legacy client's stream for notices.
async fn listen(endpoint: Endpoint) -> Response {
    if endpoint.client().is_none() {
        let fault = Fault::new(message::INVALID_REQUEST, "POST each message here; only a session has a stream to GET");
        return stream::single(&Value::Null, Err(fault.with_status(StatusCode::METHOD_NOT_ALLOWED)));
    }
    stream::events(notices::of_changes(&endpoint, |_| true))
}
