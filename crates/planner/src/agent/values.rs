//! Judges the values in a call's arguments: where each came from, and whether it may be the model's own.

use sayso_text::{Kind, among, name_parts, stems};
use sayso_workflow::Provenance;
use serde_json::Value;

use super::evidence::{Evidence, day_of};

/// The last word in the name of an argument that picks out one thing among many, which no model can guess.
const IDENTIFYING: &str =
    "id ids uuid guid iban account recipient recipients email emails phone url channel password token";

/// A value that holds no others.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    /// The argument that it is in.
    pub argument: &'a str,
    /// Its own field's name, which is the argument's unless it is nested.
    pub name: &'a str,
    pub value: &'a Value,
    pub schema: &'a Value,
}

/// The leaves of `args`, whose schema is `schema`.
pub(super) fn leaves<'a>(args: &'a Value, schema: &'a Value) -> Vec<Leaf<'a>> {
    let fields = args.as_object().into_iter().flatten().rev();
    let mut ahead: Vec<_> =
        fields.map(|(name, value)| Leaf { argument: name, name, value, schema: &schema["properties"][name] }).collect();
    let mut leaves = Vec::new();
    while let Some(it) = ahead.pop() {
        match it.value {
            Value::Array(items) => {
                ahead.extend(items.iter().rev().map(|value| Leaf { value, schema: &it.schema["items"], ..it }))
            }
            Value::Object(fields) => ahead.extend(fields.iter().rev().map(|(name, value)| Leaf {
                name,
                value,
                schema: &it.schema["properties"][name],
                ..it
            })),
            _ => leaves.push(it),
        }
    }
    leaves
}

impl Leaf<'_> {
    /// Whether the schema lists it, so that it is a choice and no invention.
    pub fn is_listed(&self) -> bool {
        let listed = self.schema["enum"].as_array().is_some_and(|all| all.contains(self.value));
        listed || self.value.is_boolean() || self.value.is_null() || self.schema["default"] == *self.value
    }

    pub fn kind(&self) -> Kind {
        self.value.as_str().filter(|text| !text.contains(char::is_whitespace)).map_or(Kind::Word, Kind::of)
    }

    /// Whether it is an id, an address or an account.
    pub fn is_id(&self) -> bool {
        let is_named = name_parts(self.name).last().is_some_and(|last| among(last, IDENTIFYING));
        let is_empty = self.value.as_str().is_some_and(|text| text.trim().is_empty());
        !self.is_listed() && !is_empty && (is_named || matches!(self.kind(), Kind::Email | Kind::Url | Kind::Phone))
    }
}

/// What is wrong with a value that is the model's own.
pub(super) enum Flaw {
    /// It cannot be shown on a card.
    MadeUp,
    /// The model is told so once, and may stand by it.
    Doubtful(String),
    /// The same, for a day that the words do not mean.
    Misdated(String),
}

impl Evidence {
    /// Where `leaf` came from. A choice is the person's if their words name it or the option.
    pub fn origin_of(&self, leaf: &Leaf<'_>) -> Provenance {
        match leaf.value {
            Value::Null => Provenance::Words,
            Value::Bool(_) if self.names(leaf.name) => Provenance::Words,
            Value::String(text) if text.trim().is_empty() => Provenance::Words,
            Value::String(text) if leaf.is_listed() && self.spells(text) => Provenance::Words,
            value => self.origin(value),
        }
    }

    /// Whether the words have every telling word of `text`, in some form.
    pub fn spells(&self, text: &str) -> bool {
        let stems = stems(text);
        !stems.is_empty() && stems.iter().all(|stem| self.words.stems().contains(stem))
    }

    /// Whether the words have any telling word of `text`, or one that it abbreviates or that abbreviates it.
    pub fn names(&self, text: &str) -> bool {
        let alike = |a: &str, b: &str| a == b || (a.len().min(b.len()) >= 2 && a.len() > 3 && a.starts_with(b));
        stems(text).iter().any(|stem| {
            self.words.stems().iter().any(|said| alike(said, stem) || (said.len() > 3 && alike(stem, said)))
        })
    }

    /// Whether `text` is numbers from the words, in another notation.
    fn has_the_digits_of(&self, text: &str) -> bool {
        let runs = |text: &str| -> Vec<u64> {
            text.split(|it: char| !it.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect()
        };
        let (given, said) = (runs(text), runs(&self.words.text));
        given.len() > 1 && given.iter().all(|run| said.contains(run))
    }

    /// Whether anything in the words or the results is a reason to give `leaf`, which is optional.
    pub fn supports(&self, leaf: &Leaf<'_>) -> bool {
        match leaf.value {
            Value::Null => false,
            Value::String(text) if text.trim().is_empty() => false,
            Value::Bool(_) => self.names(leaf.name),
            // A listed choice, or a small number, is in many a result by chance.
            value if self.origin(value) == Provenance::Words => true,
            value if !leaf.is_listed() && self.origin(value) == Provenance::Tool => true,
            _ if leaf.schema["default"] == *leaf.value => false,
            Value::String(text) if self.has_the_digits_of(text) => true,
            Value::String(text) if day_of(text).is_some() => !self.days.is_empty(),
            Value::String(text) => self.names(text) || self.names(leaf.name),
            // In another unit.
            value => {
                let scales = [100.0, 1000.0, 60.0, 3600.0, 24.0, 12.0, 7.0];
                let number = value.as_f64().unwrap_or_default();
                let is_scaled =
                    |scale: f64| self.words.has_number(number * scale) || self.words.has_number(number / scale);
                scales.into_iter().any(is_scaled) || self.names(leaf.name)
            }
        }
    }

    /// What speaks against `leaf`, whose origin is the model.
    pub fn flaw(&self, leaf: &Leaf<'_>) -> Option<Flaw> {
        let Leaf { name, value, .. } = leaf;
        match value {
            _ if leaf.is_listed() => None,
            _ if leaf.is_id() => Some(Flaw::MadeUp),
            Value::Number(_) => {
                Some(Flaw::Doubtful(format!("`{name}` is {value}, but neither the user nor a result gave that number")))
            }
            Value::String(text) if day_of(text).is_some() && !self.days.is_empty() => {
                let days: Vec<_> = self.days.iter().take(3).map(ToString::to_string).collect();
                Some(Flaw::Misdated(format!("`{name}` is {value}, but the user's words mean {}", days.join(" or "))))
            }
            _ => None,
        }
    }
}
