//! `sayso token` and `sayso link`.

use anyhow::Result;
use sayso_engine::{Page, TokenInfo};
use sayso_machine::card;
use sayso_text::show;
use serde_json::{Value, json};

use super::Context;
use crate::args::Token;
use crate::client::escaped;
use crate::output::{Printout, table};

pub async fn run(cx: &Context, command: Token) -> Result<Printout> {
    match command {
        Token::Create { name, role, replace } => {
            let made: Value =
                cx.client.post("/v1/tokens", &json!({ "name": name, "role": role, "replace": replace })).await?;
            Printout::of(cx.json, &made, |made| made["token"].as_str().unwrap_or_default().into())
        }
        Token::List => {
            let tokens: Page<TokenInfo> = cx.client.get("/v1/tokens").await?;
            let zone = cx.client.home.zone();
            let row = |it: &TokenInfo| {
                [
                    it.name.clone(),
                    it.role.as_str().into(),
                    card::moment(it.created_at, &zone),
                    it.made_by.clone().unwrap_or_default(),
                ]
            };
            Printout::of(cx.json, &tokens, |it| {
                table(["NAME", "ROLE", "MADE", "BY"], it.items.iter().map(row), "No tokens.")
            })
        }
        Token::Revoke { name } => {
            let ended = cx.client.revoke(&format!("/v1/tokens/{}", escaped(&name))).await?;
            Printout::of(cx.json, &json!({ "revoked": name, "ended": ended }), |_| {
                let rest = "If it had no account or pairing, its unfinished runs, schedules and grants have ended too";
                format!("Revoked `{}`. {rest}.", show::line(&name))
            })
        }
    }
}

pub async fn link(cx: &Context, name: &str) -> Result<Printout> {
    let link: sayso_server::SignInLink =
        cx.client.post(&format!("/v1/people/{}/link", escaped(name)), &json!({})).await?;
    Printout::of(cx.json, &link, |link| link.url.clone())
}
