//! The SQL for each kind of write.

use rusqlite::{Connection, OptionalExtension, Params, params};
use sayso_machine::id::{ConversationId, RunId};

use super::record_key;
use crate::audit::{GENESIS, Hash, Link, hash_payload};
use crate::conflict::{self, Fact, Subject};
use crate::{Millis, PromptRow, RecordRow, StoreError, Write};

/// The number for a new row, which is null, and so one above the highest, unless retention has removed a higher one.
macro_rules! next_number {
    ($table:literal) => {
        concat!(
            "(SELECT number + 1 FROM marks WHERE name = '",
            $table,
            "' AND number > coalesce((SELECT max(number) FROM ",
            $table,
            "), 0))"
        )
    };
}

/// What one caller's writes did. None of it holds until the transaction commits.
#[derive(Clone, Default)]
pub struct Applied {
    /// Each run that was appended to, with its last sequence number.
    pub appended: Vec<(RunId, u64)>,
    pub event_seqs: Vec<u64>,
}

pub fn apply(db: &Connection, writes: &[Write]) -> Result<Applied, StoreError> {
    let (mut applied, mut audit_head) = (Applied::default(), None);
    for (index, write) in writes.iter().enumerate() {
        let found = look_up(db, write)?;
        conflict::check(write, found)?;
        let number = found.unwrap_or_default().number;
        match write {
            Write::NewRun(run) => {
                let sql = concat!(
                    "INSERT INTO runs (number, id, workflow, requester, origin, triggered_by, status, created_at, updated_at)
                     VALUES (", next_number!("runs"), ", ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)"
                );
                let (id, status) = (run.id.as_str(), first_status(&run.id, &writes[index..]));
                let values = params![id, run.workflow, run.requester, run.origin, run.trigger, status, run.at];
                execute(db, sql, values)?;
            }
            Write::Append { run, expected_seq, records, status, wake_at, lease, .. } => {
                let seq = append(db, number, *expected_seq, records)?;
                let sql = "UPDATE runs SET seq = ?, wake_at = ?, lease_owner = ?, updated_at = coalesce(?, updated_at) WHERE number = ?";
                execute(db, sql, params![seq, wake_at, lease, records.last().map(|record| record.at), number])?;
                // Apart from the rest, because naming the column rewrites four indexes even if its value stays.
                execute(db, "UPDATE runs SET status = ?1 WHERE number = ?2 AND status <> ?1", params![status, number])?;
                applied.appended.push((run.clone(), seq.into()));
            }
            Write::Claim { .. } => _ = execute(db, "UPDATE runs SET epoch = epoch + 1 WHERE number = ?", [number])?,
            Write::OpenPrompt(prompt) => open_prompt(db, prompt)?,
            Write::ClosePrompt { status, by, at, .. } => {
                let sql = "UPDATE prompts SET status = ?, closed_by = ?, closed_at = ? WHERE number = ?";
                execute(db, sql, params![status, by, at, number])?;
            }
            Write::Event { conversation, principal, at, body } => {
                let sql = "SELECT 1 + max(
                    coalesce(max(seq), (SELECT number FROM marks WHERE name = 'events/' || ?1), 0),
                    coalesce((SELECT number FROM marks WHERE name = 'events'), 0)
                ) FROM events WHERE conversation = ?1";
                let seq: i64 = db.prepare_cached(sql)?.query_row([conversation.as_str()], |row| row.get(0))?;
                let sql = "INSERT INTO events (conversation, seq, principal, at, body) VALUES (?, ?, ?, ?, ?)";
                execute(db, sql, params![conversation.as_str(), seq, principal, at, body])?;
                applied.event_seqs.push(seq.cast_unsigned());
            }
            Write::Audit { principal, at, action, run, payload } => {
                audit_head = Some(extend_audit(db, audit_head, principal, *at, action, run.as_ref(), payload)?);
            }
            Write::Put { kind, key, principal, due_at, body, .. } => {
                let sql =
                    "INSERT INTO documents (kind, key, version, principal, due_at, body) VALUES (?1, ?2, 1, ?3, ?4, ?5)
                           ON CONFLICT DO UPDATE SET version = version + 1, principal = ?3, due_at = ?4, body = ?5";
                execute(db, sql, params![kind, key, principal, due_at, body])?;
            }
            Write::Delete { kind, key, .. } => {
                execute(db, "DELETE FROM documents WHERE kind = ? AND key = ?", params![kind, key])?;
            }
            Write::Hint(_) => {}
            Write::Forget(what) => {
                for query in crate::sql::forget::queries(what) {
                    execute(db, &query.sql, rusqlite::params_from_iter(query.values))?;
                }
            }
        }
    }
    Ok(applied)
}

