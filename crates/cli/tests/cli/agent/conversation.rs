//! Requests that go on from earlier turns, and those about times.

use serde_json::{Value, json};

use super::{Bench, call, read, send, steps};
use crate::scene::assert_has;

impl Bench {
    fn schedules(&self) -> Vec<Value> {
        self.client.get("/v1/schedules").ok()["items"].as_array().unwrap().clone()
    }
}

#[test]
fn undo_again_and_the_third_one_go_on_from_what_was_done() {
    let bench = Bench::new("");
    bench.write("a.txt", "A").write("b.txt", "B").write("c.txt", "C");
    bench.say("delete a.txt");
    bench.say("run and approve");
    let turn = bench.say("undo that");
    assert_eq!((turn.took(), steps(&turn)), (("work", 0, 0), json!([["files.restore", {"path": "a.txt"}]])));
    bench.say("run and approve");
    assert_eq!(bench.read("a.txt").unwrap(), "A");

    for change in ["write new to b.txt", "append more to b.txt", "rename b.txt to z.txt", "write new to z.txt"] {
        [change, "run and approve", "undo", "run and approve"].into_iter().for_each(|words| drop(bench.say(words)));
        assert_eq!((bench.read("b.txt").as_deref(), bench.read("z.txt")), (Some("B"), None), "{change}");
    }

    bench.script([send("bo@example.com", "Hi"), "Done.".into()]).plan("greet bo@example.com");
    bench.say("run and approve");
    let turn = bench.say("again");
    assert_eq!(
        (turn.took(), &turn.event("plan")["steps"][0]["args"]["to"]),
        (("work", 0, 0), &json!("bo@example.com"))
    );
    bench.say("cancel");

    bench.say("list the files");
    bench.say("run");
    let turn = bench.script([read("c.txt"), "It says C.".into()]).say("open the third one");
    assert!(bench.prompt().contains("files_list") && !turn.text().contains("MCP"), "{turn:?}");
}

#[test]
fn a_change_at_the_loops_card_goes_back_to_the_model() {
    let bench = Bench::new("");
    let refund = |amount| call("mail.refund", json!({ "amount": amount }));
    let first = bench.script([refund(5)]).plan("refund 5");
    let second = bench.script([refund(10)]).say("make that 10");
    assert_eq!(steps(&second), json!([["mail.refund", {"amount": 10}]]));
    assert_ne!(first.event("plan")["id"], second.event("plan")["id"]);
    assert_has(&bench.script(["Done.".into()]).say("run and approve").text(), "Done.");
    assert_eq!(bench.scene.mail.calls_to("refund"), [json!({"amount": 10})]);
}

#[test]
fn a_new_subject_is_not_taken_for_the_last_answer() {
    let bench = Bench::new("");
    bench.write("notes/jan.md", "Ship it.").script(["Plenty.".into()]).say("how much disk is free?");
    let turn = bench.script([read("notes/jan.md"), "Shipping.".into()]).say("summarise this month's notes");
    assert_has(&turn.text(), "Looked up with files.read");
}

#[test]
fn a_reminder_is_moved_and_dropped_by_description() {
    let bench = Bench::new("");
    bench.say("remind me to go to the gym tomorrow at 10am");
    bench.say("1");
    bench.say("make it 11 instead");
    let [gym] = &bench.schedules()[..] else { panic!("{:?}", bench.schedules()) };
    assert_has(gym["when"].as_str().unwrap(), "11:00");

    let later = call("time.change_schedule", json!({"id": gym["id"], "when": "at 18:00"}));
    assert_has(&bench.script([later]).plan("push my workout to six in the evening").text(), "Move this schedule");
    assert_eq!(bench.schedules()[0]["when"], gym["when"]);
    bench.say("1");
    assert_has(bench.schedules()[0]["when"].as_str().unwrap(), "18:00");
    bench.say("drop the gym reminder");
    assert!(bench.schedules().is_empty());
}

#[test]
fn a_reminder_in_another_language_is_a_schedule_too() {
    let bench = Bench::new("");
    let remind = |when| call("time.remind", json!({"text": "llamar a mamá", "when": when}));
    let turn =
        bench.script([remind("mañana"), remind("tomorrow at 9am")]).say("recuérdame llamar a mamá mañana a las 9");
    assert_has(&bench.told(), "is not a schedule");
    assert_eq!(steps(&turn), json!([["notify.send", {"text": "Reminder: llamar a mamá"}]]));
    bench.say("1");
    assert_has(bench.schedules()[0]["when"].as_str().unwrap(), "09:00");
}

