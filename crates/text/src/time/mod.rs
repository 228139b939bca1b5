//! Times and zones, as people write them. The present is always an argument.

pub(crate) mod calendar;
pub(crate) mod clock;
pub(crate) mod phrase;
mod recurrence;
pub(crate) mod words;
mod zone;

use calendar::Day;
pub use calendar::{MONTHS, WEEKDAYS};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use phrase::Phrase;
pub use zone::{zone, zone_of};

use crate::{cited, duration, folded};

/// The moment that `text` names: a duration from `now`, an RFC 3339 time, a date and time in `zone`, or words such as
/// `5pm` and `tomorrow 9am`. A time of day alone is the next one; a date alone is its start. It may have passed.
pub fn moment(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
    let plain = folded(text);
    let (until, length) = (plain.strip_prefix("until "), plain.strip_prefix("for "));
    let plain = until.or(length).unwrap_or(&plain);
    let after = |length| now.checked_add(length).map_err(|_| format!("{} is too far away", cited(text)));
    let is_clock =
        |(hour, minute): (&str, &str)| hour.parse::<u8>().is_ok_and(|it| it < 24) && minute.parse::<u8>().is_ok();
    match duration::parse(plain) {
        read if length.is_some() => return after(read?),
        Ok(_) if plain.contains(':') => {}
        Ok(_) if until.is_some() && Phrase::whole(plain).is_some() => {}
        Ok(_) if plain.split_once('h').is_some_and(is_clock) => {
            return Err(format!(
                "{} may be a duration or a time of day; write `for` or `until` before it",
                cited(text)
            ));
        }
        Ok(length) => return after(length),
        Err(_) => {}
    }
    if let Some(exact) = exact(plain, zone) {
        return Ok(exact);
    }
    let examples = "write a duration such as `10m`, or a time such as `17:00`, `tomorrow 9am` or `2030-01-31 08:00`";
    let phrase = Phrase::whole(plain).filter(|it| it.names_a_moment() && !it.repeats());
    let mut phrase = phrase.ok_or_else(|| format!("{} is not a duration or a time; {examples}", cited(text)))?;
    // Nobody is there to see a guess, so `5:30` is on the 24-hour clock.
    phrase.clocks.iter_mut().for_each(clock::Clock::take_literally);
    let now = now.to_zoned_datetime(phrase.zone.clone().unwrap_or_else(|| zone.clone()));
    phrase.moment(&now, jiff::civil::Time::midnight(), &mut Vec::new())
}

/// The moment that `text` names whenever it is read: a date with its year, and perhaps a time. A date alone is its start.
pub fn dated(text: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    let plain = folded(text);
    let has_year = |it: &Phrase| matches!(it.day, Some(Day::Date { year: Some(_), .. } | Day::Either { .. }));
    if exact(&plain, zone).is_none() && !Phrase::whole(&plain).is_some_and(|it| has_year(&it)) {
        return Err(format!("{} is not a date such as 2027-03-01 or 2027-03-01T18:00", cited(text)));
    }
    moment(text, Timestamp::UNIX_EPOCH, zone)
}

/// A time in ISO 8601 that has a time of day, with or without an offset.
pub(crate) fn exact(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = &text.replace(" +", "+").replace(" -", "-");
    let local = || zone.to_timestamp(text.parse().ok()?).ok();
    let zoned = || text.parse::<ZonedDateTime>().ok().map(|it| it.timestamp());
    text.contains(':').then(|| text.parse().ok().or_else(zoned).or_else(local))?
}
