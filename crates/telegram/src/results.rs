//! Passes on what a person's schedules report to their other conversations, which a phone does not show.
//!
//! The copies and the cursor are one commit, so each is made once, whichever process is there to make it and whenever.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_engine::{Batch, Engine, Error, Kind, Posted};
use sayso_machine::event::Body;
use sayso_machine::id::ConversationId;
use sayso_machine::status::Status;
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};

use crate::session::{CONVERSATION, RETRY_DELAY};
use crate::thread::Thread;

const PAGE: usize = 200;

/// How far each conversation has been read, under the key of the thread that the copies go to.
#[derive(Default, Serialize, Deserialize)]
pub struct Cursors(BTreeMap<String, u64>);

impl Kind for Cursors {
    const NAME: &'static str = "telegram_results";
}

pub async fn pass_on(engine: Engine, thread: Arc<Thread>) {
    while let Err(error) = follow(&engine, &thread).await {
        tracing::warn!("the results of {}'s schedules wait, because {error}", thread.name);
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

async fn follow(engine: &Engine, thread: &Thread) -> Result<(), Error> {
    let Some(by) = thread.person(engine).await? else { return Ok(()) };
    // Before the first reading, so that nothing falls between the two.
    let mut feed = engine.storage.feed(&by)?;
    let stored = engine.storage.document::<Cursors>(&thread.key).await?;
    let (version, cursors) = stored.map_or_else(Default::default, |it| (it.version, it.value));
    let mut reader = Reader { engine, thread, by, version, cursors };
    loop {
        for conversation in engine.storage.conversations(&reader.by, Some(usize::MAX)).await? {
            reader.catch_up(&conversation.name).await?;
        }
        loop {
            let changes = feed.next().await;
            if changes.everything {
                break;
            }
            for name in &changes.conversations {
                reader.catch_up(name).await?;
            }
        }
    }
}

struct Reader<'a> {
    engine: &'a Engine,
    thread: &'a Thread,
    by: Principal,
    version: u64,
    cursors: Cursors,
}

impl Reader<'_> {
    async fn catch_up(&mut self, name: &str) -> Result<(), Error> {
        if name == CONVERSATION
            || ["group", "topic"].iter().any(|it| name.starts_with(&format!("{CONVERSATION} {it} ")))
        {
            return Ok(());
        }
        let (from, to) = (ConversationId::of(&self.by, name), self.thread.conversation_of(&self.by)?);
        loop {
            let cursor = self.cursors.0.entry(name.into()).or_default();
            let events = self.engine.storage.events_after(&from, *cursor, PAGE).await?;
            let Some(last) = events.last().map(|it| it.seq) else { return Ok(()) };
            let is_a_new_page = last / PAGE as u64 > *cursor / PAGE as u64;
            *cursor = last;
            let results: Vec<_> = events.into_iter().filter(|it| self.is_a_result(it)).collect();
            // What holds no result can be read again, so it is not worth a commit each time.
            if results.is_empty() && !is_a_new_page {
                continue;
            }
            let mut batch = Batch::default();
            results.into_iter().try_for_each(|it| batch.post(&to, Principal::SYSTEM, it.event))?;
            batch.put_if(&self.thread.key, self.version, &self.by.name, &self.cursors)?;
            self.engine.storage.commit(batch).await?;
            self.version += 1;
        }
    }

    /// Prompts reach everyone who may decide them in another way.
    fn is_a_result(&self, Posted { scheduled, at, event, .. }: &Posted) -> bool {
        let waits = event.prompt().is_some() || matches!(event.body, Body::Run { status: Status::Waiting, .. });
        *scheduled && *at >= self.thread.opened_at && !waits
    }
}
