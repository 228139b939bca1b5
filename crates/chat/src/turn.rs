//! A turn in progress: the order in which its words are tried, and what it has said so far.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_engine::{ActingTurn, Activity, Batch, Engine, Error, Listener, Posted};
use sayso_machine::card;
use sayso_machine::event::{Body, Event, Lane, Submission, Turn};
use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::status::{Origin, RunView, Status};
use sayso_models::Cx;
use sayso_policy::principal::Principal;
use sayso_telemetry::Place;
use sayso_text::show;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::chat::{Chat, Live, Parts, TurnOptions};
use crate::words::sentence;

/// What a handler did with the words. A No, a cancel and an empty result are all `Handled`.
#[must_use]
pub(crate) enum Handling {
    Handled(Lane),
    NotMine,
}

pub(crate) struct ActiveTurn {
    pub chat: Chat,
    pub by: Principal,
    pub conversation: ConversationId,
    arrival: Timestamp,
    zone: TimeZone,
    /// Nothing that was shown after this can be what a typed reply means.
    pub horizon: Timestamp,
    /// Nor can an event after this one, where the surface says how far it had got.
    pub seen: Option<u64>,
    /// Whether the words are a transcript.
    pub spoken: bool,
    pub cx: Cx,
    /// What is still to be committed.
    pub batch: Batch,
    /// Uses up the continuation that is being acted on. It is committed with whatever that leads to.
    pub used_up: Batch,
    pub events: Vec<Event>,
    /// A model's words that went to the surface, and are in no event yet.
    pub streamed: String,
    pub options: TurnOptions,
    run_model_calls: u32,
    run_tokens: u64,
    tool_calls: u32,
    /// Whether the turn is registered as acting on a run.
    acting: bool,
    /// The same for the other replicas.
    acting_for_all: Option<ActingTurn>,
    place: Option<Place>,
}

impl ActiveTurn {
    pub fn new(
        chat: Chat,
        by: Principal,
        conversation: ConversationId,
        horizon: Timestamp,
        options: TurnOptions,
    ) -> Self {
        let cx = Cx { requester: by.name.clone(), cancel: options.cancel.clone(), ..Cx::default() };
        let (batch, events) = (Batch::default(), Vec::new());
        Self {
            zone: chat.engine().zone().clone(),
            chat,
            by,
            conversation,
            arrival: Timestamp::now(),
            horizon,
            seen: None,
            spoken: false,
            cx,
            batch,
            used_up: Batch::default(),
            events,
            streamed: String::new(),
            options,
            run_model_calls: 0,
            run_tokens: 0,
            tool_calls: 0,
            acting: false,
            place: None,
            acting_for_all: None,
        }
    }

    pub fn parts(&self) -> &Parts {
        &self.chat.0
    }

    pub fn engine(&self) -> &Engine {
        &self.chat.0.engine
    }

    /// The zone in which times are read and shown.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// Takes the person's own zone in place of the server's, if they have one.
    pub async fn load_zone(&mut self) -> Result<(), Error> {
        self.zone = self.engine().identity.zone_for(&self.by, None).await?;
        Ok(())
    }

    pub fn workspace(&self) -> PathBuf {
        self.options.workspace.clone().unwrap_or_else(|| self.engine().settings.default_workspace().into())
    }

    /// Comes before answering or planning, while nothing of the turn is stored. Greetings, replies and commands do not
    /// pass here, so a typed No or a `/cancel` works however busy Sayso is.
    pub fn admit(&mut self) -> Result<(), Error> {
        let Parts { turns, model_calls, .. } = &*self.chat.0;
        if self.place.is_some() {
            return Ok(());
        }
        if model_calls.is_full() {
            model_calls.count_refusal();
            return Err(Error::busy(model_calls.limit(), "calls are waiting for the model", "model_calls"));
        }
        self.place = Some(turns.enter().ok_or_else(|| Error::busy(turns.limit(), "turns are in progress", "turns"))?);
        Ok(())
    }

