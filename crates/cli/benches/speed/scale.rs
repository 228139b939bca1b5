//! Compares a nearly empty store with one that the real binary has filled with finished and waiting runs.

use std::time::Instant;

use anyhow::{Result, ensure};
use sayso_testkit::Sayso;
use serde_json::{Value, json};

use crate::approvals::{APPROVAL, Connection, at_once, home};
use crate::measure::{median_ms, memory_mib, ms_since, percentile};

const ROWS: [&str; 7] = [
    "Start to ready, ms",
    "Memory when ready, MiB",
    "Memory after the work below, MiB",
    "One approval run, ms",
    "A greeting, ms",
    "The newest 50 runs, ms",
    "The first 50 waiting approvals, ms",
];
/// Enough to give each list a whole page.
const FEW: usize = 500;
const ROUNDS: usize = 5;

pub fn run(finished: usize) -> Result<()> {
    let (small, large) = (filled(FEW)?, filled(finished)?);
    // In turns, so that both meet the same noise.
    let rounds = (0..ROUNDS).map(|_| Ok([measure(&small)?, measure(&large)?])).collect::<Result<Vec<_>>>()?;
    println!("| Median | {FEW} finished, {} waiting | {finished} and {} |\n|---|---|---|", FEW / 10, finished / 10);
    let mut grown = Vec::new();
    for (index, row) in ROWS.into_iter().enumerate() {
        let median = |side: usize| percentile(&mut Vec::from_iter(rounds.iter().map(|it| it[side][index])), 50);
        let (before, after) = (median(0)?, median(1)?);
        println!("| {row} | {before:.2} | {after:.2} |");
        grown.extend((after > 2.0 * before).then_some(row));
    }
    println!("\nThe large store takes {} MB.", large.0.home().join("sayso.db").metadata()?.len() / 1_000_000);
    ensure!(grown.is_empty(), "more than doubled: {}", grown.join("; "));
    Ok(())
}

/// Of every eleven runs, one waits, two were approved, and eight made a look-up.
fn filled(finished: usize) -> Result<(Sayso, String)> {
    let (sayso, token) = home(&[("look", vec![json!({ "id": "now", "tool": "time.now" })])]);
    let server = sayso.serve();
    at_once(&server, &token, finished + finished / 10, |connection, number| match number % 11 {
        0 => connection.start(APPROVAL).map(drop),
        1 | 2 => connection.run(APPROVAL),
        _ => connection.run("look"),
    })?;
    server.terminate();
    Ok((sayso, token))
}

fn measure((sayso, token): &(Sayso, String)) -> Result<[f64; ROWS.len()]> {
    let began = Instant::now();
    let server = sayso.serve();
    let (ready, memory) = (ms_since(began), memory_mib(server.process.pid())?);
    let mut one = Connection::open(&server, token)?;
    let (approval, greeting) = (median_ms(|| one.run(APPROVAL))?, median_ms(|| one.greet())?);
    let mut list = |request: &str| {
        median_ms(|| {
            let page: Value = one.ask(request, "")?;
            ensure!(page["items"].as_array().is_some_and(|items| items.len() == 50), "{request} gave {page}");
            Ok(())
        })
    };
    let (runs, approvals) = (list("GET /v1/runs")?, list("GET /v1/approvals?status=pending")?);
    let figures = [ready, memory, memory_mib(server.process.pid())?, approval, greeting, runs, approvals];
    server.terminate();
    Ok(figures)
}
