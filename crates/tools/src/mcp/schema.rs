//! Makes a tool with a faulty input schema callable. What is sound in the schema still checks its arguments.

use sayso_workflow::schema::Schema;
use serde_json::{Map, Value, json};

/// `None` if `schema` can be used as it is.
pub(super) fn mended(schema: &Value) -> Option<Map<String, Value>> {
    let takes_object = match &schema["type"] {
        Value::Array(kinds) => kinds.contains(&"object".into()),
        kind => kind.is_null() || kind == "object",
    };
    if takes_object && is_valid(schema) {
        return None;
    }
    let mut sound = sound_part(schema, schema);
    sound.insert("type".into(), "object".into());
    if !is_valid(&sound.clone().into()) {
        sound.retain(|keyword, _| keyword == "type");
    }
    Some(sound)
}

fn is_valid(schema: &Value) -> bool {
    Schema::compile(schema).is_ok()
}

/// `schema` without the keywords that are not valid. It takes all that was meant to be taken.
fn sound_part(schema: &Value, root: &Value) -> Map<String, Value> {
    let inner = |schema: &Value| if schema.is_boolean() { schema.clone() } else { sound_part(schema, root).into() };
    let mut sound = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let (keyword, value) = match (keyword.as_str(), value) {
            ("$schema" | "$id", _) => continue,
            ("$ref", Value::String(place)) if place.strip_prefix('#').and_then(|it| root.pointer(it)).is_some() => {
                ("$ref", value.clone())
            }
            (keyword @ ("properties" | "$defs" | "definitions"), Value::Object(named)) => {
                (keyword, named.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect())
            }
            ("allOf", Value::Array(all)) if !all.is_empty() => ("allOf", all.iter().map(inner).collect()),
            // Once they are looser, more than one may fit.
            ("anyOf" | "oneOf", Value::Array(any)) if !any.is_empty() => ("anyOf", any.iter().map(inner).collect()),
            (keyword @ ("items" | "additionalProperties"), Value::Object(_)) => (keyword, inner(value)),
            ("type", Value::String(kind)) if is_valid(&json!({ "type": kind.to_lowercase() })) => {
                ("type", kind.to_lowercase().into())
            }
            (keyword, _) if is_valid(&json!({ keyword: value })) => (keyword, value.clone()),
            _ => continue,
        };
        sound.insert(keyword.into(), value);
    }
    // Draft 3 wrote `"required": true` on the property itself.
    let properties = schema["properties"].as_object().into_iter().flatten();
    let required: Vec<_> = properties.filter(|(_, it)| it["required"] == true).map(|(name, _)| name.as_str()).collect();
    if !required.is_empty() {
        sound.entry("required").or_insert(required.into());
    }
    // These rest on keywords that may have gone.
    if schema.get("patternProperties").is_some() && !sound.contains_key("patternProperties") {
        sound.shift_remove("additionalProperties");
    }
    sound
}
