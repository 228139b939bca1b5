//! Showing a server's tools, and settling which of them need no approval.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use sayso_config::ServerConfig;
use sayso_engine::Login;
use sayso_text::show;
use sayso_workflow::tool::Tool;
use serde_json::json;

use super::{Context, known, login};
use crate::commands::tools::summary;
use crate::holder::explained;
use crate::home::Home;
use crate::output::{Printout, remark, table};
use crate::unix;
use sayso_engine::Trust;

const QUESTION: &str = "
A tool that you trust as read-only runs without approval. The marks are the server's own claims.
Which do you trust? Give numbers or names, or `marked` for all that are marked. Enter trusts none.";

#[derive(Debug, Default, Args)]
pub struct Choice {
    /// Trust these tools as read-only, without being asked: names, `marked` or `none`
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    read_only: Vec<String>,
    /// Trust whatever the server marks as read-only, now or later
    #[arg(long)]
    trust_read_only: bool,
}

/// Whether there is a person to ask.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub async fn run(cx: &Context, name: &str, choice: &Choice) -> Result<Printout> {
    let home = &cx.client.home;
    let server = known(&home.config()?, name)?;
    let tools = survey(home, name, &server).await.map_err(|error| anyhow!("`{name}` is down: {error:#}"))?;
    let trust = match choice.settle(tools.as_deref())? {
        Some(trust) => keep(home, name, &trust).map(|()| trust)?,
        None => Trust { named: server.read_only, marked: server.trust_read_only },
    };
    outcome(cx, "", name, tools.as_deref(), &trust)
}

pub fn keep(home: &Home, name: &str, trust: &Trust) -> Result<()> {
    let mut draft = home.edit()?;
    draft.trust(name, trust)?;
    Ok(draft.save()?)
}

/// The server's tools, or `None` if it wants a sign-in and nobody is there to give one.
pub async fn survey(home: &Home, name: &str, server: &ServerConfig) -> Result<Option<Vec<Arc<Tool>>>> {
    let look = || explained(sayso_engine::survey(home.path(), name, server), || format!("Waiting for `{name}`."));
    let mut tools = look().await;
    if tools.is_err()
        && let Some(login) = Login::of(home.path(), name, &server.transport)
        && login.is_needed().await
    {
        if !is_attended() {
            remark(&format!("`{name}` wants a sign-in: run `sayso mcp login {name}`."));
            return Ok(None);
        }
        login::sign_in(home, name, login, login::Options::default()).await?;
        tools = look().await;
    }
    tools.map(Some).map_err(|why| anyhow!(why))
}

impl Choice {
    /// What the flags say, or else the person. `None` if neither says anything.
    pub fn settle(&self, tools: Option<&[Arc<Tool>]>) -> Result<Option<Trust>> {
        if self.trust_read_only || !self.read_only.is_empty() {
            return Ok(Some(Trust { named: pick(&self.read_only.join(","), tools)?, marked: self.trust_read_only }));
        }
        let Some(listed) = tools.filter(|tools| !tools.is_empty() && is_attended()) else { return Ok(None) };
        // What was typed while the server started is no answer to this.
        unix::discard_typed_input();
        // Its cells are escaped already, and a remark would escape its colours too.
        writeln!(io::stderr(), "{}\n{QUESTION}", listing(listed, None))?;
        loop {
            let mut answer = String::new();
            if io::stdin().read_line(&mut answer)? == 0 {
                return Ok(None);
            }
            match pick(&answer, tools) {
                Ok(named) => return Ok(Some(Trust { named, marked: false })),
                Err(error) => remark(&format!("Try again: {error}")),
            }
        }
    }
}

/// The tools that `answer` names. They are kept by name, so a tool that the server adds later is not trusted.
fn pick(answer: &str, tools: Option<&[Arc<Tool>]>) -> Result<Vec<String>> {
    let mut picked: Vec<&str> = Vec::new();
    for word in answer.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()) {
        let names = || tools.unwrap_or_default().iter().map(|tool| tool.own_name());
        let numbered = word.parse::<usize>().ok().and_then(|number| names().nth(number.checked_sub(1)?));
        // These two words come first, so that a server cannot name a tool after one.
        match (word.to_lowercase().as_str(), tools) {
            ("none", _) => {}
            ("marked", Some(tools)) => {
                picked.extend(tools.iter().filter(|it| it.is_marked_read_only()).map(|it| it.own_name()))
            }
            ("marked", None) => bail!("the tools are not known yet, so name them, or give `--trust-read-only`"),
            (_, None) => picked.push(word),
            _ => picked.push(numbered.or_else(|| names().find(|name| *name == word)).ok_or_else(|| {
                let help = sayso_text::suggest::suggest(word, names());
                anyhow!("it has no tool `{word}`; {}", help.as_deref().unwrap_or("give names, `marked` or `none`"))
            })?),
        }
    }
    picked.sort_unstable();
    picked.dedup();
    Ok(picked.into_iter().map(Into::into).collect())
}

fn is_trusted(tool: &Tool, trust: &Trust) -> bool {
    (trust.marked && tool.is_marked_read_only()) || trust.named.iter().any(|name| name == tool.own_name())
}

fn listing(tools: &[Arc<Tool>], trust: Option<&Trust>) -> String {
    let row = |(at, tool): (usize, &Arc<Tool>)| {
        let read_only = match (trust.is_some_and(|trust| is_trusted(tool, trust)), tool.is_marked_read_only()) {
            (true, _) => "trusted",
            (false, true) => "marked",
            (false, false) => "",
        };
        [(at + 1).to_string(), tool.own_name().into(), read_only.into(), summary(&tool.description)]
    };
    table(["#", "TOOL", "READ-ONLY", "ABOUT"], tools.iter().enumerate().map(row), "No tools.")
}

/// The tools, and then `done` and what is trusted.
pub fn outcome(cx: &Context, done: &str, name: &str, tools: Option<&[Arc<Tool>]>, trust: &Trust) -> Result<Printout> {
    let item = |tool: &Arc<Tool>| json!({ "name": tool.own_name(), "marked": tool.is_marked_read_only(), "trusted": is_trusted(tool, trust) });
    let items = tools.map(|tools| tools.iter().map(item).collect::<Vec<_>>());
    Printout::of(cx.json, &json!({ "name": name, "tools": items }), |_| {
        let shown = tools.map(|it| listing(it, Some(trust)) + "\n\n").unwrap_or_default();
        let trusted = trust.named.iter().map(|it| format!("`{}`", show::line(it)));
        let trusted: Vec<_> = trusted.chain(trust.marked.then(|| "whatever it marks so".into())).collect();
        let trusted = if trusted.is_empty() { "nothing".into() } else { trusted.join(", ") };
        format!("{shown}{done}Trusted as read-only: {trusted}. `sayso mcp trust {name}` changes that.")
    })
}
