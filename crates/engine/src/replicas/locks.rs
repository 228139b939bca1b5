//! Locks among replicas. A lock is a document that names its holder, and it is free once that replica is gone.

use std::time::Duration;

use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::members::Term;
use super::{RETRY_DELAY, Replica};
use crate::{Batch, Cluster, Error, Kind, ids};

/// How often a leader makes sure that it still may lead.
const LEADER_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Holder {
    replica: String,
    /// Tells one taking of the lock from the next.
    token: String,
}

impl Kind for Holder {
    const NAME: &'static str = "hold";
}

/// A lock, until this is dropped.
pub struct Lock {
    replica: Replica,
    name: String,
    holder: Holder,
    term: Term,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let (replica, name, holder) = (self.replica.clone(), self.name.clone(), self.holder.clone());
        self.replica.all.spawn(async move {
            while replica.release(&name, &holder).await.is_err() {
                sleep(RETRY_DELAY).await;
            }
        });
    }
}

impl Replica {
    async fn hold(&self, name: &str) -> Result<Lock, Error> {
        let mut signal = self.all.signals.of(name);
        loop {
            let (term, stored) = (self.term().await?, self.cluster.storage.document::<Holder>(name).await?);
            // One under this replica's own name is an earlier hold, whose release is still on its way.
            if let Some(other) = stored.as_ref().map(|it| &it.value.replica).filter(|id| **id != term.id)
                && self.is_alive(other).await?
            {
                self.all.left.run_until_cancelled(signal.changed()).await.ok_or_else(Error::stopping)?.ok();
                continue;
            }
            let (holder, mut batch) = (Holder { replica: term.id.clone(), token: ids::new_id('h') }, Batch::default());
            batch.put_if(name, stored.map_or(0, |it| it.version), Principal::SYSTEM, &holder)?;
            // Made first, so that a commit in doubt is released too.
            let hold = Lock { replica: self.clone(), name: name.into(), holder, term };
            match self.cluster.storage.commit(batch).await {
                Err(Error::Conflict(_)) => {}
                committed => return committed.map(|_| hold),
            }
        }
    }

    async fn release(&self, name: &str, holder: &Holder) -> Result<(), Error> {
        let mut batch = Batch::default();
        if let Some(stored) = self.cluster.storage.document::<Holder>(name).await?.filter(|it| it.value == *holder) {
            batch.delete_if::<Holder>(name, stored.version);
        }
        self.cluster.storage.commit(batch).await.map(drop)
    }

    /// Forgets the locks of replicas that are gone, and whatever else of the replicas' own has lapsed.
    pub async fn tidy(&self) -> Result<(), Error> {
        for stored in self.cluster.storage.documents::<Holder>().await? {
            if !self.is_alive(&stored.value.replica).await? {
                match self.release(&stored.key, &stored.value).await {
                    Ok(()) | Err(Error::Conflict(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        self.cluster.storage.forget_lapsed::<super::turns::Acting>().await?;
        self.cluster.storage.forget_lapsed::<super::ReplicaMessage>().await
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
        match self.storage.document::<Holder>(name).await? {
            Some(stored) => replica.is_alive(&stored.value.replica).await,
            None => Ok(false),
        }
    }
}
