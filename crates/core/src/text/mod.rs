//! Text as people save and type it.

mod typed;

use encoding_rs::UTF_8;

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

/// Whether `c` takes no room and means nothing in a word: what copying from a page or a message leaves behind.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `c` is an emoji, or joins or modifies one.
pub fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f000}'..='\u{1faff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{231a}'..='\u{23ff}')
        || matches!(c, '\u{200d}' | '\u{fe0f}' | '\u{20e3}' | '\u{e0020}'..='\u{e007f}' | '‼' | '⁉' | '▶')
}

/// The ASCII character that a phone or a word processor replaced with `c`, or else `c` itself.
pub(crate) fn plain(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '‘' | '’' => '\'',
        '“' | '”' | '„' | '«' | '»' | '「' | '」' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        '。' | '…' => '.',
        '、' => ',',
        '\n' => c,
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

/// `text` trimmed, in lower case and in plain characters, for comparing with known words.
pub fn folded(text: &str) -> String {
    let visible = text.chars().filter(|c| !is_invisible(*c));
    visible.map(plain).flat_map(char::to_lowercase).collect::<String>().trim().into()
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
