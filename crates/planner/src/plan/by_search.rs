//! What is left when there is no model: the one tool that the words clearly name, with its arguments asked for.

use sayso_dictation::clarify::MOST_QUESTIONS;
use sayso_text::synonyms::related;
use sayso_text::{among, stems, tokenise};
use sayso_workflow::tool::{Impact, Tool};
use serde_json::json;

use super::draft::Draft;
use super::{PlanRequest, Proposal, arguments, sentence};
use crate::search::{ToolSearch, said};
use crate::slot::slots;

/// Words that forbid, narrow or add something. A bare call would do more or less than was asked.
const QUALIFIERS: &str = "not don't never no except unless only without if but and then half";

/// A call to the tool that search clearly finds, a question about its next required argument, or why there is neither.
pub async fn by_search(search: &ToolSearch, request: &PlanRequest<'_>) -> Proposal {
    let hits = search.rank(request.catalog, request.words, 3).await.hits;
    let is_simple = sentence::tokens(request.words).is_some()
        && !tokenise(sentence::core(request.words)).iter().any(|it| it.is(QUALIFIERS));
    let said = said(request.words);
    let named: Vec<_> = hits.iter().map(|hit| &*hit.tool).filter(|tool| is_named(tool, &said)).collect();
    let is_clear = |tool: &&Tool| {
        let is_best = hits.first().is_some_and(|best| best.tool.name == tool.name);
        let is_longer = |other: &&Tool| stems(other.own_name()).len() >= stems(tool.own_name()).len();
        let questions = slots(tool).iter().filter(|slot| slot.required).count();
        is_simple && is_best && !named.iter().skip(1).any(is_longer) && questions <= MOST_QUESTIONS
    };
    let proposal = named.first().copied().filter(is_clear).and_then(|tool| {
        let mut draft = Draft::new(request);
        arguments::call(&mut draft, tool, json!({}));
        let note = format!("With no model, your words only chose {}. Nothing else in them was read.", tool.name);
        draft.assume(note);
        draft.finish()
    });
    proposal.unwrap_or_else(|| {
        let near = hits.first().filter(|hit| hit.lexical > 0.0).map_or("server.tool", |hit| &hit.tool.name);
        let mut reason = format!(
            "that is not one of the exact phrases, so it needs a model: set one under `[model]` in sayso.toml. Or name \
             a tool and its arguments, as in `use {near} name: value`."
        );
        for (server, why) in request.catalog.down() {
            reason += &format!(" The server `{server}` is down: {why}.");
        }
        Proposal::NoTool { reason }
    })
}

/// Whether the words hold the tool's name. A look-up's verb may be any, but "cancel my appointment" books none.
fn is_named(tool: &Tool, said: &[String]) -> bool {
    let name = stems(tool.own_name());
    let is_idle = |stem: &String| tool.impact == Impact::Lookup && among(stem, "get list show read fetch");
    // `send` or `delete` alone says too little.
    let mut others = stems(&format!("{} {}", tool.name, tool.description)).into_iter();
    let says_more =
        |stem: String| said.contains(&stem) && name.iter().all(|it| *it != stem && !related(it).contains(&stem));
    name.iter().all(|stem| said.contains(stem) || is_idle(stem))
        && (name.len() > 1 && name.iter().any(|stem| !is_idle(stem)) || others.any(says_more))
}
