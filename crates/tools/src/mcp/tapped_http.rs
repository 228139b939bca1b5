//! rmcp's HTTP client, with the owner's OAuth token on each request. The answers to watched requests pass the [`Tap`]
//! before they are parsed.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue, StatusCode, header};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, SseError, StreamableHttpClient, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};
use sse_stream::{Sse, SseStream};

use super::MAX_MESSAGE;
use super::http::HttpError;
use super::reading;
use super::tap::Tap;
use crate::net;
use crate::oauth::Login;

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Posted = Result<StreamableHttpPostResponse, HttpError>;

#[derive(Clone)]
pub(super) struct TappedClient {
    pub http: reqwest::Client,
    pub login: Option<Login>,
}

impl StreamableHttpClient for TappedClient {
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

impl TappedClient {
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
        let mut tap = Tap::default();
        if !tap.sending(&message) {
            let mut limits = StreamableHttpResponseLimits::default();
            (limits.max_json_response_size, limits.max_sse_event_size) = (MAX_MESSAGE, MAX_MESSAGE);
            return self.http.post_message_with_response_limits(uri, message, session, token, headers, limits).await;
        }
        let mut request = self.http.post(&*uri).header(header::ACCEPT, "application/json, text/event-stream");
        request = request.headers(headers.into_iter().collect());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header("mcp-session-id", &**session);
        }
        let response = request.json(&message).send().await?;
        let text = |name| response.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
        match response.status() {
            StatusCode::UNAUTHORIZED => {
                Err(HttpError::AuthRequired(AuthRequiredError::new(text(header::WWW_AUTHENTICATE))))
            }
            StatusCode::NOT_FOUND if session.is_some() => Err(HttpError::SessionExpired),
            StatusCode::OK if text(header::CONTENT_TYPE).to_lowercase().starts_with("text/event-stream") => {
                Ok(StreamableHttpPostResponse::Sse(events(response, tap), None))
            }
            _ => single(response, tap).await,
        }
    }
}

/// An answer that is one JSON message. With an error status, only a JSON-RPC error counts as an answer.
async fn single(response: reqwest::Response, mut tap: Tap) -> Posted {
    let (status, body) = (response.status(), net::read_up_to(response, MAX_MESSAGE).await?);
    let body = body.ok_or_else(|| HttpError::UnexpectedServerResponse(too_long().to_string().into()))?;
    let message = reading::message(&body).and_then(|message| tap.hear(message));
    match message.and_then(|message| serde_json::from_value(message).ok()) {
        Some(message) if status.is_success() || matches!(message, JsonRpcMessage::Error(_)) => {
            Ok(StreamableHttpPostResponse::Json(message, None))
        }
        _ if status.is_success() => Err(HttpError::UnexpectedServerResponse("with no JSON-RPC message".into())),
        _ => Err(HttpStatusError::new(status.as_u16(), None).into()),
    }
}

fn events(response: reqwest::Response, mut tap: Tap) -> Events {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = since_event.clone();
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_MESSAGE { Err(too_long()) } else { Ok(chunk) }
    });
    let sift = move |event: Result<Sse, SseError>| {
        since_event.store(0, Ordering::Relaxed);
        let mut event = event?;
        let message = event.data.take().and_then(|data| reading::message(data.as_bytes()));
        event.data = message.and_then(|message| tap.hear(message)).map(|rest| rest.to_string());
        Ok(event)
    };
    SseStream::from_bytes_stream(bytes).map(sift).boxed()
}

fn too_long() -> io::Error {
    io::Error::other(format!("with more than {} MiB", MAX_MESSAGE >> 20))
}
