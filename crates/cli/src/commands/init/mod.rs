//! `sayso init`. Each answer is saved as it is given, so leaving early or running it again loses nothing.

pub(super) mod ask;
mod example;
mod model;
mod podcast;
mod servers;

use anyhow::{Result, bail};
use clap::Args;

use self::example::Example;
use super::{Context, mcp};
use crate::output::{Printout, remark, table};

#[derive(Debug, Args)]
pub struct Init {
    /// Ask nothing, and add this example to the home. No file of yours is replaced
    #[arg(long, value_name = "NAME", ignore_case = true)]
    example: Option<Example>,
    #[command(flatten)]
    podcast: podcast::Podcast,
}

const NEXT: [[&str; 2]; 5] = [
    ["chat", "Talks in this terminal"],
    ["serve", "Serves the console, and prints a link that signs you in"],
    ["service install", "Keeps the server running, which schedules need"],
    ["telegram setup", "Brings approvals to your phone"],
    ["doctor", "Checks each part"],
];

pub async fn run(cx: &Context, init: Init) -> Result<Printout> {
    let home = &cx.client.home;
    if let Some(example) = init.example {
        return example::add(cx, example, &init.podcast).await;
    }
    if !mcp::is_attended() {
        bail!(
            "`sayso init` asks questions, and there is no terminal, so nothing was changed. Without one, set `[model]` \
             in `{}`, add servers with `sayso mcp add`, or use `sayso init --example NAME`",
            home.config_file().display()
        );
    }
    home.config()?;
    home.create()?;
    remark(&format!("Setting up `{}`. Each answer is saved at once, and Ctrl-C leaves.", home.path().display()));
    model::choose(home).await?;
    servers::offer(cx).await?;
    let rows = NEXT.map(|[command, does]| [format!("{} {command}", home.invocation()), does.into()]);
    Ok(Printout::text(format!("\n{}", table(["NEXT", ""], rows, ""))))
}
