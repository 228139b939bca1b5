//! Whether a word is part of a time or a date. Only that one is given matters here, not which.

use sayso_text::Kind;

use super::words::Words;

pub(super) const SHORT_UNITS: &str = "second|seconds|sec|secs|minute|minutes|min|mins|hour|hours|hr|hrs";
pub(super) const LONG_UNITS: &str = "day|days|night|nights|week|weeks|month|months|year|years|fortnight|quarter|decade|summer|winter|spring|autumn|fall|season";
pub(super) const HALVES: &str = "am|pm|a.m|p.m|o'clock|oclock";
const CLOCKS: &str = "noon|midday|midnight|sunrise|sunset|dawn|dusk|daybreak";
const DAY_PARTS: &str =
    "morning|mornings|afternoon|evening|evenings|night|breakfast|brunch|lunchtime|supper|dinnertime";
const DAYS: &str = "today|tonight|tomorrow|tomorrows|tommorow|tomorow|tmrw|yesterday|monday|tuesday|wednesday|thursday|\
    friday|saturday|sunday|mondays|tuesdays|wednesdays|thursdays|fridays|saturdays|sundays|tue|tues|thu|thur|thurs|fri|\
    weekend|weekends|weekday|weekdays|everyday|daily|weekly|monthly|yearly|annually|hourly|nightly|january|february|\
    march|april|june|july|august|september|october|november|december|jan|feb|apr|jun|jul|aug|sep|sept|oct|nov|dec|\
    christmas|halloween|thanksgiving|easter|eve|now|asap|immediately";

impl Words {
    /// A time of day, or a short while from now.
    pub fn is_clock(&self, at: usize) -> bool {
        let (word, previous, unit) = (self.at(at), self.before(at, 1), self.unit(at));
        let has_colon = word.text.split_once(':').is_some_and(|(hour, minute)| {
            hour.ends_with(|c: char| c.is_ascii_digit()) && minute.starts_with(|c: char| c.is_ascii_digit())
        });
        let has_half = word.has_digit && ["am", "pm", "a.m", "p.m"].iter().any(|half| word.plain.ends_with(half));
        let stands_alone = unit.stems.is_empty() || unit.is(DAYS) || unit.is("time|sharp");
        word.is(CLOCKS)
            || has_colon
            || has_half
            || word.is(SHORT_UNITS) && (previous.is_number || previous.is("a|an|few|every|next"))
            || word.is_number
                && (unit.is(HALVES) || previous.is("at|by|until|till|around|before|after") && stands_alone)
    }

    /// A day, a date, a part of a day or a recurrence.
    pub fn is_day(&self, at: usize) -> bool {
        let (word, previous, next) = (self.at(at), self.before(at, 1), self.after(at, 1));
        let figures: Vec<_> = word.text.split(['/', '-', '.']).collect();
        let is_figures = figures.iter().all(|part| part.parse::<u16>().is_ok());
        let is_written = is_figures && (figures.len() == 3 || figures.len() == 2 && word.text.contains('/'));
        let is_nth = ["st", "nd", "rd", "th"]
            .iter()
            .any(|end| word.plain.strip_suffix(end).is_some_and(|n| n.parse::<u8>().is_ok()));
        let is_counted = |word: &super::words::Word| word.is_number || word.is_spelt_ordinal();
        word.is(DAYS)
            || word.is_kind(Kind::Date)
            || is_written
            || is_nth
            || word.is("may") && (is_counted(next) || is_counted(previous) || previous.is("of|in"))
            || word.is_spelt_ordinal()
                && self.before_all(at, "the|twenty|thirty").is("on|for|by")
                && next.stems.is_empty()
            || word.is(LONG_UNITS)
                && (previous.is_number || previous.is("this|next|every|each|last|coming|following|few|past"))
            || word.is(LONG_UNITS) && previous.is("a") && self.before(at, 2).is("in")
            || word.is("day") && word.is_capital
            || word.is(DAY_PARTS) && previous.is("this|every|the|at|each|for")
    }

    /// Whether the word has to do with time, and so names nothing else.
    pub fn is_temporal(&self, at: usize) -> bool {
        let units = [HALVES, SHORT_UNITS, LONG_UNITS, DAY_PARTS];
        self.is_clock(at) || self.is_day(at) || units.iter().any(|list| self.at(at).is(list))
    }
}
