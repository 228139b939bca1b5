//! Time zones, by the names that people give them.

use jiff::tz::{self, Offset, TimeZone};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::suggest::nearest;
use crate::{cited, folded};

/// Names that the time zone database lacks. Whoever says `EST` in July means New York's clocks, so each stands for a
/// place and not for an offset. Countries that span zones, and names with several meanings such as `IST`, are left out.
const OTHER_NAMES: [(&str, &str); 33] = [
    ("UTC", "utc|gmt|zulu|greenwich mean|coordinated universal"),
    ("America/New_York", "nyc|ny|boston|washington|washington dc|miami|atlanta|eastern|us eastern|est|edt|et"),
    ("America/Chicago", "austin|dallas|houston|central|us central|cst|cdt"),
    ("America/Denver", "mountain|us mountain|mst|mdt"),
    (
        "America/Los_Angeles",
        "la|sf|san francisco|mountain view|seattle|california|washington state|pacific|us pacific|pst|pdt|pt",
    ),
    ("America/Anchorage", "alaska|akst|akdt"),
    ("Pacific/Honolulu", "hawaii|hst"),
    ("America/Toronto", "montreal|ottawa"),
    ("America/Sao_Paulo", "rio|rio de janeiro|são paulo|brt"),
    ("Europe/London", "uk|england|britain|scotland|manchester|edinburgh|bst"),
    ("Europe/Berlin", "germany|munich|hamburg|frankfurt|central europe|central european|cet|cest"),
    ("Europe/Athens", "greece|eastern europe|eastern european|eet|eest"),
    ("Europe/Paris", "france|lyon"),
    ("Europe/Madrid", "spain|barcelona"),
    ("Europe/Rome", "italy|milan"),
    ("Europe/Amsterdam", "netherlands|holland"),
    ("Europe/Zurich", "switzerland|geneva"),
    ("Europe/Dublin", "ireland"),
    ("Europe/Stockholm", "sweden"),
    ("Europe/Warsaw", "poland"),
    ("Africa/Johannesburg", "south africa|cape town|sast"),
    ("Asia/Kolkata", "india|delhi|new delhi|mumbai|bangalore|bengaluru|chennai"),
    ("Asia/Shanghai", "china|beijing|shenzhen"),
    ("Asia/Tokyo", "japan|osaka|kyoto|jst"),
    ("Asia/Seoul", "korea|south korea|kst"),
    ("Asia/Hong_Kong", "hkt"),
    ("Asia/Singapore", "sgt"),
    ("Europe/Lisbon", "portugal|porto"),
    ("Europe/Moscow", "msk"),
    ("Australia/Perth", "awst"),
    ("Australia/Adelaide", "acst|acdt"),
    ("Australia/Sydney", "canberra|aest|aedt"),
    ("Pacific/Auckland", "new zealand|wellington|nz|nzst|nzdt"),
];
/// Words that name a zone only where one is expected.
const LOOSE_NAMES: [(&str, &str); 6] = [
    ("UTC", "z"),
    ("America/Chicago", "ct"),
    ("America/Denver", "mt"),
    ("Europe/London", "british"),
    ("Europe/Berlin", "german"),
    ("Asia/Kolkata", "indian"),
];

/// Names that browsers still report, and that some systems no longer have.
const FORMER_NAMES: [(&str, &str); 7] = [
    ("Africa/Asmara", "africa/asmera"),
    ("America/Argentina/Buenos_Aires", "america/buenos_aires"),
    ("Asia/Ho_Chi_Minh", "asia/saigon"),
    ("Asia/Kathmandu", "asia/katmandu"),
    ("Asia/Kolkata", "asia/calcutta"),
    ("Asia/Yangon", "asia/rangoon"),
    ("Europe/Kyiv", "europe/kiev"),
];

/// The zone of a place or an abbreviation, in lowercase, that no zone is named after.
pub fn zone_of(place: &str) -> Option<&'static str> {
    look_up(&OTHER_NAMES, place)
}

fn look_up(table: &[(&'static str, &str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(_, names)| names.split('|').any(|it| it == name)).map(|(zone, _)| *zone)
}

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
    let name: String = folded(name).nfd().filter(|c| !is_combining_mark(*c)).collect();
    if let Some(offset) = offset(&name) {
        return Some(TimeZone::fixed(offset));
    }
    let place = [" time", " standard", " daylight", " summer"].iter().fold(&*name, |it, end| it.trim_end_matches(end));
    let name = place.replace(' ', "_");
    let alias = zone_of(&place.replace('_', " ")).or_else(|| look_up(&LOOSE_NAMES, place));
    let alias = alias.or_else(|| look_up(&FORMER_NAMES, &name));
    let found = TimeZone::get(alias.unwrap_or(&name)).ok().or_else(|| {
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
