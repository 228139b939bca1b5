//! The folders in which backups and restores are put together. They hold secrets, so none outlives its process for long:
//! each is locked while it is in use, and the next command removes those that are not.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::unix;

/// What their names begin with. In a home, a file of such a name holds the path of one that is elsewhere.
pub const PREFIX: &str = ".sayso-partial-";

pub struct Scratch {
    folder: TempDir,
    pointer: Option<PathBuf>,
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path, home: &Path) -> io::Result<Self> {
        sweep(parent);
        loop {
            let folder = unix::private_scratch(parent, PREFIX)?;
            let lock = match lock_file(folder.path()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                lock => lock?,
            };
            // Where nothing can be locked, nothing is swept either.
            let _ = lock.lock();
            // A sweep may have come before the lock.
            if folder.path().join("lock").exists() {
                // A backup is needed most when the home's disk is full, so it does without this.
                let pointer = folder.path().file_name().map(|name| home.join(name)).filter(|it| !it.exists());
                let pointer = pointer.inspect(|it| drop(fs::write(it, folder.path().to_string_lossy().as_bytes())));
                return Ok(Self { folder, pointer, _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.folder.path());
        self.pointer.iter().for_each(|it| drop(fs::remove_file(it)));
    }
}

pub fn lock_file(folder: &Path) -> io::Result<File> {
    unix::open_private(&folder.join("lock"))
}

/// Removes those that are in `parent`, or that it points to, and whose process is gone.
pub fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        if !name.to_string_lossy().starts_with(PREFIX) {
            continue;
        }
        if !entry.file_type().is_ok_and(|it| it.is_file()) {
            remove_if_abandoned(&path);
        } else if let Ok(folder) = fs::read_to_string(&path).map(PathBuf::from) {
            let is_its = folder.file_name() == Some(&name);
            if is_its {
                remove_if_abandoned(&folder);
            }
            if !is_its || !folder.exists() {
                let _ = fs::remove_file(&path);
            }
        }
    }
}

fn remove_if_abandoned(folder: &Path) {
    if fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir())
        && let Ok(lock) = lock_file(folder)
        && lock.try_lock().is_ok()
    {
        let _ = fs::remove_dir_all(folder);
    }
}
