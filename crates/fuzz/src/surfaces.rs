//! What comes in over the wire. The routes are called in this process, on a scratch home whose rules deny every call.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use sayso_config::Config;
use sayso_engine::gateway::{Target, Ticket};
use sayso_engine::{Engine, Setup};
use sayso_machine::id::RunId;
use sayso_policy::principal::{Principal, Role};
use sayso_server::Api;
use sayso_telegram::parsers as bot;
use serde_json::{Value, json};
use tempfile::TempDir;
use tower::ServiceExt;

use crate::block_on;

const SETTINGS: &str = "rules = [{ tool = '*', verdict = 'deny' }]\nmodel.provider = 'none'";
const WORKFLOW: &str = "name: w\ninputs: { a: { type: string, default: x } }\nsteps: [{ id: s, ask: 'Is it so?' }]";
const ROUTES: [&str; 6] = ["runs", "check", "schedules", "grants", "rules/explain", "approvals/r1-1"];

struct Home {
    engine: Engine,
    routes: Router,
    token: String,
    _folder: TempDir,
}

thread_local!(static HOME: LazyLock<Home> = LazyLock::new(|| block_on(Home::new())));

impl Home {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let (home, workflows) = (folder.path().to_owned(), folder.path().join("workflows"));
        std::fs::create_dir(&workflows).and_then(|()| std::fs::write(workflows.join("w.yaml"), WORKFLOW)).unwrap();
        let setup = Setup { workspace: home.join("workspace"), home, config: Config::parse(SETTINGS, None).unwrap() };
        let engine = Engine::open(setup).await.unwrap();
        let token = engine.identity.create_token(&Principal::local_owner(), "ann", Role::Owner, false).await.unwrap();
        let routes = Api::new(engine.clone()).network(([127, 0, 0, 1], 7297).into());
        Self { engine, routes, token, _folder: folder }
    }
}

/// The status, which is never the server's fault, and the reply if it is JSON.
fn post(route: &str, headers: &str, body: &str) -> Option<(u16, Value)> {
    let (routes, token) = HOME.with(|home| (home.routes.clone(), home.token.clone()));
    let request = Request::post(route).header("authorization", format!("Bearer {token}"));
    let request = request.header("host", "127.0.0.1:7297").header("content-type", "application/json");
    let headers = headers.lines().filter_map(|line| line.split_once(": "));
    let request = headers.fold(request, |it, (name, value)| it.header(name, value)).body(Body::from(body.to_owned()));
    block_on(async {
        let (head, body) = routes.oneshot(request.ok()?).await.unwrap().into_parts();
        let is_json = head.headers.get("content-type").is_some_and(|it| it.as_bytes().ends_with(b"json"));
        let reply = match is_json {
            true => serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap(),
            false => Value::Null,
        };
        assert!(!head.status.is_server_error(), "{reply}");
        Some((head.status.as_u16(), reply))
    })
}

/// Each line is a turn of one new conversation. Each is answered, and none calls a tool.
pub fn chat(turns: &str) {
    static CONVERSATIONS: AtomicU64 = AtomicU64::new(0);
    let conversation = format!("c{}", CONVERSATIONS.fetch_add(1, Ordering::Relaxed));
    for message in turns.lines().take(4) {
        let body = json!({ "message": message, "conversation": conversation }).to_string();
        let (status, turn) = post("/v1/chat", "", &body).unwrap();
        assert!(status == 200 && turn["events"][0]["text"].is_string() && turn["tool_calls"] == 0, "{turn}");
    }
}

/// A refusal is a problem document that says why. The first word is the route.
pub fn rest(input: &str) {
    let Some((route, body)) = input.split_once(' ').filter(|(route, _)| ROUTES.contains(route)) else { return };
    let (status, reply) = post(&format!("/v1/{route}"), "", body).unwrap();
    assert!(status < 300 || reply["detail"].as_str().is_some_and(|it| !it.is_empty()), "{reply}");
}

/// A JSON-RPC reply has a result or an error, under the id of its request. Headers come before a blank line.
pub fn gateway(input: &str) {
    let (headers, body) = input.split_once("\n\n").unwrap_or(("", input));
    let Some((_, reply)) = post("/mcp", headers, body).filter(|(_, reply)| reply["jsonrpc"] == "2.0") else { return };
    assert_ne!(reply["result"].is_object(), reply["error"]["code"].is_i64(), "{reply}");
    assert!(reply["id"].is_null() || reply["id"] == serde_json::from_str::<Value>(body).unwrap()["id"], "{reply}");
}

/// Sealed state opens for its caller and its call, and not once `input` is put into it.
pub fn seal(input: &str) {
    let (engine, ann) = (HOME.with(|home| home.engine.clone()), Principal::new("ann", Role::Agent));
    let (call, other) = (Target::Run(RunId::new(input)), Target::Run(RunId::new(format!("{input}.x"))));
    block_on(async {
        let sealed = engine.gateway.seal_state(&ann, &call, &Ticket::default()).await.unwrap();
        assert_eq!(engine.gateway.open_state(&ann, &call, &sealed).await.unwrap(), Ticket::default());
        let (head, tail) = sealed.split_at(input.len() % sealed.len());
        for (target, state) in [(&other, sealed.clone()), (&call, input.into()), (&call, [head, input, tail].concat())]
        {
            assert!(input.is_empty() || engine.gateway.open_state(&ann, target, &state).await.is_err());
        }
    });
}

/// Splitting loses only white space, a button reads back, and a message's words are its own or quoted.
pub fn telegram(input: &str) {
    let long = input.repeat(9000 / (input.len() + 1));
    let (parts, dense) = (bot::split(&long), |text: &str| text.split_whitespace().collect::<String>());
    assert!(parts.iter().all(|part| part.encode_utf16().count() <= 4096 && !part.trim().is_empty()));
    assert_eq!(dense(&parts.concat()), dense(&long));
    if let Some((thread, seq, index)) = bot::read_button(input).filter(|it| it.2 < 3) {
        let keyboard = bot::keyboard(thread, seq, &["a", "b", "c"].map(String::from));
        assert_eq!(bot::read_button(keyboard[0][index]["callback_data"].as_str().unwrap()), Some((thread, seq, index)));
    }
    if let Some(message) = serde_json::from_str::<bot::Update>(input).ok().and_then(|it| it.message) {
        let (own, quoted) = message.words("bot");
        assert!(own.len() + quoted.len() <= message.text.len());
    }
}
