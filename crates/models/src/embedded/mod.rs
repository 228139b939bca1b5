//! The models that run inside Sayso, on the CPU.

mod architecture;
mod calls;
mod chat_template;
mod convert;
mod decode;
mod gguf;
mod grammar;
mod install;
mod language;
mod lazy;
mod minilm;
mod network;
mod prompt;
mod reader;
mod reply_cache;
pub(crate) mod safetensors;
mod tagger;
mod vocabulary;
mod warm;
pub(crate) mod whisper;
mod worker;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use install::Source;
use language::EmbeddedModel;
use lazy::Lazy;
use parking_lot::Mutex;
use reply_cache::ReplyCache;
use sayso_config::ModelConfig;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
pub(crate) use whisper::transcribe;
use worker::Worker;

use crate::hub::{Hub, MINILM, XLM_ROBERTA};
use crate::{Embedder, Environment, LanguageModel, ModelError, ProgressBoard, Tagger};

pub(crate) struct Embedded {
    hub: Hub,
    board: ProgressBoard,
    minilm: Lazy<Arc<dyn Embedder>>,
    tagger: Lazy<Arc<dyn Tagger>>,
    replies: ReplyCache,
    /// Roles that name the same weights share one copy of them.
    workers: Mutex<Vec<Arc<Worker>>>,
}

impl Embedded {
    pub fn new(environment: &Environment, board: &ProgressBoard) -> Self {
        Self {
            hub: Hub::new(environment),
            board: board.clone(),
            minilm: Lazy::new(MINILM, minilm::load),
            tagger: Lazy::new(XLM_ROBERTA, tagger::load),
            replies: ReplyCache::new(environment),
            workers: Mutex::default(),
        }
    }

    pub fn language_model(&self, config: &ModelConfig) -> Result<Arc<dyn LanguageModel>, ModelError> {
        let source = Source::new(config)?;
        let mut workers = self.workers.lock();
        let worker = workers.iter().find(|worker| worker.source == source).cloned().unwrap_or_else(|| {
            let worker = Arc::new(Worker::new(source, self.hub.clone(), self.board.clone(), self.replies.clone()));
            workers.push(worker.clone());
            worker
        });
        Ok(Arc::new(EmbeddedModel { worker, timeout: config.timeout }))
    }

    pub async fn embedder(&self, wait: Duration) -> Result<Arc<dyn Embedder>, ModelError> {
        self.minilm.get(&self.hub, &self.board, wait).await
    }

    pub async fn tagger(&self, wait: Duration) -> Result<Arc<dyn Tagger>, ModelError> {
        self.tagger.get(&self.hub, &self.board, wait).await
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.workers.lock().iter().for_each(|worker| worker.close());
    }
}

fn read(path: &Path) -> Result<Vec<u8>, ModelError> {
    std::fs::read(path).map_err(|error| ModelError::file(path, error))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    serde_json::from_slice(&read(path)?).map_err(|error| ModelError::file(path, error))
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The files in `folder` with this extension, in order.
fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    paths
}

/// A file left behind costs only space.
fn discard(path: &Path) {
    if let Some(error) = std::fs::remove_file(path).err().filter(|_| path.exists()) {
        tracing::warn!("cannot delete `{}`, which is no longer needed: {error}", path.display());
    }
}

/// A plain thread, because the async runtime waits for its own blocking tasks before the process can exit.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), ModelError> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    thread.map(drop).map_err(|error| ModelError::failed(name, error))
}

/// A model's thread ended without an answer, which takes a panic in a library.
fn crashed(name: &str) -> ModelError {
    ModelError::failed(name, "it stopped unexpectedly; if that happens again, its files may be damaged")
}

/// The cores that this process may use, if the embedded models would start more threads than that.
///
/// They count the machine's cores, whatever a container allows, and their threads spin while they wait for each other.
pub fn thread_limit() -> Option<usize> {
    let allowed = std::thread::available_parallelism().ok()?.get();
    (allowed < candle_core::utils::get_num_threads()).then_some(allowed)
}
