//! Makes a turn that is sent twice under one key happen once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use sayso_engine::{Batch, Error, Kind};
use sayso_machine::event::{Submission, Turn};
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};

use crate::turn::ActiveTurn;

const KEY_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Lets a repeat wait for the turn that is still being taken.
#[derive(Default)]
pub(crate) struct KeyLocks(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl KeyLocks {
    pub fn of(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key.into(), Arc::downgrade(&lock));
        lock
    }
}

#[derive(Serialize, Deserialize)]
struct TurnKey {
    request: String,
    /// `None` from the turn's first commit until its end.
    turn: Option<Turn>,
    lapses_at: Timestamp,
}

impl Kind for TurnKey {
    const NAME: &'static str = "turn_key";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl ActiveTurn {
    pub async fn once(mut self, key: &str, submission: Submission) -> Result<Turn, Error> {
        let (engine, by) = (self.engine().clone(), self.by.name.clone());
        let (key, request) = (format!("{by}/{key}"), digest::of_json(&serde_json::to_value(&submission)?));
        let _held = self.parts().keys.of(&key).lock_owned().await;
        let _held_for_all = engine.cluster.hold(&format!("turn {}", digest::of_bytes(key.as_bytes()))).await?;
        engine.storage.forget_lapsed::<TurnKey>().await?;
        if let Some(earlier) = engine.storage.document::<TurnKey>(&key).await? {
            if earlier.value.request != request {
                return Err(Error::Invalid("that idempotency key was used for a different request".into()));
            }
            let cut = "the turn with that key was cut short, and is not taken twice; `/runs` shows what it did";
            return earlier.value.turn.ok_or_else(|| Error::Conflict(cut.into()));
        }
        // The claim goes with the turn's first commit, which comes before anything that it does to a run.
        let mut record = TurnKey { request, turn: None, lapses_at: Timestamp::now() + KEY_LIFE };
        self.batch.put_if(&key, 0, &by, &record)?;
        let turn = self.take(submission).await?;
        record.turn = Some(turn.clone());
        let mut batch = Batch::default();
        batch.put(&key, &by, &record)?;
        engine.storage.commit(batch).await?;
        Ok(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_out_only_its_own_repeats_and_is_forgotten_afterwards() {
        let locks = KeyLocks::default();
        let held = locks.of("ann/one").try_lock_owned().unwrap();
        assert!(locks.of("ann/two").try_lock_owned().is_ok());
        assert!(locks.of("ann/one").try_lock_owned().is_err());

        drop(held);
        let _next = locks.of("ann/three");
        assert_eq!(locks.0.lock().keys().cloned().collect::<Vec<_>>(), ["ann/three"]);
    }
}
