//! The work lane: an exact phrase is planned at once, and anything else goes to the loop.

use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};
use sayso_engine::Error;
use sayso_machine::event::Lane;
use sayso_models::{ModelKind, ModelRole};
use sayso_planner::plan::{Gap, Plan, PlanRequest, Proposal};
use sayso_planner::{missing, plan};
use sayso_text::{schedule, show};
use sayso_workflow::agent::{Effects, Entry, MOST_QUESTIONS, Task};
use sayso_workflow::template::Template;
use sayso_workflow::tool::Catalog;

use crate::agent::{self, plan_of_one_agent};
use crate::conversation_state::{About, Facts, Request};
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::{Open, Waiting};
use crate::words::sentence;

/// Everything that an exact phrase may rest on besides the request itself.
pub(crate) struct Surroundings {
    catalog: Arc<Catalog>,
    workspace: String,
    now: ZonedDateTime,
    facts: Facts,
    pub earlier: Option<String>,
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

impl ActiveTurn {
    pub async fn work(&mut self, sentence: &str, quoted: Option<String>, waiting: &Waiting) -> Result<(), Error> {
        self.admit()?;
        self.engine().settings.reload().await;
        let words = sayso_text::sentence(sentence);
        let workspace = self.workspace();
        let mut request =
            Request { sentence: sentence.into(), words: words.clone(), workspace, quoted, ..Request::default() };
        if let Some(found) = schedule::find(&words, Timestamp::now(), self.zone()) {
            let rest = Request {
                words: found.rest,
                timing: found.timing.clone().ok(),
                assumptions: found.assumptions,
                ..request.clone()
            };
            // In any other sentence, the time may as well be an argument.
            if found.sure || self.workflow_in(&rest.words).is_some() || self.exact(&rest).await?.is_some() {
                let allowed = Error::unless_person(&self.by, "schedule work").and(found.timing.map_err(Error::Invalid));
                if self.unless_refused(allowed)?.is_none() {
                    return Ok(());
                }
                request = rest;
            }
        }
        self.plan(request, waiting).await
    }

    pub async fn exact(&self, request: &Request) -> Result<Option<Proposal>, Error> {
        Ok(plan::exact(&self.surroundings(request, true).await?.around(request)))
    }

    async fn plan(&mut self, request: Request, waiting: &Waiting) -> Result<(), Error> {
        // A card is the last thing in its turn, and it takes the place of the plan or the question before it.
        let others: Vec<_> =
            waiting.open.iter().filter(|open| matches!(open, Open::Approval(_) | Open::Question(_))).collect();
        if let Some(name) = self.workflow_in(&request.words) {
            self.remind(&others).await?;
            return self.offer_file(&name, request).await;
        }
        let surroundings = self.surroundings(&request, true).await?;
        let gap = missing::question_on_words(&request.words, &request.answers).map(Proposal::Ask);
        let has_model = self.engine().models().kind(ModelRole::Planner) != ModelKind::None;
        let exact = match gap.or_else(|| plan::exact(&surroundings.around(&request))) {
            Some(Proposal::Plan(plan)) if request.timing.is_none() => {
                match self.dry_look(&plan, &surroundings).await? {
                    // The model can look for what was meant.
                    Some(_) if has_model => None,
                    Some(reason) => Some(Proposal::NoTool { reason }),
                    None => Some(Proposal::Plan(plan)),
                }
            }
            exact => exact,
        };
        let proposal = match exact {
            Some(proposal) => proposal,
            None if !has_model => {
                plan::by_search(self.engine().planning.search(), &surroundings.around(&request)).await
            }
            None if request.timing.is_some() => Proposal::Plan(plan_of_one_agent(&request)),
            None => {
                // The words may go on from a plan that is still open.
                let open = waiting.offer.as_ref().map(|it| &it.value).filter(|offer| offer.open);
                let earlier = open.map(|offer| {
                    [Entry::Said(offer.request.words.clone())].into_iter().chain(offer.as_entry()).collect()
                });
                let task =
                    Task { earlier: earlier.filter(|it: &Vec<_>| it.len() > 1).unwrap_or_default(), ..Task::default() };
                return self.run_loop(Request { effects: Some(Effects::Proposed), ..request }, task).await;
            }
        };
        match proposal {
            Proposal::Plan(plan) => {
                self.remind(&others).await?;
                self.offer(plan, request, Vec::new()).await
            }
            Proposal::Ask(gap)
                if request.answers.len() >= MOST_QUESTIONS || request.answers.iter().any(|it| it.0 == gap.key) =>
            {
                self.tell(format!(
                    "I cannot plan this without knowing more: {} Please say it all in one sentence.",
                    gap.question
                ))
            }
            Proposal::Ask(gap) => {
                self.remind(&others).await?;
                waiting.offer.iter().try_for_each(|offer| self.close_plan(offer))?;
                self.ask(gap.question.clone(), gap.options.clone(), About::Gap { gap, request: Box::new(request) })
            }
            Proposal::NoTool { reason } => {
                self.tell(sentence(&reason))?;
                self.remind(&Vec::from_iter(&waiting.open)).await
            }
        }
    }

