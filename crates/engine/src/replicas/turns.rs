//! The turns that are moving a run, on any replica. What such a turn brings up counts as shown only once the turn is
//! over, which keeps a doubled yes from passing the next gate even if its two halves reach two replicas.

use jiff::{SignedDuration, Timestamp};
use sayso_machine::id::ConversationId;
use sayso_policy::principal::Principal;
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};

use super::{RETRY_DELAY, Replica};
use crate::{Batch, Cluster, Error, Kind, Stored, ids};

/// A turn's end is kept for the turns that arrived before it, and have not yet looked.
const KEPT_AFTER_END: SignedDuration = SignedDuration::from_secs(60);
/// One that its replica never ended is forgotten after this long.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(7 * 24);
const PAGE: usize = 100;

/// Stored under its conversation's [`prefix`] and an id.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Acting {
    replica: String,
    since: Timestamp,
    ended: Option<Timestamp>,
}

impl Kind for Acting {
    const NAME: &'static str = "acting_turn";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.ended.map_or(self.since + LONGEST_TURN, |at| at + KEPT_AFTER_END))
    }
}

fn prefix(conversation: &ConversationId) -> String {
    digest::of_bytes(conversation.as_str().as_bytes())
}

/// A turn that the other replicas know to be moving a run. Dropping it ends it too, but a little later.
pub struct ActingTurn {
    replica: Replica,
    key: String,
    /// `None` once its end is stored.
    acting: Option<Acting>,
}

impl ActingTurn {
    fn ending(&self) -> Result<Batch, Error> {
        let mut batch = Batch::default();
        if let Some(acting) = self.acting.clone() {
            batch.put(&self.key, Principal::SYSTEM, &Acting { ended: Some(Timestamp::now()), ..acting })?;
        }
        Ok(batch)
    }

    /// Once this returns, a reply at any replica can be about what the turn showed.
    pub async fn end(mut self) {
        if async { self.replica.cluster.storage.commit(self.ending()?).await }.await.is_ok() {
            self.acting = None;
        }
    }
}

impl Drop for ActingTurn {
    fn drop(&mut self) {
        if let (Some(_), Ok(batch)) = (&self.acting, self.ending()) {
            let cluster = self.replica.cluster.clone();
            self.replica.all.spawn(async move {
                while cluster.storage.commit(batch.clone()).await.is_err() {
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            });
        }
    }
}

impl Cluster {
    /// Adds to `batch` that a turn which arrived at `since` begins to move a run. `None` if the store is not shared.
    pub async fn begin_acting(
        &self,
        conversation: &ConversationId,
        since: Timestamp,
        batch: &mut Batch,
    ) -> Result<Option<ActingTurn>, Error> {
        let Some(replica) = self.replica() else { return Ok(None) };
        let acting = Acting { replica: Box::pin(replica.term()).await?.id, since, ended: None };
        let key = format!("{}{}", prefix(conversation), ids::new_id('t'));
        batch.put(&key, Principal::SYSTEM, &acting)?;
        Ok(Some(ActingTurn { replica, key, acting: Some(acting) }))
    }

    /// The earliest arrival among the turns that other replicas may have been taking at `arrival`, or else `arrival`.
    pub async fn horizon(&self, conversation: &ConversationId, arrival: Timestamp) -> Result<Timestamp, Error> {
        let Some(replica) = self.replica() else { return Ok(arrival) };
        let (prefix, mut horizon) = (prefix(conversation), arrival);
        let mut after = prefix.clone();
        loop {
            let page = self.storage.store.documents(Acting::NAME, &after, PAGE).await?;
            let is_last = page.len() < PAGE;
            for document in page {
                let Stored { key, value: Acting { replica: id, since, ended }, .. } = Stored::read(document)?;
                if !key.starts_with(&prefix) {
                    return Ok(horizon);
                }
                let was_acting = match ended {
                    Some(ended) => arrival < ended,
                    None => replica.is_alive(&id).await?,
                };
                (horizon, after) = (if was_acting { horizon.min(since) } else { horizon }, key);
            }
            if is_last {
                return Ok(horizon);
            }
        }
    }
}
