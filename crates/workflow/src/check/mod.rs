//! The checker: from the text of a workflow to the form that runs, or to every mistake in it.

mod agent;
mod args;
mod block;
mod clarify;
mod flow;
mod inputs;
mod names;
mod step;

use std::collections::HashMap;

use names::Frame;
use sayso_text::cited;
use serde_json::{Map, Value};

use super::syntax::{LIMIT_KEYS, WORKFLOW_KEYS};
use super::{Limits, Workflow, sources, to_yaml};
use crate::diagnostic::Diagnostics;
use crate::document::{Entry, Expected, MOST_BYTES, Node, Report};
use crate::tool::Catalog;

/// What a workflow is checked against.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub catalog: &'a Catalog,
    /// The source of a sub-workflow, by name.
    pub workflows: &'a dyn Fn(&str) -> Option<String>,
}

/// Checks the YAML of a workflow, and of the workflows that it runs.
pub fn check(source: &str, env: &Env) -> Result<Workflow, Diagnostics> {
    let mut shared = Shared { callers: Vec::new(), depth: 0, steps: 0, waits: 0, bytes: 2 * MOST_BYTES };
    let mut workflow = check_within(source, *env, &mut shared)?;
    sources::trace(&mut workflow, env.catalog);
    Ok(workflow)
}

/// Checks a workflow that was built as JSON. Lines and columns refer to its [`to_yaml`].
pub fn check_value(document: &Value, env: &Env) -> Result<Workflow, Diagnostics> {
    check(&to_yaml(document), env)
}

/// The name that a workflow gives itself, whether or not the rest would pass.
pub fn name_of(source: &str) -> Option<String> {
    valid_name(Node::from_yaml(source, &mut Report::default())?.get("name")?.as_text()?).ok()
}

/// What a workflow and its sub-workflows use up together, so that inlining cannot run away.
struct Shared {
    /// The names by which the workflows now being checked were called.
    callers: Vec<String>,
    depth: usize,
    steps: usize,
    waits: usize,
    /// How much more source may be inlined.
    bytes: usize,
}

struct Checker<'a> {
    env: Env<'a>,
    shared: &'a mut Shared,
    report: Report,
    inputs: Map<String, Value>,
    /// The blocks around the place being checked, outermost first.
    frames: Vec<Frame>,
    /// The steps of the blocks already left, each with the step that holds it.
    enclosed: HashMap<String, String>,
}

fn check_within(source: &str, env: Env, shared: &mut Shared) -> Result<Workflow, Diagnostics> {
    let mut report = Report::default();
    let root = Node::from_yaml(source, &mut report);
    let mut checker = Checker { env, shared, report, inputs: Map::new(), frames: Vec::new(), enclosed: HashMap::new() };
    let workflow = root.and_then(|root| checker.workflow(&root));
    checker.report.finish(workflow)
}

impl Checker<'_> {
    fn workflow(&mut self, root: &Node) -> Option<Workflow> {
        let fields = self.report.fields(root, "the workflow", &WORKFLOW_KEYS)?;
        let name = self.report.required(fields, "name", "the workflow", "start the file with `name: …`");
        let name = name.and_then(|it| self.report.parsed(it, valid_name));
        let description = fields.get("description").and_then(|it| self.report.text(it)).map(|it| it.trim().into());
        let limits = fields.get("limits").and_then(|it| self.limits(it)).unwrap_or_default();
        if let Some(inputs) = fields.get("inputs") {
            self.inputs = self.declare_inputs(inputs);
        }
        let steps = self.report.required(fields, "steps", "the workflow", "list its steps under `steps:`")?;
        let (steps, outputs) = self.block(steps, &[], |checker| {
            fields.get("outputs").and_then(|it| checker.template(&it.value, &Expected::default()))
        })?;
        Some(Workflow { name: name?, description, inputs: std::mem::take(&mut self.inputs), steps, outputs, limits })
    }

    fn limits(&mut self, entry: &Entry) -> Option<Limits> {
        let fields = self.report.fields(&entry.value, "`limits`", &LIMIT_KEYS)?;
        Some(Limits {
            steps: fields.get("steps").and_then(|it| self.report.number(it, 1..=u64::MAX)),
            time: fields.get("time").and_then(|it| self.report.duration(it)),
            tokens: fields.get("tokens").and_then(|it| self.report.number(it, 1..=u64::MAX)),
        })
    }
}

/// A name is also the name of a file, so it can hold nothing that leads out of a folder.
pub fn valid_name(name: &str) -> Result<String, String> {
    let name = name.trim();
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_. ".contains(c) || !c.is_ascii();
    if !name.is_empty()
        && name.len() <= 200
        && !name.starts_with('.')
        && name.chars().all(fits)
        && sayso_text::show::line(name) == name
    {
        Ok(name.into())
    } else {
        Err(format!("{} cannot name a workflow; use up to 200 letters, digits, spaces, `-` and `_`", cited(name)))
    }
}
