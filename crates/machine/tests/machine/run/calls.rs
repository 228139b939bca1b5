//! How calls end: results, retries, crashes, cancels, and tools that ask.

use sayso_workflow::tool::{Continuation, InputRound, ToolQuestion};

use super::*;

const POST: &str = "\n- { id: post, tool: t.post }\n- { id: next, set: '${{ steps.post == null }}' }";

fn lost() -> Outcome {
    Outcome::Lost("it timed out".into())
}

fn cancel() -> Input {
    Input::Cancel { by: "owner".into() }
}

#[test]
fn an_effect_with_no_result_is_uncertain_and_never_repeats_by_itself() {
    let endings: [fn(&mut Bench) -> &mut Bench; 2] = [|it| it.feed(Input::Recover), |it| it.end("post", lost())];
    for end in endings {
        let mut bench = start("\n- { id: post, tool: t.post, retry: 3 }");
        end(&mut bench).pass("9000h").feed(Input::Recover);
        assert_eq!((bench.state().as_str(), bench.called().len()), ("uncertain: post uncertain", 1));
    }
}

#[test]
fn happened_and_skip_read_as_null() {
    for (outcome, status) in [(Settlement::Happened, "succeeded"), (Settlement::Skip, "skipped")] {
        let mut bench = start(POST);
        bench.end("post", lost()).settle("post", outcome);
        assert_eq!(bench.state(), format!("succeeded: post {status}, next succeeded"));
        assert_eq!(bench.step("next").output, true);
    }
}

#[test]
fn retry_asks_again_even_under_an_allow_rule() {
    let mut bench = start(POST);
    assert_eq!(bench.end("post", lost()).settle("post", Settlement::Retry).called().len(), 1);
    assert_eq!(bench.approve("post").done("post", 1).called().len(), 2);
}

#[test]
fn a_late_result_is_kept_as_evidence_and_settles_nothing() {
    let mut bench = start(POST);
    bench.end("post", lost()).done("post", "sent after all");
    assert_eq!(
        (bench.status(), bench.step("post").late_result),
        (Status::Uncertain, Some(json!({ "output": "sent after all" })))
    );
}

#[test]
fn look_ups_and_idempotent_calls_repeat_after_a_crash() {
    let mut bench = start("\n- { id: look, tool: t.look }\n- { id: put, tool: t.put }");
    bench.feed(Input::Recover).done("look", 1).approve("put").feed(Input::Recover).done("put", 1);
    assert_eq!((bench.status(), bench.called()), (Status::Succeeded, vec!["look", "look", "put", "put"]));
}

#[test]
fn a_step_that_keeps_crashing_the_process_is_given_up_on() {
    let mut bench = start("\n- { id: look, tool: t.look }");
    for _ in 0..9 {
        bench.feed(Input::Recover);
    }
    assert_eq!((bench.status(), bench.called().len()), (Status::Failed, 5));
}

#[test]
fn retries_back_off_and_end() {
    let mut bench = start("\n- { id: look, tool: t.look, retry: { attempts: 3, backoff: 10s } }");
    assert_eq!(bench.fail("look").pass("9s").called().len(), 1);
    assert_eq!(bench.pass("1s").fail("look").pass("19s").called().len(), 2);
    assert_eq!(bench.pass("1s").fail("look").state(), "failed: look failed");
}

#[test]
fn a_failed_effect_asks_before_its_retry_and_one_that_never_left_does_not() {
    let mut bench = start("\n- { id: send, tool: t.send, retry: 3 }");
    bench.approve("send").end("send", Outcome::NotSent("the server is down".into())).pass("1h");
    assert_eq!((bench.status(), bench.called().len()), (Status::Running, 2));
    bench.fail("send").pass("1h");
    assert_eq!((bench.run.view().approvals.len(), bench.called().len()), (1, 2));
}

#[test]
fn cancel_ends_what_it_can_and_leaves_an_effect_in_flight_uncertain() {
    let mut bench = start(
        "
- { id: look, tool: t.look }
- { id: post, tool: t.post, needs: [] }
- { id: send, tool: t.send, needs: [] }
- { id: last, set: 1 }",
    );
    bench.feed(cancel());
    assert_eq!(bench.state(), "uncertain: look cancelled, post uncertain, send cancelled, last cancelled");
    assert_eq!(bench.others.iter().filter(|effect| matches!(effect, Effect::Abort(_))).count(), 2);
    let retry = bench.offer(Input::Settle { by: owner(), step: "post".into(), outcome: Settlement::Retry });
    assert!(matches!(retry, Some(Refusal::Invalid(_))));
    assert_eq!(bench.settle("post", Settlement::Happened).status(), Status::Cancelled);
}

#[test]
fn a_finished_run_cannot_be_cancelled() {
    let mut bench = start("\n- { id: a, set: 1 }");
    assert!(matches!(bench.offer(cancel()), Some(Refusal::Stale(_))));
}

#[test]
fn a_stopping_process_records_results_and_leaves_the_next_call_to_its_successor() {
    let mut bench =
        start("\n- { id: a, tool: t.post }\n- { id: b, tool: t.post }\n- { id: c, tool: t.send, needs: [] }");
    bench.world.draining = true;
    assert_eq!(bench.done("a", 1).state(), "running: a succeeded, b pending, c waiting");
    bench.world.draining = false;
    assert_eq!(bench.feed(Input::Recover).called(), ["a", "b"]);
}

fn wants_a_count() -> Outcome {
    let question = ToolQuestion {
        text: "how many?".into(),
        options: Vec::new(),
        schema: json!({ "type": "integer" }),
        required: true,
    };
    Outcome::NeedsInput(InputRound { state: json!("s"), questions: vec![question] })
}

#[test]
fn a_tool_that_asks_parks_the_run_and_its_next_round_has_its_own_intent() {
    let mut bench = start(POST);
    assert_eq!(bench.end("post", wants_a_count()).feed(Input::Recover).status(), Status::Waiting);
    assert!(matches!(bench.try_answer(Answer::Text("lots".into())), Some(Refusal::Invalid(_))));
    assert_eq!(bench.try_answer(Answer::Text("3".into())), None);
    let (key, call) = &bench.calls[1];
    assert_eq!(
        (key.attempt, &call.continuation),
        (2, &Some(Continuation { state: json!("s"), answers: vec![json!(3)] }))
    );
    assert_eq!(bench.feed(Input::Recover).status(), Status::Uncertain);
}

#[test]
fn declining_a_tools_question_tells_the_tool() {
    let mut bench = start(POST);
    assert_eq!(bench.end("post", wants_a_count()).try_answer(Answer::Text("decline".into())), None);
    assert_eq!((bench.status(), bench.called().len()), (Status::Declined, 1));
    assert!(matches!(bench.others.as_slice(), [Effect::Abandon(state)] if state == "s"));
}
