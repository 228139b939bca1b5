//! What the rest of Sayso asks of a database. Bodies are JSON text that the store never looks into.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_machine::permit::Receipt;

use crate::Coordinator;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub type SharedStore = Arc<dyn Store>;

/// In bytes.
pub const LONGEST_HINT: usize = 7000;

#[async_trait]
pub trait Store: Send + Sync {
    /// Applies all of `writes` or none, and returns once they are on disk.
    async fn commit(&self, writes: Vec<Write>) -> Result<Committed, StoreError>;

    /// `None` unless other processes may use the store at the same time.
    fn coordinator(&self) -> Option<&Coordinator>;

    /// A run with its whole journal, read at one moment.
    async fn journal(&self, run: &RunId) -> Result<Option<Journal>, StoreError> {
        self.journal_after(run, 0).await
    }
    /// The same without its first `seq` records.
    async fn journal_after(&self, run: &RunId, seq: u64) -> Result<Option<Journal>, StoreError>;
    /// Newest first.
    async fn runs(&self, filter: RunFilter) -> Result<Vec<RunRow>, StoreError>;
    /// The runs with a higher number than this, oldest first.
    async fn runs_after(&self, number: u64, limit: usize) -> Result<Vec<RunRow>, StoreError>;
    /// The runs with the earliest `wake_at`, earliest first, whether or not that time has come.
    async fn next_wakes(&self, limit: usize) -> Result<Vec<(RunId, Millis)>, StoreError>;

