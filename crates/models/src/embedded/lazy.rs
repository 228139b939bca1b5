//! A small model that is fetched and loaded in the background on first need, and then stays.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{crashed, spawn};
use crate::hub::{Hub, Package};
use crate::{ModelError, ProgressBoard};

/// For this long after a failure, callers get the same error at once.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
struct Outcome<T> {
    result: Result<T, ModelError>,
    at: Instant,
}

type Attempt<T> = watch::Receiver<Option<Outcome<T>>>;
type Load<T> = fn(&Path) -> Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Lazy<T> {
    package: Package<'static>,
    load: Load<T>,
    attempt: Mutex<Option<Attempt<T>>>,
}

impl<T: Clone + Send + Sync + 'static> Lazy<T> {
    pub fn new(package: Package<'static>, load: Load<T>) -> Self {
        Self { package, load, attempt: Mutex::default() }
    }

    pub async fn get(&self, hub: &Hub, board: &ProgressBoard, wait: Duration) -> Result<T, ModelError> {
        let (mut attempt, name) = (self.attempt(hub, board)?, self.package.name());
        // A timeout polls its future first, so a finished attempt is seen even with no wait.
        let finished = tokio::time::timeout(wait, attempt.wait_for(Option::is_some)).await;
        let finished = finished.map_err(|_| ModelError::NotYet { name: name.into() })?;
        finished.ok().and_then(|outcome| outcome.clone()).ok_or_else(|| crashed(name))?.result
    }

    fn attempt(&self, hub: &Hub, board: &ProgressBoard) -> Result<Attempt<T>, ModelError> {
        let is_stale = |outcome: &Outcome<T>| outcome.result.is_err() && outcome.at.elapsed() > RETRY_AFTER;
        let mut attempt = self.attempt.lock();
        if let Some(current) = attempt.as_ref().filter(|current| !current.borrow().as_ref().is_some_and(is_stale)) {
            return Ok(current.clone());
        }
        let (sender, receiver) = watch::channel(None);
        let (hub, board, package, load) = (hub.clone(), board.clone(), self.package, self.load);
        spawn(package.name(), move || {
            let result = hub.fetch_all(&package, &board.job()).and_then(|folder| {
                load(&folder)
                    .map_err(|it| ModelError::file(&folder, format!("{it}; delete it to fetch the model anew")))
            });
            if let Err(error) = &result {
                tracing::info!("{} cannot be had for now: {error}", package.name());
            }
            sender.send_replace(Some(Outcome { result, at: Instant::now() }));
        })?;
        Ok(attempt.insert(receiver).clone())
    }
}
