//! A [`Request`] in the form that every provider and chat template accepts, before it is put in one wire format.

use serde_json::{Value, json};

use super::names::{Ids, Names};
use super::schema;
use crate::{Message, Request, Role, Shape, ToolCall, ToolChoice, ToolSpec};

/// Many templates refuse a conversation that the user does not open, or a user who speaks straight after a tool.
const OPENING: &str = "(The conversation so far follows.)";
const AFTER_RESULTS: &str = "(I have read the results.)";

#[derive(PartialEq)]
pub(super) struct Prompt {
    pub system: Option<String>,
    pub turns: Vec<Turn>,
    pub tools: Vec<ToolSpec>,
    pub choice: ToolChoice,
    pub format: Option<Format>,
    pub max_tokens: usize,
    pub is_streamed: bool,
}

#[derive(PartialEq)]
pub(super) enum Turn {
    User(String),
    Assistant { text: String, calls: Vec<ToolCall>, keepsakes: Vec<Value> },
    Result { id: String, name: String, text: String },
}

#[derive(PartialEq)]
pub(super) enum Format {
    Object,
    Schema(Value),
}

/// The tools that a shape offers, under their own names.
pub(super) fn tools(shape: &Shape) -> Vec<ToolSpec> {
    match shape {
        Shape::Calls { tools, .. } => tools.clone(),
        Shape::Tool { name, description, schema } => {
            vec![ToolSpec { name: name.clone(), description: description.clone(), schema: schema.clone() }]
        }
        _ => Vec::new(),
    }
}

/// A keepsake as it is stored with a call. It goes back only to the `model` that sent it.
pub(super) fn signature(model: &str, keepsake: &Value) -> String {
    format!("{model} {keepsake}")
}

impl Prompt {
    /// With `is_plain`, the server is not asked to enforce anything, and the shape is only described.
    pub fn new(request: &Request, model: &str, is_plain: bool) -> Self {
        let (mut offered, mut instruction) = (tools(&request.shape), request.shape.instruction());
        let names = Names::new(&offered);
        let (mut choice, mut format) = (ToolChoice::Auto, None);
        match &request.shape {
            Shape::Tool { .. } if is_plain => offered.clear(),
            Shape::Tool { name, .. } => {
                instruction = Some(format!("Reply by calling the tool `{}` once.", names.on_wire(name)));
                choice = ToolChoice::Required;
            }
            Shape::Calls { choice: ToolChoice::Required, .. } if is_plain => {}
            Shape::Calls { choice: wanted, .. } => choice = *wanted,
            Shape::Json(schema) if !is_plain && schema["type"] == "object" => {
                format = Some(schema::strict(schema).map_or(Format::Object, Format::Schema));
            }
            _ => {}
        }
        for tool in &mut offered {
            (tool.name, tool.schema) = (names.on_wire(&tool.name), schema::of_tool(&tool.schema, is_plain));
        }
        let system = format!("{}\n\n{}", request.system, instruction.unwrap_or_default());
        Self {
            system: Some(system.trim().to_owned()).filter(|system| !system.is_empty()),
            turns: turns(&request.messages, (!offered.is_empty()).then_some(&names), model),
            tools: offered,
            choice,
            format,
            max_tokens: request.max_tokens,
            is_streamed: false,
        }
    }

    /// At four bytes a token, which is too few for digits and symbols.
    pub fn estimated_tokens(&self) -> usize {
        let turn = |turn: &Turn| match turn {
            Turn::User(text) | Turn::Result { text, .. } => text.len(),
            Turn::Assistant { text, calls, .. } => {
                text.len() + calls.iter().map(|call| call.args.to_string().len()).sum::<usize>()
            }
        };
        let tool = |tool: &ToolSpec| tool.name.len() + tool.description.len() + tool.schema.to_string().len();
        let sizes = self.system.iter().map(String::len).chain(self.turns.iter().map(turn));
        sizes.chain(self.tools.iter().map(tool)).sum::<usize>().div_ceil(4)
    }
}

/// Providers refuse earlier calls in a request that offers no tools, so with no `names` they are told in words.
fn turns(messages: &[Message], names: Option<&Names>, model: &str) -> Vec<Turn> {
    let (mut turns, mut ids, mut unanswered) = (Vec::new(), Ids::default(), Vec::<(&ToolCall, ToolCall)>::new());
    for message in messages {
        let text = message.text.clone();
        let turn = match (message.role, names) {
            (Role::User, _) => Turn::User(text),
            (Role::Assistant, Some(names)) => {
                let mut on_wire = |call: &ToolCall| ToolCall {
                    id: ids.claim(call),
                    name: names.on_wire(&call.name),
                    args: if call.args.is_object() { call.args.clone() } else { json!({ "unreadable": call.args }) },
                    signatures: Vec::new(),
                };
                unanswered = message.calls.iter().map(|call| (call, on_wire(call))).collect();
                let signatures = message.calls.iter().flat_map(|call| &call.signatures);
                let keepsakes =
                    signatures.filter_map(|it| serde_json::from_str(it.strip_prefix(model)?).ok()).collect();
                Turn::Assistant { text, calls: unanswered.iter().map(|it| it.1.clone()).collect(), keepsakes }
            }
            (Role::Assistant, None) => {
                let calls = message.calls.iter().map(|call| format!("\n(Called `{}` with {})", call.name, call.args));
                words(format!("{text}{}", calls.collect::<String>()))
            }
            (Role::Tool, _) => {
                match unanswered.iter().position(|it| message.calls.iter().any(|call| call.id == it.0.id)) {
                    Some(place) => {
                        let ToolCall { id, name, .. } = unanswered.remove(place).1;
                        Turn::Result { id, name, text }
                    }
                    None => {
                        let tool = message.calls.first().map_or("a tool", |call| &call.name);
                        Turn::User(format!("(The result of `{tool}`:)\n{text}"))
                    }
                }
            }
        };
        add(&mut turns, turn);
    }
    turns
}

fn words(text: String) -> Turn {
    Turn::Assistant { text, calls: Vec::new(), keepsakes: Vec::new() }
}

/// Keeps the roles alternating.
fn add(turns: &mut Vec<Turn>, mut turn: Turn) {
    match (turns.last_mut(), &mut turn) {
        (_, Turn::User(text)) if text.trim().is_empty() => return,
        (_, Turn::Assistant { text, calls, .. }) if text.trim().is_empty() && calls.is_empty() => return,
        (Some(Turn::User(before)), Turn::User(text)) => return before.push_str(&format!("\n\n{text}")),
        (Some(Turn::Assistant { text: before, calls, .. }), Turn::Assistant { text, .. }) if calls.is_empty() => {
            *text = format!("{before}\n\n{text}");
            turns.pop();
        }
        (None, Turn::Assistant { .. }) => turns.push(Turn::User(OPENING.into())),
        (Some(Turn::Result { .. }), Turn::User(_)) => turns.push(words(AFTER_RESULTS.into())),
        _ => {}
    }
    if let Turn::Assistant { text, .. } = &mut turn {
        *text = text.trim().into();
    }
    turns.push(turn);
}
