//! The one task of a process that commits. Whatever queued up during one commit shares the next.
//!
//! A group is one statement, so a process that is frozen or cut off holds no lock. The database keeps the answer to each
//! writer's last group, so one whose answer was lost is simply sent again.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::ClientWrapper;
use sayso_machine::permit::Receipt;
use tokio::sync::{Notify, mpsc, oneshot};

use super::changes::Changes;
use super::server::{Server, in_time};
use super::wire::{Statement, pipeline, unnest};
use crate::conflict::{self, subject};
use crate::sql::{Query, Row, values};
use crate::{Committed, Expect, StoreError, Write};

/// Bounds how long its rows are locked.
const LARGEST_GROUP: usize = 256;
/// How long to try to learn what became of a commit whose answer was lost. It covers a restart of the server.
const OUTCOME_TIMEOUT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(100);
/// How often a group is sent when other writers keep making a row that it makes.
const MOST_RACES: u32 = 5;

pub struct Writer(mpsc::UnboundedSender<Job>);

struct Job {
    writes: Vec<Write>,
    reply: oneshot::Sender<Result<Committed, StoreError>>,
}

enum Outcome {
    /// With the number of each event.
    Done(Vec<u64>),
    /// Nothing was written, because of the writes at these places.
    Conflicts(Vec<usize>),
}

impl Writer {
    /// `has_committed` is told of each group.
    pub fn start(server: Server, client: ClientWrapper, has_committed: Arc<Notify>) -> Self {
        let (queue, jobs) = mpsc::unbounded_channel();
        tokio::spawn(Worker { server, client: Some(client), id: random_id(), serial: 0, has_committed }.serve(jobs));
        Self(queue)
    }

    /// Once queued, the commit goes ahead whether or not anyone still waits for it.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        let (reply, outcome) = oneshot::channel();
        // A job that cannot be queued is dropped with its sender, which the receiver reports.
        let _ = self.0.send(Job { writes, reply });
        outcome.await.unwrap_or_else(|_| Err(StoreError::writer_stopped()))
    }
}

pub fn random_id() -> i64 {
    RandomState::new().hash_one(std::process::id()).cast_signed()
}

struct Worker {
    server: Server,
    /// `None` after any failure, since closing the connection is the sure way to end its transaction.
    client: Option<ClientWrapper>,
    id: i64,
    /// Counts the groups that this writer has sent.
    serial: i64,
    has_committed: Arc<Notify>,
}

impl Worker {
    async fn serve(mut self, mut jobs: mpsc::UnboundedReceiver<Job>) {
        let mut waiting = VecDeque::new();
        loop {
            if waiting.is_empty() {
                let Some(first) = jobs.recv().await else { return };
                waiting.push_back(first);
            }
            waiting.extend(std::iter::from_fn(|| jobs.try_recv().ok()));
            let mut group = waiting.drain(..group_size(&waiting)).collect();
            match self.commit(&mut group).await {
                Ok(()) => {}
                // One commit that the server rejects must not take the others with it.
                Err(StoreError::Failed(_)) if group.len() > 1 => {
                    for job in group {
                        let mut alone = vec![job];
                        self.commit(&mut alone).await.unwrap_or_else(|error| fail(alone, &error));
                    }
                }
                // Those that wait would each take as long to learn the same.
                Err(error @ (StoreError::Unavailable(_) | StoreError::InDoubt(_))) => {
                    fail(group, &error);
                    waiting.extend(std::iter::from_fn(|| jobs.try_recv().ok()));
                    let unsent =
                        StoreError::Unavailable(format!("PostgreSQL at {} does not answer", self.server.place));
                    fail(
                        waiting.drain(..).collect(),
                        if let StoreError::InDoubt(_) = error { &unsent } else { &error },
                    );
                }
                Err(error) => fail(group, &error),
            }
        }
    }

