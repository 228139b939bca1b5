//! The answer lane: from the record, or from a model with the results of allowed look-ups. Nothing with effects runs.

use std::sync::{Arc, OnceLock};

use sayso_agents::answer::record::asks_about_the_call;
use sayso_agents::answer::{Exchange, LookedUp, Question, refers_back};
use sayso_agents::claims::Facts;
use sayso_core::event::{Event, Submission};
use sayso_core::gate::Verdict;
use sayso_core::status::{Origin, Status};
use sayso_core::template::Template;
use sayso_core::tool::{Impact, Tool};
use sayso_core::workflow::{Action, Limits, OnError, Step, Workflow};
use sayso_core::{card, show};
use sayso_engine::{Error, Start, Version};
use sayso_models::{ModelError, ModelKind, ModelRole};
use serde_json::{Map, Value};

use crate::desk::History;
use crate::record::figures;
use crate::talk::Talk;
use crate::waiting::Open;
use crate::words::sentence;

/// The button under every answer.
pub(crate) const PLAN_IT: &str = "Plan it";
const MOST_EXCHANGES: usize = 20;
/// How much of one message is kept as history, or shown of one look-up.
const LONGEST_TEXT: usize = 4000;
/// Larger results are not kept for a follow-up.
const MOST_SOURCE_BYTES: usize = 32 * 1024;

impl Talk {
    pub async fn answer(&mut self, submission: &Submission, open: &[&Open]) -> Result<(), Error> {
        // A small model would only guess at the reasons for a call.
        let is_hosted = self.engine().models().kind(ModelRole::Answerer) == ModelKind::Hosted;
        let told = match open.last() {
            Some(Open::Approval(approval)) if asks_about_the_call(&submission.message) => {
                if is_hosted {
                    None
                } else {
                    Some(self.explain(approval).await?)
                }
            }
            _ => self.answer_from_record(&submission.message).await?,
        };
        match told {
            Some(text) => {
                self.say(Event::record(show::prose(&text)).offering([PLAN_IT]))?;
                self.remember(&submission.message, None, &[]).await
            }
            None => self.answer_from_model(submission, open, true).await,
        }
    }

    pub async fn answer_from_model(
        &mut self,
        submission: &Submission,
        open: &[&Open],
        look: bool,
    ) -> Result<(), Error> {
        let words = submission.message.as_str();
        let looked_up = if look { self.look_up(words).await? } else { Vec::new() };
        if self.results_speak_for_themselves(&looked_up) {
            let text = results(&looked_up);
            self.say(Event::record(&text).offering([PLAN_IT]))?;
            return self.remember(words, Some(text), &[]).await;
        }
        self.flush().await?;
        let History { exchanges, sources: earlier, .. } = self.kept().await?.unwrap_or_default();
        let sources = if looked_up.is_empty() && refers_back(words) { &earlier } else { &looked_up };
        let exchange = |(asked, answered)| {
            [(true, asked), (false, answered)].map(|(from_person, text)| Exchange { from_person, text })
        };
        let history: Vec<_> = exchanges.into_iter().flat_map(exchange).collect();
        let card = match open.last() {
            Some(Open::Approval(approval)) => Some(self.explain(approval).await?),
            Some(open @ Open::Question(_)) if self.is_exposed() => Some(self.label(open).await?),
            Some(open) => Some(self.card(open).await?.text),
            None => None,
        };
        let question = Question {
            words,
            quoted: submission.quoted.as_deref(),
            history: &history,
            looked_up: sources,
            open_prompt: card.as_deref(),
            facts: &Facts::default(),
        };
        let answer = match self.parts().answerer.answer(question, &self.streaming()).await {
            Ok(answer) => answer,
            Err(ModelError::Cancelled) => return self.tell("Stopped."),
            Err(error) => {
                let found = if looked_up.is_empty() { String::new() } else { format!("\n{}", results(&looked_up)) };
                self.say(Event::record(show::prose(&sentence(&error.to_string())) + &found).offering([PLAN_IT]))?;
                return self.remember(words, None, &[]).await;
            }
        };
        if !answer.text.is_empty() {
            self.say(Event::model(&answer.text).offering([PLAN_IT]))?;
        }
        if answer.corrected {
            let facts = self.facts_instead(&looked_up).await?;
            self.say(Event::record(facts).offering(answer.text.is_empty().then_some(PLAN_IT)))?;
        } else if !looked_up.is_empty() {
            self.tell(format!("Looked up with {}.{}", names(&looked_up), pages(&looked_up)))?;
        } else if !sources.is_empty() {
            self.tell(format!("The model still had the earlier result of {}.", names(sources)))?;
        }
        if answer.unverified {
            self.tell("Unverified: this comes from a small model, and no tool confirmed it.")?;
        }
        self.remember(words, Some(answer.text).filter(|text| !text.is_empty()), sources).await
    }

    /// With no model at hand the results are the answer. So are the machine's own figures and lists of files, which a small
    /// model would only restate, slowly and not always rightly, and would invent if their look-up failed.
    fn results_speak_for_themselves(&self, looked_up: &[LookedUp]) -> bool {
        let models = self.engine().models();
        let figures = looked_up.iter().all(|it| match &it.result {
            Ok(output) => figures::in_words(&it.tool, output).is_some(),
            Err(_) => figures::come_from(&it.tool),
        });
        let small = models.kind(ModelRole::Answerer) == ModelKind::Embedded;
        !looked_up.is_empty() && (!models.is_ready(ModelRole::Answerer) || (small && figures))
    }

