//! The policy in force: the rules of the settings, with the grants and the pause from the store.

pub(crate) mod settings_audit;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_config::Config;
use sayso_machine::prompt::Approval;
use sayso_policy::gate;
use sayso_policy::gate::{Grant, Known, Policy, Rule};
use sayso_policy::principal::{Principal, given_name};
use sayso_store::Write;
use sayso_workflow::schema::DateTime;
use sayso_workflow::tool::Catalog;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::{Batch, Cluster, Error, Kind, Names, Service, Settings, Storage, ids};

/// The keys of the only [`Pause`] and the only [`Reviewed`].
pub(crate) const PAUSE: &str = "effects";
pub(crate) const REVIEWED: &str = "rules";
/// With a name after it, an empty file in the home that stands for a pause. Even a full disk takes one.
const UNSTORED_PAUSE: &str = "paused-by-";
pub(crate) const LAST_CALL: &str = "last_call";
/// Larger arguments are not kept for comparing.
const LARGEST_LAST_CALL: usize = 32 * 1024;

/// Who paused every effect, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub by: String,
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
}

impl Kind for Pause {
    const NAME: &'static str = "pause";
}

impl Pause {
    pub(crate) fn batch(&self) -> Result<Batch, Error> {
        let mut batch = Batch::default();
        batch.put(PAUSE, &self.by, self)?;
        batch.delete::<Reviewed>(REVIEWED);
        batch.audit(&self.by, "paused", None, &json!({}));
        Ok(batch)
    }
}

/// The arguments of a requester's last approved call of a tool, under `REQUESTER/TOOL`.
#[derive(Serialize, Deserialize)]
struct LastCall(Value);

impl Kind for LastCall {
    const NAME: &'static str = LAST_CALL;
}

/// A digest of what the pending approvals were last held against.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reviewed(pub String);

impl Kind for Reviewed {
    const NAME: &'static str = "reviewed_rules";
}

/// A policy, with the settings that it was made from.
#[derive(Clone)]
struct Cached {
    config: Arc<Config>,
    policy: Arc<Policy>,
    warnings: Arc<Warnings>,
}

struct Warnings {
    /// Of the allows that stricter rules hide. They take long to find, and so wait until someone asks.
    hidden: OnceCell<Vec<String>>,
    typos: Vec<String>,
}

/// What every transition needs from the store, kept in memory.
#[derive(Default)]
pub(crate) struct PolicyCache {
    policy: Mutex<Option<Cached>>,
    /// Held while the policy is read or changed, so that a reading from before a change cannot be kept after it.
    changing: tokio::sync::Mutex<()>,
    last_calls: Mutex<HashMap<String, Value>>,
}

impl PolicyCache {
    /// Has the policy read again.
    pub async fn forget(&self) {
        let _alone = self.changing.lock().await;
        *self.policy.lock() = None;
    }

    pub fn last_call(&self, requester: &str, tool: &str) -> Option<Value> {
        self.last_calls.lock().get(&format!("{requester}/{tool}")).cloned()
    }

    pub fn note_call(&self, requester: &str, tool: &str, args: &Value, batch: &mut Batch) -> Result<(), Error> {
        let key = format!("{requester}/{tool}");
        let kept = if args.to_string().len() <= LARGEST_LAST_CALL { args.clone() } else { Value::Null };
        if self.last_calls.lock().insert(key.clone(), kept.clone()).as_ref() == Some(&kept) {
            return Ok(());
        }
        batch.put(&key, requester, &LastCall(kept))
    }
}

type Fitted = (Vec<Rule>, Vec<String>);

/// Gives the policy in force, and pauses every effect.
pub type Rules = Service<RulesParts>;

pub struct RulesParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) names: Names,
    pub(crate) policy_cache: Arc<PolicyCache>,
}

impl Rules {
    /// The policy as it is now, after any edit to the settings.
    pub async fn policy(&self) -> Result<Arc<Policy>, Error> {
        Ok(self.cached().await?.policy)
    }

