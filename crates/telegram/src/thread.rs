//! A thread: one paired person in one chat or topic, the conversation that they have there, and how much of it has been sent.

use std::sync::Arc;

use governor::DefaultDirectRateLimiter;
use jiff::Timestamp;
use sayso_chat::Chat;
use sayso_engine::{Batch, Engine, Error, Kind};
use sayso_machine::event::Event;
use sayso_machine::id::ConversationId;
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::update::Place;

/// How many sent events are remembered, to tell what a message was written after.
const REMEMBERED: usize = 32;

/// Stored under a random key, which its buttons carry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub bot: String,
    pub user: i64,
    pub name: String,
    pub chat: i64,
    #[serde(default)]
    pub topic: Option<i64>,
    pub conversation: String,
    /// What schedules reported before this is not passed on.
    #[serde(default)]
    pub opened_at: Timestamp,
    /// Every event up to this one has been dealt with.
    pub cursor: u64,
    /// The messages that hold the next event's first parts.
    pub parts: Vec<i64>,
    /// The message that holds an answer still being written.
    pub draft: Option<i64>,
    /// The latest events that arrived whole: the id of each one's last message, and its sequence number.
    pub shown: Vec<(i64, u64)>,
}

impl Kind for Bookmark {
    const NAME: &'static str = "telegram_thread";
}

impl Bookmark {
    pub fn note_shown(&mut self, message: i64, seq: u64) {
        self.shown.push((message, seq));
        self.shown.drain(..self.shown.len().saturating_sub(REMEMBERED));
    }

    /// The last event that was in the chat when `message` was written. Ids rise within a chat, whoever writes.
    pub fn seen_before(&self, message: i64) -> u64 {
        self.shown.iter().take_while(|(id, _)| *id < message).last().map_or(0, |(_, seq)| *seq)
    }
}

pub struct Thread {
    pub key: String,
    pub user: i64,
    pub name: String,
    pub chat: i64,
    pub topic: Option<i64>,
    pub conversation: String,
    pub opened_at: Timestamp,
    /// Held from the sending of a message until that is recorded, so a quick reply to it finds the record.
    pub bookmark: Mutex<Bookmark>,
    /// The answer that a model is writing.
    pub draft: watch::Sender<String>,
    pub wake: Notify,
    /// Shared by the threads of one chat.
    pub pace: Arc<DefaultDirectRateLimiter>,
    /// Cancelled when its group has moved, and another takes over its key.
    pub replaced: CancellationToken,
}

impl Thread {
    pub fn new(key: String, bookmark: Bookmark, pace: Arc<DefaultDirectRateLimiter>) -> Self {
        let Bookmark { user, name, chat, topic, conversation, opened_at, .. } = bookmark.clone();
        let (bookmark, draft, wake) = (Mutex::new(bookmark), watch::Sender::default(), Notify::new());
        Self {
            key,
            user,
            name,
            chat,
            topic,
            conversation,
            opened_at,
            bookmark,
            draft,
            wake,
            pace,
            replaced: Default::default(),
        }
    }

    pub fn place(&self) -> Place {
        (self.chat, self.topic)
    }

    pub fn is_private(&self) -> bool {
        self.chat == self.user
    }

    /// Its person, for as long as they are paired.
    pub async fn person(&self, engine: &Engine) -> Result<Option<Principal>, Error> {
        Ok(engine.identity.paired(self.user).await?.filter(|by| by.name == self.name))
    }

    pub fn conversation_of(&self, by: &Principal) -> Result<ConversationId, Error> {
        Chat::conversation(by, Some(&self.conversation))
    }

    /// Says something in code's own words. It leaves like every other event.
    pub async fn tell(&self, engine: &Engine, by: &Principal, text: impl Into<String>) -> Result<(), Error> {
        let mut batch = Batch::default();
        batch.post(&self.conversation_of(by)?, Principal::SYSTEM, Event::record(text))?;
        engine.storage.commit(batch).await.map(drop)
    }
}
