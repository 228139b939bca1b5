//! What replicas ask of the database that they share: leases, locks, due work, turns and letters. Each is one statement,
//! on the database's clock.

use std::sync::Arc;

use sayso_machine::id::{ConversationId, RunId};
use tokio::sync::broadcast;

use super::listener::Listener;
use super::pool::Pool;
use super::wire::Statement;
use crate::sql::{Cell, Query, Row, Value, values};
use crate::{Hint, Millis, StoreError};

/// The lease of a run, or the principal of a plan or a due schedule, when a failover may have lost
/// what was done about it.
pub const FAILED_OVER: &str = "failed over";

#[derive(Clone)]
pub struct Coordinator {
    pub(super) pool: Pool,
    pub(super) listener: Arc<Listener>,
}

pub struct ReplicaRow {
    pub id: String,
    pub until: Millis,
    pub is_overdue: bool,
    pub body: String,
}

impl Coordinator {
    async fn rows(&self, sql: &str, values: impl Into<Vec<Value>>) -> Result<Vec<Row>, StoreError> {
        Ok(self.pool.run(&[Query::new(sql, values).into()]).await?.pop().unwrap_or_default())
    }

    async fn column<T: Cell>(&self, sql: &str, values: impl Into<Vec<Value>>) -> Result<Vec<T>, StoreError> {
        self.rows(sql, values).await?.into_iter().map(|mut row| row.take()).collect()
    }

    async fn finds(&self, sql: &str, values: impl Into<Vec<Value>>) -> Result<bool, StoreError> {
        Ok(!self.rows(sql, values).await?.is_empty())
    }

    /// The hints that any process commits from now on, this one included.
    pub fn hints(&self) -> broadcast::Receiver<Hint> {
        self.listener.subscribe()
    }

    /// A hint that belongs to no commit.
    pub async fn notify(&self, hint: &str) -> Result<(), StoreError> {
        self.rows("SELECT pg_notify('sayso', ?1)", values![hint]).await.map(drop)
    }

    /// Begins a lease under an id that was never used.
    pub async fn join(&self, id: &str, length: Millis, body: &str) -> Result<(), StoreError> {
        let sql = "INSERT INTO replicas VALUES (?1, millis() + ?2, ?3) ON CONFLICT DO NOTHING";
        self.rows(sql, values![id, length, body]).await.map(drop)
    }

    /// False once the lease has been ended. It also notes how the database's standbys stand.
    pub async fn renew(&self, id: &str, length: Millis, body: &str) -> Result<bool, StoreError> {
        let sql = "UPDATE replicas SET until = millis() + ?2, body = ?3 WHERE id = ?1 RETURNING id";
        let both = [Statement::plain("SELECT notice_failover()"), Query::new(sql, values![id, length, body]).into()];
        Ok(self.pool.run(&both).await?.pop().is_some_and(|rows| !rows.is_empty()))
    }

    /// Ends a lease, and frees its locks.
    pub async fn leave(&self, id: &str) -> Result<(), StoreError> {
        self.rows("DELETE FROM replicas WHERE id = ?1", values![id]).await.map(drop)
    }

    /// The same for each lease that has run out. Gives their ids.
    pub async fn end_overdue(&self) -> Result<Vec<String>, StoreError> {
        self.column("DELETE FROM replicas WHERE until < millis() RETURNING id", []).await
    }

    pub async fn replicas(&self) -> Result<Vec<ReplicaRow>, StoreError> {
        let rows = self.rows("SELECT id, until, millis(), body FROM replicas", []).await?;
        let replica = |mut row: Row| {
            let (id, until) = (row.take()?, row.take()?);
            Ok(ReplicaRow { id, until, is_overdue: until < row.take()?, body: row.take()? })
        };
        rows.into_iter().map(replica).collect()
    }

    pub async fn is_alive(&self, id: &str) -> Result<bool, StoreError> {
        self.finds("SELECT FROM replicas WHERE id = ?1", values![id]).await
    }

