//! The `--jsonl` forms: exactly one line out for each line in, so that a script can pair them up.

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::input::Lines;
use crate::output;

#[derive(Deserialize)]
struct Row {
    text: String,
}

/// Writes `answer`'s value for the text of each line, or `{"error"}` for a line that has none.
pub async fn each_text(mut answer: impl AsyncFnMut(&str) -> Value) -> Result<()> {
    each(r#"{"text": "…"}"#, async |row: Row| Ok(answer(&row.text).await)).await
}

/// Writes `answer`'s value for each line, or `{"error"}` for one that does not have the `shape`.
pub async fn each<T: DeserializeOwned>(
    shape: &str,
    mut answer: impl AsyncFnMut(T) -> Result<Value, String>,
) -> Result<()> {
    for (number, line) in (1..).zip(Lines::of_stdin()) {
        let row = line?.and_then(|line| sayso_workflow::json::row::<T>(&line, &["text", "tools"]));
        let value = match row {
            Ok(row) => answer(row).await,
            Err(why) => Err(why),
        };
        let value = value.unwrap_or_else(|why| json!({ "error": format!("line {number} is not {shape}: {why}") }));
        output::line(&value.to_string())?;
    }
    Ok(())
}
