//! One HTTP exchange, to addresses that the config allows.
//!
//! Each hop's host is resolved here, checked, and pinned for the connection, so the address that was checked is the
//! one that is connected to.

use std::net::SocketAddr;

use http::{HeaderMap, StatusCode, header};
use reqwest::Response;
use sayso_config::HttpConfig;
use sayso_text::show::root_cause;
use sayso_workflow::address;
use url::{Host, Url};

use super::{Fault, Progress};
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};
use crate::net::{self, is_public_address};

const MAX_REDIRECTS: usize = 10;

pub(super) fn parse_url(text: &str) -> Result<Url, Fault> {
    address::parse(text).map_err(Fault::NotSent)
}

/// Follows redirects. `headers` go only to the first origin.
pub(super) async fn get(
    mut url: Url,
    mut headers: HeaderMap,
    config: &HttpConfig,
    progress: &Progress,
) -> Result<Response, Fault> {
    for hop in 0..=MAX_REDIRECTS {
        let response = match send(&url, headers.clone(), None, config, progress).await {
            Err(Fault::NotSent(reason)) if hop > 0 => {
                return Err(format!("a redirect was not followed: {reason}").into());
            }
            sent => sent?,
        };
        let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
        let Some(next) = location.and_then(|location| url.join(&String::from_utf8_lossy(location.as_bytes())).ok())
        else {
            return Ok(response);
        };
        if progress.given_up.is_cancelled() {
            return Err(Fault::Lost("a redirect was not followed, since no one waits for it".into()));
        }
        if progress.screen.stops_redirect(next.as_str()) {
            return Err(format!(
                "a redirect to `{}` was not followed, since a rule is about that address",
                place(&next)
            )
            .into());
        }
        if next.origin() != url.origin() {
            headers.clear();
        }
        url = next;
    }
    Err(format!("`{}` redirects more than {MAX_REDIRECTS} times", place(&url)).into())
}

/// One request: a POST if there is a body, and otherwise a GET.
pub(super) async fn send(
    url: &Url,
    headers: HeaderMap,
    body: Option<String>,
    config: &HttpConfig,
    progress: &Progress,
) -> Result<Response, Fault> {
    let place = place(url);
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Fault::NotSent(format!("only http and https addresses can be fetched, not `{}:`", url.scheme())));
    }
    let unreachable = |cause: String| Fault::NotSent(format!("`{place}` cannot be reached: {cause}"));
    let host = url.host_str().unwrap_or_default();
    let mut client = net::client_for(url);
    let is_listed = |allowed: &String| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(&place);
    if !config.allow_private && !config.allow_hosts.iter().any(is_listed) {
        let mut addresses = resolve(url).await.map_err(|error| unreachable(error.to_string()))?;
        addresses.retain(|address| is_public_address(address.ip()));
        if addresses.is_empty() {
            return Err(Fault::NotSent(format!(
                "`{place}` is a private address; to reach it, add it to `allow_hosts` under `[http]` in sayso.toml"
            )));
        }
        // A proxy would resolve the name again.
        client = client.no_proxy().resolve_to_addrs(host, &addresses);
    }
    let client = client.build().map_err(|error| unreachable(root_cause(&error)))?;
    let request = match body {
        Some(body) => client.post(url.clone()).body(body),
        None => client.get(url.clone()),
    };
    progress.commit();
    request.headers(headers).send().await.map_err(|error| {
        let never_left = error.is_connect() || error.is_builder();
        let cause = root_cause(&error.without_url());
        if never_left { unreachable(cause) } else { Fault::Lost(format!("`{place}` gave no answer: {cause}")) }
    })
}

async fn resolve(url: &Url) -> std::io::Result<Vec<SocketAddr>> {
    let port = url.port_or_known_default().unwrap_or_default();
    Ok(match url.host() {
        Some(Host::Domain(name)) => tokio::net::lookup_host((name, port)).await?.collect(),
        Some(Host::Ipv4(address)) => vec![(address, port).into()],
        Some(Host::Ipv6(address)) => vec![(address, port).into()],
        None => Vec::new(),
    })
}

/// `host:port`. The rest of a URL may hold a key, and stays out of messages.
pub(super) fn place(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// What a server answered.
pub(super) struct Page {
    pub status: StatusCode,
    pub content_type: String,
    /// The body, or why it cannot be given.
    pub text: Result<String, String>,
    place: String,
}

impl Page {
    pub async fn read(response: Response, encoding: Option<&str>) -> Self {
        let content_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_lowercase();
        let (status, place) = (response.status(), place(response.url()));
        let text = body(response).await.and_then(|bytes| decode(&bytes, &content_type, encoding));
        Self { status, content_type, text, place }
    }

    /// Fails on an error status, with the start of the body.
    pub fn accepted(self) -> Result<Self, String> {
        if self.status.as_u16() < 400 {
            return Ok(self);
        }
        let said = sayso_text::show::clip(self.text.unwrap_or_default().trim(), 500);
        Err(format!("`{}` answered {}{}{said}", self.place, self.status, if said.is_empty() { "" } else { ": " }))
    }
}

async fn body(response: Response) -> Result<Vec<u8>, String> {
    let broke_off = |error: reqwest::Error| format!("the answer broke off: {}", root_cause(&error.without_url()));
    let body = net::read_up_to(response, MAX_RESULT).await.map_err(broke_off)?;
    body.ok_or_else(|| format!("the answer is larger than {MAX_RESULT_TEXT}"))
}

fn decode(bytes: &[u8], content_type: &str, encoding: Option<&str>) -> Result<String, String> {
    let charset = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    match charset
        .filter(|_| encoding.is_none())
        .and_then(|it| encoding_rs::Encoding::for_label(it.trim_matches('"').as_bytes()))
    {
        Some(encoding) => Ok(encoding.decode(bytes).0.into()),
        None if bytes.contains(&0) => {
            super::files::decode(bytes, encoding).map_err(|_| format!("the answer is not text, but `{content_type}`"))
        }
        None => super::files::decode(bytes, encoding).map_err(|why| format!("the answer {why}")),
    }
}
