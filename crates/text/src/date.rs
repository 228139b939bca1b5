//! The days that a text can mean. Where English leaves a doubt, each reading is given.

use std::collections::HashSet;

use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::calendar::{month, weekday};
use crate::piece::Pieces;

/// Every day that `text` can mean when it is said on `today`, each once. A range, a week, a month or a year gives its
/// first and last days. A date with no year gives the coming one and the last one.
pub fn dates(text: &str, today: Date) -> Vec<Date> {
    let pieces = Pieces::of(text);
    let mut years: Vec<i16> = Vec::new();
    for year in (0..pieces.0.len()).filter_map(|at| year(pieces.text(at))) {
        years.extend((years.len() < 4 && !years.contains(&year)).then_some(year));
    }
    let mut reader = Reader { pieces, today, years, last: Vec::new() };
    let (mut found, mut at) = (Vec::new(), 0);
    while at < reader.pieces.0.len() {
        let (days, end) = reader.counted(at).or_else(|| reader.named(at)).unwrap_or((Vec::new(), at + 1));
        found.extend(&days);
        if !days.is_empty() {
            reader.last = days.into_iter().take(8).collect();
        }
        at = end;
    }
    let mut seen = HashSet::new();
    found.retain(|day: &Date| seen.insert(*day));
    found
}

/// Days, and the place after the words that name them.
type Read = Option<(Vec<Date>, usize)>;

struct Reader {
    pieces: Pieces,
    today: Date,
    /// Those that the text names, since one year may serve several dates.
    years: Vec<i16>,
    /// The days that were named last, from which "for three nights" counts.
    last: Vec<Date>,
}

fn year(text: &str) -> Option<i16> {
    text.parse().ok().filter(|year| text.len() == 4 && (1000..=2999).contains(year))
}

fn plus(day: Date, span: Span) -> Option<Date> {
    day.checked_add(span).ok()
}

