//! The one place where a failure becomes a response: an RFC 9457 problem document.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sayso_engine::Error;
use sayso_workflow::diagnostic::Diagnostics;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// In seconds, where nothing tells when the cause will pass.
const USUAL_WAIT: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[error("{detail}")]
pub struct Problem {
    #[serde(rename = "type")]
    kind: String,
    title: String,
    pub status: u16,
    /// What went wrong, and the cure.
    pub detail: String,
    /// The checker's findings, when a workflow is at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Value>,
    /// The seconds for `Retry-After`.
    #[serde(skip)]
    wait: Option<u64>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default().into();
        let wait =
            matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE).then_some(USUAL_WAIT);
        Self {
            kind: "about:blank".into(),
            title,
            status: status.as_u16(),
            detail: detail.into(),
            errors: Vec::new(),
            wait,
        }
    }

    pub(crate) fn retry_after(self, seconds: u64) -> Self {
        Self { wait: Some(seconds), ..self }
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(crate) fn mistakes(found: &Diagnostics, file: &str) -> Self {
        let errors = found.iter().filter_map(|mistake| serde_json::to_value(mistake).ok()).collect();
        Self { errors, ..Self::invalid(found.render(file)) }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Full(_) => StatusCode::INSUFFICIENT_STORAGE,
            Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let wait = self.wait.map(|seconds| [(header::RETRY_AFTER, HeaderValue::from(seconds))]);
        let mut response =
            (status, wait, [(header::CONTENT_TYPE, "application/problem+json")], axum::Json(self)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::extract::text;

    #[tokio::test]
    async fn each_kind_of_error_has_its_status_and_headers() {
        let why = || String::from("why");
        for (error, status, title) in [
            (Error::Unauthorized(why()), 401, "Unauthorized"),
            (Error::Forbidden(why()), 403, "Forbidden"),
            (Error::NotFound(why()), 404, "Not Found"),
            (Error::Conflict(why()), 409, "Conflict"),
            (Error::Internal(why()), 500, "Internal Server Error"),
            (Error::Unavailable(why()), 503, "Service Unavailable"),
            (Error::Full(why()), 507, "Insufficient Storage"),
        ] {
            let (head, body) = Problem::from(error).into_response().into_parts();
            assert_eq!(head.status.as_u16(), status);
            assert_eq!(
                ["content-type", "www-authenticate", "retry-after"].map(|name| text(&head.headers, name)),
                [Some("application/problem+json"), (status == 401).then_some("Bearer"), (status == 503).then_some("2")]
            );
            let body: Value = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap();
            assert_eq!(body, json!({ "type": "about:blank", "title": title, "status": status, "detail": "why" }));
        }
        // Its title is left out because RFC 9110 renamed it, and `http` may follow.
        assert_eq!(Problem::from(Error::Invalid(why())).status, 422);
    }
}
