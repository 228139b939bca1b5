//! Fits long results and messages to the model.

use sayso_core::agent::{self, CallResult, Task};
use sayso_core::show;
use sayso_text::{head, stems};
use serde_json::Value;

use super::tools::READ_MORE;
use crate::think::parts;

const PASSAGE_BYTES: usize = 300;
const LEFT_OUT: &str = "[…]\n";

/// The bytes of one result that are shown at once. With the embedded model what binds is the time to read them.
pub(super) fn page_bytes(is_small: bool) -> usize {
    if is_small { 3000 } else { 24_000 }
}

/// A result in full. For a small model lists are counted, because it counts badly and may not see every item.
pub(super) fn whole(result: &CallResult, is_small: bool) -> String {
    match result {
        CallResult::Error(error) => format!("Error: {error}"),
        CallResult::NotMade(why) => format!("Not made: {why}"),
        CallResult::Output(Value::Null) => "Done.".into(),
        CallResult::Output(Value::String(text)) if text.trim().is_empty() => "(empty)".into(),
        CallResult::Output(Value::String(text)) => text.clone(),
        CallResult::Output(output) if !is_small => output.to_string(),
        CallResult::Output(output) => {
            let fields = output.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
            let lists = fields.chain([("items", output)]).filter_map(|(name, it)| Some(count(name, it.as_array()?)));
            lists.collect::<String>() + &show::readable(output)
        }
    }
}

fn count(name: &str, items: &[Value]) -> String {
    let of_kind = |kind: &str| items.iter().filter(|item| item["kind"] == kind).count();
    match (of_kind("file"), of_kind("folder")) {
        (0, 0) => format!("number of {name}: {}\n", items.len()),
        (files, folders) => format!("number of files: {files}\nnumber of folders: {folders}\n"),
    }
}

pub(super) fn is_long(result: &CallResult, is_small: bool) -> bool {
    whole(result, is_small).len() > page_bytes(is_small)
}

/// As much of a result as fits in `room` bytes, with the way to the rest.
pub(super) fn fitted(result: &CallResult, request: &str, room: usize, is_small: bool) -> String {
    let text = whole(result, is_small);
    if text.len() <= room {
        return text;
    }
    let shown = excerpt(&text, request, room);
    match parts::split(&text, page_bytes(is_small)).len() {
        1 => shown,
        pages => format!("{shown}\n[Cut short. {READ_MORE} gives all of it, in pages 1 to {pages}.]"),
    }
}

/// What [`READ_MORE`] gives.
pub(super) fn page(task: &Task, number: &Value, is_small: bool) -> CallResult {
    let mut results = agent::calls(&task.earlier).chain(agent::calls(&task.so_far)).rev();
    let Some((_, result)) = results.find(|(_, result)| is_long(result, is_small)) else {
        return CallResult::Error("no result was cut short".into());
    };
    let text = whole(result, is_small);
    let pages = parts::split(&text, page_bytes(is_small));
    let index = number.as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
    match index.and_then(|index| pages.get(index)) {
        Some(page) => CallResult::Output((*page).into()),
        None => CallResult::Error(format!("the pages are 1 to {}", pages.len())),
    }
}

/// About `room` bytes of `text`: its start, and the passages that share most words with the question.
pub(super) fn excerpt(text: &str, question: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let asked = stems(head(question, 1000));
    let passages = parts::split(text, PASSAGE_BYTES.min(room / 2));
    let relevance = |at: &usize| {
        let passage = passages[*at].to_lowercase();
        if *at == 0 { usize::MAX } else { asked.iter().filter(|stem| passage.contains(*stem)).count() }
    };
    let mut chosen: Vec<usize> = (0..passages.len()).collect();
    chosen.sort_by_cached_key(|at| std::cmp::Reverse(relevance(at)));
    let mut left = room;
    let fits = |at: &usize| left.checked_sub(passages[*at].len() + LEFT_OUT.len()).map(|rest| left = rest).is_some();
    let mut chosen: Vec<usize> = chosen.into_iter().take_while(fits).collect();
    chosen.sort_unstable();

    let mut excerpt = String::new();
    for at in &chosen {
        excerpt.push_str(passages[*at]);
        if at + 1 < passages.len() && chosen.binary_search(&(at + 1)).is_err() {
            excerpt.push_str(LEFT_OUT);
        }
    }
    excerpt
}

/// `text`, without its middle if it is longer than `room` bytes. A long message asks its question first or last.
pub(super) fn both_ends(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let half = room.saturating_sub(LEFT_OUT.len()) / 2;
    format!(
        "{}{LEFT_OUT}{}",
        &text[..text.floor_char_boundary(half)],
        &text[text.ceil_char_boundary(text.len() - half)..]
    )
}
