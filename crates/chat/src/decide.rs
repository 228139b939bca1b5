//! Carries out a reply, once it is known which prompt it is for and what it means.

use sayso_dictation::tighten;
use sayso_engine::Error;
use sayso_machine::event::Lane;
use sayso_machine::prompt::{Answer, Approval, Decision, Question, QuestionKind};
use sayso_machine::status::RunView;
use sayso_models::{ModelKind, ModelRole};
use sayso_planner::{agent, plan};
use sayso_policy::secrets;

use crate::conversation_state::{About, Asking};
use crate::offer::PlanChoice;
use crate::reply::Meaning;
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::{Open, Waiting};
use crate::words::unquoted;

impl ActiveTurn {
    pub async fn act(&mut self, open: &Open, meaning: Meaning, waiting: &Waiting) -> Result<Handling, Error> {
        if let Meaning::Yes(index) = meaning
            && let Some(why) = self.bar_to_a_yes(open, index).await?
        {
            self.tell(why)?;
            return self.show(open).await.map(|()| Handling::Handled(Lane::Reply));
        }
        match (open, meaning) {
            (_, Meaning::Unrelated) => return Ok(Handling::NotMine),
            (Open::Approval(_) | Open::Question(_), _) if self.by.person().is_none() => {
                self.tell("Only an owner or an approver may answer that, so it still waits. `/cancel` withdraws it.")?;
            }
            (Open::Plan(offer), Meaning::Yes(index) | Meaning::Aside(index)) => {
                match PlanChoice::of(&offer.value).get(index) {
                    Some(choice) => return self.choose(offer, *choice, waiting).await.map(Handling::Handled),
                    None => self.show_again(open).await?,
                }
            }
            (Open::Plan(offer), Meaning::No { more }) => self.drop_plan(offer, more.is_some())?,
            (Open::Plan(offer), Meaning::Change(words)) => {
                // Words after a yes go to a model only if the plan is a model's.
                let with_model = !offer.value.calls.is_empty() || plan::is_follow_up(&words);
                if !self.revise_plan(&offer.value, &words, with_model).await? {
                    self.show_again(open).await?;
                }
            }
            (Open::Approval(it), Meaning::Yes(Approval::FOR_THE_SESSION)) => {
                let (engine, by) = (self.engine().clone(), self.by.clone());
                let run =
                    self.drive(Some(&it.run), engine.grants.approve_for_the_session(&by, &it.id, &it.digest)).await?;
                self.after(run).await?;
            }
            (Open::Approval(it), Meaning::Yes(_)) => self.decide(it, Decision::Approve { args: None }, None).await?,
            (Open::Approval(it), Meaning::No { more }) => self.decide(it, Decision::Deny, more).await?,
            // An edit could take the call out of its rule, and so bring the rest of it into view.
            (Open::Approval(it), _) if self.shown_args(it).await?.is_none() => {
                self.tell("That call is not shown here, so here it can only be cancelled. Reply `no` to do that.")?;
                self.show(open).await?;
            }
            (Open::Approval(it), Meaning::Aside(_) | Meaning::Change(_)) if it.is_list() => {
                self.decide(it, Decision::Revise { args: serde_json::Value::Null }, None).await?;
            }
            (Open::Approval(it), Meaning::Aside(_)) => self.ask_for_edit(it)?,
            (Open::Approval(it), Meaning::Change(words)) => self.revise_call(it, &words, !it.drafts.is_empty()).await?,
            (Open::Question(it), Meaning::Yes(index)) => self.answer_question(it, Answer::Option(index)).await?,
            (Open::Question(it), Meaning::Words(words)) => {
                self.answer_question(it, Answer::Text(unquoted(&words))).await?
            }
            (Open::Question(it), Meaning::No { .. }) => self.answer_question(it, Answer::Decline).await?,
            (Open::Asking(it), Meaning::No { .. }) => self.drop_asking(it, waiting).await?,
            (Open::Asking(it), Meaning::Words(words)) => return self.take_answer(it, None, &words, waiting).await,
            (Open::Asking(it), Meaning::Aside(index)) => {
                let label = it.options.get(index).cloned().unwrap_or_default();
                return self.take_answer(it, Some(index), &label, waiting).await;
            }
            _ => self.show_again(open).await?,
        }
        Ok(Handling::Handled(Lane::Reply))
    }

