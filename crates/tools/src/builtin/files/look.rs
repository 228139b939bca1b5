//! `files.list` and `files.search`.

use std::cmp::Reverse;
use std::time::Instant;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::RegexBuilder;
use sayso_text::show::clip;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::walk::{Entry, Found};
use super::workspace::Workspace;
use crate::documents::worker;

/// Of a matching line, in characters.
const MAX_LINE: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct List {
    path: Option<String>,
    pattern: Option<String>,
    recursive: bool,
    sort: Order,
    reverse: bool,
    only: Option<Only>,
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Name,
    Size,
    Modified,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Only {
    Files,
    Folders,
}

pub fn list(args: List, workspace: &Workspace, zone: &TimeZone, given_up: &CancellationToken) -> Result<Value, String> {
    let start = workspace.follow(args.path.as_deref().unwrap_or("."))?;
    let Found { mut entries, mut incomplete } =
        workspace.walk(&start, args.pattern.as_deref(), args.recursive, given_up)?;
    match args.only {
        Some(Only::Files) => entries.retain(|entry| entry.metadata.is_file()),
        Some(Only::Folders) => entries.retain(|entry| entry.metadata.is_dir()),
        None => {}
    }
    match args.sort {
        Order::Name => {}
        Order::Size => entries.sort_by_key(|entry| Reverse(size(entry))),
        Order::Modified => entries.sort_by_key(|entry| Reverse(modified(entry))),
    }
    if args.reverse {
        entries.reverse();
    }
    let limit = args.limit.unwrap_or(1000);
    if args.limit.is_none() && entries.len() > limit {
        incomplete = Some(format!("these are {limit} of {} entries; raise `limit` for more", entries.len()));
    }
    let describe = |entry: &Entry| {
        json!({
            "name": entry.path.file_name().unwrap_or_default().to_string_lossy(),
            "path": entry.path.to_string_lossy(),
            "kind": kind(entry),
            "size": size(entry),
            "modified": modified(entry).to_zoned_datetime(zone.clone()).strftime("%FT%T%:z").to_string(),
        })
    };
    Ok(report("entries", entries.iter().take(limit).map(describe).collect(), incomplete))
}

fn kind(entry: &Entry) -> &'static str {
    match &entry.metadata {
        found if found.is_file() => "file",
        found if found.is_dir() => "folder",
        found if found.is_symlink() => "link",
        _ => "other",
    }
}

fn size(entry: &Entry) -> u64 {
    if entry.metadata.is_file() { entry.metadata.len() } else { 0 }
}

pub(super) fn modified(entry: &Entry) -> Timestamp {
    entry.metadata.modified().ok().and_then(|time| time.into_std().try_into().ok()).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Search {
    query: String,
    path: Option<String>,
    pattern: Option<String>,
    #[serde(default)]
    regex: bool,
    limit: Option<usize>,
    encoding: Option<String>,
}

pub fn search(args: Search, workspace: &Workspace, given_up: &CancellationToken) -> Result<Value, String> {
    let source = if args.regex { args.query.clone() } else { regex::escape(&args.query) };
    let query = RegexBuilder::new(&source).case_insensitive(true).build();
    let query = query.map_err(|error| format!("`{}` cannot be searched for: {error}", args.query))?;
    let start = workspace.follow(args.path.as_deref().unwrap_or("."))?;
    let Found { entries, mut incomplete } = workspace.walk(&start, args.pattern.as_deref(), true, given_up)?;

    let limit = args.limit.unwrap_or(200);
    let (mut matches, deadline) = (Vec::new(), Instant::now() + worker::TIMEOUT);
    'search: for entry in entries.into_iter().filter(|entry| entry.metadata.is_file()) {
        if given_up.is_cancelled() {
            return Err("the search was given up".into());
        }
        let name = entry.path.display().to_string();
        let text = workspace
            .searchable(&entry, args.encoding.as_deref(), deadline, given_up)
            .map_err(|why| incomplete = Some(why));
        for (line, number) in text.unwrap_or_default().lines().zip(1..) {
            let Some(found) = query.find(line) else { continue };
            if matches.len() == limit {
                incomplete = Some(format!("these are the first {limit} matches; raise `limit` for more"));
                break 'search;
            }
            matches.push(json!({ "path": name, "line": number, "text": excerpt(line, found.start()) }));
        }
    }
    Ok(report("matches", matches, incomplete))
}

/// The line, or of a long one the part around byte `at`.
fn excerpt(line: &str, at: usize) -> String {
    let from = if line.len() > MAX_LINE { line.floor_char_boundary(at.saturating_sub(MAX_LINE / 3)) } else { 0 };
    let rest = clip(line.get(from..).unwrap_or(line).trim(), MAX_LINE);
    if from > 0 { format!("…{rest}") } else { rest }
}

pub(super) fn report(key: &str, items: Vec<Value>, incomplete: Option<String>) -> Value {
    let note = incomplete.map(|reason| ("incomplete", Value::from(reason)));
    [(key, Value::from(items))].into_iter().chain(note).collect()
}
