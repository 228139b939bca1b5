//! `sayso mcp`. These commands edit `sayso.toml` and hold no lock on the home; a running Sayso takes the edits in.

mod add;
mod import;
mod login;
mod trust;

use anyhow::{Context as _, Result, anyhow};
use clap::Subcommand;
use sayso_config::{Config, ServerConfig};
use sayso_engine::{GrantView, Login, Page};
use sayso_policy::secrets;
use sayso_server::{GateInfo, Tools};
use sayso_text::show;
use sayso_workflow::tool::Impact;
use serde::Serialize;
use serde_json::json;

pub use self::add::transport_of;
pub use self::import::own_command;
pub use self::trust::{is_attended, survey};
use super::Context;
use crate::output::{Printout, remark, table};

#[derive(Debug, Subcommand)]
pub enum Mcp {
    /// List the servers, and how each is doing
    List,
    /// Add a server, see its tools, and choose which to trust as read-only
    #[command(after_help = add::EXAMPLES)]
    Add(add::Add),
    /// Take over the servers of an agent or editor, and print what replaces them there
    Import(import::Import),
    /// Choose again which of a server's tools to trust as read-only
    Trust {
        name: String,
        #[command(flatten)]
        choice: trust::Choice,
    },
    /// Sign in to a remote server with OAuth
    Login {
        name: String,
        #[command(flatten)]
        options: login::Options,
    },
    /// Remove a server, and its sign-in
    Remove { name: String },
}

pub async fn run(cx: &Context, command: Mcp) -> Result<Printout> {
    match command {
        Mcp::List => list(cx).await,
        Mcp::Add(add) => add::run(cx, add).await,
        Mcp::Import(import) => import::run(cx, import).await,
        Mcp::Trust { name, choice } => trust::run(cx, &name, &choice).await,
        Mcp::Login { name, options } => login::run(cx, &name, options).await,
        Mcp::Remove { name } => remove(cx, &name).await,
    }
}

fn known(config: &Config, name: &str) -> Result<ServerConfig> {
    config.servers.get(name).cloned().ok_or_else(|| {
        let help = sayso_text::suggest::suggest(name, config.servers.keys().map(String::as_str));
        anyhow!("there is no server called `{name}`; {}", help.as_deref().unwrap_or("`sayso mcp list` shows them"))
    })
}

/// Splits `NAME=VALUE`, or `Name: value`.
fn pair(given: &str) -> Result<(String, String), String> {
    let pair = given.split_once(['=', ':']).filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.trim_start().into())).ok_or_else(|| "write NAME=VALUE".into())
}

#[derive(Serialize)]
struct Listed {
    name: String,
    /// The program or the host, without the arguments, path and query, which may hold secrets.
    reached_by: String,
    tools: usize,
    read_only: Vec<String>,
    signed_in: bool,
    /// Why it cannot be used.
    down: Option<String>,
}

async fn list(cx: &Context) -> Result<Printout> {
    let home = &cx.client.home;
    let (config, tools) = (home.config()?, cx.client.get::<Tools>("/v1/tools").await?);
    let listed = |(name, server): (String, ServerConfig)| {
        let prefix = format!("{name}.");
        let own = tools.items.iter().filter_map(|tool| Some((tool.name.strip_prefix(&prefix)?, tool.impact)));
        Listed {
            reached_by: sayso_engine::reached_by(&server),
            tools: own.clone().count(),
            read_only: own.filter(|(_, impact)| *impact == Impact::Lookup).map(|(tool, _)| tool.into()).collect(),
            signed_in: Login::of(home.path(), &name, &server.transport).is_some_and(|it| it.exists()),
            down: tools.down.get(&name).map(|why| secrets::mask(why).into()),
            name,
        }
    };
    let row = |it: &Listed| {
        let up = if it.signed_in { "up, signed in" } else { "up" };
        let state = it.down.as_ref().map_or_else(|| up.into(), |why| format!("down: {why}"));
        [it.name.clone(), it.reached_by.clone(), it.tools.to_string(), it.read_only.len().to_string(), state]
    };
    let none = "No servers. `sayso mcp add` adds one, and `sayso mcp import` takes over an agent's.";
    let page = Page { items: config.servers.into_iter().map(listed).collect(), next: None };
    Printout::of(cx.json, &page, |it| {
        table(["SERVER", "REACHED BY", "TOOLS", "READ-ONLY", "STATE"], it.items.iter().map(row), none)
    })
}

/// Its grants go first, since a new server of that name may be another account with the same tools.
async fn remove(cx: &Context, name: &str) -> Result<Printout> {
    known(&cx.client.home.config()?, name)?;
    let grants: Page<GrantView> = cx.client.get("/v1/grants").await?;
    for GrantView { grant, .. } in grants.items.iter().filter(|it| it.grant.tool.starts_with(&format!("{name}."))) {
        cx.client.delete(&format!("/v1/grants/{}", grant.id)).await?;
        remark(&format!("Revoked grant {}: {}", grant.id, grant.scope()));
    }
    let mut draft = cx.client.home.edit()?;
    draft.remove(name)?;
    let has_rules = draft.config.rules.iter().any(|rule| rule.pattern().starts_with(&format!("{name}.")));
    draft.save()?;
    // Has the removal put on record, so that even a server that is added in the very same words is another.
    cx.client.get::<GateInfo>("/v1/gate").await?;
    Login::forget(cx.client.home.path(), name).context("the server is removed, but its sign-in cannot be deleted")?;
    if has_rules {
        remark(&format!("The rules about `{name}` are kept, and would apply to a new server of that name."));
    }
    Printout::of(cx.json, &json!({ "removed": name }), |_| {
        format!("Removed `{}`. Any calls to it that waited are withdrawn.", show::line(name))
    })
}
