//! Keeps a replica's gate the same as the others'. One read, before each use of the gate, shows whether the grants,
//! the pause or the saved workflows have changed, and which manifest is in force.
//!
//! A replica whose own manifest is another one is out of step: it records results and takes a No, but starts nothing.
//! Its manifest comes into force once no server is left with the old one, or at once if its revision is higher.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_config::Config;
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};

use super::manifest::Manifest;
use super::{RETRY_DELAY, Replica, Replicas};
use crate::workflows::Snapshot;
use crate::{Batch, Cluster, Error, Kind, Stored, ids};

/// The kind of the three documents that are read together.
pub(super) const KIND: &str = "accord";
const MANIFEST: &str = "manifest";
const POLICY: &str = "policy";
const WORKFLOWS: &str = "workflows";
/// A refusal names this many differences.
const MOST_NAMED: usize = 8;

/// Only its version counts.
#[derive(Serialize, Deserialize)]
struct Stamp;

impl Kind for Stamp {
    const NAME: &'static str = KIND;
}

/// The text of a workflow that was saved through a replica, under its name.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved(pub String);

impl Kind for Saved {
    const NAME: &'static str = "saved_workflow";
}

/// A manifest with what it was made from.
struct Made(Arc<Config>, Arc<Snapshot>, Arc<Manifest>);

#[derive(Default)]
pub(super) struct Consistency {
    pub serves_since: OnceLock<Timestamp>,
    manifest: Mutex<Option<Made>>,
    /// Why this replica is out of step.
    fault: Mutex<Option<String>>,
    /// The versions of the stamps that the caches are at least as new as.
    policy: AtomicU64,
    workflows: tokio::sync::Mutex<u64>,
    /// Whether those versions are not to be trusted.
    is_stale: AtomicBool,
}

impl Consistency {
    /// Has the grants, the pause and the saved workflows read again.
    pub fn forget(&self) {
        self.is_stale.store(true, Ordering::SeqCst);
    }
}

impl Replicas {
    /// Why this replica is out of step.
    pub fn fault(&self) -> Option<String> {
        self.consistency.fault.lock().clone()
    }
}

impl Replica {
    pub(super) fn manifest(&self) -> Arc<Manifest> {
        let (config, snapshot) = (self.cluster.settings.config(), self.cluster.library.snapshot());
        let (serves, mut kept) =
            (self.all.consistency.serves_since.get().is_some(), self.all.consistency.manifest.lock());
        if let Some(Made(from, on, manifest)) = &*kept
            && (Arc::ptr_eq(from, &config) && Arc::ptr_eq(on, &snapshot) && manifest.keys.is_some() == serves)
        {
            return Arc::clone(manifest);
        }
        let manifest = Arc::new(Manifest::new(&config, self.cluster.settings.zone(), snapshot.files(), serves));
        *kept = Some(Made(config, snapshot, Arc::clone(&manifest)));
        manifest
    }

    /// Takes in whatever any replica had committed when this was called.
    pub async fn consult(&self) -> Result<(), Error> {
        let (cluster, consistency) = (&self.cluster, &self.all.consistency);
        cluster.settings.reload().await;
        let documents = cluster.storage.store.documents(KIND, "", 16).await?;
        let version = |key: &str| documents.iter().find(|it| it.key == key).map_or(0, |it| it.version);
        let is_stale = consistency.is_stale.swap(false, Ordering::SeqCst);
        if is_stale || consistency.policy.load(Ordering::SeqCst) != version(POLICY) {
            cluster.policy_cache.forget().await;
            consistency.policy.store(version(POLICY), Ordering::SeqCst);
        }
        {
            let mut seen = consistency.workflows.lock().await;
            if is_stale || *seen != version(WORKFLOWS) {
                let saved = cluster.storage.documents::<Saved>().await?.into_iter().map(|it| (it.key, it.value.0));
                cluster.library.put_beside_the_files(saved.collect::<BTreeMap<_, _>>());
                *seen = version(WORKFLOWS);
            }
        }
        let mut in_force = documents.into_iter().find(|it| it.key == MANIFEST).map(Stored::read).transpose()?;
        let fault = loop {
            match self.agree(in_force).await {
                Err(Error::Conflict(_)) => in_force = cluster.storage.document(MANIFEST).await?,
                outcome => break outcome?,
            }
        };
        match (std::mem::replace(&mut *consistency.fault.lock(), fault.clone()), fault) {
            (None, Some(fault)) if cluster.firing_since.get().is_some() => tracing::warn!("{fault}"),
            (Some(_), None) => tracing::info!("this replica agrees with the others again"),
            _ => {}
        }
        Ok(())
    }

