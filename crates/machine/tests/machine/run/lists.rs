//! One approval for the calls of a `for_each`.

use super::*;

fn each(items: &str, args: &str) -> Bench {
    start(&format!(
        "\n- {{ id: each, for_each: '{items}', concurrency: 1, steps: [{{ id: send, tool: t.send, args: {args} }}] }}"
    ))
}

#[test]
fn a_long_list_asks_once_and_its_card_names_the_odd_one_out() {
    let mut bench =
        each("lists.range(1500)", r#"{ to: '${{ item == 700 ? "eve" : "ann" }}', body: 'page ${{ item }}' }"#);
    assert_eq!(bench.approval("each").covers.len(), 1500);
    let card = bench.texts.last().unwrap();
    for part in ["Approve these 1500 calls?", "│ \"eve\"\n", "\"ann\" (1499 times)", "1500 different", "\"page 1499\""]
    {
        assert!(card.contains(part) && card.len() < 1000, "{part} in {card}");
    }
    bench.approve("each").done("each[0].send", 1);
    assert_eq!((bench.called().len(), bench.run.view().approvals.len()), (2, 0));
}

#[test]
fn what_one_list_has_no_room_for_is_another_list() {
    let page = "x".repeat(1000);
    let body = format!(r#"lists.range(1000).map(n, "{page}").join("")"#);
    let steps = format!(
        "\n- {{ id: big, set: '${{{{ {body} }}}}' }}\n- {{ id: each, for_each: 'lists.range(20)', concurrency: 1, steps: [{{ id: send, tool: t.send, args: {{ body: '${{{{ steps.big }}}}' }} }}] }}"
    );
    let (world, by) = (World::new(), owner());
    let workflow = world.check(&format!("name: test\nsteps:{steps}"));
    // Without the harness, which would replay these megabytes after each input.
    let (mut run, _) = Run::start(RunId::new("r1"), world.spec(json!({}), None), workflow, world.env());
    let (mut lists, mut calls) = (Vec::new(), 0);
    while !run.status().is_final() {
        let in_flight = run.calls_in_flight().next();
        let input = match in_flight {
            Some(key) => {
                calls += 1;
                Input::Called { key, outcome: Outcome::done(1.into()) }
            }
            None if run.is_paused() => Input::Rested,
            None => {
                let Approval { id, digest, covers, .. } = run.view().approvals.remove(0);
                lists.push(covers.len());
                let decision = Decision::Approve { args: None };
                Input::Decide { by: by.clone(), approval: id, digest, decision, note: None }
            }
        };
        assert_eq!(run.handle(input, world.env()).refusal, None);
    }
    assert_eq!((lists, calls, run.status()), (vec![17, 3], 20, Status::Succeeded));
}

#[test]
fn a_partly_approved_list_says_which_calls_were_made() {
    let mut bench = each("[\"a\", \"b\", \"c\"]", "{ to: '${{ item }}' }");
    let kept = json!({ "calls": [{ "step": "each[0].send" }, { "step": "each[2].send" }] });
    bench.decide("each", Decision::Approve { args: Some(kept) }).done("each[0].send", 1);
    assert_eq!(bench.texts[2], "Approved 2 of the 3 calls, without (2). Each call that was left out asks by itself.");
    bench.decide("each[1].send", Decision::Deny).done("each[2].send", 1);
    let expected = r#"Run r1 (test) was declined in part.
  ✗ each declined
    2 of its 3 calls succeeded:
    ✓ t.send (to = "a")
    ✓ t.send (to = "c")
    ✗ t.send (to = "b") declined"#;
    assert_eq!(bench.texts.last().unwrap(), expected);
    assert_eq!(bench.step("each").note.unwrap(), "2 of its 3 items succeeded, and `each[1].send` is declined");
}

#[test]
fn the_rest_of_a_list_asks_again_once_its_approver_has_left() {
    let mut bench = each("lists.range(4)", "{ body: '${{ item }}' }");
    let Approval { id, digest, .. } = bench.approval("each");
    let by = Principal::new("bo", sayso_policy::principal::Role::Approver).person().unwrap();
    bench.feed(Input::Decide { by, approval: id, digest, decision: Decision::Approve { args: None }, note: None });
    bench.world.policy.departed.insert("bo".into(), 1);
    bench.done("each[0].send", 1);
    assert_eq!(bench.approval("each").steps(), ["each[1].send", "each[2].send", "each[3].send"]);
    assert_eq!(bench.called().len(), 1);
    bench.approve("each").done("each[1].send", 1).done("each[2].send", 1).done("each[3].send", 1);
    assert_eq!(bench.status(), Status::Succeeded);
}
