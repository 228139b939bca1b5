//! One task for each run that is moving. It alone applies inputs to its run: commit, then act.
//!
//! A driver ends as soon as it has no call in flight and no letter, so a waiting run is only a row. It follows that a
//! run found with calls in flight and no driver lost its worker, and is recovered before anything else. Among replicas that
//! does not follow, and `replicas::stepping` takes each step instead.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_machine::id::RunId;
use sayso_machine::prompt::Decision;
use sayso_machine::run::{CallKey, Effect, Entry, Env, Input, Run, RunSpec};
use sayso_machine::status::{Origin, RunView, Status};
use sayso_policy::gate::Policy;
use sayso_store::{NewRun, Write};
use sayso_telemetry::Place;
use sayso_telemetry::trace::{self, Span};
use tokio::sync::{mpsc, oneshot};

use crate::replicas::SharedRun;
use crate::runs::effects::PendingCall;
use crate::runs::loading::RecentRuns;
use crate::{Batch, Error, Runs, Version, ids, observe};

/// How long to wait before offering a result again to a store that refused it.
pub(crate) const STORE_RETRY: Duration = Duration::from_secs(1);
const MOST_COMMANDS: usize = 256;

enum Reply {
    View(oneshot::Sender<Result<RunView, Error>>),
    /// Only [`Run::sleeps_until`], since a view walks every step.
    Sleep(oneshot::Sender<Result<Option<Timestamp>, Error>>),
}

impl Reply {
    fn send(self, run: Result<&Run, Error>) {
        match self {
            Self::View(to) => _ = to.send(run.map(Run::view)),
            Self::Sleep(to) => _ = to.send(run.map(Run::sleeps_until)),
        }
    }

    fn is_closed(&self) -> bool {
        match self {
            Self::View(to) => to.is_closed(),
            Self::Sleep(to) => to.is_closed(),
        }
    }
}

enum Command {
    /// From a person or a timer: if the commit fails, they are told.
    Ask(Input, Reply),
    /// From a call: if the commit fails, it is offered again.
    Result(Input),
    /// Answered once the run is not `running`.
    Watch(Reply),
}

#[derive(Default)]
pub(crate) struct Drivers {
    mailboxes: Mutex<HashMap<RunId, mpsc::UnboundedSender<Command>>>,
    disbanded: AtomicBool,
    pub recent: RecentRuns,
}

impl Drivers {
    pub fn drives(&self, run: &RunId) -> bool {
        self.mailboxes.lock().contains_key(run)
    }

    pub fn all(&self) -> Vec<RunId> {
        self.mailboxes.lock().keys().cloned().collect()
    }

    pub fn disband(&self) {
        self.disbanded.store(true, Ordering::SeqCst);
    }
}

impl Runs {
    /// Starts a run in one commit with `batch`.
    pub(crate) async fn begin(
        &self,
        id: RunId,
        version: Version,
        mut spec: RunSpec,
        batch: Batch,
    ) -> Result<RunView, Error> {
        self.workflows.await_tools(&version, None).await;
        if self.tasks.draining.is_cancelled() {
            return Err(Error::stopping());
        }
        self.storage.check_space().await?;
        let (place, span) = (self.admit_run(&spec.origin)?, observe::stretch(&id, &spec));
        spec.trace = span.traceparent();
        let ((sender, commands), (reply, answer)) = (mpsc::unbounded_channel(), oneshot::channel());
        self.drivers.mailboxes.lock().insert(id.clone(), sender);
        let mut driver = Driver { span: Some(span), ..Driver::new(self.clone(), id, commands, place) };
        // In its own task, so that a caller who goes away cannot come between the commit and the calls.
        self.tasks.tracker.spawn(async move {
            let _ = reply.send(driver.start(version, spec, batch).await);
            driver.serve().await;
        });
        answer.await.map_err(|_| Error::stopping())?
    }

