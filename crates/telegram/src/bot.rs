//! A small client of the Bot API. Its addresses hold the token, so no error of its own ever holds an address.

use std::path::Path;
use std::time::Duration;

use sayso_config::TelegramConfig;
use sayso_policy::secrets;
use sayso_text::loopback::is_loopback;
use sayso_text::show;
use sayso_workflow::digest;
use serde_json::{Value, json};

use crate::update::Place;

/// The file in the home that keeps a token that was pasted.
const TOKEN_FILE: &str = "telegram-token";
const TIMEOUT: Duration = Duration::from_secs(20);
/// Telegram serves bots no larger one.
pub const LARGEST_FILE: usize = 20 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("Telegram does not know the bot's token; get it from @BotFather, and run `sayso telegram setup`")]
    BadToken,
    #[error("another program is taking this bot's updates; stop it, or give Sayso a bot of its own")]
    Rival,
    #[error("Telegram asks for a pause of {0} s")]
    Flood(u64),
    #[error("the group has become the chat {0}")]
    Moved(i64),
    /// Trying again would change nothing.
    #[error("Telegram refused: {0}")]
    Refused(String),
    #[error("Telegram cannot be reached: {0}")]
    Unreachable(String),
}

impl Fault {
    /// How long to wait after this many failures in a row.
    pub(crate) fn pause(&self, failures: u32) -> Duration {
        match self {
            Self::Flood(seconds) => Duration::from_secs(*seconds),
            _ => Duration::from_millis(250 << failures.min(7)),
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        Self::Unreachable(secrets::mask(&causes.last().map(ToString::to_string).unwrap_or_default()).into())
    }
}

#[derive(Clone)]
pub struct Bot {
    http: reqwest::Client,
    api_url: String,
    token: String,
}

impl Bot {
    pub fn new(config: &TelegramConfig, token: &str) -> Result<Self, Fault> {
        secrets::register(token);
        if token.is_empty() || !token.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c)) {
            return Err(Fault::BadToken);
        }
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let is_here = config.api_url.parse().is_ok_and(|url| is_loopback(&url));
        let http = if is_here { http.no_proxy() } else { http }.build()?;
        Ok(Self { http, api_url: config.api_url.clone(), token: token.into() })
    }

    /// The variable's token, or else the stored one.
    pub(crate) fn token(config: &TelegramConfig, home: &Path) -> Option<String> {
        let found = [std::env::var(&config.token_env).ok(), std::fs::read_to_string(home.join(TOKEN_FILE)).ok()];
        found.into_iter().flatten().map(|token| token.trim().to_owned()).find(|token| !token.is_empty())
    }

    /// The token that the variable gives, which comes before a stored one.
    pub fn token_in_variable(config: &TelegramConfig) -> Option<String> {
        std::env::var(&config.token_env).ok().filter(|token| !token.trim().is_empty())
    }

    /// Checks the token, takes the bot's updates from any other program's webhook, and gives its username.
    pub async fn take_over(&self, config: &TelegramConfig) -> Result<String, Fault> {
        let username = self.username().await?;
        if !config.webhook {
            self.delete_webhook().await?;
        }
        Ok(username)
    }

    pub fn store_token(&self, home: &Path) -> std::io::Result<()> {
        sayso_unix::replace_text(&home.join(TOKEN_FILE), &self.token, true)
    }

    /// Tells this bot's records from another's. It stays the same when a token is replaced.
    pub(crate) fn id(&self) -> String {
        id(&self.token)
    }

    pub(crate) fn webhook_secret(&self) -> String {
        hash(&format!("webhook {}", self.token))
    }

    pub async fn username(&self) -> Result<String, Fault> {
        let me = self.call("getMe", &json!({})).await?;
        me["username"].as_str().map(Into::into).ok_or_else(|| Fault::Refused("the bot has no username".into()))
    }

    /// Whether it is in privacy mode, in which a group's mentions of it are not delivered.
    pub(crate) async fn misses_mentions(&self) -> bool {
        self.call("getMe", &json!({})).await.is_ok_and(|me| me["can_read_all_group_messages"] == false)
    }

    /// Where Telegram sends the updates, if it does not keep them for polling.
    pub(crate) async fn webhook(&self) -> Option<String> {
        let info = self.call("getWebhookInfo", &json!({})).await.ok()?;
        info["url"].as_str().filter(|url| !url.is_empty()).map(Into::into)
    }

    pub async fn delete_webhook(&self) -> Result<(), Fault> {
        self.call("deleteWebhook", &json!({})).await.map(drop)
    }

    pub(crate) async fn call(&self, method: &str, body: &Value) -> Result<Value, Fault> {
        let held = Duration::from_secs(body["timeout"].as_u64().unwrap_or_default());
        let request = self.http.post(format!("{}/bot{}/{method}", self.api_url, self.token));
        let response = request.json(body).timeout(TIMEOUT + held).send().await?;
        let status = response.status().as_u16();
        let reply: Value = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();
        if reply["ok"] == true {
            return Ok(reply["result"].clone());
        }
        let Some(why) = reply["description"].as_str().map(|it| show::line(&show::clip(&secrets::mask(it), 200))) else {
            return Err(Fault::Unreachable(format!("the reply, with status {status}, is not the Bot API's")));
        };
        let parameters = &reply["parameters"];
        Err(match (reply["error_code"].as_u64().unwrap_or(status.into()), parameters["migrate_to_chat_id"].as_i64()) {
            (_, Some(chat)) => Fault::Moved(chat),
            (400, _) if why.contains("message is not modified") => return Ok(Value::Null),
            (401 | 404, _) => Fault::BadToken,
            (409, _) => Fault::Rival,
            (429, _) => Fault::Flood(parameters["retry_after"].as_u64().unwrap_or(1)),
            (400..500, _) => Fault::Refused(why),
            _ => Fault::Unreachable(why),
        })
    }

    /// A file that someone sent.
    pub(crate) async fn download(&self, file_id: &str) -> Result<Vec<u8>, Fault> {
        let file = self.call("getFile", &json!({ "file_id": file_id })).await?;
        let path = file["file_path"].as_str().ok_or_else(|| Fault::Refused("the file is gone".into()))?;
        let request = self.http.get(format!("{}/file/bot{}/{path}", self.api_url, self.token));
        let (mut response, mut bytes) = (request.timeout(TIMEOUT * 6).send().await?.error_for_status()?, Vec::new());
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_FILE {
                return Err(too_large());
            }
        }
        Ok(bytes)
    }
}

pub(crate) fn too_large() -> Fault {
    Fault::Refused(format!("a bot gets no file over {} MiB", LARGEST_FILE >> 20))
}

/// `body`, with the chat and the topic that it is for.
pub(crate) fn addressed((chat, topic): Place, mut body: Value) -> Value {
    body["chat_id"] = chat.into();
    if let Some(topic) = topic {
        body["message_thread_id"] = topic.into();
    }
    body
}

pub(crate) fn id(token: &str) -> String {
    hash(token.split(':').next().unwrap_or_default()).chars().take(16).collect()
}

pub(crate) fn hash(text: &str) -> String {
    digest::of_bytes(text.as_bytes()).rsplit(':').next().unwrap_or_default().into()
}
