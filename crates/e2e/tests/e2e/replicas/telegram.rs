//! One replica at a time speaks for the bot.

use sayso_testkit::{BOT_TOKEN, BotApi, eventually};

use super::{Fleet, LONG_LEASE, Replica, SHORT_LEASE};

const ANN: i64 = 5_000_000_001;

fn replica(fleet: &Fleet) -> Replica {
    let mut home = fleet.home();
    home.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN);
    fleet.serve(home)
}

fn opening(at: &Replica) -> String {
    format!("/start {}", at.home.run(&["telegram", "pair", "ann"]).ok().trim().rsplit('=').next().unwrap())
}

/// The first replica, once it leads and has paired its owner.
fn leader(fleet: &Fleet, bot: &BotApi) -> Replica {
    let leader = replica(fleet);
    bot.say(ANN, &opening(&leader));
    bot.wait_for(ANN, "You are paired as ann");
    leader
}

#[test]
fn one_replica_polls_and_sends_and_another_takes_over_at_once_from_one_that_stops() {
    let bot = BotApi::start();
    let fleet = Fleet::new(&format!("{LONG_LEASE}{}", bot.toml()));
    let (a, b, c) = (leader(&fleet, &bot), replica(&fleet), replica(&fleet));
    let run = b.run("send");
    let card = bot.wait_for(ANN, "Approve this call");
    c.home.run(&["doctor"]).ok();
    bot.say(ANN, "/help");
    bot.wait_for(ANN, "/forget");
    assert_eq!(bot.displaced_polls(), 0);

    a.server.terminate().ok();
    bot.press(ANN, &card, card.labels()[0]);
    c.sees(&run, "succeeded");
    assert_eq!((bot.holding(ANN, "Approve this call").len(), fleet.mail.calls().len()), (1, 1));
}

#[test]
fn another_takes_over_from_a_frozen_leader_which_then_stands_back() {
    let bot = BotApi::start();
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{}", bot.toml()));
    let (a, b) = (leader(&fleet, &bot), replica(&fleet));
    a.server.process.freeze();
    bot.say(ANN, "/help");
    bot.wait_for(ANN, "/forget");

    a.server.process.thaw();
    a.run("send");
    bot.wait_for(ANN, "Approve this call");
    bot.say(ANN, "/help");
    bot.wait_for_nth(ANN, "/forget", 2);
    assert_eq!([bot.holding(ANN, "Approve this call").len(), bot.holding(ANN, "/forget").len()], [1, 2]);

    b.server.kill();
    bot.say(ANN, "/run twice");
    bot.wait_for_nth(ANN, "Approve this call", 2);
}

#[test]
fn any_replica_takes_the_webhook() {
    let bot = BotApi::start();
    let mut fleet = Fleet::new(&format!("{LONG_LEASE}{}", bot.toml()));
    fleet.settings = format!("public_url = 'https://sayso.example.com'\n{}webhook = true\n", fleet.settings);
    let _leader = replica(&fleet);
    let secret = eventually("the webhook is set", || bot.webhook()["secret_token"].as_str().map(String::from));
    let other = replica(&fleet);
    let post = |secret: &str, text: &str| {
        let update = bot.compose(ANN, ANN, serde_json::json!({ "text": text }));
        let telegram = other.server.anonymous().with_header("x-telegram-bot-api-secret-token", secret);
        [0, 1].map(|_| telegram.post("/v1/telegram/webhook", update.clone()).status)
    };
    assert_eq!(post("wrong", "/help"), [401, 401]);
    assert_eq!(post(&secret, &opening(&other)), [200, 200]);
    bot.wait_for(ANN, "You are paired as ann");
    post(&secret, "/help");
    bot.wait_for(ANN, "/forget");
    assert_eq!(bot.messages(ANN).len(), 2);
}

#[test]
fn a_message_whose_turn_comes_during_an_outage_is_answered_after_it() {
    let bot = BotApi::start();
    let fleet = Fleet::new(&format!("{LONG_LEASE}{}{}", super::ALLOW_SLOW, bot.toml()));
    let mut leader = leader(&fleet, &bot);
    fleet.mail.hold("slow");
    bot.say(ANN, "/run slow");
    fleet.mail.wait_for_calls(1);
    bot.say(ANN, "/help");
    let unread = "SELECT count(*) FROM sayso.documents WHERE kind = 'telegram_update'";
    eventually("both are stored", || (fleet.postgres.sql(&fleet.url, unread) == "2").then_some(()));
    fleet.postgres.stop();
    leader.server.process.wait_for_stderr("a Telegram update waits");
    fleet.postgres.resume();
    bot.wait_for(ANN, "/forget");
}
