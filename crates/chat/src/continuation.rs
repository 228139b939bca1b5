//! Carries a request from one run to the next: look-ups, a plan card, the plan's run, and look-ups again.
//!
//! Each such run starts together with a document that says what it is for. Whoever first sees the run end uses that
//! document up, in the same commit as what comes next. That is the turn which followed the run, or else a task that
//! watches for runs which ended after a restart, or on a yes from somewhere else.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use sayso_engine::{Batch, Error, Kind, Start, Stored};
use sayso_machine::event::Lane;
use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::status::{Origin, RunView, Status};
use sayso_policy::principal::Principal;
use sayso_text::show;
use sayso_workflow::agent::{Call, CallResult, Entry};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::conversation_state::Request;
use crate::history::History;
use crate::turn::ActiveTurn;
use crate::{Chat, TurnOptions};

/// How often the store is read for the requests that another replica left.
const RESCAN: Duration = Duration::from_secs(60);
/// How long a turn is given to go on from the run that it moved.
const TURN_HEAD_START: Duration = Duration::from_millis(250);
/// The loop does not go on from a plan that ended longer ago than this.
const FRESH_FOR: SignedDuration = SignedDuration::from_hours(1);

/// Stored under the id of its run: add fields, but never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Continuation {
    by: Principal,
    conversation: ConversationId,
    pub request: Request,
    /// For a plan's run, the calls as the loop proposed them.
    calls: Vec<Call>,
}

impl Kind for Continuation {
    const NAME: &'static str = "continuation";
}

#[derive(Default)]
pub(crate) struct Continuations {
    /// The loops that a turn of this process is following.
    followed: Mutex<HashSet<RunId>>,
    /// The runs that were left unfinished since the watcher last looked.
    left: Mutex<Vec<RunId>>,
    news: Notify,
}

/// Keeps the watcher away from a run until it is dropped.
pub(crate) struct Following(Chat, RunId);

impl Drop for Following {
    fn drop(&mut self) {
        let all = &self.0.0.continuations;
        all.followed.lock().remove(&self.1);
        let mut left = all.left.lock();
        // With no watcher in this process, nobody takes them.
        let excess = left.len().saturating_sub(1024);
        left.drain(..excess);
        left.push(self.1.clone());
        all.news.notify_one();
    }
}

impl ActiveTurn {
    /// Adds to `start` that its run is for `request`.
    pub fn continue_after(&self, start: &mut Start, request: &Request, calls: &[Call]) -> Result<Following, Error> {
        let (by, conversation, id) = (self.by.clone(), self.conversation.clone(), start.id().clone());
        let continuation = Continuation { by, conversation, request: request.clone(), calls: calls.to_vec() };
        start.with.put(id.as_str(), &self.by.name, &continuation)?;
        self.parts().continuations.followed.lock().insert(id.clone());
        Ok(Following(self.chat.clone(), id))
    }

    /// The newest loop of this conversation that has not ended.
    pub async fn loop_here(&self) -> Result<Option<RunId>, Error> {
        let all = self.engine().storage.documents::<Continuation>().await?;
        let is_here =
            |it: &Stored<Continuation>| it.value.conversation == self.conversation && it.value.calls.is_empty();
        Ok(all.into_iter().rfind(|it| is_here(it) && it.value.request.effects.is_some()).map(|it| RunId::new(it.key)))
    }

    /// Does what follows from a run that has ended.
    pub async fn after_the_end(&mut self, run: &RunView) -> Result<(), Error> {
        self.flush().await?;
        let stored = self.engine().storage.document::<Continuation>(run.id.as_str()).await?;
        let mut history = self.history().await?;
        let is_loop = matches!(run.origin, Origin::Lookup { .. });
        let last = run.steps.iter().rfind(|step| !step.output.is_null()).filter(|_| run.status == Status::Succeeded);
        let is_private = self.is_exposed()
            && run.has_link_only_call(
                &self.engine().rules.policy().await?.gate(&run.requester, Timestamp::now()).within(&run.workspace),
            );
        if let Some(step) = last.filter(|_| !is_loop && !is_private) {
            history.earlier = Some(show::readable(&step.output));
            self.keep(&history)?;
        }
        let Some(Stored { key, version, value, .. }) = stored else { return Ok(()) };
        self.used_up.delete_if::<Continuation>(&key, version);
        let went_on = match () {
            () if is_private && is_loop => {
                self.tell(format!("Run {} made a call that is not shown here, and so neither is its answer.", run.id))
            }
            () if is_private => Ok(()),
            () if is_loop => self.after_loop(run, value.request, history).await,
            () => self.after_plan(run, value, history).await,
        };
        // Unless the next run's start has taken it.
        let used_up = std::mem::take(&mut self.used_up);
        self.batch.append(used_up);
        match went_on.and(self.flush().await) {
            // Someone else has gone on from it.
            Err(Error::Conflict(_)) => Ok(()),
            went_on => went_on,
        }
    }

