//! A full queue turns new work away, and never a decision or a cancel.

use std::io::{Read, Write};
use std::net::TcpStream;

use sayso_testkit::{Client, Reply, Response, Server, TIMEOUT, eventually};
use serde_json::{Value, json};

use crate::observing::metrics;
use crate::scene::{Scene, Turn, assert_has, decide, id, start};
use crate::socket::Socket;

fn scene(limits: &str) -> Scene {
    let scene = Scene::new();
    scene.sayso.add_config(&format!("[limits]\n{limits}"));
    scene
}

#[track_caller]
fn assert_refused(response: &Response, status: u16, setting: &str) {
    assert_eq!(response.status, status, "{}", response.body);
    assert!(response.headers["retry-after"].parse::<u32>().unwrap() > 0);
    assert_has(response.body["detail"].as_str().unwrap(), setting);
}

fn wait_for_length(client: &Client, queue: &str, length: f64) {
    let series = format!("sayso_queue_length{{queue=\"{queue}\"}}");
    eventually(&series, || (metrics(client)[&series] == length).then_some(()));
}

fn cancel(client: &Client, run: &Value) -> Value {
    client.post(&format!("/v1/runs/{}/cancel?wait=true", id(run)), json!({})).ok()["status"].clone()
}

/// A connection on which `text` has been sent.
pub fn connect(server: &Server, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

#[test]
fn a_busy_model_or_too_many_turns_refuse_a_question_but_no_greeting_or_reply() {
    for setting in ["turns", "model_calls"] {
        let scene = scene(&format!("{setting} = 1"));
        let (server, client, token) = scene.serve();
        client.chat("/run send");
        scene.model.reply(Reply::Stall("Air ".into())).reply("Salt.");
        let body = r#"{"message": "why is the sky blue?", "conversation": "other"}"#;
        let head =
            format!("authorization: Bearer {token}\r\naccept: application/x-ndjson\r\ncontent-length: {}", body.len());
        let slow = connect(&server, &format!("POST /v1/chat HTTP/1.1\r\n{head}\r\n\r\n{body}"));
        scene.model.wait_for_requests(1);

        let (keyed, question) =
            (client.with_header("idempotency-key", "k"), json!({ "message": "why is the sea salty?" }));
        assert_refused(&keyed.post("/v1/chat", question.clone()), 503, &format!("limits.{setting}"));
        assert_eq!(Turn(client.chat("no")).event("run")["status"], "declined");
        assert_eq!(Turn(client.chat("hello")).took().0, "social");
        assert_eq!(metrics(&client)[&format!("sayso_refusals_total{{limit=\"{setting}\"}}")], 1.0);

        drop(slow);
        wait_for_length(&client, setting, 0.0);
        assert_has(&Turn(keyed.post("/v1/chat", question).ok()).text(), "Salt.");
    }
}

#[test]
fn too_many_moving_runs_refuse_a_start_but_no_decision_cancel_or_schedule() {
    let scene = scene("moving_runs = 1\n[[rules]]\ntool = 'mail.slow'\nverdict = 'allow'");
    scene.sayso.workflow("slow", "name: slow\nsteps: [{ id: slow, tool: mail.slow }]");
    let (_server, client, _) = scene.serve();
    let waiting = [(); 2].map(|()| (start(&client, "send"), wait_for_length(&client, "moving_runs", 0.0)).0);
    let slow = client.post("/v1/runs", json!({ "workflow": "slow" })).ok();

    assert_refused(&client.post("/v1/runs", json!({ "workflow": "send" })), 503, "limits.moving_runs");
    assert_has(&Turn(client.chat("/run send")).text(), "Sayso is busy");
    assert_eq!(decide(&client, &waiting[0]["approvals"][0], "approve").ok()["status"], "succeeded");
    assert_eq!(cancel(&client, &waiting[1]), "cancelled");
    let schedule = client.post("/v1/schedules", json!({ "workflow": "send", "when": "every day at 8" })).ok();
    client.post(&format!("/v1/schedules/{}/run", id(&schedule)), json!({})).ok();

    cancel(&client, &slow);
    wait_for_length(&client, "moving_runs", 0.0);
    assert_eq!(start(&client, "send")["status"], "waiting");
}

#[test]
fn idle_and_slow_connections_keep_out_no_decision() {
    let scene = scene("connections = 4");
    let (server, _, token) = scene.serve();
    let client = server.client(&token).with_header("connection", "close");
    let waiting = [start(&client, "send"), start(&client, "send")];
    wait_for_length(&client, "connections", 1.0);
    let mut slow: Vec<_> = (0..200).map(|_| connect(&server, "GET /healthz HTTP/1.1\r\nhos")).collect();

    assert_refused(&client.get("/v1/runs"), 503, "limits.connections");
    client.get("/healthz").ok();
    assert_eq!(server.anonymous().get("/v1/approvals").status, 401);
    assert_eq!(client.get("/v1/approvals?status=pending").ok()["items"].as_array().unwrap().len(), 2);
    assert_eq!(decide(&client, &waiting[0]["approvals"][0], "approve").ok()["status"], "succeeded");
    assert_eq!(cancel(&client, &waiting[1]), "cancelled");
    slow[100].read_to_end(&mut Vec::new()).expect("a slow connection past the limit is closed");

    slow.clear();
    eventually("there is room again", || (client.get("/v1/runs").status == 200).then_some(()));
}

#[test]
fn websockets_have_a_quarter_of_the_connections() {
    let scene = scene("connections = 8");
    let (server, client, token) = scene.serve();
    let open = [Socket::open(&server, &token, ""), Socket::open(&server, &token, "")];
    let headers = [
        ("connection", "upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", "a"),
    ];
    let upgrading = headers.iter().fold(client.clone(), |client, (name, value)| client.with_header(name, value));
    assert_refused(&upgrading.get("/v1/ws"), 503, "2 WebSockets");
    drop(open);
    wait_for_length(&client, "websockets", 0.0);
    assert_eq!(Socket::open(&server, &token, "").turn(json!({ "message": "hello" })).took().0, "social");
}

#[test]
fn a_token_over_its_rate_can_still_decide_and_cancel_and_harms_no_other() {
    let scene = scene("agent_requests_per_minute = 1\nperson_requests_per_minute = 1");
    let (server, owner, _) = scene.serve();
    let [agent, other] = ["bot", "other"].map(|name| server.client(&scene.sayso.token(name, "agent")));
    let runs = [start(&owner, "send"), start(&agent, "send")];
    for (client, setting) in [(&owner, "person_requests_per_minute"), (&agent, "agent_requests_per_minute")] {
        let refused = (0..3).map(|_| client.get("/v1/runs")).find(|it| it.status != 200).unwrap();
        assert_refused(&refused, 429, setting);
    }
    assert_eq!(decide(&owner, &runs[0]["approvals"][0], "deny").ok()["status"], "declined");
    assert_eq!(cancel(&agent, &runs[1]), "cancelled");
    other.get("/v1/runs").ok();
}

#[test]
fn clients_that_read_nothing_are_dropped_and_keep_out_no_decision() {
    const CLIENTS: usize = 12;
    let scene = scene("");
    // More than the system takes off the server's hands.
    scene.sayso.write("large.txt", &"x".repeat(3 << 20));
    let steps = ["a", "b", "c"].map(|id| json!({ "id": id, "tool": "files.read", "args": { "path": "large.txt" } }));
    scene.sayso.workflow("large", &json!({ "name": "large", "steps": steps }).to_string());
    let (server, client, token) = scene.serve();
    let (path, waiting) = (format!("/v1/runs/{}?wait=true", id(&start(&client, "large"))), start(&client, "send"));
    let request = format!("GET {path} HTTP/1.1\r\nauthorization: Bearer {token}\r\n\r\n");
    let idle: Vec<_> = (0..CLIENTS).map(|_| connect(&server, &request)).collect();
    assert_eq!(decide(&client, &waiting["approvals"][0], "approve").ok()["status"], "succeeded");

    // Once each has had the start of its reply or been dropped, at most 64 MiB can still be in memory: seven replies.
    idle.iter().for_each(|it| drop(it.peek(&mut [0])));
    let dropped = metrics(&client)[r#"sayso_refusals_total{limit="slow_readers"}"#];
    assert!(dropped >= (CLIENTS - 7) as f64, "{dropped}");
    assert_eq!(client.get(&path).ok()["steps"][2]["output"].as_str().unwrap().len(), 3 << 20);
}

#[test]
fn reads_that_wait_for_news_hold_up_no_other() {
    let scene = scene("");
    let (server, client, token) = scene.serve();
    let poll = |name: usize| {
        format!(
            "GET /v1/conversations/c{name}/events?after=0&wait=true HTTP/1.1\r\nauthorization: Bearer {token}\r\n\r\n"
        )
    };
    let polls: Vec<_> = (0..60).map(|number| connect(&server, &poll(number % 20))).collect();
    client.get("/v1/runs").ok();
    for (number, mut poll) in polls.into_iter().enumerate().rev() {
        client.post("/v1/chat", json!({ "message": "hello", "conversation": format!("c{}", number % 20) })).ok();
        let mut reply = [0; 4096];
        let length = poll.read(&mut reply).unwrap();
        assert_has(&String::from_utf8_lossy(&reply[..length]), "hello");
    }
}
