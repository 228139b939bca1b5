//! A coding agent's own calls, which its hook asks about. Sayso permits or refuses each, and the agent makes it.
//!
//! One that the gate settles at once is one audit entry. One that is held is a run, as any call through the gateway is.

use jiff::Timestamp;
use sayso_machine::id::{PromptId, RunId};
use sayso_machine::run::GatewayCall;
use sayso_machine::status::{Origin, Status};
use sayso_policy::gate::coding_agent::Hook;
use sayso_policy::gate::{Ruling, Verdict};
use sayso_policy::principal::Principal;
use sayso_workflow::digest;
use sayso_workflow::tool::Tool;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reply, Ticket, Visit, Wait};
use crate::observe::Occurrence;
use crate::{Batch, Error, Gateway, Kind, ids};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentCall {
    pub hook: Hook,
    /// The real path of the folder that the agent works on.
    pub project: String,
    /// One of `coding_agent.*`.
    pub tool: String,
    pub args: Value,
    /// The agent's own name for this call, if it has one.
    #[serde(default)]
    pub id: Option<String>,
    /// For an MCP call that goes to Sayso's gateway, the tool's name as that lists it.
    #[serde(default)]
    pub through_gateway: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub enum Permission {
    /// `args` are there if a person changed them.
    Allow {
        reason: String,
        args: Option<Value>,
    },
    Deny {
        reason: String,
    },
    /// Ask again to go on waiting.
    Pending {
        approval: Option<PromptId>,
    },
}

/// What the agent says came of a call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentOutcome {
    pub call: AgentCall,
    /// Null if the agent does not say.
    pub succeeded: Option<bool>,
    pub error: Option<String>,
    /// Whether the hook could not pass its permission on, for the reason in `error`.
    #[serde(default)]
    pub was_refused: bool,
}

/// That an approval has been used, under its run's id. Several hooks may wait for one, and each would make the call.
#[derive(Serialize, Deserialize)]
pub(super) struct Handover {
    to: Option<String>,
    lapses_at: Timestamp,
}

impl Kind for Handover {
    const NAME: &'static str = "handover";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

impl AgentCall {
    /// For the audit trail, where `call` ties an outcome to its permission.
    fn payload(&self, args: &Value) -> Value {
        let (Hook { agent, session, .. }, tool) = (&self.hook, &self.tool);
        let call = self.id.clone().unwrap_or_else(|| digest::of_json(&json!([tool, args])));
        json!({ "tool": tool, "agent": agent, "project": self.project, "session": session, "call": call })
    }
}

impl Gateway {
    /// Waits for a person as long as the gateway holds a request. Nothing is allowed before it is on record.
    pub async fn permission(&self, visit: &Visit, call: &AgentCall) -> Result<Permission, Error> {
        let (policy, by) = (self.rules.policy().await?, &visit.by);
        let tool = policy.catalog.get(&call.tool).filter(|it| Tool::is_a_coding_agents(&it.name));
        let tool =
            tool.ok_or_else(|| Error::Invalid(format!("{} is no coding agent's tool", sayso_text::cited(&call.tool))))?;
        tool.check_args(&call.args).map_err(Error::Invalid)?;
        if !call.project.starts_with('/') {
            return Err(Error::Invalid("`project` must be an absolute path".into()));
        }
        self.storage.in_step().and(self.storage.check_space().await)?;
        let gate = policy.gate(&by.name, ids::now()).within(&call.project).hooked(&call.hook);
        let Ruling { verdict, reason, rule } = gate.judge(tool, &call.args);
        if verdict != Verdict::Deny && self.is_served(call).await {
            return Ok(Permission::Allow { reason: "Sayso's gateway judges this call".into(), args: None });
        } else if verdict == Verdict::Ask || verdict == Verdict::Allow && policy.stops(tool) {
            return self.hold_for_a_person(visit, call, tool).await;
        }
        Occurrence::Verdict(verdict).count();
        let (mut payload, mut batch) = (call.payload(&call.args), Batch::default());
        (payload["args"], payload["reason"], payload["rule"]) = (call.args.clone(), json!(reason), json!(rule));
        batch.audit(&by.name, if verdict == Verdict::Allow { "permitted" } else { "refused" }, None, &payload);
        self.storage.commit(batch).await?;
        Ok(match verdict {
            Verdict::Allow => Permission::Allow { reason, args: None },
            _ => Permission::Deny { reason: format!("the rules deny this call: {reason}") },
        })
    }

