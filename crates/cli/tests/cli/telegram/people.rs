//! Who is heard: the paired, the removed and strangers, alone and in groups.

use sayso_testkit::BOT_NAME;
use serde_json::json;

use super::{ANN, BO, CARD, GROUP, NOTHING, Phone, STRANGER};
use crate::scene::assert_has;

#[test]
fn strangers_and_the_removed_get_one_refusal_and_reach_nothing() {
    let phone = Phone::new("");
    let (bot, card) = (&phone.bot, phone.card("send"));
    bot.say(STRANGER, "what is the capital of France?");
    bot.say(STRANGER, "/run send");
    bot.wait_for(STRANGER, "This bot is private");
    assert_has(&bot.press(STRANGER, &card, "Approve"), "not paired");
    phone.pair("bo", BO);
    assert_has(&bot.press(BO, &card, "Approve"), "someone else's");
    let copy = bot.wait_for(BO, CARD);
    phone.scene.sayso.run(&["telegram", "remove", "bo"]).ok();
    assert_has(&bot.press(BO, &copy, "Approve"), "not paired");
    phone.catch_up(ANN);
    assert_eq!((bot.messages(STRANGER).len(), phone.scene.model.requests().len()), (1, 0));
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn in_a_group_only_the_paired_are_heard() {
    let phone = Phone::new("");
    phone.pair("bo", BO);
    let bot = &phone.bot;
    for (user, text) in [(STRANGER, "/run three"), (ANN, "run three"), (ANN, format!("/run@{BOT_NAME} send").as_str())]
    {
        bot.queue(&bot.compose(user, GROUP, json!({ "text": text })));
    }
    let card = bot.wait_for(GROUP, CARD);
    assert_has(&bot.press(STRANGER, &card, "Approve"), "not paired");
    assert_eq!(bot.press(BO, &card, "Approve"), "");
    bot.wait_for(GROUP, "Approved by bo.");
    assert_eq!(phone.scene.mail.wait_for_calls(1)[0].args["body"], "Hello");
    assert_eq!((bot.holding(GROUP, "three").len(), bot.holding(GROUP, "private").len()), (0, 0));
}

#[test]
fn someone_who_was_refused_is_still_told_of_a_stale_link_but_not_for_ever() {
    let phone = Phone::new("");
    let bot = &phone.bot;
    bot.say(BO, "hello");
    bot.wait_for(BO, "This bot is private");
    (0..5).for_each(|guess| bot.say(BO, &format!("/start stale{guess}")));
    phone.pair("bo", BO);
    assert_eq!(bot.holding(BO, "used up or out of date").len(), 3);

    bot.say(BO, "/run send");
    bot.wait_for(ANN, CARD);
    phone.scene.sayso.run(&["telegram", "remove", "bo"]).ok();
    bot.wait_for(ANN, "\n\nCancelled.");
    bot.say(BO, "hello");
    bot.wait_for_nth(BO, "This bot is private", 2);
}

#[test]
fn in_a_group_a_reply_addresses_a_card_for_anyone_who_may_decide_it() {
    let phone = Phone::new("");
    phone.pair("bo", BO);
    let bot = &phone.bot;
    let say = |text: String| bot.queue(&bot.compose(ANN, GROUP, json!({ "text": text })));
    say(format!("/run@{BOT_NAME}2 three"));
    say(format!("@{} write \"hello\" to note.txt", BOT_NAME.to_uppercase()));
    let plan = bot.wait_for(GROUP, "Just answer it");
    bot.reply(BO, &plan, "run");
    bot.wait_for(GROUP, "someone else's");
    bot.reply(ANN, &plan, "run");
    bot.reply(BO, &bot.wait_for(GROUP, CARD), "yes");
    bot.wait_for(GROUP, "Approved by bo.");
    assert_eq!(phone.client.get("/v1/runs").ok()["items"].as_array().unwrap().len(), 1);
}

#[test]
fn opening_someone_elses_link_changes_nothing() {
    let phone = Phone::new("");
    let link = super::opening(&phone.scene.sayso.run(&["telegram", "pair", "bo"]).ok());
    phone.bot.say(ANN, &link);
    phone.bot.wait_for(ANN, "That link is for bo, and you are paired as ann");
    phone.bot.say(BO, &link);
    phone.bot.wait_for(BO, "You are paired as bo");
    assert_eq!(phone.client.get("/v1/telegram").ok()["people"].as_array().unwrap().len(), 2);
}
