//! A backup of replicas that is restored to one machine.

use std::fs;

use super::consistency::Saved;
use crate::{Batch, Cluster, Error};

impl Cluster {
    /// Turns the workflows that were saved in the store into files.
    pub(crate) async fn write_out_workflows(&self) -> Result<(), Error> {
        let (snapshot, folder) = (self.library.snapshot(), self.storage.home().join("workflows"));
        let mut batch = Batch::default();
        for saved in self.storage.documents::<Saved>().await? {
            let path = folder.join(format!("{}.yaml", saved.key));
            if !path.exists() && snapshot.files().all(|(name, _)| name != saved.key) {
                let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, saved.value.0));
                written.map_err(|error| Error::Internal(format!("cannot write {}: {error}", path.display())))?;
            }
            batch.delete::<Saved>(&saved.key);
        }
        self.storage.commit(batch).await.map(drop)
    }
}
