//! Offers to import and add MCP servers. The work is that of the `sayso mcp` commands.

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use sayso_config::ServerConfig;

use super::ask;
use crate::agents;
use crate::commands::{Context, Mcp, mcp};
use crate::output::remark;

#[derive(Parser)]
struct Typed {
    #[command(subcommand)]
    command: Mcp,
}

pub async fn offer(cx: &Context) -> Result<()> {
    let home = &cx.client.home;
    let known = Vec::from_iter(home.config()?.servers.into_keys()).join(", ");
    let known = if known.is_empty() { "no MCP server yet".into() } else { format!("the MCP servers {known}") };
    remark(&format!("\nSayso has its own tools for files, the shell and the web, and {known}."));
    for (agent, file, names) in agents::ungated() {
        remark(&format!("{agent} reaches {names} directly, in `{}`.", file.display()));
        if ask::whether("Import them? That file stays as it is", false)? {
            attempt(cx, ["import".into(), "--".into(), file.to_string_lossy().into()]).await?;
        }
    }
    loop {
        let question = "A server to add: its address, or the command that starts it (Enter for no more)";
        let target = ask::until(question, "", |answer| shlex::split(answer).context("a quote is not closed"))?;
        if target.is_empty() {
            return Ok(());
        }
        let config = home.config()?;
        let name = ask::until("A short name for it, such as notes", "", |answer| {
            let usable = ServerConfig::usable_name(answer);
            ensure!(usable == answer, "that cannot name a server; `{usable}` can");
            ensure!(!config.servers.contains_key(answer), "there is already a server of that name");
            Ok(usable)
        })?;
        attempt(cx, ["add".into(), name, "--".into()].into_iter().chain(target)).await?;
    }
}

/// A server that cannot be added does not end the questions.
async fn attempt(cx: &Context, args: impl IntoIterator<Item = String>) -> Result<()> {
    let Typed { command } = Typed::try_parse_from(["mcp".to_owned()].into_iter().chain(args))?;
    match mcp::run(cx, command).await {
        Ok(printout) => drop(printout.print()?),
        Err(error) => remark(&format!("{error:#}.")),
    }
    Ok(())
}
