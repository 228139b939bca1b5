//! Decides which commits of a group go ahead. What they depend on is read once, under the writers' lock, and judged
//! here, so that a conflict costs the database nothing.

use std::collections::{HashMap, HashSet};

use super::wire::Statement;
use crate::sql::{Row, int, values};
use crate::{Expect, StoreError, Write};

/// Something that a write depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'a> {
    Run(&'a str),
    Prompt(&'a str),
    Conversation(&'a str),
    Document(&'a str, &'a str),
    /// The last number that was given to a row of this table.
    Numbering(&'static str),
}

/// How a subject stands.
#[derive(Clone, Copy, Default)]
pub struct Fact {
    /// A run's or prompt's number, a conversation's last event, or a document's version.
    pub number: i64,
    /// A run's last record. For a prompt, 1 once it is closed.
    pub seq: i64,
    pub epoch: i64,
}

const LOOK_UP: &str = "
    SELECT place, fact[1], coalesce(fact[2], 0), coalesce(fact[3], 0) FROM (SELECT place, CASE sort
        WHEN 'run' THEN (SELECT ARRAY[number, seq, epoch] FROM runs WHERE id = wanted)
        WHEN 'prompt' THEN (SELECT ARRAY[number, (status <> 'pending')::int] FROM prompts WHERE id = wanted)
        WHEN 'document' THEN (SELECT ARRAY[version] FROM documents WHERE kind = class AND key = wanted)
        WHEN 'conversation' THEN ARRAY[greatest(
            (SELECT number FROM marks WHERE name = 'events'),
            (SELECT seq FROM events WHERE conversation = wanted ORDER BY seq DESC LIMIT 1),
            (SELECT number FROM marks WHERE name = 'events/' || wanted))]
        ELSE ARRAY[greatest(
            (SELECT number FROM marks WHERE name = wanted),
            CASE wanted WHEN 'runs' THEN (SELECT max(number) FROM runs) ELSE (SELECT max(number) FROM prompts) END)]
    END AS fact FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS subjects (sort, class, wanted, place)
    OFFSET 0) AS facts WHERE fact[1] IS NOT NULL";

/// Everything that a group's writes depend on.
pub struct Subjects<'a>(Vec<Subject<'a>>);

impl<'a> Subjects<'a> {
    pub fn of(writes: impl Iterator<Item = &'a Write>) -> Self {
        let named: HashSet<_> = writes.filter_map(subject).collect();
        Self(named.into_iter().chain(["runs", "prompts"].map(Subject::Numbering)).collect())
    }

    pub fn look_up(&self) -> Statement {
        let row = |subject: &Subject| match *subject {
            Subject::Run(id) => values!["run", "", id],
            Subject::Prompt(id) => values!["prompt", "", id],
            Subject::Conversation(id) => values!["conversation", "", id],
            Subject::Document(kind, key) => values!["document", kind, key],
            Subject::Numbering(table) => values!["numbering", "", table],
        };
        Statement::over(LOOK_UP, self.0.iter().map(|it| row(it).into()).collect())
    }

    /// `rows` are the answer to [`Self::look_up`].
    pub fn facts(&self, rows: Vec<Row>) -> Result<Facts<'a>, StoreError> {
        let mut facts = Facts { known: HashMap::new(), undo: Vec::new() };
        for mut row in rows {
            let subject = row.take::<usize>()?.checked_sub(1).and_then(|place| self.0.get(place));
            let fact = Fact { number: row.take()?, seq: row.take()?, epoch: row.take()? };
            facts.known.extend(subject.map(|it| (*it, Some(fact))));
        }
        Ok(facts)
    }
}

fn subject(write: &Write) -> Option<Subject<'_>> {
    match write {
        Write::NewRun(run) => Some(Subject::Run(run.id.as_str())),
        Write::Append { run, .. } | Write::Claim { run, .. } => Some(Subject::Run(run.as_str())),
        Write::OpenPrompt(prompt) => Some(Subject::Prompt(prompt.id.as_str())),
        Write::ClosePrompt { id, .. } => Some(Subject::Prompt(id.as_str())),
        Write::Event { conversation, .. } => Some(Subject::Conversation(conversation.as_str())),
        Write::Put { kind, key, .. } | Write::Delete { kind, key, .. } => Some(Subject::Document(kind, key)),
        Write::Audit { .. } | Write::Hint(_) | Write::Forget(_) => None,
    }
}

