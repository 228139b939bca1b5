//! The HTTP under rmcp's transport, with the owner's OAuth token on each request.

use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue, StatusCode, header};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpClient, StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::Sse;

use super::MAX_MESSAGE;
use super::http::HttpError;
use super::interceptor::Interceptor;
use super::response::{Posted, Reader};
use crate::oauth::Login;

const SESSION: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct InterceptedClient {
    pub http: reqwest::Client,
    pub login: Option<Login>,
}

impl StreamableHttpClient for InterceptedClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Posted {
        let (Some(login), Some(token)) = (&self.login, self.token().await) else {
            return self.post(uri, message, session, None, headers).await;
        };
        // A call is never sent twice, even after a refusal. The new token is for the next one.
        let is_call = matches!(&message, JsonRpcMessage::Request(it) if it.request.method() == "tools/call");
        let again = (!is_call).then(|| (uri.clone(), message.clone(), session.clone(), headers.clone()));
        let posted = self.post(uri, message, session, Some(token.clone()), headers).await;
        if matches!(posted, Err(HttpError::AuthRequired(_)))
            && let Some(token) = login.renew(&token).await
            && let Some((uri, message, session, headers)) = again
        {
            return self.post(uri, message, session, Some(token), headers).await;
        }
        posted
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.http.delete_session(uri, session, self.token().await, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        self.http
            .get_stream_with_max_sse_event_size(uri, session, last_event, self.token().await, headers, MAX_MESSAGE)
            .await
    }
}

impl InterceptedClient {
    async fn token(&self) -> Option<String> {
        self.login.as_ref()?.token().await
    }

    async fn post(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Posted {
        let mut request = self.http.post(&*uri).header(header::ACCEPT, "application/json, text/event-stream");
        request = request.headers(headers.into_iter().collect());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header(SESSION, &**session);
        }
        let response = request.json(&message).send().await?;
        let text = |name: &str| response.headers().get(name).and_then(|it| it.to_str().ok()).map(str::to_owned);
        let (status, challenge, new_session) = (response.status(), text("www-authenticate"), text(SESSION));
        let is_stream = text("content-type").is_some_and(|it| it.to_lowercase().starts_with("text/event-stream"));
        let request = match (status, challenge, &message) {
            (StatusCode::UNAUTHORIZED, challenge, _) => {
                return Err(HttpError::AuthRequired(AuthRequiredError::new(challenge.unwrap_or_default())));
            }
            (StatusCode::FORBIDDEN, Some(challenge), _) => {
                return Err(HttpError::InsufficientScope(InsufficientScopeError::new(challenge, None)));
            }
            // Many servers refuse a notice that they do not know, and serve requests all the same.
            (.., JsonRpcMessage::Notification(_)) => return Ok(StreamableHttpPostResponse::Accepted),
            (StatusCode::NOT_FOUND, ..) if session.is_some() => return Err(HttpError::SessionExpired),
            (.., JsonRpcMessage::Request(request)) => request,
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(HttpError::UnexpectedServerResponse(format!("HTTP {status}").into())),
        };
        let mut interceptor = Interceptor::default();
        interceptor.sending(&message);
        let reader = Reader::new(response, json!(request.id), interceptor);
        match status.is_success() {
            true if is_stream => Ok(StreamableHttpPostResponse::Sse(reader.events(), new_session)),
            true => reader.whole(new_session).await,
            false => reader.refusal(request.request.method() == "server/discover").await,
        }
    }
}
