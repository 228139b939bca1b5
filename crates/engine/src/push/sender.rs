//! Follows the feed, and sends to the browsers that a change is news to.
//!
//! A message is claimed in the store before it leaves, so replicas send it once between them. One that fails is not
//! sent again.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use sayso_machine::prompt::PromptStatus;
use sayso_machine::status::{Origin, RunView, Status};
use sayso_policy::principal::Principal;
use sayso_store::{Millis, PromptFilter};

use super::vapid::Signer;
use super::{Push, Subscription};
use crate::{Batch, Changes, Error, RunQuery, Stored};

/// Changes gather for this long, so that a burst gives one message.
const BATCH_DELAY: Duration = Duration::from_secs(2);
/// Services want a contact, and a home with no public address has none.
const NO_CONTACT: &str = "mailto:nobody@sayso.invalid";

/// When the latest thing worth a message happened.
#[derive(Default)]
struct News {
    for_everyone: Option<Millis>,
    by_requester: BTreeMap<String, Option<Millis>>,
}

impl News {
    /// Notes a run's reminders and its failure.
    fn add(&mut self, run: RunView) {
        if run.dry || matches!(run.origin, Origin::Lookup { .. }) {
            return;
        }
        let reminders =
            run.steps.iter().filter(|it| it.tool.as_deref() == Some("notify.send") && it.status == Status::Succeeded);
        let failure = run.finished_at.filter(|_| run.status == Status::Failed);
        // An agent hears of its own failures.
        let failure = failure.filter(|_| !matches!(run.origin, Origin::Gateway { .. }));
        let at = reminders.filter_map(|it| it.finished_at).chain(failure).max().map(Timestamp::as_millisecond);
        let latest = if matches!(run.origin, Origin::Webhook { .. }) {
            &mut self.for_everyone
        } else {
            self.by_requester.entry(run.requester).or_default()
        };
        *latest = at.max(*latest);
    }

    fn latest_for(&self, name: &str) -> Option<Millis> {
        self.by_requester.get(name).copied().flatten().max(self.for_everyone)
    }
}

impl Push {
    /// Makes this process send messages, until the engine stops.
    pub fn start_sending(&self) -> Result<(), Error> {
        let (push, mut feed) = (self.clone(), self.storage.feed(&Principal::local_owner())?);
        self.tasks.spawn(async move {
            loop {
                let mut changes = feed.next().await;
                tokio::time::sleep(BATCH_DELAY).await;
                if let Some(later) = feed.next().now_or_never() {
                    changes.everything |= later.everything;
                    changes.runs.extend(later.runs);
                }
                if let Err(error) = push.announce(&changes).await {
                    tracing::warn!("push messages were not sent: {error}");
                }
            }
        });
        Ok(())
    }

    async fn announce(&self, changes: &Changes) -> Result<(), Error> {
        let subscriptions = self.storage.documents::<Subscription>().await?;
        if subscriptions.is_empty() {
            return Ok(());
        }
        let news = self.news(changes).await?;
        let sessions = self.identity.sessions(&Principal::local_owner()).await?;
        for Stored { key, version, value, .. } in subscriptions {
            let Some(session) = sessions.iter().find(|it| it.id == key) else {
                self.forget(&key, &value.endpoint).await?;
                continue;
            };
            let Some(at) = news.latest_for(&session.name).filter(|at| *at > value.told_until) else { continue };
            let (claimed, mut batch) = (Subscription { told_until: at, ..value }, Batch::default());
            batch.put_if(&key, version, &session.name, &claimed)?;
            match self.storage.commit(batch).await {
                Err(Error::Conflict(_)) => continue,
                committed => committed?,
            };
            // In its own task, so that a slow service holds up no other.
            let push = self.clone();
            self.tasks.spawn(async move {
                if let Err(error) = push.send(&key, &claimed.endpoint).await {
                    tracing::warn!("a push message to session {key} was not sent: {error}");
                }
            });
        }
        Ok(())
    }

    async fn news(&self, changes: &Changes) -> Result<News, Error> {
        let newest = PromptFilter {
            kind: None,
            status: Some(PromptStatus::Pending.as_str()),
            requester: None,
            conversation: None,
            after: 0,
            limit: 1,
            newest: true,
        };
        // Only people have sessions, and every person sees every prompt.
        let for_everyone = self.storage.store.prompts(newest).await?.first().map(|it| it.created_at);
        let (mut news, owner) = (News { for_everyone, ..News::default() }, Principal::local_owner());
        for id in &changes.runs {
            // One that was removed or is damaged must not hide the others.
            if let Ok(run) = self.runs.get(&owner, id).await {
                news.add(run);
            }
        }
        if changes.everything {
            for run in self.runs.list(&owner, RunQuery::default()).await?.items {
                news.add(run);
            }
        }
        Ok(news)
    }

    async fn send(&self, session: &str, address: &str) -> Result<(), Error> {
        let endpoint = self.endpoint(address)?;
        let contact = self.settings.config().public_url.clone().filter(|url| url.starts_with("https:"));
        let contact = contact.as_deref().unwrap_or(NO_CONTACT);
        let authorization = Signer::of(&self.storage).await?.authorization(&endpoint.origin(), contact)?;
        match endpoint.send(&authorization).await.map_err(Error::Unavailable)? {
            200..=299 => Ok(()),
            404 | 410 => self.forget(session, address).await,
            status => Err(Error::Unavailable(format!("`{}` answered {status}", endpoint.origin()))),
        }
    }

    /// Deletes a session's subscription, unless it has moved to another address.
    async fn forget(&self, session: &str, address: &str) -> Result<(), Error> {
        let stored = self.storage.document::<Subscription>(session).await?;
        let mut batch = Batch::default();
        if let Some(stored) = stored.filter(|it| it.value.endpoint == address) {
            batch.delete_if::<Subscription>(session, stored.version);
        }
        match self.storage.commit(batch).await {
            Ok(_) | Err(Error::Conflict(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}
