//! A workflow that passed the checker: the form that runs, and that is stored with each run.
//!
//! It is self-contained. Sub-workflows are inlined and the order of steps is resolved, so a run is not affected by
//! later changes to files or tools. Its serialised form is a storage format: add to it, but never rename.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::expr::Expr;
use crate::template::Template;

/// Steps that share one set of ids. An expression reads its own block's steps, then those of the blocks around it.
pub type Block = Arc<[Step]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Each input's JSON Schema. An input is required unless its schema has a default.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub inputs: Map<String, Value>,
    pub steps: Block,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Template>,
    #[serde(default)]
    pub limits: Limits,
}

/// Bounds on one run. Those of a sub-workflow do not apply: it counts against its caller's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Step instances, counting every round of a loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// From the start, time spent waiting included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<SignedDuration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub action: Action,
    /// The `if` that skips the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expr>,
    /// The steps of the same block that this one waits for, by index, each once. There are no cycles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<usize>,
    /// For a call to a tool or a model, how long it may take; for a question, how long it stays open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<SignedDuration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    #[serde(default)]
    pub on_error: OnError,
}

/// What a step does. Expressions can read `inputs`, `steps.ID` and `run`, and the variables named below.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Tool {
        tool: String,
        args: Template,
        /// The arguments that come from a tool or a model, directly or through other steps.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        sources: BTreeMap<String, Provenance>,
        /// Text to show on the approval, beside the call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context: Option<Template>,
    },
    /// Work for an agent, which gets the evaluated `input`.
    Think {
        job: Job,
        input: Template,
    },
    Set(Template),
    /// Fails unless the expression is true.
    Check {
        that: Expr,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<Template>,
    },
    /// Waits for a duration or until a time, given as text.
    Wait(Template),
    /// Asks a person. Without options the answer is free text. Its output is the answer.
    Ask {
        question: Template,
        /// A list of one to ten labels.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        options: Option<Template>,
        /// Whether words of the person's own are an answer beside the options.
        #[serde(default)]
        free_text: bool,
    },
    /// Runs one of two blocks. Its output is that block's result: the output of its last step, or null if it is empty.
    Branch {
        when: Expr,
        then: Block,
        otherwise: Block,
    },
    /// Goes on once `need` of the steps `of` have succeeded, which are among its waits. Its output is
    /// `{"results": {id: output}, "failed": [id], "pending": [id]}`.
    Join {
        of: Vec<usize>,
        need: usize,
    },
    /// Runs `body` for each item, which it reads as `variable`, with `index`. Its output is the list of results.
    ForEach {
        items: Template,
        variable: String,
        concurrency: usize,
        body: Block,
    },
    /// Runs `body` up to `most` times, with `index` and `previous` (the last round's result, or null). `until` is
    /// evaluated inside the body after each round; if it never holds, the step fails. Its output is the last result.
    Repeat {
        most: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Expr>,
        body: Block,
    },
    /// Runs another workflow, which sees only its own inputs and steps. Its output is that workflow's `outputs`, or
    /// else the output of its last step.
    Workflow {
        workflow: Arc<Workflow>,
        input: Template,
    },
}

/// The kinds of work that agents do for a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// `{"prompt", "over"?, "schema"?}`: text, or a value that fits the schema. `over` is the material to work on.
    Prompt,
    /// `{"question", "over"}`: true if the model says yes. No and "unsure" fail the step.
    Verdict,
    /// `{"text", "instructions"?, "dictated"?}`: `{"text", "dictated", "tightened", "notes"}`.
    Tighten,
    /// `{"stage", …}`: one of the clarifier's turns inside a `clarify` step.
    Clarify,
    /// A [`Task`](crate::agent::Task): a [`Move`](crate::agent::Move), once for each round of an `agent` step.
    Agent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// Counting the first.
    pub attempts: u32,
    /// The first pause; each later one is twice the one before.
    pub backoff: SignedDuration,
}

/// What a failed step does to the steps that wait for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// They are cancelled, and the run fails.
    #[default]
    Fail,
    /// They go on, and read the step as null.
    Continue,
}

/// Where an argument came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// The person's words, or the workflow's own text.
    Words,
    Tool,
    Model,
}

