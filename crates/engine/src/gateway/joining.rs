//! Finds the run that an identical call joins, or starts one.
//!
//! A call is open from the commit that starts its run until its agent has been given the end of it. Clients repeat a
//! request whose answer they lost, so while it is open a repeat must not become a second call.

use std::sync::Arc;

use jiff::Timestamp;
use sayso_machine::id::RunId;
use sayso_machine::prompt::PromptStatus;
use sayso_machine::run::{GatewayCall, Stage};
use sayso_machine::status::{Origin, Status};
use sayso_policy::gate::Verdict;
use sayso_policy::gate::coding_agent::Hook;
use sayso_policy::principal::Principal;
use sayso_store::PromptFilter;
use sayso_workflow::tool::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Visit;
use super::ticket::call_digest;
use crate::runs::waiting_calls::WaitingCall;
use crate::{Batch, Error, Gateway, Kind, PromptKind, Start, Stored, Version, ids};

/// Stored under the digest of the call.
#[derive(Serialize, Deserialize)]
struct OpenCall {
    run: RunId,
    /// When to see whether anyone could still join it.
    check_at: Timestamp,
}

impl Kind for OpenCall {
    const NAME: &'static str = "gateway_call";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.check_at)
    }
}

impl OpenCall {
    fn of(run: RunId) -> Self {
        Self { run, check_at: ids::now() + GatewayCall::TIMEOUT }
    }
}

impl Gateway {
    /// `tool` is `None` while its server is down. The line must be kept until the run is followed.
    pub(super) async fn join_or_start(
        &self,
        visit: &Visit,
        name: &str,
        tool: Option<&Tool>,
        args: &Value,
        hooked: Option<(&Hook, &str)>,
    ) -> Result<(RunId, Arc<WaitingCall>), Error> {
        let whole = hooked.map(|hooked| serde_json::json!([args, hooked]));
        let (by, call) = (&visit.by, call_digest(&visit.by, name, whole.as_ref().unwrap_or(args)));
        let policy = self.rules.policy().await?;
        let gate = policy.gate(&by.name, ids::now());
        let gate = hooked.map_or(gate, |(hook, project)| gate.within(project).hooked(hook));
        let asks = tool.is_some_and(|tool| match gate.judge(tool, args).verdict {
            Verdict::Allow => policy.stops(tool),
            verdict => verdict == Verdict::Ask,
        });
        let (line, admission_lock) = (self.runs.waiting_calls.line(&call), self.admission_lock(&by.name));
        let _turn = if asks { Some(admission_lock.lock().await) } else { None };
        loop {
            let open = self.storage.document::<OpenCall>(&call).await?;
            if let Some(open) = &open
                && self.takes_joiners(&open.value.run).await?
            {
                return Ok((open.value.run.clone(), line));
            }
            if tool.is_none() {
                return Err(Error::Unavailable(self.settings.toolbox.catalog().explain_missing(name)));
            }
            if asks {
                self.check_pending(by).await?;
            }
            let run = ids::new_run();
            let mut start = Start::new(Version::new(GatewayCall::workflow(name, args.clone()))?, Value::Null);
            start.origin = Origin::Gateway { call: call.clone(), hook: hooked.map(|(hook, _)| Box::new(hook.clone())) };
            start.workspace = hooked.map(|(_, project)| project.into());
            start.with.put_if(&call, open.map_or(0, |it| it.version), &by.name, &OpenCall::of(run.clone()))?;
            *line.relay.lock() = visit.relay.clone();
            match self.runs.start_as(run.clone(), by, start, None, None).await {
                Ok(_) => return Ok((run, line)),
                // An identical call came first.
                Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
    }

    async fn takes_joiners(&self, run: &RunId) -> Result<bool, Error> {
        let Some(gateway_call) = self.runs.load(run, None).await?.0.gateway_call() else { return Ok(false) };
        let Stage::Ended { ending, at } = gateway_call.stage else { return Ok(true) };
        let age = ids::now().duration_since(at);
        Ok(match ending.status {
            Status::Declined => age < self.settings.config().gateway.refuse_for,
            _ => gateway_call.was_called && age < GatewayCall::TIMEOUT,
        })
    }

    async fn check_pending(&self, by: &Principal) -> Result<(), Error> {
        let most = self.settings.config().gateway.most_pending;
        let filter = PromptFilter {
            kind: Some(PromptKind::Approval.as_str()),
            status: Some(PromptStatus::Pending.as_str()),
            requester: Some(by.name.clone()),
            limit: most,
            ..PromptFilter::default()
        };
        if self.storage.store.prompts(filter).await?.len() < most {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "{most} of your calls already wait for approval, so this one was not taken; make it again once a person \
             has decided some of them"
        )))
    }

    /// Notes that the agent is being given the end of `run`, so that the same call again is a new one.
    pub(super) async fn close_call(&self, call: &str, run: &RunId) -> Result<(), Error> {
        match self.storage.document::<OpenCall>(call).await? {
            Some(open) if open.value.run == *run => self.replace_call(open, None).await,
            _ => Ok(()),
        }
    }

    pub(crate) async fn runs_of_open_calls(&self) -> Result<Vec<RunId>, Error> {
        Ok(self.storage.documents::<OpenCall>().await?.into_iter().map(|it| it.value.run).collect())
    }

    pub(super) async fn forget_abandoned_calls(&self) -> Result<(), Error> {
        let now = ids::now().as_millisecond();
        for due in
            self.storage.store.next_due(OpenCall::NAME, 500).await?.into_iter().filter(|it| it.due_at <= Some(now))
        {
            let open = Stored::<OpenCall>::read(due)?;
            let kept = self.takes_joiners(&open.value.run).await?.then(|| OpenCall::of(open.value.run.clone()));
            self.replace_call(open, kept).await?;
        }
        Ok(())
    }

    /// Does nothing if the document has changed since it was read.
    async fn replace_call(&self, open: Stored<OpenCall>, with: Option<OpenCall>) -> Result<(), Error> {
        let mut batch = Batch::default();
        match with {
            Some(with) => batch.put_if(&open.key, open.version, Principal::SYSTEM, &with)?,
            None => batch.delete_if::<OpenCall>(&open.key, open.version),
        }
        match self.storage.commit(batch).await {
            Ok(_) | Err(Error::Conflict(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl Gateway {
    fn admission_lock(&self, caller: &str) -> Arc<tokio::sync::Mutex<()>> {
        self.admission_locks.lock().entry(caller.into()).or_default().clone()
    }
}
