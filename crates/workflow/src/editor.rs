//! A JSON Schema of the language, for completion and hints in editors. Its keys come from the checker's own tables.

use serde_json::{Map, Value, json};

use super::syntax::{
    COMMON_KEYS, KINDS, Kind, LIMIT_KEYS, MOST_AGENT_CALLS, MOST_ATTEMPTS, MOST_CONCURRENCY, MOST_OPTIONS, MOST_ROUNDS,
    RETRY_KEYS, TYPES, VERDICT_KEYS, WORKFLOW_KEYS,
};

/// The shape of a workflow file. Names, expressions and arguments are left to the checker.
pub fn json_schema() -> Value {
    let mut schema = object(WORKFLOW_KEYS, &["name", "steps"], describe);
    let looped = KINDS.iter().filter(|kind| kind.inline).map(|body| {
        object(
            COMMON_KEYS.into_iter().chain(["for_each", "as", "concurrency"]).chain(body.keys()),
            &["id", "for_each", body.key],
            describe,
        )
    });
    let forms: Vec<Value> = KINDS.iter().map(step).chain(looped).collect();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Sayso workflow".into();
    schema["definitions"] = json!({ "step": { "anyOf": forms } });
    schema
}

fn step(kind: &Kind) -> Value {
    let also = match kind.key {
        "then" => "if",
        "for_each" | "repeat" => "steps",
        _ => "id",
    };
    let mut required = vec![also, "id", kind.key];
    required.dedup();
    object(COMMON_KEYS.into_iter().chain(kind.keys()), &required, describe)
}

fn object<'a>(keys: impl IntoIterator<Item = &'a str>, required: &[&str], value: fn(&str) -> Value) -> Value {
    let properties: Map<_, _> = keys.into_iter().map(|key| (key.into(), value(key))).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn describe(key: &str) -> Value {
    let text = json!({ "type": "string" });
    let condition = json!({ "type": ["string", "boolean"] });
    let count = |most: u64| json!({ "type": "integer", "minimum": 1, "maximum": most });
    let steps = |least: usize| json!({ "type": "array", "minItems": least, "items": { "$ref": "#/definitions/step" } });
    let ids = json!({ "type": ["array", "string"], "items": text });
    let arguments = json!({ "type": ["object", "string", "null"] });
    let schema = json!({ "anyOf": [{ "type": ["object", "null"] }, { "enum": TYPES }] });
    let limit = |key: &str| {
        if key == "time" { json!({ "type": "string" }) } else { json!({ "type": "integer", "minimum": 1 }) }
    };
    let (mut value, description) = match key {
        "name" => (text, "The name by which the workflow is started"),
        "description" => (text, "A note for the reader"),
        "inputs" => (
            json!({ "type": ["object", "null"], "additionalProperties": schema }),
            "Each input's JSON Schema or type; required unless it has a default",
        ),
        "steps" => (steps(1), "Steps with effects keep their written order; the rest run as soon as they can"),
        "outputs" => (json!({}), "The result of the workflow"),
        "limits" => (object(LIMIT_KEYS, &[], limit), "Bounds on one run: steps started, time, and model tokens"),
        "id" => (
            json!({ "type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$" }),
            "Later steps read the output as steps.ID",
        ),
        "if" => (condition, "A CEL condition: it skips the step, or chooses between then and else"),
        "needs" => (ids, "The steps to wait for, in place of the written order"),
        "on_error" => {
            (json!({ "enum": ["fail", "continue"] }), "With continue, later steps go on and read this one as null")
        }
        "timeout" => (text, "How long a call may take or a question stays open, such as 30s"),
        "retry" => (
            json!({ "anyOf": [count(MOST_ATTEMPTS), object(RETRY_KEYS, &["attempts"], describe)] }),
            "The number of attempts, or attempts and backoff",
        ),
        "attempts" => (count(MOST_ATTEMPTS), "Counting the first"),
        "backoff" => (text, "The first pause; each later one is twice as long"),
        "tool" => (text, "The tool to call"),
        "args" => (arguments, "The tool's arguments"),
        "context" => (text, "Text to show on the approval"),
        "prompt" => (text, "An instruction for the model"),
        "agent" => (text, "A request that the model carries out with tools, each call passing the gate"),
        "tools" => (ids, "Globs over the tools that it may use; all by default"),
        "calls" => (count(MOST_AGENT_CALLS), "The most calls that it may make; 20 by default"),
        "over" => (json!({}), "The material that the model works on"),
        "schema" => (schema, "The JSON Schema that the model's answer must fit"),
        "clarify" => (text, "The text whose holes are filled"),
        "lookups" => (ids, "The tools in which missing facts are looked up"),
        "guess" => (json!({ "type": "boolean" }), "Whether a hosted model may supply a fact that no tool confirms"),
        "set" => (json!({}), "A value for later steps to read"),
        "tighten" => (text, "A dictated text to free of filler and repetition, with its facts kept"),
        "instructions" => (text, "Standing instructions for the editor, one a line"),
        "dictated" => (text, "What the approval compares the draft with; the text itself by default"),
        "fills" => {
            (text, "A tool: the output's `args` hold the draft, and what it states of the tool's other arguments")
        }
        "into" => (text, "The argument of that tool that takes the draft"),
        "check" => (
            json!({ "anyOf": [condition, object(VERDICT_KEYS, &VERDICT_KEYS, describe)] }),
            "A CEL condition, or a question for the model, that must hold",
        ),
        "message" => (text, "The error if the check fails"),
        "wait" => (text, "A duration or a time, such as 10m or tomorrow 9am"),
        "ask" => (text, "The question"),
        "options" => {
            (json!({ "type": ["array", "string"], "minItems": 1, "maxItems": MOST_OPTIONS }), "The answers to offer")
        }
        "free_text" => (json!({ "type": "boolean" }), "Whether the person may answer in their own words too"),
        "then" => (steps(0), "The steps to run if the condition holds"),
        "else" => (steps(0), "The steps to run if it does not"),
        "join" => (ids, "The steps to bring together"),
        "need" => (json!({ "type": "integer", "minimum": 1 }), "How many of them must succeed; all by default"),
        "for_each" => (json!({ "type": ["array", "string"] }), "A list, or an expression that gives one"),
        "as" => (text, "The name of the item; item by default"),
        "concurrency" => (count(MOST_CONCURRENCY), "How many items run at once; 4 by default"),
        "repeat" => (count(MOST_ROUNDS), "The most rounds to run"),
        "until" => (condition, "A CEL condition that ends the loop, tested after each round"),
        "workflow" => (text, "The workflow to run"),
        "input" => (arguments, "That workflow's inputs"),
        // A key that the tables gain and this list lacks matches nothing, which the tests notice.
        _ => return false.into(),
    };
    value["description"] = description.into();
    value
}
