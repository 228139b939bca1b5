//! What an unquoted YAML scalar stands for, given the JSON Schema of its place.

use serde_json::{Number, Value};

/// The schemas that may apply at one place in a value. With none, anything is expected.
#[derive(Default)]
pub struct Expected<'a> {
    root: Option<&'a Value>,
    schemas: Vec<&'a Value>,
}

impl<'a> Expected<'a> {
    pub fn by(schema: &'a Value) -> Self {
        Self::among(Some(schema), vec![schema])
    }

    pub fn field(&self, key: &str) -> Self {
        let inner = |schema: &&'a Value| schema["properties"].get(key).or_else(|| schema.get("additionalProperties"));
        Self::among(self.root, self.schemas.iter().filter_map(inner).collect())
    }

    pub fn item(&self, index: usize) -> Self {
        let inner = |schema: &&'a Value| schema["prefixItems"].get(index).or_else(|| schema.get("items"));
        Self::among(self.root, self.schemas.iter().filter_map(inner).collect())
    }

    /// Follows references and alternatives, but only so far, since a schema may refer to itself.
    fn among(root: Option<&'a Value>, mut schemas: Vec<&'a Value>) -> Self {
        for next in 0..64 {
            let Some(&schema) = schemas.get(next) else { break };
            schemas.extend(schema["$ref"].as_str().and_then(|to| root?.pointer(to.strip_prefix('#')?)));
            schemas.extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten());
        }
        Self { root, schemas }
    }

    fn takes(&self, kind: &str, is_kind: fn(&Value) -> bool) -> bool {
        self.schemas.iter().any(|schema| {
            schema["type"] == kind
                || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|it| it == kind))
                || schema["enum"].as_array().is_some_and(|values| values.iter().any(is_kind))
                || schema.get("const").is_some_and(is_kind)
        })
    }

    pub fn read(&self, text: &str) -> Value {
        let string = self.takes("string", Value::is_string);
        let number = self.takes("number", Value::is_number) || self.takes("integer", Value::is_number);
        let boolean = self.takes("boolean", Value::is_boolean);
        match untyped(text) {
            Value::Null if string && text == "~" => text.into(),
            Value::Bool(_) if string && !boolean => text.into(),
            Value::Number(n) if string && (!number || n.to_string() != text) => text.into(),
            Value::String(_) if !string && boolean => flag(text).map_or_else(|| text.into(), Value::from),
            Value::String(_) if !string && number => text.parse::<i64>().map_or_else(|_| text.into(), Value::from),
            value => value,
        }
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// The words that mean true or false where nothing else could be meant.
pub(super) fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Only what JSON would call a number is one, so `007`, `+49` and `08:00` are text. So is a whole number too
/// large for 64 bits, which would otherwise lose digits.
pub(super) fn untyped(text: &str) -> Value {
    match text {
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if is_null(text) => Value::Null,
        _ => match text.parse::<Number>() {
            Ok(number) if !number.is_f64() || text.contains(['.', 'e', 'E']) => number.into(),
            _ => text.into(),
        },
    }
}
