//! The work that goes on in the background, and stops with the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use sayso_store::Millis;
use tokio::sync::Notify;

use crate::{Error, Service, Storage, ids};

/// No loop sleeps longer, so a changed or suspended clock is noticed.
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_secs(30);

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

const PAUSE_WHILE_OUT_OF_STEP: Duration = Duration::from_millis(100);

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

/// Runs background work until the engine stops.
pub type Tasks = Service<TasksParts>;

pub struct TasksParts {
    pub(crate) storage: Storage,
    pub(crate) draining: tokio_util::sync::CancellationToken,
    pub(crate) tracker: tokio_util::task::TaskTracker,
}

impl Tasks {
    /// Runs `work` until it ends or the engine stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(self.draining.clone().run_until_cancelled_owned(work));
    }

    /// Runs `work` whenever the time that it last returned has come, until the engine stops.
    pub(crate) fn repeat<F>(&self, what: &'static str, alarm: &Arc<Alarm>, work: impl Fn() -> F + Send + 'static)
    where
        F: Future<Output = Result<Option<Millis>, Error>> + Send + 'static,
    {
        let (storage, alarm) = (self.storage.clone(), Arc::clone(alarm));
        self.spawn(async move {
            loop {
                while storage.in_step().is_err() {
                    tokio::time::sleep(PAUSE_WHILE_OUT_OF_STEP).await;
                }
                // Anything that is set while the work reads the store rings the bell, so it cannot be missed.
                alarm.planned.store(Millis::MAX, Ordering::SeqCst);
                let next = match work().await {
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
        });
    }
}
