//! Sends a sentence down its lane: the router's choice, unless *Just answer it* or *Plan it* overrules it.

use sayso_engine::Error;
use sayso_machine::event::{Lane, Submission};
use sayso_planner::plan;

use crate::conversation_state::Asking;
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::Waiting;

/// In words.
pub(crate) const LONGEST_FRAGMENT: usize = 5;

impl ActiveTurn {
    pub async fn route(&mut self, submission: &Submission, waiting: &Waiting) -> Result<Lane, Error> {
        let words = submission.message.as_str();
        if !submission.skip_plan
            && !submission.force_plan
            && let Handling::Handled(lane) = self.manage_schedule(&sayso_text::sentence(words)).await?
        {
            self.remind(&Vec::from_iter(&waiting.open)).await?;
            return Ok(lane);
        }
        let routed = match sayso_route::route(words).lane {
            _ if self.named_workflow(words).is_some() => Lane::Work,
            sayso_route::Lane::Social => Lane::Social,
            sayso_route::Lane::Work => Lane::Work,
            // "The second one" reads as chat, and goes on from the work before it.
            _ if self.goes_on_from_work(words, waiting).await? => Lane::Work,
            _ => Lane::Answer,
        };
        let lane = match routed {
            Lane::Work if submission.skip_plan => Lane::Answer,
            _ if submission.force_plan => Lane::Work,
            lane => lane,
        };
        if lane != Lane::Social {
            self.admit()?;
            self.engine().settings.reload().await;
        }
        if lane != routed {
            self.note_correction(words, routed, lane)?;
        }
        let mut open: Vec<_> = waiting.open.iter().collect();
        if let Some(offer) =
            waiting.offer.as_ref().filter(|it| it.value.request.sentence == words && lane == Lane::Answer)
        {
            self.close_plan(offer)?;
            open.retain(|it| it.id() != &offer.value.id);
        }
        match lane {
            Lane::Social => {
                self.tell(sayso_route::social_reply(words))?;
                self.remind(&open).await?;
            }
            Lane::Work => {
                let changed = match waiting.offer.as_ref().filter(|_| plan::is_follow_up(words)) {
                    Some(offer) => self.revise_plan(&offer.value, words, offer.value.open).await?,
                    None => false,
                };
                if !changed {
                    self.work(words, submission.quoted.clone(), waiting).await?;
                }
            }
            _ => self.answer(submission, &open).await?,
        }
        Ok(lane)
    }

    /// Whether `words` are too few to stand alone, ask nothing, and follow a request for work.
    async fn goes_on_from_work(&self, words: &str, waiting: &Waiting) -> Result<bool, Error> {
        let is_fragment = plan::is_follow_up(words) || words.split_whitespace().count() <= LONGEST_FRAGMENT;
        if !is_fragment || sayso_answer::asks_something(words) {
            return Ok(false);
        }
        Ok(waiting.offer.as_ref().is_some_and(|offer| offer.value.open && plan::is_follow_up(words))
            || self.history().await?.was_work && self.answer_from_record(words).await?.is_none())
    }

    /// *Plan it*: the last answered sentence again, with the plan forced.
    pub async fn plan_last_answer(&mut self, waiting: &Waiting) -> Result<Handling, Error> {
        let Some(message) = self.history().await?.answered else {
            self.tell("There is no answer here to plan. `/workflow SENTENCE` plans any sentence.")?;
            return Ok(Handling::Handled(Lane::Reply));
        };
        self.discard::<Asking>();
        self.route(&Submission { message, force_plan: true, ..Submission::default() }, waiting)
            .await
            .map(Handling::Handled)
    }
}
