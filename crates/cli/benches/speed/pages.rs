//! Times the data of each page of the console, in a home that the real binary has filled with runs, and in one
//! with a tenth as much of everything.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use sayso_testkit::{Client, Sayso};
use serde_json::{Value, json};

use crate::measure::{Report, ms_since, percentile};
use crate::{hook, scripted};

const BUDGET_MS: f64 = 50.0;
const ROUNDS: usize = 50;
/// The one request that is a POST: the editor has its text checked.
const OUTLINE: &str = "/v1/outline";
const WRITERS: usize = 64;

const LOOK: &str = "name: look
steps:
  - { id: now, tool: time.now }
  - { id: note, set: { seen: '${{ steps.now }}' } }
";
const WRITE: &str = "name: write
steps:
  - { id: now, tool: time.now }
  - { id: save, tool: files.write, args: { path: note.txt, content: A line to keep. } }
";

pub fn run(runs: usize) -> Result<()> {
    let (usual, tenfold) = (measure(runs / 10, 1)?, measure(runs, 10)?);
    println!("{} and {runs} runs stored, in ms. A page's requests are made one after another.\n", runs / 10);
    let mut report = Report::with_columns(&["Page", "Usual, median", "Tenfold, first", "Median", "95th percentile"]);
    for ((page, [_, usual, _]), (_, [first, median, high])) in usual.into_iter().zip(tenfold) {
        report.row(page, &format!("{usual:.1} | {first:.1} | {median:.1} | {high:.1}"), high <= BUDGET_MS);
    }
    report.end()
}

/// Each page's first time, its median and its 95th percentile.
fn measure(runs: usize, scale: usize) -> Result<Vec<(&'static str, [f64; 3])>> {
    let (sayso, (_records, settings)) = (crate::sayso(), scripted::records(30 * scale));
    sayso.config(&format!(
        "[model]\nprovider = 'none'\n{settings}{}",
        String::from_iter((0..30 * scale).map(hook::rule))
    ));
    write_workflows(&sayso, scale);
    sayso.workflow("look", LOOK);
    sayso.workflow("write", WRITE);
    // Or the first write would change the file under the other writers' cards.
    sayso.write("note.txt", "A line to keep.");
    let token = sayso.token("owner", "owner");
    let filling = sayso.serve();
    let long = furnish(&filling.client(&token), scale);
    fill(&filling.client(&token), runs);
    filling.terminate();

    // A new process, signed in as a browser is.
    let server = sayso.serve();
    let link = sayso.run(&["link"]).ok();
    let code = link.trim().rsplit('#').next().context("the link has no code")?;
    let signed_in = server.anonymous().post("/v1/sign-in", json!({ "code": code }));
    let cookie = signed_in.headers.get("set-cookie").and_then(|it| it.split(';').next()).context("no cookie")?;
    let browser = server.anonymous().with_header("cookie", cookie);

    let (owner, source) = (server.client(&token), browser.get("/v1/workflows/long/source").ok()["source"].take());
    let send = |request: &String| match request.as_str() {
        OUTLINE => owner.post(OUTLINE, json!({ "source": source })).ok(),
        _ => browser.get(request).ok(),
    };
    let mut figures = Vec::new();
    for (page, requests) in pages(&browser, runs, long["id"].as_str().context("the long run has no id")?)? {
        let load = |_| {
            let began = Instant::now();
            requests.iter().for_each(|request| drop(send(request)));
            ms_since(began)
        };
        let mut times: Vec<_> = (0..ROUNDS).map(load).collect();
        figures.push((page, [times[0], percentile(&mut times, 50)?, percentile(&mut times, 95)?]));
    }
    Ok(figures)
}

/// At the usual size, 20 of ten steps, and `long` with 20 steps.
fn write_workflows(sayso: &Sayso, scale: usize) {
    let flows = (0..20 * scale).map(|number| (format!("flow-{number}"), 10));
    for (name, length) in flows.chain([("long".into(), 20 * scale)]) {
        let steps = String::from_iter((0..length).map(|step| format!("  - {{ id: s{step}, tool: time.now }}\n")));
        sayso.workflow(&name, &format!("name: {name}\nsteps:\n{steps}"));
    }
    sayso.workflow("ask", "name: ask\nsteps: [{ id: which, ask: 'Which one?' }]\n");
}

