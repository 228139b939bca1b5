//! Asks a hosted model for a [`Shape`], and finds that shape in what it wrote.

use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponseFormat, JsonSpec, Tool, ToolChoice};
use serde_json::{Deserializer, Value};

use super::Endpoint;
use crate::{Request, Role, Shape};

/// The big providers count a model's hidden reasoning against the limit on its reply.
const REASONING_TOKENS: usize = 2048;
const LONGEST_TOOL_NAME: usize = 64;

pub(super) fn chat(request: &Request, endpoint: &Endpoint, enforce: bool) -> (ChatRequest, ChatOptions) {
    let messages = request.messages.iter().filter(|message| !message.text.trim().is_empty());
    let messages = messages.map(|message| match message.role {
        Role::User | Role::Tool => ChatMessage::user(message.text.as_str()),
        Role::Assistant => ChatMessage::assistant(message.text.as_str()),
    });
    let mut chat = ChatRequest::new(messages.collect());
    let max_tokens = request.max_tokens.saturating_add(if endpoint.is_official() { REASONING_TOKENS } else { 0 });
    let mut options = ChatOptions::default()
        .with_max_tokens(max_tokens.try_into().unwrap_or(u32::MAX))
        .with_capture_usage(true)
        .with_normalize_reasoning_content(true);
    let mut instruction = request.shape.instruction();
    match &request.shape {
        Shape::Tool { name, description, schema } if enforce => {
            let name = wire_name(name);
            chat = chat.with_tools([Tool::new(name.clone()).with_description(description).with_schema(schema.clone())]);
            instruction = Some(format!("Reply by calling the tool `{name}` once."));
            options = options.with_tool_choice(ToolChoice::tool(name));
        }
        Shape::Json(schema) if enforce && schema["type"] == "object" => {
            if is_closed(schema) {
                options = options.with_response_format(JsonSpec::new("reply", schema.clone()));
            } else if endpoint.service.adapter == AdapterKind::OpenAI {
                options = options.with_response_format(ChatResponseFormat::JsonMode);
            }
        }
        _ => {}
    }
    let system = format!("{}\n\n{}", request.system, instruction.unwrap_or_default());
    chat.system = Some(system.trim().to_owned()).filter(|system| !system.is_empty());
    (chat, options)
}

/// Providers take only letters, digits, `_` and `-` in a tool's name.
fn wire_name(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(LONGEST_TOOL_NAME).collect()
}

/// Whether strict structured output keeps the schema's meaning. Strict modes require every property and allow no
/// others, so they would force optional fields to be invented and leave free-form objects empty.
fn is_closed(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => {
            let is_required =
                |name: &String| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
            let properties = schema["properties"].as_object().filter(|properties| !properties.is_empty());
            schema.get("additionalProperties").is_none_or(|others| others == false)
                && properties.is_some_and(|all| all.iter().all(|(name, inner)| is_required(name) && is_closed(inner)))
        }
        Some("array") => is_closed(&schema["items"]),
        Some(_) => true,
        None => false,
    }
}

/// The reply without what a model puts around it. The error says what was wanted.
pub fn extract(shape: &Shape, text: &str) -> Result<String, &'static str> {
    match shape {
        Shape::Text if text.trim().is_empty() => Err("any text"),
        Shape::Text | Shape::Calls { .. } => Ok(text.into()),
        Shape::Json(_) | Shape::Tool { .. } => find_json(text).map(String::from).ok_or("JSON"),
        Shape::Choice(choices) => find_choice(choices, text).cloned().ok_or("one of the choices"),
        Shape::Span { of } => Ok(find_span(of, text).unwrap_or_default().into()),
    }
}

/// The whole text, or else the longest object or array in it, such as the one inside a code fence.
fn find_json(text: &str) -> Option<&str> {
    let value_at = |text: &str| {
        let mut values = Deserializer::from_str(text).into_iter::<Value>();
        values.next()?.ok().map(|_| values.byte_offset())
    };
    let text = text.trim();
    let unfenced = text.trim_start_matches("```json").trim_matches('`').trim();
    if value_at(unfenced) == Some(unfenced.len()) {
        return Some(unfenced);
    }
    let (mut rest, mut longest) = (text, "");
    while let Some(start) = rest.find(['{', '[']) {
        rest = &rest[start..];
        let Some(end) = value_at(rest) else {
            // What follows a broken value's opening is a part of it, and must not pass for the whole.
            if rest[1..].trim_start().starts_with(['"', '{', '[']) {
                break;
            }
            rest = &rest[1..];
            continue;
        };
        longest = if end > longest.len() { &rest[..end] } else { longest };
        rest = &rest[end..];
    }
    Some(longest).filter(|found| !found.is_empty())
}

fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`*.“”".contains(c))
}

/// A choice named in passing does not count: "not yes" is no answer.
fn find_choice<'a>(choices: &'a [String], text: &str) -> Option<&'a String> {
    let first_line = bare(text.trim().lines().next().unwrap_or_default()).to_lowercase();
    let exact = choices.iter().find(|choice| *choice == text.trim());
    exact.or_else(|| choices.iter().find(|choice| bare(choice).to_lowercase() == first_line))
}

/// The words as `of` spells them. Words that are not in it were invented, which counts as finding none.
fn find_span<'a>(of: &'a str, text: &str) -> Option<&'a str> {
    let folded = of.to_ascii_lowercase();
    let is_inside_word = |at: usize| {
        let sides = [of[..at].chars().next_back(), of[at..].chars().next()];
        sides.iter().all(|side| side.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    [text.trim(), bare(text)].into_iter().find_map(|words| {
        let folded_words = words.to_ascii_lowercase();
        let found = of.match_indices(words).chain(folded.match_indices(&folded_words));
        let mut ranges = found.map(|(start, _)| start..start + words.len());
        of.get(ranges.find(|range| !is_inside_word(range.start) && !is_inside_word(range.end))?)
    })
}
