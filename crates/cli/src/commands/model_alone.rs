//! `sayso eval model`: the planner's model with no help from Sayso, for the figures beside ours.

use anyhow::Result;
use sayso_models::{Cx, Message, ModelError, ModelRole, Reply, Request, Shape, ToolCall, ToolChoice, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Context;
use crate::input::Lines;
use crate::output::{self, Printout};

const MOST_TOKENS: usize = 1024;

#[derive(Deserialize)]
struct Line {
    system: String,
    messages: Vec<Turn>,
    tools: Vec<McpTool>,
    max_tokens: Option<usize>,
}

/// The person's, or with `calls` the model's.
#[derive(Deserialize)]
struct Turn {
    text: String,
    calls: Option<Vec<ToolCall>>,
    #[serde(default)]
    results: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct McpTool {
    name: String,
    #[serde(default)]
    description: String,
    input_schema: Value,
}

/// Answers each line of standard input with a line of `{"text", "calls"}`.
pub async fn run(cx: &Context) -> Result<Printout> {
    let models = cx.client.home.models()?;
    for line in Lines::of_stdin() {
        let line = line?.map_err(anyhow::Error::msg)?;
        let reply =
            match models.generate(ModelRole::Planner, request(serde_json::from_str(&line)?), &Cx::default()).await {
                // The model failed this request, and may manage the next.
                Err(error @ ModelError::TooLong { .. }) => Reply { text: error.to_string(), ..Reply::default() },
                reply => reply?,
            };
        output::line(&json!({ "text": reply.text, "calls": reply.calls }).to_string())?;
    }
    Ok(Printout::text(""))
}

fn request(line: Line) -> Request {
    let mut messages = Vec::new();
    for Turn { text, calls, results } in line.messages {
        messages.push(calls.clone().map_or(Message::user(&text), |calls| Message::calling(&text, calls)));
        messages.extend(calls.iter().flatten().zip(results).map(|(call, result)| Message::result(call, result)));
    }
    let spec = |tool: McpTool| ToolSpec { name: tool.name, description: tool.description, schema: tool.input_schema };
    let shape = Shape::calls(line.tools.into_iter().map(spec).collect(), ToolChoice::Auto);
    Request { system: line.system, messages, max_tokens: line.max_tokens.unwrap_or(MOST_TOKENS), shape }
}