fn date(year: i16, month: u8, day: u8) -> Option<Date> {
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

impl Reader {
    fn named(&self, at: usize) -> Read {
        [Self::in_figures, Self::day_first, Self::month_first, Self::near, Self::weekday, Self::period]
            .iter()
            .find_map(|read| read(self, at))
    }

    /// A day of a month, in the years that it can be in.
    fn on(&self, year: Option<i16>, month: u8, day: u8) -> Vec<Date> {
        if let Some(year) = year {
            return date(year, month, day).into_iter().collect();
        }
        let around = (-4..=4).filter_map(|by| date(self.today.year().saturating_add(by), month, day));
        self.years.iter().filter_map(|year| date(*year, month, day)).chain(self.nearest(around)).collect()
    }

    /// Of days in order, the first from today and the last before it.
    fn nearest(&self, days: impl Iterator<Item = Date> + Clone) -> impl Iterator<Item = Date> {
        let today = self.today;
        days.clone().find(|it| *it >= today).into_iter().chain(days.filter(|it| *it < today).last())
    }

    /// `2024-03-05`, `2023.10.1`, `3/4/2024`, `3/4` or `20240305`.
    fn in_figures(&self, at: usize) -> Read {
        let it = &self.pieces;
        let mark = it.text(at + 1);
        let continues = |at: usize| it.is(at, "- /") && it.text(at) == mark && it.is_joined(at) && it.is_figure(at + 1);
        let end = [at + 1, at + 3].into_iter().find(|at| !continues(*at)).unwrap_or(at + 5);
        let text: String = it.is_figure(at).then(|| (at..end).map(|at| it.text(at)).collect())?;
        let both = |year, a: &str, b: &str| {
            let (a, b) = (a.parse().ok()?, b.parse().ok()?);
            Some([self.on(year, a, b), self.on(year, b, a)].concat())
        };
        let days = match text.split(['-', '/', '.']).collect::<Vec<_>>()[..] {
            [y, m, d] if y.len() == 4 => vec![date(year(y)?, m.parse().ok()?, d.parse().ok()?)?],
            [a, b, y] if y.len() == 4 => both(Some(year(y)?), a, b)?,
            [a, b, y] if y.len() == 2 => both(Some(2000 + y.parse::<i16>().ok()?), a, b)?,
            [y, m] if y.len() == 4 && m.len() == 2 && end > at + 1 => self.whole_month(Some(year(y)?), m.parse().ok()?),
            [a, b] if mark == "/" => both(None, a, b)?,
            [all] if all.len() == 8 => vec![all.parse().ok().filter(|_| all.get(..4).and_then(year).is_some())?],
            [y] if it.follows(at, "in of for during since from to until year") => {
                vec![date(year(y)?, 1, 1)?, date(year(y)?, 12, 31)?]
            }
            _ => return None,
        };
        Some((days, end))
    }

    /// A day of the month, where it ends, and whether it is an ordinal.
    fn day(&self, at: usize) -> Option<(u8, usize, bool)> {
        let it = &self.pieces;
        let is_ordinal = it.is(at + 1, "st nd rd th");
        let is_clock = it.is(at + 1, "am pm") || it.is(at + 1, ":") && it.is_figure(at + 2) && it.is_joined(at + 2);
        let in_figures = it.text(at).parse().ok().map(|day| (day, at + 1 + usize::from(is_ordinal), is_ordinal));
        in_figures.or_else(|| it.small(at)).filter(|(day, ..)| (1..=31).contains(day) && !is_clock)
    }

    /// `1 to 5`, `the 3rd, 4th and 9th`. A day that has a month of its own is left to that month.
    fn days(&self, at: usize, has_month: bool) -> Option<(Vec<u8>, usize)> {
        let it = &self.pieces;
        let (day, mut end, _) = self.day(it.skip(at, "the"))?;
        let mut days = vec![day];
        while days.len() < 31
            && it.is(end, "to - and or through thru until till , &")
            && let Some((day, after, _)) = self.day(it.skip(it.skip(end + 1, "and or"), "the"))
            && !(has_month && (self.month(it.skip(after, "of")).is_some() || self.unit(after).is_some()))
        {
            days.push(day);
            end = after;
        }
        Some((days, end))
    }

    /// `March` or `next month`: its year if that is known, its number, and where it ends.
    fn month(&self, at: usize) -> Option<(Option<i16>, u8, usize)> {
        if let Some(month) = month(self.pieces.text(at)) {
            return Some((None, month, at + 1));
        }
        let day = plus(self.today, self.shift(at).filter(|_| self.pieces.is(at + 1, "month"))?.months())?;
        Some((Some(day.year()), day.month().unsigned_abs(), at + 2))
    }

    fn shift(&self, at: usize) -> Option<i64> {
        match self.pieces.text(at) {
            "this" | "current" => Some(0),
            "next" | "coming" | "following" | "upcoming" => Some(1),
            "last" | "previous" | "past" => Some(-1),
            _ => None,
        }
    }

    /// The year that follows a date, if one does, and where the date ends.
    fn year_after(&self, end: usize) -> (Option<i16>, usize) {
        let at = self.pieces.skip(end, ", of - in");
        let shifted = self.shift(at).filter(|_| self.pieces.is(at + 1, "year"));
        match (year(self.pieces.text(at)), shifted.and_then(|by| plus(self.today, by.years()))) {
            (Some(year), _) => (Some(year), at + 1),
            (_, Some(day)) => (Some(day.year()), at + 2),
            _ => (None, end),
        }
    }

    /// `5 March 2024`, `the 5th of next month`, `the 5th`.
    fn day_first(&self, at: usize) -> Read {
        let it = &self.pieces;
        let (days, end) = self.days(at, false)?;
        if let Some((known, month, end)) = self.month(it.skip(end, "of -")) {
            let (year, end) = self.year_after(end);
            return Some((days.iter().flat_map(|day| self.on(year.or(known), month, *day)).collect(), end));
        }
        // "the 5th" is a day, and "the second one" is none.
        let is_day = it.is(at, "the") && self.day(at + 1)?.2 && (it.is_figure(at + 1) || it.follows(at, "on"));
        let firsts = (-2..=2).filter_map(|by| plus(self.today, by.months()));
        let months = self.last.iter().copied();
        let within = |day: u8| move |it: Date| date(it.year(), it.month().unsigned_abs(), day);
        let each = |day: &u8| {
            months.clone().filter_map(within(*day)).chain(self.nearest(firsts.clone().filter_map(within(*day))))
        };
        is_day.then(|| (days.iter().flat_map(each).collect(), end))
    }

    /// `March 5th, 2024`, `May 1 to 5`, `in March`, `next month`.
    fn month_first(&self, at: usize) -> Read {
        let it = &self.pieces;
        let (known, month, end) = self.month(at)?;
        // In `March 5,2024` the figures are one piece.
        if let Some((day, y)) = it.text(end).split_once(',') {
            return Some((self.on(Some(year(y)?), month, day.parse().ok()?), end + 1));
        }
        if let Some((days, end)) = self.days(it.skip(end, ". -"), true).filter(|_| known.is_none() || it.is(end, "the"))
        {
            let (year, end) = self.year_after(end);
            return Some((days.iter().flat_map(|day| self.on(year.or(known), month, *day)).collect(), end));
        }
        let (year, end) = self.year_after(end);
        let is_month =
            year.or(known).is_some() || it.follows(at, "in of for during since from to until last next this");
        is_month.then(|| (self.whole_month(year.or(known), month), end))
    }

    fn whole_month(&self, year: Option<i16>, month: u8) -> Vec<Date> {
        self.on(year, month, 1).into_iter().flat_map(|first| [first, first.last_of_month()]).collect()
    }

    /// Today and the days beside it.
    fn near(&self, at: usize) -> Read {
        let it = &self.pieces;
        let is_part = it.is(at + 1, "morning afternoon evening night");
        let by = match it.text(at) {
            "today" | "tonight" | "now" => 0,
            "this" if is_part => 0,
            "last" if is_part => -1,
            "tomorrow" | "tommorow" | "tomorow" | "tommorrow" | "tmrw" => 1,
            "yesterday" => -1,
            _ => return None,
        };
        Some((vec![plus(self.today, by.days())?], at + 1))
    }

    /// The day with this number, from 0 for Sunday, in the week that is `by` weeks away. Weeks start on Monday.
    fn in_week(&self, by: i64, number: u8) -> Option<Date> {
        let today = i64::from(self.today.weekday().to_monday_zero_offset());
        plus(self.today, (by * 7 + (i64::from(number) + 6) % 7 - today).days())
    }

    fn weekday(&self, at: usize) -> Read {
        let it = &self.pieces;
        let shift = self.shift(at.wrapping_sub(1));
        // "sat" and "sun" are also words.
        let is_name = it.text(at).len() > 4 || shift.is_some() || it.follows(at, "on by until every");
        let numbers = match it.text(at) {
            "weekend" => vec![6, 0],
            word => vec![weekday(word).filter(|_| is_name)?],
        };
        let after = it.skip(at + 1, "of ,");
        let mut named = [after, at.wrapping_sub(2), at.wrapping_sub(3)].into_iter();
        let week = named.find_map(|at| self.shift(at).filter(|_| it.is(at + 1, "week")));
        let each = |number: &u8| {
            let around = || (-1..=1).filter_map(|by| self.in_week(by, *number));
            let (coming, past) = (around().find(|it| *it > self.today), around().rfind(|it| *it < self.today));
            let today = around().find(|it| *it == self.today);
            match (week, shift) {
                (Some(by), _) => [self.in_week(by, *number), None, None],
                (_, Some(by)) => [if by < 0 { past } else { coming }, self.in_week(by, *number), None],
                _ => [today, coming, past],
            }
        };
        let end = if week.is_some() && it.is(after + 1, "week") { after + 2 } else { at + 1 };
        Some((numbers.iter().flat_map(each).flatten().collect(), end))
    }

    /// `next week`, `last year`, `the end of the month`.
    fn period(&self, at: usize) -> Read {
        let it = &self.pieces;
        let by = self.shift(at).or((it.is(at, "the") && it.follows(at, "of")).then_some(0))?;
        let days = match it.text(at + 1) {
            "week" => {
                [1, 5, 0].iter().filter_map(|day| self.in_week(by, *day)).chain(plus(self.today, by.weeks())).collect()
            }
            "month" => vec![self.today.first_of_month(), self.today.last_of_month()],
            "year" => plus(self.today, by.years()).map(|day| vec![day.first_of_year(), day.last_of_year(), day])?,
            _ => return None,
        };
        Some((days, at + 2))
    }

    fn unit(&self, at: usize) -> Option<Span> {
        let word = self.pieces.text(at);
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "day" | "night" => 1.day(),
            "week" => 1.week(),
            "fortnight" => 2.weeks(),
            "month" => 1.month(),
            "year" => 1.year(),
            _ => return None,
        })
    }

    /// `in 3 days`, `a week ago`, `the day after tomorrow`, `the last 7 days`, `for two nights`.
    fn counted(&self, at: usize) -> Read {
        let it = &self.pieces;
        let (count, unit) = match it.numeral(at) {
            Some((readings, end)) => (*readings.first()? as i64, it.skip(end, "of -")),
            None if it.is(at, "a") || it.is(at, "the") && it.is(at + 2, "after before") => (1, at + 1),
            None => return None,
        };
        let (span, end) = (self.unit(unit)?.checked_mul(count).ok()?, unit + 1);
        let moved = |days: &[Date], span: Span| days.iter().filter_map(|day| plus(*day, span)).collect::<Vec<_>>();
        if it.is(end, "from after before")
            && let Some((days, after)) = self.named(end + 1)
        {
            return Some((moved(&days, if it.is(end, "before") { -span } else { span }), after));
        }
        let from = [&[self.today], &self.last[..]].concat();
        let stretch = |from: &[Date], span: Span| {
            // Whether the first day counts is anybody's guess.
            let ends = moved(from, span);
            [from, &ends, &moved(&ends, (-span.signum()).days())].concat()
        };
        let days = match self.shift(at.wrapping_sub(1)) {
            _ if it.is(end, "ago back") => moved(&[self.today], -span),
            Some(by) => stretch(&[self.today], if by < 0 { -span } else { span }),
            None if it.follows(at, "in within after") || it.is(end, "later") => moved(&from, span),
            None if it.follows(at, "for") && !self.last.is_empty() => stretch(&self.last, span),
            None => return None,
        };
        Some((days, end))
    }
}