    pub async fn take(mut self, mut submission: Submission) -> Result<Turn, Error> {
        (self.seen, self.spoken) = (submission.seen, submission.spoken);
        self.load_zone().await?;
        self.horizon = self.horizon.min(self.engine().cluster.horizon(&self.conversation, self.arrival).await?);
        let words =
            submission.message.replace("\r\n", "\n").replace(|c: char| c.is_control() && !c.is_whitespace(), "");
        submission.message = words.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').into();
        if submission.message.is_empty() {
            self.tell("I got an empty message. Ask a question or say what you want done; `/help` lists the commands.")?;
            return self.end(Lane::Social).await;
        }
        self.batch.post(&self.conversation, &self.by.name, Event::new(Body::Said, submission.message.clone()))?;
        let lane = match self.command(&submission).await? {
            Handling::Handled(lane) => lane,
            Handling::NotMine => {
                let waiting = self.waiting().await?;
                let handling = match self.dictate(&submission, &waiting).await? {
                    Handling::NotMine => self.reply(&submission, &waiting).await?,
                    handled => handled,
                };
                match handling {
                    Handling::Handled(lane) => lane,
                    Handling::NotMine => self.route(&submission, &waiting).await?,
                }
            }
        };
        self.end(lane).await
    }

    pub async fn end(mut self, lane: Lane) -> Result<Turn, Error> {
        self.flush().await?;
        if let Some(acting) = self.acting_for_all.take() {
            acting.end().await;
        }
        Ok(Turn {
            conversation: self.conversation.name().into(),
            lane,
            model_calls: u32::try_from(self.cx.meter.calls()).unwrap_or(u32::MAX).saturating_add(self.run_model_calls),
            tool_calls: self.tool_calls,
            tokens: self.cx.meter.tokens().saturating_add(self.run_tokens),
            events: std::mem::take(&mut self.events),
        })
    }

    pub fn say(&mut self, event: Event) -> Result<(), Error> {
        self.batch.post(&self.conversation, &self.by.name, event)
    }

    /// Says something in code's own words.
    pub fn tell(&mut self, text: impl AsRef<str>) -> Result<(), Error> {
        self.say(Event::record(show::prose(text.as_ref())))
    }

