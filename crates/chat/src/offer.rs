//! A plan that has been made: offering it, and what can be done with its card.

use jiff::Timestamp;
use sayso_engine::{Batch, Error, Start, Stored, Version};
use sayso_machine::event::{Lane, Submission};
use sayso_machine::run::Consent;
use sayso_machine::status::Origin;
use sayso_planner::plan::Plan;
use sayso_route::Sense;
use sayso_text::show;
use sayso_workflow::agent::Call;
use sayso_workflow::template::Template;
use sayso_workflow::{Action, Workflow};
use serde_json::Value;

use crate::conversation_state::{About, Asking, Offer, Request};
use crate::shortcut::Shortcut;
use crate::turn::ActiveTurn;
use crate::waiting::{Open, Waiting};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlanChoice {
    Run,
    JustAnswer,
    Cancel,
    Edit,
    Save,
    Shortcut,
}

impl PlanChoice {
    /// The choices on the card of `offer`, in the order of their keys.
    pub fn of(offer: &Offer) -> Vec<Self> {
        let usual = [Self::Run, Self::JustAnswer, Self::Cancel, Self::Edit, Self::Save];
        let usual = usual.into_iter().filter(|choice| match choice {
            Self::Edit | Self::Save if offer.schedule_edit.is_some() => false,
            Self::Save => !offer.for_agent,
            _ => true,
        });
        usual.chain(offer.shortcut.as_ref().map(|_| Self::Shortcut)).collect()
    }

    pub fn label(self, offer: &Offer) -> &'static str {
        match self {
            Self::Run if offer.request.timing.is_some() => "Schedule",
            Self::Run => "Run",
            Self::JustAnswer => "Just answer it",
            Self::Cancel => "Cancel",
            Self::Edit => "Edit",
            Self::Save => "Save",
            Self::Shortcut => offer.shortcut.as_ref().map_or("", Shortcut::label),
        }
    }

    /// A plain yes is only ever *Run*.
    pub fn sense(self) -> Sense {
        match self {
            Self::Run => Sense::Yes,
            Self::Cancel => Sense::No,
            Self::JustAnswer | Self::Edit | Self::Save | Self::Shortcut => Sense::Neither,
        }
    }
}

impl ActiveTurn {
    /// `calls` are those that the loop proposed, if the plan comes from them.
    pub async fn offer(&mut self, plan: Plan, request: Request, calls: Vec<Call>) -> Result<(), Error> {
        let checked = self.engine().workflows.check_value(&plan.document).await;
        let checked = checked.map_err(|found| Error::Invalid(format!("the plan does not pass the checker:\n{found}")));
        let Some(workflow) = self.unless_refused(checked)? else { return Ok(()) };
        let workflow = marked(workflow, &calls);
        let mut offer = Offer { calls, ..Offer::new(request, plan, workflow) };
        if !offer.calls.is_empty() {
            offer.calls = offer.final_calls().unwrap_or_default();
        }
        self.put_up(offer).await
    }

    pub async fn offer_file(&mut self, name: &str, request: Request) -> Result<(), Error> {
        let command =
            if request.timing.is_some() { format!("/schedule add {name} WHEN") } else { format!("/run {name}") };
        let cure = |why| Error::Invalid(format!("{why}; give its inputs as `{command} {{\"NAME\": …}}`"));
        let found = self.engine().workflows.get(name).await;
        let found =
            found.and_then(|it| it.workflow().bind_inputs(&Value::Null).map(|_| it.workflow().clone()).map_err(cure));
        let Some(workflow) = self.unless_refused(found)? else { return Ok(()) };
        self.put_up(Offer { from_file: true, ..Offer::new(request, Plan::default(), workflow) }).await
    }

    pub async fn put_up(&mut self, mut offer: Offer) -> Result<(), Error> {
        (offer.shortcut, offer.for_agent) = (self.shortcut(&offer).await?, self.by.person().is_none());
        if offer.request.edited {
            offer.summary = self.summary_of(&offer).await?;
        }
        self.discard::<Asking>();
        self.keep(&offer)?;
        let card = self.plan_card(&offer).await?;
        self.say(card)
    }

