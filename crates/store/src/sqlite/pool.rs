//! Runs reads on a few connections that are opened when first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::open;
use super::pace::Pace;
use crate::StoreError;

const CONNECTIONS: usize = 4;

pub struct Pool {
    shared: Arc<Shared>,
    turns: Arc<Semaphore>,
}

struct Shared {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    fetches: Pace,
}

impl Pool {
    pub fn new(path: &Path) -> Self {
        let shared = Arc::new(Shared { path: path.to_owned(), idle: Mutex::default(), fetches: Pace::default() });
        Self { shared, turns: Arc::new(Semaphore::new(CONNECTIONS)) }
    }

    /// Runs `query` off the async threads, against the store as it is at one moment.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let shared = Arc::clone(&self.shared);
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            shared.run(query)
        });
        task.await.map_err(|error| StoreError::Failed(format!("a read did not finish: {error}")))?
    }

    /// Like [`Self::read`], for one thing by its key, which may be read on the calling thread.
    pub async fn fetch<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let shared = Arc::clone(&self.shared);
        let query = move |db: &Connection| shared.fetches.time(|| query(db));
        if self.shared.fetches.is_quick() {
            let _turn = self.turns.acquire().await;
            self.shared.run(query)
        } else {
            self.read(query).await
        }
    }
}

impl Shared {
    fn run<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let idle = self.idle.lock().pop();
        let db = idle.map_or_else(|| open::for_reading(&self.path), Ok)?;
        // A connection that fails is closed, which also ends its transaction.
        db.prepare_cached("BEGIN")?.execute([])?;
        let found = query(&db)?;
        db.prepare_cached("COMMIT")?.execute([])?;
        self.idle.lock().push(db);
        Ok(found)
    }
}
