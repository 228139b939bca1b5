//! The names of days and months.

use crate::among;

/// From Sunday, as cron counts them.
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
/// From January.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The number of a day of the week, by its name, its plural or its short form.
pub fn weekday(word: &str) -> Option<u8> {
    let word = if among(word, "tues weds thurs") {
        word.get(..3)?
    } else {
        word.strip_suffix("days").and(word.strip_suffix('s')).unwrap_or(word)
    };
    position(&WEEKDAYS, word)
}

/// The number of a month, from 1, by its name or its short form.
pub fn month(word: &str) -> Option<u8> {
    position(&MONTHS, word).map(|index| index + 1)
}

fn position(names: &[&str], word: &str) -> Option<u8> {
    let is = |name: &&str| {
        name.eq_ignore_ascii_case(word)
            || word.len() <= 4 && word.len() >= 3 && name.to_ascii_lowercase().starts_with(word)
    };
    names.iter().position(is).and_then(|index| index.try_into().ok())
}
