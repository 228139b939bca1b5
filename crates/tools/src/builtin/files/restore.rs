//! `files.restore`: undoes the latest write, edit or deletion of a path. What it replaces goes to the trash in turn.

use cap_std::fs::OpenOptions;
use serde_json::{Value, json};

use super::OnePath;
use super::change::TURN;
use super::names::nearest;
use super::trash::Earlier;
use super::workspace::{Place, Workspace};

/// Where the restored thing goes, and what it was.
pub(super) fn prepare<'a>(args: &'a OnePath, workspace: &Workspace) -> Result<(Place<'a>, Earlier), String> {
    // A link is deleted itself, but written through.
    let (entry, name) = (workspace.entry(&args.path)?, &args.path);
    for place in [Ok(entry), workspace.follow(name)].into_iter().flatten() {
        let now = workspace.find(&place)?;
        // A file that is missing may have gone with its folder, since its own latest change.
        let holders = place.path.ancestors().take(if now.is_some() { 1 } else { usize::MAX });
        let notes = holders.filter_map(|holder| workspace.earlier(holder, &place.path));
        match notes.max_by_key(|(at, _)| *at).map(|(_, earlier)| earlier) {
            Some(Earlier::Shorter { after, .. }) if now.is_none_or(|it| it.len() != after) => {
                return Err(format!("`{name}` has changed since it was last added to, so that cannot be undone"));
            }
            Some(earlier) => return Ok((place, earlier)),
            None => {}
        }
    }
    let (place, trashed) = (workspace.entry(name)?, workspace.trashed());
    let near = Some(nearest(&place.path, trashed.iter())).filter(|it| !it.is_empty());
    let exists = workspace.find(&place)?.is_some_and(|it| it.is_file());
    let advice = match near {
        _ if exists => "; to undo making it, use `files.delete`, and to undo a move, `files.move`".into(),
        Some(near) => format!("; did you mean `{}`?", near.join("`, `")),
        None if trashed.is_empty() => String::new(),
        None => format!("; the latest there are `{}`", trashed[..trashed.len().min(5)].join("`, `")),
    };
    Err(format!("the trash has no earlier `{name}`{advice}"))
}

pub fn restore(args: OnePath, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let (place, earlier) = prepare(&args, workspace)?;
    let replaced = match earlier {
        Earlier::Shorter { before, .. } => {
            let file = workspace.open_file(&place, OpenOptions::new().write(true))?;
            let kept = workspace.keep_copy(&place)?;
            file.set_len(before).and_then(|()| file.sync_all()).map_err(|error| place.fault(error))?;
            Some(kept)
        }
        Earlier::Kept(kept) => {
            let replaced = workspace.find(&place)?.map(|_| workspace.discard(&place)).transpose()?;
            workspace.bring_back(&kept, &place)?;
            replaced
        }
    };
    let mut result = json!({ "restored": place.shown() });
    if let Some(kept) = replaced {
        result["old_content_kept_at"] = kept.into();
    }
    Ok(result)
}
