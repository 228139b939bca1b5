//! A strict fake of Telegram's Bot API, and the people who talk to the bot through it.
//!
//! It enforces the documented limits and offsets. A request that breaks one is refused, and fails the test.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::background::{HttpServer, eventually};

pub const BOT_TOKEN: &str = "7000000001:AAtest-token_for-the-fake-Bot-API-000";
pub const BOT_NAME: &str = "sayso_test_bot";
/// One message a second in a chat, with room for a short burst.
const PACE: (usize, Duration) = (15, Duration::from_secs(10));

/// A message of the bot's, as it stands now.
#[derive(Clone, Debug, PartialEq)]
pub struct BotMessage {
    pub id: i64,
    pub chat: i64,
    pub topic: Option<i64>,
    pub text: String,
    /// Each button's label and data.
    pub buttons: Vec<(String, String)>,
}

impl BotMessage {
    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }

    fn json(&self) -> Value {
        let from = json!({ "id": 7_000_000_001_i64, "is_bot": true, "username": BOT_NAME });
        json!({ "message_id": self.id, "chat": place(self.chat), "from": from, "text": self.text })
    }
}

#[derive(Default)]
struct World {
    /// The last id of a message, an update or a press.
    count: i64,
    unconfirmed: Vec<Value>,
    polls: u64,
    displaced_polls: usize,
    webhook: Value,
    messages: Vec<BotMessage>,
    sent_at: Vec<(i64, Instant)>,
    /// The text that each press was answered with.
    answers: BTreeMap<String, String>,
    files: BTreeMap<String, Vec<u8>>,
    /// Each fails the next message that holds its text.
    faults: Vec<(String, u16)>,
    quiet_until: Option<Instant>,
    is_down: bool,
    /// The new id of each group that has one.
    moved: BTreeMap<i64, i64>,
    breaches: Vec<String>,
}

type Outcome = Result<Value, (u16, String)>;

pub struct BotApi {
    http: HttpServer,
    world: watch::Sender<World>,
}

fn place(chat: i64) -> Value {
    json!({ "id": chat, "type": if chat < 0 { "supergroup" } else { "private" } })
}

fn change<T>(world: &watch::Sender<World>, act: impl FnOnce(&mut World) -> T) -> T {
    let mut result = None;
    world.send_modify(|world| result = Some(act(world)));
    result.expect("the change was made")
}

impl BotApi {
    pub fn start() -> Self {
        let world = watch::Sender::new(World::default());
        let router = Router::new().route("/{bot}/{method}", post(call)).route("/file/{bot}/{file}", get(file));
        Self { http: HttpServer::start(router.with_state(world.clone())), world }
    }

    pub fn url(&self) -> String {
        self.http.url("")
    }

    /// The `[telegram]` table that points Sayso here.
    pub fn toml(&self) -> String {
        format!("[telegram]\napi_url = \"{}\"\n", self.url())
    }

    fn next_id(&self) -> i64 {
        change(&self.world, World::next_id)
    }

    /// An update with a message from `user`, which has `fields` and is not queued yet.
    pub fn compose(&self, user: i64, chat: i64, mut fields: Value) -> Value {
        let id = self.next_id();
        (fields["message_id"], fields["chat"]) = (id.into(), place(chat));
        fields["from"] = json!({ "id": user, "is_bot": false, "first_name": "Tester" });
        json!({ "update_id": id, "message": fields })
    }

    pub fn queue(&self, update: &Value) {
        change(&self.world, |world| world.unconfirmed.push(update.clone()));
    }

    /// `user` writes in their own chat with the bot.
    pub fn say(&self, user: i64, text: &str) {
        self.queue(&self.compose(user, user, json!({ "text": text })));
    }

    pub fn reply(&self, user: i64, to: &BotMessage, text: &str) {
        self.queue(&self.compose(user, to.chat, json!({ "text": text, "reply_to_message": to.json() })));
    }

    pub fn speak(&self, user: i64, audio: &[u8]) {
        self.queue(&self.compose(user, user, json!({ "voice": self.document("voice.ogg", audio) })));
    }

    /// Stores a file, and gives what a message says of it.
    pub fn document(&self, name: &str, bytes: &[u8]) -> Value {
        let id = format!("file{}", self.next_id());
        change(&self.world, |world| world.files.insert(id.clone(), bytes.into()));
        json!({ "file_id": id, "file_name": name, "file_size": bytes.len() })
    }

    /// From now on, what is sent to the group `from` is refused with its new id.
    pub fn migrate(&self, from: i64, to: i64) {
        change(&self.world, |world| world.moved.insert(from, to));
    }

