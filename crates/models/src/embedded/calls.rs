//! Writes a reply that may call tools: prose, calls, or prose and then calls.

use std::collections::BTreeMap;
use std::io;

use llguidance::toktrie::TokenizerEnv;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::grammar::{BEFORE_ARGUMENTS, call_ends, call_start, call_starts};
use super::prompt::{CLOSE_CALL, OPEN_CALL};
use super::writer::{Ending, Writer, Written};
use crate::{CallConfidence, Confidence, Reply, ToolCall, ToolChoice, ToolSpec};

/// How likely a call must be for [`ToolChoice::Preferred`].
const LIKELY_ENOUGH: f32 = 0.1;

pub(super) fn write(writer: &mut Writer, tools: &[ToolSpec], choice: ToolChoice) -> io::Result<Reply> {
    let (open, close) = (writer.vocabulary.tag(OPEN_CALL), writer.vocabulary.tag(CLOSE_CALL));
    let opener = *open.first().ok_or_else(|| io::Error::other("its tokenizer cannot spell a call"))?;
    let mut confidence = Confidence { calling: writer.reader.scores()?.probability(opener), ..Confidence::default() };
    let (text, mut ending) = match if tools.is_empty() { ToolChoice::Never } else { choice } {
        ToolChoice::Preferred if confidence.calling >= LIKELY_ENOUGH => (String::new(), Ending::Calling),
        ToolChoice::Auto | ToolChoice::Preferred => writer.prose(Some(opener))?,
        ToolChoice::Never => writer.prose(None)?,
        ToolChoice::Required => (String::new(), Ending::Calling),
    };
    let mut calls = Vec::new();
    while ending == Ending::Calling {
        writer.reader.tokens.extend(&open);
        ending = match call(writer, tools)? {
            None => Ending::Truncated,
            // A model that repeats a call would go on repeating it.
            Some((call, _)) if calls.contains(&call) => Ending::Finished,
            Some((call, sureness)) => {
                calls.push(call);
                confidence.calls.push(sureness);
                writer.reader.tokens.extend(&close);
                after_call(writer, opener)?
            }
        };
    }
    Ok(Reply { text, calls, truncated: ending == Ending::Truncated, confidence: Some(confidence), ..Reply::default() })
}

/// `None` if the reply ran out of room.
fn call(writer: &mut Writer, tools: &[ToolSpec]) -> io::Result<Option<(ToolCall, CallConfidence)>> {
    let start = writer.follow(writer.matcher(call_starts(tools))?)?;
    let Some(tool) = tools.iter().find(|tool| call_start(tool).as_bytes() == start.bytes) else { return Ok(None) };
    let matcher = call_ends(&tool.schema).find_map(|grammar| writer.matcher(grammar).ok());
    let end = writer.follow(matcher.ok_or_else(|| io::Error::other("it cannot follow a grammar for JSON"))?)?;
    if !end.is_whole {
        return Ok(None);
    }
    let json = end.bytes.get(BEFORE_ARGUMENTS.len()..).unwrap_or_default();
    // The grammar allows a little that serde does not, such as a number too large for a float.
    let args = Deserializer::from_slice(json).into_iter::<Value>().next().and_then(Result::ok);
    let args = args.unwrap_or_else(|| String::from_utf8_lossy(json).into());
    let name = start.choices.iter().map(|(_, probability)| probability).product();
    let call = ToolCall { name: tool.name.clone(), args, ..ToolCall::default() };
    Ok(Some((call, CallConfidence { name, arguments: weakest_tokens(&end, json) })))
}

/// A token belongs to the argument in which it ends, and an argument begins where the one before it ends. So the
/// choice to add an argument, which is made at a comma, counts against that argument.
fn weakest_tokens(written: &Written, json: &[u8]) -> BTreeMap<String, f32> {
    let values = Deserializer::from_slice(json).into_iter::<BTreeMap<String, &RawValue>>().next();
    let end_of = |value: &RawValue| value.get().as_ptr().addr() + value.get().len() - written.bytes.as_ptr().addr();
    let values = values.and_then(Result::ok).unwrap_or_default();
    let ends: BTreeMap<_, _> = values.into_iter().map(|(name, value)| (end_of(value), name)).collect();
    let mut start = 0;
    let weakest = |(end, name): (usize, String)| {
        let own = std::mem::replace(&mut start, end) + 1..=end;
        let choices = written.choices.iter().filter(|(place, _)| own.contains(place));
        (name, choices.map(|(_, probability)| *probability).fold(1.0, f32::min))
    };
    ends.into_iter().map(weakest).collect()
}

/// Only another call may follow, on the same line or the next.
fn after_call(writer: &mut Writer, opener: u32) -> io::Result<Ending> {
    let (end, mut newline) = (writer.trie().eos_token(), writer.vocabulary.tokenize("\n").pop());
    loop {
        match writer.best(|token| token == end || token == opener || Some(token) == newline)? {
            token if token == end => return Ok(Ending::Finished),
            _ if writer.is_full() => return Ok(Ending::Truncated),
            token if token == opener => return Ok(Ending::Calling),
            _ => writer.reader.tokens.extend(newline.take()),
        }
    }
}
