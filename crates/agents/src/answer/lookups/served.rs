//! Questions that a trusted MCP look-up answers. The tool must clearly fit, and code must be able to fill its arguments.

use std::sync::LazyLock;

use regex::Regex;
use sayso_core::tool::Tool;
use serde_json::{Map, Value, json};

use crate::search::values::{Kind, quoted, values};
use crate::search::words::{among, regex};
use crate::search::{Hit, terms};

/// Words in a tool's name that say how it reads, and not what.
const READING: &str = "get list read show fetch search find query lookup look up check describe view retrieve current all \
    info information details by api my";
/// A cosine at which the meaning alone is enough.
const CLOSE: f32 = 0.5;
/// A cosine below which shared words are a coincidence.
const UNRELATED: f32 = 0.2;

static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r" (?:in|for|at|near) (\p{Lu}\p{L}+(?:,? \p{Lu}\p{L}+)*)"));
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[ #])((?:[A-Za-z]+[-_]?)?[0-9][0-9A-Za-z_-]*)"));
static TOPIC: LazyLock<Regex> = LazyLock::new(|| regex(r" (?:about|regarding|mentioning|named|called) ([^?!]+)"));

/// Whether the question names all that the tool's name does, or means much the same as its description.
pub(super) fn fits(hit: &Hit, words: &str) -> bool {
    let name = hit.tool.own_name();
    let subject = |name: &str| -> Vec<String> {
        terms::split(name).iter().filter(|word| !among(word, READING)).flat_map(|word| terms::stems(word)).collect()
    };
    let subject = Some(subject(name)).filter(|subject| !subject.is_empty()).unwrap_or_else(|| subject(&hit.tool.name));
    let asked = terms::stems(words);
    let is_asked =
        |stem: &&String| asked.contains(stem) || terms::related(stem).iter().any(|other| asked.contains(other));
    let named = subject.iter().filter(is_asked).count();
    match hit.semantic {
        Some(cosine) if cosine >= CLOSE => true,
        Some(cosine) if cosine < UNRELATED => false,
        _ => named > 0 && (named == subject.len() || hit.lexical >= 0.65),
    }
}

/// The required arguments, if the question gives every one.
pub(super) fn arguments(tool: &Tool, words: &str) -> Option<Value> {
    let required = tool.input_schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut args = Map::new();
    for name in required {
        let value = argument(name, &tool.input_schema["properties"][name], words)?;
        // One value cannot be both the origin and the destination.
        if args.values().any(|taken| *taken == value) {
            return None;
        }
        args.insert(name.into(), value);
    }
    Some(args.into())
}

fn argument(name: &str, schema: &Value, words: &str) -> Option<Value> {
    if let Some(choices) = schema["enum"].as_array() {
        let said = terms::split(words);
        let is_said = |choice: &&Value| choice.as_str().is_some_and(|choice| said.contains(&choice.to_lowercase()));
        return choices.iter().find(is_said).or(schema.get("default")).cloned();
    }
    let parts = terms::split(name);
    let is = |names: &str| parts.iter().any(|part| among(part, names));
    let of_kind = |kinds: &[Kind]| values(words).find(|(kind, _)| kinds.contains(kind)).map(|(_, value)| value);
    let found = |shape: &Regex| Some(shape.captures(words)?.get(1)?.as_str().trim_end_matches(['.', ' ']));
    let text = if is("url uri link") {
        of_kind(&[Kind::Url])
    } else if is("path file filename directory folder") {
        of_kind(&[Kind::File, Kind::Folder])
    } else if is("email") {
        of_kind(&[Kind::Email])
    } else if is("channel") {
        of_kind(&[Kind::Channel])
    } else if is("city location place") {
        found(&PLACE)
    } else if is("id number key") {
        found(&IDENTIFIER)
    } else if is("query q search keyword keywords term topic question") {
        // A `query` may also be SQL, which a question is not.
        let is_code = schema["description"].as_str().is_some_and(|text| text.contains("QL") || text.contains("SELECT"));
        quoted(words).or_else(|| found(&TOPIC)).or(Some(words.trim())).filter(|_| !is_code)
    } else {
        quoted(words).filter(|_| is("name title"))
    };
    match (text, schema["type"].as_str()) {
        (Some(text), Some("integer" | "number")) => text.parse::<u64>().ok().map(Value::from),
        (Some(text), _) => Some(json!(text)),
        (None, _) => schema.get("default").cloned(),
    }
}
