//! Lengths of time, as people write and read them.

use jiff::SignedDuration;

use crate::time::words::{self, Cursor};
use crate::{cited, folded};

const DAY: i64 = 86_400_000;
const LONGEST: i64 = 36_525 * DAY;

/// Each unit's length in milliseconds and its spellings, longest unit first. The first spelling is its name.
const UNITS: [(i64, &[&str]); 6] = [
    (7 * DAY, &["week", "weeks", "w", "wk", "wks"]),
    (DAY, &["day", "days", "d"]),
    (3_600_000, &["hour", "hours", "h", "hr", "hrs"]),
    (60_000, &["minute", "minutes", "m", "min", "mins"]),
    (1000, &["second", "seconds", "s", "sec", "secs"]),
    (1, &["millisecond", "milliseconds", "ms", "msec", "millis"]),
];

/// Reads `7d`, `1h30m`, `1.5 Hours`, `2 hours and 5 minutes`, `half an hour`, `01:30:00` or `PT90M`. A day is 24 hours.
pub fn parse(text: &str) -> Result<SignedDuration, String> {
    in_figures(text).or_else(|fault| {
        let words = words::split(text);
        let mut cursor = Cursor { words: &words, at: 0 };
        let spelt = cursor.length().filter(|it| cursor.at == words.len() && it.as_millis() <= LONGEST.into());
        spelt.map(|it| SignedDuration::from_millis(it.as_millis_f64().round() as i64)).ok_or(fault)
    })
}

pub(crate) fn in_figures(text: &str) -> Result<SignedDuration, String> {
    let plain = match folded(text).trim_end_matches('.').split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] if [minutes, seconds].iter().all(|it| it.len() == 2) => {
            format!("{hours}h{minutes}m{seconds}s")
        }
        [first, second] if [first, second].iter().all(|it| it.parse::<u16>().is_ok()) => {
            return Err(format!("{} is ambiguous; write `{first}h{second}m` or `{first}m{second}s`", cited(text)));
        }
        ref parts => parts.join(":"),
    };
    let fault = |why: &str| format!("{} is not a duration: {why}", cited(text));
    let usual = || fault("write a number and a unit, such as `45s`, `1h30m` or `7 days`");
    let mut rest = match plain.strip_prefix('p') {
        // In ISO 8601, an `M` before the `T` is months.
        Some(iso) if iso.split('t').next().is_some_and(|date| !date.contains('m')) => &iso.replacen('t', "", 1),
        _ => plain.as_str(),
    };
    if rest.starts_with('-') {
        return Err(fault("it is negative"));
    }
    let (mut total, mut last) = (0.0, None);
    loop {
        let (digits, after) = split_while(rest, |c| c.is_ascii_digit() || c == '.' || c == ',');
        if digits.split_once(',').is_some_and(|(_, group)| group.len() >= 3) {
            return Err(fault("its comma may mark thousands or a fraction, so leave it out or write a point"));
        }
        let number: f64 = digits.replace(',', ".").parse().map_err(|_| usual())?;
        let (name, after) = split_while(after.trim_start(), char::is_alphabetic);
        total += match unit(name) {
            Some(unit) => number * unit.as_millis_f64(),
            None if name.is_empty() && last == unit("h") && digits.len() == 2 && number < 60.0 => number * 60_000.0,
            None if name.is_empty() && number == 0.0 && total == 0.0 => 0.0,
            None if name.is_empty() && after.is_empty() => {
                return Err(fault("add a unit, such as `s`, `m`, `h` or `d`"));
            }
            None if name.starts_with("mo") || name.starts_with('y') => {
                return Err(fault("months and years vary in length, so give it in days"));
            }
            None => return Err(usual()),
        };
        if after.is_empty() {
            break;
        }
        last = unit(name);
        rest = after.trim_start_matches([' ', ',']).trim_start_matches("and ");
    }
    if total > LONGEST as f64 {
        return Err(fault("it is longer than 100 years"));
    }
    Ok(SignedDuration::from_millis(total.round() as i64))
}

/// `1 hour 30 minutes`. [`parse`] reads it back.
pub fn describe(duration: SignedDuration) -> String {
    let mut left = duration.as_millis().abs();
    let mut parts = Vec::new();
    // People count long spans in days rather than weeks.
    for (length, names) in UNITS.into_iter().skip(1) {
        let count = left / i128::from(length);
        left %= i128::from(length);
        if count > 0 {
            parts.push(format!("{count} {}", names[usize::from(count > 1)]));
        }
    }
    if parts.is_empty() { "0 seconds".into() } else { parts.join(" ") }
}

/// The length of the unit with this lowercase name.
pub(crate) fn unit(name: &str) -> Option<SignedDuration> {
    UNITS.iter().find(|(_, names)| names.contains(&name)).map(|(length, _)| SignedDuration::from_millis(*length))
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}
