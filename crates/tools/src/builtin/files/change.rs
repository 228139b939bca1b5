//! `files.move`, `files.copy` and `files.delete`. None of them loses content.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sayso_unix::beneath;
use serde::Deserialize;
use serde_json::{Value, json};

use super::workspace::{Place, Workspace};
use super::{OnePath, trash};

/// Changes take turns, so that two edits of one file cannot undo each other.
pub(super) static TURN: Mutex<()> = Mutex::new(());

/// A move or a copy.
#[derive(Deserialize)]
pub struct Transfer {
    from: String,
    to: String,
}

impl Transfer {
    pub(super) fn prepare_move(&self, workspace: &Workspace) -> Result<[PathBuf; 2], String> {
        self.paths(&self.from, "moved", workspace)
    }

    /// A link is moved itself, but what it leads to is copied.
    pub(super) fn prepare_copy(&self, workspace: &Workspace) -> Result<[PathBuf; 2], String> {
        self.paths(&workspace.follow(&self.from)?.shown(), "copied", workspace)
    }

    fn paths(&self, source: &str, done: &str, workspace: &Workspace) -> Result<[PathBuf; 2], String> {
        let from = workspace.entry(source)?;
        workspace.require(&from)?;
        let name = destination(&from, &self.to, workspace)?;
        let to = workspace.entry(&name)?;
        if to.path != from.path && to.path.starts_with(&from.path) {
            return Err(format!("`{source}` cannot be {done} into itself"));
        } else if workspace.find(&to)?.is_some() {
            return Err(format!("`{name}` exists already; choose another name, or delete it first"));
        }
        Ok([from.path, to.path])
    }
}

/// The path that `from` gets, if it is sent to `to`.
pub(super) fn destination(from: &Place, to: &str, workspace: &Workspace) -> Result<String, String> {
    let is_folder = to.ends_with('/') || workspace.find(&workspace.follow(to)?)?.is_some_and(|to| to.is_dir());
    Ok(if is_folder { Path::new(to).join(from.file_name()).display().to_string() } else { to.into() })
}

pub fn rename(args: Transfer, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let [from, to] = args.prepare_move(workspace)?.map(|path| Place { name: "", path });
    rename_without_replacing(&from, &to, workspace)
        .map_err(|error| format!("`{}` cannot be moved to `{}`: {error}", args.from, to.shown()))?;
    Ok(json!({ "from": from.shown(), "to": to.shown() }))
}

/// Copies beside the target and renames, so that half a copy never has its name.
pub fn copy(args: Transfer, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let [from, to] = args.prepare_copy(workspace)?.map(|path| Place { name: "", path });
    let (dir, draft) = (&workspace.dir, Place { name: "", path: to.folder().join(draft_name()) });
    dir.create_dir_all(to.folder())
        .and_then(|()| trash::copy(dir, &from.path, dir, &draft.path))
        .and_then(|()| rename_without_replacing(&draft, &to, workspace))
        .inspect_err(|_| drop(dir.remove_dir_all(&draft.path).or_else(|_| dir.remove_file(&draft.path))))
        .map_err(|error| format!("`{}` cannot be copied to `{}`: {error}", args.from, to.shown()))?;
    Ok(json!({ "from": from.shown(), "to": to.shown() }))
}

pub(super) fn draft_name() -> String {
    format!(".sayso-{}", uuid::Uuid::new_v4().simple())
}

fn rename_without_replacing(from: &Place, to: &Place, workspace: &Workspace) -> io::Result<()> {
    let dir = &workspace.dir;
    dir.create_dir_all(to.folder())?;
    let (source, target) = (dir.open_dir(from.folder())?, dir.open_dir(to.folder())?);
    beneath::rename_without_replacing(&source, from.file_name().as_ref(), &target, to.file_name().as_ref())
}

impl OnePath {
    pub(super) fn prepare_delete(&self, workspace: &Workspace) -> Result<Place<'_>, String> {
        let place = workspace.entry(&self.path)?;
        workspace.require(&place).map(|_| place)
    }
}

pub fn delete(args: OnePath, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let place = args.prepare_delete(workspace)?;
    Ok(json!({ "deleted": place.shown(), "kept_at": workspace.discard(&place)? }))
}
