//! The Telegram surface, against a fake Bot API that enforces the documented limits.

mod elsewhere;
mod messages;
mod people;
mod privacy;

use axum::routing::post;
use axum::{Json, Router};
use sayso_testkit::{BOT_NAME, BOT_TOKEN, BotApi, BotMessage, Client, HttpServer, Reply, Server, eventually};
use serde_json::{Value, json};

use crate::scene::{Scene, assert_has};

const ANN: i64 = 5_000_000_001;
const BO: i64 = 5_000_000_002;
const STRANGER: i64 = 5_000_000_003;
const GROUP: i64 = -1_000_000_000_001;
const CARD: &str = "Approve this call";
const NOTHING: [Value; 0] = [];

/// A served [`Scene`] with a bot, and its owner `ann` paired.
struct Phone {
    server: Server,
    scene: Scene,
    bot: BotApi,
    client: Client,
}

fn with_bot() -> (Scene, BotApi) {
    let (mut scene, bot) = (Scene::new(), BotApi::start());
    scene.sayso.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN).add_config(&bot.toml());
    (scene, bot)
}

fn opening(link: &str) -> String {
    format!("/start {}", link.trim().strip_prefix(&format!("https://t.me/{BOT_NAME}?start=")).unwrap())
}

impl Phone {
    fn new(config: &str) -> Self {
        let (scene, bot) = with_bot();
        Self::of(scene, bot, config)
    }

    fn of(scene: Scene, bot: BotApi, config: &str) -> Self {
        scene.sayso.add_config(config);
        let (server, client, _) = scene.serve();
        let phone = Self { server, scene, bot, client };
        phone.pair("ann", ANN);
        phone
    }

    fn pair(&self, name: &str, user: i64) {
        self.bot.say(user, &opening(&self.scene.sayso.run(&["telegram", "pair", name]).ok()));
        self.bot.wait_for(user, &format!("You are paired as {name}"));
    }

    /// Starts a workflow from the phone, and gives its card.
    fn card(&self, workflow: &str) -> BotMessage {
        self.bot.say(ANN, &format!("/run {workflow}"));
        self.bot.wait_for(ANN, "1 Approve")
    }

    fn sending(&self, body: &str) {
        let step = json!({ "id": "send", "tool": "mail.send", "args": { "to": "ann@example.com", "body": body } });
        self.scene.sayso.workflow("note", &json!({ "name": "note", "steps": [step] }).to_string());
    }

    /// Returns once everything that `user` sent before has been answered.
    fn catch_up(&self, user: i64) {
        let before = self.bot.holding(user, "/forget").len();
        self.bot.say(user, "/help");
        self.bot.wait_for_nth(user, "/forget", before + 1);
    }

    /// A kill between sending a card and recording it would send the card again, so this waits for the record.
    fn restart(self) -> Self {
        let store = rusqlite::Connection::open(self.scene.sayso.home().join("sayso.db")).unwrap();
        let recorded = "SELECT count(*) FROM documents WHERE kind = 'telegram_address' AND key LIKE ?";
        for card in self.bot.cards() {
            let key = format!("%/{}/{}", card.chat, card.id);
            let is_recorded = || store.query_row(recorded, [&key], |row| row.get(0)).unwrap_or(false);
            eventually("the card is recorded", || is_recorded().then_some(()));
        }
        drop(store);
        self.server.kill();
        let (server, client, _) = self.scene.serve();
        Self { server, client, ..self }
    }
}

#[test]
fn setup_stores_the_token_privately_and_a_running_server_takes_it_up() {
    use std::os::unix::fs::PermissionsExt;
    let (scene, bot) = (Scene::new(), BotApi::start());
    let (sayso, server) = (scene.sayso.add_config(&bot.toml()), scene.sayso.serve());
    assert_has(&sayso.run(&["telegram", "pair", "bo"]).stderr, "sayso telegram setup");
    assert_has(&sayso.run_with_input(&["telegram", "setup"], "1:wrong\n").stderr, "does not know the bot's token");
    let file = sayso.home().join("telegram-token");
    assert!(!file.exists());

    let start = opening(&sayso.run_with_input(&["telegram", "setup"], &format!("{BOT_TOKEN}\n")).ok());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    bot.say(ANN, &start);
    bot.wait_for(ANN, "You are paired as owner, an owner");
    bot.say(STRANGER, &start);
    bot.wait_for(STRANGER, "used up");
    assert_has(&sayso.run(&["telegram", "list"]).ok(), &ANN.to_string());
    assert!(!server.terminate().stderr.contains(BOT_TOKEN));
}