    /// The look-ups are chosen before any output is read, and run as an ordinary run, through the gate.
    async fn look_up(&mut self, question: &str) -> Result<Vec<LookedUp>, Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let policy = engine.policy().await?;
        let gate = policy.gate(&by.name, jiff::Timestamp::now());
        let held = OnceLock::new();
        let allowed = |tool: &Tool, args: &Value| {
            let ruling = gate.judge(tool, args);
            if ruling.verdict != Verdict::Allow {
                held.get_or_init(|| format!("{} was not used for this, because {}", tool.name, ruling.reason));
            }
            tool.impact == Impact::Lookup && ruling.verdict == Verdict::Allow
        };
        // Only a server with trusted look-ups is worth waiting for.
        let trusted = engine.config().servers.values().any(|it| it.trust_read_only || !it.read_only.is_empty());
        let catalog = if trusted { engine.catalog_soon().await } else { engine.catalog_now() };
        let mut calls = self.parts().answerer.lookups(question, &catalog, &allowed, &self.cx).await;
        calls.retain(|(tool, args)| catalog.get(tool).is_some_and(|tool| allowed(tool, args)));
        if let Some(why) = held.get() {
            self.tell(format!("{}.", why.trim_end_matches('.')))?;
        }
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let start = Start {
            origin: Origin::Lookup { question: question.into() },
            workspace: Some(self.workspace()),
            ..Start::new(Version::new(side_by_side(&calls))?, Value::Null)
        };
        let steps = self.drive(None, engine.start(&by, start)).await?.map(|run| run.steps).unwrap_or_default();
        let looked_up = calls.into_iter().zip(steps).map(|((tool, args), step)| {
            let result =
                if step.status == Status::Succeeded { Ok(step.output) } else { Err(step.error.unwrap_or_default()) };
            LookedUp { tool, args, result }
        });
        Ok(looked_up.collect())
    }

    /// What is shown in place of a model's claim that the record does not back.
    async fn facts_instead(&self, looked_up: &[LookedUp]) -> Result<String, Error> {
        let ran = if looked_up.is_empty() { "no tool ran".into() } else { format!("only {} ran", names(looked_up)) };
        let last = self.last_run().await?.map(|line| format!("\nThe last run: {line}")).unwrap_or_default();
        Ok(format!(
            "The model claimed something that the record does not back, so that was left out. In this turn {ran}, \
             nothing was sent, and no setting was changed. The gate still holds every call that the rules do not allow.{last}"
        ))
    }

    async fn remember(&mut self, question: &str, answer: Option<String>, sources: &[LookedUp]) -> Result<(), Error> {
        let mut history = self.kept::<History>().await?.unwrap_or_default();
        history.answered = Some(question.into());
        let is_small = |it: &&LookedUp| it.result.as_ref().is_ok_and(|it| it.to_string().len() <= MOST_SOURCE_BYTES);
        history.sources = sources.iter().filter(is_small).cloned().collect();
        if let Some(answer) = answer {
            history.exchanges.push((show::clip(question, LONGEST_TEXT), show::clip(&answer, LONGEST_TEXT)));
            history.exchanges.drain(..history.exchanges.len().saturating_sub(MOST_EXCHANGES));
            history.earlier = Some(answer);
        }
        self.keep(&history)
    }
}

fn side_by_side(calls: &[(String, Value)]) -> Workflow {
    let step = |(index, (tool, args)): (usize, &(String, Value))| Step {
        id: format!("lookup{}", index + 1),
        action: Action::Tool {
            tool: tool.clone(),
            args: Template::Literal(args.clone()),
            sources: [].into(),
            context: None,
        },
        condition: None,
        waits: Vec::new(),
        timeout: None,
        retry: None,
        on_error: OnError::Fail,
    };
    let steps: Arc<[Step]> = calls.iter().enumerate().map(step).collect();
    Workflow {
        name: "lookup".into(),
        description: None,
        inputs: Map::new(),
        steps,
        outputs: None,
        limits: Limits::default(),
    }
}

fn names(looked_up: &[LookedUp]) -> String {
    let name = |it: &LookedUp| if it.result.is_ok() { it.tool.clone() } else { format!("{} (which failed)", it.tool) };
    looked_up.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// The web pages that the model was given, so that the person can check its answer.
fn pages(looked_up: &[LookedUp]) -> String {
    let outputs = looked_up.iter().filter(|it| it.tool.starts_with("web.")).filter_map(|it| it.result.as_ref().ok());
    let list = |output: &Value| {
        let found = output["results"].as_array().into_iter().flatten();
        let page = |page: &Value| Some(format!("{} {}", page["title"].as_str()?, page["url"].as_str()?));
        let lines: String = found.filter_map(page).map(|it| format!("\n  {}", show::line(it.trim()))).collect();
        if lines.is_empty() { " It found nothing.".into() } else { lines }
    };
    outputs.map(list).collect()
}

fn results(looked_up: &[LookedUp]) -> String {
    let result = |it: &LookedUp| match &it.result {
        Ok(output) if let Some(words) = figures::in_words(&it.tool, output) => {
            format!("{words}{}(From {}.)", if words.contains('\n') { "\n" } else { " " }, it.tool)
        }
        Ok(output) => {
            let shown = show::prose(&show::clip(&show::readable(output), LONGEST_TEXT));
            format!("{} says:{}", it.tool, card::quote(&shown, "  "))
        }
        Err(error) => format!("{} failed: {}", it.tool, show::line(error)),
    };
    looked_up.iter().map(result).collect::<Vec<_>>().join("\n")
}
