//! Making, changing and listing schedules.

mod firing;
mod restore;
pub(crate) mod uses;

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_machine::id::ConversationId;
use sayso_machine::status::RunView;
use sayso_policy::gate::Grant;
use sayso_policy::principal::Principal;
use sayso_text::schedule::Timing;
use sayso_workflow::digest;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Batch, Cluster, Error, Kind, Rules, Runs, Service, Settings, Storage, Stored, Tasks, Version, Workflows, ids,
};

pub(crate) const KIND: &str = "schedule";
/// As many as `ids::new_id` gives.
const ID_DIGITS: usize = 14;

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
    /// An idempotency key, and the request that it came with. A repeat gives the first one's schedule.
    pub once: Option<(String, Value)>,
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
            once: None,
        }
    }
}

/// What to change in a schedule. The rest stays.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    /// In words or cron. What they do not mention stays too.
    pub when: Option<String>,
    /// With a time zone, `when` is a whole new timing, and is read in that zone.
    pub zone: Option<String>,
    /// Replaces all the inputs. Other inputs end the grants that were given for the schedule.
    pub input: Option<Map<String, Value>>,
    /// The timing, read already.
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
    /// The digest of the request that made it, if that had an idempotency key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request: Option<String>,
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
    /// Why it cannot start a run: its workflow is gone, has mistakes, or does not take its inputs.
    #[serde(default)]
    pub fault: Option<String>,
    /// Whether it runs a plan that is stored with it, and not a saved workflow.
    #[serde(default)]
    pub fixed: bool,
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
    pub async fn create(&self, by: &Principal, mut new: NewSchedule) -> Result<ScheduleView, Error> {
        Error::unless_person(by, "schedule a workflow")?;
        let Some((key, request)) = new.once.take() else {
            return self.create_as(by, ids::new_id('s'), None, new).await;
        };
        // The id comes from the key, so the store lets only one of two requests through.
        let digits: String = digest::of_json(&json!([by.name, key])).chars().rev().take(ID_DIGITS).collect();
        let (id, request) = (format!("s{digits}"), Some(digest::of_json(&request)));
        let error = match self.create_as(by, id.clone(), request.clone(), new).await {
            Ok(made) => return Ok(made),
            Err(error) => error,
        };
        match self.storage.document::<Schedule>(&id).await? {
            Some(first) if first.value.request == request => Ok(self.schedule_view(first).await),
            Some(_) => {
                Err(Error::Invalid(format!("an earlier request with other values already made the schedule `{id}`")))
            }
            None => Err(error),
        }
    }

    /// The zone called `named`, or else the server's.
    pub fn zone(&self, named: Option<&str>) -> Result<TimeZone, Error> {
        let Some(name) = named else { return Ok(self.settings.zone().clone()) };
        sayso_text::time::zone(name).map_err(Error::Invalid)
    }

    async fn create_as(
        &self,
        by: &Principal,
        key: String,
        request: Option<String>,
        new: NewSchedule,
    ) -> Result<ScheduleView, Error> {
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
            request,
        };
        for mut grant in new.grants {
            Error::unless_owner(by, "give a grant")?;
            grant.schedule = grant.schedule.map(|(_, version)| (key.clone(), version));
            batch.give(&grant)?;
        }
        self.save_schedule(
            by,
            "schedule_created",
            Stored { key, version: 0, value: schedule, failed_over: false },
            batch,
        )
        .await
    }

    /// Oldest first. An agent has none.
    pub async fn list(&self, by: &Principal) -> Result<Vec<ScheduleView>, Error> {
        let mut all = self.storage.documents::<Schedule>().await?;
        all.sort_by_key(|it| it.value.made_at);
        all.retain(|it| by.sees(&it.value.requester.name));
        let (workflows, mut views) = (self.workflows.as_they_are().await, Vec::new());
        for stored in all {
            let fault = self.fault_of(&stored.value, &workflows).await;
            views.push(self.view_with(stored, fault));
        }
        Ok(views)
    }

    pub async fn get(&self, by: &Principal, id: &str) -> Result<ScheduleView, Error> {
        Ok(self.schedule_view(self.stored_schedule(by, id).await?).await)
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
        let read = match (&change.when, &change.zone) {
            (Some(when), Some(zone)) => Some(Timing::parse(when, ids::now(), &self.zone(Some(zone.as_str()))?)),
            (Some(when), None) => Some(schedule.timing.changed(when, ids::now())),
            (None, Some(_)) => return Err(Error::Invalid("`zone` needs `when`".into())),
            (None, None) => None,
        };
        let read = read.transpose().map_err(Error::Invalid)?;
        let mut batch = Batch::default();
        if let Some(input) = change.input.map(Value::Object).filter(|it| *it != schedule.input) {
            // Its runs are made in its maker's name, and its grants were given for the inputs that it had.
            if schedule.requester.name != by.name {
                Error::unless_owner(by, "change the inputs of someone else's schedule")?;
            }
            self.version_of(schedule).await?.workflow.bind_inputs(&input).map_err(Error::Invalid)?;
            self.revoke_grants(by, id, &mut batch).await?;
            batch.audit(&by.name, "schedule_inputs_changed", None, &json!({ "schedule": id, "input": input }));
            schedule.input = input;
        }
        if let Some(timing) = read.or(change.timing) {
            (schedule.next_at, schedule.timing) = (Some(first_firing(&timing)?), timing);
        }
        schedule.missed = change.missed.unwrap_or(schedule.missed);
        schedule.overlap = change.overlap.unwrap_or(schedule.overlap);
        self.save_schedule(by, "schedule_changed", stored, batch).await
    }

    /// Runs that it has started go on.
    pub async fn remove(&self, by: &Principal, id: &str) -> Result<ScheduleView, Error> {
        let stored = self.stored_schedule(by, id).await?;
        let mut batch = Batch::default();
        batch.unschedule(&by.name, &stored);
        self.revoke_grants(by, id, &mut batch).await?;
        self.rules.change_policy(batch).await?;
        Ok(self.view_with(stored, None))
    }

    async fn revoke_grants(&self, by: &Principal, id: &str, batch: &mut Batch) -> Result<(), Error> {
        let policy = self.rules.policy().await?;
        let own =
            policy.grants.iter().filter(|grant| grant.schedule.as_ref().is_some_and(|(schedule, _)| schedule == id));
        own.for_each(|grant| batch.revoke(&by.name, &grant.id));
        Ok(())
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
        let Stored { key, version, value, .. } = &stored;
        batch.put_if(key, *version, &by.name, value)?;
        batch.audit(
            &by.name,
            action,
            None,
            &json!({ "schedule": key, "title": value.title, "when": value.timing.describe() }),
        );
        self.rules.change_policy(batch).await?;
        self.cluster.schedule_alarm.set(value.due_at());
        Ok(self.schedule_view(stored).await)
    }

    async fn schedule_view(&self, stored: Stored<Schedule>) -> ScheduleView {
        let fault = self.fault_of(&stored.value, &*self.workflows.as_they_are().await).await;
        self.view_with(stored, fault)
    }

    fn view_with(&self, Stored { key, value, .. }: Stored<Schedule>, fault: Option<String>) -> ScheduleView {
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
            fault,
            fixed: value.version.is_some(),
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
