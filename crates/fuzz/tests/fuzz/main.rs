//! Holds each parser to its property on its seeds, and on seeds that are cut up and mixed from a fixed random seed.
#![cfg(test)]

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, TestRunner};
use sayso_fuzz::{TARGETS, Target};

/// With a bar between them.
const ODDITIES: &str = "| |\n|\r|\t|\0|\"|'|`|“|”|é|İ|😀|\u{202e}|\u{a0}|\u{85}|：|１|-|:|,|.|{|[|\\|${{|}}| 0 | 255 |\
    4294967295|99999999999999999999|1e308";

fn holds(target: &Target) {
    let (seeds, oddities) = (target.seeds(), ODDITIES.split('|').collect::<Vec<_>>());
    seeds.iter().for_each(|seed| target.check(seed.as_bytes()));
    let seed = || (select(seeds.clone()), any::<Index>());
    let mixed = (seed(), select(oddities), seed(), 0..3).prop_map(|((first, end), odd, (second, start), way)| {
        let pieces = |text: &str| text.split_inclusive(|c| way > 0 || c == ' ').map(String::from).collect::<Vec<_>>();
        let (first, second) = (pieces(&first), pieces(&second));
        let (head, own_tail) = first.split_at(end.index(first.len() + 1));
        let tail = if way == 1 { own_tail } else { &second[start.index(second.len() + 1)..] };
        [head.concat(), odd.into(), tail.concat()].concat()
    });
    let config = Config { cases: target.cases, failure_persistence: None, max_shrink_iters: 100, ..Config::default() };
    let outcome = TestRunner::new(config).run(&mixed, |text| {
        target.check(text.as_bytes());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn every_parser_keeps_its_property() {
    let broken: Vec<_> = TARGETS.iter().filter(|it| std::panic::catch_unwind(|| holds(it)).is_err()).collect();
    assert_eq!(broken.iter().map(|it| it.name).collect::<Vec<_>>(), [""; 0]);
}
