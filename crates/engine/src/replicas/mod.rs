//! What it takes for several processes to share one store. With SQLite none of it exists or runs. PostgreSQL does the
//! coordinating, through [`Coordinator`].
//!
//! | One process could assume | Replicas have |
//! |---|---|
//! | A call in flight is its own, or lost | A lease row for each process (`lease`), and a worker for each call (`workers`) |
//! | Only it moves a run | A commit that the run's row fences, tried again on the run as it then is (`stepping`) |
//! | It hears of every commit | `NOTIFY`, with polling behind it (`notifications`, `following`) |
//! | Its caches and files are the truth | A look at the store before each use of the gate (`consistency`, `manifest`) |
//! | A mutex keeps everyone else out | Rows that are deleted with their holder's lease (`locks`), and `turns` |
//! | Whatever waits in memory is within reach | Letters to the others (`messages`, `parked`) |

mod consistency;
mod following;
mod lease;
mod locks;
mod manifest;
mod messages;
mod notifications;
mod parked;
mod restore;
mod stepping;
mod turns;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use sayso_config::Config;
use sayso_store::Coordinator;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

pub(crate) use self::following::Tail;
pub use self::locks::Lock;
pub use self::messages::ReplicaMessage;
pub(crate) use self::stepping::SharedRun;
pub use self::turns::ActingTurn;
use crate::tasks::Alarm;
use crate::{Error, Runs, Service, Settings, Storage, ids};

/// How many heartbeats there are to a lease. Polling keeps the same pace.
const HEARTBEATS_PER_LEASE: u32 = 5;
/// The wait before the store is tried again.
const RETRY_DELAY: Duration = Duration::from_millis(250);

pub(crate) struct Replicas {
    database: Coordinator,
    /// Tells this process's hints and letters from the others'.
    process: String,
    lease: Duration,
    members: lease::Members,
    consistency: consistency::Consistency,
    signals: notifications::Signals,
    messages: broadcast::Sender<ReplicaMessage>,
    takeover_alarm: Arc<Alarm>,
    /// Cancelled last of all, since the lease must outlast the calls.
    left: CancellationToken,
}

impl Replicas {
    pub fn new(config: &Config, database: &Coordinator) -> Arc<Self> {
        Arc::new(Self {
            database: database.clone(),
            process: ids::new_id('n'),
            lease: config.replicas.lease,
            members: lease::Members::default(),
            consistency: consistency::Consistency::default(),
            signals: notifications::Signals::default(),
            messages: broadcast::Sender::new(messages::BACKLOG),
            takeover_alarm: Arc::default(),
            left: CancellationToken::new(),
        })
    }

    fn heartbeat_interval(&self) -> Duration {
        self.lease / HEARTBEATS_PER_LEASE
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.left.clone().run_until_cancelled_owned(work));
    }
}

/// This process, among others that share its store.
#[derive(Clone)]
pub(crate) struct Replica {
    cluster: Cluster,
    all: Arc<Replicas>,
}

/// A replica with the runs that it may move.
#[derive(Clone)]
pub(crate) struct SharedRuns {
    runs: Runs,
    replica: Replica,
}

impl std::ops::Deref for SharedRuns {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.replica
    }
}

impl SharedRuns {
    /// Starts following the others. It takes no lease until it has something to move.
    pub async fn start(&self) -> Result<(), Error> {
        self.all.spawn(self.clone().hear(self.all.database.hints()));
        self.read_members().await?;
        self.consult().await?;
        self.all.spawn(self.replica.clone().keep_lease());
        self.all.spawn(self.clone().patrol());
        self.all.spawn(self.clone().fetch_messages());
        Ok(())
    }

    /// The polling behind the hints.
    async fn patrol(self) {
        let mut roster = self.all.signals.of(lease::ROSTER);
        loop {
            if tokio::time::timeout(self.all.heartbeat_interval(), roster.changed()).await.is_err() {
                self.poll();
                roster.mark_unchanged();
            }
            if let Err(error) = async { self.read_members().await.and(self.consult().await) }.await {
                tracing::debug!("the other replicas cannot be looked at: {error}");
            }
            self.all.takeover_alarm.ring();
        }
    }

    /// Has this process take over the runs of replicas that are gone, from now on.
    pub fn drive(&self) {
        let runs = self.runs.clone();
        self.runs.tasks.repeat("taking over runs", &self.all.takeover_alarm, move || {
            let runs = runs.clone();
            async move { runs.recover_runs().await.map(|()| None) }
        });
    }
}

impl Runs {
    pub(crate) fn replica(&self) -> Option<SharedRuns> {
        self.cluster.replica().map(|replica| SharedRuns { runs: self.clone(), replica })
    }
}

/// Locks and agreement among replicas. It shares the caches that another replica can make stale.
pub type Cluster = Service<ClusterParts>;

pub struct ClusterParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) policy_cache: Arc<crate::rules::PolicyCache>,
    pub(crate) library: Arc<crate::workflows::Library>,
    pub(crate) versions: Arc<crate::workflows::versions::Versions>,
    pub(crate) schedule_alarm: Arc<Alarm>,
    pub(crate) firing_since: std::sync::OnceLock<jiff::Timestamp>,
}

impl Cluster {
    pub(crate) fn replica(&self) -> Option<Replica> {
        self.storage.replicas.as_ref().map(|all| Replica { cluster: self.clone(), all: Arc::clone(all) })
    }
}
