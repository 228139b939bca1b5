//! Checked workflows, stored once under their hash, so that a run keeps the version it started with.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_machine::run::Run;
use sayso_store::Millis;
use sayso_workflow::template::Template;
use sayso_workflow::{Action, Block, Workflow, digest};

use crate::{Batch, Error, Kind, Workflows, ids};

/// Past this many the cache starts afresh; a miss costs one read.
const MOST_CACHED: usize = 256;
/// A version that is in use is stored again this often, so that its stamp shows retention that it is.
const RESTAMP: Millis = 10 * 60_000;
/// The most by which a version's stamp can be older than the start of a run of it, with room to spare.
pub(crate) const STAMP_LAG: Millis = 6 * RESTAMP;

/// A checked workflow and its hash.
#[derive(Clone, Debug)]
pub struct Version {
    pub(crate) hash: String,
    pub(crate) workflow: Arc<Workflow>,
    /// The names of the tools that it can call.
    tools: Arc<BTreeSet<String>>,
}

impl Kind for Workflow {
    const NAME: &'static str = "workflow";

    /// Its stamp: when it was last stored.
    fn due_at(&self) -> Option<Timestamp> {
        Some(ids::now())
    }
}

impl Version {
    pub fn new(workflow: Workflow) -> Result<Self, Error> {
        Ok(Self::with_hash(digest::of_bytes(&serde_json::to_vec(&workflow)?), workflow))
    }

    fn with_hash(hash: String, workflow: Workflow) -> Self {
        let tools = calls(&workflow.steps).into_iter().map(|(tool, _)| tool.to_owned()).collect();
        Self { hash, workflow: Arc::new(workflow), tools: Arc::new(tools) }
    }

    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }
}

/// The tool and the arguments of each call in `block`, at any depth.
pub(crate) fn calls(block: &Block) -> Vec<(&str, &Template)> {
    let mut found = Vec::new();
    for step in block.iter() {
        if let Action::Tool { tool, args, .. } = &step.action {
            found.push((tool.as_str(), args));
        }
        found.extend(step.action.blocks().into_iter().flat_map(calls));
    }
    found
}

/// Versions that were in the store, each with the time at which this process last stored it, if that was lately.
#[derive(Default)]
pub(crate) struct Versions(Mutex<HashMap<String, (Version, Option<Millis>)>>);

impl Versions {
    /// For after the commit of a batch that [`Self::store`] was given.
    pub fn remember(&self, version: &Version) {
        self.keep(version, Some(ids::now().as_millisecond()));
    }

    pub fn forget(&self) {
        self.0.lock().clear();
    }

    fn keep(&self, version: &Version, stored_at: Option<Millis>) {
        let mut known = self.0.lock();
        if let Some((_, at)) = known.get_mut(&version.hash) {
            *at = at.or(stored_at);
            return;
        }
        if known.len() >= MOST_CACHED {
            known.clear();
        }
        known.insert(version.hash.clone(), (version.clone(), stored_at));
    }

    /// Adds `version` to `batch`, unless it was stored lately.
    pub fn store(&self, version: &Version, by: &str, batch: &mut Batch) -> Result<(), Error> {
        if let Some((_, at)) = self.0.lock().get_mut(&version.hash) {
            *at = at.filter(|at| ids::now().as_millisecond() - at < RESTAMP);
            if at.is_some() {
                return Ok(());
            }
        }
        batch.put(&version.hash, by, version.workflow())
    }
}

impl Workflows {
    pub(crate) async fn version(&self, hash: &str) -> Result<Version, Error> {
        if let Some((version, _)) = self.versions.0.lock().get(hash) {
            return Ok(version.clone());
        }
        let stored = self.storage.document::<Workflow>(hash).await?;
        let stored =
            stored.ok_or_else(|| Error::Internal(format!("workflow version {hash} is missing from the store")))?;
        let version = Version::with_hash(stored.key, stored.value);
        self.versions.keep(&version, None);
        Ok(version)
    }

    /// Waits for the MCP servers only if `version` needs a tool that is not there yet.
    pub(crate) async fn await_tools(&self, version: &Version, run: Option<&Run>) {
        self.settings.reload().await;
        let catalog = self.settings.toolbox.catalog();
        let is_missing = |tool: &str| catalog.get(tool).is_none();
        if version.tools.iter().any(|tool| is_missing(tool))
            || run.is_some_and(|run| run.agents_tools().any(is_missing))
        {
            self.settings.toolbox.ready().await;
        }
    }
}
