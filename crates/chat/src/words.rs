//! Small readings of what was typed, and the wording of a refusal, which several handlers share.

use sayso_engine::{Engine, Error};
use sayso_text::show;
use sayso_workflow::json;
use serde_json::Value;

pub(crate) fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim()))
}

/// Quotes let a person give an answer that would otherwise read as a command, a greeting or a No.
pub(crate) fn unquoted(words: &str) -> String {
    let inner =
        |(open, close): (char, char)| words.strip_prefix(open)?.strip_suffix(close).filter(|it| !it.contains(close));
    [('"', '"'), ('“', '”'), ('\'', '\'')].into_iter().find_map(inner).unwrap_or(words).into()
}

/// The workflow that `typed` names, though a phone may have put a capital first.
pub(crate) fn workflow_called(engine: &Engine, typed: &str) -> String {
    let (names, folded) = (engine.workflows.names(), sayso_text::folded(typed));
    let same = names.iter().find(|name| *name == typed).or(names.iter().find(|name| name.to_lowercase() == folded));
    same.map_or(typed, String::as_str).into()
}

pub(crate) fn inputs(text: &str) -> Result<Option<Value>, Error> {
    let wrong = |mistake| {
        Error::Invalid(format!("`{}` is not JSON such as {{\"to\": \"…\"}}: {mistake}", show::clip(text, 60)))
    };
    (!text.is_empty()).then(|| json::typed(text).map_err(wrong)).transpose()
}

/// An error's message as a sentence.
pub(crate) fn sentence(message: &str) -> String {
    let mut chars = message.trim_end().chars();
    let mut text: String = chars.next().into_iter().flat_map(char::to_uppercase).collect();
    text.extend(chars);
    if !text.ends_with(['.', '?', '!']) && !text.contains('\n') {
        text.push('.');
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_quotes_around_the_whole_answer_are_taken_off() {
        for (typed, answer) in [("\"no\"", "no"), ("“/help”", "/help"), ("'cancel'", "cancel"), ("\"it's\"", "it's")]
        {
            assert_eq!(unquoted(typed), answer);
        }
        for typed in ["\"a\" or \"b\"", "\"", "“no\"", "say \"no\""] {
            assert_eq!(unquoted(typed), typed);
        }
    }

    #[test]
    fn a_workflows_name_and_inputs_are_read_as_a_phone_types_them() {
        let (name, rest) = first_word("send\u{a0} {“to”: “Bo”} ");
        assert_eq!((name, inputs(rest)), ("send", Ok(Some(json!({ "to": "Bo" })))));
        assert_eq!((first_word("send"), inputs("")), (("send", ""), Ok(None)));
        assert!(matches!(inputs("{to"), Err(Error::Invalid(why)) if why.starts_with("`{to` is not JSON")));
    }

    #[test]
    fn an_errors_message_becomes_a_sentence() {
        for (message, shown) in [
            ("there is no such run ", "There is no such run."),
            ("did you mean `send`?", "Did you mean `send`?"),
            ("`sned` is no workflow", "`sned` is no workflow."),
            ("it has mistakes:\n  1:1 no steps", "It has mistakes:\n  1:1 no steps"),
        ] {
            assert_eq!(sentence(message), shown);
        }
    }
}
