//! Prompts and results that come from outside the chat.

use serde_json::{Value, json};

use super::{ANN, BO, CARD, Phone};
use crate::scene::{assert_has, decide, id, start};

#[test]
fn approvals_from_elsewhere_reach_those_who_may_decide_and_every_copy_says_who_did() {
    let phone = Phone::new(
        "[[rules]]\ntool = \"mail.send\"\nwhen = 'args.body == \"A\"'\nverdict = \"ask\"\napprovers = [\"bo\"]",
    );
    phone.pair("bo", BO);
    let bot = &phone.bot;
    start(&phone.client, "three");
    bot.wait_for(BO, "body: A");
    let run = start(&phone.client, "send");
    bot.wait_for(ANN, "body: Hello");
    bot.wait_for(BO, "body: Hello");
    bot.say(BO, "yes");
    bot.wait_for(BO, "more than one thing");
    assert_eq!((bot.holding(ANN, "body: A").len(), phone.scene.sent().len()), (0, 0));

    bot.press(BO, &bot.wait_for(BO, "body: Hello"), "Edit");
    bot.wait_for(BO, "What should change?");
    bot.say(BO, "body: Goodbye");
    let revised = bot.wait_for(ANN, "body: Goodbye");
    bot.wait_for(BO, "body: Goodbye");
    bot.reply(ANN, &revised, "yes");
    for user in [ANN, BO] {
        assert!(bot.wait_for(user, "Approved by ann.").buttons.is_empty());
        bot.wait_for(user, "Replaced after a change by bo.");
        assert_eq!(bot.holding(user, "body: Goodbye").iter().filter(|it| it.text.contains(CARD)).count(), 1);
    }
    assert_eq!(phone.scene.mail.wait_for_calls(1)[0].args["body"], "Goodbye");
    assert_eq!(decide(&phone.client, &run["approvals"][0], "approve").status, 409);
}

#[test]
fn one_reminder_comes_before_expiry_and_a_late_press_is_told_the_truth() {
    let phone = Phone::new("[approvals]\nexpire_after = \"20s\"");
    let (bot, card) = (&phone.bot, phone.card("send"));
    bot.wait_for(ANN, "Reminder: a call to mail.send");
    bot.wait_for(ANN, "\n\nExpired.");
    assert_has(&bot.press(ANN, &card, "Approve"), "Expired");
    assert_eq!((bot.holding(ANN, "Reminder").len(), phone.scene.sent().len()), (1, 0));
}

#[test]
fn a_schedule_made_elsewhere_asks_and_reports_on_the_phone() {
    let phone = Phone::new("");
    let new = json!({ "workflow": "send", "when": "every day at 8" });
    let schedule = phone.client.post("/v1/schedules", new).ok();
    phone.client.post(&format!("/v1/schedules/{}/run", crate::scene::id(&schedule)), json!({})).ok();
    phone.bot.press(ANN, &phone.bot.wait_for(ANN, CARD), "Approve");
    phone.bot.wait_for(ANN, "sent to ann@example.com");
}

#[test]
fn a_result_that_comes_while_telegram_is_out_of_reach_is_sent_once_afterwards() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.send'\nverdict = 'allow'");
    let fire = |phone: &Phone, conversation: Option<&str>| {
        let add = json!({ "message": "/schedule add send every day at 8", "conversation": conversation });
        phone.client.post("/v1/chat", add).ok();
        let schedule = phone.client.get("/v1/schedules").ok()["items"].as_array().unwrap().last().unwrap().clone();
        let run = phone.client.post(&format!("/v1/schedules/{}/run?wait=true", id(&schedule)), json!({})).ok();
        format!("Scheduled run {} (send) succeeded", id(&run))
    };
    phone.bot.set_down(true);
    let phone = phone.restart();
    let results = [fire(&phone, None), fire(&phone, Some("desk"))];
    let phone = phone.restart();
    phone.bot.set_down(false);
    results.iter().for_each(|result| drop(phone.bot.wait_for(ANN, result)));
    phone.catch_up(ANN);
    let phone = phone.restart();
    phone.bot.wait_for(ANN, &fire(&phone, Some("desk")));
    assert_eq!(phone.bot.holding(ANN, "Scheduled run").len(), 3);
}

#[test]
fn every_copy_says_what_was_answered_and_that_a_call_was_edited() {
    let phone = Phone::new("");
    phone.pair("bo", BO);
    let bot = &phone.bot;
    phone.scene.sayso.workflow("asks", "name: asks\nsteps: [{ id: a, ask: Which?, options: [Red, Blue] }]");
    start(&phone.client, "asks");
    let copy = bot.wait_for(ANN, "Which?");
    bot.press(BO, &bot.wait_for(BO, "Which?"), "Blue");
    for user in [ANN, BO] {
        assert!(bot.wait_for(user, "Answered by bo: Blue").buttons.is_empty());
    }
    assert_has(&bot.press(ANN, &copy, "Red"), "Answered by bo: Blue");

    let approval = start(&phone.client, "send")["approvals"][0].clone();
    bot.wait_for(BO, CARD);
    let body = json!({ "decision": "approve", "digest": approval["digest"], "args": { "to": "cy", "body": "Hi" } });
    phone.client.post(&format!("/v1/approvals/{}", id(&approval)), body).ok();
    bot.wait_for(BO, "Approved by ann, with other arguments than these.");
}

#[test]
fn a_gateway_call_is_edited_and_approved_here_and_waits_for_its_agent() {
    let phone = Phone::new("[gateway]\nhold = '20ms'");
    let (bot, agent) = (&phone.bot, phone.server.client(&phone.scene.sayso.token("bot", "agent")));
    let params = json!({ "name": "send", "arguments": { "to": "bo", "body": "Hello" } });
    let call = || -> Value {
        agent.post("/mcp/mail", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })).ok()
    };
    call();
    bot.press(ANN, &bot.wait_for(ANN, CARD), "Edit");
    bot.wait_for(ANN, "What should change?");
    bot.say(ANN, "body: Goodbye");
    bot.press(ANN, &bot.wait_for(ANN, "Edited by ann."), "Approve");
    bot.wait_for(ANN, "is approved. The call is made when bot comes back for it");
    assert_eq!((bot.holding(ANN, "now waiting").len(), phone.scene.sent().len()), (0, 0));
    assert_has(&call().to_string(), "a person edited the arguments");
    assert_eq!(phone.scene.sent(), ["Goodbye"]);
}

#[test]
fn a_scheduled_run_that_is_asked_for_again_still_reports_on_the_phone() {
    let phone = Phone::new("[approvals]\nexpire_after = '1s'");
    let schedule = phone.client.post("/v1/schedules", json!({ "workflow": "send", "when": "every day at 8" })).ok();
    phone.client.post(&format!("/v1/schedules/{}/run", crate::scene::id(&schedule)), json!({})).ok();
    let expired = || phone.client.get("/v1/runs?status=expired").ok()["items"][0]["id"].as_str().map(String::from);
    let (run, file) = (sayso_testkit::eventually("it expires", expired), phone.scene.sayso.home().join("sayso.toml"));
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("'1s'", "'1h'")).unwrap();
    let again = phone.client.post(&format!("/v1/runs/{run}/ask-again?wait=true"), json!({})).ok();
    crate::scene::decide(&phone.client, &again["approvals"][0], "approve").ok();
    phone.bot.wait_for(ANN, "sent to ann@example.com");
}
