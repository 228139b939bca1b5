//! Turns a request into a workflow: code first, and a model only for what code leaves open.

mod blank;
mod compose;
mod draft;
pub mod eval;
mod hosted;
mod profile;
mod proposal;
mod read;
mod revise;
pub mod slots;
pub(crate) mod text;

use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::diagnostic::Diagnostics;
use sayso_core::tool::{Catalog, Tool};
use sayso_core::workflow::{Env, Workflow, check_value};
use sayso_models::{Cx, ModelKind, ModelRole, Models};
use serde_json::Value;

use self::compose::{Composed, compose};
use self::draft::Hints;
use self::hosted::{Author, Task};
use self::profile::Profiles;
pub use self::proposal::{Gap, Plan, PlanRequest, Proposal};
use crate::search::ToolSearch;

const ROLE: ModelRole = ModelRole::Planner;
/// Opens the note on a plan whose `prompt` step has no model to run on.
const NEEDS_MODEL: &str = "A model must be set up before the step";
const LONGEST_REQUEST: usize = 20_000;
/// How many tools are looked up for one clause.
const HITS: usize = 12;
/// How many arguments the embedded model may fill for one request.
const MOST_BLANKS: usize = 4;
/// How many plans may follow the first, each from the results of the one before.
const MOST_ROUNDS: u32 = 3;

pub struct Planner {
    models: Arc<Models>,
    search: Arc<ToolSearch>,
    /// Those of the catalog last planned with.
    profiles: Mutex<Option<Arc<Profiles>>>,
}

impl Planner {
    pub fn new(models: Arc<Models>, search: Arc<ToolSearch>) -> Self {
        Self { models, search, profiles: Mutex::default() }
    }

    /// A request that code can settle calls no model and waits for no download.
    pub async fn plan(&self, request: &PlanRequest<'_>, cx: &Cx) -> Proposal {
        if request.words.chars().nth(LONGEST_REQUEST).is_some() {
            let reason = format!(
                "a request of over {LONGEST_REQUEST} characters cannot be planned: put the text in a file, and name the file"
            );
            return Proposal::NoTool { reason };
        }
        let profiles = self.profiles(request.catalog);
        let mut hints = Hints::default();
        let mut composed = compose(request, &profiles, &hints);
        if composed.is_open() || composed.uses_servers {
            for clause in &composed.clauses {
                hints.hits.insert(clause.clone(), self.search.rank(request.catalog, clause, HITS).await.hits);
            }
            composed = compose(request, &profiles, &hints);
        }
        match self.models.kind(ROLE) {
            ModelKind::Hosted if composed.is_open() => {
                let author = Author { models: &self.models, request, profiles: &profiles, cx };
                let tools = hosted::shortlist(&profiles, hints.hits.values());
                match author.write(&tools, Task::First { by_code: &composed.plan }).await {
                    Ok(proposal) => return proposal,
                    Err(why) => composed.plan.assumptions.push(format!("Planned without the model, because {why}.")),
                }
            }
            // A question costs the person less than a download does.
            ModelKind::Embedded if self.models.is_ready(ROLE) => {
                while let Some((gap, Some(open))) =
                    composed.question.as_ref().filter(|_| hints.values.len() < MOST_BLANKS)
                {
                    hints.values.insert(gap.key.clone(), blank::fill(&self.models, open, request, cx).await);
                    composed = compose(request, &profiles, &hints);
                }
            }
            _ => {}
        }
        self.conclude(composed, request.catalog)
    }

    /// `plan` with the change that `words` ask for, or `None` if they ask for none that can be made.
    pub async fn revise(&self, plan: &Plan, words: &str, request: &PlanRequest<'_>, cx: &Cx) -> Option<Plan> {
        let profiles = self.profiles(request.catalog);
        let request = &PlanRequest { words: &plan.sentence, answers: &plan.answers, ..request.clone() };
        let is_new = |new: &Plan| new.document["steps"] != plan.document["steps"];
        let is_sound = |new: &Plan| is_new(new) && check(&new.document, request.catalog).is_ok();
        if let Some(revised) = revise::in_place(plan, words, request, &profiles).filter(is_sound) {
            return Some(revised);
        }
        for sentence in revise::sentences(plan, &sayso_core::text::sentence(words), &profiles) {
            let reworded = PlanRequest { words: &sentence, ..request.clone() };
            if let Proposal::Plan(revised) = self.plan(&reworded, cx).await
                && revised.left_out.len() <= plan.left_out.len()
                && let Some(revised) = Some(revise::with_earlier_changes(revised)).filter(is_sound)
            {
                return Some(revised);
            }
        }
        self.write_hosted(request, words, Task::Change { plan, words }, cx).await.filter(is_new)
    }

