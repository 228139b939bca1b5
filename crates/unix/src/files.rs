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

/// Puts `text` in a file's place in one step, so that no reader and no crash sees half of it. A link stays a link, and
/// the line endings stay as they were. With `is_secret`, only its owner can read it afterwards.
pub fn replace_text(file: &Path, text: &str, is_secret: bool) -> io::Result<()> {
    let file = &real_path(file);
    let save = || {
        let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        // UTF-16 becomes UTF-8. The mark stays, since Windows tools that wrote one rely on it.
        let old = std::fs::read(file).unwrap_or_default();
        let mark = if encoding_rs::Encoding::for_bom(&old).is_some() { "\u{feff}" } else { "" };
        let ending = if old.contains(&b'\r') { "\r\n" } else { "\n" };
        io::Write::write_all(&mut new, format!("{mark}{}", text.replace('\n', ending)).as_bytes())?;
        if let Ok(old) = std::fs::metadata(file) {
            keep_owner(new.as_file(), &old);
            if !is_secret {
                new.as_file().set_permissions(old.permissions())?;
            }
        }
        new.as_file().sync_all()?;
        new.persist(file).map(drop).map_err(|failed| failed.error)
    };
    save().map_err(|why| io::Error::other(format!("cannot write `{}`, so it is as it was: {why}", file.display())))
}
