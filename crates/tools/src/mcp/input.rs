//! Turns a tool's requests for input into questions for a person, and the answers into MCP's responses.

use sayso_workflow::tool::{InputRound, Outcome, ToolQuestion};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// What is stored with a round, to continue from.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Round {
    /// Modern era: the server's own state, handed back untouched.
    pub request_state: Option<String>,
    /// Legacy era: the key of the call that waits in memory.
    pub parked: Option<String>,
    forms: Vec<Form>,
    /// In a relayed call: the `inputRequests`, for the other client to answer.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    requests: Value,
}

/// One request of a round.
#[derive(Serialize, Deserialize)]
struct Form {
    key: String,
    /// One question each. A request with none is a single question, to be accepted.
    fields: Vec<String>,
    is_url: bool,
}

impl Round {
    pub fn with_state(request_state: Option<String>) -> Self {
        Self { request_state, ..Self::default() }
    }

    pub fn parked_as(key: String) -> Self {
        Self { parked: Some(key), ..Self::default() }
    }

    /// `requests` holds each request's key and its `elicitation/create` parameters.
    pub fn ask<'a>(mut self, requests: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Outcome {
        let mut questions = Vec::new();
        for (key, params) in requests {
            let message = params["message"].as_str().unwrap_or_default();
            let (form, url) = (&params["requestedSchema"], params["url"].as_str());
            let fields = form["properties"].as_object().cloned().unwrap_or_default();
            let required = form["required"].as_array().map(Vec::as_slice).unwrap_or_default();
            questions.extend(fields.iter().map(|(name, schema)| {
                field_question(message, name, schema, required.iter().any(|needed| needed == name))
            }));
            if fields.is_empty() {
                let text = url.map_or_else(|| message.into(), |url| format!("{message}\n{url}"));
                let options = vec![("Accept".into(), true.into())];
                questions.push(ToolQuestion { text, options, schema: json!({ "const": true }), required: true });
            }
            self.forms.push(Form { key: key.into(), fields: fields.keys().cloned().collect(), is_url: url.is_some() });
        }
        Outcome::NeedsInput(InputRound { state: json!(self), questions })
    }

    /// For a relayed call, whose client answers `requests` itself.
    pub fn pass_on(self, requests: Value) -> Outcome {
        Outcome::NeedsInput(InputRound { state: json!(Self { requests, ..self }), questions: Vec::new() })
    }

    /// Each request's key with its response, or `None` if there is not one answer for each question.
    pub fn respond(&self, answers: &[Value]) -> Option<Vec<(String, Value)>> {
        let mut answers = answers.iter();
        let mut responses = Vec::new();
        for form in &self.forms {
            let mut content = Map::new();
            for field in &form.fields {
                content.extend(
                    Some(answers.next()?)
                        .filter(|answer| !answer.is_null())
                        .map(|answer| (field.clone(), answer.clone())),
                );
            }
            let response = if form.fields.is_empty() && answers.next()? != true {
                declined()
            } else if form.is_url {
                json!({ "action": "accept" })
            } else {
                json!({ "action": "accept", "content": content })
            };
            responses.push((form.key.clone(), response));
        }
        answers.next().is_none().then_some(responses)
    }
}

pub(super) fn declined() -> Value {
    json!({ "action": "decline" })
}

fn field_question(message: &str, name: &str, schema: &Value, required: bool) -> ToolQuestion {
    let mut text = format!("{message}\n{}", schema["title"].as_str().unwrap_or(name));
    if let Some(description) = schema["description"].as_str() {
        text += &format!(": {description}");
    }
    let several: Vec<_> = choices(&schema["items"]).into_iter().map(|(_, value)| value.to_string()).collect();
    if !several.is_empty() {
        text += &format!(" (a list, from [{}])", several.join(", "));
    }
    ToolQuestion { text, options: choices(schema), schema: schema.clone(), required }
}

/// The labelled values that `schema` allows, in any of MCP's spellings.
fn choices(schema: &Value) -> Vec<(String, Value)> {
    let choice = |title: &Value, value: &Value| {
        (title.as_str().or(value.as_str()).map_or_else(|| value.to_string(), Into::into), value.clone())
    };
    if let Some(values) = schema["enum"].as_array() {
        values.iter().enumerate().map(|(index, value)| choice(&schema["enumNames"][index], value)).collect()
    } else if let Some(options) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        options.iter().map(|option| choice(&option["title"], &option["const"])).collect()
    } else if schema["type"] == "boolean" {
        vec![("Yes".into(), true.into()), ("No".into(), false.into())]
    } else {
        Vec::new()
    }
}
