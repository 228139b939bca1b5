//! Follows a call's run for as long as its agent waits, and moves it on where it waits for the agent.

use std::time::Duration;

use sayso_machine::id::RunId;
use sayso_machine::prompt::Approval;
use sayso_machine::run::{Ending, GatewayCall, Input, Stage};
use sayso_machine::status::Status;
use sayso_policy::principal::Principal;
use serde_json::Value;
use tokio::time::sleep;

use super::{Reply, Ticket, Visit, Wait};
use crate::{Error, Gateway};

/// Clients give a request a minute, and some of it went on the decision. An answer must come before they cancel.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(55);

impl Gateway {
    /// The call behind `run`. Not even an owner may collect someone else's.
    pub async fn gateway_call(&self, by: &Principal, run: &RunId) -> Result<GatewayCall, Error> {
        let (loaded, ..) = self.runs.load(run, None).await?;
        loaded
            .gateway_call()
            .filter(|_| loaded.spec().requester.name == by.name)
            .ok_or_else(|| crate::runs::no_such_run(run))
    }

    pub(super) async fn follow_call(
        &self,
        visit: &Visit,
        run: &RunId,
        ticket: &mut Ticket,
        mut responses: Value,
        wait: Wait,
    ) -> Result<Reply, Error> {
        let line = self.runs.waiting_calls.line(&self.gateway_call(&visit.by, run).await?.call);
        let (mut moved, hold) =
            (self.storage.rests_of(run).unwrap_or_else(|| line.moved.subscribe()), self.settings.config().gateway.hold);
        let left = |of: Duration| of.saturating_sub(visit.began.elapsed());
        loop {
            moved.mark_unchanged();
            let gateway_call = self.gateway_call(&visit.by, run).await?;
            ticket.was_called = gateway_call.was_called;
            let input = match gateway_call.stage {
                Stage::Running if visit.cancel.is_cancelled() => Input::Cancel { by: visit.by.name.clone() },
                // A client also cancels when it tires of waiting, so an approval is not withdrawn for that.
                _ if visit.cancel.is_cancelled() => return Ok(Reply::Cancelled("the request was cancelled".into())),
                Stage::Held(approval) => match self.form_decision(&visit.by, &approval, ticket, &responses.take()) {
                    Some(decision) => decision,
                    None if wait != Wait::DecisionAndResult => return Ok(Reply::Held(approval)),
                    None => tokio::select! {
                        biased;
                        _ = moved.changed() => continue,
                        () = visit.cancel.cancelled() => continue,
                        _ = visit.hurry.run_until_cancelled(sleep(left(hold))) => return Ok(Reply::Held(approval)),
                    },
                },
                Stage::Approved => Input::Collect { round: None, responses: Value::Null },
                Stage::Asking { round, .. } if ticket.round == Some(round) => {
                    Input::Collect { round: Some(round), responses: responses.take() }
                }
                Stage::Asking { round, state } => {
                    ticket.round = Some(round);
                    return Ok(Reply::Asks(state["requests"].clone()));
                }
                // A run that is running with no driver lost its worker, and any input recovers it.
                Stage::Running if !self.storage.has_replicas() && !self.runs.drivers.drives(run) => Input::Tick,
                Stage::Running if wait == Wait::Nothing => return Ok(Reply::Running),
                Stage::Running => tokio::select! {
                    biased;
                    _ = moved.changed() => continue,
                    () = visit.cancel.cancelled() => continue,
                    () = sleep(left(hold.max(CLIENT_TIMEOUT))), if gateway_call.was_approved => return Ok(Reply::Running),
                },
                Stage::Uncertain => return Ok(Reply::Uncertain),
                Stage::Ended { ending, .. } => {
                    // A denial stays open, which is what refuses the repeats.
                    if ending.status != Status::Declined
                        && let Err(error) = self.close_call(&gateway_call.call, run).await
                    {
                        tracing::error!(%run, "an identical call will get this result again: {error}");
                    }
                    return Ok(reply_of(ending, gateway_call.edited, gateway_call.was_called));
                }
            };
            if matches!(input, Input::Collect { .. }) {
                *line.relay.lock() = visit.relay.clone();
            }
            match self.runs.ask(run, input).await {
                // Something else moved the run first, or the rules want more of this decision than a form.
                Ok(_) | Err(Error::Conflict(_) | Error::Forbidden(_)) => {}
                Err(Error::Unavailable(why)) => return Ok(Reply::Unavailable(why)),
                Err(error) => return Err(error),
            }
        }
    }

    /// The decision in a client's answer to a form, if the owner trusts its forms. Otherwise an answer is nothing.
    fn form_decision(&self, by: &Principal, approval: &Approval, ticket: &Ticket, responses: &Value) -> Option<Input> {
        let by = by.person_behind_forms(&self.settings.config().gateway.trust_forms)?;
        let (decision, note) = ticket.form_answer(&approval.id, responses)?;
        Some(Input::Decide { by, approval: approval.id.clone(), digest: approval.digest.clone(), decision, note })
    }
}

fn reply_of(ending: Ending, edited: Option<Value>, was_called: bool) -> Reply {
    let why = ending.error.or(ending.note).unwrap_or_else(|| format!("it was {}", ending.status));
    match (ending.status, ending.output) {
        (Status::Declined, _) => Reply::Denied(why),
        (Status::Cancelled, _) => Reply::Cancelled(why),
        (Status::Succeeded, Value::Null) => Reply::Happened(why),
        (Status::Succeeded, result) => Reply::Result { result, edited },
        (Status::Expired, _) if !was_called => Reply::Failed(format!("the call was not made, because {why}")),
        (Status::Skipped, _) => Reply::Failed(format!("the call may or may not have happened, and {why}")),
        (_, Value::Null) => Reply::Failed(why),
        (_, reply) => match Reply::of_rejection(reply) {
            Reply::Result { result, .. } => Reply::Result { result, edited },
            error => error,
        },
    }
}
