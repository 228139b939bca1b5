//! Whether this process is fit for more, and its metrics.

use std::time::Duration;

use sayso_machine::status::Status;
use sayso_telemetry::metrics::{self, UNCERTAIN, UNCERTAIN_RUNS, WAITING};

use crate::{Error, PromptKind, Upkeep};

const STORE_TIMEOUT: Duration = Duration::from_secs(3);

impl Upkeep {
    /// Fails if the store does not answer or has no room, if this replica can start nothing, or if this process is stopping.
    pub async fn check_ready(&self) -> Result<(), Error> {
        let tried = async {
            self.storage.store.last_audit_seq().await.map_err(Error::from).and(self.storage.check_space().await)
        };
        let why = match tokio::time::timeout(STORE_TIMEOUT, tried).await {
            _ if self.tasks.draining.is_cancelled() => return Err(Error::stopping()),
            Ok(Ok(())) if self.storage.in_step().is_err() => {
                return Err(Error::Unavailable("this replica differs from the others; the log says how".into()));
            }
            Ok(Ok(())) if self.storage.has_lease() => return Ok(()),
            Ok(Ok(())) => "this replica's lease cannot be renewed".into(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {STORE_TIMEOUT:?}"),
        };
        // Anyone may ask, so the cause is only logged.
        tracing::warn!("not ready: {why}");
        Err(Error::Unavailable("the store does not answer, or is full; the log says which".into()))
    }

    /// The metrics of this process, in Prometheus's text format. They name no person and no run, so any role may read
    /// them.
    pub async fn metrics(&self) -> String {
        // A failing store is when the rest is needed most.
        let _ = tokio::time::timeout(STORE_TIMEOUT, self.count_waiting()).await;
        UNCERTAIN.add([], 0);
        metrics::render()
    }

    async fn count_waiting(&self) -> Result<(), Error> {
        for kind in [PromptKind::Approval, PromptKind::Question].map(PromptKind::as_str) {
            WAITING.set([kind], self.storage.store.count_pending(kind).await?);
        }
        UNCERTAIN_RUNS.set([], self.storage.runs_with(Status::Uncertain).await?.len() as u64);
        Ok(())
    }
}
