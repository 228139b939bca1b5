//! Bytes as editors save them, read as text.

use encoding_rs::UTF_8;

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
