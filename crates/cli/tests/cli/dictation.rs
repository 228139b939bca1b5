//! A conversation that is tied to a workflow, and `sayso eval tighten`.

use serde_json::json;

use crate::scene::{Scene, Surface, Turn, assert_has, on_every_surface};

const BRIEF: &str = "
name: brief
inputs: { text: string }
steps:
  - { id: draft, tighten: '${{ inputs.text }}' }
  - { id: send, tool: mail.send, args: { to: ann@example.com, body: '${{ steps.draft.text }}' } }
";

/// The editor is the scene's hosted model, and gives back what it was sent without the `um`s.
fn tie(scene: &Scene, surface: &Surface, workflow: &str) {
    scene.model.otherwise(|request| {
        let said = request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        if said.starts_with("<dictation>") { said.replace("um, ", "").as_str().into() } else { "Lima.".into() }
    });
    scene.sayso.workflow("brief", workflow);
    assert_has(&surface.say("/use brief").text(), "now goes to `brief`");
}

#[track_caller]
fn body(turn: &Turn) -> &str {
    turn.event("approval")["args"]["body"].as_str().unwrap()
}

#[test]
fn pieces_are_joined_while_greetings_and_short_questions_are_answered() {
    on_every_surface(|scene, surface| {
        tie(scene, surface, BRIEF);
        assert_eq!(surface.say("good morning").took(), ("social", 0, 0));
        assert_eq!(body(&surface.say("Start with, um, the flood.")), "Start with, the flood.");
        assert_eq!(surface.say("What is the capital of Peru?").took().0, "answer");
        let mut whole = String::from("Start with, the flood.");
        for piece in
            ["Also thank Bo.", "Don't mention the budget.", "Okay, so after that we play the clip from the archive."]
        {
            whole = format!("{whole} {piece}");
            assert_eq!(body(&surface.say(piece)), whole);
        }
        assert_eq!(surface.say("yes").event("run")["status"], "succeeded");
        assert_eq!(body(&surface.say("Next week is about owls.")), "Next week is about owls.");
        assert_eq!(surface.say("don't send it").event("run")["status"], "declined");
        assert_eq!(scene.sent(), [whole]);
        surface.say("/use off");
        assert!(!surface.say("Next week is about owls.").types().contains(&"approval"));
    });
}

#[test]
fn a_piece_does_not_repeat_what_the_earlier_run_has_done() {
    let scene = Scene::new();
    let surface = Surface::Terminal(&scene.sayso);
    tie(
        &scene,
        &surface,
        &format!("{BRIEF}  - {{ id: copy, tool: mail.send, args: {{ to: bo@example.com, body: Sent }} }}"),
    );
    surface.say("Start with the flood.");
    surface.say("yes");
    assert_eq!(body(&surface.say("Next week is about owls.")), "Next week is about owls.");
    assert_eq!(scene.sayso.run(&["approvals", "--json"]).ok().matches("\"digest\"").count(), 2);
}

#[test]
fn only_a_workflow_with_one_text_input_can_be_used() {
    let scene = Scene::new();
    let surface = Surface::Terminal(&scene.sayso);
    assert_has(&surface.say("/use send").text(), "cannot take dictation");
    assert_has(&surface.say("/use nothing").text(), "`nothing`");
    assert_has(&surface.say("/use").text(), "`/use NAME`");
}

#[test]
fn eval_sets_models_side_by_side() {
    let scene = Scene::new();
    scene.model.otherwise(|_| "Call them.".into());
    scene.sayso.write("d.jsonl", r#"{"text": "Um, call Ann at 5.", "keep": ["Ann", "5|five"], "drop": ["um"]}"#);
    let reports =
        scene.sayso.run(&["eval", "tighten", "d.jsonl", "--model", "editor", "--model", "none", "--json"]).json();
    let row = |at: usize| ["fallbacks", "model_calls"].map(|key| reports[at][key].as_u64().unwrap());
    assert_eq!([row(0), row(1)], [[1, 2], [0, 0]]);
    assert_eq!(reports[1]["facts"], json!({ "right": 2, "of": 2 }));
    assert_eq!(reports[1]["drafts"][0]["text"], "Call Ann at 5.");
    assert_has(&scene.sayso.run(&["eval", "tighten", "d.jsonl"]).ok(), "FACTS KEPT");
    assert_has(&scene.sayso.run(&["eval", "tighten", "d.jsonl", "--model", "big"]).stderr, "is not a model");
}
