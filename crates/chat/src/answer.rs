//! The answer lane: from the record, or from the loop. Nothing with effects runs.

use sayso_answer::record::asks_about_the_call;
use sayso_engine::Error;
use sayso_machine::event::{Event, Submission};
use sayso_models::{ModelKind, ModelRole};
use sayso_planner::plan;
use sayso_planner::plan::Proposal;
use sayso_policy::gate::{GUEST, Verdict};
use sayso_text::show;
use sayso_workflow::agent;
use sayso_workflow::agent::{Answer, Call, CallResult, Effects, Entry, Task};
use sayso_workflow::template::Template;
use serde_json::{Value, json};

use crate::conversation_state::Request;
use crate::history::History;
use crate::record::figures;
use crate::turn::ActiveTurn;
use crate::waiting::Open;
use crate::words::sentence;

/// The button under every answer.
pub(crate) const PLAN_IT: &str = "Plan it";
/// How much of one look-up is shown.
const LONGEST_TEXT: usize = 4000;

type Made = (Call, CallResult);

impl ActiveTurn {
    pub async fn answer(&mut self, submission: &Submission, open: &[&Open]) -> Result<(), Error> {
        // A small model would only guess at the reasons for a call.
        let kind = self.engine().models().kind(ModelRole::Answerer);
        let told = match open.last() {
            Some(Open::Approval(approval)) if asks_about_the_call(&submission.message) => match kind {
                ModelKind::Hosted => None,
                _ => Some(self.explain(approval).await?),
            },
            _ => self.answer_from_record(&submission.message).await?,
        };
        if let Some(text) = told {
            self.tell_from_record(&submission.message, &text).await?;
            return self.remind(open).await;
        }
        let request = Request {
            sentence: submission.message.clone(),
            words: submission.message.clone(),
            workspace: self.workspace(),
            effects: Some(if submission.skip_plan { Effects::Never } else { Effects::LookupsProposed }),
            quoted: submission.quoted.clone(),
            ..Request::default()
        };
        let look_first = self.exact_lookups(&request).await?;
        // The machine's own figures and lists of files, a small model would only restate, slowly and not always rightly.
        let are_figures = look_first.iter().all(|call| figures::come_from(&call.tool));
        let is_ready = self.engine().models().is_ready(ModelRole::Answerer);
        let look_only = !look_first.is_empty() && (!is_ready || kind == ModelKind::Embedded && are_figures);
        let waiting = match open.last() {
            Some(Open::Approval(approval)) => Some(self.explain(approval).await?),
            Some(open @ Open::Question(_)) if self.is_exposed() => Some(self.label(open).await?),
            Some(open) => Some(self.card(open).await?.text),
            None => None,
        };
        self.run_loop(request, Task { look_first, look_only, waiting, ..Task::default() }).await
    }

    pub async fn tell_from_record(&mut self, question: &str, text: &str) -> Result<(), Error> {
        self.say(Event::record(show::prose(text)).offering([PLAN_IT]))?;
        let mut history = self.history().await?;
        history.answered = Some(question.into());
        self.keep(&history)
    }

    /// The look-ups that an exact phrase begins with, as far as the rules allow them.
    async fn exact_lookups(&mut self, request: &Request) -> Result<Vec<Call>, Error> {
        let request = Request { words: sayso_text::sentence(&request.words), ..request.clone() };
        let mut surroundings = self.surroundings(&request, false).await?;
        surroundings.earlier = None;
        let Some(Proposal::Plan(plan)) = plan::exact(&surroundings.around(&request)) else { return Ok(Vec::new()) };
        let policy = self.engine().rules.policy().await?;
        let (by, workspace, mut calls) = (self.by.clone(), request.workspace.to_string_lossy(), Vec::new());
        for step in plan.steps() {
            let tool = step["tool"].as_str().and_then(|name| policy.catalog.get(name)).filter(|it| !it.has_effects());
            let args = Template::parse(step.get("args").unwrap_or(&json!({}))).ok();
            let (Some(tool), Some(Template::Literal(args))) = (tool, args) else { break };
            match policy.gate_in_chat(&by, jiff::Timestamp::now()).within(&workspace).judge(tool, &args) {
                ruling if ruling.verdict == Verdict::Allow || ruling.reason == GUEST => {
                    calls.push(Call { tool: tool.name.clone(), args, ..Call::default() })
                }
                ruling => self.tell(format!(
                    "{} was not used for this, because {}.",
                    tool.name,
                    ruling.reason.trim_end_matches('.')
                ))?,
            }
        }
        Ok(calls)
    }

