//! `sayso backup`, `restore` and `store`. They work on the store as a whole, so they do not go through its holder.

mod archive;
mod backup;
mod restore;
mod scratch;
mod settings;
mod swap;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Subcommand;
use sayso_store::transfer;
use serde_json::json;

pub use self::backup::backup;
pub use self::restore::{Restore, restore};
pub use self::swap::refuse_to_drive_a_replaced_store;
use super::Context;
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

/// Finishes a restore that was killed, and clears away what a killed backup or restore left.
pub async fn recover(home: &Home) -> Result<()> {
    swap::resume(home).await.context("a restore was interrupted, and cannot be finished yet")?;
    scratch::sweep(home.path());
    Ok(())
}

pub async fn store(cx: &Context, Store::Copy { url }: Store) -> Result<Printout> {
    let home = &cx.client.home;
    let _lock = take(home, "store copy")?;
    let mut settings = home.edit()?;
    let current = settings.config.store.clone();
    if url.is_some() && current.is_some() && url != current {
        bail!("`store` in sayso.toml names another database; leave out the URL to copy to that one");
    }
    let url = url.or(current.clone()).context("give the database's URL, such as `postgres://USER@HOST/DATABASE`")?;
    settings.set_store(Some(&url))?;
    let why = || "Copying. An interrupted copy loses nothing, and can be run again.".into();
    let is_shared = settings.config.replicas.shared_workspace;
    let place = explained(transfer::copy(home.path(), &url), why).await?;
    if current.is_none() {
        settings.save().context("the store was copied, but `store` is not set yet; run this again")?;
    }
    Printout::of(cx.json, &json!({ "database": place }), |_| {
        let files = "\nFile tools are refused until `shared_workspace = true` is under `[replicas]`.";
        format!("The store is now in PostgreSQL at {place}, and `store` in sayso.toml names it. sayso.db is retired.")
            + if is_shared { "" } else { files }
    })
}

fn take(home: &Home, command: &str) -> Result<Lock> {
    home.create()?;
    let holder = Holder { pid: std::process::id(), command: command.into(), lasting: false };
    home.try_lock(&holder)?.ok_or_else(|| anyhow!("{}; stop that first", home.held()))
}
