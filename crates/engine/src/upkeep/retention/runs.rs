//! Which old runs go, and which workflow versions go with them.

use std::collections::HashSet;

use sayso_machine::id::RunId;
use sayso_machine::run::Record;
use sayso_machine::status::Status;
use sayso_store::{Document, Expect, Forget, Millis, RunRow, Write};
use sayso_workflow::Workflow;

use super::PAGE;
use crate::runs::StartKey;
use crate::runs::rewinds::Family;
use crate::storage::batch;
use crate::workflows::versions::STAMP_LAG;
use crate::{Batch, Error, Kind, Stored, Upkeep};

impl Upkeep {
    /// Says how many went, and gives all that began before `before` and stay.
    pub(super) async fn forget_runs(&self, before: Millis) -> Result<(usize, HashSet<RunId>), Error> {
        // A repeat of the request that started one of these must find it, or it would start another.
        let mut wanted: HashSet<_> =
            self.storage.documents::<StartKey>().await?.into_iter().map(|it| it.value.run).collect();
        wanted.extend(self.gateway.runs_of_open_calls().await?);
        let families = self.storage.documents::<Family>().await?;
        let relatives: HashSet<_> = families.iter().flat_map(|family| &family.value.0).collect();

        let (mut after, mut count, mut kept, mut expired_relatives) = (0, 0, HashSet::new(), HashSet::new());
        loop {
            let page = self.storage.store.runs_after(after, PAGE).await?;
            // Clocks can step back, so one later run does not end the old ones.
            let Some(last) = page.last().filter(|_| page.iter().any(|run| run.created_at < before)) else { break };
            after = last.number;
            let mut writes = Vec::new();
            for run in page {
                match (has_expired(&run, before) && !wanted.contains(&run.id), relatives.contains(&run.id)) {
                    (true, false) => writes.push(Write::Forget(Forget::Run(run.id))),
                    (true, true) => drop(expired_relatives.insert(run.id)),
                    (false, _) => drop(kept.insert(run.id)),
                }
            }
            count += writes.len();
            self.remove(writes).await?;
        }
        // A rewind reads every run of its family to learn which effects have started, so they go together.
        for Stored { key, version, value: Family(runs), .. } in &families {
            if runs.iter().all(|run| expired_relatives.contains(run)) {
                let mut batch = Batch::default();
                batch.delete_if::<Family>(key, *version);
                batch.writes.extend(
                    runs.iter().filter_map(|run| expired_relatives.take(run)).map(Forget::Run).map(Write::Forget),
                );
                self.remove(batch.writes).await?;
                count += runs.len();
            }
        }
        kept.extend(expired_relatives);
        Ok((count, kept))
    }

    /// A plan's or a gateway call's workflow holds its arguments. A run that began after `before` has stamped its
    /// version since, so only the `kept` runs and the schedules can still need one with an older stamp.
    pub(super) async fn forget_versions(&self, before: Millis, kept: &HashSet<RunId>) -> Result<(), Error> {
        let (mut needed, lapsed) = (None, Some(before - STAMP_LAG));
        loop {
            let mut unused = self.storage.store.next_due(Workflow::NAME, PAGE).await?;
            unused.retain(|it| it.due_at < lapsed);
            if unused.is_empty() {
                return Ok(());
            }
            let needed = match &mut needed {
                Some(needed) => needed,
                unknown => unknown.insert(self.versions_of(kept).await?),
            };
            let write = |Document { key, version, principal, body, .. }| {
                let (kind, expect) = (Workflow::NAME, Expect::Version(version));
                if needed.contains(&key) {
                    Write::Put { kind, key, expect, principal, due_at: Some(before), body }
                } else {
                    Write::Delete { kind, key, expect }
                }
            };
            self.remove(unused.into_iter().map(write).collect()).await?;
        }
    }

    async fn versions_of(&self, runs: &HashSet<RunId>) -> Result<HashSet<String>, Error> {
        let mut versions: HashSet<_> = self.schedules.scheduled_versions().await?.into_iter().collect();
        for run in runs {
            let first = self.storage.store.journal(run).await?.and_then(|journal| journal.records.into_iter().next());
            if let Some(Record::Started(spec)) = first.map(batch::entry).transpose()?.map(|entry| entry.record) {
                versions.insert(spec.version);
            }
        }
        Ok(versions)
    }
}

fn has_expired(run: &RunRow, before: Millis) -> bool {
    run.updated_at < before && Status::OF_RUNS.iter().any(|status| status.is_final() && status.as_str() == run.status)
}
