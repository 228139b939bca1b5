//! Streamable HTTP, set up so that no call is repeated, and what its errors say about a call.

use std::collections::BTreeMap;

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use sayso_text::show::{clip, root_cause};
use sayso_workflow::tool::Outcome;
use url::Url;

use super::intercepted_http::InterceptedClient;
use super::{MAX_MESSAGE, expand};
use crate::net;
use crate::oauth::Login;

const WANTS_CREDENTIALS: &str = "wants other credentials: a sign-in with `sayso mcp login`, or a key in `headers`";

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

pub(super) fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
    login: Option<&Login>,
) -> Result<StreamableHttpClientTransport<InterceptedClient>, String> {
    let parsed = Url::parse(url).map_err(|error| format!("its `url` is not a web address: {error}"))?;
    let client = net::client_for(&parsed).redirect(net::within_origin()).build().map_err(|error| root_cause(&error))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    config.custom_headers = net::headers(&expand(headers)?)?;
    // Settings copied from other clients often have it, and each request has its own.
    config.custom_headers.remove(&http::header::ACCEPT);
    // With this on, rmcp would post the call again in a new session.
    config.reinit_on_expired_session = false;
    config.max_concurrent_requests = 1024;
    config.max_sse_event_size = MAX_MESSAGE;
    let client = InterceptedClient { http: client, login: login.cloned() };
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// What became of a request: a 4xx is a refusal, and anything else that left may have been carried out.
pub(super) fn outcome(error: &HttpError) -> Outcome {
    match error {
        HttpError::Client(error) if error.is_connect() || error.is_builder() => {
            Outcome::NotSent(format!("it cannot be reached: {}", root_cause(error)))
        }
        HttpError::Client(error) => Outcome::Lost(format!("the connection broke: {}", root_cause(error))),
        HttpError::AuthRequired(_) => Outcome::Failed(format!("it answered HTTP 401, and {WANTS_CREDENTIALS}")),
        HttpError::InsufficientScope(_) => Outcome::Failed(format!("it answered HTTP 403, and {WANTS_CREDENTIALS}")),
        HttpError::SessionExpired => Outcome::Failed("it no longer knows the session".into()),
        HttpError::UnexpectedServerResponse(text) => {
            let said = format!("it answered {}", clip(text.trim_end_matches([':', ' ', '\n']), 300));
            if text.starts_with("HTTP 4") { Outcome::Failed(said) } else { Outcome::Lost(said) }
        }
        other => Outcome::Lost(format!("its answer cannot be read: {other}")),
    }
}
