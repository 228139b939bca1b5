//! Where agents keep their settings, and what those say about the ways around the gate.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sayso_engine::Finding;
use sayso_import::{Section, goes_through_sayso, note_switches, parse, sections};

use crate::input;
use crate::unix::owner;

/// Each agent's files: under the user's folder, the platform's folder for settings or `CODEX_HOME`, or in a project.
const FILES: [(&str, Base, &str); 24] = [
    ("Claude Code", Base::User, ".claude.json"),
    ("Claude Code", Base::User, ".claude/settings.json"),
    ("Claude Code", Base::Project, ".mcp.json"),
    ("Claude Desktop", Base::Settings, "Claude/claude_desktop_config.json"),
    ("Cursor", Base::User, ".cursor/mcp.json"),
    ("Cursor", Base::Project, ".cursor/mcp.json"),
    ("VS Code", Base::Settings, "Code/User/mcp.json"),
    ("VS Code", Base::Settings, "Code/User/settings.json"),
    ("VS Code", Base::Project, ".vscode/mcp.json"),
    ("VS Code", Base::Project, ".vscode/settings.json"),
    ("Codex", Base::User, ".codex/config.toml"),
    ("Codex", Base::CodexHome, "config.toml"),
    ("Codex", Base::Project, ".codex/config.toml"),
    ("Gemini CLI", Base::User, ".gemini/settings.json"),
    ("Gemini CLI", Base::Project, ".gemini/settings.json"),
    ("Windsurf", Base::User, ".codeium/windsurf/mcp_config.json"),
    ("Zed", Base::Settings, "zed/settings.json"),
    ("Zed", Base::Project, ".zed/settings.json"),
    ("opencode", Base::Settings, "opencode/opencode.json"),
    ("opencode", Base::Settings, "opencode/opencode.jsonc"),
    ("opencode", Base::Project, "opencode.json"),
    ("opencode", Base::Project, "opencode.jsonc"),
    ("opencode", Base::Project, ".opencode/opencode.json"),
    ("opencode", Base::Project, ".opencode/opencode.jsonc"),
];

#[derive(Clone, Copy, PartialEq)]
enum Base {
    User,
    Settings,
    CodexHome,
    Project,
}

impl Base {
    fn folders(self, project: Option<&Path>) -> Vec<PathBuf> {
        let user = std::env::home_dir();
        match self {
            Self::User => Vec::from_iter(user),
            Self::Project => Vec::from_iter(project.map(Path::to_owned)),
            Self::CodexHome => {
                Vec::from_iter(std::env::var_os("CODEX_HOME").and_then(|it| std::path::absolute(it).ok()))
            }
            Self::Settings => {
                let usual = user.iter().flat_map(|it| [it.join(".config"), it.join("Library/Application Support")]);
                usual.chain(std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from)).collect()
            }
        }
    }
}

/// The agent whose usual file this is.
pub fn agent_of(file: &Path) -> Option<&'static str> {
    let file = std::path::absolute(file).ok()?;
    let fits = |base: Base, path: &str| match base {
        // Many programs have a `config.toml`.
        Base::CodexHome => base.folders(None).iter().any(|folder| folder.join(path) == file),
        Base::User | Base::Settings | Base::Project => file.ends_with(path.trim_start_matches("Claude/")),
    };
    FILES.into_iter().find(|&(_, base, path)| fits(base, path)).map(|(agent, ..)| agent)
}

/// Every file that an agent may have, for the user and for `project`.
fn places(project: Option<&Path>) -> Vec<(&'static str, Base, PathBuf)> {
    let mut places = Vec::new();
    for (agent, base, path) in FILES {
        places.extend(base.folders(project).into_iter().map(|folder| (agent, base, folder.join(path))));
    }
    places
}

/// The agents' files that exist, each once. A link keeps its own name, which tells the file's format.
fn found() -> Vec<(&'static str, Base, PathBuf)> {
    let (mut found, mut seen) = (places(std::env::current_dir().ok().as_deref()), BTreeSet::new());
    found.retain(|(.., file)| file.canonicalize().is_ok_and(|real| seen.insert(real)));
    found
}

/// Whether `agent` reaches `server` only through Sayso when it works in `project`, or `None` if it has no entry of
/// that name. A file that cannot be read may hold a direct entry, so it gives `Some(false)`.
pub fn is_behind_the_gateway(agent: &str, server: &str, project: &Path) -> Option<bool> {
    let files = places(Some(project)).into_iter().filter(|(name, ..)| *name == agent).map(|(.., file)| file);
    is_gated_in(files, server, project)
}

