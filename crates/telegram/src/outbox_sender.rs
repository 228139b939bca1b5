//! Sends one thread's events in order, each part once, however long Telegram keeps it waiting.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sayso_engine::{Batch, Error, Posted};
use sayso_machine::event::{Body, Source};
use sayso_machine::status::Status;
use sayso_policy::principal::Principal;
use sayso_policy::secrets;
use serde_json::{Value, json};
use tokio::sync::MutexGuard;

use crate::bot::{Fault, addressed};
use crate::session::{RETRY_DELAY, Session};
use crate::thread::{Bookmark, Thread};
use crate::undelivered::Undelivered;
use crate::{buttons, render};

/// An answer that is done within this time is sent in one piece.
const DRAFT_DELAY: Duration = Duration::from_millis(1200);
/// After this many failures in a row, a message is reported although it is still being tried.
const REPORT_AFTER: u32 = 3;

pub struct OutboxSender {
    pub session: Arc<Session>,
    pub thread: Arc<Thread>,
    pub by: Principal,
}

pub async fn run(session: Arc<Session>, thread: Arc<Thread>) {
    while let Err(error) = serve(&session, &thread).await {
        tracing::warn!("messages to {} on Telegram wait, because {error}", thread.name);
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

async fn serve(session: &Arc<Session>, thread: &Arc<Thread>) -> Result<(), Error> {
    let engine = session.engine();
    let Some(by) = thread.person(engine).await? else { return session.close(thread).await };
    let conversation = thread.conversation_of(&by)?;
    let (mut news, mut draft) = (engine.storage.listen(&conversation).await?, thread.draft.subscribe());
    let outbox = OutboxSender { session: Arc::clone(session), thread: Arc::clone(thread), by };
    let mut drafted = String::new();
    while thread.person(engine).await?.is_some() {
        // Read before the events: a draft is cleared only once its event is stored.
        let writing = draft.borrow_and_update().clone();
        let cursor = thread.bookmark.lock().await.cursor;
        let events = engine.storage.events_after(&conversation, cursor.saturating_sub(2), 3).await?;
        if let Some(next) = events.iter().find(|it| it.seq > cursor) {
            let counts =
                |it: &&Posted| it.seq <= cursor && !matches!(it.event.body, Body::Run { status: Status::Waiting, .. });
            let before = events.iter().rfind(counts).and_then(|it| it.event.prompt());
            // A revised call is shown by the turn that revised it, and again as a prompt from elsewhere.
            let repeats = before.is_some() && before == next.event.prompt();
            outbox.deliver(next, repeats || next.event.body == Body::Said).await?;
            continue;
        }
        if writing.is_empty() || writing != drafted {
            outbox.show_draft(&writing).await?;
            drafted = writing;
        }
        outbox.settle_copies().await?;
        tokio::select! {
            _ = news.events.recv() => {}
            () = thread.wake.notified() => {}
            _ = draft.changed() => drop(tokio::time::timeout(DRAFT_DELAY, news.events.recv()).await),
        }
        while news.events.try_recv().is_ok() {}
    }
    session.close(thread).await
}

/// Link previews are off, because Telegram would fetch whatever address a tool or a model wrote.
pub fn message(text: &str, keyboard: Option<Value>) -> Value {
    let mut body = json!({ "text": text, "link_preview_options": { "is_disabled": true } });
    if let Some(rows) = keyboard {
        body["reply_markup"] = json!({ "inline_keyboard": rows });
    }
    body
}

impl OutboxSender {
    async fn deliver(&self, posted: &Posted, skip: bool) -> Result<(), Error> {
        let (engine, thread, event) = (self.session.engine(), &self.thread, &posted.event);
        if skip {
            return self.move_past(posted, &mut *thread.bookmark.lock().await, Batch::default()).await;
        }
        let rendered = render::event(engine, event).await?;
        let Bookmark { parts: sent, draft, .. } = thread.bookmark.lock().await.clone();
        let mut draft = draft.filter(|_| event.body == Body::Message { source: Source::Model });
        for (index, text) in rendered.parts.iter().enumerate().skip(sent.len()) {
            let is_last = index + 1 == rendered.parts.len();
            let labels = Some(&rendered.labels).filter(|labels| is_last && !labels.is_empty());
            let body = message(text, labels.map(|labels| buttons::keyboard(&thread.key, posted.seq, labels)));
            let (replaced, mut batch) = (draft.take(), Batch::default());
            let (mut bookmark, mut outcome) = self.send(&body, replaced).await?;
            if replaced.is_some() && outcome.is_err() {
                drop(bookmark);
                (bookmark, outcome) = self.send(&body, None).await?;
            }
            bookmark.draft = bookmark.draft.filter(|_| replaced.is_none());
            let id = match outcome {
                Ok(id) => id,
                // The rest is dropped with it, so that no button follows a call with a piece missing.
                Err(fault) => {
                    self.report(&fault, false).await?;
                    return self.move_past(posted, &mut bookmark, batch).await;
                }
            };
            bookmark.parts.push(id);
            if is_last {
                if let Some(prompt) = event.prompt() {
                    self.note_copy(prompt, &bookmark.parts, text, &mut batch)?;
                }
                bookmark.note_shown(id, posted.seq);
                return self.move_past(posted, &mut bookmark, batch).await;
            }
            self.save(&bookmark, batch).await?;
        }
        self.move_past(posted, &mut *thread.bookmark.lock().await, Batch::default()).await
    }

    async fn move_past(&self, posted: &Posted, bookmark: &mut Bookmark, batch: Batch) -> Result<(), Error> {
        (bookmark.cursor, bookmark.parts) = (posted.seq, Vec::new());
        self.save(bookmark, batch).await
    }

    async fn save(&self, bookmark: &Bookmark, mut batch: Batch) -> Result<(), Error> {
        batch.put(&self.thread.key, &self.by.name, bookmark)?;
        self.session.engine().storage.commit(batch).await.map(drop)
    }

    /// Shows the answer so far, or takes back one that never ended. A draft is tried once: the whole answer follows.
    async fn show_draft(&self, writing: &str) -> Result<(), Error> {
        let shown = self.thread.bookmark.lock().await.draft;
        // Whole words only, since half a secret would not be recognised.
        let words = writing.rsplit_once(char::is_whitespace).map_or("", |(words, _)| words);
        let draft = match (render::split(&secrets::mask(words)).first(), shown) {
            (Some(text), _) => {
                let body = message(&format!("{text} …"), None);
                self.wait_for_turn().await;
                match self.attempt(&body, shown).await {
                    Ok(id) => Some(id),
                    Err(fault) => {
                        tokio::time::sleep(fault.pause(0)).await;
                        shown
                    }
                }
            }
            (None, Some(id)) if writing.is_empty() => {
                let target = json!({ "chat_id": self.thread.chat, "message_id": id });
                let _ = self.session.bot.call("deleteMessage", &target).await;
                None
            }
            (None, _) => shown,
        };
        if draft == shown {
            return Ok(());
        }
        let mut bookmark = self.thread.bookmark.lock().await;
        bookmark.draft = draft;
        self.save(&bookmark, Batch::default()).await
    }

    /// Sends a message, or edits the one named, until that works or never can. It gives the message's id.
    pub async fn send(
        &self,
        body: &Value,
        edit: Option<i64>,
    ) -> Result<(MutexGuard<'_, Bookmark>, Result<i64, Fault>), Error> {
        let (engine, mut failures) = (self.session.engine(), 0);
        loop {
            self.wait_for_turn().await;
            let bookmark = self.thread.bookmark.lock().await;
            let outcome = match self.thread.person(engine).await? {
                Some(_) => self.attempt(body, edit).await,
                None => Err(Fault::Refused("they are no longer paired".into())),
            };
            let fault = match outcome {
                // The move ends this sender, and the next one sends the message.
                Err(Fault::Moved(to)) if to != self.thread.chat => {
                    let (session, from) = (Arc::clone(&self.session), self.thread.chat);
                    self.session.spawn(async move { drop(session.follow_group(from, to).await) });
                    Fault::Moved(to)
                }
                Ok(_) | Err(Fault::Refused(_) | Fault::Moved(_)) => {
                    if failures >= REPORT_AFTER {
                        let mut batch = Batch::default();
                        batch.delete::<Undelivered>(&self.report_key(true));
                        engine.storage.commit(batch).await?;
                    }
                    return Ok((bookmark, outcome));
                }
                Err(fault) => fault,
            };
            drop(bookmark);
            failures += 1;
            if failures == REPORT_AFTER {
                self.report(&fault, true).await?;
            }
            tokio::time::sleep(fault.pause(failures)).await;
        }
    }

    async fn wait_for_turn(&self) {
        self.thread.pace.until_ready().await;
        self.session.pace.until_ready().await;
    }

    async fn attempt(&self, body: &Value, edit: Option<i64>) -> Result<i64, Fault> {
        if !self.session.engine().storage.has_lease() {
            return Err(Fault::Unreachable("another replica may be speaking for the bot".into()));
        }
        let mut body = addressed((self.thread.chat, self.thread.topic.filter(|_| edit.is_none())), body.clone());
        if let Some(id) = edit {
            body["message_id"] = id.into();
            return self.session.bot.call("editMessageText", &body).await.map(|_| id);
        }
        // With no id, no typed reply counts as written after it.
        Ok(self.session.bot.call("sendMessage", &body).await?["message_id"].as_i64().unwrap_or(i64::MAX))
    }

    fn report_key(&self, retrying: bool) -> String {
        format!("{}/{retrying}", self.thread.key)
    }

    async fn report(&self, fault: &Fault, retrying: bool) -> Result<(), Error> {
        let report = Undelivered { to: self.by.name.clone(), why: fault.to_string(), retrying, at: Timestamp::now() };
        tracing::warn!("{report}");
        let mut batch = Batch::default();
        batch.put(&self.report_key(retrying), Principal::SYSTEM, &report)?;
        self.session.engine().audit.commit_undelivered(batch, &report.to, &report.why).await
    }
}
