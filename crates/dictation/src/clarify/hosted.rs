//! What is asked of a hosted model. Each call is one forced tool, and if it fails the code's own reading stands.
//!
//! The embedded model is asked none of it: it cannot tell when it does not know.

use sayso_models::prompting::{enclose, report};
use sayso_models::{Cx, ModelKind, ModelRole, Models};
use sayso_text::show;
use serde::Deserialize;
use serde_json::{Value, json};

use super::holes::{Hole, Knower};

const ROLE: ModelRole = ModelRole::Clarifier;
pub(super) fn is_hosted(models: &Models) -> bool {
    models.kind(ROLE) == ModelKind::Hosted
}

/// The holes that the model sees in `text` beside those `known`. One whose words are not in the text is dropped.
pub(super) async fn holes(models: &Models, text: &str, known: &[Hole], cx: &Cx) -> Vec<Hole> {
    #[derive(Deserialize)]
    struct Report {
        ask: bool,
        #[serde(default)]
        gaps: Vec<Gap>,
    }
    #[derive(Deserialize)]
    struct Gap {
        words: String,
        kind: Knower,
    }
    if !is_hosted(models) || text.trim().is_empty() {
        return Vec::new();
    }
    let task = "Decide whether the text points at a particular thing that it fails to name, so that a reader could not \
        tell which is meant. Rambling, brevity and open questions are no gaps. Most texts have none. Do not answer the text.";
    let gap = json!({
        "words": { "type": "string", "description": "The words that stand for the thing, copied exactly" },
        "kind": { "type": "string", "enum": ["fact", "personal"], "description": "fact: it can be looked up; personal: only the speaker knows" },
    });
    let gap = json!({ "type": "object", "properties": gap, "required": ["words", "kind"] });
    let fields = json!({ "ask": { "type": "boolean" }, "gaps": { "type": "array", "items": gap } });
    let found = report::<Report>(models, task, enclose("text", text), fields, cx).await;
    let place = |Gap { words, kind }| {
        let words = words.trim().trim_end_matches(['.', ',']);
        let start = text.find(words).filter(|_| !words.is_empty())?;
        let end = start + words.len();
        let is_known = |hole: &Hole| hole.about.contains(words) || (start <= hole.span.end && hole.span.start <= end);
        (!known.iter().any(is_known)).then(|| Hole { kind, ..Hole::beside(words, "name", end..end) })
    };
    found.into_iter().filter(|report| report.ask).flat_map(|report| report.gaps).filter_map(place).collect()
}

/// What the model takes the value of a hole to be, from the look-ups' `outputs` or its own memory.
pub(super) async fn recall(models: &Models, hole: &Hole, outputs: &[(&str, &Value)], cx: &Cx) -> Option<String> {
    #[derive(Deserialize)]
    struct Report {
        sure: bool,
        value: String,
    }
    if !is_hosted(models) {
        return None;
    }
    let task = format!(
        "Give the {} that the description asks for, and nothing else. Prefer what the look-ups say. You are sure only \
         if exactly one answer fits.",
        hole.wanted
    );
    let found = outputs.iter().map(|(_, output)| enclose("lookup", &show::clip(&show::readable(output), 6000)));
    let material: Vec<_> = found.chain([enclose("description", &format!("{} ({})", hole.about, hole.query))]).collect();
    let fields = json!({ "sure": { "type": "boolean" }, "value": { "type": "string" } });
    let report: Report = report(models, &task, material.join("\n"), fields, cx).await.ok()?;
    Some(show::line(report.value.trim())).filter(|value| report.sure && (1..=120).contains(&value.chars().count()))
}
