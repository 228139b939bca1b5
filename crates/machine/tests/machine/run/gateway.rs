//! An outside agent's call goes on only when the agent comes back, and only as the world is by then.

use std::sync::Arc;

use jiff::SignedDuration;
use sayso_machine::permit::{Call, Permit};
use sayso_machine::prompt::Decision;
use sayso_machine::run::{GatewayCall, Input, RunSpec, Stage};
use sayso_machine::status::{Origin, Status};
use sayso_policy::gate::{Policy, Verdict};
use serde_json::{Value, json};

use super::{Bench, World, catalog, rule};

const COLLECT: Input = Input::Collect { round: None, responses: Value::Null };

fn args() -> Value {
    json!({ "to": "${{ run }}", "body": u64::MAX })
}

fn approved() -> Bench {
    let world = World::new();
    let spec = RunSpec { origin: Origin::Gateway { hook: None, call: "c".into() }, ..world.spec(json!({}), None) };
    let mut bench = world.start_spec(Arc::new(GatewayCall::workflow("t.send", args())), spec);
    let approval = bench.feed(COLLECT).approval("call");
    assert_eq!(bench.try_decide(&approval, Decision::Approve { args: None }), None);
    assert_eq!((bench.run.gateway_call().unwrap().stage, bench.calls.len()), (Stage::Approved, 0));
    bench
}

#[test]
fn an_approval_is_used_up_by_the_first_return() {
    let mut bench = approved();
    bench.world.now += SignedDuration::from_mins(59);
    bench.feed(COLLECT).feed(COLLECT);
    assert_eq!(bench.calls.iter().map(|(_, call)| call.args.clone()).collect::<Vec<_>>(), [args()]);
}

#[test]
fn an_approval_lapses_after_an_hour() {
    let mut bench = approved();
    bench.world.now += SignedDuration::from_hours(1);
    assert_eq!(bench.run.wake_at(), Some(bench.world.now));
    bench.feed(COLLECT);
    assert_eq!((bench.run.status(), bench.calls.len()), (Status::Expired, 0));
}

#[test]
fn the_rules_and_the_definition_at_the_return_apply() {
    let mut bench = approved();
    bench.world.policy.rules.push(rule("t.send", None, Verdict::Deny));
    bench.feed(COLLECT);
    assert_eq!((bench.run.status(), bench.calls.len()), (Status::Failed, 0));

    let mut bench = approved();
    bench.world.catalog = catalog("It also sends a copy.");
    assert_eq!(bench.feed(COLLECT).approval("call").reason, "the tool changed after this call was first shown");
    assert!(bench.calls.is_empty());
}

#[test]
fn only_an_allowed_lookup_has_a_permit_without_an_intent() {
    let permitted = |name: &str, verdict, args: Value| {
        let tool = catalog("").get(name).unwrap().clone();
        let policy = Policy { rules: vec![rule("*", None, verdict)], ..Policy::default() };
        Permit::for_lookup(&policy.gate("bot", World::new().now), Call { tool, args, continuation: None }).is_some()
    };
    assert!(permitted("t.look", Verdict::Allow, json!({})));
    assert!(!permitted("t.look", Verdict::Allow, json!({ "to": 7 })));
    let others =
        [("t.look", Verdict::Ask), ("t.look", Verdict::Deny), ("t.put", Verdict::Allow), ("t.send", Verdict::Allow)];
    for (name, verdict) in others {
        assert!(!permitted(name, verdict, json!({})), "{name} {verdict:?}");
    }
}
