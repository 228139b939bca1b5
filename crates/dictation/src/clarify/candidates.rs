//! Reads what a look-up tool returned, and judges how well each thing in it fits a description.

use std::collections::BTreeSet;

use sayso_text::show;
use serde_json::Value;

const NAME_KEYS: [&str; 4] = ["name", "title", "label", "term"];
/// Anything longer is a sentence, and no name.
const LONGEST_NAME: usize = 80;
const MOST_ENTRIES: usize = 200;

/// A thing that a tool knows.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub name: String,
    pub text: String,
    pub tool: String,
    pub url: Option<String>,
}

impl Entry {
    /// Its name without the bracket that tells namesakes apart: "Vasa (ship)".
    pub fn value(&self) -> &str {
        self.name.split_once(" (").filter(|_| self.name.ends_with(')')).map_or(&self.name, |(name, _)| name)
    }

    /// The share of the words of `query` that it holds.
    pub fn fit(&self, query: &str) -> f32 {
        fit(&format!("{} {}", self.name, self.text), query)
    }
}

/// The things in `output`, in its order.
pub(super) fn read(tool: &str, output: &Value) -> Vec<Entry> {
    let mut entries = Vec::new();
    collect(output, &mut entries);
    let entry = |(name, text, url): Found| {
        let name = show::line(name.trim_matches([' ', '*', '#', '-', '"']));
        (1..=LONGEST_NAME).contains(&name.chars().count()).then(|| Entry { name, text, tool: tool.into(), url })
    };
    entries.into_iter().take(MOST_ENTRIES).filter_map(entry).collect()
}

/// Whether `description` names the entry. That is then not the name that it asks for.
pub(super) fn names(description: &str, entry: &Entry) -> bool {
    fit_all(description, entry.value())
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
    let (line, value) = (sayso_text::name_parts(line), sayso_text::name_parts(value));
    !value.is_empty() && line.windows(value.len()).any(|run| run == value)
}

fn fit(text: &str, query: &str) -> f32 {
    let stems = |text| -> BTreeSet<String> {
        sayso_text::name_parts(text)
            .iter()
            .filter(|word| !sayso_text::is_stop_word(word))
            .map(|word| sayso_text::stem(word))
            .collect()
    };
    let (held, wanted) = (stems(text), stems(query));
    wanted.intersection(&held).count() as f32 / wanted.len().max(1) as f32
}

/// An entry's name, its other words and its address.
type Found = (String, String, Option<String>);

fn collect(output: &Value, entries: &mut Vec<Found>) {
    match output {
        Value::Array(items) => items.iter().for_each(|item| collect(item, entries)),
        Value::Object(fields) => match NAME_KEYS.iter().find_map(|key| fields.get(*key)?.as_str()) {
            Some(name) => {
                let url = fields.get("url").and_then(Value::as_str);
                let others = fields.values().map(show::readable).filter(|it| it != name && Some(it.as_str()) != url);
                entries.push((name.into(), others.collect::<Vec<_>>().join(" "), url.map(Into::into)));
            }
            None => fields.values().for_each(|field| collect(field, entries)),
        },
        Value::String(text) => match sayso_workflow::bounds::read(text) {
            Ok(inner @ (Value::Array(_) | Value::Object(_))) => collect(&inner, entries),
            _ => entries.extend(text.lines().filter_map(line_entry)),
        },
        _ => {}
    }
}

/// `Name: summary`. A line such as `No results for: …` only repeats the query, and is no entry.
fn line_entry(line: &str) -> Option<Found> {
    let (name, text) =
        [": ", " — ", " – ", " - "].iter().filter_map(|mark| line.split_once(mark)).min_by_key(|it| it.0.len())?;
    let is_label = sayso_text::name_parts(name).iter().any(|word| {
        sayso_text::among(word, "no nothing result results found match matches query search error summary description")
    });
    let name = name.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok()).map_or(name, |(_, name)| name);
    (!is_label).then(|| (name.into(), text.into(), None))
}
