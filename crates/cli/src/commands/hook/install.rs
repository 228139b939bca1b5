//! `sayso hook install` and `uninstall`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use sayso_policy::preview::Preview;
use sayso_text::{listed, show};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{STARTER_RULES, codex, present, settings};
use crate::commands::Context;
use crate::commands::init::ask;
use crate::commands::mcp::{is_attended, own_command};
use crate::hook::{self, Agent, Connection};
use crate::output::{Exit, Printout, remark};
use crate::{input, remote, unix};

#[derive(Debug, Args)]
pub struct Install {
    /// [default: every agent on this machine]
    agents: Vec<Agent>,
    /// How long a call waits for a person before the agent is told to try again
    #[arg(long, value_name = "DURATION", value_parser = hook::wait, default_value = "30m")]
    wait: Duration,
    /// Where Sayso serves [default: where it does now]
    ///
    /// If it runs under another account, also set SAYSO_TOKEN to an agent token. No home is then needed.
    #[arg(long, env = "SAYSO_URL", hide_env_values = true)]
    url: Option<String>,
    /// Add the rules of `sayso hook rules` without asking
    #[arg(long)]
    starter_rules: bool,
    /// Ask nothing. The starter rules are then added only with `--starter-rules`
    #[arg(long, short)]
    yes: bool,
}

/// Among a program's state, which people do not keep under version control as they do its settings.
fn connection_file(agent: Agent) -> PathBuf {
    let set = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let state = set.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".local/state"));
    state.join(format!("sayso/hooks/{}.json", agent.key()))
}

/// The token's name is not the agent's own, which `sayso mcp import` uses, so that each can be revoked alone.
fn caller(agent: Agent) -> String {
    format!("{}-hook", agent.key())
}

/// A file's text as it is and as it will be.
struct Change {
    file: PathBuf,
    before: String,
    after: String,
}

impl Change {
    fn of(file: PathBuf, edit: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let before = if file.exists() { input::read(&file)? } else { String::new() };
        let after = edit(&before).with_context(|| format!("`{}` was left as it is", file.display()))?;
        Ok(Self { file, before, after })
    }

    fn show(&self) {
        remark(
            &Preview::whole_diff(&self.before, &self.after)
                .lines()
                .fold(format!("\n{}:", self.file.display()), |all, line| format!("{all}\n  {}", show::line(line))),
        );
    }

    fn save(&self) -> Result<()> {
        self.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        if self.before == self.after { Ok(()) } else { Ok(sayso_unix::replace_text(&self.file, &self.after, false)?) }
    }
}

pub async fn install(cx: &Context, options: Install) -> Result<Printout> {
    let agents = if options.agents.is_empty() { present() } else { options.agents.clone() };
    ensure!(
        !agents.is_empty(),
        "no coding agent was found here; name one: {}",
        listed(Agent::ALL.map(Agent::key), "or")
    );
    let (asks, given) = (is_attended() && !options.yes, remote::token_from_environment().ok());
    let mut changes = Vec::new();
    for &agent in &agents {
        let (wait, file) = (format!("{}s", options.wait.as_secs()), connection_file(agent));
        let words = [&own_command(), "hook", agent.key(), "--wait", &wait, "--connection", &file.to_string_lossy()];
        let command = shlex::try_join(words)?;
        changes.push(Change::of(agent.hooks_file(), |text| {
            settings::edited(agent, text, Some((&command, options.wait)))
        })?);
    }
    changes.iter().filter(|it| it.before != it.after).for_each(Change::show);
    if asks && !ask::whether("\nMake these changes?", true)? {
        return Ok(Printout::text("Nothing was changed."));
    }
    let url = match options.url.clone().filter(|it| !it.is_empty()) {
        Some(url) => url,
        None if given.is_some() => Connection::open(None)?.url,
        None => cx.client.get::<Value>("/v1/overview").await?["local_url"].as_str().unwrap_or_default().into(),
    };
    remote::address(&url, "")?;
    for (&agent, change) in agents.iter().zip(&changes) {
        let token = match &given {
            Some(token) => token.clone(),
            None => new_token(cx, agent).await?,
        };
        keep(&connection_file(agent), &Connection { url: url.clone(), token })?;
        change.save()?;
    }
    if agents.contains(&Agent::Codex) {
        set_trust_in_codex(true)
            .await
            .unwrap_or_else(|error| remark(&format!("\nCodex's hook could not be marked as trusted: {error:#}.")));
    }
    if given.is_none() {
        offer_starter_rules(cx, options.starter_rules, asks)?;
    } else {
        remark("\n`sayso hook rules` prints starter rules, for whoever runs Sayso to add to sayso.toml.");
    }
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    for agent in agents {
        if super::gating_command(agent).await.is_err() {
            exit = Exit::Error;
        }
        items.push(json!({ "agent": agent.key(), "name": agent.name(), "file": agent.hooks_file(), "fault": super::fault(agent).await }));
    }
    let line = |it: &Value| match (it["name"].as_str().unwrap_or_default(), it["fault"].as_str()) {
        (name, None) => format!("{name} is gated: a test call went to Sayso and back. Restart it if it is running."),
        (name, Some(fault)) => format!("{name} has the hook, but {fault}."),
    };
    remark("");
    let words = |_: &Value| items.iter().map(line).collect::<Vec<_>>().join("\n");
    Ok(Printout::of(cx.json, &json!({ "items": items }), words)?.exit(exit))
}

