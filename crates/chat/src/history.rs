//! What a model may be told of the conversation so far. A No, a cancel and the words at a prompt are never part of it.

use sayso_engine::{Error, Kind};
use sayso_text::show;
use sayso_workflow::agent::{CallResult, Entry};
use serde::{Deserialize, Serialize};

use crate::turn::ActiveTurn;

const MOST_REQUESTS: usize = 20;
/// How much of one message or one result is kept.
const LONGEST_TEXT: usize = 8000;
/// Each turn's run holds a copy of the history, so older requests go once it is this large.
const MOST_BYTES: usize = 64 * 1024;

/// A stored document: add fields, but never rename one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// Questions with their answers, as format 2 stored them. They are read as the first of `requests`.
    exchanges: Vec<(String, String)>,
    /// Each request with what came of it, oldest first.
    requests: Vec<Vec<Entry>>,
    /// The last answer or result, as material for "save that".
    pub earlier: Option<String>,
    /// The sentence that *Plan it* resends.
    pub answered: Option<String>,
    /// Whether the last request was for work.
    pub was_work: bool,
}

impl Kind for History {
    const NAME: &'static str = "history";
}

impl History {
    pub fn entries(&self) -> Vec<Entry> {
        self.requests.concat()
    }

    /// The words of the last request, and what came of it.
    pub fn last_request(&self) -> Option<(&str, &[Entry])> {
        let (Entry::Said(words), outcome) = self.requests.last()?.split_first()? else { return None };
        Some((words, outcome))
    }

    /// What came of each request, the latest first.
    pub fn outcomes(&self) -> impl Iterator<Item = &[Entry]> {
        self.requests.iter().rev().map(Vec::as_slice)
    }

    /// Adds a request, and what came of it.
    pub fn add(&mut self, words: &str, outcome: impl IntoIterator<Item = Entry>) {
        self.requests.push(std::iter::once(Entry::Said(words.into())).chain(outcome).map(shortened).collect());
        let size = |requests: &[Vec<Entry>]| serde_json::to_string(requests).map_or(0, |json| json.len());
        while self.requests.len() > MOST_REQUESTS || self.requests.len() > 1 && size(&self.requests) > MOST_BYTES {
            self.requests.remove(0);
        }
    }
}

fn shortened(entry: Entry) -> Entry {
    let clipped = |text: String| show::clip(&text, LONGEST_TEXT);
    match entry {
        Entry::Said(text) => Entry::Said(clipped(text)),
        Entry::Asked(text) => Entry::Asked(clipped(text)),
        Entry::Answered(text) => Entry::Answered(clipped(text)),
        Entry::Calls(mut calls) => {
            for (_, result) in &mut calls {
                if let CallResult::Output(output) = result
                    && output.to_string().len() > LONGEST_TEXT
                {
                    *output = clipped(show::readable(output)).into();
                }
            }
            Entry::Calls(calls)
        }
    }
}

impl ActiveTurn {
    pub async fn history(&self) -> Result<History, Error> {
        let mut history = self.kept::<History>().await?.unwrap_or_default();
        let exchanges =
            history.exchanges.drain(..).map(|(said, answer)| vec![Entry::Said(said), Entry::Answered(answer)]);
        history.requests.splice(..0, exchanges.collect::<Vec<_>>());
        Ok(history)
    }
}
