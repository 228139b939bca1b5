//! What each kind of step does when it runs.

use sayso_machine::run::Spent;

use super::*;

fn think(bench: &mut Bench, result: Result<Value, String>, tokens: u64) {
    let Some(Effect::Think { key, .. }) = bench.others.pop() else { panic!("no model step runs") };
    bench.feed(Input::Thought { key, result, spent: Spent { calls: 1, tokens } });
}

#[test]
fn look_ups_run_side_by_side_and_effects_in_their_written_order() {
    let mut bench = start(
        "\n- { id: a, tool: t.look }\n- { id: b, tool: t.look }\n- { id: c, tool: t.post }\n- { id: d, tool: t.look }",
    );
    assert_eq!(bench.done("a", 1).called(), ["a", "b"]);
    assert_eq!(bench.done("b", 1).called(), ["a", "b", "c"]);
    assert_eq!(bench.done("c", 1).called(), ["a", "b", "c", "d"]);
}

#[test]
fn values_keep_their_type_and_are_never_evaluated_again() {
    let mut bench =
        start("\n- { id: a, tool: t.look }\n- { id: b, set: ['${{ steps.a.n + 1 }}', 'x ${{ steps.a.t }}'] }");
    assert_eq!(bench.done("a", json!({ "n": 1, "t": "${{ 1 + 1 }}" })).step("b").output, json!([2, "x ${{ 1 + 1 }}"]));
}

#[test]
fn a_skipped_step_reads_as_null_and_null_does_not_go_into_text() {
    let bench = start(
        "\n- { id: a, if: 'false', set: 1 }\n- { id: b, set: '${{ steps.a }}' }\n- { id: c, set: 'is ${{ steps.a }}' }",
    );
    assert_eq!(bench.state(), "failed: a skipped, b succeeded, c failed");
}

#[test]
fn a_failure_cancels_its_waiters_and_other_branches_go_on() {
    let mut bench = start("\n- { id: a, tool: t.look }\n- { id: b, set: '${{ steps.a }}' }\n- { id: c, tool: t.look }");
    assert_eq!(bench.fail("a").state(), "running: a failed, b cancelled, c running");
    assert_eq!(bench.done("c", 1).status(), Status::Failed);
}

#[test]
fn on_error_continue_lets_the_run_go_on() {
    let mut bench =
        start("\n- { id: a, tool: t.look, on_error: continue }\n- { id: b, set: '${{ steps.a == null }}' }");
    assert_eq!(bench.fail("a").state(), "succeeded: a failed, b succeeded");
}

#[test]
fn branches_join_again() {
    let bench = start(
        "
- id: pick
  if: 1 > 2
  then: [{ id: big, tool: t.send }]
  else: [{ id: small, set: little }]
- { id: after, set: 'it was ${{ steps.pick }}' }",
    );
    assert_eq!(bench.state(), "succeeded: pick succeeded, pick.small succeeded, after succeeded");
    assert_eq!(bench.step("after").output, "it was little");
}

const TWO_OF_THREE: &str = "
- { id: a, tool: t.look }
- { id: a2, set: '${{ steps.a }}' }
- { id: b, tool: t.look }
- { id: c, tool: t.look }
- { id: enough, join: [a2, b, c], need: 2 }
- { id: post, tool: t.post }";

#[test]
fn a_join_goes_on_without_the_branch_that_failed_and_names_it() {
    let mut bench = start(TWO_OF_THREE);
    bench.fail("a").done("b", 2).done("c", 3).done("post", 0);
    assert_eq!(bench.step("enough").output, json!({ "results": { "b": 2, "c": 3 }, "failed": ["a2"], "pending": [] }));
    assert_eq!(bench.status(), Status::Succeeded);
}

#[test]
fn a_join_does_not_wait_for_more_than_it_needs() {
    let mut bench = start(TWO_OF_THREE);
    assert_eq!(bench.done("a", 1).done("b", 2).step("enough").output["pending"], json!(["c"]));
    assert_eq!(bench.done("post", 0).fail("c").status(), Status::Succeeded);
}

#[test]
fn a_join_that_falls_short_fails_and_names_the_branches() {
    let mut bench = start(TWO_OF_THREE);
    bench.done("a", 1).fail("b").fail("c");
    assert_eq!(bench.step("enough").error.unwrap(), "it needs 2 of 3 branches, and has 1; these failed: b, c");
    assert_eq!((bench.status(), bench.step("post").status), (Status::Failed, Status::Cancelled));
}

