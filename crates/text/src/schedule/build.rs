//! From the parts of a time phrase to a timing. Whatever the words leave open is filled in and noted; whatever they
//! say that a timing cannot do is an error, and is never dropped.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use super::{Rule, Timing};
use crate::time::calendar::{self, Day};
use crate::time::phrase::{DAY, End, MonthDay, Period, Phrase};

const USUAL_TIME: Time = Time::constant(8, 0, 0, 0);
const MONDAY: u8 = 1;

struct Builder<'a> {
    phrase: &'a Phrase,
    now: ZonedDateTime,
    assumptions: &'a mut Vec<String>,
}

pub(super) fn timing(
    phrase: &Phrase,
    now: Timestamp,
    zone: &TimeZone,
    assumptions: &mut Vec<String>,
) -> Result<Timing, String> {
    phrase.fault.clone().map_or(Ok(()), Err)?;
    assumptions.extend(phrase.assumptions.iter().cloned());
    let zone = phrase.zone.as_ref().unwrap_or(zone);
    let whole_second = Timestamp::from_second(now.as_second()).unwrap_or(now);
    let mut builder = Builder { phrase, now: whole_second.to_zoned_datetime(zone.clone()), assumptions };
    let Some(period) = phrase.period else {
        let at = phrase.moment(&builder.now, USUAL_TIME, assumptions)?;
        return Timing::new(Rule::Once { at }, zone, now, assumptions).ahead_of(now);
    };
    let first_day = phrase.start.map(|day| day.resolve(builder.now.date(), |_| true)).transpose()?;
    let start = first_day.map(|day| builder.at(day, Time::midnight())).transpose()?;
    let rule = builder.rule(period, first_day)?;
    let end = phrase.end.map(|end| builder.end(end, start)).transpose()?;
    let start = start.filter(|_| matches!(rule, Rule::Cron { .. }));
    Timing { start, end, ..Timing::new(rule, zone, now, assumptions) }.ahead_of(now)
}

