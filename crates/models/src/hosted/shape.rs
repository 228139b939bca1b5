//! Finds a [`Shape`] in what a hosted model wrote.

use serde_json::{Deserializer, Value};

use crate::Shape;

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
