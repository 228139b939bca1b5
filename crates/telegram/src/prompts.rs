//! Brings prompts from anywhere to the people who may decide them, and reminds them once.
//!
//! A card is posted in the person's own conversation, so that it is sent, answered and edited like any other.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Batch, Engine, Error, Kind, PromptQuery, PromptView};
use sayso_machine::card;
use sayso_machine::event::Event;
use sayso_machine::id::PromptId;
use sayso_machine::prompt::{Prompt, PromptStatus};
use sayso_policy::principal::{Principal, Surface};
use sayso_text::show;
use serde::{Deserialize, Serialize};

use crate::session::{RETRY_DELAY, Session};
use crate::thread::Thread;
use crate::undelivered::Undelivered;
use crate::{copies, inbox, material};

/// How often everything is looked over, which also notices a change to the rules.
const REVIEW_INTERVAL: SignedDuration = SignedDuration::from_mins(5);
const EARLIEST_REMINDER: SignedDuration = SignedDuration::from_hours(24);
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(365 * 24);

/// That one person has been told of one prompt.
#[derive(Serialize, Deserialize)]
struct Told {
    reminded: bool,
    lapses_at: Timestamp,
}

impl Kind for Told {
    const NAME: &'static str = "telegram_told";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

/// Every page of a list of prompts.
pub async fn all(engine: &Engine, by: &Principal, mut query: PromptQuery) -> Result<Vec<PromptView>, Error> {
    let mut all = Vec::new();
    loop {
        let page = engine.runs.prompts(by, query.clone()).await?;
        all.extend(page.items);
        query.cursor = page.next;
        if query.cursor.is_none() {
            return Ok(all);
        }
    }
}

/// When a quarter of the prompt's time is left, or a day if that is less.
fn reminder_time(view: &PromptView) -> Option<Timestamp> {
    let end = view.prompt.expires_at()?;
    Some(end - (end.duration_since(view.created_at) / 4).min(EARLIEST_REMINDER))
}

impl Session {
    pub async fn watch_prompts(self: Arc<Self>) {
        while let Err(error) = self.watch().await {
            tracing::warn!("approvals are not reaching Telegram, because {error}");
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    async fn watch(self: &Arc<Self>) -> Result<(), Error> {
        let (engine, owner) = (self.engine(), Principal::local_owner());
        let mut feed = engine.storage.feed(&owner)?;
        loop {
            self.forget_lapsed().await?;
            let mut next_round = Timestamp::now() + REVIEW_INTERVAL;
            let mut views = all(engine, &owner, PromptQuery::pending()).await?;
            loop {
                let now = Timestamp::now();
                self.announce(&views, now).await?;
                next_round = views.iter().filter_map(reminder_time).filter(|at| *at > now).fold(next_round, Ord::min);
                let left = Duration::try_from(next_round.duration_since(Timestamp::now())).unwrap_or_default();
                let news = async {
                    loop {
                        let changes = feed.next().await;
                        if changes.everything || changes.setup || !changes.prompts.is_empty() {
                            return changes;
                        }
                    }
                };
                let changes = match tokio::time::timeout(left, news).await {
                    Ok(changes) if !changes.everything && !changes.setup && !left.is_zero() => changes,
                    _ => break,
                };
                views.clear();
                for id in &changes.prompts {
                    views.extend(
                        Some(engine.runs.prompt(&owner, id).await?).filter(|it| it.status == PromptStatus::Pending),
                    );
                }
                views.sort_by_key(|view| view.created_at);
            }
        }
    }

    async fn forget_lapsed(&self) -> Result<(), Error> {
        let engine = self.engine();
        engine.storage.forget_lapsed::<Told>().await?;
        engine.storage.forget_lapsed::<Undelivered>().await?;
        engine.storage.forget_lapsed::<copies::Address>().await?;
        engine.storage.forget_lapsed::<inbox::Receipt>().await?;
        engine.storage.forget_lapsed::<material::Kept>().await?;
        engine.storage.forget_lapsed::<crate::strangers::Refused>().await
    }

    async fn announce(self: &Arc<Self>, views: &[PromptView], now: Timestamp) -> Result<(), Error> {
        let engine = self.engine();
        self.threads().await.iter().for_each(|thread| thread.wake.notify_one());
        if views.is_empty() {
            return Ok(());
        }
        for pairing in engine.identity.pairings(&Principal::local_owner()).await? {
            let by = pairing.principal();
            let thread = self.thread(&by, pairing.user, (pairing.user, None)).await?;
            let conversation = Some(thread.conversation_of(&by)?);
            let own = all(engine, &by, PromptQuery { conversation, ..PromptQuery::pending() }).await?;
            let own: BTreeSet<&PromptId> = own.iter().map(|it| it.prompt.id()).collect();
            for view in views {
                if self.may_decide(&by, &view.prompt).await? {
                    self.tell_of(view, &by, &thread, own.contains(view.prompt.id()), now).await?;
                }
            }
        }
        Ok(())
    }

    /// Here, or else in the console.
    async fn may_decide(&self, by: &Principal, prompt: &Prompt) -> Result<bool, Error> {
        let Prompt::Approval(approval) = prompt else { return Ok(true) };
        let policy = self.engine().rules.policy().await?;
        let gate = approval.gate(policy.gate(&approval.requester, Timestamp::now()));
        let mut people = [Surface::Telegram, Surface::Console].into_iter().filter_map(|at| by.clone().on(at).person());
        Ok(people.any(|it| approval.calls().into_iter().all(|(tool, args)| gate.objection(&it, tool, args).is_none())))
    }

    /// `own` says that the run has put the card in this conversation itself.
    async fn tell_of(
        &self,
        view: &PromptView,
        by: &Principal,
        thread: &Thread,
        own: bool,
        now: Timestamp,
    ) -> Result<(), Error> {
        let (engine, prompt, mut batch) = (self.engine(), &view.prompt, Batch::default());
        let (key, conversation) = (format!("{}/{}", prompt.id(), thread.key), thread.conversation_of(by)?);
        let is_late = reminder_time(view).is_some_and(|at| at <= now);
        let event = match (engine.storage.document::<Told>(&key).await?, prompt.expires_at()) {
            (None, _) => (!own).then(|| card::of_prompt(prompt, engine.zone())),
            (Some(told), Some(end)) if is_late && !told.value.reminded => {
                let what = match prompt {
                    Prompt::Approval(it) => format!("a call to {}", show::line(&it.tool)),
                    Prompt::Question(_) => "a question".into(),
                };
                let end = card::moment(end, engine.zone());
                Some(Event::record(format!("Reminder: {what} waits until {end}. /approvals shows it again.")))
            }
            (Some(_), _) => return Ok(()),
        };
        // It may have been decided since it was listed.
        if engine.runs.prompt(by, prompt.id()).await?.status != PromptStatus::Pending {
            return Ok(());
        }
        event.into_iter().try_for_each(|event| batch.post(&conversation, Principal::SYSTEM, event))?;
        let told = Told { reminded: is_late, lapses_at: prompt.expires_at().unwrap_or(now + KEPT_FOR) };
        batch.put(&key, Principal::SYSTEM, &told)?;
        engine.storage.commit(batch).await.map(drop)
    }
}
