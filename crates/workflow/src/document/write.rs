//! Writes YAML for people to read and edit.

use std::fmt::Write;

use serde_json::Value;

use super::scalar;

/// Lists and maps of scalars stay on one line up to this many bytes.
const INLINE_BYTES: usize = 60;
/// YAML limits the length of a key that is not introduced by `?`.
const SIMPLE_KEY_BYTES: usize = 1000;

/// YAML that reads back as exactly `value`.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    if is_nested(value) {
        nested(&mut out, value, 0);
    } else {
        out = atom(value, false) + "\n";
    }
    out
}

fn is_nested(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty()) || value.as_object().is_some_and(|map| !map.is_empty())
}

/// Writes a list or a map, whose first line is already indented.
fn nested(out: &mut String, value: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        out.push_str(if index == 0 { "" } else { &margin });
        if is_nested(item) {
            out.push_str("- ");
            nested(out, item, indent + 2);
        } else {
            out.push('-');
            inner(out, item, indent + 2);
        }
    }
    for (index, (key, item)) in value.as_object().into_iter().flatten().enumerate() {
        out.push_str(if index == 0 { "" } else { &margin });
        let _ = match string(key, false) {
            key if key.len() > SIMPLE_KEY_BYTES => write!(out, "? {key}\n{margin}:"),
            key => write!(out, "{key}:"),
        };
        inner(out, item, indent + 2);
    }
}

/// Writes what follows a key or a dash, through the end of its last line.
fn inner(out: &mut String, value: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    if let Some(text) = value.as_str().filter(|text| suits_block(text)) {
        out.push_str(if text.ends_with('\n') { " |\n" } else { " |-\n" });
        for line in text.lines() {
            let _ = writeln!(out, "{}{line}", if line.is_empty() { "" } else { &margin });
        }
    } else if let Some(line) = inline(value) {
        let _ = writeln!(out, " {line}");
    } else {
        let _ = write!(out, "\n{margin}");
        nested(out, value, indent);
    }
}

fn inline(value: &Value) -> Option<String> {
    let flat = |item: &Value| {
        let multiline = item.as_str().is_some_and(|text| text.contains('\n'));
        (!is_nested(item) && !multiline).then(|| atom(item, true))
    };
    let line = match value {
        _ if !is_nested(value) => return Some(atom(value, false)),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, item)| Some(format!("{}: {}", string(key, true), flat(item)?)));
            format!("{{ {} }}", fields.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => format!("[{}]", value.as_array()?.iter().map(flat).collect::<Option<Vec<_>>>()?.join(", ")),
    };
    (line.len() <= INLINE_BYTES).then_some(line)
}

fn atom(value: &Value, in_brackets: bool) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| string(text, in_brackets))
}

/// Editors trim the ends of lines, so text that has spaces there is quoted instead.
fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with([' ', '\t']))
        && text.chars().all(|c| c == '\n' || c == '\t' || !needs_escape(c))
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn string(text: &str, in_brackets: bool) -> String {
    let ambiguous = !scalar::untyped(text).is_string() || scalar::flag(text).is_some();
    let plain = !ambiguous
        && text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '_')
        && !text.ends_with(|c: char| c.is_whitespace() || c == ':')
        && ![": ", " #", "${{"].iter().any(|mark| text.contains(mark))
        && !text.contains(|c| needs_escape(c) || (in_brackets && ",[]{}:?".contains(c)));
    if plain {
        return text.into();
    }
    if text.contains(['"', '\\']) && !text.contains(|c| c == '\'' || needs_escape(c)) {
        return format!("'{text}'");
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' | '\n' | '\t' | '\r' => write!(quoted, "{}", c.escape_default()),
            _ if needs_escape(c) => write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + "\""
}
