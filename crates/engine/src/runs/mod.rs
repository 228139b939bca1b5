//! Starting, reading and cancelling runs.

pub(crate) mod driver;
pub(crate) mod effects;
pub(crate) mod loading;
pub(crate) mod prompts;
pub(crate) mod recovery;
pub(crate) mod review;
pub(crate) mod rewinds;
pub(crate) mod stuck;
pub(crate) mod waiting_calls;

use std::path::PathBuf;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::prompt::Settlement;
use sayso_machine::run::{Consent, Entry, Inherited, Input, Run, RunSpec};
use sayso_machine::status::{Origin, RunView, Status};
use sayso_policy::principal::Principal;
use sayso_store::RunFilter;
use sayso_workflow::agent::Task;
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Activity, Batch, Cluster, Error, Kind, Page, Planning, Rules, Service, Settings, Storage, Tasks, Version,
    Workflows, ids, page,
};

/// How long an idempotency key is remembered.
pub(crate) const KEY_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// `Runs::follow` sits through timers that are due this soon.
const SHORT_TIMER: SignedDuration = SignedDuration::from_secs(60);

/// A run to start.
pub struct Start {
    pub version: Version,
    pub input: Value,
    pub origin: Origin,
    /// By default, the engine's.
    pub workspace: Option<PathBuf>,
    /// Where its cards and results are shown.
    pub conversation: Option<ConversationId>,
    pub dry: bool,
    /// The calls that are approved together with the start.
    pub consent: Option<Consent>,
    /// A second start with the same key gives the first one's run.
    pub idempotency_key: Option<String>,
    /// Committed together with the start.
    pub with: Batch,
    /// Its id, if something that is committed with it has to name it.
    pub id: Option<RunId>,
    /// Hears what the run does in this process.
    pub watcher: Option<UnboundedSender<Activity>>,
}

impl Start {
    pub fn new(version: Version, input: Value) -> Self {
        let (origin, with) = (Origin::Direct, Batch::default());
        Self {
            version,
            input,
            origin,
            workspace: None,
            conversation: None,
            dry: false,
            consent: None,
            idempotency_key: None,
            with,
            id: None,
            watcher: None,
        }
    }

    /// The id that the run will have.
    pub fn id(&mut self) -> &RunId {
        self.id.get_or_insert_with(ids::new_run)
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunQuery {
    pub status: Option<Status>,
    pub workflow: Option<String>,
    /// The id of the schedule, or the name of the webhook, that started them.
    pub trigger: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Whether to include the look-ups behind answers.
    pub lookups: bool,
    pub cursor: Option<String>,
    pub limit: Option<usize>,
}

/// A start that must not happen twice.
#[derive(Serialize, Deserialize)]
pub(crate) struct StartKey {
    pub run: RunId,
    request: String,
    lapses_at: Timestamp,
}

impl Kind for StartKey {
    const NAME: &'static str = "start_key";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.lapses_at)
    }
}

/// How a start is recognised when it comes again.
pub(crate) struct Once {
    pub key: String,
    /// A digest of what was asked for.
    pub request: String,
    pub life: SignedDuration,
}

pub(crate) fn no_such_run(id: &RunId) -> Error {
    Error::NotFound(format!("there is no run `{id}`"))
}

/// How long it is until just after `due`, if that is a [`SHORT_TIMER`].
fn short_pause(due: Option<Timestamp>) -> Option<Duration> {
    let pause = Some(due?.duration_since(Timestamp::now())).filter(|pause| *pause <= SHORT_TIMER)?;
    Some(Duration::try_from(pause).unwrap_or_default() + Duration::from_millis(1))
}

/// Starts and drives runs, and takes the answers to their prompts.
pub type Runs = Service<RunsParts>;

pub struct RunsParts {
    pub(crate) storage: Storage,
    pub(crate) tasks: Tasks,
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) rules: Rules,
    pub(crate) workflows: Workflows,
    pub(crate) planning: Planning,
    pub(crate) drivers: driver::Drivers,
    pub(crate) moving: sayso_telemetry::Queue,
    pub(crate) run_alarm: std::sync::Arc<crate::tasks::Alarm>,
    pub(crate) waiting_calls: waiting_calls::WaitingCalls,
}

