//! `sayso grant`.

use anyhow::Result;
use clap::Subcommand;
use sayso_engine::{GrantView, Page};
use sayso_machine::card;
use sayso_text::show;
use serde_json::json;

use super::Context;
use crate::client::escaped;
use crate::input;
use crate::output::{Printout, table};

#[derive(Debug, Subcommand)]
pub enum Grant {
    /// Let one narrow kind of call go out without asking, for a while
    Add {
        #[arg(required_unless_present = "like")]
        tool: Option<String>,
        /// The arguments that a call must have exactly: a JSON object, or @FILE
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
        /// Take the tool, the caller, the workspace and the arguments from this approval
        #[arg(long, value_name = "APPROVAL", conflicts_with = "tool")]
        like: Option<String>,
        /// The arguments that may have any value
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        free: Vec<String>,
        /// Whose calls it covers [default: yours]
        #[arg(long, value_name = "NAME")]
        caller: Option<String>,
        /// How long it lasts
        #[arg(long = "for", value_name = "DURATION", default_value = "1d")]
        lasts: String,
    },
    /// List the grants
    List,
    /// End a grant now
    Revoke { id: String },
}

pub async fn run(cx: &Context, command: Grant) -> Result<Printout> {
    match command {
        Grant::Add { tool, args, like, free, caller, lasts } => {
            let args = args.map(|given| input::object("--args", &given)).transpose()?.unwrap_or_default();
            let body = json!({
                "tool": tool, "approval": like, "args": args, "free": free, "caller": caller, "for": lasts,
                "workspace": cx.workspace,
            });
            let given: GrantView = cx.client.post("/v1/grants", &body).await?;
            Printout::of(cx.json, &given, |it| listing(cx, std::slice::from_ref(it)))
        }
        Grant::List => {
            let all: Page<GrantView> = cx.client.get("/v1/grants").await?;
            Printout::of(cx.json, &all, |all| listing(cx, &all.items))
        }
        Grant::Revoke { id } => {
            cx.client.delete(&format!("/v1/grants/{}", escaped(&id))).await?;
            Printout::of(cx.json, &json!({ "revoked": id }), |_| format!("Revoked `{}`.", show::line(&id)))
        }
    }
}

fn listing(cx: &Context, grants: &[GrantView]) -> String {
    let zone = cx.client.home.zone();
    let row = |GrantView { grant, text, void }: &GrantView| {
        let until = match (&grant.schedule, grant.until) {
            _ if *void => "void: the tool changed".into(),
            (Some((schedule, _)), _) => format!("schedule {schedule} changes"),
            (None, until) => until.map(|until| card::moment(until, &zone)).unwrap_or_default(),
        };
        [grant.id.clone(), grant.caller.clone(), until, text.clone()]
    };
    table(["GRANT", "FOR", "UNTIL", "CALL"], grants.iter().map(row), "No grants.")
}
