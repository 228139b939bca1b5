//! What a request from the network passes before its handler: the origin check, the token or the session, and
//! the rate limit.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sayso_engine::{Engine, SignedIn};
use sayso_policy::principal::{Principal, Role};

use crate::console::cookie;
use crate::extract::{Caller, bearer, text};
use crate::observe::is_urgent;
use crate::problem::{Problem, Result};
use crate::rates::Rates;

pub struct Guard {
    engine: Engine,
    port: u16,
    /// Where the console itself is served. Only its pages may use the cookie.
    own: Vec<String>,
    origins: Vec<String>,
    pub rates: Rates,
}

/// What a request from the network was let in with. A long-lived connection keeps it, to notice a revocation.
#[derive(Clone)]
pub enum Credential {
    Token(String),
    Cookie { secret: String, who: SignedIn },
}

impl Credential {
    pub fn session(&self) -> Option<(&SignedIn, &str)> {
        match self {
            Self::Token(_) => None,
            Self::Cookie { secret, who } => Some((who, secret)),
        }
    }

    /// Whom it stands for now, if anyone.
    pub async fn holder(&self, engine: &Engine) -> Option<Principal> {
        match self {
            Self::Token(token) => engine.identity.authenticate(token).await.ok(),
            Self::Cookie { secret, .. } => engine.identity.signed_in(secret).await.ok().map(|who| who.principal),
        }
    }

    pub async fn still_holds(&self, engine: &Engine) -> bool {
        self.holder(engine).await.is_some()
    }
}

impl Guard {
    pub fn new(engine: Engine, address: SocketAddr) -> Arc<Self> {
        let config = engine.config();
        // The `Host` header is no evidence of our own origin: a page whose name is rebound to us sends its own.
        let mut origins = vec![format!("http://{address}")];
        if address.ip().is_loopback() || address.ip().is_unspecified() {
            origins.extend(["localhost", "127.0.0.1", "[::1]"].map(|host| format!("http://{host}:{}", address.port())));
        }
        origins.extend(config.public_url.clone());
        let own = origins.iter().filter_map(|url| origin_of(url)).collect();
        origins.extend(config.allowed_origins.iter().cloned());
        let origins = origins.iter().filter_map(|url| origin_of(url)).collect();
        Arc::new(Self { port: address.port(), own, origins, rates: Rates::new(&config.limits), engine })
    }

    fn allows(&self, origin: &HeaderValue) -> bool {
        origin.to_str().ok().and_then(origin_of).is_some_and(|origin| self.origins.contains(&origin))
    }

    /// Ports are not compared: proxies drop them, and a rebound name is what this keeps out.
    fn own_host(&self, headers: &HeaderMap) -> Result<()> {
        let host = text(headers, "host").and_then(host_of);
        let why = "the console is not served under that name; set `public_url` in sayso.toml to the address you use";
        let known = host.is_some() && self.own.iter().any(|origin| host_of(origin) == host);
        if known { Ok(()) } else { Err(Problem::new(StatusCode::FORBIDDEN, why)) }
    }

    /// A browser adds the cookie by itself, so a request must also show that our own page made it.
    async fn by_cookie(&self, secret: &str, method: &Method, headers: &HeaderMap) -> Result<SignedIn> {
        self.own_host(headers)?;
        let own = |origin| origin_of(origin).is_some_and(|origin| self.own.contains(&origin));
        let from_elsewhere = matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
        if from_elsewhere || !text(headers, "origin").is_none_or(own) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "only the console may use its cookie; send a token"));
        }
        let who = self.engine.identity.signed_in(secret).await?;
        if !method.is_safe() && !cookie::has_csrf_token(headers, secret) {
            let why = "with the cookie, send the `csrf` of `GET /v1/session` as `X-CSRF-Token`; reload the page";
            return Err(Problem::new(StatusCode::FORBIDDEN, why));
        }
        Ok(who)
    }
}

