//! A group gets a new id when it becomes a supergroup, as when topics are turned on. Its threads follow it.

use std::sync::Arc;

use sayso_engine::{Batch, Error};
use sayso_machine::event::Event;
use sayso_policy::principal::Principal;

use crate::copies::OpenCard;
use crate::session::Session;
use crate::thread::{Bookmark, Thread};

/// How far back in a conversation an open card is looked for, in events.
const SEARCHED: usize = 500;

impl Session {
    /// Each thread keeps its conversation. Its messages stay behind, so its open cards are sent again.
    pub async fn follow_group(self: &Arc<Self>, from: i64, to: i64) -> Result<(), Error> {
        let mut threads = self.threads.lock().await;
        while let Some(old) = threads.iter().find(|it| it.chat == from && from != to).cloned() {
            // While this is held, its sender sends and records nothing.
            let bookmark = old.bookmark.lock().await;
            let moved = Bookmark { chat: to, parts: Vec::new(), draft: None, shown: Vec::new(), ..bookmark.clone() };
            let mut batch = self.cards_again(&old).await?;
            batch.put(&old.key, &old.name, &moved)?;
            self.engine().storage.commit(batch).await?;
            old.replaced.cancel();
            threads.retain(|it| it.key != old.key);
            self.open(&mut threads, old.key.clone(), moved);
        }
        Ok(())
    }

    async fn cards_again(&self, thread: &Thread) -> Result<Batch, Error> {
        let (engine, mut batch) = (self.engine(), Batch::default());
        let mut cards = engine.storage.documents::<OpenCard>().await?;
        cards.retain(|it| it.value.thread == thread.key);
        cards.iter().for_each(|it| batch.delete::<OpenCard>(&it.key));
        let Some(by) = thread.person(engine).await? else { return Ok(batch) };
        let conversation = thread.conversation_of(&by)?;
        let events = engine.storage.last_events(&conversation, SEARCHED).await?;
        for prompt in self.chat.open_prompts(&by, &thread.conversation).await? {
            let shown = events.iter().rfind(|it| it.event.prompt() == Some(&prompt));
            if let Some(posted) = shown.filter(|_| cards.iter().any(|it| it.value.prompt == prompt)) {
                let notice = Event::record("Telegram has upgraded this group. This still waits:");
                batch.post(&conversation, Principal::SYSTEM, notice)?;
                batch.post(&conversation, Principal::SYSTEM, posted.event.clone())?;
            }
        }
        Ok(batch)
    }
}
