//! Which servers their user has switched off. An agent may say so in the entry, in a list beside it, or in another file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sayso_unix::expand_home;
use serde_json::{Value, json};

use crate::{Dialect, Section};

/// The flags of an entry, each with the value that means off.
pub(crate) const FLAGS: [(&str, bool); 3] = [("disabled", true), ("enabled", false), ("isActive", false)];
const LISTS: [&str; 4] = ["/disabledMcpServers", "/disabledMcpjsonServers", "/excludeMCPServers", "/mcp/excluded"];
/// Lists of the only servers that are on. Gemini CLI ignores an empty one.
const ALLOW_LISTS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];

/// Takes note of the servers of `file` that are off. `root` is its content, and `read` gives another file's.
pub fn note_switches(
    sections: &mut [Section],
    (file, root): (&Path, &Value),
    read: impl Fn(&Path) -> Result<Value>,
) -> Result<()> {
    let mut elsewhere = Vec::new();
    // Claude Code keeps the switches of a shared `.mcp.json` in each person's own files.
    if let Some(project) = sections.first().and_then(|it| it.project.as_ref()).filter(|_| file.ends_with(".mcp.json")) {
        let own = ["~/.claude.json", "~/.claude/settings.json"].map(|it| expand_home(Path::new(it)));
        let files = [".claude/settings.json", ".claude/settings.local.json"].map(|it| project.join(it));
        for file in own.into_iter().chain(files).filter(|it| has_content(it)) {
            let settings = read(&file)?;
            let about_project = projects(&settings).find(|(folder, _)| folder == project).map(|(_, it)| it.clone());
            elsewhere.extend(about_project.into_iter().chain([settings]).map(|it| (file.clone(), it)));
        }
    }
    if let Some(section) = sections.first().filter(|it| it.dialect == Dialect::Gemini) {
        elsewhere.extend(gemini_switches(section, &read)?);
    }
    let here = std::env::current_dir().and_then(|it| it.canonicalize()).ok();
    for section in sections {
        let holder = section.keys.iter().take(section.keys.len().saturating_sub(1)).fold(root, |it, key| &it[key]);
        for (name, entry) in &section.servers {
            let is_flagged =
                FLAGS.iter().any(|(flag, off)| entry[flag].to_string().trim_matches('"').parse() == Ok(*off));
            let off_in: Vec<_> = projects(root).filter(|(_, it)| lists(it, name)).map(|(folder, _)| folder).collect();
            // A server of all projects is in use unless it is off in this one, or in each.
            let is_unused = section.project.is_none()
                && off_in.iter().any(|it| Some(it) == here.as_ref() || off_in.len() == projects(root).count());
            let why = if is_flagged || is_unused || lists(holder, name) || lists(root, name) {
                Some("it is disabled".to_owned())
            } else if is_left_out(root, name) {
                Some("it is not among the allowed servers".to_owned())
            } else {
                let file = elsewhere.iter().find(|(_, settings)| lists(settings, name));
                file.map(|(file, _)| format!("it is disabled in `{}`", file.display()))
            };
            section.off.extend(why.map(|why| (name.clone(), why)));
        }
    }
    Ok(())
}

/// The user's files that can switch off a server of Gemini CLI's, each with settings that [`lists`] can read.
fn gemini_switches(section: &Section, read: &impl Fn(&Path) -> Result<Value>) -> Result<Vec<(PathBuf, Value)>> {
    let (folder, mut found) = (expand_home(Path::new("~/.gemini")), Vec::new());
    let file = folder.join("settings.json");
    if section.project.is_some() && has_content(&file) {
        let settings = read(&file)?;
        found.push((file, settings));
    }
    // `gemini mcp disable` writes this one, with the names in lower case.
    let file = folder.join("mcp-server-enablement.json");
    if has_content(&file) {
        let states = read(&file)?;
        let is_off = |name: &&String| states[name.trim().to_lowercase()]["enabled"].as_bool() == Some(false);
        let off: Vec<_> = section.servers.keys().filter(is_off).collect();
        found.push((file, json!({ "disabledMcpServers": off })));
    }
    Ok(found)
}

fn has_content(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.len() > 0)
}

fn is_left_out(settings: &Value, server: &str) -> bool {
    let mut allowed = ALLOW_LISTS.iter().filter_map(|list| settings.pointer(list)?.as_array());
    allowed.any(|names| !names.is_empty() && !names.iter().any(|it| it == server))
}

fn lists(settings: &Value, server: &str) -> bool {
    LISTS.iter().filter_map(|list| settings.pointer(list)?.as_array()).flatten().any(|it| it == server)
}

fn projects(settings: &Value) -> impl Iterator<Item = (PathBuf, &Value)> {
    let real = |folder: &String| Path::new(folder).canonicalize().unwrap_or_else(|_| folder.into());
    settings["projects"].as_object().into_iter().flatten().map(move |(folder, it)| (real(folder), it))
}
