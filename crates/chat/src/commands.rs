//! The chat commands. Each does what it names, with no router and no guessing.

use sayso_engine::{Error, PromptQuery, RunQuery, Start};
use sayso_machine::event::{Body, Lane, Submission};
use sayso_machine::id::RunId;
use sayso_machine::status::Status;

use crate::conversation_state::{About, Facts, Offer};
use crate::history::History;
use crate::precedents::Precedents;
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::Open;
use crate::words::{first_word, inputs, workflow_called};

pub(crate) const HELP: &str = "\
Ask a question, or say what you want done. Work becomes a plan, and nothing goes out until you say yes.
At a plan: run, just answer it, cancel, edit, save. After an answer: plan it.
  /workflow SENTENCE        plan it, whatever it sounds like
  /run NAME [JSON]          start a saved workflow
  /dry NAME [JSON]          do only its look-ups, and show the calls it would make
  /use NAME|off             send what is dictated here to a workflow
  /changes                  set the waiting draft against what was dictated
  /save NAME                save the last plan as a workflow
  /workflows  /tools        what can be run
  /runs [ID [STEP]]         the latest runs, or one of them, or how it stood at a step
  /approvals                what waits for you
  /cancel [RUN]             drop the open plan, or stop a run
  /rewind RUN STEP [JSON]   start again at a step, as a new run
  /again [RUN]              offer an expired run's calls again
  /schedule WHEN            offer the last plan again, to run at those times
  /schedules                list them; /schedule add|change|pause|resume|run|remove
  /forget                   forget what I was told about you, your past plans and the answers so far
  /help";

impl ActiveTurn {
    pub async fn command(&mut self, submission: &Submission) -> Result<Handling, Error> {
        let (first, rest) = first_word(&submission.message);
        let first = sayso_text::folded(first);
        let Some(name) = first.strip_prefix('/') else { return Ok(Handling::NotMine) };
        // "/etc/hosts" is a path.
        if name.is_empty() || !name.chars().all(char::is_alphabetic) {
            return Ok(Handling::NotMine);
        }
        // Sent from a plan's card, these mean that plan, and never one that has taken its place.
        if matches!(name, "save" | "schedule")
            && let Some(shown) = submission.reply_to.as_ref().filter(|id| id.run().is_none())
            && self.kept::<Offer>().await?.is_none_or(|offer| offer.id != *shown)
        {
            self.tell(format!("That plan has been replaced by a newer one, so it was not {name}d."))?;
            return Ok(Handling::Handled(Lane::Command));
        }
        let said = match name {
            "help" | "start" => Ok(HELP.into()),
            "workflows" => Ok(self.list_workflows().await),
            "tools" => Ok(self.list_tools().await),
            "schedules" => self.list_schedules().await,
            "runs" if rest.is_empty() => self.list_runs().await,
            "runs" => self.describe_run(rest).await,
            "use" => self.use_workflow(rest).await,
            "forget" => Ok(self.forget()),
            name => return self.acting_command(name, rest).await.map(|()| Handling::Handled(Lane::Command)),
        };
        self.unless_refused(said)?.map_or(Ok(()), |text| self.tell(text))?;
        Ok(Handling::Handled(Lane::Command))
    }

    async fn acting_command(&mut self, name: &str, rest: &str) -> Result<(), Error> {
        let (engine, by, (target, more)) = (self.engine().clone(), self.by.clone(), first_word(rest));
        let run = match name {
            "approvals" => return self.show_approvals().await,
            "changes" => return self.show_changes().await,
            "schedule" => return self.schedule_command(rest).await,
            "cancel" => return self.cancel(rest).await,
            "workflow" | "save" | "run" | "dry" | "rewind" if rest.is_empty() => return self.usage(name),
            "workflow" => return self.work(rest, None, &self.waiting().await?).await,
            "save" => return self.save_plan(self.kept::<Offer>().await?.as_ref(), rest).await,
            "run" | "dry" => {
                let (workspace, conversation) = (Some(self.workspace()), Some(self.conversation.clone()));
                let start = async {
                    let start = Start::new(
                        engine.workflows.get(&workflow_called(&engine, target)).await?,
                        inputs(more)?.unwrap_or_default(),
                    );
                    engine.runs.start(&by, Start { workspace, conversation, dry: name == "dry", ..start }).await
                };
                self.drive(None, start).await?
            }
            "rewind" => match first_word(more) {
                ("", _) => return self.usage(name),
                (step, input) => {
                    self.drive(None, async { engine.runs.rewind(&by, &RunId::new(target), step, inputs(input)?).await })
                        .await?
                }
            },
            "again" => {
                let Some(id) = self.expired_run(rest).await? else {
                    return self.tell("No run of yours has expired.");
                };
                self.drive(None, engine.runs.ask_again(&by, &id)).await?
            }
            _ => {
                let known = HELP.split_whitespace().filter_map(|word| word.strip_prefix('/'));
                let near = sayso_text::suggest::nearest(name, known)
                    .map(|it| format!(" Did you mean `/{it}`?"))
                    .unwrap_or_default();
                return self.tell(format!("There is no command `/{name}`.{near} `/help` lists them."));
            }
        };
        self.after(run).await
    }