    /// Answers the jobs that conflict, and commits the rest. On a failure, those that have no answer are left.
    async fn commit(&mut self, group: &mut Vec<Job>) -> Result<(), StoreError> {
        let mut races = 0;
        while !group.is_empty() {
            match self.attempt(group).await {
                Ok(Outcome::Done(seqs)) => {
                    let mut seqs = seqs.into_iter();
                    group.drain(..).for_each(|job| drop(job.reply.send(Ok(acknowledge(job.writes, &mut seqs)))));
                    self.has_committed.notify_one();
                }
                Ok(Outcome::Conflicts(places)) => {
                    let mut first = 0;
                    for job in std::mem::take(group) {
                        let lost = places.iter().find_map(|place| job.writes.get(place.checked_sub(first)?));
                        first += job.writes.len();
                        match lost.and_then(conflict::of) {
                            Some(conflict) => drop(job.reply.send(Err(conflict))),
                            None => group.push(job),
                        }
                    }
                }
                Err(StoreError::Conflict(_)) if races < MOST_RACES => races += 1,
                Err(StoreError::Conflict(why)) => return Err(StoreError::Failed(why)),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn attempt(&mut self, group: &[Job]) -> Result<Outcome, StoreError> {
        let mut changes = Changes::default();
        for (place, write) in group.iter().flat_map(|job| &job.writes).enumerate() {
            if changes.add(place, write).is_err() {
                return Ok(Outcome::Conflicts(vec![place]));
            }
        }
        self.serial += 1;
        let removals: Vec<_> = changes.removals.drain(..).map(Statement::from).collect();
        // `NOTIFY` holds a lock of the whole server through its commit, so it has one of its own, which flushes nothing.
        let mut notify = Statement::from(Query::new("", values![self.id]));
        let hints = unnest(&mut notify, ["text"], std::mem::take(&mut changes.hints));
        notify.sql = format!(
            "SELECT pg_notify('sayso', hint) FROM writers, {hints} AS hint WHERE id = $1 AND conflicts IS NULL"
        );
        let statements = [changes.statement(self.id, self.serial), notify];

        let mut doubted_since = None::<Instant>;
        loop {
            let client = match self.client.take().filter(|client| !client.is_closed()) {
                Some(client) => Ok(client),
                None => self.server.session().await,
            };
            let failure = match client {
                Ok(client) => match in_time(send(&client, &statements, &removals)).await {
                    Ok(outcome) => {
                        self.client = Some(client);
                        return Ok(outcome);
                    }
                    Err(StoreError::Unavailable(why)) => why,
                    Err(rejected) => return Err(rejected),
                },
                Err(unsent) if doubted_since.is_none() => return Err(unsent),
                Err(unsent) => unsent.to_string(),
            };
            match doubted_since {
                None => doubted_since = Some(Instant::now()),
                Some(since) if since.elapsed() > OUTCOME_TIMEOUT => return Err(StoreError::InDoubt(failure)),
                Some(_) => tokio::time::sleep(PAUSE).await,
            }
        }
    }
}

async fn send(client: &ClientWrapper, both: &[Statement; 2], removals: &[Statement]) -> Result<Outcome, StoreError> {
    if removals.is_empty() {
        return outcome(pipeline(client, both).await?);
    }
    // These are the statements that SQLite runs too. They lock only what is old.
    client.batch_execute("BEGIN").await?;
    let outcome = outcome(pipeline(client, &both[..1]).await?)?;
    if let Outcome::Done(_) = outcome {
        pipeline(client, removals).await?;
    }
    client.batch_execute("COMMIT").await?;
    pipeline(client, &both[1..]).await.map(|_| outcome)
}

fn outcome(answers: Vec<Vec<Row>>) -> Result<Outcome, StoreError> {
    let (mut places, mut seqs) = (Vec::new(), Vec::new());
    for mut row in answers.into_iter().take(1).flatten() {
        places.extend(row.take::<Option<usize>>()?);
        seqs.extend(row.take::<Option<u64>>()?);
    }
    Ok(if places.is_empty() { Outcome::Done(seqs) } else { Outcome::Conflicts(places) })
}

/// How many of the first jobs can share a commit. None of them expects something of a row that an earlier one changes,
/// so each conflict is with what is stored. One that removes things goes alone.
fn group_size(waiting: &VecDeque<Job>) -> usize {
    let mut changed = HashSet::new();
    for (count, job) in waiting.iter().enumerate() {
        let clashes = job.writes.iter().any(|write| match write {
            Write::Forget(_) => true,
            Write::Put { expect: Expect::Any, .. } | Write::Delete { expect: Expect::Any, .. } => false,
            Write::Event { .. } => false,
            _ => subject(write).is_some_and(|it| changed.contains(&it)),
        });
        if clashes || count == LARGEST_GROUP {
            return count.max(1);
        }
        changed.extend(job.writes.iter().filter_map(subject));
    }
    waiting.len()
}

fn fail(group: Vec<Job>, error: &StoreError) {
    if !group.is_empty() {
        tracing::warn!(%error, commits = group.len(), "a group of commits failed");
    }
    group.into_iter().for_each(|job| drop(job.reply.send(Err(error.clone()))));
}

#[expect(clippy::disallowed_methods, reason = "called only once the transaction has committed")]
fn acknowledge(writes: Vec<Write>, event_seqs: &mut impl Iterator<Item = u64>) -> Committed {
    let mut committed = Committed::default();
    for write in writes {
        match write {
            Write::Append { run, expected_seq, records, .. } => {
                committed.receipts.push(Receipt::issue(run, expected_seq + records.len() as u64));
            }
            Write::Event { .. } => committed.event_seqs.extend(event_seqs.next()),
            _ => {}
        }
    }
    committed
}
