//! The parts of a request, read so that every way in which they can be wrong is a [`Problem`].

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use futures::StreamExt;
use sayso_policy::principal::Principal;
use sayso_telemetry::Queue;
use sayso_text::show;
use sayso_workflow::json;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::problem::{Problem, Result};

const LARGEST_BODY: usize = 2 << 20;
/// The owner's commands pass on whole files.
const LARGEST_LOCAL_BODY: usize = 64 << 20;
/// How many bodies over `SMALL_BODY` may be arriving at once. Without a bound, slow senders could fill the memory.
const MOST_LARGE_BODIES: usize = 64;
const SMALL_BODY: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_KEY: usize = 255;

/// Those with no token have their own, so that they cannot keep the others out.
static UPLOADS: LazyLock<[Queue; 2]> =
    LazyLock::new(|| ["open_uploads", "uploads"].map(|name| Queue::new(name, MOST_LARGE_BODIES)));

/// Who is asking. The guard puts it into every request that it lets through.
#[derive(Clone)]
pub struct Caller {
    pub principal: Principal,
    /// Whether it is a command on this machine, under the account that owns the home.
    pub local: bool,
}

impl Caller {
    pub fn only_local(&self, what: &str) -> Result<()> {
        let refusal =
            || Problem::new(StatusCode::FORBIDDEN, format!("only a `sayso` command on the server may {what}"));
        if self.local { Ok(()) } else { Err(refusal()) }
    }

    /// The workspace that the request names, if it may name one.
    pub fn workspace(&self, named: Option<PathBuf>) -> Result<Option<PathBuf>> {
        named.map(|path| self.only_local("name a workspace").map(|()| path)).transpose()
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let missing = || Problem::new(StatusCode::UNAUTHORIZED, "this route needs a token");
        parts.extensions.get().cloned().ok_or_else(missing)
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|why| Problem::new(why.status(), why.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|why| {
            let cause = std::error::Error::source(&why).map_or_else(|| why.body_text(), json::advised);
            Problem::new(StatusCode::BAD_REQUEST, format!("the query is wrong: {cause}"))
        })
    }
}

/// The whole body, within the limit. It is described as a `T`.
pub struct Bytes<T = serde_json::Value>(pub Vec<u8>, pub PhantomData<T>);

impl<T, S: Sync> FromRequest<S> for Bytes<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let local = request.extensions().get::<Caller>().is_some_and(|caller| caller.local);
        let limit = if local { LARGEST_LOCAL_BODY } else { LARGEST_BODY };
        let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
        tokio::time::timeout(BODY_TIMEOUT, read(request, limit))
            .await
            .map_err(late)?
            .map(|body| Self(body, PhantomData))
    }
}

async fn read(request: Request, limit: usize) -> Result<Vec<u8>> {
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", limit >> 20));
    let declared = text(request.headers(), header::CONTENT_LENGTH.as_str()).and_then(|it| it.parse::<usize>().ok());
    let oversized = declared.is_some_and(|length| length > limit);
    if oversized && request.headers().contains_key(header::EXPECT) {
        return Err(too_large());
    }
    let (is_known, mut place, mut refusal) = (request.extensions().get::<Caller>().is_some(), None, None);
    let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
    while !oversized && body.len() <= limit {
        let Some(chunk) = chunks.next().await else { return Ok(body) };
        body.extend_from_slice(&chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body broke off"))?);
        if body.len() > SMALL_BODY && place.is_none() {
            place = UPLOADS[usize::from(is_known)].enter();
            if place.is_none() {
                let why = format!("Sayso is busy: {MOST_LARGE_BODIES} large bodies are arriving; try again shortly");
                refusal = Some(Problem::new(StatusCode::SERVICE_UNAVAILABLE, why));
                break;
            }
        }
    }
    // Most clients send everything before they read. Closing on them would show a broken pipe, and not this answer.
    tokio::spawn(tokio::time::timeout(Duration::from_secs(5), async move {
        while let Some(Ok(_)) = chunks.next().await {}
    }));
    Err(refusal.unwrap_or_else(too_large))
}

/// A JSON object, whatever the content type says. No body at all reads as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Bytes(bytes, _) = <Bytes>::from_request(request, state).await?;
        let text = sayso_text::decode(&bytes);
        let text = text.map_err(|why| Problem::new(StatusCode::BAD_REQUEST, format!("in the body, {why}")))?;
        let source = match text.trim_end() {
            "" => "{}",
            source if source.trim_start().starts_with('{') => source,
            _ => return Err(Problem::new(StatusCode::BAD_REQUEST, "the body is not a JSON object")),
        };
        json::strict(source).map(Self).map_err(|why| match why.classify() {
            Category::Data => Problem::invalid(format!("the body does not fit this route: {}", json::advised(why))),
            _ => Problem::new(StatusCode::BAD_REQUEST, format!("the body is not valid JSON: {why}")),
        })
    }
}

