//! This computer's figures and its clock.

use serde_json::json;

use super::Rows;
use crate::plan::draft::{Draft, Piece, Source};
use crate::plan::pattern::Match;

pub const ROWS: Rows = &[
    ("LOOK (METRICS | CLOCK)", look),
    // "What is memory?" is no question about this machine.
    ("[WHAT] METRICS", |draft, found| found.get("state").and_then(|_| look(draft, found))),
    ("(how (is | are) | how's) METRICS state=(doing | looking)", look),
    ("how state=(busy | full) is METRICS", look),
    (
        "[LOOK] how much state=[free] (disk=([disk] space | disk) | memory=(memory | ram) | cpu=cpu) \
        (is (free | left | used | available | in use | being used) | do i have [free | left | available] | (am i | are we) using)",
        look,
    ),
    (
        "(clock=([LOOK] what (time | date=(day | date)) (is it | it is)) | (LOOK | WHAT) CLOCK | clock=([current] time)) [today | [right] now] \
        [in place=(WORD [WORD] [WORD] | ANY) { AND [in] place=(WORD [WORD] [WORD] | ANY) }]",
        look,
    ),
];

/// Adds a look-up for each figure, clock or place that was captured.
pub fn look(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    // With a server of that name, "check my memory" may mean what it remembers.
    let is_alone = found.each("cpu memory disk").count() == 1 && !found.has("state");
    let is_server = |word| draft.request.catalog.tools().any(|tool| tool.name.split('.').next() == Some(word));
    if is_alone && found.value("cpu memory disk").is_some_and(is_server) {
        return None;
    }
    for (name, _) in found.each("cpu memory disk") {
        figure(draft, name)?;
    }
    for (_, place) in found.each("place") {
        let zone = sayso_text::time::zone(place.value()).ok()?.iana_name()?.to_owned();
        let step = draft.call("now", "time.now", json!({ "timezone": zone }))?;
        draft.produce(Piece::output(&format!("Time in {zone}"), &format!("steps.{step}"), Source::Data));
    }
    if found.has("clock") && !found.has("place") {
        let step = draft.call("now", "time.now", json!({}))?;
        draft.produce(match found.has("date") {
            true => Piece::output("Date", &format!("steps.{step}.date"), Source::Text),
            false => Piece::output("Time", &format!("steps.{step}"), Source::Data),
        });
    }
    Some(())
}

/// Looks up `cpu`, `memory` or `disk`, and gives the step's id.
pub fn figure(draft: &mut Draft<'_>, name: &str) -> Option<String> {
    let step = draft.call(name, &format!("system.{name}"), json!({}))?;
    let label = ["CPU", "Memory", "Disk"].into_iter().find(|label| label.eq_ignore_ascii_case(name))?;
    draft.produce(Piece::output(label, &format!("steps.{step}"), Source::Data));
    Some(step)
}
