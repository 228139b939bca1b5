//! `files.read` and `files.query`, and the text of a file for a search.

use std::time::{Duration, Instant};

use sayso_policy::gate::is_hidden;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::text::decode;
use super::walk::Entry;
use super::workspace::{Place, Workspace};
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};
use crate::documents::{Format, Task, extension, worker};

/// Of a file that is searched, queried, or read as a document or in part.
const MAX_OPENED: usize = 64 << 20;
const MAX_JOINED: usize = 8;

#[derive(Deserialize)]
pub struct Read {
    path: String,
    from_line: Option<i64>,
    to_line: Option<i64>,
    #[serde(default)]
    plain: bool,
    encoding: Option<String>,
}

pub fn read(args: Read, workspace: &Workspace, given_up: &CancellationToken) -> Result<Value, String> {
    let (place, name) = (workspace.follow(&args.path)?, &args.path);
    let bytes = workspace.read_as(&place, args.encoding.as_deref())?;
    let is_page = args.plain && ["html", "htm", "xhtml"].contains(&extension(&place.path).as_str());
    let text = match Format::of(&place.path, &bytes).or(is_page.then_some(Format::Html)) {
        Some(format) => document(format, name, &bytes, worker::TIMEOUT, given_up)?,
        None => decode(&bytes, None).map_err(|why| format!("`{name}` {why}"))?,
    };
    let text = match (args.from_line, args.to_line) {
        (None, None) => text,
        (from, to) => lines(&text, from.unwrap_or(1), to.unwrap_or(-1)).map_err(|why| format!("`{name}` {why}"))?,
    };
    if text.len() > MAX_RESULT {
        let cure = "read fewer lines with `from_line` and `to_line`, or use `files.search`";
        return Err(format!("`{name}` is larger than {MAX_RESULT_TEXT}; {cure}"));
    }
    Ok(text.into())
}

/// Lines count from 1, or back from -1, and both ends are included.
fn lines(text: &str, from: i64, to: i64) -> Result<String, String> {
    let count = text.lines().count();
    let number = |line: i64| {
        let distance = usize::try_from(line.unsigned_abs()).unwrap_or(usize::MAX);
        if line < 0 { (count + 1).saturating_sub(distance) } else { distance }
    };
    let (first, last) = (number(from).max(1), number(to));
    if first > count.max(1) {
        return Err(format!("ends at line {count}"));
    } else if last < first && count > 0 {
        return Err(format!(
            "has {count} lines, and none from {first} to {last}; `to_line` is the number of the last one"
        ));
    }
    Ok(text.split_inclusive('\n').take(last).skip(first - 1).collect())
}

fn document(
    format: Format,
    name: &str,
    bytes: &[u8],
    limit: Duration,
    given_up: &CancellationToken,
) -> Result<String, String> {
    Ok(worker::run(Task::Text(format), &[(name, bytes)], limit, given_up)?.as_str().unwrap_or_default().into())
}

#[derive(Deserialize)]
pub struct Query {
    path: Paths,
    sql: Option<String>,
    encoding: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    One(String),
    Several(Vec<String>),
}

pub fn query(args: Query, workspace: &Workspace, given_up: &CancellationToken) -> Result<Value, String> {
    let is_a_list = matches!(args.path, Paths::Several(_));
    let names = match args.path {
        Paths::One(name) => vec![name],
        Paths::Several(names) if !(1..=MAX_JOINED).contains(&names.len()) => {
            return Err(format!("`path` must name from 1 to {MAX_JOINED} files"));
        }
        Paths::Several(names) => names,
    };
    let read = |name: &String| match workspace.follow(name)? {
        // The gate asks about a hidden file only when it is the whole of `path`.
        place if is_a_list && is_hidden(&place.shown()) => {
            Err(format!("`{name}` is hidden, and cannot be in a list; query it alone"))
        }
        place => workspace.read_as(&place, args.encoding.as_deref()),
    };
    let contents = names.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<_> = names.iter().zip(&contents).map(|(name, bytes)| (name.as_str(), &bytes[..])).collect();
    worker::run(Task::Query(args.sql.filter(|it| !it.trim().is_empty())), &files, worker::TIMEOUT, given_up)
}

impl Workspace {
    /// A file's bytes, as UTF-8 if it is text in another `encoding`.
    fn read_as(&self, place: &Place, encoding: Option<&str>) -> Result<Vec<u8>, String> {
        // The gate has judged the path, but a link may have changed since.
        if self.screen.hides_text(&place.shown()) {
            return Err(format!("the rules keep `{}` from being read", place.name));
        }
        let too_large = || format!("`{}` is larger than {} MiB; use `shell.run`", place.name, MAX_OPENED >> 20);
        let bytes = self.read_up_to(place, MAX_OPENED)?.ok_or_else(too_large)?;
        match encoding.filter(|_| Format::of(&place.path, &bytes).is_none()) {
            Some(_) => {
                decode(&bytes, encoding).map(String::into_bytes).map_err(|why| format!("`{}` {why}", place.name))
            }
            None => Ok(bytes),
        }
    }

    /// The text of a file or a document, and none of a binary file. A document is read only until `deadline`.
    pub(super) fn searchable(
        &self,
        entry: &Entry,
        encoding: Option<&str>,
        deadline: Instant,
        given_up: &CancellationToken,
    ) -> Result<String, String> {
        let name = entry.path.display().to_string();
        if self.screen.hides_text(&entry.name()) {
            return Err("files that the rules keep from being read were left out".into());
        }
        let bytes = self.read_as(&Place { name: &name, path: entry.path.clone() }, None)?;
        match (Format::of(&entry.path, &bytes), deadline.checked_duration_since(Instant::now())) {
            (Some(format), Some(left)) => document(format, &name, &bytes, left + Duration::from_secs(1), given_up),
            (Some(_), None) => Err(format!("there was no time for documents such as `{name}`; name a smaller folder")),
            (None, _) => match decode(&bytes, None).or_else(|_| decode(&bytes, encoding)) {
                Err(_) if bytes.contains(&0) => Ok(String::new()),
                text => text.map_err(|why| format!("`{name}` {why}")),
            },
        }
    }
}
