//! The one statement of when a write is a conflict. Each database looks up a write's subject, and asks here.

use crate::sql::int;
use crate::{Expect, StoreError, Write};

/// Something that a write depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject<'a> {
    Run(&'a str),
    Prompt(&'a str),
    Conversation(&'a str),
    Document(&'a str, &'a str),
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

pub fn subject(write: &Write) -> Option<Subject<'_>> {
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

/// Fails unless `write` may go ahead. `found` is how its subject stands, if that exists.
pub fn check(write: &Write, found: Option<Fact>) -> Result<(), StoreError> {
    let may_go_ahead = match write {
        Write::NewRun(_) | Write::OpenPrompt(_) => found.is_none(),
        Write::Append { expected_seq, epoch, .. } => {
            found.is_some_and(|run| (run.seq, run.epoch) == (int(*expected_seq), int(*epoch)))
        }
        Write::Claim { epoch, .. } => found.is_some_and(|run| run.epoch == int(*epoch)),
        Write::ClosePrompt { .. } => found.is_some_and(|prompt| prompt.seq == 0),
        Write::Put { expect, .. } | Write::Delete { expect, .. } => match expect {
            Expect::Any => true,
            Expect::Absent => found.is_none(),
            Expect::Version(version) => found.is_some_and(|document| document.number == int(*version)),
        },
        Write::Event { .. } | Write::Audit { .. } | Write::Hint(_) | Write::Forget(_) => true,
    };
    if may_go_ahead { Ok(()) } else { of(write).map_or(Ok(()), Err) }
}

/// The error of a write that may not go ahead, if it is one that can conflict.
pub fn of(write: &Write) -> Option<StoreError> {
    match subject(write)? {
        Subject::Run(id) => Some(StoreError::conflict("run", id)),
        Subject::Prompt(id) => Some(StoreError::conflict("prompt", id)),
        Subject::Document(kind, key) => Some(StoreError::conflict(kind, key)),
        Subject::Conversation(_) => None,
    }
}
