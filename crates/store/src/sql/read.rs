//! Reads by key or along one index, and how rows become values.

use sayso_machine::id::{ConversationId, PromptId, RunId};

use super::{Query, Row, values};
use crate::{
    AuditRow, ConversationRow, Document, EventRange, EventRow, Journal, PromptRow, RecordRow, RunRow, StoreError,
};

pub const RUNS: &str = "SELECT number, id, workflow, requester, origin, triggered_by, status, seq, epoch, lease_owner,
                        wake_at, created_at, updated_at FROM runs";
pub const PROMPTS: &str = "SELECT number, id, run, kind, status, requester, conversation, created_at, closed_by,
                           closed_at, body FROM prompts";
const EVENTS: &str = "SELECT seq, principal, at, body FROM events";
const DOCUMENTS: &str = "SELECT key, version, principal, due_at, body FROM documents";

/// Picks the records of the run whose id is `?1`.
pub const OF_RUN: &str = "key > (SELECT number << 32 FROM runs WHERE id = ?1)
                          AND key < (SELECT (number + 1) << 32 FROM runs WHERE id = ?1)";

pub fn journal(id: &RunId, after: u64) -> Vec<Query> {
    let records = "SELECT principal, at, step, attempt, body FROM records
                   WHERE key > (SELECT (number << 32) + ?2 FROM runs WHERE id = ?1)
                   AND key < (SELECT (number + 1) << 32 FROM runs WHERE id = ?1) ORDER BY key";
    vec![Query::by_key(format!("{RUNS} WHERE id = ?1"), values![id]), Query::by_key(records, values![id, after])]
}

/// The records are read after the run, so those that it does not count yet are left out.
pub fn journal_of(found: Vec<Vec<Row>>, after: u64) -> Result<Option<Journal>, StoreError> {
    let mut found = found.into_iter();
    let Some(run) = found.next().and_then(|mut rows| rows.pop()).map(run_row).transpose()? else { return Ok(None) };
    let rows = (after..run.seq).zip(found.flatten());
    let records: Vec<_> = rows.map(|(_, row)| record_row(row)).collect::<Result<_, _>>()?;
    let was_removed_meanwhile = run.seq > after && records.is_empty();
    Ok((!was_removed_meanwhile).then_some(Journal { run, records }))
}

pub fn runs_after(number: u64, limit: usize) -> Query {
    Query::new(format!("{RUNS} WHERE number > ?1 ORDER BY number LIMIT ?2"), values![number, limit])
}

pub fn next_wakes(limit: usize) -> Query {
    Query::new("SELECT id, wake_at FROM runs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT ?1", values![limit])
}

pub fn prompt(id: &PromptId) -> Query {
    Query::by_key(format!("{PROMPTS} WHERE id = ?1"), values![id])
}

pub fn count_pending(kind: &'static str) -> Query {
    Query::new("SELECT count(*) FROM prompts WHERE status = 'pending' AND kind = ?1", values![kind])
}

pub fn events(conversation: &ConversationId, range: EventRange) -> Query {
    let (seq, direction, limit) = match range {
        EventRange::After { seq, limit } => (seq, "ASC", limit),
        EventRange::Last(limit) => (0, "DESC", limit),
    };
    let sql = format!("{EVENTS} WHERE conversation = ?1 AND seq > ?2 ORDER BY seq {direction} LIMIT ?3");
    Query::new(sql, values![conversation, seq, limit])
}

/// Steps through the index of events, with a few seeks for each conversation.
pub fn conversations(principal: &str, limit: usize) -> Query {
    let sql = "WITH RECURSIVE ids(id) AS (
                   SELECT min(conversation) FROM events WHERE conversation > ?1 AND conversation < ?2
                   UNION ALL
                   SELECT (SELECT min(conversation) FROM events WHERE conversation > id AND conversation < ?2)
                   FROM ids WHERE id IS NOT NULL
               ), latest AS (
                   SELECT id, (SELECT at FROM events WHERE conversation = id ORDER BY seq DESC LIMIT 1) AS last_at
                   FROM ids WHERE id IS NOT NULL ORDER BY last_at DESC LIMIT ?3
               )
               SELECT id, last_at, (SELECT body FROM events WHERE conversation = id ORDER BY seq LIMIT 1)
               FROM latest ORDER BY last_at DESC";
    // `0` is the character after `/`, so the ids that begin with `NAME/` lie between the two.
    Query::new(sql, values![&format!("{principal}/"), &format!("{principal}0"), limit])
}