pub fn host_of(url: &str) -> Option<String> {
    Some(url.parse::<Uri>().ok()?.host()?.to_lowercase())
}

pub async fn check_host(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Result<Response> {
    guard.own_host(request.headers())?;
    Ok(next.run(request).await)
}

/// The scheme, host and port of `url`, spelt in one way.
fn origin_of(url: &str) -> Option<String> {
    let uri: Uri = url.to_lowercase().parse().ok()?;
    let scheme = uri.scheme_str()?;
    Some(format!("{scheme}://{}:{}", uri.host()?, uri.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 })))
}

/// Refuses pages from elsewhere, and tells the browser that those from an allowed origin may read the answer.
pub async fn check_origin(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if !request.headers().get_all(header::ORIGIN).iter().all(|origin| guard.allows(origin)) {
        let why = "requests from that origin are refused; list it under `allowed_origins` in sayso.toml to allow them";
        return Problem::new(StatusCode::FORBIDDEN, why).into_response();
    }
    let Some(origin) = request.headers().get(header::ORIGIN).cloned() else { return next.run(request).await };
    let response = if request.method() == Method::OPTIONS {
        let allowed = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE"),
            // MCP's headers have no fixed list, and the wildcard does not cover `authorization`.
            (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, idempotency-key, *"),
        ];
        (StatusCode::NO_CONTENT, allowed).into_response()
    } else {
        next.run(request).await
    };
    let fixed = [(header::VARY, "origin"), (header::ACCESS_CONTROL_EXPOSE_HEADERS, crate::SESSION_HEADER)];
    ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)], fixed, response).into_response()
}

pub async fn sign_in(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Result<Response> {
    if bearer(request.headers()).is_none()
        && let Some(secret) = cookie::read(request.headers(), guard.port).map(str::to_owned)
    {
        let who = guard.by_cookie(&secret, request.method(), request.headers()).await?;
        request.extensions_mut().insert(Caller { principal: who.principal.clone(), local: false });
        request.extensions_mut().insert(Credential::Cookie { secret, who });
        let headers = [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
        return Ok((headers, next.run(request).await).into_response());
    }
    let missing = "send `Authorization: Bearer TOKEN`; the owner gives out tokens";
    let token = bearer(request.headers()).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, missing))?;
    let principal = guard.engine.identity.authenticate(token).await?;
    match request.uri().path().starts_with("/v1/coding-agent/") {
        true => guard.rates.count_a_hooks(&principal)?,
        false => guard.rates.count(&principal, || is_urgent(&request))?,
    }
    if principal.role == Role::Metrics && request.uri().path() != "/metrics" {
        return Err(Problem::new(StatusCode::FORBIDDEN, "a `metrics` token can read `/metrics`, and nothing else"));
    }
    let credential = Credential::Token(token.into());
    request.extensions_mut().insert(credential);
    request.extensions_mut().insert(guard);
    request.extensions_mut().insert(Caller { principal, local: false });
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_has_one_spelling_and_a_host_has_no_port() {
        for (url, origin, host) in [
            ("HTTP://LocalHost:8080/", Some("http://localhost:8080"), Some("localhost")),
            ("http://gate.example", Some("http://gate.example:80"), Some("gate.example")),
            ("https://gate.example/sayso?a=1", Some("https://gate.example:443"), Some("gate.example")),
            ("http://[::1]:8080", Some("http://[::1]:8080"), Some("[::1]")),
            ("http://localhost@elsewhere.example", Some("http://elsewhere.example:80"), Some("elsewhere.example")),
            ("Gate.Example:81", None, Some("gate.example")),
            ("/approvals", None, None),
            ("", None, None),
        ] {
            assert_eq!((origin_of(url).as_deref(), host_of(url).as_deref()), (origin, host), "{url}");
        }
        assert_eq!(origin_of("null"), None, "the origin of a sandboxed page");
    }
}