#[test]
fn for_each_keeps_to_its_concurrency_and_gives_results_in_order() {
    let mut bench = start(
        "
- id: each
  for_each: [x, y, z]
  as: who
  concurrency: 2
  steps: [{ id: look, tool: t.look, args: { to: '${{ who }}${{ index }}' } }]",
    );
    assert_eq!(bench.called(), ["each[0].look", "each[1].look"]);
    bench.done("each[1].look", "b").done("each[2].look", "c").done("each[0].look", "a");
    assert_eq!((&bench.calls[2].1.args, bench.step("each").output), (&json!({ "to": "z2" }), json!(["a", "b", "c"])));
}

#[test]
fn one_declined_item_does_not_stop_the_others_and_no_items_is_fine() {
    let mut bench = start("\n- { id: each, for_each: [1, 2], steps: [{ id: send, tool: t.send }] }");
    bench.decide("each", Decision::Revise { args: Value::Null });
    assert_eq!(bench.decide("each[0].send", Decision::Deny).step("each").status, Status::Waiting);
    assert_eq!(bench.approve("each[1].send").done("each[1].send", 1).status(), Status::Declined);
    let empty =
        start("\n- { id: none, set: [] }\n- { id: each, for_each: steps.none, steps: [{ id: send, tool: t.send }] }");
    assert_eq!((empty.status(), empty.step("each").output), (Status::Succeeded, json!([])));
}

#[test]
fn a_loop_ends_when_its_condition_holds_and_fails_at_its_bound() {
    let counting = |most: u32| {
        start(&format!(
            "\n- {{ id: up, repeat: {most}, until: steps.n >= 3, steps: [{{ id: n, set: '${{{{ index == 0 ? 1 : previous + 1 }}}}' }}] }}"
        ))
    };
    assert_eq!(counting(9).step("up").output, 3);
    assert_eq!(counting(2).step("up").error.unwrap(), "`steps.n >= 3` did not hold in 2 rounds");
}

#[test]
fn a_sub_workflow_gets_its_own_inputs_and_gives_its_outputs() {
    let mut bench = start(
        "outputs: '${{ steps.call.said }}'\nsteps:\n- { id: hi, set: other }\n- { id: call, workflow: sub, input: { who: Bo } }",
    );
    assert_eq!(bench.done("call.tell", 1).run.view().outputs, "hi Bo");
}

#[test]
fn a_wait_is_a_timer() {
    let mut bench = start("\n- { id: nap, wait: 1 week }\n- { id: post, tool: t.post }");
    assert_eq!(bench.run.wake_at(), Some("2027-01-11T12:00:00Z".parse().unwrap()));
    assert!(bench.pass("167h").called().is_empty());
    assert_eq!(bench.pass("1h").called(), ["post"]);
}

#[test]
fn an_option_with_nothing_to_run_is_still_handled() {
    let mut bench = start(
        "\n- { id: q, ask: Send it?, options: [Send, Leave it] }\n- { id: post, if: steps.q == 'Send', tool: t.post }",
    );
    assert!(matches!(bench.try_answer(Answer::Text("maybe".into())), Some(Refusal::Invalid(_))));
    assert_eq!(bench.try_answer(Answer::Text("leave IT".into())), None);
    assert_eq!(
        (bench.state().as_str(), bench.step("q").output),
        ("succeeded: q succeeded, post skipped", json!("Leave it"))
    );
}

#[test]
fn a_check_that_does_not_hold_stops_what_is_below() {
    let bench = start(
        "\n- { id: n, set: 1 }\n- { id: ok, check: steps.n > 1, message: 'only ${{ steps.n }}' }\n- { id: post, tool: t.post }",
    );
    assert_eq!((bench.step("ok").error.unwrap().as_str(), bench.called().len()), ("only 1", 0));
}

#[test]
fn what_a_model_wrote_is_asked_for_once_and_runs_as_shown() {
    let mut bench =
        start("\n- { id: draft, prompt: write }\n- { id: send, tool: t.send, args: { body: '${{ steps.draft }}' } }");
    think(&mut bench, Ok("A".into()), 5);
    bench.feed(Input::Recover).approve("send");
    assert_eq!((&bench.calls[0].1.args, bench.others.len()), (&json!({ "body": "A" }), 0));
}

#[test]
fn each_limit_fails_the_run_by_name() {
    let steps = start("limits: { steps: 5 }\nsteps:\n- { id: up, repeat: 50, steps: [{ id: n, set: 1 }] }");
    assert_eq!(steps.run.view().error.unwrap(), "the run reached its limit of 5 steps");
    let mut time = start("limits: { time: 1h }\nsteps:\n- { id: send, tool: t.send }");
    assert_eq!(time.pass("1h").state(), "failed: send cancelled");
    let mut tokens = start("limits: { tokens: 10 }\nsteps:\n- { id: a, prompt: x }\n- { id: post, tool: t.post }");
    think(&mut tokens, Ok("long".into()), 11);
    assert_eq!((tokens.status(), tokens.called().len()), (Status::Failed, 0));
}
