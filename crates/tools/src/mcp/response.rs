//! Reads the HTTP response to one request, as JSON or as events, whichever it turns out to be.

use std::collections::VecDeque;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::StatusCode;
use rmcp::model::ErrorCode;
use rmcp::transport::streamable_http_client::{SseError, StreamableHttpPostResponse};
use sayso_text::show;
use serde_json::{Value, json};
use sse_stream::Sse;

use super::http::HttpError;
use super::interceptor::Interceptor;
use super::splitter::{Piece, Splitter};
use super::{MAX_MESSAGE, reading};
use crate::net;

const LARGEST_REFUSAL: usize = 1 << 20;

pub(super) type Posted = Result<StreamableHttpPostResponse, HttpError>;

pub(super) struct Reader {
    response: reqwest::Response,
    /// The request's.
    id: Value,
    interceptor: Interceptor,
    splitter: Splitter,
    pieces: VecDeque<Piece>,
    since_message: usize,
    /// The `id` and `retry` of the event that is arriving, by which rmcp resumes a stream that breaks.
    position: Sse,
}

enum Heard {
    Message(Value),
    Position(Sse),
}

impl Reader {
    pub fn new(response: reqwest::Response, id: Value, interceptor: Interceptor) -> Self {
        let (splitter, pieces, since_message, position) = Default::default();
        Self { response, id, interceptor, splitter, pieces, since_message, position }
    }

    pub fn events(self) -> BoxStream<'static, Result<Sse, SseError>> {
        let next = async |mut reader: Self| match reader.next().await {
            Ok(heard) => Ok(heard.map(|heard| (heard.into(), reader))),
            Err(error) => Err(SseError::Body(error.into())),
        };
        stream::try_unfold(self, next).boxed()
    }

    /// For a success that does not say that it is a stream.
    pub async fn whole(mut self, session: Option<String>) -> Posted {
        match self.next().await? {
            Some(Heard::Message(answer)) if answer.get("method").is_none() => {
                if answer["id"] != self.id {
                    return Err(unexpected("with the id of another request"));
                }
                Ok(StreamableHttpPostResponse::Json(serde_json::from_value(answer)?, session))
            }
            Some(first) => {
                let events = stream::iter([Ok(first.into())]).chain(self.events());
                Ok(StreamableHttpPostResponse::Sse(events.boxed(), session))
            }
            // An older server may answer on the session's own stream.
            None if self.response.status() == StatusCode::ACCEPTED => Ok(StreamableHttpPostResponse::Accepted),
            None => Err(unexpected("with no JSON-RPC message")),
        }
    }

    /// With an error status, only a JSON-RPC error counts as an answer. With a 5xx it must name the request, since a
    /// framework's error for any crash does not say whether the call had its effect.
    pub async fn refusal(mut self, is_probe: bool) -> Posted {
        let status = self.response.status();
        let body = net::read_up_to(self.response, LARGEST_REFUSAL).await.ok().flatten().unwrap_or_default();
        let said = format!("HTTP {status}: {}", show::line(&show::clip(String::from_utf8_lossy(&body).trim(), 200)));
        let answer = self.splitter.push(&body).into_iter().find_map(|piece| match piece {
            Piece::Object { bytes, stands_alone } => reading::message(&bytes, stands_alone),
            Piece::Line(_) => None,
        });
        let is_ours = |it: &Value| it["id"] == self.id || status.is_client_error();
        let error = answer.filter(is_ours).map(|mut it| it["error"].take());
        let error = match error.filter(|it| it.is_object() && !reading::is_unreadable(it["code"].as_i64())) {
            Some(error) => error,
            // This has rmcp go on to the legacy handshake.
            None if is_probe && status.is_client_error() => {
                json!({ "code": ErrorCode::INVALID_REQUEST, "message": said })
            }
            None => return Err(unexpected(&said)),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": self.id, "error": error });
        Ok(StreamableHttpPostResponse::Json(serde_json::from_value(answer)?, None))
    }

    async fn next(&mut self) -> Result<Option<Heard>, HttpError> {
        loop {
            let heard = match self.pieces.pop_front() {
                Some(Piece::Object { bytes, stands_alone }) => self.hear(&bytes, stands_alone),
                Some(Piece::Line(line)) => self.note_field(&String::from_utf8_lossy(&line)),
                None if self.since_message > MAX_MESSAGE => {
                    return Err(unexpected(&format!("with more than {} MiB", MAX_MESSAGE >> 20)));
                }
                None => {
                    let Some(chunk) = self.response.chunk().await? else { return Ok(None) };
                    self.since_message += chunk.len();
                    self.pieces = self.splitter.push(&chunk).into();
                    None
                }
            };
            if heard.is_some() {
                return Ok(heard);
            }
        }
    }

    fn hear(&mut self, bytes: &[u8], stands_alone: bool) -> Option<Heard> {
        let mut message = reading::message(bytes, stands_alone)?;
        self.since_message = 0;
        // An answer in this response that names no other request is this one's.
        if message.get("method").is_none() && !message["id"].is_number() {
            message["id"] = self.id.clone();
        }
        self.interceptor.hear(message).map(Heard::Message)
    }

    fn note_field(&mut self, line: &str) -> Option<Heard> {
        match line.split_once(':') {
            Some(("id", id)) => self.position.id = Some(id.trim().into()),
            Some(("retry", pause)) => self.position.retry = pause.trim().parse().ok(),
            None if line.is_empty() && (self.position.id.is_some() || self.position.retry.is_some()) => {
                return Some(Heard::Position(std::mem::take(&mut self.position)));
            }
            _ => {}
        }
        None
    }
}

impl From<Heard> for Sse {
    fn from(heard: Heard) -> Self {
        match heard {
            Heard::Message(message) => Self::default().data(message.to_string()),
            Heard::Position(position) => position,
        }
    }
}

fn unexpected(what: &str) -> HttpError {
    HttpError::UnexpectedServerResponse(what.to_owned().into())
}
