//! Changes in words to a plan. A change only ever yields a new card, unless it moves a schedule that was just made.

use jiff::Timestamp;
use sayso_engine::Error;
use sayso_models::{ModelKind, ModelRole};
use sayso_planner::plan;
use sayso_planner::plan::Plan;
use sayso_text::schedule::Found;
use sayso_text::{numerals, schedule};
use sayso_workflow::agent::{Call, CallResult, Effects, Entry, Task};
use sayso_workflow::{Action, Step};

use crate::agent::plan_of_one_agent;
use crate::conversation_state::{Offer, Request};
use crate::turn::ActiveTurn;

impl Offer {
    /// The calls that it would make, if they are all final.
    pub fn final_calls(&self) -> Option<Vec<Call>> {
        let call = |step: &Step| {
            let Action::Tool { tool, args, sources, .. } = &step.action else { return None };
            let args = args.as_literal()?.clone();
            let proposed = self.calls.iter().find(|call| (&call.tool, &call.args) == (tool, &args)).cloned();
            Some(proposed.unwrap_or(Call { tool: tool.clone(), args, sources: sources.clone(), ..Call::default() }))
        };
        self.workflow.steps.iter().map(call).collect()
    }

    /// The same as the loop is told of them.
    pub fn as_entry(&self) -> Option<Entry> {
        let calls = self.final_calls().filter(|calls| !calls.is_empty() && self.request.timing.is_none())?;
        let waits = CallResult::NotMade("the user has not approved it, and says more".into());
        Some(Entry::Calls(calls.into_iter().map(|call| (call, waits.clone())).collect()))
    }
}

impl ActiveTurn {
    /// Makes the change that `words` ask for, if they ask for one that can be made.
    pub async fn revise_plan(&mut self, offer: &Offer, words: &str, with_model: bool) -> Result<bool, Error> {
        let found = match &offer.request.timing {
            _ if self.by.person().is_none() || offer.schedule_edit.is_some() => None,
            Some(old) => schedule::find_change(words, old, Timestamp::now()).or_else(|| {
                let sentence = with_new_number(&offer.request, words)?;
                Some(Found { rest: String::new(), ..schedule::find(&sentence, Timestamp::now(), old.zone())? })
            }),
            // Beside calls that a model wrote, a single time is more likely a new argument.
            None => schedule::find(words, Timestamp::now(), self.zone())
                .filter(|found| offer.calls.is_empty() || found.timing.as_ref().is_ok_and(|it| !it.is_once())),
        };
        if let Some(found) = found.filter(|found| found.timing.is_ok()) {
            return self.retime(offer, words, found).await.map(|()| true);
        }
        // What the loop has done is changed by doing more, and not by doing it again.
        if offer.schedule.is_some() || !offer.open && !offer.calls.is_empty() {
            return Ok(false);
        }
        let sentence = format!("{}; {words}", offer.request.sentence);
        let mut request = Request { sentence, edited: true, ..offer.request.clone() };
        if let Some(plan) = self.revised_exactly(offer, &request, words).await? {
            if !offer.calls.is_empty() {
                // Such a plan may be saved as a task in these words, which must then hold the change.
                request.words = format!("{}; {words}", request.words);
                request.so_far.extend(offer.as_entry().into_iter().chain([Entry::Said(words.into())]));
            }
            return self.offer(plan, request, offer.calls.clone()).await.map(|()| true);
        }
        let has_model = self.engine().models().kind(ModelRole::Planner) != ModelKind::None;
        if !with_model || !has_model || offer.plan.document.is_null() {
            return Ok(false);
        }
        self.admit()?;
        match offer.as_entry() {
            Some(entry) => request.so_far.extend([entry, Entry::Said(words.into())]),
            None => request.words = format!("{}; {words}", request.words),
        }
        if request.timing.is_some() {
            self.offer(plan_of_one_agent(&request), request, Vec::new()).await?;
        } else {
            self.run_loop(Request { effects: Some(Effects::Proposed), ..request }, Task::default()).await?;
        }
        Ok(true)
    }

    async fn revised_exactly(&self, offer: &Offer, request: &Request, words: &str) -> Result<Option<Plan>, Error> {
        if offer.plan.document.is_null() {
            return Ok(None);
        }
        Ok(plan::revise(&offer.plan, words, &self.surroundings(request, true).await?.around(request)))
    }

    /// Offers the plan again for the times that `found` has read in `words`.
    pub async fn retime(&mut self, offer: &Offer, words: &str, found: Found) -> Result<(), Error> {
        let Some(timing) = self.unless_refused(found.timing.map_err(Error::Invalid))? else { return Ok(()) };
        if let Some(id) = &offer.schedule {
            return self.move_schedule(offer, id, timing).await;
        }
        let sentence = format!("{}; {words}", offer.request.sentence);
        let mut request =
            Request { sentence, timing: Some(timing), assumptions: found.assumptions, ..offer.request.clone() };
        let revised = self.revised_exactly(offer, &request, &found.rest).await?;
        request.edited |= revised.as_ref().is_some_and(|it| it.document != offer.plan.document);
        match offer.afresh().or(revised) {
            Some(plan) => self.offer(plan, request, Vec::new()).await,
            None => self.put_up(Offer { request, ..offer.again() }).await,
        }
    }

    pub async fn edit_plan(&mut self, offer: &Offer, words: &str) -> Result<(), Error> {
        if words.lines().any(|line| line.starts_with("steps:")) {
            let read = self.engine().workflows.check(words).await;
            let read =
                read.map_err(|found| Error::Invalid(format!("that workflow has errors:\n{}", found.render("plan"))));
            if let Some(mut workflow) = self.unless_refused(read)? {
                // A description that came back untouched is of the plan as it was, unless the person wrote it.
                let is_theirs = offer.written.is_some() && offer.workflow.description.is_some();
                workflow.description.take_if(|it| !is_theirs && it.as_str() == offer.description());
                let edited = Offer::new(Request { edited: true, ..offer.request.clone() }, Plan::default(), workflow);
                return self.put_up(Offer { written: Some(words.into()), ..edited }).await;
            }
        } else if self.revise_plan(offer, words, true).await? {
            return Ok(());
        } else {
            self.tell("I could not make a change of that. The plan is as it was.")?;
        }
        self.put_up(offer.again()).await
    }
}

/// The sentence of a scheduled request, with the one number of `words` in place of the one that its time had. "Make it
/// 11" then means what the first number did, be that an hour of the evening or some minutes.
fn with_new_number(request: &Request, words: &str) -> Option<String> {
    let [new] = &numerals(words)[..] else { return None };
    let (sentence, others) = (&request.sentence, sayso_text::numbers(&request.words));
    let mut old = numerals(sentence);
    old.retain(|it| !it.readings.iter().any(|reading| others.contains(reading)));
    let span = match &old[..] {
        [only] => only.span.clone(),
        [hour, minute] if sentence.get(hour.span.end..minute.span.start) == Some(":") => {
            hour.span.start..minute.span.end
        }
        _ => return None,
    };
    Some([sentence.get(..span.start)?, words.get(new.span.clone())?, sentence.get(span.end..)?].concat())
}