    /// Presses a button of `message` as it was when it was read, and gives the text that the press is answered with.
    #[track_caller]
    pub fn press(&self, user: i64, message: &BotMessage, label: &str) -> String {
        let button = message.buttons.iter().find(|(it, _)| it == label);
        let (id, (_, data)) = (self.next_id(), button.unwrap_or_else(|| panic!("no {label:?} on {message:#?}")));
        let press = json!({ "id": id.to_string(), "from": { "id": user }, "data": data, "message": message.json() });
        self.queue(&json!({ "update_id": id, "callback_query": press }));
        eventually("the press is answered", || self.world.borrow().answers.get(&id.to_string()).cloned())
    }

    pub fn messages(&self, chat: i64) -> Vec<BotMessage> {
        self.world.borrow().messages.iter().filter(|it| it.chat == chat).cloned().collect()
    }

    /// The messages that have buttons, in any chat.
    pub fn cards(&self) -> Vec<BotMessage> {
        self.world.borrow().messages.iter().filter(|it| !it.buttons.is_empty()).cloned().collect()
    }

    /// The messages in `chat` that hold `text`.
    pub fn holding(&self, chat: i64, text: &str) -> Vec<BotMessage> {
        self.messages(chat).into_iter().filter(|it| it.text.contains(text)).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, chat: i64, text: &str) -> BotMessage {
        self.wait_for_nth(chat, text, 1)
    }

    /// Counting from 1.
    #[track_caller]
    pub fn wait_for_nth(&self, chat: i64, text: &str, nth: usize) -> BotMessage {
        let what = format!("chat {chat} has {nth} of {text:?}");
        eventually(&what, || self.holding(chat, text).into_iter().nth(nth - 1))
    }

    pub fn wait_until_confirmed(&self) {
        eventually("every update is confirmed", || self.world.borrow().unconfirmed.is_empty().then_some(()));
    }

    /// The next message that holds `text` is refused with `status`. A 429 asks for a second's quiet.
    pub fn fail_once(&self, text: &str, status: u16) {
        change(&self.world, |world| world.faults.push((text.into(), status)));
    }

    /// While it is down, every request gets a 502.
    pub fn set_down(&self, is_down: bool) {
        change(&self.world, |world| world.is_down = is_down);
    }

    /// How often one poller has been cut off by another.
    pub fn displaced_polls(&self) -> usize {
        self.world.borrow().displaced_polls
    }

    /// The body of the `setWebhook` in force, or null.
    pub fn webhook(&self) -> Value {
        self.world.borrow().webhook.clone()
    }
}

impl Drop for BotApi {
    fn drop(&mut self) {
        let world = self.world.borrow();
        if std::thread::panicking() {
            return eprintln!("the bot sent {:#?}\nand broke {:?}", world.messages, world.breaches);
        }
        assert!(world.breaches.is_empty(), "the bot broke the API's rules: {:?}", world.breaches);
    }
}

async fn file(
    State(world): State<watch::Sender<World>>,
    Path((bot, file)): Path<(String, String)>,
) -> (StatusCode, Vec<u8>) {
    let found = world.borrow().files.get(&file).filter(|_| bot == format!("bot{BOT_TOKEN}")).cloned();
    found.map_or((StatusCode::NOT_FOUND, Vec::new()), |bytes| (StatusCode::OK, bytes))
}

async fn call(
    State(world): State<watch::Sender<World>>,
    Path((bot, method)): Path<(String, String)>,
    Json(body): Json<Value>,
) -> (StatusCode, Json<Value>) {
    let outcome = match method.as_str() {
        _ if bot != format!("bot{BOT_TOKEN}") => Err((401, "Unauthorized".into())),
        _ if world.borrow().is_down => Err((502, "Bad Gateway".into())),
        "getUpdates" => poll(&world, &body).await,
        _ => change(&world, |world| world.answer(&method, &body)),
    };
    let (code, why) = match outcome {
        Ok(result) => return (StatusCode::OK, Json(json!({ "ok": true, "result": result }))),
        Err(refusal) => refusal,
    };
    let parameters = match body["chat_id"].as_i64().and_then(|chat| world.borrow().moved.get(&chat).copied()) {
        Some(to) => json!({ "migrate_to_chat_id": to }),
        None if code == 429 => json!({ "retry_after": 1 }),
        None => json!({}),
    };
    let reply = json!({ "ok": false, "error_code": code, "description": why, "parameters": parameters });
    (StatusCode::from_u16(code).expect("the status is valid"), Json(reply))
}

