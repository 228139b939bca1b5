//! Finds the tools that fit a request, by its words (BM25) and by its meaning (embeddings).

mod document;
pub mod eval;
mod index;
mod lexical;
mod mcp;
mod query;
mod semantic;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use sayso_models::{ModelError, Models};
use sayso_workflow::tool::{Catalog, Tool};

use self::index::{Index, Wait};
pub use self::mcp::catalog_from_mcp;
use self::query::Query;
pub(crate) use self::query::said;

const KEPT_INDEXES: usize = 4;
/// The most that a point of BM25 is worth beside the cosine.
const LEXICAL_WEIGHT: f32 = 0.35;

/// Clones share their indexes.
#[derive(Clone)]
pub struct ToolSearch {
    models: Arc<Models>,
    /// The most recently used comes first.
    indexes: Arc<Mutex<VecDeque<Arc<Index>>>>,
    is_in_background: Arc<AtomicBool>,
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// Best first. A search by words alone leaves out the tools that share no word with the request.
    pub hits: Vec<Hit>,
    /// Why the search went by words alone, if it did.
    pub notice: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub tool: Arc<Tool>,
    /// Orders the hits of one ranking.
    pub score: f32,
    /// How well the words match, from 0 to 1, on one scale for all requests: one telling word in a tool's name gives
    /// about 0.4, and two give about 0.65.
    pub lexical: f32,
    /// The cosine between the request and the tool.
    pub semantic: Option<f32>,
}

impl ToolSearch {
    pub fn new(models: Arc<Models>) -> Self {
        Self { models, indexes: Arc::default(), is_in_background: Arc::default() }
    }

    /// From now on, searches go by words while many new tools are embedded. This is for a server: a process that ends
    /// after one turn would never get to search by meaning.
    pub fn embed_in_background(&self) {
        self.is_in_background.store(true, Ordering::Relaxed);
    }

    /// The `limit` tools that fit `query` best. It never waits for a download.
    pub async fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Ranking {
        let query = Query::new(query);
        if query.text.is_empty() || catalog.tools().next().is_none() {
            return Ranking::default();
        }
        let index = self.index(catalog);
        let words = index.lexical.scores(&query);
        // Words count for more as the best match grows, so that a request which shares only a stray word with the
        // catalog is decided by its meaning.
        let best = words.iter().copied().fold(0.0, f32::max);
        let weight = LEXICAL_WEIGHT * best / (best + 1.0);
        let wait = if self.is_in_background.load(Ordering::Relaxed) { Wait::Loading } else { Wait::Embedding };
        let cosines = async { index.semantic(&self.models, wait).await?.cosines(query.text).await }.await;

        let hit = |(place, (tool, words)): (usize, (&Arc<Tool>, f32))| {
            let semantic = cosines.as_ref().ok().and_then(|cosines| cosines.get(place).copied());
            let score = weight * words + semantic.unwrap_or_default();
            let lexical = 1.0 - (-0.8 * words).exp();
            (words > 0.0 || semantic.is_some()).then(|| Hit { tool: tool.clone(), score, lexical, semantic })
        };
        let mut hits: Vec<Hit> = index.tools.iter().zip(words).enumerate().filter_map(hit).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(limit);
        Ranking { hits, notice: cosines.err().as_ref().map(notice) }
    }

    /// Waits up to `wait` for the embedder, then embeds the catalog, however long that takes. Returns the notice that
    /// searches will carry if there is no embedder. Its download goes on after the wait.
    pub async fn warm(&self, catalog: &Arc<Catalog>, wait: Duration) -> Option<String> {
        let index = self.index(catalog);
        let error = match self.models.embedder(wait).await {
            Err(error @ ModelError::NotYet { .. }) => Some(error),
            // After a failure too, so that the index has the reason before the next search.
            _ => index.semantic(&self.models, Wait::Download).await.err(),
        };
        error.as_ref().map(notice)
    }

    fn index(&self, catalog: &Catalog) -> Arc<Index> {
        let mut indexes = self.indexes.lock();
        let known = indexes.iter().position(|index| index.is_of(catalog)).and_then(|place| indexes.remove(place));
        let index = known.unwrap_or_else(|| Arc::new(Index::new(&self.models, catalog)));
        indexes.push_front(index.clone());
        indexes.truncate(KEPT_INDEXES);
        index
    }
}

fn notice(error: &ModelError) -> String {
    format!("Tools were matched by their words alone, because {error}.")
}
