//! People who are not paired: the link that pairs them, and how often they are refused.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Batch, Error, Kind};
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::bot::addressed;
use crate::session::Session;
use crate::update::Message;

const REFUSAL: &str = "This bot is private. To use it, ask its owner for a pairing link.";
const BAD_LINK: &str = "That pairing link is used up or out of date. Ask the bot's owner for a new one.";
const REFUSAL_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A stranger is told of this many bad links, and of more once this time has passed. Guessing gets no more than that.
const BAD_LINKS: (usize, SignedDuration) = (3, SignedDuration::from_hours(1));

/// That a stranger has had a refusal, until it lapses.
#[derive(Serialize, Deserialize)]
pub struct Refused(Timestamp);

impl Kind for Refused {
    const NAME: &'static str = "telegram_refusal";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.0)
    }
}

impl Session {
    pub async fn pair(self: &Arc<Self>, code: &str, message: &Message) -> Result<(), Error> {
        let (engine, user) = (self.engine(), message.from.id);
        let (by, text) = match engine.identity.pair(code, user).await {
            Ok(by) => {
                // If they are removed one day, they are told so once more.
                let mut batch = Batch::default();
                batch.delete::<Refused>(&user.to_string());
                engine.storage.commit(batch).await?;
                let (name, role) = (&by.name, by.role.as_str());
                let text = format!(
                    "You are paired as {name}, an {role}. Ask a question or say what you want done, in text or a voice \
                     note. /help lists the commands."
                );
                (by, text)
            }
            Err(Error::Forbidden(why)) => match engine.identity.paired(user).await? {
                Some(by) => (by, format!("{why}. Nothing was changed.")),
                None => return Ok(()),
            },
            Err(Error::Unauthorized(_) | Error::Conflict(_)) => match engine.identity.paired(user).await? {
                Some(by) => (by, BAD_LINK.into()),
                None => return self.refuse_link(message).await,
            },
            Err(error) => return Err(error),
        };
        self.thread(&by, user, message.place()).await?.tell(engine, &by, text).await
    }

    /// A stranger is told once, and in a group not at all.
    pub async fn refuse(&self, message: &Message) -> Result<(), Error> {
        if !message.is_in_group() && self.is_first_refusal(&message.from.id.to_string(), REFUSAL_LIFE).await? {
            self.turn_away(message, REFUSAL).await;
        }
        Ok(())
    }

    /// Someone who was given a link must learn why it fails, even if they have been refused before.
    async fn refuse_link(&self, message: &Message) -> Result<(), Error> {
        let (user, (most, life)) = (message.from.id, BAD_LINKS);
        self.is_first_refusal(&user.to_string(), REFUSAL_LIFE).await?;
        for count in 0..most {
            if self.is_first_refusal(&format!("{user}/link/{count}"), life).await? {
                self.turn_away(message, BAD_LINK).await;
                break;
            }
        }
        Ok(())
    }

    async fn is_first_refusal(&self, key: &str, life: SignedDuration) -> Result<bool, Error> {
        let mut batch = Batch::default();
        batch.put_if(key, 0, Principal::SYSTEM, &Refused(Timestamp::now() + life))?;
        match self.engine().storage.commit(batch).await {
            Err(Error::Conflict(_)) => Ok(false),
            committed => committed.map(|_| true),
        }
    }

    async fn turn_away(&self, message: &Message, text: &str) {
        self.pace.until_ready().await;
        let _ = self.bot.call("sendMessage", &addressed(message.place(), json!({ "text": text }))).await;
    }
}
