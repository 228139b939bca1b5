//! What the rest of Sayso holds: starting the bot, pairing links, and how it is doing.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use qrcodegen::{QrCode, QrCodeEcc};
use sayso_chat::Chat;
use sayso_engine::{Engine, Error, Finding, Kind, Pairing, SignedIn};
use sayso_policy::principal::{Principal, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::bot::{self, Bot, Fault, hash};
use crate::inbox::{self, WEBHOOK_PATH};
use crate::session::Session;
use crate::thread::Bookmark;
use crate::undelivered::Undelivered;

/// A second poller that was seen this recently is taken to be still there.
const RIVAL_SEEN_WITHIN: Duration = Duration::from_secs(120);
const PRIVACY_MODE: &str = "the bot is in privacy mode, so a group's mentions do not reach it unless it is an administrator \
                            there; make it one, or send /setprivacy to @BotFather and add it to the group again";
const NO_BOT: &str = "there is no Telegram bot yet; run `sayso telegram setup`";

/// Clones share everything.
#[derive(Clone)]
pub struct Telegram {
    chat: Chat,
    session: Arc<Mutex<Option<Arc<Session>>>>,
    /// The token may have changed.
    nudge: Arc<Notify>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PairingLink {
    pub url: String,
    pub role: Role,
    #[schemars(with = "sayso_workflow::schema::DateTime")]
    pub expires_at: Timestamp,
    /// The rows of the link's QR code, with `1` for a dark square.
    pub qr: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TelegramStatus")]
pub struct Status {
    pub has_token: bool,
    pub people: Vec<Pairing>,
    pub undelivered: Vec<Undelivered>,
}

/// The name under which one replica leads the bot that has this token.
fn role(token: &str) -> String {
    format!("Telegram bot {}", bot::id(token))
}

impl Telegram {
    /// Touches nothing until it is run or asked.
    pub fn new(chat: Chat) -> Self {
        Self { chat, session: Arc::default(), nudge: Arc::default() }
    }

    fn engine(&self) -> &Engine {
        self.chat.engine()
    }

    fn token(&self) -> Option<String> {
        Bot::token(&self.engine().config().telegram, self.engine().storage.home())
    }

    fn bot(&self, token: &str) -> Result<Bot, Fault> {
        Bot::new(&self.engine().config().telegram, token)
    }

    /// Serves the bot whenever there is a token, until the future is dropped.
    pub async fn run(self) {
        loop {
            let token = self.token();
            let changed = async {
                while self.token() == token {
                    self.nudge.notified().await;
                }
            };
            tokio::select! {
                () = changed => {}
                () = self.lead(token.as_deref()) => {}
            }
        }
    }

    /// Among replicas, one at a time speaks for a bot.
    async fn lead(&self, token: Option<&str>) {
        let Some(token) = token else { return std::future::pending().await };
        self.engine().cluster.lead(&role(token), || self.serve(token)).await;
    }

    async fn serve(&self, token: &str) {
        for failures in 0.. {
            let stop = CancellationToken::new();
            let _ends_its_tasks = stop.clone().drop_guard();
            match self.connect(token, stop).await {
                Ok(session) => {
                    *self.session.lock() = Some(Arc::clone(&session));
                    session.listen().await;
                }
                Err(fault) => {
                    if failures == 0 {
                        tracing::warn!("the Telegram bot is not running yet: {fault}");
                    }
                    tokio::time::sleep(fault.pause(failures)).await;
                }
            }
        }
    }

    async fn connect(&self, token: &str, stop: CancellationToken) -> Result<Arc<Session>, Fault> {
        let bot = self.bot(token)?;
        let username = bot.username().await?;
        let session = Session::start(self.chat.clone(), bot, username, stop).await;
        session.map_err(|error| Fault::Unreachable(error.to_string()))
    }

    /// Checks and stores a token, serves its bot from now on, and gives the bot's username.
    pub async fn use_token(&self, who: &SignedIn, token: &str) -> Result<String, Error> {
        let (editor, config) = (&self.engine().settings_editor, self.engine().config().telegram.clone());
        editor.check_fresh(who, "connect a Telegram bot")?;
        if Bot::token_in_variable(&config).is_some() {
            let variable = &config.token_env;
            return Err(Error::Conflict(format!("the bot's token comes from `{variable}`, so change that variable")));
        }
        let refused = |fault: Fault| match fault {
            Fault::BadToken => Error::Invalid("Telegram does not know that token; copy it from @BotFather".into()),
            fault => Error::Unavailable(fault.to_string()),
        };
        let bot = self.bot(token.trim()).map_err(refused)?;
        let username = bot.take_over(&config).await.map_err(refused)?;
        let stored = bot.store_token(self.engine().storage.home());
        stored.map_err(|error| Error::Internal(format!("the token cannot be stored: {error}")))?;
        self.nudge.notify_one();
        editor.record(who, json!({ "telegram_bot": username })).await?;
        Ok(username)
    }

    /// With no `role`, a name that is already known keeps its own, and a new one is an approver's.
    pub async fn link(&self, by: &Principal, name: &str, role: Option<Role>) -> Result<PairingLink, Error> {
        // Refuses anyone but an owner before Telegram is asked anything.
        self.engine().identity.pairings(by).await?;
        self.nudge.notify_one();
        let token = self.token().ok_or_else(|| Error::Conflict(NO_BOT.into()))?;
        let username = async { self.bot(&token)?.username().await }.await;
        let username = username.map_err(|fault| Error::Unavailable(fault.to_string()))?;
        let (made, role) = self.engine().identity.pairing_code(by, name, role).await?;
        let url = format!("https://t.me/{username}?start={}", made.code);
        let code = QrCode::encode_text(&url, QrCodeEcc::Low).map_err(|error| Error::Internal(error.to_string()))?;
        let row = |y| (0..code.size()).map(|x| if code.get_module(x, y) { '1' } else { '0' }).collect();
        Ok(PairingLink { qr: (0..code.size()).map(row).collect(), url, role, expires_at: made.expires_at })
    }

    pub async fn status(&self, by: &Principal) -> Result<Status, Error> {
        let people = self.engine().identity.pairings(by).await?;
        Ok(Status { has_token: self.token().is_some(), people, undelivered: self.undelivered().await? })
    }

    async fn undelivered(&self) -> Result<Vec<Undelivered>, Error> {
        let all = self.engine().storage.documents::<Undelivered>().await?.into_iter().map(|it| it.value);
        Ok(all.filter(|it| it.due_at() > Some(Timestamp::now())).collect())
    }

    /// Takes an update that Telegram has sent to the webhook.
    pub async fn receive(&self, secret: Option<&str>, body: &[u8]) -> Result<(), Error> {
        if !self.engine().config().telegram.webhook {
            return Err(Error::NotFound("the Telegram webhook is off".into()));
        }
        let starting = || Error::Unavailable("the bot is starting".into());
        let bot = match self.session() {
            Some(session) => session.bot.clone(),
            None => self.token().and_then(|token| self.bot(&token).ok()).ok_or_else(starting)?,
        };
        // Hashed, so that the time the comparison takes says nothing about the secret.
        if secret.map(hash) != Some(hash(&bot.webhook_secret())) {
            return Err(Error::Unauthorized("the webhook's secret is missing or wrong".into()));
        }
        let update: Value = serde_json::from_slice(body).map_err(|error| Error::Invalid(error.to_string()))?;
        match self.session() {
            Some(session) => session.receive(update).await,
            None if self.engine().storage.has_replicas() => inbox::keep(self.engine(), &bot, update).await.map(drop),
            None => Err(starting()),
        }
    }

    /// The one that is at work in this process.
    fn session(&self) -> Option<Arc<Session>> {
        self.session.lock().clone().filter(|session| !session.stop.is_cancelled())
    }

    /// Nothing, while there is no token.
    pub async fn checkup(&self) -> Result<Vec<Finding>, Error> {
        let Some(token) = self.token() else { return Ok(Vec::new()) };
        let (health, failed) = (self.health(&token).await, self.undelivered().await?);
        let states = [health].into_iter().chain(failed.iter().map(|it| Err(it.to_string())));
        let mut findings: Vec<_> = states.map(|state| Finding::new("telegram", state)).collect();
        let is_in_a_group =
            self.engine().storage.documents::<Bookmark>().await?.iter().any(|it| it.value.chat != it.value.user);
        if let (true, Ok(bot)) = (is_in_a_group, self.bot(&token))
            && bot.misses_mentions().await
        {
            findings.push(Finding::warning("telegram", PRIVACY_MODE.to_owned()));
        }
        Ok(findings)
    }

    async fn health(&self, token: &str) -> Result<String, String> {
        let bot = self.bot(token).map_err(|fault| fault.to_string())?;
        let name = bot.username().await.map_err(|fault| fault.to_string())?;
        let hook = bot.webhook().await;
        let session = self.session();
        if hook.as_ref().is_some_and(|url| !url.ends_with(WEBHOOK_PATH)) {
            return Err(format!(
                "@{name} sends its updates to another program's webhook; `sayso telegram setup` removes it"
            ));
        }
        if self.engine().config().telegram.webhook {
            return match (hook, session) {
                (None, Some(_)) => {
                    Err("the webhook is not set; `public_url` must be HTTPS on port 443, 80, 88 or 8443".into())
                }
                _ => Ok(format!("@{name}, by webhook")),
            };
        }
        let has_rival = match session {
            Some(session) => session.displaced_at.lock().is_some_and(|at| at.elapsed() < RIVAL_SEEN_WITHIN),
            // Asking would displace the replica that polls.
            None if self.engine().cluster.is_led(&role(token)).await.map_err(|error| error.to_string())? => false,
            // With no offset this confirms nothing, and another poller comes back and displaces it.
            None => {
                hook.is_none()
                    && bot.call("getUpdates", &json!({ "timeout": 2, "limit": 1 })).await == Err(Fault::Rival)
            }
        };
        if has_rival { Err(Fault::Rival.to_string()) } else { Ok(format!("@{name}")) }
    }
}
