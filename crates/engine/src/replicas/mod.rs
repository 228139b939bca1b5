//! What it takes for several processes to share one store. With SQLite none of it exists or runs.
//!
//! | One process could assume | Replicas have |
//! |---|---|
//! | A call in flight is its own, or lost | A lease for each process (`members`), and a worker for each call (`workers`) |
//! | Only it moves a run | A commit that is tried again on the run as it then is (`stepping`) |
//! | It hears of every commit | Hints, with polling behind them (`news`, `following`) |
//! | Its caches and files are the truth | A look at the store before each use of the gate (`accord`, `manifest`) |
//! | A mutex keeps everyone else out | Locks that end with their holder's lease (`holds`), and `turns` |
//! | Whatever waits in memory is within reach | Letters to the others (`letters`, `parked`) |

mod accord;
mod following;
mod holds;
mod letters;
mod manifest;
mod members;
mod news;
mod parked;
mod restore;
mod stepping;
mod turns;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use sayso_config::Config;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

pub(crate) use self::following::Tail;
pub use self::holds::Hold;
pub use self::letters::Letter;
pub(crate) use self::stepping::Share;
pub use self::turns::ActingTurn;
use crate::background::Alarm;
use crate::{Engine, Error, ids};

/// How many heartbeats there are to a lease. Polling keeps the same pace.
const BEATS: u32 = 5;
/// The wait before the store is tried again.
const SETBACK: Duration = Duration::from_millis(250);

pub(crate) struct Replicas {
    /// Tells this process's hints and letters from the others'.
    process: String,
    lease: Duration,
    members: members::Members,
    accord: accord::Accord,
    bells: news::Bells,
    letters: broadcast::Sender<Letter>,
    takeover_alarm: Alarm,
    /// Cancelled last of all, since the lease must outlast the calls.
    left: CancellationToken,
}

impl Replicas {
    pub fn new(config: &Config) -> Arc<Self> {
        Arc::new(Self {
            process: ids::new_id('n'),
            lease: config.replicas.lease,
            members: members::Members::default(),
            accord: accord::Accord::default(),
            bells: news::Bells::default(),
            letters: broadcast::Sender::new(letters::BACKLOG),
            takeover_alarm: Alarm::default(),
            left: CancellationToken::new(),
        })
    }

    fn beat(&self) -> Duration {
        self.lease / BEATS
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.left.clone().run_until_cancelled_owned(work));
    }
}

/// An engine whose store is shared.
#[derive(Clone)]
pub(crate) struct Replica {
    engine: Engine,
    all: Arc<Replicas>,
}

impl Replica {
    /// Starts following the others. It takes no lease until it has something to move.
    pub async fn start(&self) -> Result<(), Error> {
        self.all.spawn(self.clone().hear(self.engine.store.hints()));
        self.call_roll().await?;
        self.consult().await?;
        self.all.spawn(self.clone().keep_lease());
        self.all.spawn(self.clone().patrol());
        self.all.spawn(self.clone().fetch_letters());
        Ok(())
    }

    /// The polling behind the hints.
    async fn patrol(self) {
        let mut roster = self.all.bells.of_kind::<members::Member>();
        loop {
            if tokio::time::timeout(self.all.beat(), roster.changed()).await.is_err() {
                self.poll();
                roster.mark_unchanged();
            }
            if let Err(error) = async { self.call_roll().await.and(self.consult().await) }.await {
                tracing::debug!("the other replicas cannot be looked at: {error}");
            }
            self.all.takeover_alarm.ring();
        }
    }

    /// Has this process take over the runs of replicas that are gone, from now on.
    pub fn drive(&self) {
        let work = |engine: Engine| async move { engine.recover_runs().await.map(|()| None) };
        self.engine.repeat("taking over runs", takeover_alarm, work);
    }
}

fn takeover_alarm(engine: &Engine) -> &Alarm {
    engine.replicas.as_ref().map_or(&engine.run_alarm, |all| &all.takeover_alarm)
}

impl Engine {
    pub(crate) fn replica(&self) -> Option<Replica> {
        self.replicas.as_ref().map(|all| Replica { engine: self.clone(), all: Arc::clone(all) })
    }

    /// Whether other processes may be using the store at the same time.
    pub fn has_replicas(&self) -> bool {
        self.replicas.is_some()
    }
}