#[test]
fn a_plan_and_its_approval_each_arrive_once_and_the_call_waits() {
    let phone = Phone::new("");
    let bot = &phone.bot;
    bot.say(ANN, "write \"hello\" to note.txt");
    let plan = bot.wait_for(ANN, "Just answer it");
    assert_eq!(bot.press(ANN, &plan, plan.labels()[0]), "");
    let card = bot.wait_for(ANN, CARD);
    assert_eq!(card.labels(), ["Approve", "Deny", "Edit"]);
    assert_eq!(phone.scene.sayso.read("note.txt"), None);
    bot.say(ANN, "yes");
    assert_eq!(bot.wait_for(ANN, "Approved by ann.").id, card.id);
    eventually("the file is written", || phone.scene.sayso.read("note.txt"));
    phone.catch_up(ANN);
    assert_eq!((bot.holding(ANN, "Just answer it").len(), bot.holding(ANN, CARD).len()), (1, 1));
    assert!(bot.messages(ANN).iter().all(|message| message.buttons.is_empty()));
}

#[test]
fn the_channel_is_no_part_of_a_question() {
    let phone = Phone::new("");
    phone.scene.model.otherwise(|_| "They are fine.".into());
    phone.bot.say(ANN, "how are cpu and memory doing?");
    phone.bot.wait_for(ANN, "Looked up with system.cpu, system.memory.");
    assert_eq!(phone.scene.mail.calls().len(), 0);
}

