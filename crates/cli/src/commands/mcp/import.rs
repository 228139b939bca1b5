//! `sayso mcp import`. It never writes to the agent's file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use sayso_config::{ServerConfig, Transport};
use sayso_import::{Section, Translator};
use serde_json::{Value, json};

use sayso_engine::Draft;
use super::trust::{self, Choice};
use super::{Context, pair};
use crate::args::DEFAULT_ADDRESS;
use crate::client::Client;
use crate::holder::HolderMode;
use crate::home::Home;
use crate::output::{Printout, remark};
use crate::{agents, input};

#[derive(Debug, Args)]
pub struct Import {
    /// Such as .mcp.json, ~/.claude.json, ~/.cursor/mcp.json or .vscode/mcp.json; `-` is standard input
    file: PathBuf,
    /// The name of the agent's token [default: the agent's, if the file tells]
    #[arg(long)]
    name: Option<String>,
    /// Where the agent reaches Sayso [default: `public_url`, or http://127.0.0.1:7297]
    #[arg(long)]
    url: Option<url::Url>,
    /// Have the agent use the gateway's address, instead of starting `sayso gate`
    #[arg(long)]
    http: bool,
    /// The value of one of VS Code's `${input:ID}`
    #[arg(long, value_name = "ID=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
    /// Start no server, and do not ask which tools to trust
    #[arg(long)]
    no_check: bool,
}

/// An entry of the agent's file, and the server of Sayso's that now stands for it.
struct Moved {
    section: usize,
    entry: String,
    server: String,
    is_new: bool,
}

pub async fn run(cx: &Context, import: Import) -> Result<Printout> {
    let (home, file) = (&cx.client.home, import.file.display());
    let mut sections = agents::servers_in(&import.file)?;
    let Some(dialect) = sections.first().map(|it| it.dialect) else {
        bail!("`{file}` lists no servers under `mcpServers`, `servers`, `mcp_servers`, `context_servers` or `mcp`");
    };
    let mut draft = home.edit()?;
    let (moved, mut remarks) = take_over(&mut draft, &sections, &import.input.iter().cloned().collect());
    if moved.is_empty() {
        bail!("nothing was imported from `{file}`:\n{}", remarks.join("\n"));
    }
    let notes: BTreeSet<_> = sections.iter().flat_map(|it| &it.notes).collect();
    remarks.extend(notes.into_iter().map(|note| format!("Note: the file's {note}.")));
    let agent = dialect.agent().or_else(|| agents::agent_of(&import.file)).unwrap_or("agent");
    let agent = import.name.unwrap_or_else(|| agent.to_lowercase().replace(' ', "-"));
    let token =
        new_token(home, &agent).await.context("nothing was imported, since no token can be made for `--name`")?;
    let url = import.url.map(String::from).or(draft.config.public_url.clone());
    let url = url.map_or_else(|| format!("http://{DEFAULT_ADDRESS}"), |url| url.trim_end_matches('/').into());
    let servers = draft.config.servers.clone();
    draft.save()?;
    let is_started =
        |it: &Moved| servers.get(&it.server).is_some_and(|it| matches!(it.transport, Transport::Stdio { .. }));
    remarks.extend(moved.iter().any(|it| it.is_new && is_started(it)).then(sayso_import::advice_on_variables));
    remarks.drain(..).for_each(|it| remark(&it));

    let asks = !import.no_check && trust::is_attended();
    if !asks {
        let why = if import.no_check { "`--no-check` was given" } else { "there is no terminal to ask in" };
        remark(&nothing_trusted(why, &moved));
    }
    for it in moved.iter().filter(|it| it.is_new && asks) {
        if let Some(server) = servers.get(&it.server)
            && let Err(error) = choose_trust(home, &it.server, server).await
        {
            remark(&format!("`{0}` is down: {error:#}. Once it is mended, run `sayso mcp trust {0}`.", it.server));
        }
    }
    for Moved { section, entry, server, .. } in moved {
        let gated = if import.http {
            let headers = json!({ "Authorization": format!("Bearer {token}") });
            json!({ "type": "http", "url": format!("{url}/mcp/{server}"), "headers": headers })
        } else {
            let env = json!({ "SAYSO_URL": url, "SAYSO_TOKEN": token });
            json!({ "type": "stdio", "command": own_command(), "args": ["gate", server], "env": env })
        };
        if let Some(section) = sections.get_mut(section) {
            section.replace(&entry, &gated);
        }
    }
    let mut block = json!({});
    for Section { keys, servers, .. } in sections {
        *keys.iter().fold(&mut block, |value, key| &mut value[key]) = servers.into();
    }
    let text = sayso_import::write(dialect, &block)?;
    remark(&format!(
        "\n`{file}` is unchanged. Put this in place of its servers, and start `sayso serve` if it is not running.\n\
         It holds a new token for the agent `{agent}`, so keep it out of version control.\n"
    ));
    Printout::of(cx.json, &block, |_| text)
}