    /// Tells the loop's answer to `request`, or why it has none. The first `known` of its entries were told before.
    pub async fn tell_answer(
        &mut self,
        request: Request,
        known: usize,
        answer: Result<Answer, String>,
        mut history: History,
    ) -> Result<(), Error> {
        let is_call = |(call, result): &&Made| {
            self.engine().settings.catalog_now().get(&call.tool).is_some() && !matches!(result, CallResult::NotMade(_))
        };
        let made: Vec<_> = agent::calls(request.so_far.get(known..).unwrap_or_default()).filter(is_call).collect();
        let all: Vec<_> = agent::calls(&request.so_far).filter(is_call).collect();
        let is_work = request.effects == Some(Effects::Proposed);
        let plan_it = (!is_work).then_some(PLAN_IT);
        let said = match answer {
            Err(error) => {
                let found = if made.is_empty() { String::new() } else { format!("\n{}", results(&made)) };
                self.say(Event::record(show::prose(&sentence(&error)) + &found).offering(plan_it))?;
                None
            }
            Ok(Answer { value: Value::Null, .. }) => {
                let text = results(&made);
                self.say(Event::record(&text).offering(plan_it))?;
                Some(text)
            }
            Ok(Answer { value, corrected, unverified, notes }) => {
                let text = Some(show::readable(&value)).filter(|text| !text.is_empty());
                text.iter().try_for_each(|text| self.say(Event::model(text).offering(plan_it)))?;
                notes.iter().try_for_each(|note| self.tell(note))?;
                if corrected {
                    let facts = self.facts_instead(&all).await?;
                    self.say(Event::record(facts).offering(plan_it.filter(|_| text.is_none())))?;
                } else if !made.is_empty() {
                    self.tell(format!("Looked up with {}.{}", names(&made), pages(&made)))?;
                } else if is_work && all.is_empty() {
                    self.tell(self.nothing_was_done())?;
                }
                if unverified {
                    self.tell("Unverified: no tool confirmed this.")?;
                }
                text
            }
        };
        history.answered = Some(request.sentence);
        if said.is_some() || !all.is_empty() {
            // "Save that" is about what was found, and not about a model's word that it is done.
            history.earlier = said.clone().filter(|_| all.len() == made.len()).or(history.earlier);
            history.was_work = is_work;
            history.add(&request.words, request.so_far.into_iter().chain(said.map(Entry::Answered)));
        }
        self.keep(&history)
    }

    /// For a request for work that came to no call.
    fn nothing_was_done(&self) -> String {
        let catalog = self.engine().settings.catalog_now();
        let down: String =
            catalog.down().map(|(server, why)| format!(" The server `{server}` is down: {why}")).collect();
        format!("No tool was called.{down}")
    }

    /// What is shown in place of a model's claim that the record does not back.
    async fn facts_instead(&self, made: &[&Made]) -> Result<String, Error> {
        let catalog = self.engine().settings.catalog_now();
        let has_acted = made.iter().any(|(call, _)| catalog.get(&call.tool).is_some_and(|tool| tool.has_effects()));
        let ran = if made.is_empty() { "no tool ran".into() } else { format!("only {} ran", names(made)) };
        let (scope, sent) = if has_acted { ("For this request", "") } else { ("In this turn", " nothing was sent,") };
        let last = self.last_run().await?.filter(|_| !has_acted).map(|line| format!("\nThe last run: {line}"));
        Ok(format!(
            "The model claimed something that the record does not back, so that was left out. {scope} {ran},{sent} and \
             none of Sayso's own settings changed. The gate still holds every call that the rules do not allow.{}",
            last.unwrap_or_default()
        ))
    }
}

fn names(made: &[&Made]) -> String {
    let mut names: Vec<String> = Vec::new();
    for (call, result) in made {
        let name = if let CallResult::Output(_) = result {
            call.tool.clone()
        } else {
            format!("{} (which failed)", call.tool)
        };
        names.extend(Some(name).filter(|name| !names.contains(name)));
    }
    names.join(", ")
}

/// The web pages that the model was given, so that the person can check its answer.
fn pages(made: &[&Made]) -> String {
    let list = |(call, result): &&Made| {
        let CallResult::Output(output) = result else { return None };
        let found = output["results"].as_array().into_iter().flatten();
        let page = |page: &Value| Some(format!("{} {}", page["title"].as_str()?, page["url"].as_str()?));
        let lines: String = found.filter_map(page).map(|it| format!("\n  {}", show::line(it.trim()))).collect();
        call.tool.starts_with("web.").then(|| if lines.is_empty() { " It found nothing.".into() } else { lines })
    };
    made.iter().filter_map(list).collect()
}

fn results(made: &[&Made]) -> String {
    let result = |(Call { tool, .. }, result): &&Made| match result {
        CallResult::Output(output) if let Some(words) = figures::in_words(tool, output) => {
            format!("{words}{}(From {tool}.)", if words.contains('\n') { "\n" } else { " " })
        }
        CallResult::Output(output) => {
            let shown = show::prose(&show::clip(&show::readable(output), LONGEST_TEXT));
            format!("{tool} says:{}", show::quote(&shown, "  "))
        }
        CallResult::Error(error) | CallResult::NotMade(error) => format!("{tool} failed: {}", show::line(error)),
    };
    made.iter().map(result).collect::<Vec<_>>().join("\n")
}
