//! Modes, owners and disks.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Creates `path` and its missing parents for their owner alone. A folder that exists keeps its mode.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options under which a new file is its owner's alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Opens a file to read and write, creating it for its owner alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    private_file().read(true).write(true).create(true).truncate(false).open(path)
}

/// A new folder in `parent` that is its owner's alone, and goes when it is dropped.
pub fn private_scratch(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(private_program()).tempdir_in(parent)
}

/// The mode of what its owner alone may read, write and run.
pub fn private_program() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

pub fn is_executable(found: &Metadata) -> bool {
    found.mode() & 0o100 != 0
}

pub fn anyone_can_write(found: &Metadata) -> bool {
    found.mode() & 0o002 != 0
}

/// The number of the account that owns it. Root's is 0.
pub fn owner(path: &Path) -> Option<u32> {
    fs::metadata(path).ok().map(|it| it.uid())
}

/// Gives `new` the owner of the file that it replaces. Only root can give a file away, and only root needs to.
pub fn keep_owner(new: &File, old: &Metadata) {
    let _ = fchown(new, Some(old.uid()), Some(old.gid()));
}

/// The device and inode, which identify a file however its path is spelt.
pub fn identity(found: &Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

/// In bytes. As in `df`, what is reserved for the system is neither used nor free.
pub struct Disk {
    pub total: u64,
    pub used: u64,
    pub free: u64,
}

/// The disk that holds `path`.
pub fn disk(path: &Path) -> io::Result<Disk> {
    let disk = rustix::fs::statvfs(path)?;
    let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
    let used = bytes(disk.f_blocks.saturating_sub(disk.f_bfree));
    Ok(Disk { total: bytes(disk.f_blocks), used, free: bytes(disk.f_bavail) })
}

/// Raises this process's limit on open files to `wanted`, as far as it may, and gives the limit.
pub fn allow_open_files(wanted: usize) -> usize {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return usize::MAX };
    let raised = (wanted as u64).min(maximum.unwrap_or(u64::MAX)).max(current);
    let limit = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).map_or(current, |()| raised);
    limit.try_into().unwrap_or(usize::MAX)
}

/// `path`, with a leading `~` that the shell left alone replaced by the user's folder.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(user)) => user.join(rest),
        _ => path.to_owned(),
    }
}

/// An absolute `path` with the links followed in as much of it as exists, even a last one that leads nowhere yet.
pub fn real_path(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 8;
    let step = |path: &Path| {
        let real = |start: &Path| {
            let rest = path.strip_prefix(start).ok()?;
            start.canonicalize().ok().map(|start| start.components().chain(rest.components()).collect::<PathBuf>())
        };
        path.ancestors().filter(|_| path.is_absolute()).find_map(real).unwrap_or_else(|| path.into())
    };
    let follow =
        |link: &PathBuf| Some(step(&link.parent().filter(|_| link.is_absolute())?.join(link.read_link().ok()?)));
    std::iter::successors(Some(step(path)), follow).take(MOST_LINKS).last().unwrap_or_else(|| path.into())
}