fn nothing_trusted(why: &str, moved: &[Moved]) -> String {
    let commands: BTreeSet<_> = moved.iter().map(|it| format!("`sayso mcp trust {}`", it.server)).collect();
    format!(
        "This import trusted nothing, since {why}. A tool needs approval until you trust it as read-only: run {}.",
        Vec::from_iter(commands).join(", ")
    )
}

/// Adds each server that can be moved to `draft`, and says what became of every entry.
fn take_over(draft: &mut Draft, sections: &[Section], answers: &BTreeMap<String, String>) -> (Vec<Moved>, Vec<String>) {
    let (mut moved, mut remarks) = (Vec::<Moved>::new(), Vec::new());
    for (at, section) in sections.iter().enumerate() {
        for (entry, fields) in &section.servers {
            let mut take = || {
                if sayso_import::goes_through_sayso(fields) {
                    bail!("it goes through Sayso already");
                }
                if let Some(why) = section.off.get(entry) {
                    bail!("{why}");
                }
                let mut translator = Translator::new(section, answers, &input::read)?;
                let transport = translator.transport(fields)?;
                let wanted = ServerConfig::usable_name(entry);
                let read = Draft::checked(&wanted, &transport)?.transport;
                // A name is shared only with the very same server, so importing again changes nothing.
                let fits = |name: &String| {
                    draft.config.servers.get(name).is_none_or(|it| sayso_import::is_same_server(&it.transport, &read))
                };
                let numbered = (2..).map(|number| format!("{wanted}-{number}"));
                let server = [wanted.clone()].into_iter().chain(numbered).find(fits).unwrap_or_default();
                let is_new = !draft.config.servers.contains_key(&server);
                if is_new {
                    draft.add(&server, &transport)?;
                }
                Ok((Moved { section: at, entry: entry.clone(), server, is_new }, translator.notes))
            };
            match take() {
                Ok((it, notes)) => {
                    let done = if it.is_new { "Added" } else { "Already had" };
                    let renamed = if it.server == *entry { String::new() } else { format!(" as `{}`", it.server) };
                    remarks.push(format!("{done} `{entry}`{renamed}."));
                    remarks.extend(notes.iter().map(|note| format!("  Note: {note}.")));
                    moved.push(it);
                }
                Err(why) => {
                    let why = format!("{why:#}");
                    remarks
                        .push(format!("Left `{entry}` as it is: {why}{}", if why.ends_with('?') { "" } else { "." }));
                }
            }
        }
    }
    (moved, remarks)
}

/// With a client of its own, so that the home is free again while the person is asked.
async fn new_token(home: &Home, name: &str) -> Result<String> {
    let client = Client::new(home.clone(), "mcp", HolderMode::Brief);
    let made: Result<Value> = client.post("/v1/tokens", &json!({ "name": name, "role": "agent" })).await;
    client.close(None, false).await;
    made?["token"].as_str().map(Into::into).context("the reply has no token")
}

async fn choose_trust(home: &Home, name: &str, server: &ServerConfig) -> Result<()> {
    remark(&format!("\nThe tools of `{name}`:"));
    let tools = trust::survey(home, name, server).await?;
    Choice::default().settle(tools.as_deref())?.map_or(Ok(()), |trust| trust::keep(home, name, &trust))
}

/// The whole path, since a program that was started from a desktop may not have the shell's `PATH`.
pub fn own_command() -> String {
    let own = std::env::current_exe().ok();
    let path = std::env::var_os("PATH").unwrap_or_default();
    // A link on the `PATH` outlasts an upgrade that moves the file behind it.
    let mut links = std::env::split_paths(&path).map(|folder| folder.join("sayso")).filter(|it| it.is_absolute());
    let found = links.find(|link| link.canonicalize().ok() == own).or_else(|| own.clone());
    found.and_then(|it| it.into_os_string().into_string().ok()).unwrap_or_else(|| "sayso".into())
}
