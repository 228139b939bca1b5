//! The texts by which a tool is found.

use sayso_text::head;
use sayso_workflow::tool::Tool;
use serde_json::Value;

/// Some servers put a manual in a description. What the tool is for comes first.
const MOST_CHARS: usize = 1500;
const MOST_EMBEDDED_CHARS: usize = 400;
const MOST_DEPTH: usize = 3;

/// Changes whenever [`passages`] does, which sets cached vectors aside.
pub(super) const RECIPE: u32 = 2;

/// The name, the description, and what the schema says about the arguments.
pub(super) fn fields(tool: &Tool) -> [String; 3] {
    let title = tool.annotations.as_ref().and_then(|hints| hints.get("title")?.as_str()).unwrap_or_default();
    let mut arguments = String::new();
    describe(&tool.input_schema, 0, &mut arguments);
    [
        format!("{} {title}", tool.name),
        head(&tool.description, MOST_CHARS).to_owned(),
        head(&arguments, MOST_CHARS).to_owned(),
    ]
}

/// The texts that are embedded: what the tool is for, and that with its name and the start of its arguments.
pub(super) fn passages(tool: &Tool) -> Vec<String> {
    let [name, description, arguments] = fields(tool);
    let purpose = head(description.trim(), MOST_EMBEDDED_CHARS);
    let whole =
        format!("{}: {purpose} {}", sayso_text::name_parts(&name).join(" "), head(&arguments, MOST_EMBEDDED_CHARS / 2));
    if purpose.is_empty() { vec![whole] } else { vec![purpose.to_owned(), whole] }
}

fn describe(schema: &Value, depth: usize, text: &mut String) {
    if depth > MOST_DEPTH {
        return;
    }
    let choices = schema["enum"].as_array().into_iter().flatten();
    for words in [&schema["description"]].into_iter().chain(choices).filter_map(Value::as_str) {
        text.extend([words, " "]);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        text.extend([name, " "]);
        describe(property, depth + 1, text);
    }
    let variants = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    for inner in schema.get("items").into_iter().chain(variants) {
        describe(inner, depth + 1, text);
    }
}
