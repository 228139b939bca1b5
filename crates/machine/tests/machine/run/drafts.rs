//! The `tighten` step, and what reaches an approval from it.

use sayso_machine::draft::{Draft, Op};
use sayso_machine::prompt::Decision;
use sayso_machine::run::{Effect, Input, Spent};
use sayso_workflow::Job;
use serde_json::{Value, json};

use super::{Bench, start};

const DRAFT: &str = "\n  - { id: draft, tighten: 'Um, book, book Ann.', instructions: Be brief }";

/// Ends the one model step that has started, and returns its input.
fn tighten(bench: &mut Bench) -> Value {
    let Some(Effect::Think { key, job: Job::Tighten, input, .. }) = bench.others.pop() else { panic!("no tighten") };
    let output = json!({ "text": "Book Ann.", "dictated": input["text"], "notes": ["One rule\nwas not applied."] });
    bench.feed(Input::Thought { key, result: Ok(output), spent: Spent::default() });
    input
}

#[test]
fn the_approval_holds_the_draft_against_the_dictation_and_again_after_an_edit() {
    let send = "\n  - { id: send, tool: t.send, args: { to: bo, body: '${{ steps.draft.text }}' } }";
    let mut bench = start(&format!("{DRAFT}{send}"));
    assert_eq!(tighten(&mut bench), json!({ "text": "Um, book, book Ann.", "instructions": "Be brief" }));
    let card = bench.texts.last().unwrap();
    assert!(card.contains("/changes") && !card.contains("Um, "), "{card}");
    assert!(card.contains("\nNote: One rule\\nwas not applied.\n"), "{card}");

    bench.decide("send", Decision::Revise { args: json!({ "to": "bo", "body": "Book Cy." }) });
    let drafts = bench.approval("send").drafts;
    assert_eq!(drafts, [Draft::compare("body", "Um, book, book Ann.", "Book Cy.")]);
    assert!(drafts[0].marked().ends_with("Ann.-] {+Cy.+}"), "{}", drafts[0].marked());
}

#[test]
fn notes_follow_the_text_through_other_steps_and_go_nowhere_else() {
    let rest = "
  - { id: pick, if: 'true', then: [{ id: inner, set: 'Brief: ${{ steps.draft.text }}' }] }
  - { id: each, for_each: '[steps.pick]', steps: [{ id: send, tool: t.send, args: { body: '${{ item }}' } }] }
  - { id: other, needs: [draft], tool: t.send, args: { body: Hello } }";
    let mut bench = start(&format!("{DRAFT}{rest}"));
    tighten(&mut bench);
    let approvals = bench.run.view().approvals;
    let mut shown: Vec<_> = approvals.iter().map(|it| (it.step == "other", it.notes.len(), it.drafts.len())).collect();
    shown.sort_unstable();
    assert_eq!(shown, [(false, 1, 1), (true, 0, 0)]);
}

proptest::proptest! {
    #[test]
    fn the_pieces_that_were_not_cut_are_the_argument(old in "[abAé,. \n]{0,40}", new in "[abAé,. \n]{0,40}") {
        let pieces = Draft::compare("body", &old, &new).changes.into_iter().filter(|it| it.op != Op::Cut);
        assert_eq!(pieces.map(|it| it.text).collect::<String>(), new);
    }
}
