//! Reaches a running Sayso over the network with a token, as the commands do that need no home.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Client, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The address of `path` at the Sayso that serves at `base`.
pub fn address(base: &str, path: &str) -> Result<Url> {
    let parsed = Url::parse(&format!("{}{path}", base.trim().trim_end_matches('/'))).ok();
    parsed
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .with_context(|| format!("`{base}` is not a web address; set SAYSO_URL to one such as http://127.0.0.1:7297"))
}

pub fn token_from_environment() -> Result<String> {
    let token = std::env::var("SAYSO_TOKEN").ok().filter(|token| !token.trim().is_empty());
    token.context("SAYSO_TOKEN is not set; give it an agent token from whoever runs Sayso")
}

/// Sends `headers` and the token with every request, and follows no redirect.
pub fn client(url: &Url, token: &str, mut headers: HeaderMap) -> Result<Client> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim())).context("SAYSO_TOKEN is not a token")?;
    bearer.set_sensitive(true);
    headers.insert(header::AUTHORIZATION, bearer);
    let mut http = Client::builder().default_headers(headers).connect_timeout(CONNECT_TIMEOUT);
    http = http.redirect(reqwest::redirect::Policy::none());
    if sayso_text::loopback::is_loopback(url) {
        http = http.no_proxy();
    }
    // Loading certificates is slow, and plain HTTP must work on a machine with none.
    Ok(if url.scheme() == "http" { http.tls_certs_only([]) } else { http }.build()?)
}
