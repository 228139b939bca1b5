//! Takes out of a model's text what its server should have: `<think>` blocks, and calls written as `<tool_call>`.

use serde_json::{Deserializer, Value};

use crate::ToolCall;

const THINK: &str = "<think>";
const END_THINK: &str = "</think>";
const CALL: &str = "<tool_call>";
const END_CALL: &str = "</tool_call>";

#[derive(Default)]
enum State {
    #[default]
    Opening,
    Thinking,
    Prose,
    /// A tag came after some words. It may be only a mention, so the rest waits for the end.
    Waiting,
}

/// Gives out a text that arrives in pieces, holding back whatever may be a tag.
#[derive(Default)]
pub(super) struct Tags {
    state: State,
    held: String,
    pub has_thought: bool,
}

impl Tags {
    /// The words that may now be shown.
    pub fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        loop {
            match self.state {
                State::Opening => {
                    self.held.drain(..self.held.len() - self.held.trim_start().len());
                    // Some templates write the opening tag in the prompt.
                    let is_thought = self.held.starts_with(THINK)
                        || self.held.find("</think>\n").is_some_and(|end| !self.held[..end].contains(THINK));
                    self.state = match is_thought {
                        true => State::Thinking,
                        false if THINK.starts_with(&self.held) => return String::new(),
                        false => State::Prose,
                    };
                }
                State::Thinking => {
                    self.has_thought = true;
                    let Some(end) = self.held.find(END_THINK) else {
                        self.held.drain(..before_partial(&self.held, &[END_THINK]));
                        return String::new();
                    };
                    self.held.drain(..end + END_THINK.len());
                    self.state = State::Opening;
                }
                State::Prose => {
                    let tag = first_tag(&self.held);
                    if tag.is_some() {
                        self.state = State::Waiting;
                    }
                    let end = tag.unwrap_or_else(|| before_partial(&self.held, &[THINK, CALL]));
                    return self.held.drain(..end).collect();
                }
                State::Waiting => return String::new(),
            }
        }
    }

    /// The last words, and the calls. A tag that holds no call, or is never closed in a whole reply, is just words.
    pub fn finish(&mut self, reads_calls: bool, is_cut: bool) -> (String, Vec<ToolCall>) {
        let (mut words, mut calls, mut rest) = (String::new(), Vec::new(), self.held.as_str());
        if matches!(self.state, State::Thinking) {
            return (words, calls);
        }
        let last_end = rest.rfind(END_THINK).map(|at| rest.len() - at);
        while let Some(at) = first_tag(rest) {
            words.push_str(&rest[..at]);
            rest = &rest[at..];
            let is_thought = rest.starts_with(THINK);
            let is_closed = is_thought && last_end.is_some_and(|from_end| from_end < rest.len());
            if is_closed {
                rest = rest.split_once(END_THINK).map_or("", |it| it.1);
            } else if !is_thought
                && reads_calls
                && let Some((call, after)) = written_call(&rest[CALL.len()..])
            {
                calls.push(call);
                rest = after;
            } else if is_cut && (is_thought || reads_calls) {
                rest = "";
            } else {
                words.push('<');
                rest = &rest[1..];
            }
        }
        (words + rest, calls)
    }
}

fn first_tag(text: &str) -> Option<usize> {
    text.match_indices('<').map(|it| it.0).find(|at| [THINK, CALL].iter().any(|tag| text[*at..].starts_with(tag)))
}

/// The length of `text` without an ending that may grow into one of `tags`.
fn before_partial(text: &str, tags: &[&str]) -> usize {
    text.rfind('<').filter(|at| tags.iter().any(|tag| tag.starts_with(&text[*at..]))).unwrap_or(text.len())
}

/// The call that `text` starts with, and what follows its closing tag.
fn written_call(text: &str) -> Option<(ToolCall, &str)> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let call = values.next()?.ok()?;
    let args = match call.get("arguments").or(call.get("parameters")).unwrap_or(&Value::Null) {
        Value::String(text) => arguments(text),
        Value::Null => arguments(""),
        args => args.clone(),
    };
    let after = text[values.byte_offset()..].trim_start();
    let call = ToolCall { name: call["name"].as_str()?.into(), args, ..ToolCall::default() };
    Some((call, after.strip_prefix(END_CALL).unwrap_or(after).trim_start()))
}

/// No arguments are an empty object, and what is not JSON stays a string.
pub(super) fn arguments(text: &str) -> Value {
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { text }).unwrap_or_else(|_| text.into())
}
