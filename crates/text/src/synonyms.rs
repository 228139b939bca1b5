//! Words that mean much the same.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::stem;

/// Each line holds words that people use for one thing.
const SYNONYMS: &str = include_str!("synonyms.txt");

static RELATED: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut related: HashMap<String, Vec<String>> = HashMap::new();
    for line in SYNONYMS.lines() {
        let stems: Vec<String> = line.split(' ').map(stem).collect();
        for word in &stems {
            related.entry(word.clone()).or_default().extend(stems.iter().filter(|other| *other != word).cloned());
        }
    }
    related
});

/// The stems that mean much the same as `stem`.
pub fn related(stem: &str) -> &'static [String] {
    RELATED.get(stem).map_or(&[], Vec::as_slice)
}
