//! Runs Sayso over HTTP and LangGraph in process, in turn, on the same fully durable work.

mod ours;

use std::collections::BTreeMap;
use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::measure::{median_ms, memory_mib, ms_since};

type Figures = BTreeMap<String, f64>;

const ROWS: [(&str, &str); 8] = [
    ("rate", "Approval runs a second, 64 at once"),
    ("cpu", "CPU for one approval run, ms"),
    ("alone", "One approval run alone, median ms"),
    ("chain", "Ten-step chain, median ms"),
    ("fan_out", "50-way fan-out, median ms"),
    ("ready", "Start to ready, ms"),
    ("memory", "Memory when ready, MiB"),
    ("stored", "Stored for 1,000 steps of 1 KiB, MB"),
];

pub fn run() -> Result<()> {
    let (flush, ours, theirs) = (flush_ms()?, ours::measure()?, langgraph()?);
    println!("| Work | LangGraph | Sayso | Factor |\n|---|---|---|---|");
    for (key, work) in ROWS {
        let (ours, theirs) = ours.get(key).zip(theirs.get(key)).with_context(|| format!("no figure for {key}"))?;
        let factor = if key == "rate" { ours / theirs } else { theirs / ours };
        println!("| {work} | {theirs:.2} | {ours:.2} | {factor:.1} |");
    }
    let commits = ours.get("commits").context("the commits were not counted")?;
    println!("\nAn approval run takes {commits} commits. One flush to this disk takes {flush:.3} ms at the median.");
    Ok(())
}

fn langgraph() -> Result<Figures> {
    let python = env::var_os("SAYSO_PYTHON").context("run this with `cargo xtask bench`")?;
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/versus/rival.py")).arg(folder.path());
    // A first start compiles the modules, which is not counted.
    command.stdin(Stdio::null()).output()?;
    let began = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
    lines.next().context("LangGraph did not start")??;
    let start = [("ready".into(), ms_since(began)), ("memory".into(), memory_mib(child.id())?)];
    child.stdin.take().context("no input")?.write_all(b"go\n")?;
    let mut figures: Figures = serde_json::from_str(&lines.next().context("LangGraph gave no figures")??)?;
    child.wait()?;
    figures.extend(start);
    Ok(figures)
}

/// How long the disk takes to make a rewritten page durable, which bounds every commit.
fn flush_ms() -> Result<f64> {
    let file = tempfile::tempfile()?;
    median_ms(|| {
        std::os::unix::fs::FileExt::write_all_at(&file, &[1; 4096], 0)?;
        Ok(file.sync_all()?)
    })
}
