//! Greetings, and what typed replies do at a prompt.

use std::fs;

use crate::scene::{assert_has, id, on_every_surface};

#[test]
fn a_greeting_gets_a_fitting_reply_and_nothing_else() {
    on_every_surface(|scene, surface| {
        let replies = ["hello", "hi there", "thanks a lot", "say hello", "hola", "你好"].map(|words| {
            let turn = surface.say(words);
            assert_eq!((turn.took(), turn.types()), (("social", 0, 0), vec!["message"]), "{words}");
            assert_eq!(turn.event("message")["source"], "record");
            turn.text()
        });
        assert_ne!(replies[2], replies[0], "thanks is not met with a greeting");
        assert_has(&replies[4], "Hola");
        assert_has(&replies[5], "你好");
        assert_eq!((scene.model.requests().len(), scene.mail.calls().len()), (0, 0));
        assert_eq!(fs::read_dir(scene.sayso.workspace()).unwrap().count(), 0);
    });
}

#[test]
fn a_no_with_more_words_denies_and_is_acknowledged_in_fixed_words() {
    on_every_surface(|scene, surface| {
        surface.say("/run send").event("approval");
        let turn = surface.say("2 no add it to #alpha-testing");
        assert_eq!(turn.took(), ("reply", 0, 0));
        assert_eq!(turn.event("run")["status"], "declined");
        for promise in ["was not made", "no setting was changed", "not acted on"] {
            assert_has(&turn.text(), promise);
        }
        assert!(!turn.text().contains("alpha"), "{turn:?}");
        assert_eq!((scene.model.requests().len(), scene.mail.calls().len()), (0, 0));
    });
}

#[test]
fn a_yes_with_more_words_runs_nothing_and_shows_the_call_again() {
    on_every_surface(|scene, surface| {
        let asked = surface.say("/run send");
        for words in ["1 no wait, do not send", "at 11"] {
            let turn = surface.say(words);
            assert_eq!(turn.took(), ("reply", 0, 0), "{words}");
            assert_eq!(turn.event("approval"), asked.event("approval"), "{words}");
        }
        assert_eq!((scene.model.requests().len(), scene.mail.calls().len()), (0, 0));
        assert_eq!(surface.say("Yes!").took(), ("reply", 0, 1));
        assert_eq!(scene.sent(), ["Hello"]);
    });
}

#[test]
fn a_yes_with_nothing_open_is_ordinary_chat() {
    on_every_surface(|scene, surface| {
        scene.model.otherwise(|_| "All right.".into());
        let turn = surface.say("yes");
        assert!(["social", "answer"].contains(&turn.took().0), "{turn:?}");
        assert!(!turn.text().to_lowercase().contains("pending"), "{turn:?}");
    });
}

#[test]
fn a_yes_after_other_talk_decides_nothing_until_the_call_is_shown_again() {
    on_every_surface(|scene, surface| {
        surface.say("/run send");
        scene.model.reply("Because of scattering.");
        assert_has(&surface.say("why is the sky blue?").text(), "Still waiting");
        surface.say("yes").event("approval");
        assert!(scene.sent().is_empty());
        surface.say("yes");
        assert_eq!(scene.sent(), ["Hello"]);
    });
}

#[test]
fn a_denial_is_recorded_and_brings_no_new_card() {
    on_every_surface(|scene, surface| {
        let run = surface.say("/run send").event("approval")["run"].as_str().unwrap().to_owned();
        surface.say("2");
        assert_eq!(surface.say("hello").types(), ["message"]);
        assert_eq!(scene.sayso.run(&["runs", &run, "--json"]).json()["status"], "declined");
        let denied = scene.sayso.run(&["approvals", "--status", "denied", "--json"]).json();
        assert_eq!(denied["items"][0]["run"], run);
        assert!(denied["items"][0]["decided_by"].is_string());
    });
}

#[test]
fn three_gates_make_one_run_and_one_call_each() {
    on_every_surface(|scene, surface| {
        let run = surface.say("/run three").event("approval")["run"].clone();
        for sent in [vec!["A"], vec!["A", "B"]] {
            assert_eq!(surface.say("1").event("approval")["run"], run);
            assert_eq!(scene.sent(), sent);
        }
        let end = surface.say("1");
        assert_eq!((id(end.event("run")), &end.event("run")["status"]), (run.as_str().unwrap(), &"succeeded".into()));
        assert_eq!(scene.sent(), ["A", "B", "C"]);
        assert_eq!(scene.sayso.run(&["runs", "--json"]).json()["items"].as_array().unwrap().len(), 1);
    });
}

#[test]
fn empty_and_control_input_gets_a_short_reply() {
    on_every_surface(|scene, surface| {
        for words in ["", "   ", "\u{7}\u{1b}\u{8}"] {
            assert_has(&surface.say(words).text(), "empty message");
        }
        assert!(scene.model.requests().is_empty());
    });
}

#[test]
fn a_timed_request_is_not_taken_for_the_answer_to_a_question() {
    on_every_surface(|_, surface| {
        surface.say("create a file").event("question");
        assert_eq!(surface.say("every minute check the cpu").event("plan")["steps"][0]["tool"], "system.cpu");
    });
}
