//! The one task of a process that writes. Whatever queued up during one commit shares the next.
//!
//! A group takes two round trips: one to lock and read what it depends on, and one to write and commit. The writers of
//! all processes take the same lock. The audit chain needs that, and it makes numbers visible in their order.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use deadpool_postgres::ClientWrapper;
use sayso_machine::permit::Receipt;
use tokio::sync::{mpsc, oneshot};

use super::changes::Changes;
use super::facts::Subjects;
use super::server::{Server, check_format, in_time};
use super::wire::{Statement, pipeline};
use crate::audit::{GENESIS, Hash};
use crate::conflict::Fact;
use crate::sql::{Query, Row, values};
use crate::{Committed, StoreError, Write};

/// Bounds how long the lock is held.
const LARGEST_GROUP: usize = 256;
/// How long to try to learn what became of a commit whose answer was lost. It covers a restart of the server.
const OUTCOME_TIMEOUT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(100);

const LOCK: &str = "SELECT format FROM store FOR UPDATE";
const CHAIN: &str = "SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1";
const SIGN: &str = "INSERT INTO writers VALUES (?1, ?2, now()) ON CONFLICT (id) DO UPDATE SET serial = ?2, at = now()";
const TIDY: &str = "DELETE FROM writers WHERE at < now() - interval '30 days'";

pub struct Writer(mpsc::UnboundedSender<Job>);

struct Job {
    writes: Vec<Write>,
    reply: oneshot::Sender<Result<Committed, StoreError>>,
}

/// For each commit of a group, how the subject of each write stands after it, or its conflict.
type Verdicts = Vec<Result<Vec<Fact>, StoreError>>;

impl Writer {
    pub fn start(server: Server, client: ClientWrapper) -> Self {
        let (queue, jobs) = mpsc::unbounded_channel();
        tokio::spawn(Worker { server, client: Some(client), id: random_id(), serial: 0 }.serve(jobs));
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
    /// Counts the transactions that this writer has tried to commit.
    serial: i64,
}

impl Worker {
    async fn serve(mut self, mut jobs: mpsc::UnboundedReceiver<Job>) {
        let mut group = Vec::new();
        while jobs.recv_many(&mut group, LARGEST_GROUP).await > 0 {
            let verdicts = self.commit(&group).await;
            if let Err(error) = &verdicts {
                tracing::warn!(%error, commits = group.len(), "a group of commits failed");
            }
            // One commit that the server rejects must not take the others with it.
            if matches!(verdicts, Err(StoreError::Failed(_))) && group.len() > 1 {
                for job in std::mem::take(&mut group) {
                    let alone = vec![job];
                    let verdicts = self.commit(&alone).await;
                    answer(alone, verdicts);
                }
            } else {
                answer(std::mem::take(&mut group), verdicts);
            }
        }
    }

    /// A connection may have broken long before it is used, so the first failure to reach the server is not final.
    async fn commit(&mut self, group: &[Job]) -> Result<Verdicts, StoreError> {
        let was_connected = self.client.is_some();
        match self.attempt(group).await {
            Err(StoreError::Unavailable(_)) if was_connected => self.attempt(group).await,
            verdicts => verdicts,
        }
    }

    async fn attempt(&mut self, group: &[Job]) -> Result<Verdicts, StoreError> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.server.session().await?,
        };
        let subjects = Subjects::of(group.iter().flat_map(|job| &job.writes));
        let mut found = locked(&client, vec![Statement::plain(CHAIN), subjects.look_up()]).await?;
        let mut facts = subjects.facts(found.pop().unwrap_or_default())?;
        let mut changes = Changes::after(chain_end(found.pop().unwrap_or_default())?);
        let mut verdicts = Vec::new();
        for job in group {
            let verdict = facts.judge(&job.writes);
            job.writes.iter().zip(verdict.iter().flatten()).for_each(|(write, fact)| changes.add(write, *fact));
            verdicts.push(verdict);
        }

        self.serial += 1;
        let mut statements = changes.statements();
        statements.extend((self.serial == 1).then(|| Statement::plain(TIDY)));
        statements.extend([Query::new(SIGN, values![self.id, self.serial]).into(), Statement::plain("COMMIT")]);
        match in_time(pipeline(&client, &statements)).await {
            Ok(_) => self.client = Some(client),
            Err(StoreError::Unavailable(why)) => {
                drop(client);
                self.inquire(why).await?;
            }
            Err(rejected) => return Err(rejected),
        }
        Ok(verdicts)
    }

    /// Succeeds if the transaction that was cut off committed. It held the lock, so it has ended once the lock is had.
    /// Its id could not tell: after a crash, the server may give the same id to another.
    async fn inquire(&mut self, why: String) -> Result<(), StoreError> {
        let began = Instant::now();
        while began.elapsed() < OUTCOME_TIMEOUT {
            match self.has_signed().await {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(StoreError::Unavailable(why)),
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
        Err(StoreError::InDoubt(why))
    }

    async fn has_signed(&mut self) -> Result<bool, StoreError> {
        let client = self.server.session().await?;
        let signed = Query::new("SELECT id FROM writers WHERE id = ?1 AND serial = ?2", values![self.id, self.serial]);
        let mut found = locked(&client, vec![Statement::plain("COMMIT"), signed.into()]).await?;
        self.client = Some(client);
        Ok(found.pop().is_some_and(|rows| !rows.is_empty()))
    }
}

/// Begins a transaction, takes the writers' lock and runs `statements`, whose rows end the result.
async fn locked(client: &ClientWrapper, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>, StoreError> {
    let all: Vec<_> = ["BEGIN", LOCK].map(Statement::plain).into_iter().chain(statements).collect();
    let mut found = in_time(pipeline(client, &all)).await?;
    // A newer replica may have migrated the store since this one opened it.
    let store = found.get_mut(1).and_then(Vec::pop);
    check_format(store.ok_or_else(|| StoreError::Failed("its table `store` is empty".into()))?.take()?)?;
    Ok(found)
}

fn chain_end(mut rows: Vec<Row>) -> Result<(u64, Hash), StoreError> {
    let Some(mut last) = rows.pop() else { return Ok((0, GENESIS)) };
    let (seq, hash) = (last.take()?, last.take::<Vec<u8>>()?.try_into());
    Ok((seq, hash.map_err(|_| StoreError::Failed("the last audit entry is damaged".into()))?))
}

fn answer(group: Vec<Job>, verdicts: Result<Verdicts, StoreError>) {
    // Even a conflict is withdrawn, since it may have been with a write that is now undone.
    let verdicts = verdicts.unwrap_or_else(|error| vec![Err(error); group.len()]);
    for (job, verdict) in group.into_iter().zip(verdicts) {
        let _ = job.reply.send(verdict.map(|facts| acknowledge(job.writes, facts)));
    }
}

#[expect(clippy::disallowed_methods, reason = "called only once the transaction has committed")]
fn acknowledge(writes: Vec<Write>, facts: Vec<Fact>) -> Committed {
    let mut committed = Committed::default();
    for (write, fact) in writes.into_iter().zip(facts) {
        match write {
            Write::Append { run, .. } => committed.receipts.push(Receipt::issue(run, fact.seq.cast_unsigned())),
            Write::Event { .. } => committed.event_seqs.push(fact.number.cast_unsigned()),
            _ => {}
        }
    }
    committed
}
