//! `files.write` and `files.edit`. Neither loses content, or changes how a file is written.

use std::io::{self, Write as _};

use cap_std::fs::{Metadata, OpenOptions};
use sayso_policy::gate::is_hidden;
use sayso_text::show::clip;
use sayso_unix::beneath;
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{TURN, draft_name};
use super::text::{Style, decode};
use super::trash::Earlier;
use super::workspace::{Place, Workspace};
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};
use crate::documents::{Format, delimited, extension};

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: Content,
    #[serde(default)]
    pub(super) append: bool,
    encoding: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Rows(Vec<Value>),
}

/// A change to a file's content that is ready to be made.
pub(super) struct Prepared<'a> {
    pub place: Place<'a>,
    pub old: Option<Metadata>,
    /// What the file says, if it is text and not too large.
    pub before: Option<String>,
    /// All of its new text, or what is added.
    pub text: String,
    bytes: Vec<u8>,
}

impl Write {
    pub(super) fn prepare(&self, workspace: &Workspace) -> Result<Prepared<'_>, String> {
        if self.path.ends_with('/') {
            return Err(format!("`{}` names a folder; add the name of the file", self.path));
        }
        let (place, encoding) = (workspace.follow(&self.path)?, self.encoding.as_deref());
        let (old, fault) = (workspace.find(&place)?, |why| format!("`{}` {why}", self.path));
        old.iter().try_for_each(|old| expect_writable(&place, old))?;
        let mut start = old.as_ref().map_or(Ok(Vec::new()), |_| workspace.read_start(&place, MAX_RESULT))?;
        let is_whole = start.len() < MAX_RESULT;
        // Of a large file, the whole lines at its start show how it is written.
        let end = start
            .iter()
            .rposition(|byte| *byte == b'\n')
            .filter(|_| !is_whole)
            .map(|at| at + 1 + usize::from(start[0] == 0xff));
        start.truncate(end.unwrap_or(start.len()));
        let before = decode(&start, encoding);
        let known = if self.append { before.clone().map_err(fault)? } else { before.clone().unwrap_or_default() };
        let style = Style::of(if before.is_ok() { &start } else { &[] }, &known, encoding).map_err(fault)?;
        let mut text = style.lines(&self.text(if self.append { &known } else { "" }, &place)?);
        if self.append && !known.is_empty() && !text.is_empty() && !text.starts_with(['\r', '\n']) {
            let newline = style.encode("\n").map_err(fault)?;
            text.insert_str(
                0,
                &if ends_with(&place, &newline, workspace)? { String::new() } else { style.lines("\n") },
            );
        }
        let has_mark = self.append || text.starts_with('\u{feff}');
        let mut bytes = style.encode(&text).map_err(fault)?;
        if !has_mark {
            bytes.splice(..0, style.mark.iter().copied());
        }
        Ok(Prepared { place, old, before: before.ok().filter(|_| is_whole), text, bytes })
    }

    /// The content, to follow `before`.
    fn text(&self, before: &str, place: &Place) -> Result<String, String> {
        let rows = match &self.content {
            Content::Text(text) => return Ok(text.clone()),
            Content::Rows(rows) => rows,
        };
        match extension(&place.path).as_str() {
            "csv" => delimited::rows_after(before, rows, b','),
            "tsv" => delimited::rows_after(before, rows, b'\t'),
            "json" if !self.append => Ok(format!("{:#}\n", json!(rows))),
            "jsonl" | "ndjson" => Ok(rows.iter().map(|row| format!("{row}\n")).collect()),
            _ => {
                let lines: Option<String> = rows.iter().map(|row| Some(format!("{}\n", row.as_str()?))).collect();
                lines.ok_or(
                    "rows go in a `.csv`, `.tsv`, `.jsonl` or new `.json` file; otherwise give `content` as text"
                        .into(),
                )
            }
        }
    }
}

pub fn write(args: Write, workspace: &Workspace) -> Result<Value, String> {
    let _turn = TURN.lock();
    let Prepared { place, old, bytes, .. } = args.prepare(workspace)?;
    let mut result = json!({ "path": place.shown(), "bytes_written": bytes.len() });
    match old {
        Some(_) if args.append => {
            append(&place, &bytes, workspace)?;
            result["appended"] = true.into();
        }
        Some(old) => result["old_content_kept_at"] = replace(&place, &old, &bytes, workspace)?.into(),
        None => put(&place, &bytes, None, workspace).map_err(|error| place.fault(error))?,
    }
    Ok(result)
}

fn expect_writable(place: &Place, found: &Metadata) -> Result<(), String> {
    place.expect_file(found)?;
    if found.permissions().readonly() { Err(format!("`{}` is read-only", place.name)) } else { Ok(()) }
}

fn ends_with(place: &Place, bytes: &[u8], workspace: &Workspace) -> Result<bool, String> {
    let (file, mut last) = (workspace.open_file(place, OpenOptions::new().read(true))?, bytes.to_vec());
    let read = file
        .metadata()
        .and_then(|it| beneath::read_exact_at(&file, &mut last, it.len().saturating_sub(bytes.len() as u64)));
    read.map(|()| last == bytes).map_err(|error| place.fault(error))
}

fn append(place: &Place, bytes: &[u8], workspace: &Workspace) -> Result<(), String> {
    let mut file = workspace.open_file(place, OpenOptions::new().append(true))?;
    let before = file.metadata().map_err(|error| place.fault(error))?.len();
    let add = || file.write_all(bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(file.set_len(before)));
    workspace
        .noting(place, Earlier::Shorter { before, after: before + bytes.len() as u64 }, add)
        .map_err(|error| place.fault(error))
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
    encoding: Option<String>,
}

impl Edit {
    /// With the number of replacements.
    pub(super) fn prepare(&self, workspace: &Workspace) -> Result<(Prepared<'_>, usize), String> {
        let (name, encoding) = (&self.path, self.encoding.as_deref());
        let (place, fault) = (workspace.follow(name)?, |why| format!("`{name}` {why}"));
        let found = workspace.require(&place)?;
        expect_writable(&place, &found)?;
        let bytes = workspace.read_up_to(&place, MAX_RESULT)?;
        let bytes = bytes.ok_or_else(|| format!("`{name}` is larger than {MAX_RESULT_TEXT}; use `shell.run`"))?;
        if Format::of(&place.path, &bytes).is_some() {
            return Err(format!("`{name}` is a binary file, not text, so it cannot be edited"));
        }
        let text = decode(&bytes, encoding).map_err(fault)?;
        let style = Style::of(&bytes, &text, encoding).map_err(fault)?;
        // In a file of mixed endings, the text may be there only as it was given.
        let (old, new) = match style.lines(&self.old) {
            old if text.contains(&old) => (old, style.lines(&self.new)),
            _ => (self.old.clone(), self.new.clone()),
        };
        let (count, shown) = (text.matches(&old).count(), clip(&old, 80));
        let is_secret = is_hidden(name) || !workspace.may_quote || workspace.screen.hides_text(&place.shown());
        let quote = |lead: &str| match closest_lines(&text, &old) {
            lines if lines.is_empty() || is_secret => String::new(),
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
        let edited = text.replace(&old, &new);
        let bytes = [style.mark, &style.encode(&edited).map_err(fault)?].concat();
        Ok((Prepared { place, old: Some(found), before: Some(text), text: edited, bytes }, count))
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
    let (Prepared { place, bytes, .. }, count) = args.prepare(workspace)?;
    let kept = replace(&place, &workspace.require(&place)?, &bytes, workspace)?;
    Ok(json!({ "path": place.shown(), "replacements": count, "old_content_kept_at": kept }))
}
