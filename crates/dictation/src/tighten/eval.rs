//! Scores the editor against dictations that are labelled with what must stay and what must go.
//!
//! The labels are matched as plain words, so the score does not lean on the fact check that it measures.

use std::time::{Duration, Instant};

use sayso_models::scoring::{median_ms, rows};
use sayso_models::{Cx, Models};
use serde::{Deserialize, Serialize};

use super::{ROLE, tighten};

#[derive(Deserialize)]
struct Row {
    text: String,
    #[serde(default)]
    instructions: String,
    /// Each may give other spellings, with bars between them.
    #[serde(default)]
    keep: Vec<String>,
    /// Filler, and what the speaker took back.
    #[serde(default)]
    drop: Vec<String>,
    /// What the instructions rule out.
    #[serde(default)]
    unwanted: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub model: String,
    pub dictations: usize,
    pub facts: Share,
    /// Numbers in digits and capitalised words that are in a draft, and in neither its dictation nor its labels.
    pub facts_added: usize,
    pub dropped: Share,
    pub instructions: Share,
    /// The dictations that came back as they were.
    pub fallbacks: usize,
    pub words_dictated: usize,
    pub words_drafted: usize,
    pub model_calls: u64,
    pub tokens: u64,
    pub median_ms: f64,
    pub seconds: f64,
    pub drafts: Vec<Scored>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    pub right: usize,
    pub of: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Scored {
    pub line: usize,
    pub text: String,
    pub notes: Vec<String>,
    pub lost: Vec<String>,
    pub added: Vec<String>,
    /// The labels under `drop` and `unwanted` that are still there.
    pub left: Vec<String>,
}

impl Share {
    /// Counts `labels`, and returns those that are not `right`.
    fn count(&mut self, labels: Vec<String>, right: impl Fn(&str) -> bool) -> Vec<String> {
        let all = labels.len();
        let wrong: Vec<_> = labels.into_iter().filter(|label| !right(label)).collect();
        (self.right, self.of) = (self.right + all - wrong.len(), self.of + all);
        wrong
    }
}

/// Scores `jsonl`, which has `{"text", "instructions"?, "keep"?, "drop"?, "unwanted"?}` on each line.
pub async fn score(models: &Models, jsonl: &str) -> Result<Report, String> {
    let rows =
        rows::<Row>(jsonl, r#"{"text", "keep", "drop"}"#, &["text", "instructions", "keep", "drop", "unwanted"])?;
    let mut report = Report { model: models.describe(ROLE), dictations: rows.len(), ..Report::default() };
    let (cx, mut times) = (Cx::default(), Vec::new());
    for (line, row) in rows {
        let began = Instant::now();
        let done = tighten(models, &row.text, &row.instructions, &cx).await;
        times.push(began.elapsed());
        let added = additions(&done.text, &format!("{} {} {}", row.text, row.instructions, row.keep.join(" ")));
        // A label may be the stem of a word in the dictation, and is then looked for as one.
        let is_stem = |label: &str| {
            !holds(&row.text, label)
                && [&row.text, &done.text].iter().all(|text| text.to_lowercase().contains(&label.to_lowercase()))
        };
        let lost = report.facts.count(row.keep, |label| holds(&done.text, label) || label.split('|').any(is_stem));
        let mut left = report.dropped.count(row.drop, |label| !holds(&done.text, label));
        left.extend(report.instructions.count(row.unwanted, |label| !holds(&done.text, label)));
        report.facts_added += added.len();
        report.fallbacks += usize::from(!done.tightened);
        report.words_dictated += row.text.split_whitespace().count();
        report.words_drafted += done.text.split_whitespace().count();
        report.drafts.push(Scored { line, text: done.text, notes: done.notes, lost, added, left });
    }
    Ok(Report {
        model_calls: cx.meter.calls(),
        tokens: cx.meter.tokens(),
        seconds: times.iter().sum::<Duration>().as_secs_f64(),
        median_ms: median_ms(times),
        ..report
    })
}

/// Whether `text` has one of the spellings of `label`, as whole words in any case.
fn holds(text: &str, label: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace('’', "'");
    let text = plain(text);
    plain(label).split('|').any(|spelling| {
        let joins = |a: Option<char>, b: Option<char>| {
            a.zip(b).is_some_and(|(a, b)| a.is_alphabetic() && b.is_alphabetic() || a.is_numeric() && b.is_numeric())
        };
        text.match_indices(spelling).any(|(at, _)| {
            !joins(text[..at].chars().next_back(), spelling.chars().next())
                && !joins(spelling.chars().next_back(), text[at + spelling.len()..].chars().next())
        })
    })
}

fn additions(draft: &str, given: &str) -> Vec<String> {
    let sentences = draft.split(['.', '?', '!', '\n']);
    let words = sentences
        .flat_map(|sentence| sentence.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).enumerate());
    let is_fact =
        |(at, word): &(usize, &str)| word.starts_with(|c: char| c.is_numeric() || (*at > 0 && c.is_uppercase()));
    words.filter(is_fact).filter(|(_, word)| !holds(given, word)).map(|(_, word)| word.into()).collect()
}
