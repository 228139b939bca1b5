//! The place whose time a question asks for.

use std::sync::LazyLock;

use regex::Regex;
use sayso_core::time::{MONTHS, WEEKDAYS};

use crate::search::words::{among, plain};

const AFTER_A_PLACE: &str =
    ", and now right today tomorrow currently please at time zone timezone ahora maintenant jetzt";
/// These name a zone alone, and begin the name of some other place otherwise.
const OPENINGS: &str = "eastern central mountain pacific washington la et pt";
/// "in ISO format" and "in English" are no places, though they have capitals.
const MANNERS: &str = "format iso unix epoch english spanish french german words numbers";
/// Each one reads the rest of the question, so their number is bounded.
const PREPOSITIONS_READ: usize = 8;

static OFFSET: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:utc|gmt) ?[+-][0-9]{1,4}(?::[0-9]{2})?").ok());

/// The zone of the place after "in" in `question`, which is part of `typed` in plain form. A name that is not known is
/// given as it is, so that the look-up says so instead of giving the local time.
pub(super) fn zone(typed: &str, question: &str) -> Option<String> {
    let words: Vec<&str> = question.split(' ').collect();
    let prepositions = (0..words.len()).filter(|&at| among(words[at], "in en em a"));
    prepositions.take(PREPOSITIONS_READ).find_map(|at| opening(typed, &words[at + 1..]))
}

/// The zone of the place that the words `after` a preposition begin with.
fn opening(typed: &str, after: &[&str]) -> Option<String> {
    let whole = &after[..after.iter().take_while(|word| !among(word, AFTER_A_PLACE)).count()];
    let place = match whole {
        [article, rest @ ..] if among(article, "the la") && !rest.is_empty() => rest,
        _ => whole,
    };
    let offset =
        OFFSET.as_ref().and_then(|it| it.find(typed)).filter(|_| place.first().is_some_and(|it| among(it, "utc gmt")));
    offset.map(|it| it.as_str().to_uppercase()).or_else(|| known(place)).or_else(|| {
        let (name, first) = (place.join(" "), place.first()?);
        let has_a_capital = typed
            .split_whitespace()
            .any(|it| it.starts_with(char::is_uppercase) && plain(it).split(' ').next() == Some(first));
        let is_a_date = among(first, "weekday weekend holiday")
            || MONTHS.iter().chain(&WEEKDAYS).any(|it| it.eq_ignore_ascii_case(first));
        let is_a_name = has_a_capital && !is_a_date && !place.iter().any(|word| among(word, MANNERS));
        (is_a_name || sayso_core::time::zone(&name).is_ok()).then_some(name)
    })
}

/// A city may be followed by its country.
fn known(place: &[&str]) -> Option<String> {
    let names = (1..=3).rev().filter_map(|length| place.get(..length));
    let mut names = names.filter(|name| name.len() == place.len() || !among(&name.join(" "), OPENINGS));
    let zone = |name: String| sayso_core::time::zone(if name == "ist" { "india" } else { &name }).ok();
    names.find_map(|name| zone(name.join(" "))?.iana_name().filter(|it| it.contains('/')).map(Into::into))
}
