//! For measuring: with `SAYSO_REPLY_CACHE`, a prompt that was answered before is answered from that folder.

use std::fs;
use std::path::PathBuf;

use super::install::Installed;
use super::prompt::{tools, turns};
use super::{hash, read_json};
use crate::{Environment, ModelError, Reply, Request};

#[derive(Clone)]
pub(super) struct ReplyCache(Option<PathBuf>);

/// Where one request's reply is kept, if replies are.
pub(super) struct Entry(Option<PathBuf>);

impl ReplyCache {
    pub fn new(environment: &Environment) -> Self {
        Self(environment.get("SAYSO_REPLY_CACHE").map(PathBuf::from))
    }

    pub fn entry(
        &self,
        request: &Request,
        install: impl FnOnce() -> Result<Installed, ModelError>,
    ) -> Result<Entry, ModelError> {
        let Some(folder) = &self.0 else { return Ok(Entry(None)) };
        sayso_unix::create_private_folder(folder).map_err(|error| ModelError::file(folder, error))?;
        let model = install()?;
        let turns = turns(request, tools(request), model.is_smollm3());
        let key = format!("{:?}", (model.identity(), turns, &request.shape, request.max_tokens));
        Ok(Entry(Some(folder.join(format!("{}.json", hash(key))))))
    }
}

impl Entry {
    pub fn get(&self) -> Option<Reply> {
        read_json(self.0.as_ref()?).ok()
    }

    pub fn put(&self, reply: &Reply) {
        if let Some(path) = &self.0
            && let Err(error) = fs::write(path, serde_json::json!(reply).to_string())
        {
            tracing::warn!("cannot write `{}`: {error}", path.display());
        }
    }
}
