//! Fetches pinned model files from the model hub into the cache, which every Sayso process shares.
//!
//! A file gets its final name only once its hash is right, so a file with that name and size can be trusted.
//! Everything here blocks, and runs on threads that outlive the turn that asked.

mod catalog;
mod transfer;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use catalog::{LANGUAGE_MODELS, MINILM, Package, PinnedFile, SMOLLM2_1_7B, SMOLLM2_135M, SMOLLM3_3B, WHISPER_BASE};

use crate::progress::Reporter;
use crate::{Environment, ModelError, Progress};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const LOCK_POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Debug)]
pub struct Hub {
    root: PathBuf,
    endpoint: String,
    /// The variable that forbids downloads, if one does.
    offline: Option<&'static str>,
}

impl Hub {
    pub fn new(environment: &Environment) -> Self {
        let is_on = |name: &&str| {
            environment.get(name).is_some_and(|value| !matches!(&*value.to_lowercase(), "0" | "false" | "no" | "off"))
        };
        let endpoint = environment.get("HF_ENDPOINT");
        Self {
            root: environment.cache_dir().join("models"),
            endpoint: endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/').to_owned(),
            offline: ["SAYSO_OFFLINE", "HF_HUB_OFFLINE"].into_iter().find(is_on),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, package: &Package) -> PathBuf {
        self.root.join(package.id())
    }

    /// Those of `files` that are not in the cache yet.
    pub fn missing(&self, package: &Package, files: &[PinnedFile]) -> Vec<PinnedFile> {
        let folder = self.folder(package);
        files.iter().filter(|file| length(&folder.join(file.name)) != file.bytes).copied().collect()
    }

    /// An error if downloads are forbidden.
    pub fn may_download(&self, package: &Package) -> Result<(), ModelError> {
        self.offline.map_or(Ok(()), |variable| {
            Err(ModelError::Offline { name: package.name().into(), variable, folder: self.folder(package) })
        })
    }

    /// Takes the package's folder for this thread, showing another process's download while it waits for it.
    pub fn lock(&self, package: &Package, reporter: &Reporter) -> Result<FolderLock, ModelError> {
        let folder = self.folder(package);
        FolderLock::take(&folder, || reporter.report(progress(package, package.files, &folder)))
    }

    /// Downloads whichever of `files` are missing, if there is room for them and for `spare` bytes more.
    pub fn fetch(
        &self,
        package: &Package,
        files: &[PinnedFile],
        spare: u64,
        lock: &FolderLock,
        reporter: &Reporter,
    ) -> Result<(), ModelError> {
        let folder = &lock.folder;
        let missing = self.missing(package, files);
        if !missing.is_empty() {
            self.may_download(package)?;
        }
        let to_come: u64 = missing.iter().map(|file| file.bytes - on_disk(file, folder)).sum();
        lock.require_space(package.name(), to_come.saturating_add(spare))?;
        for file in &missing {
            let url = format!("{}/{}/resolve/{}/{}", self.endpoint, package.repo, package.commit, file.name);
            transfer::download(&url, file, folder, &|| reporter.report(progress(package, files, folder)))
                .map_err(|reason| ModelError::Download { name: package.name().into(), reason })?;
        }
        Ok(())
    }

    /// The package's folder, with all its files in it. A full cache is only read, so it may be read-only.
    pub fn fetch_all(&self, package: &Package, reporter: &Reporter) -> Result<PathBuf, ModelError> {
        if !self.missing(package, package.files).is_empty() {
            self.may_download(package)?;
            self.fetch(package, package.files, 0, &self.lock(package, reporter)?, reporter)?;
        }
        Ok(self.folder(package))
    }
}

/// The sole right to write in a folder, across processes. The system releases it if the holder dies.
pub struct FolderLock {
    folder: PathBuf,
    _file: File,
}

impl FolderLock {
    pub fn take(folder: &Path, while_waiting: impl Fn()) -> Result<Self, ModelError> {
        let unwritable = |error| ModelError::file(folder, format!("{error}; set `SAYSO_CACHE` to a writable folder"));
        fs::create_dir_all(folder).map_err(unwritable)?;
        let file = File::options().create(true).append(true).open(folder.join(".lock")).map_err(unwritable)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { folder: folder.into(), _file: file }),
                Err(TryLockError::WouldBlock) => while_waiting(),
                Err(TryLockError::Error(error)) => return Err(unwritable(error)),
            }
            std::thread::sleep(LOCK_POLL);
        }
    }

    pub fn require_space(&self, name: &str, needed: u64) -> Result<(), ModelError> {
        match sayso_unix::disk(&self.folder).map(|disk| disk.free) {
            Ok(free) if free < needed => {
                Err(ModelError::DiskSpace { name: name.into(), folder: self.folder.clone(), needed, free })
            }
            _ => Ok(()),
        }
    }
}

fn progress(package: &Package, files: &[PinnedFile], folder: &Path) -> Progress {
    let done = files.iter().map(|file| on_disk(file, folder)).sum();
    let total = files.iter().map(|file| file.bytes).sum();
    if done < total { Progress::Downloading { what: package.name().into(), done, total } } else { Progress::Preparing }
}

fn on_disk(file: &PinnedFile, folder: &Path) -> u64 {
    if length(&folder.join(file.name)) == file.bytes {
        return file.bytes;
    }
    length(&transfer::partial_path(file, folder)).min(file.bytes)
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
