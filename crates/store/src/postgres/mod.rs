//! The store in a PostgreSQL database that several processes share. Each has a writer that commits in groups, a pool
//! of connections that read, and a listener.

mod address;
mod bulk;
mod changes;
mod facts;
mod listener;
mod server;
pub mod tables;
mod tls;
mod wire;
mod writer;

use std::sync::OnceLock;

use async_trait::async_trait;
use deadpool_postgres::{Manager, ManagerConfig, Object, Pool, PoolError, QueueMode};
use tokio::sync::broadcast;
use tokio::task::AbortHandle;

pub use self::bulk::Whole;
use self::server::{Server, in_time};
use self::wire::{Statement, pipeline};
use self::writer::Writer;
pub use self::writer::random_id;
use crate::sql::{Database, Dialect, Query, Row, all};
use crate::{Committed, Hint, Millis, StoreError, Write};

const READERS: usize = 8;
const HINT_BACKLOG: usize = 4096;

pub struct PostgresStore {
    server: Server,
    writer: Writer,
    readers: Pool,
    hints: broadcast::Sender<Hint>,
    /// Started when someone first wants hints.
    listener: OnceLock<AbortHandle>,
}

impl PostgresStore {
    /// Opens the store at `url`, creating its tables or bringing their format up to date. `${VAR}` is filled in.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        let server = Server::at(url)?;
        let writer = Writer::start(server.clone(), server.prepared().await?);
        let manager = Manager::from_connect(server.config.clone(), server.clone(), ManagerConfig::default());
        let readers = Pool::builder(manager).max_size(READERS).queue_mode(QueueMode::Lifo).build();
        let readers = readers.map_err(|error| StoreError::Failed(error.to_string()))?;
        Ok(Self { server, writer, readers, hints: broadcast::Sender::new(HINT_BACKLOG), listener: OnceLock::new() })
    }

    async fn reader(&self) -> Result<Object, StoreError> {
        self.readers.get().await.map_err(|error| match error {
            PoolError::Backend(error) => self.server.unreachable(&error),
            other => StoreError::Unavailable(other.to_string()),
        })
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        self.listener.get().into_iter().for_each(AbortHandle::abort);
    }
}

#[async_trait]
impl Database for PostgresStore {
    const DIALECT: Dialect = Dialect::Postgres;

    async fn write(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        self.writer.commit(writes).await
    }

    async fn read(&self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>, StoreError> {
        let statements: Vec<_> = queries.into_iter().map(Statement::from).collect();
        let mut may_retry = true;
        loop {
            let client = in_time(self.reader()).await?;
            let found = in_time(pipeline(&client, &statements)).await;
            if !matches!(found, Err(StoreError::Unavailable(_))) {
                return found;
            }
            // What broke one connection has most likely broken the idle ones too.
            drop(Object::take(client));
            drop(self.readers.retain(|_, _| false));
            if !std::mem::take(&mut may_retry) {
                return found;
            }
        }
    }

    async fn clock(&self) -> Result<Millis, StoreError> {
        let query = Query::new("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::int8", []);
        Ok(all(self, query, |mut row| row.take()).await?.pop().unwrap_or_default())
    }

    fn listen(&self) -> broadcast::Receiver<Hint> {
        let hints = self.hints.subscribe();
        let start = || tokio::spawn(listener::listen(self.server.clone(), self.hints.clone())).abort_handle();
        self.listener.get_or_init(start);
        hints
    }
}
