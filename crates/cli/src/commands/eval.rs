//! `sayso eval`: scores one part against labelled examples.

use std::fmt::Display;

use anyhow::{Context as _, Result, anyhow};
use sayso_answer::claims;
use sayso_engine::Page;
use sayso_planner::agent::first_proposal;
use sayso_planner::plan::PlanRequest;
use sayso_planner::{plan, search};
use sayso_workflow::tool::Catalog;
use serde::Serialize;

use super::{Context, lanes, tools};
use crate::args::Eval;
use crate::input;
use crate::output::Printout;

pub async fn run(cx: &Context, command: Eval) -> Result<Printout> {
    match command {
        Eval::Lanes { file: Some(file), .. } => {
            let examples = lanes::examples(&input::read(&file)?).with_context(|| file.display().to_string())?;
            report(cx, &lanes::score(&examples)?)
        }
        Eval::Lanes { file: None, .. } => {
            let corrections: Page<lanes::Example> = cx.client.get("/v1/corrections").await?;
            anyhow::ensure!(
                !corrections.items.is_empty(),
                "there are no corrections yet; `just answer it` and `plan it` make them"
            );
            report(cx, &lanes::score(&corrections.items)?)
        }
        Eval::Claims { file } => {
            report(cx, &claims::eval::score(&input::read(&file)?).map_err(|why| anyhow!("{}: {why}", file.display()))?)
        }
        Eval::Model => super::model_alone::run(cx).await,
        Eval::Clarify { file, models } => super::clarify::score(cx, &file, &models).await,
        Eval::Tighten { file, models } => super::tighten::score(cx, &file, &models).await,
        Eval::Plans { file, catalog } => {
            let (jsonl, more) = (input::read(&file)?, catalog.as_deref().map(tools::from_file).transpose()?);
            let own = tools::of_home(cx).await?;
            let catalog = Catalog::new(own.tools().chain(more.iter().flat_map(Catalog::tools)).cloned());
            let (search, catalog) = tools::warmed(cx, catalog).await?;
            let models = cx.client.home.models()?;
            let propose = async |request: &PlanRequest<'_>, cx: &_| first_proposal(&models, &search, request, cx).await;
            let scored =
                plan::eval::score(propose, &catalog, &cx.client.home.workspace().to_string_lossy(), &jsonl).await;
            report(cx, &scored.map_err(|why| anyhow!("{}: {why}", file.display()))?)
        }
        Eval::Tools { file, catalog } => {
            let (jsonl, (search, catalog)) = (input::read(&file)?, tools::searchable(cx, catalog.as_deref()).await?);
            let scored = search::eval::score(&search, &catalog, &jsonl).await;
            report(cx, &scored.map_err(|why| anyhow!("{}: {why}", file.display()))?)
        }
    }
}

fn report(cx: &Context, score: &(impl Serialize + Display)) -> Result<Printout> {
    Printout::of(cx.json, score, ToString::to_string)
}
