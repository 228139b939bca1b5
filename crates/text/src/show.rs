//! Turns values from outside into text that shows what they really hold.

use std::fmt::Write;

use serde_json::Value;

/// Whether `c` would move the cursor, change the direction of text or take up no room.
fn hides(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if hides(c) && !keep(c) {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// `text` on one line, with control, invisible and direction-changing characters escaped.
pub fn line(text: &str) -> String {
    escape(text, |_| false)
}

/// Like [`line()`], but line breaks and tabs stay.
pub fn lines(text: &str) -> String {
    escape(text, |c| c == '\n' || c == '\t')
}

/// Like [`lines`], for text that nobody approves: the joiners that emoji and some scripts need stay too.
pub fn prose(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |c| matches!(c, '\n' | '\t' | '\u{200c}' | '\u{200d}'))
}

/// JSON text with the same meaning, and with those characters as escapes. A JSON writer escapes only some of them.
pub fn json(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if hides(c) && c >= '\u{7f}' {
            shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// At most `most` characters of `text`, with an ellipsis if some were cut.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The innermost error, which is the one that says what happened. Of a failed request, it does not hold the URL.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// A value as a person would read it: text as it is, objects as `key: value` lines, lists a line an item.
pub fn readable(value: &Value) -> String {
    let nested = |item: &Value| readable(item).trim_end().replace('\n', "\n  ");
    match value {
        Value::String(text) => text.clone(),
        Value::Object(fields) if !fields.is_empty() => {
            let field = |(key, item): (&String, &Value)| match nested(item) {
                text if text.contains('\n') || text.starts_with("- ") => format!("{key}:\n  {text}"),
                text => format!("{key}: {text}"),
            };
            fields.iter().map(field).collect::<Vec<_>>().join("\n")
        }
        Value::Array(items) if !items.is_empty() => {
            let item = |item: &Value| match item {
                Value::Object(fields) if fields.values().all(is_short) => readable(item).replace('\n', ", "),
                _ => nested(item),
            };
            items.iter().map(|each| format!("- {}", item(each))).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

fn is_short(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains('\n'),
        Value::Array(_) | Value::Object(_) => false,
        _ => true,
    }
}

/// `text` on new lines, each behind a bar, so that it cannot pass for Sayso's own words.
pub fn quote(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("\n{indent}│ {line}")).collect()
}
