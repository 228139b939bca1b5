//! The settings, once they are read and checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use sayso_policy::gate::Rule;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Config {
    /// The text of the file, unless it sets nothing.
    pub source: Option<String>,
    /// `None` means the system's.
    pub timezone: Option<TimeZone>,
    /// The URL of a PostgreSQL database, as it is written. `None` means SQLite in the home.
    pub store: Option<String>,
    /// How long finished work is kept; `None` is for ever.
    pub keep_history: Option<SignedDuration>,
    pub public_url: Option<String>,
    pub allowed_origins: Vec<String>,
    pub model: ModelConfig,
    /// The roles that override `model`, with what they inherit already filled in.
    pub role_models: BTreeMap<ModelRole, ModelConfig>,
    /// Answers for any role whose model is down.
    pub fallback_model: Option<ModelConfig>,
    pub servers: BTreeMap<String, ServerConfig>,
    /// Each server's table as it is written, so the same whoever reads it.
    pub server_tables: BTreeMap<String, Value>,
    pub rules: Vec<Rule>,
    /// How long an approval stays open; `None` is for ever.
    pub expire_after: Option<SignedDuration>,
    pub http: HttpConfig,
    pub web: WebConfig,
    pub email: Option<EmailConfig>,
    pub webhooks: BTreeMap<String, WebhookConfig>,
    pub telegram: TelegramConfig,
    pub voice: VoiceConfig,
    pub gateway: GatewayConfig,
    pub limits: super::Limits,
    pub replicas: ReplicasConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            source: None,
            timezone: None,
            store: None,
            keep_history: None,
            public_url: None,
            allowed_origins: Vec::new(),
            model: ModelConfig::default(),
            role_models: BTreeMap::new(),
            fallback_model: None,
            servers: BTreeMap::new(),
            server_tables: BTreeMap::new(),
            rules: Vec::new(),
            expire_after: Some(SignedDuration::from_hours(7 * 24)),
            http: HttpConfig::default(),
            web: WebConfig::default(),
            email: None,
            webhooks: BTreeMap::new(),
            telegram: TelegramConfig::default(),
            voice: VoiceConfig::default(),
            gateway: GatewayConfig::default(),
            limits: super::Limits::default(),
            replicas: ReplicasConfig::default(),
        }
    }
}

impl Config {
    pub fn model_for(&self, role: ModelRole) -> &ModelConfig {
        self.role_models.get(&role).unwrap_or(&self.model)
    }

    /// Every model that is set up, the main one first.
    pub fn models(&self) -> impl Iterator<Item = &ModelConfig> {
        [&self.model].into_iter().chain(self.role_models.values()).chain(&self.fallback_model)
    }
}

/// The jobs that can each have their own model. `prompt` and `check` steps use the answerer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ModelRole {
    Answerer,
    Clarifier,
    Editor,
    Planner,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Provider {
    #[default]
    Embedded,
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
    None,
}

/// `[model]`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// For the embedded provider: a folder that holds the model, in place of the download.
    pub path: Option<PathBuf>,
    /// For a hosted provider: how many tokens the model reads and writes in one call.
    pub context_tokens: Option<usize>,
    pub timeout: Option<Duration>,
}

/// `[servers.NAME]`
#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub transport: Transport,
    pub trust_read_only: bool,
    /// The server's own names for the tools that the owner trusts as read-only.
    pub read_only: Vec<String>,
    pub idempotent: Vec<String>,
    /// For one call, unless its step says otherwise.
    pub timeout: Option<Duration>,
    /// How many other servers had this name before it. That is in the store, so the engine fills it in.
    pub generation: u32,
}

/// How an MCP server is reached. `${VAR}` in `env` and `headers` values is read from Sayso's environment.
#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// `[gateway]`
#[derive(Clone, Debug, PartialEq)]
pub struct GatewayConfig {
    /// How long one request waits for a decision.
    pub hold: Duration,
    /// How long a caller's repeats of a denied call are refused without asking anyone.
    pub refuse_for: SignedDuration,
    /// How many approvals one caller may have pending.
    pub most_pending: usize,
    /// The names of the tokens whose clients may decide their own calls with a form.
    pub trust_forms: Vec<String>,
}

impl Default for GatewayConfig {
    fn default() -> Self {
        Self {
            hold: Duration::from_secs(45),
            refuse_for: SignedDuration::from_mins(15),
            most_pending: 25,
            trust_forms: Vec::new(),
        }
    }
}

/// `[replicas]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplicasConfig {
    /// How long a replica may be silent before its runs are taken over.
    pub lease: Duration,
    /// Of two servers whose settings or workflows differ, the one with the higher number prevails.
    pub revision: u32,
    /// The owner's word that every replica finds the same files at a workspace's path.
    pub shared_workspace: bool,
}

impl Default for ReplicasConfig {
    fn default() -> Self {
        Self { lease: Duration::from_secs(15), revision: 0, shared_workspace: false }
    }
}

/// `[http]`
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HttpConfig {
    /// Lets `http.*` reach every private and link-local address.
    pub allow_private: bool,
    /// The private hosts that `http.*` may reach all the same, as `host` or `host:port`.
    pub allow_hosts: Vec<String>,
}

/// `[web]`: look-ups that the answer lane may use. Both are off by default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebConfig {
    /// The base address of a Wikipedia; `wikipedia = true` gives the English one.
    pub wikipedia: Option<String>,
    /// A search endpoint that answers in JSON, with `{query}` where the words go.
    pub search_url: Option<String>,
}

/// `[email]`
#[derive(Clone, Debug, PartialEq)]
pub struct EmailConfig {
    pub host: String,
    pub port: Option<u16>,
    pub security: EmailSecurity,
    pub from: String,
    pub username: Option<String>,
    pub password_env: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EmailSecurity {
    #[default]
    StartTls,
    Tls,
    None,
}

/// `[webhooks.NAME]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookConfig {
    /// The workflow that a delivery starts.
    pub workflow: String,
    /// The environment variable that holds the secret.
    pub secret_env: String,
}

/// `[telegram]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TelegramConfig {
    pub token_env: String,
    /// With no slash at the end.
    pub api_url: String,
    /// Telegram sends updates to `public_url`, instead of being asked for them.
    pub webhook: bool,
}

impl Default for TelegramConfig {
    fn default() -> Self {
        Self { token_env: "TELEGRAM_BOT_TOKEN".into(), api_url: "https://api.telegram.org".into(), webhook: false }
    }
}

/// `[voice]`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VoiceConfig {
    /// Names and terms whose spelling a transcript should follow.
    pub terms: Vec<String>,
    /// A code such as `en`. `None` leaves it to the model.
    pub language: Option<String>,
    /// A service with OpenAI's transcription route. `None` means the embedded model.
    pub base_url: Option<String>,
    pub name: Option<String>,
    pub api_key_env: Option<String>,
}
