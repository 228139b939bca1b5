//! From a sentence to a plan, and what can be done with its card.

use serde_json::json;

use crate::scene::{Scene, Turn, assert_has, on_every_surface};

const REPORT: &str = "check cpu and memory and save the result to report.txt";

#[test]
fn a_sentence_becomes_a_plan_whose_write_asks_with_its_final_content() {
    on_every_surface(|scene, surface| {
        let turn = surface.say(REPORT);
        assert_eq!(turn.took(), ("work", 0, 0));
        let steps = turn.event("plan")["steps"].as_array().unwrap();
        let shape: Vec<_> =
            steps.iter().map(|it| json!([it["tool"], it["needs"].as_array().unwrap().len(), it["gated"]])).collect();
        assert_eq!(
            json!(shape),
            json!([["system.cpu", 0, false], ["system.memory", 0, false], ["files.write", 2, true]])
        );

        let asked = surface.say("run");
        assert_eq!((asked.took(), scene.sayso.read("report.txt")), (("reply", 0, 2), None));
        assert_eq!(surface.say("1").event("run")["status"], "succeeded");
        assert_eq!(json!(scene.sayso.read("report.txt")), asked.event("approval")["args"]["content"]);
    });
}

#[test]
fn requests_get_a_plan_with_tools_or_one_question() {
    let scene = Scene::new();
    scene.model.otherwise(|_| "print('hello')".into());
    let (_server, client, _) = scene.serve();
    let requests = [
        "create hello.py",
        "write a hello-world Python script and run it",
        "hi, can you create a.txt?",
        "ls -la",
        "docs/notes.txt",
    ];
    for request in requests {
        let turn = Turn(client.post("/v1/chat", json!({ "message": request, "conversation": request })).ok());
        assert_eq!(turn.took().0, "work", "{request}");
        if turn.types() != ["question"] {
            assert!(
                turn.event("plan")["steps"].as_array().unwrap().iter().any(|it| it["tool"].is_string()),
                "{turn:?}"
            );
        }
    }
    assert_eq!(std::fs::read_dir(scene.sayso.workspace()).unwrap().count(), 0);
}

#[test]
fn just_answer_it_gives_the_ordinary_answer_for_that_turn_only() {
    let scene = Scene::new();
    scene.model.otherwise(|_| "A text file holds text.".into());
    let (_server, client, _) = scene.serve();
    let direct =
        client.post("/v1/chat", json!({ "message": "create a.txt", "skip_plan": true, "conversation": "other" }));
    let (direct, asked) = (Turn(direct.ok()), scene.model.requests());

    Turn(client.chat("create a.txt")).event("plan");
    let answered = Turn(client.chat("just answer it"));
    assert_eq!((answered.took(), answered.text()), (("answer", 1, 0), direct.text()));
    assert_eq!(scene.model.requests().last(), asked.last());
    Turn(client.chat("create b.txt")).event("plan");
    assert_has(&scene.sayso.run(&["runs"]).ok(), "No runs");
}

#[test]
fn just_answer_it_looks_up_what_was_asked_and_not_where_it_was_to_go() {
    let scene = Scene::new();
    scene.sayso.config("[model]\nprovider = \"none\"");
    for request in [REPORT, "check cpu and memory, then write it to out.txt"] {
        let printed = scene.sayso.chat(&[request, "just answer it"]);
        let answer = printed.split_once("Just answer it").unwrap().1;
        assert!(answer.contains("system.cpu") && answer.contains("system.memory"), "{answer}");
        assert!(!answer.contains("files.read"), "{answer}");
    }
}

#[test]
fn the_workflow_command_ignores_skip_plan_and_says_when_there_is_no_plan() {
    let scene = Scene::new();
    scene.sayso.config("[model]\nprovider = \"none\"");
    let (_server, client, _) = scene.serve();
    let say = |words: &str| Turn(client.post("/v1/chat", json!({ "message": words, "skip_plan": true })).ok());
    say(&format!("/workflow {REPORT}")).event("plan");
    let none = say("/workflow water my plants");
    assert_eq!((none.took(), &none.events()[0]["source"]), (("command", 0, 0), &json!("record")));
    assert_has(&none.text(), "tool");
}

#[test]
fn a_prohibition_plans_nothing() {
    let scene = Scene::new();
    scene.model.otherwise(|_| "Understood.".into());
    let printed = scene.sayso.chat(&["don't delete anything", "/workflow don't delete anything"]);
    assert!(!printed.contains("Plan:"), "{printed}");
}

#[test]
fn a_plan_whose_calls_are_final_can_be_run_and_approved_at_once() {
    on_every_surface(|scene, surface| {
        assert!(!surface.say(REPORT).text().contains("Run and approve"));
        assert_has(&surface.say("run three").text(), "6 Run and approve");
        surface.say("hello");
        surface.say("run and approve").event("plan");
        assert!(scene.sent().is_empty());
        let done = surface.say("run and approve");
        assert_eq!((done.types(), &done.event("run")["status"]), (vec!["run"], &json!("succeeded")));
        assert_eq!(scene.sent(), ["A", "B", "C"]);

        surface.say("run three");
        surface.say("yes").event("approval");
        assert_eq!(scene.sent().len(), 3);
    });
}

#[test]
fn a_schedule_can_be_allowed_for_the_version_that_was_shown() {
    let scene = Scene::new();
    let printed = scene.sayso.chat(&["run send every day at 8", "schedule and allow"]);
    assert_has(&printed, r#"mail.send with to = "ann@example.com", body = "Hello""#);
    let schedules = scene.sayso.run(&["schedule", "list", "--json"]).json();
    let schedule = schedules["items"][0]["id"].as_str().unwrap();
    let status = |args: &[&str]| scene.sayso.run(&[args, &["--json"]].concat()).json()["status"].clone();

    assert_eq!([status(&["schedule", "run", schedule]), status(&["run", "send"])], ["succeeded", "waiting"]);
    scene.sayso.workflow("send", &format!("{}  - {{ id: more, set: 1 }}", crate::scene::SEND));
    assert_eq!((status(&["schedule", "run", schedule]), scene.sent().len()), (json!("waiting"), 1));
    scene.sayso.run(&["schedule", "remove", schedule]).ok();
    assert_has(&scene.sayso.run(&["grant", "list"]).ok(), "No grants");
}

#[test]
fn a_saved_plan_starts_by_a_name_that_holds_a_filler_word() {
    let scene = Scene::new();
    for name in ["my notes", "check the workflow"] {
        scene.sayso.chat(&["write hi to a.txt", &format!("/save {name}"), "cancel"]);
        for words in [format!("run {name}"), format!("please start the {name} workflow")] {
            assert_has(&scene.sayso.chat(&[&words, "cancel"]), "path: a.txt");
        }
    }
}

#[test]
fn a_question_does_not_stand_between_a_change_and_its_undo() {
    let sayso = crate::scene::sayso();
    sayso.chat(&["create q.txt saying hi", "run and approve", "what's in q.txt?"]);
    assert!(sayso.read("q.txt").is_some());
    sayso.chat(&["undo", "run and approve"]);
    assert_eq!(sayso.read("q.txt"), None);
}

#[test]
fn an_edited_plan_is_saved_under_a_description_of_what_it_does() {
    let sayso = crate::scene::sayso();
    let said = sayso.chat(&["write hi to a.txt", "path: b.txt", "edit", "cancel", "cancel"]);
    let description = said.lines().find(|line| line.contains("description:")).unwrap();
    assert!(description.contains("b.txt") && !description.contains("a.txt"), "{said}");
}
