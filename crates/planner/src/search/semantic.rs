//! The tools' embeddings, which are kept on disk by the hash of each definition.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use sayso_models::{Embedder, ModelError};
use sayso_workflow::digest;
use sayso_workflow::tool::Tool;

use super::document;

/// Tools embedded in one blocking call. It bounds how long the process takes to stop.
const BATCH: usize = 16;
/// Each cached file ends with a hash of its vector, so that a torn or damaged one is made again.
const CHECK_BYTES: usize = 64;
/// Each round of the loop searches for the same request and clauses again.
const KEPT_QUERIES: usize = 64;

pub(super) struct Semantic {
    embedder: Arc<dyn Embedder>,
    /// For each tool, the direction of the sum of its passages' vectors.
    vectors: Vec<Vec<f32>>,
    /// The latest texts that were searched for, newest first, each with its cosines.
    queries: Mutex<VecDeque<(String, Vec<f32>)>>,
}

impl Semantic {
    pub async fn new(embedder: Arc<dyn Embedder>, tools: &[Arc<Tool>], cache: &Path) -> Result<Self, ModelError> {
        let folder = folder(embedder.as_ref(), cache);
        let mut vectors = Vec::with_capacity(tools.len());
        for batch in tools.chunks(BATCH) {
            let (embedder, batch, folder) = (embedder.clone(), batch.to_vec(), folder.clone());
            let each = move || batch.iter().map(|tool| load_or_embed(embedder.as_ref(), tool, &folder)).collect();
            vectors.extend(blocking::<Vec<_>>(each).await?);
        }
        Ok(Self { embedder, vectors, queries: Mutex::default() })
    }

    /// How many of `tools` have no vector on disk.
    pub fn unseen(embedder: &dyn Embedder, tools: &[Arc<Tool>], cache: &Path) -> usize {
        let folder = folder(embedder, cache);
        tools.iter().filter(|tool| !folder.join(tool.hash()).exists()).count()
    }

    /// The cosine between `text` and each tool.
    pub async fn cosines(self: Arc<Self>, text: String) -> Result<Vec<f32>, ModelError> {
        let known = self.queries.lock().iter().find(|(known, _)| *known == text).map(|(_, cosines)| cosines.clone());
        if let Some(cosines) = known {
            return Ok(cosines);
        }
        blocking(move || {
            let query = embed(self.embedder.as_ref(), &text)?;
            let cosines: Vec<_> = self.vectors.iter().map(|tool| dot(tool, &query)).collect();
            let mut queries = self.queries.lock();
            queries.push_front((text, cosines.clone()));
            queries.truncate(KEPT_QUERIES);
            Ok(cosines)
        })
        .await
    }
}

fn folder(embedder: &dyn Embedder, cache: &Path) -> PathBuf {
    let version = digest::of_bytes(format!("{} {}", embedder.id(), document::RECIPE).as_bytes());
    cache.join("tool-vectors").join(&version[..16])
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ModelError> + Send + 'static,
) -> Result<T, ModelError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ModelError::failed("the embedder", error))?
}

fn embed(embedder: &dyn Embedder, text: &str) -> Result<Vec<f32>, ModelError> {
    embedder.embed(&[text])?.pop().ok_or_else(|| ModelError::failed("the embedder", "it gave no vector"))
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn load_or_embed(embedder: &dyn Embedder, tool: &Tool, folder: &Path) -> Result<Vec<f32>, ModelError> {
    let path = folder.join(tool.hash());
    if let Some(vector) = load(&path) {
        return Ok(vector);
    }
    // One at a time, because a batch would pad the short passage to the length of the long one.
    let mut sum: Vec<f32> = Vec::new();
    for passage in document::passages(tool) {
        let vector = embed(embedder, &passage)?;
        sum.resize(vector.len(), 0.0);
        sum.iter_mut().zip(vector).for_each(|(sum, part)| *sum += part);
    }
    let length = dot(&sum, &sum).sqrt().max(f32::EPSILON);
    let vector: Vec<f32> = sum.iter().map(|part| part / length).collect();
    if let Err(error) = save(folder, &path, &vector) {
        tracing::debug!(%error, path = %path.display(), "a tool's embedding was not cached");
    }
    Ok(vector)
}

fn load(path: &Path) -> Option<Vec<f32>> {
    let file = fs::read(path).ok()?;
    let (bytes, check) = file.split_last_chunk::<CHECK_BYTES>()?;
    (digest::of_bytes(bytes).as_bytes() == check)
        .then(|| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}

fn save(folder: &Path, path: &Path, vector: &[f32]) -> io::Result<()> {
    let mut file: Vec<u8> = vector.iter().flat_map(|number| number.to_le_bytes()).collect();
    file.extend(digest::of_bytes(&file).into_bytes());
    fs::create_dir_all(folder)?;
    fs::write(path, file)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Embedder for Counting {
        fn id(&self) -> &str {
            "counting"
        }

        fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Ok(texts.iter().map(|text| if *text == "bees" { vec![1.0, 0.0] } else { vec![0.0, 1.0] }).collect())
        }
    }

    #[tokio::test]
    async fn a_request_is_embedded_once() {
        let embedder = Arc::new(Counting::default());
        let vectors = vec![vec![1.0, 0.0]];
        let semantic = Arc::new(Semantic { embedder: embedder.clone(), vectors, queries: Mutex::default() });
        for (text, cosine) in [("bees", 1.0), ("goats", 0.0), ("bees", 1.0), ("goats", 0.0)] {
            assert_eq!(semantic.clone().cosines(text.into()).await.unwrap(), [cosine]);
        }
        assert_eq!(embedder.0.load(Ordering::Relaxed), 2);
    }
}
