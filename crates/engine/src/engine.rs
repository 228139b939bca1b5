//! Opening and closing the engine, and what it shares with the layers above.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_config::Config;
use sayso_machine::run::Env;
use sayso_models::Models;
use sayso_planner::search::ToolSearch;
use sayso_policy::gate::Policy;
use sayso_store::SharedStore;
use sayso_telemetry::Queue;
use sayso_tools::Toolbox;
use sayso_workflow::tool::Catalog;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::agent::Watchers;
use crate::background::Alarm;
use crate::conversations::Listeners;
use crate::driver::Drivers;
use crate::feed::Notices;
use crate::gateway::Gateway;
use crate::library::Library;
use crate::policy::Standing;
use crate::replicas::Replicas;
use crate::room::Room;
use crate::settings::Settings;
use crate::settings_audit::Audited;
use crate::tokens::KnownTokens;
use crate::versions::Versions;
use crate::{Error, ids};

/// What an engine is opened with. The caller holds the home's lock.
pub struct Setup {
    pub home: PathBuf,
    pub config: Config,
    /// The workspace of runs that name none.
    pub workspace: PathBuf,
}

/// A handle to the engine. Clones share everything.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    home: PathBuf,
    workspace: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) room: Room,
    pub(crate) standing: Standing,
    pub(crate) policy_alarm: Alarm,
    zone: TimeZone,
    models: Arc<Models>,
    pub(crate) search: ToolSearch,
    pub(crate) watchers: Watchers,
    pub(crate) store: SharedStore,
    /// `None` unless other processes may share the store.
    pub(crate) replicas: Option<Arc<Replicas>>,
    pub(crate) toolbox: Toolbox,
    pub(crate) drivers: Drivers,
    pub(crate) moving: Queue,
    /// The look-ups of outside agents, from their start until their audit entry is stored.
    pub(crate) lookups: Queue,
    pub(crate) listeners: Listeners,
    pub(crate) notices: Notices,
    pub(crate) gateway: Gateway,
    pub(crate) library: Library,
    pub(crate) versions: Versions,
    pub(crate) tokens: KnownTokens,
    pub(crate) run_alarm: Alarm,
    pub(crate) schedule_alarm: Alarm,
    pub(crate) firing_since: OnceLock<Timestamp>,
    pub(crate) draining: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// Opens the store. No run moves and no server or model starts until something needs it.
    pub async fn open(setup: Setup) -> Result<Self, Error> {
        let store = sayso_store::open(&setup.home, setup.config.store.as_deref()).await?;
        let (models, audited) = (Models::new(&setup.config), Audited::read(store.as_ref()).await?);
        audited.1.refuse_to_lose_rules(&setup.config)?;
        let engine = Self::with_parts(setup, store, models, audited);
        if let Some(replica) = engine.replica() {
            replica.start().await?;
        }
        engine.audit_settings().await;
        Ok(engine)
    }

    fn with_parts(setup: Setup, store: SharedStore, models: Arc<Models>, audited: (u64, Audited)) -> Self {
        let zone = setup.config.timezone.clone().unwrap_or_else(TimeZone::system);
        let settings = Settings::new(&setup.home, setup.config, audited);
        let config = settings.config();
        Self(Arc::new(Shared {
            moving: Queue::new("moving_runs", config.limits.moving_runs),
            lookups: Queue::new("lookups", config.limits.moving_runs),
            replicas: store.is_shared().then(|| Replicas::new(&config)),
            toolbox: Toolbox::new(&config, &setup.home, zone.clone()),
            library: Library::new(setup.home.join("workflows")),
            settings,
            room: Room::default(),
            standing: Standing::default(),
            policy_alarm: Alarm::default(),
            home: setup.home,
            workspace: setup.workspace,
            zone,
            search: ToolSearch::new(Arc::clone(&models)),
            watchers: Watchers::default(),
            models,
            store,
            drivers: Drivers::default(),
            listeners: Listeners::default(),
            notices: Notices::default(),
            gateway: Gateway::default(),
            versions: Versions::default(),
            tokens: KnownTokens::default(),
            run_alarm: Alarm::default(),
            schedule_alarm: Alarm::default(),
            firing_since: OnceLock::new(),
            draining: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }))
    }

    /// The settings as they were last read. For the rules, see [`Engine::policy`].
    pub fn config(&self) -> Arc<Config> {
        self.settings.config()
    }

    /// Takes in any edit to the rules and the servers.
    pub async fn reload(&self) {
        if self.settings.refresh(|new| self.toolbox.rearrange(&new.servers)).await {
            self.policy_alarm.set(Some(Timestamp::UNIX_EPOCH));
        }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn default_workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub fn models(&self) -> &Arc<Models> {
        &self.models
    }

    /// The tools, once every MCP server has answered or failed.
    pub async fn catalog(&self) -> Arc<Catalog> {
        self.reload().await;
        self.toolbox.ready().await;
        self.toolbox.catalog()
    }

    /// For someone who waits for a reply: a server that is slow to start counts as down.
    pub async fn catalog_soon(&self) -> Arc<Catalog> {
        self.reload().await;
        self.toolbox.ready_within(Duration::from_secs(10)).await;
        self.toolbox.catalog()
    }

    /// The tools that can be called this instant, without starting or waiting for any server.
    pub fn catalog_now(&self) -> Arc<Catalog> {
        self.toolbox.catalog()
    }

    /// Runs `work` until it ends or the engine stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.draining.clone().run_until_cancelled_owned(work));
    }

    /// Whether this process, or another replica, fires schedules.
    pub fn fires_schedules(&self) -> bool {
        self.served_since().is_some()
    }

    pub(crate) fn served_since(&self) -> Option<Timestamp> {
        self.replica().and_then(|it| it.served_since()).into_iter().chain(self.firing_since.get().copied()).min()
    }

    /// Takes no more work, and gives calls with effects up to `grace` to end. The next start takes up the rest.
    pub async fn shutdown(&self, grace: Duration) {
        self.draining.cancel();
        self.tasks.close();
        if tokio::time::timeout(grace, self.tasks.wait()).await.is_err() {
            tracing::warn!("stopping with calls in flight; they will be marked uncertain");
        }
        // From here on no outcome is recorded, so one caused by our own teardown cannot pass for the tool's.
        self.drivers.disband();
        self.toolbox.shutdown().await;
        if let Some(replica) = self.replica() {
            replica.leave().await;
        }
    }

    /// Gives `work` the world as it is now.
    pub(crate) fn in_env<T>(&self, policy: &Policy, work: impl FnOnce(Env<'_>) -> T) -> T {
        work(Env {
            now: ids::now(),
            zone: &self.zone,
            catalog: &policy.catalog,
            policy,
            last_call: &|requester, tool| self.standing.last_call(requester, tool),
            expire_after: self.config().expire_after,
            draining: self.draining.is_cancelled() || self.in_step().is_err(),
        })
    }
}
