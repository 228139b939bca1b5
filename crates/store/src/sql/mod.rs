//! What the two databases share: their tables have the same columns, so every read is written once.

pub mod forget;
mod listing;
mod read;
mod value;

use async_trait::async_trait;
use sayso_machine::id::{ConversationId, PromptId, RunId};

pub(crate) use self::value::values;
pub use self::value::{Cell, Query, Row, Value, int, record_key};
use crate::{
    AuditRow, Committed, ConversationRow, Coordinator, Document, EventRange, EventRow, Journal, LONGEST_HINT, Millis,
    PromptFilter, PromptRow, RunFilter, RunRow, Store, StoreError, Write,
};

/// The format that this version writes. Migration `n` of either database takes a store from format `n - 1` to `n`, and
/// never changes once it is released.
pub const FORMAT: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// What a database has to do in its own way to be a [`Store`].
#[async_trait]
pub trait Database: Send + Sync {
    const DIALECT: Dialect;

    async fn write(&self, writes: Vec<Write>) -> Result<Committed, StoreError>;
    /// The rows of each query. A later query never sees an earlier state.
    async fn read(&self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>, StoreError>;

    fn shared_through(&self) -> Option<&Coordinator> {
        None
    }
}

type Reading<T> = fn(Row) -> Result<T, StoreError>;

pub async fn all<T>(db: &impl Database, query: Query, read: Reading<T>) -> Result<Vec<T>, StoreError> {
    db.read(vec![query]).await?.into_iter().flatten().map(read).collect()
}

/// Whoever reads the audit trail sees all that has committed. A full disk leaves the rest to be read.
async fn seal(db: &impl Database) -> Result<(), StoreError> {
    let Some(coordinator) = db.shared_through() else { return Ok(()) };
    coordinator.seal().await.or_else(|error| if error == StoreError::Full { Ok(()) } else { Err(error) })
}

#[async_trait]
impl<D: Database> Store for D {
    async fn commit(&self, writes: Vec<Write>) -> Result<Committed, StoreError> {
        if writes.iter().any(|write| matches!(write, Write::Hint(hint) if hint.len() > LONGEST_HINT)) {
            return Err(StoreError::Failed(format!("a hint is longer than {LONGEST_HINT} bytes")));
        }
        self.write(writes).await
    }

    fn coordinator(&self) -> Option<&Coordinator> {
        self.shared_through()
    }

    async fn journal_after(&self, run: &RunId, seq: u64) -> Result<Option<Journal>, StoreError> {
        read::journal_of(self.read(read::journal(run, seq)).await?, seq)
    }

    async fn runs(&self, filter: RunFilter) -> Result<Vec<RunRow>, StoreError> {
        all(self, listing::runs(D::DIALECT, &filter), read::run_row).await
    }

    async fn runs_after(&self, number: u64, limit: usize) -> Result<Vec<RunRow>, StoreError> {
        all(self, read::runs_after(number, limit), read::run_row).await
    }

    async fn next_wakes(&self, limit: usize) -> Result<Vec<(RunId, Millis)>, StoreError> {
        all(self, read::next_wakes(limit), |mut row| Ok((row.take()?, row.take()?))).await
    }

    async fn prompt(&self, id: &PromptId) -> Result<Option<PromptRow>, StoreError> {
        Ok(all(self, read::prompt(id), read::prompt_row).await?.pop())
    }

    async fn prompts(&self, filter: PromptFilter) -> Result<Vec<PromptRow>, StoreError> {
        all(self, listing::prompts(D::DIALECT, &filter), read::prompt_row).await
    }

    async fn events(&self, conversation: &ConversationId, range: EventRange) -> Result<Vec<EventRow>, StoreError> {
        let mut events = all(self, read::events(conversation, range), read::event_row).await?;
        events.sort_by_key(|event| event.seq);
        Ok(events)
    }

    async fn conversations(&self, principal: &str, limit: usize) -> Result<Vec<ConversationRow>, StoreError> {
        all(self, read::conversations(principal, limit), read::conversation_row).await
    }

    async fn count_pending(&self, kind: &'static str) -> Result<u64, StoreError> {
        Ok(all(self, read::count_pending(kind), |mut row| row.take()).await?.pop().unwrap_or(0))
    }

    async fn conversations_after(
        &self,
        id: &ConversationId,
        limit: usize,
    ) -> Result<Vec<(ConversationId, Millis)>, StoreError> {
        all(self, read::conversations_after(id, limit), |mut row| Ok((row.take()?, row.take()?))).await
    }

    async fn last_audit_seq(&self) -> Result<u64, StoreError> {
        seal(self).await?;
        Ok(all(self, read::last_audit_seq(), |mut row| row.take()).await?.pop().unwrap_or(0))
    }

    async fn audit(&self, seq: u64, limit: usize) -> Result<Vec<AuditRow>, StoreError> {
        seal(self).await?;
        all(self, read::audit(seq, limit), read::audit_row).await
    }

    async fn document(&self, kind: &'static str, key: &str) -> Result<Option<Document>, StoreError> {
        Ok(all(self, read::document(kind, key), read::document_row).await?.pop())
    }

    async fn documents(&self, kind: &'static str, after: &str, limit: usize) -> Result<Vec<Document>, StoreError> {
        all(self, read::documents(kind, after, limit), read::document_row).await
    }

    async fn next_due(&self, kind: &'static str, limit: usize) -> Result<Vec<Document>, StoreError> {
        all(self, read::next_due(kind, limit), read::document_row).await
    }
}
