//! What happens with no one asking, and the care of a home: timers, sweeps, retention, checkups and restores.

pub(crate) mod checkup;
pub(crate) mod definitions;
pub(crate) mod health;
pub(crate) mod restore;
pub(crate) mod retention;
pub(crate) mod trash;

use sayso_store::Millis;

use crate::identity::people::Link;
use crate::identity::sessions::Session;
use crate::replicas::SharedRuns;
use crate::runs::StartKey;
use crate::tasks::LONGEST_SLEEP;
use crate::{
    Audit, Cluster, Error, Gateway, Identity, Planning, Rules, Runs, Schedules, Service, Settings, Storage, Tasks,
    Workflows, ids,
};

/// How soon an edit to the settings is noticed when no call comes.
const SETTINGS_POLL: Millis = 2000;
/// Keeps a home in order.
pub type Upkeep = Service<UpkeepParts>;

pub struct UpkeepParts {
    pub(crate) storage: Storage,
    pub(crate) tasks: Tasks,
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) rules: Rules,
    pub(crate) workflows: Workflows,
    pub(crate) planning: Planning,
    pub(crate) runs: Runs,
    pub(crate) schedules: Schedules,
    pub(crate) gateway: Gateway,
    pub(crate) identity: Identity,
    pub(crate) audit: Audit,
}

impl Upkeep {
    /// Makes this process the one that moves every run: it connects the servers, recovers runs and fires timers.
    pub fn drive(&self) {
        self.follow_definitions();
        self.settings.toolbox.connect();
        self.limit_history();
        self.runs.replica().iter().for_each(SharedRuns::drive);
        let runs = self.runs.clone();
        self.tasks.repeat("timers", &self.runs.run_alarm, move || runs.clone().fire_timers());
        let runs = self.runs.clone();
        self.tasks.repeat("the review of approvals", &self.settings.policy_alarm, move || {
            let runs = runs.clone();
            async move { runs.review().await.map(|_| Some(ids::now().as_millisecond() + SETTINGS_POLL)) }
        });
        let upkeep = self.clone();
        self.tasks.spawn(async move {
            loop {
                if let Err(error) = upkeep.sweep().await {
                    tracing::error!("the sweep failed: {error}");
                }
                tokio::time::sleep(LONGEST_SLEEP).await;
            }
        });
    }

    /// Recovers every run that is `running` with no driver. A holder of the home may call it to wait for that.
    pub async fn sweep(&self) -> Result<(), Error> {
        self.runs.recover_runs().await?;
        if let Some(database) = self.storage.store.coordinator() {
            database.tidy().await?;
        }
        self.storage.forget_lapsed::<Link>().await?;
        self.storage.forget_lapsed::<Session>().await?;
        self.storage.forget_lapsed::<sayso_policy::gate::Grant>().await?;
        self.gateway.tidy_gateway().await?;
        self.storage.forget_lapsed::<StartKey>().await
    }
}
