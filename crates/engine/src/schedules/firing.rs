//! A firing starts its run and moves the schedule on in one commit, so it happens once.

use jiff::{SignedDuration, Timestamp};
use sayso_machine::card;
use sayso_machine::event::Event;
use sayso_machine::status::{Origin, RunView, Status};
use sayso_policy::principal::Principal;
use sayso_store::{Millis, RunFilter};
use sayso_text::show;
use serde_json::json;

use super::{Missed, Overlap, Schedule};
use crate::storage::conversations::StoredEvent;
use crate::{Batch, Error, Kind, Schedules, Start, Stored, Version, ids};

/// A firing that is later than this was missed even by a running server, as when the machine slept.
pub(super) const GRACE: SignedDuration = SignedDuration::from_mins(2);

impl Schedules {
    /// Makes this process fire schedules. It must also drive the runs.
    pub fn fire_schedules(&self) {
        if self.cluster.firing_since.set(ids::now()).is_ok() {
            let schedules = self.clone();
            self.tasks.repeat("schedules", &self.cluster.schedule_alarm, move || schedules.clone().fire_due());
        }
    }

    async fn fire_due(self) -> Result<Option<Millis>, Error> {
        let (next, now) = (self.storage.store.next_due(Schedule::NAME, 64).await?, ids::now().as_millisecond());
        let first = next.first().and_then(|it| it.due_at);
        let due = next.into_iter().filter(|it| it.due_at <= Some(now));
        let fired = futures::future::join_all(due.map(|it| async { self.fire(Stored::read(it)?).await })).await;
        // A conflict means that someone changed the schedule just now; the next round sees it as it is.
        fired.into_iter().filter(|it| !matches!(it, Err(Error::Conflict(_)))).collect::<Result<(), _>>()?;
        Ok(first)
    }

    async fn fire(
        &self,
        Stored { key, version, value: mut schedule, failed_over }: Stored<Schedule>,
    ) -> Result<(), Error> {
        let now = ids::now();
        let due = schedule.next_at.unwrap_or(now);
        let watched_since = self.served_since().map_or(now, |since| since.max(now - GRACE));
        let (missed, at) = (due < watched_since, card::moment(due, schedule.timing.zone()));
        let dropped = missed && !failed_over && schedule.missed == Missed::Skip;
        // Dropping the missed firings must not drop one that has fallen due since.
        schedule.next_at = schedule.timing.next_after(if dropped { watched_since } else { now.max(due) });
        let mut batch = Batch::default();
        batch.put_if(&key, version, Principal::SYSTEM, &schedule)?;
        let tell = |batch: &mut Batch, news: String| {
            let text = show::lines(&format!("Schedule {key} ({}) {news}", schedule.title));
            let news = StoredEvent { cause: None, scheduled: true, event: Event::record(text) };
            batch.post_stored(schedule.conversation.clone(), Principal::SYSTEM, news)
        };
        let why = if failed_over {
            format!(
                "the database failed over, and it may have run before that. `sayso schedule run {key}` runs it now."
            )
        } else if dropped {
            "no server was running then.".into()
        } else if schedule.overlap == Overlap::Skip && self.is_still_running(&key).await? {
            "its run before is still running.".into()
        } else {
            let mut with = batch.clone();
            if missed {
                tell(&mut with, format!("fell due at {at}, when no server was running. It runs once now."))?;
            }
            match self.start_scheduled(&key, &schedule, with).await {
                Err(Error::Invalid(why) | Error::NotFound(why)) => why,
                started => return started.map(drop),
            }
        };
        tell(&mut batch, format!("did not run at {at}: {why}"))?;
        batch.audit(Principal::SYSTEM, "schedule_skipped", None, &json!({ "schedule": key, "due": due, "why": why }));
        self.storage.commit(batch).await.map(drop)
    }

    /// A run whose worker is gone does not count: the sweep settles it.
    async fn is_still_running(&self, id: &str) -> Result<bool, Error> {
        let filter = RunFilter {
            status: Some(Status::Running.as_str()),
            trigger: Some(id.into()),
            limit: 8,
            ..RunFilter::default()
        };
        for run in self.storage.store.runs(filter).await? {
            if self.runs.ask(&run.id, sayso_machine::run::Input::Tick).await?.status == Status::Running {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The hashes of the plans that schedules run.
    pub(crate) async fn scheduled_versions(&self) -> Result<Vec<String>, Error> {
        Ok(self.storage.documents::<Schedule>().await?.into_iter().filter_map(|it| it.value.version).collect())
    }

    pub(super) async fn version_of(&self, schedule: &Schedule) -> Result<Version, Error> {
        match &schedule.version {
            Some(hash) => self.workflows.version(hash).await,
            None => self.workflows.get(&schedule.workflow).await,
        }
    }

    /// What the schedule would run now, if it and its workflow are there.
    pub async fn scheduled_workflow(&self, id: &str) -> Option<Version> {
        self.version_of(&self.storage.document::<Schedule>(id).await.ok()??.value).await.ok()
    }

    pub(super) async fn start_scheduled(&self, id: &str, schedule: &Schedule, with: Batch) -> Result<RunView, Error> {
        let version = self.version_of(schedule).await?;
        let start = Start {
            origin: Origin::Schedule { id: id.into() },
            workspace: Some(schedule.workspace.clone()),
            conversation: Some(schedule.conversation.clone()),
            with,
            ..Start::new(version, schedule.input.clone())
        };
        self.runs.start(&schedule.requester, start).await
    }
}

impl Schedules {
    /// Whether this process, or another replica, fires schedules.
    pub fn fires_schedules(&self) -> bool {
        self.served_since().is_some()
    }

    pub(crate) fn served_since(&self) -> Option<Timestamp> {
        self.cluster
            .replica()
            .and_then(|it| it.served_since())
            .into_iter()
            .chain(self.cluster.firing_since.get().copied())
            .min()
    }
}
