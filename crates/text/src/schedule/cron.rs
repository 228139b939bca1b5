//! Cron expressions: reading them, stepping through them and putting them into words.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::time::calendar::{self, MONTHS, WEEKDAYS, nth};
use crate::{cited, listed};

/// A fixed time that the clocks skip fires when they have jumped, and one that they repeat fires the first time.
fn compile(expression: &str) -> Result<Cron, String> {
    let parser = CronParser::builder().sloppy_ranges(true).fixed_time_rule(FixedTimeRule::NoWildcard).build();
    parser.parse(expression).map_err(|error| {
        let error = error.to_string().to_lowercase();
        let why = error.split_once(": ").map_or(error.as_str(), |(_, why)| why).trim_end_matches('.');
        format!(
            "{} is not a cron expression: {why}; its fields are minute, hour, day, month and weekday",
            cited(expression)
        )
    })
}

/// Whether `text` is meant as a cron expression, rightly written or not.
pub(super) fn resembles(text: &str) -> bool {
    let numeric = text
        .split_whitespace()
        .take(3)
        .filter(|field| field.chars().all(|c| c.is_ascii_digit() || "*/,-?l".contains(c)));
    text.starts_with('@') || numeric.count() == 3
}

/// The expression, and the zone that may follow it.
pub(super) fn read(text: &str) -> Result<(String, Option<TimeZone>), String> {
    let mut fields: Vec<&str> = text.split_whitespace().collect();
    let names_zone = |last: &mut &str| {
        last.starts_with(char::is_alphabetic) && last.get(..3).is_some_and(|it| calendar::weekday(it).is_none())
    };
    let zone = fields.pop_if(names_zone).map(crate::time::zone).transpose()?;
    let expression = match fields.join(" ").to_uppercase() {
        long if long.len() > 500 || !long.is_ascii() => {
            return Err(format!("{} is not a cron expression", cited(text)));
        }
        name if name == "@HOURLY" => "0 * * * *".into(),
        name if name == "@DAILY" || name == "@MIDNIGHT" => "0 0 * * *".into(),
        name if name == "@WEEKLY" => "0 0 * * 0".into(),
        name if name == "@MONTHLY" => "0 0 1 * *".into(),
        name if name == "@YEARLY" || name == "@ANNUALLY" => "0 0 1 1 *".into(),
        expression => expression,
    };
    compile(&expression)?;
    Ok((expression, zone))
}

pub(super) fn next_after(expression: &str, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let from = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
    Some(compile(expression).ok()?.find_next_occurrence(&from, false).ok()?.timestamp()).filter(|next| *next > after)
}

pub(super) fn describe(expressions: &[String]) -> String {
    plain_words(expressions).unwrap_or_else(|| {
        let words = |it: &String| {
            compile(it)
                .map_or_else(|fault| fault, |cron| format!("cron `{it}`: {}", cron.describe().trim_end_matches('.')))
        };
        listed(expressions.iter().map(words), "and")
    })
}

/// Words for the shapes that phrases give, which are also the usual ones.
fn plain_words(expressions: &[String]) -> Option<String> {
    let (mut times, mut days, mut rhythm) = (Vec::new(), None, None);
    for expression in expressions {
        let [minute, hour, day, month, weekday] = expression.split(' ').collect::<Vec<_>>()[..] else { return None };
        days = Some(days_in_words(day, month, weekday)?);
        match (numbers(minute), numbers(hour)) {
            (Some(minutes), Some(hours)) if minutes.len() * hours.len() <= 6 => {
                times.extend(
                    hours.iter().flat_map(|hour| minutes.iter().map(move |minute| format!("{hour:02}:{minute:02}"))),
                );
            }
            _ if expressions.len() == 1 => rhythm = Some(rhythm_in_words(minute, hour)?),
            _ => return None,
        }
    }
    times.sort();
    Some(match (rhythm, days?) {
        (Some(rhythm), days) if days == "every day" => rhythm,
        (Some(rhythm), days) => format!("{rhythm}, {days}"),
        (None, days) => format!("{days} at {}", listed(times, "and")),
    })
}

fn rhythm_in_words(minute: &str, hour: &str) -> Option<String> {
    let (hours, step) = hour.split_once('/').unwrap_or((hour, "1"));
    let (pace, last) = match (minute, minute.strip_prefix("*/").and_then(|it| it.parse::<u8>().ok()), step) {
        ("*", _, "1") => ("every minute".into(), 59),
        (_, Some(minutes @ 1..), "1") if 60 % minutes == 0 => (format!("every {minutes} minutes"), 60 - minutes),
        (_, None, "1") => ("every hour".into(), minute.parse().ok()?),
        (_, None, _) if hours != "*" || 24_u8.checked_rem(step.parse().ok()?)? == 0 => {
            (format!("every {step} hours"), minute.parse().ok()?)
        }
        _ => return None,
    };
    let first: u8 = minute.parse().unwrap_or(0);
    if hours == "*" {
        return Some(if minute.starts_with('*') || first == 0 {
            pace
        } else {
            format!("{pace} at {first} minutes past")
        });
    }
    let (from, to) = hours.split_once('-').unwrap_or((hours, hours));
    Some(format!("{pace} from {:02}:{first:02} to {:02}:{last:02}", from.parse::<u8>().ok()?, to.parse::<u8>().ok()?))
}

fn days_in_words(day: &str, month: &str, weekday: &str) -> Option<String> {
    let name = |number: &u8| WEEKDAYS[usize::from(number % 7)];
    let of = match month {
        "*" => "every month".into(),
        _ => listed(
            numbers(month)?
                .iter()
                .map(|it| MONTHS.get(usize::from(*it).wrapping_sub(1)))
                .collect::<Option<Vec<_>>>()?,
            "and",
        ),
    };
    let which = match (day, weekday) {
        ("*", "*") if month == "*" => return Some("every day".into()),
        ("*", _) if !weekday.contains(['#', 'L']) && month == "*" => {
            let mut days: Vec<u8> = numbers(weekday)?.iter().map(|it| (it + 6) % 7 + 1).collect();
            days.sort_unstable();
            days.dedup();
            return Some(format!(
                "every {}",
                if days == [1, 2, 3, 4, 5] { "weekday".into() } else { listed(days.iter().map(name), "and") }
            ));
        }
        ("*", _) => {
            let one = |part: &str| {
                let (number, which) = part.split_once('#')?;
                Some(format!(
                    "{} {}",
                    if which == "L" { "last".into() } else { nth(which.parse().ok()?) },
                    name(&number.parse().ok()?)
                ))
            };
            weekday.split(',').map(one).collect::<Option<Vec<_>>>()?
        }
        (_, "*") => {
            let one = |part: &str| match part {
                "L" => Some("last day".into()),
                "1W" => Some("first weekday".into()),
                "LW" => Some("last weekday".into()),
                _ => part.parse().ok().map(nth),
            };
            day.split(',').map(one).collect::<Option<Vec<_>>>()?
        }
        _ => return None,
    };
    Some(format!("on the {} of {of}", listed(which, "and")))
}

/// The values of a field that is only numbers, days' names and ranges of them.
fn numbers(field: &str) -> Option<Vec<u8>> {
    let number =
        |text: &str| text.parse().ok().filter(|it| *it < 60).or_else(|| calendar::weekday(&text.to_lowercase()));
    let range = |part: &str| {
        let (from, to) = part.split_once('-').unwrap_or((part, part));
        Some(number(from)?..=number(to)?).filter(|range| !range.is_empty())
    };
    Some(field.split(',').map(range).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}