pub struct Facts<'a> {
    known: HashMap<Subject<'a>, Option<Fact>>,
    /// What the commit that is being judged has replaced so far.
    undo: Vec<(Subject<'a>, Option<Fact>)>,
}

impl<'a> Facts<'a> {
    /// How the subject of each write stands after it. A commit that conflicts leaves the facts as they were.
    pub fn judge(&mut self, writes: &'a [Write]) -> Result<Vec<Fact>, StoreError> {
        self.undo.clear();
        let after: Result<_, _> = writes.iter().map(|write| self.step(write)).collect();
        if after.is_err() {
            self.known.extend(self.undo.drain(..).rev());
        }
        after
    }

    fn step(&mut self, write: &'a Write) -> Result<Fact, StoreError> {
        let Some(subject) = subject(write) else { return Ok(Fact::default()) };
        let before = self.get(subject);
        let raised = Fact { number: before.map_or(1, |it| it.number + 1), ..Fact::default() };
        let after = match (write, before) {
            (Write::NewRun(_), None) => Some(Fact { number: self.next("runs"), ..Fact::default() }),
            (Write::Append { expected_seq, epoch, records, .. }, Some(run))
                if (run.seq, run.epoch) == (int(*expected_seq), int(*epoch)) =>
            {
                let seq = u32::try_from(run.seq + int(records.len()));
                Some(Fact { seq: seq.map_err(|_| StoreError::journal_too_long())?.into(), ..run })
            }
            (Write::Claim { epoch, .. }, Some(run)) if run.epoch == int(*epoch) => {
                Some(Fact { epoch: run.epoch + 1, ..run })
            }
            (Write::OpenPrompt(prompt), None) => {
                Some(Fact { number: self.next("prompts"), seq: (prompt.status != "pending").into(), epoch: 0 })
            }
            (Write::ClosePrompt { .. }, Some(prompt)) if prompt.seq == 0 => Some(Fact { seq: 1, ..prompt }),
            (Write::Event { .. }, _) => Some(raised),
            (Write::Put { expect, .. }, _) if meets(before, *expect) => Some(raised),
            (Write::Delete { expect, .. }, _) if meets(before, *expect) => None,
            _ => return Err(conflict(subject)),
        };
        self.set(subject, after);
        Ok(after.unwrap_or_default())
    }

    fn next(&mut self, table: &'static str) -> i64 {
        let number = self.get(Subject::Numbering(table)).map_or(1, |last| last.number + 1);
        self.set(Subject::Numbering(table), Some(Fact { number, ..Fact::default() }));
        number
    }

    fn get(&self, subject: Subject<'a>) -> Option<Fact> {
        self.known.get(&subject).copied().flatten()
    }

    fn set(&mut self, subject: Subject<'a>, fact: Option<Fact>) {
        self.undo.push((subject, self.known.insert(subject, fact).flatten()));
    }
}

fn meets(document: Option<Fact>, expect: Expect) -> bool {
    match expect {
        Expect::Any => true,
        Expect::Absent => document.is_none(),
        Expect::Version(version) => document.is_some_and(|it| it.number == int(version)),
    }
}

fn conflict(subject: Subject) -> StoreError {
    match subject {
        Subject::Run(id) => StoreError::conflict("run", id),
        Subject::Prompt(id) => StoreError::conflict("prompt", id),
        Subject::Conversation(id) | Subject::Numbering(id) => StoreError::conflict("the numbering of", id),
        Subject::Document(kind, key) => StoreError::conflict(kind, key),
    }
}
