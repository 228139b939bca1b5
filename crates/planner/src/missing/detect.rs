//! Detection by code: which tool a request is for, and whether it gives what that tool requires.

use std::collections::BTreeSet;
use std::sync::Arc;

use sayso_text::synonyms;
use sayso_workflow::tool::Tool;

use super::needs::{Argument, Form, Need};
use super::words::Words;
use super::{Detection, evidence, turn, vague};

/// A tool that comes this close to the best may be the one that is meant.
const NEAR_TIE: f32 = 0.9;

/// Whether `text` needs a question before one of `tools` can be called. It calls no model.
pub fn by_code(text: &str, tools: &[Arc<Tool>]) -> Detection {
    let words = Words::read(text);
    if words.is_foreign() {
        return Detection::default();
    }
    let forms: Vec<_> = tools.iter().map(|tool| Form::of(tool)).collect();
    let mut ranked: Vec<_> =
        forms.iter().map(|form| (relevance(&words, form, &forms), evidence::missing(&words, form), form)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (best, lacks) = ranked.first().map_or((0.0, &[][..]), |(score, lacks, _)| (*score, lacks));
    // While one likely tool has all it needs, an answer would change nothing.
    if !lacks.is_empty() && ranked.iter().take_while(|it| it.0 >= best * NEAR_TIE).all(|it| !it.1.is_empty()) {
        return asking(lacks.iter().copied());
    }
    let mut hinted =
        ranked.iter().flat_map(|it| it.1.iter().copied()).filter(|it| vague::is_indefinite(&words, it)).peekable();
    if hinted.peek().is_some() {
        asking(hinted)
    } else if vague::is_vague(&words) || !turn::own_holes(text).is_empty() {
        // Where the tool needs only one thing, that is what the vague words stand for.
        let needed = ranked.first().into_iter().flat_map(|it| it.2.required()).filter(|it| it.need != Need::Nothing);
        let needed: Vec<_> = needed.collect();
        asking(if needed.len() == 1 { needed.iter().copied() } else { lacks.iter().copied() })
    } else {
        Detection::default()
    }
}

fn asking<'a>(arguments: impl Iterator<Item = &'a Argument>) -> Detection {
    let names: BTreeSet<_> = arguments.map(Argument::name).collect();
    Detection { ask: true, missing: names.into_iter().collect(), notice: None }
}

/// The words that the request shares with a tool, each worth less the more tools have it.
fn relevance(words: &Words, form: &Form, all: &[Form]) -> f32 {
    let said: BTreeSet<&String> = words.iter().flat_map(|word| &word.stems).collect();
    let weight = |form: &Form, stem: &String| match () {
        () if form.name.contains(stem) => 3.0,
        () if form.description.contains(stem) => 1.5,
        () => f32::from(u8::from(form.says(stem))),
    };
    let worth = |stem: &&String| {
        weight(form, stem) / (all.iter().filter(|it| weight(it, stem) > 0.0).count().max(1) as f32).sqrt()
    };
    let is_said = |stem: &&String| said.contains(stem) || synonyms::related(stem).iter().any(|it| said.contains(it));
    let covered = form.name.iter().filter(is_said).count() as f32 / form.name.len().max(1) as f32;
    said.iter().map(worth).sum::<f32>() * (0.7 + 0.3 * covered)
}
