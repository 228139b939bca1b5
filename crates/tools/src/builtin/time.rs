//! `time.now`, `time.convert` and `time.calculate`.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime};
use sayso_text::time::{moment, zone};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Answer;

#[derive(Deserialize)]
pub(super) struct Now {
    timezone: Option<String>,
}

pub(super) fn now(args: Now, usual: &TimeZone) -> Answer {
    let now = Timestamp::now().to_zoned_datetime(zone_or(args.timezone, usual)?);
    let show = |format| now.strftime(format).to_string();
    Ok(json!({
        "date": show("%F"),
        "time": show("%T"),
        "weekday": show("%A"),
        "timezone": show("%:Q"),
        "timestamp": show("%FT%T%:z"),
    }))
}

#[derive(Deserialize)]
pub(super) struct Convert {
    time: String,
    from: Option<String>,
    to: Option<String>,
}

pub(super) fn convert(args: Convert, usual: &TimeZone) -> Answer {
    let from = read(&args.time, Timestamp::now(), &zone_or(args.from, usual)?)?;
    let to = from.timestamp().to_zoned_datetime(zone_or(args.to, usual)?);
    let show = |time: &ZonedDateTime| time.strftime("%A %F %H:%M %:Q").to_string();
    Ok(json!({ "from": show(&from), "to": show(&to) }))
}

#[derive(Deserialize)]
pub(super) struct Calculate {
    start: Option<String>,
    end: Option<String>,
    add: Option<String>,
}

pub(super) fn calculate(args: Calculate, usual: &TimeZone) -> Answer {
    let now = Timestamp::now();
    let unfit = |error: jiff::Error| format!("that is beyond the calendar: {error}");
    let length = args.add.as_deref().map(length).transpose()?;
    let end = args.end.map(|end| read(&end, now, usual)).transpose()?;
    let is_midnight = |time: &ZonedDateTime| time.time() == jiff::civil::Time::midnight();
    let has_hours = |it: Span| (it.get_hours(), it.get_minutes(), it.get_seconds()) != (0, 0, 0);
    let counts_hours = length.is_some_and(has_hours) || end.as_ref().is_some_and(|end| !is_midnight(end));
    let start = read(args.start.as_deref().unwrap_or(if counts_hours { "now" } else { "today" }), now, usual)?;
    let show =
        |time: &ZonedDateTime| time.strftime(if is_midnight(time) { "%A %F" } else { "%A %F %H:%M" }).to_string();
    let end = match (end, length) {
        (Some(_), Some(_)) => return Err("give `end` or `add`, not both".to_owned().into()),
        (Some(end), None) => end,
        (None, None) => read(if is_midnight(&start) { "today" } else { "now" }, now, usual)?,
        (None, Some(length)) => start.checked_add(length).map_err(unfit)?,
    };
    let mut result = json!({ "start": show(&start), "end": show(&end) });
    if length.is_none() {
        result["days"] = start.date().until(end.date()).map_err(unfit)?.get_days().into();
        let between = start.until((Unit::Year, &end)).map_err(unfit)?;
        let printer = jiff::fmt::friendly::SpanPrinter::new().designator(jiff::fmt::friendly::Designator::Verbose);
        let printer = printer.spacing(jiff::fmt::friendly::Spacing::BetweenUnitsAndDesignators);
        let between = between.abs().seconds(0).milliseconds(0).microseconds(0).nanoseconds(0);
        result["between"] = Value::from(printer.span_to_string(&between));
    }
    Ok(result)
}

fn zone_or(name: Option<String>, usual: &TimeZone) -> Result<TimeZone, String> {
    name.map_or_else(|| Ok(usual.clone()), |name| zone(&name))
}

/// A time of day alone is today's, even if it has passed.
fn read(text: &str, now: Timestamp, zone: &TimeZone) -> Result<ZonedDateTime, String> {
    let zoned = |time: Timestamp| time.to_zoned_datetime(zone.clone());
    let midnight = zoned(now).start_of_day().map_err(|error| error.to_string())?;
    if let Ok(date) = jiff::civil::Date::strptime("%F", text.trim()) {
        return date.to_zoned_datetime(zone.clone()).map_err(|error| error.to_string());
    }
    match text.trim().to_lowercase().as_str() {
        "now" => Ok(zoned(now)),
        "today" => Ok(midnight),
        _ => {
            let next = zoned(moment(text, now, zone)?);
            let todays = moment(text, midnight.timestamp(), zone).map(zoned);
            Ok(todays.ok().filter(|it| it.time() == next.time()).unwrap_or(next))
        }
    }
}

/// A number alone is days.
fn length(text: &str) -> Result<Span, String> {
    let text = text.trim().to_lowercase().replace(" and ", " ");
    let read = text.parse().or_else(|_| format!("{text} days").parse());
    read.map_err(|_| {
        format!("`{text}` is not a length of time; write one such as `45 days`, `-2 weeks` or `1 year 3 months`")
    })
}
