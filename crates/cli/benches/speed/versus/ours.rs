//! Sayso's side: the real binary, with a client that shares its machine.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use sayso_testkit::Sayso;
use serde_json::{Value, json};

use super::Figures;
use crate::approvals::{APPROVAL, AT_ONCE, Connection, at_once, home};
use crate::measure::{cpu_ms, median_ms, memory_mib, ms_since};

const UNDER_LOAD: usize = AT_ONCE * 200;

fn chain(length: usize, value: impl Fn(usize) -> String) -> Vec<Value> {
    let needs = |index: usize| Vec::from_iter(index.checked_sub(1).map(|last| format!("s{last}")));
    (0..length).map(|index| json!({ "id": format!("s{index}"), "set": value(index), "needs": needs(index) })).collect()
}

pub fn measure() -> Result<Figures> {
    let names: Vec<_> = (0..50).map(|index| format!("s{index}")).collect();
    let mut fan_out: Vec<_> = names.iter().map(|id| json!({ "id": id, "set": "done" })).collect();
    fan_out.push(json!({ "id": "last", "set": "done", "needs": names }));
    let (sayso, token) = home(&[("chain", chain(10, |_| "done".into())), ("fan", fan_out)]);

    let began = Instant::now();
    let server = sayso.serve();
    let (ready, process) = (ms_since(began), server.process.pid());
    let (mut one, memory) = (Connection::open(&server, &token)?, memory_mib(process)?);
    one.run(APPROVAL)?;
    let before = commits(&sayso)?;
    one.run(APPROVAL)?;
    let figures = [
        ("ready", ready),
        ("memory", memory),
        ("commits", commits(&sayso)? - before),
        ("alone", median_ms(|| one.run(APPROVAL))?),
        ("chain", median_ms(|| one.run("chain"))?),
        ("fan_out", median_ms(|| one.run("fan"))?),
    ];

    let (began, cpu, runs) = (Instant::now(), cpu_ms(process)?, UNDER_LOAD as f64);
    at_once(&server, &token, UNDER_LOAD, |connection, _| connection.run(APPROVAL))?;
    let load = [("rate", runs * 1000.0 / ms_since(began)), ("cpu", (cpu_ms(process)? - cpu) / runs)];
    let after = [("memory_after", memory_mib(process)?), ("stored", stored_mb()?)];
    Ok(figures.into_iter().chain(load).chain(after).map(|(key, it)| (key.into(), it)).collect())
}

fn stored_mb() -> Result<f64> {
    let (sayso, _) = home(&[("long", chain(1000, |index| format!("{index:032x}").repeat(32)))]);
    sayso.run(&["run", "long"]).ok();
    let size = |name: &str| fs::metadata(sayso.home().join(name)).map_or(0, |it| it.len());
    Ok((size("sayso.db") + size("sayso.db-wal")) as f64 / 1e6)
}

/// Counts the frames of the write-ahead log that end a commit: those that give the database's size.
fn commits(sayso: &Sayso) -> Result<f64> {
    let log = fs::read(sayso.home().join("sayso.db-wal"))?;
    let (header, frames) = log.split_at_checked(32).context("the log is empty")?;
    let page = u32::from_be_bytes(header[8..12].try_into()?) as usize;
    Ok(frames.chunks_exact(24 + page).filter(|frame| frame[4..8] != [0; 4]).count() as f64)
}
