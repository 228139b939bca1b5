//! An outside agent's call: a run of one step that goes on only while its agent is there to take the result.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_workflow::template::Template;
use sayso_workflow::tool::Continuation;
use sayso_workflow::{Action, Limits, Step, Workflow};
use serde_json::{Map, Value};

use super::calls::{CHANGED, Standing};
use super::input::Refusal;
use super::machine::Machine;
use super::record::{Change, Ending};
use super::state::{NodeId, Phase, Run};
use crate::prompt::{Approval, Prompt};
use crate::status::Origin;

const THE_CALL: NodeId = 0;

/// An outside agent's call, as its agent may see it.
#[derive(Clone, Debug, PartialEq)]
pub struct GatewayCall {
    /// The digest in the run's origin.
    pub call: String,
    pub tool: String,
    pub stage: Stage,
    /// The arguments, if a person changed them.
    pub edited: Option<Value>,
    pub was_approved: bool,
    pub was_called: bool,
    pub started_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Held(Box<Approval>),
    /// Approved, and waiting for the agent.
    Approved,
    /// The tool wants input from the agent. `state` is that of its round.
    Asking {
        round: u32,
        state: Value,
    },
    Running,
    Uncertain,
    Ended {
        ending: Ending,
        at: Timestamp,
    },
}

impl GatewayCall {
    /// How long a call waits for its agent: once it is approved, has asked for input, or has a result.
    pub const TIMEOUT: SignedDuration = SignedDuration::from_hours(1);

    /// The workflow of one call. The arguments are a literal, so nothing in them is evaluated or converted.
    pub fn workflow(tool: &str, args: Value) -> Workflow {
        let args = Template::Literal(args);
        let action = Action::Tool { tool: tool.into(), args, sources: Default::default(), context: None };
        let (steps, limits) = (Arc::new([Step::new("call", action)]), Limits::default());
        Workflow { name: tool.into(), description: None, inputs: Map::new(), steps, outputs: None, limits }
    }
}

impl Run {
    pub(super) fn is_gateway_call(&self) -> bool {
        matches!(self.spec.origin, Origin::Gateway { .. })
    }

    /// `None` unless the gateway started this run.
    pub fn gateway_call(&self) -> Option<GatewayCall> {
        let (Origin::Gateway { call, .. }, Some(node)) = (&self.spec.origin, self.nodes.get(THE_CALL)) else {
            return None;
        };
        let Action::Tool { tool, args: Template::Literal(sent), .. } = &self.step(THE_CALL).action else { return None };
        let stage = match (&node.phase, &node.call.round) {
            (Phase::Prompted(Prompt::Approval(approval)), _) => Stage::Held(Box::new(approval.clone())),
            (Phase::Prompted(Prompt::Question(_)), _) => Stage::Uncertain,
            (Phase::Parked { .. }, None) => Stage::Approved,
            (Phase::Parked { .. }, Some((round, _))) => {
                Stage::Asking { round: node.attempt, state: round.state.clone() }
            }
            (Phase::Done(ending), _) => {
                Stage::Ended { ending: ending.clone(), at: node.finished_at.unwrap_or(self.started_at) }
            }
            _ => Stage::Running,
        };
        Some(GatewayCall {
            call: call.clone(),
            tool: tool.clone(),
            stage,
            edited: node.value.clone().filter(|args| args != sent),
            was_approved: node.call.approved,
            was_called: node.attempt > 0 || node.call.effect_started,
            started_at: self.started_at,
        })
    }
}

impl Machine<'_> {
    /// Lets a call that is no longer held go on. An outside agent's first waits for that agent.
    pub fn release(&mut self, node: NodeId, args: Value) {
        if self.run.is_gateway_call() { self.park(node) } else { self.gate_or_fail(node, args, Standing::Covered) }
    }

    pub fn park(&mut self, node: NodeId) {
        self.change(node, Change::Parked { until: self.after(GatewayCall::TIMEOUT) });
    }

    /// Uses up the approval, or the round of input. A second return finds the call gone on, and changes nothing.
    pub fn collect(&mut self, round: Option<u32>, responses: Value) -> Result<(), Refusal> {
        let state = match self.run.gateway_call().map(|gateway_call| gateway_call.stage) {
            Some(Stage::Approved) if round.is_none() => None,
            Some(Stage::Asking { round: open, state }) if round == Some(open) => Some(state),
            _ => return Ok(()),
        };
        let tool = self.tool(THE_CALL).map_err(|why| Refusal::Unavailable(format!("{why}; the call still waits")))?;
        if self.env.policy.stops(&tool) {
            return Err(Refusal::Unavailable("every effect is paused; the call still waits".into()));
        }
        self.by = self.run.spec.requester.name.clone();
        let node = &self.run.nodes[THE_CALL];
        if let Some(state) = state {
            self.call_again(THE_CALL, Continuation { state, answers: vec![responses] });
        } else {
            let standing = if node.call.tool_hash == tool.hash() { Standing::Covered } else { Standing::Ask(CHANGED) };
            self.gate_or_fail(THE_CALL, node.value.clone().unwrap_or_default(), standing);
        }
        Ok(())
    }
}
