//! Numbers as spreadsheets save them: `$1,200.50`, `1.200,50 €`, `(15)`, `12%`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Number;
use unicode_normalization::UnicodeNormalization;

const UNIT: &str = r"[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł";

static DRESSED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(r"^([-+(]?)\s*({UNIT})?\s*([-(]?)([0-9.,][0-9.,'’\s]*?)\s*({UNIT})?\s*([-)]?)$")).ok()
});

/// The number in `text` and its unit, if `point` comes before the decimals.
pub(super) fn read(text: &str, point: char) -> Option<(Number, String)> {
    if let Some(plain) = bare(text.trim_start_matches('-'), point, text.starts_with('-')) {
        return Some((plain, String::new()));
    }
    let narrow = |it: char| if ('！'..='～').contains(&it) { it.nfkc().next().unwrap_or(it) } else { it };
    let text = text.chars().map(narrow).collect::<String>().replace(['−', '–'], "-");
    let parts = DRESSED.as_ref()?.captures(&text)?;
    let part = |at| parts.get(at).map_or("", |it| it.as_str());
    let is_negative = match [part(1), part(3), part(6)].concat().as_str() {
        // With more digits, it is a telephone number.
        "+" if part(4).chars().filter(char::is_ascii_digit).count() > 6 => return None,
        "" | "+" => false,
        "-" | "()" => true,
        _ => return None,
    };
    Some((bare(part(4), point, is_negative)?, [part(2), part(5)].concat()))
}

/// Whether it is made of digits, but would lose something as a number, as `007` would.
pub(super) fn is_code(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit()) && read(text, '.').is_none()
}

fn bare(text: &str, point: char, is_negative: bool) -> Option<Number> {
    let is_digits = |part: &str| part.bytes().all(|it| it.is_ascii_digit());
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, decimals) = text.split_once(point).unwrap_or((text, ""));
    let groups: Vec<_> = whole.split(|it: char| it.is_whitespace() || ".,'’".contains(it)).collect();
    let is_grouped = match &groups[..] {
        // Groups of two are India's.
        [first, between @ .., last] => {
            (1..=3).contains(&first.len()) && between.iter().all(|it| matches!(it.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    let digits = groups.concat();
    // `12E4` is more likely an id than a number.
    let is_exponent = exponent.is_empty() || !decimals.is_empty() || exponent.contains(['+', '-']);
    if !is_grouped
        || !is_digits(&digits)
        || !is_digits(decimals)
        || !is_exponent
        || (digits.len() > 1 && digits.starts_with('0'))
    {
        return None;
    }
    let sign = if is_negative { "-" } else { "" };
    if decimals.is_empty() && exponent.is_empty() {
        return format!("{sign}{digits}").parse::<i64>().ok().filter(|_| !text.ends_with(point)).map(Number::from);
    }
    Number::from_f64(format!("{sign}{digits}.{decimals}{exponent}").parse().ok()?)
}
