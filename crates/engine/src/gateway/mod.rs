//! The gate for outside agents: what becomes of their calls, whatever wire they came by.
//!
//! An allowed look-up goes straight to its server (`lookups`). Any other call is a run of one step, which identical
//! calls join (`joining`) and which moves only while its agent is there (`following`). What an agent must hand back
//! between requests is a [`Ticket`], sealed while it is in the agent's hands.

mod coding_agents;
mod following;
mod joining;
mod lookups;
mod seal;
mod ticket;

use std::sync::Arc;

use sayso_machine::id::RunId;
use sayso_machine::permit::{Call, Permit};
use sayso_machine::prompt::Approval;
use sayso_policy::principal::Principal;
pub use sayso_tools::{Change, Inquiry, List, Offering, Relay};
use sayso_workflow::tool::{Continuation, Outcome, Tool};
use serde_json::Value;
use tokio::sync::broadcast;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::coding_agents::{AgentCall, AgentOutcome, Permission};
pub use self::ticket::Ticket;
use crate::{Error, Rules, Runs, Service, Settings, Storage, Tasks, ids};

/// The call that a request is about.
#[derive(Clone, Debug)]
pub enum Target {
    Call {
        tool: String,
        args: Value,
    },
    /// One that the caller made before.
    Run(RunId),
}

/// One request of an agent.
#[derive(Clone, Debug)]
pub struct Visit {
    pub by: Principal,
    pub relay: Relay,
    /// Every wait is counted from here.
    pub began: Instant,
    /// The agent wants the call stopped. Dropping a visit stops only a look-up.
    pub cancel: CancellationToken,
    /// Ends a wait for a decision early.
    pub hurry: CancellationToken,
}

/// What a visit waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Nothing,
    Result,
    DecisionAndResult,
}

/// Where a call stands at the end of a visit.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The server's result, whole. `edited` has the arguments, if a person changed them.
    Result {
        result: Value,
        edited: Option<Value>,
    },
    /// The server's JSON-RPC error.
    Error(Value),
    /// The server's `inputRequests`; null if it only wants to be called again.
    Asks(Value),
    Held(Box<Approval>),
    Running,
    /// It may or may not have happened, and waits for a person to say which.
    Uncertain,
    /// A person said no.
    Denied(String),
    Cancelled(String),
    /// A person said that an uncertain call happened.
    Happened(String),
    /// There is no result, for this reason.
    Failed(String),
    /// Nothing was done or lost, and the same call may work later.
    Unavailable(String),
}

impl Reply {
    fn of_rejection(mut reply: Value) -> Self {
        match reply.get_mut("result") {
            Some(result) => Self::Result { result: result.take(), edited: None },
            None => Self::Error(reply.get_mut("error").map(Value::take).unwrap_or_default()),
        }
    }

    /// For an outcome that no run stands behind.
    fn of_outcome(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done { output, .. } => Self::Result { result: output, edited: None },
            Outcome::Rejected { reply, .. } => Self::of_rejection(reply),
            Outcome::NeedsInput(round) => Self::Asks(round.state["requests"].clone()),
            Outcome::Failed(why) | Outcome::NotSent(why) | Outcome::Lost(why) => Self::Failed(why),
        }
    }
}

/// Takes the calls of outside agents.
pub type Gateway = Service<GatewayParts>;

pub struct GatewayParts {
    pub(crate) storage: Storage,
    pub(crate) tasks: Tasks,
    pub(crate) settings: Settings,
    pub(crate) rules: Rules,
    pub(crate) runs: Runs,
    pub(crate) lookups: sayso_telemetry::Queue,
    pub(crate) admission_locks: parking_lot::Mutex<std::collections::HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    pub(crate) keys: parking_lot::Mutex<std::collections::HashMap<i64, seal::Key>>,
}

impl Gateway {
    /// Takes a call as far as it can go within `wait`, and notes in `ticket` where it got to. `responses` are the
    /// client's answers to what it was last asked.
    pub async fn visit(
        &self,
        visit: &Visit,
        target: &Target,
        ticket: &mut Ticket,
        mut responses: Value,
        wait: Wait,
    ) -> Result<Reply, Error> {
        let (run, _line) = match (&ticket.run, target) {
            (Some(run), _) | (None, Target::Run(run)) => (run.clone(), None),
            (None, Target::Call { tool: name, args }) => {
                let tool = self.served_tool(name).await?;
                if let Some(tool) = &tool {
                    let state = ticket.upstream.take().unwrap_or_default();
                    let continuation = Some(Continuation { state, answers: vec![responses.take()] });
                    let call = Call { tool: tool.clone(), args: args.clone(), continuation };
                    let permit = Permit::for_lookup(&self.rules.policy().await?.gate(&visit.by.name, ids::now()), call);
                    if let Some(permit) = permit {
                        return self.look_up(visit, permit, (name, args), ticket).await;
                    }
                }
                match self.join_or_start(visit, name, tool.as_deref(), args, None).await {
                    Ok((run, line)) => (run, Some(line)),
                    Err(Error::Unavailable(why)) => return Ok(Reply::Unavailable(why)),
                    Err(error) => return Err(error),
                }
            }
        };
        ticket.run = Some(run.clone());
        self.follow_call(visit, &run, ticket, responses, wait).await
    }

    /// A tool of an MCP server, or `None` while its server is down. The built-in tools are not for outside agents.
    pub async fn served_tool(&self, name: &str) -> Result<Option<Arc<Tool>>, Error> {
        let server = name.split_once('.').map_or("", |(server, _)| server);
        if let Some(tool) =
            self.settings.toolbox.catalog().get(name).filter(|_| self.settings.config().servers.contains_key(server))
        {
            return Ok(Some(tool.clone()));
        }
        match self.offering(server).await {
            Err(Error::Unavailable(_)) => Ok(None),
            offering => {
                let missing = || Error::NotFound(self.settings.toolbox.catalog().explain_missing(name));
                offering.and_then(|_| self.settings.toolbox.catalog().get(name).cloned().ok_or_else(missing)).map(Some)
            }
        }
    }

    /// What `server` offers, once it has answered.
    pub async fn offering(&self, server: &str) -> Result<Offering, Error> {
        let offering = self.settings.toolbox.offering(server).await;
        let offering = offering.ok_or_else(|| Error::NotFound(format!("there is no server called `{server}`")))?;
        offering.map_err(|reason| Error::Unavailable(format!("the server `{server}` is down: {reason}")))
    }

    /// Asks `server` about what it offers. That calls nothing, so the rules have no say.
    pub async fn inquire(&self, server: &str, inquiry: Inquiry, params: Value) -> Reply {
        Reply::of_outcome(self.settings.toolbox.inquire(server, inquiry, params).await)
    }

    /// Notice of each later change to a server's lists.
    pub fn list_changes(&self) -> broadcast::Receiver<Change> {
        self.settings.toolbox.changes()
    }

    pub(crate) async fn tidy_gateway(&self) -> Result<(), Error> {
        self.storage.forget_lapsed::<seal::Key>().await?;
        self.storage.forget_lapsed::<coding_agents::Handover>().await?;
        self.forget_abandoned_calls().await
    }
}
