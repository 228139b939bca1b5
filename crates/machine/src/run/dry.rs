//! What a dry run does about the steps that depend on something it left out. It may show a call that a real run
//! would not make, but never hides one.

use std::collections::BTreeSet;

use sayso_text::listed;
use sayso_workflow::expr::Expr;
use sayso_workflow::{Action, Step};
use serde_json::Value;

use super::machine::Machine;
use super::record::Ending;
use super::state::NodeId;
use crate::status::Status;

/// The ending of a step whose `if` does not hold.
pub(super) fn unmet(condition: &Expr) -> Ending {
    Ending::noted(Status::Skipped, format!("`{}` is false", condition.source()))
}

impl Machine<'_> {
    /// Whether `condition` reads a step that this dry run left out.
    pub fn cannot_tell(&self, node: NodeId, condition: &Expr) -> bool {
        let is_left_out = |other: NodeId| {
            let by_its_if = self.run.step(other).condition.as_ref().and_then(|it| unmet(it).note);
            self.run.ending(other).is_some_and(|it| it.status == Status::Skipped && it.note != by_its_if)
        };
        let scope = self.run.scope(node);
        self.run.spec.dry && condition.reads().steps.iter().filter_map(|id| scope.node(id)).any(is_left_out)
    }

    /// Ends a branch of which either side might run, naming the calls of both.
    pub fn skip_undecided(&mut self, node: NodeId, step: &Step) {
        let (mut ahead, mut calls) = (vec![step], BTreeSet::new());
        while let Some(step) = ahead.pop() {
            ahead.extend(step.action.blocks().into_iter().flat_map(|block| block.iter()));
            if let Action::Tool { tool, .. } = &step.action
                && let Some(tool) = self.env.catalog.get(tool)
            {
                let verdict = self.gate_of_run().foresee(tool, &Value::Null).verdict;
                calls.insert(format!("{} ({})", tool.name, verdict.as_str()));
            }
        }
        let calls = if calls.is_empty() { "no tool".into() } else { listed(calls, "and") };
        let note = format!("a dry run cannot tell which way this goes; it may call {calls}");
        self.finish(node, Ending::noted(Status::Skipped, note));
    }

    /// Ends a step whose input would have come from something that was not done.
    pub fn skip_unknowable(&mut self, node: NodeId, error: &str) {
        let verdict = self.tool(node).ok().map(|tool| self.gate_of_run().foresee(&tool, &Value::Null).verdict);
        let ending = Ending::noted(Status::Skipped, format!("it needs a result that a dry run does not have: {error}"));
        self.finish(node, Ending { withheld: verdict.map(|verdict| (verdict, Value::Null)), ..ending });
    }

    /// Whether a dry run has left out anything that this step could have read.
    pub fn follows_a_skip(&self, node: NodeId) -> bool {
        let (mut ahead, mut seen) = (vec![node], std::collections::HashSet::new());
        while let Some(next) = ahead.pop() {
            let it = &self.run.nodes[next];
            if self.run.ending(next).is_some_and(|ending| ending.status == Status::Skipped) {
                return true;
            }
            let waits = self.run.step(next).waits.iter().map(|&index| self.run.sibling(next, index));
            let inner = it.children.iter().flat_map(|&frame| self.run.frames[frame].nodes.clone());
            ahead.extend(waits.chain(inner).chain(self.run.frames[it.frame].parent).filter(|it| seen.insert(*it)));
        }
        false
    }
}
