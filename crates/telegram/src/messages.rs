//! From a message to a turn: who sent it, which words are their own, and which card it answers.

use std::sync::Arc;
use std::time::Duration;

use sayso_chat::{Live, TurnOptions};
use sayso_engine::Error;
use sayso_machine::event::{Submission, Turn};
use sayso_policy::principal::Principal;
use serde_json::json;

use crate::bot::addressed;
use crate::material::READABLE;
use crate::session::Session;
use crate::thread::Thread;
use crate::update::Message;

/// What stands before and after a transcript.
const HEARD: [&str; 2] = ["Heard: ", "\n\nIf that is wrong, reply to this message with all of it put right."];
/// Telegram shows "typing" for five seconds.
const TYPING: Duration = Duration::from_secs(4);

impl Session {
    pub async fn hear(self: &Arc<Self>, key: &str, message: Message) -> Result<(), Error> {
        let (engine, user) = (self.engine(), message.from.id);
        if let Some((from, to)) = message.migration() {
            return self.follow_group(from, to).await;
        }
        if message.from.is_bot || !message.is_for(&self.username) {
            return Ok(());
        }
        let is_own_and_private = !message.is_in_group() && !message.is_forwarded();
        if let Some(code) = message.text.strip_prefix("/start ").filter(|_| is_own_and_private) {
            return self.pair(code.trim(), &message).await;
        }
        let Some(by) = engine.identity.paired(user).await? else { return self.refuse(&message).await };
        let thread = self.thread(&by, user, message.place()).await?;
        self.typing(&thread, self.answer(key, &by, &thread, &message)).await
    }

    /// Shows that the bot is at work for as long as `work` takes.
    pub async fn typing<T>(&self, thread: &Thread, work: impl Future<Output = T>) -> T {
        let typing = async {
            let action = addressed(thread.place(), json!({ "action": "typing" }));
            loop {
                let _ = self.bot.call("sendChatAction", &action).await;
                tokio::time::sleep(TYPING).await;
            }
        };
        tokio::select! {
            done = work => done,
            done = typing => done,
        }
    }

    async fn answer(&self, key: &str, by: &Principal, thread: &Arc<Thread>, message: &Message) -> Result<(), Error> {
        let engine = self.engine();
        let seen = thread.bookmark.lock().await.seen_before(message.message_id);
        let (mut words, quotation) = message.words(&self.username);
        if let Some(voice) = &message.voice {
            words = match self.transcribe(by, thread, &voice.file_id).await {
                Ok(words) => words,
                Err(why) => return thread.tell(engine, by, format!("I could not hear that, because {why}.")).await,
            };
            thread.tell(engine, by, HEARD.join(&words)).await?;
        }
        let mut material = Vec::new();
        for attachment in message.attachments() {
            match self.read(&attachment).await {
                Ok(text) => material.push(text),
                Err(why) => return thread.tell(engine, by, format!("{why} Nothing was done. {READABLE}")).await,
            }
        }
        let has_file = !material.is_empty();
        if words.is_empty() && quotation.is_empty() && !has_file {
            return thread.tell(engine, by, READABLE).await;
        }
        material.push(quotation);
        if message.is_forwarded() || words.is_empty() {
            material.push(words);
            self.keep_material(by, thread, self.material(by, thread, material).await?).await?;
            let text = match has_file {
                true => "I have read it. What do you want to know about it, or to have done?",
                false => "Those are someone else's words, so nothing was done. What do you want to know about them?",
            };
            return thread.tell(engine, by, text).await;
        }
        let (mut reply_to, mut corrects) = (None, None);
        if let Some(earlier) = message.replied_to() {
            let heard = earlier.text.strip_prefix(HEARD[0]).filter(|_| earlier.from.username == self.username);
            match (self.address(thread.chat, earlier.message_id).await?, heard) {
                // As with buttons, a run's prompt is for anyone who may decide it, and a plan is personal.
                (Some(card), _) if card.name != by.name && card.prompt.run().is_none() => {
                    return thread.tell(engine, by, "That card is someone else's, so nothing was changed.").await;
                }
                (Some(card), _) => reply_to = Some(card.prompt),
                (None, Some(heard)) => corrects = heard.strip_suffix(HEARD[1]).map(Into::into),
                (None, None) => material.push(message.quote.as_deref().unwrap_or(earlier).text.clone()),
            }
        } else if let Some(quote) = &message.quote {
            material.push(quote.text.clone());
        }
        let earlier = message.replied_to().or(message.external_reply.as_deref());
        if let Some(attachment) = earlier.and_then(Message::attachment) {
            match self.read(&attachment).await {
                Ok(text) => material.push(text),
                Err(why) => thread.tell(engine, by, format!("{why} I go on without it.")).await?,
            }
        }
        let quoted = Some(self.material(by, thread, material).await?).filter(|it| !it.is_empty());
        // A yes to some other message, or beside a quotation, is no yes to the last card.
        let is_a_reply = earlier.is_some();
        let seen = Some(if quoted.is_some() || is_a_reply { 0 } else { seen });
        let spoken = message.voice.is_some();
        let submission = Submission { message: words, quoted, reply_to, seen, spoken, ..Submission::default() };
        let turn = self.take_turn(key, by, thread, submission, corrects).await?;
        if has_file && turn.is_some_and(|turn| turn.model_calls == 0) {
            thread
                .tell(engine, by, "The file was not used for that. To have it read, reply to it with a request.")
                .await?;
        }
        Ok(())
    }

    async fn transcribe(&self, by: &Principal, thread: &Thread, file: &str) -> Result<String, String> {
        let (engine, audio) = (self.engine(), self.bot.download(file).await.map_err(|fault| fault.to_string())?);
        if let Some(download) = engine.models().speech().pending_download() {
            let text =
                format!("The first voice note takes longer: I am fetching the speech model ({}).", download.size());
            thread.tell(engine, by, text).await.map_err(|error| error.to_string())?;
        }
        engine.models().speech().transcribe(audio).await.map_err(|error| error.to_string())
    }

    /// The turn's events reach the chat through its conversation. `key` keeps a restart from taking it twice.
    pub async fn take_turn(
        &self,
        key: &str,
        by: &Principal,
        thread: &Arc<Thread>,
        submission: Submission,
        corrects: Option<String>,
    ) -> Result<Option<Turn>, Error> {
        let (writer, mine) = (Arc::clone(thread), Arc::new(parking_lot::Mutex::new(String::new())));
        let written = Arc::clone(&mine);
        let live = move |live| match (live, &mut *written.lock()) {
            (Live::Text(piece), text) => {
                text.push_str(&piece);
                writer.draft.send_replace(text.clone());
            }
            (Live::LookingUp(tool), _) => drop(writer.draft.send_replace(format!("Looking up with {tool}…"))),
            (Live::Event(_), text) => end_draft(&writer, text),
        };
        let idempotency_key = Some(format!("telegram/{key}"));
        let options = TurnOptions { live: Some(Arc::new(live)), idempotency_key, corrects, ..TurnOptions::default() };
        let submission = Submission { conversation: Some(thread.conversation.clone()), ..submission };
        let turn = self.chat.turn(by, submission, options).await;
        end_draft(thread, &mut mine.lock());
        match turn {
            Ok(turn) => Ok(Some(turn)),
            Err(error) => {
                thread.tell(self.engine(), by, format!("That did not go through: {error}.")).await.map(|()| None)
            }
        }
    }
}

/// Leaves alone a draft that another turn is writing.
fn end_draft(thread: &Thread, text: &mut String) {
    if !std::mem::take(text).is_empty() {
        thread.draft.send_replace(String::new());
    }
}
