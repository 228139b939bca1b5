//! Measuring and emptying the home's trash, which the file tools fill. No link is followed.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The folder of notes for `files.restore`. Each other entry holds one file or folder.
const NOTES: &str = "latest";

/// How many deleted or replaced things are kept, and the bytes in their files. What cannot be read is not counted.
pub fn measure(home: &Path) -> io::Result<(u64, u64)> {
    let mut ahead = entries(home)?;
    ahead.retain(|entry| !entry.ends_with(NOTES));
    let (items, mut bytes) = (ahead.len() as u64, 0_u64);
    while let Some(path) = ahead.pop() {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                ahead.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            Ok(found) if found.is_file() => bytes = bytes.saturating_add(found.len()),
            _ => {}
        }
    }
    Ok((items, bytes))
}

/// Removes all that it can, and gives the first failure.
pub fn empty(home: &Path) -> io::Result<()> {
    let mut outcome = Ok(());
    for entry in entries(home)? {
        let is_folder = entry.symlink_metadata().is_ok_and(|it| it.is_dir());
        let removed = if is_folder { fs::remove_dir_all(&entry) } else { fs::remove_file(&entry) };
        if removed.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotFound) {
            outcome = outcome.and(removed);
        }
    }
    outcome
}

fn entries(home: &Path) -> io::Result<Vec<PathBuf>> {
    let trash = home.join("trash");
    match trash.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::read_dir(trash)?.map(|entry| entry.map(|it| it.path())).collect(),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(Vec::new()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn what_a_link_leads_to_is_neither_counted_nor_removed() {
        let root = tempfile::tempdir().unwrap();
        let home = root.path();
        assert_eq!(measure(home).unwrap(), (0, 0));
        for folder in ["trash/one/sub", "trash/latest", "workspace"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        for file in ["trash/one/sub/a.txt", "trash/latest/note", "workspace/kept.txt"] {
            fs::write(home.join(file), "12345").unwrap();
        }
        let folder = cap_std::fs::Dir::open_ambient_dir(home, cap_std::ambient_authority()).unwrap();
        folder.symlink("../../workspace", "trash/one/link").unwrap();
        assert_eq!(measure(home).unwrap(), (1, 5));
        empty(home).unwrap();
        assert_eq!(fs::read_dir(home.join("trash")).unwrap().count(), 0);
        assert!(home.join("workspace/kept.txt").exists());
    }
}
