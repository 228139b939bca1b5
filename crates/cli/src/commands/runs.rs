//! Starting, following and reading runs.

use anyhow::Result;
use sayso_engine::Page;
use sayso_machine::card;
use sayso_machine::status::{Origin, RunView, Status};
use sayso_text::show;
use serde_json::{Value, json};

use super::Context;
use super::workflows::Named;
use crate::args::{Run, Runs};
use crate::client::escaped;
use crate::output::{Exit, Printout, table};
use crate::progress::Indicator;
use crate::render;

pub async fn start(cx: &Context, Run { job, dry }: Run) -> Result<Printout> {
    let workflow = Named::read(job.workflow)?;
    let input = workflow.input(cx, job.input.as_deref(), &job.pairs).await?;
    let Named { name, source } = workflow;
    let body = json!({ "workflow": name, "source": source, "input": input, "dry": dry, "workspace": cx.workspace });
    follow(cx, cx.client.post("/v1/runs", &body).await?).await
}

/// Posts to one of a run's routes, and follows the run that comes back.
pub async fn act(cx: &Context, run: &str, route: &str, body: Value) -> Result<Printout> {
    follow(cx, cx.client.post(&format!("/v1/runs/{}/{route}", escaped(run)), &body).await?).await
}

pub async fn follow(cx: &Context, run: RunView) -> Result<Printout> {
    let run = settled(cx, run).await?;
    Ok(one(cx, &run)?.exit(Exit::of_run(run.status)))
}

/// Stays with `run` until it ends, or waits for a person or a distant timer.
pub async fn settled(cx: &Context, mut run: RunView) -> Result<RunView> {
    let mut indicator = Indicator::default();
    while !run.status.is_final() {
        indicator.spin("Running");
        run = cx.client.get(&format!("/v1/runs/{}?follow=true", escaped(&run.id))).await?;
        if run.status != Status::Running {
            break;
        }
        // Its holder is stopping, or cannot write. Asking again takes the run over once that is possible.
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    Ok(run)
}

fn one(cx: &Context, run: &RunView) -> Result<Printout> {
    Printout::of(cx.json, run, |run| render::run(run, &cx.client.home.zone()))
}

pub async fn show(cx: &Context, args: Runs) -> Result<Printout> {
    let Some(id) = args.id.as_ref().map(escaped) else { return list(cx, args).await };
    if args.journal {
        let journal: Page<Value> = cx.client.get(&format!("/v1/runs/{id}/journal")).await?;
        let line = |entry: &Value| show::line(&entry.to_string());
        return Printout::of(cx.json, &journal, |it| it.items.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
    let at = args.at.map(|step| format!("?at={}", escaped(step))).unwrap_or_default();
    one(cx, &cx.client.get(&format!("/v1/runs/{id}{at}")).await?)
}

async fn list(cx: &Context, args: Runs) -> Result<Printout> {
    let mut path = format!("/v1/runs?status={}", escaped(args.status.as_deref().unwrap_or_default()));
    path.extend(args.workflow.iter().map(|name| format!("&workflow={}", escaped(name))));
    let runs: Page<RunView> = cx.client.list(&path, args.limit).await?;
    Printout::of(cx.json, &runs, |runs| {
        let zone = cx.client.home.zone();
        let row = |run: &RunView| {
            let what = match &run.origin {
                Origin::Plan { sentence } => show::clip(sentence, 60),
                _ if run.dry => format!("{} (dry)", run.workflow),
                _ => run.workflow.clone(),
            };
            [
                run.id.to_string(),
                run.status.to_string(),
                card::moment(run.started_at, &zone),
                run.requester.clone(),
                what,
            ]
        };
        let table = table(["RUN", "STATUS", "STARTED", "BY", "WORKFLOW"], runs.items.iter().map(row), "No runs.");
        table + if runs.next.is_some() { "\nThere are more; `--limit` shows them." } else { "" }
    })
}
