//! The label on a call that stays out of chat services, and how it passes to the steps that read what came of it.

use sayso_policy::gate::mask_hides_code;
use serde_json::Value;

use super::record::Change;
use super::state::{NodeId, Run};

impl Run {
    /// Labels `node` if `change` shows it to be private, or if it begins after reading a step that is.
    pub(super) fn label(&mut self, node: NodeId, change: &Change) {
        let is_marked = match change {
            Change::Held { approval, .. } => approval.private,
            Change::Finished(ending) => ending.private,
            Change::Called { args, .. } => args.as_ref().is_some_and(mask_hides_code),
            _ => false,
        };
        if is_marked || self.is_private(node) {
            self.private.insert(node);
            // What holds it gives its result on. Its other items and steps are not labelled by that.
            let holders: Vec<_> = self.holders(node).collect();
            self.holds_private.extend(holders);
        }
    }

    pub(super) fn is_private(&self, node: NodeId) -> bool {
        if self.private.is_empty() || self.private.contains(&node) || self.holds_private.contains(&node) {
            return !self.private.is_empty();
        }
        let is_labelled = |it: &NodeId| self.private.contains(it) || self.holds_private.contains(it);
        // A model sees every result of its loop, and a round of a `repeat` that of the last.
        let remembers = |it: &NodeId| self.is_agent(*it) || self.nodes[*it].value == Some(Value::Null);
        self.holders(node).any(|it| remembers(&it) && is_labelled(&it))
            || self.holders(node).chain([node]).flat_map(|it| self.read_by(it)).any(|it| is_labelled(&it))
    }

    /// What a chat service gets in place of a message that comes from `node`, if that is private.
    pub(super) fn public_note(&self, node: NodeId) -> Option<String> {
        self.is_private(node).then(|| format!("Run {} has a message that is private. The console shows it.", self.id))
    }
}
