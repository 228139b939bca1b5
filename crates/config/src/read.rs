//! Reads `sayso.toml`. Every key is known or an error, so that a typo can never loosen a rule.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use sayso_text::{cited, time};
use sayso_workflow::diagnostic::Diagnostics;
use sayso_workflow::document::{Entry, Expected, Fields, Node, Report};

use super::{Config, EmailConfig, EmailSecurity, HttpConfig, TelegramConfig, VoiceConfig, WebConfig, WebhookConfig};

const KEYS: [&str; 18] = [
    "timezone",
    "store",
    "keep_history",
    "public_url",
    "allowed_origins",
    "model",
    "servers",
    "rules",
    "approvals",
    "limits",
    "http",
    "web",
    "email",
    "webhooks",
    "gateway",
    "replicas",
    "telegram",
    "voice",
];

pub(super) struct Reader<'a> {
    pub report: Report,
    /// The zone of the times in the file.
    pub zone: TimeZone,
    user_home: Option<&'a Path>,
}

impl Config {
    /// Reads the text of `sayso.toml`. `user_home` stands for a leading `~` in paths.
    pub fn parse(text: &str, user_home: Option<&Path>) -> Result<Self, Diagnostics> {
        let mut reader = Reader { report: Report::default(), zone: TimeZone::UTC, user_home };
        let config = Node::from_toml(text, &mut reader.report).and_then(|root| reader.config(&root, text));
        reader.report.finish(config)
    }
}

