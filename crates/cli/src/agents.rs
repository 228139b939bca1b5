//! Where agents keep their settings, and what those say about the ways around the gate.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sayso_engine::Finding;
use sayso_import::{Section, goes_through_sayso, note_switches, sections};

use crate::input;
use crate::unix::owner;

/// Each agent's files: under the user's folder, under the platform's folder for settings, or in a project.
const FILES: [(&str, Base, &str); 10] = [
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
];

#[derive(Clone, Copy, PartialEq)]
enum Base {
    User,
    Settings,
    Project,
}

impl Base {
    fn folders(self) -> Vec<PathBuf> {
        let user = std::env::home_dir();
        match self {
            Self::User => Vec::from_iter(user),
            Self::Project => Vec::from_iter(std::env::current_dir()),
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
    let fits = |path: &str| file.ends_with(path.trim_start_matches("Claude/"));
    FILES.iter().find(|(.., path)| fits(path)).map(|(agent, ..)| *agent)
}

/// The agents' files that exist, each once.
fn found() -> Vec<(&'static str, Base, PathBuf)> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for (agent, base, path) in FILES {
        let files = base.folders().into_iter().filter_map(|folder| folder.join(path).canonicalize().ok());
        found.extend(files.filter(|file| seen.insert(file.clone())).map(|file| (agent, base, file)));
    }
    found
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
    let root = input::read_json(file)?;
    let mut sections = sections(file, &root)?;
    note_switches(&mut sections, (file, &root), input::read_json)?;
    Ok(sections)
}

fn direct_servers(file: &Path) -> anyhow::Result<String> {
    let sections = servers_in(file)?;
    let on = sections.iter().flat_map(|it| it.servers.iter().filter(|(name, _)| !it.off.contains_key(*name)));
    let direct = on.filter(|(_, entry)| entry.is_object() && !goes_through_sayso(entry));
    let names: BTreeSet<_> = direct.map(|(name, _)| format!("`{name}`")).collect();
    Ok(Vec::from_iter(names).join(", "))
}
