//! Owns one language model: it installs and loads it, shares it among calls, and uses the time between them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::decode::Decoder;
use super::install::Source;
use super::prompt::standing_tools;
use super::reader::Listener;
use super::reply_cache::ReplyCache;
use super::{crashed, spawn};
use crate::hub::Hub;
use crate::{ModelError, Progress, ProgressBoard, Reply, Request};

/// Each call that is under way holds its own attention state.
const MOST_AT_ONCE: usize = 4;
/// After this long without a call, the model is idle.
const IDLE_AFTER: Duration = Duration::from_secs(1);
/// After this long, its memory is given back.
const UNLOAD_AFTER: Duration = Duration::from_secs(10 * 60);

pub(super) enum Event {
    /// The model is loaded, and this call is under way.
    Started,
    Text(String),
    Done(Result<Reply, ModelError>),
}

struct Caller(UnboundedSender<Event>);

impl Caller {
    fn send(&self, event: Event) {
        // A caller that has left needs no answer.
        let _ = self.0.send(event);
    }
}

impl Listener for Caller {
    fn is_gone(&self) -> bool {
        self.0.is_closed()
    }

    fn text(&self, text: &str) {
        self.send(Event::Text(text.into()));
    }
}

pub(super) struct Worker {
    pub source: Source,
    pub hub: Hub,
    board: ProgressBoard,
    replies: ReplyCache,
    /// One requester's calls go one after another, so that many of theirs delay no one else more than one does.
    lines: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    places: Arc<Semaphore>,
    loaded: Mutex<Loaded>,
    activity: Mutex<Activity>,
    news: Condvar,
}

#[derive(Default)]
enum Loaded {
    #[default]
    No,
    Yes(Arc<Decoder>),
    /// The calls that were made before then were waiting for the same thing.
    Failed(Instant, ModelError),
}

#[derive(Default)]
struct Activity {
    begun: u64,
    ended: u64,
    is_closed: bool,
    /// The latest request with standing tools, without its messages.
    to_prepare: Option<Request>,
}

/// The time after so many calls, and before the next.
struct IdlePeriod<'a>(&'a Worker, u64);

impl IdlePeriod<'_> {
    fn is_over(&self, activity: &Activity) -> bool {
        activity.is_closed || activity.begun != self.1
    }

    fn lasts(&self, time: Duration) -> bool {
        self.0.news.wait_while_for(&mut self.0.activity.lock(), |it| !self.is_over(it), time).timed_out()
    }
}

impl Listener for IdlePeriod<'_> {
    fn is_gone(&self) -> bool {
        self.is_over(&self.0.activity.lock())
    }

    fn text(&self, _: &str) {}
}

impl Worker {
    pub fn new(source: Source, hub: Hub, board: ProgressBoard, replies: ReplyCache) -> Self {
        let (lines, loaded, activity, news) = Default::default();
        Self { source, hub, board, replies, lines, places: Semaphore::new(MOST_AT_ONCE).into(), loaded, activity, news }
    }

    /// Dropping the receiver stops the reply, but not a download or a conversion.
    pub async fn submit(
        self: &Arc<Self>,
        request: Request,
        requester: &str,
    ) -> Result<UnboundedReceiver<Event>, ModelError> {
        let (made, line) = (Instant::now(), self.line(requester));
        let turn = (line.lock_owned().await, self.places.clone().acquire_owned().await);
        let ((events, receiver), this) = (unbounded_channel(), self.clone());
        spawn("language model", move || {
            this.activity.lock().begun += 1;
            this.news.notify_all();
            let caller = Caller(events);
            caller.send(Event::Done(this.guarded(|| this.answer(&request, made, &caller))));
            drop((turn, caller));
            this.rest(request);
        })?;
        Ok(receiver)
    }

    /// Ends the work between calls.
    pub fn close(&self) {
        self.activity.lock().is_closed = true;
        self.news.notify_all();
    }

    fn line(&self, requester: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut lines = self.lines.lock();
        lines.retain(|_, line| line.strong_count() > 0);
        let line = lines.get(requester).and_then(Weak::upgrade).unwrap_or_default();
        lines.insert(requester.into(), Arc::downgrade(&line));
        line
    }

    /// After a panic in a library, the next call loads the model anew.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T, ModelError>) -> Result<T, ModelError> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            *self.loaded.lock() = Loaded::No;
            Err(crashed(&self.source.name()))
        })
    }

    fn answer(&self, request: &Request, made: Instant, caller: &Caller) -> Result<Reply, ModelError> {
        let entry = self.replies.entry(request, || self.source.install(&self.hub, &self.board.job()))?;
        if let Some(reply) = entry.get() {
            caller.text(&reply.text);
            return Ok(reply);
        }
        let decoder = self.load(made, caller)?;
        caller.send(Event::Started);
        decoder.generate(request, caller).inspect(|reply| entry.put(reply))
    }

    fn load(&self, made: Instant, caller: &Caller) -> Result<Arc<Decoder>, ModelError> {
        let mut loaded = self.loaded.lock();
        match &*loaded {
            Loaded::Yes(decoder) => return Ok(decoder.clone()),
            Loaded::Failed(at, error) if made < *at => return Err(error.clone()),
            _ => {}
        }
        let reporter = self.board.job();
        let installed = self.source.install(&self.hub, &reporter).inspect_err(|error| {
            tracing::info!("the embedded model is not installed: {error}");
            *loaded = Loaded::Failed(Instant::now(), error.clone());
        })?;
        if caller.is_gone() {
            return Err(ModelError::Cancelled);
        }
        reporter.report(Progress::Loading);
        let decoder = Arc::new(Decoder::load(self.source.name(), &installed, self.hub.root())?);
        *loaded = Loaded::Yes(decoder.clone());
        Ok(decoder)
    }

    /// The last call to end stays on until the next begins: to read the standing tools, and at last to unload.
    fn rest(&self, request: Request) {
        let mut activity = self.activity.lock();
        activity.ended += 1;
        if !standing_tools(&request).is_empty() {
            activity.to_prepare = Some(Request { messages: Vec::new(), ..request });
        }
        let (lull, to_prepare) = (IdlePeriod(self, activity.ended), activity.to_prepare.clone());
        drop(activity);
        if let Some(request) = to_prepare.filter(|_| lull.lasts(IDLE_AFTER)) {
            let decoder = if let Loaded::Yes(decoder) = &*self.loaded.lock() { Some(decoder.clone()) } else { None };
            let _ = self.guarded(|| Ok(decoder.map(|it| it.prepare(&request, &lull))));
            tracing::debug!("the embedded model is {}", if lull.is_gone() { "needed again" } else { "idle" });
        }
        if lull.lasts(UNLOAD_AFTER) {
            *self.loaded.lock() = Loaded::No;
        }
    }
}
