//! Locks among replicas. A lock is a row, which is deleted with its holder's lease.

use std::time::Duration;

use sayso_workflow::digest;
use tokio::time::sleep;

use super::lease::{ROSTER, Term};
use super::{RETRY_DELAY, Replica};
use crate::{Cluster, Error, ids};

/// How often a leader makes sure that it still may lead.
const LEADER_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A lock, until this is dropped.
pub struct Lock {
    replica: Replica,
    name: String,
    token: String,
    term: Term,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let (all, name, token) = (self.replica.all.clone(), self.name.clone(), self.token.clone());
        self.replica.all.spawn(async move {
            loop {
                match all.database.unlock(&name, &token).await {
                    Ok(true) => return all.ring_everywhere(Some(&name)),
                    Ok(false) => return,
                    Err(_) => sleep(RETRY_DELAY).await,
                }
            }
        });
    }
}

/// A name of any length fits an index and a hint.
fn key(name: &str) -> String {
    digest::of_bytes(name.as_bytes())
}

impl Replica {
    async fn hold(&self, name: &str) -> Result<Lock, Error> {
        let (name, signals) = (key(name), &self.all.signals);
        let (mut released, mut roster) = (signals.of(&name), signals.of(ROSTER));
        // Made first, so that a taking whose answer was lost is released too.
        let mut lock = Lock { replica: self.clone(), name, token: ids::new_id('h'), term: self.term().await? };
        while !self.all.database.lock(&lock.name, &lock.term.id, &lock.token).await? {
            tokio::select! {
                _ = released.changed() => {}
                _ = roster.changed() => {}
                () = self.all.left.cancelled() => return Err(Error::stopping()),
            }
            lock.term = self.term().await?;
        }
        Ok(lock)
    }
}

impl Cluster {
    /// Waits for the lock called `name`, if there can be other replicas. It keeps out only those, so callers in one
    /// process must take turns by themselves.
    pub async fn hold(&self, name: &str) -> Result<Option<Lock>, Error> {
        let Some(replica) = self.replica() else { return Ok(None) };
        Box::pin(replica.hold(name)).await.map(Some)
    }

    /// Does `work` on one replica at a time. Here it is dropped if the lease lapses, and begun anew on its next turn.
    pub async fn lead<F: Future<Output = ()>>(&self, name: &str, work: impl Fn() -> F) {
        let Some(replica) = self.replica() else { return work().await };
        loop {
            if self.storage.in_step().is_ok()
                && let Ok(hold) = replica.hold(name).await
            {
                tracing::info!("this replica now leads: {name}");
                let deposed = async {
                    while hold.term.lease.holds() && self.storage.in_step().is_ok() {
                        sleep(LEADER_CHECK_INTERVAL).await;
                    }
                };
                let mut work = std::pin::pin!(work());
                // Asked on every waking, since after a freeze the work may be woken before the timer is.
                let fenced = std::future::poll_fn(|cx| {
                    if hold.term.lease.holds() { work.as_mut().poll(cx) } else { std::task::Poll::Pending }
                });
                tokio::select! {
                    () = deposed => {}
                    () = fenced => return,
                }
            }
            sleep(RETRY_DELAY).await;
        }
    }

    /// Whether some replica leads `name`. It is false if the store is not shared.
    pub async fn is_led(&self, name: &str) -> Result<bool, Error> {
        let Some(replica) = self.replica() else { return Ok(false) };
        Ok(replica.all.database.is_locked(&key(name)).await?)
    }
}