impl Runs {
    /// Returns once the start is committed; `Runs::settled` waits for more.
    pub async fn start(&self, by: &Principal, mut start: Start) -> Result<RunView, Error> {
        let once = start.idempotency_key.take().map(|key| Once {
            key: format!("{}/{key}", by.name),
            request: digest::of_json(&json!([start.version.workflow.name, start.input, start.dry])),
            life: KEY_LIFE,
        });
        self.start_once(by, start, once).await
    }

    pub(crate) async fn start_once(
        &self,
        by: &Principal,
        mut start: Start,
        once: Option<Once>,
    ) -> Result<RunView, Error> {
        self.start_as(start.id().clone(), by, start, None, once).await
    }

    pub(crate) async fn start_as(
        &self,
        id: RunId,
        by: &Principal,
        start: Start,
        inherited: Option<Inherited>,
        once: Option<Once>,
    ) -> Result<RunView, Error> {
        let (now, mut batch) = (ids::now(), start.with);
        if let Some(once) = &once {
            let (version, earlier) = self.earlier_start(once).await?;
            if let Some(earlier) = earlier {
                return Ok(earlier);
            }
            let key = StartKey { run: id.clone(), request: once.request.clone(), lapses_at: now + once.life };
            batch.put_if(&once.key, version, &by.name, &key)?;
        }
        let local = now.to_zoned_datetime(self.settings.zone().clone());
        let spec = RunSpec {
            version: start.version.hash.clone(),
            requester: by.clone(),
            input: start.version.workflow.bind_inputs(&start.input).map_err(Error::Invalid)?,
            workspace: start
                .workspace
                .as_deref()
                .unwrap_or(self.settings.default_workspace())
                .to_string_lossy()
                .into_owned(),
            vars: json!({ "id": id, "today": local.date(), "now": local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string() }),
            origin: start.origin,
            conversation: start.conversation,
            dry: start.dry,
            consent: start.consent,
            inherited,
            trace: None,
        };
        start.watcher.into_iter().for_each(|watcher| self.planning.watchers.add(id.clone(), watcher));
        match (self.begin(id, start.version, spec, batch).await, once) {
            (Err(clash @ Error::Conflict(_)), Some(once)) => self.earlier_start(&once).await?.1.ok_or(clash),
            (started, _) => started,
        }
    }

    /// The version of the key's document, and the run that the key still stands for.
    async fn earlier_start(&self, once: &Once) -> Result<(u64, Option<RunView>), Error> {
        match self.storage.document::<StartKey>(&once.key).await? {
            None => Ok((0, None)),
            Some(it) if it.value.lapses_at <= ids::now() => Ok((it.version, None)),
            Some(it) if it.value.request == once.request => match self.load(&it.value.run, None).await {
                Err(Error::NotFound(_)) => Err(Error::Conflict(format!(
                    "that already started run {}, which a restore has since set aside, so it starts no other",
                    it.value.run
                ))),
                loaded => Ok((it.version, Some(loaded?.0.view()))),
            },
            Some(_) => Err(Error::Invalid("that idempotency key was used for a different request".into())),
        }
    }

    pub(crate) async fn visible(
        &self,
        by: &Principal,
        id: &RunId,
        until: Option<&str>,
    ) -> Result<(Run, Version), Error> {
        let (run, version, _) = self.load(id, until).await?;
        if by.sees(&run.spec().requester.name) { Ok((run, version)) } else { Err(no_such_run(id)) }
    }

    pub async fn get(&self, by: &Principal, id: &RunId) -> Result<RunView, Error> {
        Ok(self.visible(by, id, None).await?.0.view())
    }

    /// The version of the workflow that the run started with.
    pub async fn workflow_of(&self, by: &Principal, id: &RunId) -> Result<Version, Error> {
        Ok(self.visible(by, id, None).await?.1)
    }

