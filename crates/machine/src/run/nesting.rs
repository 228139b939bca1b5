//! Steps that hold other steps: branches, loops and sub-workflows.

use sayso_workflow::Action;
use serde_json::Value;

use super::machine::Machine;
use super::record::{Change, Ending};
use super::state::{FrameId, NodeId, Run};
use crate::status::Status;

/// What a step that holds others does next.
enum Next {
    Enter,
    Wait,
    End(Box<Ending>),
}

impl Next {
    fn end(ending: Ending) -> Self {
        Self::End(Box::new(ending))
    }
}

impl Machine<'_> {
    pub fn drive_blocks(&mut self, node: NodeId) {
        loop {
            match self.run.next(node) {
                Next::Enter if self.waits_for_a_new_list(node) => return,
                Next::Enter => {
                    self.change(node, Change::Entered);
                    self.stop_if_too_heavy();
                }
                Next::Wait => return,
                Next::End(ending) => return self.finish(node, *ending),
            }
        }
    }
}

impl Run {
    fn next(&self, id: NodeId) -> Next {
        let (node, action) = (&self.nodes[id], &self.step(id).action);
        if self.stopped.is_some() {
            return if node.open_children > 0 { Next::Wait } else { Next::end(Ending::with(Status::Cancelled)) };
        }
        if let Action::ForEach { concurrency, .. } = action {
            return self.next_item(id, *concurrency);
        }
        let Some(&last) = node.children.last() else { return Next::Enter };
        if node.open_children > 0 {
            return Next::Wait;
        }
        if let Some(fault) = self.fault(last) {
            return Next::end(fault);
        }
        let result = || self.result(last).clone();
        let outcome = match action {
            Action::Workflow { workflow, .. } => {
                workflow.outputs.as_ref().map_or_else(|| Ok(result()), |it| it.eval(&self.within(last)))
            }
            Action::Repeat { most, until, .. } => {
                match (until.as_ref().map(|it| (it.holds(&self.within(last)), it)), node.children.len() < *most) {
                    (Some((Err(error), _)), _) => Err(error),
                    (Some((Ok(true), _)), _) | (None, false) => Ok(result()),
                    (_, true) => return Next::Enter,
                    (Some((_, until)), false) => Err(format!("`{}` did not hold in {most} rounds", until.source())),
                }
            }
            _ => Ok(result()),
        };
        Next::end(match outcome {
            Ok(output) => Ending::succeeded(output),
            Err(error) if self.spec.dry => Ending::noted(Status::Skipped, format!("a dry run cannot tell: {error}")),
            Err(error) => Ending::failed(error),
        })
    }

    /// Items are branches: one that fails does not stop the others.
    fn next_item(&self, id: NodeId, concurrency: usize) -> Next {
        let node = &self.nodes[id];
        let items = node.value.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
        if node.children.len() < items && node.open_children < concurrency.max(1) {
            return Next::Enter;
        }
        if node.open_children > 0 {
            return Next::Wait;
        }
        let fault = node.children.iter().filter_map(|&frame| self.fault(frame)).min_by_key(|fault| fault.status);
        let results = || node.children.iter().map(|&frame| self.result(frame).clone()).collect();
        let Some(mut fault) = fault else { return Next::end(Ending::succeeded(results())) };
        let good = node.children.iter().filter(|&&frame| self.fault(frame).is_none()).count();
        if let Some(note) = fault.note.as_mut().filter(|_| good > 0) {
            *note = format!("{good} of its {items} items succeeded, and {note}");
        }
        Next::end(fault)
    }

    /// The worst thing that went wrong in a finished block. What only fed a join that went on without it is forgiven.
    pub(super) fn fault(&self, frame: FrameId) -> Option<Ending> {
        let nodes = self.frames[frame].nodes.clone();
        let mut ahead: Vec<_> = nodes.filter(|&it| !self.satisfies(it) && self.nodes[it].waiters.is_empty()).collect();
        let mut faults: std::collections::BTreeSet<_> = ahead.iter().copied().collect();
        while let Some(node) = ahead.pop() {
            let waits = self.step(node).waits.iter().map(|&index| self.sibling(node, index));
            ahead.extend(waits.filter(|&wait| !self.satisfies(wait) && faults.insert(wait)));
        }
        let endings = faults.into_iter().filter_map(|node| Some((self.ending(node)?, &self.nodes[node].path)));
        let (ending, path) = endings.min_by_key(|(ending, _)| (ending.status == Status::Cancelled, ending.status))?;
        Some(match &ending.error {
            Some(error) => Ending { status: ending.status, ..Ending::failed(format!("`{path}`: {error}")) },
            None => Ending::noted(ending.status, format!("`{path}` is {}", ending.status)),
        })
    }
}
