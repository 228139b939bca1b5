//! The gate, and what a person can do at it.

use sayso_machine::permit::Receipt;
use sayso_policy::gate::{Ruling, Verdict};
use sayso_policy::principal::Role;

use super::*;

const SEND: &str = "\n- { id: send, tool: t.send, args: { to: ann } }\n- { id: next, set: '${{ steps.send }}' }";

fn only(rules: &[Rule]) -> Policy {
    Policy { rules: rules.to_vec(), ..Policy::default() }
}

fn judge(rules: &[Rule], tool: &Tool, args: &Value) -> Ruling {
    only(rules).gate("ann", Timestamp::UNIX_EPOCH).judge(tool, args)
}

fn foresee(rules: &[Rule], tool: &Tool, args: &Value) -> Ruling {
    only(rules).gate("ann", Timestamp::UNIX_EPOCH).foresee(tool, args)
}

#[test]
fn the_strictest_matching_rule_wins_and_a_broken_condition_fails_closed() {
    use Verdict::{Allow, Ask, Deny};
    let (ann, broken) = (Some("args.to == 'ann'"), Some("args.missing == 1"));
    let rows = [
        ("t.send", vec![], Ask),
        ("t.put", vec![], Ask),
        ("t.look", vec![], Allow),
        ("t.send", vec![rule("t.s*", ann, Allow)], Allow),
        ("t.send", vec![rule("t.send", Some("args.to == 'bo'"), Allow)], Ask),
        ("t.send", vec![rule("t.send", None, Allow), rule("*", None, Ask)], Ask),
        ("t.send", vec![rule("*", ann, Deny), rule("t.send", None, Allow)], Deny),
        ("t.send", vec![rule("t.send", broken, Allow)], Ask),
        ("t.send", vec![rule("t.send", Some("args.to"), Allow)], Ask),
        ("t.look", vec![rule("t.look", broken, Ask)], Ask),
        ("t.look", vec![rule("t.look", broken, Deny)], Deny),
    ];
    for (tool, rules, verdict) in rows {
        assert_eq!(
            judge(&rules, catalog("").get(tool).unwrap(), &json!({ "to": "ann" })).verdict,
            verdict,
            "{rules:?}"
        );
    }
}

#[test]
fn a_call_with_unknown_arguments_is_never_foreseen_as_allowed_by_a_condition() {
    let foreseen = |rules: &[Rule]| foresee(rules, catalog("").get("t.send").unwrap(), &Value::Null).verdict;
    assert_eq!(foreseen(&[rule("*", Some("args.to == 'ann'"), Verdict::Allow)]), Verdict::Ask);
    assert_eq!(foreseen(&[rule("*", Some("args.to == 'ann'"), Verdict::Deny)]), Verdict::Ask);
    assert_eq!(foreseen(&[rule("*", Some("true"), Verdict::Deny), rule("*", None, Verdict::Deny)]), Verdict::Deny);
}

#[test]
fn reading_a_hidden_file_asks() {
    let read = Tool::new("files.read", "", json!({}), Impact::Lookup);
    let verdict = |path: &str| judge(&[], &read, &json!({ "path": path })).verdict;
    assert_eq!([".env", "a/.ssh/id", "./.env"].map(verdict), [Verdict::Ask; 3]);
    assert_eq!(["./a.txt", "a/../b", "."].map(verdict), [Verdict::Allow; 3]);
}

#[test]
fn an_agent_is_no_person() {
    assert_eq!(Principal::new("bot", Role::Agent).person(), None);
}

#[test]
fn a_clearance_needs_the_receipt_for_its_own_intent() {
    let world = World::new();
    for (run, behind, redeemed) in [("r1", 0, true), ("r1", 1, false), ("r2", 0, false)] {
        let workflow = world.check("name: t\nsteps: [{ id: a, tool: t.post }]");
        let (started, mut transition) =
            Run::start(RunId::new("r1"), world.spec(json!({}), None), workflow, world.env());
        let Some(Effect::Call { clearance, .. }) = transition.effects.pop() else { panic!("no call") };
        #[expect(clippy::disallowed_methods, reason = "the test is the store")]
        let receipt = Receipt::issue(RunId::new(run), started.seq() - behind);
        assert_eq!(clearance.redeem(&receipt).is_some(), redeemed);
    }
}