#[test]
fn a_day_that_is_only_mentioned_is_no_schedule() {
    let bench = Bench::new("");
    let turn = bench.script(["In which city?".into()]).plan("Can you find a hotel? I arrive on Sunday");
    assert_eq!(turn.types(), ["question"]);
    assert_has(&bench.told(), "I arrive on Sunday");
}

#[test]
fn a_saved_or_scheduled_request_looks_things_up_afresh() {
    let bench = Bench::new("");
    bench.write("who.txt", "bo@example.com").script([read("who.txt"), send("bo@example.com", "Hi")]);
    bench.plan("greet whoever is on call");
    bench.say("/save greet");
    assert_eq!(bench.say("/schedule every day at 8").event("plan")["steps"][0]["kind"], "agent");
    bench.say("cancel");

    bench.write("who.txt", "cy@example.com").script([read("who.txt"), send("cy@example.com", "Hi")]);
    assert_eq!(bench.say("/run greet").event("approval")["args"]["to"], "cy@example.com");
    bench.say("no");
    let turn = bench.say("every weekday at 8 greet whoever is on call");
    assert_eq!(
        (turn.took(), &turn.event("plan")["steps"][0]["args"]["request"]),
        (("work", 0, 0), &json!("greet whoever is on call"))
    );
}

#[test]
fn every_run_that_changed_a_file_is_named() {
    let bench = Bench::new("");
    bench.write("b.txt", "old").write("c.txt", "").write("d.txt", "");
    for request in
        ["write hi to a.txt", "replace \"old\" with \"new\" in b.txt", "delete c.txt", "rename d.txt to e.txt"]
    {
        bench.say(request);
        bench.say("run and approve");
    }
    let told = bench.say("which files did you change?").text();
    assert!(["a.txt", "b.txt", "c.txt", "e.txt"].iter().all(|name| told.contains(name)), "{told}");
}

#[test]
fn a_question_about_what_was_done_is_told_from_the_record_in_any_words() {
    let bench = Bench::new("");
    for words in ["write hello to a.txt", "write hello to b.txt", "delete a.txt", "write hello to c.txt"] {
        bench.say(words);
        bench.say("Run and approve");
    }
    let turn =
        bench.script([sayso_testkit::Reply::call("system.history", json!({}))]).say("so which files have you touched?");
    assert_eq!(turn.event("message")["source"], "record");
    ["b.txt", "files.delete", "c.txt"].iter().for_each(|done| assert_has(&turn.text(), done));
}

#[test]
fn a_question_that_names_no_run_but_the_persons_files_is_looked_up() {
    let bench = Bench::new("");
    bench.scene.sayso.write("backup.log", "ERROR disk full");
    assert_has(&bench.say("did you run the backup?").text(), "record of its own work has no run");
    let read = sayso_testkit::Reply::call("files.read", json!({ "path": "backup.log" }));
    assert_has(&bench.script([read, "The disk was full.".into()]).say("did the backup fail?").text(), "disk was full");
}

#[test]
fn the_same_words_get_an_approved_plan_again_with_no_model() {
    let (bench, words) = (Bench::new(""), "refund 5 to the last customer, please");
    let refund = |amount| call("mail.refund", json!({ "amount": amount }));
    let asked = || bench.scene.model.requests().len();
    bench.script([refund(5)]).plan(words);
    bench.say("cancel");
    bench.script([refund(5), "Done.".into()]).plan(words);
    bench.say("run and approve");
    assert_eq!(asked(), 3);

    assert_eq!(steps(&bench.plan(words)), json!([["mail.refund", {"amount": 5}]]));
    assert_eq!(bench.scene.mail.calls_to("refund").len(), 1);
    bench.say("run and approve");
    assert_eq!((asked(), bench.scene.mail.calls_to("refund").len()), (3, 2));

    // A value from an earlier turn may mean something else next time.
    for _ in 0..2 {
        bench.script([refund(5), "Done.".into()]).plan("refund that same amount to them once more");
        bench.say("run and approve");
    }
    bench.say("/forget");
    bench.script([refund(5)]).plan(words);
    assert_eq!(asked(), 8);
}

#[test]
fn the_model_hears_of_a_step_that_failed_before_its_call() {
    let bench = Bench::new("");
    let edit = call("files.edit", json!({"path": "app.ini", "old": "port = 80", "new": "port = 90"}));
    bench.write("app.ini", "port = 80\n").script([read("app.ini"), edit]).say("set port to 90 in app.ini");
    let turn = bench.write("app.ini", "port = 81\n").script(["The file has changed.".into()]).say("1");
    assert_has(&bench.told(), "does not");
    assert!(!turn.types().contains(&"plan"), "{turn:?}");
}
