//! The store in a PostgreSQL database that several processes share. Each has a writer that commits in groups, a sealer
//! of the audit chain, a pool of connections and a listener.

mod address;
mod bulk;
mod changes;
mod coordinator;
mod listener;
mod pool;
mod sealer;
mod server;
pub mod tables;
mod tls;
mod wire;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::task::AbortHandle;

pub use self::bulk::Whole;
pub use self::coordinator::{Coordinator, FAILED_OVER, ReplicaRow, Turn};
use self::listener::Listener;
use self::pool::Pool;
use self::server::Server;
use self::writer::Writer;
pub use self::writer::random_id;
use crate::sql::{Database, Dialect, Query, Row};
use crate::{Committed, StoreError, Write};

pub struct PostgresStore {
    writer: Writer,
    coordinator: Coordinator,
    sealer: AbortHandle,
}

impl PostgresStore {
    /// Opens the store at `url`, creating its tables or bringing their format up to date. `${VAR}` is filled in.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        let server = Server::at(url)?;
        let (client, pool, has_committed) = (server.prepared().await?, Pool::new(&server)?, Arc::default());
        client.batch_execute("SELECT notice_failover()").await?;
        Ok(Self {
            writer: Writer::start(server.clone(), client, Arc::clone(&has_committed)),
            sealer: tokio::spawn(sealer::seal_after_commits(pool.clone(), has_committed)).abort_handle(),
            coordinator: Coordinator { pool, listener: Arc::new(Listener::new(server)) },
        })
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        self.sealer.abort();
    }
}

#[async_trait]
impl Database for PostgresStore {
    const DIALECT: Dialect = Dialect::Postgres;

    async fn write(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        self.writer.commit(writes).await
    }

    async fn read(&self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>, StoreError> {
        self.coordinator.pool.read(queries).await
    }

    fn shared_through(&self) -> Option<&Coordinator> {
        Some(&self.coordinator)
    }
}
