//! Tells the gate which files a call would really reach.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::change::destination;
use super::walk::MAX_ENTRIES;
use super::workspace::{Place, Workspace};

/// `args` with each path as `tool` will take it, and with a `/` after a folder.
pub fn resolve(tool: &str, args: &Value, workspace: &Workspace) -> Option<Value> {
    // These act on a link itself.
    let takes_the_entry = matches!(tool, "files.delete" | "files.move");
    let place = |name: &str| {
        let place = if takes_the_entry { workspace.entry(name) } else { workspace.follow(name) };
        place.ok().map(|it| Place { name: "", path: it.path })
    };
    let is_folder = |place: &Place| workspace.find(place).ok().flatten().is_some_and(|it| it.is_dir());
    let spelt = |place: &Place, is_folder: bool| {
        // Where letter case does not matter, the system has the name as it is stored.
        let whole = workspace.root.join(&place.path);
        let stored = if whole.is_symlink() { whole } else { sayso_unix::real_path(&whole) };
        let path: String = stored.strip_prefix(&workspace.root).ok()?.to_string_lossy().nfc().collect();
        Some(Value::from(if path.is_empty() { ".".into() } else { path + if is_folder { "/" } else { "" } }))
    };
    let one = |name: &Value| name.as_str().and_then(place).and_then(|it| spelt(&it, is_folder(&it)));
    let mut resolved = args.clone();
    match (&args["path"], args["from"].as_str().zip(args["to"].as_str())) {
        (_, Some((from, to))) => {
            let from = place(from)?;
            let to = destination(&from, to, workspace).ok()?;
            resolved["to"] = spelt(&workspace.entry(&to).ok()?, is_folder(&from))?;
            resolved["from"] = spelt(&from, is_folder(&from))?;
        }
        (Value::Array(paths), _) => resolved["path"] = paths.iter().map(one).collect::<Option<_>>()?,
        (path, _) => resolved["path"] = one(path)?,
    }
    Some(resolved)
}

/// Every file below `folder`, hidden ones too, unless there are too many.
pub fn files_in(folder: &str, workspace: &Workspace) -> Option<Vec<String>> {
    let (mut folders, mut files, mut seen) = (vec![workspace.follow(folder).ok()?.path], Vec::new(), 0);
    while let Some(folder) = folders.pop() {
        for entry in workspace.children(&folder, true).ok()? {
            seen += 1;
            match entry.metadata.is_dir() {
                _ if seen > MAX_ENTRIES => return None,
                true => folders.push(entry.path),
                false => files.push(entry.name()),
            }
        }
    }
    Some(files)
}
