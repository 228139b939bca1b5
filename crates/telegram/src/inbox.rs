//! Getting updates, storing each one once, and handing them on in order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use sayso_core::principal::Principal;
use sayso_engine::{Batch, Engine, Error, Kind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::bot::{Bot, Fault};
use crate::session::{SETBACK, Session};
use crate::update::Update;

pub const WEBHOOK_PATH: &str = "/v1/telegram/webhook";
const KINDS: [&str; 2] = ["message", "callback_query"];
/// Telegram keeps an update for one day.
const MEMORY: SignedDuration = SignedDuration::from_hours(48);
/// How long a message waits for the turn before it. A slow turn must not keep `/cancel` out.
const ORDER_WAIT: Duration = Duration::from_secs(5);
/// Keeps a server that does not hold polls from being asked in a tight loop.
const SHORTEST_POLL: Duration = Duration::from_millis(250);

/// That an update has come.
#[derive(Serialize, Deserialize)]
pub struct Receipt(Timestamp);

impl Kind for Receipt {
    const NAME: &'static str = "telegram_receipt";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.0 + MEMORY)
    }
}

/// An update that has not been dealt with.
#[derive(Serialize, Deserialize)]
pub struct Unread(Value);

impl Kind for Unread {
    const NAME: &'static str = "telegram_update";
}

/// For each sender in each chat, what is cancelled once their latest message is dealt with.
#[derive(Default)]
pub struct Queues(Mutex<HashMap<(i64, i64), CancellationToken>>);

impl Queues {
    fn join(&self, sender: (i64, i64), done: CancellationToken) -> Option<CancellationToken> {
        let mut all = self.0.lock();
        all.retain(|_, done| !done.is_cancelled());
        all.insert(sender, done)
    }
}

/// Stores an update, and gives it with its key unless it had come before.
pub async fn keep(engine: &Engine, bot: &Bot, update: Value) -> Result<Option<(String, Unread)>, Error> {
    let Some(id) = update["update_id"].as_i64() else { return Ok(None) };
    let (key, unread, mut batch) = (format!("{}/{id:020}", bot.id()), Unread(update), Batch::default());
    batch.put_if(&key, 0, Principal::SYSTEM, &Receipt(Timestamp::now()))?;
    batch.put(&key, Principal::SYSTEM, &unread)?;
    match engine.commit(batch).await {
        Err(Error::Conflict(_)) => Ok(None),
        committed => committed.map(|_| Some((key, unread))),
    }
}

impl Session {
    /// Runs for as long as the session does.
    pub async fn listen(self: &Arc<Self>) {
        let config = self.engine().config();
        let Some(base) = config.public_url.as_ref().filter(|_| config.telegram.webhook) else {
            return self.poll().await;
        };
        let url = format!("{base}{WEBHOOK_PATH}");
        let hook = json!({ "url": url, "secret_token": self.bot.webhook_secret(), "allowed_updates": KINDS, "max_connections": 1 });
        while let Err(fault) = self.bot.call("setWebhook", &hook).await {
            tracing::warn!("the Telegram webhook is not set: {fault}");
            tokio::time::sleep(fault.pause(u32::MAX)).await;
        }
        std::future::pending().await
    }

    async fn poll(self: &Arc<Self>) {
        let (mut offset, mut failures) = (None, 0);
        loop {
            let (began, mut ask) = (Instant::now(), json!({ "timeout": 30, "allowed_updates": KINDS }));
            if let Some(offset) = offset {
                ask["offset"] = Value::from(offset);
            }
            let updates = match self.bot.call("getUpdates", &ask).await {
                Ok(updates) => updates,
                Err(fault) => {
                    self.note_poll_fault(&fault, failures).await;
                    failures += 1;
                    tokio::time::sleep(fault.pause(failures)).await;
                    continue;
                }
            };
            // An offset is sent only to confirm: after a quiet week, the next id may be a lower one.
            (offset, failures) = (None::<i64>, 0);
            for update in updates.as_array().map_or(&[][..], Vec::as_slice) {
                if let Err(error) = self.receive(update.clone()).await {
                    tracing::warn!("a Telegram update is left for later, because {error}");
                    tokio::time::sleep(SETBACK).await;
                    break;
                }
                offset = update["update_id"].as_i64().map(|id| id.saturating_add(1)).max(offset);
            }
            if offset.is_none() {
                tokio::time::sleep(SHORTEST_POLL.saturating_sub(began.elapsed())).await;
            }
        }
    }

