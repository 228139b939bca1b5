//! Time, processor time and memory.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};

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

pub fn median_ms(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    percentile(&mut (0..500).map(|_| time_ms(&mut work)).collect::<Result<Vec<_>>>()?, 50)
}

pub fn memory_mib(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no resident size")?;
    Ok(resident.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// User and system time, which `/proc` gives in hundredths of a second.
pub fn cpu_ms(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit_once(')').context("no name in stat")?.1.split_whitespace();
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? * 10.0)
}
