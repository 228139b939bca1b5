//! The bounds on JSON from outside, which are checked in one pass over its text before any value is made of it.
//!
//! A parser would round a whole number that is wider than 64 bits, and take fifty times the text's size for small
//! values. And a value that only just parses could be stored, but never read back from inside its record.

use std::ops::Range;

use sayso_text::show;
use serde_json::Value;

/// Stored values are read back by a parser that stops at 128 levels.
pub(crate) const MOST_DEPTH: usize = 100;
const MOST_VALUES: usize = 1_000_000;
/// Every whole number that is written in fewer characters fits.
const SURELY_NARROW: usize = 20;

/// Why JSON is not taken.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("it is nested more than {MOST_DEPTH} levels deep")]
    Deep,
    #[error("it holds more than a million values")]
    Dense,
    #[error("the number {} has more than 64 bits, and would lose digits; put it in quotes", show::clip(.0, 60))]
    Wide(String),
    #[error(transparent)]
    Invalid(#[from] serde_json::Error),
}

/// For JSON whose sender can be told to mend it. Its syntax is left to the parser.
pub fn check(json: &[u8]) -> Result<(), Unfit> {
    let first = wide_numbers(json, MOST_VALUES)?.into_iter().next();
    first.map_or(Ok(()), |at| Err(Unfit::Wide(String::from_utf8_lossy(&json[at]).into())))
}

/// For JSON that cannot be asked for again: a whole number that is too wide becomes the text of its digits.
pub fn read(json: impl AsRef<[u8]>) -> Result<Value, Unfit> {
    let json = json.as_ref();
    let wide = wide_numbers(json, MOST_VALUES)?;
    if wide.is_empty() {
        return Ok(serde_json::from_slice(json)?);
    }
    let (mut quoted, mut done) = (Vec::with_capacity(json.len() + 2 * wide.len()), 0);
    for at in wide {
        quoted.extend([&json[done..at.start], b"\"", &json[at.clone()], b"\""].into_iter().flatten());
        done = at.end;
    }
    quoted.extend(&json[done..]);
    Ok(serde_json::from_slice(&quoted)?)
}

/// Whether `number` is written as a whole number, and fits in no 64-bit one.
pub fn is_wide(number: &str) -> bool {
    number.len() >= SURELY_NARROW
        && number.strip_prefix('-').unwrap_or(number).bytes().all(|it| it.is_ascii_digit())
        && number.parse::<i64>().is_err()
        && number.parse::<u64>().is_err()
}

/// For JSON that is known to need far fewer values than any other may have.
pub fn has_more_values(json: &[u8], than: usize) -> bool {
    matches!(wide_numbers(json, than), Err(Unfit::Dense))
}

fn wide_numbers(json: &[u8], most_values: usize) -> Result<Vec<Range<usize>>, Unfit> {
    let (mut at, mut depth, mut values, mut wide) = (0, 0_usize, 0, Vec::new());
    while let Some(byte) = json.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                while let Some(byte) = json.get(at) {
                    at += if *byte == b'\\' { 2 } else { 1 };
                    if *byte == b'"' {
                        break;
                    }
                }
            }
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            b'-' | b'0'..=b'9' => {
                at += json[at..]
                    .iter()
                    .take_while(|it| matches!(it, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                    .count();
                wide.extend(str::from_utf8(&json[start..at]).is_ok_and(is_wide).then_some(start..at));
            }
            _ => {}
        }
        if depth > MOST_DEPTH {
            return Err(Unfit::Deep);
        }
        if values > most_values {
            return Err(Unfit::Dense);
        }
    }
    Ok(wide)
}

/// Roughly, the bytes of memory that `value` takes.
pub fn weight(value: &Value) -> usize {
    const OF_ANY: usize = 64;
    OF_ANY
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, item)| OF_ANY + key.len() + weight(item)).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}
