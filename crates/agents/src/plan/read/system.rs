//! Look-ups about this computer: `system.cpu`, `system.memory`, `system.disk` and `time.now`.

use sayso_core::template::quoted;
use serde_json::json;

use super::super::draft::{Draft, Piece, Reading};
use super::super::text::lexicon::{Act, PREPOSITIONS};
use super::super::text::token::Kind;
use super::super::text::words::Words;
use super::super::text::zone;
use super::require;

pub struct Metric {
    /// The name after `system.`, which also opens the names of its output's fields.
    pub name: &'static str,
    pub label: &'static str,
    pub words: &'static str,
}

pub const METRICS: [Metric; 3] = [
    Metric { name: "cpu", label: "CPU", words: "cpu|cpus|processor|cores|load average|system load|uptime" },
    Metric { name: "memory", label: "Memory", words: "memory|ram|mem|swap" },
    Metric { name: "disk", label: "Disk", words: "disk|disks|disc|hard drive|drive|storage|space|ssd|diskspace" },
];
const MACHINE: &str = "system|machine|computer|server|laptop|box|host|pc";
const STATE: &str = "usage|use|used|using|utilisation|utilization|load|stats|statistics|status|state|info|information|\
    level|levels|health|check|free|left|available|remaining|total|capacity|busy|looking|doing|looks|numbers|figures|\
    consumption|percentage|percent|amount|report|resources|resource|metrics|pressure|enough|whether|if|ok|okay|got|take|reading|readings|loaded|almost|nearly|close|still|overall|summary|snapshot|heavy|hard|working|remains|taken|size|running|low|high";

pub fn metrics(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    require(words.may_look() || words.verb_is("do|run") && words.has("check"))?;
    let mut named: Vec<_> =
        METRICS.iter().filter_map(|metric| Some((words.find(metric.words)?.start, metric))).collect();
    named.sort_by_key(|(at, _)| *at);
    let is_overall = words.has("health check|health report|resource usage")
        || words.has(MACHINE)
            && words
                .has("health|status|stats|resources|resource|metrics|doing|usage|report|info|information|loaded|busy");
    let metrics: Vec<_> = if named.is_empty() && is_overall {
        METRICS.iter().collect()
    } else {
        named.iter().map(|(_, metric)| *metric).collect()
    };
    require(!metrics.is_empty() && (words.act != Some(Act::Find) || words.has(STATE)))?;
    let has_disk = metrics.iter().any(|metric| metric.name == "disk");
    let path = words.take_first(|token| has_disk && token.kind == Kind::Path && !token.is_file());
    for phrases in METRICS.iter().map(|metric| metric.words).chain([MACHINE, STATE]) {
        words.take(phrases);
    }
    require(!is_about_something_else(words))?;
    for metric in metrics {
        let path = path.as_ref().filter(|_| metric.name == "disk");
        let step = look_up(draft, metric, path.map(|token| token.text.as_str()))?;
        draft.produce(Piece::output(metric.label, &step, "", false));
    }
    Ok(())
}

pub fn look_up(draft: &mut Draft<'_>, metric: &Metric, path: Option<&str>) -> Reading<String> {
    let args = path.map_or(json!({}), |path| json!({ "path": path }));
    draft.call(metric.name, &format!("system.{}", metric.name), quoted(&args))
}

pub fn time(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    require(words.may_look() && words.position(|token| token.kind == Kind::Clock).is_none())?;
    let (has_time, has_date) = (words.has("time|clock|timestamp"), words.has("date|day|weekday"));
    require(has_time || has_date)?;
    let zones = zone::find_all(words);
    zones.iter().for_each(|(range, _)| words.mark(range.clone()));
    words.take("time|clock|timestamp|date|day|weekday|today's|todays|today|local|week|exact");
    require(!is_about_something_else(words))?;
    let zones: Vec<_> =
        if zones.is_empty() { vec![None] } else { zones.into_iter().map(|(_, zone)| Some(zone)).collect() };
    for zone in zones {
        let step =
            draft.call("now", "time.now", zone.as_ref().map_or(json!({}), |zone| json!({ "timezone": zone })))?;
        draft.produce(match (zone, has_time) {
            (None, false) => Piece::output("Date", &step, ".date", true),
            (zone, _) => {
                Piece::output(zone.map_or_else(|| "Time".into(), |zone| format!("Time in {zone}")), &step, "", false)
            }
        });
    }
    Ok(())
}

/// Whether an unread word makes the keywords part of another thing: "memory leak", "the time of my flight".
fn is_about_something_else(words: &Words) -> bool {
    let is_keyword = |at: usize| words.get(at).is_none() && words.token(at).is_some() && at >= words.object;
    let mut unread = words.free().filter(|(_, token)| !token.is_filler());
    unread.any(|(at, token)| {
        let is_owner = words.governed_by(at, PREPOSITIONS, "").is_some();
        is_owner || token.is_address() || is_keyword(at + 1) || at > 0 && is_keyword(at - 1) || words.act.is_none()
    })
}
