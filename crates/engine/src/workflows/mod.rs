//! The workflow files in the home. They are looked at on every use, so an edit needs no restart.

mod copies;
pub(crate) mod versions;

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use sayso_policy::principal::Principal;
use sayso_workflow::Workflow;
use sayso_workflow::diagnostic::Diagnostics;
use sayso_workflow::tool::Catalog;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Batch, Cluster, Error, Service, Settings, Storage, Version};

/// Stands for the path of a workflow that is no file.
const IN_THE_STORE: &str = "a workflow in the shared store";

/// A workflow file, and whether it can be run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowFile {
    pub name: String,
    pub path: PathBuf,
    pub description: Option<String>,
    pub inputs: Map<String, Value>,
    /// What the checker found, a `file:line:column` line for each.
    pub error: Option<String>,
}

pub(crate) struct Library {
    folder: PathBuf,
    snapshot: Mutex<Arc<Snapshot>>,
}

/// The folder as it was at one moment.
#[derive(Default)]
pub(crate) struct Snapshot {
    stamps: Vec<Stamp>,
    /// The workflows in a shared store, by name. A file of the same name hides one.
    saved: BTreeMap<String, String>,
    sources: BTreeMap<String, (PathBuf, Result<String, String>)>,
    /// Each with the catalog that it was checked against.
    checked: Mutex<HashMap<String, (Arc<Catalog>, Version)>>,
}

type Stamp = (PathBuf, Option<(SystemTime, u64)>);

impl Library {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, snapshot: Mutex::default() }
    }

    pub fn put_beside_the_files(&self, saved: BTreeMap<String, String>) {
        let mut snapshot = self.snapshot.lock();
        *snapshot = Arc::new(Snapshot::read(snapshot.stamps.clone(), saved));
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        let paths = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let stamp = |path: PathBuf| {
            let stamp = path.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len())));
            (path, stamp)
        };
        let mut stamps: Vec<_> = paths.filter(|path| is_workflow_file(path)).map(stamp).collect();
        stamps.sort();
        let mut snapshot = self.snapshot.lock();
        if snapshot.stamps != stamps {
            *snapshot = Arc::new(Snapshot::read(stamps, snapshot.saved.clone()));
        }
        Arc::clone(&snapshot)
    }
}

