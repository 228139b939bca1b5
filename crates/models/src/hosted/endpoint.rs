//! Where a hosted model is, what it is called and which key opens it.

use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, RequestBuilder, Url};
use sayso_config::ModelConfig;
use serde_json::Value;

use super::prompt::Prompt;
use super::wire::{self, Answer, Wire};
use crate::{Environment, ModelError, ModelKind};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// Longer is as good as for ever, and could overflow a clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// What Ollama is asked for, and what any other server that the user runs or chose is taken to have.
const USUAL_CONTEXT_TOKENS: usize = 16_384;

/// What is known about a provider.
pub(crate) struct Service {
    name: &'static str,
    wire: Wire,
    base_url: &'static str,
    key_variable: Option<&'static str>,
    default_model: Option<&'static str>,
}

impl Service {
    pub const OPENAI: Self = Self {
        name: "openai",
        wire: wire::OPENAI,
        base_url: "https://api.openai.com/v1/",
        key_variable: Some("OPENAI_API_KEY"),
        default_model: Some("gpt-5.4-mini"),
    };
    pub const ANTHROPIC: Self = Self {
        name: "anthropic",
        wire: wire::ANTHROPIC,
        base_url: "https://api.anthropic.com/v1/",
        key_variable: Some("ANTHROPIC_API_KEY"),
        default_model: Some("claude-haiku-4-5"),
    };
    pub const GEMINI: Self = Self {
        name: "gemini",
        wire: wire::GEMINI,
        base_url: "https://generativelanguage.googleapis.com/v1beta/",
        key_variable: Some("GEMINI_API_KEY"),
        default_model: Some("gemini-3.8-flash"),
    };
    pub const OLLAMA: Self = Self {
        name: "ollama",
        wire: wire::OLLAMA,
        base_url: "http://localhost:11434/",
        key_variable: None,
        default_model: None,
    };
}

pub(crate) struct Endpoint {
    service: Service,
    /// The table of sayso.toml that sets it up.
    table: &'static str,
    config: ModelConfig,
    /// The variable that the key comes from, if one is needed.
    pub(super) key_variable: Option<String>,
    key: Option<String>,
}

impl Endpoint {
    pub fn new(service: Service, table: &'static str, config: &ModelConfig, environment: &Environment) -> Self {
        let mut this = Self { service, table, config: config.clone(), key_variable: None, key: None };
        // A provider's usual key goes to that provider alone, never to another address.
        let usual = this.service.key_variable.filter(|_| this.is_official());
        this.key_variable = config.api_key_env.clone().or(usual.map(String::from));
        this.key = this.key_variable.as_ref().and_then(|variable| environment.get(variable));
        this
    }

    /// Whether this is the provider's own paid service, rather than a server that the user runs or chose.
    pub(super) fn is_official(&self) -> bool {
        let origin = Url::parse(self.service.base_url).ok().map(|url| url.origin());
        self.service.key_variable.is_some() && self.base_url().ok().map(|url| url.origin()) == origin
    }

    fn is_ollama(&self) -> bool {
        self.service.name == Service::OLLAMA.name
    }

    pub(super) fn name(&self) -> &str {
        self.config.name.as_deref().or(self.service.default_model).unwrap_or("a model")
    }

    pub(super) fn place(&self) -> String {
        format!("`[{}]` in sayso.toml", self.table)
    }

    pub(super) fn describe(&self) -> String {
        format!("{} ({})", self.name(), self.service.name)
    }

    /// The size of the context, where it is known.
    pub(super) fn context_tokens(&self) -> Option<usize> {
        self.config.context_tokens.or(self.is_ollama().then_some(USUAL_CONTEXT_TOKENS))
    }

    /// Half of the context at three characters a token.
    pub(super) fn context_chars(&self) -> usize {
        match self.context_tokens() {
            None if self.is_official() => ModelKind::Hosted.context_chars(),
            tokens => tokens.unwrap_or(USUAL_CONTEXT_TOKENS) / 2 * 3,
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.config.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
    }

    /// The scheme, host and port alone, as the rest of an address can hold a secret.
    pub(super) fn origin(&self) -> String {
        self.base_url().map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    /// Some servers quote a wrong key back.
    pub(super) fn redact(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }

    /// Ends in a slash. A bare host gets the provider's usual path.
    pub(super) fn base_url(&self) -> Result<Url, ModelError> {
        let parse = |text: &str| {
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                let problem = format!("is not a web address: write it like `{}`", self.service.base_url);
                ModelError::Setting { key: "base_url", problem }
            })
        };
        let usual = parse(self.service.base_url)?;
        let Some(mut url) = self.config.base_url.as_deref().map(parse).transpose()? else { return Ok(usual) };
        let path = url.path().trim_end_matches('/');
        // Ollama's address is often given as that of its imitation of OpenAI.
        let path = match if self.is_ollama() { path.trim_end_matches("/v1") } else { path } {
            "" => usual.path().to_owned(),
            path => format!("{path}/"),
        };
        url.set_path(&path);
        Ok(url)
    }

    pub(super) fn check(&self) -> Result<(), ModelError> {
        self.base_url()?;
        if self.config.name.is_none() && self.service.default_model.is_none() {
            let problem = "is missing: set it to one of the models that `ollama list` shows".into();
            return Err(ModelError::Setting { key: "name", problem });
        }
        if let (Some(variable), None) = (&self.key_variable, &self.key) {
            return Err(ModelError::MissingKey { provider: self.service.name.into(), variable: variable.clone() });
        }
        Ok(())
    }

    pub(super) fn post(&self, client: &Client, prompt: &Prompt) -> Result<RequestBuilder, ModelError> {
        let (wire, mut url) = (&self.service.wire, self.base_url()?);
        let (route, body) = (wire.request)(prompt, self);
        let (path, query) = route.split_once('?').unwrap_or((&route, ""));
        url.set_path(&format!("{}{path}", url.path()));
        let query = [url.query().unwrap_or_default(), query].join("&");
        url.set_query(Some(query.trim_matches('&')).filter(|query| !query.is_empty()));
        let post = wire.headers.iter().fold(client.post(url).json(&body), |post, it| post.header(it.0, it.1));
        let Some(key) = &self.key else { return Ok(post) };
        let (header, prefix) = wire.key_header;
        let mut value = HeaderValue::try_from(format!("{prefix}{key}"))
            .map_err(|_| ModelError::failed(self.describe(), "its key holds a character that no key has"))?;
        value.set_sensitive(true);
        Ok(post.header(header, value))
    }

    /// Whether `frame` was in this provider's format.
    pub(super) fn read(&self, frame: &Value, answer: &mut Answer) -> bool {
        (self.service.wire.read)(frame, answer).is_some()
    }
}
