//! The first thing that a request from the network meets: it is counted and traced here, whatever becomes of it.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sayso_telemetry::metrics::REQUESTS;
use sayso_telemetry::trace::{self, Kind, Span};

use crate::connections::Overflow;
use crate::extract::text;
use crate::guard::{self, Guard};

/// A client can make up methods, and each would be a new series.
static METHODS: [Method; 6] = [Method::GET, Method::POST, Method::PUT, Method::DELETE, Method::HEAD, Method::OPTIONS];
/// What monitors ask for every few seconds, and is not worth a trace.
const PROBES: [&str; 2] = ["/healthz", "/metrics"];

pub async fn observe(guard: State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (began, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let method = METHODS.iter().find(|it| *it == request.method()).map_or("other", Method::as_str);
    let is_probe = PROBES.contains(&route);
    let parent = text(request.headers(), trace::PARENT);
    let span = if is_probe { Span::default() } else { Span::under(parent, Kind::Server, &[method, route]) };
    let response = match request.extensions().get::<Overflow>() {
        Some(overflow) if !is_probe && !is_urgent(&request) => overflow.refusal().into_response(),
        _ => span.over(guard::check_origin(guard, request, next)).await,
    };
    REQUESTS.since([method, route, response.status().as_str()], began);
    span.set("http.request.method", method);
    span.set("http.route", route);
    span.set_number("http.response.status_code", response.status().as_u16());
    if response.status().is_server_error() {
        span.fail();
    }
    response
}

/// Whether the request decides or stops something, or reads what is to be decided. That must work under any load.
pub fn is_urgent(request: &Request) -> bool {
    request.extensions().get::<MatchedPath>().map(MatchedPath::as_str).is_some_and(|route| {
        route.starts_with("/v1/approvals")
            || route.starts_with("/v1/questions")
            || ["/v1/runs/{id}/cancel", "/v1/runs/{id}/steps/{step}/resolve", "/v1/gate/pause"].contains(&route)
    })
}
