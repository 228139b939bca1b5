//! The HTTP under rmcp's OAuth. No code or token follows a redirect, so each reaches only a checked address.

use std::error::Error;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http::{StatusCode, header};
use reqwest::redirect::Policy;
use rmcp::transport::auth::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use sayso_text::loopback::is_loopback;
use serde_json::{Value, json};
use url::Url;

use crate::net;

const TIMEOUT: Duration = Duration::from_secs(20);
const LARGEST_ANSWER: usize = 1 << 20;

type Request = http::Request<Vec<u8>>;
type Response = http::Response<Vec<u8>>;

pub(super) struct Wire {
    /// The MCP server that the sign-in is for.
    pub server: Url,
}

impl Wire {
    /// Secrets travel only over TLS or within this machine, and a server elsewhere may not point into this machine.
    pub fn check(&self, address: &str) -> Result<Url, String> {
        let url = Url::parse(address).map_err(|_| "it names something that is not a web address")?;
        match (url.scheme(), is_loopback(&url)) {
            (_, true) if !is_loopback(&self.server) => Err(format!("it names {url}, which is on this machine")),
            ("https", _) | ("http", true) => Ok(url),
            _ => Err(format!("signing in needs HTTPS, which {url} does not use")),
        }
    }

    /// The `WWW-Authenticate` with which the server turns away a stranger, if it does. rmcp asks with a GET, which a
    /// modern server need not take.
    pub async fn challenge(&self) -> Result<Option<String>, String> {
        let asking = client(&self.server, net::within_origin())?.post(self.server.clone());
        let asking = asking.header(header::ACCEPT, "application/json, text/event-stream");
        let asking = asking.json(&json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" }));
        let response = asking
            .send()
            .await
            .map_err(|error| format!("it cannot be reached: {}", sayso_text::show::root_cause(&error)))?;
        let challenges = response.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
        Ok((response.status() == StatusCode::UNAUTHORIZED).then(|| plain(&challenges.collect::<Vec<_>>().join(", "))))
    }

    async fn send(&self, request: Request) -> Result<Response, Box<dyn Error + Send + Sync>> {
        let url = self.check(&request.uri().to_string())?;
        let response = client(&url, Policy::none())?.execute(request.try_into()?).await?;
        let mut answer = Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        let body = net::read_up_to(response, LARGEST_ANSWER).await?;
        *answer.body_mut() =
            body.ok_or_else(|| format!("{url} answered with more than {} MiB", LARGEST_ANSWER >> 20))?;
        Ok(answer)
    }
}

impl OAuthHttpClient for Wire {
    fn execute(&self, OAuthHttpRequest { request, .. }: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let other_way = with_secret_in_body(&request);
            let mut answer = self.send(request).await?;
            // A registration may allow only one of the ways that the server lists.
            if let Some(request) = other_way.filter(|_| json_of(&answer)["error"] == "invalid_client") {
                answer = self.send(request).await?;
            }
            let mut json = json_of(&answer);
            if let Some(seconds) = json["expires_in"].as_str().and_then(|it| it.parse::<u64>().ok()) {
                json["expires_in"] = seconds.into();
                *answer.body_mut() = json.to_string().into();
            }
            Ok(answer)
        })
    }
}

fn json_of(answer: &Response) -> Value {
    serde_json::from_slice(answer.body()).unwrap_or_default()
}

/// The same request with `client_secret_post`, if it uses `client_secret_basic`. Both halves are form-encoded already.
fn with_secret_in_body(request: &Request) -> Option<Request> {
    let mut request = request.clone();
    let basic = request.headers_mut().remove(header::AUTHORIZATION)?;
    let pair = String::from_utf8(STANDARD.decode(basic.as_bytes().strip_prefix(b"Basic ")?).ok()?).ok()?;
    let (id, secret) = pair.split_once(':')?;
    request.body_mut().extend(format!("&client_id={id}&client_secret={secret}").bytes());
    Some(request)
}

fn client(url: &Url, redirects: Policy) -> Result<reqwest::Client, String> {
    net::client_for(url)
        .redirect(redirects)
        .timeout(TIMEOUT)
        .build()
        .map_err(|error| sayso_text::show::root_cause(&error))
}

/// Only the parameters that count. rmcp would also find their names inside the quoted text of others.
fn plain(challenge: &str) -> String {
    let kept = |name| Some(format!("{name}=\"{}\"", parameter(challenge, name)?));
    format!("Bearer {}", ["resource_metadata", "scope"].into_iter().filter_map(kept).collect::<Vec<_>>().join(", "))
}

/// The value of `name="…"` or `name=…` in a challenge.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = challenge;
    while let Some((key, tail)) = rest.split_once('=') {
        let (value, after) = match tail.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => tail.split_once(',').unwrap_or((tail, "")),
        };
        if key.trim_end().rsplit([' ', ',']).next().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            return Some(value.trim());
        }
        rest = after;
    }
    None
}
