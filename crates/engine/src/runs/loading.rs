//! Rebuilds runs from their journals, and keeps some of the latest, so that a waking costs the same however long the
//! journal is.
//!
//! A kept run is used only if the store still has its last record, and is then brought up to date by those after it.
//! The one exception is a store that no other process shares, where nothing moves a run between one driver and the next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_machine::id::RunId;
use sayso_machine::run::{Entry, Record, Run};
use sayso_store::{RecordRow, RunRow};

use crate::runs::no_such_run;
use crate::storage::batch::entry;
use crate::{Error, Runs, Version, ids};

const MOST_RUNS: usize = 256;
const MOST_WEIGHT: usize = 64 << 20;
/// A run with more weight than this for each record is read again almost as quickly as it is copied.
const MOST_WEIGHT_PER_RECORD: usize = 16 << 10;
/// A reader keeps no run with fewer records, so that a listing does not push out the runs that are about to move.
const LONG_JOURNAL: u64 = 64;

/// Unfinished runs as they once were on disk, oldest first.
#[derive(Default)]
pub(crate) struct RecentRuns(Mutex<VecDeque<Kept>>);

#[derive(Clone)]
struct Kept {
    run: Arc<Run>,
    weight: usize,
    /// Its lease epoch, if it is known to be up to date.
    epoch: Option<u64>,
}

impl RecentRuns {
    fn keep(&self, run: Run, epoch: Option<u64>) {
        let Some(weight) = weight_to_keep(&run) else { return };
        let mut all = self.0.lock();
        all.retain(|it| it.run.id() != run.id());
        all.push_back(Kept { run: Arc::new(run), weight, epoch });
        let mut total: usize = all.iter().map(|it| it.weight).sum();
        while all.len() > MOST_RUNS || total > MOST_WEIGHT {
            total -= all.pop_front().map_or(total, |oldest| oldest.weight);
        }
    }

    fn get(&self, id: &RunId) -> Option<Kept> {
        self.0.lock().iter().rfind(|it| it.run.id() == id).cloned()
    }

    fn take(&self, id: &RunId) -> Option<Kept> {
        let mut all = self.0.lock();
        let at = all.iter().rposition(|it| it.run.id() == id)?;
        all.remove(at)
    }
}

/// `None` for a run that is not worth keeping.
fn weight_to_keep(run: &Run) -> Option<usize> {
    let most = MOST_WEIGHT_PER_RECORD.saturating_mul(run.seq() as usize).min(MOST_WEIGHT);
    (!run.status().is_final()).then(|| run.weight()).filter(|weight| *weight <= most)
}

fn entries(records: impl IntoIterator<Item = RecordRow>) -> Result<Vec<Entry>, Error> {
    records.into_iter().map(entry).collect()
}

impl Runs {
    /// A run with its workflow and its row; with `until`, as it was when that step ended.
    pub(crate) async fn load(&self, id: &RunId, until: Option<&str>) -> Result<(Run, Version, RunRow), Error> {
        if until.is_some() {
            return self.replay(id, until).await;
        }
        let kept = self.drivers.recent.get(id);
        let kept_seq = kept.as_ref().map(|it| it.run.seq());
        let (run, version, row) = self.update(id, kept).await?;
        if run.seq() >= LONG_JOURNAL && kept_seq != Some(run.seq()) && weight_to_keep(&run).is_some() {
            self.drivers.recent.keep(run.clone(), None);
        }
        Ok((run, version, row))
    }

    /// Like [`Self::load`], for whoever may commit to the run. It takes the kept run, and so copies nothing.
    pub(crate) async fn load_to_move(&self, id: &RunId) -> Result<(Run, Version, RunRow), Error> {
        self.update(id, self.drivers.recent.take(id)).await
    }

    /// The same with the lease epoch in place of the row. It reads nothing if the last driver's run is still kept.
    pub(crate) async fn take_up(&self, id: &RunId) -> Result<(Run, Version, u64), Error> {
        match self.drivers.recent.take(id) {
            Some(Kept { run, epoch: Some(epoch), .. }) => {
                let version = self.workflows.version(&run.spec().version).await?;
                Ok((Arc::unwrap_or_clone(run), version, epoch))
            }
            kept => self.update(id, kept).await.map(|(run, version, row)| (run, version, row.epoch)),
        }
    }

    /// Takes a driver's run, as it last committed it, for whoever needs it next.
    pub(crate) fn put_away(&self, loaded: &mut Option<(Run, u64)>) {
        if let Some((run, epoch)) = loaded.take_if(|(run, _)| !run.status().is_final()) {
            self.drivers.recent.keep(run, (!self.storage.has_replicas()).then_some(epoch));
        }
    }

    async fn update(&self, id: &RunId, kept: Option<Kept>) -> Result<(Run, Version, RunRow), Error> {
        let Some(Kept { run, .. }) = kept else { return self.replay(id, None).await };
        let tail = self.storage.store.journal_after(id, run.seq() - 1).await?.ok_or_else(|| no_such_run(id))?;
        let mut records = tail.records.into_iter();
        // After a failover or a restore, the journal may be shorter, or have gone another way.
        if records.next().is_none_or(|it| (ids::from_millis(it.at), it.principal.as_str()) != run.last_change()) {
            self.drivers.recent.take(id);
            return self.replay(id, None).await;
        }
        let version = self.workflows.version(&run.spec().version).await?;
        Ok((Arc::unwrap_or_clone(run).catch_up(entries(records)?)?, version, tail.run))
    }

    /// Like [`Self::load`], from the whole journal.
    pub(crate) async fn replay(&self, id: &RunId, until: Option<&str>) -> Result<(Run, Version, RunRow), Error> {
        let journal = self.storage.store.journal(id).await?.ok_or_else(|| no_such_run(id))?;
        let mut records = journal.records;
        let about = |row: &RecordRow| until.is_some() && row.step.as_ref().map(|it| it.0.as_str()) == until;
        if let Some(last) = records.iter().rposition(about) {
            records.truncate(last + 1);
        }
        let entries = entries(records)?;
        let Some(Record::Started(spec)) = entries.first().map(|entry| &entry.record) else {
            return Err(Error::Internal(format!("the journal of run {id} has no start")));
        };
        let version = self.workflows.version(&spec.version).await?;
        Ok((Run::replay(id.clone(), version.workflow.clone(), entries)?, version, journal.run))
    }
}
