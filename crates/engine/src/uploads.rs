//! Files that people hand over, kept in one folder of the workspace.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use sayso_policy::principal::Principal;
use sayso_workflow::digest;
use serde_json::json;

use crate::{Batch, Error, Service, Settings, Storage};

const FOLDER: &str = "uploads";
/// In characters. At four bytes each, a name stays within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 48;
const LONGEST_EXTENSION: usize = 10;
const MOST_OF_ONE_NAME: usize = 10_000;

/// Stores the files that are dropped into a chat.
pub type Uploads = Service<UploadsParts>;

pub struct UploadsParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
}

impl Uploads {
    /// Stores `bytes` under a free name that is like `name`, and gives its path in the workspace.
    pub async fn store(&self, by: &Principal, name: &str, bytes: Vec<u8>) -> Result<String, Error> {
        Error::unless_person(by, "upload a file")?;
        let (workspace, name) = (self.settings.default_workspace().to_owned(), name.to_owned());
        let (size, hash) = (bytes.len(), digest::of_bytes(&bytes));
        let written = tokio::task::spawn_blocking(move || {
            let folder = open_folder(&workspace)?;
            write_new(&folder, &name, &bytes).map(|name| (folder, name))
        });
        let (folder, name) = written
            .await
            .map_err(|error| Error::Internal(error.to_string()))?
            .map_err(|error| Error::Unavailable(format!("the file cannot be stored in `{FOLDER}`: {error}")))?;
        let path = format!("{FOLDER}/{name}");
        let mut batch = Batch::default();
        batch.audit(&by.name, "file_uploaded", None, &json!({ "name": path, "bytes": size, "digest": hash }));
        let committed = self.storage.commit(batch).await;
        if committed.is_err()
            && let Err(error) = folder.remove_file(&name)
        {
            tracing::warn!("`{path}` is left in the workspace with no audit entry: {error}");
        }
        committed.map(|_| path)
    }
}

fn open_folder(workspace: &Path) -> io::Result<Dir> {
    std::fs::create_dir_all(workspace)?;
    let workspace = Dir::open_ambient_dir(workspace, cap_std::ambient_authority())?;
    if let Err(error) = workspace.create_dir(FOLDER)
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(error);
    }
    // A link could lead to a home that lies inside the workspace.
    if !workspace.symlink_metadata(FOLDER)?.is_dir() {
        return Err(io::Error::other("it is a link or a file, and must be a folder"));
    }
    workspace.open_dir(FOLDER)
}

/// A name that is taken gets a number.
fn write_new(folder: &Dir, wanted: &str, bytes: &[u8]) -> io::Result<String> {
    let (stem, extension) = safe_name(wanted);
    for number in 1..=MOST_OF_ONE_NAME {
        let name = if number == 1 { format!("{stem}{extension}") } else { format!("{stem}-{number}{extension}") };
        let mut file = match folder.open_with(&name, OpenOptions::new().write(true).create_new(true)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            opened => opened?,
        };
        if let Err(error) = file.write_all(bytes).and_then(|()| file.sync_all()) {
            folder.remove_file(&name)?;
            return Err(error);
        }
        return Ok(name);
    }
    Err(io::Error::other("too many files have that name; rename it"))
}

/// The stem, and the extension with its dot. Together they are one word that is neither hidden nor an option.
fn safe_name(wanted: &str) -> (String, String) {
    let clean = |text: &str, longest: usize| {
        let words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
        words.join("-").chars().take(longest).collect::<String>()
    };
    let last = wanted.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches('.');
    let (stem, extension) = last.rsplit_once('.').unwrap_or((last, ""));
    let (stem, extension) = (clean(stem, LONGEST_STEM), clean(extension, LONGEST_EXTENSION));
    let dot = if extension.is_empty() { "" } else { "." };
    (if stem.is_empty() { "file".into() } else { stem }, format!("{dot}{extension}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_made_safe_and_never_taken_twice() {
        let workspace = tempfile::tempdir().unwrap();
        let folder = open_folder(workspace.path()).unwrap();
        for (wanted, given) in [
            ("My notes (old).txt", "My-notes-old.txt"),
            ("My notes (old).txt", "My-notes-old-2.txt"),
            ("../../sayso.toml", "sayso.toml"),
            ("C:\\Users\\café.csv", "café.csv"),
            (".env", "env"),
            ("-rf\n", "rf"),
            ("..", "file"),
        ] {
            assert_eq!(write_new(&folder, wanted, b"x").unwrap(), given);
        }
        assert!(write_new(&folder, &format!("{0}.{0}", "𠀀".repeat(300)), b"x").is_ok());
    }

    #[test]
    fn a_link_is_not_taken_for_the_folder() {
        let workspace = tempfile::tempdir().unwrap();
        std::fs::create_dir(workspace.path().join("home")).unwrap();
        Dir::open_ambient_dir(workspace.path(), cap_std::ambient_authority()).unwrap().symlink("home", FOLDER).unwrap();
        assert!(open_folder(workspace.path()).is_err());
    }
}
