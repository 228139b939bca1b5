//! The console on a phone: its manifest, and Web Push against a push service on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sayso_testkit::{Client, TIMEOUT};
use serde_json::{Value, json};

use crate::console::{home, invited, owner};

const PUSH: &str = "/v1/session/push";
const PRIVATE: &str = "[http]\nallow_private = true";
const REMIND: &str = "name: remind\nsteps:
  - { id: one, tool: notify.send, args: { text: Tea } }
  - { id: two, tool: notify.send, args: { text: Cake } }\n";
const FAIL: &str = "name: fail\nsteps:\n  - { id: read, tool: files.read, args: { path: missing.txt } }\n";

/// It answers 410 at `/gone`, and 201 elsewhere.
struct PushService {
    url: String,
    requests: Receiver<(String, BTreeMap<String, String>)>,
}

impl PushService {
    fn start() -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].strip_prefix("POST ").unwrap().split(' ').next().unwrap().to_owned();
                let headers = head.iter().filter_map(|line| line.split_once(": "));
                let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
                let status = if path == "/gone" { "410 Gone" } else { "201 Created" };
                let answer = format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
                let _ = stream.write_all(answer.as_bytes());
                let _ = sender.send((path, headers));
            }
        });
        Self { url, requests }
    }

    fn subscribe(&self, browser: &Client, path: &str) {
        assert_eq!(browser.post(PUSH, json!({ "endpoint": format!("{}{path}", self.url) })).status, 204);
    }

    /// The paths of the next `count` messages, sorted.
    fn next(&self, count: usize) -> Vec<String> {
        let mut paths: Vec<_> = (0..count).map(|_| self.requests.recv_timeout(TIMEOUT).unwrap().0).collect();
        paths.sort();
        paths
    }
}

fn run(browser: &Client, workflow: &str) {
    browser.post("/v1/runs?wait=true", json!({ "workflow": workflow })).ok();
}

#[test]
fn the_console_can_be_installed() {
    let sayso = home("");
    let server = sayso.serve();
    for (path, kind) in [("/manifest.json", "application/manifest+json"), ("/service-worker.js", "text/javascript")] {
        let file = server.anonymous().get(path);
        assert!(file.status == 200 && file.headers["content-type"].starts_with(kind), "{path}");
        assert!(file.headers["content-security-policy"].contains("trusted-types service-worker"), "{path}");
    }
}

#[test]
fn a_push_is_signed_and_empty() {
    let (sayso, service) = (home(PRIVATE), PushService::start());
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    service.subscribe(&owner, "/owner");
    run(&owner, "write");

    let (_, headers) = service.requests.recv_timeout(TIMEOUT).unwrap();
    assert_eq!([&headers["content-length"], &headers["ttl"]], ["0", "86400"]);
    assert!(!headers.contains_key("transfer-encoding"));
    let (token, key) = headers["authorization"].strip_prefix("vapid t=").unwrap().split_once(", k=").unwrap();
    assert_eq!(owner.get(PUSH).ok(), json!({ "key": key, "subscribed": true }));
    let decode = |text: &str| URL_SAFE_NO_PAD.decode(text).unwrap();
    let (signed, signature) = token.rsplit_once('.').unwrap();
    UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, decode(key))
        .verify(signed.as_bytes(), &decode(signature))
        .unwrap();
    let parts: Vec<Value> = signed.split('.').map(|it| serde_json::from_slice(&decode(it)).unwrap()).collect();
    assert_eq!((&parts[0]["alg"], &parts[1]["aud"]), (&json!("ES256"), &json!(service.url)));
    let left = parts[1]["exp"].as_u64().unwrap() - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!(left <= 24 * 60 * 60, "{left}");
}

#[test]
fn a_push_goes_once_to_those_it_concerns_while_they_are_signed_in() {
    let (sayso, service) = (home(PRIVATE), PushService::start());
    sayso.workflow("remind", REMIND);
    sayso.workflow("fail", FAIL);
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let [ann, bo, cy] = ["ann", "bo", "cy"].map(|name| invited(&owner, &server, name));
    for (browser, path) in [(&owner, "/owner"), (&ann, "/ann"), (&bo, "/bo"), (&cy, "/gone")] {
        service.subscribe(browser, path);
    }
    run(&owner, "write");
    assert_eq!(service.next(4), ["/ann", "/bo", "/gone", "/owner"]);
    run(&ann, "remind");
    assert_eq!(service.next(1), ["/ann"]);
    run(&bo, "fail");
    assert_eq!(service.next(1), ["/bo"]);
    assert_eq!(cy.get(PUSH).ok()["subscribed"], false);

    let session = ann.get("/v1/session").ok()["session"]["id"].take();
    assert_eq!(ann.send("DELETE", &format!("/v1/sessions/{}", session.as_str().unwrap()), None).status, 204);
    owner.send("DELETE", "/v1/people/bo", None).ok();
    for workflow in ["write", "remind"] {
        run(&owner, workflow);
        assert_eq!(service.next(1), ["/owner"]);
    }
    assert_eq!(owner.send("DELETE", PUSH, None).status, 204);
    assert_eq!(owner.get(PUSH).ok()["subscribed"], false);
}

#[test]
fn a_private_push_service_is_refused_by_default() {
    let (sayso, service) = (home(""), PushService::start());
    let server = sayso.serve();
    let owner = owner(&sayso, &server);
    let secure = service.url.replace("http:", "https:");
    for endpoint in [&service.url, &secure, &secure.replace("127.0.0.1", "localhost")] {
        let refusal = owner.post(PUSH, json!({ "endpoint": endpoint }));
        assert!(refusal.body["detail"].as_str().unwrap().contains("public https address"), "{endpoint}");
    }
    assert_eq!(owner.get(PUSH).ok()["subscribed"], false);
}
