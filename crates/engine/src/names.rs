//! Who holds a name, and what ends when its last token, account or pairing does.

use std::collections::BTreeMap;

use futures::future::join_all;
use sayso_core::gate::Grant;
use sayso_core::id::RunId;
use sayso_core::principal::{Principal, Role, given_name};
use sayso_core::prompt::PromptStatus;
use sayso_core::run::{Change, Input, Record};
use sayso_core::show;
use sayso_core::status::Status;
use sayso_store::RunRow;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Batch, Engine, Error, Kind};

/// How many holders of a name have left, under the name as it was given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Departed(u32);

impl Kind for Departed {
    const NAME: &'static str = "departed";
}

/// What someone is losing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    Tokens,
    Pairing,
    Everything,
}

impl Engine {
    pub(crate) async fn departed(&self) -> Result<BTreeMap<String, u32>, Error> {
        Ok(self.documents::<Departed>().await?.into_iter().map(|it| (it.key, it.value.0)).collect())
    }

    /// The principal that someone means by `name`: its present holder, or its next one.
    pub(crate) async fn holder(&self, name: &str) -> Result<String, Error> {
        let departed = self.document::<Departed>(name).await?;
        Ok(departed.map_or_else(|| name.into(), |it| format!("{name}#{}", it.value.0.saturating_add(1))))
    }

    /// The principal that `what`, a token or a person, would be if it were given `name` and this role.
    pub(crate) async fn check_name(&self, name: &str, role: Role, what: &str) -> Result<String, Error> {
        let (given, allowed) = (given_name(name).0, |c: char| c.is_alphanumeric() || "-_.@ ".contains(c));
        let holder = self.holder(given).await?;
        if !given.starts_with(char::is_alphanumeric)
            || given.ends_with(' ')
            || given.len() > 64
            || !given.chars().all(allowed)
            || (name != given && name != holder)
        {
            let cure = "use up to 64 letters, digits, `-`, `_`, `.` and `@`, beginning with a letter or a digit";
            return Err(Error::Invalid(format!("`{}` cannot name {what}; {cure}", show::line(name))));
        }
        // A name owns runs and conversations, so an agent must never get a person's.
        match self.name_holders().await?.into_iter().find(|(taken, other)| *taken == holder && *other != role) {
            Some((_, other)) => {
                Err(Error::Conflict(format!("`{name}` is already an {}; choose another name", other.as_str())))
            }
            None => Ok(holder),
        }
    }

    /// Every name that is in use, with its role.
    pub(crate) async fn name_holders(&self) -> Result<Vec<(String, Role)>, Error> {
        self.holders_but(None).await
    }

    /// Without those that have only what `loss` takes.
    async fn holders_but(&self, loss: Option<Loss>) -> Result<Vec<(String, Role)>, Error> {
        let (owner, counts) = (Principal::local_owner(), |way| loss != Some(way) && loss != Some(Loss::Everything));
        let tokens = self.tokens(&owner).await?.into_iter().map(|it| (Loss::Tokens, it.name, it.role));
        let people = self.people(&owner).await?.into_iter().map(|it| (Loss::Everything, it.name, it.role));
        let paired = self.pairings(&owner).await?.into_iter().map(|it| (Loss::Pairing, it.name, it.role));
        let held = tokens.chain(people).chain(paired).filter(|(way, ..)| counts(*way));
        Ok(held.map(|(_, name, role)| (name, role)).chain([(owner.name, owner.role)]).collect())
    }

    /// Commits `batch`, which takes `loss` from `name`. If that leaves them no way in, they have left: their grants and
    /// schedules end in the same commit, and from then on their runs can only be cancelled. The gateway
    /// calls that wait with their yes are cancelled too.
    pub(crate) async fn dismiss(&self, by: &str, name: &str, loss: Loss, mut batch: Batch) -> Result<(), Error> {
        let is_among = |holders: Vec<(String, Role)>| holders.iter().any(|(it, _)| it == name);
        let leaves = is_among(self.name_holders().await?) && !is_among(self.holders_but(Some(loss)).await?);
        if leaves {
            let (given, holder) = given_name(name);
            batch.put(given, by, &Departed(holder))?;
            batch.audit(by, "departed", None, &json!({ "name": name }));
            let grants = self.documents::<Grant>().await?;
            let theirs = grants.iter().filter(|it| it.value.caller == name || it.value.by == name);
            theirs.for_each(|grant| batch.revoke(by, &grant.key));
            self.withdraw_schedules(by, name, &mut batch).await?;
            self.withdraw_pairings(name, &mut batch).await?;
        }
        // In its own task, so that a caller who goes away cannot come between the commit and what follows from it.
        let (engine, by, name) = (self.clone(), by.to_owned(), name.to_owned());
        let dismissed = tokio::spawn(async move {
            let committed = engine.change_policy(batch).await;
            engine.tokens.forget();
            committed?;
            // Someone who stays loses only the calls that came through the gateway, which their tokens made.
            let ends = |run: &RunRow| leaves || (loss == Loss::Tokens && run.origin == "gateway");
            let uncollected = if leaves { engine.uncollected(&name).await? } else { Vec::new() };
            engine.cancel_runs(&by, |run| (run.requester == name && ends(run)) || uncollected.contains(&run.id)).await
        });
        dismissed.await.map_err(|_| Error::stopping())?
    }

    /// The gateway calls that `approver` has approved, and that wait for their agent.
    async fn uncollected(&self, approver: &str) -> Result<Vec<RunId>, Error> {
        let mut found = Vec::new();
        for run in self.runs_with(Status::Waiting).await?.into_iter().filter(|run| run.origin == "gateway") {
            let journal = self.journal(&Principal::local_owner(), &run.id).await?;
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
            let mut runs = self.runs_with(status).await?;
            runs.retain(&chosen);
            let cancels = runs.iter().map(|run| self.ask(&run.id, Input::Cancel { by: by.into() }));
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
