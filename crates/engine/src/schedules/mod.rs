//! Making, changing and listing schedules.

mod firing;
mod restore;

use std::path::PathBuf;

use jiff::Timestamp;
use sayso_machine::id::ConversationId;
use sayso_machine::status::RunView;
use sayso_policy::gate::Grant;
use sayso_policy::principal::Principal;
use sayso_text::schedule::Timing;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Batch, Cluster, Error, Kind, Rules, Runs, Service, Settings, Storage, Stored, Tasks, Version, Workflows, ids,
};

pub(crate) const KIND: &str = "schedule";

/// What to do about firings that fell due while no server ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Missed {
    /// Fire once for all of them.
    #[default]
    Once,
    Skip,
}

/// What to do when the run before is still `running`. One that is waiting or uncertain never holds a firing back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    #[default]
    Skip,
    Allow,
}

/// What a new schedule runs.
pub enum Target {
    /// The workflow file with this name, as it is at each firing.
    Named(String),
    /// A plan, as it was shown.
    Fixed(Version),
}

pub struct NewSchedule {
    pub target: Target,
    pub timing: Timing,
    pub input: Value,
    /// What it does, in the person's words. By default, the workflow's name.
    pub title: Option<String>,
    /// By default, the engine's.
    pub workspace: Option<PathBuf>,
    /// The name of the conversation that hears from it. By default, the default one.
    pub conversation: Option<String>,
    pub missed: Missed,
    pub overlap: Overlap,
    /// What `Grants::grants_for` gave, if the owner allows it.
    pub grants: Vec<Grant>,
    /// Committed together with the schedule.
    pub with: Batch,
}

impl NewSchedule {
    pub fn new(target: Target, timing: Timing) -> Self {
        Self {
            target,
            timing,
            input: Value::Null,
            title: None,
            workspace: None,
            conversation: None,
            missed: Missed::default(),
            overlap: Overlap::default(),
            grants: Vec::new(),
            with: Batch::default(),
        }
    }
}

/// What to change in a schedule. The rest stays.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    /// In words or cron. What they do not mention stays too.
    pub when: Option<String>,
    /// The same, read already.
    #[serde(skip)]
    pub timing: Option<Timing>,
    pub missed: Option<Missed>,
    pub overlap: Option<Overlap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Schedule {
    title: String,
    workflow: String,
    /// The hash of a plan; `None` for a workflow file.
    version: Option<String>,
    timing: Timing,
    input: Value,
    workspace: PathBuf,
    requester: Principal,
    conversation: ConversationId,
    missed: Missed,
    overlap: Overlap,
    paused: bool,
    /// `None` once it has ended.
    next_at: Option<Timestamp>,
    /// Ids sort only to the second.
    made_at: Timestamp,
}

impl Kind for Schedule {
    const NAME: &'static str = KIND;

