//! New runs made from old ones.

use super::*;

fn next(old: &Bench, inherited: Inherited, input: Value) -> Bench {
    old.world.clone().start_with(old.run.workflow().clone(), input, Some(inherited))
}

#[test]
fn a_rewind_keeps_earlier_results_and_asks_again_for_what_was_once_sent() {
    let mut old = start(
        "
- { id: first, tool: t.post }
- { id: look, tool: t.look }
- { id: post, tool: t.post, args: { body: '${{ steps.first }} ${{ steps.look }}' } }",
    );
    old.done("first", "kept").done("look", "old").done("post", 1);
    let mut new = next(&old, old.run.rewind("look", &[]).unwrap(), json!({}));
    new.done("look", "new");
    assert_eq!((new.called(), new.approval("post").args), (vec!["look"], json!({ "body": "kept new" })));

    // Neither effect started in the second run, and both still count as started.
    let third = next(&new, new.run.rewind("first", &[]).unwrap(), json!({}));
    assert_eq!((third.called().len(), third.step("first").status), (0, Status::Waiting));
}

#[test]
fn an_allowed_effect_that_never_started_does_not_ask() {
    let mut old = start("\n- { id: look, tool: t.look }\n- { id: post, tool: t.post }");
    old.fail("look");
    assert_eq!(next(&old, old.run.rewind("look", &[]).unwrap(), json!({})).done("look", 1).called(), ["look", "post"]);
}

#[test]
fn a_rewind_into_a_loop_redoes_only_that_item() {
    let mut old = start("\n- { id: each, for_each: [1, 2], steps: [{ id: post, tool: t.post }] }");
    old.done("each[0].post", "a").done("each[1].post", "b");
    let mut new = next(&old, old.run.rewind("each[1].post", &[]).unwrap(), json!({}));
    new.approve("each[1].post").done("each[1].post", "c");
    assert_eq!((new.called(), new.step("each").output), (vec!["each[1].post"], json!(["a", "c"])));
    assert!(matches!(old.run.rewind("nowhere", &[]), Err(Refusal::NotFound(_))));
}

#[test]
fn ask_again_offers_the_same_draft_and_repeats_no_earlier_step() {
    let mut old = start("\n- { id: post, tool: t.post }\n- { id: send, tool: t.send, args: { to: ann } }");
    assert!(matches!(old.run.ask_again(), Err(Refusal::Stale(_))));
    old.done("post", 1).decide("send", Decision::Revise { args: json!({ "to": "bo" }) }).pass("24h");
    let new = next(&old, old.run.ask_again().unwrap(), json!({}));
    assert_eq!((new.called().len(), new.approval("send").args), (0, json!({ "to": "bo" })));
}

#[test]
fn a_rewind_with_other_input_does_again_whatever_read_that_input() {
    let mut old = start(
        "
inputs: { who: { type: string, default: ann }, other: { type: string, default: x } }
steps:
  - { id: apart, tool: t.look, args: { to: '${{ inputs.other }}' } }
  - { id: look, tool: t.look, args: { to: '${{ inputs.who }}' } }
  - { id: post, tool: t.look, args: { body: '${{ steps.look }}' } }",
    );
    old.done("apart", 1).done("look", "of ann").done("post", 2);
    let mut new = next(&old, old.run.rewind("post", &["who"]).unwrap(), json!({ "who": "bo", "other": "x" }));
    new.done("look", "of bo");
    assert_eq!((new.called(), new.step("post").args), (vec!["look", "post"], Some(json!({ "body": "of bo" }))));
}