    async fn cached(&self) -> Result<Cached, Error> {
        match self.cluster.replica() {
            Some(replica) => Box::pin(replica.consult()).await?,
            None => self.settings.reload().await,
        }
        self.audit_settings().await;
        let current = || {
            let (config, kept) = (self.settings.config(), self.policy_cache.policy.lock());
            let catalog = self.settings.catalog_now();
            kept.clone().filter(|it| Arc::ptr_eq(&it.policy.catalog, &catalog) && Arc::ptr_eq(&it.config, &config))
        };
        if let Some(cached) = current() {
            return Ok(cached);
        }
        let _alone = self.policy_cache.changing.lock().await;
        if let Some(cached) = current() {
            return Ok(cached);
        }
        self.read_audited().await?;
        let (config, (grants, pause, last_calls)) = (
            self.settings.config(),
            tokio::try_join!(self.storage.documents::<Grant>(), self.paused(), self.storage.documents::<LastCall>())?,
        );
        let (grants, departed) = (grants.into_iter().map(|it| it.value).collect(), self.names.departed().await?);
        let catalog = self.settings.catalog_now();
        let (fit, of, to) = (self.fitter(&config).await?, Arc::clone(&config), Arc::clone(&catalog));
        let (rules, typos) = spawn_blocking(move || fit(&of.rules, &to)).await.map_err(|_| Error::stopping())?;
        let policy = Arc::new(Policy {
            rules,
            grants,
            paused: pause.is_some(),
            catalog,
            departed,
            generations: self.settings.file.generations(),
            unshared_workspace: self.storage.has_replicas() && !config.replicas.shared_workspace,
            disk: Some(self.settings.toolbox.disk()),
        });
        self.policy_cache.last_calls.lock().extend(last_calls.into_iter().map(|it| (it.key, it.value.0)));
        let cached = Cached { config, policy, warnings: Arc::new(Warnings { hidden: OnceCell::new(), typos }) };
        *self.policy_cache.policy.lock() = Some(cached.clone());
        Ok(cached)
    }

    /// The rules of `config`, held against the tools and the callers that there are, with the warnings that gives.
    pub(crate) async fn fit(&self, config: &Config, catalog: &Catalog) -> Result<Fitted, Error> {
        Ok(self.fitter(config).await?(&config.rules, catalog))
    }

    /// The part of [`Self::fit`] that reads no store, and so can be done on any thread.
    async fn fitter(&self, config: &Config) -> Result<impl FnOnce(&[Rule], &Catalog) -> Fitted + Send + use<>, Error> {
        let (mut callers, generations) = (Vec::new(), self.settings.file.generations());
        if config.rules.iter().any(|rule| rule.caller.is_some()) {
            callers.extend(self.names.name_holders().await?.iter().map(|it| given_name(&it.0).0.to_owned()));
            callers.extend(self.names.departed().await?.into_keys());
            callers.extend(config.webhooks.keys().map(|name| format!("webhook:{name}")));
        }
        let servers: Vec<_> = config.servers.keys().chain(generations.keys()).cloned().collect();
        Ok(move |rules: &[Rule], catalog: &Catalog| {
            let (servers, callers) = (servers.iter().map(String::as_str), callers.iter().map(String::as_str));
            gate::fit(rules, &Known { catalog, servers: servers.collect(), callers: callers.collect() })
        })
    }

    /// Commits a change to the grants, the pause or who can call. Every transition that begins later sees it.
    pub(crate) async fn change_policy(&self, mut batch: Batch) -> Result<(), Error> {
        let grants = changes_to_grants(&batch);
        self.cluster.replica().iter().try_for_each(|replica| replica.stamp_policy(&mut batch))?;
        let _alone = self.policy_cache.changing.lock().await;
        // Taken out first, because a commit that fails or is abandoned may still have been made.
        let cached = self.policy_cache.policy.lock().take();
        self.storage.commit(batch).await?;
        let Some((mut cached, changes)) = cached.zip(grants) else { return Ok(()) };
        if let Some(replica) = self.cluster.replica() {
            replica.note_own_stamp().await;
        }
        let grants = &mut Arc::make_mut(&mut cached.policy).grants;
        grants.remove_lapsed(ids::now());
        for change in changes {
            match change {
                GrantChange::Given(grant) => grants.insert(*grant),
                GrantChange::Revoked(id) => grants.remove(&id),
            }
        }
        *self.policy_cache.policy.lock() = Some(cached);
        Ok(())
    }

