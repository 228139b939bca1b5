//! `sayso backup`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use sayso_store::{FILE_NAME, transfer};
use serde_json::json;
use tempfile::NamedTempFile;

use super::archive;
use super::scratch::{self, Scratch};
use super::swap::{ASIDE, PLAN, READY, REPLACED};
use crate::commands::Context;
use crate::output::{Printout, remark};
use crate::unix;

/// Whether this entry of a home is one of the files that a backup holds beside the store.
pub fn is_backed_up(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    !["workspace", "trash", "local", "lock", "edit.lock", PLAN, READY, REPLACED].contains(&&*name)
        && ![FILE_NAME, scratch::PREFIX, ASIDE].iter().any(|start| name.starts_with(start))
}

pub async fn backup(cx: &Context, file: &Path) -> Result<Printout> {
    ensure!(file != "-", "a backup cannot go to standard output; give a file's name");
    let (home, file) = (&cx.client.home, std::path::absolute(unix::expand_home(file))?);
    let name = file.display();
    ensure!(home.path().is_dir(), "there is no home at `{}` to back up", home.path().display());
    ensure!(
        !file.exists() || archive::is_backup(&file),
        "`{name}` exists, and is not an earlier backup; give a new file's name"
    );
    let (config, unwritable) = (home.config()?, || format!("cannot write `{name}`"));
    ensure!(
        !file.exists() || !transfer::is_empty(home.path(), config.store.as_deref()).await?,
        "the store is empty, so the earlier backup `{name}` is kept; check `store` and `--home`, or give a new name"
    );
    let beside = file.parent().unwrap_or(&file);
    let scratch = Scratch::new(beside, home.path()).with_context(unwritable)?;

    // The files come first, so that none of them speaks of more than the store holds.
    let mut names = vec![PathBuf::from(FILE_NAME)];
    for entry in fs::read_dir(home.path())? {
        let entry = entry?.file_name();
        if is_backed_up(&entry) {
            gather(home.path(), entry.as_ref(), scratch.path(), &mut names)?;
        }
    }
    let taken_at = Timestamp::now();
    transfer::snapshot(home.path(), config.store.as_deref(), &scratch.path().join(FILE_NAME)).await?;

    let packed = NamedTempFile::new_in(scratch.path()).with_context(unwritable)?;
    archive::pack(scratch.path(), &names, taken_at, packed.as_file()).with_context(unwritable)?;
    let bytes = packed.persist(&file).map_err(|failed| failed.error).with_context(unwritable)?.metadata()?.len();
    File::open(beside).and_then(|folder| folder.sync_all()).with_context(unwritable)?;
    Printout::of(cx.json, &json!({ "file": file, "bytes": bytes, "taken_at": taken_at }), |_| {
        format!(
            "Wrote `{name}` ({} kB). It holds secrets, so keep it private. The workspace is not in it.",
            bytes.div_ceil(1000)
        )
    })
}

/// Copies the file or folder `name` from the home. A link is followed, except one to a folder inside a folder, which
/// could lead in a circle.
fn gather(home: &Path, name: &Path, to: &Path, names: &mut Vec<PathBuf>) -> Result<()> {
    let path = home.join(name);
    let failed = || format!("cannot back up `{}`", path.display());
    match fs::metadata(&path) {
        Ok(found) if found.is_file() => {
            if !archive::is_backup(&path) {
                let mut copy = archive::create(&to.join(name), unix::is_executable(&found)).with_context(failed)?;
                File::open(&path).and_then(|mut file| io::copy(&mut file, &mut copy)).with_context(failed)?;
                names.push(name.into());
            }
        }
        Ok(found) if found.is_dir() && (name.components().count() == 1 || !path.is_symlink()) => {
            for entry in fs::read_dir(&path).with_context(failed)? {
                let entry = entry?.file_name();
                if !entry.to_string_lossy().starts_with(scratch::PREFIX) {
                    gather(home, &name.join(entry), to, names)?;
                }
            }
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error).with_context(failed),
        _ => remark(&format!("warning: `{}` is left out, since it is not a plain file or folder", path.display())),
    }
    Ok(())
}
