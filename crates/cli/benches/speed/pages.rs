//! Times the data of each page of the console, in a home that the real binary has filled with runs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sayso_testkit::Client;
use serde_json::{Value, json};

const BUDGET: Duration = Duration::from_millis(50);
const ROUNDS: usize = 100;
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
    let sayso = crate::sayso();
    sayso.config("[model]\nprovider = \"none\"\n");
    sayso.workflow("look", LOOK);
    sayso.workflow("write", WRITE);
    let token = sayso.token("owner", "owner");
    let filling = sayso.serve();
    fill(&filling.client(&token), runs);
    filling.terminate();

    // A new process, signed in as a browser is.
    let server = sayso.serve();
    let link = sayso.run(&["link"]).ok();
    let code = link.trim().rsplit('#').next().context("the link has no code")?;
    let signed_in = server.anonymous().post("/v1/sign-in", json!({ "code": code }));
    let cookie = signed_in.headers.get("set-cookie").and_then(|it| it.split(';').next()).context("no cookie")?;
    let browser = server.anonymous().with_header("cookie", cookie);

    println!("{runs} runs stored. A page's requests are made one after another.\n");
    println!("| Page | First | Median | 95th percentile |\n|---|---|---|---|");
    let mut slow = Vec::new();
    for (page, requests) in pages(&browser, runs)? {
        let load = |_| {
            let began = Instant::now();
            requests.iter().for_each(|request| drop(browser.get(request).ok()));
            began.elapsed()
        };
        let mut times: Vec<_> = (0..ROUNDS).map(load).collect();
        let first = times[0];
        times.sort();
        let (median, high) = (times[ROUNDS / 2], times[ROUNDS * 95 / 100]);
        println!("| {page} | {first:.1?} | {median:.1?} | {high:.1?} |");
        slow.extend((high > BUDGET).then_some(page));
    }
    ensure!(slow.is_empty(), "over {BUDGET:?}: {}", slow.join(", "));
    Ok(())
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
fn pages(browser: &Client, runs: usize) -> Result<Vec<(&'static str, Vec<String>)>> {
    let waiting: Value = browser.get("/v1/approvals?status=pending&limit=1").ok();
    let field = |name: &str| waiting["items"][0][name].as_str().context("no approval waits");
    let (approval, run) = (field("id")?, field("run")?);
    let page = |name, requests: &[&str]| (name, requests.iter().map(|request| format!("/v1/{request}")).collect());
    Ok(vec![
        page("Home", &["session", "gate", "overview", "runs?limit=5"]),
        page("Inbox", &["approvals?status=pending", "questions?status=pending"]),
        page("An approval", &[&format!("approvals/{approval}")]),
        page("Chat", &["conversations?limit=200", "conversations/talk-0/events?limit=60", "conversations/talk-0"]),
        page("Runs", &["runs", "workflows"]),
        page("Runs, filtered", &["runs?status=declined&workflow=write&since=2020-01-01T00:00:00Z"]),
        page("Runs, halfway down", &[&format!("runs?cursor={}", runs / 2)]),
        page("A run", &[&format!("runs/{run}"), &format!("runs/{run}/outline"), &format!("runs/{run}/journal")]),
        page("Workflows", &["workflows", "schedules"]),
        page("Gate", &["overview", "gate", "tools", "grants", "audit/report?days=30", "audit/latest?limit=6"]),
        page("Audit log", &["audit/latest"]),
        page("People", &["people", "sessions", "tokens"]),
    ])
}
