//! Finds the numbers, dates, names and links in a dictation, and gives each a form that does not depend on spelling.

use sayso_text::among;

use super::lexicon::{VERBS, is_content, is_finite};
use super::text::{Text, Word};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const SMALL_ORDINALS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh \
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const TENS_ORDINALS: &str = "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth";
const DAYS: &str = "monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday tonight";
const MONTHS: &str = "january february march april may june july august september october november december";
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
            Kind::Number => text.is(next, "point past") || text.is(next, "and") && scale(text.before(next)).is_some(),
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
                && number(text.before(at)).is_none());
    if is_link(key) {
        Some(Kind::Link)
    } else if key.contains(|c: char| c.is_ascii_digit()) || key.split('-').next().and_then(number).is_some() {
        (!is_pronoun).then_some(Kind::Number)
    } else if among(key.strip_suffix('s').unwrap_or(key), DAYS) {
        Some(Kind::Day)
    } else if among(key, MONTHS) {
        (!is_verb).then_some(Kind::Month)
    } else {
        is_name(text, at, word).then_some(Kind::Name)
    }
}

/// Without the `'s`.
pub fn bare(key: &str) -> &str {
    key.strip_suffix("'s").unwrap_or(key)
}

pub fn is_calendar_name(key: &str) -> bool {
    (among(key, DAYS) && key.ends_with("day") && !among(key, "today yesterday"))
        || (among(key, MONTHS) && !among(key, "may march august"))
}

/// An address, a path, a file name, a channel or a handle.
pub fn is_link(key: &str) -> bool {
    let dotted = key.rsplit_once('.').is_some_and(|(name, end)| {
        !name.is_empty() && end.len() > 1 && end.starts_with(|c: char| c.is_ascii_alphabetic())
    });
    dotted || key.contains(['@', '_']) || key.contains("://") || (key.len() > 1 && key.starts_with(['#', '/', '~']))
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

/// The value of one word of a number.
pub fn number(key: &str) -> Option<f64> {
    let place = |list: &str| list.split(' ').position(|it| it == key).map(|it| it as f64);
    let digits = || key.replace(',', "").parse().ok().filter(|_| key.starts_with(|c: char| c.is_ascii_digit()));
    let tens = || place(TENS).or_else(|| place(TENS_ORDINALS)).map(|tens| tens * 10.0 + 20.0);
    place(SMALL).or_else(|| place(SMALL_ORDINALS)).or_else(tens).or_else(|| scale(key)).or_else(digits)
}

fn scale(key: &str) -> Option<f64> {
    let scales = [("dozen", 12.0), ("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];
    scales.into_iter().find(|(name, _)| *name == key).map(|(_, scale)| scale)
}

pub fn is_ordinal(key: &str) -> bool {
    let last = key.rsplit('-').next().unwrap_or(key);
    let suffix = last.trim_start_matches(|c: char| c.is_ascii_digit());
    among(last, SMALL_ORDINALS) || among(last, TENS_ORDINALS) || (suffix != last && among(suffix, "st nd rd th"))
}

/// What a unit measures, and its usual name.
pub fn unit(key: &str) -> Option<(&'static str, &'static str)> {
    let (measure, names) = UNITS.into_iter().find(|(_, names)| among(key, names))?;
    Some((measure, names.split(' ').next()?))
}

/// The unit that is written in a number, as in `$5` and `3pm`, or after it.
pub fn unit_of(text: &Text, value: Value) -> Option<(&'static str, &'static str)> {
    let after = text.words.get(value.end).filter(|_| !text.after_pause(value.end)).map(|word| word.key.as_str());
    let inside = pieces(text, value).into_iter().filter(|piece| number(piece).is_none());
    inside.chain(after.map(String::from)).find_map(|piece| unit(&piece))
}

/// The words of a number, parted at hyphens, at colons, and where digits meet anything else.
fn pieces(text: &Text, value: Value) -> Vec<String> {
    let mut spaced = String::new();
    for word in text.words.get(value.start..value.end).unwrap_or_default() {
        let mut in_digits = false;
        for c in bare(&word.key).replace(":00", "").chars() {
            let is_digit = c.is_ascii_digit() || (in_digits && matches!(c, '.' | ','));
            spaced.extend((is_digit != in_digits).then_some(' '));
            spaced.push(if matches!(c, '-' | ':' | '/' | '–') { ' ' } else { c });
            in_digits = is_digit;
        }
        spaced.push(' ');
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// The numbers in a value, in digits: `twenty-five` is 25, `nineteen sixty-one` 1961, and `3:30` is 3 and 30.
pub fn numbers(text: &Text, value: Value) -> Vec<String> {
    let mut found: Vec<Amount> = Vec::new();
    let mut decimals = None;
    for piece in pieces(text, value) {
        let scale = scale(&piece).or((piece == "k").then_some(1e3));
        let is_word = !piece.starts_with(|c: char| c.is_ascii_digit());
        match (found.last_mut(), scale, number(&piece)) {
            (Some(_), _, _) if piece == "point" => decimals = Some(0.1),
            (Some(last), Some(scale), _) => {
                last.scale(scale);
                decimals = None;
            }
            (Some(last), None, Some(digit)) if decimals.is_some() => {
                last.group += digit * decimals.unwrap_or_default();
                decimals = decimals.map(|place| place / 10.0);
            }
            (Some(last), None, Some(next)) if is_word && last.takes(next) => last.add(next),
            (_, _, Some(group)) => found.push(Amount { total: 0.0, group, digits: (!is_word).then_some(piece) }),
            _ => {}
        }
    }
    found.iter().map(Amount::written).collect()
}

/// A number that is being read, word by word.
struct Amount {
    total: f64,
    /// What has been read since the last thousand or million.
    group: f64,
    /// As it was written, while nothing has been added: a long one would not survive as a float.
    digits: Option<String>,
}

impl Amount {
    fn is_century(&self, next: f64) -> bool {
        self.total == 0.0 && (11.0..=20.0).contains(&self.group) && next >= 10.0 && self.group > 12.0
    }

    fn takes(&self, next: f64) -> bool {
        let room = if next < 10.0 { 10.0 } else { 100.0 };
        self.digits.is_none() && self.total + self.group >= 20.0 && self.group % room == 0.0
            || (self.digits.is_none() && self.is_century(next))
    }

    fn add(&mut self, next: f64) {
        self.group = if self.is_century(next) { self.group * 100.0 + next } else { self.group + next };
    }

    fn scale(&mut self, scale: f64) {
        (self.group, self.digits) = (self.group * scale, None);
        if scale >= 1e3 {
            (self.total, self.group) = (self.total + self.group, 0.0);
        }
    }

    fn written(&self) -> String {
        match &self.digits {
            Some(digits) if digits.len() > 4 && !digits.contains([',', '.']) => digits.clone(),
            _ => (((self.total + self.group) * 1e6).round() / 1e6).to_string(),
        }
    }
}
