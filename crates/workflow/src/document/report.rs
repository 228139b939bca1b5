//! Takes typed values out of a document, noting each mistake and going on, so that all are reported at once.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use sayso_text::suggest::suggest;
use sayso_text::{cited, duration, folded};
use serde_json::Value;

use super::{Entry, Kind, Node, Place, scalar};
use crate::diagnostic::{Diagnostic, Diagnostics};

/// Past this many, more mistakes help nobody.
const MOST_MISTAKES: usize = 100;

/// The mistakes found so far. A method that returns `None` has noted why.
#[derive(Default)]
pub struct Report(Vec<Diagnostic>);

/// A map whose keys have been checked.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub place: Place,
    pub entries: &'a [Entry],
}

impl<'a> Fields<'a> {
    pub fn get(self, key: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}

impl Report {
    pub fn add(&mut self, place: Place, message: impl Into<String>, help: Option<String>) {
        if !self.is_full() {
            self.0.push(Diagnostic { line: place.line, column: place.column, message: message.into(), help });
        }
    }

    pub fn fail<T>(&mut self, place: Place, message: impl Into<String>, help: &str) -> Option<T> {
        self.add(place, message, Some(help.into()));
        None
    }

    /// Notes that `name` is not one of `known`.
    pub fn unknown<'a>(&mut self, place: Place, message: String, name: &str, known: impl IntoIterator<Item = &'a str>) {
        if !self.is_full() {
            self.add(place, message, suggest(name, known));
        }
    }

    pub fn ok<T>(&mut self, place: Place, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.add(place, message, None)).ok()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_MISTAKES
    }

    /// `value`, if no mistake was noted.
    pub fn finish<T>(mut self, value: Option<T>) -> Result<T, Diagnostics> {
        self.0.sort();
        self.0.dedup();
        value.filter(|_| self.0.is_empty()).ok_or(Diagnostics(self.0))
    }

    /// A map that may hold only `keys`. `what` names it in messages.
    pub fn fields<'a>(&mut self, node: &'a Node, what: &str, keys: &[&str]) -> Option<Fields<'a>> {
        let entries = self.map(node, what)?;
        for entry in entries.iter().filter(|entry| !keys.contains(&entry.key.as_str())) {
            let message = format!("unknown key {} in {what}", cited(&entry.key));
            self.unknown(entry.place, message, &entry.key, keys.iter().copied());
        }
        Some(Fields { place: node.place, entries })
    }

    /// A map with any keys. Nothing at all is an empty one.
    pub fn map<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a [Entry]> {
        if node.is_map() || node.is_null() {
            Some(node.entries())
        } else {
            self.mismatch(node, what, "keys with values")
        }
    }

    pub fn required<'a>(&mut self, fields: Fields<'a>, key: &str, what: &str, help: &str) -> Option<&'a Entry> {
        fields.get(key).or_else(|| self.fail(fields.place, format!("{what} has no `{key}`"), help))
    }

    pub fn text<'a>(&mut self, entry: &'a Entry) -> Option<&'a str> {
        match entry.value.as_text() {
            Some(text) if text.trim().is_empty() => {
                self.fail(entry.place, format!("{} is empty", cited(&entry.key)), "give it a value")
            }
            Some(text) => Some(text),
            None => self.wrong(entry, "text"),
        }
    }

    /// Text that `parse` understands.
    pub fn parsed<T>(&mut self, entry: &Entry, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let text = self.text(entry)?;
        self.ok(entry.value.place, parse(text))
    }

    pub fn list<'a>(&mut self, entry: &'a Entry) -> Option<&'a [Node]> {
        match &entry.value.kind {
            Kind::List(items) => Some(items),
            _ => self.wrong(entry, "a list"),
        }
    }

    /// A list of texts, each with its place.
    pub fn texts<'a>(&mut self, entry: &'a Entry) -> Vec<(&'a str, Place)> {
        let what = format!("each item of {}", cited(&entry.key));
        let items = self.list(entry).unwrap_or_default().iter();
        items
            .filter_map(|item| Some((item.as_text().or_else(|| self.mismatch(item, &what, "text"))?, item.place)))
            .collect()
    }

    pub fn flag(&mut self, entry: &Entry) -> Option<bool> {
        let flag = match &entry.value.kind {
            Kind::Plain(text) => scalar::flag(text),
            Kind::Typed(value) => value.as_bool(),
            _ => None,
        };
        flag.or_else(|| self.wrong(entry, "true or false"))
    }

    pub fn number<T: TryFrom<u64>>(&mut self, entry: &Entry, range: RangeInclusive<u64>) -> Option<T> {
        let number = match &entry.value.kind {
            Kind::Plain(text) => text.replace('_', "").parse().ok(),
            Kind::Typed(value) => value.as_u64(),
            _ => None,
        };
        number.filter(|n| range.contains(n)).and_then(|n| n.try_into().ok()).or_else(|| match *range.end() {
            u64::MAX => self.wrong(entry, &format!("a whole number, at least {}", range.start())),
            most => self.wrong(entry, &format!("a whole number from {} to {most}", range.start())),
        })
    }

    /// A duration longer than zero.
    pub fn duration(&mut self, entry: &Entry) -> Option<SignedDuration> {
        let duration = match &entry.value.kind {
            Kind::Typed(Value::Number(bare)) => self.ok(entry.value.place, duration::parse(&bare.to_string()))?,
            _ => self.parsed(entry, duration::parse)?,
        };
        if duration.is_zero() { self.wrong(entry, "longer than zero") } else { Some(duration) }
    }

    /// One of some words, in any letter case.
    pub fn choice<T: Copy>(&mut self, entry: &Entry, choices: &[(&str, T)]) -> Option<T> {
        let word = self.text(entry)?.trim();
        let choice = choices.iter().find(|(name, _)| *name == folded(word));
        if choice.is_none() {
            let message = format!("{} cannot be {}", cited(&entry.key), cited(word));
            self.unknown(entry.value.place, message, word, choices.iter().map(|(name, _)| *name));
        }
        choice.map(|(_, value)| *value)
    }

    /// Notes that the entry's value is not what is `wanted`.
    pub fn wrong<T>(&mut self, entry: &Entry, wanted: &str) -> Option<T> {
        self.mismatch(&entry.value, &cited(&entry.key), wanted)
    }

    fn mismatch<T>(&mut self, node: &Node, what: &str, wanted: &str) -> Option<T> {
        let found = match &node.kind {
            _ if node.is_null() => "nothing".into(),
            Kind::Plain(text) => cited(text),
            Kind::Typed(value) => cited(&value.to_string()),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "keys with values".into(),
        };
        let help = (wanted == "text" && !matches!(node.kind, Kind::List(_))).then(|| "put text in quotes".into());
        self.add(node.place, format!("{what} must be {wanted}, not {found}"), help);
        None
    }
}