    /// Hands `input` to the run, and returns the run as it is once that is committed.
    pub(crate) async fn ask(&self, run: &RunId, input: Input) -> Result<RunView, Error> {
        if self.tasks.draining.is_cancelled() {
            return Err(Error::stopping());
        }
        if matches!(input, Input::Decide { decision: Decision::Approve { .. }, .. } | Input::Collect { .. }) {
            self.storage.check_space().await?;
        }
        if let Some(replica) = self.replica()
            && let Some(moved) = Box::pin(replica.pass_on(run, &input)).await?
        {
            return Ok(moved);
        }
        let (reply, answer) = oneshot::channel();
        self.send(run, Command::Ask(input, Reply::View(reply)));
        answer.await.map_err(|_| Error::stopping())?
    }

    /// Fires the run's due timers. If it then waits for timers alone, gives the time of the next.
    pub(crate) async fn tick(&self, run: &RunId) -> Result<Option<Timestamp>, Error> {
        if self.tasks.draining.is_cancelled() {
            return Err(Error::stopping());
        }
        let (reply, answer) = oneshot::channel();
        self.send(run, Command::Ask(Input::Tick, Reply::Sleep(reply)));
        answer.await.map_err(|_| Error::stopping())?
    }

    /// The same time, once the calls that this process makes for the run have ended.
    pub(crate) async fn next_sleep(&self, run: &RunId) -> Option<Timestamp> {
        let (reply, answer) = oneshot::channel();
        self.send(run, Command::Watch(Reply::Sleep(reply)));
        answer.await.ok()?.ok()?
    }

    /// The run once it is not `running`.
    pub(crate) async fn watch(&self, run: &RunId) -> Result<RunView, Error> {
        if let Some(replica) = self.replica() {
            return Box::pin(replica.watch(run)).await;
        }
        let (reply, answer) = oneshot::channel();
        self.send(run, Command::Watch(Reply::View(reply)));
        answer.await.map_err(|_| Error::stopping())?
    }

    /// Has the run looked at, and waits for nothing.
    pub(crate) fn nudge(&self, run: &RunId) {
        self.send(run, Command::Ask(Input::Tick, Reply::Sleep(oneshot::channel().0)));
    }

    pub(crate) fn report(&self, run: &RunId, result: Input) {
        self.send(run, Command::Result(result));
    }

    fn send(&self, run: &RunId, command: Command) {
        if self.drivers.disbanded.load(Ordering::SeqCst) {
            return;
        }
        let mut mailboxes = self.drivers.mailboxes.lock();
        let command = match mailboxes.get(run) {
            Some(mailbox) => mailbox.send(command).err().map(|returned| returned.0),
            None => Some(command),
        };
        if let (Some(command), false) = (command, self.tasks.draining.is_cancelled()) {
            let (sender, commands) = mpsc::unbounded_channel();
            let _ = sender.send(command);
            mailboxes.insert(run.clone(), sender);
            self.tasks
                .tracker
                .spawn(trace::carry(Driver::new(self.clone(), run.clone(), commands, self.moving.insist()).serve()));
        }
    }
}

pub(crate) struct Driver {
    pub runs: Runs,
    pub id: RunId,
    commands: mpsc::UnboundedReceiver<Command>,
    /// The run as it is on disk, and its lease epoch. `None` until it is loaded, and after a failed commit.
    pub loaded: Option<(Run, u64)>,
    pub pending: HashMap<CallKey, PendingCall>,
    /// Results that the store has not taken yet.
    pub unsaved: Vec<Input>,
    watchers: Vec<Reply>,
    /// `None` until it has something to commit.
    span: Option<Span>,
    _place: Place,
    pub share: Option<Box<SharedRun>>,
}

impl Driver {
    fn new(runs: Runs, id: RunId, commands: mpsc::UnboundedReceiver<Command>, _place: Place) -> Self {
        Self {
            share: runs.cluster.replica().map(SharedRun::new),
            runs,
            id,
            commands,
            loaded: None,
            pending: HashMap::new(),
            unsaved: Vec::new(),
            watchers: Vec::new(),
            span: None,
            _place,
        }
    }

