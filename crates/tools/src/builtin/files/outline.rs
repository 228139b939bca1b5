//! A few lines that tell a model what is in the workspace.

use std::collections::VecDeque;
use std::path::Path;

use sayso_text::show;

use super::walk::Entry;
use super::workspace::Workspace;

const MAX_LINES: usize = 40;
/// A folder with more entries is only counted.
const MAX_SHOWN: usize = 12;
const MAX_COUNTED: usize = 1000;
const MAX_DEPTH: usize = 6;

/// Paths, breadth first. A folder whose entries are not given ends with a slash, and says how many it has.
pub fn outline(workspace: &Workspace) -> Vec<String> {
    let entries = |folder: &Path| {
        let mut entries: Vec<_> = workspace.own_children(folder).take(MAX_COUNTED).collect();
        entries.retain(|entry| !workspace.screen.hides_name(&entry.name()));
        entries.sort_by_cached_key(|entry| entry.path.to_string_lossy().to_lowercase());
        entries
    };
    let mut top = entries(Path::new("."));
    let mut rest = None;
    if top.len() > MAX_LINES {
        // Half of the lines are kept for folders, which tell more than another file would.
        let is_cut = top.len() == MAX_COUNTED;
        let (mut folders, files): (Vec<_>, Vec<_>) = top.into_iter().partition(|entry| entry.metadata.is_dir());
        let later = folders.split_off(folders.len().min(MAX_LINES / 2));
        top = folders.into_iter().chain(files).chain(later).collect();
        rest = Some(format!("… ({} more)", count(&top.split_off(MAX_LINES - 1), is_cut)));
    }
    let (mut ahead, mut lines) = (VecDeque::from(top), Vec::new());
    while let Some(entry) = ahead.pop_front() {
        let path = show::line(&entry.path.to_string_lossy());
        if !entry.metadata.is_dir() {
            lines.push(path);
            continue;
        }
        let inside = entries(&entry.path);
        let room = MAX_LINES - usize::from(rest.is_some()) - lines.len() - ahead.len();
        if (1..=room.min(MAX_SHOWN)).contains(&inside.len()) && entry.path.iter().count() < MAX_DEPTH {
            ahead.extend(inside);
        } else {
            lines.push(format!("{path}/ ({})", count(&inside, inside.len() == MAX_COUNTED)));
        }
    }
    lines.into_iter().chain(rest).collect()
}

fn count(entries: &[Entry], is_cut: bool) -> String {
    let folders = entries.iter().filter(|entry| entry.metadata.is_dir()).count();
    let kinds = [(entries.len() - folders, "file"), (folders, "folder")].into_iter().filter(|(count, _)| *count > 0);
    let more = if is_cut { "+" } else { "" };
    let parts: Vec<_> =
        kinds.map(|(count, kind)| format!("{count}{more} {kind}{}", if count == 1 { "" } else { "s" })).collect();
    if parts.is_empty() { "empty".into() } else { parts.join(", ") }
}
