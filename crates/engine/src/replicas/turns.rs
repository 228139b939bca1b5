//! The turns that are moving a run, on any replica. What such a turn brings up counts as shown only once the turn is
//! over, which keeps a doubled yes from passing the next gate even if its two halves reach two replicas.

use jiff::Timestamp;
use sayso_machine::id::ConversationId;
use sayso_store::Turn;

use super::{RETRY_DELAY, Replica};
use crate::{Cluster, Error, ids};

/// A turn that the other replicas know to be moving a run. Dropping it ends it too, but a little later.
pub struct ActingTurn {
    replica: Replica,
    /// `None` once its end is stored.
    turn: Option<Turn>,
}

impl ActingTurn {
    /// Once this returns, a reply at any replica can be about what the turn showed.
    pub async fn end(mut self) {
        if let Some(turn) = &self.turn
            && self.replica.all.database.note_turn(turn, Some(Timestamp::now().as_microsecond())).await.is_ok()
        {
            self.turn = None;
        }
    }
}

impl Drop for ActingTurn {
    fn drop(&mut self) {
        let Some(turn) = self.turn.take() else { return };
        let (database, ended) = (self.replica.all.database.clone(), Timestamp::now().as_microsecond());
        self.replica.all.spawn(async move {
            while database.note_turn(&turn, Some(ended)).await.is_err() {
                tokio::time::sleep(RETRY_DELAY).await;
            }
        });
    }
}

impl Cluster {
    /// Says that a turn which arrived at `since` begins to move a run. `None` if the store is not shared.
    pub async fn begin_acting(&self, of: &ConversationId, since: Timestamp) -> Result<Option<ActingTurn>, Error> {
        let Some(replica) = self.replica() else { return Ok(None) };
        let (id, since) = (ids::new_id('t'), since.as_microsecond());
        let turn = Turn { conversation: of.clone(), id, replica: Box::pin(replica.term()).await?.id, since };
        let acting = ActingTurn { replica, turn: Some(turn.clone()) };
        Box::pin(acting.replica.all.database.note_turn(&turn, None)).await?;
        Ok(Some(acting))
    }

    /// The earliest arrival among the turns that other replicas may have been taking at `arrival`, or else `arrival`.
    pub async fn horizon(&self, conversation: &ConversationId, arrival: Timestamp) -> Result<Timestamp, Error> {
        let Some(replica) = self.replica() else { return Ok(arrival) };
        let earliest = Box::pin(replica.all.database.earliest_turn(conversation, arrival.as_microsecond())).await?;
        Ok(earliest.and_then(|it| Timestamp::from_microsecond(it).ok()).map_or(arrival, |it| it.min(arrival)))
    }
}
