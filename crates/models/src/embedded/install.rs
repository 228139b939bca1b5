//! Where a language model's weights come from, and getting them into the cache in converted form.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_core::config::ModelConfig;

use super::architecture::Architecture;
use super::convert::{convert, converted_size};
use super::{files_in, hash};
use crate::hub::{FolderLock, Hub, LANGUAGE_MODELS, Package, PinnedFile, SMOLLM3_3B};
use crate::{Download, ModelError, Progress, Reporter};

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
const ORIGINAL: &str = "safetensors";
/// The number changes with the conversion, so that an old file is never misread.
const CONVERTED: &str = "quantised-2.weights";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Hub(Package),
    Folder(PathBuf),
}

pub(super) struct Installed {
    /// Holds the configuration and the tokenizer.
    pub folder: PathBuf,
    pub weights: PathBuf,
    pub architecture: Architecture,
}

impl Installed {
    /// The same wherever the cache is, and different for models that would answer differently.
    pub fn identity(&self) -> String {
        format!("{:?}", (self.folder.file_name(), self.weights.file_name(), &self.architecture))
    }
}

impl Source {
    pub fn new(config: &ModelConfig) -> Result<Self, ModelError> {
        let name = match (&config.path, &config.name) {
            (Some(path), _) => return Ok(Self::Folder(path.clone())),
            (None, None) => return Ok(Self::Hub(SMOLLM3_3B)),
            (None, Some(name)) => name,
        };
        let is_named = |known: &Package| [known.repo, known.name()].iter().any(|it| it.eq_ignore_ascii_case(name));
        LANGUAGE_MODELS.into_iter().find(is_named).map(Self::Hub).ok_or_else(|| {
            let known = LANGUAGE_MODELS.map(|known| format!("`{}`", known.repo)).join(" or ");
            let problem =
                format!("is `{name}`, which is not an embedded model: use {known}, or set `path` to a folder");
            ModelError::Setting { key: "name", problem }
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Hub(package) => package.name().into(),
            Self::Folder(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }

    pub fn pending_download(&self, hub: &Hub) -> Option<Download> {
        let Self::Hub(package) = self else { return None };
        hub.may_download(package).ok()?;
        let bytes = to_fetch(package, hub).iter().map(|file| file.bytes).sum();
        (bytes > 0).then(|| Download { name: self.name(), bytes })
    }

    pub fn check(&self, hub: &Hub) -> Result<(), ModelError> {
        match self {
            Self::Hub(package) if to_fetch(package, hub).is_empty() => Ok(()),
            Self::Hub(package) => hub.may_download(package),
            Self::Folder(folder) => originals(folder).map(drop),
        }
    }

    /// Blocks for as long as the download and the conversion take.
    pub fn install(&self, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
        match self {
            Self::Hub(package) => install_package(package, hub, reporter),
            Self::Folder(folder) => install_folder(folder, hub, reporter),
        }
    }
}

/// The original weights are wanted only until they are converted.
fn wanted(package: &Package, hub: &Hub) -> Vec<PinnedFile> {
    let is_converted = hub.folder(package).join(CONVERTED).is_file();
    package.files.iter().filter(|file| !is_converted || !file.name.ends_with(ORIGINAL)).copied().collect()
}

fn to_fetch(package: &Package, hub: &Hub) -> Vec<PinnedFile> {
    hub.missing(package, &wanted(package, hub))
}

fn install_package(package: &Package, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
    let folder = hub.folder(package);
    let weights = folder.join(CONVERTED);
    let originals = package.files.iter().filter(|file| file.name.ends_with(ORIGINAL));
    let originals: Vec<_> = originals.map(|file| folder.join(file.name)).collect();
    if !weights.is_file() || !to_fetch(package, hub).is_empty() {
        let lock = hub.lock(package, reporter)?;
        // Asked again under the lock, as another process may have done the work meanwhile.
        let wanted = wanted(package, hub);
        let spare = converted_size(wanted.iter().map(|file| file.bytes).sum());
        hub.fetch(package, &wanted, spare, &lock, reporter)?;
        if !weights.is_file() {
            reporter.report(Progress::Preparing);
            discard_conversions(&folder);
            convert(&originals, &Architecture::read(&folder)?, &weights)?;
        }
    }
    originals.iter().for_each(|original| discard(original));
    Ok(Installed { architecture: Architecture::read(&folder)?, folder, weights })
}

/// The user's folder is only read. Its conversion is kept in the cache, and redone when the weights change.
fn install_folder(folder: &Path, hub: &Hub, reporter: &Reporter) -> Result<Installed, ModelError> {
    let sources = originals(folder)?;
    let architecture = Architecture::read(folder)?;
    let (mut bytes, mut stamp) = (0, String::new());
    for source in &sources {
        let metadata = fs::metadata(source).map_err(|error| ModelError::file(source, error))?;
        bytes += metadata.len();
        stamp += &format!("{:?} {} {:?}\n", source.file_name(), metadata.len(), metadata.modified().ok());
    }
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
    Ok(Installed { folder: folder.into(), weights, architecture })
}

fn originals(folder: &Path) -> Result<Vec<PathBuf>, ModelError> {
    let sources = files_in(folder, ORIGINAL);
    let lack = match [CONFIG, TOKENIZER].into_iter().find(|name| !folder.join(name).is_file()) {
        _ if !folder.is_dir() => "is not a folder".to_owned(),
        Some(name) => format!("has no `{name}`"),
        None if sources.is_empty() => "has no `.safetensors` file".to_owned(),
        None => return Ok(sources),
    };
    let cure = format!("name a folder with a model's `{CONFIG}`, `{TOKENIZER}` and `model.{ORIGINAL}`");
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

/// A file left behind costs only space.
fn discard(path: &Path) {
    if let Some(error) = fs::remove_file(path).err().filter(|_| path.exists()) {
        tracing::warn!("cannot delete `{}`, which is no longer needed: {error}", path.display());
    }
}
