//! Turns a reply's [`Shape`] into a grammar, so that the model cannot write anything else.

use llguidance::api::TopLevelGrammar;
use serde_json::{Value, json};

use crate::Shape;

pub(super) fn grammar(shape: &Shape) -> Option<TopLevelGrammar> {
    match shape {
        Shape::Text | Shape::Calls { .. } => None,
        Shape::Json(schema) | Shape::Tool { schema, .. } => Some(json_grammar(schema)),
        Shape::Choice(choices) => {
            let choices: Vec<_> = choices.iter().map(|choice| json!(choice).to_string()).collect();
            Some(TopLevelGrammar::from_lark(format!("start: {}", choices.join(" | "))))
        }
        Shape::Span { of } => {
            Some(TopLevelGrammar::from_lark(format!("start: SPAN?\nSPAN: %regex {}", json!({"substring_words": of}))))
        }
    }
}

fn json_grammar(schema: &Value) -> TopLevelGrammar {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    // Fixed spacing lets punctuation be filled in without asking the model, and stops it from padding for ever.
    // Keywords that no grammar can express are skipped, as the caller validates the reply.
    let options = json!({
        "whitespace_flexible": false,
        "item_separator": ", ",
        "key_separator": ": ",
        "coerce_one_of": true,
        "lenient": true,
    });
    schema.insert("x-guidance".into(), options);
    TopLevelGrammar::from_json_schema(schema.into())
}