    /// Whether `words` read as a change to a plan, rather than as a request of their own.
    pub fn is_follow_up(words: &str) -> bool {
        revise::is_follow_up(words)
    }

    /// `args` with the change that `words` ask for. Without `cx`, no model is called.
    pub async fn revise_args(&self, tool: &Arc<Tool>, args: &Value, words: &str, cx: Option<&Cx>) -> Option<Value> {
        let revised = match (revise::arguments(tool, args, words), cx) {
            (None, Some(cx)) if self.models.kind(ROLE) == ModelKind::Hosted => {
                hosted::arguments(&self.models, tool, args, words, cx).await
            }
            (revised, _) => revised,
        };
        revised.filter(|revised| revised != args)
    }

    /// The plan that follows `plan` now that its `results` are in, or `None` when the work is done.
    pub async fn continue_with(
        &self,
        plan: &Plan,
        results: &Value,
        request: &PlanRequest<'_>,
        cx: &Cx,
    ) -> Option<Plan> {
        let rest = plan.then.as_deref().filter(|_| plan.round < MOST_ROUNDS)?;
        let mut next = self.write_hosted(request, rest, Task::Next { plan, results }, cx).await?;
        next.round = plan.round + 1;
        if let Some(rest) = next.then.take_if(|_| next.round == MOST_ROUNDS) {
            next.left_out
                .push(format!("“{rest}”: one request gets {MOST_ROUNDS} further plans, so ask again for this."));
        }
        Some(next)
    }

    /// The plan that a hosted model writes for `task`, from the tools that fit the request or `about`.
    async fn write_hosted(&self, request: &PlanRequest<'_>, about: &str, task: Task<'_>, cx: &Cx) -> Option<Plan> {
        if self.models.kind(ROLE) != ModelKind::Hosted {
            return None;
        }
        let profiles = self.profiles(request.catalog);
        let mut hits = Vec::new();
        for words in [about, request.words] {
            hits.push(self.search.rank(request.catalog, words, HITS).await.hits);
        }
        let author = Author { models: &self.models, request, profiles: &profiles, cx };
        match author.write(&hosted::shortlist(&profiles, hits.iter()), task).await {
            Ok(Proposal::Plan(plan)) => Some(plan),
            Ok(Proposal::Ask(_) | Proposal::NoTool { .. }) => None,
            Err(why) => {
                tracing::warn!("no plan was made, because {why}");
                None
            }
        }
    }

    fn conclude(&self, composed: Composed, catalog: &Catalog) -> Proposal {
        let Composed { mut plan, question, .. } = composed;
        if let Some((gap, _)) = question {
            return Proposal::Ask(gap);
        }
        if plan.steps().is_empty() {
            return nothing_to_do(&plan);
        }
        if let Err(faults) = check(&plan.document, catalog) {
            let faults: Vec<_> = faults.iter().map(|fault| fault.message.as_str()).collect();
            return Proposal::NoTool { reason: format!("that cannot be planned as it stands: {}", faults.join("; ")) };
        }
        let thinker =
            plan.steps().iter().find(|step| step.get("prompt").is_some()).and_then(|step| step["id"].as_str());
        if let Some((step, error)) = thinker.zip(self.models.check(ModelRole::Answerer).err()) {
            plan.left_out.push(format!("{NEEDS_MODEL} `{step}`: {error}."));
        }
        Proposal::Plan(plan)
    }

    fn profiles(&self, catalog: &Arc<Catalog>) -> Arc<Profiles> {
        let mut kept = self.profiles.lock();
        kept.take_if(|profiles| !profiles.are_of(catalog));
        kept.get_or_insert_with(|| Arc::new(Profiles::new(catalog))).clone()
    }
}

/// Says why a plan has no steps.
fn nothing_to_do(plan: &Plan) -> Proposal {
    let notes = plan.left_out.iter().chain(&plan.assumptions).map(String::as_str).collect::<Vec<_>>().join(" ");
    let lead = if plan.left_out.is_empty() { "There is nothing to do." } else { "I cannot do" };
    Proposal::NoTool { reason: format!("{lead} {notes}").trim_end().to_owned() }
}

fn check(document: &Value, catalog: &Catalog) -> Result<Workflow, Diagnostics> {
    check_value(document, &Env { catalog, workflows: &|_| None })
}
