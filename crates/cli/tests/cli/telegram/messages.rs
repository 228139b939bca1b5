//! Topics, groups that move, long texts and files.

use sayso_testkit::{BOT_NAME, eventually};
use serde_json::{Value, json};

use super::{ANN, CARD, GROUP, Phone};
use crate::scene::assert_has;

const MOVED: i64 = -1_000_000_000_002;

impl Phone {
    fn send(&self, chat: i64, fields: Value) {
        self.bot.queue(&self.bot.compose(ANN, chat, fields));
    }

    /// The last thing that the model was told.
    fn last_prompt(&self) -> String {
        let request = self.scene.model.requests().pop().unwrap();
        request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into()
    }
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tools/tests/documents/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_topic_is_a_conversation_and_is_answered_in_place() {
    let phone = Phone::new("");
    let in_topic = |topic: i64, text: &str| {
        let opening = json!({ "message_id": topic, "forum_topic_created": { "name": "Ops" } });
        json!({ "text": text, "message_thread_id": topic, "is_topic_message": true, "reply_to_message": opening })
    };
    phone.send(GROUP, in_topic(900, "/run send"));
    let card = phone.bot.wait_for(GROUP, CARD);
    let phone = phone.restart();
    phone.send(GROUP, in_topic(901, &format!("@{BOT_NAME} yes")));
    eventually("the other topic is answered", || {
        phone.bot.messages(GROUP).into_iter().find(|it| it.topic == Some(901))
    });
    // A reply in General names a thread that is no topic.
    phone.send(GROUP, json!({ "text": "/help", "message_thread_id": 5 }));
    assert_eq!(
        (card.topic, phone.bot.wait_for(GROUP, "/forget").topic, phone.scene.sent().len()),
        (Some(900), None, 0)
    );

    phone.send(GROUP, in_topic(900, &format!("@{BOT_NAME} yes")));
    assert_eq!(phone.bot.wait_for(GROUP, "Approved by ann.").id, card.id);
    assert_eq!(phone.bot.wait_for(GROUP, "succeeded").topic, Some(900));
}

#[test]
fn an_open_card_follows_a_group_that_gets_a_new_id() {
    for is_announced in [true, false] {
        let phone = Phone::new("");
        phone.send(GROUP, json!({ "text": "/run send" }));
        phone.bot.wait_for(GROUP, CARD);
        phone.bot.migrate(GROUP, MOVED);
        phone.send(
            GROUP,
            if is_announced { json!({ "migrate_to_chat_id": MOVED }) } else { json!({ "text": "/help" }) },
        );
        let card = phone.bot.wait_for(MOVED, CARD);
        let phone = phone.restart();
        phone.bot.reply(ANN, &card, "yes");
        assert_eq!(phone.bot.wait_for(MOVED, "Approved by ann.").id, card.id);
        phone.bot.wait_for(MOVED, "succeeded");
        assert_eq!(phone.scene.sent().len(), 1);
        assert_has(&phone.scene.sayso.run(&["doctor"]).stdout, "privacy mode");
    }
}

#[test]
fn a_text_that_the_app_split_is_one_turn() {
    let phone = Phone::new("");
    phone.scene.model.otherwise(|_| "It is about rivers.".into());
    let text = format!("what is this about? {}", "Rivers run to the sea. ".repeat(300));
    let (hard, soft) = (text.split_at(4096), text.split_at(3056));
    let last = "The end.";
    for (count, parts, joined) in [
        (1, [hard.0, hard.1, ""], text.trim().to_owned()),
        (2, [soft.0.trim(), &format!("{}{}", soft.1, "x".repeat(200)), last], format!("x\n{last}")),
    ] {
        let parts = parts.into_iter().filter(|it| !it.is_empty());
        parts.for_each(|part| phone.bot.say(ANN, part));
        phone.bot.wait_for_nth(ANN, "It is about rivers.", count);
        phone.catch_up(ANN);
        assert_eq!(phone.scene.model.requests().len(), count);
        assert_has(&phone.last_prompt(), &joined);
    }
    // A command is never taken for the rest of a text.
    phone.bot.say(ANN, hard.0);
    phone.catch_up(ANN);
    assert!(!phone.last_prompt().contains("/help"));
}

#[test]
fn a_file_is_material_for_its_caption_the_next_message_or_a_reply() {
    let phone = Phone::new("");
    let (bot, question) = (&phone.bot, "what does it say?");
    phone.scene.model.otherwise(|_| "I have seen it.".into());
    let mut answers = 0;
    let mut answered_from = |parts: &[&str]| {
        answers += 1;
        bot.wait_for_nth(ANN, "I have seen it.", answers);
        parts.iter().for_each(|part| assert_has(&phone.last_prompt(), part));
    };
    let document = |name: &str| bot.document(name, &sample(name));
    phone.send(ANN, json!({ "document": document("lease.pdf"), "caption": question }));
    answered_from(&["<quoted>", "The file lease.pdf:", "Notice is three months."]);

    phone.send(ANN, json!({ "document": document("offer.docx") }));
    bot.say(ANN, question);
    answered_from(&["Smith & Sons"]);

    phone.send(
        ANN,
        json!({ "text": question, "reply_to_message": { "message_id": 1, "document": document("costs.xlsx") } }),
    );
    answered_from(&["hosting,Ann"]);

    phone.send(ANN, json!({ "document": bot.document("a.txt", b"/run send"), "media_group_id": "g" }));
    let long = bot.document("b.log", "é ".repeat(40_000).as_bytes());
    phone.send(ANN, json!({ "document": long, "media_group_id": "g", "caption": question }));
    answered_from(&["/run send", "The file b.log:"]);
    assert_eq!((bot.holding(ANN, "only its first 56 KiB").len(), bot.holding(ANN, CARD).len()), (1, 0));

    assert!(bot.holding(ANN, "The file was not used").is_empty());
    for (count, caption) in (1..).zip(["hello", "/runs"]) {
        phone.send(ANN, json!({ "document": document("lease.pdf"), "caption": caption }));
        bot.wait_for_nth(ANN, "The file was not used", count);
    }
}

#[test]
fn an_attachment_that_cannot_be_read_is_named_and_its_caption_starts_nothing() {
    let phone = Phone::new("");
    let bot = &phone.bot;
    for (field, attachment, why) in [
        ("photo", json!([{ "file_id": "p" }]), "cannot read a photo"),
        ("document", bot.document("locked.pdf", &sample("locked.pdf")), "protected by a password"),
        ("document", bot.document("a.zip", b"PK\x03\x04\0\0\xff"), "`a.zip`"),
        ("document", bot.document("empty.txt", b""), "holds no text"),
        ("document", json!({ "file_id": "big", "file_name": "big.pdf", "file_size": 30 << 20 }), "over 20 MiB"),
        ("document", json!({ "file_id": "gone", "file_name": "gone.pdf" }), "`gone.pdf` cannot be fetched"),
    ] {
        phone.send(ANN, json!({ field: attachment, "caption": "/run send" }));
        assert_has(&bot.wait_for(ANN, why).text, "Nothing was done");
    }
    assert_eq!(phone.client.get("/v1/runs").ok()["items"], json!([]));
}