    /// Why the first step of an exact plan could only fail or lead to nothing, if it could.
    async fn dry_look(&self, plan: &Plan, surroundings: &Surroundings) -> Result<Option<String>, Error> {
        let (engine, workspace) = (self.engine(), surroundings.workspace.as_str());
        let Some((first, later)) = plan.steps().split_first() else { return Ok(None) };
        let Ok(Template::Literal(args)) = Template::parse(&first["args"]) else { return Ok(None) };
        match first["tool"].as_str().unwrap_or_default() {
            "files.list" if later.is_empty() => Ok(None),
            // To try a read is harmless, unless the file is known to be elsewhere.
            "files.read" => {
                let (outline, path) =
                    (engine.planning.outline(&self.by, workspace).await?, show::readable(&args["path"]));
                let found =
                    outline.iter().find(|it| it.ends_with(&format!("/{path}"))).filter(|_| !outline.contains(&path));
                Ok(found.map(|found| format!("there is no `{path}`, but there is `{found}`")))
            }
            tool => engine.planning.dry_look(&self.by, workspace, tool, &args).await,
        }
    }

    pub async fn fill_gap(
        &mut self,
        gap: &Gap,
        mut request: Request,
        answer: &str,
        waiting: &Waiting,
    ) -> Result<Handling, Error> {
        if gap.key == agent::QUESTION {
            request.so_far.push(Entry::Said(answer.into()));
            return self.run_loop(request, Task::default()).await.map(|()| Handling::Handled(Lane::Reply));
        }
        let answer = &sayso_text::sentence(answer);
        request.answers.push((gap.key.clone(), answer.into()));
        request.words = missing::with_answer(&request.words, &gap.key, answer).unwrap_or(request.words);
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

    /// With `with_servers`, it waits a little for those that are starting.
    pub async fn surroundings(&self, request: &Request, with_servers: bool) -> Result<Surroundings, Error> {
        Ok(Surroundings {
            catalog: if with_servers {
                self.engine().settings.catalog_soon().await
            } else {
                self.engine().settings.reload().await;
                self.engine().settings.catalog_now()
            },
            workspace: request.workspace.to_string_lossy().into_owned(),
            now: Timestamp::now().to_zoned_datetime(self.zone().clone()),
            facts: self.facts().await?,
            earlier: self.history().await?.earlier,
        })
    }

    /// The saved workflow that a sentence asks to run, now or on a schedule.
    pub fn named_workflow(&self, sentence: &str) -> Option<String> {
        let sentence = &sayso_text::sentence(sentence);
        if !sentence.split_whitespace().any(is_a_start) {
            return None;
        }
        let timed = schedule::find(sentence, Timestamp::now(), self.zone());
        self.workflow_in(timed.as_ref().map_or(sentence, |found| &found.rest))
    }

    /// "run backup", "please start the backup workflow".
    fn workflow_in(&self, words: &str) -> Option<String> {
        let said = words.trim_matches(|c: char| ".!… ".contains(c) || sayso_text::is_emoji(c)).to_lowercase();
        let is_filler = |word: &&str| ["please", "the", "my", "workflow"].contains(word);
        let mut words: Vec<_> = said.split_whitespace().skip_while(is_filler).collect();
        if words.first().is_some_and(|word| is_a_start(word)) {
            words.remove(0);
        }
        let known = self.engine().workflows.names();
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