impl Reader<'_> {
    fn config(&mut self, root: &Node, text: &str) -> Option<Config> {
        let fields = self.report.fields(root, "the configuration", &KEYS)?;
        let timezone = fields.get("timezone").and_then(|it| self.report.parsed(it, time::zone));
        self.zone = timezone.clone().unwrap_or(TimeZone::UTC);
        let mut config = Config {
            source: (!fields.entries.is_empty()).then(|| text.into()),
            timezone,
            store: fields.get("store").and_then(|it| self.store(it)),
            keep_history: fields.get("keep_history").and_then(|it| self.keep_history(it)),
            public_url: fields
                .get("public_url")
                .and_then(|it| self.url(it))
                .map(|url| url.trim_end_matches('/').into()),
            allowed_origins: fields.get("allowed_origins").map(|it| self.origins(it)).unwrap_or_default(),
            servers: self.named(fields.get("servers"), Self::server),
            server_tables: fields
                .get("servers")
                .and_then(|it| serde_json::from_value(it.value.to_value(&Expected::default())).ok())
                .unwrap_or_default(),
            rules: fields.get("rules").map(|it| self.rules(it)).unwrap_or_default(),
            http: fields.get("http").and_then(|it| self.http(it)).unwrap_or_default(),
            web: fields.get("web").and_then(|it| self.web(it)).unwrap_or_default(),
            email: fields.get("email").and_then(|it| self.email(it)),
            webhooks: self.named(fields.get("webhooks"), Self::webhook),
            telegram: fields.get("telegram").and_then(|it| self.telegram(it, fields)).unwrap_or_default(),
            voice: fields.get("voice").and_then(|it| self.voice(it)).unwrap_or_default(),
            gateway: fields.get("gateway").and_then(|it| self.gateway(it)).unwrap_or_default(),
            replicas: fields.get("replicas").and_then(|it| self.replicas(it)).unwrap_or_default(),
            ..Config::default()
        };
        if let Some(entry) = fields.get("model") {
            self.models(entry, &mut config);
        }
        if let Some(entry) = self.sole(fields, "approvals", "expire_after") {
            let never = entry.value.as_text().is_some_and(|text| text.trim().eq_ignore_ascii_case("never"));
            config.expire_after = if never { None } else { self.report.duration(entry) };
        }
        config.limits = fields.get("limits").and_then(|it| self.limits(it)).unwrap_or_default();
        Some(config)
    }

    fn store(&mut self, entry: &Entry) -> Option<String> {
        let store = self.report.text(entry)?.trim();
        if ["postgres://", "postgresql://", "${"].iter().any(|start| store.starts_with(start)) {
            return Some(store.into());
        }
        if !store.eq_ignore_ascii_case("sqlite") {
            // The value is not repeated, since it may hold a password.
            let help = "write `postgres://USER:PASSWORD@HOST/DATABASE`, or remove it to use SQLite in the home".into();
            self.report.add(entry.place, "`store` is not the URL of a PostgreSQL database", Some(help));
        }
        None
    }

    fn keep_history(&mut self, entry: &Entry) -> Option<SignedDuration> {
        if entry.value.as_text().is_some_and(|text| text.replace(' ', "").eq_ignore_ascii_case("forever")) {
            return None;
        }
        let keep = self.report.duration(entry)?;
        if keep.is_zero() {
            let help = "give a time such as `90d`, or `forever`".into();
            self.report.add(entry.place, "`keep_history` cannot be zero", Some(help));
        }
        Some(keep)
    }

    fn telegram(&mut self, entry: &Entry, root: Fields) -> Option<TelegramConfig> {
        let (fields, usual) = (self.table(entry, &["token_env", "api_url", "webhook"])?, TelegramConfig::default());
        let webhook = self.flag(fields, "webhook");
        if webhook && root.get("public_url").is_none() {
            let help = "set `public_url` to the HTTPS address that Telegram can reach".into();
            self.report.add(entry.place, "`webhook` needs a `public_url`", Some(help));
        }
        let api_url = fields.get("api_url").and_then(|it| self.url(it)).unwrap_or(usual.api_url);
        let token_env = fields.get("token_env").and_then(|it| self.variable(it)).unwrap_or(usual.token_env);
        Some(TelegramConfig { token_env, api_url: api_url.trim_end_matches('/').into(), webhook })
    }

    fn voice(&mut self, entry: &Entry) -> Option<VoiceConfig> {
        let fields = self.table(entry, &["terms", "language", "base_url", "name", "api_key_env"])?;
        Some(VoiceConfig {
            terms: self.strings(fields, "terms"),
            language: self.string(fields, "language"),
            base_url: fields.get("base_url").and_then(|it| self.url(it)),
            name: self.string(fields, "name"),
            api_key_env: fields.get("api_key_env").and_then(|it| self.variable(it)),
        })
    }

    fn origins(&mut self, entry: &Entry) -> Vec<String> {
        let origin = |text| web_address(text).map(|url| url.origin().ascii_serialization());
        self.report.texts(entry).into_iter().filter_map(|(text, place)| self.report.ok(place, origin(text))).collect()
    }

    fn http(&mut self, entry: &Entry) -> Option<HttpConfig> {
        let fields = self.table(entry, &["allow_private", "allow_hosts"])?;
        let mut allow_hosts = Vec::new();
        for (host, place) in fields.get("allow_hosts").map(|it| self.report.texts(it)).unwrap_or_default() {
            if host.is_empty() || host.contains(['/', '*', '@', ' ']) {
                self.report.add(
                    place,
                    format!("{} is not a host", cited(host)),
                    Some("write `host` or `host:port`".into()),
                );
            }
            allow_hosts.push(host.to_lowercase());
        }
        Some(HttpConfig { allow_private: self.flag(fields, "allow_private"), allow_hosts })
    }

    fn web(&mut self, entry: &Entry) -> Option<WebConfig> {
        let fields = self.table(entry, &["wikipedia", "search_url"])?;
        let wikipedia = fields.get("wikipedia").and_then(|it| match it.value.as_text() {
            Some(_) => self.url(it).map(|url| url.trim_end_matches('/').into()),
            None => self.report.flag(it)?.then(|| "https://en.wikipedia.org".into()),
        });
        let search_url = fields.get("search_url").and_then(|it| match self.url(it)? {
            url if url.contains("{query}") => Some(url),
            _ => self.report.fail(it.value.place, "`search_url` has no `{query}`", "put it where the words go"),
        });
        Some(WebConfig { wikipedia, search_url })
    }

    fn email(&mut self, entry: &Entry) -> Option<EmailConfig> {
        let fields = self.table(entry, &["host", "port", "security", "from", "username", "password_env"])?;
        let port = fields.get("port").and_then(|it| self.report.number(it, 1..=65_535));
        let ways = [("starttls", EmailSecurity::StartTls), ("tls", EmailSecurity::Tls), ("none", EmailSecurity::None)];
        let usual = if port == Some(465) { EmailSecurity::Tls } else { EmailSecurity::StartTls };
        let security = fields.get("security").and_then(|it| self.report.choice(it, &ways)).unwrap_or(usual);
        let username = self.string(fields, "username");
        let password_env = fields.get("password_env").and_then(|it| self.variable(it));
        let host = self
            .report
            .required(fields, "host", "`[email]`", "name the SMTP server")
            .and_then(|it| self.report.text(it));
        let sender = self.report.required(fields, "from", "`[email]`", "give the sender's address")?;
        let from = self.report.text(sender)?;
        if !from.contains('@') {
            return self.report.wrong(sender, "an email address");
        }
        Some(EmailConfig {
            host: host?.trim().into(),
            port,
            security,
            from: from.trim().into(),
            username,
            password_env,
        })
    }

    fn webhook(&mut self, entry: &Entry) -> Option<WebhookConfig> {
        if entry.key.is_empty() || !entry.key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            let help = "it is part of an address, so use letters, digits, `-` and `_`".into();
            self.report.add(entry.place, format!("{} cannot name a webhook", cited(&entry.key)), Some(help));
        }
        let what = format!("the webhook {}", cited(&entry.key));
        let fields = self.report.fields(&entry.value, &what, &["workflow", "secret_env"])?;
        let workflow = self.report.required(fields, "workflow", &what, "name the workflow that it starts");
        let workflow = workflow.and_then(|it| self.report.text(it));
        let secret =
            self.report.required(fields, "secret_env", &what, "name the environment variable with its secret")?;
        Some(WebhookConfig { secret_env: self.variable(secret)?, workflow: workflow?.into() })
    }

    /// The tables `[KEY.NAME]`, by name.
    fn named<T>(&mut self, entry: Option<&Entry>, read: fn(&mut Self, &Entry) -> Option<T>) -> BTreeMap<String, T> {
        let entries = entry.and_then(|it| self.report.map(&it.value, &cited(&it.key))).unwrap_or_default();
        entries.iter().filter_map(|it| Some((it.key.clone(), read(self, it)?))).collect()
    }

    fn table<'a>(&mut self, entry: &'a Entry, keys: &[&str]) -> Option<Fields<'a>> {
        self.report.fields(&entry.value, &format!("`[{}]`", entry.key), keys)
    }

    /// The setting in a table that has only one.
    fn sole<'a>(&mut self, fields: Fields<'a>, table: &str, key: &str) -> Option<&'a Entry> {
        self.table(fields.get(table)?, &[key])?.get(key)
    }

    pub fn string(&mut self, fields: Fields, key: &str) -> Option<String> {
        self.report.text(fields.get(key)?).map(Into::into)
    }

    pub fn strings(&mut self, fields: Fields, key: &str) -> Vec<String> {
        let texts = fields.get(key).map(|it| self.report.texts(it)).unwrap_or_default();
        texts.into_iter().map(|(text, _)| text.into()).collect()
    }

    pub fn flag(&mut self, fields: Fields, key: &str) -> bool {
        fields.get(key).and_then(|it| self.report.flag(it)).unwrap_or(false)
    }

    pub fn timeout(&mut self, fields: Fields) -> Option<Duration> {
        Some(self.report.duration(fields.get("timeout")?)?.unsigned_abs())
    }

    pub fn url(&mut self, entry: &Entry) -> Option<String> {
        self.report.parsed(entry, |text| web_address(text).map(|_| text.trim().into()))
    }

    /// The name of an environment variable. A wrong one is not repeated, since it is often the secret itself.
    pub fn variable(&mut self, entry: &Entry) -> Option<String> {
        let name = self.report.text(entry)?.trim();
        if sayso_workflow::expr::is_identifier(name) {
            return Some(name.into());
        }
        let message = format!("`{}` must be the name of an environment variable", entry.key);
        self.report.fail(
            entry.value.place,
            message,
            "put the secret in a variable, and write its name here with no `$`",
        )
    }

    pub fn path(&mut self, entry: &Entry) -> Option<PathBuf> {
        self.report.text(entry).map(|text| self.expand(text).into())
    }

    /// `text` with the user's home folder in place of a leading `~`.
    pub fn expand(&self, text: &str) -> String {
        match (text.strip_prefix('~'), self.user_home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
                format!("{}{rest}", home.display())
            }
            _ => text.into(),
        }
    }
}

fn web_address(text: &str) -> Result<url::Url, String> {
    let url = url::Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{} is not an address that starts with `http://` or `https://`", cited(text)))
}