async fn new_token(cx: &Context, agent: Agent) -> Result<String> {
    let request = json!({ "name": caller(agent), "role": "agent", "replace": true });
    let made: Value = cx.client.post("/v1/tokens", &request).await?;
    made["token"].as_str().map(Into::into).context("the reply has no token")
}

fn keep(file: &Path, connection: &Connection) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    unix::create_private_folder(folder).with_context(|| format!("cannot make `{}`", folder.display()))?;
    std::fs::write(folder.join(".gitignore"), "*\n")?;
    Ok(sayso_unix::replace_text(file, &serde_json::to_string(connection)?, true)?)
}

async fn set_trust_in_codex(trusted: bool) -> Result<()> {
    let hooks = codex::own_hooks().await?;
    let change = Change::of(codex::config_file(), |text| codex::edited(text, &hooks, trusted))?;
    if change.before != change.after {
        change.show();
    }
    change.save()
}

fn offer_starter_rules(cx: &Context, is_wanted: bool, asks: bool) -> Result<()> {
    let home = &cx.client.home;
    let heading = STARTER_RULES.lines().next().unwrap_or_default();
    if input::read(&home.config_file()).is_ok_and(|text| text.contains(heading)) {
        return Ok(());
    }
    if asks && !is_wanted {
        remark(&format!("\n{STARTER_RULES}"));
    }
    if is_wanted || asks && ask::whether("Add these rules, so that commands that only look need no approval?", true)? {
        let mut draft = home.edit()?;
        draft.append(STARTER_RULES)?;
        draft.save()?;
        remark(&format!("\nThe starter rules were added to `{}`.", home.config_file().display()));
    } else {
        remark(
            "\nEvery command will ask. `--starter-rules` allows those that only look; `sayso hook rules` shows how.",
        );
    }
    Ok(())
}

/// Runs `command` as the agent would, for a call that the gate always denies, and sees that it is the gate that does.
pub async fn prove(agent: Agent, command: &str) -> Result<()> {
    let folder = agent.folder();
    let event = json!({
        "session_id": "test", "cwd": folder, "tool_name": "Read", "tool_input": { "file_path": agent.hooks_file() },
    });
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = shell.spawn()?;
    drop(child.stdin.take().context("it has no input")?.write_all(event.to_string().as_bytes()).await);
    let output = tokio::time::timeout(Duration::from_secs(15), child.wait_with_output()).await;
    let output = output.context("a test call got no answer, so its calls will be denied")??;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let reasons =
        [&answer["hookSpecificOutput"]["permissionDecisionReason"], &answer["reason"], &answer["agent_message"]];
    match reasons.into_iter().find_map(Value::as_str) {
        Some(reason) if reason.contains("the rules deny this call") => Ok(()),
        Some(reason) if reason.contains("cannot be reached") => {
            bail!("every call will be denied until `sayso serve` runs")
        }
        Some(reason) => bail!("every call will be denied. A test call got: {}", reason.trim_end_matches('.')),
        None => {
            bail!("its command does not run, so every call will be denied; run `sayso hook install {}`", agent.key())
        }
    }
}

pub async fn uninstall(cx: &Context, named: Vec<Agent>) -> Result<Printout> {
    let (mut removed, mut exit) = (Vec::new(), Exit::Done);
    for agent in if named.is_empty() { Agent::ALL.into() } else { named } {
        let has_entries =
            input::read(&agent.hooks_file()).is_ok_and(|text| text.contains(&format!(" hook {}", agent.key())));
        if has_entries {
            let change = Change::of(agent.hooks_file(), |text| settings::edited(agent, text, None))?;
            if agent == Agent::Codex {
                // What is left behind without Codex trusts only the hook that is going.
                drop(set_trust_in_codex(false).await);
            }
            change.show();
            change.save()?;
        }
        let had_token = std::fs::remove_file(connection_file(agent)).is_ok();
        if had_token && let Err(error) = revoke(cx, agent).await {
            remark(&format!("The token of {} was deleted here, but not revoked: {error:#}", agent.name()));
            exit = Exit::Error;
        }
        removed.extend((has_entries || had_token).then_some(agent));
    }
    let words = |_: &Value| match &removed[..] {
        [] => "No hook was installed.".into(),
        all => format!(
            "Sayso no longer gates {}. Your rules stay in sayso.toml.",
            listed(all.iter().map(|it| it.name()), "or")
        ),
    };
    Ok(Printout::of(cx.json, &json!({ "removed": Vec::from_iter(removed.iter().map(|it| it.key())) }), words)?
        .exit(exit))
}

/// A token that another account's Sayso gave is for its owner to revoke.
async fn revoke(cx: &Context, agent: Agent) -> Result<()> {
    if !cx.client.home.path().exists() {
        return Ok(());
    }
    match cx.client.revoke(&format!("/v1/tokens/{}", caller(agent))).await {
        Err(error) if crate::client::status_of(&error) != Some(404) => Err(error),
        _ => Ok(()),
    }
}