fn is_gated_in(files: impl IntoIterator<Item = PathBuf>, server: &str, project: &Path) -> Option<bool> {
    // Agents rewrite a server's name like this in the names of its tools.
    let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (server, project) = (plain(server), real(project));
    let applies = |section: &&Section| match section.keys.as_slice() {
        [top, folder, ..] if top == "projects" => real(Path::new(folder)) == project,
        _ => true,
    };
    let mut gated = Vec::new();
    for file in files {
        let read = match file.metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
            Ok(it) if it.is_file() => content(&file).and_then(|root| sections(&file, &root)).ok(),
            // Reading a pipe could wait for ever.
            _ => None,
        };
        let Some(lists) = read else { return Some(false) };
        let entries = lists.iter().filter(applies).flat_map(|it| &it.servers);
        gated.extend(entries.filter(|(name, _)| plain(name) == server).map(|(_, entry)| goes_through_sayso(entry)));
    }
    (!gated.is_empty()).then(|| !gated.contains(&false))
}

/// Each agent that reaches servers without Sayso, with the file that says so and those servers' names.
pub fn ungated() -> Vec<(&'static str, PathBuf, String)> {
    let names = |file: &Path| direct_servers(file).ok().filter(|names| !names.is_empty());
    found().into_iter().filter_map(|(agent, _, file)| names(&file).map(|names| (agent, file, names))).collect()
}

/// Warnings about agents that can get around the gate of the Sayso in `home`.
pub fn exposure(home: &Path) -> Vec<Finding> {
    let (mut findings, mut sharing) = (Vec::new(), BTreeSet::new());
    for (agent, base, file) in found() {
        // A project's files come with the project, and say nothing of what its reader runs.
        if base != Base::Project && (owner(&file) == owner(home) || owner(&file) == Some(0)) {
            sharing.insert(agent);
        }
        let shown = file.to_string_lossy();
        let import = format!("`sayso mcp import {}`", shlex::try_quote(&shown).unwrap_or_default());
        let text = match direct_servers(&file) {
            Ok(names) if names.is_empty() => continue,
            Ok(names) => format!(
                "it reaches {names} directly, where no rule applies; run {import}, and replace the file's servers \
                 with what that prints"
            ),
            Err(error) => format!("its servers are unknown: {error:#}"),
        };
        findings.push(Finding::warning(agent, text));
    }
    if !sharing.is_empty() {
        let text = format!(
            "this account is also used by {}. An agent with a shell here can read Sayso's home and the servers' \
             secrets, and approve its own calls; run Sayso under an account of its own, and give the agent only a token",
            Vec::from_iter(sharing).join(", ")
        );
        findings.insert(0, Finding::warning("account", text));
    }
    findings
}

/// The lists of servers in an agent's file, with which of them are switched off.
pub fn servers_in(file: &Path) -> anyhow::Result<Vec<Section>> {
    let root = content(file)?;
    let mut sections = sections(file, &root)?;
    note_switches(&mut sections, (file, &root), input::read_json)?;
    Ok(sections)
}

fn content(file: &Path) -> anyhow::Result<serde_json::Value> {
    parse(file, &input::read(file)?)
}

fn direct_servers(file: &Path) -> anyhow::Result<String> {
    let sections = servers_in(file)?;
    let on = sections.iter().flat_map(|it| it.servers.iter().filter(|(name, _)| !it.off.contains_key(*name)));
    let direct = on.filter(|(_, entry)| entry.is_object() && !goes_through_sayso(entry));
    let names: BTreeSet<_> = direct.map(|(name, _)| format!("`{name}`")).collect();
    Ok(Vec::from_iter(names).join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_is_behind_the_gateway_only_if_every_entry_for_the_project_is() {
        let folder = tempfile::tempdir().unwrap();
        let (project, user) = (folder.path(), folder.path().join(".claude.json"));
        let (gated, direct) = (json!({ "command": "sayso", "args": ["gate"] }), json!({ "command": "a" }));
        let settings = json!({
            "mcpServers": { "my.mail": gated, "db": gated },
            "projects": {
                project.to_str().unwrap(): { "mcpServers": { "db": direct } },
                "/other": { "mcpServers": { "my.mail": direct, "wiki": gated } },
            },
        });
        std::fs::write(&user, settings.to_string()).unwrap();
        let shared = project.join(".mcp.json");
        let ask = |server: &str| is_gated_in([user.clone(), shared.clone()], server, project);
        assert_eq!(["my_mail", "db", "wiki"].map(ask), [Some(true), Some(false), None]);

        std::fs::write(&shared, json!({ "mcpServers": { "my-mail": direct } }).to_string()).unwrap();
        assert_eq!(ask("my_mail"), Some(false));
        std::fs::write(&shared, "{").unwrap();
        assert_eq!(ask("wiki"), Some(false));
    }
}
