//! A time phrase, read into its parts. They may come in any order: "at 9 on Fridays" is "on Fridays at 9".

use std::collections::BTreeSet;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use super::calendar::{self, Day};
use super::clock::{Clock, DayPart};
pub(crate) use super::recurrence::{MonthDay, Period};
use super::words::{self, Cursor, among};
use super::zone::known_zone;

pub(crate) const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Abbreviations that name a zone with no "time" after them.
const ZONE_WORDS: &str = "utc gmt et est edt ct cst cdt mst mdt pt pst pdt bst cet cest eet eest jst aest aedt nzst nzdt ist \
    hkt sgt kst msk sast awst acst acdt akst akdt hst brt";

#[derive(Clone, Debug, Default)]
pub(crate) struct Phrase {
    /// `Some` if it repeats.
    pub period: Option<Period>,
    /// The 2 of "twice a day".
    pub times_per_period: u32,
    /// By cron's numbers, from 0 for Sunday.
    pub weekdays: BTreeSet<u8>,
    pub except: BTreeSet<u8>,
    pub month_days: Vec<MonthDay>,
    pub day: Option<Day>,
    /// "in 20 minutes"
    pub delay: Option<SignedDuration>,
    pub clocks: Vec<Clock>,
    pub parts: Vec<DayPart>,
    /// "between 9 and 5"
    pub window: Option<(Clock, Clock)>,
    /// "on the hour": counted from midnight, and not from now.
    pub on_the_hour: bool,
    pub zone: Option<TimeZone>,
    pub start: Option<Day>,
    pub end: Option<End>,
    /// What makes the phrase unusable, although it is plainly one about time.
    pub fault: Option<String>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum End {
    At(Option<Day>, Option<Clock>),
    After(SignedDuration),
    AfterMonths(u32),
}

type Part = fn(&mut Phrase, &mut Cursor) -> Option<()>;

impl Phrase {
    /// The longest phrase at the cursor.
    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        const PARTS: [Part; 13] = [
            Phrase::on_the_hour,
            Phrase::month_days,
            Phrase::every,
            Phrase::adverb,
            Phrase::weekdays,
            Phrase::except,
            Phrase::delay,
            Phrase::day,
            Phrase::window,
            Phrase::clocks,
            Phrase::day_part,
            Phrase::bounds,
            Phrase::zone,
        ];
        let mut phrase: Option<Self> = None;
        loop {
            let longer = PARTS.iter().find_map(|part| {
                cursor.attempt(|it| {
                    let mut longer = phrase.clone().unwrap_or_default();
                    let _ = phrase.is_some() && it.skip(",");
                    part(&mut longer, it).map(|()| longer)
                })
            });
            match longer {
                // No real phrase has this many parts, and each new one copies those before it.
                Some(longer) if longer.clocks.len() + longer.parts.len() + longer.month_days.len() < 100 => {
                    phrase = Some(longer)
                }
                _ => return phrase,
            }
        }
    }

    /// The phrase that is all of `text`.
    pub fn whole(text: &str) -> Option<Self> {
        let words = words::split(text);
        let mut cursor = Cursor { words: &words, at: 0 };
        let phrase = Self::read(&mut cursor)?;
        cursor.skip(". !");
        (cursor.at == words.len()).then_some(phrase)
    }

    pub fn repeats(&self) -> bool {
        self.period.is_some()
    }

    pub fn names_a_day(&self) -> bool {
        self.day.is_some() || self.delay.is_some() || !self.weekdays.is_empty() || !self.month_days.is_empty()
    }

    pub fn names_a_moment(&self) -> bool {
        self.names_a_day() || !self.clocks.is_empty() || !self.parts.is_empty()
    }

    fn delay(&mut self, cursor: &mut Cursor) -> Option<()> {
        let opened = cursor.skip("in after");
        cursor.skip("about exactly");
        if opened && cursor.run(&["a", "few couple"]) {
            cursor.skip("of");
            cursor.word(crate::duration::unit)?;
            self.fault = Some("say how long, as in `in 5 minutes`".into());
            return self.delay.replace(SignedDuration::ZERO).is_none().then_some(());
        }
        let length = cursor.length()?;
        (cursor.run(&["from", "now"]) || opened).then_some(())?;
        cursor.skip("time");
        (!self.names_a_day() && !self.repeats()).then(|| self.delay = Some(length))
    }

