//! The store in one SQLite file: a writer thread that commits in groups, and a few connections that read.

mod apply;
mod conversations;
mod listing;
mod open;
mod pace;
mod pool;
mod read;
mod writer;

use std::path::Path;

use async_trait::async_trait;
use rusqlite::{ErrorCode, ffi};
use sayso_core::id::{ConversationId, PromptId, RunId};

use self::pool::Pool;
use self::writer::Writer;
use crate::{
    AuditRow, Committed, Document, EventRange, EventRow, Journal, Millis, PromptFilter, PromptRow, RunFilter, RunRow,
    Store, StoreError, Write,
};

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
impl Store for SqliteStore {
    async fn commit(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        self.writer.commit(writes).await
    }

    async fn journal(&self, run: &RunId) -> Result<Option<Journal>, StoreError> {
        let run = run.clone();
        self.readers.fetch(move |db| read::journal(db, &run)).await
    }

    async fn runs(&self, filter: RunFilter) -> Result<Vec<RunRow>, StoreError> {
        self.readers.read(move |db| listing::runs(db, &filter)).await
    }

    async fn next_wakes(&self, limit: usize) -> Result<Vec<(RunId, Millis)>, StoreError> {
        self.readers.read(move |db| read::next_wakes(db, limit)).await
    }

    async fn prompt(&self, id: &PromptId) -> Result<Option<PromptRow>, StoreError> {
        let id = id.clone();
        self.readers.fetch(move |db| read::prompt(db, &id)).await
    }

    async fn prompts(&self, filter: PromptFilter) -> Result<Vec<PromptRow>, StoreError> {
        self.readers.read(move |db| listing::prompts(db, &filter)).await
    }

    async fn events(&self, conversation: &ConversationId, range: EventRange) -> Result<Vec<EventRow>, StoreError> {
        let conversation = conversation.clone();
        self.readers.read(move |db| read::events(db, &conversation, range)).await
    }

    async fn conversations(&self, principal: &str, limit: usize) -> Result<Vec<crate::ConversationRow>, StoreError> {
        let principal = principal.to_owned();
        self.readers.read(move |db| conversations::of(db, &principal, limit)).await
    }

    async fn last_audit_seq(&self) -> Result<u64, StoreError> {
        self.readers.read(read::last_audit_seq).await
    }

    async fn audit(&self, seq: u64, limit: usize) -> Result<Vec<AuditRow>, StoreError> {
        self.readers.read(move |db| read::audit(db, seq, limit)).await
    }

    async fn document(&self, kind: &'static str, key: &str) -> Result<Option<Document>, StoreError> {
        let key = key.to_owned();
        self.readers.fetch(move |db| read::document(db, kind, &key)).await
    }

    async fn documents(&self, kind: &'static str, after: &str, limit: usize) -> Result<Vec<Document>, StoreError> {
        let after = after.to_owned();
        self.readers.read(move |db| read::documents(db, kind, &after, limit)).await
    }

    async fn next_due(&self, kind: &'static str, limit: usize) -> Result<Vec<Document>, StoreError> {
        self.readers.read(move |db| read::next_due(db, kind, limit)).await
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        // A log index that cannot grow is reported as an I/O error, though its cause is the same.
        let full = error.sqlite_error_code() == Some(ErrorCode::DiskFull)
            || error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHMSIZE);
        if full { Self::Full } else { Self::Failed(error.to_string()) }
    }
}

/// SQLite's integers are signed. A cursor or limit beyond them means the same as the largest.
fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// The key of record `seq` of the run numbered `run`.
fn record_key(run: i64, seq: u32) -> i64 {
    run << 32 | i64::from(seq)
}
