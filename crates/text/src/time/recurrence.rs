//! The parts of a time phrase that say how it repeats.

use jiff::SignedDuration;

use super::calendar::{Day, ordinal, weekday};
use super::clock::DayPart;
use super::phrase::{DAY, Phrase};
use super::words::Cursor;
use crate::duration;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Period {
    /// On the days of the week that the phrase names, or else on all.
    Days,
    Length(SignedDuration),
    Months(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MonthDay {
    Nth(u8),
    Last,
    /// "the first Monday"; with no `nth`, the last.
    Weekday {
        nth: Option<u8>,
        weekday: u8,
    },
    FirstWorkday,
    LastWorkday,
}

impl Phrase {
    /// Adds a period. A second one may only narrow the first, as in "every hour on weekdays".
    fn repeat(&mut self, period: Period) -> Option<()> {
        let is_dated =
            self.delay.is_some() || matches!(self.day, Some(Day::After(_) | Day::Date { year: Some(_), .. }));
        self.period = Some(match (self.period, period) {
            _ if is_dated => return None,
            (None | Some(Period::Days), new) => new,
            (Some(old), Period::Days) => old,
            (Some(old), new) => (old == new).then_some(old)?,
        });
        if let Some(Day::Weekday { number, .. }) = self.day {
            self.weekdays.insert(number);
            self.day = None;
        }
        Some(())
    }

    pub(super) fn every(&mut self, cursor: &mut Cursor) -> Option<()> {
        let _ = !self.weekdays.is_empty() && cursor.skip("and");
        cursor.take("every each")?;
        cursor.skip("single");
        if let Some(length) = cursor.length() {
            return self.repeat(if length == DAY { Period::Days } else { Period::Length(length) });
        }
        if cursor.skip("few") || cursor.run(&["couple", "of"]) {
            cursor.word(duration::unit)?;
            self.fault = Some("say how often, as in `every 5 minutes`".into());
            return self.repeat(Period::Days);
        }
        let spaced = |it: &mut Cursor| {
            it.word(ordinal).filter(|_| weekday(it.peek()).is_some() || duration::unit(it.peek()).is_some())
        };
        let count = if cursor.skip("other") { 2 } else { cursor.attempt(spaced).map_or(1, i32::from) };
        if let Some(months) = cursor.attempt(|it| {
            let count = it.number().unwrap_or(count.unsigned_abs());
            let unit = it.take("month months quarter year years")?;
            Some(count.saturating_mul(if unit == "quarter" {
                3
            } else if unit.starts_with('y') {
                12
            } else {
                1
            }))
        }) {
            return self.repeat(Period::Months(months));
        }
        if let Some((days, _)) = days_of_week(cursor) {
            self.weekdays.extend(days);
            return self.repeat(if count == 1 { Period::Days } else { Period::Length(WEEK * count) });
        }
        if let Some(parts) = cursor.list(|it| it.word(DayPart::named)) {
            self.parts.extend(parts);
            return self.repeat(if count == 1 { Period::Days } else { Period::Length(DAY * count) });
        }
        if let Some(date @ Day::Date { year: None, month: Some(_), .. }) = cursor.attempt(Day::date) {
            self.day = Some(date);
            return self.repeat(Period::Months(12));
        }
        let unit = if cursor.skip("fortnight") {
            WEEK * 2
        } else {
            cursor.word(|word| duration::unit(word).filter(|_| word.len() > 2))?
        };
        self.repeat(if unit * count == DAY { Period::Days } else { Period::Length(unit * count) })
    }

    pub(super) fn adverb(&mut self, cursor: &mut Cursor) -> Option<()> {
        let times = cursor.attempt(|it| match it.take("once twice") {
            Some(word) => Some(if word == "once" { 1 } else { 2 }),
            None => it.number().filter(|_| it.skip("times")),
        });
        let per_unit = times.is_some() && cursor.skip("a an per every each");
        let word = cursor.word(Some)?;
        let period = match (word, per_unit) {
            ("minute", true) => Period::Length(SignedDuration::from_mins(1)),
            ("hourly", false) | ("hour", true) => Period::Length(SignedDuration::from_hours(1)),
            ("daily" | "everyday" | "nightly", false) | ("day", true) => Period::Days,
            ("weekly", false) | ("week", true) => Period::Length(WEEK),
            ("fortnightly", false) => Period::Length(WEEK * 2),
            ("monthly", false) | ("month", true) => Period::Months(1),
            ("quarterly", false) => Period::Months(3),
            ("yearly" | "annually", false) | ("year", true) => Period::Months(12),
            _ => return None,
        };
        self.parts.extend((word == "nightly").then_some(DayPart::Night));
        self.times_per_period = times.unwrap_or(1);
        self.repeat(period)
    }

    /// "on Mondays and Fridays", "weekdays", "mon-fri". One day in the singular is a date, unless the phrase repeats.
    pub(super) fn weekdays(&mut self, cursor: &mut Cursor) -> Option<()> {
        cursor.skip("on");
        let (days, habitual) = days_of_week(cursor)?;
        (habitual || self.repeats() || days.len() > 1).then_some(())?;
        self.weekdays.extend(days);
        if habitual { self.repeat(Period::Days) } else { Some(()) }
    }

    pub(super) fn except(&mut self, cursor: &mut Cursor) -> Option<()> {
        self.period?;
        (cursor.skip("except excluding") || cursor.run(&["but", "not"])).then_some(())?;
        cursor.skip("on for at");
        cursor.skip("the");
        match days_of_week(cursor) {
            Some((days, _)) => self.except.extend(days),
            None if cursor.skip("public bank") | cursor.skip("holidays") => {
                self.fault = Some("a schedule cannot leave out holidays".into())
            }
            None => return None,
        }
        Some(())
    }

    /// "on the 1st and 15th of each month", "the last Friday of the month", and "on the 1st" after "monthly".
    pub(super) fn month_days(&mut self, cursor: &mut Cursor) -> Option<()> {
        let every = cursor.take("on at every each").is_some_and(|word| word.starts_with('e'));
        let days = cursor.list(month_day)?;
        let of = cursor.attempt(|it| {
            it.take("of in")?;
            it.take("each every the a").filter(|_| it.skip("month"))
        });
        let is_monthly = matches!(self.period, Some(Period::Months(_)));
        (of.is_some() || is_monthly && cursor.peek() != "of" && super::calendar::month(cursor.peek()).is_none())
            .then_some(())?;
        if of == Some("the") && !every && !is_monthly {
            self.assumptions.push("\"of the month\" means every month".into());
        }
        self.month_days.extend(days);
        if is_monthly { Some(()) } else { self.repeat(Period::Months(1)) }
    }
}

fn month_day(cursor: &mut Cursor) -> Option<MonthDay> {
    cursor.skip("the");
    if let Some(edge) = cursor.take("start beginning end") {
        return Some(if edge == "end" { MonthDay::Last } else { MonthDay::Nth(1) });
    }
    let nth = if cursor.skip("last") { None } else { Some(cursor.word(ordinal)?) };
    if let Some(weekday) = cursor.word(weekday) {
        return Some(MonthDay::Weekday { nth, weekday });
    }
    if nth.is_none_or(|nth| nth == 1) && (cursor.skip("weekday workday") || cursor.run(&["business working", "day"])) {
        return Some(if nth.is_some() { MonthDay::FirstWorkday } else { MonthDay::LastWorkday });
    }
    cursor.skip("day");
    Some(nth.map_or(MonthDay::Last, MonthDay::Nth))
}

/// The days, and whether the words themselves say that they repeat.
fn days_of_week(cursor: &mut Cursor) -> Option<(Vec<u8>, bool)> {
    let groups = cursor.list(|it| {
        let plural = it.peek().ends_with("days") || it.peek() == "weekends";
        if it.skip("weekday weekdays workday workdays") || it.run(&["business working work week", "day days"]) {
            return Some(((1..=5).collect(), plural || it.words[it.at - 1].text == "days"));
        }
        if it.skip("weekend weekends") {
            return Some((vec![6, 0], plural));
        }
        let first = it.word(weekday)?;
        Some(match it.attempt(|it| (it.take("- to through thru")?, it.word(weekday)).1) {
            Some(last) => ((0..=(last + 7 - first) % 7).map(|step| (first + step) % 7).collect(), true),
            None => (vec![first], plural),
        })
    })?;
    let habitual = groups.iter().any(|(_, plural)| *plural);
    Some((groups.into_iter().flat_map(|(days, _): (Vec<u8>, _)| days).collect(), habitual))
}