impl Provenance {
    /// The origin of each of `args`: as `marked` says, or else `unmarked`.
    pub fn of_each(args: &Value, marked: &BTreeMap<String, Self>, unmarked: Self) -> BTreeMap<String, Self> {
        let names = args.as_object().into_iter().flat_map(Map::keys);
        names.map(|name| (name.clone(), marked.get(name).copied().unwrap_or(unmarked))).collect()
    }
}

impl Action {
    /// The key that gives a step this action.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Tool { .. } => "tool",
            Self::Think { job: Job::Prompt, .. } => "prompt",
            Self::Think { job: Job::Tighten, .. } => "tighten",
            Self::Think { job: Job::Clarify, .. } => "clarify",
            Self::Think { job: Job::Agent, .. } => "agent",
            Self::Workflow { .. } if self.is_clarify() => "clarify",
            Self::Set(_) => "set",
            Self::Check { .. } | Self::Think { job: Job::Verdict, .. } => "check",
            Self::Wait(_) => "wait",
            Self::Ask { .. } => "ask",
            Self::Branch { .. } => "then",
            Self::Join { .. } => "join",
            Self::ForEach { .. } => "for_each",
            Self::Repeat { .. } => "repeat",
            Self::Workflow { .. } => "workflow",
        }
    }

    /// Whether its output has `notes`, which are shown on the approval of any call that is made from it.
    pub fn has_notes(&self) -> bool {
        self.is_clarify() || matches!(self, Self::Think { job: Job::Tighten, .. })
    }

    /// Whether this is the workflow that a `clarify` step is spelt out as.
    pub(crate) fn is_clarify(&self) -> bool {
        let Self::Workflow { workflow, .. } = self else { return false };
        workflow.steps.first().is_some_and(|step| matches!(step.action, Self::Think { job: Job::Clarify, .. }))
    }

    /// The blocks directly inside this action.
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::Branch { then, otherwise, .. } => vec![then, otherwise],
            Self::ForEach { body, .. } | Self::Repeat { body, .. } => vec![body],
            Self::Workflow { workflow, .. } => vec![&workflow.steps],
            _ => Vec::new(),
        }
    }
}

impl Step {
    /// A step that waits for nothing, and has no options.
    pub fn new(id: impl Into<String>, action: Action) -> Self {
        let (id, waits, on_error) = (id.into(), Vec::new(), OnError::Fail);
        Self { id, action, condition: None, waits, timeout: None, retry: None, on_error }
    }

    /// The ids that its expressions read, and those of the steps inside it.
    pub fn reads(&self) -> BTreeSet<String> {
        self.exprs().into_iter().flat_map(|expr| expr.reads().steps).collect()
    }

    /// Whether it, or a step inside it, can read the input called `name`.
    pub fn reads_input(&self, name: &str) -> bool {
        let mut fields = self.exprs().into_iter().flat_map(|expr| expr.reads().fields);
        fields.any(|(variable, field)| variable == "inputs" && field.is_none_or(|it| it == name))
    }

    fn exprs(&self) -> Vec<&Expr> {
        let (templates, expr): ([Option<&Template>; 2], _) = match &self.action {
            Action::Tool { args, context, .. } => ([Some(args), context.as_ref()], None),
            Action::Ask { question, options, .. } => ([Some(question), options.as_ref()], None),
            Action::Check { that, message } => ([message.as_ref(), None], Some(that)),
            Action::Think { input: one, .. }
            | Action::Workflow { input: one, .. }
            | Action::ForEach { items: one, .. }
            | Action::Set(one)
            | Action::Wait(one) => ([Some(one), None], None),
            Action::Branch { when, .. } => ([None; 2], Some(when)),
            Action::Repeat { until, .. } => ([None; 2], until.as_ref()),
            Action::Join { .. } => ([None; 2], None),
        };
        let exprs = templates.into_iter().flatten().flat_map(Template::exprs).chain(expr).chain(&self.condition);
        // A sub-workflow's steps are its own.
        let blocks = if matches!(self.action, Action::Workflow { .. }) { Vec::new() } else { self.action.blocks() };
        let inner = blocks.into_iter().flat_map(|block| block.iter()).flat_map(Self::exprs);
        exprs.chain(inner).collect()
    }
}
