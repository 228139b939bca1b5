//! Text as people save and type it.

mod typed;

use encoding_rs::UTF_8;

pub use sayso_text::{folded, is_emoji};
pub(crate) use sayso_text::{is_invisible, plain};
pub use typed::sentence;
pub(crate) use typed::straightened;

/// Bytes that are not text in an encoding that Sayso reads.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid {encoding} text; save the file as UTF-8")]
pub struct DecodeError {
    pub line: usize,
    pub encoding: &'static str,
}

/// Reads UTF-8, or the encoding that a byte-order mark names. Every line ending becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    if malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(DecodeError { line: before.matches('\n').count() + 1, encoding: encoding.name() });
    }
    Ok(normalise(&text))
}

/// `text` without a byte-order mark, and with `\n` for every line ending.
pub fn normalise(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// `a`, `a and b`, `a, b and c`, with `last` before the last item.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>, last: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(item) if items.is_empty() => item,
        Some(item) => format!("{} {last} {item}", items.join(", ")),
        None => String::new(),
    }
}

/// Input as a message cites it: short, on one line, in backticks.
pub(crate) fn cited(text: &str) -> String {
    format!("`{}`", crate::show::line(&crate::show::clip(text, 80)))
}
