//! Opens the engine, puts its services together, and closes it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use sayso_config::Config;
use sayso_models::Models;
use sayso_planner::search::ToolSearch;
use sayso_store::SharedStore;
use sayso_telemetry::Queue;
use sayso_tools::Toolbox;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::identity::tokens::KnownTokens;
use crate::planning::Watchers;
use crate::replicas::Replicas;
use crate::rules::settings_audit::Audited;
use crate::runs::driver::Drivers;
use crate::runs::waiting_calls::WaitingCalls;
use crate::settings::file::SettingsFile;
use crate::storage::conversations::Listeners;
use crate::storage::disk_space::DiskSpace;
use crate::storage::feed::Notices;
use crate::uploads::{Uploads, UploadsParts};
use crate::workflows::Library;
use crate::{
    Audit, Cluster, Error, Gateway, Grants, Identity, Names, Planning, Push, Rules, Runs, Schedules, Service, Settings,
    SettingsEditor, Storage, Tasks, Upkeep, Webhooks, Workflows, audit, gateway, grants, identity, planning, push,
    replicas, rules, runs, schedules, settings, storage, tasks, upkeep, webhooks, workflows,
};

/// What an engine is opened with. The caller holds the home's lock.
pub struct Setup {
    pub home: PathBuf,
    pub config: Config,
    /// The workspace of runs that name none.
    pub workspace: PathBuf,
}

/// The services, each of which uses only some of those that are listed before it.
pub type Engine = Service<EngineParts>;

pub struct EngineParts {
    pub storage: Storage,
    pub tasks: Tasks,
    pub settings: Settings,
    pub cluster: Cluster,
    pub rules: Rules,
    pub workflows: Workflows,
    pub planning: Planning,
    pub runs: Runs,
    pub grants: Grants,
    pub schedules: Schedules,
    pub webhooks: Webhooks,
    pub gateway: Gateway,
    pub identity: Identity,
    pub audit: Audit,
    pub settings_editor: SettingsEditor,
    pub upkeep: Upkeep,
    pub uploads: Uploads,
    pub push: Push,
}

impl Engine {
    /// Opens the store. No run moves and no server or model starts until something needs it.
    pub async fn open(setup: Setup) -> Result<Self, Error> {
        let store = sayso_store::open(&setup.home, setup.config.store.as_deref()).await?;
        let models = Models::with_environment(&setup.config, &crate::environment_of(&setup.home));
        let audited = Audited::read(store.as_ref()).await?;
        audited.1.refuse_to_lose_rules(&setup.config)?;
        let engine = Self::with_parts(setup, store, models, audited);
        if let Some(replica) = engine.runs.replica() {
            replica.start().await?;
        }
        engine.rules.audit_settings().await;
        Ok(engine)
    }

