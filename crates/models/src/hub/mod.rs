//! Fetches pinned model files from the model hub into the cache, which every Sayso process shares.
//!
//! A file gets its final name only once its hash is right, so a file with that name and size can be trusted.
//! Everything here blocks, and runs on threads that outlive the turn that asked.

mod catalog;
mod gguf;
mod transfer;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use catalog::{
    LANGUAGE_MODELS, MINILM, Package, PinnedFile, SMOLLM2_1_7B, SMOLLM2_135M, SMOLLM3_3B, WHISPER_SMALL, XLM_ROBERTA,
};
pub use gguf::GgufName;
pub use transfer::{Position, Transfer, checkpoint_path};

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

    /// An error if downloads are forbidden.
    pub fn may_download(&self, name: &str, folder: &Path) -> Result<(), ModelError> {
        self.offline
            .map_or(Ok(()), |variable| Err(ModelError::Offline { name: name.into(), variable, folder: folder.into() }))
    }

    /// Takes the package's folder for this thread, showing another process's download while it waits for it.
    pub fn lock(&self, package: &Package, reporter: &Reporter) -> Result<FolderLock, ModelError> {
        let folder = self.folder(package);
        FolderLock::take(&folder, || {
            reporter.report(progress(package, package.files.iter().map(|it| on_disk(it, &folder)).sum()))
        })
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
        let missing = missing(files, folder);
        if !missing.is_empty() {
            self.may_download(package.name(), folder)?;
        }
        let to_come: u64 = missing.iter().map(|file| file.bytes - on_disk(file, folder)).sum();
        lock.require_space(package.name(), to_come.saturating_add(spare))?;
        let from = Position::default();
        missing.iter().try_for_each(|file| self.read(package, file, &from, lock, reporter, |it| it.save(folder)))
    }

    /// Gives `take` one of the package's files, as it arrives.
    pub fn read(
        &self,
        package: &Package,
        file: &PinnedFile,
        from: &Position,
        lock: &FolderLock,
        reporter: &Reporter,
        take: impl FnOnce(Transfer) -> io::Result<()>,
    ) -> Result<(), ModelError> {
        self.may_download(package.name(), &lock.folder)?;
        let url = format!("{}/{}/resolve/{}/{}", self.endpoint, package.repo, package.commit, file.name);
        let others: u64 = package.files.iter().filter(|it| *it != file).map(|it| on_disk(it, &lock.folder)).sum();
        Transfer::new(url, *file, from, &|read| reporter.report(progress(package, others + read)))
            .and_then(take)
            .map_err(|error| ModelError::Download { name: package.name().into(), reason: error.to_string() })
    }

    /// The package's folder, with all its files in it. A full cache is only read, so it may be read-only.
    pub fn fetch_all(&self, package: &Package, reporter: &Reporter) -> Result<PathBuf, ModelError> {
        let folder = self.folder(package);
        if !missing(package.files, &folder).is_empty() {
            self.may_download(package.name(), &folder)?;
            self.fetch(package, package.files, 0, &self.lock(package, reporter)?, reporter)?;
        }
        Ok(folder)
    }
}

/// The sole right to write in a folder, across processes. The system releases it if the holder dies.
pub struct FolderLock {
    pub folder: PathBuf,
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

/// Those of `files` that are not in `folder` yet.
pub fn missing<'a>(files: &[PinnedFile<'a>], folder: &Path) -> Vec<PinnedFile<'a>> {
    files.iter().filter(|file| length(&folder.join(file.name)) != file.bytes).copied().collect()
}

fn progress(package: &Package, done: u64) -> Progress {
    let total = package.files.iter().map(|file| file.bytes).sum();
    if done < total { Progress::Downloading { what: package.name().into(), done, total } } else { Progress::Preparing }
}

fn on_disk(file: &PinnedFile, folder: &Path) -> u64 {
    if length(&folder.join(file.name)) == file.bytes {
        return file.bytes;
    }
    let noted =
        fs::read(checkpoint_path(file, folder)).ok().and_then(|it| serde_json::from_slice::<Position>(&it).ok());
    noted.map_or_else(|| length(&transfer::partial_path(file, folder)), |position| position.bytes).min(file.bytes)
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
