//! JSON as people write it: with comments and trailing commas, and never with a key twice.

use std::collections::HashSet;
use std::fmt;

use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions, parse_to_serde_value};
use sayso_text::suggest::nearest;
use sayso_text::{cited, show};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::bounds;
use crate::diagnostic::Diagnostic;
use crate::document::{Place, pasting_advice};

pub fn parse(source: &str) -> Result<Value, Diagnostic> {
    // Where a comma is missing, what was meant is a guess. `NaN` would become null.
    let options = ParseOptions { allow_missing_commas: false, allow_non_finite_numbers: false, ..Default::default() };
    let mistake = |place: Place, why: String| {
        let curly = || source.contains(['“', '”']).then(|| "use straight quotes".into());
        let help = pasting_advice(source, place).or_else(curly);
        Diagnostic { line: place.line, column: place.column, message: format!("this is not valid JSON: {why}"), help }
    };
    if source.trim().is_empty() {
        return Err(mistake(Place::START, "it is empty".into()));
    }
    bounds::check(skeleton(source).as_bytes()).map_err(|why| mistake(Place::START, why.to_string()))?;
    let read = parse_to_serde_value(source, &options).and_then(|Unique| parse_to_serde_value(source, &options));
    read.map_err(|error| {
        let place = Place { line: error.line_display(), column: error.column_display() };
        mistake(place, show::line(&error.kind().to_string()))
    })
}

/// The brackets, commas and numbers of `source`, without the comments and single quotes that would hide them.
fn skeleton(source: &str) -> String {
    let (mut scanner, mut kept) = (Scanner::new(source, &ScannerOptions::default()), String::new());
    while let Ok(Some(token)) = scanner.scan() {
        if let Token::OpenBrace
        | Token::CloseBrace
        | Token::OpenBracket
        | Token::CloseBracket
        | Token::Comma
        | Token::Number(_) = token
        {
            kept.extend([token.as_str(), " "]);
        }
    }
    kept
}

/// JSON in a message, where a phone may have curled the quotes. What is inside them keeps its characters.
pub fn typed(message: &str) -> Result<Value, Diagnostic> {
    parse(&sayso_text::straightened(message))
}

/// One line of a file that has an object on each. It may hold other keys than `keys`, but no slip for one of them.
pub fn row<T: DeserializeOwned>(line: &str, keys: &[&str]) -> Result<T, String> {
    let value = parse(line).map_err(|mistake| match (line.trim_start().starts_with('['), mistake.help) {
        (true, _) => "put one object on each line, with no list around them".into(),
        (false, Some(help)) => format!("{}; {help}", mistake.message),
        (false, None) => format!("at column {}, {}", mistake.column, mistake.message),
    })?;
    if !value.is_object() {
        return Err("put one object on each line".into());
    }
    check_spelling(&value, keys)?;
    T::deserialize(value).map_err(advised)
}

/// For a format that others may add keys to: refuses a key of `object` that is a slip for one of `keys` that it lacks.
pub fn check_spelling(object: &Value, keys: &[&str]) -> Result<(), String> {
    let given = object.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    for key in given.filter(|key| !keys.contains(key)) {
        let lacking = keys.iter().copied().filter(|it| object.get(it).is_none() && it.len().abs_diff(key.len()) <= 1);
        if let Some(meant) = nearest(key, lacking) {
            return Err(format!("unknown key {}; did you mean `{meant}`?", cited(key)));
        }
    }
    Ok(())
}

/// Strict JSON from a program, as a `T`. A key that is given twice is refused at every level.
pub fn strict<T: DeserializeOwned>(source: &str) -> serde_json::Result<T> {
    bounds::check(source.as_bytes()).map_err(de::Error::custom)?;
    serde_json::from_str(source).and_then(|Unique| serde_json::from_str(source))
}

/// Serde's message, with the nearest of the names that it lists if it is about an unknown one.
pub fn advised(error: impl fmt::Display) -> String {
    let message = error.to_string();
    let names = message.split_once("unknown field").or(message.split_once("unknown variant")).unwrap_or_default().1;
    let mut names = names.split('`').skip(1).step_by(2);
    match names.next().and_then(|wrong| nearest(wrong, names)) {
        Some(meant) => format!("{message}; did you mean `{meant}`?"),
        None => message,
    }
}

/// Any value in which no object has a key twice. A map would keep the last, and drop the other in silence.
struct Unique;

impl<'de> Deserialize<'de> for Unique {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Unique {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self) = items.next_element()? {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, _>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!("{} is given twice; keep one of them", cited(&key))));
            }
        }
        Ok(self)
    }
}
