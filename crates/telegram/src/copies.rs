//! The cards that have been sent: which prompt a message shows, and marking each copy once its prompt is closed.

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Batch, Engine, Error, Kind};
use sayso_machine::id::PromptId;
use sayso_machine::prompt::{Prompt, PromptStatus, Question};
use sayso_machine::run::{Change, Record};
use sayso_policy::principal::Principal;
use sayso_policy::secrets;
use sayso_text::show;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::outbox_sender::{OutboxSender, message};
use crate::session::Session;

const ADDRESS_LIFE: SignedDuration = SignedDuration::from_hours(90 * 24);
/// In characters. It fits the room that a card leaves, even if each takes two UTF-16 units.
const LONGEST_ANSWER: usize = 100;

/// The prompt that a reply to one message is about, whoever in the chat writes it.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub prompt: PromptId,
    /// Whom the card was sent for.
    pub name: String,
    lapses_at: Timestamp,
}

impl Kind for Address {
    const NAME: &'static str = "telegram_address";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

/// The last message of a card that still looks open.
#[derive(Serialize, Deserialize)]
pub struct OpenCard {
    pub thread: String,
    pub prompt: PromptId,
    message: i64,
    text: String,
}

impl Kind for OpenCard {
    const NAME: &'static str = "telegram_card";
}

impl Session {
    fn message_key(&self, chat: i64, message: i64) -> String {
        format!("{}/{chat}/{message}", self.bot.id())
    }

    pub async fn address(&self, chat: i64, message: i64) -> Result<Option<Address>, Error> {
        Ok(self.engine().storage.document(&self.message_key(chat, message)).await?.map(|it| it.value))
    }
}

/// Who closed a run's prompt and with what, if it is closed.
pub async fn verdict(engine: &Engine, by: &Principal, id: &PromptId) -> Result<Option<String>, Error> {
    let view = engine.runs.prompt(by, id).await?;
    let what = match (view.status, &view.prompt) {
        (PromptStatus::Pending, _) => return Ok(None),
        (PromptStatus::Approved, _) => "Approved",
        (PromptStatus::Denied, Prompt::Approval(_)) => "Denied",
        (PromptStatus::Denied, Prompt::Question(_)) => "Declined",
        (PromptStatus::Answered, _) => "Answered",
        (PromptStatus::Expired, _) => "Expired",
        (PromptStatus::Cancelled, _) => "Cancelled",
        (PromptStatus::Replaced, _) => "Replaced after a change",
    };
    let who = view.decided_by.as_ref().filter(|it| !it.starts_with('@')).map(|it| format!(" by {it}"));
    let more = match (view.status, &view.prompt, resolution(engine, by, id).await?) {
        (PromptStatus::Answered, Prompt::Question(question), answer) => {
            format!(": {}", show::clip(&show::line(&secrets::mask(&label(question, answer))), LONGEST_ANSWER))
        }
        (PromptStatus::Approved, Prompt::Approval(it), Some(_)) if !it.is_list() => {
            ", with other arguments than these.".into()
        }
        (PromptStatus::Approved, Prompt::Approval(it), _) if !view.left_out.is_empty() => {
            format!(": {}.", sayso_machine::list::share(&it.steps(), &view.left_out))
        }
        _ => ".".into(),
    };
    Ok(Some(format!("{what}{}{more}", who.unwrap_or_default())))
}

/// The answer, the edited arguments or the approved steps with which a prompt was closed.
async fn resolution(engine: &Engine, by: &Principal, id: &PromptId) -> Result<Option<Value>, Error> {
    let Some(run) = id.run() else { return Ok(None) };
    Ok(engine.runs.journal(by, &run).await?.into_iter().find_map(|entry| match entry.record {
        Record::Step { change: Change::Resolved { prompt, value, .. }, .. } if prompt == *id => value,
        _ => None,
    }))
}

/// An answer in the words of its button, if it had one.
fn label(question: &Question, answer: Option<Value>) -> String {
    let text = match answer.unwrap_or_default() {
        Value::Null => "skip".into(),
        Value::Bool(true) if question.options.first().is_some_and(|it| it == "Accept") => "accept".into(),
        Value::Bool(yes) => if yes { "yes" } else { "no" }.into(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    question.options.iter().find(|it| it.eq_ignore_ascii_case(&text)).cloned().unwrap_or(text)
}

impl OutboxSender {
    /// Records a card that has arrived whole, in the messages `parts`, of which the last says `text`.
    pub fn note_copy(&self, prompt: &PromptId, parts: &[i64], text: &str, batch: &mut Batch) -> Result<(), Error> {
        let address =
            Address { prompt: prompt.clone(), name: self.by.name.clone(), lapses_at: Timestamp::now() + ADDRESS_LIFE };
        let key = |message| self.session.message_key(self.thread.chat, message);
        parts.iter().try_for_each(|id| batch.put(&key(*id), &self.by.name, &address))?;
        let Some(&message) = parts.last() else { return Ok(()) };
        let card = OpenCard { thread: self.thread.key.clone(), prompt: address.prompt, message, text: text.into() };
        batch.put(&key(message), &self.by.name, &card)
    }

    /// Takes the buttons off each card whose prompt is closed, and adds who decided what.
    pub async fn settle_copies(&self) -> Result<(), Error> {
        let engine = self.session.engine();
        let mut cards = engine.storage.documents::<OpenCard>().await?;
        cards.retain(|it| it.value.thread == self.thread.key);
        for stored in cards {
            let card = &stored.value;
            let ending = match verdict(engine, &self.by, &card.prompt).await {
                Ok(verdict) => verdict,
                Err(Error::NotFound(_)) => {
                    let open = self.session.chat.open_prompts(&self.by, &self.thread.conversation).await?;
                    (!open.contains(&card.prompt)).then(String::new)
                }
                Err(error) => return Err(error),
            };
            let Some(ending) = ending else { continue };
            let text = format!("{}\n\n{ending}", card.text);
            // A refusal means that the message is gone, which leaves nothing to mark.
            drop(self.send(&message(text.trim_end(), Some(json!([]))), Some(card.message)).await?);
            let mut batch = Batch::default();
            batch.delete::<OpenCard>(&stored.key);
            engine.storage.commit(batch).await?;
        }
        Ok(())
    }
}