    async fn prompt(&self, id: &PromptId) -> Result<Option<PromptRow>, StoreError>;
    /// Oldest first.
    async fn prompts(&self, filter: PromptFilter) -> Result<Vec<PromptRow>, StoreError>;
    /// How many prompts of this kind are `pending`.
    async fn count_pending(&self, kind: &'static str) -> Result<u64, StoreError>;

    /// Oldest first.
    async fn events(&self, conversation: &ConversationId, range: EventRange) -> Result<Vec<EventRow>, StoreError>;
    /// The conversations of one principal, the one with the latest event first.
    async fn conversations(&self, principal: &str, limit: usize) -> Result<Vec<ConversationRow>, StoreError>;
    /// Everyone's conversations whose ids come after `id`, in that order, each with the time of its first event.
    async fn conversations_after(
        &self,
        id: &ConversationId,
        limit: usize,
    ) -> Result<Vec<(ConversationId, Millis)>, StoreError>;
    /// 0 while the audit trail is empty.
    async fn last_audit_seq(&self) -> Result<u64, StoreError>;
    /// The entries after `seq`, oldest first.
    async fn audit(&self, seq: u64, limit: usize) -> Result<Vec<AuditRow>, StoreError>;

    async fn document(&self, kind: &'static str, key: &str) -> Result<Option<Document>, StoreError>;
    /// The documents of one kind whose keys come after `after`, in key order.
    async fn documents(&self, kind: &'static str, after: &str, limit: usize) -> Result<Vec<Document>, StoreError>;
    /// The documents of one kind with the earliest `due_at`, earliest first, whether or not that time has come.
    async fn next_due(&self, kind: &'static str, limit: usize) -> Result<Vec<Document>, StoreError>;
}

/// One change within a commit.
#[derive(Clone, Debug)]
pub enum Write {
    /// Creates a `running` run with an empty journal, at lease epoch 0. A conflict if the id is taken.
    NewRun(NewRun),
    /// Appends to a journal and updates the run's row. A conflict unless its last record is `expected_seq` and its
    /// lease epoch is `epoch`.
    Append {
        run: RunId,
        expected_seq: u64,
        epoch: u64,
        records: Vec<RecordRow>,
        status: &'static str,
        wake_at: Option<Millis>,
        /// Who drives the run from here on, if anyone.
        lease: Option<String>,
    },
    /// Takes a run from whoever drove it, by raising its lease epoch from `epoch` to the next. A conflict otherwise.
    Claim {
        run: RunId,
        epoch: u64,
    },
    OpenPrompt(PromptRow),
    /// A conflict unless the prompt is `pending`.
    ClosePrompt {
        id: PromptId,
        status: &'static str,
        by: String,
        at: Millis,
    },
    /// Gets the conversation's next sequence number, counting from 1.
    Event {
        conversation: ConversationId,
        principal: String,
        at: Millis,
        body: String,
    },
    /// Extends the audit chain.
    Audit {
        principal: String,
        at: Millis,
        action: &'static str,
        run: Option<RunId>,
        payload: String,
    },
    /// Stores a document and raises its version, which starts at 1.
    Put {
        kind: &'static str,
        key: String,
        expect: Expect,
        principal: String,
        due_at: Option<Millis>,
        body: String,
    },
    Delete {
        kind: &'static str,
        key: String,
        expect: Expect,
    },
    /// Tells [`Coordinator::hints`] in every process, if the commit goes ahead. Equal hints may arrive as one.
    Hint(String),
    Forget(Forget),
}

/// Something to remove, if it is still there. No number that it had is ever given out again.
#[derive(Clone, Debug)]
pub enum Forget {
    /// A run, with its journal and its prompts.
    Run(RunId),
    /// A conversation's events, up to and including one.
    Events { conversation: ConversationId, through: u64 },
    /// The numbers up to this one that no event has yet, in every conversation. It takes a commit of its own.
    EventNumbers { through: u64 },
    /// The payload of the audit entry with this number.
    Payload(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    Said(String),
    /// The listener has connected, for the first time or again. It did not hear what was said before.
    Missed,
}

/// What a document must be for a write to it to go ahead. Anything else is a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Any,
    Absent,
    Version(u64),
}

#[derive(Debug, Default)]
pub struct Committed {
    /// One for each [`Write::Append`], in order.
    pub receipts: Vec<Receipt>,
    /// The sequence number of each [`Write::Event`], in order.
    pub event_seqs: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewRun {
    pub id: RunId,
    pub workflow: String,
    pub requester: String,
    /// The kind of thing that started it.
    pub origin: &'static str,
    /// The schedule or webhook that started it.
    pub trigger: Option<String>,
    pub at: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunRow {
    /// Rises with each new run; the cursor for paging. Among replicas, a lower one may commit a moment later.
    pub number: u64,
    pub id: RunId,
    pub workflow: String,
    pub requester: String,
    pub origin: String,
    pub trigger: Option<String>,
    pub status: String,
    pub seq: u64,
    pub epoch: u64,
    pub lease_owner: Option<String>,
    pub wake_at: Option<Millis>,
    pub created_at: Millis,
    pub updated_at: Millis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Journal {
    pub run: RunRow,
    /// In a whole journal, the record at index `i` has sequence number `i + 1`.
    pub records: Vec<RecordRow>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordRow {
    pub principal: String,
    pub at: Millis,
    /// The path and attempt of the step instance that the record is about.
    pub step: Option<(String, u32)>,
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunFilter {
    pub status: Option<&'static str>,
    pub requester: Option<String>,
    pub workflow: Option<String>,
    pub trigger: Option<String>,
    /// Leaves out runs with this origin.
    pub except_origin: Option<&'static str>,
    /// Created at or after this time.
    pub since: Option<Millis>,
    /// Created before this time.
    pub until: Option<Millis>,
    /// With a lower number than this.
    pub before: Option<u64>,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PromptRow {
    /// Rises with each new prompt; the cursor for paging. Ignored when writing.
    pub number: u64,
    pub id: PromptId,
    pub run: RunId,
    pub kind: String,
    pub status: String,
    pub requester: String,
    pub conversation: Option<ConversationId>,
    pub created_at: Millis,
    /// Who closed it, and when.
    pub closed: Option<(String, Millis)>,
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PromptFilter {
    pub kind: Option<&'static str>,
    pub status: Option<&'static str>,
    pub requester: Option<String>,
    pub conversation: Option<ConversationId>,
    /// With a higher number than this.
    pub after: u64,
    /// Gives the newest first.
    pub newest: bool,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventRange {
    After { seq: u64, limit: usize },
    Last(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct EventRow {
    pub seq: u64,
    pub principal: String,
    pub at: Millis,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConversationRow {
    pub id: ConversationId,
    pub last_at: Millis,
    /// The body of its first event.
    pub first: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AuditRow {
    pub seq: u64,
    pub principal: String,
    pub at: Millis,
    pub action: String,
    pub run: Option<RunId>,
    /// `None` once it has been redacted; the chain covers only its hash.
    pub payload: Option<String>,
    pub payload_hash: String,
    /// Covers the previous entry's hash and every field here but the payload itself.
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub key: String,
    pub version: u64,
    pub principal: String,
    pub due_at: Option<Millis>,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    /// Something else changed it first. Nothing was written.
    #[error("{0} was changed by something else at the same moment")]
    Conflict(String),
    #[error("the disk that holds the store is full; free some space, then try again")]
    Full,
    #[error("the store has format {found}, but this version of Sayso reads only up to {supported}; use a newer Sayso")]
    Newer { found: u32, supported: u32 },
    /// The database cannot be reached. Nothing was written.
    #[error("the store cannot be reached: {0}")]
    Unavailable(String),
    /// The connection broke during a commit, and the database did not come back in time to say what became of it.
    #[error("the store was cut off while it saved this, so it may have been saved; check before trying again: {0}")]
    InDoubt(String),
    /// This is not a store that may be used in that way. It was left as it was.
    #[error("{0}")]
    Refused(String),
    #[error("the store failed: {0}")]
    Failed(String),
}

impl StoreError {
    pub(crate) fn conflict(what: &str, id: &str) -> Self {
        Self::Conflict(format!("{what} `{id}`"))
    }

    pub(crate) fn journal_too_long() -> Self {
        Self::Failed("a run's journal cannot hold more records".into())
    }

    pub(crate) fn writer_stopped() -> Self {
        Self::Failed("its writer has stopped; restart Sayso".into())
    }
}
