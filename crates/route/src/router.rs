//! Picks the lane: the model's probabilities, narrowed by a rule where one applies.

use std::fmt;

use crate::features::{self, Feature};
use crate::model::Model;
use crate::sentence::Sentence;
use crate::{Lane, rules};

/// How many words an explanation names.
const WORDS_SHOWN: usize = 5;

/// The lane of a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Route {
    /// The likeliest lane.
    pub lane: Lane,
    /// Its probability, from a third to one. It is one where a rule leaves no other lane.
    pub confidence: f32,
}

/// Sorts a sentence into a lane. Of a long text, only the start and the end are read.
///
/// ```
/// use sayso_route::{Lane, route};
///
/// assert_eq!(route("thanks a lot").lane, Lane::Social);
/// assert_eq!(route("how do I undo a commit?").lane, Lane::Answer);
/// assert_eq!(route("hi, can you create a.txt?").lane, Lane::Work);
/// ```
pub fn route(text: &str) -> Route {
    Model::BUILT_IN.route(text)
}

/// Routes a sentence as [`route`] does, and says why.
///
/// ```
/// let why = sayso_route::explain("delete the old logs");
/// assert_eq!(why.route.lane, sayso_route::Lane::Work);
/// assert!(why.to_string().contains("delete"));
/// ```
pub fn explain(text: &str) -> Explanation {
    let sentence = Sentence::new(text);
    let features = features::of(&sentence);
    let probabilities = Model::BUILT_IN.probabilities(&features);
    let (route, rule) = decide(&sentence, probabilities);
    let words = if rule.is_some() { Vec::new() } else { weightiest(&sentence, &features, route.lane, probabilities) };
    Explanation { route, probabilities, rule, words }
}

impl Model<'_> {
    /// [`route`] with these weights.
    pub fn route(self, text: &str) -> Route {
        self.route_sentence(&Sentence::new(text))
    }

    pub(crate) fn route_sentence(self, sentence: &Sentence) -> Route {
        decide(sentence, self.probabilities(&features::of(sentence))).0
    }
}

/// The route, and the reason of the rule that settled it, if one did.
fn decide(sentence: &Sentence, probabilities: [f32; 3]) -> (Route, Option<&'static str>) {
    let rule = rules::find(sentence);
    let allowed = rule.map_or(&Lane::ALL[..], |rule| rule.lanes);
    let chance = |lane: &Lane| probabilities[*lane as usize].max(f32::MIN_POSITIVE);
    let lane = likeliest(allowed.iter().copied(), probabilities);
    let confidence = chance(&lane) / allowed.iter().map(chance).sum::<f32>();
    let settled = allowed.len() == 1 || lane != likeliest(Lane::ALL, probabilities);
    (Route { lane, confidence }, rule.filter(|_| settled).map(|rule| rule.reason))
}

fn likeliest(lanes: impl IntoIterator<Item = Lane>, probabilities: [f32; 3]) -> Lane {
    let by_chance = |a: &Lane, b: &Lane| probabilities[*a as usize].total_cmp(&probabilities[*b as usize]);
    lanes.into_iter().max_by(by_chance).unwrap_or(Lane::Answer)
}

/// The terms that did the most to put `lane` ahead of the runner-up.
fn weightiest(sentence: &Sentence, features: &[Feature], lane: Lane, probabilities: [f32; 3]) -> Vec<(String, f32)> {
    let rival = likeliest(Lane::ALL.into_iter().filter(|other| *other != lane), probabilities);
    let mut words: Vec<_> = sentence.terms.iter().map(|term| (sentence.spelling(term).to_owned(), 0.0)).collect();
    for feature in features {
        if let Some((_, weight)) = words.get_mut(usize::from(feature.term)) {
            let pull = Model::BUILT_IN.pull(feature);
            *weight += pull[lane as usize] - pull[rival as usize];
        }
    }
    words.retain(|(_, weight)| *weight >= 0.05);
    words.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    words.truncate(WORDS_SHOWN);
    words
}

/// Why a sentence took its lane. It displays as three lines: the lane, the model's probabilities, and the rule that
/// fired or the words that weighed most.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// What [`route`] returns for the same sentence.
    pub route: Route,
    probabilities: [f32; 3],
    rule: Option<&'static str>,
    words: Vec<(String, f32)>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [social, answer, work] = self.probabilities.map(|chance| chance * 100.0);
        writeln!(f, "{} ({:.0}%)", self.route.lane, self.route.confidence * 100.0)?;
        writeln!(f, "model: social {social:.0}%, answer {answer:.0}%, work {work:.0}%")?;
        if let Some(rule) = self.rule {
            return write!(f, "rule: {rule}");
        }
        let words: Vec<_> = self.words.iter().map(|(word, weight)| format!("{word:?} {weight:+.1}")).collect();
        write!(f, "words: {}", if words.is_empty() { "none stood out".to_owned() } else { words.join(", ") })
    }
}
