//! `sayso mcp import`. It never writes to the agent's file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use sayso_config::ServerConfig;
use sayso_engine::Moved;
use sayso_import::Section;
use serde_json::{Value, json};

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

pub async fn run(cx: &Context, import: Import) -> Result<Printout> {
    let (home, file) = (&cx.client.home, import.file.display());
    let mut sections = agents::servers_in(&import.file)?;
    let Some(dialect) = sections.first().map(|it| it.dialect) else {
        bail!("`{file}` lists no servers under `mcpServers`, `servers`, `mcp_servers`, `context_servers` or `mcp`");
    };
    let mut draft = home.edit()?;
    let (moved, mut remarks) = draft.take_over(&sections, &import.input.iter().cloned().collect(), &input::read);
    if moved.is_empty() {
        bail!("nothing was imported from `{file}`:\n{}", remarks.join("\n"));
    }
    remarks.extend(draft.advice_on(&sections, &moved));
    let agent = dialect.agent().or_else(|| agents::agent_of(&import.file)).unwrap_or("agent");
    let agent = import.name.unwrap_or_else(|| agent.to_lowercase().replace(' ', "-"));
    let token =
        new_token(home, &agent).await.context("nothing was imported, since no token can be made for `--name`")?;
    let url = import.url.map(String::from).or(draft.config.public_url.clone());
    let url = url.map_or_else(|| format!("http://{DEFAULT_ADDRESS}"), |url| url.trim_end_matches('/').into());
    let servers = draft.config.servers.clone();
    draft.save()?;
    remarks.iter().for_each(|it| remark(it));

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
