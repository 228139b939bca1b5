//! The parts of an update that Sayso reads. Whatever else Telegram sends, or leaves out, does no harm.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// In UTF-16 units. The apps cut a longer text at a break in the second half of this, or else exactly here.
const LONGEST_TEXT: usize = 4096;
/// What the apps may trim from around a cut.
const TRIMMED: usize = 96;
/// How many seconds apart the parts of one message may be dated.
const PART_GAP: u64 = 3;
/// The fields of the attachments that cannot be read. An animation is a `document` too.
const UNREADABLE: [(&str, &str); 14] = [
    ("photo", "a photo"),
    ("video", "a video"),
    ("video_note", "a video"),
    ("animation", "an animation"),
    ("audio", "an audio file"),
    ("sticker", "a sticker"),
    ("story", "a story"),
    ("paid_media", "paid media"),
    ("contact", "a contact"),
    ("location", "a location"),
    ("poll", "a poll"),
    ("checklist", "a checklist"),
    ("dice", "a throw of dice"),
    ("game", "a game"),
];

/// A chat, and one of its topics.
pub type Place = (i64, Option<i64>);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Update {
    pub message: Option<Message>,
    pub callback_query: Option<Press>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Press {
    pub id: serde_json::Value,
    pub from: User,
    pub data: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub id: i64,
    pub is_bot: bool,
    pub username: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub id: i64,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub message_id: i64,
    pub from: User,
    pub chat: Chat,
    date: i64,
    message_thread_id: Option<i64>,
    is_topic_message: bool,
    media_group_id: Option<String>,
    migrate_to_chat_id: Option<i64>,
    migrate_from_chat_id: Option<i64>,
    #[serde(alias = "caption")]
    pub text: String,
    #[serde(alias = "caption_entities")]
    entities: Vec<Entity>,
    reply_to_message: Option<Box<Message>>,
    /// Set when it replies to a message in another chat.
    pub external_reply: Option<Box<Message>>,
    pub quote: Option<Box<Message>>,
    pub voice: Option<Voice>,
    forward_origin: Option<IgnoredAny>,
    forward_date: Option<IgnoredAny>,
    via_bot: Option<IgnoredAny>,
    document: Option<Document>,
    #[serde(flatten)]
    others: BTreeMap<String, Option<IgnoredAny>>,
    /// What the parts after the first had attached.
    #[serde(skip)]
    later: Vec<Attachment>,
    /// Whether the last of several parts was cut in the middle of a word.
    #[serde(skip)]
    was_cut: Option<bool>,
}

#[derive(Clone)]
pub enum Attachment {
    Document(Document),
    /// With what it is, such as "a photo".
    Other(&'static str),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Document {
    pub file_id: String,
    pub file_name: Option<String>,
    pub file_size: usize,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Voice {
    pub file_id: String,
}

#[derive(Clone, Default, Deserialize)]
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

    /// A reply outside any topic has a `message_thread_id` too, to which nothing can be sent.
    pub fn place(&self) -> Place {
        (self.chat.id, self.message_thread_id.filter(|_| self.is_topic_message))
    }

    /// Any other message in a topic comes as a reply to the one that opened it.
    pub fn replied_to(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|it| Some(it.message_id) != self.place().1)
    }

    /// The old and the new id, if it is the notice that its group has moved.
    pub fn migration(&self) -> Option<(i64, i64)> {
        let left = self.migrate_to_chat_id.map(|to| (self.chat.id, to));
        left.or(self.migrate_from_chat_id.map(|from| (from, self.chat.id)))
    }

    pub fn attachment(&self) -> Option<Attachment> {
        let other = UNREADABLE.iter().find(|(field, _)| self.others.get(*field).is_some_and(Option::is_some));
        other.map(|(_, what)| Attachment::Other(what)).or_else(|| self.document.clone().map(Attachment::Document))
    }

    /// Those of all its parts.
    pub fn attachments(&self) -> Vec<Attachment> {
        self.attachment().into_iter().chain(self.later.iter().cloned()).collect()
    }

    /// A path is none.
    pub fn is_command(&self) -> bool {
        let name = self.text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_@".contains(c)))
    }

    fn units(&self) -> usize {
        self.text.encode_utf16().count()
    }

    /// Whether more of it may follow. Nothing but its length tells that of a text.
    pub fn may_go_on(&self) -> bool {
        self.media_group_id.is_some() || self.units() >= LONGEST_TEXT / 2 - TRIMMED
    }

    /// Whether it is the next part after `earlier`, which the same person sent just before.
    pub fn continues(&self, earlier: &Self) -> bool {
        let is_typed_command = self.is_command() && self.units() <= TRIMMED && !self.text.contains('\n');
        let is_plain_text = self.attachment().is_none() && self.voice.is_none() && !is_typed_command;
        let is_the_rest = is_plain_text
            && self.units() + earlier.units() > LONGEST_TEXT - TRIMMED
            && self.date.abs_diff(earlier.date) <= PART_GAP;
        let is_alike = self.place() == earlier.place() && self.is_forwarded() == earlier.is_forwarded();
        is_alike && self.media_group_id == earlier.media_group_id && (self.media_group_id.is_some() || is_the_rest)
    }

    pub fn append(&mut self, part: Self) {
        let is_full = |it: &Self| it.units() == LONGEST_TEXT || it.text.chars().count() == LONGEST_TEXT;
        let was_cut = self.was_cut.unwrap_or_else(|| is_full(self));
        if !was_cut && !self.text.is_empty() && !part.text.is_empty() {
            self.text.push('\n');
        }
        let before = self.units();
        self.was_cut = Some(is_full(&part));
        self.later.extend(part.attachment());
        self.text.push_str(&part.text);
        self.entities
            .extend(part.entities.into_iter().map(|it| Entity { offset: it.offset.saturating_add(before), ..it }));
    }

    /// Whether someone other than the sender wrote it.
    pub fn is_forwarded(&self) -> bool {
        self.forward_origin.is_some() || self.forward_date.is_some() || self.via_bot.is_some()
    }

    /// In a group, people also talk to each other.
    pub fn is_for(&self, bot: &str) -> bool {
        let command = self.text.split_whitespace().next().filter(|_| self.is_command());
        !self.is_in_group()
            || command.is_some_and(|word| !word.contains('@'))
            || mention(&self.text, bot).is_some()
            || self.replied_to().is_some_and(|it| it.from.username == bot)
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
        let is_in_an_address = text.get(..at)?.ends_with(char::is_alphanumeric) && !text.starts_with('/');
        (name.eq_ignore_ascii_case(bot) && !is_in_an_address).then(|| at..at + 1 + name.len())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const BOT: &str = "sayso_bot";

    fn message(fields: Value) -> Message {
        serde_json::from_value(fields).unwrap()
    }

    fn text(text: &str) -> Message {
        message(json!({ "text": text }))
    }

    #[test]
    fn in_a_group_only_commands_mentions_and_replies_are_for_the_bot() {
        let in_group = |text: &str, replied_to: &str| {
            let earlier = json!({ "message_id": 1, "from": { "username": replied_to } });
            message(json!({ "chat": { "type": "supergroup" }, "text": text, "reply_to_message": earlier }))
        };
        for (words, is_for_the_bot) in [
            ("/run send", true),
            ("/run@sayso_bot send", true),
            ("@Sayso_Bot, yes", true),
            ("/run@other_bot send", false),
            ("@sayso_bot2 yes", false),
            ("yes", false),
        ] {
            assert_eq!(in_group(words, "bo").is_for(BOT), is_for_the_bot, "{words}");
        }
        assert!(in_group("yes", BOT).is_for(BOT));
        assert!(message(json!({ "chat": { "type": "private" }, "text": "yes" })).is_for(BOT));
    }

    #[test]
    fn a_topics_opening_message_is_not_replied_to_and_a_mere_thread_is_no_topic() {
        for (is_topic, earlier, topic, replied_to) in
            [(true, 900, Some(900), None), (true, 901, Some(900), Some(901)), (false, 900, None, Some(900))]
        {
            let sent = message(json!({
                "chat": { "id": -5 }, "message_thread_id": 900, "is_topic_message": is_topic,
                "reply_to_message": { "message_id": earlier },
            }));
            assert_eq!((sent.place(), sent.replied_to().map(|it| it.message_id)), ((-5, topic), replied_to));
        }
    }

    #[test]
    fn a_quotation_stays_apart_from_the_senders_words_even_in_a_later_part() {
        // Offsets are in UTF-16 units, of which the emoji has two.
        let entities =
            json!([{ "type": "bold", "offset": 3, "length": 4 }, { "type": "blockquote", "offset": 8, "length": 3 }]);
        let part = message(json!({ "caption": "🎉 read yes", "caption_entities": entities }));
        assert_eq!(part.words(BOT), ("🎉 read".into(), "yes".into()));

        let mut whole = text("@sayso_bot 🎉");
        whole.append(part);
        assert_eq!(whole.words(BOT), ("🎉\n🎉 read".into(), "yes".into()));
    }

    #[test]
    fn an_attachment_is_a_document_or_is_named() {
        let document = json!({ "file_id": "d" });
        for (fields, expected) in [
            (json!({ "document": document }), Some("d")),
            (json!({ "photo": [{ "file_id": "p" }] }), Some("a photo")),
            (json!({ "audio": { "file_id": "a" } }), Some("an audio file")),
            (json!({ "animation": {}, "document": document }), Some("an animation")),
            (json!({ "photo": null, "a_future_field": {} }), None),
        ] {
            let found = message(fields).attachment().map(|it| match it {
                Attachment::Document(document) => document.file_id,
                Attachment::Other(what) => what.into(),
            });
            assert_eq!(found.as_deref(), expected);
        }
    }

    #[test]
    fn only_plain_text_just_after_a_long_text_is_its_rest() {
        let long = text(&"a".repeat(4096));
        for (fields, is_the_rest) in [
            (json!({ "text": "the end", "date": 3 }), true),
            (json!({ "text": "/var/log is full" }), true),
            (json!({ "text": "the end", "date": 4 }), false),
            (json!({ "text": "/cancel" }), false),
            (json!({ "text": "the end", "forward_date": 1 }), false),
            (json!({ "text": "the end", "message_thread_id": 9, "is_topic_message": true }), false),
            (json!({ "caption": "the end", "document": {} }), false),
            (json!({ "voice": {} }), false),
        ] {
            assert_eq!(message(fields.clone()).continues(&long), is_the_rest, "{fields}");
        }
        assert!(!text("the end").continues(&text(&"a".repeat(3000))), "both would have fitted one message");
    }

    #[test]
    fn parts_are_joined_by_a_line_break_unless_the_cut_was_in_a_word() {
        let (full, short) = ("a".repeat(4096), "b".repeat(3000));
        let mut whole = text(&full);
        for part in [short.as_str(), full.as_str(), "c"] {
            whole.append(text(part));
        }
        assert_eq!(whole.text, format!("{full}{short}\n{full}c"));
    }
}
