//! What happens with no one asking: timers, and the sweep for runs whose worker is gone.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use sayso_machine::run::Input;
use sayso_machine::status::Status;
use sayso_store::{Millis, RunFilter, RunRow};
use tokio::sync::Notify;

use crate::people::Link;
use crate::replicas::Replica;
use crate::runs::StartKey;
use crate::sessions::Session;
use crate::{Engine, Error, ids};

/// No loop sleeps longer, so a changed or suspended clock is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);
const PAUSE_WHILE_OUT_OF_STEP: Duration = Duration::from_millis(100);
/// How soon an edit to the settings is noticed when no call comes.
const SETTINGS_POLL: Millis = 2000;
const PAGE: usize = 128;

/// Wakes a loop early when something falls due before it meant to look again.
#[derive(Default)]
pub(crate) struct Alarm {
    planned: AtomicI64,
    bell: Notify,
}

impl Alarm {
    pub fn set(&self, at: Option<Timestamp>) {
        if at.is_some_and(|at| at.as_millisecond() < self.planned.load(Ordering::SeqCst)) {
            self.ring();
        }
    }

    pub fn ring(&self) {
        self.bell.notify_one();
    }
}

impl Engine {
    /// Makes this process the one that moves every run: it connects the servers, recovers runs and fires timers.
    pub fn drive(&self) {
        self.follow_definitions();
        self.toolbox.connect();
        self.limit_history();
        self.replica().iter().for_each(Replica::drive);
        self.repeat("timers", |engine| &engine.run_alarm, Self::fire_timers);
        self.repeat(
            "the review of approvals",
            |engine| &engine.policy_alarm,
            |engine| async move { engine.review().await.map(|_| Some(ids::now().as_millisecond() + SETTINGS_POLL)) },
        );
        let engine = self.clone();
        self.tasks.spawn(self.draining.clone().run_until_cancelled_owned(async move {
            loop {
                if let Err(error) = engine.sweep().await {
                    tracing::error!("the sweep failed: {error}");
                }
                tokio::time::sleep(LONGEST_SLEEP).await;
            }
        }));
    }

    /// Runs `work` whenever the time that it last returned has come, until the engine stops.
    pub(crate) fn repeat<F>(&self, what: &'static str, alarm: fn(&Self) -> &Alarm, work: fn(Self) -> F)
    where
        F: Future<Output = Result<Option<Millis>, Error>> + Send + 'static,
    {
        let engine = self.clone();
        self.tasks.spawn(self.draining.clone().run_until_cancelled_owned(async move {
            let alarm = alarm(&engine);
            loop {
                while engine.in_step().is_err() {
                    tokio::time::sleep(PAUSE_WHILE_OUT_OF_STEP).await;
                }
                // Anything that is set while the work reads the store rings the bell, so it cannot be missed.
                alarm.planned.store(Millis::MAX, Ordering::SeqCst);
                let next = match work(engine.clone()).await {
                    Ok(next) => next.unwrap_or(Millis::MAX),
                    Err(error) => {
                        tracing::error!("{what} failed: {error}");
                        tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                        continue;
                    }
                };
                alarm.planned.store(next, Ordering::SeqCst);
                let pause = u64::try_from(next.saturating_sub(ids::now().as_millisecond())).unwrap_or(0);
                let _ =
                    tokio::time::timeout(Duration::from_millis(pause).min(LONGEST_SLEEP), alarm.bell.notified()).await;
            }
        }));
    }

    async fn fire_timers(self) -> Result<Option<Millis>, Error> {
        let (wakes, now) = (self.store.next_wakes(PAGE).await?, ids::now().as_millisecond());
        let due = wakes.iter().filter(|(_, at)| *at <= now);
        let ticks = join_all(due.map(|(run, _)| self.ask(run, Input::Tick))).await;
        ticks.into_iter().try_for_each(|tick| tick.map(drop))?;
        Ok(wakes.first().map(|(_, at)| *at))
    }

    /// Recovers every run that is `running` with no driver. A holder of the home may call it to wait for that.
    pub async fn sweep(&self) -> Result<(), Error> {
        self.recover_runs().await?;
        if let Some(replica) = self.replica() {
            replica.tidy().await?;
        }
        self.forget_lapsed::<Link>().await?;
        self.forget_lapsed::<Session>().await?;
        self.forget_lapsed::<sayso_policy::gate::Grant>().await?;
        self.tidy_gateway().await?;
        self.forget_lapsed::<StartKey>().await
    }

    pub(crate) async fn recover_runs(&self) -> Result<(), Error> {
        let orphans = match self.replica() {
            Some(replica) => replica.orphans().await?,
            None => {
                self.runs_with(Status::Running).await?.into_iter().filter(|run| !self.drivers.drives(&run.id)).collect()
            }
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

    pub(crate) async fn runs_with(&self, status: Status) -> Result<Vec<RunRow>, Error> {
        let mut all: Vec<RunRow> = Vec::new();
        loop {
            let before = all.last().map(|run| run.number);
            let filter = RunFilter { status: Some(status.as_str()), before, limit: PAGE, ..RunFilter::default() };
            let page = self.store.runs(filter).await?;
            let last = page.len() < PAGE;
            all.extend(page);
            if last {
                return Ok(all);
            }
        }
    }
}
