//! Reads a failed call: what to tell the person, and whether another try could help.

use std::error::Error as StdError;
use std::time::{Duration, SystemTime};

use genai::{Error, webc};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use sayso_core::show::root_cause;
use serde_json::Value;

use super::Endpoint;
use crate::ModelError;

/// A person is told of a longer `Retry-After` instead of being kept waiting.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_QUOTE: usize = 300;
const RETRY: Remedy = Remedy::Retry { after: None };

pub(super) struct Failure {
    pub error: ModelError,
    pub remedy: Remedy,
}

#[derive(Clone, Copy)]
pub(super) enum Remedy {
    Retry {
        after: Option<Duration>,
    },
    /// The server rejected the request itself, perhaps for its schema.
    Simplify,
    GiveUp,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self { error, remedy: Remedy::GiveUp }
    }
}

impl Failure {
    pub fn new(error: &Error, endpoint: &Endpoint) -> Self {
        let (reason, remedy) = explain(error, endpoint);
        Self { error: ModelError::failed(endpoint.describe(), endpoint.redact(&reason)), remedy }
    }
}

fn explain(error: &Error, endpoint: &Endpoint) -> (String, Remedy) {
    match error {
        Error::HttpError { status, body, headers, .. }
        | Error::WebModelCall { webc_error: webc::Error::ResponseFailedStatus { status, body, headers }, .. } => {
            refusal(*status, body, headers, endpoint)
        }
        Error::WebModelCall { webc_error: webc::Error::Reqwest(error), .. } => connection(error, endpoint),
        Error::WebStream { error, .. } => match error.downcast_ref::<Error>() {
            Some(inner) => explain(inner, endpoint),
            None => connection(error.as_ref(), endpoint),
        },
        Error::ChatResponse { body, .. } => {
            let body = body.to_string();
            (quote(&body, endpoint), if is_out_of_credit(&body) { Remedy::GiveUp } else { RETRY })
        }
        // genai's own words would quote the whole prompt.
        Error::WebModelCall { .. } | Error::ChatResponseGeneration { .. } | Error::StreamParse { .. } => {
            let reason = format!("the reply from {} is not a model's", endpoint.origin());
            (format!("{reason}; {}", check("`provider` and `base_url`")), Remedy::GiveUp)
        }
        other => (quote(&other.to_string(), endpoint), Remedy::GiveUp),
    }
}

fn connection(error: &(dyn StdError + 'static), endpoint: &Endpoint) -> (String, Remedy) {
    let reason = format!("the connection to {} failed ({})", endpoint.origin(), root_cause(error));
    (format!("{reason}; see that the server is up, and {}", check("`base_url`")), RETRY)
}

fn refusal(status: StatusCode, body: &str, headers: &HeaderMap, endpoint: &Endpoint) -> (String, Remedy) {
    let (cure, remedy) = match (status.as_u16(), retry_after(headers)) {
        (code, _) if code == 402 || is_out_of_credit(body) => ("add credit to the account".into(), Remedy::GiveUp),
        (401 | 403, _) => match &endpoint.key_variable {
            Some(variable) => (format!("check the key in `{variable}`"), Remedy::GiveUp),
            None => ("name the key's variable with `api_key_env` under `[model]` in sayso.toml".into(), Remedy::GiveUp),
        },
        (408 | 429 | 500.., Some(wait)) if wait > LONGEST_WAIT => {
            (format!("try again in {} s", wait.as_secs()), Remedy::GiveUp)
        }
        (408 | 429 | 500.., after) => ("try again later".into(), Remedy::Retry { after }),
        (400 | 422, _) => (check("the settings"), Remedy::Simplify),
        (413, _) => ("shorten the text".into(), Remedy::GiveUp),
        _ => (check("`name` and `base_url`"), Remedy::GiveUp),
    };
    let said = Some(quote(body, endpoint)).filter(|said| !said.is_empty()).map(|said| format!(" ({said})"));
    (format!("{} answered {}{}; {cure}", endpoint.origin(), status.as_u16(), said.unwrap_or_default()), remedy)
}

fn check(what: &str) -> String {
    format!("check {what} under `[model]` in sayso.toml")
}

fn is_out_of_credit(body: &str) -> bool {
    body.contains("insufficient_quota")
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}

/// The server's own message, on one short line. The key goes first, as a cut could leave half of it.
fn quote(body: &str, endpoint: &Endpoint) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail", ""];
    let message = places.into_iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
    endpoint.redact(message).split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_QUOTE).collect()
}
