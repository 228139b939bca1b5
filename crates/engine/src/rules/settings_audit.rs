//! Puts each change to the rules and the servers in the audit trail, whenever it was made, and counts the servers that
//! have had each name. An approval or a grant is for one of those, so none passes to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sayso_config::{Config, ServerConfig, Transport};
use sayso_policy::gate::{Rule, Verdict};
use sayso_policy::principal::Principal;
use sayso_store::{SETTINGS_ACTIONS, SETTINGS_KIND, Store};
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::settings::file::SAY_SO;
use crate::{Batch, Error, Kind, Rules, Stored};

const KEY: &str = "audited";

/// The rules and the servers as the audit trail last had them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Audited {
    rules: Vec<String>,
    /// Whether any of them asks or denies.
    is_strict: bool,
    /// A name stays once its server is removed.
    servers: BTreeMap<String, Server>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Server {
    /// How many under this name have been removed or replaced.
    generation: u32,
    /// The digest of each key that says which server it is, since those may hold secrets. Empty once it is removed.
    identity: BTreeMap<String, String>,
    /// Its other keys, such as its trust.
    treatment: Map<String, Value>,
}

impl Kind for Audited {
    const NAME: &'static str = SETTINGS_KIND;
}

/// All that a rule says.
pub fn rule_text(rule: &Rule) -> String {
    format!("{rule}{}", if rule.terms.link_only { "; link only" } else { "" })
}

impl Audited {
    /// With its version, which is 0 for a store that has none yet.
    pub async fn read(store: &dyn Store) -> Result<(u64, Self), Error> {
        let stored = store.document(Self::NAME, KEY).await?.map(Stored::read).transpose()?;
        Ok(stored.map(|it| (it.version, it.value)).unwrap_or_default())
    }

    /// For a store that came without its home's files.
    pub fn refuse_to_lose_rules(&self, config: &Config) -> Result<(), Error> {
        if config.source.is_some() || !self.is_strict {
            return Ok(());
        }
        let rules = sayso_text::show::line(&self.rules.join("; "));
        Err(Error::Invalid(format!(
            "sayso.toml is gone or sets nothing, and had these rules: {rules}. Put it back, {SAY_SO}"
        )))
    }

    /// What this becomes once `config` is in force.
    pub fn after(&self, config: &Config) -> Self {
        let mut servers = BTreeMap::new();
        for name in self.servers.keys().chain(config.server_tables.keys()) {
            let table = config.server_tables.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
            let (identity, treatment): (Map<_, _>, _) =
                table.into_iter().partition(|(key, _)| ServerConfig::is_identity_key(key));
            let identity: BTreeMap<_, _> =
                identity.into_iter().map(|(key, value)| (key, digest::of_json(&value))).collect();
            let is_retired =
                self.servers.get(name).is_some_and(|it| !it.identity.is_empty() && it.identity != identity);
            servers.insert(
                name.clone(),
                Server { generation: self.generation(name) + u32::from(is_retired), identity, treatment },
            );
        }
        let is_strict = config.rules.iter().any(|rule| rule.verdict != Verdict::Allow);
        Self { rules: config.rules.iter().map(rule_text).collect(), is_strict, servers }
    }

    pub fn generation(&self, server: &str) -> u32 {
        self.servers.get(server).map_or(0, |it| it.generation)
    }

    pub fn generations(&self) -> BTreeMap<String, u32> {
        self.servers.iter().map(|(name, it)| (name.clone(), it.generation)).collect()
    }

    fn audit_changes(&self, next: &Self, config: &Config, batch: &mut Batch) {
        let [rules_changed, added, changed, removed] = SETTINGS_ACTIONS;
        if self.rules != next.rules {
            let only = |these: &[String], those: &[String]| {
                let those = BTreeSet::from_iter(those);
                json!(these.iter().filter(|it| !those.contains(*it)).collect::<Vec<_>>())
            };
            let payload = json!({ "added": only(&next.rules, &self.rules), "removed": only(&self.rules, &next.rules) });
            batch.audit(Principal::SYSTEM, rules_changed, None, &payload);
        }
        for (name, now) in &next.servers {
            let before = self.servers.get(name).cloned().unwrap_or_default();
            let mut payload = json!({ "name": name, "settings": now.treatment });
            payload["reached_by"] = config.servers.get(name).map(reached_by).into();
            let action = match (before.identity.is_empty(), now.identity.is_empty()) {
                _ if before == *now => continue,
                (true, _) => added,
                (_, true) => {
                    payload = json!({ "name": name });
                    removed
                }
                _ => {
                    let identity = before.identity.keys().chain(now.identity.keys());
                    let identity = identity.filter(|key| before.identity.get(*key) != now.identity.get(*key));
                    let treatment = before.treatment.keys().chain(now.treatment.keys());
                    let treatment = treatment.filter(|key| before.treatment.get(*key) != now.treatment.get(*key));
                    payload["keys"] = json!(identity.chain(treatment).collect::<BTreeSet<_>>());
                    payload["settings_before"] = before.treatment.clone().into();
                    changed
                }
            };
            batch.audit(Principal::SYSTEM, action, None, &payload);
        }
    }
}

/// The program or the host, without the arguments, path and query, which may hold secrets.
pub fn reached_by(server: &ServerConfig) -> String {
    match &server.transport {
        Transport::Stdio { command, .. } => command.clone(),
        Transport::Http { url, .. } => {
            url::Url::parse(url).map(|it| it.origin().ascii_serialization()).unwrap_or_default()
        }
    }
}

impl Rules {
    /// Among replicas, only one that may start calls has put its settings in force. A store that takes no commit now is
    /// tried again before the next use of the gate, and takes no intent meanwhile either.
    pub(crate) async fn audit_settings(&self) {
        while !self.settings.file.is_audited() && self.storage.has_lease() && self.storage.in_step().is_ok() {
            match Box::pin(self.commit_settings()).await {
                Ok(()) | Err(Error::Conflict(_)) => {}
                Err(error) => return tracing::warn!("a change to the settings is not in the audit trail yet: {error}"),
            }
        }
    }

    async fn commit_settings(&self) -> Result<(), Error> {
        let ((version, before), config) = (self.read_audited().await?, self.settings.config());
        let (next, mut batch) = (before.after(&config), Batch::default());
        // The settings may have been edited since this replica last agreed with the others.
        self.cluster.consult().await?;
        if next != before && self.storage.in_step().is_ok() && Arc::ptr_eq(&config, &self.settings.config()) {
            before.audit_changes(&next, &config, &mut batch);
            batch.put_if(KEY, version, Principal::SYSTEM, &next)?;
            self.change_policy(batch).await?;
        }
        self.read_audited().await.map(drop)
    }

    /// Takes in what any replica has put in the audit trail.
    pub(crate) async fn read_audited(&self) -> Result<(u64, Audited), Error> {
        let _alone = self.settings.file.reading.lock().await;
        let audited = Audited::read(self.storage.store.as_ref()).await?;
        self.settings.file.adopt(audited.clone(), |config| self.settings.toolbox.rearrange(&config.servers));
        Ok(audited)
    }
}