fn is_workflow_file(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Snapshot {
    fn read(stamps: Vec<Stamp>, saved: BTreeMap<String, String>) -> Self {
        let mut sources = BTreeMap::<String, (PathBuf, _)>::new();
        for (path, _) in &stamps {
            let bytes = std::fs::read(path).map_err(|error| error.to_string());
            let text = bytes.and_then(|bytes| sayso_text::decode(&bytes).map_err(|error| error.to_string()));
            let mut text = text.map_err(|error| format!("{}: {error}", path.display()));
            let name = text.as_deref().ok().and_then(sayso_workflow::name_of).unwrap_or_else(|| stem(path));
            if let Some((other, _)) = sources.get(&name) {
                text = Err(format!("{} and {} are both called `{name}`; rename one", other.display(), path.display()));
            }
            sources.insert(name, (path.clone(), text));
        }
        for (name, text) in &saved {
            sources.entry(name.clone()).or_insert_with(|| (IN_THE_STORE.into(), Ok(text.clone())));
        }
        Self { stamps, saved, sources, checked: Mutex::default() }
    }

    /// The name of each workflow that is a file, with its text if that can be read.
    pub fn files(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let files = self.sources.iter().filter(|(_, (path, _))| path != Path::new(IN_THE_STORE));
        files.map(|(name, (_, text))| (name.as_str(), text.as_deref().ok()))
    }

    fn with_env<T>(&self, catalog: &Catalog, check: impl FnOnce(&sayso_workflow::Env<'_>) -> T) -> T {
        check(&sayso_workflow::Env { catalog, workflows: &|name| self.sources.get(name)?.1.clone().ok() })
    }

    fn version(&self, name: &str, catalog: Arc<Catalog>) -> Result<Version, Error> {
        if let Some((_, version)) = self.checked.lock().get(name).filter(|(seen, _)| Arc::ptr_eq(seen, &catalog)) {
            return Ok(version.clone());
        }
        let found = self.sources.get(name).or_else(|| self.sources.values().find(|(path, _)| stem(path) == name));
        let (path, source) = found.ok_or_else(|| self.missing(name))?;
        let source = source.as_ref().map_err(|error| Error::Invalid(error.clone()))?;
        let checked = self.with_env(&catalog, |env| sayso_workflow::check(source, env));
        let version = Version::new(checked.map_err(|found| Error::Invalid(found.render(&path.to_string_lossy())))?)?;
        self.checked.lock().insert(name.into(), (catalog, version.clone()));
        Ok(version)
    }

    fn missing(&self, name: &str) -> Error {
        let known: Vec<_> = self.sources.keys().take(20).map(String::as_str).collect();
        let cure = match known.as_slice() {
            [] => "there are none in the home's `workflows` folder".into(),
            known => format!("there are: {}", known.join(", ")),
        };
        Error::NotFound(format!("there is no workflow called `{name}`; {cure}"))
    }
}

/// Reads, checks and saves workflows.
pub type Workflows = Service<WorkflowsParts>;

pub struct WorkflowsParts {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) cluster: Cluster,
    pub(crate) library: Arc<Library>,
    pub(crate) versions: Arc<versions::Versions>,
}

impl Workflows {
    /// The workflow with this name, or else this file name, as its file is now.
    pub async fn get(&self, name: &str) -> Result<Version, Error> {
        self.cluster.consult().await?;
        // A workflow that is missing or broken here may be sound on the replicas that this one differs from.
        self.checked_file(&self.library.snapshot(), name)
            .await
            .map_err(|error| self.storage.in_step().err().unwrap_or(error))
    }

    pub(crate) async fn checked_file(&self, snapshot: &Snapshot, name: &str) -> Result<Version, Error> {
        match snapshot.version(name, self.settings.catalog_now()) {
            Err(Error::Invalid(_)) => snapshot.version(name, self.settings.catalog().await),
            found => found,
        }
    }

    /// The text of a workflow's file, whether or not it passes the checker.
    pub fn source(&self, by: &Principal, name: &str) -> Result<String, Error> {
        Error::unless_person(by, "read a workflow's file")?;
        let snapshot = self.library.snapshot();
        snapshot.sources.get(name).ok_or_else(|| snapshot.missing(name))?.1.clone().map_err(Error::Invalid)
    }

    pub fn names(&self) -> Vec<String> {
        self.library.snapshot().sources.keys().cloned().collect()
    }

    /// With the store out of reach, those that are saved in it are as they were last read.
    pub(crate) async fn as_they_are(&self) -> Arc<Snapshot> {
        let _ = self.cluster.consult().await;
        self.library.snapshot()
    }

    pub async fn list(&self) -> Vec<WorkflowFile> {
        let (snapshot, mut files) = (self.as_they_are().await, Vec::new());
        for (name, (path, _)) in &snapshot.sources {
            let (description, inputs, error) = match self.checked_file(&snapshot, name).await {
                Ok(it) => (it.workflow.description.clone(), it.workflow.inputs.clone(), None),
                Err(error) => (None, Map::new(), Some(error.to_string())),
            };
            files.push(WorkflowFile { name: name.clone(), path: path.clone(), description, inputs, error });
        }
        files
    }

    /// Checks a workflow's text against this home's tools and workflows. Servers are started only if it needs them.
    pub async fn check(&self, source: &str) -> Result<Workflow, Diagnostics> {
        let snapshot = self.library.snapshot();
        match snapshot.with_env(&self.settings.catalog_now(), |env| sayso_workflow::check(source, env)) {
            Err(_) => snapshot.with_env(&*self.settings.catalog().await, |env| sayso_workflow::check(source, env)),
            checked => checked,
        }
    }

    /// Like `Workflows::check`, for a workflow that was built as JSON.
    pub async fn check_value(&self, document: &Value) -> Result<Workflow, Diagnostics> {
        let snapshot = self.library.snapshot();
        match snapshot.with_env(&self.settings.catalog_now(), |env| sayso_workflow::check_value(document, env)) {
            Err(_) => {
                snapshot.with_env(&*self.settings.catalog().await, |env| sayso_workflow::check_value(document, env))
            }
            checked => checked,
        }
    }

    /// Checks `source`, and writes it to the home under `name`. Without `replace`, a name in use is a conflict.
    pub async fn save(&self, by: &Principal, name: &str, source: &str, replace: bool) -> Result<PathBuf, Error> {
        Error::unless_person(by, "save a workflow")?;
        sayso_workflow::valid_name(name).map_err(Error::Invalid)?;
        self.cluster.consult().await?;
        let checked =
            self.check(source).await.map_err(|found| Error::Invalid(found.render(&format!("{name}.yaml"))))?;
        if checked.name != name {
            return Err(Error::Invalid(format!("the workflow calls itself `{}`, not `{name}`", checked.name)));
        }
        let mut batch = Batch::default();
        batch.audit(&by.name, "workflow_saved", None, &json!({ "name": name, "source": source }));
        if let Some(replica) = self.cluster.replica() {
            return replica.save_workflow(batch, &by.name, (name, source), replace).await.map(|()| IN_THE_STORE.into());
        }
        let own = self.library.snapshot().sources.get(name).map(|(path, _)| path.clone());
        let (replaces, path) = (own.is_some(), own.unwrap_or_else(|| self.library.folder.join(format!("{name}.yaml"))));
        if path.exists() && !(replace && replaces) {
            return Err(Error::Conflict(format!("{} already exists; choose another name", path.display())));
        }
        let is_crlf = std::fs::read(&path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
        let source = if is_crlf { sayso_text::normalise(source).replace('\n', "\r\n") } else { source.into() };
        let write = || {
            std::fs::create_dir_all(&self.library.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.library.folder)?;
            file.write_all(source.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path).map_err(|failed| failed.error)
        };
        write().map_err(|error| Error::Unavailable(format!("{} cannot be written: {error}", path.display())))?;
        self.storage.commit(batch).await?;
        Ok(path)
    }
}
