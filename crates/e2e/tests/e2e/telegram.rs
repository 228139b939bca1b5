//! Telegram through an emulator that we did not write, and voice notes through the real Whisper.

use std::path::Path;
use std::process::Command;

use sayso_config::Config;
use sayso_models::Models;
use sayso_testkit::{BOT_TOKEN, BotApi, Client, Process, Sayso, eventually};
use serde_json::{Value, json};

use crate::outside::{installed, sayso};
use crate::terminal::on_a_terminal;

const USER: i64 = 42;
const EMULATOR: &str = "
const api = new (require(process.argv[1]))({ host: '127.0.0.1', storeTimeout: 600 });
const server = api.webServer.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
";

fn opening(sayso: &Sayso) -> String {
    format!("/start {}", sayso.run(&["telegram", "pair", "ann"]).ok().trim().split_once("?start=").unwrap().1)
}

/// `words` in a synthetic voice, encoded as Telegram's apps encode a voice note.
fn recording(folder: &Path, words: &str) -> Vec<u8> {
    let run = |program: &str, args: &[&str]| {
        Process::spawn(Command::new(program).args(args).current_dir(folder)).finish().ok()
    };
    run("espeak-ng", &["-v", "en-us", "-s", "140", "-w", "note.wav", words]);
    run("opusenc", &["--quiet", "--bitrate", "32", "note.wav", "note.opus"]);
    std::fs::read(folder.join("note.opus")).unwrap()
}

#[test]
fn a_conversation_passes_through_telegram_test_api() {
    let package = installed("node/node_modules/telegram-test-api");
    let mut emulator = Process::spawn(Command::new("node").args(["-e", EMULATOR]).arg(package));
    emulator.wait_for("port ");
    let url = format!("http://127.0.0.1:{}", emulator.wait_for("\n").trim());
    let (mut sayso, phone) = (sayso(), Client::new(&url));
    sayso.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN);
    sayso.config(&format!("[model]\nprovider = \"none\"\n[telegram]\napi_url = \"{url}\""));
    let _server = sayso.serve();

    let send = |route: &str, field: &str, value: &Value| {
        let (from, chat) = (json!({ "id": USER, "is_bot": false }), json!({ "id": USER, "type": "private" }));
        phone.post(route, json!({ "botToken": BOT_TOKEN, "from": from, "chat": chat, field: value })).ok();
    };
    let wait_for = |text: &str| {
        eventually(text, || {
            let history = phone.post("/getUpdatesHistory", json!({ "token": BOT_TOKEN })).ok();
            let mut messages = history["result"].as_array()?.iter().map(|it| &it["message"]);
            messages.find(|it| it["text"].as_str().is_some_and(|said| said.contains(text))).cloned()
        })
    };
    send("/sendMessage", "text", &opening(&sayso).into());
    wait_for("You are paired as ann");
    send("/sendMessage", "text", &"write \"hello\" to note.txt".into());
    wait_for("Just answer it");
    send("/sendMessage", "text", &"run".into());
    let card = wait_for("Approve this call to files.write");
    assert_eq!(sayso.read("note.txt"), None);
    send("/sendCallback", "data", &card["reply_markup"]["inline_keyboard"][0][0]["callback_data"]);
    wait_for("Approved by ann.");
    eventually("the file is written", || sayso.read("note.txt").filter(|text| text.trim() == "hello"));
}

#[tokio::test]
async fn the_podcast_example_runs_from_a_voice_note_to_a_dispatch() {
    let (mut sayso, bot) = (sayso(), BotApi::start());
    // The harness lets the binary download nothing, so the model is fetched here, into the cache that it is given.
    let models = Models::new(&Config::default());
    let silence = models.speech().transcribe(recording(sayso.root(), ".")).await.unwrap_err();
    assert_eq!(silence.to_string(), "the recording holds no speech");
    sayso.env("SAYSO_CACHE", models.cache_dir().to_str().unwrap()).env("TELEGRAM_BOT_TOKEN", BOT_TOKEN);
    sayso
        .example("podcast")
        .add_config("[model]\nprovider = \"none\"\n[voice]\nterms = [\"Vasa\"]")
        .add_config(&bot.toml());
    let _server = sayso.serve();
    bot.say(USER, &opening(&sayso));
    bot.say(USER, "/use podcast");

    bot.speak(USER, &recording(sayso.root(), "The host opens with the story of the Vasa. Keep it to fifteen minutes."));
    let heard = bot.wait_for(USER, "Heard: ").text;
    assert!(["opens with the story", "the Vasa", "minutes"].iter().all(|words| heard.contains(words)), "{heard}");
    let (card, queue) =
        (bot.wait_for(USER, "Approve this call to admin.create_episode"), sayso.home().join("episodes.jsonl"));
    assert!(!queue.exists());
    bot.press(USER, &card, "Approve");
    eventually("it is queued", || std::fs::read_to_string(&queue).ok().filter(|it| it.contains("the Vasa")));
}

#[tokio::test]
async fn a_recording_of_more_than_half_a_minute_is_heard_to_its_end() {
    let words = "Good morning. This note is about the garden. First, please water the roses by the kitchen window. \
        Second, the green fence needs a coat of paint before the winter. Third, ask the neighbour about the ladder that \
        we lent him in April. Fourth, the apples on the old tree are ready, so bring a large basket. Fifth, the children \
        want a swing under the oak, and it must be strong. Sixth, buy two bags of sand for the path. Last of all, \
        remember to close the gate, or the horse will walk into the village.";
    let folder = sayso();
    let audio = recording(folder.root(), words);
    // espeak-ng writes 22,050 samples of two bytes a second.
    assert!(folder.root().join("note.wav").metadata().unwrap().len() > 35 * 44_100);
    let heard = Models::new(&Config::default()).speech().transcribe(audio).await.unwrap().to_lowercase();
    let places = ["garden", "winter", "april", "basket", "children", "village"].map(|word| heard.find(word));
    assert!(places[0].is_some() && places.is_sorted(), "{heard}");
}

#[test]
fn a_scanner_reads_the_link_from_the_terminals_qr_code() {
    let (mut sayso, bot) = (sayso(), BotApi::start());
    sayso.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN).config(&bot.toml());
    let shown =
        Process::spawn(&mut on_a_terminal(&sayso, r#"unset NO_COLOR; exec "$0" telegram pair ann"#)).finish().ok();
    let lines: Vec<_> = shown.lines().filter_map(|it| it.split_once("107m")?.1.split('\x1b').next()).collect();
    // A plain bitmap, with each square four pixels wide.
    let row = |line: &str, dark: &str| line.chars().map(|c| if dark.contains(c) { "1111" } else { "0000" }).collect();
    let rows = lines.iter().flat_map(|line| ["█▀", "█▄"].map(|dark| vec![row(line, dark); 4])).flatten();
    let rows: Vec<String> = rows.collect();
    let picture = sayso.write("code.pbm", &format!("P1 {} {}\n{}\n", rows[0].len(), rows.len(), rows.join("\n")));
    let scanned =
        Process::spawn(Command::new("zbarimg").args(["--quiet", "--raw", "--nodbus"]).arg(picture)).finish().ok();
    assert_eq!(shown.lines().last().map(str::trim), Some(scanned.trim()));
    assert!(scanned.starts_with("https://t.me/"), "{scanned}");
}
