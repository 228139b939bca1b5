//! The store in one SQLite file: a writer thread that commits in groups, and a few connections that read.

mod apply;
pub mod file;
pub mod open;
mod pace;
mod pool;
pub mod wire;
mod writer;

use std::path::Path;

use async_trait::async_trait;

use self::pool::Pool;
use self::writer::Writer;
use crate::sql::{Database, Dialect, Query, Row, int, record_key};
use crate::{Committed, StoreError, Write};

/// Dropping it waits for the commits that are already queued.
pub struct SqliteStore {
    // Declared first so that it closes first: the last connection to close folds the log into the file.
    readers: Pool,
    writer: Writer,
}

impl SqliteStore {
    /// Opens the store at `path`, creating it or bringing its format up to date.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        Ok(Self { writer: Writer::start(open::for_writing(path)?)?, readers: Pool::new(path) })
    }

    /// Makes commits fail with [`StoreError::Full`] when they would take the file past `bytes`. `None` lifts the cap.
    pub fn cap_size(&self, bytes: Option<u64>) {
        self.writer.cap_size(bytes);
    }
}

#[async_trait]
impl Database for SqliteStore {
    const DIALECT: Dialect = Dialect::Sqlite;

    async fn write(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        self.writer.commit(writes).await
    }

    async fn read(&self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>, StoreError> {
        let by_key = queries.iter().all(|query| query.by_key);
        let read = move |db: &rusqlite::Connection| queries.iter().map(|query| wire::rows(db, query)).collect();
        if by_key { self.readers.fetch(read).await } else { self.readers.read(read).await }
    }
}
