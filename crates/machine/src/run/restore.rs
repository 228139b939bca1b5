//! A run that comes back from a backup, or from a standby that lagged. Whatever it had left to do may have been done since,
//! so each remaining effect is uncertain: at once if its arguments are known, and otherwise when its turn comes.

use sayso_workflow::tool::{Impact, Tool};
use serde_json::Value;

use super::machine::Machine;
use super::record::{Change, Record};
use super::state::{NodeId, Phase, Run};
use crate::prompt::{Prompt, PromptStatus, QuestionKind};

impl Run {
    /// Whether a person must say that a call did not happen before it can be made.
    pub(super) fn must_suspect(&self, node: NodeId, tool: &Tool) -> bool {
        self.restored && tool.impact != Impact::Lookup && !self.nodes[node].call.suspected
    }
}

impl Machine<'_> {
    /// Needs no tools, and calls none.
    pub fn restore(&mut self) {
        if self.run.closed.is_some() {
            return;
        }
        self.write(Record::Restored);
        for node in 0..self.run.nodes.len() {
            let it = &self.run.nodes[node];
            let may_have_gone_out = match &it.phase {
                // Its calls are suspected one by one.
                Phase::Prompted(Prompt::Approval(approval)) if approval.is_list() => {
                    self.resolve(node, PromptStatus::Replaced, None, None);
                    continue;
                }
                Phase::Prompted(Prompt::Question(question)) if question.kind == QuestionKind::Uncertain => false,
                // One that was never called is not known to be a look-up.
                Phase::Prompted(Prompt::Approval(_)) | Phase::Parked { .. } => it.call.impact != Some(Impact::Lookup),
                Phase::Calling | Phase::Prompted(_) | Phase::Sleeping { .. } | Phase::BackedOff { .. } => {
                    it.call.effect_started
                }
                Phase::Pending | Phase::Open | Phase::Thinking | Phase::Done(_) => false,
            };
            if may_have_gone_out {
                let args = it.value.clone().unwrap_or_default();
                self.resolve(
                    node,
                    PromptStatus::Cancelled,
                    None,
                    Some("the store went back to an earlier state".into()),
                );
                self.suspect(node, args);
            }
        }
    }

    pub fn suspect(&mut self, node: NodeId, args: Value) {
        self.change(node, Change::Suspected(args));
        self.ask_what_happened(node, |tool, args| {
            format!(
                "This run came back from a backup or a standby. `{tool}` may have been called with {args} since that copy was made"
            )
        });
    }
}
