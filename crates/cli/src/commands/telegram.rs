//! `sayso telegram`.

use std::io::{Write, stderr};

use anyhow::{Context as _, Result};
use clap::Subcommand;
use sayso_engine::Pairing;
use sayso_machine::card;
use sayso_telegram::{Bot, PairingLink, Status};
use sayso_text::show;
use serde_json::json;

use super::Context;
use crate::args::Role;
use crate::client::escaped;
use crate::output::{Printout, has_colour, remark, table};
use crate::unix;

const STEPS: &str = "\
1. In Telegram, open https://t.me/BotFather and send /newbot.
2. Give the bot a name, then a username that ends in `bot`.
3. Paste the token that BotFather sends, and press Enter. It is not shown.";
/// The light border that a scanner needs, in squares.
const MARGIN: usize = 4;

#[derive(Debug, Subcommand)]
pub enum Telegram {
    /// Connect a bot, and print the link that pairs you with it
    Setup,
    /// Print a one-time link that pairs someone's Telegram account
    Pair {
        name: String,
        /// [default: the role that the name has, or else approver]
        #[arg(long, ignore_case = true)]
        role: Option<Role>,
    },
    /// List the people who are paired
    List,
    /// Stop someone's Telegram account from reaching Sayso
    Remove { name: String },
}

pub async fn run(cx: &Context, command: Telegram) -> Result<Printout> {
    match command {
        Telegram::Setup => setup(cx).await,
        Telegram::Pair { name, role } => pair(cx, &name, role).await,
        Telegram::List => {
            let (status, zone): (Status, _) = (cx.client.get("/v1/telegram").await?, cx.client.home.zone());
            let row = |it: &Pairing| {
                [it.name.clone(), it.role.as_str().into(), it.user.to_string(), card::moment(it.created_at, &zone)]
            };
            let heads = ["NAME", "ROLE", "ACCOUNT", "PAIRED"];
            Printout::of(cx.json, &status, |it| table(heads, it.people.iter().map(row), "Nobody is paired."))
        }
        Telegram::Remove { name } => {
            let ended = cx.client.revoke(&format!("/v1/telegram/people/{}", escaped(&name))).await?;
            Printout::of(cx.json, &json!({ "removed": name, "ended": ended }), |_| {
                format!("Unpaired `{}`.", show::line(&name))
            })
        }
    }
}

async fn setup(cx: &Context) -> Result<Printout> {
    let home = &cx.client.home;
    let config = home.config()?.telegram;
    let from_variable = Bot::token_in_variable(&config);
    let token = match from_variable.clone() {
        Some(token) => token,
        None => {
            remark(STEPS);
            tokio::task::spawn_blocking(unix::read_unseen).await?.context("cannot read the token")?
        }
    };
    let bot = Bot::new(&config, token.trim())?;
    let username = bot.take_over(&config).await?;
    if from_variable.is_none() {
        home.create()?;
        bot.store_token(home.path()).context("cannot store the token")?;
    }
    remark(&format!("Connected to @{}. It answers while `sayso serve` runs.", show::line(&username)));
    pair(cx, "owner", None).await
}

async fn pair(cx: &Context, name: &str, role: Option<Role>) -> Result<Printout> {
    let link: PairingLink = cx.client.post("/v1/telegram/links", &json!({ "name": name, "role": role })).await?;
    if has_colour(&stderr()) && !cx.json {
        // Not a remark, which would escape the colours.
        stderr().write_all(drawn(&link.qr).as_bytes())?;
    }
    let role = link.role.as_str();
    remark(&format!("Whoever opens this link is paired as {name}, an {role}. It works once, for ten minutes."));
    Printout::of(cx.json, &link, |link| link.url.clone())
}

/// Two rows of squares to a line, black on white whatever the terminal's colours.
fn drawn(rows: &[String]) -> String {
    let is_dark = |x: usize, y: usize| {
        let row = y.checked_sub(MARGIN).and_then(|y| rows.get(y));
        row.and_then(|row| row.as_bytes().get(x.checked_sub(MARGIN)?)) == Some(&b'1')
    };
    let side = rows.len() + 2 * MARGIN;
    let line = |y| {
        let cell = |x| match (is_dark(x, y), is_dark(x, y + 1)) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        format!("\x1b[30;107m{}\x1b[0m\n", (0..side).map(cell).collect::<String>())
    };
    (0..side).step_by(2).map(line).collect()
}
