//! The thread that owns one language model: it installs it, loads it, and answers calls one at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::decode::Decoder;
use super::install::{Installed, Source};
use super::reader::Listener;
use super::reply_cache::ReplyCache;
use super::{crashed, spawn};
use crate::hub::Hub;
use crate::{Board, ModelError, Progress, Reply, Reporter, Request};

/// The model's memory is given back after this long without a call.
const UNLOAD_AFTER: Duration = Duration::from_secs(10 * 60);

pub(super) enum Event {
    /// The model is loaded, and it is this call's turn.
    Started,
    Text(String),
    Done(Result<Reply, ModelError>),
}

struct Job {
    request: Request,
    events: UnboundedSender<Event>,
}

impl Job {
    fn send(&self, event: Event) {
        // A caller that has left needs no answer.
        let _ = self.events.send(event);
    }
}

impl Listener for Job {
    fn is_gone(&self) -> bool {
        self.events.is_closed()
    }

    fn text(&self, text: &str) {
        self.send(Event::Text(text.into()));
    }
}

pub(super) struct Worker {
    pub source: Source,
    pub hub: Hub,
    board: Board,
    replies: ReplyCache,
    /// `None` until the first call starts the thread, which ends when this is dropped.
    jobs: Mutex<Option<Sender<Job>>>,
}

impl Worker {
    pub fn new(source: Source, hub: Hub, board: Board, replies: ReplyCache) -> Self {
        Self { source, hub, board, replies, jobs: Mutex::default() }
    }

    /// Dropping the receiver stops the reply, but not a download or a conversion.
    pub fn submit(&self, request: Request) -> Result<UnboundedReceiver<Event>, ModelError> {
        let mut jobs = self.jobs.lock();
        let sender = jobs.take().map_or_else(|| self.start(), Ok)?;
        let (events, receiver) = unbounded_channel();
        sender.send(Job { request, events }).map_err(|_| crashed(&self.source.name()))?;
        *jobs = Some(sender);
        Ok(receiver)
    }

    fn start(&self) -> Result<Sender<Job>, ModelError> {
        let (sender, jobs) = mpsc::channel();
        let (source, hub, board) = (self.source.clone(), self.hub.clone(), self.board.clone());
        let replies = self.replies.clone();
        spawn("language model", move || Thread { source, hub, board, replies, jobs, loaded: None }.run())?;
        Ok(sender)
    }
}

struct Thread {
    source: Source,
    hub: Hub,
    board: Board,
    replies: ReplyCache,
    jobs: Receiver<Job>,
    loaded: Option<Decoder>,
}

impl Thread {
    fn run(mut self) {
        loop {
            match self.jobs.recv_timeout(UNLOAD_AFTER) {
                Ok(job) => {
                    // `answer` holds the model while it works, so a panic drops it and the next call loads it anew.
                    let result = catch_unwind(AssertUnwindSafe(|| self.answer(&job)));
                    job.send(Event::Done(result.unwrap_or_else(|_| Err(crashed(&self.source.name())))));
                }
                Err(RecvTimeoutError::Timeout) => self.loaded = None,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn answer(&mut self, job: &Job) -> Result<Reply, ModelError> {
        let entry = self.replies.entry(&job.request, || self.install(&self.board.job()))?;
        if let Some(reply) = entry.get() {
            job.text(&reply.text);
            return Ok(reply);
        }
        let mut decoder = self.loaded.take().map_or_else(|| self.load(job), Ok)?;
        job.send(Event::Started);
        let reply = if job.is_gone() { Err(ModelError::Cancelled) } else { decoder.generate(&job.request, job) };
        self.loaded = Some(decoder);
        reply.inspect(|reply| entry.put(reply))
    }

    fn install(&self, reporter: &Reporter) -> Result<Installed, ModelError> {
        self.source.install(&self.hub, reporter).inspect_err(|error| {
            tracing::info!("the embedded model is not installed: {error}");
            // The calls that queued behind this attempt were waiting for the same thing.
            self.jobs.try_iter().for_each(|queued| queued.send(Event::Done(Err(error.clone()))));
        })
    }

    fn load(&self, job: &Job) -> Result<Decoder, ModelError> {
        let reporter = self.board.job();
        let installed = self.install(&reporter)?;
        if job.is_gone() {
            return Err(ModelError::Cancelled);
        }
        reporter.report(Progress::Loading);
        Decoder::load(self.source.name(), installed, self.hub.root())
    }
}
