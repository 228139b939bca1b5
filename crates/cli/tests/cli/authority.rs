//! An MCP server behind OAuth, with a strict authorization server of its own whose user agrees to everything.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use sayso_testkit::{HttpServer, McpServer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<Books>>;

/// What the servers say and have seen. A test may change any of it.
#[derive(Default)]
pub struct Books {
    pub resource: Value,
    pub metadata: Value,
    /// What goes back with the browser, besides the state.
    pub answer: Value,
    pub expires_in: u64,
    /// Whether the client must put its secret in the body, and is told its token's life as text.
    pub is_peculiar: bool,
    pub registrations: Vec<Value>,
    pub authorization: Fields,
    /// The grant type and the `Authorization` header of each token request.
    pub grants: Vec<(String, Option<String>)>,
    /// Only the latest tokens work.
    pub access: Option<String>,
    pub refresh: Option<String>,
    base: String,
    upstream: String,
}

pub struct Authority {
    pub books: Shared,
    pub mcp: McpServer,
    http: HttpServer,
}

impl Authority {
    pub fn start() -> Self {
        let (books, mcp) = (Shared::default(), McpServer::start());
        let show = |part: fn(&Books) -> &Value| {
            get(move |State(it): State<Shared>| async move { Json(part(&it.lock()).clone()) })
        };
        let routes = Router::new()
            .route("/mcp", post(guard))
            .route("/about", show(|books| &books.resource))
            .route("/.well-known/oauth-authorization-server/tenant", show(|books| &books.metadata))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(token));
        let http = HttpServer::start(routes.with_state(books.clone()));
        *books.lock() = Books {
            resource: json!({ "resource": http.url("/mcp"), "authorization_servers": [http.url("/tenant")] }),
            metadata: json!({
                "issuer": http.url("/tenant"),
                "authorization_endpoint": http.url("/authorize"),
                "token_endpoint": http.url("/token"),
                "registration_endpoint": http.url("/register"),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            }),
            answer: json!({ "code": "the-code", "iss": http.url("/tenant") }),
            expires_in: 3600,
            base: http.url(""),
            upstream: mcp.url(),
            ..Books::default()
        };
        Self { books, mcp, http }
    }

    pub fn url(&self) -> String {
        self.http.url("/mcp")
    }
}

async fn guard(State(books): State<Shared>, headers: HeaderMap, body: Bytes) -> Response {
    let upstream = {
        let books = books.lock();
        let given = headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        if given.is_none() || given != books.access.as_deref() {
            let challenge =
                format!(r#"Bearer realm="a, scope=b", resource_metadata="{}/about", scope="read write""#, books.base);
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response();
        }
        books.upstream.clone()
    };
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let answer = client.post(upstream).headers(headers).body(body).send().await.unwrap();
    (answer.status(), answer.headers().clone(), Body::from_stream(answer.bytes_stream())).into_response()
}

async fn register(State(books): State<Shared>, Json(mut client): Json<Value>) -> Json<Value> {
    books.lock().registrations.push(client.clone());
    // RFC 7591 has the answer repeat all that was registered.
    client["client_id"] = "registered".into();
    Json(client)
}

async fn authorize(State(books): State<Shared>, Query(asked): Query<Fields>) -> Redirect {
    let mut books = books.lock();
    books.authorization = asked;
    Redirect::to(&books.way_back(&books.authorization))
}

impl Books {
    /// Where the browser is sent after this authorization request.
    pub fn way_back(&self, asked: &Fields) -> String {
        let answer =
            self.answer.as_object().unwrap().iter().filter_map(|(name, it)| Some((name.as_str(), it.as_str()?)));
        url::Url::parse_with_params(&asked["redirect_uri"], answer.chain([("state", &*asked["state"])])).unwrap().into()
    }
}

async fn token(State(books): State<Shared>, headers: HeaderMap, body: Bytes) -> Response {
    let (mut books, form): (_, Fields) = (books.lock(), url::form_urlencoded::parse(&body).into_owned().collect());
    let credentials = headers.get(header::AUTHORIZATION).map(|it| it.to_str().unwrap().into());
    books.grants.push((form["grant_type"].clone(), credentials));
    if books.is_peculiar && form.get("client_secret").is_none_or(|it| it != "s/1") {
        return (StatusCode::UNAUTHORIZED, Json(json!({ "error": "invalid_client" }))).into_response();
    }
    let asked = &books.authorization;
    let is_sound = match form["grant_type"].as_str() {
        "refresh_token" => form.get("refresh_token") == books.refresh.as_ref(),
        _ => {
            let proof = URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
            form["code"] == "the-code"
                && proof == asked["code_challenge"]
                && form["redirect_uri"] == asked["redirect_uri"]
        }
    };
    if !is_sound || form.get("resource") != asked.get("resource") {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))).into_response();
    }
    let count = books.grants.len();
    (books.access, books.refresh) = (Some(format!("access-{count}")), Some(format!("refresh-{count}")));
    let Books { access, refresh, expires_in, is_peculiar, .. } = &*books;
    let expires_in = if *is_peculiar { json!(expires_in.to_string()) } else { json!(expires_in) };
    Json(json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": expires_in }))
        .into_response()
}