    /// Tells the person about a refusal, and gives `None`. Only a failing store is an error of the turn itself.
    pub fn unless_refused<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error @ (Error::Full(_) | Error::Internal(_))) => Err(error),
            Err(refusal) => self.tell(sentence(&refusal.to_string())).map(|()| None),
        }
    }

    pub async fn flush(&mut self) -> Result<(), Error> {
        let batch = std::mem::take(&mut self.batch);
        for posted in self.engine().storage.commit(batch).await? {
            self.pass_on(posted);
        }
        Ok(())
    }

    fn pass_on(&mut self, posted: Posted) {
        if posted.event.body != Body::Said {
            self.events.push(posted.event.clone());
            self.options.live.iter().for_each(|live| live(Live::Event(Box::new(posted.clone()))));
        }
    }

    /// Does `act` to a run, and follows the run until it parks or ends. `known` names the run if it exists already.
    pub async fn drive(
        &mut self,
        known: Option<&RunId>,
        act: impl Future<Output = Result<RunView, Error>>,
    ) -> Result<Option<RunView>, Error> {
        let engine = self.engine().clone();
        if !self.acting {
            self.acting_for_all = engine.cluster.begin_acting(&self.conversation, self.horizon).await?;
        }
        self.flush().await?;
        if !std::mem::replace(&mut self.acting, true) {
            self.parts().acting.enter(&self.conversation, self.horizon);
        }
        let before = match known {
            Some(id) => engine.runs.get(&self.by, id).await.ok(),
            None => None,
        };
        let mut listener = engine.storage.listen(&self.conversation).await?;
        let acted = act.await;
        let Some(moved) = self.unless_refused(acted)? else { return Ok(None) };
        let heard = self.events.len();
        let run = self.follow(moved, &mut listener, None).await?;
        self.count(before.as_ref().filter(|it| it.id == run.id), &run);
        let told = self.events.iter().skip(heard).any(|event| matches!(event.body, Body::Run { .. }));
        if !told && (run.origin.kind() != Origin::LOOKUP || run.status == Status::Cancelled) {
            let text = format!("Run {} {}", run.id, self.standing(&run));
            self.say(Event::new(Body::Run { id: run.id.clone(), status: run.status }, text))?;
        }
        Ok(Some(run))
    }

    /// Adds what `run` has used, since it was as `before`.
    pub fn count(&mut self, before: Option<&RunView>, run: &RunView) {
        let (tools, models, tokens) = before.map_or((0, 0, 0), |it| (it.tool_calls, it.model_calls, it.tokens));
        self.tool_calls += run.tool_calls.saturating_sub(tools);
        self.run_model_calls += run.model_calls.saturating_sub(models);
        self.run_tokens += run.tokens.saturating_sub(tokens);
    }

    /// Where a run stands that reports elsewhere, and what it waits for.
    fn standing(&self, run: &RunView) -> String {
        let until = run.wake_at.map(|at| card::moment(at, self.zone()));
        match (run.status, &run.origin, until) {
            (Status::Running, ..) => "is now running. It goes on; `/cancel` stops it.".into(),
            (Status::Waiting, ..) if !run.approvals.is_empty() || !run.questions.is_empty() => "needs you.".into(),
            (Status::Waiting, Origin::Gateway { .. }, Some(until)) => format!(
                "is approved. The call is made when {} comes back for it, and lapses if that is not by {until}.",
                run.requester
            ),
            (Status::Waiting, _, Some(until)) => format!("waits until {until}."),
            (status, ..) => format!("is now {status}."),
        }
    }

    /// Passes on what `run` does until it parks or ends.
    pub async fn follow(
        &mut self,
        run: RunView,
        listener: &mut Listener,
        mut activity: Option<UnboundedReceiver<Activity>>,
    ) -> Result<RunView, Error> {
        let (engine, cancel, id) = (self.engine().clone(), self.cx.cancel.clone(), run.id.clone());
        let mut settled = std::pin::pin!(engine.runs.settled(run, None));
        loop {
            // A run's events are sent before it is reported settled, so taking them first loses none.
            tokio::select! {
                biased;
                Some(now) = async { activity.as_mut()?.recv().await } => self.show_activity(now).await?,
                Some(posted) = listener.events.recv() => self.pass_on_if_of(&id, posted),
                run = &mut settled => {
                    listener.catch_up().await?;
                    while let Ok(posted) = listener.events.try_recv() {
                        self.pass_on_if_of(&id, posted);
                    }
                    return run;
                }
                () = cancel.cancelled() => return engine.runs.get(&self.by, &id).await,
            }
        }
    }

    async fn show_activity(&mut self, activity: Activity) -> Result<(), Error> {
        let Some(live) = self.options.live.clone() else { return Ok(()) };
        match activity {
            Activity::Text(text) => {
                self.streamed += &text;
                live(Live::Text(text));
            }
            Activity::Calling(tool) => {
                let streamed = std::mem::take(&mut self.streamed);
                self.say_streamed(&streamed)?;
                self.flush().await?;
                live(Live::LookingUp(tool));
            }
        }
        Ok(())
    }

    /// Words that a model streamed before it made a call, or broke off, have been seen, and so get their event.
    pub fn say_streamed(&mut self, text: &str) -> Result<(), Error> {
        if text.trim().is_empty() { Ok(()) } else { self.say(Event::model(text)) }
    }

    fn pass_on_if_of(&mut self, run: &RunId, posted: Posted) {
        if posted.run.as_ref() == Some(run) {
            self.pass_on(posted);
        }
    }
}

impl Drop for ActiveTurn {
    fn drop(&mut self) {
        if self.acting {
            self.parts().acting.leave(&self.conversation, self.horizon);
        }
    }
}
