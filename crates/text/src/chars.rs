//! Characters as people type them, and the smallest helpers for words.

/// Whether `c` takes no room and means nothing in a word: what copying from a page or a message leaves behind.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `c` is an emoji, or joins or modifies one.
pub fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f000}'..='\u{1faff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{231a}'..='\u{23ff}')
        || matches!(c, '\u{200d}' | '\u{fe0f}' | '\u{20e3}' | '\u{e0020}'..='\u{e007f}' | '‼' | '⁉' | '▶')
}

/// The ASCII character that a phone or a word processor replaced with `c`, or else `c` itself.
pub fn plain(c: char) -> char {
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

/// Whether `word` is one of those in `list`, which has a space or a bar between each two.
pub fn among(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| b" |".contains(byte)).any(|each| each == word.as_bytes())
}

/// The first `most` characters of `text`.
pub fn head(text: &str, most: usize) -> &str {
    text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end])
}
