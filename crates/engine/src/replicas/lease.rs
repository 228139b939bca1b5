//! Each process's lease: a row that it renews, and that the others delete once it has run out. One that finds its row
//! deleted goes on under a new id.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_store::Millis;
use sayso_tools::{Deadline, Lease};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::manifest::Manifest;
use super::{RETRY_DELAY, Replica, Replicas};
use crate::{Error, ids};

/// Rings when a replica has come, gone or changed.
pub(super) const ROSTER: &str = "roster";
/// How long anything waits for a renewal.
const TIMEOUT: Duration = Duration::from_secs(10);
const LEAVING_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    /// On the database's clock.
    #[serde(skip)]
    pub until: Millis,
    /// Set for a `sayso serve`.
    pub serves_since: Option<Timestamp>,
    pub manifest: Manifest,
    /// Whether `until` had passed when it was read.
    #[serde(skip)]
    pub overdue: bool,
}

pub(super) type Roster = Arc<BTreeMap<String, Member>>;

/// One unbroken membership.
#[derive(Clone)]
pub(crate) struct Term {
    pub id: String,
    pub lease: Lease,
}

#[derive(Default)]
pub(super) struct Members {
    /// The latest, even if it has ended. `None` until this process first needs one.
    term: Mutex<Option<Term>>,
    /// Held through a renewal. Dropping the sender ends the term for every call that waits to be sent under it.
    deadline: tokio::sync::Mutex<Option<watch::Sender<Deadline>>>,
    /// What the last heartbeat said.
    published: Mutex<Option<Arc<Manifest>>>,
    /// When this process last came back after its own lease had lapsed.
    came_back: Mutex<Option<Instant>>,
    roster: Mutex<Roster>,
}

impl Members {
    pub fn own(&self) -> Option<Term> {
        self.term.lock().clone()
    }

    pub fn roster(&self) -> Roster {
        Arc::clone(&self.roster.lock())
    }

    pub fn has_published(&self, manifest: &Manifest) -> bool {
        self.published.lock().as_deref() == Some(manifest)
    }
}

impl Replica {
    /// A term whose lease holds now.
    pub async fn term(&self) -> Result<Term, Error> {
        match self.all.members.own() {
            Some(term) if term.lease.holds() => Ok(term),
            Some(_) => self.renew(false).await,
            None => {
                let term = self.renew(false).await?;
                self.read_members().await.map(|_| term)
            }
        }
    }

