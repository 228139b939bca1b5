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

/// How long searches wait for the embeddings, counted from when work on them began: enough to load the model, and
/// not to download it.
const TIMEOUT: Duration = Duration::from_secs(3);
const DOWNLOAD_WAIT: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(300);

type Outcome = Result<Arc<Semantic>, ModelError>;

pub(super) struct Index {
    pub tools: Vec<Arc<Tool>>,
    pub lexical: Lexical,
    attempt: Mutex<Attempt>,
}

/// One try at embedding the catalog.
struct Attempt {
    began: Instant,
    outcome: watch::Receiver<Option<Outcome>>,
    task: AbortHandle,
}

impl Attempt {
    fn start(models: &Arc<Models>, tools: &[Arc<Tool>]) -> Self {
        let (sender, outcome) = watch::channel(None);
        let (models, tools) = (models.clone(), tools.to_vec());
        let task = tokio::spawn(async move {
            let made = async { Semantic::new(models.embedder(DOWNLOAD_WAIT).await?, &tools, models.cache_dir()).await };
            sender.send_replace(Some(made.await.map(Arc::new)));
        });
        Self { began: Instant::now(), outcome, task: task.abort_handle() }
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

    /// The embeddings, if they are ready within `wait`, or within what is left of [`TIMEOUT`].
    pub async fn semantic(&self, models: &Arc<Models>, wait: Duration) -> Outcome {
        let (mut outcome, wait) = {
            let mut attempt = self.attempt.lock();
            let wait = wait.max(TIMEOUT.saturating_sub(attempt.began.elapsed()));
            if attempt.began.elapsed() > RETRY_AFTER && matches!(*attempt.outcome.borrow(), Some(Err(_))) {
                *attempt = Attempt::start(models, &self.tools);
            }
            (attempt.outcome.clone(), wait)
        };
        let ready = timeout(wait, outcome.wait_for(Option::is_some)).await;
        let ready = ready.ok().and_then(|seen| seen.ok()?.clone());
        ready.unwrap_or_else(|| Err(ModelError::NotYet { name: "the search model".into() }))
    }
}
