//! What stays out of Telegram.

use sayso_testkit::BOT_TOKEN;
use serde_json::{Value, json};

use super::{ANN, NOTHING, Phone, with_bot};
use crate::scene::{assert_has, decide, id, start};

#[test]
fn secrets_are_masked_and_a_link_only_call_stays_out() {
    let phone = Phone::new(
        "[[rules]]\ntool = \"mail.send\"\nwhen = 'args.body == \"Hello\"'\nverdict = \"ask\"\nlink_only = true",
    );
    let bot = &phone.bot;
    bot.say(ANN, "/run send");
    assert!(bot.wait_for(ANN, "keeps its details out").buttons.is_empty());
    bot.say(ANN, "yes");
    bot.wait_for(ANN, "cannot be approved here");
    bot.say(ANN, "good morning");
    bot.wait_for(ANN, "Still waiting");
    phone.sending(&format!("the key is {BOT_TOKEN}"));
    assert_has(&phone.card("note").text, "the key is [secret]");
    for hidden in ["\"Hello\"", "body: Hello", "127.0.0.1", BOT_TOKEN] {
        assert_eq!(bot.holding(ANN, hidden), []);
    }
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn a_call_cannot_be_approved_when_a_mask_would_hide_what_it_does() {
    let phone = Phone::new("");
    phone.sending("echo token=$(reboot)");
    phone.bot.say(ANN, "/run note");
    assert!(phone.bot.wait_for(ANN, "keeps its details out").buttons.is_empty());
    phone.bot.say(ANN, "yes");
    phone.bot.wait_for(ANN, "cannot be approved here");
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn an_uncertain_call_and_a_dry_run_keep_private_arguments_out() {
    let allow = "[[rules]]\ntool = \"mail.send\"\nverdict = \"allow\"";
    let link_only =
        "[[rules]]\ntool = \"mail.send\"\nwhen = 'args.to == \"sesame\"'\nverdict = \"ask\"\nlink_only = true";
    let (scene, bot) = with_bot();
    let schema = json!({ "type": "object", "properties": { "to": {}, "body": {}, "password": {} } });
    scene.mail.define(json!({ "name": "send", "description": "Send an email.", "inputSchema": schema }));
    let phone = Phone::of(scene, bot, &format!("{allow}\n{link_only}"));
    let bot = &phone.bot;
    let save = |name: &str, args: Value| {
        let step = json!({ "id": "send", "tool": "mail.send", "args": args, "timeout": "2s" });
        phone.scene.sayso.workflow(name, &json!({ "name": name, "steps": [step] }).to_string());
    };
    save("plain", json!({ "to": "ann", "body": "open" }));
    save("named", json!({ "to": "ann", "body": "hi", "password": "sesame" }));
    save("ruled", json!({ "to": "sesame", "body": "hi" }));
    phone.scene.mail.hold("send");
    start(&phone.client, "plain");
    assert_has(&bot.wait_for(ANN, "1 Happened").text, "\"open\"");
    start(&phone.client, "named");
    bot.wait_for(ANN, "private arguments, and no result came back");
    decide(&phone.client, &start(&phone.client, "ruled")["approvals"][0], "approve").ok();
    let card = bot.wait_for_nth(ANN, "private arguments, and no result came back", 2);
    assert_eq!(card.labels(), ["Happened", "Retry", "Skip"]);
    bot.say(ANN, "/approvals");
    bot.say(ANN, "/dry named");
    bot.wait_for(ANN, "password: [secret]");
    phone.catch_up(ANN);
    assert_eq!(bot.holding(ANN, "sesame"), []);
    assert!(bot.messages(ANN).iter().all(|it| !it.labels().concat().contains("sesame")));
}

#[test]
fn a_link_only_call_is_kept_out_of_dry_runs_plans_and_the_record() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.send'\nverdict = 'ask'\nlink_only = true");
    let bot = &phone.bot;
    phone.sending("sesame\nand more");
    let run = start(&phone.client, "note");
    bot.wait_for(ANN, "keeps its details out");
    bot.say(ANN, &format!("/runs {}", id(&run)));
    bot.wait_for(ANN, "mail.send with private arguments");
    bot.say(ANN, "/dry note");
    assert_has(&bot.wait_for(ANN, "not called; the gate says ask").text, "private arguments");
    bot.say(ANN, "run the note workflow");
    let plan = bot.wait_for(ANN, "Just answer it");
    assert_has(&plan.text, "private arguments");
    assert_eq!(plan.labels(), ["Run", "Just answer it", "Cancel", "Edit", "Save"]);
    phone.catch_up(ANN);
    assert_eq!((bot.holding(ANN, "sesame"), bot.holding(ANN, "ann@example.com")), (vec![], vec![]));
}

#[test]
fn a_link_only_call_is_not_explained_edited_or_compared_with_the_next() {
    let phone = Phone::new(
        "[[rules]]\ntool = 'mail.send'\nwhen = 'args.body == \"sesame\"'\nverdict = 'ask'\nlink_only = true",
    );
    let bot = &phone.bot;
    phone.sending("sesame");
    bot.say(ANN, "/run note");
    bot.wait_for(ANN, "keeps its details out");
    bot.say(ANN, "3");
    bot.wait_for(ANN, "here it can only be cancelled");
    phone.scene.model.otherwise(|_| "It sends a mail.".into());
    bot.say(ANN, "what is this call?");
    bot.wait_for(ANN, "Still waiting: the call to mail.send with private arguments");
    decide(&phone.client, &phone.client.get("/v1/approvals?status=pending").ok()["items"][0], "approve").ok();
    phone.sending("open");
    assert_has(&phone.card("note").text, "body: open");
    assert_eq!(bot.holding(ANN, "sesame"), []);
    let asked = format!("{:?}", phone.scene.model.requests());
    assert!(asked.contains("private arguments") && !asked.contains("sesame"), "{asked}");
}

#[test]
fn what_came_of_a_link_only_call_stays_out() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.*'\nverdict = 'ask'\nlink_only = true");
    let bot = &phone.bot;
    phone.scene.sayso.workflow("failing", "name: failing\nsteps: [{ id: it, tool: mail.fail }]");
    for (count, (workflow, status)) in (1..).zip([("failing", "failed"), ("send", "succeeded")]) {
        bot.say(ANN, &format!("/run {workflow}"));
        bot.wait_for_nth(ANN, "To decide it", count);
        let approval = phone.client.get("/v1/approvals?status=pending").ok()["items"][0].clone();
        let run = decide(&phone.client, &approval, "approve").ok();
        assert_has(&bot.wait_for_nth(ANN, "To read them", count).text, &format!("{}: {status}", id(&run)));
        bot.say(ANN, &format!("/runs {}", id(&run)));
        bot.wait_for_nth(ANN, "approved the call to", count);
        let step = &phone.client.get(&format!("/v1/runs/{}", id(&run))).ok()["steps"][0];
        assert_eq!(bot.holding(ANN, step["error"].as_str().or(step["output"].as_str()).unwrap()), []);
    }
}

