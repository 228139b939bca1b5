//! The trash folder in the home, which keeps whatever a file tool deletes or replaces.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use jiff::Timestamp;
use sayso_unix::beneath;

use super::workspace::{Place, Workspace};

impl Workspace {
    /// Puts a copy of the file at `place` in the trash, and says where.
    pub(super) fn keep_copy(&self, place: &Place) -> Result<String, String> {
        let kept = self.fill_slot(place, |slot, name| copy(&self.dir, &place.path, slot, name));
        kept.map_err(|error| {
            format!("`{}` was not changed, because its old content cannot be kept: {error}", place.name)
        })
    }

    /// Moves what is at `place` to the trash, and says where.
    pub(super) fn discard(&self, place: &Place) -> Result<String, String> {
        let mut copied = false;
        let kept = self.fill_slot(place, |slot, name| match self.dir.rename(&place.path, slot, name) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                copied = true;
                copy(&self.dir, &place.path, slot, name)
            }
            moved => moved,
        });
        let kept = kept.map_err(|error| format!("`{}` cannot be moved to the trash: {error}", place.name))?;
        if copied {
            let is_folder = self.require(place)?.is_dir();
            let removed =
                if is_folder { self.dir.remove_dir_all(&place.path) } else { self.dir.remove_file(&place.path) };
            removed.map_err(|error| format!("`{}` was copied to `{kept}`, but not removed: {error}", place.name))?;
        }
        Ok(kept)
    }

    /// Makes a folder of its own in the trash, so that the thing keeps its name and replaces nothing.
    fn fill_slot(&self, place: &Place, fill: impl FnOnce(&Dir, &Path) -> io::Result<()>) -> io::Result<String> {
        let home = Dir::open_ambient_dir(&self.home, cap_std::ambient_authority())?;
        let slot = format!("trash/{}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), uuid::Uuid::new_v4().simple());
        beneath::create_private_folder(&home, slot.as_ref())?;
        fill(&home.open_dir(&slot)?, Path::new(place.file_name())).inspect_err(|_| drop(home.remove_dir_all(&slot)))?;
        Ok(self.home.join(slot).join(place.file_name()).display().to_string())
    }
}

/// Copies a file, a link or a whole folder. Each file is on disk when this returns.
fn copy(source: &Dir, from: &Path, target: &Dir, to: &Path) -> io::Result<()> {
    let mut ahead: Vec<(PathBuf, PathBuf)> = vec![(from.into(), to.into())];
    while let Some((from, to)) = ahead.pop() {
        let found = source.symlink_metadata(&from)?;
        if found.is_dir() {
            target.create_dir(&to)?;
            for entry in source.read_dir(&from)? {
                let name = entry?.file_name();
                ahead.push((from.join(&name), to.join(&name)));
            }
        } else if found.is_symlink() {
            beneath::copy_link(source, &from, target, &to)?;
        } else if found.is_file() {
            source.copy(&from, target, &to)?;
            target.open(&to)?.sync_all()?;
        } else {
            return Err(io::Error::other(format!("`{}` is not an ordinary file", from.display())));
        }
    }
    Ok(())
}
