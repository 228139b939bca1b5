//! Reads a failed call: what to tell the person, and whether another try could help.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use sayso_text::show::root_cause;
use serde_json::Value;

use super::frames::Broken;
use super::{Endpoint, too_large};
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
    /// What may pass is an outage, for which a fallback model stands in.
    fn new(reason: &str, remedy: Remedy, endpoint: &Endpoint) -> Self {
        let (model, reason) = (endpoint.describe(), endpoint.redact(reason));
        match remedy {
            Remedy::Retry { after } => {
                let remedy = if after > Some(LONGEST_WAIT) { Remedy::GiveUp } else { remedy };
                Self { error: ModelError::Unavailable { model, reason }, remedy }
            }
            Remedy::Simplify | Remedy::GiveUp => Self { error: ModelError::Failed { model, reason }, remedy },
        }
    }

    pub fn connection(error: &reqwest::Error, endpoint: &Endpoint) -> Self {
        let reason = format!("the connection to {} failed ({})", endpoint.origin(), root_cause(error));
        Self::new(
            &format!("{reason}; see that the server is up, and {}", check("`base_url`", endpoint)),
            RETRY,
            endpoint,
        )
    }

    pub fn broken(broken: Broken, endpoint: &Endpoint) -> Self {
        match broken {
            Broken::Connection(error) => Self::connection(&error, endpoint),
            Broken::TooLarge => too_large(endpoint.describe()).into(),
        }
    }

    pub fn foreign(endpoint: &Endpoint) -> Self {
        let cure = check("`provider` and `base_url`", endpoint);
        Self::new(&format!("the reply from {} is not a model's; {cure}", endpoint.origin()), Remedy::GiveUp, endpoint)
    }

    /// An error that came in the body of a success.
    pub fn reported(body: &str, endpoint: &Endpoint) -> Self {
        Self::new(&quote(body, endpoint), if is_out_of_credit(body) { Remedy::GiveUp } else { RETRY }, endpoint)
    }

    pub fn refusal(status: StatusCode, headers: &HeaderMap, body: &str, has_tools: bool, endpoint: &Endpoint) -> Self {
        let said = quote(body, endpoint);
        let mentions = |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word));
        let (cure, remedy) = match (status.as_u16(), retry_after(headers)) {
            (code, _) if code == 402 || is_out_of_credit(body) => ("add credit to the account".into(), Remedy::GiveUp),
            (401 | 403, _) => match &endpoint.key_variable {
                Some(variable) => (format!("check the key in `{variable}`"), Remedy::GiveUp),
                None => {
                    (format!("name the key's variable with `api_key_env` under {}", endpoint.place()), Remedy::GiveUp)
                }
            },
            (400, _) if mentions(&["context length", "context size", "context window"]) => {
                (format!("shorten the text, or {}", check("`context_tokens`", endpoint)), Remedy::GiveUp)
            }
            // OpenRouter says so with a 404, and llama.cpp with a 500.
            (400 | 404 | 422 | 500 | 501, _) if has_tools && mentions(&["tool", "function"]) => {
                let cure = "it must take tool calls, so name a model that does, or turn them on in its server";
                (format!("{cure}; {}", check("`name`", endpoint)), Remedy::Simplify)
            }
            (408 | 429 | 500.., after @ Some(wait)) if wait > LONGEST_WAIT => {
                (format!("try again in {} s", wait.as_secs()), Remedy::Retry { after })
            }
            (408 | 429 | 500.., after) => ("try again later".into(), Remedy::Retry { after }),
            (400 | 422, _) => (check("the settings", endpoint), Remedy::Simplify),
            (413, _) => ("shorten the text".into(), Remedy::GiveUp),
            _ => (check("`name` and `base_url`", endpoint), Remedy::GiveUp),
        };
        let said = if said.is_empty() { said } else { format!(" ({said})") };
        Self::new(&format!("{} answered {}{said}; {cure}", endpoint.origin(), status.as_u16()), remedy, endpoint)
    }
}

fn check(what: &str, endpoint: &Endpoint) -> String {
    format!("check {what} under {}", endpoint.place())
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