async fn poll(world: &watch::Sender<World>, body: &Value) -> Outcome {
    if !world.borrow().webhook.is_null() {
        return Err((409, "Conflict: can't use getUpdates method while webhook is active".into()));
    }
    let mine = change(world, |world| {
        world.unconfirmed.retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
        world.polls += 1;
        world.polls
    });
    let (mut watched, hold) = (world.subscribe(), Duration::from_secs(body["timeout"].as_u64().unwrap_or(0).min(50)));
    drop(tokio::time::timeout(hold, watched.wait_for(|it| it.polls != mine || !it.unconfirmed.is_empty())).await);
    if world.borrow().polls != mine {
        change(world, |world| world.displaced_polls += 1);
        return Err((409, "Conflict: terminated by other getUpdates request".into()));
    }
    Ok(world
        .borrow()
        .unconfirmed
        .iter()
        .take(body["limit"].as_u64().unwrap_or(100).min(100) as usize)
        .cloned()
        .collect())
}

impl World {
    fn next_id(&mut self) -> i64 {
        self.count += 1;
        self.count
    }

    fn require(&mut self, holds: bool, code: u16, why: &str) -> Result<(), (u16, String)> {
        self.breaches.extend((!holds).then(|| why.into()));
        if holds { Ok(()) } else { Err((code, why.into())) }
    }

    fn answer(&mut self, method: &str, body: &Value) -> Outcome {
        let text = body["text"].as_str().unwrap_or_default();
        match method {
            "getMe" => {
                let id = 7_000_000_001_i64;
                return Ok(
                    json!({ "id": id, "is_bot": true, "username": BOT_NAME, "can_read_all_group_messages": false }),
                );
            }
            "getWebhookInfo" => return Ok(json!({ "url": self.webhook["url"].as_str().unwrap_or_default() })),
            "getFile" => return Ok(json!({ "file_id": body["file_id"], "file_path": body["file_id"] })),
            "sendMessage" | "editMessageText" => return self.write(body, text),
            "setWebhook" => {
                let secret = body["secret_token"].as_str().unwrap_or("-");
                let fits = secret.len() <= 256 && secret.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                self.require(fits, 400, "Bad Request: secret token contains unallowed characters")?;
                self.webhook = body.clone();
            }
            "deleteWebhook" => self.webhook = Value::Null,
            "deleteMessage" => self.messages.retain(|it| body["message_id"] != it.id),
            "answerCallbackQuery" => {
                self.require(text.chars().count() <= 200, 400, "Bad Request: MESSAGE_TOO_LONG")?;
                self.answers.insert(body["callback_query_id"].as_str().unwrap_or_default().into(), text.into());
            }
            other => self.require(other == "sendChatAction", 404, "Not Found")?,
        }
        Ok(true.into())
    }

    fn write(&mut self, body: &Value, text: &str) -> Outcome {
        let (chat, now) = (body["chat_id"].as_i64().unwrap_or_default(), Instant::now());
        if self.moved.contains_key(&chat) {
            return Err((400, "Bad Request: group chat was upgraded to a supergroup chat".into()));
        }
        let rows = body["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
        let field = |button: &Value, name: &str| button[name].as_str().unwrap_or_default().to_owned();
        let buttons: Vec<_> = (rows.filter_map(Value::as_array).flatten())
            .map(|button| (field(button, "text"), field(button, "callback_data")))
            .collect();
        let recent = self.sent_at.iter().filter(|(to, at)| *to == chat && now - *at < PACE.1).count();
        self.require(recent < PACE.0 && self.quiet_until <= Some(now), 429, "Too Many Requests")?;
        self.require(!text.trim().is_empty(), 400, "Bad Request: message text is empty")?;
        self.require(text.encode_utf16().count() <= 4096, 400, "Bad Request: message is too long")?;
        self.require(body["parse_mode"].is_null(), 400, "Bad Request: this fake parses no markup")?;
        let fit = buttons.iter().all(|(label, data)| !label.is_empty() && (1..=64).contains(&data.len()));
        self.require(fit, 400, "Bad Request: BUTTON_DATA_INVALID")?;
        if let Some(at) = self.faults.iter().position(|(mark, _)| text.contains(mark)) {
            let (_, code) = self.faults.remove(at);
            self.quiet_until = (code == 429).then(|| now + Duration::from_secs(1));
            return Err((
                code,
                if code == 403 { "Forbidden: bot was blocked by the user" } else { "Try later" }.into(),
            ));
        }
        self.sent_at.push((chat, now));
        let edited = body["message_id"].as_i64();
        let old = self.messages.iter().find(|it| (Some(it.id), it.chat) == (edited, chat));
        let topic = old.map_or(body["message_thread_id"].as_i64(), |it| it.topic);
        let new =
            BotMessage { id: edited.unwrap_or_else(|| self.next_id()), chat, topic, text: text.trim().into(), buttons };
        match self.messages.iter_mut().find(|it| (it.id, it.chat) == (new.id, chat)) {
            Some(old) if *old == new => return Err((400, "Bad Request: message is not modified".into())),
            Some(old) => *old = new.clone(),
            None if edited.is_some() => return Err((400, "Bad Request: message to edit not found".into())),
            None => self.messages.push(new.clone()),
        }
        Ok(new.json())
    }
}