    /// Why this yes cannot let a call out: it may have been misheard, or the call was never shown.
    async fn bar_to_a_yes(&self, open: &Open, index: usize) -> Result<Option<&'static str>, Error> {
        let lets_a_call_out = match open {
            Open::Approval(_) => true,
            // A tool may ask its own "shall I?", and goes on with its effect on the answer.
            Open::Question(it) => matches!(it.kind, QuestionKind::Uncertain | QuestionKind::Tool),
            Open::Plan(_) | Open::Asking(_) => open.is_shortcut(index),
        };
        Ok(match open {
            _ if self.spoken && lets_a_call_out => {
                Some("A voice note cannot approve, so nothing ran. Press the button, or type your answer.")
            }
            Open::Approval(it) if self.shown_args(it).await?.is_none() => {
                Some("That call is not shown here, so it cannot be approved here. Nothing ran.")
            }
            _ => None,
        })
    }

    async fn show_again(&mut self, open: &Open) -> Result<(), Error> {
        self.tell(match open {
            Open::Approval(_) => {
                "That is not a plain yes, so nothing ran. Reply 1 to approve, or 2 to cancel the call."
            }
            Open::Plan(_) => "That is not a plain yes, so nothing ran. Reply `run`, or `cancel` to drop the plan.",
            Open::Question(it) if it.kind == QuestionKind::Uncertain => "Please reply with one of the choices.",
            Open::Question(_) | Open::Asking(_) => "Please reply with one of the choices, or `cancel`.",
        })?;
        // Not `show`: an unclear reply does not single this prompt out from others.
        let card = self.card(open).await?;
        self.say(card)
    }

    async fn decide(&mut self, approval: &Approval, decision: Decision, note: Option<String>) -> Result<(), Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let decided = engine.runs.decide(&by, &approval.id, &approval.digest, decision, note);
        if let run @ Some(_) = self.drive(Some(&approval.run), decided).await? {
            return self.after(run).await;
        }
        // It was refused. If that is because its file or its tool has changed, another card has taken its place.
        let waiting = engine.runs.get(&by, &approval.run).await.map(|run| run.approvals).unwrap_or_default();
        let new = waiting.into_iter().filter(|it| it.step == approval.step && it.id != approval.id);
        self.show_any(&new.map(Open::Approval).collect::<Vec<_>>()).await
    }

    async fn answer_question(&mut self, question: &Question, answer: Answer) -> Result<(), Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        match self.drive(question.run.as_ref(), engine.runs.answer(&by, &question.id, answer)).await? {
            None => match self.pending(&question.id).await? {
                Some(open) => self.show(&open).await,
                None => Ok(()),
            },
            run => self.after(run).await,
        }
    }

    /// Ends the turn on what the run still needs, or on the plan that follows it.
    pub async fn after(&mut self, run: Option<RunView>) -> Result<(), Error> {
        let Some(run) = run else { return Ok(()) };
        if run.status.is_final() {
            return self.after_the_end(&run).await;
        }
        if self.events.last().is_some_and(|event| event.prompt().is_some()) {
            return Ok(());
        }
        let approvals = run.approvals.into_iter().map(Open::Approval);
        self.show_any(&approvals.chain(run.questions.into_iter().map(Open::Question)).collect::<Vec<_>>()).await
    }

    fn ask_for_edit(&mut self, approval: &Approval) -> Result<(), Error> {
        let name = approval.args.as_object().and_then(|args| args.keys().next()).map_or("name", String::as_str);
        let question = format!(
            "What should change? Say it in words, as `{name}: …`, or as JSON. `cancel` keeps the call as it is."
        );
        self.ask(question, Vec::new(), About::CallEdit(approval.id.clone()))
    }

    /// A change only ever yields a new card.
    async fn revise_call(&mut self, approval: &Approval, words: &str, with_model: bool) -> Result<(), Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let (catalog, models) = (engine.settings.catalog().await, engine.models());
        let is_small = models.kind(ModelRole::Editor) == ModelKind::Embedded && models.is_ready(ModelRole::Editor);
        let tool = catalog.get(&approval.tool);
        let revised = match (tool, tool.and_then(|tool| plan::revise_args(tool, &approval.args, words))) {
            // A small model would write the whole draft anew, slowly and with changes of its own.
            (_, None) if let (Some(draft), true) = (approval.drafts.first(), with_model && is_small) => {
                let amended = tighten::amend_by_model(models, &approval.args, &draft.arg, words, &self.cx).await;
                amended.iter().try_for_each(|(_, told)| self.tell(told))?;
                amended.map(|(args, _)| args)
            }
            (Some(tool), None) if with_model && models.is_ready(ModelRole::Planner) => {
                agent::revised_args(models, tool, &approval.args, words, &self.cx).await
            }
            (_, revised) => revised,
        };
        let revised = revised.and_then(|mut args| secrets::unmask(&mut args, &approval.args).then_some(args));
        let Some(args) = revised.filter(|args| *args != approval.args) else {
            self.tell(
                "I could not make a change of that, and nothing ran. Reply 3 to edit the call, or 2 to cancel it.",
            )?;
            return self.show(&Open::Approval(approval.clone())).await;
        };
        let revised = engine.runs.decide(&by, &approval.id, &approval.digest, Decision::Revise { args }, None);
        let run = self.drive(Some(&approval.run), revised).await?;
        let Some(run) = run else {
            let still = self.pending(&approval.id).await?;
            return self.show_any(still.as_slice()).await;
        };
        let Some(new) = run.approvals.into_iter().find(|it| it.step == approval.step) else { return Ok(()) };
        if self.events.last().and_then(|event| event.prompt()) == Some(&new.id) {
            return self.keep(&crate::conversation_state::Focus(new.id));
        }
        self.show(&Open::Approval(new)).await
    }

    async fn take_answer(
        &mut self,
        asking: &Asking,
        index: Option<usize>,
        words: &str,
        waiting: &Waiting,
    ) -> Result<Handling, Error> {
        self.discard::<Asking>();
        let offer = |id: &sayso_machine::id::PromptId| {
            waiting.offer.as_ref().map(|it| &it.value).filter(|offer| offer.id == *id)
        };
        match &asking.about {
            About::Gap { gap, request } => {
                return self.fill_gap(gap, (**request).clone(), &unquoted(words), waiting).await;
            }
            About::PlanEdit(id) => match offer(id) {
                Some(offer) => self.edit_plan(offer, words).await?,
                None => self.tell("That plan is no longer open.")?,
            },
            About::PlanName(id) => self.save_plan(offer(id), &unquoted(words)).await?,
            About::CallEdit(id) => match self.pending(id).await? {
                Some(Open::Approval(approval)) => self.revise_call(&approval, words, true).await?,
                _ => self.tell("That call no longer waits, so nothing was changed.")?,
            },
            About::ChangeOrPiece { words, .. } if index == Some(1) => return self.take_piece(words).await,
            About::ChangeOrPiece { approval, words } => match self.pending(approval).await? {
                Some(Open::Approval(approval)) => Box::pin(self.change_draft(&approval, words)).await?,
                _ => self.tell("That draft no longer waits, so nothing was changed.")?,
            },
            About::Which(ids) => {
                let id = index.and_then(|index| ids.get(index)).unwrap_or(&asking.id);
                match waiting.find(id).cloned().or(self.pending(id).await?) {
                    Some(open) => self.show(&open).await?,
                    None => self.tell("That is no longer open.")?,
                }
            }
        }
        Ok(Handling::Handled(Lane::Reply))
    }

    pub async fn drop_asking(&mut self, asking: &Asking, waiting: &Waiting) -> Result<(), Error> {
        self.discard::<Asking>();
        match &asking.about {
            About::Gap { .. } => self.tell("Dropped. Nothing was planned or run."),
            About::Which(_) => self.tell("Nothing was decided; they still wait."),
            About::PlanEdit(id)
            | About::PlanName(id)
            | About::CallEdit(id)
            | About::ChangeOrPiece { approval: id, .. } => {
                self.tell("Left as it was.")?;
                let back = waiting.find(id).cloned().or(self.pending(id).await?);
                self.show_any(back.as_slice()).await
            }
        }
    }
}