    /// Whether the call is to one of the gateway's own tools, at a server's address or at the address for all.
    async fn is_served(&self, call: &AgentCall) -> bool {
        let Some(tool) = &call.through_gateway else { return false };
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let is_meant = |served: &std::sync::Arc<Tool>| {
            let names = [served.own_name(), &served.name.replacen('.', "__", 1)].map(plain);
            !served.is_built_in() && names.contains(&plain(tool))
        };
        call.tool == sayso_policy::gate::coding_agent::OTHER && self.settings.catalog_soon().await.tools().any(is_meant)
    }

    async fn hold_for_a_person(&self, visit: &Visit, call: &AgentCall, tool: &Tool) -> Result<Permission, Error> {
        let hooked = Some((&call.hook, call.project.as_str()));
        let (run, _line) = self.join_or_start(visit, &call.tool, Some(tool), &call.args, hooked).await?;
        let reason =
            match self.follow_call(visit, &run, &mut Ticket::default(), Value::Null, Wait::DecisionAndResult).await? {
                Reply::Result { edited, .. } => return self.hand_over(&visit.by, call, run, edited).await,
                Reply::Held(approval) => return Ok(Permission::Pending { approval: Some(approval.id) }),
                Reply::Running => return Ok(Permission::Pending { approval: None }),
                Reply::Denied(why) | Reply::Cancelled(why) | Reply::Failed(why) | Reply::Unavailable(why) => why,
                Reply::Error(_) | Reply::Asks(_) | Reply::Uncertain | Reply::Happened(_) => {
                    format!("run {run} gave no permission")
                }
            };
        Ok(Permission::Deny { reason })
    }

    async fn hand_over(
        &self,
        by: &Principal,
        call: &AgentCall,
        run: RunId,
        edited: Option<Value>,
    ) -> Result<Permission, Error> {
        let (args, mut batch) = (edited.as_ref().unwrap_or(&call.args), Batch::default());
        let (mut payload, reason) = (call.payload(args), "a person approved it".to_owned());
        (payload["args"], payload["reason"]) = (args.clone(), json!(reason));
        let handover = Handover { to: call.id.clone(), lapses_at: ids::now() + GatewayCall::TIMEOUT * 2 };
        batch.put_if(run.as_str(), 0, &by.name, &handover)?;
        batch.audit(&by.name, "permitted", Some(run.clone()), &payload);
        match self.storage.commit(batch).await {
            Err(Error::Conflict(_)) => {
                let first = self.storage.document::<Handover>(run.as_str()).await?.and_then(|it| it.value.to);
                if first.is_none() || first != call.id {
                    let reason = "it was approved once, and an identical call has used that approval".into();
                    return Ok(Permission::Deny { reason });
                }
            }
            other => drop(other?),
        }
        Ok(Permission::Allow { reason, args: edited })
    }

    pub async fn record_outcome(&self, by: &Principal, outcome: &AgentOutcome) -> Result<(), Error> {
        let (mut payload, mut batch) = (outcome.call.payload(&outcome.call.args), Batch::default());
        let error = json!(outcome.error.as_ref().map(|error| sayso_text::show::clip(error, 500)));
        if outcome.was_refused {
            payload["reason"] = error;
        } else {
            payload["status"] = json!(outcome.succeeded.map(|it| if it { "succeeded" } else { "failed" }));
            payload["error"] = error;
        }
        batch.audit(&by.name, if outcome.was_refused { "refused" } else { "made_by_agent" }, None, &payload);
        self.storage.commit(batch).await.map(drop)
    }

    /// Withdraws the cards of a session that has ended, since nobody is left to make their calls.
    pub async fn withdraw_calls_of(&self, by: &Principal, session: &str) -> Result<(), Error> {
        for id in self.runs_of_open_calls().await? {
            let Ok(run) = self.runs.get(by, &id).await else { continue };
            let is_its = matches!(&run.origin, Origin::Gateway { hook: Some(hook), .. } if hook.session.as_deref() == Some(session));
            if is_its && run.requester == by.name && run.status == Status::Waiting {
                // A person may be deciding it just now.
                drop(self.runs.cancel(by, &id).await);
            }
        }
        Ok(())
    }
}
