//! Connections for statements that may safely run twice: reads, and the replicas' coordination.

use deadpool_postgres::{Manager, ManagerConfig, Object, PoolError, QueueMode};

use super::server::{Server, in_time};
use super::wire::{Statement, pipeline};
use crate::StoreError;
use crate::sql::Row;

const CONNECTIONS: usize = 8;

#[derive(Clone)]
pub struct Pool {
    server: std::sync::Arc<Server>,
    connections: deadpool_postgres::Pool,
}

impl Pool {
    pub fn new(server: &Server) -> Result<Self, StoreError> {
        let manager = Manager::from_connect(server.config.clone(), server.clone(), ManagerConfig::default());
        let pool = deadpool_postgres::Pool::builder(manager).max_size(CONNECTIONS).queue_mode(QueueMode::Lifo);
        let connections = pool.build().map_err(|error| StoreError::Failed(error.to_string()))?;
        Ok(Self { server: server.clone().into(), connections })
    }

    async fn connection(&self) -> Result<Object, StoreError> {
        self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => self.server.unreachable(&error),
            other => StoreError::Unavailable(other.to_string()),
        })
    }

    /// The rows of each statement, which is a transaction of its own.
    pub async fn run(&self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        let mut may_retry = true;
        loop {
            let client = in_time(self.connection()).await?;
            let found = in_time(pipeline(&client, statements)).await;
            if !matches!(found, Err(StoreError::Unavailable(_))) {
                return found;
            }
            // What broke one connection has most likely broken the idle ones too.
            drop(Object::take(client));
            drop(self.connections.retain(|_, _| false));
            if !std::mem::take(&mut may_retry) {
                return found;
            }
        }
    }
}
