//! Fires the timers of runs, and takes up those whose worker is gone.

use futures::future::join_all;
use sayso_machine::run::Input;
use sayso_machine::status::Status;
use sayso_store::Millis;

use crate::{Error, Runs, ids};

const PAGE: usize = 128;
/// How long a replica has a due run to itself.
const CLAIM: Millis = 2000;

impl Runs {
    pub(crate) async fn fire_timers(self) -> Result<Option<Millis>, Error> {
        let (wakes, now) = (self.storage.store.next_wakes(PAGE).await?, ids::now().as_millisecond());
        let mut due: Vec<_> = wakes.iter().filter(|(_, at)| *at <= now).map(|(run, _)| run.clone()).collect();
        if let Some(database) = self.storage.store.coordinator().filter(|_| !due.is_empty()) {
            due = database.claim_due(now, now + CLAIM, PAGE).await?;
        }
        let ticks = join_all(due.iter().map(|run| self.tick(run))).await;
        ticks.into_iter().try_for_each(|tick| tick.map(drop))?;
        Ok(wakes.first().map(|(_, at)| *at))
    }

    pub(crate) async fn recover_runs(&self) -> Result<(), Error> {
        let orphans = match self.replica() {
            Some(replica) => replica.orphans().await?,
            None => self
                .storage
                .runs_with(Status::Running)
                .await?
                .into_iter()
                .filter(|run| !self.drivers.drives(&run.id))
                .collect(),
        };
        for page in orphans.chunks(PAGE) {
            for error in join_all(page.iter().map(|run| self.ask(&run.id, Input::Tick)))
                .await
                .into_iter()
                .filter_map(Result::err)
            {
                tracing::error!("a run cannot be recovered: {error}");
            }
        }
        Ok(())
    }
}
