//! `/v1/ws`: the same turns and events as REST, live and resumable.

use std::net::TcpStream;

use sayso_testkit::{Server, TIMEOUT};
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;

use crate::scene::{Scene, Turn, decide};

pub struct Socket(tungstenite::WebSocket<TcpStream>);

impl Socket {
    pub fn open(server: &Server, token: &str, query: &str) -> Self {
        let address = server.url.trim_start_matches("http://");
        let mut request = format!("ws://{address}/v1/ws{query}").into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(tungstenite::client(request, stream).unwrap().0)
    }

    fn send(&mut self, submission: Value) {
        self.0.send(submission.to_string().into()).unwrap();
    }

    /// `None` once the server has hung up.
    fn next(&mut self) -> Option<Value> {
        loop {
            if let tungstenite::Message::Text(text) = self.0.read().ok()? {
                return serde_json::from_str(&text).ok();
            }
        }
    }

    /// The turn as REST would give it.
    pub fn turn(&mut self, submission: Value) -> Turn {
        self.send(submission);
        let mut events = Vec::new();
        loop {
            let mut frame = self.next().unwrap();
            if frame["type"] == "turn" {
                frame["events"] = events.into();
                return Turn(frame);
            }
            frame.as_object_mut().unwrap().retain(|name, _| name != "at" && name != "seq");
            events.push(frame);
        }
    }
}

#[test]
fn a_client_that_comes_back_gets_what_it_missed_once_even_after_a_restart() {
    let scene = Scene::new();
    let (server, client, token) = scene.serve();
    let mut live = Socket::open(&server, &token, "");
    let asked = live.turn(json!({ "message": "/run three" }));
    assert!(scene.sent().is_empty());
    decide(&client, asked.event("approval"), "approve").ok();
    let heard = [live.next().unwrap(), live.next().unwrap()];
    assert_eq!(heard[1]["step"], "b");
    server.kill();

    let server = scene.sayso.serve();
    let mut back = Socket::open(&server, &token, &format!("?after={}", heard[0]["seq"].as_u64().unwrap() - 1));
    assert_eq!([back.next().unwrap(), back.next().unwrap()], heard);
    assert_eq!(back.turn(json!({ "message": "no" })).event("run")["status"], "declined");
}

#[test]
fn a_bad_submission_is_refused_and_a_revoked_token_ends_the_connection() {
    let scene = Scene::new();
    scene.model.reply("It is a file. It holds text.");
    let (server, _, token) = scene.serve();
    let mut socket = Socket::open(&server, &token, "?stream=true");
    socket.send(json!({ "mesage": "hello" }));
    assert_eq!(socket.next().unwrap()["type"], "error");
    let answered = socket.turn(json!({ "message": "create a.txt", "skip_plan": true }));
    assert_eq!((answered.took().0, answered.types()[0]), ("answer", "delta"));

    scene.sayso.run(&["token", "revoke", "ann"]).ok();
    socket.send(json!({ "message": "/run send" }));
    assert_eq!(socket.next(), None);
    assert_eq!(scene.sayso.run(&["runs", "--json"]).json()["items"], json!([]));
}