    pub(super) async fn keep_lease(self) {
        let mut failing = false;
        loop {
            sleep(if failing { RETRY_DELAY.min(self.all.heartbeat_interval()) } else { self.all.heartbeat_interval() })
                .await;
            if self.all.members.own().is_some() {
                let failure = self.renew(true).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !failing) {
                    tracing::warn!("this replica's lease cannot be renewed yet: {error}");
                }
                failing = failure.is_some();
            }
        }
    }

    /// Unless it is `forced`, it does nothing to a lease that something else has just renewed.
    pub(super) async fn renew(&self, forced: bool) -> Result<Term, Error> {
        let renewal = async {
            let mut deadline = self.all.members.deadline.lock().await;
            match self.all.members.own().filter(|term| !forced && term.lease.holds()) {
                _ if self.all.left.is_cancelled() => Err(Error::stopping()),
                Some(term) => Ok(term),
                None => self.heartbeat(&mut deadline).await,
            }
        };
        let late = |_| Err(Error::Unavailable("the store does not answer, so this replica has no lease".into()));
        timeout(TIMEOUT, renewal).await.unwrap_or_else(late)
    }

    async fn heartbeat(&self, sender: &mut Option<watch::Sender<Deadline>>) -> Result<Term, Error> {
        let (database, members) = (&self.all.database, &self.all.members);
        // Counted from before the database's clock is read, and a beat short, so it ends before the others think so.
        let deadline = Deadline::after(self.all.lease - self.all.heartbeat_interval());
        let (length, manifest) = (Millis::try_from(self.all.lease.as_millis()).unwrap_or_default(), self.manifest());
        let serves_since = self.all.consistency.serves_since.get().copied();
        let member = Member { until: 0, serves_since, manifest: Manifest::clone(&manifest), overdue: false };
        let (body, before) = (serde_json::to_string(&member)?, members.own());
        let (id, is_news) = match before.as_ref().filter(|_| sender.is_some()) {
            Some(term) if database.renew(&term.id, length, &body).await? => {
                (term.id.clone(), !members.has_published(&manifest))
            }
            _ => {
                if sender.take().is_some() {
                    tracing::warn!("this replica's lease ran out, so the others have its runs; it takes a new one");
                    self.forget_caches();
                }
                let id = ids::new_id('n');
                database.join(&id, length, &body).await?;
                (id, true)
            }
        };

        if before.is_some_and(|term| !term.lease.holds()) {
            *members.came_back.lock() = Some(Instant::now());
        }
        let sender = sender.get_or_insert_with(|| watch::Sender::new(deadline));
        sender.send_replace(deadline);
        let term = Term { id, lease: Lease::new(sender.subscribe()) };
        (*members.term.lock(), *members.published.lock()) = (Some(term.clone()), Some(manifest));
        // Even with no news: a replica that does not hear its own hints knows that none are getting through.
        self.all.ring_everywhere(is_news.then_some(ROSTER));
        Ok(term)
    }

    /// For when the store may have gone back in time, by a restore or a failover.
    pub(super) fn forget_caches(&self) {
        self.cluster.versions.forget();
        self.all.consistency.forget();
    }

    /// Reads who is there, and ends the leases that have run out.
    pub(super) async fn read_members(&self) -> Result<Roster, Error> {
        let (database, members, mut roster) = (&self.all.database, &self.all.members, BTreeMap::new());
        if self.may_judge() {
            for id in database.end_overdue().await? {
                tracing::warn!("the lease of replica {id} ran out, so its runs are taken over");
                self.all.ring_everywhere(Some(ROSTER));
            }
        }
        for row in database.replicas().await? {
            roster.insert(
                row.id,
                Member { until: row.until, overdue: row.is_overdue, ..serde_json::from_str(&row.body)? },
            );
        }
        let roster = Arc::new(roster);
        *members.roster.lock() = Arc::clone(&roster);
        Ok(roster)
    }

    /// Whatever kept this replica from the store may have kept the others from it too, so they get a lease's time.
    fn may_judge(&self) -> bool {
        let members = &self.all.members;
        members.own().is_some_and(|term| term.lease.holds())
            && members.came_back.lock().is_none_or(|at| at.elapsed() > self.all.lease)
    }

    /// A No is final. A Yes may be a beat old.
    pub(super) async fn is_alive(&self, id: &str) -> Result<bool, Error> {
        Ok(self.all.members.roster().contains_key(id) || self.all.database.is_alive(id).await?)
    }

    /// Since when some replica that is still there has been firing schedules.
    pub fn served_since(&self) -> Option<Timestamp> {
        self.all.members.roster().values().filter(|it| !it.overdue).filter_map(|it| it.serves_since).min()
    }

    /// Gives up the lease, so that the others need not wait for it to run out.
    pub async fn leave(&self) {
        self.all.left.cancel();
        let leaving = async {
            let _ = self.all.members.deadline.lock().await.take();
            if let Some(term) = self.all.members.own() {
                self.all.database.leave(&term.id).await?;
                self.all.database.notify(&self.all.bell_hint(Some(ROSTER))).await?;
            }
            self.all.database.seal().await
        };
        if !matches!(timeout(LEAVING_TIMEOUT, leaving).await, Ok(Ok(_))) {
            tracing::warn!("the store cannot be told that this replica has stopped; its lease will run out");
        }
    }
}

impl Replicas {
    pub fn has_lease(&self) -> bool {
        self.members.own().is_some_and(|term| term.lease.holds())
    }
}
