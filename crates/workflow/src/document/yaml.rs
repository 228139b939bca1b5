//! Reads YAML into a document, with bounds on nesting and on what aliases may add.

use std::collections::HashMap;

use sayso_text::cited;
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::{Entry, Kind, MOST_BYTES, Node, Place, Report};

const MOST_DEPTH: usize = 64;
/// What a node weighs beside its text, so that many empty ones count too.
const NODE_WEIGHT: usize = 64;

struct Loader<'a> {
    source: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    report: &'a mut Report,
    anchors: HashMap<usize, Node>,
    /// How much more anchors and aliases may copy.
    allowance: usize,
}

impl Node {
    pub fn from_yaml(source: &str, report: &mut Report) -> Option<Self> {
        if source.len() > MOST_BYTES {
            return report.fail(
                Place::START,
                "the file is larger than 8 MiB",
                "keep large texts in files of their own",
            );
        }
        let source = &sayso_text::normalise(source);
        let parser = Parser::new_from_str(source);
        let mut loader = Loader { source, parser, report, anchors: HashMap::new(), allowance: 2 * MOST_BYTES };
        let mut root = Self { place: Place::START, kind: Kind::Plain(String::new()) };
        loop {
            let (event, place) = loader.next()?;
            if matches!(event, Event::StreamEnd { .. }) {
                return Some(root);
            }
            match loader.node(event, place, 0)? {
                node if node.is_null() => {}
                node if root.is_null() => root = node,
                _ => return loader.report.fail(place, "a second document starts here", "keep one in each file"),
            }
        }
    }

    fn weight(&self) -> usize {
        NODE_WEIGHT
            + match &self.kind {
                Kind::List(items) => items.iter().map(Self::weight).sum(),
                Kind::Map(entries) => entries.iter().map(|it| NODE_WEIGHT + it.key.len() + it.value.weight()).sum(),
                _ => self.as_text().map_or(0, str::len),
            }
    }
}

impl<'a> Loader<'a> {
    /// The next event that is part of a value, or the end of the file.
    fn next(&mut self) -> Option<(Event<'a>, Place)> {
        loop {
            match self.parser.next_event()? {
                Ok((event, span)) => {
                    let ends =
                        matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. });
                    if ends || event.is_node() {
                        return Some((event, place(&span.tag_start.unwrap_or(span.start))));
                    }
                }
                Err(error) if error.info().contains("recursion limit") => {
                    return self.report.fail(place(error.marker()), "this value is nested too deep", "flatten it");
                }
                Err(error) => {
                    let place = place(error.marker());
                    self.report.add(
                        place,
                        format!("this is not valid YAML: {}", error.info()),
                        super::pasting_advice(self.source, place).or_else(|| self.advice(place)),
                    );
                    return None;
                }
            }
        }
    }

    /// The usual cause of a syntax error on a line like this one.
    fn advice(&self, place: Place) -> Option<String> {
        let line = self.source.lines().nth(place.line - 1)?;
        let advice = match () {
            () if line.trim_start_matches(' ').starts_with('\t') => "indent with spaces, not tabs",
            () if line.contains("${{") => "put quotes around a value that holds `${{ }}`",
            () if line.contains('\\') => "put text with backslashes in single quotes",
            () if line.matches(": ").count() > 1 || line.contains(": !") => "put quotes around the whole value",
            () => "check the indentation, and that every quote and bracket is closed",
        };
        Some(advice.into())
    }

    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Option<Node> {
        if depth > MOST_DEPTH {
            return self.too_deep(place);
        }
        if let Some(anchor) = event.alias_id() {
            let Some(node) = self.anchors.get(&anchor).cloned() else {
                return self.report.fail(place, "this alias stands inside its own anchor", "write the value out");
            };
            return if depth + node.depth() > MOST_DEPTH { self.too_deep(place) } else { self.copied(node, place) };
        }
        let tag = event.tag().map(Tag::core_suffix);
        if tag == Some(None) {
            let help = "put quotes around a value that starts with `!`".into();
            self.report.add(place, "YAML reads this `!` as a tag", Some(help));
        }
        let kind = match event.scalar() {
            // The parser gives `~` for a value that was left out.
            Some((_, ScalarStyle::Plain { implicit: true, .. })) => Kind::Plain(String::new()),
            Some((text, ScalarStyle::Plain { .. })) if tag != Some(Some("str")) => Kind::Plain(text.into()),
            Some((text, _)) => Kind::Typed(text.into()),
            None if matches!(event, Event::SequenceStart { .. }) => Kind::List(self.items(depth)?),
            None => Kind::Map(self.entries(depth)?),
        };
        let node = Node { place, kind };
        if let Some(anchor) = event.anchor_id() {
            let copy = self.copied(node.clone(), place)?;
            self.anchors.insert(anchor, copy);
        }
        Some(node)
    }

    fn too_deep(&mut self, place: Place) -> Option<Node> {
        self.report.fail(place, format!("this is nested more than {MOST_DEPTH} levels deep"), "flatten it")
    }

    fn copied(&mut self, node: Node, place: Place) -> Option<Node> {
        let Some(left) = self.allowance.checked_sub(node.weight()) else {
            return self.report.fail(place, "the aliases expand to more than 16 MiB", "use a loop or a sub-workflow");
        };
        self.allowance = left;
        Some(node)
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            let (event, place) = self.next()?;
            if !event.is_node() {
                return Some(items);
            }
            items.push(self.node(event, place, depth + 1)?);
        }
    }

    fn entries(&mut self, depth: usize) -> Option<Vec<Entry>> {
        let (mut entries, mut merged, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
        let mut items = self.items(depth)?.into_iter();
        while let (Some(Node { place, kind }), Some(mut value)) = (items.next(), items.next()) {
            if value.is_null() {
                value.place = place;
            }
            let key = match kind {
                Kind::Plain(key) if key == "<<" => {
                    merged.extend(self.merged(value));
                    continue;
                }
                Kind::Plain(key) | Kind::Typed(serde_json::Value::String(key)) => key,
                _ => return self.report.fail(place, "a key must be text", "an expression is written `\"${{ … }}\"`"),
            };
            match lines.insert(key.clone(), place.line) {
                Some(line) => {
                    let help = format!("it is also on line {line}; keep one of them");
                    self.report.add(place, format!("{} is given twice", cited(&key)), Some(help));
                }
                None => entries.push(Entry { key, place, value }),
            }
        }
        entries.extend(merged.into_iter().filter(|it| lines.insert(it.key.clone(), it.place.line).is_none()));
        Some(entries)
    }

    /// The entries that `<<` brings in.
    fn merged(&mut self, value: Node) -> Vec<Entry> {
        match value.kind {
            Kind::Map(entries) => entries,
            Kind::List(items) => items.into_iter().flat_map(|item| self.merged(item)).collect(),
            _ => self
                .report
                .fail(value.place, "`<<` can merge only keys with values", "give it an alias")
                .unwrap_or_default(),
        }
    }
}

fn place(marker: &Marker) -> Place {
    Place { line: marker.line().max(1), column: marker.col() + 1 }
}
