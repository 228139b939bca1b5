//! One round of the loop: the model proposes, and code verifies.
//!
//! A failed check goes back to the model as a short error, a few times at most. Nothing here can call a tool: the
//! round's [`Move`] goes to the run machine, whose gate has the last word.

mod answer;
mod checks;
mod evidence;
mod leak;
mod left_out;
mod paging;
mod prompt;
mod proposal;
mod shortlist;
mod steering;
mod tools;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use sayso_models::{
    Cx, Message, ModelError, ModelKind, ModelRole, Models, Reply, Request, Shape, ToolCall, ToolChoice,
};
use sayso_policy::gate::Ruling;
use sayso_workflow::agent;
use sayso_workflow::agent::{Answer, Effects, Move, Task};
use sayso_workflow::tool::{Catalog, Tool};
use serde_json::Value;

use self::evidence::Evidence;
use self::paging::Pager;
pub use self::proposal::{as_plan, first_proposal, revised_args};
use self::steering::Options;
use self::tools::Tools;
pub use self::tools::seems_to_look;
use crate::search::ToolSearch;

/// How often a failed check goes back to the model in one round.
const MOST_REPAIRS: usize = 3;
const LONGEST_PROMPT: usize = 240_000;

/// What the loop may know of the world without making a call.
#[async_trait]
pub trait Surroundings: Sync {
    /// The folder that the file tools work in.
    fn workspace(&self) -> &str;

    /// Some of the paths in it.
    async fn outline(&self) -> Vec<String>;

    /// Why a call could only fail or do nothing, if a dry look at its target shows that.
    async fn rehearse(&self, tool: &str, args: &Value) -> Result<(), String>;

    /// What the gate will say about a call of `tool`: about this one, or with no `call`, about any.
    fn ruling(&self, tool: &Tool, call: Option<&agent::Call>) -> Ruling;
}

pub struct Agent<'a> {
    pub models: &'a Models,
    pub search: &'a ToolSearch,
    pub catalog: &'a Arc<Catalog>,
    pub zone: &'a TimeZone,
    pub surroundings: &'a dyn Surroundings,
}

/// All that one round goes by.
struct Round<'a> {
    agent: &'a Agent<'a>,
    task: &'a Task,
    role: ModelRole,
    /// The embedded model, which needs more help, and for which every token costs time.
    is_small: bool,
    /// The bytes that the whole prompt may take.
    context: usize,
    pager: Pager,
    now: ZonedDateTime,
    files: Vec<String>,
    tools: Tools,
    evidence: Evidence,
}

/// A reply that is sent back to the model.
struct Rejection {
    /// The reply, and what is wrong with it. With none, the model simply has another go.
    messages: Vec<Message>,
    /// What the model may do about it.
    options: Options,
    /// What the round comes to if the model does no better.
    otherwise: Result<Move, String>,
}

/// The role whose model a task goes to.
pub fn role(effects: Effects) -> ModelRole {
    match effects {
        Effects::Gated | Effects::Proposed => ModelRole::Planner,
        Effects::LookupsProposed | Effects::Never => ModelRole::Answerer,
    }
}

impl Agent<'_> {
    /// What to do next about `task`. Prose streams through `cx`, a sentence at a time. The error is for the person.
    pub async fn next_move(&self, task: &Task, cx: &Cx) -> Result<Move, String> {
        if !task.look_first.is_empty() && agent::calls(&task.so_far).next().is_none() {
            return Ok(Move::Look(task.look_first.clone()));
        }
        if task.look_only {
            return Ok(Move::Answer(Answer::default()));
        }
        if !task.precedent.is_empty() && task.so_far.is_empty() {
            // With no earlier turns to draw on, each value must be in the request itself.
            let alone = Task { earlier: Vec::new(), ..task.clone() };
            if let Some(plan) = self.round(&alone).await.as_before().await {
                return Ok(plan);
            }
        }
        self.models.check(role(task.effects)).map_err(|error| error.to_string())?;
        self.round(task).await.play(cx).await
    }

    async fn round<'a>(&'a self, task: &'a Task) -> Round<'a> {
        let role = role(task.effects);
        let is_small = self.models.kind(role) == ModelKind::Embedded;
        let now = task.now.parse().unwrap_or_else(|_| Timestamp::now()).to_zoned_datetime(self.zone.clone());
        let files = match &task.files {
            Some(files) => files.clone(),
            None => self.surroundings.outline().await,
        };
        let evidence = Evidence::new(task, self.surroundings.workspace(), &files, now.date());
        // A model's figure leaves half of its context to instructions and a long reply. Here they are counted, or short.
        let context = (self.models.context_chars(role) * 2).min(LONGEST_PROMPT);
        let pager = Pager::new(context, is_small);
        let tools = Tools::choose(self, task, &files, is_small, pager).await;
        Round { agent: self, task, role, is_small, context, pager, now, files, tools, evidence }
    }
}

