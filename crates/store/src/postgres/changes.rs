//! Gathers the writes of a whole group into at most one statement for each kind of change.

use std::collections::BTreeMap;

use sayso_machine::id::RunId;

use super::tables::{AUDIT, DOCUMENTS, EVENTS, PROMPTS, RECORDS, RUNS};
use super::wire::Statement;
use crate::audit::{Hash, Link, hash_payload};
use crate::conflict::Fact;
use crate::sql::{Query, Value, forget, int, record_key, values};
use crate::{Millis, NewRun, PromptRow, RecordRow, Write};

const MOVE_RUNS: &str = "
    UPDATE runs SET seq = new.seq, epoch = new.epoch, status = coalesce(new.status, runs.status),
        lease_owner = CASE WHEN new.status IS NULL THEN runs.lease_owner ELSE new.lease_owner END,
        wake_at = CASE WHEN new.status IS NULL THEN runs.wake_at ELSE new.wake_at END,
        updated_at = coalesce(new.updated_at, runs.updated_at)
    FROM unnest($1::int8[], $2::int8[], $3::int8[], $4::text[], $5::text[], $6::int8[], $7::int8[])
        AS new (number, seq, epoch, status, lease_owner, wake_at, updated_at)
    WHERE runs.number = new.number AND runs.number = ANY ($1)";
const CLOSE_PROMPTS: &str = "
    UPDATE prompts SET status = new.status, closed_by = new.closed_by, closed_at = new.closed_at
    FROM unnest($1::int8[], $2::text[], $3::text[], $4::int8[]) AS new (number, status, closed_by, closed_at)
    WHERE prompts.number = new.number AND prompts.number = ANY ($1)";
const REPLACE_DOCUMENTS: &str = "
    ON CONFLICT (kind, key) DO UPDATE
    SET version = excluded.version, principal = excluded.principal, due_at = excluded.due_at, body = excluded.body";
const DELETE_DOCUMENTS: &str = "
    DELETE FROM documents USING unnest($1::text[], $2::text[]) AS old (kind, key)
    WHERE documents.kind = old.kind AND documents.key = old.key";
const HINT: &str = "SELECT pg_notify('sayso', hint) FROM unnest($1::text[]) AS hint";

type Rows = Vec<Vec<Value>>;
/// Written out only for a statement that is needed.
type Sql = fn() -> String;

/// How a run stands at the end of the group.
#[derive(Default)]
struct Run<'a> {
    new: Option<&'a NewRun>,
    fact: Fact,
    /// `None` unless it was appended to. The lease and the time to wake come with it.
    status: Option<&'static str>,
    lease: Option<&'a String>,
    wake_at: Option<Millis>,
    updated_at: Option<Millis>,
}

#[derive(Default)]
pub struct Changes<'a> {
    /// The number and the hash of the last audit entry.
    chain: (u64, Hash),
    runs: BTreeMap<i64, Run<'a>>,
    /// `None` for one that is deleted.
    documents: BTreeMap<(&'a str, &'a str), Option<Vec<Value>>>,
    records: Rows,
    opened: Rows,
    closed: Rows,
    events: Rows,
    audit: Rows,
    hints: Rows,
    removals: Vec<Query>,
}

impl<'a> Changes<'a> {
    pub fn after(chain: (u64, Hash)) -> Self {
        Self { chain, ..Self::default() }
    }