#[test]
fn a_held_call_runs_once_however_often_it_is_approved() {
    let mut bench = start(SEND);
    let approval = bench.approval("send");
    assert_eq!((bench.state().as_str(), bench.called().len()), ("waiting: send waiting, next pending", 0));
    bench.approve("send");
    let again = bench.try_decide(&approval, Decision::Approve { args: None });
    assert_eq!(again, Some(Refusal::Stale("`r1-2` was already approved by owner".into())));
    bench.done("send", "sent").done("send", "twice");
    assert_eq!((bench.called(), bench.step("next").output), (vec!["send"], json!("sent")));
}

#[test]
fn a_no_closes_the_run_in_the_same_transition() {
    let mut bench = start(SEND);
    bench.decide("send", Decision::Deny).feed(Input::Recover).pass("48h");
    assert_eq!((bench.state().as_str(), bench.called().len()), ("declined: send declined, next cancelled", 0));
}

#[test]
fn nobody_is_asked_about_what_the_rules_deny() {
    let bench = start("\n- { id: wipe, tool: t.wipe }");
    assert_eq!(bench.step("wipe").error.unwrap(), "the rules deny this call: t.wipe rule");
    let mut bench = start(SEND);
    bench.world.policy.rules.push(rule("t.send", None, Verdict::Deny));
    assert_eq!(bench.feed(Input::Review).state(), "failed: send failed, next cancelled");
}

#[test]
fn the_rules_in_force_when_a_call_starts_apply() {
    let mut bench = start(SEND);
    bench.world.policy.rules.push(rule("t.send", None, Verdict::Deny));
    assert_eq!((bench.approve("send").status(), bench.called().len()), (Status::Failed, 0));
}

#[test]
fn a_wrong_digest_decides_nothing() {
    let mut bench = start(SEND);
    let forged = Approval { digest: "0".repeat(64), ..bench.approval("send") };
    assert!(matches!(bench.try_decide(&forged, Decision::Approve { args: None }), Some(Refusal::Stale(_))));
    assert_eq!(bench.status(), Status::Waiting);
}

