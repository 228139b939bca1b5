//! Finds the time zone of a place.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use sayso_core::time::zone_of;

use super::lexicon::listed;
use super::words::Words;

const REGIONS: &str = "Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific";
/// Zones whose last part is more often an ordinary word.
const ORDINARY: &str = "christmas|easter|wake|center|reunion|midway|north|south|west|act|virgin|resolute|stanley";

/// Each zone by its lowercase name, and by its city.
static ZONES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let mut zones = HashMap::new();
    for name in jiff::tz::db().available().map(|name| name.to_string()) {
        let city = name.rsplit('/').next().unwrap_or_default().replace('_', " ").to_lowercase();
        if name.split_once('/').is_some_and(|(region, _)| listed(REGIONS, region)) && !listed(ORDINARY, &city) {
            zones.insert(city, name.clone());
        }
        if name.contains('/') {
            zones.insert(name.to_lowercase(), name);
        }
    }
    zones
});

/// The IANA name of the zone that `place` names or lies in.
pub fn named(place: &str) -> Option<String> {
    let place = place.to_lowercase();
    // A schedule refuses to guess at `IST`. Here the call and its result name the zone that was taken.
    let other = zone_of(if place == "ist" { "india" } else { &place });
    other.map(Into::into).or_else(|| ZONES.get(&place).cloned())
}

/// The places in the unused `words`, each with the words that it takes up and its zone.
pub fn find_all(words: &Words) -> Vec<(Range<usize>, String)> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < words.len() {
        let ends = (at + 1..=words.run_end(at).min(at + 3)).rev();
        match ends.into_iter().find_map(|end| Some((end, named(words.text(at..end))?))) {
            Some((end, zone)) => {
                let end = words.phrase_at(end, "time zone|timezone|time").map_or(end, |noun| noun.end);
                found.push((at..end, zone));
                at = end;
            }
            None => at += 1,
        }
    }
    found
}
