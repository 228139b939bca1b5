//! Whether what a call does could be stored. Reading works on a full disk, so nothing else would notice one.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sayso_policy::principal::Principal;
use sayso_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::{Batch, Error, Kind, Storage};

const LEAST_SPACE: usize = 256 << 10;
/// Anyone may ask for `/healthz`, so the disk is tried no more often than this.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct DiskSpace {
    /// Whether the store has refused a commit since it last took a [`Filler`].
    has_failed: AtomicBool,
    checked: tokio::sync::Mutex<Option<(Instant, Result<(), Error>)>>,
}

impl DiskSpace {
    pub fn note(&self, error: &StoreError) {
        self.has_failed.fetch_or(matches!(error, StoreError::Full | StoreError::Failed(_)), Ordering::SeqCst);
    }
}

#[derive(Serialize, Deserialize)]
struct Filler(String);

impl Kind for Filler {
    const NAME: &'static str = "filler";
}

impl Storage {
    /// Fails while the store cannot grow. SQLite's log has slack, so one small commit that succeeds shows nothing.
    pub(crate) async fn check_space(&self) -> Result<(), Error> {
        let mut checked = self.disk_space.checked.lock().await;
        let has_failed = self.disk_space.has_failed.load(Ordering::SeqCst);
        if let Some((at, outcome)) = &*checked
            && at.elapsed() < FRESH_FOR
            && (outcome.is_err() || !has_failed)
        {
            return outcome.clone();
        }
        let mut outcome = if self.has_replicas() { Ok(()) } else { self.space_in_home() };
        if outcome.is_ok() && has_failed {
            outcome = Box::pin(self.fill_and_empty()).await.map_err(|error| error.to_string());
        }
        let outcome = outcome.map_err(|why| Error::Full(format!("nothing can be stored, so no call starts: {why}")));
        checked.insert((Instant::now(), outcome)).1.clone()
    }

    pub(crate) fn space_in_home(&self) -> Result<(), String> {
        let written = tempfile::tempfile_in(self.home()).and_then(|mut file| file.write_all(&vec![0; LEAST_SPACE]));
        written.map_err(|error| format!("the home cannot be written to: {error}; free some space"))
    }

    async fn fill_and_empty(&self) -> Result<(), Error> {
        let (mut fill, mut empty) = (Batch::default(), Batch::default());
        fill.put(Filler::NAME, Principal::SYSTEM, &Filler("0".repeat(LEAST_SPACE)))?;
        empty.delete::<Filler>(Filler::NAME);
        self.commit(fill).await?;
        self.commit(empty).await?;
        self.disk_space.has_failed.store(false, Ordering::SeqCst);
        Ok(())
    }
}