    /// False if another replica has the lock, or this one's lease has been ended.
    pub async fn lock(&self, name: &str, replica: &str, token: &str) -> Result<bool, StoreError> {
        let sql = "INSERT INTO locks SELECT ?1, id, ?3 FROM replicas WHERE id = ?2 FOR KEY SHARE
                   ON CONFLICT (name) DO UPDATE SET token = ?3 WHERE locks.replica = ?2 RETURNING name";
        self.finds(sql, values![name, replica, token]).await
    }

    /// False if it is no longer held with this token.
    pub async fn unlock(&self, name: &str, token: &str) -> Result<bool, StoreError> {
        self.finds("DELETE FROM locks WHERE name = ?1 AND token = ?2 RETURNING name", values![name, token]).await
    }

    pub async fn is_locked(&self, name: &str) -> Result<bool, StoreError> {
        self.finds("SELECT FROM locks WHERE name = ?1", values![name]).await
    }

    /// Takes runs that are due `now`, which no other replica then gets `until` later. The next append sets the real time.
    pub async fn claim_due(&self, now: Millis, until: Millis, limit: usize) -> Result<Vec<RunId>, StoreError> {
        let sql = "UPDATE runs SET wake_at = ?2 WHERE number = ANY (ARRAY (
                       SELECT number FROM runs WHERE wake_at <= ?1 ORDER BY wake_at LIMIT ?3 FOR NO KEY UPDATE SKIP LOCKED
                   )) RETURNING id";
        self.column(sql, values![now, until, limit]).await
    }

    /// Notes a turn that moves a run, or its end. Times are in microseconds.
    pub async fn note_turn(&self, turn: &Turn, ended: Option<i64>) -> Result<(), StoreError> {
        let sql = "INSERT INTO turns VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (conversation, id) DO UPDATE SET ended = coalesce(turns.ended, ?5)";
        self.rows(sql, values![&turn.conversation, &turn.id, &turn.replica, turn.since, ended]).await.map(drop)
    }

    /// When the earliest of the turns began that were still going on `at` this time.
    pub async fn earliest_turn(&self, of: &ConversationId, at: i64) -> Result<Option<i64>, StoreError> {
        let sql = "SELECT min(since) FROM turns
                   WHERE conversation = ?1 AND coalesce(?2 < ended, replica IN (SELECT id FROM replicas))";
        Ok(self.column(sql, values![of, at]).await?.pop().flatten())
    }

    pub async fn send_letter(&self, id: &str, body: &str) -> Result<(), StoreError> {
        let sql = "INSERT INTO letters VALUES (?1, millis(), ?2) ON CONFLICT DO NOTHING";
        self.rows(sql, values![id, body]).await.map(drop)
    }

    /// Those of the last minute, each with its id.
    pub async fn letters(&self) -> Result<Vec<(String, String)>, StoreError> {
        let rows = self.rows("SELECT id, body FROM letters WHERE at > millis() - 60000 ORDER BY id", []).await?;
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }

    /// Removes the letters and turns that are a minute old, and what writers left long ago.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        let all = [
            "DELETE FROM letters WHERE at < millis() - 60000",
            "DELETE FROM turns WHERE coalesce(ended / 1000 < millis() - 60000, replica NOT IN (SELECT id FROM replicas))",
            "DELETE FROM writers WHERE at < now() - interval '1 day'",
        ];
        self.pool.run(&all.map(Statement::plain)).await.map(drop)
    }

    /// How many audit entries have committed, and are not in the chain yet.
    pub async fn unsealed(&self) -> Result<u64, StoreError> {
        Ok(self.column("SELECT count(*) FROM unsealed", []).await?.pop().unwrap_or(0))
    }

    pub async fn seal(&self) -> Result<(), StoreError> {
        super::sealer::seal(&self.pool).await
    }
}

#[derive(Clone)]
pub struct Turn {
    pub conversation: ConversationId,
    pub id: String,
    pub replica: String,
    pub since: i64,
}
