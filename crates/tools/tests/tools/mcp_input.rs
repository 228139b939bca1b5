//! Tools that ask a person for input.

use sayso_machine::permit::Call;
use sayso_testkit::{Era, McpServer};
use sayso_workflow::tool::{Continuation, InputRound, Outcome, ToolQuestion};
use serde_json::{Value, json};

use crate::bench::{Bench, assert_outcome, both_transports, every_way, stdio};

#[track_caller]
fn round(outcome: Outcome) -> InputRound {
    match outcome {
        Outcome::NeedsInput(round) => round,
        other => panic!("no input was asked for: {other:?}"),
    }
}

fn answer(bench: &Bench, args: &Value, round: &InputRound, answers: Value) -> Outcome {
    let continuation = Continuation { state: round.state.clone(), answers: answers.as_array().unwrap().clone() };
    bench.make(Call { continuation: Some(continuation), ..bench.prepare("mail.confirm", args.clone()) })
}

fn accepted(content: Value) -> Outcome {
    Outcome::done(json!({ "action": "accept", "content": content }))
}

#[test]
fn a_form_becomes_questions_and_their_answers_go_back() {
    let properties = json!({
        "name": { "type": "string", "title": "Name", "description": "in full" },
        "size": { "type": "string", "oneOf": [{ "const": "s", "title": "Small" }, { "const": "l", "title": "Large" }] },
        "gift": { "type": "boolean" },
        "colour": { "type": "string", "enum": ["red", "blue"] },
    });
    let args = json!({ "message": "Your order?", "form": { "type": "object", "properties": properties, "required": ["name"] } });
    every_way(|server, bench| {
        let round = round(bench.call("mail.confirm", args.clone()));
        let shown = round.questions.iter().map(|question| json!([question.text, question.options, question.required]));
        let expected = json!([
            ["Your order?\nName: in full", [], true],
            ["Your order?\nsize", [["Small", "s"], ["Large", "l"]], false],
            ["Your order?\ngift", [["Yes", true], ["No", false]], false],
            ["Your order?\ncolour", [["red", "red"], ["blue", "blue"]], false],
        ]);
        assert_eq!(shown.collect::<Value>(), expected);
        assert_outcome!(answer(bench, &args, &round, json!(["Ann"])), NotSent, "the answers do not fit");
        let outcome = answer(bench, &args, &round, json!(["Ann", "l", false, null]));
        assert_eq!(outcome, accepted(json!({ "name": "Ann", "size": "l", "gift": false })));
        assert_eq!(server.calls().iter().filter(|call| call.responses.is_none()).count(), 1);
    });
}

#[test]
fn a_link_or_an_empty_form_still_needs_a_person() {
    let cases = [
        (
            json!({ "url": "https://example.com/a" }),
            "Go ahead?\nhttps://example.com/a",
            Outcome::done(json!({ "action": "accept" })),
        ),
        (json!({ "form": { "type": "object", "properties": {} } }), "Go ahead?", accepted(json!({}))),
    ];
    every_way(|_, bench| {
        for (args, text, outcome) in &cases {
            let asked = round(bench.call("mail.confirm", args.clone()));
            let options = vec![("Accept".into(), true.into())];
            assert_eq!(
                asked.questions,
                [ToolQuestion { text: text.to_string(), options, schema: json!({ "const": true }), required: true }]
            );
            assert_eq!(&answer(bench, args, &asked, json!([true])), outcome);
            let asked = round(bench.call("mail.confirm", args.clone()));
            assert_eq!(answer(bench, args, &asked, json!([null])), Outcome::done(json!({ "action": "decline" })));
        }
    });
}

#[test]
fn a_round_of_state_alone_is_not_continued_unasked() {
    both_transports(Era::Modern, |server, bench| {
        let args = json!({ "state_only": true });
        let round = round(bench.call("mail.confirm", args.clone()));
        assert_eq!((round.questions.len(), server.calls().len()), (0, 1));
        assert_eq!(answer(bench, &args, &round, json!([])), Outcome::done(json!({})));
    });
}

#[test]
fn a_restart_keeps_a_modern_round_and_loses_a_legacy_one() {
    let after_restart = |server: &McpServer| {
        let round = round(Bench::serving(stdio(server)).call("mail.confirm", json!({})));
        answer(&Bench::serving(stdio(server)), &json!({}), &round, json!([true]))
    };
    assert_eq!(after_restart(&McpServer::start()), accepted(json!({ "ok": true })));
    let legacy = McpServer::in_era(Era::Legacy);
    assert_outcome!(after_restart(&legacy), Lost, "no longer open");
    assert_eq!(legacy.calls().len(), 1);
}

#[test]
fn an_abandoned_legacy_round_is_declined() {
    both_transports(Era::Legacy, |server, bench| {
        let round = round(bench.call("mail.confirm", json!({})));
        bench.toolbox.abandon(&round.state);
        assert_eq!(server.wait_for_answers(1), [json!({ "action": "decline" })]);
        assert_outcome!(answer(bench, &json!({}), &round, json!([true])), Lost, "no longer open");
    });
}

#[test]
fn a_legacy_question_goes_to_the_call_that_asked() {
    both_transports(Era::Legacy, |server, bench| {
        let parked = round(bench.call("mail.confirm", json!({})));
        server.hold("delete_logs");
        let other = bench.start("mail.delete_logs", json!({}));
        server.wait_for_calls(2);
        let asking = bench.start("mail.confirm", json!({}));
        server.wait_for_calls(3);
        assert_eq!(bench.output("mail.slow", json!({ "ms": 50 })), "finished");
        server.release();
        assert_eq!(other.end().outcome, Outcome::done("deleted the logs".into()));
        let second = round(asking.end().outcome);
        assert_eq!(answer(bench, &json!({}), &second, json!([false])), accepted(json!({ "ok": false })));
        assert_eq!(answer(bench, &json!({}), &parked, json!([true])), accepted(json!({ "ok": true })));
    });
}