    fn usage(&mut self, name: &str) -> Result<(), Error> {
        let line = HELP.lines().map(str::trim).find(|line| line.starts_with(&format!("/{name} ")));
        self.tell(format!("Use `{}`.", line.and_then(|line| line.split("  ").next()).unwrap_or_default()))
    }

    fn forget(&mut self) -> String {
        self.batch.delete::<Facts>(&self.by.name);
        self.batch.delete::<Precedents>(&self.by.name);
        self.discard::<History>();
        "Forgotten. Runs and the audit trail stay as they are.".into()
    }

    /// Everything that waits and is theirs to see, from any conversation.
    pub async fn everything_open(&self) -> Result<Vec<Open>, Error> {
        let query = PromptQuery::pending();
        let mut open: Vec<_> =
            self.engine().runs.prompts(&self.by, query).await?.items.into_iter().map(|it| it.prompt.into()).collect();
        let own = |it: &Open| match it {
            Open::Plan(_) => true,
            Open::Asking(it) => matches!(it.about, About::Gap { .. }),
            Open::Approval(_) | Open::Question(_) => false,
        };
        open.extend(self.waiting().await?.open.into_iter().filter(own));
        Ok(open)
    }

    async fn show_approvals(&mut self) -> Result<(), Error> {
        match self.everything_open().await?.as_slice() {
            [] => self.tell("Nothing waits for you."),
            open => self.show_any(open).await,
        }
    }

    /// With no run named: the prompt on show, or else the conversation's newest one, or else the caller's live run.
    async fn cancel(&mut self, named: &str) -> Result<(), Error> {
        let waiting = self.waiting().await?;
        let run = match waiting.shown().or(waiting.open.last()).filter(|_| named.is_empty()) {
            Some(Open::Plan(offer)) => return self.drop_plan(offer, false),
            Some(Open::Asking(asking)) => return self.drop_asking(asking, &waiting).await,
            Some(open) => open.id().run(),
            None if named.is_empty() => self.loop_here().await?.or(self.live_run_here().await?),
            None => Some(RunId::new(named)),
        };
        let Some(run) = run else { return self.tell("There is nothing to cancel here.") };
        let (engine, by) = (self.engine().clone(), self.by.clone());
        self.drive(Some(&run), engine.runs.cancel(&by, &run)).await.map(drop)
    }

    /// The newest unfinished run that this conversation has been told about.
    async fn live_run_here(&self) -> Result<Option<RunId>, Error> {
        for posted in self.engine().storage.last_events(&self.conversation, 50).await?.into_iter().rev() {
            if let Body::Run { id, status } = posted.event.body
                && !status.is_final()
                && match self.engine().runs.get(&self.by, &id).await {
                    Err(Error::NotFound(_)) => false,
                    run => !run?.status.is_final(),
                }
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    async fn expired_run(&self, named: &str) -> Result<Option<RunId>, Error> {
        if !named.is_empty() {
            return Ok(Some(RunId::new(named)));
        }
        let runs = self
            .engine()
            .runs
            .list(&self.by, RunQuery { status: Some(Status::Expired), ..RunQuery::default() })
            .await?
            .items;
        Ok(runs.into_iter().find(|run| run.requester == self.by.name).map(|run| run.id))
    }
}
