//! What the scorers of all the agents share: reading a labelled file, and summing up.

use std::time::Duration;

use serde::de::DeserializeOwned;

/// The rows of a labelled file, each with its line number. `shape` says what a row looks like.
pub fn rows<T: DeserializeOwned>(jsonl: &str, shape: &str, keys: &[&str]) -> Result<Vec<(usize, T)>, String> {
    let lines = (1..).zip(jsonl.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let row = |(number, line)| match sayso_workflow::json::row(line, keys) {
        Ok(row) => Ok((number, row)),
        Err(error) => Err(format!("line {number} is not {shape}: {error}")),
    };
    let rows: Vec<_> = lines.map(row).collect::<Result<_, _>>()?;
    if rows.is_empty() { Err(format!("there is nothing to score: each line should hold {shape}")) } else { Ok(rows) }
}

/// `part` out of `whole`, with its percentage.
pub fn share(part: usize, whole: usize) -> String {
    format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times.get(times.len() / 2).map_or(0.0, Duration::as_secs_f64) * 1000.0
}
