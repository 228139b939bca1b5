//! `files.write`, `files.edit`, `files.move`, `files.copy` and `files.delete`. None of them loses content.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, OpenOptions};
use parking_lot::Mutex;
use sayso_core::gate::is_hidden;
use sayso_core::show::clip;
use sayso_unix::beneath;
use serde::Deserialize;
use serde_json::{Value, json};

use super::OnePath;
use super::text::{Encoding, decode};
use super::trash::{self, Earlier};
use super::workspace::{Place, Workspace};
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};
use crate::documents::{Format, delimited, extension};

/// Changes take turns, so that two edits of one file cannot undo each other.
pub(super) static TURN: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: Content,
    #[serde(default)]
    pub(super) append: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Rows(Vec<Value>),
}

impl Write {
    /// Where it writes, what is there, and the text.
    pub(super) fn prepare(&self, workspace: &Workspace) -> Result<(Place<'_>, Option<Metadata>, String), String> {
        if self.path.ends_with('/') {
            return Err(format!("`{}` names a folder; add the name of the file", self.path));
        }
        let place = workspace.follow(&self.path)?;
        let old = workspace.find(&place)?;
        old.iter().try_for_each(|old| expect_writable(&place, old))?;
        let rows = match &self.content {
            Content::Text(text) => return Ok((place, old, text.clone())),
            Content::Rows(rows) => rows,
        };
        let before = || match old {
            Some(_) if self.append => workspace.read_whole(&place).map(|bytes| decode(&bytes).unwrap_or_default()),
            _ => Ok(String::new()),
        };
        let text = match extension(&place.path).as_str() {
            "csv" => delimited::rows_after(&before()?, rows, b',')?,
            "tsv" => delimited::rows_after(&before()?, rows, b'\t')?,
            "json" if !self.append => format!("{:#}\n", json!(rows)),
            "jsonl" | "ndjson" => rows.iter().map(|row| format!("{row}\n")).collect(),
            _ => {
                let lines: Option<String> = rows.iter().map(|row| Some(format!("{}\n", row.as_str()?))).collect();
                lines.ok_or(
                    "rows go in a `.csv`, `.tsv`, `.jsonl` or new `.json` file; otherwise give `content` as text",
                )?
            }
        };
        Ok((place, old, text))
    }
}

pub fn write(args: Write, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let (place, old, text) = args.prepare(workspace)?;
    let mut result = json!({ "path": place.shown(), "bytes_written": text.len() });
    match old {
        Some(_) if args.append => {
            result["bytes_written"] = append(&place, &text, workspace)?.into();
            result["appended"] = true.into();
        }
        Some(old) => result["old_content_kept_at"] = replace(&place, &old, text.as_bytes(), workspace)?.into(),
        None => put(&place, text.as_bytes(), None, workspace).map_err(|error| place.fault(error))?,
    }
    Ok(result)
}

fn expect_writable(place: &Place, found: &Metadata) -> Result<(), String> {
    place.expect_file(found)?;
    if found.permissions().readonly() { Err(format!("`{}` is read-only", place.name)) } else { Ok(()) }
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
        workspace.noting(place, Earlier::Shorter { before: length, after: length + bytes.len() as u64 }, || {
            file.write_all(&bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(file.set_len(length)))
        })?;
        Ok(bytes.len())
    };
    add().map_err(|error| place.fault(error))
}

/// Replaces a file, and says where its old content is kept.
fn replace(place: &Place, old: &Metadata, bytes: &[u8], workspace: &Workspace) -> Result<String, String> {
    let kept = workspace.keep_copy(place)?;
    put(place, bytes, Some(old), workspace).map_err(|error| place.fault(error))?;
    Ok(kept)
}

/// Writes beside the file and renames, so that a reader or a crash sees all of the old content or all of the new.
fn put(place: &Place, bytes: &[u8], old: Option<&Metadata>, workspace: &Workspace) -> io::Result<()> {
    workspace.dir.create_dir_all(place.folder())?;
    let folder = workspace.dir.open_dir(place.folder())?;
    let draft = draft_name();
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
    pub(super) old: String,
    pub(super) new: String,
    #[serde(default)]
    all: bool,
}

