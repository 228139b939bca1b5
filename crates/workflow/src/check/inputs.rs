//! The JSON Schemas that a workflow writes itself: those of its inputs, and of what a model must answer.

use sayso_text::cited;
use serde_json::{Map, Value, json};

use super::Checker;
use crate::document::{Entry, Expected, Node};
use crate::schema::Schema;
use crate::syntax::TYPES;

/// JSON Schema ignores the keywords it does not know, which would let `defualt` pass.
const KEYWORDS: &str = "type title description default examples deprecated readOnly writeOnly enum const format \
    pattern minLength maxLength contentEncoding contentMediaType contentSchema minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf items prefixItems additionalItems unevaluatedItems contains minContains maxContains \
    minItems maxItems uniqueItems properties patternProperties additionalProperties unevaluatedProperties \
    propertyNames required dependentRequired dependentSchemas dependencies minProperties maxProperties allOf anyOf \
    oneOf not if then else definitions";

impl Checker<'_> {
    pub(super) fn declare_inputs(&mut self, entry: &Entry) -> Map<String, Value> {
        let entries = self.report.map(&entry.value, "`inputs`").unwrap_or_default();
        // An input at fault is still declared, so that reading it is not a second mistake.
        entries.iter().map(|input| (input.key.clone(), self.schema(input).unwrap_or_default())).collect()
    }

    /// A JSON Schema, or just the name of a type.
    pub(super) fn schema(&mut self, entry: &Entry) -> Option<Value> {
        if entry.value.as_text().is_some() {
            return Some(json!({ "type": self.report.choice(entry, &TYPES.map(|name| (name, name)))? }));
        }
        self.report.map(&entry.value, &format!("the schema of {}", cited(&entry.key)))?;
        let schema = self.keywords(&entry.value)?;
        let compiled = self.report.ok(entry.value.place, Schema::compile(&schema))?;
        // A default of null makes an input optional, whatever its type.
        if let Some(default) = schema.get("default").filter(|it| !it.is_null()) {
            let fits = compiled
                .check(default)
                .map_err(|why| format!("the default of {} does not fit: {why}", cited(&entry.key)));
            self.report.ok(entry.value.at("/default").place, fits)?;
        }
        Some(schema)
    }

    fn keywords(&mut self, node: &Node) -> Option<Value> {
        let mut schema = Map::new();
        let own_type = json!({ "type": node.get("type").map(|it| it.to_value(&Expected::default())) });
        let mut sound = true;
        for entry in node.entries() {
            let value = self.keyword(entry, &own_type);
            sound &= value.is_some();
            schema.extend(value.map(|value| (entry.key.clone(), value)));
        }
        // The default is read last, since the rest of the schema says what it is.
        let mut schema = Value::Object(schema);
        if let Some(default) = node.get("default") {
            schema["default"] = default.to_value(&Expected::by(&schema));
        }
        sound.then_some(schema)
    }

    fn keyword(&mut self, entry: &Entry, own_type: &Value) -> Option<Value> {
        let (key, node) = (entry.key.as_str(), &entry.value);
        let expected = match key {
            "type" if node.is_null() => return Some("null".into()),
            "type" if node.as_text().is_some() => {
                let names: Vec<_> = TYPES.into_iter().chain(["null"]).map(|name| (name, name)).collect();
                return self.report.choice(entry, &names).map(Into::into);
            }
            "required" if node.as_text().is_some() => {
                let help = "an input is required unless it has a `default`; `default: null` makes it optional";
                return self.report.fail(entry.place, "`required` must list the names of an object's fields", help);
            }
            "items" if node.is_map() => return self.keywords(node),
            "properties" if node.is_map() => {
                let property = |it: &Entry| match it.value.as_text() {
                    Some(_) => Some((it.key.clone(), self.schema(it)?)),
                    None => Some((it.key.clone(), self.keywords(&it.value)?)),
                };
                return node.entries().iter().map(property).collect::<Vec<_>>().into_iter().collect();
            }
            "title" | "description" | "pattern" | "required" => {
                json!({ "type": "string", "items": { "type": "string" } })
            }
            "enum" | "examples" => json!({ "items": own_type }),
            "const" => own_type.clone(),
            _ if key.starts_with('$') || key.starts_with("x-") || KEYWORDS.split(' ').any(|it| it == key) => json!({}),
            _ => {
                self.report.unknown(
                    entry.place,
                    format!("unknown key {} in a schema", cited(key)),
                    key,
                    KEYWORDS.split(' '),
                );
                return None;
            }
        };
        Some(node.to_value(&Expected::by(&expected)))
    }
}
