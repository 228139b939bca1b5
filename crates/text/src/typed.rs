//! Undoes what a phone's keyboard does to a request. What stands in quotation marks keeps its exact characters.

use super::{is_invisible, plain};

/// The marks that open a quotation, those that may close it, and the straight mark that stands for both.
const QUOTES: [(&str, &str, char); 7] = [
    ("`", "`", '`'),
    ("\"“”„＂", "\"”“＂", '"'),
    ("'‘’‚＇", "'’‘＇", '\''),
    ("«", "»", '"'),
    ("»", "«", '"'),
    ("「", "」", '"'),
    ("『", "』", '"'),
];

/// `typed` with straight quotation marks, plain spaces and ASCII in place of full-width forms. A word in a script
/// that uses such forms itself is left as it is.
pub fn sentence(typed: &str) -> String {
    if typed.is_ascii() {
        return typed.into();
    }
    let (mut sentence, mut rest, mut unclosed) = (String::new(), typed, Vec::new());
    while let Some(first) = rest.chars().next() {
        let kind = QUOTES.iter().position(|(opening, ..)| opening.contains(first)).filter(|it| !unclosed.contains(it));
        let length = if first.is_whitespace() {
            sentence.push(if first.is_ascii() { first } else { ' ' });
            first.len_utf8()
        } else if let Some((inner, length, mark)) = kind.and_then(|kind| quotation(rest, kind)) {
            match mark {
                '"' | '\'' if !inner.contains(mark) => sentence.push_str(&format!("{mark}{inner}{mark}")),
                '"' if !first.is_ascii() => sentence.push_str(&format!("“{inner}”")),
                _ => sentence.push_str(rest.split_at(length).0),
            }
            length
        } else {
            // Looking for its end again at each such mark would take quadratic time.
            unclosed.extend(kind);
            let word = rest.split_at(word_end(rest)).0;
            push_word(&mut sentence, word, rest.split_at(word.len()).1);
            word.len()
        };
        rest = rest.split_at(length).1;
    }
    sentence
}

/// The content of the quotation that `text` opens with, its length with its marks, and its straight mark.
fn quotation(text: &str, kind: usize) -> Option<(&str, usize, char)> {
    let (_, closing, mark) = *QUOTES.get(kind)?;
    let mut chars = text.char_indices().peekable();
    let (_, open) = chars.next()?;
    if mark == '`' {
        let fence = if text.starts_with("```") { "```" } else { "`" };
        let (inner, after) = text.strip_prefix(fence)?.split_once(fence)?;
        return Some((inner, text.len() - after.len(), mark));
    }
    let (mut before, mut depth) = (open, 0_usize);
    while let Some((at, c)) = chars.next() {
        let after = chars.peek().map(|(_, next)| *next);
        if open == '“' && c == '“' && before.is_whitespace() {
            depth += 1;
        } else if c == '”' && depth > 0 {
            depth -= 1;
        } else if closing.contains(c) && c.is_ascii() == open.is_ascii() && !after.is_some_and(char::is_alphanumeric) {
            return Some((text.get(open.len_utf8()..at)?, at + c.len_utf8(), mark));
        }
        before = c;
    }
    None
}

/// A word ends at a space, or where a quotation may open in it, as in `title=“Hi”`.
fn word_end(text: &str) -> usize {
    let opens = |before: char, c: char| {
        ("=:,([{".contains(plain(before)) || is_invisible(before)) && QUOTES.iter().any(|it| it.0.contains(c))
    };
    let mut pairs = text.chars().zip(text.char_indices().skip(1));
    pairs.find(|(before, (_, c))| c.is_whitespace() || opens(*before, *c)).map_or(text.len(), |(_, (at, _))| at)
}

fn push_word(sentence: &mut String, word: &str, rest: &str) {
    let is_wide = |c: char| ('\u{ff01}'..='\u{ff5e}').contains(&c);
    if word.contains(|c: char| c.is_alphabetic() && c >= '\u{370}' && !is_wide(c)) {
        return sentence.push_str(word);
    }
    // A phone makes a dash of the two hyphens that begin an option.
    let option = word.strip_prefix('—').filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase()));
    let option = option.filter(|_| sentence.ends_with(' '));
    sentence.push_str(if option.is_some() { "--" } else { "" });
    let (word, is_address) = (option.unwrap_or(word), word.contains("//") || word.contains("／／"));
    for (at, c) in word.char_indices().filter(|(_, c)| !is_invisible(*c)) {
        let next = word.split_at(at + c.len_utf8()).1.chars().chain(rest.chars()).next().map_or(' ', plain);
        let is_in_number = next.is_ascii_digit() && (is_address || sentence.ends_with(|c: char| c.is_ascii_digit()));
        sentence.push(match c {
            '。' => '.',
            '、' => ',',
            _ if is_wide(c) => plain(c),
            _ => c,
        });
        // These marks have the space after them built in.
        if "，、；：！？。".contains(c) && !is_in_number && !next.is_whitespace() && !"/,;:!?.)".contains(next) {
            sentence.push(' ');
        }
    }
}

/// `json` with straight quotes around its texts, and plain characters between them.
pub fn straightened(json: &str) -> String {
    let (mut straight, mut rest) = (String::new(), json);
    while let Some(first) = rest.chars().next() {
        let curly = QUOTES.iter().position(|(opening, ..)| !first.is_ascii() && opening.contains(first));
        let length = if let Some((inner, length, _)) = curly.and_then(|kind| quotation(rest, kind)) {
            straight.push_str(&format!("\"{}\"", inner.replace("\\\"", "\"").replace('"', "\\\"")));
            length
        } else if curly.is_some() || first == '"' || first == '\'' {
            let mut escaped = false;
            let mut closes = |c: char| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = c == '\\';
                    c == first
                }
            };
            let end = rest.char_indices().skip(1).find(|(_, c)| closes(*c));
            let length = end.filter(|_| curly.is_none()).map_or(rest.len(), |(at, c)| at + c.len_utf8());
            straight.push_str(rest.split_at(length).0);
            length
        } else {
            straight.extend((!is_invisible(first)).then(|| plain(first)));
            first.len_utf8()
        };
        rest = rest.split_at(length).1;
    }
    straight
}
