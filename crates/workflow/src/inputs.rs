//! The inputs that a run is given.

use sayso_text::cited;
use sayso_text::suggest::{nearest, with_suggestion};
use serde_json::{Map, Value, json};

use super::Workflow;
use crate::schema::Schema;

impl Workflow {
    /// The `inputs` of a run: those `given`, checked, with defaults for the rest. The error names every fault.
    pub fn bind_inputs(&self, given: &Value) -> Result<Value, String> {
        let none = Map::new();
        let given = match given {
            Value::Null => &none,
            Value::Object(given) => given,
            _ => return Err("the inputs must be an object, such as `{\"name\": \"value\"}`".into()),
        };
        let (mut bound, mut faults, mut meant) = (Map::new(), Vec::new(), Vec::new());
        let missing = || self.inputs.keys().map(String::as_str).filter(|name| !given.contains_key(*name));
        for name in given.keys().filter(|name| !self.inputs.contains_key(*name)).take(10) {
            faults.push(with_suggestion(
                format!("`{}` has no input called {}", self.name, cited(name)),
                name,
                missing(),
            ));
            meant.extend(nearest(name, missing()));
        }
        for (name, schema) in &self.inputs {
            let default = schema.get("default");
            let Some(value) = given.get(name).or(default) else {
                if !meant.contains(&name.as_str()) {
                    faults.push(format!("`{}` needs the input {}", self.name, cited(name)));
                }
                continue;
            };
            if Some(value) != default
                && let Err(why) = Schema::compile(schema).and_then(|schema| schema.check(value))
            {
                faults.push(format!("the input {} does not fit: {why}", cited(name)));
            }
            bound.insert(name.clone(), as_declared(value, schema));
        }
        if faults.is_empty() { Ok(bound.into()) } else { Err(faults.join("; ")) }
    }

    /// One JSON Schema for all the inputs.
    pub fn input_schema(&self) -> Value {
        let required: Vec<_> =
            self.inputs.iter().filter(|(_, it)| it.get("default").is_none()).map(|it| it.0).collect();
        json!({ "type": "object", "properties": self.inputs, "required": required, "additionalProperties": false })
    }
}

/// JSON Schema takes `3.0` for an integer, and spreadsheets write it so. It must then count and print as `3`.
fn as_declared(value: &Value, schema: &Value) -> Value {
    match value.as_f64() {
        Some(number) if value.is_f64() && schema["type"] == "integer" && number.abs() < 2e15 => (number as i64).into(),
        _ => value.clone(),
    }
}
