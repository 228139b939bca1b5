//! Requests that one approved plan settled. The same words, with the same tools, get that plan again with no model.

use jiff::Timestamp;
use sayso_engine::{Error, Kind};
use sayso_planner::plan;
use sayso_workflow::agent::{Call, CallResult, Effects, Entry};
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::conversation_state::Request;
use crate::history::History;
use crate::lanes::LONGEST_FRAGMENT;
use crate::turn::ActiveTurn;

const MOST_KEPT: usize = 100;
/// In bytes.
const LONGEST_REQUEST: usize = 1000;

/// One person's, oldest first, each under the digest of its request. A stored document.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Precedents(Vec<(String, Vec<Call>)>);

impl Kind for Precedents {
    const NAME: &'static str = "precedents";
}

impl ActiveTurn {
    /// `None` for a request whose meaning may rest on anything but its words.
    fn precedent_key(&self, request: &Request, history: &History) -> Option<String> {
        let Request { words, workspace, .. } = request;
        let goes_on = plan::is_follow_up(words)
            || words.split_whitespace().count() <= LONGEST_FRAGMENT
                && history.last_request().is_some_and(|(last, _)| last != words);
        let is_plain = request.effects == Some(Effects::Proposed) && request.quoted.is_none();
        (is_plain && !goes_on && words.len() <= LONGEST_REQUEST).then(|| {
            let today = Timestamp::now().to_zoned_datetime(self.zone().clone()).date();
            let catalog = self.engine().settings.catalog_now();
            let tools: Vec<_> = catalog.tools().map(|tool| tool.hash()).collect();
            digest::of_json(&json!([words, workspace.to_string_lossy(), sayso_text::dates(words, today), tools]))
        })
    }

    async fn precedents(&self) -> Result<Precedents, Error> {
        Ok(self.engine().storage.document(&self.by.name).await?.map(|stored| stored.value).unwrap_or_default())
    }

    /// The calls that settled `request` last time, if nothing has come of it yet.
    pub async fn precedent(&self, request: &Request, history: &History) -> Result<Vec<Call>, Error> {
        let all = if request.so_far.is_empty() { self.precedents().await?.0 } else { Vec::new() };
        let key = (!all.is_empty()).then(|| self.precedent_key(request, history)).flatten();
        Ok(all.into_iter().find(|it| Some(&it.0) == key.as_ref()).map(|it| it.1).unwrap_or_default())
    }

    /// Keeps the calls of a finished request, if they were one plan that worked and had only the person's values.
    pub async fn keep_precedent(&mut self, request: &Request, history: &History) -> Result<(), Error> {
        let ([Entry::Calls(made)], catalog) = (&request.so_far[..], self.engine().settings.catalog_now()) else {
            return Ok(());
        };
        let is_fit = |(call, result): &(Call, CallResult)| {
            let has_effects = catalog.get(&call.tool).is_some_and(|tool| tool.has_effects());
            has_effects && call.sources.is_empty() && matches!(result, CallResult::Output(_))
        };
        let Some(key) = made.iter().all(is_fit).then(|| self.precedent_key(request, history)).flatten() else {
            return Ok(());
        };
        let calls = made.iter().map(|(call, _)| Call { signatures: Vec::new(), ..call.clone() }).collect();
        let mut all = self.precedents().await?;
        all.0.retain(|it| it.0 != key);
        all.0.push((key, calls));
        all.0.drain(..all.0.len().saturating_sub(MOST_KEPT));
        self.batch.put(&self.by.name, &self.by.name, &all)
    }
}