impl Edit {
    /// The file, its new content, and the number of replacements.
    pub(super) fn prepare(&self, workspace: &Workspace) -> Result<(Place<'_>, Vec<u8>, usize), String> {
        let (name, mut old, mut new) = (&self.path, self.old.clone(), self.new.clone());
        let place = workspace.follow(name)?;
        expect_writable(&place, &workspace.require(&place)?)?;
        let bytes = workspace.read_up_to(&place, MAX_RESULT)?;
        let bytes = bytes.ok_or_else(|| format!("`{name}` is larger than {MAX_RESULT_TEXT}; use `shell.run`"))?;
        let text = decode(&bytes).filter(|_| Format::of(&place.path, &bytes).is_none());
        let text = text.ok_or_else(|| format!("`{name}` is a binary file, not text, so it cannot be edited"))?;
        let Some(mark) = bytes.strip_suffix(Encoding::split(&bytes).0.encode(&text).as_slice()) else {
            return Err(format!("`{name}` is neither UTF-8 nor UTF-16, so an edit would damage it"));
        };
        if !text.contains(&old) && text.contains("\r\n") {
            [old, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        let (count, shown) = (text.matches(&old).count(), clip(&old, 80));
        let quote = |lead: &str| match closest_lines(&text, &old) {
            lines if lines.is_empty() || is_hidden(name) => String::new(),
            lines => format!("{lead} `{}`", lines.join("`, `")),
        };
        if count == 0 {
            return Err(format!(
                "`{name}` does not contain `{shown}`{}",
                quote("; copy `old` from the closest lines:")
            ));
        } else if count > 1 && !self.all {
            let cure = "give more of the text around it, or set `all`";
            return Err(format!("`{name}` contains `{shown}` {count} times; {cure}{}", quote(". It is in")));
        } else if count.saturating_mul(new.len()) > 16 * MAX_RESULT {
            return Err(format!("the edit would make `{name}` too large"));
        }
        Ok((place, [mark, &Encoding::split(mark).0.encode(&text.replace(&old, &new))].concat(), count))
    }
}

/// Up to three lines that hold the start of `wanted`, or else that have the most pairs of letters in common with it.
fn closest_lines(text: &str, wanted: &str) -> Vec<String> {
    let wanted = wanted.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let shown = |line: &str| clip(line.trim(), 160);
    let holding: Vec<_> = text.lines().filter(|line| line.contains(wanted)).take(3).map(shown).collect();
    if !holding.is_empty() {
        return holding;
    }
    let wanted = clip(wanted, 160).to_lowercase();
    let score = |line: &str| match line.to_lowercase() {
        line if line.contains(&wanted) => 1.0,
        line => strsim::sorensen_dice(&clip(&line, 400), &wanted),
    };
    let mut scored: Vec<_> = text.lines().map(|line| (score(line), line)).filter(|(score, _)| *score >= 0.3).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, line)| shown(line)).collect()
}

pub fn edit(args: Edit, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let (place, edited, count) = args.prepare(workspace)?;
    let kept = replace(&place, &workspace.require(&place)?, &edited, workspace)?;
    Ok(json!({ "path": place.shown(), "replacements": count, "old_content_kept_at": kept }))
}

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
        let is_folder =
            self.to.ends_with('/') || workspace.find(&workspace.follow(&self.to)?)?.is_some_and(|to| to.is_dir());
        let name =
            if is_folder { Path::new(&self.to).join(from.file_name()).display().to_string() } else { self.to.clone() };
        let to = workspace.entry(&name)?;
        if to.path != from.path && to.path.starts_with(&from.path) {
            return Err(format!("`{source}` cannot be {done} into itself"));
        } else if workspace.find(&to)?.is_some() {
            return Err(format!("`{name}` exists already; choose another name, or delete it first"));
        }
        Ok([from.path, to.path])
    }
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

fn draft_name() -> String {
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
