//! Where a language model's weights come from, and getting them into the cache in converted form.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_config::ModelConfig;

use super::architecture::Architecture;
use super::convert::{convert, convert_download, converted_size};
use super::{discard, files_in, hash};
use crate::hub::{FolderLock, GgufName, Hub, LANGUAGE_MODELS, Package, PinnedFile, SMOLLM3_3B, missing};
use crate::{Download, ModelError, Progress, Reporter};

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
const ORIGINAL: &str = "safetensors";
/// The number changes with the conversion, so that an old file is never misread.
const CONVERTED: &str = "quantised-2.weights";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Pinned(Package<'static>),
    Named(GgufName),
    /// A GGUF file, or a folder of safetensors.
    Path(PathBuf),
}

pub(super) enum Installed {
    /// `folder` holds the configuration and the tokenizer.
    Converted {
        folder: PathBuf,
        weights: PathBuf,
        architecture: Architecture,
    },
    Gguf(PathBuf),
}

impl Installed {
    /// The same wherever the cache is, and different for models that would answer differently.
    pub fn identity(&self) -> String {
        match self {
            Self::Converted { folder, weights, architecture } => {
                format!("{:?}", (folder.file_name(), weights.file_name(), architecture))
            }
            Self::Gguf(path) => stamp(path),
        }
    }

    /// Whether Sayso writes SmolLM3's template for it.
    pub fn is_smollm3(&self) -> bool {
        matches!(self, Self::Converted { architecture, .. } if architecture.is_smollm3())
    }
}

