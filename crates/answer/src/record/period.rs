//! Reads the stretch of past time that a question names.

use jiff::civil::{Date, Weekday};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use sayso_text::patterns;
use sayso_text::time::WEEKDAYS;

/// From `since`, up to but not including `until`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    pub since: Timestamp,
    pub until: Timestamp,
    /// Completes "no run started …": `yesterday`, `on Monday`, `in the last 3 hours`.
    pub label: String,
}

const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const COUNT: &str = "[0-9]+|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|few|couple of";
const UNIT: &str = "minute|hour|day|week|month";

patterns! {
    NIGHT = "last night|overnight|anoche|cette nuit|hier soir|letzte nacht|heute nacht|stanotte|ontem a noite|vannacht|ночью|w nocy|i natt|semalam\
        |[^ ]*(?:昨晚|昨夜|어젯밤)[^ ]*";
    YESTERDAY = "yesterday|ayer|hier|gestern|ieri|ontem|gisteren|вчера|вчора|igar|kemarin|wczoraj|dun|कल|أمس|[^ ]*(?:昨天|昨日|어제)[^ ]*";
    TODAY = "today|hoy|aujourd hui|heute|oggi|hoje|vandaag|сегодня|dzisiaj|dzis|bugun|आज|اليوم|[^ ]*(?:今天|今日|오늘)[^ ]*";
    PART_OF_TODAY = "this (?:morning|afternoon|evening)";
    CALENDAR = "(?P<which>this|last) (?P<unit>week|month)";
    WEEKEND = "(?:the|last|this) weekend";
    LAST_FEW = "(?:(?:the )?past|the last|last)(?: (?P<count>{COUNT}))? (?P<unit>{UNIT})s?";
    AGO = "(?P<count>{COUNT}) (?P<unit>{UNIT})s? ago";
    WEEKDAY = "(?:on|last|since|this) (?P<day>(?:mon|tues|wednes|thurs|fri|satur|sun)day)";
    /// The time is when something began, so what it did may have come at any time after.
    OPEN_ENDED = "since|(?:i|we) (?:have )?(?:set|created|made|built|added|scheduled|wrote|configured|started|asked|told)\
        |cree|criei|creato|angelegt|erstellt|eingerichtet|настроила?|создала?|ustawił[ea]m|kurdum|skapade|[^ ]*(?:建了|作った|만들었)[^ ]*";
}

/// The period in `question`, which is in plain form.
pub(super) fn read(question: &str, now: &ZonedDateTime) -> Option<Period> {
    let mut period = named(question, now)?;
    if OPEN_ENDED.is_in(question) && period.until < now.timestamp() {
        period.until = at(now, now.date().tomorrow().ok()?, 0)?;
        period.label = format!("since {}", period.label.trim_start_matches("on ").trim_start_matches("at "));
    }
    Some(period)
}

/// Whether `question` names yesterday or last night, in any language.
pub(super) fn names_a_recent_day(question: &str) -> bool {
    NIGHT.is_in(question) || YESTERDAY.is_in(question)
}

fn named(question: &str, now: &ZonedDateTime) -> Option<Period> {
    let today = now.date();
    let (yesterday, tomorrow) = (today.yesterday().ok()?, today.tomorrow().ok()?);
    let between = |(first, from): (Date, i8), (last, to): (Date, i8), label: &str| {
        Some(Period { since: at(now, first, from)?, until: at(now, last, to)?, label: label.into() })
    };
    let day = |date: Date, label: &str| between((date, 0), (date.tomorrow().ok()?, 0), label);
    let latest = |weekday: Weekday| tomorrow.nth_weekday(-1, weekday).ok();

    if question.contains("day before yesterday") {
        return day(yesterday.yesterday().ok()?, "the day before yesterday");
    }
    if NIGHT.is_in(question) {
        return between((yesterday, 18), (today, 9), "last night");
    }
    if let Some((_, label, _)) = PART_OF_TODAY.split(question) {
        return match label {
            "this morning" => between((today, 0), (today, 12), label),
            "this afternoon" => between((today, 12), (today, 18), label),
            _ => between((today, 17), (tomorrow, 0), label),
        };
    }
    match (YESTERDAY.is_in(question), TODAY.is_in(question)) {
        (true, true) => return between((yesterday, 0), (tomorrow, 0), "yesterday or today"),
        (true, false) => return day(yesterday, "yesterday"),
        (false, true) => return day(today, "today"),
        (false, false) => {}
    }
    if let Some(name) = WEEKDAY.group(question, "day") {
        let (offset, name) = (0..).zip(WEEKDAYS).find(|(_, each)| each.eq_ignore_ascii_case(name))?;
        let before = if question.contains("last ") { today } else { tomorrow };
        return day(
            before.nth_weekday(-1, Weekday::from_sunday_zero_offset(offset).ok()?).ok()?,
            &format!("on {name}"),
        );
    }
    if WEEKEND.is_in(question) {
        let saturday = latest(Weekday::Saturday)?;
        return between((saturday, 0), (saturday.checked_add(2.days()).ok()?, 0), "at the weekend");
    }
    if let Some((_, label, _)) = CALENDAR.split(question).filter(|(before, ..)| !before.ends_with("the")) {
        let (start, length) = if label.ends_with("week") {
            (latest(Weekday::Monday)?, 1.week())
        } else {
            (today.first_of_month(), 1.month())
        };
        let start = if label.starts_with("last") { start.checked_sub(length).ok()? } else { start };
        return between((start, 0), (start.checked_add(length).ok()?, 0), label);
    }
    let counted = if AGO.is_in(question) { &AGO } else { &LAST_FEW };
    let (count, unit) = (counted.group(question, "count").map_or(Some(1), number)?, counted.group(question, "unit")?);
    if AGO.is_in(question) && unit == "day" {
        let date = today.checked_sub(span(count, unit)?).ok()?;
        return day(date, &format!("on {date}"));
    }
    // "An hour ago" is rough, so the period reaches twice as far.
    let count = if AGO.is_in(question) { count.checked_mul(2)? } else { count };
    let label = if count == 1 { format!("in the last {unit}") } else { format!("in the last {count} {unit}s") };
    Some(Period { since: now.checked_sub(span(count, unit)?).ok()?.timestamp(), until: at(now, tomorrow, 0)?, label })
}

fn at(now: &ZonedDateTime, date: Date, hour: i8) -> Option<Timestamp> {
    Some(date.at(hour, 0, 0, 0).to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
}

fn number(word: &str) -> Option<i64> {
    match word {
        "a" | "an" => Some(1),
        "couple of" => Some(2),
        "few" => Some(5),
        _ => {
            (1..).zip(NUMBERS).find_map(|(number, name)| (name == word).then_some(number)).or_else(|| word.parse().ok())
        }
    }
}

fn span(count: i64, unit: &str) -> Option<Span> {
    let span = Span::new();
    match unit {
        "minute" => span.try_minutes(count),
        "hour" => span.try_hours(count),
        "day" => span.try_days(count),
        "week" => span.try_weeks(count),
        _ => span.try_months(count),
    }
    .ok()
}