    fn with_parts(setup: Setup, store: SharedStore, models: Arc<Models>, audited: (u64, Audited)) -> Self {
        let zone = setup.config.timezone.clone().unwrap_or_else(TimeZone::system);
        let file = SettingsFile::new(&setup.home, setup.config, audited);
        let config = file.config();
        let storage = Storage::from(storage::StorageParts {
            home: setup.home.clone(),
            replicas: store.coordinator().map(|database| Replicas::new(&config, database)),
            store,
            listeners: Listeners::default(),
            notices: Notices::default(),
            disk_space: DiskSpace::default(),
        });
        let tasks = Tasks::from(tasks::TasksParts {
            storage: storage.clone(),
            draining: CancellationToken::new(),
            tracker: TaskTracker::new(),
        });
        let settings = Settings::from(settings::SettingsParts {
            toolbox: Toolbox::new(&config, &setup.home, zone.clone()),
            file,
            zone,
            workspace: setup.workspace,
            policy_alarm: Arc::default(),
        });
        let cluster = Cluster::from(replicas::ClusterParts {
            storage: storage.clone(),
            settings: settings.clone(),
            policy_cache: Arc::default(),
            library: Arc::new(Library::new(setup.home.join("workflows"))),
            versions: Arc::default(),
            schedule_alarm: Arc::default(),
            firing_since: OnceLock::new(),
        });
        let names = Names::from(identity::names::NamesParts { storage: storage.clone() });
        let rules = Rules::from(rules::RulesParts {
            storage: storage.clone(),
            settings: settings.clone(),
            cluster: cluster.clone(),
            names: names.clone(),
            policy_cache: Arc::clone(&cluster.policy_cache),
        });
        let workflows = Workflows::from(workflows::WorkflowsParts {
            storage: storage.clone(),
            settings: settings.clone(),
            cluster: cluster.clone(),
            library: Arc::clone(&cluster.library),
            versions: Arc::clone(&cluster.versions),
        });
        let planning = Planning::from(planning::PlanningParts {
            settings: settings.clone(),
            rules: rules.clone(),
            search: ToolSearch::new(Arc::clone(&models)),
            models,
            watchers: Watchers::default(),
        });
        let runs = Runs::from(runs::RunsParts {
            storage: storage.clone(),
            tasks: tasks.clone(),
            settings: settings.clone(),
            cluster: cluster.clone(),
            rules: rules.clone(),
            workflows: workflows.clone(),
            planning: planning.clone(),
            drivers: Drivers::default(),
            moving: Queue::new("moving_runs", config.limits.moving_runs),
            run_alarm: Arc::default(),
            waiting_calls: WaitingCalls::default(),
        });
        let grants = Grants::from(grants::GrantsParts {
            storage: storage.clone(),
            settings: settings.clone(),
            names: names.clone(),
            rules: rules.clone(),
            runs: runs.clone(),
        });
        let schedules = Schedules::from(schedules::SchedulesParts {
            storage: storage.clone(),
            tasks: tasks.clone(),
            settings: settings.clone(),
            cluster: cluster.clone(),
            rules: rules.clone(),
            workflows: workflows.clone(),
            runs: runs.clone(),
        });
        let webhooks = Webhooks::from(webhooks::WebhooksParts {
            settings: settings.clone(),
            workflows: workflows.clone(),
            runs: runs.clone(),
        });
        let gateway = Gateway::from(gateway::GatewayParts {
            storage: storage.clone(),
            tasks: tasks.clone(),
            settings: settings.clone(),
            rules: rules.clone(),
            runs: runs.clone(),
            lookups: Queue::new("lookups", config.limits.moving_runs),
            admission_locks: Mutex::default(),
            keys: Mutex::default(),
        });
        let identity = Identity::from(identity::IdentityParts {
            storage: storage.clone(),
            names: names.clone(),
            rules: rules.clone(),
            runs: runs.clone(),
            schedules: schedules.clone(),
            known_tokens: KnownTokens::default(),
        });
        let audit = Audit::from(audit::AuditParts {
            storage: storage.clone(),
            settings: settings.clone(),
            names: names.clone(),
            rules: rules.clone(),
            runs: runs.clone(),
        });
        let settings_editor = SettingsEditor::from(settings::editor::SettingsEditorParts {
            sign_ins: settings::sign_in::SignIns::default(),
            storage: storage.clone(),
            settings: settings.clone(),
            rules: rules.clone(),
            planning: planning.clone(),
            grants: grants.clone(),
            audit: audit.clone(),
        });
        let upkeep = Upkeep::from(upkeep::UpkeepParts {
            storage: storage.clone(),
            tasks: tasks.clone(),
            settings: settings.clone(),
            cluster: cluster.clone(),
            rules: rules.clone(),
            workflows: workflows.clone(),
            planning: planning.clone(),
            runs: runs.clone(),
            schedules: schedules.clone(),
            gateway: gateway.clone(),
            identity: identity.clone(),
            audit: audit.clone(),
        });
        let push = Push::from(push::PushParts {
            storage: storage.clone(),
            tasks: tasks.clone(),
            settings: settings.clone(),
            runs: runs.clone(),
            identity: identity.clone(),
        });
        let uploads = Uploads::from(UploadsParts { storage: storage.clone(), settings: settings.clone() });
        Self::from(EngineParts {
            storage,
            tasks,
            settings,
            cluster,
            rules,
            workflows,
            planning,
            runs,
            grants,
            schedules,
            webhooks,
            gateway,
            identity,
            audit,
            settings_editor,
            upkeep,
            uploads,
            push,
        })
    }

    /// The settings as they were last read. For the rules in force, see `Rules::policy`.
    pub fn config(&self) -> Arc<Config> {
        self.settings.config()
    }

    pub fn zone(&self) -> &TimeZone {
        self.settings.zone()
    }

    pub fn models(&self) -> &Arc<Models> {
        &self.planning.models
    }

    /// Takes no more work, and gives calls with effects up to `grace` to end. The next start takes up the rest.
    pub async fn shutdown(&self, grace: Duration) {
        self.tasks.draining.cancel();
        self.tasks.tracker.close();
        if tokio::time::timeout(grace, self.tasks.tracker.wait()).await.is_err() {
            tracing::warn!("stopping with calls in flight; they will be marked uncertain");
        }
        // From here on no outcome is recorded, so one caused by our own teardown cannot pass for the tool's.
        self.runs.drivers.disband();
        self.settings.toolbox.shutdown().await;
        if let Some(replica) = self.cluster.replica() {
            replica.leave().await;
        }
    }
}
