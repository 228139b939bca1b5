//! What an expression can read from inside one block of a run.

use sayso_workflow::Action;
use sayso_workflow::expr::Scope;
use serde_json::Value;

use super::state::{FrameId, NodeId, Run};

pub(super) struct Within<'a> {
    run: &'a Run,
    frame: FrameId,
}

impl Run {
    pub(super) fn within(&self, frame: FrameId) -> Within<'_> {
        Within { run: self, frame }
    }

    /// The scope of a step's own expressions.
    pub(super) fn scope(&self, node: NodeId) -> Within<'_> {
        self.within(self.nodes[node].frame)
    }

    pub(super) fn output(&self, node: NodeId) -> &Value {
        self.ending(node).map_or(&Value::Null, |ending| &ending.output)
    }

    /// A block's result: the output of its last step.
    pub(super) fn result(&self, frame: FrameId) -> &Value {
        self.frames[frame].nodes.clone().next_back().map_or(&Value::Null, |last| self.output(last))
    }
}

impl Within<'_> {
    /// The instance that `steps.ID` names from here.
    pub fn node(&self, id: &str) -> Option<NodeId> {
        let path = |frame: FrameId| format!("{}{id}", self.run.frames[frame].prefix);
        self.frames().find_map(|frame| self.run.by_path.get(&path(frame)).copied())
    }

    /// This frame and those around it, as far as the edge of its own workflow.
    fn frames(&self) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(self.frame), |&frame| {
            let parent = self.run.frames[frame].parent?;
            let at_edge = matches!(self.run.step(parent).action, Action::Workflow { .. });
            (!at_edge).then(|| self.run.nodes[parent].frame)
        })
    }
}

impl Scope for Within<'_> {
    fn variable(&self, name: &str) -> Option<&Value> {
        let run = self.run;
        let own = self.frames().find_map(|frame| {
            let frame = &run.frames[frame];
            let Some(parent) = frame.parent else { return (name == "inputs").then_some(&run.spec.input) };
            let (holder, (round, index)) = (&run.nodes[parent], &frame.round);
            match (&run.step(parent).action, name) {
                (Action::Workflow { .. }, "inputs") => holder.value.as_ref(),
                (Action::ForEach { variable, .. }, _) if variable == name => holder.value.as_ref()?.get(round),
                (Action::ForEach { .. } | Action::Repeat { .. }, "index") => Some(index),
                (Action::Repeat { .. }, "previous") => {
                    Some(round.checked_sub(1).map_or(&Value::Null, |last| run.result(holder.children[last])))
                }
                _ => None,
            }
        });
        own.or((name == "run").then_some(&run.spec.vars))
    }

    fn step(&self, id: &str) -> Option<&Value> {
        self.node(id).map(|node| self.run.output(node))
    }
}
