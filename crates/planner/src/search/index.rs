//! One catalog, made ready for search. Its embeddings are made in the background.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_models::{ModelError, Models};
use sayso_workflow::tool::{Catalog, Tool};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};

use super::lexical::Lexical;
use super::semantic::Semantic;

/// Searches wait no longer for the embeddings, counted from when work on them began.
const TIMEOUT: Duration = Duration::from_secs(20);
/// So many new tools are embedded in about a second. The built-in ones are fewer.
const FEW_TOOLS: usize = 50;
const DOWNLOAD_WAIT: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(300);

type Outcome = Result<Arc<Semantic>, ModelError>;

/// How much of the work on the embeddings a search waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    /// Loading the model from disk, and embedding a few tools.
    Loading,
    /// Also embedding many.
    Embedding,
    /// Also downloading the model, with no time limit.
    Download,
}

enum State {
    /// With the wait that it takes to see the end.
    Working(Wait),
    Done(Outcome),
}

pub(super) struct Index {
    pub tools: Vec<Arc<Tool>>,
    pub lexical: Lexical,
    attempt: Mutex<Attempt>,
}

/// One try at embedding the catalog.
struct Attempt {
    began: Instant,
    state: watch::Receiver<State>,
    task: AbortHandle,
}

impl Attempt {
    fn start(models: &Arc<Models>, tools: &[Arc<Tool>]) -> Self {
        let first = if models.lacks_embedder() { Wait::Download } else { Wait::Loading };
        let (sender, state) = watch::channel(State::Working(first));
        let (models, tools) = (models.clone(), tools.to_vec());
        let task = tokio::spawn(async move {
            let made = async {
                let embedder = models.embedder(DOWNLOAD_WAIT).await?;
                let is_quick = Semantic::unseen(embedder.as_ref(), &tools, models.cache_dir()) <= FEW_TOOLS;
                sender.send_replace(State::Working(if is_quick { Wait::Loading } else { Wait::Embedding }));
                Semantic::new(embedder, &tools, models.cache_dir()).await
            };
            let outcome = made.await.map(Arc::new);
            sender.send_replace(State::Done(outcome));
        });
        Self { began: Instant::now(), state, task: task.abort_handle() }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Index {
    pub fn new(models: &Arc<Models>, catalog: &Catalog) -> Self {
        let tools: Vec<_> = catalog.tools().cloned().collect();
        let attempt = Mutex::new(Attempt::start(models, &tools));
        Self { lexical: Lexical::new(&tools), tools, attempt }
    }

    pub fn is_of(&self, catalog: &Catalog) -> bool {
        let same = |a: &Arc<Tool>, b: &Arc<Tool>| Arc::ptr_eq(a, b) || (a.impact == b.impact && a.hash() == b.hash());
        let mut theirs = catalog.tools();
        self.tools.iter().all(|ours| theirs.next().is_some_and(|tool| same(ours, tool))) && theirs.next().is_none()
    }

    /// The embeddings, if `wait` is enough for them.
    pub async fn semantic(&self, models: &Arc<Models>, wait: Wait) -> Outcome {
        let (mut state, left) = {
            let mut attempt = self.attempt.lock();
            let left = TIMEOUT.saturating_sub(attempt.began.elapsed());
            if attempt.began.elapsed() > RETRY_AFTER && matches!(*attempt.state.borrow(), State::Done(Err(_))) {
                *attempt = Attempt::start(models, &self.tools);
            }
            (attempt.state.clone(), if wait == Wait::Download { Duration::MAX } else { left })
        };
        let is_settled = |state: &State| !matches!(state, State::Working(needed) if *needed <= wait);
        let _ = timeout(left, state.wait_for(is_settled)).await;
        match &*state.borrow() {
            State::Done(outcome) => outcome.clone(),
            State::Working(_) => Err(ModelError::NotYet { name: "the search model".into() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_search_waits_once_and_only_for_the_work_that_it_may() {
        for (work, wait, waited) in [
            (Wait::Download, Wait::Loading, Duration::ZERO),
            (Wait::Download, Wait::Embedding, Duration::ZERO),
            (Wait::Embedding, Wait::Loading, Duration::ZERO),
            (Wait::Embedding, Wait::Embedding, TIMEOUT),
            (Wait::Loading, Wait::Loading, TIMEOUT),
        ] {
            let (_sender, state) = watch::channel(State::Working(work));
            let began = Instant::now();
            let attempt = Mutex::new(Attempt { began, state, task: tokio::spawn(async {}).abort_handle() });
            let index = Index { tools: Vec::new(), lexical: Lexical::new(&[]), attempt };
            for _ in 0..3 {
                assert!(matches!(index.semantic(&Models::none(), wait).await, Err(ModelError::NotYet { .. })));
            }
            assert_eq!(began.elapsed().as_secs(), waited.as_secs());
        }
    }
}
