//! Takes back the approvals that a change of policy has made needless or hopeless.

use futures::future::join_all;
use sayso_machine::prompt::{Approval, Prompt};
use sayso_machine::run::Input;
use sayso_machine::status::RunView;
use sayso_policy::gate;
use sayso_policy::gate::Verdict;
use sayso_policy::principal::Principal;
use sayso_workflow::digest;
use serde_json::json;

use crate::rules::{PAUSE, Pause, REVIEWED, Reviewed};
use crate::{Batch, Error, PromptKind, PromptQuery, Runs, ids};

impl Runs {
    /// Lifts the pause, and gives the runs that it alone was holding.
    pub async fn resume(&self, by: &Principal) -> Result<Vec<RunView>, Error> {
        Error::unless_owner(by, "lift the pause")?;
        self.rules.store_pauses().await?;
        let mut batch = Batch::default();
        batch.delete::<Pause>(PAUSE);
        batch.audit(&by.name, "resumed", None, &json!({}));
        self.rules.change_policy(batch).await?;
        self.review().await
    }

    /// After a change of policy: nobody is asked to approve what the rules deny, or what only a pause had held.
    pub(crate) async fn review(&self) -> Result<Vec<RunView>, Error> {
        self.rules.store_pauses().await?;
        let policy = self.rules.policy().await?;
        let denials: Vec<_> =
            policy.rules.iter().filter(|it| it.verdict == Verdict::Deny).map(ToString::to_string).collect();
        let now = digest::of_json(&json!([denials, policy.paused, policy.departed, policy.generations]));
        if self.storage.document::<Reviewed>(REVIEWED).await?.is_some_and(|it| it.value.0 == now) {
            return Ok(Vec::new());
        }
        let stale = |it: &Approval| {
            let gate = it.gate(policy.gate(&it.requester, ids::now()));
            let denied = it.calls().iter().any(|(tool, args)| gate.denial(tool, args).is_some());
            (denied
                || it.retired_server(&policy.generations).is_some()
                || policy.has_left(&it.requester)
                || (it.reason == gate::PAUSED && !policy.paused))
                .then_some(Input::Review)
        };
        let moved = self.revisit(stale).await?;
        let mut batch = Batch::default();
        batch.put(REVIEWED, Principal::SYSTEM, &Reviewed(now))?;
        self.storage.commit(batch).await?;
        Ok(moved)
    }

    /// Hands the run of each pending approval the input that `input_for` gives for it, if any, and gives those runs.
    pub(crate) async fn revisit(&self, input_for: impl Fn(&Approval) -> Option<Input>) -> Result<Vec<RunView>, Error> {
        let mut moved = Vec::new();
        let mut query = Some(PromptQuery { kind: Some(PromptKind::Approval), ..PromptQuery::pending() });
        while let Some(this) = query {
            let page = self.stored_prompts(&Principal::local_owner(), this.clone()).await?;
            let stale = page.items.iter().filter_map(|item| {
                let Prompt::Approval(it) = &item.prompt else { return None };
                input_for(it).map(|input| self.ask(&it.run, input))
            });
            for run in join_all(stale).await {
                moved.push(run?);
            }
            query = page.next.map(|cursor| PromptQuery { cursor: Some(cursor), ..this });
        }
        Ok(moved)
    }
}
