//! `sayso clarify`, and `sayso eval clarify`.

use std::path::Path;

use anyhow::{Result, anyhow};
use sayso_models::{Cx, ModelRole};
use sayso_planner::missing::eval::{Report, Request};
use sayso_planner::missing::{Detection, detect, eval};
use sayso_text::show;
use serde_json::json;

use super::{Context, compared_models, jsonl, tools};
use crate::args::ComparedModels;
use crate::input;
use crate::output::{self, Printout, table};

/// How many of the tools that search finds are weighed.
const SHORTLIST: usize = 5;

pub async fn each_line(cx: &Context) -> Result<Printout> {
    let models = cx.client.home.models()?;
    let answer = async |row: Request| Ok(json!(detect(&models, &row.text, &row.tools()?, &Cx::default()).await));
    jsonl::each(r#"{"text": "…", "tools": […]}"#, answer).await?;
    Ok(Printout::default())
}

pub async fn one(cx: &Context, text: &str, catalog: Option<&Path>) -> Result<Printout> {
    let (search, catalog) = tools::searchable(cx, catalog).await?;
    let tools: Vec<_> = search.rank(&catalog, text, SHORTLIST).await.hits.into_iter().map(|hit| hit.tool).collect();
    let found = detect(&*cx.client.home.models()?, text, &tools, &Cx::default()).await;
    found.notice.iter().for_each(|notice| output::remark(&format!("Judged by code alone: {notice}")));
    Printout::of(cx.json, &found, |found: &Detection| match (found.ask, found.missing.as_slice()) {
        (false, _) => "No question is needed.".into(),
        (true, []) => "Ask: the request leaves something open.".into(),
        (true, missing) => format!("Ask for: {}", show::line(&missing.join(", "))),
    })
}

pub async fn score(cx: &Context, file: &Path, chosen: &ComparedModels) -> Result<Printout> {
    let (jsonl, mut reports) = (input::read(file)?, Vec::<Report>::new());
    for models in compared_models::choose(&cx.client.home.config()?, ModelRole::Clarifier, chosen)? {
        let report = eval::score(&models, &jsonl).await.map_err(|why| anyhow!("{}: {why}", file.display()))?;
        // Every local model is the same code.
        if report.model != eval::CODE || reports.iter().all(|it| it.model != eval::CODE) {
            reports.push(report);
        }
    }
    Printout::of(cx.json, &reports, |reports| {
        let heads = ["model", "balanced", "asked", "needless", "missed", "named right", "median", "tokens"];
        let failed = reports.iter().filter_map(|it| {
            let why = show::line(it.notice.as_ref()?);
            Some(format!("\n{} gave no verdict {} times, and the code's was scored: {why}", it.model, it.failures))
        });
        table(heads, reports.iter().map(row), "") + &failed.collect::<String>()
    })
}

fn row(report: &Report) -> [String; 8] {
    let share = |part: usize, whole: usize| format!("{part}/{whole} {:.0}%", 100.0 * part as f64 / whole.max(1) as f64);
    [
        report.model.clone(),
        format!("{:.1}%", 100.0 * report.balanced_accuracy),
        share(report.asked, report.requests),
        share(report.needless, report.complete),
        share(report.missed, report.requests - report.complete),
        share(report.named_right, report.named),
        format!("{:.2} ms", report.median_ms),
        report.tokens.to_string(),
    ]
}
