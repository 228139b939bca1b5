//! Time zones, by the names that people give them.

use jiff::tz::{self, Offset, TimeZone};

use crate::diagnostic::nearest;
use crate::text::{cited, folded};

/// Names that the time zone database lacks. Whoever says `EST` in July means New York's clocks, so each stands for a
/// place and not for an offset. Those with several meanings, such as `IST`, are left out.
const ALIASES: [(&str, &[&str]); 13] = [
    ("UTC", &["utc", "gmt", "z", "zulu"]),
    ("America/New_York", &["et", "est", "edt", "eastern", "nyc", "boston"]),
    ("America/Chicago", &["ct", "cst", "cdt", "central"]),
    ("America/Denver", &["mt", "mst", "mdt", "mountain"]),
    ("America/Los_Angeles", &["pt", "pst", "pdt", "pacific", "california", "san_francisco", "seattle"]),
    ("Europe/London", &["bst", "uk", "british"]),
    ("Europe/Berlin", &["cet", "cest", "central_european", "german", "germany"]),
    ("Europe/Athens", &["eet", "eest", "eastern_european"]),
    ("Asia/Kolkata", &["india", "indian", "delhi", "mumbai"]),
    ("Asia/Shanghai", &["china", "beijing"]),
    ("Asia/Tokyo", &["jst", "japan"]),
    ("Australia/Sydney", &["aest", "aedt"]),
    ("Pacific/Auckland", &["nzst", "nzdt", "nz", "new_zealand"]),
];

/// Reads `Europe/Berlin`, `berlin`, `New York`, `CET`, `UTC` or `UTC+5:30`, in any letter case.
pub fn zone(name: &str) -> Result<TimeZone, String> {
    known_zone(name).ok_or_else(|| {
        if folded(name) == "ist" {
            return "`IST` is ambiguous; write `Asia/Kolkata`, `Europe/Dublin` or `Asia/Jerusalem`".into();
        }
        let names: Vec<String> = tz::db().available().map(|name| name.to_string()).collect();
        // An abbreviation that is one letter off is another part of the world.
        let help = match nearest(name, names.iter().map(String::as_str).filter(|name| name.contains('/'))) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "name one such as `Europe/Berlin` or `UTC`".into(),
        };
        format!("{} is not a time zone; {help}", cited(name))
    })
}

pub(crate) fn known_zone(name: &str) -> Option<TimeZone> {
    let name = folded(name);
    if let Some(offset) = offset(&name) {
        return Some(TimeZone::fixed(offset));
    }
    let place = [" time", " standard", " daylight", " summer"].iter().fold(&*name, |it, end| it.trim_end_matches(end));
    let name = place.replace(' ', "_");
    let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&name.as_str()));
    let found = TimeZone::get(alias.map_or(&name, |(zone, _)| zone)).ok().or_else(|| {
        let in_city = |zone: &String| zone.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(&name));
        TimeZone::get(&tz::db().available().map(|zone| zone.to_string()).filter(in_city).min()?).ok()
    });
    found.filter(|zone| !zone.is_unknown())
}

fn offset(name: &str) -> Option<Offset> {
    let signed = name.trim_start_matches("utc").trim_start_matches("gmt").trim_start();
    let digits = signed.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if signed.starts_with('-') { -seconds } else { seconds })
        .ok()
        .filter(|_| hours <= 14 && minutes < 60)
}
