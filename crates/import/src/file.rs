//! Finds the lists of MCP servers in an agent's settings file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use sayso_unix::expand_home;
use sayso_workflow::json;
use serde_json::{Map, Value};

/// One list of servers.
pub struct Section {
    /// The keys that lead to it.
    pub keys: Vec<String>,
    pub servers: Map<String, Value>,
    /// What VS Code asks its user for, as `${input:ID}`.
    pub inputs: Vec<Value>,
    /// The project that it belongs to, in which the agent starts its servers.
    pub project: Option<PathBuf>,
    /// The servers that are switched off, each with the reason. [`note_switches`](crate::note_switches) fills it.
    pub off: BTreeMap<String, String>,
}

/// The lists that have any servers in `root`, which was read from `file`.
pub fn sections(file: &Path, root: &Value) -> Result<Vec<Section>> {
    if root.get("projects").is_none() {
        json::check_spelling(root, &["mcpServers", "servers"]).map_err(|why| anyhow!("{}: {why}", file.display()))?;
    }
    let project = project_of(file);
    let lists: [&[&str]; 3] = [&["mcpServers"], &["servers"], &["mcp", "servers"]];
    let mut places: Vec<_> = lists.map(|keys| (keys.to_vec(), project.clone())).into();
    let projects = root["projects"].as_object().into_iter().flat_map(Map::keys);
    places.extend(projects.map(|folder| (vec!["projects", folder, "mcpServers"], Some(folder.into()))));

    let mut sections = Vec::new();
    for (keys, project) in places {
        let (holder, list) = keys.iter().fold((root, root), |(_, value), key| (value, &value[key]));
        match list {
            Value::Object(servers) if !servers.is_empty() => sections.push(Section {
                keys: keys.into_iter().map(Into::into).collect(),
                servers: servers.clone(),
                inputs: holder["inputs"].as_array().cloned().unwrap_or_default(),
                project,
                off: BTreeMap::new(),
            }),
            Value::Object(_) | Value::Null => {}
            _ => bail!("`{}` in `{}` must be an object with a key for each server", keys.join("."), file.display()),
        }
    }
    Ok(sections)
}

fn project_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(expand_home(file)).ok()?;
    let folder = file.parent()?;
    let is_in_settings = folder.ends_with(".vscode") || folder.ends_with(".cursor");
    let project = if is_in_settings { folder.parent()? } else { file.ends_with(".mcp.json").then_some(folder)? };
    project
        .canonicalize()
        .ok()
        .filter(|it| std::env::home_dir().and_then(|it| it.canonicalize().ok()).as_ref() != Some(it))
}

/// Whether this entry reaches its server by way of the gateway.
pub fn goes_through_sayso(entry: &Value) -> bool {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let args = entry["args"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut words = args.iter().chain([&entry["command"]]).map(text);
    let is_bridge = args.iter().any(|it| it == "gate") && words.any(|it| Path::new(&it).ends_with("sayso"));
    let mut headers = entry["headers"].as_object().into_iter().flat_map(Map::values).map(text);
    is_bridge
        || entry["env"].get("SAYSO_TOKEN").is_some()
        || headers.any(|it| it.starts_with("Bearer ") && it.to_lowercase().contains("sayso"))
}
