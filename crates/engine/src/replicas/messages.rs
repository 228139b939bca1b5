//! Messages to the other replicas, for something that waits in the memory of one of them.
//!
//! A letter is a document, so it may be large, and it arrives even if its hint does not.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use sayso_policy::principal::Principal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::broadcast;

use super::SharedRuns;
use crate::{Batch, Error, Kind, Storage, ids};

pub(super) const BACKLOG: usize = 256;
const LIFE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplicaMessage {
    from: String,
    topic: String,
    body: Value,
    lapses_at: Timestamp,
}

impl Kind for ReplicaMessage {
    const NAME: &'static str = "letter";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl ReplicaMessage {
    /// What it says, if it is about `topic`.
    pub fn about<T: DeserializeOwned>(&self, topic: &str) -> Option<T> {
        (self.topic == topic).then(|| T::deserialize(&self.body).ok())?
    }
}

impl SharedRuns {
    pub(super) async fn fetch_messages(self) {
        let (mut signal, mut read) = (self.all.signals.of_kind::<ReplicaMessage>(), BTreeSet::new());
        while signal.changed().await.is_ok() {
            // The next ring makes up for a failure.
            let Ok(all) = self.runs.storage.documents::<ReplicaMessage>().await else { continue };
            for stored in all.iter().filter(|it| it.value.from != self.all.process && !read.contains(&it.key)) {
                self.see_to_parked_calls(&stored.value);
                let _ = self.all.messages.send(stored.value.clone());
            }
            read = all.into_iter().map(|it| it.key).collect();
        }
    }
}

impl Storage {
    /// Tells every other replica, if there can be any.
    pub async fn send_to_replicas(&self, topic: &str, body: &impl Serialize) -> Result<(), Error> {
        let Some(all) = &self.replicas else { return Ok(()) };
        let (from, body, lapses_at) = (all.process.clone(), serde_json::to_value(body)?, ids::now() + LIFE);
        let mut batch = Batch::default();
        batch.put(
            &ids::new_id('l'),
            Principal::SYSTEM,
            &ReplicaMessage { from, topic: topic.into(), body, lapses_at },
        )?;
        self.commit(batch).await.map(drop)
    }

    /// What the other replicas write from now on. `None` if the store is not shared.
    pub fn messages(&self) -> Option<broadcast::Receiver<ReplicaMessage>> {
        self.replicas.as_ref().map(|all| all.messages.subscribe())
    }
}
