//! The size of the trash, and emptying it.

use std::io;
use std::path::Path;

use sayso_policy::principal::Principal;
use sayso_tools::trash;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::{Batch, Error, Upkeep};

/// What the file tools have deleted or replaced, and can still restore.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Trash {
    /// A folder counts as one.
    pub items: u64,
    pub bytes: u64,
}

impl Upkeep {
    pub async fn trash(&self, by: &Principal) -> Result<Trash, Error> {
        Error::unless_owner(by, "see the trash")?;
        let (items, bytes) = self.in_home(trash::measure, "the trash cannot be read").await?;
        Ok(Trash { items, bytes })
    }

    pub async fn empty_trash(&self, by: &Principal) -> Result<(), Error> {
        Error::unless_owner(by, "empty the trash")?;
        let Trash { items, bytes } = self.trash(by).await?;
        // In its own task, so that a caller who goes away cannot come between the removal and its record.
        let (upkeep, by) = (self.clone(), by.name.clone());
        let emptied = tokio::spawn(async move {
            let emptied = upkeep.in_home(trash::empty, "some of the trash cannot be removed").await;
            let (payload, mut batch) =
                (json!({ "items": items, "bytes": bytes, "all": emptied.is_ok() }), Batch::default());
            batch.audit(&by, "trash_emptied", None, &payload);
            upkeep.storage.commit(batch).await.and(emptied)
        });
        emptied.await.map_err(|_| Error::stopping())?
    }

    async fn in_home<T: Send + 'static>(&self, work: fn(&Path) -> io::Result<T>, failure: &str) -> Result<T, Error> {
        let home = self.storage.home().to_owned();
        let done = tokio::task::spawn_blocking(move || work(&home)).await.map_err(|_| Error::stopping())?;
        done.map_err(|error| Error::Conflict(format!("{failure}: {error}")))
    }
}
