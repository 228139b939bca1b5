//! Reads what a look-up tool returned, and judges how well each thing in it fits a description.

use std::collections::BTreeSet;

use sayso_core::show;
use serde_json::Value;

use crate::search::terms;

const NAME_KEYS: [&str; 4] = ["name", "title", "label", "term"];
/// Anything longer is a sentence, and no name.
const LONGEST_NAME: usize = 80;
const MOST_ENTRIES: usize = 200;

/// A thing that a tool knows.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate {
    pub name: String,
    pub tool: String,
    /// The share of the search words that its entry holds.
    pub fit: f32,
}

/// The things in `output` that share a word with `query`. What the query itself names is not what it asks for.
pub(super) fn read(tool: &str, output: &Value, query: &str) -> Vec<Candidate> {
    let mut entries = Vec::new();
    collect(output, &mut entries);
    let candidate = |(name, text): (String, String)| {
        let (name, fit) = (show::line(name.trim_matches([' ', '*', '#', '-', '"'])), fit(&text, query));
        let is_new = !name.is_empty() && self::fit(query, &name) < 1.0;
        (is_new && fit > 0.0 && name.chars().count() <= LONGEST_NAME).then(|| Candidate {
            name,
            tool: tool.into(),
            fit,
        })
    };
    entries.into_iter().take(MOST_ENTRIES).filter_map(candidate).collect()
}

/// Whether one passage of `output` holds both `value` and most of the search words.
pub(super) fn confirms(output: &Value, value: &str, query: &str) -> bool {
    match output {
        Value::String(text) => text.lines().any(|line| fit(line, query) >= 0.5 && fit_all(line, value)),
        Value::Array(items) => items.iter().any(|item| confirms(item, value, query)),
        Value::Object(fields) => fields.values().any(|field| confirms(field, value, query)),
        _ => false,
    }
}

fn fit_all(line: &str, value: &str) -> bool {
    let (line, value) = (terms::split(line), terms::split(value));
    !value.is_empty() && line.windows(value.len()).any(|run| run == value)
}

fn fit(text: &str, query: &str) -> f32 {
    let stems = |text| -> BTreeSet<String> {
        terms::split(text).iter().filter(|word| !terms::is_stop_word(word)).map(|word| terms::stem(word)).collect()
    };
    let (held, wanted) = (stems(text), stems(query));
    wanted.intersection(&held).count() as f32 / wanted.len().max(1) as f32
}

/// Each entry's name, and all its words.
fn collect(output: &Value, entries: &mut Vec<(String, String)>) {
    match output {
        Value::Array(items) => items.iter().for_each(|item| collect(item, entries)),
        Value::Object(fields) => match NAME_KEYS.iter().find_map(|key| fields.get(*key)?.as_str()) {
            Some(name) => {
                entries.push((name.into(), fields.values().map(show::readable).collect::<Vec<_>>().join(" ")))
            }
            None => fields.values().for_each(|field| collect(field, entries)),
        },
        Value::String(text) => match sayso_core::bounds::read(text) {
            Ok(inner @ (Value::Array(_) | Value::Object(_))) => collect(&inner, entries),
            _ => entries.extend(text.lines().filter_map(line_entry)),
        },
        _ => {}
    }
}

/// `Name: summary`. A line such as `No results for: …` only repeats the query, and is no entry.
fn line_entry(line: &str) -> Option<(String, String)> {
    let (name, _) =
        [": ", " — ", " – ", " - "].iter().filter_map(|mark| line.split_once(mark)).min_by_key(|it| it.0.len())?;
    let is_label = terms::split(name).iter().any(|word| {
        crate::search::words::among(
            word,
            "no nothing result results found match matches query search error summary description",
        )
    });
    let name = name.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok()).map_or(name, |(_, name)| name);
    (!is_label).then(|| (name.into(), line.into()))
}
