//! The words of a prompt: the system text, the tools, and earlier calls and results, as SmolLM3's template has them.
//!
//! It leaves out the template's line with today's date, so that a prompt begins the same way every day.

use serde_json::{Map, Value, json};

use crate::{Message, Request, Role, Shape, ToolCall, ToolSpec};

pub(super) const OPEN_CALL: &str = "<tool_call>";
pub(super) const CLOSE_CALL: &str = "</tool_call>";
const OPEN_THOUGHT: &str = "<think>";
const CLOSE_THOUGHT: &str = "</think>";
/// These are for the model and for this file, and are never part of a reply's text.
pub(super) const TAGS: [&str; 6] =
    [OPEN_CALL, CLOSE_CALL, OPEN_THOUGHT, CLOSE_THOUGHT, "<tool_response>", "</tool_response>"];

const SMOLLM3_HEADER: &str =
    "## Metadata\n\nKnowledge Cutoff Date: June 2025\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n";
const SMOLLM3_SYSTEM: &str = "You are a helpful AI assistant named SmolLM, trained by Hugging Face.";
const BEFORE_TOOLS: &str = "### Tools\n\nYou may call one or more functions to assist with the user query.\n\
    You are provided with function signatures within <tools></tools> XML tags:\n\n<tools>\n";
const AFTER_TOOLS: &str =
    "</tools>\n\nFor each function call, return a json object with function name and arguments within ";
const CALL_FORM: &str = "\n{\"name\": <function-name>, \"arguments\": <args-json-object>}\n";

/// Descriptions are cut to this many characters.
const LONGEST_TOOL_DESCRIPTION: usize = 400;
const LONGEST_ARGUMENT_DESCRIPTION: usize = 240;

#[derive(Debug)]
pub(super) enum Piece {
    /// Whatever it says, it is read as plain text.
    Text(String),
    /// One of [`TAGS`].
    Tag(&'static str),
}

#[derive(Debug)]
pub(super) struct Turn {
    pub speaker: &'static str,
    pub pieces: Vec<Piece>,
    pub is_closed: bool,
}

fn text(text: impl Into<String>) -> Piece {
    Piece::Text(text.into())
}

pub(super) fn tools(request: &Request) -> &[ToolSpec] {
    if let Shape::Calls { tools, .. } = &request.shape { tools } else { &[] }
}

pub(super) fn standing_tools(request: &Request) -> &[ToolSpec] {
    if let Shape::Calls { standing, .. } = &request.shape { standing } else { &[] }
}

/// The first turn is the system's, if there is any, and the last is left open for the model.
pub(super) fn turns(request: &Request, tools: &[ToolSpec], is_smollm3: bool) -> Vec<Turn> {
    let assistant = |said: Vec<Piece>, is_closed| {
        let no_thought = [Piece::Tag(OPEN_THOUGHT), text("\n\n"), Piece::Tag(CLOSE_THOUGHT), text("\n")];
        let pieces = no_thought.into_iter().filter(|_| is_smollm3).chain(said).collect();
        Turn { speaker: "assistant", pieces, is_closed }
    };
    let turn = |message: &Message| match message.role {
        Role::Assistant => assistant(said(message), true),
        Role::User | Role::Tool => Turn { speaker: "user", pieces: vec![text(&message.text)], is_closed: true },
    };
    let earlier = system(&request.system, tools, is_smollm3).into_iter().chain(request.messages.iter().map(turn));
    earlier.chain([assistant(Vec::new(), false)]).collect()
}

fn system(system: &str, tools: &[ToolSpec], is_smollm3: bool) -> Option<Turn> {
    let mut pieces = match (is_smollm3, system.trim_end()) {
        (true, "") => vec![text(format!("{SMOLLM3_HEADER}{SMOLLM3_SYSTEM}\n\n"))],
        (true, system) => vec![text(format!("{SMOLLM3_HEADER}{system}\n\n"))],
        (false, "") => Vec::new(),
        (false, system) => vec![text(system), text(if tools.is_empty() { "" } else { "\n\n" })],
    };
    if !tools.is_empty() {
        let [open, close] = [OPEN_CALL, CLOSE_CALL].map(|tag| move || Piece::Tag(tag));
        let lines: String = tools.iter().map(|tool| signature(tool) + "\n").collect();
        pieces.extend([text(BEFORE_TOOLS), text(lines), text(AFTER_TOOLS), open(), close(), text(" XML tags:\n")]);
        pieces.extend([open(), text(CALL_FORM), close(), text("\n\n")]);
    }
    // SmolLM3's template ends this turn only after tools.
    (!pieces.is_empty()).then_some(Turn { speaker: "system", pieces, is_closed: !is_smollm3 || !tools.is_empty() })
}

fn said(message: &Message) -> Vec<Piece> {
    let mut pieces = vec![text(message.text.trim_start_matches('\n'))];
    for (index, ToolCall { name, args, .. }) in message.calls.iter().enumerate() {
        let gap = if index > 0 || !message.text.trim().is_empty() { "\n" } else { "" };
        let call = spaced(&json!({"name": name, "arguments": args}), &Value::to_string);
        pieces.extend([text(gap), Piece::Tag(OPEN_CALL), text(format!("\n{call}\n")), Piece::Tag(CLOSE_CALL)]);
    }
    pieces
}

/// The template prints a tool as Python would.
fn signature(tool: &ToolSpec) -> String {
    let description = clipped(&tool.description, LONGEST_TOOL_DESCRIPTION);
    spaced(&json!({"name": tool.name, "description": description, "parameters": compact(&tool.schema)}), &python)
}

/// Only what helps to choose arguments. The grammar still holds them to the rest.
fn compact(schema: &Value) -> Value {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().map(compact).collect(),
        other => return other.clone(),
    };
    let kept = keywords.iter().filter_map(|(keyword, value)| {
        let value = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.iter().map(|(name, schema)| (name.clone(), compact(schema))).collect::<Map<_, _>>().into()
            }
            ("items" | "prefixItems" | "anyOf" | "oneOf" | "allOf", _) => compact(value),
            ("description", Value::String(words)) => clipped(words, LONGEST_ARGUMENT_DESCRIPTION).into(),
            ("required", Value::Array(names)) if !names.is_empty() => value.clone(),
            ("default", _) if !value.is_null() => value.clone(),
            ("type" | "enum" | "const" | "format" | "$ref", _) => value.clone(),
            _ => return None,
        };
        Some((keyword.clone(), value))
    });
    kept.collect::<Map<_, _>>().into()
}

/// On one line, and cut after a whole sentence if one ends in the second half.
fn clipped(words: &str, most: usize) -> String {
    let line = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let Some((end, _)) = line.char_indices().nth(most) else { return line };
    match line[..end].rfind(". ").filter(|stop| *stop > end / 2) {
        Some(stop) => line[..=stop].into(),
        None => format!("{}…", &line[..end]),
    }
}

/// With a space after each comma and colon, and with keys and plain values written by `plain`.
fn spaced(value: &Value, plain: &dyn Fn(&Value) -> String) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(|it| spaced(it, plain)).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", plain(&json!(key)), spaced(value, plain)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        _ => plain(value),
    }
}

fn python(value: &Value) -> String {
    let json = value.to_string();
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::String(words) if !words.contains('\'') => format!("'{}'", json[1..json.len() - 1].replace("\\\"", "\"")),
        _ => json,
    }
}