#[test]
fn privacy_follows_a_result_through_later_steps_and_no_further() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.send'\nverdict = 'ask'\nlink_only = true");
    let (bot, client) = (&phone.bot, &phone.client);
    let steps = "
  - { id: first, tool: mail.send, args: { to: sesame, body: Hello } }
  - { id: copy, set: '${{ steps.first }}' }
  - { id: tell, tool: notify.send, args: { text: '${{ steps.copy }}' } }
  - { id: post, tool: mail.post_message, args: { channel: ops, text: '${{ steps.copy }}' } }
  - { id: other, tool: mail.post_message, args: { channel: ops, text: harmless } }
  - { id: ask, ask: 'Is ${{ steps.copy }} right?' }";
    phone.scene.sayso.workflow("chain", &format!("name: chain\nsteps:{steps}"));
    bot.say(ANN, "/run chain");
    for shown in ["A call to mail.send waits", "A call to mail.post_message waits", "text: harmless"] {
        bot.wait_for(ANN, shown);
        decide(client, &client.get("/v1/approvals?status=pending").ok()["items"][0], "approve").ok();
    }
    bot.wait_for(ANN, "has a message that is private");
    bot.wait_for(ANN, "has a question. A rule");
    bot.say(ANN, "/approvals");
    phone.catch_up(ANN);
    assert_eq!(bot.holding(ANN, "sesame"), []);
}

