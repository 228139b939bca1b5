//! `sayso hook`: puts the hook into agents' settings, takes it out, and says which agents it gates.

mod codex;
mod install;
mod settings;

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;
use sayso_engine::Finding;

use super::Context;
use crate::hook::{Agent, Options};
use crate::output::Printout;
use crate::{input, unix};

const STARTER_RULES: &str = include_str!("starter_rules.toml");

#[derive(Debug, Subcommand)]
pub enum Hook {
    /// Gate the shell and the edits of the coding agents on this machine
    Install(install::Install),
    /// Take the hook out of the agents' settings, and revoke its tokens
    Uninstall {
        /// [default: every agent that has it]
        agents: Vec<Agent>,
    },
    /// Print the starter rules, for sayso.toml
    Rules,
    /// Answer one of Claude Code's events, from standard input
    ClaudeCode(Options),
    /// Answer one of Codex's events, from standard input
    Codex(Options),
    /// Answer one of Gemini CLI's events, from standard input
    Gemini(Options),
    /// Answer one of Cursor's events, from standard input
    Cursor(Options),
}

impl Hook {
    /// The agent whose event is to be answered, which needs no home.
    pub fn event(&self) -> Option<(Agent, &Options)> {
        match self {
            Self::ClaudeCode(options) => Some((Agent::ClaudeCode, options)),
            Self::Codex(options) => Some((Agent::Codex, options)),
            Self::Gemini(options) => Some((Agent::Gemini, options)),
            Self::Cursor(options) => Some((Agent::Cursor, options)),
            Self::Install(_) | Self::Uninstall { .. } | Self::Rules => None,
        }
    }
}

pub async fn run(cx: &Context, command: Hook) -> Result<Printout> {
    match command {
        Hook::Install(options) => install::install(cx, options).await,
        Hook::Uninstall { agents } => install::uninstall(cx, agents).await,
        _ => Ok(Printout::text(STARTER_RULES.trim_end())),
    }
}

pub fn is_hooked(agent: Agent) -> bool {
    settings::installed_command(agent).is_some()
}

/// The agents that have a folder of settings, or a program on the `PATH`.
fn present() -> Vec<Agent> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let has = |program| {
        std::env::split_paths(&path).any(|it| it.join(program).metadata().is_ok_and(|it| unix::is_executable(&it)))
    };
    Agent::ALL.into_iter().filter(|agent| agent.folder().is_dir() || has(agent.program())).collect()
}

/// For `sayso doctor`: whether each agent on this machine is gated.
pub async fn findings() -> Vec<Finding> {
    let mut findings = Vec::new();
    for agent in Agent::ALL.into_iter().filter(|agent| agent.folder().is_dir()) {
        let part = format!("{} hook", agent.name());
        findings.push(match fault(agent).await {
            Some(fault) => Finding::warning(part, fault),
            None => Finding::new(part, Ok("its shell and edits pass the gate".into())),
        });
    }
    findings
}

async fn fault(agent: Agent) -> Option<String> {
    match gating_command(agent).await {
        Ok(command) => install::prove(agent, &command).await.err().map(|error| format!("{error:#}")),
        Err(why) => Some(why),
    }
}

/// The hook's command, or why the agent would not run it.
async fn gating_command(agent: Agent) -> Result<String, String> {
    let Some(command) = settings::installed_command(agent) else {
        return Err(match input::read_json(&agent.hooks_file()) {
            Err(error) if agent.hooks_file().exists() => format!("its settings cannot be read: {error:#}"),
            _ => format!("its own shell and edits are not gated; run `sayso hook install {}`", agent.key()),
        });
    };
    let own = agent.folder().file_name().map(|name| Path::new(name).to_owned()).unwrap_or_default();
    let is_off = |file: &std::path::PathBuf| {
        input::read_json(file).is_ok_and(|it| it["disableAllHooks"] == true || it["hooksConfig"]["enabled"] == false)
    };
    if let Some(file) =
        [agent.hooks_file(), own.join("settings.json"), own.join("settings.local.json")].into_iter().find(is_off)
    {
        return Err(format!("it is not gated, because `{}` switches its hooks off", file.display()));
    }
    if agent == Agent::Codex && !codex::is_trusted().await {
        return Err("its hook is not trusted, so it is not gated; run `sayso hook install codex`, or trust it under `/hooks` in Codex".into());
    }
    Ok(command)
}
