//! Decides which commits of a group go ahead. What they depend on is read once, under the writers' lock, and judged
//! here, so that a conflict costs the database nothing.

use std::collections::{HashMap, HashSet};

use super::wire::Statement;
use crate::conflict::{self, Fact, Subject, subject};
use crate::sql::{Row, int, values};
use crate::{StoreError, Write};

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
        conflict::check(write, before)?;
        let old = before.unwrap_or_default();
        let after = match write {
            Write::NewRun(_) => Some(Fact { number: self.next("runs"), ..old }),
            Write::Append { records, .. } => {
                let seq = u32::try_from(old.seq + int(records.len()));
                Some(Fact { seq: seq.map_err(|_| StoreError::journal_too_long())?.into(), ..old })
            }
            Write::Claim { .. } => Some(Fact { epoch: old.epoch + 1, ..old }),
            Write::OpenPrompt(prompt) => {
                Some(Fact { number: self.next("prompts"), seq: (prompt.status != "pending").into(), epoch: 0 })
            }
            Write::ClosePrompt { .. } => Some(Fact { seq: 1, ..old }),
            Write::Delete { .. } => None,
            _ => Some(Fact { number: old.number + 1, ..old }),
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