/// The status that a new run is about to be given. Inserting it under another would write a page more of each index.
fn first_status(id: &RunId, next: &[Write]) -> &'static str {
    const NEARBY: usize = 16;
    let status = next.iter().take(NEARBY).find_map(|write| match write {
        Write::Append { run, status, .. } if run == id => Some(*status),
        _ => None,
    });
    status.unwrap_or("running")
}

/// How the subject of `write` stands, where that can make it a conflict.
fn look_up(db: &Connection, write: &Write) -> rusqlite::Result<Option<Fact>> {
    let (sql, key): (_, &[&str]) = match conflict::subject(write) {
        Some(Subject::Run(id)) => ("SELECT number, seq, epoch FROM runs WHERE id = ?", &[id]),
        Some(Subject::Prompt(id)) => ("SELECT number, status <> 'pending', 0 FROM prompts WHERE id = ?", &[id]),
        Some(Subject::Document(kind, key)) => {
            ("SELECT version, 0, 0 FROM documents WHERE kind = ? AND key = ?", &[kind, key])
        }
        Some(Subject::Conversation(_)) | None => return Ok(None),
    };
    let fact = |row: &rusqlite::Row| Ok(Fact { number: row.get(0)?, seq: row.get(1)?, epoch: row.get(2)? });
    db.prepare_cached(sql)?.query_row(rusqlite::params_from_iter(key), fact).optional()
}

/// Stores `records` after record `last`, and returns the new last sequence number.
fn append(db: &Connection, run: i64, last: u64, records: &[RecordRow]) -> Result<u32, StoreError> {
    let too_long = StoreError::journal_too_long;
    let mut seq = u32::try_from(last).map_err(|_| too_long())?;
    let mut insert =
        db.prepare_cached("INSERT INTO records (key, principal, at, step, attempt, body) VALUES (?, ?, ?, ?, ?, ?)")?;
    for record in records {
        seq = seq.checked_add(1).ok_or_else(too_long)?;
        let (step, attempt) = record.step.as_ref().map(|(step, attempt)| (step, attempt)).unzip();
        insert.execute(params![record_key(run, seq), record.principal, record.at, step, attempt, record.body])?;
    }
    Ok(seq)
}

fn open_prompt(db: &Connection, prompt: &PromptRow) -> Result<(), StoreError> {
    let sql = concat!(
        "INSERT INTO prompts (number, id, run, kind, status, requester, conversation, created_at, closed_by, closed_at, body)
         VALUES (", next_number!("prompts"), ", ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    );
    let PromptRow { number: _, id, run, kind, status, requester, conversation, created_at, closed, body } = prompt;
    let conversation = conversation.as_ref().map(ConversationId::as_str);
    let (by, at) = closed.as_ref().map(|(by, at)| (by, at)).unzip();
    let values = params![id.as_str(), run.as_str(), kind, status, requester, conversation, created_at, by, at, body];
    Ok(execute(db, sql, values).map(drop)?)
}

/// Gives the chain's new last number and hash. `head` is the old pair, if the caller has it.
fn extend_audit(
    db: &Connection,
    head: Option<(i64, Hash)>,
    principal: &str,
    at: Millis,
    action: &str,
    run: Option<&RunId>,
    payload: &str,
) -> rusqlite::Result<(i64, Hash)> {
    let (last, previous) = match head {
        Some(head) => head,
        None => {
            let mut newest = db.prepare_cached("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1")?;
            newest.query_row([], |row| <(i64, Hash)>::try_from(row)).optional()?.unwrap_or((0, GENESIS))
        }
    };
    let (seq, payload_hash) = (last + 1, hash_payload(payload));
    let hash = Link { seq: seq.cast_unsigned(), principal, at, action, run, payload_hash }.hash(&previous);
    let sql = "INSERT INTO audit (seq, principal, at, action, run, payload_hash, hash, payload)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    execute(db, sql, params![seq, principal, at, action, run.map(RunId::as_str), payload_hash, hash, payload])?;
    Ok((seq, hash))
}

fn execute(db: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<usize> {
    db.prepare_cached(sql)?.execute(values)
}
