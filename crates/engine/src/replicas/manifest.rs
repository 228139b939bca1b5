//! What replicas must agree on, as a digest of each part under the name by which a difference is reported.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use sayso_config::Config;
use sayso_text::show;
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Kind;

type Parts = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub revision: u32,
    parts: Parts,
    /// Only a server has these, since a command is often run without the server's environment.
    pub keys: Option<Parts>,
}

impl Kind for Manifest {
    const NAME: &'static str = super::consistency::KIND;
}

fn part(name: String, value: &Value) -> (String, String) {
    let digest = digest::of_json(&json!([name, value])).chars().take(16).collect();
    (name, digest)
}

impl Manifest {
    /// `workflows` has the text of each file, by the workflow's name.
    pub fn new<'a>(
        config: &Config,
        zone: &TimeZone,
        workflows: impl Iterator<Item = (&'a str, Option<&'a str>)>,
        serves: bool,
    ) -> Self {
        let rules: Vec<_> = config.rules.iter().map(|rule| json!([rule.to_string(), rule.terms.link_only])).collect();
        let settings = [
            ("the rules", json!(rules)),
            ("`timezone`", json!(zone.iana_name())),
            ("`approvals.expire_after`", json!(config.expire_after.map(|it| it.as_secs()))),
            ("`keep_history`", json!(config.keep_history.map(|it| it.as_secs()))),
            ("`replicas.shared_workspace`", json!(config.replicas.shared_workspace)),
            ("`public_url`", json!(config.public_url)),
            ("`telegram.webhook`", json!(config.telegram.webhook)),
            ("`[email]`", json!(config.email.as_ref().map(|it| json!([it.host, it.port, it.from, it.username])))),
            ("`[web]`", json!([config.web.wikipedia, config.web.search_url])),
            ("`gateway.refuse_for`", json!(config.gateway.refuse_for.as_secs())),
            ("`gateway.trust_forms`", json!(config.gateway.trust_forms)),
            ("`[http]`", json!([config.http.allow_private, config.http.allow_hosts])),
        ];
        let mut parts: Parts = settings.into_iter().map(|(name, value)| part(name.into(), &value)).collect();
        // An approval is for one server, whichever replica makes the call.
        parts.extend(config.server_tables.iter().map(|(name, table)| part(format!("the server `{name}`"), table)));
        let hooks = config.webhooks.iter();
        parts.extend(hooks.map(|(name, hook)| part(format!("the webhook `{name}`"), &json!(hook.workflow))));
        parts.extend(workflows.map(|(name, text)| part(format!("the workflow `{}`", show::line(name)), &json!(text))));

        let variables = config.webhooks.values().map(|hook| &hook.secret_env).chain([&config.telegram.token_env]);
        let key = |name: &String| Some(part(format!("the key in `{name}`"), &json!(std::env::var(name).ok()?)));
        Self { revision: config.replicas.revision, parts, keys: serves.then(|| variables.filter_map(key).collect()) }
    }

    /// The names of the parts that differ, or that only one of the two has.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let pairs = [(&self.parts, &other.parts)].into_iter().chain(self.keys.as_ref().zip(other.keys.as_ref()));
        let differing = pairs.flat_map(|(ours, theirs)| {
            ours.keys().chain(theirs.keys()).filter(move |name| ours.get(*name) != theirs.get(*name))
        });
        differing.map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
