//! Days, as people name them.

use jiff::ToSpan;
use jiff::civil::Date;

use super::words::{Cursor, among};
pub use crate::calendar::{MONTHS, WEEKDAYS};
pub(crate) use crate::calendar::{month, weekday};
pub(crate) use crate::ordinal;

/// One day, which may depend on today's date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Day {
    /// So many days after today.
    After(u32),
    /// The coming one. Today counts unless it was called "next".
    Weekday {
        number: u8,
        next: bool,
    },
    Date {
        year: Option<i16>,
        month: Option<u8>,
        day: u8,
    },
    /// `3/4`, which is in March in some countries and in April in others.
    Either {
        year: Option<i16>,
        first: u8,
        second: u8,
    },
}

pub(crate) fn nth(number: u8) -> String {
    let suffix = match (number % 10, number / 10) {
        (1, 0 | 2..) => "st",
        (2, 0 | 2..) => "nd",
        (3, 0 | 2..) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

impl Day {
    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        if cursor.run(&["the", "day", "after", "tomorrow"]) || cursor.run(&["day", "after", "tomorrow"]) {
            return Some(Self::After(2));
        }
        let named = cursor.word(|word| match word {
            "today" => Some(Self::After(0)),
            "tomorrow" | "tommorow" | "tomorow" | "tommorrow" | "tmrw" => Some(Self::After(1)),
            _ => None,
        });
        let weekday = |it: &mut Cursor| {
            let next = it.take("next this coming") == Some("next");
            let number = it.word(|word| weekday(word).filter(|_| !word.ends_with("days")))?;
            Some(it.attempt(|it| (it.skip(","), Self::date(it)).1).unwrap_or(Self::Weekday { number, next }))
        };
        named.or_else(|| cursor.attempt(weekday)).or_else(|| cursor.attempt(Self::date))
    }

    /// `March 1`, `the 1st of March 2027`, `2027-03-01` or `the 15th`.
    pub fn date(cursor: &mut Cursor) -> Option<Self> {
        let is_announced = cursor.at.checked_sub(1).and_then(|at| cursor.words.get(at));
        let is_announced = is_announced.is_some_and(|word| among(&word.text, "on until till starting"));
        if let Some(date) = cursor.word(|word| Self::in_figures(word, is_announced)) {
            return Some(date);
        }
        let number =
            |it: &mut Cursor| it.word(|word| ordinal(word).or(word.parse().ok()).filter(|day| (1..=31).contains(day)));
        let (month, day) = if let Some(month) = cursor.word(month) {
            cursor.skip(". the");
            (month, number(cursor)?)
        } else {
            let is_nth = cursor.skip("the")
                && cursor.peek().starts_with(|c: char| c.is_ascii_digit())
                && ordinal(cursor.peek()).is_some();
            let day = number(cursor)?;
            match cursor.attempt(|it| (it.skip("of"), it.word(month)).1) {
                Some(month) => (month, day),
                None => return is_nth.then_some(Self::Date { year: None, month: None, day }),
            }
        };
        let year = cursor.attempt(|it| {
            (it.skip(","), it.word(|word| word.parse().ok().filter(|year| (1970..=9000).contains(year)))).1
        });
        Some(Self::Date { year, month: Some(month), day })
    }

    /// `2027-03-01`, `25/12/2027`, `1.3.2027` or `1-Mar-2027`. `25/12` and `25/12/27` count only where a date is expected.
    fn in_figures(word: &str, is_expected: bool) -> Option<Self> {
        let mark = word.chars().find(|c| "-/.".contains(*c))?;
        let figure = |part: &str| part.parse::<u8>().ok().filter(|_| part.len() <= 2 && !part.starts_with('+'));
        let date = |year, month, day| Some(Self::Date { year, month: Some(month), day });
        let (first, second, year) = match word.split(mark).collect::<Vec<_>>()[..] {
            [year, month, day] if year.len() == 4 => {
                return date(Some(year.parse().ok()?), figure(month)?, figure(day)?);
            }
            [first, second, year] if year.len() == 4 => (first, second, Some(year.parse().ok()?)),
            [first, second, year] if is_expected && mark == '/' => {
                (first, second, Some(2000 + i16::from(figure(year)?)))
            }
            [first, second] if is_expected && mark == '/' => (first, second, None),
            _ => return None,
        };
        match (figure(first)?, month(second)) {
            (day, Some(month)) => date(year, month, day),
            (first, None) => match figure(second)? {
                // Wherever dates have points in them, the day comes first.
                second if first > 12 || first == second || (mark == '.' && second <= 12) => date(year, second, first),
                second if second > 12 || first == 0 || second == 0 => date(year, first, second),
                second => Some(Self::Either { year, first, second }),
            },
        }
    }

    /// The first date that it can mean for which `suits` holds, or else the only one that it can mean.
    pub fn resolve(self, today: Date, suits: impl Fn(Date) -> bool) -> Result<Date, String> {
        // Eight years always hold a 29 February.
        let mut coming = today.series(1.day()).take(366 * 8);
        let found = match self {
            Self::After(days) => jiff::Span::new().try_days(days).and_then(|span| today.checked_add(span)).ok(),
            Self::Weekday { number, next } => coming
                .skip(next.into())
                .find(|it| it.weekday().to_sunday_zero_offset().unsigned_abs() == number && suits(*it)),
            Self::Date { year: Some(year), month, day } => {
                Date::new(year, month.unwrap_or(0).cast_signed(), day.cast_signed()).ok()
            }
            Self::Either { year, first, second } => {
                let year = year.map(|year| format!(" {year}")).unwrap_or_default();
                let name = |month: u8| MONTHS.get(usize::from(month).wrapping_sub(1)).copied().unwrap_or_default();
                let (one, other) =
                    (format!("{first} {}{year}", name(second)), format!("{second} {}{year}", name(first)));
                return Err(format!("that date is ambiguous; write `{one}` or `{other}`"));
            }
            Self::Date { year: None, month, day } => coming.find(|it| {
                it.day().unsigned_abs() == day
                    && month.is_none_or(|month| it.month().unsigned_abs() == month)
                    && suits(*it)
            }),
        };
        found.ok_or_else(|| "there is no such date".into())
    }
}

/// `Monday 1 March 2027`
pub(crate) fn spell(date: Date) -> String {
    date.strftime("%A %-d %B %Y").to_string()
}
