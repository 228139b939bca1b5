//! What a message is in a conversation that takes dictation, and what comes of one that is no piece of a brief.

use sayso_dictation::clarify::{odds_of_a_question, search_for_an_answer};
use sayso_engine::{Error, Start, Version};
use sayso_machine::card;
use sayso_machine::event::{Event, Submission};
use sayso_machine::prompt::Approval;
use sayso_machine::status::{Origin, Status};
use sayso_models::{Intent, ModelRole, Spoken};
use serde_json::json;

use crate::linked_workflow::LinkedWorkflow;
use crate::reply::{Meaning, begins_as_a_reply, negates_a_yes};
use crate::turn::ActiveTurn;
use crate::waiting::{Open, Waiting};

/// In words: the longest greeting or answer, and the shortest text that can begin a brief.
const SHORT: usize = 15;
pub(crate) const SHORTEST_BRIEF: usize = 4;
/// With less of a probability than this, a change is not told from more dictation.
const SURE: f32 = 0.8;
const DOUBTFUL: std::ops::Range<f32> = 0.02..0.9;
/// How much of a long message is read for this.
const MOST_WORDS: usize = 300;

pub(crate) enum Dictated<'a> {
    Piece,
    Question,
    Change(&'a Approval),
    ChangeOrPiece(&'a Approval),
    /// A greeting, a reply or a remark, which is handled as anywhere else.
    Other,
}

impl ActiveTurn {
    /// Whatever this gets wrong leads at most to a new card, since a yes is never read here.
    pub async fn read_dictated<'a>(&self, words: &str, waiting: &'a Waiting) -> Dictated<'a> {
        let (count, route) = (words.split_whitespace().count(), sayso_route::route(words).lane);
        let (prompt, is_shown) = (waiting.shown().or(waiting.open.last()), waiting.shown().is_some());
        let meaning = prompt.map(|it| it.read(words));
        let is_usual = match (prompt, &meaning) {
            (_, Some(Meaning::Yes(_) | Meaning::Aside(_) | Meaning::No { more: None })) => true,
            (Some(Open::Asking(_) | Open::Plan(_)), _) if is_shown => true,
            (_, Some(Meaning::Words(_))) if is_shown => count <= SHORT,
            (_, Some(Meaning::No { .. })) => count < SHORTEST_BRIEF || negates_a_yes(words),
            (Some(prompt), _) if is_an_edit(words, prompt) => true,
            (_, Some(Meaning::Change(_))) => false,
            _ => count <= SHORT && (route == sayso_route::Lane::Social || self.named_workflow(words).is_some()),
        };
        if is_usual {
            return Dictated::Other;
        }
        let draft = prompt.and_then(draft_of);
        let spoken = Spoken::words(words).into_iter().take(MOST_WORDS).collect();
        let mut intents = self.engine().models().tag(spoken).await.map(|tags| tags.intents).unwrap_or_default();
        let is_a_reply = match meaning {
            Some(Meaning::Unclear) => count < SHORTEST_BRIEF || begins_as_a_reply(words),
            other => matches!(other, Some(Meaning::No { .. } | Meaning::Change(_))),
        };
        if self.is_a_question(words, &intents).await {
            return Dictated::Question;
        }
        intents.retain(|it| it.0 != Intent::Question);
        match (&intents[..], draft) {
            ([(Intent::Other, _), ..], _) if count <= SHORT => Dictated::Other,
            ([(Intent::Change | Intent::Dictation, odds), (Intent::Change | Intent::Dictation, _), ..], Some(it))
                if *odds < SURE =>
            {
                Dictated::ChangeOrPiece(it)
            }
            ([(Intent::Change, _), ..], Some(approval)) => Dictated::Change(approval),
            ([_, ..], _) => Dictated::Piece,
            // With no tagger, only the router and the form of the words are there to go by.
            ([], _) if is_one_question(words, route) => Dictated::Other,
            ([], _) if is_a_reply && count <= SHORT && !goes_on(words) => Dictated::Other,
            ([], _) => Dictated::Piece,
        }
    }

    /// Where the tagger is in doubt, the language model has an equal say.
    async fn is_a_question(&self, words: &str, intents: &[(Intent, f32)]) -> bool {
        let (models, odds) =
            (self.engine().models(), intents.iter().find(|it| it.0 == Intent::Question).map_or(0.0, |it| it.1));
        // One sentence that asks something is never a brief on the tagger's word alone.
        let odds = if is_one_question(words, sayso_route::route(words).lane) { odds.max(0.6) } else { odds };
        let is_open = DOUBTFUL.contains(&odds) && models.is_ready(ModelRole::Clarifier);
        let theirs = if is_open { odds_of_a_question(models, words, &self.cx).await } else { None };
        tracing::debug!("the odds of a question are {odds} and {theirs:?}");
        odds + theirs.unwrap_or(odds) > 1.0
    }

    pub async fn change_draft(&mut self, approval: &Approval, words: &str) -> Result<(), Error> {
        let (open, waiting) = (Open::Approval(approval.clone()), self.waiting().await?);
        self.act(&open, Meaning::Change(words.into()), &waiting).await.map(drop)
    }

    /// `/changes`.
    pub async fn show_changes(&mut self) -> Result<(), Error> {
        let waiting = self.waiting().await?;
        let Some(approval) = waiting.open.iter().rev().find_map(draft_of) else {
            return self.tell("No draft is waiting here.");
        };
        if self.shown_args(approval).await?.is_none() {
            return self.tell("That call is not shown here.");
        }
        self.say(Event::record(card::comparisons(approval).join("\n")))?;
        self.show(&Open::Approval(approval.clone())).await
    }

    /// A question for a fact goes to the workflow's own look-ups, and any other is answered as usual.
    pub async fn answer_fact(
        &mut self,
        link: &LinkedWorkflow,
        submission: &Submission,
        waiting: &Waiting,
    ) -> Result<(), Error> {
        self.admit()?;
        let open = Vec::from_iter(&waiting.open);
        match self.find_fact(link, &submission.message).await? {
            Some(told) => self.tell_from_record(&submission.message, &told).await?,
            None => return self.answer(submission, &open).await,
        }
        self.remind(&open).await
    }

    async fn find_fact(&mut self, link: &LinkedWorkflow, question: &str) -> Result<Option<String>, Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let linked = engine
            .workflows
            .get(&link.workflow)
            .await
            .ok()
            .filter(|it| it.workflow().fact_finder(json!(null)).is_some());
        let Some(linked) = linked.filter(|_| engine.models().is_ready(ModelRole::Clarifier)) else { return Ok(None) };
        let found = search_for_an_answer(engine.models(), question, &self.cx).await;
        let Some(finder) = found.and_then(|it| linked.workflow().fact_finder(it)) else { return Ok(None) };
        let start = Start {
            origin: Origin::Lookup { question: question.into() },
            workspace: Some(self.workspace()),
            ..Start::new(Version::new(finder)?, json!({}))
        };
        let Ok(started) = engine.runs.start(&by, start).await else { return Ok(None) };
        let run = engine.runs.settled(started, None).await?;
        self.count(None, &run);
        if run.status == Status::Waiting {
            // A look-up that must be approved is the loop's to propose.
            engine.runs.cancel(&by, &run.id).await?;
        }
        Ok(run.steps.iter().find(|step| step.id == "tell").and_then(|step| step.output.as_str()).map(Into::into))
    }
}