    fn due_at(&self) -> Option<Timestamp> {
        self.next_at.filter(|_| !self.paused)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScheduleStatus {
    Active,
    Paused,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Schedule")]
pub struct ScheduleView {
    pub id: String,
    pub title: String,
    pub workflow: String,
    pub status: ScheduleStatus,
    /// The timing in words, with its zone.
    pub when: String,
    /// Up to three firings.
    #[schemars(with = "Vec<DateTime>")]
    pub next: Vec<Timestamp>,
    pub input: Value,
    pub workspace: PathBuf,
    pub requester: String,
    pub missed: Missed,
    pub overlap: Overlap,
    /// Whether a server is running to fire it.
    pub served: bool,
}

/// Keeps and fires schedules.
pub type Schedules = Service<SchedulesParts>;

pub struct SchedulesParts {
    pub(crate) storage: Storage,
    pub(crate) tasks: Tasks,
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) rules: Rules,
    pub(crate) workflows: Workflows,
    pub(crate) runs: Runs,
}

impl Schedules {
    pub async fn create(&self, by: &Principal, new: NewSchedule) -> Result<ScheduleView, Error> {
        Error::unless_person(by, "schedule a workflow")?;
        let next_at = Some(first_firing(&new.timing)?);
        let mut batch = new.with;
        let (version, fixed) = match new.target {
            Target::Named(name) => (self.workflows.get(&name).await?, false),
            Target::Fixed(version) => (version, true),
        };
        version.workflow.bind_inputs(&new.input).map_err(Error::Invalid)?;
        if fixed {
            self.workflows.versions.store(&version, &by.name, &mut batch)?;
        }
        let schedule = Schedule {
            title: new.title.unwrap_or_else(|| version.workflow.name.clone()),
            workflow: version.workflow.name.clone(),
            version: fixed.then_some(version.hash),
            timing: new.timing,
            input: new.input,
            workspace: new.workspace.unwrap_or_else(|| self.settings.default_workspace().into()),
            requester: by.clone(),
            conversation: ConversationId::of(by, new.conversation.as_deref().unwrap_or(ConversationId::DEFAULT)),
            missed: new.missed,
            overlap: new.overlap,
            paused: false,
            next_at,
            made_at: Timestamp::now(),
        };
        let key = ids::new_id('s');
        for mut grant in new.grants {
            Error::unless_owner(by, "give a grant")?;
            grant.schedule = grant.schedule.map(|(_, version)| (key.clone(), version));
            batch.give(&grant)?;
        }
        self.save_schedule(by, "schedule_created", Stored { key, version: 0, value: schedule }, batch).await
    }

    /// Oldest first. An agent has none.
    pub async fn list(&self, by: &Principal) -> Result<Vec<ScheduleView>, Error> {
        let mut all = self.storage.documents::<Schedule>().await?;
        all.sort_by_key(|it| it.value.made_at);
        Ok(all.into_iter().filter(|it| by.sees(&it.value.requester.name)).map(|it| self.schedule_view(it)).collect())
    }

    pub async fn get(&self, by: &Principal, id: &str) -> Result<ScheduleView, Error> {
        Ok(self.schedule_view(self.stored_schedule(by, id).await?))
    }

    /// What falls due during a pause is not made up for.
    pub async fn pause(&self, by: &Principal, id: &str, paused: bool) -> Result<ScheduleView, Error> {
        let mut stored = self.stored_schedule(by, id).await?;
        let schedule = &mut stored.value;
        if schedule.paused && !paused && schedule.next_at.is_some() {
            schedule.next_at = schedule.timing.next_after(ids::now());
        }
        schedule.paused = paused;
        self.save_schedule(by, if paused { "schedule_paused" } else { "schedule_resumed" }, stored, Batch::default())
            .await
    }

    /// A new timing also brings an ended schedule back.
    pub async fn change(&self, by: &Principal, id: &str, change: ScheduleChange) -> Result<ScheduleView, Error> {
        let mut stored = self.stored_schedule(by, id).await?;
        let schedule = &mut stored.value;
        let read =
            change.when.map(|when| schedule.timing.changed(&when, ids::now())).transpose().map_err(Error::Invalid)?;
        if let Some(timing) = read.or(change.timing) {
            (schedule.next_at, schedule.timing) = (Some(first_firing(&timing)?), timing);
        }
        schedule.missed = change.missed.unwrap_or(schedule.missed);
        schedule.overlap = change.overlap.unwrap_or(schedule.overlap);
        self.save_schedule(by, "schedule_changed", stored, Batch::default()).await
    }

    /// Runs that it has started go on.
    pub async fn remove(&self, by: &Principal, id: &str) -> Result<ScheduleView, Error> {
        let stored = self.stored_schedule(by, id).await?;
        let mut batch = Batch::default();
        batch.unschedule(&by.name, &stored);
        let policy = self.rules.policy().await?;
        let own =
            policy.grants.iter().filter(|grant| grant.schedule.as_ref().is_some_and(|(schedule, _)| schedule == id));
        own.for_each(|grant| batch.revoke(&by.name, &grant.id));
        self.rules.change_policy(batch).await?;
        Ok(self.schedule_view(stored))
    }

    /// Those that `name` made.
    pub(crate) async fn withdraw_schedules(&self, by: &str, name: &str, batch: &mut Batch) -> Result<(), Error> {
        let all = self.storage.documents::<Schedule>().await?;
        all.iter().filter(|it| it.value.requester.name == name).for_each(|it| batch.unschedule(by, it));
        Ok(())
    }

    /// Starts a run now, besides the firings.
    pub async fn run_now(&self, by: &Principal, id: &str) -> Result<RunView, Error> {
        let stored = self.stored_schedule(by, id).await?;
        let mut batch = Batch::default();
        batch.audit(&by.name, "schedule_run_now", None, &json!({ "schedule": id }));
        self.start_scheduled(id, &stored.value, batch).await
    }

    async fn stored_schedule(&self, by: &Principal, id: &str) -> Result<Stored<Schedule>, Error> {
        Error::unless_person(by, "manage schedules")?;
        self.storage.document(id).await?.ok_or_else(|| Error::NotFound(format!("there is no schedule `{id}`")))
    }

    async fn save_schedule(
        &self,
        by: &Principal,
        action: &'static str,
        stored: Stored<Schedule>,
        mut batch: Batch,
    ) -> Result<ScheduleView, Error> {
        let Stored { key, version, value } = &stored;
        batch.put_if(key, *version, &by.name, value)?;
        batch.audit(
            &by.name,
            action,
            None,
            &json!({ "schedule": key, "title": value.title, "when": value.timing.describe() }),
        );
        self.rules.change_policy(batch).await?;
        self.cluster.schedule_alarm.set(value.due_at());
        Ok(self.schedule_view(stored))
    }

    fn schedule_view(&self, Stored { key, value, .. }: Stored<Schedule>) -> ScheduleView {
        let later = |at: &Timestamp| value.timing.next_after(ids::now().max(*at));
        ScheduleView {
            id: key,
            status: match (value.next_at, value.paused) {
                (None, _) => ScheduleStatus::Ended,
                (_, true) => ScheduleStatus::Paused,
                (_, false) => ScheduleStatus::Active,
            },
            when: value.timing.describe(),
            next: std::iter::successors(value.due_at(), later).take(3).collect(),
            title: value.title,
            workflow: value.workflow,
            input: value.input,
            workspace: value.workspace,
            requester: value.requester.name,
            missed: value.missed,
            overlap: value.overlap,
            served: self.fires_schedules(),
        }
    }
}

impl Batch {
    fn unschedule(&mut self, by: &str, Stored { key, value, .. }: &Stored<Schedule>) {
        self.delete::<Schedule>(key);
        self.audit(by, "schedule_removed", None, &json!({ "schedule": key, "title": value.title }));
    }
}

/// A one-off time that passed while its card was being read is due at once.
fn first_firing(timing: &Timing) -> Result<Timestamp, Error> {
    let since = if timing.is_once() { ids::now() - firing::GRACE } else { ids::now() };
    timing
        .next_after(since)
        .ok_or_else(|| Error::Invalid(format!("it would never fire: {} is in the past", timing.describe())))
}
