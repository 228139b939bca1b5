//! A driver's step, when other replicas may be moving the same run.
//!
//! Every commit names the run's last record and its epoch, so of two replicas that move it at once, one reads it again
//! and starts over. Nothing has been sent or acknowledged by then.

use std::time::Duration;

use sayso_machine::id::RunId;
use sayso_machine::run::{CallKey, Effect, Input, Run};
use sayso_store::Write;
use sayso_tools::Lease;
use sayso_workflow::tool::Outcome;

use super::lease::Term;
use super::workers::Workers;
use super::{Replica, SharedRuns};
use crate::runs::driver::Driver;
use crate::{Batch, Error};

const MOST_ATTEMPTS: u32 = 20;
/// How long a driver stands back after it has lost a race, at first. Up to as much again is added at random.
const BACKOFF: Duration = Duration::from_millis(15);

/// What a driver knows about the others' part in its run.
pub(crate) struct SharedRun {
    replica: Replica,
    /// The one under which the commit in the making starts its calls.
    term: Option<Term>,
    /// As they were when the run was last loaded or committed.
    workers: Workers,
    epoch: u64,
}

impl SharedRun {
    pub fn new(replica: Replica) -> Box<Self> {
        Box::new(Self { replica, term: None, workers: Workers::default(), epoch: 0 })
    }

    /// Comes before each transition.
    pub async fn prepare(&mut self) -> Result<(), Error> {
        self.term = Some(self.replica.term().await?);
        Ok(())
    }

    /// Names the worker of each call in `batch`, which has the records that brought `run` to where it is. Gives the
    /// lease under which the new ones may be sent.
    pub fn sign(
        &mut self,
        run: &Run,
        results: &[Input],
        effects: &[Effect],
        batch: &mut Batch,
    ) -> Result<Lease, Error> {
        let Term { id: own, lease } = self.term.clone().ok_or_else(Error::stopping)?;
        let Workers { mut calls, mut parked, .. } = std::mem::take(&mut self.workers);
        for result in results {
            if let Input::Called { key, outcome: Outcome::NeedsInput(round) } = result
                && round.state["parked"].is_string()
            {
                parked.insert(key.path.clone(), own.clone());
            }
        }
        for effect in effects {
            if let Effect::Call { key, .. } | Effect::Think { key, .. } = effect {
                calls.insert(key.path.clone(), own.clone());
                parked.remove(&key.path);
            }
        }
        if !run.status().is_final() {
            let calls = run.calls_in_flight().filter_map(|key| calls.remove_entry(&key.path)).collect();
            self.workers = Workers { calls, parked, handed_over: run.is_paused(), failed_over: false };
        }
        for write in &mut batch.writes {
            if let Write::Append { lease: workers, .. } = write {
                *workers = self.workers.write()?;
            }
        }
        Ok(lease)
    }

    /// The calls whose worker is gone. One of this replica's own is lost if its commit was never confirmed.
    async fn lost(&self, run: &Run, is_here: impl Fn(&CallKey) -> bool) -> Result<Vec<CallKey>, Error> {
        let mut lost = Vec::new();
        for key in run.calls_in_flight() {
            let is_made = match self.workers.calls.get(&key.path) {
                Some(worker) if self.term.as_ref().is_some_and(|own| own.id == *worker) => is_here(&key),
                Some(worker) => self.replica.is_alive(worker).await?,
                None => false,
            };
            lost.extend((!is_made).then_some(key));
        }
        Ok(lost)
    }
}

