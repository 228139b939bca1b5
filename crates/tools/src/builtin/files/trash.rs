//! The trash folder in the home, which keeps whatever a file tool deletes or replaces.
//!
//! `trash/latest/` has a note for each path, named by its hash, that says how it was before its latest change.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use jiff::Timestamp;
use sayso_policy::gate::is_hidden;
use sayso_unix::beneath;
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};

use super::workspace::{Place, Workspace};

const NOTES: &str = "trash/latest";
/// How many notes are read to suggest a path.
const MAX_NOTES: usize = 5000;

/// How a path was before its latest change. It is a storage format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Earlier {
    /// At this path below the home.
    Kept(PathBuf),
    /// Its lengths around an append. A copy for each would make a log fill the disk.
    Shorter { before: u64, after: u64 },
}

#[derive(Serialize, Deserialize)]
struct Note {
    /// The absolute path.
    path: String,
    at: Timestamp,
    earlier: Earlier,
}

impl Workspace {
    fn home_dir(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.home, cap_std::ambient_authority())
    }

    fn note_of(&self, path: &Path) -> PathBuf {
        self.home.join(NOTES).join(digest::of_bytes(self.root().join(path).as_os_str().as_encoded_bytes()))
    }

    /// Makes a change, and notes how `place` was before it. The note is written first, so a full disk changes nothing.
    pub(super) fn noting(
        &self,
        place: &Place,
        earlier: Earlier,
        change: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        beneath::create_private_folder(&self.home_dir()?, NOTES.as_ref())?;
        let note = Note { path: self.root().join(&place.path).display().to_string(), at: Timestamp::now(), earlier };
        let mut draft = tempfile::NamedTempFile::new_in(self.home.join(NOTES))?;
        draft.write_all(&serde_json::to_vec(&note)?)?;
        change()?;
        if let Err(error) = draft.persist(self.note_of(&place.path)) {
            tracing::warn!("a change to a file cannot be undone with `files.restore`, because {error}");
        }
        Ok(())
    }

    /// The note in `file`, unless what it speaks of has left the trash.
    fn read_note(&self, file: &Path) -> Option<Note> {
        let note: Note = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        (!matches!(&note.earlier, Earlier::Kept(kept) if !self.is_kept(kept))).then_some(note)
    }

    /// Whether there is something at this path below the home, with no link on the way to it.
    fn is_kept(&self, kept: &Path) -> bool {
        let found = |path: &Path| self.home.join(path).symlink_metadata();
        let is_folder = |folder: &Path| folder.iter().count() < 2 || found(folder).is_ok_and(|it| it.is_dir());
        found(kept).is_ok() && kept.ancestors().skip(1).all(is_folder)
    }

    /// When `holder`, which is `path` or a folder above it, was last changed, and how `path` was before that.
    pub(super) fn earlier(&self, holder: &Path, path: &Path) -> Option<(Timestamp, Earlier)> {
        let Note { at, earlier, .. } = self.read_note(&self.note_of(holder))?;
        match earlier {
            _ if holder == path => Some((at, earlier)),
            Earlier::Kept(folder) => {
                let kept = folder.join(path.strip_prefix(holder).ok()?);
                self.is_kept(&kept).then_some((at, Earlier::Kept(kept)))
            }
            Earlier::Shorter { .. } => None,
        }
    }

    /// The visible paths of this workspace that can be restored, the latest first.
    pub(super) fn trashed(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.home.join(NOTES)).into_iter().flatten().flatten().take(MAX_NOTES);
        let mut notes: Vec<_> = files.filter_map(|file| self.read_note(&file.path())).collect();
        notes.sort_by_key(|note| std::cmp::Reverse(note.at));
        let below = |note: &Note| Some(Path::new(&note.path).strip_prefix(self.root()).ok()?.display().to_string());
        notes.iter().filter_map(below).filter(|path| !is_hidden(path)).collect()
    }

    /// Takes what is at `kept` out of the trash, to `place`, where nothing is.
    pub(super) fn bring_back(&self, kept: &Path, place: &Place) -> Result<(), String> {
        let bring = || {
            let home = self.home_dir()?;
            self.dir.create_dir_all(place.folder())?;
            match home.rename(kept, &self.dir, &place.path) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => copy(&home, kept, &self.dir, &place.path),
                moved => moved,
            }
        };
        bring().map_err(|error| format!("{}; it is still at `{}`", place.fault(error), self.home.join(kept).display()))
    }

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
        let home = self.home_dir()?;
        let slot = format!("trash/{}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), uuid::Uuid::new_v4().simple());
        beneath::create_private_folder(&home, slot.as_ref())?;
        let kept = Path::new(&slot).join(place.file_name());
        self.noting(place, Earlier::Kept(kept.to_string_lossy().into_owned().into()), || {
            fill(&home.open_dir(&slot)?, Path::new(place.file_name()))
        })
        .inspect_err(|_| drop(home.remove_dir_all(&slot)))?;
        Ok(self.home.join(kept).display().to_string())
    }
}

/// Copies a file, a link or a whole folder. Each file is on disk when this returns.
pub(super) fn copy(source: &Dir, from: &Path, target: &Dir, to: &Path) -> io::Result<()> {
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