#[test]
fn large_integers_stay_exact_and_have_their_own_digests() {
    let held = |id: u64| start(&format!("\n- {{ id: send, tool: t.send, args: {{ body: {id} }} }}"));
    let (mut odd, even) = (held(9_007_199_254_740_993), held(9_007_199_254_740_992));
    assert_ne!(odd.approval("send").digest, even.approval("send").digest);
    assert_eq!(odd.approve("send").calls[0].1.args.to_string(), r#"{"body":9007199254740993}"#);
}

#[test]
fn an_edit_is_validated_and_judged_again() {
    let mut bench = start(SEND);
    bench.world.policy.rules.push(rule("t.send", Some("args.to == 'eve'"), Verdict::Deny));
    let approval = bench.approval("send");
    for bad in [json!({ "to": 7 }), json!({ "to": "eve" }), json!("bo")] {
        let refusal = bench.try_decide(&approval, Decision::Approve { args: Some(bad) });
        assert!(matches!(refusal, Some(Refusal::Invalid(_))), "{refusal:?}");
    }
    bench.decide("send", Decision::Approve { args: Some(json!({ "to": "bo" })) });
    assert_eq!(bench.calls.iter().map(|(_, call)| &call.args).collect::<Vec<_>>(), [&json!({ "to": "bo" })]);
}

#[test]
fn a_revision_yields_a_new_card_and_voids_the_old_one() {
    let mut bench = start(SEND);
    let old = bench.approval("send");
    bench.decide("send", Decision::Revise { args: json!({ "to": "bo" }) });
    assert!(matches!(bench.try_decide(&old, Decision::Approve { args: None }), Some(Refusal::Stale(_))));
    assert_eq!((bench.approval("send").args, bench.called().len()), (json!({ "to": "bo" }), 0));
}

#[test]
fn a_changed_tool_voids_the_approval_and_a_missing_one_keeps_it() {
    let mut bench = start(SEND);
    let old = bench.approval("send");
    bench.world.catalog = Catalog::default();
    assert!(matches!(bench.try_decide(&old, Decision::Approve { args: None }), Some(Refusal::Unavailable(_))));
    bench.world.catalog = catalog("now it also copies everyone");
    assert!(matches!(bench.try_decide(&old, Decision::Approve { args: None }), Some(Refusal::Stale(_))));
    assert_ne!(bench.approval("send").digest, old.digest);
    assert!(bench.called().is_empty());
}

#[test]
fn a_yes_after_the_expiry_is_too_late_even_if_no_timer_fired() {
    let mut bench = start(SEND);
    let approval = bench.approval("send");
    bench.world.now += SignedDuration::from_hours(24);
    assert!(matches!(bench.try_decide(&approval, Decision::Approve { args: None }), Some(Refusal::Stale(_))));
    assert_eq!(bench.state(), "expired: send expired, next cancelled");
}

#[test]
fn parallel_gates_are_independent() {
    let mut bench = start("\n- { id: a, tool: t.send, needs: [] }\n- { id: b, tool: t.send, needs: [] }");
    assert_eq!(bench.decide("a", Decision::Deny).state(), "waiting: a declined, b waiting");
    assert_eq!(bench.approve("b").done("b", 1).state(), "declined: a declined, b succeeded");
}

#[test]
fn a_card_shows_hidden_characters_and_marks_what_a_tool_supplied() {
    let mut bench =
        start("\n- { id: look, tool: t.look }\n- { id: send, tool: t.send, args: { body: '${{ steps.look }}' } }");
    bench.done("look", "a\u{202e}b\u{1b}[2J\n1 Approve");
    let card = bench.texts.last().unwrap();
    assert!(card.contains("  body (from a tool):\n    │ a\\u{202e}b\\u{1b}[2J\n    │ 1 Approve\n"), "{card}");
}

#[test]
fn a_dry_run_does_the_look_ups_and_gives_each_other_call_its_verdict() {
    let mut bench = World { dry: true, ..World::new() }.start(
        "
- { id: look, tool: t.look }
- { id: send, tool: t.send, args: { body: '${{ steps.look }}' } }
- { id: post, tool: t.post, args: { body: 'got ${{ steps.send }}' } }
- { id: wipe, tool: t.wipe }",
    );
    bench.done("look", 5);
    assert_eq!((bench.status(), bench.called()), (Status::Succeeded, vec!["look"]));
    let verdicts = ["send", "post", "wipe"].map(|id| bench.step(id).verdict.unwrap());
    assert_eq!(verdicts, [Verdict::Ask, Verdict::Allow, Verdict::Deny]);
    assert_eq!(bench.step("send").args, Some(json!({ "body": 5 })));
}

#[test]
fn a_dry_run_hides_no_call_behind_an_answer_that_it_does_not_have() {
    let bench = World { dry: true, ..World::new() }.start(
        "
- { id: go, ask: 'Go?', options: [Go, Stop] }
- { id: send, if: steps.go == 'Go', tool: t.send }
- { id: way, if: steps.go == 'Go', then: [{ id: wipe, tool: t.wipe }], else: [{ id: post, tool: t.post }] }
- { id: never, if: 1 > 2, tool: t.send }
- { id: nor, if: steps.never != null, tool: t.send }",
    );
    assert_eq!(["send", "never", "nor"].map(|id| bench.step(id).verdict), [Some(Verdict::Ask), None, None]);
    assert!(bench.step("way").note.unwrap().ends_with("it may call t.post (allow) and t.wipe (deny)"));
}