    /// Takes in a call that was approved at another replica.
    pub(crate) async fn recall_last_call(&self, key: String) -> Result<(), Error> {
        let last = self.storage.document::<LastCall>(&key).await?;
        self.policy_cache.last_calls.lock().extend(last.map(|it| (key, it.value.0)));
        Ok(())
    }

    /// What the owner should know about the rules: an edit that is not in force, and rules that do nothing.
    pub async fn warnings(&self) -> Result<Vec<String>, Error> {
        let Cached { policy, warnings: known, .. } = self.cached().await?;
        let hidden = known.hidden.get_or_try_init(|| spawn_blocking(move || gate::warnings(&policy.rules))).await;
        let mut warnings = hidden.map_err(|_| Error::stopping())?.clone();
        warnings.extend_from_slice(&known.typos);
        warnings.extend(self.settings.file.fault().map(|fault| format!("the last edit is not in force: {fault}")));
        warnings.extend(self.storage.in_step().err().map(|fault| fault.to_string()));
        Ok(warnings)
    }

    /// Whether any call of `approval` stays out of chat services.
    pub async fn is_link_only(&self, approval: &Approval) -> Result<bool, Error> {
        let policy = self.policy().await?;
        let gate = approval.gate(policy.gate(&approval.requester, ids::now()));
        Ok(approval.private || approval.calls().into_iter().any(|(tool, args)| gate.is_link_only(tool, Some(args))))
    }

    pub async fn paused(&self) -> Result<Option<Pause>, Error> {
        Ok(self
            .storage
            .document(PAUSE)
            .await?
            .map(|it| it.value)
            .or_else(|| self.unstored_pause().map(|(_, pause)| pause)))
    }

    fn unstored_pause(&self) -> Option<(PathBuf, Pause)> {
        fs::read_dir(self.storage.home()).ok()?.flatten().find_map(|entry| {
            let by = entry.file_name().to_str()?.strip_prefix(UNSTORED_PAUSE)?.into();
            let at = entry.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.try_into().ok());
            Some((entry.path(), Pause { by, at: at.unwrap_or_else(ids::now) }))
        })
    }

    /// Moves the pauses that the store had no room for into it.
    pub(crate) async fn store_pauses(&self) -> Result<(), Error> {
        while let Some((file, pause)) = self.unstored_pause() {
            self.change_policy(pause.batch()?).await?;
            fs::remove_file(&file)
                .map_err(|error| Error::Internal(format!("cannot remove `{}`: {error}", file.display())))?;
        }
        Ok(())
    }

    /// Any person may stop the effects, since that lets nothing out. Calls in flight go on.
    pub async fn pause(&self, by: &Principal) -> Result<(), Error> {
        Error::unless_person(by, "pause every effect")?;
        let stored = self.change_policy(Pause { by: by.name.clone(), at: ids::now() }.batch()?).await;
        // Other replicas would not hear of a file.
        if stored.is_err()
            && !self.storage.has_replicas()
            && fs::write(self.storage.home().join(format!("{UNSTORED_PAUSE}{}", by.name)), "").is_ok()
        {
            self.policy_cache.forget().await;
            return Ok(());
        }
        stored
    }
}

enum GrantChange {
    Given(Box<Grant>),
    Revoked(String),
}

/// What `batch` does to the grants, unless it changes anything else.
fn changes_to_grants(batch: &Batch) -> Option<Vec<GrantChange>> {
    let change = |write: &Write| match write {
        Write::Put { kind, body, .. } if *kind == Grant::NAME => {
            serde_json::from_str(body).ok().map(GrantChange::Given)
        }
        Write::Delete { kind, key, .. } if *kind == Grant::NAME => Some(GrantChange::Revoked(key.clone())),
        _ => None,
    };
    batch.writes.iter().filter(|write| !matches!(write, Write::Audit { .. })).map(change).collect()
}
