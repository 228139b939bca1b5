//! Works out what a new run takes over from an old one. The old run is never changed.

use std::collections::HashSet;

use sayso_workflow::Action;
use sayso_workflow::tool::{Impact, Tool};

use super::calls::Standing;
use super::input::Refusal;
use super::record::{Ending, Inherited};
use super::state::{NodeId, ROOT, Run};
use crate::status::Status;

impl Run {
    /// For a run that starts again at `step`: it, and whatever waits for it or did not end well, is done again.
    /// So is whatever reads one of the inputs that have `changed`, and what waits for that.
    pub fn rewind(&self, step: &str, changed: &[&str]) -> Result<Inherited, Refusal> {
        let mut node = self.node_at(step)?;
        let mut redone = self.with_all_that_follows(node);
        for it in self.frames[ROOT].nodes.clone() {
            if !redone.contains(&it) && changed.iter().any(|name| self.step(it).reads_input(name)) {
                redone.extend(self.with_all_that_follows(it));
            }
        }
        let mut around = HashSet::new();
        while let Some(parent) = self.frames[self.nodes[node].frame].parent {
            let round = self.frames[self.nodes[node].frame].round.0;
            if matches!(self.step(parent).action, Action::Repeat { .. }) {
                let later = self.nodes[parent].children.iter().skip(round + 1);
                redone.extend(later.flat_map(|&frame| self.frames[frame].nodes.clone()));
            }
            redone.extend(self.with_all_that_follows(parent).into_iter().filter(|&it| it != parent));
            around.insert(parent);
            node = parent;
        }
        // Other input can give a loop other items, so what was done inside one cannot be matched up any more.
        Ok(self.inherit(redone, &around, changed.is_empty()))
    }

    /// For a run that offers the expired calls again as they were, and repeats nothing that was done.
    pub fn ask_again(&self) -> Result<Inherited, Refusal> {
        let expired = |&node: &NodeId| self.ending(node).is_some_and(|ending| ending.status == Status::Expired);
        if self.closed.is_none() || !(0..self.nodes.len()).any(|node| expired(&node)) {
            return Err(Refusal::Stale(format!("run {} is {}, not expired", self.id, self.status())));
        }
        let mut inherited = self.inherit(HashSet::new(), &HashSet::new(), true);
        for node in (0..self.nodes.len()).filter(expired).filter(|node| self.agents_call(*node).is_none()) {
            if let (Action::Tool { .. }, Some(args)) = (&self.step(node).action, &self.nodes[node].value) {
                let it = &self.nodes[node];
                inherited.drafts.insert(it.path.clone(), args.clone());
                inherited.editors.extend(it.call.editor.clone().map(|editor| (it.path.clone(), editor)));
            }
        }
        Ok(inherited)
    }

    /// Makes a new run of the same work ask before any effect that this run has started, or may still start.
    pub fn add_effects_to(&self, inherited: &mut Inherited) {
        let earlier = self.spec.inherited.iter().flat_map(|it| it.started.iter().cloned());
        let own = self.nodes.iter().filter(|it| it.call.effect_started).map(|it| without_indices(&it.path));
        inherited.started.extend(earlier.chain(own));
        inherited.overlaps |= self.restored || (self.closed.is_none() && self.stopped.is_none());
    }

    /// What the runs before this one mean for the first call of the step at `path`.
    pub(super) fn first_standing(&self, path: &str, tool: &Tool) -> Standing {
        match &self.spec.inherited {
            Some(it) if it.drafts.contains_key(path) => Standing::Ask("it expired before, and is offered again"),
            Some(it) if it.started.contains(&without_indices(path)) => Standing::REPEAT,
            Some(it) if it.overlaps && tool.impact != Impact::Lookup => {
                Standing::Ask("an earlier run of this work had not ended, so the call may happen twice")
            }
            _ if self.restored && tool.impact != Impact::Lookup => Standing::REPEAT,
            _ => Standing::Covered,
        }
    }

    /// `redone` steps lose everything inside them; steps `around` the target are entered again, but keep the rest.
    fn inherit(&self, mut redone: HashSet<NodeId>, around: &HashSet<NodeId>, keep_inner: bool) -> Inherited {
        let mut inherited = Inherited::default();
        self.add_effects_to(&mut inherited);
        let mut kept = HashSet::new();
        // A step always comes after the one that holds it.
        for (id, node) in self.nodes.iter().enumerate() {
            let parent = self.frames[node.frame].parent;
            // A model may ask for other calls the next time.
            if parent.is_some_and(|parent| !keep_inner || redone.contains(&parent) || self.is_agent(parent)) {
                redone.insert(id);
            }
            if parent.is_some_and(|parent| kept.contains(&parent)) {
                kept.insert(id);
            } else if let Some(ending) = self.ending(id)
                && self.satisfies(id)
                && !redone.contains(&id)
                && !around.contains(&id)
            {
                let note = Some(format!("kept from run {}", self.id));
                inherited.kept.insert(
                    node.path.clone(),
                    Ending { note, notice: None, private: self.is_private(id), ..ending.clone() },
                );
                kept.insert(id);
            }
        }
        inherited
    }

    fn with_all_that_follows(&self, node: NodeId) -> HashSet<NodeId> {
        let (mut ahead, mut found) = (vec![node], HashSet::from([node]));
        while let Some(next) = ahead.pop() {
            ahead.extend(self.nodes[next].waiters.iter().filter(|&&waiter| found.insert(waiter)));
        }
        found
    }
}

/// `each[2].send` becomes `each.send`.
fn without_indices(path: &str) -> String {
    path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
}
