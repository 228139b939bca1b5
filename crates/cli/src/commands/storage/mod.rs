//! `sayso backup`, `restore` and `store`. They work on the store as a whole, so they do not go through its holder.

mod archive;
mod backup;
mod restore;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Subcommand;
use sayso_store::transfer;
use serde_json::json;

pub use self::backup::backup;
pub use self::restore::{Restore, restore};
use super::Context;
use super::mcp::Draft;
use crate::holder::explained;
use crate::home::{Holder, Home, Lock};
use crate::output::Printout;

#[derive(Debug, Subcommand)]
pub enum Store {
    /// Move the store from SQLite to an empty PostgreSQL database, and retire the SQLite file
    Copy {
        /// It becomes the `store` setting, which is also the default
        url: Option<String>,
    },
}

pub async fn store(cx: &Context, Store::Copy { url }: Store) -> Result<Printout> {
    let home = &cx.client.home;
    let _lock = take(home, "store copy")?;
    let mut settings = Draft::open(home)?;
    let current = settings.config.store.clone();
    if url.is_some() && current.is_some() && url != current {
        bail!("`store` in sayso.toml names another database; leave out the URL to copy to that one");
    }
    let url = url.or(current.clone()).context("give the database's URL, such as `postgres://USER@HOST/DATABASE`")?;
    settings.set_store(Some(&url))?;
    let why = || "Copying. An interrupted copy loses nothing, and can be run again.".into();
    let place = explained(transfer::copy(home.path(), &url), why).await?;
    if current.is_none() {
        settings.save().context("the store was copied, but `store` is not set yet; run this again")?;
    }
    Printout::of(cx.json, &json!({ "database": place }), |_| {
        format!("The store is now in PostgreSQL at {place}, and `store` in sayso.toml names it. sayso.db is retired.")
    })
}

fn take(home: &Home, command: &str) -> Result<Lock> {
    home.create()?;
    let holder = Holder { pid: std::process::id(), command: command.into(), lasting: false };
    home.try_lock(&holder)?.ok_or_else(|| anyhow!("{}; stop that first", home.held()))
}
