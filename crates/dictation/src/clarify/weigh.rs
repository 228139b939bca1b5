//! Settles each hole from the look-ups or the model, and chooses which of the rest are worth a question.

use sayso_models::{Cx, ModelKind, ModelRole, Models};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::candidates::{self, Entry};
use super::{Fact, MODEL, research};
use crate::clarify::holes::{Hole, Knower};
use crate::clarify::{LEAVE, MOST_QUESTIONS, hosted};

/// With no model, a candidate must hold this share of the search words to fill a hole unasked.
const LEAST_FIT: f32 = 0.6;
/// One that comes this close to the best is still in the running.
const NEAR_TIE: f32 = 0.81;
const MOST_OPTIONS: usize = 3;
/// Bounds the calls that one text can cause.
const MOST_LOOKED_UP: usize = 8;

/// One tool's outputs, one for each query. A call that failed left a null.
#[derive(Deserialize)]
pub(super) struct Found {
    tool: String,
    outputs: Vec<Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Weighed {
    pub gaps: Vec<Gap>,
    pub questions: Vec<Question>,
    pub notes: Vec<String>,
    /// What to search for next.
    #[serde(default)]
    pub queries: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gap {
    pub hole: Hole,
    pub fact: Option<Fact>,
    /// Best first.
    pub candidates: Vec<Fact>,
    /// The entries that the model picked, and then rejected.
    #[serde(default)]
    ruled_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub question: String,
    options: Vec<String>,
}

impl Gap {
    /// First the model's words and the person's, and then the model's rewording and its guess. What only the person knows is sent to no tool.
    fn searches(&self, is_a_retry: bool) -> Vec<&str> {
        let Hole { query, searches, kind, .. } = &self.hole;
        match (searches.split_first(), is_a_retry) {
            _ if *kind == Knower::Personal || self.fact.is_some() => Vec::new(),
            (Some((first, _)), false) => vec![first, query],
            (Some((_, later)), true) => later.iter().map(String::as_str).collect(),
            (None, false) => vec![query],
            (None, true) => Vec::new(),
        }
    }
}

impl Weighed {
    /// Before any search.
    pub fn of(holes: Vec<Hole>) -> Self {
        let gaps =
            holes.into_iter().map(|hole| Gap { hole, fact: None, candidates: Vec::new(), ruled_out: Vec::new() });
        Self { gaps: gaps.collect(), ..Self::default() }.with_queries(false)
    }

    /// Each once.
    fn with_queries(mut self, is_a_retry: bool) -> Self {
        let made = std::mem::take(&mut self.queries);
        for query in self.gaps.iter().flat_map(|gap| gap.searches(is_a_retry)).map(String::from) {
            if self.queries.len() < MOST_LOOKED_UP && !self.queries.contains(&query) && !made.contains(&query) {
                self.queries.push(query);
            }
        }
        self
    }

    /// Takes in what the tools have found for [`Self::queries`].
    pub async fn weigh(mut self, models: &Models, found: &[Found], is_a_retry: bool, guess: bool, cx: &Cx) -> Self {
        for gap in &mut self.gaps {
            let places: Vec<_> = gap
                .searches(is_a_retry)
                .iter()
                .filter_map(|own| self.queries.iter().position(|it| it == own))
                .collect();
            let outputs = places
                .iter()
                .flat_map(|at| found.iter().filter_map(|it| Some((it.tool.as_str(), it.outputs.get(*at)?))));
            let outputs: Vec<_> = outputs.filter(|(_, output)| !output.is_null()).collect();
            if !places.is_empty() {
                settle(models, gap, &outputs, cx).await;
            }
            if gap.fact.is_none() && gap.hole.kind == Knower::Fact && (is_a_retry || !outputs.is_empty()) {
                recall(models, gap, &outputs, guess && is_a_retry, cx).await;
            }
            if gap.fact.is_none() && !is_a_retry && !outputs.is_empty() && !gap.hole.searches.is_empty() {
                let reworded = research::reworded(models, &gap.hole, cx).await;
                gap.hole.searches.splice(1..1, reworded);
            }
        }
        let failed = found.iter().filter(|it| it.outputs.iter().any(Value::is_null));
        self.notes.extend(failed.map(|it| format!("The look-up {} gave no answer.", it.tool)));
        self.questions = questions(&self.gaps);
        self.with_queries(true)
    }
}

async fn settle(models: &Models, gap: &mut Gap, outputs: &[(&str, &Value)], cx: &Cx) {
    // What several searches rank high comes first.
    let mut entries: Vec<_> =
        outputs.iter().flat_map(|(tool, it)| candidates::read(tool, it).into_iter().enumerate()).collect();
    let mut ranks = std::collections::HashMap::new();
    entries.iter().for_each(|(place, it)| *ranks.entry(it.name.clone()).or_insert(0) += 1000 / (place + 2));
    entries.sort_by_key(|(_, it)| std::cmp::Reverse(ranks[&it.name]));
    let mut seen: std::collections::HashSet<_> = gap.ruled_out.iter().cloned().collect();
    let mut entries: Vec<_> = entries.into_iter().map(|it| it.1).filter(|it| seen.insert(it.name.clone())).collect();
    let Gap { hole, .. } = &*gap;
    let fact = |entry: &Entry, value: &str, verified| Fact {
        about: hole.about.clone(),
        value: value.into(),
        source: entry.tool.clone(),
        verified,
        entry: Some(entry.name.clone()),
        url: entry.url.clone(),
    };
    // The names of entries answer only a question about a name.
    let is_a_candidate = |entry: &&Entry| hole.wanted == "name" && !candidates::names(hole.described(), entry);
    let mut rejected = None;
    let (settled, closest): (_, Vec<_>) = if models.kind(ModelRole::Clarifier) == ModelKind::None {
        entries.sort_by(|a, b| b.fit(&hole.query).total_cmp(&a.fit(&hole.query)));
        let ranked = entries.iter().filter(is_a_candidate).map(|it| (it, it.fit(&hole.query)));
        let best = ranked.clone().next().map_or(0.0, |it| it.1);
        let closest: Vec<_> =
            ranked.filter(|it| it.1 > 0.0 && (best < LEAST_FIT || it.1 >= best * NEAR_TIE)).map(|it| it.0).collect();
        (
            closest.first().filter(|_| best >= LEAST_FIT && closest.len() == 1).map(|it| fact(it, it.value(), true)),
            closest,
        )
    } else {
        let pick = research::read(models, hole, &entries, cx).await;
        rejected = pick.as_ref().map(|it| it.entry.name.clone());
        let is_plausible = pick.as_ref().is_none_or(|it| it.is_plausible);
        let closest = pick.iter().map(|it| it.entry).chain(&entries).filter(|it| is_plausible && is_a_candidate(it));
        let closest = closest.collect();
        (pick.and_then(|it| Some(fact(it.entry, &it.value?, true))), closest)
    };
    let closest: Vec<_> = closest.into_iter().map(|it| fact(it, it.value(), false)).collect();
    for candidate in closest {
        if gap.candidates.len() < MOST_OPTIONS && gap.candidates.iter().all(|it| it.value != candidate.value) {
            gap.candidates.push(candidate);
        }
    }
    gap.ruled_out.extend(rejected);
    gap.fact = settled;
}

/// A hosted model may know it, or find it in output that has no entries.
async fn recall(models: &Models, gap: &mut Gap, outputs: &[(&str, &Value)], guess: bool, cx: &Cx) {
    let Some(value) = hosted::recall(models, &gap.hole, outputs, cx).await else { return };
    let tool = outputs.iter().find(|(_, output)| candidates::confirms(output, &value, &gap.hole.query));
    let (about, source) = (gap.hole.about.clone(), tool.map_or(MODEL, |it| it.0).into());
    gap.fact =
        (guess || tool.is_some()).then(|| Fact { about, value, source, verified: tool.is_some(), ..Fact::default() });
}

/// The questions that remove the most doubt. An answer fills every hole that has the same question, and a hole with
/// no candidates leaves more open than one with a few.
fn questions(gaps: &[Gap]) -> Vec<Question> {
    let mut worth: Vec<(f32, Question)> = Vec::new();
    for gap in gaps.iter().filter(|gap| gap.fact.is_none()) {
        let (question, count) = (gap.hole.question(), gap.candidates.len() as f32);
        let doubt = if gap.candidates.is_empty() { 1.0 } else { count / (count + 1.0) };
        match worth.iter_mut().find(|(_, it)| it.question == question) {
            Some((sum, _)) => *sum += doubt,
            None => {
                let options = gap.candidates.iter().map(|it| it.value.clone()).chain([LEAVE.into()]).collect();
                worth.push((doubt, Question { question, options }));
            }
        }
    }
    worth.sort_by(|a, b| b.0.total_cmp(&a.0));
    worth.into_iter().take(MOST_QUESTIONS).map(|(_, question)| question).collect()
}
