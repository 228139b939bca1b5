//! Fits long results and messages to the model.

use sayso_models::prompting::parts;
use sayso_text::{head, show, stems};
use sayso_workflow::agent;
use sayso_workflow::agent::{CallResult, Task};
use serde_json::Value;

use super::tools::READ_MORE;

const PASSAGE_BYTES: usize = 300;
const LEFT_OUT: &str = "[…]\n";

/// How results are fitted to one model.
#[derive(Clone, Copy)]
pub(super) struct Pager {
    /// The bytes of one result that are shown at once.
    pub page: usize,
    is_small: bool,
}

impl Pager {
    /// With the embedded model, what binds is the time to read a page.
    pub fn new(context: usize, is_small: bool) -> Self {
        Self { page: (context / 5).min(if is_small { 3000 } else { 24_000 }), is_small }
    }

    /// A result in full. For a small model lists are counted, because it counts badly and may not see every item.
    pub fn whole(self, result: &CallResult) -> String {
        match result {
            CallResult::Error(error) => format!("Error: {error}"),
            CallResult::NotMade(why) => format!("Not made: {why}"),
            CallResult::Output(Value::Null) => "Done.".into(),
            // Python's and JSON's words for no value, which a small model takes for a failure.
            CallResult::Output(Value::String(text)) if self.is_small && matches!(text.trim(), "None" | "null") => {
                "Done.".into()
            }
            CallResult::Output(Value::String(text)) if text.trim().is_empty() => "(empty)".into(),
            CallResult::Output(Value::String(text)) => text.clone(),
            CallResult::Output(output) if !self.is_small => output.to_string(),
            CallResult::Output(output) => {
                let fields = output.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
                let lists =
                    fields.chain([("items", output)]).filter_map(|(name, it)| Some(count(name, it.as_array()?)));
                lists.collect::<String>() + &show::readable(output)
            }
        }
    }

    pub fn is_long(self, result: &CallResult) -> bool {
        self.whole(result).len() > self.page
    }

    /// As much of a result as fits in `room` bytes, with the way to the rest.
    pub fn fitted(self, result: &CallResult, request: &str, room: usize) -> String {
        let text = self.whole(result);
        if text.len() <= room {
            return text;
        }
        let shown = excerpt(&text, request, room);
        match parts::split(&text, self.page).len() {
            1 => shown,
            pages => format!("{shown}\n[Cut short. {READ_MORE} gives all of it, in pages 1 to {pages}.]"),
        }
    }

    /// What [`READ_MORE`] gives.
    pub fn read_more(self, task: &Task, number: &Value) -> CallResult {
        let mut results = agent::calls(&task.earlier).chain(agent::calls(&task.so_far)).rev();
        let Some((_, result)) = results.find(|(_, result)| self.is_long(result)) else {
            return CallResult::Error("no result was cut short".into());
        };
        let text = self.whole(result);
        let pages = parts::split(&text, self.page);
        let index = number.as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
        match index.and_then(|index| pages.get(index)) {
            Some(page) => CallResult::Output((*page).into()),
            None => CallResult::Error(format!("the pages are 1 to {}", pages.len())),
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
