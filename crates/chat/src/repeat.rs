//! *Again* and *Undo*: two buttons that are never shown, about the last request. Each leads to a card, with no model.

use sayso_engine::Error;
use sayso_machine::event::{Lane, Submission};
use sayso_planner::agent::as_plan;
use sayso_workflow::agent;
use sayso_workflow::agent::{Call, CallResult};
use serde_json::{Value, json};

use crate::conversation_state::{Offer, Request};
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::Waiting;

pub(crate) const AGAIN: [&str; 2] = ["Again", "Do it again"];
pub(crate) const UNDO: [&str; 3] = ["Undo", "Undo that", "Undo it"];

impl ActiveTurn {
    /// The last plan's card once more, or if that rested on look-ups, the last request.
    pub async fn repeat_last_request(&mut self, waiting: &Waiting) -> Result<Handling, Error> {
        let history = self.history().await?;
        let Some((words, _)) = history.last_request() else { return Ok(Handling::NotMine) };
        let has_looked =
            |it: &Offer| agent::calls(&it.request.so_far).any(|it| !matches!(it.1, CallResult::NotMade(_)));
        match waiting.offer.as_ref().map(|it| &it.value).filter(|it| it.request.words == words && !has_looked(it)) {
            Some(offer) => self.put_up(offer.again()).await.map(|()| Handling::Handled(Lane::Work)),
            None => {
                let again = Submission { message: words.into(), ..Submission::default() };
                self.route(&again, waiting).await.map(Handling::Handled)
            }
        }
    }

    /// Takes back the effects of the last request that had any, if they were all on files. Any others are for the loop.
    pub async fn undo_last_request(&mut self, words: &str) -> Result<Handling, Error> {
        self.engine().settings.reload().await;
        let (history, catalog) = (self.history().await?, self.engine().settings.catalog_now());
        let inverses = |outcome| {
            let inverses = agent::calls(outcome).rev().filter_map(|(call, result)| match result {
                CallResult::Output(output) if catalog.get(&call.tool).is_none_or(|it| it.has_effects()) => {
                    Some(inverse(&call.tool, output))
                }
                _ => None,
            });
            Vec::from_iter(inverses)
        };
        let latest = history.outcomes().map(inverses).find(|it| !it.is_empty());
        let Some(calls) = latest.and_then(|it| it.into_iter().collect::<Option<Vec<_>>>()) else {
            return Ok(Handling::NotMine);
        };
        // To restore a file twice would undo the first time.
        if calls.iter().enumerate().any(|(at, call)| calls[..at].contains(call)) {
            return Ok(Handling::NotMine);
        }
        let request =
            Request { sentence: words.into(), words: words.into(), workspace: self.workspace(), ..Request::default() };
        self.offer(as_plan(words, &calls), request, Vec::new()).await.map(|()| Handling::Handled(Lane::Work))
    }
}

/// The call that takes back a file tool's, given what that one reported.
fn inverse(tool: &str, output: &Value) -> Option<Call> {
    let (tool, args) = match tool {
        "files.write" if output.get("old_content_kept_at").or(output.get("appended")).is_none() => {
            ("files.delete", json!({ "path": output["path"] }))
        }
        "files.write" | "files.edit" => ("files.restore", json!({ "path": output["path"] })),
        "files.delete" => ("files.restore", json!({ "path": output["deleted"] })),
        "files.move" => ("files.move", json!({ "from": output["to"], "to": output["from"] })),
        "files.copy" => ("files.delete", json!({ "path": output["to"] })),
        _ => return None,
    };
    Some(Call { tool: tool.into(), args, ..Call::default() })
}
