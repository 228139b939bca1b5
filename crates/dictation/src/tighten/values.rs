//! Finds the numbers, dates, names and links in a dictation, and gives each a form that does not depend on spelling.

use sayso_text::calendar::{MONTHS, WEEKDAYS};
use sayso_text::{among, cardinal, numerals, ordinal, scale};

use super::lexicon::{VERBS, is_content, is_finite};
use super::text::{Text, Word};

/// What each measures, then its usual name and its other spellings.
const UNITS: [(&str, &str); 19] = [
    ("time", "second seconds sec secs"),
    ("time", "minute minutes min mins"),
    ("time", "hour hours hr hrs"),
    ("time", "day days"),
    ("time", "week weeks"),
    ("time", "month months"),
    ("time", "year years"),
    ("clock", "am a.m."),
    ("clock", "pm p.m."),
    ("money", "dollar dollars $ usd bucks"),
    ("money", "euro euros € eur"),
    ("money", "pound pounds £ gbp quid"),
    ("money", "cent cents"),
    ("share", "percent %"),
    ("length", "kilometre kilometres kilometer kilometers km"),
    ("length", "mile miles"),
    ("length", "metre metres meter meters"),
    ("weight", "kilogram kilograms kilo kilos kg"),
    ("weight", "gram grams"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    Day,
    Month,
    Name,
    Link,
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

/// The value that starts at `start`.
pub fn at(text: &Text, start: usize) -> Option<Value> {
    let kind = kind(text, start)?;
    let goes_on = |next: usize| {
        let joins = |at: usize| !text.after_pause(at) && self::kind(text, at) == Some(kind);
        let bridges = match kind {
            Kind::Number => text.is(next, "point past") || text.is(next, "and") && is_scale(text.before(next)),
            Kind::Name => text.is(next, "van von de da del bin al"),
            Kind::Day | Kind::Month | Kind::Link => return false,
        };
        joins(next) || (bridges && !text.after_pause(next) && joins(next + 1))
    };
    Some(Value { kind, start, end: (start + 1..text.len()).find(|next| !goes_on(*next)).unwrap_or(text.len()) })
}

/// Every value that starts in `from..to`.
pub fn within(text: &Text, from: usize, to: usize) -> Vec<Value> {
    let next = |from: usize| (from..to).find_map(|start| at(text, start));
    std::iter::successors(next(from), |last| next(last.end)).collect()
}

fn kind(text: &Text, at: usize) -> Option<Kind> {
    let word = text.words.get(at).filter(|word| !word.bullet && !word.key.is_empty())?;
    let key = bare(&word.key);
    let is_verb = among(key, "may march")
        && (!word.is_capitalised() || text.starts_sentence(at))
        && !text.follows(at, "in of until by since");
    let is_pronoun = key == "one"
        && (text.follows(at, "no this that which")
            || text.follows(at.saturating_sub(1), "the a")
                && is_content(text.before(at))
                && !is_number(text.before(at)));
    if is_link(key) {
        Some(Kind::Link)
    } else if key.contains(|c: char| c.is_ascii_digit()) || key.split('-').next().is_some_and(is_number) {
        (!is_pronoun).then_some(Kind::Number)
    } else if is_day(key.strip_suffix('s').unwrap_or(key)) {
        Some(Kind::Day)
    } else if is_one_of(key, &MONTHS) {
        (!is_verb).then_some(Kind::Month)
    } else {
        is_name(text, at, word).then_some(Kind::Name)
    }
}

/// Without the `'s`.
pub fn bare(key: &str) -> &str {
    key.strip_suffix("'s").unwrap_or(key)
}

fn is_one_of(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(key))
}

fn is_day(key: &str) -> bool {
    is_one_of(key, &WEEKDAYS) || among(key, "today tomorrow yesterday tonight")
}

pub fn is_calendar_name(key: &str) -> bool {
    is_one_of(key, &WEEKDAYS) || is_one_of(key, &MONTHS) && !among(key, "may march august")
}

/// An address, a path, a file name, a channel, a handle or a name from code.
pub fn is_link(key: &str) -> bool {
    key.contains(['.', '/', '@', '#', '~']) && sayso_text::Kind::of(key.trim_end_matches('.')).is_address()
        || key.contains('_')
}

/// A sentence's first word has a capital anyway, so there a name is known by what follows it.
fn is_name(text: &Text, at: usize, word: &Word) -> bool {
    if !word.is_capitalised() || unit(&word.key).is_some() || word.key == "okay" {
        return false;
    }
    if !text.starts_sentence(at) && !text.has(at - 1, |before| before.mark.contains(':')) {
        return word.fixed || is_content(&word.key) || word.text.chars().all(char::is_uppercase);
    }
    let next = at + 1;
    let corrected = text.after_pause(next) && text.phrase(next, "no|sorry|i mean").is_some();
    let acts = !text.after_pause(next) && (is_finite(text.key(next)) || text.has(next, Word::is_capitalised));
    let ordinary = !is_content(&word.key) || among(&word.key, VERBS) || among(&word.key, "sorry well right yeah oh");
    !ordinary && (acts || corrected || word.key.ends_with("'s"))
}

/// Whether this can be one word of a number.
pub fn is_number(key: &str) -> bool {
    let is_spelt = !key.starts_with(|c: char| c.is_ascii_digit());
    if is_spelt {
        cardinal(key).or(ordinal(key)).is_some() || is_scale(key)
    } else {
        key.replace(',', "").parse::<f64>().is_ok()
    }
}

/// "A grand day" and "hundreds" state no number.
pub fn is_scale(key: &str) -> bool {
    scale(key).is_some() && key != "grand" && !key.ends_with('s')
}

/// What a unit measures, and its usual name.
pub fn unit(key: &str) -> Option<(&'static str, &'static str)> {
    let (measure, names) = UNITS.into_iter().find(|(_, names)| among(key, names))?;
    Some((measure, names.split(' ').next()?))
}

/// The unit that is written in a number, as in `$5` and `3pm`, or after it.
pub fn unit_of(text: &Text, value: Value) -> Option<(&'static str, &'static str)> {
    let after = text.words.get(value.end).filter(|_| !text.after_pause(value.end)).map(|word| word.key.as_str());
    let written = written(text, value);
    let mut inside = written.split(|c: char| c.is_ascii_digit() || " -:/–,".contains(c));
    inside.find_map(|piece| unit(piece.trim_start_matches('.'))).or_else(|| unit(after?))
}

fn written(text: &Text, value: Value) -> String {
    let words = text.words.get(value.start..value.end).unwrap_or_default();
    words.iter().map(|word| bare(&word.key).replace(":00", "")).collect::<Vec<_>>().join(" ")
}

/// The numbers in a value, in digits: `twenty-five` is 25, `nineteen sixty-one` 1961, and `3:30` is 3 and 30.
pub fn numbers(text: &Text, value: Value) -> Vec<String> {
    let written = written(text, value);
    let digits = |numeral: sayso_text::Numeral| {
        // A long row of digits would not survive as a float.
        let long = written.get(numeral.span).filter(|it| it.len() > 4 && it.bytes().all(|it| it.is_ascii_digit()));
        long.map(String::from).or_else(|| Some(numeral.readings.first()?.to_string()))
    };
    numerals(&written).into_iter().filter_map(digits).collect()
}
