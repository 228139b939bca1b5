//! The editor with the real tagger, and no language model.

use std::sync::Arc;

use sayso_config::{Config, Provider};
use sayso_dictation::tighten::{eval, tighten};
use sayso_models::{Cx, Models};

fn tagger_alone() -> Arc<Models> {
    let mut config = Config::default();
    config.model.provider = Provider::None;
    Models::new(&config)
}

#[tokio::test]
async fn speech_comes_out_punctuated_and_without_its_slips_and_commands() {
    let models = tagger_alone();
    for (said, meant) in [
        (
            "When was the Royal Society of Edinburgh begin no sorry founded?",
            "When was the Royal Society of Edinburgh founded?",
        ),
        (
            "so my brother and i have been arguing about bread um no wait scratch that about cheese new paragraph is it really better with age",
            "My brother and I have been arguing about cheese.\n\nIs it really better with age?",
        ),
    ] {
        assert_eq!(tighten(&models, said, "", &Cx::default()).await.text, meant);
    }
}

#[tokio::test]
async fn most_of_some_treacherous_sentences_come_out_exactly() {
    let (models, mut wrong) = (tagger_alone(), Vec::new());
    let rows: Vec<_> = include_str!("tagger.tsv").lines().filter_map(|row| row.split_once('\t')).collect();
    for (said, meant) in &rows {
        let draft = tighten(&models, said, "", &Cx::default()).await.text;
        if draft != *if *meant == "=" { said } else { meant } {
            wrong.push(format!("{said}\n  {draft}"));
        }
    }
    assert!(wrong.len() <= 19, "{} of {}:\n{}", wrong.len(), rows.len(), wrong.join("\n"));
}

#[tokio::test]
async fn dictations_keep_their_facts_and_lose_their_filler() {
    let report = eval::score(&tagger_alone(), include_str!("../../../dictation/eval/dictations.jsonl")).await.unwrap();
    assert!(report.facts_added == 0 && report.facts.right * 100 >= report.facts.of * 99, "{report:#?}");
    assert!(report.dropped.right * 10 >= report.dropped.of * 9, "{report:#?}");
}