    /// The results go back to the loop that proposed the calls. Either way, later turns know of them.
    async fn after_plan(&mut self, run: &RunView, it: Continuation, mut history: History) -> Result<(), Error> {
        let Continuation { mut request, calls, .. } = it;
        let ids = sayso_workflow::agent::step_ids(&calls, |name, number| format!("{name}_{number}"));
        let made = run.steps.iter().filter_map(|step| {
            // A step that failed before its call has no arguments, and the model must hear of it all the same.
            let planned = || calls.get(ids.iter().position(|id| *id == step.id).filter(|_| step.error.is_some())?);
            let (tool, args) = (step.tool.clone()?, step.args.clone().or_else(|| Some(planned()?.args.clone()))?);
            let proposed = calls.iter().find(|call| (&call.tool, &call.args) == (&tool, &args));
            Some((proposed.cloned().unwrap_or(Call { tool, args, ..Call::default() }), step.call_result()))
        });
        let made: Vec<_> = made.collect();
        let is_settled = run.status == Status::Succeeded && self.precedent(&request, &history).await? == calls;
        let has_acted = !request.so_far.is_empty() || made.iter().any(|(_, it)| !matches!(it, CallResult::NotMade(_)));
        request.so_far.extend((!made.is_empty()).then_some(Entry::Calls(made)));
        // A person's No, edit or doubt ends the request: the model would only ask again for what it first wanted.
        let is_as_proposed = run.steps.iter().all(|step| {
            step.status != Status::Skipped
                && step.args.as_ref().is_none_or(|args| calls.iter().any(|call| call.args == *args))
        });
        let is_fresh = run.finished_at.is_some_and(|at| Timestamp::now().duration_since(at) < FRESH_FOR);
        let has_ended = matches!(run.status, Status::Succeeded | Status::Failed);
        if !calls.is_empty() && has_ended && is_as_proposed && is_fresh && !is_settled {
            return self.run_loop(request, Default::default()).await;
        }
        if has_acted {
            history.add(&request.words, request.so_far);
            history.was_work = true;
            self.keep(&history)?;
        }
        Ok(())
    }
}

impl Chat {
    /// Goes on with the requests whose runs end while no turn follows them, until the engine stops.
    pub fn watch_continuations(&self) {
        let chat = self.clone();
        self.engine().tasks.spawn(async move {
            loop {
                if let Err(error) = chat.watch().await {
                    tracing::error!("unfinished requests cannot be taken up: {error}");
                    tokio::time::sleep(RESCAN).await;
                }
            }
        });
    }

    /// Returns when it is time to read the store again.
    async fn watch(&self) -> Result<(), Error> {
        let (engine, all) = (self.engine(), &self.0.continuations);
        let mut feed = None;
        let mut waiting = HashSet::new();
        let mut due: HashSet<_> =
            engine.storage.documents::<Continuation>().await?.into_iter().map(|it| RunId::new(it.key)).collect();
        let mut rescan = std::pin::pin!(tokio::time::sleep(RESCAN));
        loop {
            // Only while a request waits is every commit worth hearing of.
            if due.is_empty() && waiting.is_empty() {
                feed = None;
            } else if feed.is_none() {
                feed = Some(engine.storage.feed(&Principal::local_owner())?);
            }
            let mut states = HashMap::new();
            for run in std::mem::take(&mut due) {
                states.insert(run.clone(), self.take_up(&run).await?);
            }
            for (run, state) in states {
                match state {
                    State::Over => waiting.remove(&run),
                    State::Waiting => waiting.insert(run),
                    State::InATurn => due.insert(run),
                };
            }
            let changed = async {
                match &mut feed {
                    Some(feed) => loop {
                        let changes = feed.next().await;
                        let changed: Vec<_> = changes.runs.into_iter().filter(|run| waiting.contains(run)).collect();
                        if changes.everything || !changed.is_empty() {
                            break if changes.everything { waiting.iter().cloned().collect() } else { changed };
                        }
                    },
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                () = &mut rescan => return Ok(()),
                () = all.news.notified() => due.extend(all.left.lock().drain(..)),
                changed = changed => due.extend(changed),
                () = tokio::time::sleep(TURN_HEAD_START), if !due.is_empty() => continue,
            }
            tokio::time::sleep(TURN_HEAD_START).await;
        }
    }

    async fn take_up(&self, id: &RunId) -> Result<State, Error> {
        let engine = self.engine();
        let Some(stored) = engine.storage.document::<Continuation>(id.as_str()).await? else { return Ok(State::Over) };
        let Continuation { by, conversation, .. } = stored.value;
        let run = match engine.runs.get(&by, id).await {
            Err(Error::NotFound(_)) => {
                let mut batch = Batch::default();
                batch.delete::<Continuation>(&stored.key);
                return engine.storage.commit(batch).await.map(|_| State::Over);
            }
            run => run?,
        };
        let now = Timestamp::now();
        if !run.status.is_final() || self.0.continuations.followed.lock().contains(id) {
            return Ok(State::Waiting);
        }
        if self.0.acting.horizon(&conversation, now).min(engine.cluster.horizon(&conversation, now).await?) < now {
            return Ok(State::InATurn);
        }
        let following = Following(self.clone(), id.clone());
        self.0.continuations.followed.lock().insert(id.clone());
        let mut turn = ActiveTurn::new(self.clone(), by, conversation, now, TurnOptions::default());
        engine.tasks.spawn(async move {
            let followed = async {
                turn.load_zone().await?;
                turn.after_the_end(&run).await.and(turn.end(Lane::Work).await)
            };
            match followed.await {
                Ok(_) => {}
                Err(error) => {
                    tracing::error!("the request behind run {} cannot go on: {error}", run.id);
                    tokio::time::sleep(RESCAN).await;
                }
            }
            drop(following);
        });
        Ok(State::Over)
    }
}

enum State {
    Over,
    Waiting,
    /// It has ended, and a turn of its conversation may be about to go on from it.
    InATurn,
}