    async fn start(&mut self, version: Version, spec: RunSpec, with: Batch) -> Result<RunView, Error> {
        if let Some(share) = &mut self.share {
            Box::pin(share.prepare()).await?;
        }
        let (policy, mut batch) = (self.runs.rules.policy().await?, Batch::default());
        self.runs.storage.in_step()?;
        let (origin, trigger) = match &spec.origin {
            Origin::Schedule { id: trigger } | Origin::Webhook { name: trigger } => {
                (spec.origin.kind(), Some(trigger.clone()))
            }
            other => (other.kind(), None),
        };
        let (workflow, requester) = (version.workflow.name.clone(), spec.requester.name.clone());
        self.runs.workflows.versions.store(&version, &requester, &mut batch)?;
        let (run, transition) =
            self.runs.in_env(&policy, |env| Run::start(self.id.clone(), spec, version.workflow.clone(), env));
        let at = transition.entries.first().map_or(0, |started| started.at.as_millisecond());
        batch.writes.push(Write::NewRun(NewRun { id: self.id.clone(), workflow, requester, origin, trigger, at }));
        batch.append(with);

        batch.record(&self.runs.rules, &run, 0, &transition.entries)?;
        drop(transition.entries);
        let view = run.view();
        self.commit(run, 0, batch, transition.effects).await?;
        self.runs.workflows.versions.remember(&version);
        Ok(view)
    }

    async fn serve(mut self) {
        let mut commands = Vec::new();
        let status = loop {
            let status = self.loaded.as_ref().map(|(run, _)| run.status());
            if self.retire() {
                break status;
            }
            let draining = self.runs.tasks.draining.clone();
            tokio::select! {
                _ = self.commands.recv_many(&mut commands, MOST_COMMANDS) => {}
                () = tokio::time::sleep(STORE_RETRY), if !self.unsaved.is_empty() => {}
                () = draining.cancelled(), if !draining.is_cancelled() => continue,
            }
            let mut asks = Vec::new();
            for command in commands.drain(..) {
                match command {
                    Command::Ask(input, reply) => asks.push((input, reply)),
                    Command::Result(input) => self.unsaved.push(input),
                    Command::Watch(reply) => self.watchers.push(reply),
                }
            }
            self.take(asks).await;
        };
        self.pending.values().for_each(|call| call.cancel.cancel());
        if let (Some(span), Some(status)) = (self.span, status) {
            observe::end_stretch(span, status);
        }
    }

    /// Leaves the register if there is nothing to stay for. Senders hold the same lock, so no letter is lost.
    fn retire(&mut self) -> bool {
        // What has no effects is simply done again after a restart, so a stopping process does not wait for it.
        let draining = self.runs.tasks.draining.is_cancelled();
        if !self.unsaved.is_empty() || self.pending.values().any(|call| call.has_effects || !draining) {
            return false;
        }
        let mut mailboxes = self.runs.drivers.mailboxes.lock();
        let idle = self.commands.is_empty();
        if idle {
            // Under the lock, so that it is there before the next driver is.
            self.runs.put_away(&mut self.loaded);
            mailboxes.remove(&self.id);
        }
        idle
    }

    async fn take(&mut self, asks: Vec<(Input, Reply)>) {
        let (inputs, replies): (Vec<_>, Vec<_>) = asks.into_iter().unzip();
        let outcome = match self.share {
            Some(_) => Box::pin(self.step_among_replicas(inputs)).await,
            None => self.step(inputs).await,
        };
        let settled =
            self.loaded.as_ref().is_none_or(|(run, _)| run.status() != Status::Running) || self.pending.is_empty();
        let watchers = if settled { std::mem::take(&mut self.watchers) } else { Vec::new() };
        if let Err(error) = &outcome {
            if !self.unsaved.is_empty() {
                tracing::error!(run = %self.id, "a result cannot be stored yet: {error}");
            }
            return replies.into_iter().chain(watchers).for_each(|reply| reply.send(Err(error.clone())));
        }
        self.watchers.retain(|watcher| !watcher.is_closed());
        let refusals = outcome.into_iter().flatten().chain(std::iter::repeat(None));
        for (reply, refusal) in replies.into_iter().chain(watchers).zip(refusals) {
            let run = || self.loaded.as_ref().map(|(run, _)| run).ok_or_else(Error::stopping);
            reply.send(refusal.map_or_else(run, Err));
        }
    }

