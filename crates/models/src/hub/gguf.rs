//! Finds and fetches the GGUF file that a name such as `owner/model:Q8_0` stands for.

use std::path::PathBuf;

use serde::Deserialize;

use super::{FolderLock, Hub, Package, PinnedFile, transfer};
use crate::{ModelError, Progress, Reporter};

/// Where the name says nothing else, the first of these that the repository has.
const USUAL: [&str; 2] = ["Q4_K_M", "Q4_0"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GgufName {
    pub repo: String,
    /// A part of the file's name.
    variant: Option<String>,
}

#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    rfilename: String,
    lfs: Option<Contents>,
}

#[derive(Deserialize)]
struct Contents {
    sha256: String,
    size: u64,
}

/// Whether it is safe as one segment of a path or a URL.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl GgufName {
    pub fn parse(name: &str) -> Option<Self> {
        let (repo, variant) = name.split_once(':').map_or((name, None), |(repo, variant)| (repo, Some(variant)));
        let (owner, model) = repo.split_once('/')?;
        let parsed = Self { repo: repo.into(), variant: variant.map(Into::into) };
        [owner, model].into_iter().chain(variant).all(is_plain).then_some(parsed)
    }

    /// The error says what is wrong with the name.
    fn choose<'a>(&self, listing: &'a Listing) -> Result<PinnedFile<'a>, String> {
        // A projector belongs to a model that sees, and a split model is too large to embed.
        let is_model = |name: &str| name.ends_with(".gguf") && !name.contains("mmproj") && !name.contains("-of-0");
        let files = listing.siblings.iter().filter(|it| is_plain(&it.rfilename) && is_model(&it.rfilename));
        let pinned = |Listed { rfilename, lfs }: &'a Listed| {
            lfs.as_ref().map(|it| PinnedFile { name: rfilename, bytes: it.size, sha256: &it.sha256 })
        };
        let files: Vec<_> = files.filter_map(pinned).collect();
        let having = |part: &str| {
            let fitting = files.iter().filter(|it| it.name.to_lowercase().contains(&part.to_lowercase()));
            fitting.min_by_key(|it| it.name.len())
        };
        let chosen = match &self.variant {
            Some(variant) => having(variant),
            None => USUAL.into_iter().find_map(having).or(files.first().filter(|_| files.len() == 1)),
        };
        chosen.copied().ok_or_else(|| match &files[..] {
            [] => "has no GGUF file: name a repository that has one, or download it and set `path`".into(),
            _ => {
                let names: Vec<_> = files.iter().map(|it| it.name).collect();
                format!("has these files: {}. Add a colon and a part of one's name", names.join(", "))
            }
        })
    }
}

impl Hub {
    pub fn gguf_folder(&self, name: &GgufName) -> PathBuf {
        let parts: Vec<_> = name.repo.split('/').chain(name.variant.as_deref()).collect();
        self.root.join(parts.join("--"))
    }

    /// Fetches the file that `name` stands for today, into the folder of `lock`.
    pub fn fetch_gguf(&self, name: &GgufName, lock: &FolderLock, reporter: &Reporter) -> Result<PathBuf, ModelError> {
        let repo = name.repo.as_str();
        let failed = |reason: String| ModelError::Download { name: repo.into(), reason };
        let wrong = |problem| ModelError::Setting { key: "name", problem: format!("is `{repo}`, which {problem}") };
        reporter.report(Progress::Preparing);
        let listing = transfer::json(&format!("{}/api/models/{repo}/revision/main?blobs=true", self.endpoint));
        let listing = listing.map_err(|error| failed(error.to_string()))?.ok_or_else(|| {
            wrong("the hub does not have, or gives only to those signed in: download its file and set `path`".into())
        })?;
        let listing = serde_json::from_value::<Listing>(listing).ok().filter(|it| is_plain(&it.sha));
        let listing = listing.ok_or_else(|| failed("the hub's list of its files cannot be read".into()))?;
        let files = &[name.choose(&listing).map_err(wrong)?];
        self.fetch(&Package { repo, commit: &listing.sha, files }, files, 0, lock, reporter)?;
        Ok(lock.folder.join(files[0].name))
    }
}
