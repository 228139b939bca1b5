//! Dates as spreadsheets save them. SQL compares and groups only those that begin with the year.

use jiff::civil::Date;

const FORMATS: [&str; 11] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y/%m/%d",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
];

/// Each way to read all of `texts` as dates, in ISO 8601. A time of day after one stays as it is.
pub(super) fn readings(texts: &[&str]) -> Vec<Vec<String>> {
    let read = |text: &str, format: &str| {
        let (day, time) =
            text.split_at(text.find(':').and_then(|colon| text[..colon].rfind(' ')).unwrap_or(text.len()));
        Date::strptime(format, day).ok().filter(|date| date.year() >= 1000).map(|date| format!("{date}{time}"))
    };
    let mut readings: Vec<Vec<_>> =
        FORMATS.iter().filter_map(|format| texts.iter().map(|text| read(text, format)).collect()).collect();
    readings.dedup();
    readings
}
