//! Scores the planner against requests whose right steps are known: tools, then arguments, then order.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use sayso_models::Cx;
use sayso_models::scoring::{median_ms, rows, share};
use sayso_text::among;
use sayso_workflow::Workflow;
use sayso_workflow::template::Template;
use sayso_workflow::tool::Catalog;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Plan, PlanRequest, Proposal, check};

#[derive(Deserialize)]
struct Row {
    text: String,
    #[serde(default)]
    steps: Vec<Wanted>,
    #[serde(default)]
    outcome: Outcome,
    /// Whether the card must say that a part was left out. If not, it must not.
    #[serde(default)]
    left_out: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    #[default]
    Plan,
    Ask,
    None,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// A tool's name or `prompt`, with `|` between alternatives.
    tool: String,
    /// In a text, `*` is anything and `|` parts alternatives. `@0,1` reads those steps. Null is absent.
    #[serde(default)]
    args: Map<String, Value>,
    /// Whether it must be free to run alongside the step before it.
    #[serde(default)]
    beside: bool,
}

/// The first thing that is wrong with a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Tools,
    Arguments,
    Order,
    /// The card leaves out words that it should have understood, or hides that it left some out.
    LeftOut,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub requests: usize,
    /// Each count is of the requests that were right in this and in everything above.
    pub tools: usize,
    pub arguments: usize,
    pub order: usize,
    pub wholly: usize,
    pub model_calls: u64,
    pub median_ms: f64,
    pub misses: Vec<Miss>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    pub text: String,
    pub fault: Fault,
    /// The steps, the question or the reason that came instead.
    pub got: String,
}

/// Scores `jsonl`, which has `{"text", "steps"}` or `{"text", "outcome"}` on each line, by what `propose` makes of each.
pub async fn score(
    propose: impl AsyncFn(&PlanRequest<'_>, &Cx) -> Proposal,
    catalog: &Arc<Catalog>,
    workspace: &str,
    jsonl: &str,
) -> Result<Report, String> {
    let rows =
        rows::<Row>(jsonl, r#"{"text", "steps"} or {"text", "outcome"}"#, &["text", "steps", "outcome", "left_out"])?;
    for (line, row) in &rows {
        let mut tools = row.steps.iter().flat_map(|step| step.tool.split('|'));
        if let Some(tool) = tools.find(|tool| *tool != "prompt" && catalog.get(tool).is_none()) {
            return Err(format!("line {line}: {}", catalog.explain_missing(tool)));
        }
    }
    let (cx, facts, mut times, mut misses) = (Cx::default(), BTreeMap::new(), Vec::new(), Vec::new());
    for (_, row) in &rows {
        let (now, words) = (jiff::ZonedDateTime::now(), sayso_text::sentence(&row.text));
        let request = PlanRequest {
            words: &words,
            catalog,
            workspace,
            now,
            facts: &facts,
            answers: &[],
            earlier: None,
            scheduled: false,
        };
        let began = Instant::now();
        let proposal = propose(&request, &cx).await;
        times.push(began.elapsed());
        let (fault, got) = match proposal {
            Proposal::Plan(plan) => {
                (fault(row, &plan, catalog), format!("{} {}", plan.document["steps"], plan.left_out.join(" ")))
            }
            Proposal::Ask(gap) => ((row.outcome != Outcome::Ask).then_some(Fault::Tools), gap.question),
            Proposal::NoTool { reason } => ((row.outcome != Outcome::None).then_some(Fault::Tools), reason),
        };
        misses.extend(fault.map(|fault| Miss { text: row.text.clone(), fault, got }));
    }
    let right_up_to = |fault| rows.len() - misses.iter().filter(|miss| miss.fault <= fault).count();
    Ok(Report {
        requests: rows.len(),
        tools: right_up_to(Fault::Tools),
        arguments: right_up_to(Fault::Arguments),
        order: right_up_to(Fault::Order),
        wholly: right_up_to(Fault::LeftOut),
        model_calls: cx.meter.calls(),
        median_ms: median_ms(times),
        misses,
    })
}

fn fault(row: &Row, plan: &Plan, catalog: &Catalog) -> Option<Fault> {
    let steps = plan.steps();
    let pairs = || row.steps.iter().zip(steps);
    if row.steps.len() != steps.len()
        || pairs().any(|(wanted, step)| !among(step["tool"].as_str().unwrap_or("prompt"), &wanted.tool))
    {
        return Some(Fault::Tools);
    }
    let has_arguments = |(wanted, step): (&Wanted, &Value)| {
        wanted.args.iter().all(|(name, wanted)| {
            let got = &step.get("args").unwrap_or(step)[name];
            match wanted.as_str().and_then(places) {
                Some(places) => reads(step, got, steps) == places,
                None => fits(wanted, got),
            }
        })
    };
    if !pairs().all(has_arguments) {
        return Some(Fault::Arguments);
    }
    let Ok(workflow) = check(&plan.document, catalog) else { return Some(Fault::Order) };
    if row.steps.iter().enumerate().skip(1).any(|(at, wanted)| wanted.beside && waits_for(&workflow, at, at - 1)) {
        return Some(Fault::Order);
    }
    (plan.left_out.is_empty() == row.left_out).then_some(Fault::LeftOut)
}

/// The places in `@0,1`.
fn places(wanted: &str) -> Option<BTreeSet<usize>> {
    wanted.strip_prefix('@')?.split(',').map(|place| place.parse().ok()).collect()
}

/// The places of the steps that `value` reads, itself or through the loop around it.
fn reads(step: &Value, value: &Value, steps: &[Value]) -> BTreeSet<usize> {
    let is_template = value.to_string().contains("${{");
    let ids = steps_read(value).into_iter().chain(steps_read(&step["for_each"]).into_iter().filter(|_| is_template));
    ids.filter_map(|id| steps.iter().position(|step| step["id"] == id)).collect()
}

fn steps_read(value: &Value) -> BTreeSet<String> {
    Template::parse(value).iter().flat_map(Template::exprs).flat_map(|expr| expr.reads().steps).collect()
}

fn fits(wanted: &Value, got: &Value) -> bool {
    match (wanted, got) {
        (Value::String(wanted), Value::String(got)) => {
            wanted == got || wanted.split('|').any(|pattern| matches(pattern, got))
        }
        (Value::Array(wanted), Value::Array(got)) => {
            wanted.len() == got.len() && wanted.iter().zip(got).all(|(a, b)| fits(a, b))
        }
        (Value::Object(wanted), Value::Object(_)) => wanted.iter().all(|(name, wanted)| fits(wanted, &got[name])),
        _ => wanted == got,
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
    regex::Regex::new(&format!("(?s)^{}$", parts.join(".*"))).is_ok_and(|pattern| pattern.is_match(text))
}

fn waits_for(workflow: &Workflow, step: usize, earlier: usize) -> bool {
    workflow
        .steps
        .get(step)
        .is_some_and(|step| step.waits.iter().any(|at| *at == earlier || waits_for(workflow, *at, earlier)))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "right tools    {}", share(self.tools, self.requests))?;
        writeln!(f, "and arguments  {}", share(self.arguments, self.requests))?;
        writeln!(f, "and order      {}", share(self.order, self.requests))?;
        writeln!(f, "wholly right   {}", share(self.wholly, self.requests))?;
        writeln!(f, "model calls    {}", self.model_calls)?;
        write!(f, "median         {:.1} ms", self.median_ms)
    }
}