/// At the usual size, adds ten each of schedules, grants, people, tokens and questions. Gives a run of `long`.
fn furnish(owner: &Client, scale: usize) -> Value {
    for number in 0..10 * scale {
        let file = json!({ "path": format!("{number}.txt") });
        for (route, body) in [
            ("schedules", json!({ "workflow": format!("flow-{number}"), "when": "every day at 9am" })),
            ("grants", json!({ "tool": "files.write", "args": file, "free": ["content"] })),
            ("people", json!({ "name": format!("person{number}"), "role": "approver" })),
            ("tokens", json!({ "name": format!("token{number}"), "role": "agent" })),
            ("runs?wait=true", json!({ "workflow": "ask" })),
        ] {
            owner.post(&format!("/v1/{route}"), body).ok();
        }
    }
    owner.post("/v1/runs?wait=true", json!({ "workflow": "long" })).ok()
}

/// Of every 200 runs, 20 are held: one still waits, 4 are denied and 15 approved. One in 20 comes from chat.
fn fill(client: &Client, runs: usize) {
    let next = AtomicUsize::new(0);
    let one = |number: usize| {
        if number % 20 == 1 {
            let conversation = format!("talk-{}", number / 20 % 200);
            return drop(client.post("/v1/chat", json!({ "message": "/run look", "conversation": conversation })).ok());
        }
        let workflow = if number.is_multiple_of(10) { "write" } else { "look" };
        let run = client.post("/v1/runs?wait=true", json!({ "workflow": workflow })).ok();
        let approval = &run["approvals"][0];
        if let Some(id) = approval["id"].as_str().filter(|_| !number.is_multiple_of(200)) {
            let decision = if number % 200 < 50 { "deny" } else { "approve" };
            let body = json!({ "decision": decision, "digest": approval["digest"] });
            client.post(&format!("/v1/approvals/{id}?wait=true"), body).ok();
        }
    };
    let numbers = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|it| *it < runs);
    thread::scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(|| numbers().for_each(one)))));
}

/// The requests that each page makes when it opens.
fn pages(browser: &Client, runs: usize, long: &str) -> Result<Vec<(&'static str, Vec<String>)>> {
    let waiting: Value = browser.get("/v1/approvals?status=pending&limit=1").ok();
    let asked: Value = browser.get("/v1/questions?status=pending&limit=1").ok();
    let approval = waiting["items"][0]["id"].as_str().context("no approval waits")?;
    let question = asked["items"][0]["id"].as_str().context("no question waits")?;
    let of_run = ["", "/outline", "/journal", "/rewinds"].map(|part| format!("runs/{long}{part}"));
    let page = |name, requests: &[&str]| (name, requests.iter().map(|request| format!("/v1/{request}")).collect());
    Ok(vec![
        page("Home", &["session", "gate", "overview", "runs?limit=5"]),
        page("Inbox", &["approvals?status=pending", "questions?status=pending"]),
        page("An approval", &[&format!("approvals/{approval}")]),
        page("A question", &[&format!("questions/{question}")]),
        page("Chat", &["conversations?limit=200", "conversations/talk-0/events?limit=60", "conversations/talk-0"]),
        page("Runs", &["runs", "workflows"]),
        page("Runs, filtered", &["runs?status=declined&workflow=write&since=2020-01-01T00:00:00Z"]),
        page("Runs, halfway down", &[&format!("runs?cursor={}", runs / 2)]),
        page("A run", &[&of_run[0], &of_run[1], &of_run[2], &of_run[3], "workflows"]),
        page("Workflows", &["workflows", "schedules"]),
        page("The editor", &["workflows/long/source", "outline"]),
        page("Gate", &["overview", "gate", "tools", "grants", "audit/report?days=30", "audit/latest?limit=6"]),
        page("Audit log", &["audit/latest"]),
        page("Audit log, searched", &["audit/latest?limit=50&q=nowhere"]),
        page("People", &["people", "sessions", "tokens", "telegram"]),
        page("Settings", &["settings", "overview", "telegram", "trash"]),
    ])
}
