//! `sayso restore`. The backup is unpacked and made safe beside the home's files, and only then takes their place.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use sayso_config::Config;
use sayso_engine::{Access, Engine, Restored, Setup};
use sayso_machine::card;
use sayso_store::transfer;
use sayso_text::show;
use serde::Serialize;

use super::scratch::Scratch;
use super::{archive, settings, swap};
use crate::commands::Context;
use crate::home::Home;
use crate::output::Printout;
use crate::unix;

/// The secrets of the service, which may have been changed since because the backup's had leaked.
const SECRETS: &str = "service.env";

#[derive(Debug, clap::Args)]
pub struct Restore {
    file: PathBuf,
    /// Go ahead although the home's store holds something. That is kept in a folder of the home
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct Outcome {
    taken_at: Timestamp,
    #[serde(flatten)]
    restored: Restored,
    /// What the backup had, and the replaced store no longer did.
    ended: Vec<String>,
    paused: bool,
    notes: Vec<String>,
    replaced: Option<PathBuf>,
}

pub async fn restore(cx: &Context, Restore { file, replace }: Restore) -> Result<Printout> {
    let (home, file) = (&cx.client.home, unix::expand_home(&file));
    let _lock = super::take(home, "restore")?;
    super::recover(home).await?;
    // The home's own setting says where the store goes. The backup's may name a database that is still in use.
    let own = home.config_or_last()?;
    let (url, scratch) = (own.store.as_deref(), Scratch::new(home.path(), home.path())?);
    let taken_at = archive::unpack(&file, scratch.path())?;
    let is_empty = transfer::is_empty(home.path(), url).await?;
    ensure!(
        is_empty || replace,
        "the store of `{}` is not empty; restore to another `--home`, or give `--replace` to set it aside",
        home.path().display()
    );
    let unpacked = Home::locate(Some(scratch.path()))?;
    let outcome = make_safe(&unpacked, (!is_empty).then_some(home), &own, taken_at).await;
    let mut outcome = outcome.with_context(|| format!("the backup `{}` cannot be restored", file.display()))?;
    outcome.replaced = swap::install(&scratch, home, url, is_empty).await?;

    Printout::of(cx.json, &outcome, |it| {
        let store = if url.is_some() { "the PostgreSQL database that its `store` names" } else { "SQLite" };
        let (at, folder) = (card::moment(taken_at, &home.zone()), home.path().display());
        let Restored { unfinished_runs: runs, skipped_schedules: schedules } = it.restored;
        let lines = [
            Some(format!("Restored the backup of {at} to `{folder}`, with the store in {store}.")),
            (runs > 0).then(|| {
                format!(
                    "Unfinished runs: {runs}. Their remaining calls may have been sent since, so each is uncertain \
                     until you settle it; see `sayso runs`."
                )
            }),
            (schedules > 0).then(|| format!("Schedules that fell due since, and skip those times: {schedules}.")),
            (!it.ended.is_empty()).then(|| format!("Not brought back into force: {}.", it.ended.join("; "))),
            it.paused.then(|| "Every effect is paused, until `sayso resume`.".into()),
            it.replaced.as_ref().map(|aside| format!("What it replaced is in `{}`.", aside.display())),
            url.map(|_| "Copy this home's files to the other replicas before any of them serves.".into()),
        ];
        lines.iter().flatten().chain(&it.notes).map(|line| show::line(line)).collect::<Vec<_>>().join("\n")
    })
}

/// `replaced` is the home, if its store holds anything. `own` are its settings.
async fn make_safe(unpacked: &Home, replaced: Option<&Home>, own: &Config, taken_at: Timestamp) -> Result<Outcome> {
    let (backup, mut notes) = (Access::read(unpacked.path(), None).await?, Vec::new());
    let later = match replaced {
        None => None,
        Some(home) => match Access::read(home.path(), own.store.as_deref()).await {
            Err(error) if own.store.is_none() => {
                notes
                    .push(format!("The old store cannot say what was revoked in it, so all access has ended: {error}"));
                Some(Access::unknown())
            }
            read => Some(read?),
        },
    };
    let is_later = later.as_ref().is_some_and(|it| it.is_related_to(&backup));
    if !is_later {
        notes
            .push("Rules, tokens and grants are as they were then, so revoke again whatever you revoked since.".into());
    } else if replaced.is_some_and(|home| home.path().join(SECRETS).exists()) {
        let _ = fs::remove_file(unpacked.path().join(SECRETS));
    }
    notes.extend(settings::choose(unpacked, own, is_later)?);

    let config = Config { store: None, ..unpacked.config()? };
    let engine = Engine::open(Setup { home: unpacked.path().into(), config, workspace: unpacked.workspace() }).await?;
    // Before the runs, so that the cards of their uncertain calls do go out.
    sayso_telegram::after_restore(&engine).await?;
    sayso_chat::after_restore(&engine).await?;
    let restored = engine.upkeep.after_restore(taken_at, own.store.is_some()).await?;
    let ended = match &later {
        Some(later) => engine.upkeep.keep_revocations(&backup, later).await?,
        None => Vec::new(),
    };
    Ok(Outcome { taken_at, restored, ended, paused: engine.rules.paused().await?.is_some(), notes, replaced: None })
}
