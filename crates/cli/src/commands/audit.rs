//! `sayso audit`.

use anyhow::Result;
use clap::Subcommand;
use sayso_engine::{Oversight, Page, Proposal, Tally, Verification};
use sayso_text::show;
use serde_json::Value;

use super::Context;
use crate::output::{self, Exit, Printout, table};

#[derive(Debug, Subcommand)]
pub enum Audit {
    /// Check the hash chain
    Verify,
    /// Print the whole trail as JSON Lines, oldest first
    Export,
    /// Show how often calls are refused and how long they are looked at, by rule and by approver
    Report {
        #[arg(long, default_value_t = 30)]
        days: u16,
    },
}

pub async fn run(cx: &Context, command: Audit) -> Result<Printout> {
    match command {
        Audit::Verify => {
            let found: Verification = cx.client.get("/v1/audit/verify").await?;
            let exit = if found.intact { Exit::Done } else { Exit::Error };
            Ok(Printout::of(cx.json, &found, |it| it.text.clone())?.exit(exit))
        }
        Audit::Export => {
            let mut next = Some(String::new());
            while let Some(cursor) = next {
                let page: Page<Value> = cx.client.get(&format!("/v1/audit?limit=500&cursor={cursor}")).await?;
                output::write(&page.items.iter().map(|entry| show::json(&format!("{entry}\n"))).collect::<String>())?;
                next = page.next;
            }
            Ok(Printout::default())
        }
        Audit::Report { days } => {
            Printout::of(cx.json, &cx.client.get(&format!("/v1/audit/report?days={days}")).await?, report)
        }
    }
}

fn report(report: &Oversight) -> String {
    if report.rules.is_empty() {
        return "No approval was decided in that time.".into();
    }
    let mut parts = vec![tallies("HELD BECAUSE", &report.rules), tallies("APPROVER", &report.approvers)];
    parts.extend(report.proposals.iter().map(proposal));
    parts.join("\n\n")
}

fn tallies(heading: &str, tallies: &[Tally]) -> String {
    let row = |it: &Tally| {
        let decided = it.approved + it.denied;
        [
            show::clip(&it.name, 60),
            decided.to_string(),
            format!("{:.0}%", 100.0 * it.denied as f64 / decided.max(1) as f64),
            it.expired.to_string(),
            it.median_seconds.map(|seconds| format!("{seconds:.1} s")).unwrap_or_default(),
            if it.rubber_stamp { "rubber-stamping: never refused, and too quick to read" } else { "" }.into(),
        ]
    };
    table([heading, "DECIDED", "REFUSED", "EXPIRED", "MEDIAN", ""], tallies.iter().map(row), "")
}

fn proposal(it: &Proposal) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let free = it.free.iter().map(|name| format!(" --free {}", quoted(name))).collect::<String>();
    let (tool, caller, args) =
        (quoted(&it.tool), quoted(&it.caller), quoted(&Value::from(it.args.clone()).to_string()));
    let place = it.workspace.iter().map(|folder| format!(" --workspace {}", quoted(folder))).collect::<String>();
    let command = show::line(&format!("sayso grant add {tool} --caller {caller} --args {args}{free}{place} --for 7d"));
    format!("{} such calls were approved and none refused. To stop asking:\n  {command}", it.approved)
}
