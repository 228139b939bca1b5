//! Durations, times, zones and schedules.

use jiff::ZonedDateTime;
use sayso_text::schedule::Timing;
use sayso_text::{duration, schedule, time};

pub fn now() -> ZonedDateTime {
    "2027-01-04T13:00:00+01:00[Europe/Berlin]".parse().unwrap()
}

/// A duration reads back from its description, and letter case changes nothing.
pub fn duration(text: &str) {
    let read = duration::parse(text).ok();
    assert_eq!(duration::parse(&text.to_ascii_uppercase()).ok(), read);
    assert_eq!(read.map(|it| duration::parse(&duration::describe(it)).unwrap()), read);
}

/// A moment and a zone read back from their own spelling, and letter case changes neither.
pub fn moment(text: &str) {
    let now = now();
    let moment = |text: &str| time::moment(text, now.timestamp(), now.time_zone()).ok();
    let read = moment(text);
    assert_eq!(moment(&text.to_ascii_uppercase()), read);
    assert_eq!(read.map(|it| moment(&it.to_string()).unwrap()), read);
    assert_eq!(time::zone(&text.to_ascii_uppercase()).ok(), time::zone(text).ok());
}

/// A schedule fires later and in order, and lifting it out of a request adds no word.
pub fn schedule(text: &str) {
    let (now, zone) = (now().timestamp(), now().time_zone().clone());
    let found = schedule::find(text, now, &zone);
    let mut said = text.chars();
    assert!(found.iter().flat_map(|it| it.rest.chars()).all(|c| c == ' ' || said.any(|it| it == c)));
    let changed = Timing::parse("weekdays at 8", now, &zone).and_then(|old| old.changed(text, now));
    for timing in found.into_iter().flat_map(|it| it.timing).chain(changed).chain(Timing::parse(text, now, &zone)) {
        let firings: Vec<_> = [now].into_iter().chain(timing.upcoming(now).take(3)).collect();
        assert!(firings.len() > 1 && firings.is_sorted_by(|a, b| a < b), "{}", timing.describe());
    }
}
