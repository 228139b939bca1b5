//! `sayso mcp add`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use sayso_config::Transport;
use sayso_engine::{Draft, check_server_name};

use super::trust::{self, Choice};
use super::{Context, pair};
use crate::output::Printout;
use crate::unix;

pub const EXAMPLES: &str = "\
Examples:
  sayso mcp add notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  sayso mcp add tickets https://tickets.example.com/mcp";

#[derive(Debug, Default, Args)]
pub struct Add {
    /// Its tools will be called NAME.tool
    name: String,
    /// Its address, or `--` and the command that starts it
    #[arg(required = true, value_name = "URL|COMMAND")]
    target: Vec<String>,
    /// A variable for the command. `${VAR}` in the value is read from Sayso's environment
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// The folder to start the command in
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// A header for the address. `${VAR}` in the value is read from Sayso's environment
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = pair)]
    header: Vec<(String, String)>,
    #[command(flatten)]
    choice: Choice,
    /// Add it without starting or reaching it
    #[arg(long)]
    no_check: bool,
}

pub async fn run(cx: &Context, add: Add) -> Result<Printout> {
    let (home, name, transport) = (&cx.client.home, &add.name, add.transport()?);
    check_server_name(&home.config()?, name)?;
    let server = Draft::checked(name, &transport)?;
    let unfit = |error| anyhow!("`{name}` was not added: {error:#}. With `--no-check` it is added all the same");
    let tools = if add.no_check { None } else { trust::survey(home, name, &server).await.map_err(unfit)? };
    let trust = add.choice.settle(tools.as_deref())?.unwrap_or_default();

    let mut draft = home.edit()?;
    check_server_name(&draft.config, name)?;
    draft.add(name, &transport)?;
    draft.trust(name, &trust)?;
    draft.save()?;
    trust::outcome(cx, &format!("Added `{name}`. "), name, tools.as_deref(), &trust)
}

/// An address, or a command and its arguments.
pub fn transport_of(target: Vec<String>) -> Result<Transport> {
    Add { target, ..Add::default() }.transport()
}

impl Add {
    fn transport(&self) -> Result<Transport> {
        let Some((first, args)) = self.target.split_first() else { bail!("give an address or a command") };
        if first.contains("://") {
            if !args.is_empty() || !self.env.is_empty() || self.cwd.is_some() {
                bail!("an address takes no arguments, `--env` or `--cwd`; a key goes in `--header`");
            }
            return Ok(Transport::Http { url: first.clone(), headers: self.header.iter().cloned().collect() });
        }
        if !self.header.is_empty() {
            bail!("`--header` is for an address; a command takes `--env`");
        }
        let cwd = self.cwd.as_deref().map(|it| std::path::absolute(unix::expand_home(it))).transpose()?;
        let (command, needed) = sayso_import::anchor(first.clone(), args, &std::env::current_dir()?);
        Ok(Transport::Stdio {
            command,
            args: args.into(),
            env: self.env.iter().cloned().collect(),
            cwd: cwd.or(needed),
        })
    }
}
