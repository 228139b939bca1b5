//! Runs Sayso over HTTP and LangGraph in process, in turn, on the same fully durable work.

mod ours;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::measure::{Report, median_ms, memory_mib, ms_since};

type Figures = BTreeMap<String, f64>;

/// Each figure's key, its name, and the least factor that meets its target.
const ROWS: [(&str, &str, f64); 9] = [
    ("rate", "Approval runs a second, 64 at once", 1.0),
    ("cpu", "CPU for one approval run, ms", 35.0),
    ("alone", "One approval run alone, median ms", 10.0),
    ("chain", "Ten-step chain, median ms", 1.0),
    ("fan_out", "50-way fan-out, median ms", 1.0),
    ("ready", "Start to ready, ms", 1.0),
    ("memory", "Memory when ready, MiB", 1.0),
    ("memory_after", "Memory after the work above, MiB", 2.5),
    ("stored", "Stored for 1,000 steps of 1 KiB, MB", 1.0),
];

pub fn run() -> Result<()> {
    let (flush, ours, theirs) = (flush_ms()?, ours::measure()?, langgraph()?);
    let mut report = Report::with_columns(&["Work", "LangGraph", "Sayso", "Factor"]);
    for (key, work, target) in ROWS {
        let (ours, theirs) = ours.get(key).zip(theirs.get(key)).with_context(|| format!("no figure for {key}"))?;
        let factor = if key == "rate" { ours / theirs } else { theirs / ours };
        report.row(work, &format!("{theirs:.2} | {ours:.2} | {factor:.1}"), factor >= target);
    }
    let commits = ours.get("commits").context("the commits were not counted")?;
    println!("\nAn approval run takes {commits} commits. One flush to this disk takes {flush:.3} ms at the median.");
    report.end()
}

fn langgraph() -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let mut command = crate::script("versus/rival.py")?;
    command.arg(folder.path());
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
