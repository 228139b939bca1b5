//! Removes what is older than `keep_history`, a little in each commit so that other work is not held up.
//!
//! Every step can be repeated, so a pass that is interrupted, or made by two replicas at once, does no harm.

mod payloads;
mod runs;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sayso_machine::id::ConversationId;
use sayso_machine::prompt::PromptStatus;
use sayso_policy::principal::Principal;
use sayso_store::{EventRange, Forget, Millis, PromptFilter, Write};
use serde_json::json;

use crate::{Batch, Error, Upkeep, ids};

/// How many runs, events or audit entries go in one commit.
const PAGE: usize = 100;
const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

impl Upkeep {
    pub(crate) fn limit_history(&self) {
        let (Some(keep), upkeep) = (self.settings.config().keep_history, self.clone()) else { return };
        self.tasks.spawn(async move {
            loop {
                match upkeep.forget_before(ids::now() - keep).await {
                    // Something was taken up again just now. The next pass sees that.
                    Ok(()) | Err(Error::Conflict(_)) => {}
                    Err(error) => tracing::error!("old history cannot be removed: {error}"),
                }
                tokio::time::sleep(keep.clamp(SHORTEST_PAUSE, LONGEST_PAUSE).unsigned_abs()).await;
            }
        });
    }

    /// Removes the runs that ended, and the events and audit payloads that were written, before `cutoff`.
    pub async fn forget_before(&self, cutoff: Timestamp) -> Result<(), Error> {
        self.cluster.consult().await?;
        if self.storage.in_step().is_err() {
            return Ok(());
        }
        let before = cutoff.as_millisecond();
        let (runs, kept) = self.forget_runs(before).await?;
        let events = self.forget_events(before).await?;
        if runs + events > 0 {
            let (mut batch, payload) = (Batch::default(), json!({ "before": cutoff, "runs": runs, "events": events }));
            batch.audit(Principal::SYSTEM, "history_removed", None, &payload);
            self.storage.commit(batch).await?;
        }
        self.forget_payloads(before, &kept).await?;
        self.forget_versions(before, &kept).await
    }

    async fn forget_events(&self, before: Millis) -> Result<usize, Error> {
        let (mut after, mut count) = (ConversationId::new(""), 0);
        loop {
            let page = self.storage.store.conversations_after(&after, PAGE).await?;
            for (conversation, _) in page.iter().filter(|(_, first_at)| *first_at < before) {
                count += self.forget_events_of(conversation, before).await?;
            }
            let Some((last, _)) = page.into_iter().next_back() else { return Ok(count) };
            after = last;
        }
    }

    /// The card of a prompt that is still open stays, with all that follows it.
    async fn forget_events_of(&self, conversation: &ConversationId, before: Millis) -> Result<usize, Error> {
        let (status, within) = (Some(PromptStatus::Pending.as_str()), Some(conversation.clone()));
        let open = self
            .storage
            .store
            .prompts(PromptFilter { status, conversation: within, limit: 1, ..Default::default() })
            .await?;
        let before = open.first().map_or(before, |oldest| oldest.created_at.min(before));
        let mut count = 0;
        loop {
            let events = self.storage.store.events(conversation, EventRange::After { seq: 0, limit: PAGE }).await?;
            let old: Vec<_> = events.iter().take_while(|event| event.at < before).collect();
            let Some(through) = old.last().map(|event| event.seq) else { return Ok(count) };
            self.remove(vec![Write::Forget(Forget::Events { conversation: conversation.clone(), through })]).await?;
            count += old.len();
        }
    }

    /// Commits `writes`, and then leaves the store to others for as long as that took.
    async fn remove(&self, writes: Vec<Write>) -> Result<(), Error> {
        if !writes.is_empty() {
            let began = std::time::Instant::now();
            self.storage.store.commit(writes).await?;
            tokio::time::sleep(began.elapsed().min(Duration::from_secs(1))).await;
        }
        Ok(())
    }
}
