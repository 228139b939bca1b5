//! Fits the podcast example to the person's own server, tool and house rules.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Args;
use sayso_config::Transport;
use sayso_workflow::tool::Tool;
use serde_json::json;

use crate::commands::mcp::{survey, transport_of};
use crate::home::Home;
use sayso_engine::Draft;

/// The example's own server, and its tool.
pub const SERVER: &str = "admin";
const TOOL: &str = "admin.create_episode";
pub const NOTICE: &str = "When you have forgotten a fact or ask for one, a few words that describe it leave this machine, \
    for Wikipedia.\nYour house rules are in `house-rules.md`, in the workspace.";

#[derive(Debug, Args)]
pub struct Podcast {
    /// For `podcast`: your own server, by its name in Sayso, its address, or the command that starts it
    #[arg(long, value_name = "NAME|URL|COMMAND", requires = "example")]
    server: Option<String>,
    /// Its tool that takes a brief, if it has several
    #[arg(long, value_name = "NAME", requires = "server")]
    tool: Option<String>,
    /// For `podcast`: a text file of your house rules, in your own words
    #[arg(long, value_name = "FILE", requires = "example")]
    rules: Option<PathBuf>,
    /// For `podcast`: one house rule. Give it once for each
    #[arg(long, value_name = "TEXT", requires = "example")]
    rule: Vec<String>,
}

impl Podcast {
    pub fn is_given(&self) -> bool {
        self.has_server() || self.rules.is_some() || !self.rule.is_empty()
    }

    pub fn has_server(&self) -> bool {
        self.server.is_some()
    }

    /// The text of `house-rules.md`, if any rules were given.
    pub fn house_rules(&self) -> Result<Option<String>> {
        let mut text = self.rules.as_deref().map(crate::input::read).transpose()?.unwrap_or_default();
        text.extend(self.rule.iter().map(|rule| format!("\n- {rule}")));
        Ok((self.rules.is_some() || !self.rule.is_empty()).then(|| format!("{}\n", text.trim())))
    }

    /// `workflow` with the person's tool in it. A server that is new to Sayso is added to `draft`, and named.
    pub async fn point(&self, home: &Home, draft: &mut Draft, workflow: &str) -> Result<(String, Option<String>)> {
        let Some(given) = &self.server else { return Ok((workflow.into(), None)) };
        let known = draft.config.servers.get(given).map(|server| (given.as_str(), server.clone()));
        let (name, server) = match known {
            Some(known) => known,
            None => (SERVER, Draft::checked(SERVER, &transport(given)?)?),
        };
        let is_new = match draft.config.servers.get(name) {
            Some(own) if own.transport != server.transport => bail!("you have another server called `{name}`"),
            own => own.is_none(),
        };
        let tools = survey(home, name, &server).await.with_context(|| format!("`{given}` gave no list of tools"))?;
        let tools = tools.context("add the server with `sayso mcp add`, sign in to it, and give its name here")?;
        let is_meant = |tool: &&std::sync::Arc<Tool>| match &self.tool {
            Some(named) => [tool.name.as_str(), tool.own_name()].contains(&named.as_str()),
            None => tool.argument_for_a_draft().is_some() && !sayso_planner::agent::seems_to_look(tool),
        };
        let [tool] = tools.iter().filter(is_meant).collect::<Vec<_>>()[..] else {
            let names: Vec<_> = tools.iter().map(|tool| tool.own_name()).collect();
            bail!("say with `--tool` which of its tools takes a brief: {}", names.join(", "));
        };
        let into = tool.argument_for_a_draft().or(tool.text_arguments().first().copied());
        let into = into.ok_or_else(|| anyhow!("`{}` has no argument that takes a text", tool.name))?;
        let confirms =
            |(name, schema): &(&String, &serde_json::Value)| name.starts_with("confirm") && schema["type"] == "boolean";
        let fields = tool.input_schema["properties"].as_object().into_iter().flatten();
        let confirmed: serde_json::Value = fields.filter(confirms).map(|(name, _)| (name.clone(), true)).collect();
        let lines = workflow.lines().filter_map(|line| match line.trim_start() {
            "into: brief" => Some(format!("    into: {}\n", json!(into))),
            it if (it.starts_with("args: { confirmed") || it.starts_with("# The server wants"))
                && confirmed == json!({}) =>
            {
                None
            }
            it if it.starts_with("args: { confirmed") => Some(format!("    args: {confirmed}\n")),
            _ => Some(line.replace(TOOL, &json!(tool.name).to_string()) + "\n"),
        });
        let workflow = lines.collect();
        if is_new {
            draft.add(name, &server.transport)?;
        }
        Ok((workflow, is_new.then(|| format!("the server `{name}`"))))
    }
}

fn transport(given: &str) -> Result<Transport> {
    transport_of(shlex::split(given).context("the quotes in `--server` do not match")?)
}