    /// The run as it was just after the last thing that happened to `step`.
    pub async fn run_at(&self, by: &Principal, id: &RunId, step: &str) -> Result<RunView, Error> {
        let view = self.visible(by, id, Some(step)).await?.0.view();
        let reached = view.steps.iter().any(|it| it.id == step && it.started_at.is_some());
        if reached { Ok(view) } else { Err(Error::NotFound(format!("run {id} has not reached a step `{step}`"))) }
    }

    pub async fn journal(&self, by: &Principal, id: &RunId) -> Result<Vec<Entry>, Error> {
        let journal = self.storage.store.journal(id).await?.filter(|journal| by.sees(&journal.run.requester));
        journal.ok_or_else(|| no_such_run(id))?.records.into_iter().map(crate::storage::batch::entry).collect()
    }

    /// Newest first.
    pub async fn list(&self, by: &Principal, query: RunQuery) -> Result<Page<RunView>, Error> {
        let size = page::size(query.limit);
        let filter = RunFilter {
            status: query.status.map(Status::as_str),
            requester: by.person().is_none().then(|| by.name.clone()),
            workflow: query.workflow,
            trigger: query.trigger,
            except_origin: (!query.lookups).then_some(Origin::LOOKUP),
            since: query.since.map(Timestamp::as_millisecond),
            until: query.until.map(Timestamp::as_millisecond),
            before: page::position(query.cursor.as_deref())?,
            limit: size + 1,
        };
        let rows = Page::of(self.storage.store.runs(filter).await?, size, |row| row.number);
        let views = futures::future::join_all(rows.items.iter().map(|row| self.load(&row.id, None))).await;
        // One damaged run must not hide the others; `doctor` names it.
        let readable = views.into_iter().filter_map(|it| it.inspect_err(|error| tracing::error!("{error}")).ok());
        Ok(Page { items: readable.map(|(run, ..)| run.view()).collect(), next: rows.next })
    }

    /// `run` once nothing in it can move without a person or a timer, or as it is after `patience`.
    pub async fn settled(&self, run: RunView, patience: Option<Duration>) -> Result<RunView, Error> {
        if run.status != Status::Running {
            return Ok(run);
        }
        let id = run.id.clone();
        // It has a copy of every result.
        drop(run);
        match tokio::time::timeout(patience.unwrap_or(Duration::MAX), self.watch(&id)).await {
            Ok(Ok(settled)) => Ok(settled),
            // The run itself was acknowledged, so the caller is told where it stands rather than that it failed.
            Ok(Err(_)) | Err(_) => Ok(self.load(&id, None).await?.0.view()),
        }
    }

    /// Like `Runs::settled`, but it also sits through short waits and retries, and needs no timer task for that.
    pub async fn follow(&self, mut run: RunView) -> Result<RunView, Error> {
        loop {
            run = self.settled(run, None).await?;
            let alone = run.status == Status::Waiting && run.approvals.is_empty() && run.questions.is_empty();
            let Some(mut pause) = short_pause(run.wake_at.filter(|_| alone)) else { return Ok(run) };
            // A view walks every step, so none is made until there is something else to wait for.
            loop {
                tokio::time::sleep(pause).await;
                let due = match self.tick(&run.id).await? {
                    None => self.next_sleep(&run.id).await,
                    due => due,
                };
                let Some(next) = short_pause(due) else { break };
                pause = next;
            }
            run = self.load(&run.id, None).await?.0.view();
        }
    }

    pub async fn cancel(&self, by: &Principal, id: &RunId) -> Result<RunView, Error> {
        self.visible(by, id, None).await?;
        self.ask(id, Input::Cancel { by: by.name.clone() }).await
    }

    /// Settles an uncertain call.
    pub async fn resolve(&self, by: &Principal, id: &RunId, step: &str, outcome: Settlement) -> Result<RunView, Error> {
        let by = Error::unless_person(by, "settle an uncertain call")?;
        self.ask(id, Input::Settle { by, step: step.into(), outcome }).await
    }
}

impl Runs {
    /// The task of the `agent` step at `path`, with all that has come of it.
    pub async fn task(&self, by: &Principal, run: &RunId, path: &str) -> Result<Option<Task>, Error> {
        Ok(self.visible(by, run, None).await?.0.task(path))
    }
}