    /// Puts this replica's manifest in force if it may, and otherwise says how it differs.
    async fn agree(&self, in_force: Option<Stored<Manifest>>) -> Result<Option<String>, Error> {
        let (own, members) = (self.manifest(), &self.all.members);
        // Said first, so that whoever sees this manifest in force also sees a replica that has it.
        if members.own().is_some() && !members.has_published(&own) {
            self.renew(true).await?;
        }
        if let Some(Stored { value: theirs, .. }) = &in_force {
            let differences = own.differences(theirs);
            if differences.is_empty() && (own.keys.is_none() || theirs.keys.is_some()) {
                return Ok(None);
            }
            if !differences.is_empty() && !self.may_replace(&own, theirs).await? {
                return Ok(Some(refusal(&differences, theirs.revision)));
            }
        }
        if members.own().is_some() {
            let mut batch = Batch::default();
            batch.put_if(MANIFEST, in_force.map_or(0, |it| it.version), Principal::SYSTEM, &*own)?;
            self.cluster.storage.commit(batch).await?;
        }
        Ok(None)
    }

    /// A command never displaces a server, whatever its revision.
    async fn may_replace(&self, own: &Manifest, theirs: &Manifest) -> Result<bool, Error> {
        let (serves, term) = (own.keys.is_some(), self.all.members.own());
        if own.revision < theirs.revision || (serves && own.revision > theirs.revision) {
            return Ok(own.revision > theirs.revision);
        }
        Ok(!self.read_members().await?.iter().any(|(id, other)| {
            let counts = term.as_ref().map_or(!other.overdue, |term| term.id != *id);
            counts && (other.serves_since.is_some() || !serves) && other.manifest.differences(theirs).is_empty()
        }))
    }

    /// Has every replica read the grants and the pause again, once `batch` is committed.
    pub fn stamp_policy(&self, batch: &mut Batch) -> Result<(), Error> {
        batch.put(POLICY, Principal::SYSTEM, &Stamp)
    }

    /// Spares a reading of the policy if the only stamp since the last one is this replica's own. It is called after
    /// that commit and under the policy's lock, so no [`Self::consult`] can have counted that stamp already.
    pub async fn note_own_stamp(&self) {
        if let Ok(Some(Stored { version, .. })) = self.cluster.storage.document::<Stamp>(POLICY).await {
            let seen = &self.all.consistency.policy;
            let _ = seen.compare_exchange(version.saturating_sub(1), version, Ordering::SeqCst, Ordering::SeqCst);
        }
    }

    /// Stores a workflow for every replica with `batch`, where one process would write a file.
    pub async fn save_workflow(
        &self,
        mut batch: Batch,
        by: &str,
        (name, text): (&str, &str),
        replace: bool,
    ) -> Result<(), Error> {
        let is_a_file = self.cluster.library.snapshot().files().any(|(file, _)| file == name);
        let version = self.cluster.storage.document::<Saved>(name).await?.map_or(0, |it| it.version);
        if is_a_file || (version > 0 && !replace) {
            let what = if is_a_file { "is a file, which has to be changed on every replica" } else { "already exists" };
            return Err(Error::Conflict(format!("the workflow `{name}` {what}; choose another name")));
        }
        batch.put_if(name, version, by, &Saved(text.into()))?;
        batch.put(WORKFLOWS, by, &Stamp)?;
        self.cluster.storage.commit(batch).await?;
        self.consult().await
    }

    pub async fn delete_workflow(&self, mut batch: Batch, by: &str, name: &str) -> Result<(), Error> {
        batch.delete::<Saved>(name);
        batch.put(WORKFLOWS, by, &Stamp)?;
        self.cluster.storage.commit(batch).await?;
        self.consult().await
    }

    /// A replica that was killed keeps its lease for a while, so only one that renews it is taken at its word.
    async fn enlist(&self) -> Result<(), Error> {
        self.all.consistency.serves_since.get_or_init(ids::now);
        let own = self.renew(true).await?.id;
        let before = self.read_members().await?;
        loop {
            let roster = self.read_members().await?;
            self.consult().await?;
            let Err(fault) = self.cluster.storage.in_step() else { return Ok(()) };
            let is_silent = |id: &String, until| *id != own && before.get(id).is_some_and(|it| it.until == until);
            if !roster.iter().any(|(id, member)| is_silent(id, member.until)) {
                return Err(fault);
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}

fn refusal(differences: &[&str], revision: u32) -> String {
    let mut named = differences.iter().take(MOST_NAMED).copied().collect::<Vec<_>>().join(", ");
    if differences.len() > MOST_NAMED {
        named += &format!(" and {} more", differences.len() - MOST_NAMED);
    }
    format!(
        "this home differs from the other replicas in {named}, so it starts nothing; make them the same, or serve it \
         with `revision = {}` under `[replicas]` to put it in force",
        revision.saturating_add(1)
    )
}

impl Cluster {
    /// Joins the replicas as a server. It fails, naming the differences, unless this home agrees with theirs.
    pub async fn enlist(&self) -> Result<(), Error> {
        let Some(replica) = self.replica() else { return Ok(()) };
        let enlisted = replica.enlist().await;
        if enlisted.is_err() {
            replica.leave().await;
        }
        enlisted
    }

    /// Takes in what other replicas have changed, if there can be any.
    pub(crate) async fn consult(&self) -> Result<(), Error> {
        match self.replica() {
            Some(replica) => Box::pin(replica.consult()).await,
            None => Ok(()),
        }
    }
}
