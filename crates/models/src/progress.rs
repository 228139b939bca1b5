//! What the embedded models are busy with, for surfaces to show.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Idle,
    /// `done` and `total` are bytes.
    Downloading {
        what: String,
        done: u64,
        total: u64,
    },
    /// Converting downloaded weights to their compact form, which happens once.
    Preparing,
    Loading,
}

/// A download that the next call would start, or would wait for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    pub name: String,
    /// `None` until the hub has been asked.
    pub bytes: Option<u64>,
}

impl Download {
    /// Such as `3.4 GB`.
    pub fn size(&self) -> String {
        self.bytes.map_or("a size that is not known yet".into(), size)
    }
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        _ => format!("{:.0} MB", bytes as f64 / 1e6),
    }
}

/// Publishes the progress of the newest job that has any, so that two jobs at once do not flicker.
#[derive(Clone, Default)]
pub struct ProgressBoard {
    shown: watch::Sender<Progress>,
    jobs: Arc<Mutex<Jobs>>,
}

#[derive(Default)]
struct Jobs {
    started: u64,
    running: BTreeMap<u64, Progress>,
}

impl ProgressBoard {
    pub fn subscribe(&self) -> watch::Receiver<Progress> {
        self.shown.subscribe()
    }

    pub fn job(&self) -> Reporter {
        let mut jobs = self.jobs.lock();
        jobs.started += 1;
        Reporter { board: self.clone(), id: jobs.started }
    }
}

/// One job's line on the [`ProgressBoard`], removed when it is dropped.
pub struct Reporter {
    board: ProgressBoard,
    id: u64,
}

impl Reporter {
    pub fn report(&self, progress: Progress) {
        let running = &mut self.board.jobs.lock().running;
        match progress {
            Progress::Idle => running.remove(&self.id),
            busy => running.insert(self.id, busy),
        };
        let newest = running.values().next_back().cloned().unwrap_or_default();
        self.board.shown.send_if_modified(|shown| std::mem::replace(shown, newest) != *shown);
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.report(Progress::Idle);
    }
}
