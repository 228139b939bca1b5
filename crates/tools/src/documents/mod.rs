//! Reads documents and tables. Their parsers meet files from anywhere, so they run in a [worker] process.

mod date;
pub(crate) mod delimited;
mod functions;
mod json;
mod number;
mod pdf;
mod sheets;
mod sql;
mod table;
mod word;
pub(crate) mod worker;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::builtin::decode;

/// Of the text of one document, in bytes.
const MAX_TEXT: usize = 16 << 20;
/// Of all that is in a DOCX, XLSX or ODS file, in bytes.
const MAX_UNPACKED: u64 = 512 << 20;
const LOCKED: &str = "it is protected by a password; save a copy without one";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Format {
    Pdf,
    Word,
    Sheets,
    Html,
}

impl Format {
    /// The kind of document that a file is, if it is not one that is edited as text.
    pub fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        match extension(path).as_str() {
            "pdf" => Some(Self::Pdf),
            "docx" | "docm" => Some(Self::Word),
            "xlsx" | "xlsm" | "xlsb" | "ods" => Some(Self::Sheets),
            // Many programs give this name to delimited text.
            "xls" if bytes.is_empty() || bytes.contains(&0) && decode(bytes, None).is_err() => Some(Self::Sheets),
            _ => bytes.starts_with(b"%PDF-").then_some(Self::Pdf),
        }
    }
}

/// The text of a file that is in no workspace, such as one that was sent in a chat. It is read as `files.read` would.
pub async fn read_document(name: String, bytes: Vec<u8>) -> Result<String, String> {
    let read = move || match Format::of(name.as_ref(), &bytes) {
        Some(format) => {
            let text = worker::run(Task::Text(format), &[(&name, &bytes)], worker::TIMEOUT, &Default::default())?;
            Ok(text.as_str().unwrap_or_default().into())
        }
        None => decode(&bytes, None).map_err(|why| format!("`{name}` {why}")),
    };
    tokio::task::spawn_blocking(read).await.map_err(|error| format!("the reading broke off: {error}"))?
}

/// In lowercase, and empty if there is none.
pub(crate) fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What a worker is to do with its files.
#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    Text(Format),
    Query(Option<String>),
}

/// A file's path and content.
pub(crate) type Source<'a> = (&'a str, &'a [u8]);

fn perform(task: Task, files: &[Source]) -> Result<Value, String> {
    let unreadable = |name: &str, why: String| format!("`{name}` cannot be read: {why}");
    match (task, files) {
        (Task::Text(format), [(name, bytes)]) => {
            text(format, bytes).map(Value::from).map_err(|why| unreadable(name, why))
        }
        (Task::Text(_), _) => Err("one document is read at a time".into()),
        (Task::Query(sql), _) => {
            let read = files.iter().map(|(name, bytes)| table::read(name, bytes).map_err(|why| unreadable(name, why)));
            sql::answer(read.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect(), sql.as_deref())
        }
    }
}

fn text(format: Format, bytes: &[u8]) -> Result<String, String> {
    let text = match format {
        Format::Pdf => pdf::text(bytes)?,
        Format::Word => word::text(bytes)?,
        Format::Sheets => sheets::text(bytes)?,
        Format::Html => page(&decode(bytes, None).map_err(|why| format!("it {why}"))?)?,
    };
    if text.len() > MAX_TEXT {
        return Err(format!("it holds more than {} MiB of text", MAX_TEXT >> 20));
    }
    Ok(text)
}

/// HTML as Markdown, but with no backslashes added to what the page says.
fn page(source: &str) -> Result<String, String> {
    let unseen = vec!["script", "style", "template", "svg"];
    let marked = htmd::HtmlToMarkdown::builder().skip_tags(unseen).build().convert(source).map_err(damaged)?;
    let escape_or_code = regex::Regex::new(r"\\([[:punct:]])|(`+[^`]*`+)").map_err(damaged)?;
    Ok(escape_or_code.replace_all(&marked, "$1$2").into())
}

fn damaged(error: impl std::fmt::Display) -> String {
    let detail = sayso_text::show::clip(&error.to_string(), 100);
    format!("it is damaged, or not what its name says ({detail}); get another copy")
}

/// Refuses an office file that is encrypted, or that says it unpacks to too much. One that lies meets the worker's limits.
fn check_package(bytes: &[u8]) -> Result<(), String> {
    let marker: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    if bytes.starts_with(b"\xd0\xcf\x11\xe0") && bytes.windows(marker.len()).any(|it| it == marker) {
        return Err(LOCKED.into());
    }
    let size = zip::ZipArchive::new(std::io::Cursor::new(bytes)).ok().and_then(|it| it.decompressed_size());
    match size {
        Some(size) if size > MAX_UNPACKED.into() => Err(format!("it unpacks to more than {} MiB", MAX_UNPACKED >> 20)),
        _ => Ok(()),
    }
}
