//! Acts on the effects of a committed transition, and reports each outcome back to the run.

use std::collections::HashMap;
use std::time::Duration;

use jiff::SignedDuration;
use sayso_machine::id::RunId;
use sayso_machine::permit::{Permit, Receipt};
use sayso_machine::run::{CallKey, Effect, Input, Run, Spent};
use sayso_models::{Cx, Meter};
use sayso_telemetry::trace::carry;
use sayso_tools::{CallContext, Lease};
use sayso_workflow::Job;
use sayso_workflow::tool::{Impact, Outcome};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Activity, Runs};

const BREAK: Duration = Duration::from_millis(1);

/// A call to a tool or a model that has not been answered yet.
pub(crate) struct PendingCall {
    pub cancel: CancellationToken,
    pub has_effects: bool,
}

impl Runs {
    pub(crate) fn act(
        &self,
        run: &Run,
        effect: Effect,
        (receipt, lease): (Option<&Receipt>, Option<Lease>),
        pending: &mut HashMap<CallKey, PendingCall>,
    ) {
        let (runs, id, cancel) = (self.clone(), run.id().clone(), CancellationToken::new());
        match effect {
            Effect::Call { key, clearance, timeout } => {
                let has_effects = clearance.tool().impact != Impact::Lookup;
                pending.insert(key.clone(), PendingCall { cancel: cancel.clone(), has_effects });
                self.planning.watchers.tell(&id, || Activity::Calling(clearance.tool().name.clone()));
                let (workspace, relay) = (run.spec().workspace.clone().into(), self.waiting_calls.relay_for(run));
                let context = CallContext { workspace, timeout: unsigned(timeout), cancel, relay, lease };
                tokio::spawn(carry(runs.call(id, key, receipt.and_then(|receipt| clearance.redeem(receipt)), context)));
            }
            Effect::Think { key, job, input, timeout } => {
                pending.insert(key.clone(), PendingCall { cancel: cancel.clone(), has_effects: false });
                let (by, workspace) = (run.spec().requester.clone(), run.spec().workspace.clone());
                let (steps, run, cx) =
                    (self.clone(), id.clone(), Cx { requester: by.name.clone(), cancel, ..Cx::default() });
                let meter = cx.meter.clone();
                let thinking = async move {
                    match job {
                        Job::Agent => steps.planning.next_move(&run, &by, &workspace, input, &cx).await,
                        Job::Tighten => {
                            let today = jiff::Timestamp::now().to_zoned_datetime(steps.settings.zone().clone()).date();
                            sayso_dictation::tighten::step(steps.planning.models(), &input, today, &cx).await
                        }
                        Job::Clarify => sayso_dictation::clarify::run(steps.planning.models(), &input, &cx).await,
                        Job::Prompt => sayso_answer::steps::prompt(steps.planning.models(), &input, &cx).await,
                        Job::Verdict => sayso_answer::steps::check(steps.planning.models(), &input, &cx).await,
                    }
                };
                tokio::spawn(carry(runs.think(id, key, thinking, unsigned(timeout), meter)));
            }
            // A flight under the key of no step, so that the run has a driver meanwhile, and counts as moving.
            Effect::Rest => {
                pending.insert(CallKey::default(), PendingCall { cancel, has_effects: false });
                tokio::spawn(async move {
                    tokio::time::sleep(BREAK).await;
                    runs.report(&id, Input::Rested);
                });
            }
            Effect::Abort(key) => pending.get(&key).into_iter().for_each(|call| call.cancel.cancel()),
            Effect::Abandon(state) => {
                self.settings.toolbox.abandon(&state);
                self.replica().iter().for_each(|replica| replica.abandon(&state));
            }
        }
    }

    async fn call(self, run: RunId, key: CallKey, permit: Option<Permit>, context: CallContext) {
        let Some(permit) = permit else {
            let outcome = Outcome::NotSent("the store gave no receipt for the intent".into());
            return self.report(&run, Input::Called { key, outcome });
        };
        // In a task of its own, so that even a panic below leaves the run an outcome.
        let toolbox = self.settings.toolbox.clone();
        let (outcome, late) = match tokio::spawn(carry(async move { toolbox.call(permit, context).await })).await {
            Ok(called) => (called.outcome, called.late),
            Err(error) => (Outcome::Lost(format!("the call broke down: {error}")), None),
        };
        self.report(&run, Input::Called { key: key.clone(), outcome });
        if let Some(late) = late
            && let Some(output) = late.await
        {
            self.report(&run, Input::Called { key, outcome: Outcome::done(output) });
        }
    }

    async fn think(
        self,
        run: RunId,
        key: CallKey,
        thinking: impl Future<Output = Result<Value, String>> + Send + 'static,
        timeout: Option<Duration>,
        meter: Meter,
    ) {
        let work = tokio::spawn(carry(async move {
            let Some(timeout) = timeout else { return thinking.await };
            let late = |_| Err(format!("the model did not answer within {timeout:?}"));
            tokio::time::timeout(timeout, thinking).await.unwrap_or_else(late)
        }));
        let result = work.await.unwrap_or_else(|error| Err(format!("the model step broke down: {error}")));
        let spent = Spent { calls: meter.calls().try_into().unwrap_or(u32::MAX), tokens: meter.tokens() };
        self.report(&run, Input::Thought { key, result, spent });
    }
}

fn unsigned(timeout: Option<SignedDuration>) -> Option<Duration> {
    timeout.map(SignedDuration::unsigned_abs)
}
