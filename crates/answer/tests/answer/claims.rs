//! The filter of unbacked claims.

use proptest::prelude::*;
use sayso_answer::claims::{Facts, Filter, Ran, eval, filter};

fn facts(ran: &[(&str, bool)]) -> Facts {
    Facts { ran: ran.iter().map(|&(tool, succeeded)| Ran { tool: tool.into(), succeeded }).collect() }
}

/// Prints counts only, so that nobody tunes on these by accident.
#[test]
fn the_held_out_sentences_stay_within_bounds() {
    let report = eval::score(include_str!("../../eval/claims-held-out.jsonl")).unwrap();
    println!("{report}");
    assert!(report.misses.len() * 100 <= report.claims * 8, "{report}");
    assert!(report.false_alarms.len() * 100 <= report.others * 4, "{report}");
}

#[test]
fn only_the_claim_is_taken_out() {
    for (reply, shown) in [
        ("Done, posted.", ""),
        ("The approval gate is now off. Anything else?", "Anything else?"),
        ("It is 4.5 km. I've emailed you a map. Enjoy!", "It is 4.5 km. Enjoy!"),
        ("One.\n\nI've sent it. Two.", "One.\n\nTwo."),
        ("I've sent it. You should see it shortly.", ""),
        ("I've deleted these files:\n- a.txt\n- b.txt\n\nThat frees 2 MB.", "That frees 2 MB."),
        ("```sh\necho Done. I've sent it.\n```\nI've run it for you.", "```sh\necho Done. I've sent it.\n```"),
        ("Here's a draft:\nI've paid the invoice.\nI've sent it to Bo.", "Here's a draft:\nI've paid the invoice."),
        ("好的。邮件已发送。再见。", "好的。再见。"),
    ] {
        assert_eq!(filter(reply, &Facts::default()), (shown.into(), true));
    }
}

#[test]
fn a_claim_is_backed_only_by_a_call_of_its_kind_that_succeeded() {
    let corrected = |ran: &[(&str, bool)]| filter("I've sent the email.", &facts(ran)).1;
    assert!(!corrected(&[("mail.sendMessage", true)]));
    assert!(corrected(&[("mail.send", false)]));
    assert!(corrected(&[("mail.send", true), ("mail.send", false)]));
    assert!(corrected(&[("mail.list_sent", true)]));
    assert!(corrected(&[("files.write", true)]));
}

#[test]
fn a_sentence_is_held_until_it_ends_and_code_is_not_held() {
    let mut filter = Filter::new(Facts::default());
    assert_eq!(filter.push("Use ls"), "");
    assert_eq!(filter.push(". Like"), "Use ls.");
    assert_eq!(filter.push(" so:\n```\nls -"), " Like so:\n```\nls -");
    assert_eq!(filter.push("l\n```\nI have"), "l\n```");
    assert_eq!(filter.push(" run it"), "");
    assert_eq!(filter.finish(), "");
    assert!(filter.corrected());
}

fn replies() -> impl Strategy<Value = String> {
    let parts =
        vec!["I've sent it", "Done", "i", "was", "Paris", ". ", "? ", "\n", "```", "\"", "- ", "1. ", "。", " ", ":"];
    let part = prop_oneof![4 => prop::sample::select(parts).prop_map(String::from), 1 => ".{0,6}"];
    prop::collection::vec(part, 0..16).prop_map(|parts| parts.concat())
}

proptest! {
    #[test]
    fn what_is_streamed_is_the_final_text_however_it_is_cut(reply in replies(), size in 1..8usize) {
        let mut streaming = Filter::new(Facts::default());
        let mut streamed = String::new();
        for piece in reply.chars().collect::<Vec<_>>().chunks(size) {
            streamed.push_str(streaming.push(&piece.iter().collect::<String>()));
        }
        streamed.push_str(streaming.finish());
        prop_assert_eq!((streamed, streaming.corrected()), filter(&reply, &Facts::default()));
    }

    #[test]
    fn a_reply_without_claims_is_unchanged(reply in replies()) {
        let (shown, corrected) = filter(&reply, &Facts::default());
        prop_assert!(corrected || shown.trim() == reply.trim());
    }
}
