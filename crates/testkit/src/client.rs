//! A blocking JSON client for Sayso's REST routes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::background::{TIMEOUT, block_on};

/// Sends requests to one server, with the same headers each time.
#[derive(Clone, Debug)]
pub struct Client {
    base: String,
    headers: BTreeMap<String, String>,
    http: reqwest::Client,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// By lowercase name.
    pub headers: BTreeMap<String, String>,
    /// The parsed body, or a string if it is not JSON.
    pub body: Value,
}

impl Response {
    /// The body, after asserting a 2xx status.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "the status is {}: {}", self.status, self.body);
        self.body
    }
}

impl Client {
    pub fn new(base: &str) -> Self {
        // No certificates are loaded, since only loopback is spoken to and loading them is slow.
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build();
        Self { base: base.into(), headers: BTreeMap::new(), http: http.expect("an HTTP client can be built") }
    }

    /// A copy that also sends this header.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name.to_lowercase(), value.into());
        client
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, None)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Response {
        self.send("POST", path, Some(body.to_string()))
    }

    /// One turn of the default conversation, which must succeed.
    #[track_caller]
    pub fn chat(&self, message: &str) -> Value {
        self.post("/v1/chat", json!({ "message": message })).ok()
    }

    /// A body is labelled as JSON, whether it is or not, unless the client has a content type of its own.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Option<String>) -> Response {
        match self.try_send(method, path, body) {
            Ok(response) => response,
            Err(error) => panic!("{method} {path} got no answer: {error:?}"),
        }
    }

    /// The data of each server-sent event of the response.
    pub fn events(&self, method: &str, path: &str, body: Option<String>) -> impl Iterator<Item = Value> + use<> {
        crate::live::events(self.request(method, path, body))
    }

    fn request(&self, method: &str, path: &str, body: Option<String>) -> reqwest::RequestBuilder {
        let mut request =
            self.http.request(method.parse().expect("the method is valid"), format!("{}{path}", self.base));
        let mut headers = self.headers.clone();
        if let Some(body) = body {
            headers.entry("content-type".into()).or_insert_with(|| "application/json".into());
            request = request.body(body);
        }
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    /// For a request that may get no answer, because the test kills the server.
    pub fn try_send(&self, method: &str, path: &str, body: Option<String>) -> reqwest::Result<Response> {
        let request = self.request(method, path, body);
        block_on(async move {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), header_map(response.headers()));
            let text = response.text().await?;
            Ok(Response { status, headers, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) })
        })
    }
}

pub(crate) fn header_map(headers: &axum::http::HeaderMap) -> BTreeMap<String, String> {
    headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
}
