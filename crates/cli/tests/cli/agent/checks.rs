//! What code sends back to the model, and what comes of it when the model stands by its reply.

use jiff::{ToSpan, ZonedDateTime};
use sayso_testkit::Reply;
use serde_json::json;

use super::{Bench, call, read, send, steps};
use crate::scene::assert_has;

#[test]
fn an_invented_tool_or_shape_goes_back_and_never_becomes_a_card() {
    let bench = Bench::new("");
    for (reply, error) in [
        (call("mail.sned", json!({})), "there is no tool called `mail.sned`"),
        (call("mail.send", json!({"to": "bo@example.com"})), "do not fit"),
        (call("mail.send", json!("{broken")), "not an object"),
    ] {
        bench.scene.model.otherwise(move |_| reply.clone());
        let turn = bench.plan("greet bo@example.com");
        assert_eq!((turn.types(), turn.took()), (vec!["message"], ("work", 4, 0)));
        assert_has(&bench.told(), error);
        assert_has(&turn.text(), error);
    }
}

#[test]
fn an_id_with_no_origin_is_looked_up_or_else_asked_for() {
    let bench = Bench::new("");
    let moved = |id| call("mail.move_event", json!({"event_id": id, "start": "15:00"}));
    bench.write("calendar.txt", "dentist: ev-4417").script([
        moved("1234567890"),
        read("calendar.txt"),
        moved("ev-4417"),
    ]);
    let turn = bench.say("move my dentist appointment to 3pm");
    assert_eq!(turn.event("plan")["steps"][0]["origins"]["event_id"], "tool");
    assert!(turn.event("plan").get("schedule").is_none());
    bench.say("cancel");

    // A tool that repeats the model's guess is no origin for it.
    bench.script([call("mail.find_event", json!({"query": "gym", "id": "ev-9999"}))]);
    bench.scene.model.otherwise(move |_| moved("ev-9999"));
    let turn = bench.say("move my gym appointment to 3pm");
    assert_eq!(turn.event("question")["question"], "What should “event id” be? mail.move_event needs it.");
    assert_eq!(bench.say("ev-9999").event("plan")["steps"][0]["origins"]["event_id"], "words");
}

#[test]
fn an_address_must_be_given_whole() {
    let bench = Bench::new("");
    for made_up in ["o@example.com", "bo@example.co", "smith@example.com"] {
        bench.scene.model.otherwise(move |_| send(made_up, "Hi"));
        assert_eq!(bench.plan("greet bo@example.com and jo.smith@example.com").types(), ["question"], "{made_up}");
        bench.say("cancel");
    }
}

#[test]
fn a_number_a_date_or_an_option_that_the_model_stands_by_is_shown_as_its_own() {
    let bench = Bench::new("");
    let tomorrow = ZonedDateTime::now().date() + 1.day();
    for (words, tool, args, error, own) in [
        ("refund the customer", "mail.refund", json!({"amount": 100}), "gave that number", "amount"),
        ("refund 20", "mail.refund", json!({"amount": 20, "currency": "CHF"}), "calls for `currency`", "currency"),
        (
            "put ev-1 off until tomorrow",
            "mail.move_event",
            json!({"event_id": "ev-1", "start": "2024-03-01"}),
            &*tomorrow.to_string(),
            "start",
        ),
    ] {
        let turn = bench.script([call(tool, args.clone()), call(tool, args.clone())]).plan(words);
        assert_has(&bench.told(), error);
        assert_eq!(
            (steps(&turn), &turn.event("plan")["steps"][0]["origins"][own]),
            (json!([[tool, args]]), &json!("model"))
        );
        assert_has(&turn.text(), &format!("{own} (from a model)"));
        bench.say("cancel");
    }
    let args = json!({"event_id": "ev-1", "start": format!("{tomorrow}T09:00")});
    let turn = bench.script([call("mail.move_event", args)]).plan("put ev-1 off until tomorrow");
    assert_eq!((turn.took().1, &turn.event("plan")["steps"][0]["origins"]["start"]), (1, &json!("words")));
}

#[test]
fn what_no_call_uses_is_listed_as_left_out() {
    let bench = Bench::new("");
    let turn =
        bench.script([call("mail.refund", json!({"amount": 20}))]).plan("refund 20 to Maria, and 35 for \"late fee\"");
    assert_eq!(turn.event("plan")["left_out"], json!(["“35”, “late fee”, “Maria”: in no call so far."]));
}

