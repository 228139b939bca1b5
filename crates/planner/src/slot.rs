//! The values that a tool takes, as its schema gives them.

use sayso_text::{among, name_parts};
use sayso_workflow::tool::Tool;
use serde_json::{Map, Value, json};

/// How far to look into required objects and lists of objects.
const DEEPEST: usize = 2;

/// One value that a tool takes. It may lie inside an object or a list of objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// The keys down to the value, each with whether it holds a list.
    path: Vec<(String, bool)>,
    /// The words of the last key.
    pub words: Vec<String>,
    pub description: String,
    /// The schema of the value, or of one item if it is a list.
    pub schema: Value,
    pub required: bool,
    pub choices: Vec<Value>,
}

pub fn slots(tool: &Tool) -> Vec<Slot> {
    let mut slots = Vec::new();
    collect(&tool.input_schema, &tool.input_schema, &[], &mut slots);
    slots
}

fn collect(root: &Value, object: &Value, above: &[(String, bool)], slots: &mut Vec<Slot>) {
    let needed = object["required"].as_array().map_or(&[][..], Vec::as_slice);
    for (key, outer) in object["properties"].as_object().into_iter().flatten() {
        let schema = resolve(root, outer);
        let is_list = has_type(schema, "array");
        let item = if is_list { resolve(root, &schema["items"]) } else { schema };
        let required = needed.iter().any(|name| name == key);
        let path = [above, &[(key.clone(), is_list)]].concat();
        if required && item["properties"].as_object().is_some_and(|inner| !inner.is_empty()) && above.len() < DEEPEST {
            collect(root, item, &path, slots);
            continue;
        }
        let description = outer["description"].as_str().or(schema["description"].as_str()).unwrap_or_default();
        let mut slot = Slot {
            path,
            words: name_parts(key),
            description: description.to_owned(),
            schema: item.clone(),
            required,
            choices: choices(item, description),
        };
        if let Some(default) = outer.get("default").filter(|default| !default.is_null() && !is_list) {
            slot.schema = json!({ "type": item["type"], "format": item["format"], "default": default });
        }
        slots.push(slot);
    }
}

/// Follows a local reference, and takes the first branch of a union that is not null.
fn resolve<'a>(root: &'a Value, mut schema: &'a Value) -> &'a Value {
    for _ in 0..4 {
        let referred = schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
        let branches = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array());
        match referred.or(branches.and_then(|branches| branches.iter().find(|branch| branch["type"] != "null"))) {
            Some(inner) if schema.get("properties").is_none() => schema = inner,
            _ => break,
        }
    }
    schema
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.iter().any(|each| each == name))
}

/// The allowed values: an `enum`, or those that a description lists as `('local')`.
fn choices(schema: &Value, description: &str) -> Vec<Value> {
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().filter(|value| !value.is_null()).cloned().collect();
    }
    let listed = description.split("('").skip(1).filter_map(|rest| Some(rest.split_once("')")?.0));
    let listed: Vec<Value> = listed.filter(|value| !value.contains('\'')).map(Value::from).collect();
    if listed.len() > 1 { listed } else { Vec::new() }
}

impl Slot {
    /// The name of the argument, with dots if it is nested.
    pub fn name(&self) -> String {
        self.path.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(".")
    }

    pub fn key(&self) -> &str {
        self.path.last().map_or("", |(key, _)| key)
    }

    pub fn is_list(&self) -> bool {
        self.path.last().is_some_and(|(_, is_list)| *is_list)
    }

    /// Whether one of the words of its name is among `words`.
    pub fn is(&self, words: &str) -> bool {
        self.words.iter().any(|word| among(word, words))
    }

    pub fn has_type(&self, name: &str) -> bool {
        has_type(&self.schema, name)
    }

    /// The value that `args` have here.
    pub fn get<'a>(&self, args: &'a Value) -> Option<&'a Value> {
        let ((last, _), above) = self.path.split_last()?;
        let inside = |value: &'a Value, (key, is_list): &(String, bool)| {
            if *is_list { value.get(key)?.get(0) } else { value.get(key) }
        };
        above.iter().try_fold(args, inside)?.get(last).filter(|value| !value.is_null())
    }

    /// Puts `value` here in `args`, making what lies above it. One value becomes a list where a list is wanted.
    pub fn set(&self, args: &mut Value, value: Value) {
        let value = if self.is_list() && !value.is_array() { json!([value]) } else { value };
        place(args, &self.path, value);
    }
}

fn place(inside: &mut Value, path: &[(String, bool)], value: Value) {
    let (Some(((key, is_list), below)), Some(object)) = (path.split_first(), inside.as_object_mut()) else { return };
    if below.is_empty() {
        object.insert(key.clone(), value);
        return;
    }
    let empty = || if *is_list { json!([{}]) } else { Value::Object(Map::new()) };
    let entry = object.entry(key.clone()).or_insert_with(empty);
    if let Some(next) = if *is_list { entry.get_mut(0) } else { Some(entry) } {
        place(next, below, value);
    }
}
