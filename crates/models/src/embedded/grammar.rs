//! Turns a reply's [`Shape`] into a grammar, so that the model cannot write anything else.

use llguidance::api::TopLevelGrammar;
use serde_json::{Value, json};

use crate::{Shape, ToolSpec};

/// A grammar keeps count of the arguments so far in the bits of one number.
const MOST_UNORDERED: usize = 63;
/// With one of these, an object is more than its properties.
const COMBINING: [&str; 5] = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"];
pub(super) const BEFORE_ARGUMENTS: &str = " \"arguments\": ";
const AFTER_ARGUMENTS: &str = "}\n";

pub(super) fn grammar(shape: &Shape) -> Option<TopLevelGrammar> {
    match shape {
        Shape::Text | Shape::Calls { .. } => None,
        Shape::Json(schema) | Shape::Tool { schema, .. } => Some(TopLevelGrammar::from_json_schema(guided(schema))),
        Shape::Choice(choices) => Some(one_of(choices.iter().cloned())),
        Shape::Span { of } => {
            Some(TopLevelGrammar::from_lark(format!("start: SPAN?\nSPAN: %regex {}", json!({"substring_words": of}))))
        }
    }
}

/// How a call that names `tool` begins.
pub(super) fn call_start(tool: &ToolSpec) -> String {
    format!("\n{{\"name\": {},", json!(tool.name))
}

pub(super) fn call_starts(tools: &[ToolSpec]) -> TopLevelGrammar {
    one_of(tools.iter().map(call_start))
}

/// Grammars for the rest of a call, the best first. The last takes any object, and always compiles.
pub(super) fn call_ends(schema: &Value) -> impl Iterator<Item = TopLevelGrammar> {
    let whole = |schema: &Value| {
        let mut schema = guided(schema);
        schema["type"] = "object".into();
        format!("arguments: %json {schema}")
    };
    let start = format!("start: {} arguments {}", json!(BEFORE_ARGUMENTS), json!(AFTER_ARGUMENTS));
    let rules = unordered(schema).into_iter().chain([whole(schema), whole(&Value::Null)]);
    rules.map(move |rules| TopLevelGrammar::from_lark(format!("{start}\n{rules}")))
}

/// The schema's own properties in any order, each at most once. A grammar made straight from a schema fixes their
/// order, so a model that begins with a later one would lose those before it.
fn unordered(schema: &Value) -> Option<String> {
    let properties = schema["properties"].as_object().filter(|it| it.len() <= MOST_UNORDERED)?;
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let is_open = !matches!(schema["additionalProperties"], Value::Null | Value::Bool(false));
    let is_declared = |name: &Value| name.as_str().is_some_and(|name| properties.contains_key(name));
    let is_combined = COMBINING.iter().any(|keyword| schema.get(keyword).is_some());
    if (is_open && properties.is_empty()) || is_combined || !required.iter().all(is_declared) {
        return None;
    }
    if properties.is_empty() {
        return Some("arguments: \"{}\"".into());
    }
    let (mut first, mut next, mut rules, mut complete) = (Vec::new(), Vec::new(), String::new(), "true".to_owned());
    for (bit, (name, property)) in properties.iter().enumerate() {
        let mut value = guided(property);
        for definitions in ["$defs", "definitions"].into_iter().filter(|it| schema.get(it).is_some()) {
            value[definitions] = schema[definitions].clone();
        }
        rules += &format!("field_{bit}: {} %json {value}\n", json!(format!("{}: ", json!(name))));
        first.push(format!("\"{{\" field_{bit} rest::{:#x}", 1u64 << bit));
        next.push(format!("\", \" field_{bit} rest::set_bit({bit}) %if bit_clear({bit})"));
        if required.contains(&json!(name)) {
            complete = format!("and({complete}, bit_set({bit}))");
        }
    }
    if required.is_empty() {
        first.push("\"{\" \"}\"".into());
    }
    Some(format!("arguments: {}\nrest::_: {} | \"}}\" %if {complete}\n{rules}", first.join(" | "), next.join(" | ")))
}

fn one_of(texts: impl Iterator<Item = String>) -> TopLevelGrammar {
    let texts: Vec<_> = texts.map(|text| json!(text).to_string()).collect();
    TopLevelGrammar::from_lark(format!("start: {}", texts.join(" | ")))
}

fn guided(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    // Fixed spacing lets punctuation be filled in without asking the model, and stops it from padding for ever.
    // Keywords that no grammar can express are skipped, as the caller validates the reply.
    let options = json!({
        "whitespace_flexible": false,
        "item_separator": ", ",
        "key_separator": ": ",
        "coerce_one_of": true,
        "json_allow_general_unicode_escapes": true,
        "lenient": true,
    });
    schema.insert("x-guidance".into(), options);
    schema.into()
}
