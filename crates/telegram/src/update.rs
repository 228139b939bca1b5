//! The parts of an update that Sayso reads. Whatever else Telegram sends, or leaves out, does no harm.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Update {
    pub message: Option<Message>,
    pub callback_query: Option<Press>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Press {
    pub id: serde_json::Value,
    pub from: User,
    pub data: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub id: i64,
    pub is_bot: bool,
    pub username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Place {
    pub id: i64,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub message_id: i64,
    pub from: User,
    pub chat: Place,
    #[serde(alias = "caption")]
    pub text: String,
    #[serde(alias = "caption_entities")]
    entities: Vec<Entity>,
    pub reply_to_message: Option<Box<Message>>,
    /// Set when it replies to a message in another chat.
    pub external_reply: Option<IgnoredAny>,
    pub quote: Option<Box<Message>>,
    pub voice: Option<Voice>,
    forward_origin: Option<IgnoredAny>,
    forward_date: Option<IgnoredAny>,
    via_bot: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Voice {
    pub file_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
}

impl Message {
    pub fn is_in_group(&self) -> bool {
        self.chat.kind.ends_with("group")
    }

    /// Whether someone other than the sender wrote it.
    pub fn is_forwarded(&self) -> bool {
        self.forward_origin.is_some() || self.forward_date.is_some() || self.via_bot.is_some()
    }

    /// In a group, people also talk to each other.
    pub fn is_for(&self, bot: &str) -> bool {
        let command = self.text.split_whitespace().next().filter(|word| word.starts_with('/'));
        !self.is_in_group()
            || command.is_some_and(|word| !word.contains('@'))
            || mention(&self.text, bot).is_some()
            || self.reply_to_message.as_ref().is_some_and(|it| it.from.username == bot)
    }

    /// The sender's own words without the bot's name, and what they set off as a quotation.
    pub fn words(&self, bot: &str) -> (String, String) {
        let is_quoted = |at: usize| {
            let covers = |it: &Entity| at.checked_sub(it.offset).is_some_and(|into| into < it.length);
            self.entities.iter().any(|it| it.kind.ends_with("blockquote") && covers(it))
        };
        let (mut own, mut quoted, mut at) = (String::new(), String::new(), 0);
        for c in self.text.chars() {
            if is_quoted(at) { &mut quoted } else { &mut own }.push(c);
            at += c.len_utf16();
        }
        if let Some(mention) = mention(&own, bot) {
            own.replace_range(mention, "");
        }
        (own.trim().into(), quoted)
    }
}

/// Where `text` names the bot. Telegram ignores case, and a longer name is another bot's.
fn mention(text: &str, bot: &str) -> Option<Range<usize>> {
    text.match_indices('@').find_map(|(at, _)| {
        let name = text.get(at + 1..)?.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        name.eq_ignore_ascii_case(bot).then(|| at..at + 1 + name.len())
    })
}
