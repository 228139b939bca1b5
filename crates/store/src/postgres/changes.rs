//! Folds the writes of a group into one change for each row, with what that row is expected to be.
//!
//! The first write to a row says what is expected of it. Later ones are judged here, by what the earlier ones left.

use std::collections::BTreeMap;

use super::wire::{Statement, unnest};
use crate::audit::hash_payload;
use crate::conflict::{Fact, check};
use crate::sql::{FORMAT, Query, Value, forget, int, values};
use crate::{Expect, Forget, Millis, NewRun, PromptRow, RecordRow, StoreError, Write};

/// The types that `commit_group` takes, each with those of its columns.
const CHANGES: [(&str, &str); 6] = [
    ("run_change", "int8 text int8 int8 int8 int8 text text int8 int8 text text text text int8"),
    ("new_record", "text int8 text int8 text int8 text"),
    ("prompt_change", "int8 text text text int8 text text text text int8 text"),
    ("document_change", "int8 text text int8 int8 int8 text int8 text"),
    ("new_event", "text text int8 text"),
    ("new_entry", "text int8 text text bytea text"),
];
/// The epoch that is expected of a run which is new.
const ABSENT: i64 = -1;

type Rows = Vec<Vec<Value>>;

#[derive(Default)]
struct Run<'a> {
    place: usize,
    new: Option<&'a NewRun>,
    /// The numbers of its last record are not known while it is only claimed.
    expected_seq: Option<i64>,
    seq: Option<i64>,
    expected_epoch: i64,
    epoch: i64,
    /// `None` unless it was appended to. The lease and the time to wake come with it.
    status: Option<&'static str>,
    lease: Option<&'a String>,
    wake_at: Option<Millis>,
    updated_at: Option<Millis>,
}

struct Prompt<'a> {
    place: usize,
    new: Option<&'a PromptRow>,
    status: &'a str,
    closed: Option<(&'a String, Millis)>,
}

#[derive(Default)]
struct Document<'a> {
    place: usize,
    expected: Option<i64>,
    deletes: i64,
    /// Since it was last deleted.
    puts: i64,
    content: Option<(&'a String, Option<Millis>, &'a String)>,
}

impl Document<'_> {
    /// How it stands before a write, which is as that expects if nothing has said otherwise.
    fn fact(&mut self, place: usize, expect: Expect) -> Option<Fact> {
        let wanted = match expect {
            Expect::Any => return None,
            Expect::Absent => 0,
            Expect::Version(version) => int(version),
        };
        if self.deletes == 0 && self.expected.is_none() {
            (self.place, self.expected) = (place, Some((wanted - self.puts).max(0)));
        }
        let number = self.expected.filter(|_| self.deletes == 0).unwrap_or(0) + self.puts;
        (number > 0).then(|| Fact { number, ..Fact::default() })
    }
}

#[derive(Default)]
pub struct Changes<'a> {
    runs: BTreeMap<&'a str, Run<'a>>,
    prompts: BTreeMap<&'a str, Prompt<'a>>,
    documents: BTreeMap<(&'a str, &'a str), Document<'a>>,
    records: Rows,
    events: Rows,
    audit: Rows,
    pub hints: Rows,
    pub removals: Vec<Query>,
}

