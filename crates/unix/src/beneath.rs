//! Files that are reached through a capability on a folder, and so cannot be outside it.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, File, FileExt, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;

/// Comparable with [`crate::identity`].
pub fn identity(found: &Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

pub fn create_private_folder(dir: &Dir, path: &Path) -> io::Result<()> {
    dir.create_dir_with(path, DirBuilder::new().recursive(true).mode(0o700))
}

/// Opens `path` without following a link there, and without waiting if it is a pipe or a device.
pub fn open_at_once(dir: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    dir.open_with(path, options.custom_flags((OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed()))
}

/// Leaves the file's position where it is.
pub fn read_exact_at(file: &File, bytes: &mut [u8], at: u64) -> io::Result<()> {
    file.read_exact_at(bytes, at)
}

/// Makes a link at `to` that says what the one at `from` says, wherever that leads.
pub fn copy_link(source: &Dir, from: &Path, target: &Dir, to: &Path) -> io::Result<()> {
    target.symlink_contents(source.read_link_contents(from)?, to)
}

/// `from` and `to` are names in their folders, with no slash.
pub fn rename_without_replacing(source: &Dir, from: &Path, target: &Dir, to: &Path) -> io::Result<()> {
    match renameat_with(source, from, target, to, RenameFlags::NOREPLACE) {
        // Some file systems cannot look and rename in one step.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match target.symlink_metadata(to) {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => source.rename(from, target, to),
        },
        renamed => Ok(renamed?),
    }
}
