//! No text makes a reader panic. The texts are those of the tables, cut up and mixed from a fixed seed.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config as Settings, TestRunner};
use sayso_core::config::Config;
use sayso_core::schedule::{self, Timing};
use sayso_core::template::Template;
use sayso_core::workflow::{Action, to_yaml};
use sayso_core::{duration, time};
use serde_json::json;

use crate::schedules::present;
use crate::table;
use crate::workflows::{check, evaluate};

const ODDITIES: [&str; 24] = [
    "",
    " ",
    "\n",
    "\r",
    "\t",
    "\0",
    "\"",
    "'",
    "é",
    "İ",
    "😀",
    "\u{202e}",
    "\u{a0}",
    "\u{85}",
    "：",
    "-",
    ":",
    "${{",
    "}}",
    " 0 ",
    " 255 ",
    " 4294967295 ",
    "99999999999999999999",
    "1e308",
];

fn for_mixed(files: &[&str], cases: u32, property: impl Fn(&str)) {
    let texts: Vec<String> = files.iter().flat_map(|file| table::inputs(file)).collect();
    let parts =
        (select(texts.clone()), any::<Index>(), select(&ODDITIES[..]), select(texts), any::<Index>(), any::<bool>());
    let mixed = parts.prop_map(|(first, end, odd, second, start, by_word)| {
        let pieces = |text: &str| -> Vec<String> {
            text.split_inclusive(|c: char| !by_word || c.is_whitespace()).map(Into::into).collect()
        };
        let (first, second) = (pieces(&first), pieces(&second));
        [first[..end.index(first.len() + 1)].concat(), odd.into(), second[start.index(second.len() + 1)..].concat()]
            .concat()
    });
    let settings = Settings { cases, failure_persistence: None, ..Settings::default() };
    let outcome = TestRunner::new(settings).run(&mixed, |text| {
        property(&text);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_refused_file_always_has_a_mistake_with_a_place() {
    for_mixed(&["mistakes.txt", "graphs.txt", "settings.txt"], 3000, |text| {
        for found in [check(text).err(), Config::parse(text, None).err()].into_iter().flatten() {
            assert!(!found.0.is_empty() && found.iter().all(|it| it.line > 0 && it.column > 0), "{found:?}");
        }
    });
}

#[test]
fn an_expression_always_gives_a_value_or_a_reason() {
    for_mixed(&["expressions.txt"], 1500, |text| assert_ne!(evaluate(text), "error: "));
}

#[test]
fn any_text_survives_being_saved_in_a_workflow() {
    for_mixed(&["expressions.txt", "scalars.txt", "durations.txt", "graphs.txt"], 2000, |text| {
        let saved = to_yaml(&json!({ "name": "w", "steps": [{ "id": "a", "set": Template::quote(text) }] }));
        assert_eq!(check(&saved).unwrap().steps[0].action, Action::Set(Template::Literal(text.into())), "{saved}");
    });
}

#[test]
fn a_schedule_that_is_accepted_fires_later_and_in_order() {
    let (now, zone) = present();
    for_mixed(&["durations.txt", "moments.txt", "timings.txt", "requests.txt"], 6000, |text| {
        let _ = (duration::parse(text), time::moment(text, now, &zone));
        let found = schedule::find(text, now, &zone).and_then(|found| found.timing.ok());
        let changed = Timing::parse("daily", now, &zone).and_then(|old| old.changed(text, now));
        for timing in found.into_iter().chain(changed).chain(Timing::parse(text, now, &zone)) {
            let firings: Vec<_> = [now].into_iter().chain(timing.upcoming(now).take(3)).collect();
            assert!(firings.len() > 1 && firings.is_sorted_by(|a, b| a < b), "{}", timing.describe());
        }
    });
}
