//! `sayso eval tighten`: the editor's score with each of several models.

use std::path::Path;

use anyhow::{Result, anyhow};
use sayso_config::ModelRole;
use sayso_dictation::tighten::eval;
use sayso_dictation::tighten::eval::{Report, Share};

use super::{Context, compared_models};
use crate::args::ComparedModels;
use crate::input;
use crate::output::{self, Printout};

const HEADS: [&str; 11] = [
    "MODEL",
    "FACTS KEPT",
    "ADDED",
    "FILLER CUT",
    "RULES MET",
    "FALLBACKS",
    "WORDS",
    "CALLS",
    "TOKENS",
    "MEDIAN",
    "IN ALL",
];

pub async fn score(cx: &Context, file: &Path, chosen: &ComparedModels) -> Result<Printout> {
    let (jsonl, mut reports) = (input::read(file)?, Vec::new());
    for models in compared_models::choose(&cx.client.home.config()?, ModelRole::Editor, chosen)? {
        reports.push(eval::score(&models, &jsonl).await.map_err(|why| anyhow!("{}: {why}", file.display()))?);
    }
    for report in &reports {
        if let Some(note) = report
            .drafts
            .iter()
            .flat_map(|draft| &draft.notes)
            .find(|it| it.starts_with(sayso_dictation::tighten::MODEL_FAILED))
        {
            output::remark(&format!("With {}: {note}", report.model));
        }
    }
    Printout::of(cx.json, &reports, |reports| output::table(HEADS, reports.iter().map(row), ""))
}

fn row(report: &Report) -> [String; 11] {
    let share = |Share { right, of }| format!("{right}/{of}");
    [
        report.model.clone(),
        share(report.facts),
        report.facts_added.to_string(),
        share(report.dropped),
        share(report.instructions),
        format!("{}/{}", report.fallbacks, report.dictations),
        format!("{}/{}", report.words_drafted, report.words_dictated),
        report.model_calls.to_string(),
        report.tokens.to_string(),
        format!("{:.0} ms", report.median_ms),
        format!("{:.1} s", report.seconds),
    ]
}
