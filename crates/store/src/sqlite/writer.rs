//! The one connection that writes. Whatever queued up during one flush to disk shares the next; nothing waits for
//! company. A commit that has none is made on its caller's thread, as long as the disk is quick.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rusqlite::Connection;
use sayso_machine::permit::Receipt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::apply::{Applied, apply};
use super::int;
use super::pace::Pace;
use crate::{Committed, StoreError, Write};

/// Bounds how long the first commit of a group waits for the rest to be applied.
const LARGEST_GROUP: usize = 256;
const NO_CAP: u64 = u64::MAX;

pub struct Writer {
    /// `None` only while dropping.
    running: Option<(Sender<Job>, JoinHandle<()>)>,
    shared: Arc<Shared>,
}

struct Shared {
    worker: Mutex<Worker>,
    cap: AtomicU64,
    /// The commits that are queued or being made.
    under_way: AtomicUsize,
    pace: Pace,
}

struct Job {
    writes: Vec<Write>,
    reply: oneshot::Sender<Result<Committed, StoreError>>,
}

impl Writer {
    pub fn start(db: Connection) -> Result<Self, StoreError> {
        let (queue, jobs) = mpsc::channel();
        let shared = Arc::new(Shared {
            worker: Mutex::new(Worker { db, cap_in_force: NO_CAP }),
            cap: AtomicU64::new(NO_CAP),
            under_way: AtomicUsize::new(0),
            pace: Pace::default(),
        });
        let own = Arc::clone(&shared);
        let thread = std::thread::Builder::new().name("store-writer".into()).spawn(move || own.serve(&jobs));
        let thread = thread.map_err(|error| StoreError::Failed(format!("its writer cannot start: {error}")))?;
        Ok(Self { running: Some((queue, thread)), shared })
    }

    pub fn cap_size(&self, bytes: Option<u64>) {
        self.shared.cap.store(bytes.unwrap_or(NO_CAP), Ordering::Release);
    }

    /// Once queued, the commit goes ahead whether or not anyone still waits for it.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        let (reply, outcome) = oneshot::channel();
        let job = Job { writes, reply };
        if self.shared.under_way.fetch_add(1, Ordering::SeqCst) > 0 {
            self.shared.pace.reset();
        }
        // With one async thread, a commit made on it would never have company, however busy the server.
        if self.shared.pace.is_quick() && Handle::try_current().is_ok_and(|it| it.metrics().num_workers() > 1) {
            self.shared.settle(vec![job]);
        } else if let Some((queue, _)) = &self.running {
            // A job that cannot be queued is dropped with its sender, which the receiver reports.
            let _ = queue.send(job);
        }
        outcome.await.unwrap_or_else(|_| Err(StoreError::writer_stopped()))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.running.take() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn serve(&self, jobs: &Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            self.settle(std::iter::once(first).chain(jobs.try_iter()).take(LARGEST_GROUP).collect());
        }
    }

    fn settle(&self, group: Vec<Job>) {
        let mut worker = self.worker.lock();
        let outcomes = self.pace.time(|| worker.commit(&group, self.cap.load(Ordering::Acquire)));
        let outcomes = outcomes.unwrap_or_else(|error| {
            if !matches!(error, StoreError::Conflict(_)) {
                tracing::warn!(%error, commits = group.len(), "a group of commits failed");
            }
            // This fails, harmlessly, where SQLite has rolled back by itself.
            let _ = worker.run("ROLLBACK");
            // Even a conflict is withdrawn, since it may have been with a write that is now undone.
            vec![Err(error); group.len()]
        });
        drop(worker);
        self.under_way.fetch_sub(group.len(), Ordering::SeqCst);
        for (job, outcome) in group.into_iter().zip(outcomes) {
            let _ = job.reply.send(outcome.map(acknowledge));
        }
    }
}

struct Worker {
    db: Connection,
    cap_in_force: u64,
}

impl Worker {
    /// One transaction, with a savepoint for each caller if there are several.
    fn commit(&mut self, group: &[Job], cap: u64) -> Result<Vec<Result<Applied, StoreError>>, StoreError> {
        self.enforce_cap(cap)?;
        self.run("BEGIN IMMEDIATE")?;
        let outcomes = match group {
            [only] => vec![Ok(apply(&self.db, &only.writes)?)],
            several => several.iter().map(|job| self.apply_apart(job)).collect::<Result<_, _>>()?,
        };
        self.run("COMMIT")?;
        Ok(outcomes)
    }

    /// The outer error is the whole transaction's.
    fn apply_apart(&self, job: &Job) -> Result<Result<Applied, StoreError>, StoreError> {
        self.run("SAVEPOINT caller")?;
        let outcome = apply(&self.db, &job.writes);
        if let Err(error) = &outcome {
            // A full disk or an I/O error can end the whole transaction.
            if self.db.is_autocommit() {
                return Err(error.clone());
            }
            self.run("ROLLBACK TO caller")?;
        }
        self.run("RELEASE caller")?;
        Ok(outcome)
    }

    fn enforce_cap(&mut self, cap: u64) -> rusqlite::Result<()> {
        if cap != self.cap_in_force {
            let page: i64 = self.db.query_row("PRAGMA page_size", [], |row| row.get(0))?;
            self.db.pragma_update(None, "max_page_count", (int(cap) / page).max(1))?;
            self.cap_in_force = cap;
        }
        Ok(())
    }

    fn run(&self, sql: &str) -> rusqlite::Result<()> {
        self.db.prepare_cached(sql)?.execute([]).map(drop)
    }
}

#[expect(clippy::disallowed_methods, reason = "called only once the transaction is on disk")]
fn acknowledge(applied: Applied) -> Committed {
    let receipts = applied.appended.into_iter().map(|(run, seq)| Receipt::issue(run, seq)).collect();
    Committed { receipts, event_seqs: applied.event_seqs }
}
