//! Follows a run or a conversation that any replica may be moving, by reading the store whenever its bell rings.

use std::sync::Arc;

use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::run::Input;
use sayso_machine::status::{RunView, Status};
use tokio::sync::{Mutex, mpsc};

use super::{Replicas, SharedRuns};
use crate::{Error, Posted, Storage};

const PAGE: usize = 200;

/// Passes on the events of one conversation, each once and in order.
pub(crate) struct Tail {
    storage: Storage,
    conversation: ConversationId,
    to: mpsc::UnboundedSender<Posted>,
    /// The last event that was passed on.
    cursor: Mutex<u64>,
}

impl Tail {
    pub async fn catch_up(&self) -> Result<(), Error> {
        let mut cursor = self.cursor.lock().await;
        loop {
            let events = self.storage.events_after(&self.conversation, *cursor, PAGE).await?;
            let is_last = events.len() < PAGE;
            for posted in events {
                *cursor = posted.seq;
                let _ = self.to.send(posted);
            }
            if is_last {
                return Ok(());
            }
        }
    }
}

impl Replicas {
    /// Sends `to` the events that come after this returns, until it is closed.
    pub async fn tail(
        &self,
        storage: &Storage,
        of: &ConversationId,
        to: mpsc::UnboundedSender<Posted>,
    ) -> Result<Arc<Tail>, Error> {
        let mut signal = self.signals.of(of.as_str());
        let cursor = Mutex::new(storage.last_events(of, 1).await?.last().map_or(0, |last| last.seq));
        let tail = Arc::new(Tail { storage: storage.clone(), conversation: of.clone(), to, cursor });
        let pump = Arc::clone(&tail);
        self.spawn(async move {
            loop {
                tokio::select! {
                    biased;
                    () = pump.to.closed() => return,
                    // The next ring makes up for a failure.
                    _ = signal.changed() => drop(pump.catch_up().await),
                }
            }
        });
        Ok(tail)
    }
}

impl SharedRuns {
    /// The run once it is not `running`, or once this process is stopping and has no part in it.
    pub async fn watch(&self, id: &RunId) -> Result<RunView, Error> {
        let (runs, mut signal) = (&self.runs, self.all.signals.of(id.as_str()));
        loop {
            let stopping = runs.tasks.draining.is_cancelled();
            match self.look_at(id).await {
                Ok(run) if run.status != Status::Running || (stopping && !runs.drivers.drives(id)) => return Ok(run),
                Ok(_) => {}
                Err(Error::Unavailable(_)) if !stopping => {}
                Err(error) => return Err(error),
            }
            tokio::select! {
                _ = signal.changed() => {}
                () = runs.tasks.draining.cancelled(), if !stopping => {}
                () = self.all.left.cancelled() => return Err(Error::stopping()),
            }
        }
    }

    /// A command that follows its run may be the only process there is, so it takes up what it finds orphaned.
    async fn look_at(&self, id: &RunId) -> Result<RunView, Error> {
        let runs = &self.runs;
        let (run, _, row) = runs.load(id, None).await?;
        let may_move = !runs.tasks.draining.is_cancelled() && runs.storage.in_step().is_ok();
        if may_move && self.is_orphan(&row).await? { runs.ask(id, Input::Tick).await } else { Ok(run.view()) }
    }
}
