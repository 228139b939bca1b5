//! Tells the other replicas what each commit touched, so that whatever waits there reads it again.
//!
//! A hint carries no state and may be lost. Every bell also rings once a beat, so a lost hint only costs time.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use parking_lot::Mutex;
use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_machine::status::Status;
use sayso_store::{Hint, LONGEST_HINT, Millis, Write};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use super::workers::Workers;
use super::{Replicas, SharedRuns};
use crate::storage::feed::Notice;
use crate::{Batch, Error, Kind, Storage, ids};

/// Replicas of two versions may hear each other during an upgrade: add fields, but never rename one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notification {
    from: String,
    /// There was too much to list.
    everything: bool,
    /// Each with whether it has stopped `running`.
    runs: Vec<(RunId, bool)>,
    handed_over: bool,
    wake_at: Option<Millis>,
    prompts: Vec<PromptId>,
    conversations: BTreeSet<ConversationId>,
    setup: bool,
    /// Each one's kind and key.
    documents: Vec<(String, String)>,
    /// The name of a signal.
    bell: Option<String>,
}

impl Notification {
    fn note(&mut self, write: &Write) {
        match write {
            Write::Append { run, status, wake_at, lease, .. } => {
                let is_running = *status == Status::Running.as_str();
                self.runs.push((run.clone(), !is_running));
                self.handed_over |= is_running && Workers::read(lease.as_deref()).is_ok_and(|it| it.wants_a_worker());
                self.wake_at = self.wake_at.into_iter().chain(*wake_at).min();
            }
            Write::Put { kind, key, .. } | Write::Delete { kind, key, .. } => {
                self.documents.push(((*kind).into(), key.clone()));
            }
            other => match Notice::of(other) {
                Some(Notice::Prompt(id)) => self.prompts.push(id),
                Some(Notice::Conversation(id)) => self.conversations.extend([id]),
                Some(Notice::Setup) => self.setup = true,
                _ => {}
            },
        }
    }
}

/// Wakes whoever waits for a run to settle, or for a change to a conversation or to documents.
#[derive(Default)]
pub(super) struct Signals {
    by_name: Mutex<HashMap<String, watch::Sender<()>>>,
    last_hint: Mutex<Option<Instant>>,
}

impl Signals {
    pub fn of(&self, name: &str) -> watch::Receiver<()> {
        self.by_name.lock().entry(name.into()).or_default().subscribe()
    }

    fn ring_all(&self) {
        self.by_name.lock().retain(|_, signal| signal.send(()).is_ok());
    }

    fn ring_for(&self, notification: &Notification) {
        let settled = notification.runs.iter().filter(|(_, is_settled)| *is_settled).map(|(run, _)| run.as_str());
        let conversations = notification.conversations.iter().map(ConversationId::as_str);
        let documents = notification.documents.iter().flat_map(|(kind, key)| [kind.as_str(), key.as_str()]);
        let signals = self.by_name.lock();
        for signal in settled
            .chain(conversations)
            .chain(documents)
            .chain(notification.bell.as_deref())
            .filter_map(|name| signals.get(name))
        {
            signal.send_replace(());
        }
    }
}

impl Replicas {
    /// Adds a hint to `batch`. Once that is committed, the news goes to [`Replicas::committed`].
    pub fn announce(&self, batch: &mut Batch) -> Result<Notification, Error> {
        let mut notification = Notification { from: self.process.clone(), ..Notification::default() };
        batch.writes.iter().for_each(|write| notification.note(write));
        let mut hint = serde_json::to_string(&notification)?;
        if hint.len() > LONGEST_HINT {
            hint = serde_json::to_string(&Notification {
                from: self.process.clone(),
                everything: true,
                ..Notification::default()
            })?;
        }
        batch.writes.push(Write::Hint(hint));
        Ok(notification)
    }

    pub fn committed(&self, notification: &Notification) {
        self.signals.ring_for(notification);
    }

    pub(super) fn bell_hint(&self, bell: Option<&str>) -> String {
        serde_json::json!({ "bell": bell }).to_string()
    }

    /// Rings a signal in every replica, this one included, and waits for nothing.
    pub(super) fn ring_everywhere(&self, bell: Option<&str>) {
        let (database, hint) = (self.database.clone(), self.bell_hint(bell));
        self.spawn(async move { drop(database.notify(&hint).await) });
    }
}

impl SharedRuns {
    pub(super) async fn hear(self, mut hints: broadcast::Receiver<Hint>) {
        loop {
            match hints.recv().await {
                Ok(Hint::Said(hint)) => {
                    *self.all.signals.last_hint.lock() = Some(Instant::now());
                    match serde_json::from_str::<Notification>(&hint) {
                        Ok(notification) if notification.from == self.all.process => {}
                        Ok(notification) if !notification.everything => self.take_in(notification),
                        _ => self.assume_everything(),
                    }
                }
                Ok(Hint::Missed) => {
                    self.forget_caches();
                    self.assume_everything();
                }
                Err(RecvError::Lagged(_)) => self.assume_everything(),
                Err(RecvError::Closed) => return,
            }
        }
    }

    fn take_in(&self, notification: Notification) {
        let runs = &self.runs;
        self.all.signals.ring_for(&notification);
        runs.run_alarm.set(notification.wake_at.map(ids::from_millis));
        if notification.handed_over {
            self.all.takeover_alarm.ring();
        }
        for (kind, key) in notification.documents {
            match kind.as_str() {
                crate::schedules::KIND => runs.cluster.schedule_alarm.ring(),
                crate::rules::LAST_CALL => {
                    let runs = runs.clone();
                    self.all.spawn(async move { drop(runs.rules.recall_last_call(key).await) });
                }
                _ => {}
            }
        }
        notification.runs.iter().filter(|(_, is_settled)| *is_settled).for_each(|(run, _)| self.refresh_run(run));
        let notices = (notification.runs.into_iter().map(|(run, _)| Notice::Run(run)))
            .chain(notification.prompts.into_iter().map(Notice::Prompt))
            .chain(notification.conversations.into_iter().map(Notice::Conversation))
            .chain(notification.setup.then_some(Notice::Setup));
        runs.storage.notices.tell(notices.collect());
    }

    fn assume_everything(&self) {
        self.runs.storage.notices.tell(vec![Notice::Everything]);
        let runs = self.runs.clone();
        self.all.spawn(async move { runs.rules.policy_cache.forget().await });
        self.ring_everything();
    }

    fn ring_everything(&self) {
        self.all.signals.ring_all();
        [&self.runs.run_alarm, &self.runs.cluster.schedule_alarm].iter().for_each(|alarm| alarm.ring());
    }

    /// Once a beat. Pages that follow the feed are made to read everything again only while hints are missing.
    pub(super) fn poll(&self) {
        let hears =
            self.all.signals.last_hint.lock().is_some_and(|at| at.elapsed() < self.all.heartbeat_interval() * 2);
        if hears || self.all.members.own().is_none() { self.ring_everything() } else { self.assume_everything() }
    }
}

impl Storage {
    /// Rings when any replica may have changed a document of this kind. `None` if the store is not shared.
    pub fn changes_to<T: Kind>(&self) -> Option<watch::Receiver<()>> {
        self.replicas.as_ref().map(|all| all.signals.of(T::NAME))
    }

    /// The same for a commit that leaves `run` not `running`.
    pub(crate) fn rests_of(&self, run: &RunId) -> Option<watch::Receiver<()>> {
        self.replicas.as_ref().map(|all| all.signals.of(run.as_str()))
    }
}