    fn day(&mut self, cursor: &mut Cursor) -> Option<()> {
        if self.day.is_some() || self.delay.is_some() {
            return None;
        }
        let part = if cursor.skip("tonight") {
            Some(DayPart::Night)
        } else {
            cursor.attempt(|it| (it.take("this")?, it.word(DayPart::named)).1)
        };
        self.parts.extend(part);
        let day = match part {
            Some(_) => Day::After(0),
            None if cursor.run(&["next", "week"]) => {
                self.assumptions.push("\"next week\" means the coming Monday".into());
                Day::Weekday { number: 1, next: true }
            }
            None => (cursor.skip("on"), Day::read(cursor)?).1,
        };
        if let Day::Either { .. } = day {
            (self.day, self.fault) = (Some(day), day.resolve(Date::ZERO, |_| true).err());
            return Some(());
        }
        // "every morning tomorrow" is no phrase, but "every year on 1 March" is.
        (!self.repeats() || matches!(day, Day::Date { year: None, .. })).then(|| self.day = Some(day))
    }

    fn clocks(&mut self, cursor: &mut Cursor) -> Option<()> {
        let follows = self.repeats() || self.names_a_moment();
        let opened = cursor.skip("at @") || (follows && cursor.skip("around"));
        let _ = opened && cursor.skip("about around exactly");
        let clocks = cursor.list(|it| {
            it.skip("at");
            Clock::read(it).filter(|clock| !clock.bare || !Clock::counts(it))
        })?;
        cursor.skip("sharp");
        (self.clocks.is_empty() && (opened || clocks.iter().all(|it| !it.bare))).then(|| self.clocks = clocks)
    }

    fn on_the_hour(&mut self, cursor: &mut Cursor) -> Option<()> {
        let Some(Period::Length(every)) = self.period else { return None };
        cursor.run(&["on", "the", "hour"]).then_some(())?;
        let divides = |whole: i64, part: i64| whole.checked_rem(part) == Some(0);
        let seconds = every.as_secs();
        let in_hours = divides(seconds, 3600) && divides(DAY.as_secs(), seconds);
        let in_minutes = divides(seconds, 60) && divides(3600, seconds);
        if !in_hours && !in_minutes {
            self.fault = Some(
                "on the hour, a schedule repeats in hours that divide a day, or minutes that divide an hour".into(),
            );
        }
        self.on_the_hour = true;
        Some(())
    }

    fn window(&mut self, cursor: &mut Cursor) -> Option<()> {
        self.period?;
        if cursor.run(&["during in", "business working work office", "hours"]) {
            let clock = |hour| Clock { hour, minute: 0, certain: true, bare: false };
            self.assumptions.push("working hours are 09:00 to 17:00, Monday to Friday".into());
            self.except.extend([0, 6]);
            return self.window.replace((clock(9), clock(17))).is_none().then_some(());
        }
        let links = if cursor.take("between from") == Some("between") { "and -" } else { "to until till -" };
        let from = Clock::read(cursor)?;
        cursor.take(links)?;
        self.window.replace((from, Clock::read(cursor)?)).is_none().then_some(())
    }

    fn day_part(&mut self, cursor: &mut Cursor) -> Option<()> {
        let opened = cursor.run(&["in", "the"]) || cursor.run(&["at"]);
        (opened || self.repeats() || self.names_a_day()).then_some(())?;
        self.parts.extend(cursor.list(|it| it.word(DayPart::named))?);
        Some(())
    }

