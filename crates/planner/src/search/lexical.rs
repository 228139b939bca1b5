//! BM25 over a tool's name, description and arguments, each field with its own weight and length.

use std::collections::HashMap;
use std::sync::Arc;

use sayso_workflow::tool::Tool;

use super::document;
use super::query::Query;

const FIELD_WEIGHTS: [f32; 3] = [2.0, 1.0, 0.4];
const SATURATION: f32 = 1.5;
const LENGTH_BIAS: f32 = 0.6;

pub(super) struct Lexical {
    tools: usize,
    /// For each stem, the tools that have it and what it adds to their score.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Lexical {
    pub fn new(tools: &[Arc<Tool>]) -> Self {
        let documents: Vec<[Vec<String>; 3]> =
            tools.iter().map(|tool| document::fields(tool).map(|field| sayso_text::stems(&field))).collect();
        let count = tools.len() as f32;
        let usual = [0, 1, 2].map(|field| documents.iter().map(|each| each[field].len() as f32).sum::<f32>() / count);

        let mut postings: HashMap<String, Vec<(usize, f32)>> = HashMap::new();
        for (tool, fields) in documents.into_iter().enumerate() {
            let mut frequencies: HashMap<String, f32> = HashMap::new();
            for ((stems, weight), usual) in fields.into_iter().zip(FIELD_WEIGHTS).zip(usual) {
                let each = weight / (1.0 - LENGTH_BIAS + LENGTH_BIAS * stems.len() as f32 / usual);
                for stem in stems {
                    *frequencies.entry(stem).or_default() += each;
                }
            }
            for (stem, frequency) in frequencies {
                postings.entry(stem).or_default().push((tool, frequency / (frequency + SATURATION)));
            }
        }
        let rarity = |holders: f32| (1.0 + (count - holders + 0.5) / (holders + 0.5)).ln();
        for holders in postings.values_mut() {
            let rarity = rarity(holders.len() as f32) / rarity(1.0);
            holders.iter_mut().for_each(|(_, score)| *score *= rarity);
        }
        Self { tools: tools.len(), postings }
    }

    /// Each tool's score. A word adds less than 1, whatever the size of the catalog.
    pub fn scores(&self, query: &Query) -> Vec<f32> {
        let mut scores = vec![0.0; self.tools];
        for forms in &query.words {
            // A word counts once, by its best form, so that a list of synonyms in a description earns nothing.
            let mut best: HashMap<usize, f32> = HashMap::new();
            for (stem, weight) in forms {
                for (tool, score) in self.postings.get(stem).into_iter().flatten() {
                    let best = best.entry(*tool).or_default();
                    *best = best.max(weight * score);
                }
            }
            best.into_iter().for_each(|(tool, score)| scores[tool] += score);
        }
        scores
    }
}