impl Builder<'_> {
    fn rule(&mut self, period: Period, first_day: Option<Date>) -> Result<Rule, String> {
        let phrase = self.phrase;
        let named = [phrase.clocks.len().max(phrase.parts.len()), phrase.weekdays.len(), phrase.month_days.len()];
        if phrase.times_per_period > 1 && !named.contains(&(phrase.times_per_period as usize)) {
            return Err("name each time, as in `every day at 9 and 17:00` or `on Mondays and Fridays`".into());
        }
        let is_short = matches!(period, Period::Length(every) if every.as_secs() % DAY.as_secs() != 0 || every < DAY);
        if phrase.window.is_some() && !is_short {
            return Err("say how often between those times, as in `every hour from 9 to 17`".into());
        }
        match period {
            Period::Months(months) => self.monthly(months),
            _ if phrase.day.is_some() => {
                Err("say whether that date is the start (`starting …`) or the end (`until …`)".into())
            }
            Period::Length(every) if is_short => self.within_days(every, first_day),
            Period::Length(every) if every == DAY * 7 && phrase.weekdays.is_empty() => {
                let day = first_day.map_or(MONDAY, |day| day.weekday().to_sunday_zero_offset().unsigned_abs());
                self.assumptions.push(format!("no day was given, so it is {}", calendar::WEEKDAYS[usize::from(day)]));
                self.at_times(&format!("* * {day}"))
            }
            Period::Length(every) if every != DAY * 7 && every != DAY => self.across_days(every, first_day),
            _ => self.at_times(&format!("* * {}", self.weekdays()?)),
        }
    }

    /// Cron's field for the days of the week.
    fn weekdays(&self) -> Result<String, String> {
        let Phrase { weekdays, except, .. } = self.phrase;
        let days: Vec<u8> =
            (0..7).filter(|day| (weekdays.is_empty() || weekdays.contains(day)) && !except.contains(day)).collect();
        match days.len() {
            0 => Err("that leaves no day of the week".into()),
            7 => Ok("*".into()),
            _ => Ok(joined(days)),
        }
    }

    fn times(&mut self) -> Result<Vec<Time>, String> {
        let times = self.phrase.times(self.assumptions)?;
        if times.is_empty() {
            self.assumptions.push(format!("no time was given, so it is {}", USUAL_TIME.strftime("%H:%M")));
            return Ok(vec![USUAL_TIME]);
        }
        Ok(times)
    }

    /// `days` is the last three fields of a cron expression.
    fn at_times(&mut self, days: &str) -> Result<Rule, String> {
        let mut hours: BTreeMap<i8, Vec<i8>> = BTreeMap::new();
        self.times()?.iter().for_each(|time| hours.entry(time.minute()).or_default().push(time.hour()));
        Ok(Rule::Cron {
            expressions: hours
                .into_iter()
                .map(|(minute, hours)| format!("{minute} {} {days}", joined(hours)))
                .collect(),
        })
    }

    fn monthly(&mut self, every: u32) -> Result<Rule, String> {
        let phrase = self.phrase;
        if every == 0 || 12 % every != 0 {
            return Err("a schedule can repeat every 1, 2, 3, 4, 6 or 12 months".into());
        }
        if !phrase.weekdays.is_empty() || !phrase.except.is_empty() {
            return Err("say which day of the month, as in `on the first Monday of each month`".into());
        }
        let (mut days, mut weekdays, mut first_month) = (BTreeSet::new(), BTreeSet::new(), None);
        let mut month_days = phrase.month_days.clone();
        if let Some(Day::Date { month, day, .. }) = phrase.day {
            month_days.push(MonthDay::Nth(day));
            first_month = month.map(u32::from);
        }
        for day in month_days {
            match day {
                MonthDay::Nth(0 | 32..) | MonthDay::Weekday { nth: Some(0 | 6..), .. } => {
                    return Err("no month has such a day".into());
                }
                MonthDay::Nth(day) => {
                    self.assumptions
                        .extend((day > 28).then(|| format!("a month with no {} is skipped", calendar::nth(day))));
                    days.insert((day, day.to_string()))
                }
                MonthDay::Last => days.insert((32, "L".into())),
                MonthDay::FirstWorkday => days.insert((1, "1W".into())),
                MonthDay::LastWorkday => days.insert((32, "LW".into())),
                MonthDay::Weekday { nth: Some(nth), weekday } => weekdays.insert(format!("{weekday}#{nth}")),
                MonthDay::Weekday { nth: None, weekday } => weekdays.insert(format!("{weekday}#L")),
            };
        }
        if days.is_empty() && weekdays.is_empty() {
            self.assumptions.push("no day was given, so it is the 1st".into());
            days.insert((1, "1".into()));
        }
        if every > 1 && first_month.is_none() {
            self.assumptions.push("the months are counted from January".into());
        }
        let months = (1..=12).filter(|month| every > 1 && month % every == first_month.unwrap_or(1) % every);
        let fields = [joined(days.into_iter().map(|(_, day)| day)), joined(months), joined(weekdays)];
        self.at_times(&fields.map(|field| if field.is_empty() { "*".into() } else { field }).join(" "))
    }

    /// "every 3 days", "every other Friday"
    fn across_days(&mut self, every: SignedDuration, first_day: Option<Date>) -> Result<Rule, String> {
        let (phrase, times) = (self.phrase, self.times()?);
        let weekday = phrase.weekdays.first();
        let drifts = weekday.is_some() && every.as_hours() % (7 * 24) != 0;
        let (&[time], false) = (&times[..], drifts || phrase.weekdays.len() > 1 || !phrase.except.is_empty()) else {
            return Err("a schedule that skips days or weeks can have one day and one time; make one for each".into());
        };
        let suits = |day: &Date| weekday.is_none_or(|it| day.weekday().to_sunday_zero_offset().unsigned_abs() == *it);
        let days =
            first_day.unwrap_or(self.now.date()).max(self.now.date()).series(Span::new().days(1)).take(9).filter(suits);
        let first = days.filter_map(|day| self.at(day, time).ok()).find(|it| *it > self.now.timestamp());
        Ok(Rule::Interval { every, first: first.ok_or("that is too far away")? })
    }

    /// "every 15 minutes", "every 2 hours from 9 to 17 on weekdays"
    fn within_days(&mut self, every: SignedDuration, first_day: Option<Date>) -> Result<Rule, String> {
        let (phrase, weekdays) = (self.phrase, self.weekdays()?);
        if every < SignedDuration::from_secs(1) || every.subsec_nanos() != 0 {
            return Err("a schedule repeats in whole seconds, and at most once a second".into());
        }
        if !phrase.clocks.is_empty() || !phrase.parts.is_empty() {
            return Err("give the hours as a span, as in `every hour from 9 to 17`".into());
        }
        if phrase.window.is_none() && weekdays == "*" && !phrase.on_the_hour {
            let first = match first_day.filter(|day| *day > self.now.date()) {
                Some(day) => self.at(day, Time::midnight())?,
                None => self.now.timestamp().checked_add(every).map_err(|_| "that is too far away")?,
            };
            return Ok(Rule::Interval { every, first });
        }
        let (from, to) = match phrase.window {
            Some((from, to)) => (from.time(None, self.assumptions)?, to.time(None, self.assumptions)?),
            None => (Time::midnight(), Time::midnight()),
        };
        let end_hour = if to == Time::midnight() { 24 } else { to.hour() };
        if end_hour <= from.hour()
            || to.minute() != from.minute()
            || (from.minute() != 0 && every.as_secs() % 3600 != 0)
        {
            return Err("the span must be whole hours within one day, as in `from 9:00 to 17:00`".into());
        }
        let hours =
            |last: i8| if (from.hour(), end_hour) == (0, 24) { "*".into() } else { format!("{}-{last}", from.hour()) };
        let (minute, hour) = match (every.as_secs() % 60, every.as_mins()) {
            (0, 1) => ("*".into(), hours(end_hour - 1)),
            (0, 60) => (from.minute().to_string(), hours(end_hour.min(23))),
            (0, minutes) if 60 % minutes == 0 => (format!("*/{minutes}"), hours(end_hour - 1)),
            (0, minutes @ ..1440) if minutes % 60 == 0 => {
                (from.minute().to_string(), format!("{}/{}", hours(end_hour.min(23)), minutes / 60))
            }
            _ => {
                return Err(
                    "on chosen days or hours, a schedule repeats in whole hours or in minutes that divide an hour"
                        .into(),
                );
            }
        };
        Ok(Rule::Cron { expressions: vec![format!("{minute} {hour} * * {weekdays}")] })
    }

    fn end(&mut self, end: End, start: Option<Timestamp>) -> Result<Timestamp, String> {
        let from =
            start.map_or_else(|| self.now.clone(), |start| start.to_zoned_datetime(self.now.time_zone().clone()));
        let after = match end {
            End::At(day, Some(clock)) => {
                let until = Phrase { day, clocks: vec![clock], ..Phrase::default() };
                return until.moment(&from, USUAL_TIME, self.assumptions);
            }
            End::At(day, None) => {
                let last = day.unwrap_or(Day::After(0)).resolve(from.date(), |_| true)?;
                self.assumptions.push(format!("{} is the last day, and is included", calendar::spell(last)));
                return self.at(last, Time::constant(23, 59, 59, 0));
            }
            End::After(length) => from.checked_add(length),
            End::AfterMonths(months) => Span::new().try_months(months).and_then(|span| from.checked_add(span)),
        };
        after.map(|it| it.timestamp()).map_err(|_| "that end is too far away".into())
    }

    fn at(&self, day: Date, time: Time) -> Result<Timestamp, String> {
        self.now.time_zone().to_timestamp(day.to_datetime(time)).map_err(|_| "that is too far away".into())
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
