//! What a turn is about, beside the sender's own words: forwarded and quoted text, and files.

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Batch, Error, Kind};
use sayso_policy::principal::Principal;
use sayso_text::show;
use serde::{Deserialize, Serialize};

use crate::bot::{LARGEST_FILE, too_large};
use crate::session::Session;
use crate::thread::Thread;
use crate::update::{Attachment, Document};

const KEPT_FOR: SignedDuration = SignedDuration::from_mins(10);
/// In bytes. The rest of what a turn takes is left for the sender's words.
const MOST_MATERIAL: usize = 56 << 10;
pub const READABLE: &str = "I can take text, voice notes, and PDF, Word, spreadsheet and text files.";

/// Material that came with no words, kept under its thread's key for the next message to be about.
#[derive(Serialize, Deserialize)]
pub struct Kept {
    text: String,
    lapses_at: Timestamp,
}

impl Kind for Kept {
    const NAME: &'static str = "telegram_forward";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl Session {
    /// An attachment's text under its name, or a sentence that says why there is none.
    pub async fn read(&self, attachment: &Attachment) -> Result<String, String> {
        let document = match attachment {
            Attachment::Document(document) => document,
            Attachment::Other(what) => return Err(format!("I cannot read {what}.")),
        };
        let name = show::line(&show::clip(document.file_name.as_deref().unwrap_or("file"), 200));
        let bytes = self.fetch(document).await.map_err(|why| format!("`{name}` cannot be fetched: {why}."))?;
        match sayso_engine::read_document(name.clone(), bytes).await {
            Ok(text) if text.trim().is_empty() => Err(format!("`{name}` holds no text.")),
            Ok(text) => Ok(format!("The file {name}:\n{text}")),
            Err(why) => Err(format!("{why}.")),
        }
    }

    async fn fetch(&self, document: &Document) -> Result<Vec<u8>, String> {
        let fetched = if document.file_size > LARGEST_FILE {
            Err(too_large())
        } else {
            self.bot.download(&document.file_id).await
        };
        fetched.map_err(|fault| fault.to_string())
    }

    /// What was kept and then `pieces`, as one text that fits a turn. The person is told if it was cut.
    pub async fn material(&self, by: &Principal, thread: &Thread, mut pieces: Vec<String>) -> Result<String, Error> {
        let engine = self.engine();
        if let Some(kept) = engine.storage.document::<Kept>(&thread.key).await? {
            let mut batch = Batch::default();
            batch.delete::<Kept>(&thread.key);
            engine.storage.commit(batch).await?;
            pieces.splice(..0, (kept.value.lapses_at > Timestamp::now()).then_some(kept.value.text));
        }
        pieces.retain(|piece| !piece.trim().is_empty());
        let mut text = pieces.join("\n\n");
        if text.len() > MOST_MATERIAL {
            let notice = format!(
                "That is {} KiB of text, and only its first {} KiB are used. For all of it, put the file in Sayso's \
                 workspace and name it.",
                text.len().div_ceil(1024),
                MOST_MATERIAL >> 10
            );
            thread.tell(engine, by, notice).await?;
            let mark = "\n[The rest is left out.]";
            text.replace_range(text.floor_char_boundary(MOST_MATERIAL - mark.len()).., mark);
        }
        Ok(text)
    }

    pub async fn keep_material(&self, by: &Principal, thread: &Thread, text: String) -> Result<(), Error> {
        let mut batch = Batch::default();
        batch.put(&thread.key, &by.name, &Kept { text, lapses_at: Timestamp::now() + KEPT_FOR })?;
        self.engine().storage.commit(batch).await.map(drop)
    }
}