#[test]
fn a_call_that_could_only_fail_is_not_offered() {
    let bench = Bench::new("");
    bench.write("logs/today.log", "").write("logs/old.log", "");
    let delete = |path| call("files.delete", json!({ "path": path }));
    let turn = bench.script([delete("old.log"), delete("logs/old.log")]).say("delete all the logs except today.log");
    assert_has(&bench.told(), "logs/old.log");
    assert_eq!(steps(&turn), json!([["files.delete", {"path": "logs/old.log"}]]));
    bench.say("cancel");

    bench.scene.model.otherwise(|_| call("files.edit", json!({"path": "logs/old.log", "old": "nothing", "new": "x"})));
    assert_eq!(bench.plan("mend the old log").types(), ["message"]);
}

#[test]
fn an_exact_phrase_that_would_fail_or_do_nothing_gets_no_card() {
    let scene = crate::scene::Scene::new();
    scene.sayso.config("[model]\nprovider = \"none\"").write("money/costs.csv", "");
    for (request, reason) in [
        ("delete costs.csv", "money/costs.csv"),
        ("summarise costs.csv", "money/costs.csv"),
        ("delete all the png files", "nothing to do"),
    ] {
        let printed = scene.sayso.chat(&[request]);
        assert!(printed.contains(reason) && !printed.contains("Plan:"), "{printed}");
    }
    let bench = Bench::new("");
    bench.write("money/costs.csv", "").script([call("files.delete", json!({"path": "money/costs.csv"}))]);
    assert_eq!(steps(&bench.say("delete costs.csv")), json!([["files.delete", {"path": "money/costs.csv"}]]));
}

#[test]
fn an_answer_about_the_persons_own_things_rests_on_a_look_up() {
    let bench = Bench::new("");
    bench.write("README.md", "By Cy.");
    for question in ["who last touched the readme?", "what do you know about our vendor?"] {
        bench.say("/forget");
        let turn = bench.script(["It is Alice.".into(), read("README.md"), "It is Cy.".into()]).say(question);
        assert!(turn.text().starts_with("It is Cy.") && !turn.text().contains("Alice"), "{turn:?}");
    }
    bench.say("/forget");
    let turn = bench.script(["It is Alice.".into(), "It is Alice.".into()]).say("who is our vendor?");
    assert_has(&turn.text(), "Unverified");
}

#[test]
fn a_repeat_or_a_promise_goes_back() {
    let bench = Bench::new("");
    bench.write("a.txt", "Tea.").script([read("a.txt"), read("a.txt"), "Tea.".into()]);
    assert_eq!(bench.say("what is the note a.txt about?").took(), ("answer", 3, 1));
    assert_eq!(bench.scene.model.requests()[2]["tool_choice"], "none");

    bench.script(["I will now send it to Bo.".into(), send("bo@example.com", "Hi")]);
    let turn = bench.plan("greet bo@example.com");
    assert_eq!(turn.types(), ["plan"]);
    bench.script([send("bo@example.com", "Hi"), "It went out.".into()]);
    assert_eq!((bench.say("run and approve").types(), bench.scene.sent().len()), (vec!["run", "message"], 1));
}

#[test]
fn tags_thoughts_and_circles_are_never_shown_or_stored() {
    let bench = Bench::new("");
    for garbage in
        ["<tool_call>{\"name\": ", "Sure <|im_end|>", &"The sky is blue today. ".repeat(6), &"la ".repeat(60)]
    {
        let turn = bench
            .script([garbage.into(), "<think>Hm, scattering.</think>Light scatters.".into()])
            .say("why is the sky blue?");
        assert_eq!(turn.text(), "Light scatters.", "{garbage}");
    }
    bench.scene.model.otherwise(|_| Reply::from("<tool_call>"));
    assert_has(&bench.say("why is the sea blue?").text(), "no usable reply");
    let stored = bench.client.get("/v1/conversations/default/events").body.to_string() + &bench.prompt();
    assert!(["tool_call>", "im_end", "Hm,", "today", "la la"].iter().all(|it| !stored.contains(it)), "{stored}");
}