pub struct IdempotencyKey(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let Some(key) = parts.headers.get("idempotency-key") else { return Ok(Self(None)) };
        let key = key.to_str().ok().filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
        let wrong = || format!("`Idempotency-Key` must be 1 to {LONGEST_KEY} ASCII characters");
        key.map(|key| Self(Some(key.into()))).ok_or_else(|| Problem::new(StatusCode::BAD_REQUEST, wrong()))
    }
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The credential in `Authorization: Bearer …`.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The status among `all` that a list's `?status=` names. An empty one names none.
pub fn status<T: Copy>(given: Option<&str>, all: &[T], name: fn(T) -> &'static str) -> Result<Option<T>> {
    let find = |given: &str| {
        all.iter().copied().find(|it| name(*it).eq_ignore_ascii_case(given)).ok_or_else(|| {
            let help = sayso_text::suggest::suggest(given, all.iter().map(|it| name(*it))).unwrap_or_default();
            Problem::new(StatusCode::BAD_REQUEST, format!("`{}` is not a status; {help}", show::clip(given, 80)))
        })
    };
    given.filter(|given| !given.is_empty()).map(find).transpose()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[derive(Debug, Default, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Said {
        message: String,
    }

    fn request(body: impl Into<axum::body::Body>) -> Request {
        Request::new(body.into())
    }

    async fn message(body: &[u8]) -> Result<String> {
        Body::<Said>::from_request(request(body.to_vec()), &()).await.map(|body| body.0.message)
    }

    #[tokio::test]
    async fn a_body_is_one_json_object_or_nothing() {
        for (body, read) in [("", ""), (" \n", ""), ("\u{feff} {\"message\": \"hi\"}\r\n", "hi")] {
            assert_eq!(message(body.as_bytes()).await.unwrap(), read);
        }
        let refused: [(&[u8], u16, &str); 6] = [
            (b"{", 400, "not valid JSON"),
            (br#"["hi"]"#, 400, "not a JSON object"),
            (b"{\"message\": \"caf\xe9\"}", 400, "not valid UTF-8"),
            (br#"{"message": 7}"#, 422, "does not fit this route"),
            (br#"{"mesage": "hi"}"#, 422, "did you mean `message`?"),
            (br#"{"message": "a", "message": "b"}"#, 422, "given twice"),
        ];
        for (body, status, why) in refused {
            let problem = message(body).await.unwrap_err();
            assert!(problem.status == status && problem.detail.contains(why), "{why}: {problem:?}");
        }
    }

    #[tokio::test]
    async fn only_a_local_command_may_send_more_than_two_mebibytes() {
        let most: usize = 2 << 20;
        for (size, local, outcome) in
            [(most, false, Ok(most)), (most + 1, false, Err(413)), (most + 1, true, Ok(most + 1))]
        {
            let mut request = request(vec![b' '; size]);
            request.extensions_mut().insert(Caller { principal: Principal::local_owner(), local });
            let body = <Bytes>::from_request(request, &()).await;
            assert_eq!(body.map(|body| body.0.len()).map_err(|problem| problem.status), outcome);
        }
    }

    #[tokio::test]
    async fn an_idempotency_key_is_1_to_255_ascii_characters() {
        for (key, is_taken) in
            [("k".repeat(255), true), ("k".repeat(256), false), (String::new(), false), ("é".into(), false)]
        {
            let (mut parts, _) = request("").into_parts();
            parts.headers.insert("idempotency-key", HeaderValue::from_bytes(key.as_bytes()).unwrap());
            let read = IdempotencyKey::from_request_parts(&mut parts, &()).await;
            let expected = if is_taken { Ok(Some(key)) } else { Err(400) };
            assert_eq!(read.map(|key| key.0).map_err(|problem| problem.status), expected);
        }
    }

    #[test]
    fn only_the_bearer_scheme_gives_a_token() {
        for (value, token) in
            [("Bearer abc", Some("abc")), ("bearer  abc ", Some("abc")), ("Basic abc", None), ("abc", None)]
        {
            let headers = HeaderMap::from_iter([(header::AUTHORIZATION, HeaderValue::from_static(value))]);
            assert_eq!(bearer(&headers), token, "{value}");
        }
    }
}
