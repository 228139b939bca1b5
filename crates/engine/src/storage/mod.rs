//! The store, with whoever must hear of each commit.

pub(crate) mod batch;
pub(crate) mod conversations;
pub(crate) mod disk_space;
pub(crate) mod documents;
pub(crate) mod feed;

use std::path::Path;

use sayso_machine::status::Status;
use sayso_store::{RunFilter, RunRow};

use crate::{Error, Service};

const PAGE: usize = 128;

/// Commits batches, and reads documents and conversations.
pub type Storage = Service<StorageParts>;

pub struct StorageParts {
    pub(crate) home: std::path::PathBuf,
    pub(crate) replicas: Option<std::sync::Arc<crate::replicas::Replicas>>,
    pub(crate) store: sayso_store::SharedStore,
    pub(crate) listeners: conversations::Listeners,
    pub(crate) notices: feed::Notices,
    pub(crate) disk_space: disk_space::DiskSpace,
}

impl Storage {
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) async fn runs_with(&self, status: Status) -> Result<Vec<RunRow>, Error> {
        let mut all: Vec<RunRow> = Vec::new();
        loop {
            let before = all.last().map(|run| run.number);
            let filter = RunFilter { status: Some(status.as_str()), before, limit: PAGE, ..RunFilter::default() };
            let page = self.store.runs(filter).await?;
            let last = page.len() < PAGE;
            all.extend(page);
            if last {
                return Ok(all);
            }
        }
    }

    /// Whether other processes may be using the store at the same time.
    pub fn has_replicas(&self) -> bool {
        self.replicas.is_some()
    }

    /// Fails, naming the differences, if this home did not agree with the other replicas' when that was last looked at.
    pub fn in_step(&self) -> Result<(), Error> {
        let fault = self.replicas.as_ref().and_then(|all| all.fault());
        fault.map_or(Ok(()), |fault| Err(Error::Unavailable(fault)))
    }

    /// Whether no other replica can have taken this one's place yet.
    pub fn has_lease(&self) -> bool {
        self.replicas.as_ref().is_none_or(|all| all.has_lease())
    }
}