impl<'a> Changes<'a> {
    /// `place` is that of the write in its group.
    pub fn add(&mut self, place: usize, write: &'a Write) -> Result<(), StoreError> {
        match write {
            Write::NewRun(new) => {
                let run = Run { place, new: Some(new), expected_epoch: ABSENT, seq: Some(0), ..Run::default() };
                check(write, self.runs.insert(new.id.as_str(), run).map(|_| Fact::default()))?;
            }
            Write::Append { run: id, expected_seq, epoch, records, status, wake_at, lease } => {
                let run = self.run(place, id.as_str(), *epoch);
                let seq = run.seq.unwrap_or_else(|| *run.expected_seq.insert(int(*expected_seq)));
                check(write, Some(Fact { number: 0, seq, epoch: run.epoch }))?;
                // No journal is that long, so the write cannot be about it as it is.
                let last = u32::try_from(seq.saturating_add(int(records.len())));
                run.seq = Some(last.map_err(|_| StoreError::conflict("run", id.as_str()))?.into());
                (run.status, run.lease, run.wake_at) = (Some(*status), lease.as_ref(), *wake_at);
                run.updated_at = records.last().map(|record| record.at).or(run.updated_at);
                for (seq, RecordRow { principal, at, step, body }) in (seq + 1..).zip(records) {
                    let (step, attempt) = step.as_ref().map(|(step, attempt)| (step, *attempt)).unzip();
                    self.records.push(values![id, seq, principal, *at, step, attempt, body].into());
                }
            }
            Write::Claim { run, epoch } => {
                let run = self.run(place, run.as_str(), *epoch);
                check(write, Some(Fact { epoch: run.epoch, ..Fact::default() }))?;
                run.epoch = run.epoch.saturating_add(1);
            }
            Write::OpenPrompt(new) => {
                let closed = new.closed.as_ref().map(|(by, at)| (by, *at));
                let prompt = Prompt { place, new: Some(new), status: &new.status, closed };
                check(write, self.prompts.insert(new.id.as_str(), prompt).map(|_| Fact::default()))?;
            }
            Write::ClosePrompt { id, status, by, at } => {
                let pending = Prompt { place, new: None, status: "pending", closed: None };
                let prompt = self.prompts.entry(id.as_str()).or_insert(pending);
                check(write, Some(Fact { seq: (prompt.status != "pending").into(), ..Fact::default() }))?;
                (prompt.status, prompt.closed) = (status, Some((by, *at)));
            }
            Write::Put { kind, key, expect, principal, due_at, body } => {
                let document = self.documents.entry((kind, key)).or_default();
                check(write, document.fact(place, *expect))?;
                (document.puts, document.content) = (document.puts + 1, Some((principal, *due_at, body)));
            }
            Write::Delete { kind, key, expect } => {
                let document = self.documents.entry((kind, key)).or_default();
                check(write, document.fact(place, *expect))?;
                (document.deletes, document.puts, document.content) = (document.deletes + 1, 0, None);
            }
            Write::Event { conversation, principal, at, body } => {
                self.events.push(values![conversation, principal, *at, body].into());
            }
            Write::Audit { principal, at, action, run, payload } => {
                self.audit.push(values![principal, *at, *action, run.as_ref(), hash_payload(payload), payload].into());
            }
            Write::Forget(what) => {
                if let Forget::Run(id) = what {
                    self.removals.push(Query::new("SELECT FROM runs WHERE id = ?1 FOR UPDATE", values![id]));
                }
                self.removals.extend(forget::queries(what));
            }
            Write::Hint(hint) => self.hints.push(values![hint].into()),
        }
        Ok(())
    }

    fn run(&mut self, place: usize, id: &'a str, epoch: u64) -> &mut Run<'a> {
        self.runs.entry(id).or_insert(Run { place, expected_epoch: int(epoch), epoch: int(epoch), ..Run::default() })
    }

    /// Each row of its answer has the place of a write that conflicts, or else the number of an event.
    pub fn statement(self, writer: i64, serial: i64) -> Statement {
        let runs = self.runs.into_iter().map(|(id, run)| {
            let Run { place, new, expected_seq, seq, expected_epoch, epoch, status, lease, wake_at, updated_at } = run;
            let moved =
                values![place, id, expected_seq, expected_epoch, seq, epoch, status, lease, wake_at, updated_at];
            let new = new.map(|it| values![&it.workflow, &it.requester, it.origin, it.trigger.as_ref(), it.at]);
            joined(moved, new)
        });
        let prompts = self.prompts.into_iter().map(|(id, Prompt { place, new, status, closed })| {
            let new = new.map(|PromptRow { run, kind, requester, conversation, created_at, body, .. }| {
                values![run, kind, requester, conversation.as_ref(), *created_at, body]
            });
            joined(values![place, id, status, closed.map(|it| it.0), closed.map(|it| it.1)], new)
        });
        let documents = self.documents.into_iter().map(|((kind, key), it)| {
            let content = it.content.map(|(principal, due_at, body)| values![principal, due_at, body]);
            joined(values![it.place, kind, key, it.expected, it.deletes, it.puts], content)
        });
        let all = [runs.collect(), self.records, prompts.collect(), documents.collect(), self.events, self.audit];

        let mut statement = Statement::from(Query::new("", values![writer, serial]));
        let arrays = CHANGES.into_iter().zip(all).map(|((name, columns), rows)| {
            let rows = unnest(&mut statement, columns.split(' '), rows);
            format!("ARRAY (SELECT ROW (it.*)::{name} FROM {rows} AS it)")
        });
        let arrays = arrays.collect::<Vec<_>>().join(", ");
        statement.sql =
            format!("SELECT answer.* FROM commit_group({FORMAT}, $1, $2, {arrays}), unnest(lost, seqs) AS answer");
        statement
    }
}

fn joined<const A: usize, const B: usize>(first: [Value; A], rest: Option<[Value; B]>) -> Vec<Value> {
    first.into_iter().chain(rest.unwrap_or([const { Value::Null }; B])).collect()
}
