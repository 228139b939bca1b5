//! The work lane: from a sentence to a plan card or one question.

use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};
use sayso_agents::clarify::{self, MOST_QUESTIONS};
use sayso_agents::plan::{self, Gap, PlanRequest, Proposal};
use sayso_core::event::Lane;
use sayso_core::tool::Catalog;
use sayso_core::{schedule, text};
use sayso_engine::Error;

use crate::desk::{About, Facts, History, Request};
use crate::talk::{Handling, Talk};
use crate::waiting::{Open, Waiting};
use crate::words::sentence;

/// What came of trying to plan.
pub(crate) enum Planned {
    /// The turn ends on a card or a question, or on why there can be none.
    Said,
    /// No tool fits, which has been said.
    NoTool,
}

/// Everything that the planner may know besides the request itself.
pub(crate) struct Surroundings {
    catalog: Arc<Catalog>,
    workspace: String,
    now: ZonedDateTime,
    facts: Facts,
    earlier: Option<String>,
}

impl Surroundings {
    pub fn around<'a>(&'a self, request: &'a Request) -> PlanRequest<'a> {
        PlanRequest {
            words: &request.words,
            catalog: &self.catalog,
            workspace: &self.workspace,
            now: self.now.clone(),
            facts: &self.facts.0,
            answers: &request.answers,
            earlier: self.earlier.as_deref(),
            scheduled: request.timing.is_some(),
        }
    }
}

impl Talk {
    pub async fn work(&mut self, sentence: &str, waiting: &Waiting) -> Result<Planned, Error> {
        self.admit()?;
        let words = text::sentence(sentence);
        let mut request = Request {
            sentence: sentence.into(),
            words: words.clone(),
            workspace: self.workspace(),
            ..Request::default()
        };
        if let Some(found) = schedule::find(&words, Timestamp::now(), self.engine().zone()) {
            let allowed = Error::unless_person(&self.by, "schedule work").and(found.timing.map_err(Error::Invalid));
            let Some(timing) = self.unless_refused(allowed)? else { return Ok(Planned::Said) };
            request = Request { words: found.rest, timing: Some(timing), assumptions: found.assumptions, ..request };
        }
        self.plan(request, waiting).await
    }

    async fn plan(&mut self, request: Request, waiting: &Waiting) -> Result<Planned, Error> {
        // A card is the last thing in its turn, and it takes the place of the plan or the question before it.
        let others: Vec<_> =
            waiting.open.iter().filter(|open| matches!(open, Open::Approval(_) | Open::Question(_))).collect();
        if let Some(name) = self.workflow_in(&request.words) {
            self.remind(&others).await?;
            return self.offer_file(&name, request).await.map(|()| Planned::Said);
        }
        match self.clarify_and_propose(&request).await? {
            _ if self.cx.cancel.is_cancelled() => self.tell("Stopped.")?,
            Proposal::Plan(plan) => {
                self.remind(&others).await?;
                self.offer(plan, request).await?;
            }
            Proposal::Ask(gap)
                if request.answers.len() >= MOST_QUESTIONS || request.answers.iter().any(|it| it.0 == gap.key) =>
            {
                self.tell(format!(
                    "I cannot plan this without knowing more: {} Please say it all in one sentence.",
                    gap.question
                ))?;
            }
            Proposal::Ask(gap) => {
                self.remind(&others).await?;
                waiting.offer.iter().try_for_each(|offer| self.close_plan(offer))?;
                self.ask(gap.question.clone(), gap.options.clone(), About::Gap { gap, request: Box::new(request) })?;
            }
            Proposal::NoTool { reason } => {
                self.tell(sentence(&reason))?;
                return Ok(Planned::NoTool);
            }
        }
        Ok(Planned::Said)
    }

    /// The planner's proposal, or a question in its place if it would rest on something that the person left open.
    async fn clarify_and_propose(&self, request: &Request) -> Result<Proposal, Error> {
        if let Some(gap) = clarify::question_on_words(&request.words, &request.answers) {
            return Ok(Proposal::Ask(gap));
        }
        let surroundings = self.surroundings(request).await?;
        let request = surroundings.around(request);
        Ok(match plan::exact(&request) {
            Some(proposal) => proposal,
            None => plan::by_search(&self.parts().search, &request).await,
        })
    }

    pub async fn fill_gap(
        &mut self,
        gap: &Gap,
        mut request: Request,
        answer: &str,
        waiting: &Waiting,
    ) -> Result<Handling, Error> {
        let answer = &text::sentence(answer);
        request.answers.push((gap.key.clone(), answer.into()));
        request.words = clarify::with_answer(&request.words, &gap.key, answer).unwrap_or(request.words);
        self.plan(request, waiting).await?;
        self.flush().await?;
        // An answer that the planner could not use is not worth remembering.
        let went_on = self.events.last().is_some_and(|event| event.prompt().is_some());
        if let Some(fact) = gap.remember_as.as_ref().filter(|_| went_on) {
            let mut facts = self.facts().await?;
            facts.0.insert(fact.clone(), answer.into());
            self.batch.put(&self.by.name, &self.by.name, &facts)?;
        }
        Ok(Handling::Handled(Lane::Reply))
    }

    pub async fn surroundings(&self, request: &Request) -> Result<Surroundings, Error> {
        Ok(Surroundings {
            catalog: self.engine().catalog_soon().await,
            workspace: request.workspace.to_string_lossy().into_owned(),
            now: Timestamp::now().to_zoned_datetime(self.engine().zone().clone()),
            facts: self.facts().await?,
            earlier: self.kept::<History>().await?.and_then(|history| history.earlier),
        })
    }

    /// The saved workflow that a sentence asks to run, now or on a schedule.
    pub fn named_workflow(&self, sentence: &str) -> Option<String> {
        let sentence = &text::sentence(sentence);
        if !sentence.split_whitespace().any(is_a_start) {
            return None;
        }
        let timed = schedule::find(sentence, Timestamp::now(), self.engine().zone());
        self.workflow_in(timed.as_ref().map_or(sentence, |found| &found.rest))
    }

    /// "run backup", "please start the backup workflow".
    fn workflow_in(&self, words: &str) -> Option<String> {
        let said = words.trim_matches(|c: char| ".!… ".contains(c) || text::is_emoji(c)).to_lowercase();
        let is_filler = |word: &&str| ["please", "the", "my", "workflow"].contains(word);
        let mut words: Vec<_> = said.split_whitespace().skip_while(is_filler).collect();
        if words.first().is_some_and(|word| is_a_start(word)) {
            words.remove(0);
        }
        let known = self.engine().workflow_names();
        let called = |words: &[&str]| known.iter().find(|name| name.to_lowercase() == words.join("-")).cloned();
        // A name may itself hold such a word, so they are dropped only as far as needed.
        let (before, after) =
            (words.iter().copied().take_while(is_filler), words.iter().copied().rev().take_while(is_filler));
        let (before, after) = (before.count(), after.count());
        let mut cuts = (0..=before.min(3)).flat_map(|from| (0..=after.min(3)).map(move |less| (from, less)));
        cuts.find_map(|(from, less)| called(words.get(from..words.len() - less)?))
    }
}

fn is_a_start(word: &str) -> bool {
    word.eq_ignore_ascii_case("run") || word.eq_ignore_ascii_case("start")
}
