//! The session cookie, and the token that shows a request came from our own page.

use axum::http::{HeaderMap, header};
use sayso_engine::SESSION_LIFE;
use sayso_workflow::digest;

use crate::extract::text;

/// Browsers keep a cookie with this prefix to one host, over TLS.
const OVER_TLS: &str = "__Host-sayso";
const CSRF_HEADER: &str = "x-csrf-token";

/// Browsers share a host's cookies among its ports, so the name keeps two homes apart.
fn plain_name(port: u16) -> String {
    format!("sayso_{port}")
}

/// The value of `Set-Cookie` for a new session.
pub fn set(secret: &str, port: u16, over_tls: bool) -> String {
    let (name, secure) = if over_tls { (OVER_TLS.into(), "; Secure") } else { (plain_name(port), "") };
    format!("{name}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{secure}", SESSION_LIFE.as_secs())
}

/// The session's secret, if the request has one.
pub fn read(headers: &HeaderMap, port: u16) -> Option<&str> {
    let find = |name: &str| {
        let lines =
            headers.get_all(header::COOKIE).into_iter().filter_map(|line| std::str::from_utf8(line.as_bytes()).ok());
        lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    };
    find(OVER_TLS).or_else(|| find(&plain_name(port)))
}

/// Only a page that can read our answers learns it, and it does not give the secret away.
pub fn csrf_token(secret: &str) -> String {
    digest::of_bytes(format!("csrf {secret}").as_bytes())
}

/// Compares hashes, so that the time it takes says nothing about the token.
pub fn has_csrf_token(headers: &HeaderMap, secret: &str) -> bool {
    let hash = |token: &str| digest::of_bytes(token.as_bytes());
    text(headers, CSRF_HEADER).is_some_and(|given| hash(given) == hash(&csrf_token(secret)))
}