impl Round<'_> {
    async fn play(&self, cx: &Cx) -> Result<Move, String> {
        if self.names_an_unknown_place() {
            return Ok(Move::Answer(Answer::default()));
        }
        if let Some(look) = self
            .own_look([self.wider_searches(), self.deeper_listing(), self.readings_of_what_was_found()].concat())
            .await
        {
            return Ok(look);
        }
        // With every tool in view, a small model says that it can answer nothing without one.
        let mut standing = if self.only_answers() { Vec::new() } else { self.tools.standing.clone() };
        let mut messages = self.messages();
        let (first_length, mut options) = (messages.len(), self.opening());
        let (mut otherwise, mut notes) = (None, Vec::new());
        for repairs in 0..=MOST_REPAIRS {
            let (Options { choice, among }, is_held) = (options.clone(), !options.among.is_empty());
            let shape = Shape::Calls { tools: self.tools.offered.clone(), choice, among, standing: standing.clone() };
            let max_tokens = if self.is_small { 512 } else { 8192 };
            let request = Request { system: prompt::SYSTEM.into(), messages: messages.clone(), max_tokens, shape };
            let stream = answer::Stream::new(self, repairs == 0, choice, cx);
            let mut reply = match self.agent.models.generate(self.role, request, &stream.context()).await {
                Ok(reply) => reply,
                Err(ModelError::Cancelled) if !cx.cancel.is_cancelled() => stream.broken_off(),
                Err(ModelError::WrongShape { .. }) => Default::default(),
                Err(error) => return otherwise.filter(Result::is_ok).unwrap_or_else(|| Err(error.to_string())),
            };
            tracing::debug!("the model replied {:?} {:?} {:?}", reply.text, reply.calls, reply.confidence);
            if self.is_far_fetched(&reply) && repairs == 0 {
                options = ToolChoice::Never.into();
                continue;
            }
            if self.is_lost_among_all(&reply) && repairs < MOST_REPAIRS {
                standing.clear();
                continue;
            }
            let stand_in =
                reply.fallback.as_ref().map(|model| format!("The main model did not answer, so {model} did."));
            notes.extend(stand_in.filter(|note| !notes.contains(note)));
            if let Some(Ok(plan @ Move::Plan { .. })) = &otherwise
                && choice == ToolChoice::Required
                && reply.calls.is_empty()
            {
                return Ok(plan.clone());
            }
            if let Some(Move::Look(mut reads)) = self.own_look(self.readings_before(&reply)).await {
                reads.iter_mut().for_each(|read| read.precedes_change = true);
                return Ok(Move::Look(reads));
            }
            if let Some(likeliest) = self.second_guess(&mut reply).filter(|_| !is_held && repairs < MOST_REPAIRS) {
                let searches = if self.should_search_first() { self.searches_everywhere() } else { Vec::new() };
                if let Some(look) = self.own_look(searches).await {
                    return Ok(look);
                }
                options = likeliest;
                continue;
            }
            let outcome = if reply.calls.is_empty() {
                self.judge_words(&reply, &stream, repairs > 0, cx).await
            } else {
                self.judge_calls(&reply, messages.len() > first_length, &mut notes).await
            };
            match outcome {
                Ok(Move::Answer(answer)) => return Ok(Move::Answer(Answer { notes, ..answer })),
                Ok(Move::Plan { calls, left_out, .. }) => return Ok(Move::Plan { calls, left_out, notes }),
                Ok(next) => return Ok(next),
                Err(_) if !reply.calls.is_empty() && steering::saw_standing(&reply) && repairs == 0 => standing.clear(),
                Err(rejection) => {
                    let Rejection { messages: more, options: then, otherwise: fallback } = *rejection;
                    tracing::debug!("a reply goes back to the model: {more:?}");
                    messages.extend(more);
                    options = match then.choice {
                        _ if self.task.calls_left() == 0 => ToolChoice::Never.into(),
                        ToolChoice::Never if !is_held && !reply.calls.is_empty() => {
                            self.move_on(&reply).unwrap_or(then)
                        }
                        _ => then,
                    };
                    otherwise = Some(fallback);
                }
            }
        }
        otherwise.unwrap_or_else(|| Err("the model gave no usable reply".into()))
    }

    /// The plan that was approved before, if today's checks leave it as it was.
    async fn as_before(&self) -> Option<Move> {
        let asked = |it: &agent::Call| ToolCall { name: it.tool.clone(), args: it.args.clone(), ..ToolCall::default() };
        let reply = Reply { calls: self.task.precedent.iter().map(asked).collect(), ..Reply::default() };
        let next = self.judge_calls(&reply, false, &mut Vec::new()).await.ok();
        next.filter(|next| matches!(next, Move::Plan { calls, .. } if *calls == self.task.precedent))
    }

    /// Look-ups that code has thought of, if they pass the same checks as a model's.
    async fn own_look(&self, calls: Vec<ToolCall>) -> Option<Move> {
        let reply = Some(Reply { calls, ..Reply::default() }).filter(|reply| !reply.calls.is_empty())?;
        self.judge_calls(&reply, true, &mut Vec::new()).await.ok().filter(|next| matches!(next, Move::Look(_)))
    }
}
