//! Plans without a model: the exact phrases, the tool that search finds, and exact changes to a plan or a call.
//!
//! A phrase counts only if the grammar accounts for every word of it. Whatever is in doubt is left to a model.

mod arguments;
mod by_search;
mod draft;
pub mod eval;
mod pattern;
mod phrases;
mod proposal;
mod revise;
mod sentence;

use sayso_workflow::diagnostic::Diagnostics;
use sayso_workflow::tool::Catalog;
use sayso_workflow::{Env, Workflow, check_value};
use serde_json::{Value, json};

pub use self::by_search::by_search;
use self::draft::Draft;
pub use self::proposal::{Gap, Plan, PlanRequest, Proposal};
pub use self::revise::{is_follow_up, revise, revise_args};

/// What `request` asks for, if all of it is exact phrases. It calls no model and touches nothing.
pub fn exact(request: &PlanRequest<'_>) -> Option<Proposal> {
    let mut draft = Draft::new(request);
    sentence::read(&mut draft)?;
    draft.finish()
}

/// A workflow of `steps`, named after the start of `sentence`.
pub fn document(sentence: &str, steps: Value) -> Value {
    let words = sentence::core(sentence).split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_lowercase);
    let words = words.filter(|word| !word.is_empty() && word.len() < 20 && !sayso_text::is_stop_word(word));
    let name = words.take(4).collect::<Vec<_>>().join("-");
    json!({ "name": if name.is_empty() { "plan" } else { &name }, "steps": steps })
}

fn check(document: &Value, catalog: &Catalog) -> Result<Workflow, Diagnostics> {
    check_value(document, &Env { catalog, workflows: &|_| None })
}
