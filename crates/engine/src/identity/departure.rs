//! What ends when the last token, account or pairing of a name does.

use futures::future::join_all;
use sayso_machine::id::RunId;
use sayso_machine::prompt::PromptStatus;
use sayso_machine::run::{Change, Input, Record};
use sayso_machine::status::Status;
use sayso_policy::gate::Grant;
use sayso_policy::principal::{Principal, Role, given_name, goes_by};
use sayso_store::RunRow;
use serde_json::json;

use crate::identity::names::{Departed, Loss, WayIn};
use crate::identity::pairings::Offer;
use crate::identity::people::Link;
use crate::identity::sessions::Session;
use crate::{Batch, Error, Identity, Kind, Pairing, TokenInfo, ids, rule_text};

impl Identity {
    /// Who leaves if `name` suffers `loss`: they, if it was their last way in, and all whose last one a leaver made.
    async fn leavers(&self, name: &str, loss: Loss) -> Result<Vec<String>, Error> {
        let (all, mut leavers) = (self.names.ways_in().await?, Vec::<String>::new());
        loop {
            let is_lost = |way: &WayIn| {
                (way.name == name && (loss == Loss::Everything || loss == way.kind))
                    || way.made_by.as_ref().is_some_and(|by| leavers.contains(by))
            };
            let is_out = |holder: &&String| {
                **holder != Principal::local_owner().name && all.iter().filter(|way| way.name == **holder).all(is_lost)
            };
            let Some(next) = all.iter().map(|way| &way.name).filter(|it| !leavers.contains(it)).find(is_out) else {
                return Ok(leavers);
            };
            leavers.push(next.clone());
        }
    }

    /// The rules that someone can approve now, and nobody could if the person `name` were removed.
    pub async fn rules_needing(&self, by: &Principal, name: &str) -> Result<Vec<String>, Error> {
        Error::unless_owner(by, "manage people")?;
        let name = self.account(&self.names.holder(name).await?).await?.key;
        let leavers = self.leavers(&name, Loss::Everything).await?;
        let mut people = self.names.name_holders().await?;
        people.retain(|(_, role)| *role >= Role::Approver);
        let all_leave = |approvers: &[String]| {
            let named: Vec<_> = people.iter().filter(|(who, _)| approvers.iter().any(|it| goes_by(who, it))).collect();
            !named.is_empty() && named.iter().all(|(who, _)| leavers.contains(who))
        };
        let policy = self.rules.policy().await?;
        let in_force = policy.rules.iter().filter(|rule| rule.until.is_none_or(|until| until > ids::now()));
        Ok(in_force.filter(|rule| rule.terms.approvers.as_deref().is_some_and(all_leave)).map(rule_text).collect())
    }

    /// Ends each `T` that `maker` made, and names those that were for others.
    async fn end_made_by<T: Kind>(
        &self,
        maker: &str,
        what: &str,
        holder: fn(&T) -> &str,
        batch: &mut Batch,
    ) -> Result<Vec<String>, Error> {
        let mut ended = Vec::new();
        for (_, it) in self.storage.documents_by::<T>().await?.into_iter().filter(|(by, _)| by == maker) {
            batch.delete::<T>(&it.key);
            ended.extend((holder(&it.value) != maker).then(|| format!("{what} of {}", holder(&it.value))));
        }
        Ok(ended)
    }

    /// Commits `batch`, which takes `loss` from `name`. If that leaves them no way in, they have left: their grants and
    /// schedules end in the same commit, as do the ways in that they made for others, which are returned. From then on
    /// their runs can only be cancelled. The gateway calls that wait with their yes are cancelled too.
    pub(crate) async fn dismiss(
        &self,
        by: &str,
        name: &str,
        loss: Loss,
        mut batch: Batch,
    ) -> Result<Vec<String>, Error> {
        let (leavers, mut all_ended) = (self.leavers(name, loss).await?, Vec::new());
        for name in &leavers {
            let (given, holder) = given_name(name);
            batch.put(given, by, &Departed(holder))?;
            let ended = [
                self.end_made_by::<TokenInfo>(name, "a token", |it| &it.name, &mut batch).await?,
                self.end_made_by::<Link>(name, "a sign-in link", |it| &it.name, &mut batch).await?,
                self.end_made_by::<Session>(name, "a session", |it| &it.name, &mut batch).await?,
                self.end_made_by::<Offer>(name, "a Telegram link", |it| &it.name, &mut batch).await?,
                self.end_made_by::<Pairing>(name, "the Telegram pairing", |it| &it.name, &mut batch).await?,
            ]
            .concat();
            batch.audit(by, "departed", None, &json!({ "name": name, "ended": ended }));
            all_ended.extend(ended);
            self.schedules.withdraw_schedules(by, name, &mut batch).await?;
            self.withdraw_pairings(name, &mut batch).await?;
        }
        let grants = self.storage.documents::<Grant>().await?;
        let theirs = grants.iter().filter(|it| leavers.contains(&it.value.caller) || leavers.contains(&it.value.by));
        theirs.for_each(|grant| batch.revoke(by, &grant.key));
        // In its own task, so that a caller who goes away cannot come between the commit and what follows from it.
        let (identity, by, name) = (self.clone(), by.to_owned(), name.to_owned());
        let dismissed = tokio::spawn(async move {
            let committed = identity.rules.change_policy(batch).await;
            identity.known_tokens.forget();
            committed?;
            let mut uncollected = Vec::new();
            for leaver in &leavers {
                uncollected.extend(identity.uncollected(leaver).await?);
            }
            // Someone who stays loses only the calls that came through the gateway, which their tokens made.
            let was_by_token = |run: &RunRow| run.requester == name && loss == Loss::Tokens && run.origin == "gateway";
            identity
                .cancel_runs(&by, |run| {
                    leavers.contains(&run.requester) || was_by_token(run) || uncollected.contains(&run.id)
                })
                .await
        });
        dismissed.await.map_err(|_| Error::stopping())?.map(|()| all_ended)
    }

    /// The gateway calls that `approver` has approved, and that wait for their agent.
    async fn uncollected(&self, approver: &str) -> Result<Vec<RunId>, Error> {
        let mut found = Vec::new();
        for run in self.storage.runs_with(Status::Waiting).await?.into_iter().filter(|run| run.origin == "gateway") {
            let journal = self.runs.journal(&Principal::local_owner(), &run.id).await?;
            let latest = journal.iter().rev().find_map(|entry| match &entry.record {
                Record::Step { change: Change::Resolved { status: PromptStatus::Approved, .. }, .. } => {
                    Some(entry.by == approver)
                }
                Record::Step { change: Change::Held { .. } | Change::Called { .. }, .. } => Some(false),
                _ => None,
            });
            found.extend((latest == Some(true)).then_some(run.id));
        }
        Ok(found)
    }

    async fn cancel_runs(&self, by: &str, chosen: impl Fn(&RunRow) -> bool) -> Result<(), Error> {
        for status in [Status::Running, Status::Waiting, Status::Uncertain] {
            let mut runs = self.storage.runs_with(status).await?;
            runs.retain(&chosen);
            let cancels = runs.iter().map(|run| self.runs.ask(&run.id, Input::Cancel { by: by.into() }));
            for outcome in join_all(cancels).await {
                // A conflict means that it has just ended.
                if !matches!(outcome, Err(Error::Conflict(_))) {
                    outcome?;
                }
            }
        }
        Ok(())
    }
}
