//! `sayso restore`. The backup is unpacked and made safe beside the home's files, and only then takes their place.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use sayso_core::card;
use sayso_core::config::Config;
use sayso_engine::{Engine, Restored, Setup};
use sayso_store::{FILE_NAME, transfer};
use serde_json::json;

use super::archive;
use super::backup::{SCRATCH, is_backed_up};
use crate::commands::Context;
use crate::commands::mcp::Draft;
use crate::home::Home;
use crate::output::Printout;
use crate::unix;

/// What the name of the folder for whatever a restore replaced begins with.
pub const ASIDE: &str = "before-restore-";

#[derive(Debug, clap::Args)]
pub struct Restore {
    file: PathBuf,
    /// Go ahead although the home's store holds something. That is kept in a folder of the home
    #[arg(long)]
    replace: bool,
}

pub async fn restore(cx: &Context, Restore { file, replace }: Restore) -> Result<Printout> {
    let (home, file) = (&cx.client.home, unix::expand_home(&file));
    let _lock = super::take(home, "restore")?;
    // The home's own setting says where the store goes. The backup's may name a database that is still in use.
    let url = home.config()?.store;
    let scratch = unix::private_scratch(home.path(), SCRATCH)?;
    let taken_at = archive::unpack(&file, scratch.path())?;
    let is_empty = transfer::is_empty(home.path(), url.as_deref()).await?;
    ensure!(
        is_empty || replace,
        "the store of `{}` is not empty; restore to another `--home`, or give `--replace` to set it aside",
        home.path().display()
    );
    let unpacked = Home::locate(Some(scratch.path()))?;
    let restored = make_safe(&unpacked, url.as_deref(), taken_at).await;
    let restored = restored.with_context(|| format!("the backup `{}` cannot be restored", file.display()))?;

    let aside = home.path().join(format!("{ASIDE}{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
    unix::create_private_folder(&aside)?;
    let installed =
        Swap { new: scratch.path(), home: home.path(), aside: &aside }.install(url.as_deref(), is_empty).await;
    let aside = fs::remove_dir(&aside).is_err().then_some(aside);
    installed?;

    let Restored { unfinished_runs: runs, skipped_schedules: schedules } = restored;
    let told =
        json!({ "taken_at": taken_at, "unfinished_runs": runs, "skipped_schedules": schedules, "replaced": aside });
    Printout::of(cx.json, &told, |_| {
        let store = if url.is_some() { "the PostgreSQL database that its `store` names" } else { "SQLite" };
        let (at, folder) = (card::moment(taken_at, &home.zone()), home.path().display());
        let lines = [
            Some(format!("Restored the backup of {at} to `{folder}`, with the store in {store}.")),
            (runs > 0).then(|| {
                format!(
                    "Unfinished runs: {runs}. Their remaining calls may have been sent since, so each is uncertain \
                     until you settle it; see `sayso runs`."
                )
            }),
            (schedules > 0).then(|| format!("Schedules that fell due since, and skip those times: {schedules}.")),
            aside.as_ref().map(|aside| format!("What it replaced is in `{}`.", aside.display())),
            url.as_ref().map(|_| "Copy this home's files to the other replicas before any of them serves.".into()),
            Some("Rules, tokens and grants are as they were then, so revoke again whatever you revoked since.".into()),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    })
}

async fn make_safe(unpacked: &Home, url: Option<&str>, taken_at: Timestamp) -> Result<Restored> {
    let mut settings = Draft::open(unpacked)?;
    let config = Config { store: None, ..settings.config.clone() };
    if settings.config.store.as_deref() != url {
        settings.set_store(url)?;
        settings.save()?;
    }
    let engine = Engine::open(Setup { home: unpacked.path().into(), config, workspace: unpacked.workspace() }).await?;
    // Before the runs, so that the cards of their uncertain calls do go out.
    sayso_telegram::after_restore(&engine).await?;
    sayso_chat::after_restore(&engine).await?;
    Ok(engine.after_restore(taken_at, url.is_some()).await?)
}

/// The folders between which files change places.
struct Swap<'a> {
    new: &'a Path,
    home: &'a Path,
    aside: &'a Path,
}

impl Swap<'_> {
    /// A SQLite store leaves first and comes last, so a home that is caught in between has none, and can be restored
    /// again. Its log leaves after it and comes before it.
    async fn install(&self, url: Option<&str>, is_empty: bool) -> Result<()> {
        let [store, log, index] = ["", "-wal", "-shm"].map(|suffix| format!("{FILE_NAME}{suffix}"));
        match url {
            Some(url) => {
                let old = (!is_empty).then(|| self.aside.join(FILE_NAME));
                transfer::load(&self.new.join(FILE_NAME), url, old.as_deref()).await?;
            }
            None => [&store, &log, &index].iter().try_for_each(|name| shift(name, self.home, self.aside))?,
        }
        for entry in fs::read_dir(self.new)?.collect::<Result<Vec<_>, _>>()? {
            let name = entry.file_name();
            if is_backed_up(&name) {
                // An empty folder is not worth keeping.
                let _ = fs::remove_dir(self.home.join(&name));
                shift(&name, self.home, self.aside)?;
                shift(&name, self.new, self.home)?;
            }
        }
        if url.is_none() {
            [log, store].iter().try_for_each(|name| shift(name, self.new, self.home))?;
        }
        Ok(File::open(self.home)?.sync_all()?)
    }
}

/// Moves `name` from one folder to another, if it is there.
fn shift(name: impl AsRef<OsStr>, from: &Path, to: &Path) -> Result<()> {
    let (old, new) = (from.join(name.as_ref()), to.join(name.as_ref()));
    if old.symlink_metadata().is_err() {
        return Ok(());
    }
    fs::rename(&old, &new).with_context(|| format!("cannot move `{}` to `{}`", old.display(), new.display()))
}