#[test]
fn an_old_button_and_a_repeated_update_each_count_once_across_a_restart() {
    let phone = Phone::new("");
    let update = phone.bot.compose(ANN, ANN, json!({ "text": "/run send" }));
    phone.bot.queue(&update);
    phone.bot.queue(&update);
    let card = phone.bot.wait_for(ANN, CARD);
    phone.catch_up(ANN);
    let phone = phone.restart();
    let bot = &phone.bot;
    bot.queue(&update);
    assert_eq!(bot.press(ANN, &card, "Approve"), "");
    bot.wait_for(ANN, "sent to ann@example.com");
    assert_has(&bot.press(ANN, &card, "Approve"), "Approved by ann.\nThis press changed nothing");
    bot.wait_until_confirmed();
    phone.catch_up(ANN);
    assert_eq!((phone.scene.sent(), bot.holding(ANN, CARD).len()), (vec![json!("Hello")], 1));
    assert_eq!(phone.client.get("/v1/runs").ok()["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_yes_written_before_a_card_arrived_does_not_approve_it() {
    let phone = Phone::new("");
    let bot = &phone.bot;
    phone.card("three");
    let mut late = bot.compose(ANN, ANN, json!({ "text": "yes" }));
    bot.say(ANN, "yes");
    bot.wait_for(ANN, "body: B");
    late["update_id"] = 1_000_000.into();
    bot.queue(&late);
    bot.wait_for(ANN, "this reply changed nothing");
    assert_eq!(phone.scene.sent(), ["A"]);
}

#[test]
fn a_long_card_arrives_whole_and_exact_though_parts_fail() {
    let phone = Phone::new("");
    let body = format!("{}<b>_*[`&amp;{}END", "🙂é".repeat(1500), "🙂x".repeat(3000));
    phone.sending(&body);
    phone.bot.fail_once("<b>", 502);
    phone.bot.fail_once("END", 429);
    let last = phone.card("note");
    let parts: Vec<_> = phone.bot.messages(ANN).into_iter().skip_while(|it| !it.text.contains(CARD)).collect();
    assert_has(&parts.iter().map(|it| it.text.as_str()).collect::<String>(), &format!("body: {body}\n"));
    assert_eq!(parts.iter().filter(|it| !it.buttons.is_empty()).collect::<Vec<_>>(), [&last]);
    phone.bot.reply(ANN, &parts[0], "yes");
    assert_eq!(phone.scene.mail.wait_for_calls(1)[0].args["body"], body);
}

#[test]
fn a_card_with_a_lost_part_is_reported_and_cannot_be_approved() {
    let phone = Phone::new("");
    phone.sending(&format!("{}LOST{}", "a".repeat(5000), "b".repeat(5000)));
    phone.bot.fail_once("LOST", 403);
    phone.bot.say(ANN, "/run note");
    let report = eventually("it is reported", || phone.client.get("/v1/telegram").ok()["undelivered"].get(0).cloned());
    assert_has(report["why"].as_str().unwrap(), "blocked");
    assert!(phone.bot.messages(ANN).iter().all(|message| message.buttons.is_empty()));
    phone.bot.reply(ANN, &phone.bot.wait_for(ANN, CARD), "yes");
    phone.bot.wait_for(ANN, "Nothing was decided");
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn a_press_is_taken_while_an_answer_streams() {
    let phone = Phone::new("");
    let (bot, card) = (&phone.bot, phone.card("send"));
    phone.scene.model.reply(Reply::Stall("Paris is the capital. It lies on the Seine. It is old and ".into()));
    bot.say(ANN, "what is the capital of France?");
    assert!(bot.wait_for(ANN, "Paris is").text.ends_with('…'));
    assert_eq!(bot.press(ANN, &card, "Approve"), "");
    bot.wait_for(ANN, "sent to ann@example.com");
}

#[test]
fn a_yes_to_a_message_in_another_chat_approves_nothing() {
    let phone = Phone::new("");
    phone.card("send");
    let reply = json!({ "text": "yes", "external_reply": { "origin": { "type": "hidden_user" } } });
    phone.bot.queue(&phone.bot.compose(ANN, ANN, reply));
    phone.bot.wait_for(ANN, "Nothing was decided");
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn forwarded_and_quoted_words_are_material_and_never_a_yes() {
    let phone = Phone::new("");
    let bot = &phone.bot;
    phone.card("send");
    bot.queue(&bot.compose(ANN, ANN, json!({ "text": "yes", "forward_origin": { "type": "hidden_user" } })));
    let quotation = json!([{ "type": "blockquote", "offset": 0, "length": 11 }]);
    bot.queue(&bot.compose(ANN, ANN, json!({ "text": "/run three!", "entities": quotation })));
    bot.wait_for_nth(ANN, "someone else's words", 2);
    phone.scene.model.reply("It is a command.");
    bot.say(ANN, "what does that mean?");
    assert_eq!(bot.wait_for(ANN, "It is a command.").labels(), ["Plan it"]);
    assert_has(&phone.scene.model.requests()[0].to_string(), "/run three!");
    assert_eq!((phone.scene.sent().len(), bot.holding(ANN, CARD).len()), (0, 1));
}

#[test]
fn a_transcript_is_shown_and_taken_but_never_approves() {
    let transcribe = async |form: String| {
        assert!(form.contains("Sayso, Annika"), "{form}");
        Json(json!({ "text": if form.contains("\r\nagreeing\r\n") { "Yes." } else { "/run send" } }))
    };
    let service = HttpServer::start(Router::new().route("/audio/transcriptions", post(transcribe)));
    let phone = Phone::new(&format!("[voice]\nterms = [\"Sayso\", \"Annika\"]\nbase_url = \"{}\"", service.url("")));
    let (bot, sayso) = (&phone.bot, &phone.scene.sayso);
    bot.speak(ANN, b"asking");
    bot.wait_for(ANN, "Heard: /run send");
    bot.wait_for(ANN, CARD);
    bot.speak(ANN, b"agreeing");
    bot.wait_for(ANN, "A voice note cannot approve");

    sayso.run(&["chat", "/run send"]).ok();
    let said = sayso.run(&["chat", "--audio", sayso.write("yes.opus", "agreeing").to_str().unwrap()]);
    assert_has(&said.stderr, "Heard: Yes.");
    assert_has(&said.ok(), "A voice note cannot approve");
    assert_eq!(phone.scene.sent(), NOTHING);
}

#[test]
fn a_file_that_is_no_recording_gets_a_clear_error() {
    let phone = Phone::new("");
    phone.bot.speak(ANN, b"not a recording");
    phone.bot.wait_for(ANN, "cannot be read as Ogg Opus");
}

#[test]
fn the_webhook_takes_only_updates_with_its_secret() {
    let (scene, bot) = with_bot();
    let config = std::fs::read_to_string(scene.sayso.home().join("sayso.toml")).unwrap();
    scene.sayso.config(&format!("public_url = \"https://sayso.example\"\n{config}webhook = true\n"));
    let server = scene.sayso.serve();
    let hook = eventually("the webhook is set", || Some(bot.webhook()).filter(Value::is_object));
    assert_eq!(hook["url"], "https://sayso.example/v1/telegram/webhook");
    let update = bot.compose(BO, BO, json!({ "text": opening(&scene.sayso.run(&["telegram", "pair", "bo"]).ok()) }));
    let deliver = |secret: &str| {
        let telegram = server.anonymous().with_header("X-Telegram-Bot-Api-Secret-Token", secret);
        telegram.post("/v1/telegram/webhook", update.clone()).status
    };
    assert_eq!((deliver("wrong"), deliver(hook["secret_token"].as_str().unwrap())), (401, 200));
    bot.wait_for(BO, "You are paired as bo, an approver");
}

#[test]
fn the_doctor_finds_a_second_poller_a_webhook_and_a_bad_token() {
    let (mut scene, bot) = with_bot();
    let doctor = |scene: &Scene| scene.sayso.run(&["doctor"]).stdout;
    assert_has(&doctor(&scene), &format!("✓ telegram: @{BOT_NAME}"));
    let mut other = crate::scene::sayso();
    let rival = other.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN).config(&bot.toml()).serve();
    eventually("the rival is found", || doctor(&scene).contains("another program is taking").then_some(()));
    rival.kill();
    let hook = json!({ "url": "https://elsewhere.example/hook" });
    Client::new(&bot.url()).post(&format!("/bot{BOT_TOKEN}/setWebhook"), hook).ok();
    assert_has(&doctor(&scene), "another program's webhook");
    scene.sayso.env("TELEGRAM_BOT_TOKEN", "1:wrong");
    assert_has(&doctor(&scene), "does not know the bot's token");
}

#[test]
fn a_reply_to_a_transcript_takes_its_place_and_a_voice_cannot_say_yes_to_a_tool() {
    let transcribe = async |form: String| {
        Json(
            json!({ "text": if form.contains("\r\nagreeing\r\n") { "Yes." } else { "Please cover the vase of Sweden." } }),
        )
    };
    let service = HttpServer::start(Router::new().route("/audio/transcriptions", post(transcribe)));
    let allow = "[[rules]]\ntool = 'mail.confirm'\nverdict = 'allow'";
    let phone = Phone::new(&format!("{allow}\n[voice]\nbase_url = \"{}\"", service.url("")));
    let (bot, sayso) = (&phone.bot, &phone.scene.sayso);
    sayso.workflow("sure", "name: sure\nsteps: [{ id: a, tool: mail.confirm, args: {} }]");
    bot.say(ANN, "/run sure");
    bot.wait_for(ANN, "Go ahead?");
    bot.speak(ANN, b"agreeing");
    bot.wait_for(ANN, "A voice note cannot approve");
    bot.say(ANN, "/cancel");

    let step = json!({ "id": "send", "tool": "mail.send", "args": { "to": "ann", "body": "${{ inputs.text }}" } });
    sayso.workflow(
        "note",
        &json!({ "name": "note", "inputs": { "text": { "type": "string" } }, "steps": [step] }).to_string(),
    );
    bot.say(ANN, "/use note");
    bot.speak(ANN, b"dictating");
    bot.wait_for(ANN, "body: Please cover the vase");
    bot.reply(ANN, &bot.wait_for(ANN, "Heard: Please"), "Please cover the Vasa of Sweden.");
    bot.press(ANN, &bot.wait_for(ANN, "body: Please cover the Vasa"), "Approve");
    assert_eq!(eventually("it is sent", || phone.scene.sent().pop()), "Please cover the Vasa of Sweden.");
}

#[test]
fn a_restore_does_not_send_what_was_waiting_to_go_out() {
    let phone = Phone::new("");
    phone.catch_up(ANN);
    phone.server.kill();
    let Phone { scene, bot, .. } = phone;
    // A server with no bot leaves the message in the outbox.
    let settings = std::fs::read_to_string(scene.sayso.home().join("sayso.toml")).unwrap();
    scene.sayso.config(&settings.replace("[telegram]", "[telegram]\ntoken_env = 'NO_BOT'"));
    let (server, client, _) = scene.serve();
    let name = client.get("/v1/conversations").ok()["items"][0]["name"].clone();
    client.post("/v1/chat", json!({ "message": "/workflows", "conversation": name })).ok();
    server.kill();
    let file = crate::backup::back_up(scene.sayso.config(&settings));

    let (server, client, _) = scene.serve();
    bot.wait_for(ANN, "three");
    server.kill();
    scene.sayso.run(&["restore", &file, "--replace"]).ok();
    let phone = Phone { server: scene.sayso.serve(), scene, bot, client };
    phone.catch_up(ANN);
    assert_eq!(phone.bot.holding(ANN, "three").len(), 1);
}

#[test]
fn a_button_from_after_the_backup_approves_nothing_after_the_restore() {
    let phone = Phone::new("");
    phone.catch_up(ANN);
    let (file, old) = (crate::backup::back_up(&phone.scene.sayso), phone.card("send"));
    phone.server.kill();
    let Phone { scene, bot, client, .. } = phone;
    scene.sayso.run(&["restore", &file, "--replace"]).ok();
    let phone = Phone { server: scene.sayso.serve(), scene, bot, client };
    phone.bot.say(ANN, "/run three");
    phone.bot.wait_for(ANN, "body: A");
    assert_has(&phone.bot.press(ANN, &old, "Approve"), "no longer works");
    assert_eq!(phone.scene.sent(), NOTHING);
}