impl Source {
    pub fn new(config: &ModelConfig) -> Result<Self, ModelError> {
        let name = match (&config.path, &config.name) {
            (Some(path), _) => return Ok(Self::Path(path.clone())),
            (None, None) => return Ok(Self::Pinned(SMOLLM3_3B)),
            (None, Some(name)) => name,
        };
        let is_named = |known: &Package| [known.repo, known.name()].iter().any(|it| it.eq_ignore_ascii_case(name));
        let pinned = LANGUAGE_MODELS.into_iter().find(is_named).map(Self::Pinned);
        pinned.or_else(|| GgufName::parse(name).map(Self::Named)).ok_or_else(|| {
            let known = LANGUAGE_MODELS.map(|known| format!("`{}`", known.repo)).join(", ");
            let cure = format!("use {known} or the `owner/name` of a GGUF model on Hugging Face, or set `path`");
            ModelError::Setting { key: "name", problem: format!("is `{name}`, which is not an embedded model: {cure}") }
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Pinned(package) => package.name().into(),
            Self::Named(name) => name.repo.clone(),
            Self::Path(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }

    /// What is still to be fetched, and the folder that it goes to.
    fn download(&self, hub: &Hub) -> Option<(Download, PathBuf)> {
        let (bytes, folder) = match self {
            Self::Pinned(package) => {
                let (small, originals) = to_fetch(package, &hub.folder(package));
                let bytes = small.iter().chain(&originals).map(|file| file.bytes).sum();
                (bytes > 0).then(|| (Some(bytes), hub.folder(package)))?
            }
            Self::Named(name) => (None, Some(hub.gguf_folder(name)).filter(|it| gguf_in(it).is_none())?),
            Self::Path(_) => return None,
        };
        Some((Download { name: self.name(), bytes }, folder))
    }

    pub fn pending_download(&self, hub: &Hub) -> Option<Download> {
        self.download(hub).filter(|(it, folder)| hub.may_download(&it.name, folder).is_ok()).map(|(it, _)| it)
    }

    pub fn check(&self, hub: &Hub) -> Result<(), ModelError> {
        match self {
            Self::Path(path) if path.is_file() => super::gguf::open_file(path)
                .map(drop)
                .map_err(|error| ModelError::File { path: path.clone(), reason: super::gguf::reason(error) }),
            Self::Path(folder) => originals(folder).map(drop),
            _ => self.download(hub).map_or(Ok(()), |(it, folder)| hub.may_download(&it.name, &folder)),
        }
    }

    /// Blocks for as long as the download and the conversion take.
    pub fn install(&self, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
        self.check(hub)?;
        match self {
            Self::Pinned(package) => install_package(package, hub, reporter),
            Self::Named(name) => install_gguf(name, hub, reporter).map(Installed::Gguf),
            Self::Path(path) if path.is_file() => Ok(Installed::Gguf(path.clone())),
            Self::Path(folder) => install_folder(folder, hub, reporter),
        }
    }
}

/// The files that are kept as they are, and those that are converted, as far as `folder` lacks them.
fn to_fetch<'a>(package: &Package<'a>, folder: &Path) -> (Vec<PinnedFile<'a>>, Vec<PinnedFile<'a>>) {
    let (originals, small): (Vec<_>, Vec<_>) = package.files.iter().partition(|file| file.name.ends_with(ORIGINAL));
    (missing(&small, folder), if folder.join(CONVERTED).is_file() { Vec::new() } else { originals })
}

fn install_package(package: &Package, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
    let folder = hub.folder(package);
    let weights = folder.join(CONVERTED);
    if to_fetch(package, &folder) != Default::default() {
        let lock = hub.lock(package, reporter)?;
        // Asked again under the lock, as another process may have done the work meanwhile.
        let (small, originals) = to_fetch(package, &folder);
        hub.fetch(package, &small, 0, &lock, reporter)?;
        if !originals.is_empty() {
            discard_conversions(&folder);
            convert_download((hub, package, &originals), &weights, &lock, reporter)?;
            files_in(&folder, "part").iter().for_each(|leftover| discard(leftover));
        }
    }
    Ok(Installed::Converted { architecture: Architecture::read(&folder)?, folder, weights })
}

fn gguf_in(folder: &Path) -> Option<PathBuf> {
    files_in(folder, "gguf").pop()
}

/// The file that was first fetched for a name stays, whatever the hub gets later.
fn install_gguf(name: &GgufName, hub: &Hub, reporter: &Reporter) -> Result<PathBuf, ModelError> {
    let folder = hub.gguf_folder(name);
    if let Some(path) = gguf_in(&folder) {
        return Ok(path);
    }
    let lock = FolderLock::take(&folder, || reporter.report(Progress::Preparing))?;
    gguf_in(&folder).map_or_else(|| hub.fetch_gguf(name, &lock, reporter), Ok)
}

/// Changes when the file does.
fn stamp(path: &Path) -> String {
    let (bytes, modified) = fs::metadata(path).map_or((0, None), |it| (it.len(), it.modified().ok()));
    format!("{:?} {bytes} {modified:?}\n", path.file_name())
}

/// The user's folder is only read. Its conversion is kept in the cache, and redone when the weights change.
fn install_folder(folder: &Path, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
    let sources = originals(folder)?;
    let architecture = Architecture::read(folder)?;
    let bytes = sources.iter().filter_map(|source| fs::metadata(source).ok()).map(|it| it.len()).sum();
    let stamp: String = sources.iter().map(|source| stamp(source)).collect();
    let place = folder.canonicalize().map_err(|error| ModelError::file(folder, error))?;
    let cache = hub.root().join(format!("local-{}", short_hash(&place.to_string_lossy())));
    let weights = cache.join(format!("{}-{CONVERTED}", short_hash(&stamp)));
    if !weights.is_file() {
        reporter.report(Progress::Preparing);
        let lock = FolderLock::take(&cache, || ())?;
        if !weights.is_file() {
            discard_conversions(&cache);
            lock.require_space(&place.to_string_lossy(), converted_size(bytes))?;
            convert(&sources, &architecture, &weights)?;
        }
    }
    Ok(Installed::Converted { folder: folder.into(), weights, architecture })
}

fn originals(folder: &Path) -> Result<Vec<PathBuf>, ModelError> {
    let sources = files_in(folder, ORIGINAL);
    let lack = match [CONFIG, TOKENIZER].into_iter().find(|name| !folder.join(name).is_file()) {
        _ if !folder.is_dir() => "is neither a file nor a folder".to_owned(),
        Some(name) => format!("has no `{name}`"),
        None if sources.is_empty() => "has no `.safetensors` file".to_owned(),
        None => return Ok(sources),
    };
    let cure = format!("name a GGUF file, or a folder with a model's `{CONFIG}`, `{TOKENIZER}` and `model.{ORIGINAL}`");
    Err(ModelError::Setting { key: "path", problem: format!("is `{}`, which {lack}: {cure}", folder.display()) })
}

fn short_hash(text: &str) -> String {
    format!("{:.12}", hash(text))
}

/// Those of other weights, or made by another version of Sayso.
fn discard_conversions(folder: &Path) {
    ["weights", "gguf"]
        .iter()
        .flat_map(|extension| files_in(folder, extension))
        .for_each(|outdated| discard(&outdated));
}
