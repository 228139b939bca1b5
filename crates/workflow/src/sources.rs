//! Follows what tools and models produce through a workflow, so that a card can mark the arguments made from it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Action, Block, Job, Provenance, Workflow, order};
use crate::template::Template;
use crate::tool::Catalog;

/// `None` is the person, or the workflow's own text. A value with several origins has the greatest.
type Origin = Option<Provenance>;

/// The origins of everything that can be read at one place.
struct Origins<'a> {
    catalog: &'a Catalog,
    inputs: BTreeMap<String, Provenance>,
    /// Ids are unique along a chain of blocks, so one map serves them all.
    steps: HashMap<String, Origin>,
    /// Innermost last.
    variables: Vec<(String, Origin)>,
}

/// Fills in the `sources` of every tool step.
pub(super) fn trace(workflow: &mut Workflow, catalog: &Catalog) {
    Origins::new(catalog, BTreeMap::new()).workflow(workflow);
}

impl<'a> Origins<'a> {
    fn new(catalog: &'a Catalog, inputs: BTreeMap<String, Provenance>) -> Self {
        Self { catalog, inputs, steps: HashMap::new(), variables: Vec::new() }
    }

    fn workflow(&mut self, workflow: &mut Workflow) -> Origin {
        let last = self.block(&mut workflow.steps);
        workflow.outputs.as_ref().map_or(last, |outputs| self.of(outputs))
    }

    /// Returns the origin of the block's result.
    fn block(&mut self, block: &mut Block) -> Origin {
        let steps = Arc::make_mut(block);
        let waits: Vec<_> = steps.iter().map(|step| &step.waits[..]).collect();
        for index in order::sorted(&waits) {
            let origin = match &mut steps[index].action {
                Action::Join { of, .. } => {
                    of.clone().into_iter().map(|member| self.step(&steps[member].id)).max().flatten()
                }
                action => self.action(action),
            };
            self.steps.insert(steps[index].id.clone(), origin);
        }
        self.step(&steps.last()?.id)
    }

    fn action(&mut self, action: &mut Action) -> Origin {
        match action {
            Action::Tool { tool, args, sources, .. } => {
                let listed = self.catalog.get(tool).and_then(|tool| tool.input_schema["properties"].as_object());
                *sources = self.by_name(args, listed.into_iter().flat_map(|it| it.keys()));
                Some(Provenance::Tool)
            }
            Action::Think { job: Job::Agent, input } => {
                // A request that quotes a result is not the person's words.
                if let (Some(source), Template::Object(fields)) = (self.of(input), input) {
                    fields.retain(|(name, _)| name != "source");
                    fields.push(("source".into(), Template::Literal(serde_json::json!(source))));
                }
                Some(Provenance::Model)
            }
            Action::Think { .. } => Some(Provenance::Model),
            Action::Set(value) => self.of(value),
            // The person picks an option, but did not write it.
            Action::Ask { options, .. } => self.of(options.as_ref()?),
            Action::Branch { then, otherwise, .. } => self.block(then).max(self.block(otherwise)),
            Action::ForEach { items, variable, body, .. } => self.body(body, variable, self.of(items)),
            Action::Repeat { body, .. } => {
                // `previous` is the body's own result, so that is found first.
                let first = self.body(body, "previous", None);
                first.and_then(|_| self.body(body, "previous", first))
            }
            Action::Workflow { workflow, input } => {
                let inputs = self.by_name(input, workflow.inputs.keys());
                Self::new(self.catalog, inputs).workflow(Arc::make_mut(workflow))
            }
            Action::Check { .. } | Action::Wait(_) | Action::Join { .. } => None,
        }
    }

    fn body(&mut self, body: &mut Block, variable: &str, origin: Origin) -> Origin {
        self.variables.push((variable.into(), origin));
        let result = self.block(body);
        self.variables.pop();
        result
    }

    /// The origins of an object's fields. If one expression gives it whole, all of `names` have that one's.
    fn by_name<'n>(&self, object: &Template, names: impl Iterator<Item = &'n String>) -> BTreeMap<String, Provenance> {
        match (object, self.of(object)) {
            (Template::Object(fields), _) => {
                fields.iter().filter_map(|(key, it)| Some((key.clone(), self.of(it)?))).collect()
            }
            (_, Some(origin)) => names.map(|name| (name.into(), origin)).collect(),
            (_, None) => BTreeMap::new(),
        }
    }

    fn of(&self, template: &Template) -> Origin {
        let mut origin = None;
        for reads in template.exprs().into_iter().map(|expr| expr.reads()) {
            let steps = reads.steps.iter().map(|id| self.step(id));
            let variables = reads.fields.iter().map(|(name, field)| match (name.as_str(), field) {
                ("inputs", Some(field)) => self.inputs.get(field).copied(),
                ("inputs", None) => self.inputs.values().copied().max(),
                _ => self.variables.iter().rfind(|(it, _)| it == name)?.1,
            });
            origin = steps.chain(variables).fold(origin, Ord::max);
        }
        origin
    }

    fn step(&self, id: &str) -> Origin {
        *self.steps.get(id)?
    }
}
