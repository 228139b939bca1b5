//! The work that most benchmarks share: runs of three trivial steps, one of which waits for approval.

use std::io::BufReader;
use std::net::TcpStream;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use sayso_testkit::{Sayso, Server};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::wire::{read_http, write_http};

pub const APPROVAL: &str = "approval";
pub const AT_ONCE: usize = 64;

#[derive(Deserialize)]
pub struct Run {
    status: String,
    approvals: Vec<Approval>,
}

#[derive(Deserialize)]
struct Approval {
    id: String,
    digest: String,
}

/// A home with the workflow [`APPROVAL`] and `others`, and an approver's token.
pub fn home(others: &[(&str, Vec<Value>)]) -> (Sayso, String) {
    let sayso = home_with("", others);
    let token = sayso.token("bench", "approver");
    (sayso, token)
}

/// The same with more settings, and no token.
pub fn home_with(settings: &str, others: &[(&str, Vec<Value>)]) -> Sayso {
    let steps = vec![
        json!({ "id": "first", "set": "done" }),
        json!({ "id": "send", "tool": "notify.send", "args": { "text": "${{ steps.first }}" } }),
        json!({ "id": "last", "set": "done" }),
    ];
    let sayso = crate::sayso();
    sayso.config(&format!("{settings}[[rules]]\ntool = 'notify.send'\nverdict = 'ask'\n"));
    for (name, steps) in others.iter().chain([&(APPROVAL, steps)]) {
        sayso.workflow(name, &json!({ "name": name, "steps": steps }).to_string());
    }
    sayso
}

/// Does `work` `times` times in all, over [`AT_ONCE`] connections.
pub fn at_once(
    server: &Server,
    token: &str,
    times: usize,
    work: impl Fn(&mut Connection, usize) -> Result<()> + Sync,
) -> Result<()> {
    let share = |first: usize| {
        let mut connection = Connection::open(server, token)?;
        (first..times).step_by(AT_ONCE).try_for_each(|number| work(&mut connection, number))
    };
    thread::scope(|threads| {
        let workers: Vec<_> = (0..AT_ONCE).map(|first| threads.spawn(move || share(first))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| anyhow!("a client broke down"))?)
    })
}

pub struct Connection {
    socket: BufReader<TcpStream>,
    headers: String,
}

impl Connection {
    pub fn open(server: &Server, token: &str) -> Result<Self> {
        let address = server.url.trim_start_matches("http://");
        let headers = format!("host: {address}\r\nauthorization: Bearer {token}");
        Ok(Self { socket: BufReader::new(TcpStream::connect(address)?), headers })
    }

    /// `request` is a method and a path.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &str, body: &str) -> Result<T> {
        write_http(&mut self.socket, &format!("{request} HTTP/1.1\r\n{}", self.headers), body)?;
        let reply = read_http(&mut self.socket)?;
        serde_json::from_str(&reply).context(reply)
    }

    pub fn start(&mut self, workflow: &str) -> Result<Run> {
        let run: Run = self.ask("POST /v1/runs?wait=true", &format!(r#"{{"workflow":"{workflow}"}}"#))?;
        ensure!(run.approvals.len() == usize::from(workflow == APPROVAL), "{workflow} held the wrong calls");
        Ok(run)
    }

    /// Approves what `run` holds, and sees it succeed.
    pub fn finish(&mut self, mut run: Run) -> Result<()> {
        if let Some(Approval { id, digest }) = run.approvals.pop() {
            let decision = format!(r#"{{"decision":"approve","digest":"{digest}"}}"#);
            run = self.ask(&format!("POST /v1/approvals/{id}?wait=true"), &decision)?;
        }
        ensure!(run.status == "succeeded", "a run is {}", run.status);
        Ok(())
    }

    pub fn run(&mut self, workflow: &str) -> Result<()> {
        self.start(workflow).and_then(|run| self.finish(run))
    }

    pub fn greet(&mut self) -> Result<()> {
        let turn: Value = self.ask("POST /v1/chat", r#"{"message":"hello"}"#)?;
        ensure!(turn["lane"] == "social", "a greeting was answered with {turn}");
        Ok(())
    }
}
