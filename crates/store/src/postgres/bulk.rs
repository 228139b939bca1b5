//! Moves every row between a PostgreSQL store and a SQLite file, in one transaction on each side.

use std::path::Path;

use deadpool_postgres::ClientWrapper;
use rusqlite::{Connection, params_from_iter};
use tokio_postgres::error::SqlState;

use super::sealer::Tail;
use super::server::{IN_USE, Server};
use super::tables::{self, Table};
use super::wire::{self, pipeline};
use crate::sql::{Value, values};
use crate::{SETTINGS_ACTIONS, StoreError, sqlite};

/// A statement carries rows until either is reached.
const MOST_ROWS: usize = 2000;
const MOST_BYTES: usize = 4 << 20;
/// The other side of a transfer may be a slow disk.
const UNHURRIED: &str = "SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL statement_timeout = 0";

/// An open transaction on the whole store. Dropping it undoes what it wrote.
pub struct Whole {
    client: ClientWrapper,
    server: Server,
}

impl Whole {
    /// Sees the store as it is now, while others go on writing.
    pub async fn snapshot(url: &str) -> Result<Self, StoreError> {
        let server = Server::at(url)?;
        let client = server.prepared().await?;
        client.batch_execute(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {UNHURRIED}")).await?;
        Ok(Self { client, server })
    }

    /// Is refused while any other process has the store open, and keeps them out until it ends.
    pub async fn alone(url: &str) -> Result<Self, StoreError> {
        let server = Server::at(url)?;
        let client = server.prepared().await?;
        let begin =
            format!("BEGIN; {UNHURRIED}; SET LOCAL lock_timeout = '3s'; SELECT pg_advisory_xact_lock({IN_USE})");
        match client.batch_execute(&begin).await {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                Err(server.refuse("is in use by another Sayso; stop every replica first"))
            }
            begun => Ok(begun.map(|()| Self { client, server })?),
        }
    }

    pub fn place(&self) -> &str {
        &self.server.place
    }

    pub fn refuse(&self, why: &str) -> StoreError {
        self.server.refuse(why)
    }

    pub async fn is_empty(&self) -> Result<bool, StoreError> {
        let sql = format!("{} AND NOT EXISTS (SELECT FROM unsealed WHERE action <> ALL ($1))", tables::is_empty());
        Ok(self.client.query_one(&sql, &[&SETTINGS_ACTIONS.as_slice()]).await?.try_get(0)?)
    }

    /// The id of the retired SQLite store that this is the copy of, or of the restore that filled it.
    pub async fn copied_from(&self) -> Result<Option<i64>, StoreError> {
        Ok(self.client.query_one("SELECT copied_from FROM store", &[]).await?.try_get(0)?)
    }

    pub async fn commit(self, copied_from: Option<i64>) -> Result<(), StoreError> {
        self.client.execute("UPDATE store SET copied_from = $1", &[&copied_from]).await?;
        Ok(self.client.batch_execute("COMMIT").await?)
    }

    /// Writes every row to a new SQLite store at `to`, in which every audit entry is sealed.
    pub async fn download(&self, to: &Path) -> Result<(), StoreError> {
        let db = sqlite::open::for_writing(to)?;
        db.execute_batch("BEGIN")?;
        for table @ Table { name, .. } in tables::ALL {
            let names = table.names();
            self.client.batch_execute(&format!("DECLARE everything CURSOR FOR SELECT {names} FROM {name}")).await?;
            let marks = vec!["?"; names.split(',').count()].join(", ");
            let mut insert = db.prepare(&format!("INSERT INTO {name} ({names}) VALUES ({marks})"))?;
            loop {
                let rows = self.client.query("FETCH 500 FROM everything", &[]).await?;
                if rows.is_empty() {
                    break;
                }
                for row in &rows {
                    insert.execute(params_from_iter(wire::row(row)?.0))?;
                }
            }
            self.client.batch_execute("CLOSE everything").await?;
        }
        let tail = Tail::of(pipeline(&self.client, &Tail::queries(usize::MAX)).await?)?;
        for (seq, (id, hash)) in (tail.after + 1..).zip(tail.links) {
            let sql = "SELECT principal, at, action, run, payload_hash, payload FROM unsealed WHERE id = $1";
            let entry = wire::row(&self.client.query_one(sql, &[&id]).await?)?.0;
            let sql = "INSERT INTO audit (seq, hash, principal, at, action, run, payload_hash, payload)
                       VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
            db.execute(sql, params_from_iter(values![seq, hash].into_iter().chain(entry)))?;
        }
        Ok(db.execute_batch("COMMIT")?)
    }

    /// Replaces every row with those of `db`, which nothing else may be writing.
    pub async fn upload(&self, db: &Connection) -> Result<(), StoreError> {
        let all = tables::ALL.map(|table| table.name).join(", ");
        self.client
            .batch_execute(&format!("TRUNCATE shelves, unsealed, replicas, locks, turns, letters, {all}"))
            .await?;
        for table in tables::ALL {
            let mut select = db.prepare(&format!("SELECT {} FROM {}", table.names(), table.name))?;
            let mut rows = select.query_map([], sqlite::wire::row)?.peekable();
            while rows.peek().is_some() {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                while let Some(row) = rows.next_if(|_| batch.len() < MOST_ROWS && bytes < MOST_BYTES) {
                    let row: Vec<_> = row?.0.collect();
                    bytes +=
                        row.iter().map(|it| if let Value::Text(text) = it { text.len() } else { 8 }).sum::<usize>();
                    batch.push(row);
                }
                pipeline(&self.client, &[table.insert(batch)]).await?;
            }
        }
        Ok(self.client.batch_execute(&format!("SELECT resume_numbering(); ANALYZE shelves, {all}")).await?)
    }
}
