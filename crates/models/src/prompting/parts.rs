//! Cuts material that is too long for a model into parts.

/// The places to cut at, best first.
const BREAKS: [&str; 5] = ["\n\n", "\n", ". ", "。", " "];

/// `text` in parts of at most `most` bytes. Joined, they are the text.
///
/// Bytes follow tokens more closely than characters do: a Chinese character is three of them, and a token or more.
pub fn split(text: &str, most: usize) -> Vec<&str> {
    let most = most.max(char::MAX.len_utf8());
    let mut parts = Vec::new();
    let mut rest = text;
    while rest.len() > most {
        let window = &rest[..rest.floor_char_boundary(most)];
        let late_break = |mark: &&str| window.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > most / 2);
        let (part, after) = rest.split_at(BREAKS.iter().find_map(late_break).unwrap_or(window.len()));
        parts.push(part);
        rest = after;
    }
    parts.push(rest);
    parts
}