fn draft_of(prompt: &Open) -> Option<&Approval> {
    if let Open::Approval(approval) = prompt { Some(approval).filter(|it| !it.drafts.is_empty()) } else { None }
}

fn is_one_question(words: &str, route: sayso_route::Lane) -> bool {
    let is_one = !words.trim_end_matches(['.', '?', '？']).contains(['.', '?', '？']);
    is_one && !goes_on(words) && route == sayso_route::Lane::Answer && sayso_answer::asks_something(words)
}

/// "Also thank Bo" and "don't mention the budget" are more of a brief.
fn goes_on(words: &str) -> bool {
    let first = sayso_text::tokenise(words).first().map(|it| it.word.replace('’', "'")).unwrap_or_default();
    sayso_text::among(&first, "and also plus then oh after don't never") || words.split_whitespace().count() > SHORT / 2
}

/// `brief: …`, JSON, `replace Monday with Tuesday` or `drop the part about …`, at a held call.
pub(crate) fn is_an_edit(words: &str, prompt: &Open) -> bool {
    let Open::Approval(approval) = prompt else { return false };
    let mut args = approval.args.as_object().into_iter().flatten();
    let orders = ["replace ", "change ", "swap "].iter().any(|verb| words.to_lowercase().starts_with(verb));
    let is_json = sayso_workflow::json::typed(words).is_ok_and(|it| it.is_object());
    let amends = |text: &str| sayso_dictation::tighten::amend(text, words).is_some();
    !approval.drafts.is_empty()
        && (orders
            || is_json
            || args.any(|(name, value)| words.starts_with(&format!("{name}:")) || value.as_str().is_some_and(amends)))
}
