//! Puts a restored home in the place of the old one, so that a kill at any moment leaves one of the two, whole.
//!
//! The new files are complete before their folder is renamed to [`READY`]. For SQLite that is the point of no return,
//! and for PostgreSQL it is the commit that follows. Every command looks for the folder first, and finishes the swap or
//! drops it. Each move can be repeated.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use sayso_store::{FILE_NAME, transfer};
use serde::{Deserialize, Serialize};

use super::backup::is_backed_up;
use super::scratch::{self, Scratch};
use crate::holder::HolderMode;
use crate::home::Home;
use crate::unix;

/// What the name of the folder for whatever a restore replaced begins with.
pub const ASIDE: &str = "before-restore-";
/// A file that marks such a folder.
pub const REPLACED: &str = "replaced.txt";
pub const READY: &str = ".sayso-restoring";
pub const PLAN: &str = ".sayso-restore.json";
/// The content of the database that is replaced, until it goes aside.
const OLD_DATABASE: &str = "sayso.db.replaced";

#[derive(Serialize, Deserialize)]
struct Plan {
    aside: String,
    /// The URL of the PostgreSQL database, and what it knows this restore by.
    database: Option<(String, i64)>,
}

/// Gives the folder with what was replaced, if anything was.
pub async fn install(new: &Scratch, home: &Home, url: Option<&str>, is_empty: bool) -> Result<Option<PathBuf>> {
    let aside = format!("{ASIDE}{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
    let plan = Plan { aside, database: url.map(|url| (url.into(), transfer::random_id())) };
    let mut file = unix::open_private(&new.path().join(PLAN))?;
    file.write_all(&serde_json::to_vec(&plan)?)?;
    file.sync_all()?;
    let ready = home.path().join(READY);
    sync(new.path())?;
    fs::rename(new.path(), &ready)?;
    sync(home.path())?;
    if let Some((url, id)) = &plan.database {
        let old = (!is_empty).then(|| ready.join(OLD_DATABASE));
        if let Err(error) = transfer::load(&ready.join(FILE_NAME), url, old.as_deref(), *id).await
            && !transfer::is_loaded(url, *id).await.with_context(|| error.clone())?
        {
            return discard(home.path()).and(Err(error.into()));
        }
    }
    swap(home.path(), &plan)
}

/// Waits for a restore that is at its last step, or takes that step for one that was killed.
pub async fn resume(home: &Home) -> Result<()> {
    let ready = home.path().join(READY);
    if !ready.is_dir() {
        return Ok(());
    }
    let read =
        scratch::lock_file(&ready).and_then(|lock| lock.lock().and_then(|()| Ok((fs::read(ready.join(PLAN))?, lock))));
    let (plan, _lock): (Plan, _) = match read {
        Err(error) if error.kind() == ErrorKind::NotFound && !ready.exists() => return Ok(()),
        read => {
            read.map_err(anyhow::Error::from).and_then(|(plan, lock)| Ok((serde_json::from_slice(&plan)?, lock)))?
        }
    };
    match &plan.database {
        Some((url, id)) if !transfer::is_loaded(url, *id).await? => discard(home.path()),
        _ => swap(home.path(), &plan).map(drop),
    }
}

fn swap(home: &Path, plan: &Plan) -> Result<Option<PathBuf>> {
    let (new, aside) = (home.join(READY), home.join(&plan.aside));
    unix::create_private_folder(&aside)?;
    let [store, log, index] = ["", "-wal", "-shm"].map(|suffix| format!("{FILE_NAME}{suffix}"));
    if plan.database.is_some() {
        for suffix in ["", "-wal"] {
            rename(&new.join(format!("{OLD_DATABASE}{suffix}")), &aside.join(format!("{FILE_NAME}{suffix}")))?;
        }
    } else {
        // Once the new store has moved, a log in the home is its own.
        if new.join(&store).exists() {
            [&index, &log, &store].iter().try_for_each(|name| shift(name, home, &aside))?;
        }
        [&store, &log].iter().try_for_each(|name| shift(name, &new, home))?;
    }
    for entry in fs::read_dir(&new)?.collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name();
        if is_backed_up(&name) {
            // An empty folder is not worth keeping.
            let _ = fs::remove_dir(home.join(&name));
            shift(&name, home, &aside)?;
            shift(&name, &new, home)?;
        }
    }
    let aside = fs::remove_dir(&aside).is_err().then_some(aside);
    if let Some(aside) = &aside {
        File::create(aside.join(REPLACED))?;
        sync(aside)?;
    }
    sync(home)?;
    discard(home).map(|()| aside)
}

/// Takes the folder away in one step, and then removes it.
fn discard(home: &Path) -> Result<()> {
    let spent = home.join(format!("{}{}", scratch::PREFIX, transfer::random_id()));
    fs::rename(home.join(READY), &spent)?;
    sync(home)?;
    let _ = fs::remove_dir_all(spent);
    Ok(())
}

/// The runs that wait in a replaced store may also be in the restored one, and would send their calls twice.
pub fn refuse_to_drive_a_replaced_store(home: &Home, mode: HolderMode) -> Result<()> {
    ensure!(
        mode == HolderMode::Brief || !home.path().join(REPLACED).exists(),
        "a restore set `{}` aside, so it can only be read; to go back to it, back it up and restore that",
        home.path().display()
    );
    Ok(())
}

fn sync(folder: &Path) -> Result<()> {
    Ok(File::open(folder)?.sync_all()?)
}

/// Moves `name` from one folder to another, if it is there.
fn shift(name: impl AsRef<OsStr>, from: &Path, to: &Path) -> Result<()> {
    rename(&from.join(name.as_ref()), &to.join(name.as_ref()))
}

fn rename(old: &Path, new: &Path) -> Result<()> {
    if old.symlink_metadata().is_err() {
        return Ok(());
    }
    fs::rename(old, new).with_context(|| format!("cannot move `{}` to `{}`", old.display(), new.display()))
}
