//! Reads `[model]`, and the roles and the fallback under it.

use sayso_workflow::document::{Entry, Fields};

use super::read::Reader;
use super::{Config, ModelConfig, ModelRole, Provider};

const KEYS: [&str; 7] = ["provider", "name", "base_url", "api_key_env", "path", "context_tokens", "timeout"];

const ROLES: [(&str, ModelRole); 4] = [
    ("answerer", ModelRole::Answerer),
    ("clarifier", ModelRole::Clarifier),
    ("editor", ModelRole::Editor),
    ("planner", ModelRole::Planner),
];

const PROVIDERS: [(&str, Provider); 6] = [
    ("embedded", Provider::Embedded),
    ("openai", Provider::OpenAi),
    ("anthropic", Provider::Anthropic),
    ("gemini", Provider::Gemini),
    ("ollama", Provider::Ollama),
    ("none", Provider::None),
];

impl ModelRole {
    /// The role that the configuration calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        ROLES.into_iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

impl Provider {
    /// The provider that the configuration calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        PROVIDERS.into_iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

impl Reader<'_> {
    pub fn models(&mut self, entry: &Entry, config: &mut Config) {
        let keys: Vec<&str> = KEYS.into_iter().chain(ROLES.map(|(name, _)| name)).chain(["fallback"]).collect();
        let Some(fields) = self.report.fields(&entry.value, "`[model]`", &keys) else { return };
        let main = self.model(fields, &ModelConfig::default());
        let mut under = |name: &str| {
            let fields = self.report.fields(&fields.get(name)?.value, &format!("`[model.{name}]`"), &KEYS)?;
            // A fallback at an address of its own is another service, which must not get the main one's key.
            let is_elsewhere = name == "fallback" && fields.get("base_url").is_some();
            let api_key_env = main.api_key_env.clone().filter(|_| !is_elsewhere);
            Some(self.model(fields, &ModelConfig { api_key_env, ..main.clone() }))
        };
        config.role_models = ROLES.into_iter().filter_map(|(name, role)| Some((role, under(name)?))).collect();
        config.fallback_model = under("fallback").filter(|fallback| fallback.provider != Provider::None);
        config.model = main;
    }

    fn model(&mut self, fields: Fields, parent: &ModelConfig) -> ModelConfig {
        let provider = fields.get("provider").map_or(Some(parent.provider), |it| self.report.choice(it, &PROVIDERS));
        let misplaced: &[&str] = match provider {
            Some(Provider::Embedded) => &["base_url", "api_key_env", "context_tokens"],
            Some(Provider::None) | None => &[],
            Some(_) => &["path"],
        };
        for entry in misplaced.iter().filter_map(|key| fields.get(key)) {
            let (side, help) = match provider {
                Some(Provider::Embedded) => ("is not", "set `provider`; any OpenAI-compatible server is \"openai\""),
                _ => ("is only", "remove it, or set `provider = \"embedded\"`"),
            };
            self.report.add(
                entry.place,
                format!("`{}` {side} for the embedded provider", entry.key),
                Some(help.into()),
            );
        }
        // One provider's key and address must never go to another.
        let inherited = if provider == Some(parent.provider) { parent.clone() } else { ModelConfig::default() };
        let context = fields.get("context_tokens").and_then(|it| self.report.number(it, 1024..=100_000_000));
        ModelConfig {
            context_tokens: context.or(inherited.context_tokens),
            provider: provider.unwrap_or_default(),
            name: self.string(fields, "name").or(inherited.name),
            base_url: fields.get("base_url").and_then(|it| self.url(it)).or(inherited.base_url),
            api_key_env: fields.get("api_key_env").and_then(|it| self.variable(it)).or(inherited.api_key_env),
            path: fields.get("path").and_then(|it| self.path(it)).or(inherited.path),
            timeout: self.timeout(fields).or(parent.timeout),
        }
    }
}
