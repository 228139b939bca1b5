//! Makes a store that came back from a backup safe to use: what was due to go out may have gone out since.

use futures::future::try_join_all;
use jiff::Timestamp;
use sayso_core::gate::Policy;
use sayso_core::id::RunId;
use sayso_core::principal::Principal;
use sayso_core::run::Input;
use sayso_core::status::Status;
use sayso_store::{Forget, Write};
use serde::Serialize;
use serde_json::json;

use crate::{Batch, Engine, Error, ids};

/// How many runs share a commit.
const AT_ONCE: usize = 128;

#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    /// The runs that were unfinished. None of them sends anything until a person says that it was not sent.
    pub unfinished_runs: usize,
    /// The schedules that fell due since the backup, and do not fire for those times.
    pub skipped_schedules: usize,
}

impl Engine {
    /// Nothing may be driving the store yet. `is_shared` says whether it is bound for replicas.
    pub async fn after_restore(&self, taken_at: Timestamp, is_shared: bool) -> Result<Restored, Error> {
        // Buttons and cursors from after the backup name events by number. No conversation outruns the clock.
        let through = ids::now().as_millisecond().unsigned_abs();
        self.store.commit(vec![Write::Forget(Forget::EventNumbers { through })]).await?;
        self.forget_replicas(is_shared).await?;
        let mut runs = Vec::new();
        for status in Status::OF_RUNS.into_iter().filter(|status| !status.is_final()) {
            runs.extend(self.runs_with(status).await?.into_iter().map(|run| run.id));
        }
        for page in runs.chunks(AT_ONCE) {
            try_join_all(page.iter().map(|id| self.mark_restored(id))).await?;
        }
        let restored = Restored { unfinished_runs: runs.len(), skipped_schedules: self.skip_past_firings().await? };
        let mut batch = Batch::default();
        let payload = json!({ "taken_at": taken_at, "unfinished_runs": restored.unfinished_runs });
        batch.audit(&Principal::local_owner().name, "backup_restored", None, &payload);
        self.commit(batch).await.map(|_| restored)
    }

    async fn mark_restored(&self, id: &RunId) -> Result<(), Error> {
        let (mut run, _, row) = match self.load(id, None).await {
            // A journal that cannot be read can send nothing, and `doctor` names it.
            Err(Error::Internal(why)) if self.store.journal(id).await.is_ok() => {
                tracing::warn!("{why}");
                return Ok(());
            }
            loaded => loaded?,
        };
        let transition = self.in_env(&Policy::default(), |env| run.handle(Input::Restored, env));
        let mut batch = Batch::default();
        batch.record(self, &run, row.epoch, &transition.entries)?;
        self.commit(batch).await.map(drop)
    }
}
