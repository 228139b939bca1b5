//! Who holds a name, and what ends when its last token, account or pairing does.

use std::collections::BTreeMap;

use futures::future::join_all;
use sayso_machine::id::RunId;
use sayso_machine::prompt::PromptStatus;
use sayso_machine::run::{Change, Input, Record};
use sayso_machine::status::Status;
use sayso_policy::gate::Grant;
use sayso_policy::principal::{Principal, Role, given_name};
use sayso_store::RunRow;
use sayso_text::show;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::pairings::Offer;
use crate::people::{Account, Link};
use crate::sessions::Session;
use crate::{Batch, Engine, Error, Kind, Pairing, TokenInfo};

/// How many holders of a name have left, under the name as it was given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Departed(pub u32);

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

/// A token, an account or a pairing.
struct WayIn {
    kind: Loss,
    /// Whom it ends with.
    made_by: Option<String>,
    name: String,
    role: Role,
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
                Err(Error::Conflict(format!("`{name}` already has the role `{}`; choose another name", other.as_str())))
            }
            None => Ok(holder),
        }
    }

    /// Every name that is in use, with its role.
    pub(crate) async fn name_holders(&self) -> Result<Vec<(String, Role)>, Error> {
        let owner = Principal::local_owner();
        Ok(self.ways_in().await?.into_iter().map(|it| (it.name, it.role)).chain([(owner.name, owner.role)]).collect())
    }

    async fn ways_in(&self) -> Result<Vec<WayIn>, Error> {
        let way = |kind, made_by, name, role| WayIn { kind, made_by, name, role };
        let (tokens, people, pairings) = (
            self.documents_by::<TokenInfo>().await?.into_iter(),
            self.documents::<Account>().await?.into_iter(),
            self.documents_by::<Pairing>().await?.into_iter(),
        );
        let tokens = tokens.map(|(by, it)| way(Loss::Tokens, Some(by), it.value.name, it.value.role));
        let people = people.map(|it| way(Loss::Everything, None, it.key, it.value.role));
        let pairings = pairings.map(|(by, it)| way(Loss::Pairing, Some(by), it.value.name, it.value.role));
        Ok(tokens.chain(people).chain(pairings).collect())
    }

    /// Who leaves if `name` suffers `loss`: they, if it was their last way in, and all whose last one a leaver made.
    async fn leavers(&self, name: &str, loss: Loss) -> Result<Vec<String>, Error> {
        let (all, mut leavers) = (self.ways_in().await?, Vec::<String>::new());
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

    /// Ends each `T` that `maker` made, and names those that were for others.
    async fn end_made_by<T: Kind>(
        &self,
        maker: &str,
        what: &str,
        holder: fn(&T) -> &str,
        batch: &mut Batch,
    ) -> Result<Vec<String>, Error> {
        let mut ended = Vec::new();
        for (_, it) in self.documents_by::<T>().await?.into_iter().filter(|(by, _)| by == maker) {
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
            self.withdraw_schedules(by, name, &mut batch).await?;
            self.withdraw_pairings(name, &mut batch).await?;
        }
        let grants = self.documents::<Grant>().await?;
        let theirs = grants.iter().filter(|it| leavers.contains(&it.value.caller) || leavers.contains(&it.value.by));
        theirs.for_each(|grant| batch.revoke(by, &grant.key));
        // In its own task, so that a caller who goes away cannot come between the commit and what follows from it.
        let (engine, by, name) = (self.clone(), by.to_owned(), name.to_owned());
        let dismissed = tokio::spawn(async move {
            let committed = engine.change_policy(batch).await;
            engine.tokens.forget();
            committed?;
            let mut uncollected = Vec::new();
            for leaver in &leavers {
                uncollected.extend(engine.uncollected(leaver).await?);
            }
            // Someone who stays loses only the calls that came through the gateway, which their tokens made.
            let was_by_token = |run: &RunRow| run.requester == name && loss == Loss::Tokens && run.origin == "gateway";
            engine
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
