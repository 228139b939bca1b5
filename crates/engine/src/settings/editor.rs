//! The edits that an owner makes in the console: the model, the MCP servers and the rules.
//!
//! Each takes a signed-in browser, so no token, chat or agent can make one.

use std::collections::BTreeMap;
use std::time::Duration;

use sayso_config::{Config, ModelRole, Transport, verbatim};
use sayso_models::{Cx, Environment, ModelKind, Models, Request};
use sayso_policy::gate::Verdict;
use sayso_policy::secrets;
use sayso_workflow::tool::{Impact, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::draft::{Draft, Trust, check_server_name, no_server};
use super::keys;
use super::mail::MailView;
use super::sign_in::SignIns;
use crate::rules::settings_audit::{reached_by, rule_text};
use crate::{Audit, Batch, Error, Grants, Login, Planning, Replay, Rules, Service, Settings, SignedIn, Storage};

const LONGEST_TRIAL: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelChoice {
    provider: String,
    name: Option<String>,
    base_url: Option<String>,
    /// Without one, the provider's usual variable is read.
    key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewServer {
    name: String,
    /// Its address, or the command line that starts it.
    target: String,
    /// Headers for an address, and variables for a command.
    #[serde(default)]
    secrets: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRule {
    tool: String,
    verdict: Verdict,
    when: Option<String>,
    caller: Option<String>,
    reason: Option<String>,
}

/// The settings, without anything that may hold a secret.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Settings")]
pub struct SettingsView {
    servers: Vec<ServerView>,
    rules: Vec<RuleView>,
    mail: Option<MailView>,
}

#[derive(Serialize, JsonSchema)]
struct ServerView {
    name: String,
    reached_by: String,
    /// Null for a server that takes no sign-in.
    signed_in: Option<bool>,
    tools: Vec<ToolView>,
}

#[derive(Serialize, JsonSchema)]
struct ToolView {
    name: String,
    description: String,
    /// Whether the server says that it only reads.
    marked: bool,
    trusted: bool,
}

#[derive(Serialize, JsonSchema)]
struct RuleView {
    verdict: Verdict,
    text: String,
}

/// Changes `sayso.toml` for an owner, and puts the change in force.
pub type SettingsEditor = Service<SettingsEditorParts>;

pub struct SettingsEditorParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) rules: Rules,
    pub(crate) planning: Planning,
    pub(crate) grants: Grants,
    pub(crate) audit: Audit,
    pub(crate) sign_ins: SignIns,
}

impl SettingsEditor {
    /// It waits for no server.
    pub async fn show(&self, who: &SignedIn) -> Result<SettingsView, Error> {
        Error::unless_owner(&who.principal, "see the settings")?;
        self.settings.reload().await;
        let (config, catalog) = (self.settings.config(), self.settings.catalog_now());
        let tool = |it: &Tool| ToolView {
            name: it.own_name().into(),
            description: sayso_text::show::clip(&it.description, 200),
            marked: it.is_marked_read_only(),
            trusted: it.impact == Impact::Lookup,
        };
        let servers = config.servers.iter().map(|(name, server)| {
            let own = catalog.tools().filter(|it| it.name.split('.').next() == Some(name) && !it.is_read());
            let signed_in = Login::of(self.storage.home(), name, &server.transport).map(|it| it.exists());
            ServerView {
                name: name.clone(),
                reached_by: reached_by(server),
                signed_in,
                tools: own.map(|it| tool(it)).collect(),
            }
        });
        let rules = config.rules.iter().map(|rule| RuleView { verdict: rule.verdict, text: rule_text(rule) });
        Ok(SettingsView {
            servers: servers.collect(),
            rules: rules.collect(),
            mail: config.email.as_ref().map(MailView::of),
        })
    }

    /// A hosted model is kept only once it has answered.
    pub async fn choose_model(&self, who: &SignedIn, choice: ModelChoice) -> Result<(), Error> {
        self.check_fresh(who, "change the model")?;
        let key = choice.key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        key.into_iter().for_each(secrets::register);
        key.map_or(Ok(()), |_| keys::refuse_if_set(keys::VARIABLE))?;
        let variable = key.map(|_| keys::VARIABLE.into());
        let fields = given([("name", choice.name), ("base_url", choice.base_url), ("api_key_env", variable)]);
        let drafted = async || {
            let mut draft = self.draft(who).await?;
            if draft.config.models().count() > 1 {
                // The others inherit from `[model]`, so a change there could send their keys and names elsewhere.
                return Err(Error::Conflict("several models are set up, so change them in sayso.toml".into()));
            }
            draft.set_model(&choice.provider, &fields).map(|()| draft)
        };
        let config = drafted().await?.config;
        try_model(&config, key).await?;

        let (draft, home) = (drafted().await?, self.storage.home());
        // The old key goes first, so that no crash leaves it with the new address.
        let not_kept = |error| Error::Invalid(format!("the key cannot be kept: {error}"));
        keys::keep(home, keys::MODEL_KEY_FILE, None).map_err(not_kept)?;
        draft.save()?;
        keys::keep(home, keys::MODEL_KEY_FILE, key).map_err(not_kept)?;
        self.planning.models.switch(&config, &keys::environment_of(home));
        self.record(who, json!({ "model": self.planning.models.describe(ModelRole::Answerer) })).await
    }

    /// It is added only if it answers or asks for a sign-in. None of its tools is trusted yet.
    pub async fn add_server(&self, who: &SignedIn, new: NewServer) -> Result<(), Error> {
        self.check_fresh(who, "add a server")?;
        let (name, transport, home) = (&new.name, new.transport()?, self.storage.home());
        check_server_name(&self.draft(who).await?.config, name)?;
        let server = Draft::checked(name, &transport)?;
        if let Err(why) = sayso_tools::survey(home, name, &server).await {
            let login = Login::of(home, name, &server.transport);
            if !futures::future::OptionFuture::from(login.as_ref().map(Login::is_needed)).await.unwrap_or(false) {
                return Err(Error::Invalid(format!("`{name}` was not added: {}", secrets::mask(&why))));
            }
        }
        let mut draft = self.draft(who).await?;
        check_server_name(&draft.config, name)?;
        draft.add(name, &transport)?;
        draft.save()?;
        self.record(who, json!({ "added_server": name })).await
    }

    pub async fn trust(&self, who: &SignedIn, name: &str, read_only: Vec<String>) -> Result<(), Error> {
        let (mut draft, change) = (self.draft(who).await?, json!({ "server": name, "read_only": read_only }));
        draft.trust(name, &Trust { named: read_only, marked: false })?;
        draft.save()?;
        self.record(who, change).await
    }

    /// Its grants and its sign-in go with it.
    pub async fn remove_server(&self, who: &SignedIn, name: &str) -> Result<(), Error> {
        let mut draft = self.draft(who).await?;
        draft.config.servers.get(name).ok_or_else(|| no_server(name))?;
        draft.remove(name)?;
        for it in self.grants.list(&who.principal).await? {
            if it.grant.tool.split('.').next() == Some(name) {
                self.grants.revoke(&who.principal, &it.grant.id).await?;
            }
        }
        draft.save()?;
        self.record(who, json!({ "removed_server": name })).await?;
        Login::forget(self.storage.home(), name)
            .map_err(|error| Error::Internal(format!("the server is removed, but its sign-in is not: {error}")))
    }

    /// Which past calls the rule would change. Nothing is saved.
    pub async fn test_rule(&self, who: &SignedIn, rule: NewRule) -> Result<Replay, Error> {
        let mut draft = self.draft(who).await?;
        draft.add_rule(&rule.fields())?;
        let config = draft.config.clone();
        drop(draft);
        self.audit.replay(&who.principal, &config).await
    }

    /// A rule that is there already is not added again.
    pub async fn add_rule(&self, who: &SignedIn, rule: NewRule) -> Result<(), Error> {
        let mut draft = self.draft(who).await?;
        draft.add_rule(&rule.fields())?;
        let mut texts = Vec::from_iter(draft.config.rules.iter().map(rule_text));
        let Some(text) = texts.pop().filter(|text| !texts.contains(text)) else { return Ok(()) };
        draft.save()?;
        self.record(who, json!({ "added_rule": text })).await
    }

    /// The rule is named by its text, since its number may have changed since it was shown.
    pub async fn remove_rule(&self, who: &SignedIn, text: &str) -> Result<(), Error> {
        let mut draft = self.draft(who).await?;
        let index = draft.config.rules.iter().position(|rule| rule_text(rule) == text);
        draft.remove_rule(index.ok_or_else(|| Error::NotFound("that rule has been changed or removed".into()))?)?;
        draft.save()?;
        self.record(who, json!({ "removed_rule": text })).await
    }

    /// Fails unless `who` may make a change that starts a program, or gives Sayso a secret or an address for one.
    pub fn check_fresh(&self, who: &SignedIn, what: &str) -> Result<(), Error> {
        Error::unless_owner(&who.principal, what)?;
        if who.is_fresh { self.check_alone() } else { Err(Error::Forbidden(format!("sign in again to {what}"))) }
    }

    fn check_alone(&self) -> Result<(), Error> {
        if self.storage.replicas.is_some() {
            return Err(Error::Conflict("each replica has a sayso.toml of its own, so change those files".into()));
        }
        Ok(())
    }

    pub(super) async fn draft(&self, who: &SignedIn) -> Result<Draft, Error> {
        Error::unless_owner(&who.principal, "change the settings")?;
        self.check_alone()?;
        let home = self.storage.home().to_owned();
        let opened = tokio::task::spawn_blocking(move || Draft::open(&home)).await;
        opened.map_err(|error| Error::Internal(error.to_string()))?
    }

    /// Puts the file in force, and says in the audit trail whose edit it was.
    pub async fn record(&self, who: &SignedIn, change: Value) -> Result<(), Error> {
        self.rules.policy().await?;
        let mut batch = Batch::default();
        batch.audit(&who.principal.name, "settings_edited", None, &change);
        self.storage.commit(batch).await.map(drop)
    }
}

/// The fields that are not blank.
pub(super) fn given<const N: usize>(fields: [(&'static str, Option<String>); N]) -> Vec<(&'static str, String)> {
    let trimmed = fields.into_iter().filter_map(|(key, text)| Some((key, text?.trim().to_owned())));
    trimmed.filter(|(_, text)| !text.is_empty()).collect()
}

async fn try_model(config: &Config, key: Option<&str>) -> Result<(), Error> {
    let (role, key) = (ModelRole::Answerer, key.map(String::from));
    let variables = move |name: &str| if name == keys::VARIABLE { key.clone() } else { std::env::var(name).ok() };
    let models = Models::with_environment(config, &Environment::new(variables));
    let trial = async {
        match models.kind(role) {
            ModelKind::Hosted => {
                models.generate(role, Request::new("", "Say hello.").max_tokens(16), &Cx::default()).await.map(drop)
            }
            _ if config.model.provider == sayso_config::Provider::None => Ok(()),
            _ => models.check(role),
        }
    };
    let why = match tokio::time::timeout(LONGEST_TRIAL, trial).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => secrets::mask(&error.to_string()).into_owned(),
        Err(_) => "it did not answer within a minute".into(),
    };
    Err(Error::Invalid(format!("the model was not changed: {why}")))
}

impl NewServer {
    fn transport(&self) -> Result<Transport, Error> {
        self.secrets.values().for_each(|value| secrets::register(value.trim_start_matches("Bearer ")));
        let pairs = self.secrets.iter().map(|(name, value)| (name.clone(), verbatim(value))).collect();
        let words = shlex::split(&self.target).ok_or_else(|| Error::Invalid("a quote is not closed".into()))?;
        match words.split_first() {
            Some((first, [])) if first.contains("://") => {
                Ok(Transport::Http { url: self.target.trim().into(), headers: pairs })
            }
            Some((command, args)) if !command.contains("://") => {
                Ok(Transport::Stdio { command: command.clone(), args: args.into(), env: pairs, cwd: None })
            }
            _ => Err(Error::Invalid("give an address alone, or a command".into())),
        }
    }
}

impl NewRule {
    fn fields(self) -> Vec<(&'static str, String)> {
        let Self { tool, verdict, when, caller, reason } = self;
        let verdict = Some(verdict.as_str().into());
        given([("tool", Some(tool)), ("caller", caller), ("when", when), ("verdict", verdict), ("reason", reason)])
    }
}
