//! A run as surfaces show it.

use sayso_workflow::Action;

use super::input::Refusal;
use super::state::{FrameId, NodeId, Phase, ROOT, Run};
use crate::prompt::Prompt;
use crate::status::{RunView, Status, StepView};

impl Run {
    pub fn view(&self) -> RunView {
        let closed = self.closed.as_ref();
        let mut view = RunView {
            id: self.id.clone(),
            workflow: self.workflow.name.clone(),
            status: self.status(),
            steps: Vec::with_capacity(self.nodes.len()),
            approvals: Vec::new(),
            questions: Vec::new(),
            requester: self.spec.requester.name.clone(),
            workspace: self.spec.workspace.clone(),
            input: self.spec.input.clone(),
            outputs: closed.map(|it| it.outputs.clone()).unwrap_or_default(),
            error: closed.and_then(|it| it.error.clone()),
            origin: self.spec.origin.clone(),
            dry: self.spec.dry,
            started_at: self.started_at,
            finished_at: closed.map(|it| it.at),
            wake_at: self.wake_at(),
            tool_calls: self.tool_calls,
            model_calls: self.spent.calls,
            tokens: self.spent.tokens,
            seq: self.seq,
        };
        self.list(ROOT, &mut view);
        view
    }

    pub fn has_used_a_model(&self) -> bool {
        self.spent.calls > 0
    }

    fn list(&self, frame: FrameId, view: &mut RunView) {
        for node in self.frames[frame].nodes.clone() {
            view.steps.push(self.step_view(node));
            match &self.nodes[node].phase {
                Phase::Prompted(Prompt::Approval(approval)) => view.approvals.push(approval.clone()),
                Phase::Prompted(Prompt::Question(question)) => view.questions.push(question.clone()),
                _ => {}
            }
            self.nodes[node].children.iter().for_each(|&child| self.list(child, view));
        }
    }

    pub(super) fn step_view(&self, id: NodeId) -> StepView {
        let (node, action, ending) = (&self.nodes[id], &self.step(id).action, self.ending(id));
        let withheld = ending.and_then(|it| it.withheld.as_ref());
        let calls = matches!(action, Action::Tool { .. } | Action::Think { .. });
        // A whole task holds the conversation before it.
        let given = node.value.as_ref().filter(|_| calls).map(|it| if self.is_agent(id) { &it["request"] } else { it });
        StepView {
            id: node.path.clone(),
            status: self.step_status(id),
            output: self.output(id).clone(),
            error: ending.and_then(|it| it.error.clone()),
            kind: action.kind().into(),
            tool: if let Action::Tool { tool, .. } = action { Some(tool.clone()) } else { None },
            args: withheld.map(|(_, args)| args).or(given).cloned(),
            attempts: node.attempt,
            note: match &node.phase {
                Phase::Done(ending) => ending.note.clone(),
                Phase::Prompted(Prompt::Approval(it)) => Some(format!("it waits for approval {}", it.id)),
                Phase::Prompted(Prompt::Question(it)) => Some(format!("it waits for an answer to {}", it.id)),
                Phase::Sleeping { until } => Some(format!("it waits until {until:.0}")),
                Phase::Parked { .. } if node.call.round.is_some() => {
                    Some("the tool waits for the agent's input".into())
                }
                Phase::Parked { .. } => Some("it is approved, and waiting for the agent".into()),
                Phase::BackedOff { until, error, .. } => Some(format!("it tries again at {until:.0}, after: {error}")),
                Phase::Pending | Phase::Open | Phase::Calling | Phase::Thinking => None,
            },
            verdict: withheld.map(|(verdict, _)| *verdict),
            late_result: node.call.late.clone(),
            private: self.is_private(id),
            started_at: node.started_at,
            finished_at: node.finished_at,
        }
    }

    /// A step that holds others stands where the liveliest of them does.
    pub(super) fn step_status(&self, id: NodeId) -> Status {
        let node = &self.nodes[id];
        node.phase.status().unwrap_or_else(|| {
            let inner = node.children.iter().flat_map(|&frame| self.frames[frame].nodes.clone());
            inner.map(|it| self.step_status(it)).filter(|status| !status.is_final()).min().unwrap_or(Status::Pending)
        })
    }

    pub(super) fn node_at(&self, path: &str) -> Result<NodeId, Refusal> {
        self.by_path.get(path).copied().ok_or_else(|| {
            let ids: Vec<_> = self.workflow.steps.iter().take(20).map(|step| step.id.as_str()).collect();
            Refusal::NotFound(format!("run {} has no step `{path}`; its steps are {}", self.id, ids.join(", ")))
        })
    }
}
