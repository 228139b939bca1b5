//! Connections for statements that may safely run twice: reads, and the replicas' coordination.

use std::collections::HashMap;
use std::sync::Arc;

use deadpool_postgres::{Manager, ManagerConfig, Object, PoolError, QueueMode};
use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use parking_lot::Mutex;

use super::server::{Server, in_time};
use super::wire::{Statement, pipeline};
use crate::StoreError;
use crate::sql::{Query, Row};

const CONNECTIONS: usize = 8;

type Found = Result<Vec<Vec<Row>>, StoreError>;
type Unsent = HashMap<Vec<Query>, WeakShared<BoxFuture<'static, Found>>>;

#[derive(Clone)]
pub struct Pool {
    server: Arc<Server>,
    /// The reads that wait for a connection.
    unsent: Arc<Mutex<Unsent>>,
    connections: deadpool_postgres::Pool,
}

impl Pool {
    pub fn new(server: &Server) -> Result<Self, StoreError> {
        let manager = Manager::from_connect(server.config.clone(), server.clone(), ManagerConfig::default());
        let pool = deadpool_postgres::Pool::builder(manager).max_size(CONNECTIONS).queue_mode(QueueMode::Lifo);
        let connections = pool.build().map_err(|error| StoreError::Failed(error.to_string()))?;
        Ok(Self { server: server.clone().into(), unsent: Arc::default(), connections })
    }

    async fn connection(&self) -> Result<Object, StoreError> {
        self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => self.server.unreachable(&error),
            other => StoreError::Unavailable(other.to_string()),
        })
    }

    /// Under load, many ask for the same token or stamp. One that has not been sent yet answers them all, and is as
    /// fresh as each one's own would be.
    pub async fn read(&self, queries: Vec<Query>) -> Found {
        let read = {
            let mut unsent = self.unsent.lock();
            unsent.get(&queries).and_then(WeakShared::upgrade).unwrap_or_else(|| {
                let (pool, key) = (self.clone(), queries.clone());
                let read = async move {
                    let place = Place(&pool, &queries);
                    let client = in_time(pool.connection()).await?;
                    drop(place);
                    pool.run_on(client, &Vec::from_iter(queries.into_iter().map(Statement::from))).await
                };
                let read = read.boxed().shared();
                unsent.extend(read.downgrade().map(|weak| (key, weak)));
                read
            })
        };
        read.await
    }

    /// The rows of each statement, which is a transaction of its own.
    pub async fn run(&self, statements: &[Statement]) -> Found {
        self.run_on(in_time(self.connection()).await?, statements).await
    }

    async fn run_on(&self, mut client: Object, statements: &[Statement]) -> Found {
        let mut may_retry = true;
        loop {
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
            client = in_time(self.connection()).await?;
        }
    }
}

/// A read's place among the unsent, which it also leaves if everyone stops waiting for it.
struct Place<'a>(&'a Pool, &'a Vec<Query>);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.unsent.lock().remove(self.1);
    }
}
