//! A replica's right to send calls, which ends unless it is renewed.

use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

/// On two clocks, because the steady one stands still while a machine sleeps, and the other can be set back.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant, SystemTime);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self(Instant::now() + time, SystemTime::now() + time)
    }
}

/// Each renewal sends a new deadline, and dropping the sender ends the lease for good.
#[derive(Clone, Debug)]
pub struct Lease(watch::Receiver<Deadline>);

impl Lease {
    pub fn new(deadline: watch::Receiver<Deadline>) -> Self {
        Self(deadline)
    }

    pub fn holds(&self) -> bool {
        let Deadline(steady, wall) = *self.0.borrow();
        self.0.has_changed().is_ok() && Instant::now() < steady && SystemTime::now() < wall
    }

    /// Whether it holds, once that is known: one that has lapsed may yet be renewed.
    pub(crate) async fn confirmed(mut self) -> bool {
        while !self.holds() {
            if self.0.changed().await.is_err() {
                return false;
            }
        }
        true
    }
}