pub fn conversations_after(id: &ConversationId, limit: usize) -> Query {
    let sql = "WITH RECURSIVE ids(id, place) AS (
                   SELECT min(conversation), CAST(1 AS BIGINT) FROM events WHERE conversation > ?1
                   UNION ALL
                   SELECT (SELECT min(conversation) FROM events WHERE conversation > id), place + 1
                   FROM ids WHERE id IS NOT NULL AND place < ?2
               )
               SELECT id, (SELECT at FROM events WHERE conversation = id ORDER BY seq LIMIT 1)
               FROM ids WHERE id IS NOT NULL ORDER BY place";
    Query::new(sql, values![id, limit])
}

pub fn last_audit_seq() -> Query {
    Query::new("SELECT seq FROM audit ORDER BY seq DESC LIMIT 1", [])
}

pub fn audit(seq: u64, limit: usize) -> Query {
    let sql = "SELECT seq, principal, at, action, run, payload, payload_hash, hash FROM audit
               WHERE seq > ?1 ORDER BY seq LIMIT ?2";
    Query::new(sql, values![seq, limit])
}

pub fn document(kind: &str, key: &str) -> Query {
    Query::by_key(format!("{DOCUMENTS} WHERE kind = ?1 AND key = ?2"), values![kind, key])
}

pub fn documents(kind: &str, after: &str, limit: usize) -> Query {
    Query::new(format!("{DOCUMENTS} WHERE kind = ?1 AND key > ?2 ORDER BY key LIMIT ?3"), values![kind, after, limit])
}

pub fn next_due(kind: &str, limit: usize) -> Query {
    let sql = format!("{DOCUMENTS} WHERE kind = ?1 AND due_at IS NOT NULL ORDER BY due_at LIMIT ?2");
    Query::new(sql, values![kind, limit])
}

pub fn run_row(mut row: Row) -> Result<RunRow, StoreError> {
    Ok(RunRow {
        number: row.take()?,
        id: row.take()?,
        workflow: row.take()?,
        requester: row.take()?,
        origin: row.take()?,
        trigger: row.take()?,
        status: row.take()?,
        seq: row.take()?,
        epoch: row.take()?,
        lease_owner: row.take()?,
        wake_at: row.take()?,
        created_at: row.take()?,
        updated_at: row.take()?,
    })
}

fn record_row(mut row: Row) -> Result<RecordRow, StoreError> {
    Ok(RecordRow {
        principal: row.take()?,
        at: row.take()?,
        step: Option::zip(row.take()?, row.take()?),
        body: row.take()?,
    })
}

pub fn prompt_row(mut row: Row) -> Result<PromptRow, StoreError> {
    Ok(PromptRow {
        number: row.take()?,
        id: row.take()?,
        run: row.take()?,
        kind: row.take()?,
        status: row.take()?,
        requester: row.take()?,
        conversation: row.take()?,
        created_at: row.take()?,
        closed: Option::zip(row.take()?, row.take()?),
        body: row.take()?,
    })
}

pub fn event_row(mut row: Row) -> Result<EventRow, StoreError> {
    Ok(EventRow { seq: row.take()?, principal: row.take()?, at: row.take()?, body: row.take()? })
}

pub fn conversation_row(mut row: Row) -> Result<ConversationRow, StoreError> {
    Ok(ConversationRow { id: row.take()?, last_at: row.take()?, first: row.take()? })
}

pub fn audit_row(mut row: Row) -> Result<AuditRow, StoreError> {
    Ok(AuditRow {
        seq: row.take()?,
        principal: row.take()?,
        at: row.take()?,
        action: row.take()?,
        run: row.take()?,
        payload: row.take()?,
        payload_hash: hex::encode(row.take::<Vec<u8>>()?),
        hash: hex::encode(row.take::<Vec<u8>>()?),
    })
}

pub fn document_row(mut row: Row) -> Result<Document, StoreError> {
    Ok(Document {
        key: row.take()?,
        version: row.take()?,
        principal: row.take()?,
        due_at: row.take()?,
        body: row.take()?,
    })
}