    fn bounds(&mut self, cursor: &mut Cursor) -> Option<()> {
        let end = if cursor.skip("until till til through thru ending") {
            cursor.skip("on");
            let mut clock = Clock::read(&mut cursor.clone()).filter(|it| !it.bare).and_then(|_| Clock::read(cursor));
            let day = Day::read(cursor).or_else(|| Self::month_bound(cursor));
            if day.is_some() && clock.is_none() && self.names_a_time() {
                clock = cursor.attempt(|it| (it.take("at")?, Clock::read(it)).1);
            }
            (day.is_some() || clock.is_some()).then_some(End::At(day, clock))?
        } else if self.repeats() && cursor.skip("for") {
            let next = cursor.run(&["the", "next"]);
            let months = cursor.attempt(|it| {
                let count = if it.skip("a") { 1 } else { it.number().or(next.then_some(1))? };
                Some(count.saturating_mul(if it.take("month months year years")?.starts_with('y') { 12 } else { 1 }))
            });
            let length = |it: &mut Cursor| it.length().or_else(|| it.word(crate::duration::unit).filter(|_| next));
            months.map(End::AfterMonths).or_else(|| length(cursor).map(End::After))?
        } else {
            let word = cursor.take("starting beginning from").filter(|word| *word != "from" || self.repeats())?;
            let _ = word != "from" && cursor.skip("on from");
            let start =
                if cursor.run(&["next", "week"]) { Day::Weekday { number: 1, next: true } } else { Day::read(cursor)? };
            return self.start.replace(start).is_none().then_some(());
        };
        self.end.replace(end).is_none().then_some(())
    }

    /// "March" as its first day, and "the end of the year" as its last.
    fn month_bound(cursor: &mut Cursor) -> Option<Day> {
        if cursor.run(&["the", "end", "of", "the this", "year"]) {
            return Some(Day::Date { year: None, month: Some(12), day: 31 });
        }
        cursor.word(calendar::month).map(|month| Day::Date { year: None, month: Some(month), day: 1 })
    }

    pub fn names_a_time(&self) -> bool {
        !self.clocks.is_empty()
            || !self.parts.is_empty()
            || matches!(self.period, Some(Period::Length(length)) if length < DAY)
    }

    fn zone(&mut self, cursor: &mut Cursor) -> Option<()> {
        if self.zone.is_some() || !(self.repeats() || self.names_a_moment()) {
            return None;
        }
        let bracketed = cursor.skip("(");
        if cursor.skip("in") && !self.clocks.is_empty() {
            self.zone = Self::place_of_a_reminder(cursor);
        }
        if self.zone.is_none() && !cursor.run(&["local my our", "time"]) {
            let called_time = (1..=3).find_map(|count| {
                cursor.attempt(|it| {
                    let name: Vec<&str> = (0..count).map(|_| it.word(Some)).collect::<Option<_>>()?;
                    it.skip("standard daylight summer");
                    it.take("time timezone")?;
                    it.skip("zone");
                    let unknown = count == 1
                        && !self.clocks.is_empty()
                        && name[0].len() > 3
                        && !among(
                            name[0],
                            "check tell show print what current each every this that next last save send",
                        );
                    known_zone(&name.join(" ")).map(Ok).or_else(|| unknown.then(|| super::zone(name[0])))
                })
            });
            let word = cursor.peek();
            let is_zone =
                among(word, ZONE_WORDS) || word.starts_with("utc") || word.starts_with("gmt") || word.contains('/');
            let named = |word| {
                known_zone(word).map(Ok).or_else(|| (word == "ist" || is_region(word)).then(|| super::zone(word)))
            };
            match called_time.or_else(|| cursor.word(|word| is_zone.then(|| named(word))?))? {
                Ok(zone) => self.zone = Some(zone),
                Err(fault) => self.fault = Some(fault),
            }
        }
        (!bracketed || cursor.skip(")")).then_some(())
    }

    /// "remind me at 9 in London to…". Elsewhere a place belongs to the request, as in "the weather at 9 in London".
    fn place_of_a_reminder(cursor: &mut Cursor) -> Option<TimeZone> {
        let mut before = cursor.words.iter().take(cursor.at).rev().take(12).take_while(|it| it.text != "to");
        before.find(|it| it.text == "remind")?;
        (1..=3).find_map(|count| {
            cursor.attempt(|it| {
                let name: Vec<&str> = (0..count).map(|_| it.word(Some)).collect::<Option<_>>()?;
                among(it.peek(), "to that about , :").then(|| known_zone(&name.join(" ")))?
            })
        })
    }

