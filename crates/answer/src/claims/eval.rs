//! Scores the filter against replies that are labelled as unbacked claims or not.

use std::fmt;

use sayso_models::scoring::{rows, share};
use serde::{Deserialize, Serialize};

use super::{Facts, Ran, filter};

#[derive(Deserialize)]
struct Row {
    text: String,
    /// Whether the reply claims something that `ran` does not back.
    claim: bool,
    #[serde(default)]
    ran: Vec<Ran>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    pub claims: usize,
    pub others: usize,
    /// Claims that were let through.
    pub misses: Vec<String>,
    /// Other replies from which something was withheld.
    pub false_alarms: Vec<String>,
}

/// Scores `jsonl`, which has `{"text", "claim", "ran"?: [{"tool", "succeeded"}]}` on each line.
pub fn score(jsonl: &str) -> Result<Report, String> {
    let mut report = Report::default();
    for (_, Row { text, claim, ran }) in rows(jsonl, r#"{"text", "claim"}"#, &["text", "claim", "ran"])? {
        let (count, errors) = if claim {
            (&mut report.claims, &mut report.misses)
        } else {
            (&mut report.others, &mut report.false_alarms)
        };
        *count += 1;
        if filter(&text, &Facts { ran }).1 != claim {
            errors.push(text);
        }
    }
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "misses        {}", share(self.misses.len(), self.claims))?;
        write!(f, "false alarms  {}", share(self.false_alarms.len(), self.others))
    }
}
