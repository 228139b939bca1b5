//! A small task that a model does by calling one of a few made-up tools, after some examples. Nothing is ever called.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Cx, Message, ModelError, ModelRole, Models, Request, Shape, ToolCall, ToolChoice, ToolSpec};

#[derive(Default, Deserialize)]
pub struct Menu {
    task: String,
    /// Each with its description, and the type of each argument.
    tools: BTreeMap<String, (String, Map<String, Value>)>,
    examples: Vec<(String, String, Value)>,
}

impl Menu {
    pub fn new(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub async fn choose(
        &self,
        models: &Models,
        role: ModelRole,
        text: &str,
        cx: &Cx,
    ) -> Result<Vec<ToolCall>, ModelError> {
        let spec = |(name, (description, arguments)): (&String, &(String, Map<String, Value>))| {
            let schema = |kind: &Value| if kind.is_string() { json!({ "type": kind }) } else { kind.clone() };
            let properties: Map<_, _> = arguments.iter().map(|(name, kind)| (name.clone(), schema(kind))).collect();
            let schema =
                json!({ "type": "object", "properties": properties, "required": Vec::from_iter(arguments.keys()) });
            ToolSpec { name: name.clone(), description: description.clone(), schema }
        };
        // The examples are part of the system text, which the embedded model keeps on disk.
        let example = |(said, name, args): &(String, String, Value)| format!("\n\nUser: {said}\nCall: {name} {args}");
        let system = format!("{}{}", self.task, self.examples.iter().map(example).collect::<String>());
        let shape = Shape::calls(self.tools.iter().map(spec).collect(), ToolChoice::Required);
        let request = Request { system, messages: vec![Message::user(text)], max_tokens: 300, shape };
        let reply = models.generate(role, request, &cx.quiet()).await?;
        tracing::debug!("of {text:?}, the model made {:?} {:?}", reply.calls, reply.confidence);
        Ok(reply.calls)
    }
}
