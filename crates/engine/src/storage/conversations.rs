//! The events of conversations, stored and live.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_machine::event::Event;
use sayso_machine::id::{ConversationId, RunId};
use sayso_policy::principal::Principal;
use sayso_store::{ConversationRow, EventRange};
use sayso_text::show;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::replicas::Tail;
use crate::{Error, Storage, ids, page};

/// An event that is in its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct Posted {
    /// It is not sent to clients, so one that is read back belongs to nobody.
    #[serde(skip, default = "nobodys")]
    pub conversation: ConversationId,
    pub seq: u64,
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// The run that caused it.
    #[serde(skip)]
    pub run: Option<RunId>,
    /// Whether a schedule, or one of its runs, reports it.
    #[serde(skip)]
    pub scheduled: bool,
    #[serde(flatten)]
    pub event: Event,
}

/// An event as it is stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEvent {
    /// The run that caused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<RunId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scheduled: bool,
    #[serde(flatten)]
    pub event: Event,
}

impl StoredEvent {
    pub fn posted(self, conversation: ConversationId, seq: u64, at: Timestamp) -> Posted {
        Posted { conversation, seq, at, run: self.cause, scheduled: self.scheduled, event: self.event }
    }
}

fn nobodys() -> ConversationId {
    ConversationId::new("")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConversationView {
    pub name: String,
    /// How it began.
    pub title: String,
    #[schemars(with = "sayso_workflow::schema::DateTime")]
    pub last_at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Listeners(Mutex<HashMap<ConversationId, Vec<mpsc::UnboundedSender<Posted>>>>);

impl Listeners {
    pub fn tell(&self, posted: &Posted) {
        for listener in self.0.lock().get(&posted.conversation).into_iter().flatten() {
            let _ = listener.send(posted.clone());
        }
    }
}

/// Gets each event of one conversation once it is committed.
pub struct Listener {
    storage: Storage,
    conversation: ConversationId,
    pub events: mpsc::UnboundedReceiver<Posted>,
    /// Among replicas, where the events come from.
    tail: Option<Arc<Tail>>,
}

impl Listener {
    /// Once this returns, `events` has every event that was committed before it was called.
    pub async fn catch_up(&self) -> Result<(), Error> {
        match &self.tail {
            Some(tail) => tail.catch_up().await,
            None => Ok(()),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.events.close();
        let mut all = self.storage.listeners.0.lock();
        if let Some(senders) = all.get_mut(&self.conversation) {
            senders.retain(|sender| !sender.is_closed());
            if senders.is_empty() {
                all.remove(&self.conversation);
            }
        }
    }
}

/// A conversation's id is made from its principal, so holding the id is the right to read it.
impl Storage {
    pub async fn listen(&self, conversation: &ConversationId) -> Result<Listener, Error> {
        let (sender, events) = mpsc::unbounded_channel();
        let mut listener = Listener { storage: self.clone(), conversation: conversation.clone(), events, tail: None };
        match &self.replicas {
            Some(all) => listener.tail = Some(all.tail(self, conversation, sender).await?),
            None => self.listeners.0.lock().entry(conversation.clone()).or_default().push(sender),
        }
        Ok(listener)
    }

    /// The principal's own, the latest first.
    pub async fn conversations(&self, by: &Principal, limit: Option<usize>) -> Result<Vec<ConversationView>, Error> {
        let view = |row: ConversationRow| {
            let first: Event = serde_json::from_str(&row.first)?;
            let title = show::clip(first.text.lines().next().unwrap_or_default(), 80);
            Ok(ConversationView { name: row.id.name().into(), title, last_at: ids::from_millis(row.last_at) })
        };
        self.store.conversations(&by.name, page::size(limit)).await?.into_iter().map(view).collect()
    }

    /// Up to `limit` events after `seq`, oldest first.
    pub async fn events_after(
        &self,
        conversation: &ConversationId,
        seq: u64,
        limit: usize,
    ) -> Result<Vec<Posted>, Error> {
        self.events(conversation, EventRange::After { seq, limit }).await
    }

    /// The last `count` events, oldest first.
    pub async fn last_events(&self, conversation: &ConversationId, count: usize) -> Result<Vec<Posted>, Error> {
        self.events(conversation, EventRange::Last(count)).await
    }

    async fn events(&self, conversation: &ConversationId, range: EventRange) -> Result<Vec<Posted>, Error> {
        let rows = self.store.events(conversation, range).await?;
        let posted = rows.into_iter().map(|row| {
            let kept: StoredEvent = serde_json::from_str(&row.body)?;
            Ok(kept.posted(conversation.clone(), row.seq, ids::from_millis(row.at)))
        });
        posted.collect()
    }
}
