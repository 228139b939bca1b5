//! Tells live pages what has changed, so that they read it again.
//!
//! A notice names a thing and carries none of its state. A reader who falls behind is told that anything may have
//! changed, so no commit ever waits for a reader, and no reader misses a change.

use std::collections::BTreeSet;

use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_policy::principal::Principal;
use sayso_store::Write;
use serde::Serialize;
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::TryRecvError;

use crate::{Error, Storage};

const BACKLOG: usize = 1024;

#[derive(Clone)]
pub(crate) enum Notice {
    Run(RunId),
    Prompt(PromptId),
    Conversation(ConversationId),
    Setup,
    /// News from another replica may have been missed.
    Everything,
}

impl Notice {
    pub fn of(write: &Write) -> Option<Self> {
        match write {
            Write::Append { run, .. } => Some(Self::Run(run.clone())),
            Write::OpenPrompt(prompt) => Some(Self::Prompt(prompt.id.clone())),
            Write::ClosePrompt { id, .. } => Some(Self::Prompt(id.clone())),
            Write::Event { conversation, .. } => Some(Self::Conversation(conversation.clone())),
            Write::Audit { run: None, .. } => Some(Self::Setup),
            _ => None,
        }
    }
}

pub(crate) struct Notices(broadcast::Sender<Notice>);

impl Default for Notices {
    fn default() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }
}

impl Notices {
    pub fn tell(&self, notices: Vec<Notice>) {
        for notice in notices {
            let _ = self.0.send(notice);
        }
    }
}

/// What has changed since the feed was last read.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    /// Anything may have.
    pub everything: bool,
    pub runs: BTreeSet<RunId>,
    pub prompts: BTreeSet<PromptId>,
    /// The names of the reader's own.
    pub conversations: BTreeSet<String>,
    /// Something that belongs to no run: a schedule, a workflow, a person, a token or the gate.
    pub setup: bool,
}

pub struct Feed {
    reader: Principal,
    notices: broadcast::Receiver<Notice>,
}

impl Feed {
    /// Waits for a change, and gives it with all that came after it. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Changes {
        let mut changes = Changes::default();
        while changes == Changes::default() {
            let first = self.notices.recv().await;
            self.note(first.ok(), &mut changes);
            for _ in 0..BACKLOG {
                match self.notices.try_recv() {
                    Err(TryRecvError::Empty | TryRecvError::Closed) => break,
                    notice => self.note(notice.ok(), &mut changes),
                }
            }
        }
        changes
    }

    fn note(&self, notice: Option<Notice>, changes: &mut Changes) {
        match notice {
            None | Some(Notice::Everything) => changes.everything = true,
            Some(Notice::Setup) => changes.setup = true,
            Some(Notice::Run(id)) => changes.runs.extend([id]),
            Some(Notice::Prompt(id)) => changes.prompts.extend([id]),
            Some(Notice::Conversation(id)) => {
                let own = id == ConversationId::of(&self.reader, id.name());
                changes.conversations.extend(own.then(|| id.name().to_owned()));
            }
        }
    }
}

impl Storage {
    /// It names everyone's runs and prompts, so only a person may read it.
    pub fn feed(&self, by: &Principal) -> Result<Feed, Error> {
        Error::unless_person(by, "follow every run")?;
        Ok(Feed { reader: by.clone(), notices: self.notices.0.subscribe() })
    }
}
