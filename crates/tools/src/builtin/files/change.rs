//! `files.write`, `files.edit`, `files.move` and `files.delete`. None of them loses content.

use std::io::{self, ErrorKind, Write as _};
use std::path::Path;

use cap_std::fs::{Metadata, OpenOptions};
use parking_lot::Mutex;
use sayso_unix::beneath;
use serde::Deserialize;
use serde_json::{Value, json};

use super::OnePath;
use super::look::read_text;
use super::text::Encoding;
use super::workspace::{Place, Workspace};

/// Changes take turns, so that two edits of one file cannot undo each other.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: String,
    #[serde(default)]
    append: bool,
}

pub fn write(args: Write, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    if args.path.ends_with('/') {
        return Err(format!("`{}` names a folder; add the name of the file", args.path));
    }
    let place = workspace.follow(&args.path)?;
    let mut result = json!({ "path": place.shown(), "bytes_written": args.content.len() });
    match workspace.find(&place)? {
        Some(_) if args.append => result["bytes_written"] = append(&place, &args.content, workspace)?.into(),
        Some(old) => result["old_content_kept_at"] = replace(&place, &old, args.content.as_bytes(), workspace)?.into(),
        None => put(&place, args.content.as_bytes(), None, workspace).map_err(|error| place.fault(error))?,
    }
    Ok(result)
}

/// Adds `content` on a new line, in the file's own encoding, and gives the number of bytes.
fn append(place: &Place, content: &str, workspace: &Workspace) -> Result<usize, String> {
    let mut file = workspace.open_file(place, OpenOptions::new().read(true).append(true))?;
    let mut add = || -> io::Result<usize> {
        let length = file.metadata()?.len();
        let read = |at: u64, count: usize| {
            let mut bytes = vec![0; count.min(usize::try_from(length).unwrap_or(count))];
            beneath::read_exact_at(&file, &mut bytes, at).map(|()| bytes)
        };
        let start = read(0, 4)?;
        let (encoding, text) = Encoding::split(&start);
        let newline = encoding.encode("\n");
        let ends_line = text.is_empty() || read(length.saturating_sub(newline.len() as u64), newline.len())? == newline;
        let joint = if ends_line || content.is_empty() || content.starts_with(['\r', '\n']) { "" } else { "\n" };
        let bytes = encoding.encode(&format!("{joint}{content}"));
        file.write_all(&bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(file.set_len(length)))?;
        Ok(bytes.len())
    };
    add().map_err(|error| place.fault(error))
}

/// Replaces a file, and says where its old content is kept.
fn replace(place: &Place, old: &Metadata, bytes: &[u8], workspace: &Workspace) -> Result<String, String> {
    place.expect_file(old)?;
    if old.permissions().readonly() {
        return Err(format!("`{}` is read-only", place.name));
    }
    let kept = workspace.keep_copy(place)?;
    put(place, bytes, Some(old), workspace).map_err(|error| place.fault(error))?;
    Ok(kept)
}

/// Writes beside the file and renames, so that a reader or a crash sees all of the old content or all of the new.
fn put(place: &Place, bytes: &[u8], old: Option<&Metadata>, workspace: &Workspace) -> io::Result<()> {
    workspace.dir.create_dir_all(place.folder())?;
    let folder = workspace.dir.open_dir(place.folder())?;
    let draft = format!(".sayso-{}", uuid::Uuid::new_v4().simple());
    let mut file = folder.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all())
        .and_then(|()| folder.rename(&draft, &folder, place.file_name()))
        .inspect_err(|_| drop(folder.remove_file(&draft)))?;
    // Not every file system can sync a folder, and the file is in place either way.
    let _ = folder.open(".").and_then(|folder| folder.sync_all());
    Ok(())
}

#[derive(Deserialize)]
pub struct Edit {
    path: String,
    old: String,
    new: String,
    #[serde(default)]
    all: bool,
}

pub fn edit(args: Edit, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let Edit { path: name, mut old, mut new, all } = args;
    let place = workspace.follow(&name)?;
    let (bytes, text) = read_text(&place, workspace)?;
    let Some(mark) = bytes.strip_suffix(Encoding::split(&bytes).0.encode(&text).as_slice()) else {
        return Err(format!("`{name}` is neither UTF-8 nor UTF-16, so an edit would damage it"));
    };
    if !text.contains(&old) && text.contains("\r\n") {
        [old, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    let count = text.matches(&old).count();
    let shown = sayso_core::show::clip(&old, 80);
    if count == 0 {
        return Err(format!("`{name}` does not contain `{shown}`"));
    } else if count > 1 && !all {
        return Err(format!(
            "`{name}` contains `{shown}` {count} times; give more of the text around it, or set `all`"
        ));
    } else if count.saturating_mul(new.len()) > 16 * crate::call::MAX_RESULT {
        return Err(format!("the edit would make `{name}` too large"));
    }
    let edited = [mark, &Encoding::split(mark).0.encode(&text.replace(&old, &new))].concat();
    let kept = replace(&place, &workspace.require(&place)?, &edited, workspace)?;
    Ok(json!({ "path": place.shown(), "replacements": count, "old_content_kept_at": kept }))
}

#[derive(Deserialize)]
pub struct Move {
    from: String,
    to: String,
}

pub fn rename(args: Move, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let from = workspace.entry(&args.from)?;
    workspace.require(&from)?;
    let is_folder =
        args.to.ends_with('/') || workspace.find(&workspace.follow(&args.to)?)?.is_some_and(|to| to.is_dir());
    let name = if is_folder { Path::new(&args.to).join(from.file_name()).display().to_string() } else { args.to };
    let to = workspace.entry(&name)?;
    if to.path != from.path && to.path.starts_with(&from.path) {
        return Err(format!("`{}` cannot be moved into itself", from.name));
    }
    rename_without_replacing(&from, &to, workspace).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => format!("`{name}` exists already; choose another name, or delete it first"),
        _ => format!("`{}` cannot be moved to `{name}`: {error}", from.name),
    })?;
    Ok(json!({ "from": from.shown(), "to": to.shown() }))
}

fn rename_without_replacing(from: &Place, to: &Place, workspace: &Workspace) -> io::Result<()> {
    let dir = &workspace.dir;
    dir.create_dir_all(to.folder())?;
    let (source, target) = (dir.open_dir(from.folder())?, dir.open_dir(to.folder())?);
    beneath::rename_without_replacing(&source, from.file_name().as_ref(), &target, to.file_name().as_ref())
}

pub fn delete(args: OnePath, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let place = workspace.entry(&args.path)?;
    workspace.require(&place)?;
    Ok(json!({ "deleted": place.shown(), "kept_at": workspace.discard(&place)? }))
}