    /// Applies the unsaved results and `inputs` in one commit, and gives each input's refusal.
    async fn step(&mut self, inputs: Vec<Input>) -> Result<Vec<Option<Error>>, Error> {
        let mut batch = Batch::default();
        let (mut run, mut epoch, orphaned) = match self.loaded.take() {
            Some((run, epoch)) => (run, epoch, false),
            None => {
                let (run, version, epoch) = self.runs.take_up(&self.id).await?;
                let orphaned = run.status() == Status::Running && self.pending.is_empty();
                if orphaned || inputs.iter().any(Input::may_call) {
                    self.runs.workflows.await_tools(&version, Some(&run)).await;
                }
                (run, epoch, orphaned)
            }
        };
        if orphaned {
            batch.writes.push(Write::Claim { run: self.id.clone(), epoch });
            epoch += 1;
        }
        let policy = self.runs.rules.policy().await?;
        let (entries, effects, refusals) = self.apply(&mut run, &policy, orphaned.then_some(Input::Recover), inputs);
        batch.record(&self.runs.rules, &run, epoch, &entries)?;
        // They may be large, and the store makes copies of its own.
        drop(entries);
        self.commit(run, epoch, batch, effects).await?;
        Ok(refusals)
    }

    /// Hands `run` the recovery, the unsaved results and `inputs`, in that order.
    pub fn apply(
        &self,
        run: &mut Run,
        policy: &Policy,
        recovery: Option<Input>,
        inputs: Vec<Input>,
    ) -> (Vec<Entry>, Vec<Effect>, Vec<Option<Error>>) {
        let (mut entries, mut effects, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        let own = recovery.into_iter().chain(self.unsaved.iter().cloned());
        for (input, asked) in own.map(|it| (it, false)).chain(inputs.into_iter().map(|it| (it, true))) {
            let mut transition = self.runs.in_env(policy, |env| run.handle(input, env));
            entries.append(&mut transition.entries);
            effects.append(&mut transition.effects);
            refusals.extend(asked.then(|| transition.refusal.map(Error::from)));
        }
        (entries, effects, refusals)
    }

    pub async fn commit(&mut self, run: Run, epoch: u64, mut batch: Batch, effects: Vec<Effect>) -> Result<(), Error> {
        let lease = self.share.as_mut().map(|it| it.sign(&run, &self.unsaved, &effects, &mut batch)).transpose()?;
        if !batch.writes.is_empty() {
            self.span.get_or_insert_with(|| observe::stretch(&self.id, run.spec()));
        }
        let (_, receipts) = self.runs.storage.commit_for_receipts(batch).await?;
        for result in self.unsaved.drain(..) {
            if let Input::Called { key, .. } | Input::Thought { key, .. } = result {
                self.pending.remove(&key);
            } else if let Input::Rested = result {
                self.pending.remove(&CallKey::default());
            }
        }
        self.runs.run_alarm.set(run.wake_at());
        let untraced = Span::default();
        let span = self.span.as_ref().unwrap_or(&untraced);
        for effect in effects {
            span.within(|| self.runs.act(&run, effect, (receipts.last(), lease.clone()), &mut self.pending));
        }
        self.runs.waiting_calls.moved(&run);
        self.loaded = Some((run, epoch));
        Ok(())
    }
}

impl Runs {
    /// Gives `work` the world as it is now.
    pub(crate) fn in_env<T>(&self, policy: &Policy, work: impl FnOnce(Env<'_>) -> T) -> T {
        work(Env {
            now: ids::now(),
            zone: self.settings.zone(),
            catalog: &policy.catalog,
            policy,
            last_call: &|requester, tool| self.rules.policy_cache.last_call(requester, tool),
            expire_after: self.settings.config().expire_after,
            draining: self.tasks.draining.is_cancelled() || self.storage.in_step().is_err(),
        })
    }
}

impl Runs {
    /// A place among the moving runs, for a new one. A schedule has no one to try again, so it always gets one.
    pub(crate) fn admit_run(&self, origin: &Origin) -> Result<Place, Error> {
        if let Origin::Schedule { .. } = origin {
            return Ok(self.moving.insist());
        }
        self.moving.enter().ok_or_else(|| Error::busy(self.moving.limit(), "runs are moving", "moving_runs"))
    }
}
