//! Messages to the other replicas, for something that waits in the memory of one of them.
//!
//! A letter is a row, so it may be large, and it arrives even if its hint does not.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::broadcast;

use super::SharedRuns;
use crate::{Error, Storage, ids};

pub(super) const BACKLOG: usize = 256;
const BELL: &str = "letter";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplicaMessage {
    from: String,
    topic: String,
    body: Value,
}

impl ReplicaMessage {
    /// What it says, if it is about `topic`.
    pub fn about<T: DeserializeOwned>(&self, topic: &str) -> Option<T> {
        (self.topic == topic).then(|| T::deserialize(&self.body).ok())?
    }
}

impl SharedRuns {
    pub(super) async fn fetch_messages(self) {
        let (mut signal, mut read) = (self.all.signals.of(BELL), BTreeSet::new());
        while signal.changed().await.is_ok() {
            // The next ring makes up for a failure.
            let Ok(all) = self.all.database.letters().await else { continue };
            let unread = all.iter().filter(|(id, _)| !read.contains(id));
            let unread = unread.filter_map(|(_, body)| serde_json::from_str::<ReplicaMessage>(body).ok());
            for message in unread.filter(|it| it.from != self.all.process) {
                self.see_to_parked_calls(&message);
                let _ = self.all.messages.send(message);
            }
            read = all.into_iter().map(|(id, _)| id).collect();
        }
    }
}

impl Storage {
    /// Tells every other replica, if there can be any.
    pub async fn send_to_replicas(&self, topic: &str, body: &impl Serialize) -> Result<(), Error> {
        let Some(all) = &self.replicas else { return Ok(()) };
        let message =
            ReplicaMessage { from: all.process.clone(), topic: topic.into(), body: serde_json::to_value(body)? };
        all.database.send_letter(&ids::new_id('l'), &serde_json::to_string(&message)?).await?;
        all.ring_everywhere(Some(BELL));
        Ok(())
    }

    /// What the other replicas write from now on. `None` if the store is not shared.
    pub fn messages(&self) -> Option<broadcast::Receiver<ReplicaMessage>> {
        self.replicas.as_ref().map(|all| all.messages.subscribe())
    }
}