impl Driver {
    /// Like [`Driver::step`].
    pub(crate) async fn step_among_replicas(&mut self, inputs: Vec<Input>) -> Result<Vec<Option<Error>>, Error> {
        // A refusal commits nothing, so nothing would show that it was about a state long gone.
        if !inputs.is_empty() {
            self.runs.put_away(&mut self.loaded);
            self.loaded = None;
        }
        let insists = inputs.iter().any(|input| !matches!(input, Input::Tick));
        for attempt in 1..=MOST_ATTEMPTS {
            match self.attempt(inputs.clone()).await {
                Err(Error::Conflict(_)) => {}
                // A failover lost it, so nothing can take its results.
                Err(gone @ Error::NotFound(_)) => {
                    self.unsaved.clear();
                    self.pending.drain().for_each(|(_, call)| call.cancel.cancel());
                    return Err(gone);
                }
                Err(error) => {
                    // The commit may have happened all the same, and left intents that nothing here will act on.
                    if self.unsaved.is_empty() && !self.pending.is_empty() {
                        self.unsaved.push(Input::Tick);
                    }
                    return Err(error);
                }
                taken => return taken,
            }
            if !insists || attempt > 2 {
                let jitter = 1.0 + f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 256.0;
                tokio::time::sleep((BACKOFF * attempt).mul_f64(jitter)).await;
            }
            if insists && attempt > 1 {
                self.interrupt().await?;
            }
        }
        Err(Error::Unavailable(format!("run {} is being moved by several replicas at once; try again", self.id)))
    }

    /// A replica that commits quick steps from memory would win every race against one that must read the run first.
    /// Raising the epoch makes it read the run again too.
    async fn interrupt(&mut self) -> Result<(), Error> {
        let claim = Write::Claim { run: self.id.clone(), epoch: self.share()?.epoch };
        match self.runs.storage.store.commit(vec![claim]).await.map_err(Error::from) {
            Ok(_) | Err(Error::Conflict(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn share(&mut self) -> Result<&mut SharedRun, Error> {
        self.share.as_deref_mut().ok_or_else(|| Error::Internal("the store is not shared".into()))
    }

    async fn attempt(&mut self, mut inputs: Vec<Input>) -> Result<Vec<Option<Error>>, Error> {
        let (runs, loaded, mut batch) = (self.runs.clone(), self.loaded.take(), Batch::default());
        self.share()?.prepare().await?;
        let (mut run, mut epoch, version) = match loaded {
            Some((run, epoch)) => (run, epoch, None),
            None => {
                let (run, version, row) = runs.load_to_move(&self.id).await?;
                self.share()?.workers = Workers::read(row.lease_owner.as_deref())?;
                (run, row.epoch, Some(version))
            }
        };
        self.share()?.epoch = epoch;
        let lost = match &self.share {
            Some(share) => share.lost(&run, |key| self.pending.contains_key(key)).await?,
            None => Vec::new(),
        };
        if let Some(version) = version.filter(|_| !lost.is_empty() || inputs.iter().any(Input::may_call)) {
            runs.workflows.await_tools(&version, Some(&run)).await;
        }
        if !lost.is_empty() {
            batch.writes.push(Write::Claim { run: self.id.clone(), epoch });
            epoch += 1;
        }

        let policy = runs.rules.policy().await?;
        let fault = runs.storage.in_step().err();
        let barred: Vec<_> = inputs.iter().map(|input| fault.clone().filter(|_| input.may_call())).collect();
        inputs.retain(|input| fault.is_none() || !input.may_call());
        let recovery = match self.share()?.workers.failed_over {
            true => {
                tracing::warn!(run = %self.id, "the database failed over, so this run's effects may have happened");
                Some(Input::Restored)
            }
            false => (!lost.is_empty()).then_some(Input::Lost(lost)),
        };
        let (entries, effects, refusals) = self.apply(&mut run, &policy, recovery, inputs);
        batch.record(&runs.rules, &run, epoch, &entries)?;
        drop(entries);
        let wanted: Vec<_> = run.calls_in_flight().collect();
        self.commit(run, epoch, batch, effects).await?;
        // These were cancelled or taken over elsewhere.
        self.pending.iter().filter(|(key, _)| !wanted.contains(key)).for_each(|(_, call)| call.cancel.cancel());
        let mut refusals = refusals.into_iter();
        Ok(barred.into_iter().map(|barred| barred.or_else(|| refusals.next().flatten())).collect())
    }
}

impl SharedRuns {
    /// Has the run's driver, if it has one here, see what another replica did to it.
    pub(super) fn refresh_run(&self, run: &RunId) {
        if self.runs.drivers.drives(run) {
            self.runs.nudge(run);
        }
    }
}