    pub async fn choose(
        &mut self,
        stored: &Stored<Offer>,
        choice: PlanChoice,
        waiting: &Waiting,
    ) -> Result<Lane, Error> {
        let offer = &stored.value;
        match choice {
            PlanChoice::Run => self.run_plan(stored, None).await?,
            PlanChoice::Shortcut => self.run_plan(stored, offer.shortcut.clone()).await?,
            PlanChoice::Cancel => self.drop_plan(stored, false)?,
            PlanChoice::JustAnswer => {
                let again =
                    Submission { message: offer.request.sentence.clone(), skip_plan: true, ..Submission::default() };
                return self.route(&again, waiting).await;
            }
            PlanChoice::Edit | PlanChoice::Save if offer.from_file => {
                self.tell(format!(
                    "`{}` is a saved workflow; edit its file in the home's `workflows` folder.",
                    offer.workflow.name
                ))?;
                self.show(&Open::Plan(Box::new(stored.clone()))).await?;
            }
            PlanChoice::Edit => {
                if !self.hides_part_of(offer).await? {
                    let workflow = show::quote(&offer.yaml(&offer.workflow.name), "  ");
                    self.tell(format!("The plan as a workflow:{workflow}"))?;
                }
                let question =
                    "What should change? Say it in words, or send the whole workflow. `cancel` keeps it as it is.";
                self.ask(question, Vec::new(), About::PlanEdit(offer.id.clone()))?;
            }
            PlanChoice::Save => self.ask("What should it be called?", Vec::new(), About::PlanName(offer.id.clone()))?,
        }
        Ok(Lane::Reply)
    }

    /// The card is used up in the same commit as the start, so two presses make one run.
    async fn run_plan(&mut self, stored: &Stored<Offer>, shortcut: Option<Shortcut>) -> Result<(), Error> {
        let (offer, mut with) = (&stored.value, Batch::default());
        with.put_if(&stored.key, stored.version, &self.by.name, &Offer { open: false, ..offer.clone() })?;
        if let Some(edit) = &offer.schedule_edit {
            return self.edit_schedule(stored, edit, with).await;
        }
        let version = Version::new(offer.workflow.clone())?;
        if let Some(timing) = &offer.request.timing {
            let grants = if let Some(Shortcut::Allow(grants)) = shortcut { grants } else { Vec::new() };
            return self.schedule_plan(offer, version, timing.clone(), grants, with).await;
        }
        let consent = match (shortcut, self.by.person()) {
            (Some(Shortcut::Approve(calls)), Some(by)) => {
                Some(Consent::new(&by, offer.id.clone(), Timestamp::now(), calls))
            }
            _ => None,
        };
        let mut start = Start {
            origin: if offer.from_file {
                Origin::Direct
            } else {
                Origin::Plan { sentence: offer.request.sentence.clone() }
            },
            workspace: Some(offer.request.workspace.clone()),
            conversation: Some(self.conversation.clone()),
            consent,
            with,
            ..Start::new(version, Value::Null)
        };
        let _following = self.continue_after(&mut start, &offer.request, &offer.calls)?;
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let run = self.drive(None, async { engine.runs.start(&by, start).await.map_err(already_used) }).await?;
        self.after(run).await
    }

    pub fn close_plan(&mut self, stored: &Stored<Offer>) -> Result<(), Error> {
        if stored.value.open { self.keep(&Offer { open: false, ..stored.value.clone() }) } else { Ok(()) }
    }

    pub fn drop_plan(&mut self, stored: &Stored<Offer>, more_words: bool) -> Result<(), Error> {
        self.close_plan(stored)?;
        let rest = if more_words { " The other words were not acted on." } else { "" };
        self.tell(format!("Cancelled. The plan was not run, and no setting was changed.{rest}"))
    }

    pub async fn save_plan(&mut self, offer: Option<&Offer>, name: &str) -> Result<(), Error> {
        let Some(offer) = offer.filter(|offer| !offer.from_file && offer.schedule_edit.is_none()) else {
            return self.tell("There is no plan here to save.");
        };
        let name = name.split_whitespace().collect::<Vec<_>>().join("-");
        let kept = offer.afresh().map_or_else(|| offer.clone(), |plan| Offer { plan, ..offer.clone() });
        let saved = self.engine().workflows.save(&self.by, &name, &kept.yaml(&name), false).await;
        if let Some(path) = self.unless_refused(saved)? {
            self.tell(format!("Saved as {}. `/run {name}` starts it.", path.display()))?;
        }
        if offer.open { self.put_up(offer.clone()).await } else { Ok(()) }
    }
}

pub(crate) fn already_used(error: Error) -> Error {
    match error {
        Error::Conflict(_) => {
            Error::Conflict("that plan was already started or changed, so this reply did nothing".into())
        }
        error => error,
    }
}

/// Marks the arguments that are still as the loop proposed them with their origins, which the checker cannot know.
fn marked(mut workflow: Workflow, calls: &[Call]) -> Workflow {
    let mut steps = workflow.steps.to_vec();
    for step in &mut steps {
        let Action::Tool { tool, args: Template::Literal(args), sources, .. } = &mut step.action else { continue };
        for call in calls.iter().filter(|call| call.tool == *tool) {
            let kept = call.sources.iter().filter(|(name, _)| call.args.get(name) == args.get(name));
            sources.extend(kept.map(|(name, origin)| (name.clone(), *origin)));
        }
    }
    workflow.steps = steps.into();
    workflow
}
