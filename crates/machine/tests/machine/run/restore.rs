//! A run that comes back from a backup makes no call with effects until a person says that it was not made.

use sayso_machine::prompt::Settlement;
use sayso_machine::run::Input;
use serde_json::json;

use super::{World, start};

#[test]
fn every_call_that_was_under_way_or_held_is_uncertain_at_once() {
    let mut bench = start(
        " [{ id: held, tool: t.send, needs: [] }, { id: flying, tool: t.post, needs: [] },
          { id: idempotent, tool: t.put, needs: [] }, { id: look, tool: t.look, needs: [] },
          { id: retrying, tool: t.post, needs: [], retry: { attempts: 3, backoff: 1m } }]",
    );
    let card = bench.approval("held");
    bench.approve("idempotent").fail("retrying").feed(Input::Restored);
    let calls = bench.calls.len();
    assert_eq!(
        bench.state(),
        "running: held uncertain, flying uncertain, idempotent uncertain, look running, retrying uncertain"
    );
    assert!(bench.try_decide(&card, sayso_machine::prompt::Decision::Approve { args: None }).is_some());
    bench.feed(Input::Recover).pass("1000h");
    assert_eq!(bench.called()[calls..], ["look"]);
}

#[test]
fn a_later_call_is_uncertain_when_its_turn_comes_whatever_the_rules_allow() {
    let mut bench = start(
        " [{ id: nap, wait: 1h }, { id: look, tool: t.look }, { id: post, tool: t.post, args: { body: '${{ steps.look }}' } },
          { id: next, tool: t.post }]",
    );
    bench.world.now += jiff::SignedDuration::from_hours(2);
    assert_eq!(bench.feed(Input::Restored).state(), "waiting: nap waiting, look pending, post pending, next pending");
    bench.pass("1s").done("look", "news");
    assert_eq!((bench.called(), bench.step("post").args), (vec!["look"], Some(json!({ "body": "news" }))));
    assert_eq!(
        bench.settle("post", Settlement::Happened).state(),
        "uncertain: nap succeeded, look succeeded, post succeeded, next uncertain"
    );

    // A second restore does not ask twice about one call, and does void the approval that follows a retry.
    bench.feed(Input::Restored).settle("next", Settlement::Retry).approval("next");
    bench.feed(Input::Restored).settle("next", Settlement::Retry).approve("next");
    assert_eq!(bench.called(), ["look", "next"]);
}

#[test]
fn a_yes_to_a_list_does_not_outlast_a_restore() {
    let steps = " [{ id: each, for_each: [a, b], concurrency: 1, steps: [{ id: send, tool: t.send, args: { to: '${{ item }}' } }] }]";
    let mut unanswered = start(steps);
    unanswered.approval("each");
    unanswered.feed(Input::Restored).feed(Input::Recover);
    assert_eq!((unanswered.step("each[0].send").status.as_str(), unanswered.calls.len()), ("uncertain", 0));

    let mut approved = start(steps);
    approved.approve("each").feed(Input::Restored).settle("each[0].send", Settlement::Happened);
    assert_eq!((approved.step("each[1].send").status.as_str(), approved.calls.len()), ("uncertain", 1));
}

#[test]
fn a_rewind_of_a_restored_run_asks_about_calls_that_it_never_reached() {
    let mut bench = start(" [{ id: nap, wait: 1h }, { id: post, tool: t.post }]");
    bench.feed(Input::Restored).feed(Input::Cancel { by: "owner".into() });
    let inherited = bench.run.rewind("nap", &[]).unwrap();
    let mut again = World::new().start_with(bench.run.workflow().clone(), json!({}), Some(inherited));
    again.pass("2h").approval("post");
    assert!(again.calls.is_empty());
}
