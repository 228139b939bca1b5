//! Checks values against JSON Schemas. Remote references are never fetched.

use serde_json::Value;

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    pub fn compile(schema: &Value) -> Result<Self, String> {
        jsonschema::validator_for(schema).map(Self).map_err(|error| format!("the schema is not valid: {error}"))
    }

    /// Every way in which `value` breaks the schema, in one line.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if self.0.is_valid(value) { Ok(()) } else { self.faults(value, true) }
    }

    /// The same for some of an object's fields: those that are missing are no fault.
    pub fn check_fields(&self, fields: &Value) -> Result<(), String> {
        self.faults(fields, false)
    }

    fn faults(&self, value: &Value, is_whole: bool) -> Result<(), String> {
        let errors = self.0.iter_errors(value).filter(|error| is_whole || !error.instance_path().as_str().is_empty());
        let faults = errors.take(10).map(|error| {
            let message = sayso_text::show::clip(&error.to_string(), 200);
            match error.instance_path().as_str().trim_start_matches('/') {
                "" => message,
                place => format!("`{place}`: {message}"),
            }
        });
        let faults: Vec<_> = faults.collect();
        if faults.is_empty() && !is_whole { Ok(()) } else { Err(faults.join("; ")) }
    }

    pub fn validator(&self) -> &jsonschema::Validator {
        &self.0
    }
}

/// Stands for a timestamp in `#[schemars(with)]`.
#[derive(schemars::JsonSchema)]
#[schemars(inline, description = "", extend("format" = "date-time"))]
pub struct DateTime(pub String);
