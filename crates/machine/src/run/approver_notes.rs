//! What the steps that led to a held call have to tell its approver: their notes, and drafts beside their dictations.

use std::collections::{BTreeMap, BTreeSet};

use sayso_workflow::{Action, Job, Provenance};
use serde_json::Value;

use super::state::{NodeId, Run};
use crate::draft::Draft;

impl Run {
    /// The notes and drafts for a call of `node` with `args`, which a person may have edited.
    pub(super) fn notes_and_drafts(&self, node: NodeId, args: &Value) -> (Vec<String>, Vec<Draft>) {
        let (mut notes, mut drafts) = (Vec::<String>::new(), Vec::<Draft>::new());
        let authors: Vec<_> = self.upstream(node).into_iter().filter(|it| self.step(*it).action.has_notes()).collect();
        if authors.is_empty() {
            return (notes, drafts);
        }
        // An edited argument no longer holds the draft, so it is the arguments as first written that are searched.
        let written = match &self.step(node).action {
            Action::Tool { tool, args, .. } => args.eval_args(tool, &self.scope(node)).unwrap_or_default(),
            _ => Value::Null,
        };
        for author in authors {
            let output = self.output(author);
            for note in output["notes"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                if !notes.iter().any(|it| it == note) {
                    notes.push(note.into());
                }
            }
            let is_draft = matches!(self.step(author).action, Action::Think { job: Job::Tighten, .. });
            let (true, Some(text), Some(dictated)) = (is_draft, output["text"].as_str(), output["dictated"].as_str())
            else {
                continue;
            };
            for (name, value) in written.as_object().into_iter().flatten() {
                let holds = !text.is_empty() && value.as_str().is_some_and(|value| value.contains(text));
                if let Some(shown) = args[name].as_str().filter(|_| holds && drafts.iter().all(|it| it.arg != *name)) {
                    drafts.push(Draft::compare(name, dictated, shown));
                }
            }
        }
        (notes, drafts)
    }

    /// The steps whose outputs can have reached `node`, in the order in which they were made.
    fn upstream(&self, node: NodeId) -> BTreeSet<NodeId> {
        let (mut ahead, mut found) = (vec![node], BTreeSet::new());
        // The items of a loop and the inputs of a sub-workflow come from what the step that holds them reads.
        ahead.extend(self.holders(node).flat_map(|holder| self.read_by(holder)));
        while let Some(next) = ahead.pop() {
            if found.insert(next) {
                ahead.extend(self.read_by(next));
                ahead.extend(self.nodes[next].children.iter().flat_map(|&frame| self.frames[frame].nodes.clone()));
            }
        }
        found
    }

    /// The steps that hold `node`, innermost first.
    pub(super) fn holders(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let holder = |node: &NodeId| self.frames[self.nodes[*node].frame].parent;
        std::iter::successors(holder(&node), holder)
    }

    /// `sources` as a card has them. A step that could have used a model, and did not, only passed on what it was given.
    pub(super) fn shown_sources(
        &self,
        node: NodeId,
        sources: &BTreeMap<String, Provenance>,
    ) -> BTreeMap<String, Provenance> {
        let mut sources = sources.clone();
        let is_literal = matches!(&self.step(node).action, Action::Tool { args, .. } if args.as_literal().is_some());
        if is_literal || self.spec.inherited.is_some() || !sources.values().any(|it| *it == Provenance::Model) {
            return sources;
        }
        let upstream = self.upstream(node);
        if !upstream.iter().any(|it| self.nodes[*it].has_used_a_model) {
            let has_read =
                upstream.iter().any(|it| *it != node && self.tool_of(*it).is_some() && self.nodes[*it].attempt > 0);
            sources.retain(|_, source| has_read || *source != Provenance::Model);
            sources.values_mut().for_each(|source| *source = Provenance::Tool);
        }
        sources
    }

    pub(super) fn read_by(&self, node: NodeId) -> Vec<NodeId> {
        let (step, scope) = (self.step(node), self.scope(node));
        let members = if let Action::Join { of, .. } = &step.action { of.as_slice() } else { &[] };
        let named = step.reads().into_iter().filter_map(|id| scope.node(&id));
        named.chain(members.iter().map(|&index| self.sibling(node, index))).collect()
    }
}
