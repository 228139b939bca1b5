//! `sayso rules`, `sayso pause` and `sayso resume`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use sayso_engine::{ChangedCall, Explanation, Page, Replay};
use sayso_machine::status::RunView;
use sayso_server::GateInfo;
use sayso_text::show;
use serde_json::{Value, json};

use super::{Context, runs};
use crate::input;
use crate::output::{Printout, remark, table};

#[derive(Debug, Subcommand)]
pub enum Rules {
    /// List the rules in force
    List,
    /// Give the verdict on a call, and the rule behind it. Nothing is called
    Explain {
        tool: String,
        /// The call's arguments: a JSON object, or @FILE
        args: Option<String>,
        /// Whose call it is
        #[arg(long, value_name = "NAME")]
        caller: Option<String>,
    },
    /// Show which past calls a changed sayso.toml would judge differently
    Test { file: PathBuf },
}

pub async fn run(cx: &Context, command: Rules) -> Result<Printout> {
    match command {
        Rules::List => Printout::of(cx.json, &cx.client.get("/v1/gate").await?, listing),
        Rules::Explain { tool, args, caller } => {
            let args = args.map(|given| input::object("ARGS", &given)).transpose()?;
            let body = json!({ "tool": tool, "args": args, "caller": caller, "workspace": cx.workspace });
            Printout::of(cx.json, &cx.client.post("/v1/rules/explain", &body).await?, explained)
        }
        Rules::Test { file } => {
            let body = json!({ "source": input::read(&file)?, "file": file.to_string_lossy() });
            Printout::of(cx.json, &cx.client.post("/v1/rules/test", &body).await?, replayed)
        }
    }
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| remark(&format!("warning: {warning}")));
}

fn listing(gate: &GateInfo) -> String {
    warn(&gate.warnings);
    let rows = gate.rules.iter().map(|rule| [rule.number.to_string(), rule.text.clone()]);
    let paused = gate.paused.as_ref().map(|it| format!("\n{} has paused every effect.", show::line(&it.by)));
    table(["RULE", ""], rows, "There are no rules: look-ups are allowed, and everything else asks.")
        + &paused.unwrap_or_default()
}

fn explained(it: &Explanation) -> String {
    let mut text = format!("{}, because {}", it.ruling.verdict.as_str(), show::line(&it.ruling.reason));
    for (number, rule) in &it.matching {
        let part = if it.ruling.rule == Some(*number) { "decides" } else { "also matches" };
        text += &format!("\n  rule {number} {part}: {}", show::line(rule));
    }
    text + if it.paused { "\nEvery effect is paused, so it would wait." } else { "" }
}

fn replayed(replay: &Replay) -> String {
    warn(&replay.warnings);
    let row = |it: &ChangedCall| {
        let change = format!("{} → {}", it.now.verdict.as_str(), it.then.verdict.as_str());
        [change, it.run.to_string(), it.caller.clone(), format!("{} {}", it.tool, show::clip(&it.args.to_string(), 70))]
    };
    let gone = (replay.unknown > 0).then(|| format!(" {} more were to tools that are gone.", replay.unknown));
    let summary = format!("{} of {} past calls would be judged differently.", replay.changed.len(), replay.calls);
    let rows = table(["VERDICT", "RUN", "BY", "CALL"], replay.changed.iter().map(row), "");
    format!("{rows}\n{summary}{}", gone.unwrap_or_default()).trim_start().into()
}

pub async fn pause(cx: &Context) -> Result<Printout> {
    let gate: GateInfo = cx.client.post("/v1/gate/pause", &Value::Null).await?;
    Printout::of(cx.json, &gate, |_| "Every effect is paused. Look-ups go on; `sayso resume` lifts the pause.".into())
}

pub async fn resume(cx: &Context) -> Result<Printout> {
    let mut released: Page<RunView> = cx.client.post("/v1/gate/resume", &Value::Null).await?;
    for run in &mut released.items {
        *run = runs::settled(cx, run.clone()).await?;
    }
    Printout::of(cx.json, &released, |released| {
        let runs = released.items.iter().map(|run| format!("\nRun {} is now {}.", run.id, run.status));
        format!("The pause is lifted.{}", runs.collect::<String>())
    })
}
