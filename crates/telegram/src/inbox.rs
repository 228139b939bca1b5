//! Getting updates, storing each one once, and handing them on in order.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Batch, Engine, Error, Kind};
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bot::{Bot, Fault};
use crate::session::{RETRY_DELAY, Session};
use crate::update::Update;

pub const WEBHOOK_PATH: &str = "/v1/telegram/webhook";
const KINDS: [&str; 2] = ["message", "callback_query"];
/// Telegram keeps an update for one day.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(48);
/// Keeps a server that does not hold polls from being asked in a tight loop.
const SHORTEST_POLL: Duration = Duration::from_millis(250);

/// That an update has come.
#[derive(Serialize, Deserialize)]
pub struct Receipt(Timestamp);

impl Kind for Receipt {
    const NAME: &'static str = "telegram_receipt";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.0 + KEPT_FOR)
    }
}

/// An update that has not been dealt with.
#[derive(Serialize, Deserialize)]
pub struct Unread(Value);

impl Kind for Unread {
    const NAME: &'static str = "telegram_update";
}

/// Stores an update, and gives it with its key unless it had come before.
pub async fn keep(engine: &Engine, bot: &Bot, update: Value) -> Result<Option<(String, Unread)>, Error> {
    let Some(id) = update["update_id"].as_i64() else { return Ok(None) };
    let (key, unread, mut batch) = (format!("{}/{id:020}", bot.id()), Unread(update), Batch::default());
    batch.put_if(&key, 0, Principal::SYSTEM, &Receipt(Timestamp::now()))?;
    batch.put(&key, Principal::SYSTEM, &unread)?;
    match engine.storage.commit(batch).await {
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
                    tokio::time::sleep(RETRY_DELAY).await;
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
            && !self.engine().storage.has_replicas()
        {
            self.dispatch(key, unread);
        }
        Ok(())
    }

    /// Any replica may store an update, so among replicas every update is taken from the store.
    pub async fn take_up_inbox(self: &Arc<Self>) -> Result<(), Error> {
        let bell = self.engine().storage.changes_to::<Unread>();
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
        let mut unread = self.engine().storage.documents::<Unread>().await?;
        unread.retain(|it| it.key.starts_with(&self.bot.id()));
        let keys = unread.iter().map(|it| it.key.clone()).collect();
        unread.into_iter().filter(|it| !taken.contains(&it.key)).for_each(|it| self.dispatch(it.key, it.value));
        Ok(keys)
    }

    /// A press waits for nothing, since it names its prompt.
    fn dispatch(self: &Arc<Self>, key: String, Unread(update): Unread) {
        let (session, update) = (Arc::clone(self), Update::deserialize(&update).unwrap_or_default());
        let Some(message) = update.message else {
            return self.spawn(async move { session.handle_until_done(&[key], update).await });
        };
        let Some(queued) = self.order.add(key, message) else { return };
        self.spawn(async move {
            let (keys, message, _done) = queued.whole().await;
            session.handle_until_done(&keys, Update { message: Some(message), callback_query: None }).await;
        });
    }

    /// Left in the store, it would be acted on at the next start, long after it was meant.
    async fn handle_until_done(self: &Arc<Self>, keys: &[String], update: Update) {
        while let Err(error) = self.handle(keys, update.clone()).await {
            tracing::warn!("a Telegram update waits, because {error}");
            if !matches!(error, Error::Unavailable(_) | Error::Full(_)) {
                break;
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    /// `keys` are those of the updates that it was made of.
    async fn handle(self: &Arc<Self>, keys: &[String], update: Update) -> Result<(), Error> {
        match (keys.first(), update.callback_query, update.message) {
            (Some(key), Some(press), _) => self.press(key, press).await?,
            (Some(key), None, Some(message)) => self.hear(key, message).await?,
            _ => {}
        }
        let mut batch = Batch::default();
        keys.iter().for_each(|key| batch.delete::<Unread>(key));
        self.engine().storage.commit(batch).await.map(drop)
    }
}