#[test]
fn the_sentence_behind_a_private_call_and_its_late_answer_stay_out() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.*'\nverdict = 'ask'\nlink_only = true");
    let (bot, client, mail) = (&phone.bot, &phone.client, &phone.scene.mail);
    let call = r#"use mail.send {"to": "sesame", "body": "Hello"}"#;
    [call, "Run and approve", &format!("every day at 9am, {call}"), "1"]
        .into_iter()
        .for_each(|words| drop(client.chat(words)));
    bot.say(ANN, "/runs");
    assert_has(&bot.wait_for(ANN, "The latest runs").text, "a private request");
    bot.say(ANN, "/schedules");
    assert_has(&bot.wait_for(ANN, "Schedules:").text, "a private request");

    let step = "{ id: it, tool: mail.send, args: { to: sesame, body: Hello }, timeout: 1s }";
    phone.scene.sayso.workflow("late", &format!("name: late\nsteps: [{step}]"));
    mail.hold("send");
    bot.say(ANN, "/run late");
    bot.wait_for(ANN, "A call to mail.send waits");
    decide(client, &client.get("/v1/approvals?status=pending").ok()["items"][0], "approve").ok();
    bot.wait_for(ANN, "was called with private arguments");
    mail.release();
    bot.wait_for(ANN, "answered after all");
    assert_eq!(bot.holding(ANN, "sesame"), []);
}

#[test]
fn a_call_that_must_be_approved_elsewhere_offers_no_button() {
    let phone = Phone::new("[[rules]]\ntool = 'mail.send'\nverdict = 'ask'\nsurfaces = ['console']");
    phone.bot.say(ANN, "/run send");
    let card = phone.bot.wait_for(ANN, "To approve it, open the console");
    assert_has(&card.text, "body: Hello");
    assert!(card.buttons.is_empty());
    phone.bot.say(ANN, "deny");
    phone.bot.wait_for(ANN, "Denied. This call to mail.send was not made");
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn a_nested_secret_is_masked_in_a_dry_run_and_outlasts_an_edit() {
    let (scene, bot) = with_bot();
    let schema = json!({ "type": "object", "properties": { "to": {}, "body": {}, "headers": {} } });
    scene.mail.define(json!({ "name": "send", "description": "Send an email.", "inputSchema": schema }));
    let phone = Phone::of(scene, bot, "");
    let (bot, args) = (&phone.bot, |to, key| json!({ "to": to, "body": "hi", "headers": { "X-Api-Key": key } }));
    let step = json!({ "id": "send", "tool": "mail.send", "args": args("ann", "sesame") });
    phone.scene.sayso.workflow("keyed", &json!({ "name": "keyed", "steps": [step] }).to_string());
    bot.say(ANN, "/dry keyed");
    assert_has(&bot.wait_for(ANN, "not called").text, r#"{"X-Api-Key":"[secret]"}"#);
    bot.press(ANN, &phone.card("keyed"), "Edit");
    bot.wait_for(ANN, "What should change?");
    bot.say(ANN, &args("bo", "[secret]").to_string());
    bot.press(ANN, &bot.wait_for(ANN, "to: bo"), "Approve");
    assert_eq!(phone.scene.mail.wait_for_calls(1)[0].args, args("bo", "sesame"));
    assert_eq!(bot.holding(ANN, "sesame"), []);
}
