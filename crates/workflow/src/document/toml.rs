//! Reads TOML into a document.

use std::ops::Range;

use sayso_text::cited;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Entry, Kind, Node, Place, Report, pasting_advice};

const MOST_BYTES: usize = 1 << 20;

struct Source<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl Node {
    pub fn from_toml(text: &str, report: &mut Report) -> Option<Self> {
        if text.len() > MOST_BYTES {
            return report.fail(Place::START, "the file is larger than 1 MiB", "check that this is the right file");
        }
        let text = &sayso_text::normalise(text);
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let source = Source { text, line_starts };
        let (table, errors) = DeTable::parse_recoverable(text);
        for error in errors {
            let span = error.span().unwrap_or_default();
            let place = source.place(span.clone());
            if !error.message().starts_with("duplicate key") {
                // What follows a syntax error is guesswork.
                let line = text.lines().nth(place.line - 1).unwrap_or_default();
                let help = if line.contains(['“', '”', '‘', '’']) {
                    Some("use straight quotes".into())
                } else {
                    line.contains('\\').then(|| "put text with backslashes in single quotes".into())
                };
                report.add(
                    place,
                    format!("this is not valid TOML: {}", error.message()),
                    pasting_advice(text, place).or(help),
                );
                return None;
            }
            let key = cited(text.get(span).unwrap_or_default());
            report.add(place, format!("{key} is given twice"), Some("keep one of them".into()));
        }
        Some(Self { place: Place::START, kind: source.table(table.get_ref()) })
    }
}

impl Source<'_> {
    fn place(&self, span: Range<usize>) -> Place {
        let line = self.line_starts.partition_point(|start| *start <= span.start);
        let before = self.line_starts.get(line - 1).and_then(|start| self.text.get(*start..span.start));
        Place { line, column: before.unwrap_or_default().chars().count() + 1 }
    }

    fn table(&self, table: &DeTable) -> Kind {
        let entry = |(key, value): (&Spanned<std::borrow::Cow<str>>, _)| Entry {
            key: key.get_ref().to_string(),
            place: self.place(key.span()),
            value: self.node(value),
        };
        Kind::Map(table.iter().map(entry).collect())
    }

    fn node(&self, value: &Spanned<DeValue>) -> Node {
        let kind = match value.get_ref() {
            DeValue::String(text) => Kind::Typed(text.as_ref().into()),
            DeValue::Integer(n) => {
                Kind::Typed(i64::from_str_radix(n.as_str(), n.radix()).map_or(Value::Null, Into::into))
            }
            DeValue::Float(n) => Kind::Typed(n.as_str().parse::<f64>().map_or(Value::Null, Into::into)),
            DeValue::Boolean(flag) => Kind::Typed((*flag).into()),
            DeValue::Datetime(time) => Kind::Typed(time.to_string().into()),
            DeValue::Array(items) => Kind::List(items.iter().map(|item| self.node(item)).collect()),
            DeValue::Table(table) => self.table(table),
        };
        Node { place: self.place(value.span()), kind }
    }
}
