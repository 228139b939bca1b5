//! Goes through a folder without following links or entering Sayso's home.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Metadata;
use globset::GlobBuilder;
use sayso_policy::gate::is_hidden;
use tokio_util::sync::CancellationToken;
use unicode_normalization::UnicodeNormalization;

use super::workspace::{Place, Workspace};

pub(super) const MAX_ENTRIES: usize = 200_000;
/// Folders that programs fill: the name, if it has a usual one, and a file that is in it or, with `..`, beside it.
const VENDORED: [(Option<&str>, &str); 10] = [
    (Some("node_modules"), "."),
    (Some("__pycache__"), "."),
    (Some("site-packages"), "."),
    (Some("target"), "../Cargo.toml"),
    (Some("target"), "../pom.xml"),
    (Some("vendor"), "../Cargo.toml"),
    (Some("vendor"), "../go.mod"),
    (Some("vendor"), "../composer.json"),
    (None, "CACHEDIR.TAG"),
    (None, "pyvenv.cfg"),
];

pub(super) struct Entry {
    /// Below the workspace.
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Entry {
    /// Its path as rules see it.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().nfc().chain(self.metadata.is_dir().then_some('/')).collect()
    }
}

/// The entries that a walk found.
pub(super) struct Found {
    /// Ordered by path.
    pub entries: Vec<Entry>,
    /// Why there may be more.
    pub incomplete: Option<String>,
}

impl Workspace {
    pub(super) fn children(
        &self,
        folder: &Path,
        with_hidden: bool,
    ) -> io::Result<impl Iterator<Item = Entry> + use<'_>> {
        let entries = self.dir.read_dir(folder)?;
        let folder = folder.strip_prefix(".").unwrap_or(folder).to_owned();
        Ok(entries.flatten().filter_map(move |entry| {
            let name = entry.file_name();
            let found = Entry { path: folder.join(&name), metadata: entry.metadata().ok()? };
            let shown = with_hidden || !is_hidden(&name.to_string_lossy());
            (shown && !self.is_in_home(&found.path, Some(&found.metadata))).then_some(found)
        }))
    }

    /// The children of a folder that are the person's own: neither hidden nor vendored.
    pub(super) fn own_children(&self, folder: &Path) -> impl Iterator<Item = Entry> + use<'_> {
        let is_vendored = |folder: &Path| {
            VENDORED
                .iter()
                .any(|(name, mark)| name.is_none_or(|it| folder.ends_with(it)) && self.dir.exists(folder.join(mark)))
        };
        self.children(folder, false)
            .into_iter()
            .flatten()
            .filter(move |it| !(it.metadata.is_dir() && is_vendored(&it.path)))
    }

    /// All that is the person's own, breadth first.
    pub(super) fn tree(&self) -> impl Iterator<Item = Entry> {
        let (mut open, mut folders) = (self.own_children(Path::new(".")), VecDeque::new());
        std::iter::from_fn(move || {
            loop {
                if let Some(entry) = open.next() {
                    folders.extend(entry.metadata.is_dir().then(|| entry.path.clone()));
                    return Some(entry);
                }
                open = self.own_children(&folders.pop_front()?);
            }
        })
    }

    /// What is in `start` and matches `pattern`; a file stands for itself. Hidden entries count only inside a hidden
    /// `start`, since only then has the gate asked.
    pub(super) fn walk(
        &self,
        start: &Place,
        pattern: Option<&str>,
        recursive: bool,
        given_up: &CancellationToken,
    ) -> Result<Found, String> {
        let metadata = self.require(start)?;
        if !metadata.is_dir() {
            return Ok(Found { entries: vec![Entry { path: start.path.clone(), metadata }], incomplete: None });
        }
        let pattern = pattern.unwrap_or("*").trim_start_matches("./");
        let glob = GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build();
        let glob = glob.map_err(|error| format!("`{pattern}` is not a glob: {}", error.kind()))?.compile_matcher();
        let is_path = pattern.contains('/');
        let matches = |path: &Path| match is_path {
            true => glob.is_match(path.strip_prefix(&start.path).unwrap_or(path)) || glob.is_match(path),
            false => glob.is_match(path.file_name().unwrap_or_default()),
        };

        let with_hidden = is_hidden(&start.shown());
        let mut found = Found { entries: Vec::new(), incomplete: None };
        let mut folders = VecDeque::from([start.path.clone()]);
        let mut seen = 0;
        'walk: while let Some(folder) = folders.pop_front() {
            let children = match self.children(&folder, with_hidden) {
                Ok(children) => children,
                Err(error) if folder == start.path => return Err(start.fault(error)),
                Err(_) => {
                    found.incomplete = Some(format!("`{}` could not be read", folder.display()));
                    continue;
                }
            };
            for entry in children {
                if seen == MAX_ENTRIES || given_up.is_cancelled() {
                    found.incomplete = Some(format!("only {seen} entries were looked at; name a smaller folder"));
                    break 'walk;
                }
                seen += 1;
                if entry.metadata.is_dir() && (recursive || is_path) {
                    folders.push_back(entry.path.clone());
                }
                if matches(&entry.path) && !self.screen.hides_name(&entry.name()) {
                    found.entries.push(entry);
                }
            }
        }
        found.entries.sort_by_cached_key(|entry| (entry.path.to_string_lossy().to_lowercase(), entry.path.clone()));
        Ok(found)
    }
}
