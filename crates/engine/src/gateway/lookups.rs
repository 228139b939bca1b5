//! The short way, for a look-up that the rules allow: no run, and one audit entry before its result is given. That is not kept.

use std::path::PathBuf;
use std::time::Duration;

use sayso_machine::permit::Permit;
use sayso_machine::status::Status;
use sayso_policy::gate::Verdict;
use sayso_telemetry::trace::carry;
use sayso_tools::CallContext;
use sayso_workflow::tool::Outcome;
use serde_json::{Value, json};

use super::{Reply, Ticket, Visit};
use crate::observe::Occurrence;
use crate::runs::driver::STORE_RETRY;
use crate::{Batch, Error, Gateway};

/// How long a legacy server's look-up stays open for an answer from the client.
const INPUT_TIMEOUT: Duration = Duration::from_secs(600);

impl Gateway {
    pub(super) async fn look_up(
        &self,
        visit: &Visit,
        permit: Permit,
        (tool, args): (&str, &Value),
        ticket: &mut Ticket,
    ) -> Result<Reply, Error> {
        if self.tasks.draining.is_cancelled() {
            return Err(Error::stopping());
        }
        if let Err(fault) = self.storage.in_step().and(self.storage.check_space().await) {
            return Ok(Reply::Unavailable(fault.to_string()));
        }
        let Some(place) = self.lookups.enter() else {
            let busy = Error::busy(self.lookups.limit(), "look-ups are under way or not yet on record", "moving_runs");
            return Ok(Reply::Unavailable(busy.to_string()));
        };
        Occurrence::Verdict(Verdict::Allow).count();
        let cancel = visit.cancel.child_token();
        let _stop_if_dropped = cancel.clone().drop_guard();
        let context = CallContext {
            workspace: PathBuf::new(),
            timeout: None,
            cancel,
            relay: Some(visit.relay.clone()),
            lease: None,
        };
        let (gateway, by, payload) = (self.clone(), visit.by.name.clone(), json!({ "tool": tool, "args": args }));
        // In a task of its own, so that the server is told and the entry is made even if the caller goes away.
        let call = tokio::spawn(carry(async move {
            let outcome = gateway.settings.toolbox.call(permit, context).await.outcome;
            gateway.give_up_later(&outcome);
            let recorded = gateway.record_lookup(&by, payload, &outcome).await;
            drop(place);
            recorded.map(|()| outcome)
        }));
        let outcome = call.await.map_err(|error| Error::Internal(format!("the call broke down: {error}")))??;
        if let Outcome::NeedsInput(round) = &outcome {
            let mut state = round.state.clone();
            state["requests"] = Value::Null;
            ticket.upstream = Some(state);
        }
        Ok(Reply::of_outcome(outcome))
    }

    fn give_up_later(&self, outcome: &Outcome) {
        let Outcome::NeedsInput(round) = outcome else { return };
        if round.state["parked"].is_string() {
            let (toolbox, state) = (self.settings.toolbox.clone(), round.state.clone());
            tokio::spawn(self.tasks.draining.clone().run_until_cancelled_owned(async move {
                tokio::time::sleep(INPUT_TIMEOUT).await;
                toolbox.abandon(&state);
            }));
        }
    }

    async fn record_lookup(&self, by: &str, mut payload: Value, outcome: &Outcome) -> Result<(), Error> {
        payload["status"] = json!(match outcome {
            Outcome::Done { .. } => Status::Succeeded,
            Outcome::NeedsInput(_) => Status::Waiting,
            Outcome::Rejected { .. } | Outcome::Failed(_) | Outcome::NotSent(_) | Outcome::Lost(_) => Status::Failed,
        });
        let mut batch = Batch::default();
        batch.audit(by, "looked_up", None, &payload);
        while let Err(error) = self.storage.commit(batch.clone()).await {
            let pause = self.tasks.draining.run_until_cancelled(tokio::time::sleep(STORE_RETRY));
            if !matches!(error, Error::Full(_) | Error::Unavailable(_)) || pause.await.is_none() {
                return Err(error);
            }
        }
        Ok(())
    }
}