    async fn note_poll_fault(&self, fault: &Fault, failures: u32) {
        if *fault == Fault::Rival {
            match self.bot.webhook().await {
                // Sayso's own, from when `webhook` was on. Anyone else's is left for the owner to remove.
                Some(url) if url.ends_with(WEBHOOK_PATH) => return drop(self.bot.delete_webhook().await),
                Some(_) => {}
                None => *self.displaced_at.lock() = Some(Instant::now()),
            }
        }
        if failures == 0 {
            tracing::warn!("no updates from Telegram for now: {fault}");
        }
    }

    /// Once this returns, the update is on disk and may be confirmed.
    pub async fn receive(self: &Arc<Self>, update: Value) -> Result<(), Error> {
        if let Some((key, unread)) = keep(self.engine(), &self.bot, update).await?
            && !self.engine().has_replicas()
        {
            self.dispatch(key, unread);
        }
        Ok(())
    }

    /// Any replica may store an update, so among replicas every update is taken from the store.
    pub async fn take_up_inbox(self: &Arc<Self>) -> Result<(), Error> {
        let bell = self.engine().changes_to::<Unread>();
        let (session, mut taken) = (Arc::clone(self), self.dispatch_all_but(&BTreeSet::new()).await?);
        let Some(mut bell) = bell else { return Ok(()) };
        self.spawn(async move {
            while bell.changed().await.is_ok() {
                // The next ring makes up for a failure.
                taken = session.dispatch_all_but(&taken).await.unwrap_or(taken);
            }
        });
        Ok(())
    }

    /// Gives the keys of all the updates that are stored.
    async fn dispatch_all_but(self: &Arc<Self>, taken: &BTreeSet<String>) -> Result<BTreeSet<String>, Error> {
        let mut unread = self.engine().documents::<Unread>().await?;
        unread.retain(|it| it.key.starts_with(&self.bot.id()));
        let keys = unread.iter().map(|it| it.key.clone()).collect();
        unread.into_iter().filter(|it| !taken.contains(&it.key)).for_each(|it| self.dispatch(it.key, it.value));
        Ok(keys)
    }

    /// A press waits for nothing, since it names its prompt.
    fn dispatch(self: &Arc<Self>, key: String, Unread(update): Unread) {
        let read = move || Update::deserialize(&update).unwrap_or_default();
        let (session, done) = (Arc::clone(self), CancellationToken::new());
        let before = read().message.and_then(|it| self.queues.join((it.chat.id, it.from.id), done.clone()));
        self.spawn(async move {
            let _done = done.drop_guard();
            if let Some(before) = before {
                let _ = tokio::time::timeout(ORDER_WAIT, before.cancelled()).await;
            }
            // Left in the store, it would be acted on at the next start, long after it was meant.
            while let Err(error) = session.handle(&key, read()).await {
                tracing::warn!("a Telegram update waits, because {error}");
                if !matches!(error, Error::Unavailable(_) | Error::Full(_)) {
                    break;
                }
                tokio::time::sleep(SETBACK).await;
            }
        });
    }

    async fn handle(self: &Arc<Self>, key: &str, update: Update) -> Result<(), Error> {
        match (update.callback_query, update.message) {
            (Some(press), _) => self.press(key, press).await?,
            (None, Some(message)) => self.hear(key, message).await?,
            (None, None) => {}
        }
        let mut batch = Batch::default();
        batch.delete::<Unread>(key);
        self.engine().commit(batch).await.map(drop)
    }
}
