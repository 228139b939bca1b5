//! The loop's calls as a plan, and its model's help with one call that waits.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_models::{Cx, ModelKind, ModelRole, Models, Request, Shape};
use sayso_policy::gate::{Policy, Ruling};
use sayso_workflow::agent::{Call, Effects, Move, Task};
use sayso_workflow::template::quoted;
use sayso_workflow::tool::Tool;
use sayso_workflow::{Provenance, agent};
use serde_json::{Value, json};

use super::evidence::Evidence;
use super::values::leaves;
use super::{Agent, Surroundings};
use crate::plan::{self, Gap, Plan, PlanRequest, Proposal};
use crate::search::ToolSearch;

/// A plan with one step for each of `calls`, in order.
pub fn as_plan(sentence: &str, calls: &[Call]) -> Plan {
    let ids = agent::step_ids(calls, |name, number| format!("{name}_{number}"));
    let step = |(id, call): (String, &Call)| json!({ "id": id, "tool": call.tool, "args": quoted(&call.args) });
    let document = plan::document(sentence, ids.into_iter().zip(calls).map(step).collect());
    Plan { sentence: sentence.into(), document, ..Plan::default() }
}

/// No workspace and no rules.
struct Nowhere<'a>(&'a str);

#[async_trait]
impl Surroundings for Nowhere<'_> {
    fn workspace(&self) -> &str {
        self.0
    }

    async fn outline(&self) -> Vec<String> {
        Vec::new()
    }

    async fn rehearse(&self, _: &str, _: &Value) -> Result<(), String> {
        Ok(())
    }

    fn ruling(&self, tool: &Tool, _: Option<&Call>) -> Ruling {
        Policy::default().gate("", jiff::Timestamp::UNIX_EPOCH).foresee(tool, &Value::Null)
    }
}

/// The first calls that a turn would make or propose, for scoring. Nothing runs.
pub async fn first_proposal(models: &Models, search: &ToolSearch, request: &PlanRequest<'_>, cx: &Cx) -> Proposal {
    if let Some(proposal) = plan::exact(request) {
        return proposal;
    }
    if models.kind(ModelRole::Planner) == ModelKind::None {
        return plan::by_search(search, request).await;
    }
    let (catalog, zone, surroundings) = (request.catalog, request.now.time_zone(), &Nowhere(request.workspace));
    let task = Task { request: request.words.into(), effects: Effects::Proposed, ..Task::default() };
    match (Agent { models, search, catalog, zone, surroundings }).next_move(&task, cx).await {
        Ok(Move::Look(calls) | Move::Plan { calls, .. }) => Proposal::Plan(as_plan(request.words, &calls)),
        Ok(Move::Ask(question)) => Proposal::Ask(Gap::new("", &question)),
        Ok(Move::Answer(answer)) => Proposal::NoTool { reason: sayso_text::show::readable(&answer.value) },
        Err(reason) => Proposal::NoTool { reason },
    }
}

/// `args` as the model changes them by `words`, unless it brings in an id or an address of its own.
pub async fn revised_args(models: &Models, tool: &Arc<Tool>, args: &Value, words: &str, cx: &Cx) -> Option<Value> {
    let system = "Change the arguments of a tool call as the user says, and keep everything else exactly as it is.";
    let shape = Shape::Tool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        schema: tool.input_schema.clone(),
    };
    let request =
        Request::new(system, format!("The arguments: {args}\n\nThe change: {words}")).shape(shape).max_tokens(4096);
    let reply = models.generate(ModelRole::Planner, request, &cx.quiet()).await.ok()?;
    let revised = sayso_workflow::bounds::read(reply.text).ok().filter(|it| tool.check_args(it).is_ok())?;
    let task = Task { request: words.into(), quoted: Some(sayso_text::show::readable(args)), ..Task::default() };
    let evidence = Evidence::new(&task, "", &[], jiff::ZonedDateTime::now().date());
    let is_made_up =
        leaves(&revised, &tool.input_schema).iter().any(|it| it.is_id() && evidence.origin_of(it) == Provenance::Model);
    (!is_made_up).then_some(revised)
}