    /// `fact` is how the write's subject stands after it.
    pub fn add(&mut self, write: &'a Write, fact: Fact) {
        match write {
            Write::NewRun(run) => self.run(fact).new = Some(run),
            Write::Append { expected_seq, records, status, wake_at, lease, .. } => {
                let run = self.run(fact);
                (run.status, run.lease, run.wake_at) = (Some(*status), lease.as_ref(), *wake_at);
                run.updated_at = records.last().map(|record| record.at).or(run.updated_at);
                let keys = record_key(fact.number, 1) + int(*expected_seq)..;
                for (key, RecordRow { principal, at, step, body }) in keys.zip(records) {
                    let (step, attempt) = step.as_ref().map(|(step, attempt)| (step, *attempt)).unzip();
                    self.records.push(values![key, principal, *at, step, attempt, body].into());
                }
            }
            Write::Claim { .. } => _ = self.run(fact),
            Write::OpenPrompt(PromptRow {
                id,
                run,
                kind,
                status,
                requester,
                conversation,
                created_at,
                closed,
                body,
                ..
            }) => {
                let (by, at) = closed.as_ref().map(|(by, at)| (by, *at)).unzip();
                let (number, conversation) = (fact.number, conversation.as_ref());
                self.opened.push(
                    values![number, id, run, kind, status, requester, conversation, *created_at, by, at, body].into(),
                );
            }
            Write::ClosePrompt { status, by, at, .. } => {
                self.closed.push(values![fact.number, *status, by, *at].into())
            }
            Write::Event { conversation, principal, at, body } => {
                self.events.push(values![conversation, fact.number, principal, *at, body].into());
            }
            Write::Audit { principal, at, action, run, payload } => {
                self.extend_audit(principal, *at, action, run.as_ref(), payload);
            }
            Write::Put { kind, key, principal, due_at, body, .. } => {
                let row = values![*kind, key, fact.number, principal, *due_at, body];
                self.documents.insert((*kind, key.as_str()), Some(row.into()));
            }
            Write::Delete { kind, key, .. } => drop(self.documents.insert((*kind, key.as_str()), None)),
            Write::Forget(what) => self.removals.extend(forget::queries(what)),
            Write::Hint(hint) => self.hints.push(values![hint].into()),
        }
    }

    fn run(&mut self, fact: Fact) -> &mut Run<'a> {
        let run = self.runs.entry(fact.number).or_default();
        run.fact = fact;
        run
    }

    fn extend_audit(&mut self, principal: &str, at: Millis, action: &str, run: Option<&RunId>, payload: &str) {
        let (seq, payload_hash) = (self.chain.0 + 1, hash_payload(payload));
        let hash = Link { seq, principal, at, action, run, payload_hash }.hash(&self.chain.1);
        self.audit.push(values![seq, principal, at, action, run, payload_hash, hash, payload].into());
        self.chain = (seq, hash);
    }

    pub fn statements(self) -> Vec<Statement> {
        let (mut started, mut moved, mut stored, mut deleted) = (Rows::new(), Rows::new(), Rows::new(), Rows::new());
        for Run { new, fact: Fact { number, seq, epoch }, status, lease, wake_at, updated_at } in
            self.runs.into_values()
        {
            match new {
                None => moved.push(values![number, seq, epoch, status, lease, wake_at, updated_at].into()),
                Some(NewRun { id, workflow, requester, origin, trigger, at }) => {
                    let fixed = values![number, id, workflow, requester, *origin, trigger.as_ref()];
                    let rest = values![
                        status.unwrap_or("running"),
                        seq,
                        epoch,
                        lease,
                        wake_at,
                        *at,
                        updated_at.unwrap_or(*at)
                    ];
                    started.push(fixed.into_iter().chain(rest).collect());
                }
            }
        }
        for ((kind, key), row) in self.documents {
            match row {
                Some(row) => stored.push(row),
                None => deleted.push(values![kind, key].into()),
            }
        }
        let all: [(Sql, Rows); _] = [
            (|| RUNS.insert(), started),
            (|| MOVE_RUNS.into(), moved),
            (|| RECORDS.insert(), self.records),
            (|| PROMPTS.insert(), self.opened),
            (|| CLOSE_PROMPTS.into(), self.closed),
            (|| EVENTS.insert(), self.events),
            (|| AUDIT.insert(), self.audit),
            (|| DOCUMENTS.insert() + REPLACE_DOCUMENTS, stored),
            (|| DELETE_DOCUMENTS.into(), deleted),
            (|| HINT.into(), self.hints),
        ];
        let needed = all.into_iter().filter(|(_, rows)| !rows.is_empty());
        let removals = self.removals.into_iter().map(Statement::from);
        needed.map(|(sql, rows)| Statement::over(sql(), rows)).chain(removals).collect()
    }
}
