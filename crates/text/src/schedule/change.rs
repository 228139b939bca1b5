//! A change to a timing. What the words do not mention stays: "9am" moves a daily schedule, and it stays daily.

use jiff::{SignedDuration, Timestamp};

use super::{Rule, Timing, build};
use crate::time::calendar::Day;
use crate::time::clock::Clock;
use crate::time::phrase::{DAY, Period, Phrase};

/// A timing with more firings in a day than this has a pace, and no times of day.
const MOST_TIMES: usize = 6;

pub(super) fn timing(
    mut phrase: Phrase,
    old: &Timing,
    now: Timestamp,
    assumptions: &mut Vec<String>,
) -> Result<Timing, String> {
    let next = old.next_after(now);
    let next_day = next.map(|at| old.zone.to_datetime(at).date()).map(|date| Day::Date {
        year: Some(date.year()),
        month: Some(date.month().unsigned_abs()),
        day: date.day().unsigned_abs(),
    });
    if let (Some(Day::Weekday { number, next: false }), false) = (phrase.day, old.is_once()) {
        (phrase.day, phrase.period) = (None, Some(Period::Days));
        phrase.weekdays.insert(number);
    }
    let (keeps_days, keeps_times) =
        (!phrase.repeats() && !phrase.names_a_day(), !phrase.names_a_time() && phrase.delay.is_none());
    if keeps_times {
        phrase.clocks = next.map(|next| times_of_day(old, next)).unwrap_or_default();
    }
    match old.rule {
        _ if !keeps_days => {}
        Rule::Once { .. } => phrase.day = next_day,
        Rule::Interval { every, .. } if is_whole_days(every) => {
            (phrase.period, phrase.start) = (Some(Period::Length(every)), phrase.start.or(next_day));
        }
        _ => phrase.period = Some(Period::Days),
    }
    let keeps_pace = keeps_days && keeps_times && phrase.clocks.is_empty();
    let noted = assumptions.len();
    let mut new = build::timing(&phrase, now, &old.zone, assumptions)?;
    match (&mut new.rule, &old.rule) {
        (rule, old) if keeps_pace => {
            *rule = old.clone();
            assumptions.truncate(noted);
        }
        (Rule::Cron { expressions }, Rule::Cron { expressions: before }) if keeps_days => {
            let fields: Vec<&str> = before.first().map(|it| it.split(' ').collect()).unwrap_or_default();
            // With six fields or more, the first is the second.
            let days =
                fields.iter().skip(if fields.len() > 5 { 3 } else { 2 }).take(3).copied().collect::<Vec<_>>().join(" ");
            expressions.iter_mut().for_each(|it| *it = it.replace("* * *", &days));
        }
        _ => {}
    }
    if !new.is_once() {
        (new.start, new.end) = (new.start.or(old.start), new.end.or(old.end));
    }
    new.ahead_of(now)
}

fn is_whole_days(every: SignedDuration) -> bool {
    every.as_secs() % DAY.as_secs() == 0
}

/// The times at which `timing` fires on the day of `firing`.
fn times_of_day(timing: &Timing, firing: Timestamp) -> Vec<Clock> {
    if matches!(timing.rule, Rule::Interval { every, .. } if !is_whole_days(every)) {
        return Vec::new();
    }
    let day = timing.zone.to_datetime(firing).date();
    let eve = timing.zone.to_timestamp(day.into()).and_then(|it| it.checked_sub(SignedDuration::from_secs(1)));
    let times = timing.upcoming(eve.unwrap_or(firing)).map(|at| timing.zone.to_datetime(at));
    let clocks: Vec<_> = (times.take_while(|at| at.date() == day).take(MOST_TIMES + 1))
        .map(|at| Clock {
            hour: at.hour().unsigned_abs().into(),
            minute: at.minute().unsigned_abs().into(),
            certain: true,
            bare: false,
        })
        .collect();
    if clocks.len() > MOST_TIMES { Vec::new() } else { clocks }
}
