//! What the replicas of before a backup left in it.

use std::fs;

use super::consistency::Saved;
use super::locks::Holder;
use super::members::Member;
use super::messages::ReplicaMessage;
use super::turns::Acting;
use crate::{Batch, Cluster, Error, Kind};

impl Cluster {
    /// Ends every lease. Where the store will not be shared, the workflows that were saved in it become files.
    pub(crate) async fn forget_replicas(&self, is_shared: bool) -> Result<(), Error> {
        let mut batch = Batch::default();
        self.delete_all::<Member>(&mut batch).await?;
        self.delete_all::<Holder>(&mut batch).await?;
        self.delete_all::<ReplicaMessage>(&mut batch).await?;
        self.delete_all::<Acting>(&mut batch).await?;
        if !is_shared {
            let (snapshot, folder) = (self.library.snapshot(), self.storage.home().join("workflows"));
            for saved in self.storage.documents::<Saved>().await? {
                let path = folder.join(format!("{}.yaml", saved.key));
                if !path.exists() && snapshot.files().all(|(name, _)| name != saved.key) {
                    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, saved.value.0));
                    written.map_err(|error| Error::Internal(format!("cannot write {}: {error}", path.display())))?;
                }
            }
            self.delete_all::<Saved>(&mut batch).await?;
        }
        self.storage.commit(batch).await.map(drop)
    }

    async fn delete_all<T: Kind>(&self, batch: &mut Batch) -> Result<(), Error> {
        self.storage.documents::<T>().await?.iter().for_each(|it| batch.delete::<T>(&it.key));
        Ok(())
    }
}