    /// The times of day that the phrase names, in order.
    pub fn times(&self, assumptions: &mut Vec<String>) -> Result<Vec<Time>, String> {
        let part = if let [only] = self.parts[..] { Some(only) } else { None };
        let mut times: Vec<Time> = match self.clocks.is_empty() {
            true => self.parts.iter().map(|part| part.time(assumptions)).collect(),
            false => self.clocks.iter().map(|clock| clock.time(part, assumptions)).collect::<Result<_, _>>()?,
        };
        times.sort();
        times.dedup();
        Ok(times)
    }

    /// The one moment that a phrase that does not repeat names. `usual` is the time for a day with none.
    pub fn moment(&self, now: &ZonedDateTime, usual: Time, assumptions: &mut Vec<String>) -> Result<Timestamp, String> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let too_far = |_| "that is too far away".to_owned();
        let times = self.times(assumptions)?;
        if times.len() > 1
            || !self.weekdays.is_empty()
            || !self.month_days.is_empty()
            || self.end.is_some()
            || self.start.is_some()
        {
            return Err("that is more than one time; name just one, or say `every` to repeat it".into());
        }
        let day = match self.delay {
            Some(delay) if delay.as_secs() % DAY.as_secs() == 0 && delay >= DAY => {
                let days = u32::try_from(delay.as_hours() / 24).unwrap_or(u32::MAX);
                if times.is_empty() {
                    return Span::new()
                        .try_days(days)
                        .and_then(|span| now.checked_add(span))
                        .map(|it| it.timestamp())
                        .map_err(too_far);
                }
                Some(Day::After(days))
            }
            Some(_) if !times.is_empty() => {
                return Err("that is both a delay and a time of day; give one of them".into());
            }
            Some(delay) => return now.timestamp().checked_add(delay).map_err(too_far),
            None => self.day,
        };
        let mut time = times.first().copied().unwrap_or_else(|| {
            assumptions.push(format!("no time was given, so it is {}", usual.strftime("%H:%M")));
            usual
        });
        let at = |date: Date, time: Time| now.time_zone().to_timestamp(date.to_datetime(time));
        let is_ahead = |date: Date, time: Time| at(date, time).is_ok_and(|it| it > now.timestamp());
        let mut date = match day {
            Some(day) => day.resolve(now.date(), |date| is_ahead(date, time))?,
            None if is_ahead(now.date(), time) => now.date(),
            None => now.date().tomorrow().map_err(too_far)?,
        };
        let is_guess = self.parts.is_empty() && self.clocks.iter().any(|clock| !clock.certain);
        let morning = time.wrapping_sub(SignedDuration::from_hours(if time.hour() < 12 { 0 } else { 12 }));
        let halves = [morning, morning.wrapping_add(SignedDuration::from_hours(12))];
        // A time with no half of the day is the next such time, if that is still today.
        if is_guess
            && matches!(day, None | Some(Day::After(0)))
            && let Some(next) = halves.into_iter().find(|it| is_ahead(now.date(), *it)).filter(|it| *it != time)
        {
            (date, time) = (now.date(), next);
            assumptions.pop();
            assumptions.push(format!("the next such time is {}", time.strftime("%H:%M")));
        }
        // The small hours of a day's night are on the next date.
        if day.is_some() && self.parts == [DayPart::Night] && time.hour() < 6 {
            date = date.tomorrow().map_err(too_far)?;
        }
        let is_plain =
            matches!(day, Some(Day::After(_) | Day::Date { year: Some(_), .. })) || day.is_none() && date == now.date();
        if !is_plain {
            assumptions.push(format!("the day is {}", calendar::spell(date)));
        }
        at(date, time).map_err(too_far)
    }
}

fn is_region(word: &str) -> bool {
    word.split_once('/')
        .is_some_and(|(region, _)| among(region, "africa america asia atlantic australia europe pacific"))
}
