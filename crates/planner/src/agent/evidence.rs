//! What a value can have come from: the person's words, or a result.

use std::collections::HashSet;
use std::sync::OnceLock;

use jiff::civil::Date;
use sayso_text::{Kind, dates, folded, head, numbers, show, stems};
use sayso_workflow::agent::{CallResult, Entry, Task};
use sayso_workflow::{Provenance, agent};
use serde_json::Value;

use super::values::{Leaf, leaves};

/// Of all results together, this many characters of the latest are searched.
const MOST_CHARS: usize = 400_000;
/// How many of the days that are named may be the one that the person counts from.
const MOST_ANCHORS: usize = 12;

/// A text, in the forms in which it is searched.
pub(super) struct Source {
    pub text: String,
    folded: String,
    numbers: OnceLock<Vec<f64>>,
    stems: OnceLock<HashSet<String>>,
}

impl Source {
    pub fn new(text: String) -> Self {
        Self { folded: squeezed(&text), text, numbers: OnceLock::new(), stems: OnceLock::new() }
    }

    /// Whether it has `value` whole, and not as part of a longer word, address or number.
    pub fn has(&self, value: &str) -> bool {
        let value = squeezed(value);
        // Scripts that put no spaces between words have no such edges.
        let joins = |c: char| c.is_ascii_alphanumeric();
        let goes_on = |mut beyond: std::iter::Peekable<Box<dyn Iterator<Item = char> + '_>>, edge: Option<char>| {
            beyond.next_if(|c| "._-@+".contains(*c) && value.contains(['@', '.']));
            edge.is_some_and(joins) && beyond.next().is_some_and(joins)
        };
        !value.is_empty()
            && self.folded.match_indices(&value).any(|(at, _)| {
                let before: Box<dyn Iterator<Item = char>> = Box::new(self.folded[..at].chars().rev());
                let after: Box<dyn Iterator<Item = char>> = Box::new(self.folded[at + value.len()..].chars());
                !goes_on(before.peekable(), value.chars().next()) && !goes_on(after.peekable(), value.chars().last())
            })
    }

    /// Whether it states `number`, whatever the sign: a loss of 100 is -100.
    pub fn has_number(&self, number: f64) -> bool {
        let known = self.numbers.get_or_init(|| numbers(&self.text));
        known.iter().any(|known| (known.abs() - number.abs()).abs() <= 1e-9 * number.abs())
    }

    pub fn stems(&self) -> &HashSet<String> {
        self.stems.get_or_init(|| stems(&self.text).into_iter().collect())
    }

    /// Whether it has `value`, or the same number, path or address as `value` spells.
    fn gives(&self, value: &Value) -> bool {
        let Value::String(text) = value else { return value.as_f64().is_some_and(|number| self.has_number(number)) };
        let bare = text.trim().trim_start_matches("https://").trim_start_matches("http://").trim_start_matches("./");
        let bare = bare.trim_start_matches(['#', '@']).trim_end_matches(['/', '.', '!']);
        let is_joined = Kind::of(bare) == Kind::Path && bare.split('/').all(|part| part.is_empty() || self.has(part));
        self.has(text) || self.has(bare) || is_joined
    }
}

/// In one case, with single spaces, and with one where a sentence runs into the next: `example.com.They`.
fn squeezed(text: &str) -> String {
    let parted = |word: &str| match word.rsplit_once('.') {
        Some((address, next)) if Kind::of(address) == Kind::Url && next.starts_with(char::is_uppercase) => {
            format!("{address}. {next}")
        }
        _ => word.into(),
    };
    folded(&text.split_whitespace().map(parted).collect::<Vec<_>>().join(" "))
}

pub(super) struct Evidence {
    /// The person's words in this conversation, and what they have had Sayso remember.
    pub words: Source,
    /// The results of this conversation, and what else the model was given to read.
    pub results: Source,
    /// The days that the words can mean.
    pub days: Vec<Date>,
}

impl Evidence {
    pub fn new(task: &Task, workspace: &str, files: &[String], today: Date) -> Self {
        let entries = || task.earlier.iter().chain(&task.so_far);
        let said = entries().filter_map(|entry| if let Entry::Said(text) = entry { Some(text) } else { None });
        let (own, read) = match task.source {
            None | Some(Provenance::Words) => (Some(&task.request), None),
            Some(_) => (None, Some(&task.request)),
        };
        let words = own.into_iter().chain(said).chain(task.facts.values()).cloned().collect::<Vec<_>>().join("\n");

        let mut results: Vec<String> = read.into_iter().chain(&task.quoted).chain(files).cloned().collect();
        results.extend(task.schedules.iter().flatten().map(|(id, what)| format!("{id} {what}")));
        results.push(workspace.into());
        for (call, result) in agent::calls(&task.earlier).chain(agent::calls(&task.so_far)).rev() {
            let CallResult::Output(output) = result else { continue };
            // A tool that repeats an id which the model made up is no origin for it.
            let is_made_up =
                |leaf: &Leaf<'_>| call.sources.get(leaf.argument) == Some(&Provenance::Model) && leaf.is_id();
            let made_up = leaves(&call.args, &Value::Null).into_iter().filter(is_made_up);
            let made_up = made_up.filter_map(|leaf| leaf.value.as_str()).filter(|it| it.len() > 3);
            results.push(made_up.fold(show::readable(output), |text, id| text.replace(id, " ")));
        }
        let results = head(&results.join("\n"), MOST_CHARS).to_owned();

        // The person, or a result, may say what day it is.
        let elsewhen = dates(&words, today.saturating_sub(jiff::Span::new().years(7).months(5)));
        let stated = dates(&words, today).into_iter().filter(|day| elsewhen.contains(day)).take(MOST_ANCHORS);
        let anchors = [today].into_iter().chain(stated).chain(written_days(&results).take(MOST_ANCHORS));
        let mut days: Vec<_> = anchors.flat_map(|anchor| dates(&words, anchor)).collect();
        let mut seen = HashSet::new();
        days.retain(|day| seen.insert(*day));
        Self { words: Source::new(words), results: Source::new(results), days }
    }

    /// Where one value that holds no others came from.
    pub fn origin(&self, value: &Value) -> Provenance {
        let day = value.as_str().and_then(day_of);
        if self.words.gives(value) || day.is_some_and(|day| self.days.contains(&day)) {
            Provenance::Words
        } else if self.results.gives(value) || day.is_some_and(|day| self.results.text.contains(&day.to_string())) {
            Provenance::Tool
        } else {
            Provenance::Model
        }
    }
}

/// The day of a value that is a date in ISO 8601, perhaps with a time.
pub(super) fn day_of(value: &str) -> Option<Date> {
    let (day, time) = value.split_at_checked(10)?;
    let is_time = time.len() < 24 && time.chars().all(|c| c.is_ascii_digit() || "TZ:.+- ".contains(c));
    day.parse().ok().filter(|_| is_time && day.as_bytes().get(4) == Some(&b'-'))
}

fn written_days(text: &str) -> impl Iterator<Item = Date> {
    let mut seen = HashSet::new();
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != '-');
    runs.filter_map(day_of).filter(move |day| seen.insert(*day))
}
