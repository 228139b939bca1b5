//! What a store that came back from a backup must not do again.

use jiff::Timestamp;
use sayso_engine::{Batch, Engine, Error, Stored};
use sayso_machine::id::ConversationId;
use sayso_policy::principal::Principal;

use crate::inbox::Unread;
use crate::thread::Bookmark;

/// Takes the messages that were waiting in either direction to have been dealt with after the backup.
pub async fn after_restore(engine: &Engine) -> Result<(), Error> {
    let mut batch = Batch::default();
    for unread in engine.storage.documents::<Unread>().await? {
        batch.delete::<Unread>(&unread.key);
    }
    for Stored { key, value: bookmark, .. } in engine.storage.documents::<Bookmark>().await? {
        let conversation = ConversationId::named(&bookmark.name, &bookmark.conversation);
        let cursor =
            engine.storage.last_events(&conversation, 1).await?.last().map_or(bookmark.cursor, |last| last.seq);
        let bookmark = Bookmark { cursor, opened_at: Timestamp::now(), parts: Vec::new(), draft: None, ..bookmark };
        batch.put(&key, Principal::SYSTEM, &bookmark)?;
    }
    engine.storage.commit(batch).await.map(drop)
}
