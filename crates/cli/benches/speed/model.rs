//! Times the default embedded model as a chat client sees it, and what it does to greetings and decisions meanwhile.

use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use sayso_core::config::Config;
use sayso_models::{Cx, ModelRole, Models, Request};
use sayso_testkit::Server;
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;

use crate::approvals::{APPROVAL, Connection, home};
use crate::measure::{memory_mib, ms_since, percentile, time_ms};

/// The case, its conversation and the question.
const QUESTIONS: [(&str, &str, &str); 3] = [
    ("The first question, with loading", "first", "why is the sky blue?"),
    ("A question in a new conversation", "second", "how do vaccines work?"),
    ("A follow-up", "second", "and why do some need a second dose?"),
];
/// People do not send requests back to back, and a waiting thread wakes more slowly than a busy one.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(50);

pub fn run() -> Result<()> {
    let ((mut sayso, token), models) = (home(&[]), Models::new(&Config::default()));
    // The harness forbids downloads, so the model is fetched here.
    if !models.is_ready(ModelRole::Answerer) {
        let (request, cx) = (Request::new("", "Hi").max_tokens(1), Cx::default());
        tokio::runtime::Runtime::new()?.block_on(models.generate(ModelRole::Answerer, request, &cx))?;
    }
    sayso.env("SAYSO_CACHE", &models.cache_dir().to_string_lossy()).env("SAYSO_LOG", "sayso_models=debug");
    drop(models);
    let mut server = sayso.serve();

    println!("| Case | Tokens read | First token, s | First words shown, s | Tokens written a second |");
    println!("|---|---|---|---|---|");
    for (case, conversation, question) in QUESTIONS {
        let first_words = ask(&server, &token, conversation, question)? / 1000.0;
        server.process.wait_for_stderr("the embedded model read ");
        let logged = server.process.wait_for_stderr("\n");
        let figures: Vec<f64> = logged.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [read, reading, written, writing, ..] = figures[..] else { return Err(anyhow!("the log says {logged}")) };
        println!("| {case} | {read} | {reading:.2} | {first_words:.2} | {:.1} |", written / writing);
    }
    println!("\nWith the model loaded, Sayso takes {:.0} MiB.\n", memory_mib(server.process.pid())?);

    println!("| The model | Greeting, median ms | 95% | Decision, median ms | 95% |\n|---|---|---|---|---|");
    let began = Instant::now();
    meanwhile("Idle", &server, &token, || began.elapsed() > Duration::from_secs(10))?;
    thread::scope(|threads| {
        let writing = threads.spawn(|| ask(&server, &token, "third", "why did the Roman Empire fall? Explain fully."));
        meanwhile("Generating", &server, &token, || writing.is_finished())?;
        writing.join().map_err(|_| anyhow!("the client broke down"))?.map(drop)
    })
}

/// Waits for the whole answer, and gives the time to its first words.
fn ask(server: &Server, token: &str, conversation: &str, question: &str) -> Result<f64> {
    let address = server.url.trim_start_matches("http://");
    let mut request = format!("ws://{address}/v1/ws?stream=true&conversation={conversation}").into_client_request()?;
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse()?);
    let (mut socket, _) = tungstenite::client(request, TcpStream::connect(address)?)?;
    let (began, mut first) = (Instant::now(), None);
    socket.send(json!({ "message": question }).to_string().into())?;
    loop {
        let tungstenite::Message::Text(frame) = socket.read()? else { continue };
        let frame: Value = serde_json::from_str(&frame)?;
        ensure!(frame["type"] != "error", "the question was refused with {frame}");
        match frame["type"].as_str() {
            Some("delta") => first = first.or(Some(ms_since(began))),
            Some("turn") => return first.context("the model wrote nothing"),
            _ => {}
        }
    }
}

fn meanwhile(case: &str, server: &Server, token: &str, is_over: impl Fn() -> bool) -> Result<()> {
    let (mut one, mut greetings, mut decisions) = (Connection::open(server, token)?, Vec::new(), Vec::new());
    while !is_over() {
        let run = one.start(APPROVAL)?;
        thread::sleep(BETWEEN_REQUESTS);
        greetings.push(time_ms(|| one.greet())?);
        thread::sleep(BETWEEN_REQUESTS);
        decisions.push(time_ms(|| one.finish(run))?);
    }
    let cells =
        |times: &mut [f64]| anyhow::Ok(format!("{:.1} | {:.1}", percentile(times, 50)?, percentile(times, 95)?));
    println!("| {case} | {} | {} |", cells(&mut greetings)?, cells(&mut decisions)?);
    Ok(())
}
