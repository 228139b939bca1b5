//! One bot at work: what its tasks share, and the threads that it has open.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_chat::Chat;
use sayso_engine::{Batch, Engine, Error, new_id};
use sayso_policy::principal::Principal;
use tokio_util::sync::CancellationToken;

use crate::bot::Bot;
use crate::order::Order;
use crate::thread::{Bookmark, Thread};
use crate::update::Place;

/// The name of a person's conversation in their own chat with the bot.
pub const CONVERSATION: &str = "telegram";
/// The wait after the store has failed.
pub const RETRY_DELAY: Duration = Duration::from_secs(2);

pub struct Session {
    pub chat: Chat,
    pub bot: Bot,
    pub username: String,
    pub stop: CancellationToken,
    pub order: Order,
    /// The limit across all chats.
    pub pace: DefaultDirectRateLimiter,
    /// When another poller last displaced this one.
    pub displaced_at: Mutex<Option<Instant>>,
    pub threads: tokio::sync::Mutex<Vec<Arc<Thread>>>,
}

fn count(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}

impl Session {
    /// Takes up the stored threads and updates.
    pub async fn start(chat: Chat, bot: Bot, username: String, stop: CancellationToken) -> Result<Arc<Self>, Error> {
        let pace = RateLimiter::direct(Quota::per_second(count(25)).allow_burst(count(5)));
        let (order, displaced_at, threads) = Default::default();
        let session = Arc::new(Self { chat, bot, username, stop, order, pace, displaced_at, threads });
        for stored in session.engine().storage.documents::<Bookmark>().await? {
            if stored.value.bot == session.bot.id() {
                session.open(&mut *session.threads.lock().await, stored.key, stored.value);
            }
        }
        session.take_up_inbox().await?;
        session.spawn(Arc::clone(&session).watch_prompts());
        Ok(session)
    }

    pub fn engine(&self) -> &Engine {
        self.chat.engine()
    }

    /// `work` ends with the session at the latest.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    pub async fn threads(&self) -> Vec<Arc<Thread>> {
        self.threads.lock().await.clone()
    }

    /// The thread of `by` in a chat or a topic. A new one starts after whatever the conversation already holds.
    pub async fn thread(
        self: &Arc<Self>,
        by: &Principal,
        user: i64,
        (chat, topic): Place,
    ) -> Result<Arc<Thread>, Error> {
        let mut threads = self.threads.lock().await;
        if let Some(found) =
            threads.iter().find(|it| (it.user, it.place(), &it.name) == (user, (chat, topic), &by.name))
        {
            return Ok(Arc::clone(found));
        }
        let mut conversation = if chat == user { CONVERSATION.into() } else { format!("{CONVERSATION} group {chat}") };
        conversation.extend(topic.map(|topic| format!(" topic {topic}")));
        let last = self.engine().storage.last_events(&Chat::conversation(by, Some(&conversation))?, 1).await?;
        let (bot, name, cursor) = (self.bot.id(), by.name.clone(), last.last().map_or(0, |it| it.seq));
        let opened_at = Timestamp::now();
        let bookmark =
            Bookmark { bot, user, name, chat, topic, conversation, opened_at, cursor, ..Bookmark::default() };
        let (key, mut batch) = (new_id('t'), Batch::default());
        batch.put(&key, &by.name, &bookmark)?;
        self.engine().storage.commit(batch).await?;
        Ok(self.open(&mut threads, key, bookmark))
    }

    pub fn open(self: &Arc<Self>, threads: &mut Vec<Arc<Thread>>, key: String, bookmark: Bookmark) -> Arc<Thread> {
        let quota = Quota::per_minute(count(if bookmark.chat == bookmark.user { 60 } else { 17 }));
        let shared = threads.iter().find(|it| it.chat == bookmark.chat).map(|it| Arc::clone(&it.pace));
        let pace = shared.unwrap_or_else(|| Arc::new(RateLimiter::direct(quota.allow_burst(count(3)))));
        let thread = Arc::new(Thread::new(key, bookmark, pace));
        threads.push(Arc::clone(&thread));
        let outbox = crate::outbox_sender::run(Arc::clone(self), Arc::clone(&thread));
        let (is_main, replaced) = (thread.is_private() && thread.topic.is_none(), thread.replaced.clone());
        let results = is_main.then(|| crate::results::pass_on(self.engine().clone(), Arc::clone(&thread)));
        self.spawn(async move {
            // It is the sender that closes a thread, so it goes on when there are no results to wait for.
            let results = async {
                if let Some(results) = results {
                    results.await;
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = replaced.cancelled() => {}
                () = outbox => {}
                () = results => {}
            }
        });
        thread
    }

    /// Forgets the thread of someone who is no longer paired. Its buttons stop working.
    pub async fn close(&self, thread: &Thread) -> Result<(), Error> {
        let mut batch = Batch::default();
        batch.delete::<Bookmark>(&thread.key);
        batch.delete::<crate::results::Cursors>(&thread.key);
        self.engine().storage.commit(batch).await?;
        self.threads.lock().await.retain(|it| it.key != thread.key);
        Ok(())
    }
}
