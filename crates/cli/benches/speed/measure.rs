//! Time, processor time and memory, and the table that shows them.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Error, Result, ensure};

/// A table that is printed row by row, and fails at its end if a row missed its target.
pub struct Report {
    missed: Vec<String>,
}

impl Report {
    pub fn begin() -> Self {
        Self::with_columns(&["Work", "Figure", "Target"])
    }

    pub fn with_columns(names: &[&str]) -> Self {
        println!("| {} |\n|{}", names.join(" | "), "---|".repeat(names.len()));
        Self { missed: Vec::new() }
    }

    pub fn row(&mut self, work: &str, cells: &str, is_met: bool) {
        println!("| {work} | {cells} |");
        self.missed.extend((!is_met).then(|| work.to_owned()));
    }

    pub fn show(&mut self, work: &str, figure: f64) {
        self.row(work, &format!("{figure:.2} |"), true);
    }

    pub fn at_most(&mut self, work: &str, figure: f64, target: f64) {
        self.row(work, &format!("{figure:.2} | at most {target:.1}"), figure <= target);
    }

    pub fn at_least(&mut self, work: &str, figure: f64, target: f64) {
        self.row(work, &format!("{figure:.2} | at least {target:.1}"), figure >= target);
    }

    pub fn fail(&mut self, work: &str, error: &Error) {
        self.row(work, &format!("failed: {error:#}"), false);
    }

    pub fn end(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "these missed their targets:\n{}", self.missed.join("\n"));
        Ok(())
    }
}

pub fn ms_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn time_ms(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    work().map(|()| ms_since(began))
}

pub fn percentile(figures: &mut [f64], percent: usize) -> Result<f64> {
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() * percent / 100).copied().context("nothing was measured")
}

pub fn median_ms(work: impl FnMut() -> Result<()>) -> Result<f64> {
    median_of(500, work)
}

pub fn median_of(times: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    percentile(&mut (0..times).map(|_| time_ms(&mut work)).collect::<Result<Vec<_>>>()?, 50)
}

pub fn memory_mib(process: u32) -> Result<f64> {
    resident_mib(process, "VmRSS:")
}

pub fn peak_memory_mib(process: u32) -> Result<f64> {
    resident_mib(process, "VmHWM:")
}

fn resident_mib(process: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let resident = status.lines().find_map(|line| line.strip_prefix(field)).context("no resident size")?;
    Ok(resident.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// Waits for the end of what a process does in the background.
pub fn wait_until_idle(process: u32) -> Result<()> {
    loop {
        let before = cpu_ms(process)?;
        thread::sleep(Duration::from_millis(500));
        if cpu_ms(process)? - before <= 20.0 {
            return Ok(());
        }
    }
}

/// User and system time, which `/proc` gives in hundredths of a second.
pub fn cpu_ms(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit_once(')').context("no name in stat")?.1.split_whitespace();
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? * 10.0)
}
