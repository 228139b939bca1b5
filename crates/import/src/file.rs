//! Finds the lists of MCP servers in an agent's settings file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use sayso_unix::expand_home;
use sayso_workflow::json;
use serde_json::{Map, Value};

use crate::entry::from_common;
use crate::{Dialect, limits};

/// The folders in which a project keeps an agent's settings.
const IN_PROJECT: [&str; 6] = [".vscode", ".cursor", ".codex", ".gemini", ".zed", ".opencode"];
/// The files that lie in a project's own folder.
const AT_TOP: [&str; 3] = [".mcp.json", "opencode.json", "opencode.jsonc"];

/// One list of servers.
pub struct Section {
    pub dialect: Dialect,
    /// The keys that lead to it.
    pub keys: Vec<String>,
    /// The entries, as the agent writes them.
    pub servers: Map<String, Value>,
    /// What VS Code asks its user for, as `${input:ID}`.
    pub inputs: Vec<Value>,
    /// The folder that holds the file.
    pub folder: PathBuf,
    /// The project that it belongs to, in which the agent starts its servers.
    pub project: Option<PathBuf>,
    /// The servers that are switched off, each with the reason. [`note_switches`](crate::note_switches) fills it.
    pub off: BTreeMap<String, String>,
    /// What the owner should know about the rest of the file.
    pub notes: Vec<String>,
    /// Pasted text may not copy from this machine's files or variables.
    pub(crate) is_pasted: bool,
}

impl Section {
    /// Puts `common`, which is an entry as Claude writes it, in the place of the entry `name`.
    pub fn replace(&mut self, name: &str, common: &Value) {
        if let Some(entry) = self.servers.get_mut(name) {
            *entry = from_common(self.dialect, common, entry);
        }
    }
}

/// The lists that have any servers in `root`, which was read from `file`.
pub fn sections(file: &Path, root: &Value) -> Result<Vec<Section>> {
    let whole = std::path::absolute(expand_home(file))?;
    let (dialect, project) = (Dialect::of(&whole, root), project_of(&whole));
    let projects = root.get("projects").filter(|_| dialect == Dialect::Common);
    if projects.is_none() {
        let tops = dialect.lists().iter().filter_map(|keys| keys.first().copied());
        // `mcp` is too short to tell a slip from another key.
        let tops: Vec<_> = tops.filter(|key| *key != "mcp").collect();
        json::check_spelling(root, &tops).map_err(|why| anyhow!("{}: {why}", file.display()))?;
    }
    let mut places: Vec<(Vec<&str>, _)> = dialect.lists().iter().map(|keys| (keys.to_vec(), project.clone())).collect();
    let projects = projects.and_then(Value::as_object).into_iter().flat_map(Map::keys);
    places.extend(projects.map(|folder| (vec!["projects", folder.as_str(), "mcpServers"], Some(folder.into()))));

    let mut sections = Vec::new();
    for (keys, project) in places {
        let (holder, list) = keys.iter().fold((root, root), |(_, value), key| (value, &value[key]));
        let servers = match list {
            Value::Object(list) if dialect == Dialect::Opencode => opencode_servers(list),
            Value::Object(list) => list.clone(),
            Value::Null => continue,
            _ => bail!("`{}` in `{}` must be an object with a key for each server", keys.join("."), file.display()),
        };
        if !servers.is_empty() {
            sections.push(Section {
                dialect,
                keys: keys.into_iter().map(Into::into).collect(),
                servers,
                inputs: holder["inputs"].as_array().cloned().unwrap_or_default(),
                folder: whole.parent().unwrap_or(&whole).to_owned(),
                project,
                off: BTreeMap::new(),
                notes: limits::notes_on_file(dialect, root),
                is_pasted: false,
            });
        }
    }
    Ok(sections)
}

/// The lists in text that was pasted. No file is read for them.
pub fn pasted_sections(text: &str) -> Result<Vec<Section>> {
    let name = Path::new("the text");
    let root = crate::parse(name, text)?;
    let mut sections = sections(name, &root)?;
    crate::note_switches(&mut sections, (name, &root), |_| Ok(Value::Null))?;
    sections.iter_mut().for_each(|it| it.is_pasted = true);
    Ok(sections)
}

/// Version 1 lists servers in `mcp`, and version 2 has `mcp.servers` and `mcp.timeout`. Only a server has a `type`.
fn opencode_servers(list: &Map<String, Value>) -> Map<String, Value> {
    if list.get("type").is_some_and(Value::is_string) {
        return Map::new();
    }
    let mut servers = list.clone();
    servers.retain(|name, entry| !matches!(name.as_str(), "servers" | "timeout") || entry["type"].is_string());
    servers
}

fn project_of(file: &Path) -> Option<PathBuf> {
    let folder = file.parent().filter(|it| !holds_user_settings(it))?;
    let project = if IN_PROJECT.iter().any(|it| folder.ends_with(it)) {
        folder.parent()?
    } else {
        AT_TOP.iter().any(|it| file.ends_with(it)).then_some(folder)?
    };
    project
        .canonicalize()
        .ok()
        .filter(|it| std::env::home_dir().and_then(|it| it.canonicalize().ok()).as_ref() != Some(it))
}

/// Whether this is one of the user's folders whose files are named like a project's.
fn holds_user_settings(folder: &Path) -> bool {
    let is_named_by = |variable: &str, inner: &str| {
        std::env::var_os(variable).is_some_and(|it| Path::new(&it).join(inner).as_path() == folder)
    };
    [".config/opencode", "Application Support/opencode"].iter().any(|it| folder.ends_with(it))
        || is_named_by("XDG_CONFIG_HOME", "opencode")
        || is_named_by("CODEX_HOME", "")
}
