//! Copying and removing workflows. `Schedules` decides whether one is still in use.

use std::path::{Path, PathBuf};

use sayso_policy::principal::Principal;
use serde_json::json;

use super::IN_THE_STORE;
use crate::{Batch, Error, Workflows};

impl Workflows {
    /// Saves the text of `name` as `to`, which must be free.
    pub async fn copy(&self, by: &Principal, name: &str, to: &str) -> Result<PathBuf, Error> {
        Error::unless_person(by, "copy a workflow")?;
        self.cluster.consult().await?;
        let source = self.source(by, name)?;
        sayso_workflow::valid_name(to).map_err(Error::Invalid)?;
        let source = sayso_workflow::renamed(&source, to).ok_or_else(|| {
            Error::Invalid(format!("`{name}` cannot be given the name `{to}` here; edit its `name` and save it"))
        })?;
        self.save(by, to, &source, false).await
    }

    /// The other workflows with a step that runs `name`.
    pub(crate) fn callers(&self, name: &str) -> Vec<String> {
        let mut callers = Vec::new();
        for (other, (_, source)) in &self.library.snapshot().sources {
            if other != name && source.as_ref().is_ok_and(|it| sayso_workflow::runs_workflow(it, name)) {
                callers.push(other.clone());
            }
        }
        callers
    }

    /// Where `name` is kept, if it can be removed from there.
    pub(crate) fn removable(&self, name: &str) -> Result<PathBuf, Error> {
        let snapshot = self.library.snapshot();
        let path = snapshot.sources.get(name).ok_or_else(|| snapshot.missing(name))?.0.clone();
        if self.cluster.replica().is_some() && path != Path::new(IN_THE_STORE) {
            let why = format!("the workflow `{name}` is a file, which has to be changed on every replica");
            return Err(Error::Conflict(why));
        }
        Ok(path)
    }

    /// The audit entry keeps the text. Runs that have started keep their version.
    pub(crate) async fn remove(&self, by: &Principal, name: &str, renamed_to: Option<&str>) -> Result<(), Error> {
        let (path, source) = (self.removable(name)?, self.source(by, name)?);
        let mut batch = Batch::default();
        match renamed_to {
            Some(to) => batch.audit(&by.name, "workflow_renamed", None, &json!({ "name": name, "to": to })),
            None => batch.audit(&by.name, "workflow_deleted", None, &json!({ "name": name, "source": source })),
        }
        if let Some(replica) = self.cluster.replica() {
            return replica.delete_workflow(batch, &by.name, name).await;
        }
        // The file is hidden until the entry is committed, so that a failed commit loses no text.
        let hidden = path.with_file_name(format!(".{}.deleted", crate::new_id('w')));
        std::fs::rename(&path, &hidden)
            .map_err(|error| Error::Unavailable(format!("{} cannot be removed: {error}", path.display())))?;
        let committed = self.storage.commit(batch).await;
        let tidied = if committed.is_ok() { std::fs::remove_file(&hidden) } else { std::fs::rename(&hidden, &path) };
        if let Err(error) = tidied {
            tracing::warn!("the workflow `{name}` is left in {}: {error}", hidden.display());
        }
        committed.map(drop)
    }
}
