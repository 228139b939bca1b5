//! Replies other than plain JSON. Their types say what they are, so that the OpenAPI document can.

use axum::Json;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::Serialize;

pub struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

pub struct WithHeaders<T>(pub T, pub Vec<(HeaderName, String)>);

impl<T> WithHeaders<T> {
    /// For a reply that holds a secret.
    pub fn uncached(reply: T) -> Self {
        Self(reply, vec![(header::CACHE_CONTROL, "no-store".into())])
    }
}

impl<T: IntoResponse> IntoResponse for WithHeaders<T> {
    fn into_response(self) -> Response {
        (AppendHeaders(self.1), self.0).into_response()
    }
}

/// JSON, unless the client asked for a stream.
pub enum OrStream<T> {
    Whole(T),
    Stream(Response),
}

impl<T: Serialize> IntoResponse for OrStream<T> {
    fn into_response(self) -> Response {
        match self {
            Self::Whole(whole) => Json(whole).into_response(),
            Self::Stream(response) => response,
        }
    }
}

/// The reply to taking someone's access away.
#[derive(Serialize, JsonSchema)]
pub struct Ended {
    /// The tokens, links and pairings that they had made for others.
    pub ended: Vec<String>,
}

impl IntoResponse for Ended {
    fn into_response(self) -> Response {
        if self.ended.is_empty() { NoContent.into_response() } else { Json(self).into_response() }
    }
}

/// An object whose fields are no part of the API.
#[derive(Serialize, JsonSchema)]
#[schemars(inline, bound = "", rename = "Object")]
pub struct Object<T>(#[schemars(with = "serde_json::Map<String, serde_json::Value>")] pub T);

pub struct Metrics(pub String);

impl IntoResponse for Metrics {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, sayso_telemetry::metrics::MEDIA_TYPE)], self.0).into_response()
    }
}

pub struct EventStream(pub Response);

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        self.0
    }
}

pub struct Upgrade(pub Response);

impl IntoResponse for Upgrade {
    fn into_response(self) -> Response {
        self.0
    }
}
