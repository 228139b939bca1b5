//! YAML and TOML files as one tree that remembers where everything stands, so that every mistake has a place.

mod report;
mod scalar;
mod toml;
mod write;
mod yaml;

pub use report::{Fields, Report};
pub use scalar::Expected;
use serde_json::Value;
pub use write::to_yaml;

/// The largest file that is read, in bytes.
pub const MOST_BYTES: usize = 8 << 20;

/// Advice for what copying from a web page leaves in `source`, if it has a syntax error.
pub fn pasting_advice(source: &str, place: Place) -> Option<String> {
    if source.trim_start().starts_with("```") {
        return Some("remove the lines of backticks around the text".into());
    }
    let line = source.lines().take(place.line).enumerate().filter(|(_, line)| line.contains('\u{a0}')).last()?.0 + 1;
    Some(format!("line {line} has a no-break space; use plain spaces"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };
}

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// An unquoted YAML scalar. Whether `1.10` is text or a number depends on what is expected of it.
    Plain(String),
    /// A scalar whose type the file settles.
    Typed(Value),
    List(Vec<Node>),
    /// Keys are unique.
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Node,
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if scalar::is_null(text))
    }

    /// The scalar as it was written, if it can stand for text.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) if !self.is_null() => Some(text),
            Kind::Typed(value) => value.as_str(),
            _ => None,
        }
    }

    /// The value, with each unquoted scalar read as the type that is expected there.
    pub fn to_value(&self, expected: &Expected) -> Value {
        match &self.kind {
            Kind::Plain(text) => expected.read(text),
            Kind::Typed(value) => value.clone(),
            Kind::List(items) => items.iter().enumerate().map(|(i, item)| item.to_value(&expected.item(i))).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|it| (it.key.clone(), it.value.to_value(&expected.field(&it.key)))).collect()
            }
        }
    }

    /// The node at a JSON Pointer, or the nearest one around it.
    pub fn at(&self, pointer: &str) -> &Self {
        let found = pointer.split('/').skip(1).try_fold(self, |node, part| {
            let child = match &node.kind {
                Kind::List(items) => part.parse().ok().and_then(|index: usize| items.get(index)),
                _ => node.get(&part.replace("~1", "/").replace("~0", "~")),
            };
            child.ok_or(node)
        });
        found.unwrap_or_else(|nearest| nearest)
    }

    /// How many levels of lists and maps there are.
    pub fn depth(&self) -> usize {
        match &self.kind {
            Kind::Plain(_) | Kind::Typed(_) => 0,
            Kind::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Kind::Map(entries) => 1 + entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0),
        }
    }
}
