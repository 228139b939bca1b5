//! The loop of an `agent` step: the model moves, the calls that it asked for become steps, and it moves again.
//!
//! | A move to | makes | and then |
//! |---|---|---|
//! | look up | a round of steps, side by side | the model moves again, unless a person said no |
//! | plan | in a workflow, a round of steps in order; in chat, the step's output | the same; the step has ended |
//! | ask | in a workflow, a question; in chat, the step's output | the model moves again; the step has ended |
//! | answer | the step's output | the step has ended |

use sayso_workflow::agent::{Call, CallResult, Effects, Entry, Move, Task};
use sayso_workflow::template::Template;
use sayso_workflow::{Action, Block, Job, OnError, Step, agent};
use serde_json::{Value, json};

use super::machine::Machine;
use super::record::{Change, Ending, Record};
use super::state::{FrameId, NodeId, Run};
use crate::prompt::QuestionKind;
use crate::status::{Status, StepView};

/// What an `agent` step did in one round.
#[derive(Clone, Debug)]
pub(super) enum Round {
    /// The calls that have no result of their own are the steps of the frame.
    Calls(Vec<Call>, FrameId),
    Asked(String),
    Told(String),
}

/// The steps for `calls`. A number in an id is in brackets, so that a rewind knows the same tool in any place.
pub(super) fn block(calls: &[Call], in_order: bool) -> Block {
    let calls: Vec<_> = calls.iter().filter(|call| call.result.is_none()).collect();
    let ids = agent::step_ids(calls.iter().copied(), |name, number| format!("{name}[{number}]"));
    let step = |(index, (id, call)): (usize, (String, &Call))| {
        let (args, sources) = (Template::Literal(call.args.clone()), call.sources.clone());
        let step = Step::new(id, Action::Tool { tool: call.tool.clone(), args, sources, context: None });
        match in_order {
            true => Step { waits: index.checked_sub(1).into_iter().collect(), ..step },
            false => Step { on_error: OnError::Continue, ..step },
        }
    };
    ids.into_iter().zip(calls).enumerate().map(step).collect()
}

impl StepView {
    /// What came of a tool step, as a model is told.
    pub fn call_result(&self) -> CallResult {
        match (self.status, &self.error) {
            (Status::Succeeded, _) => CallResult::Output(self.output.clone()),
            (_, Some(error)) => CallResult::Error(error.clone()),
            (status, None) => CallResult::NotMade(format!("it was {status}")),
        }
    }
}

impl Run {
    /// The task of the `agent` step at `path`, with all that has come of it.
    pub fn task(&self, path: &str) -> Option<Task> {
        self.task_of(*self.by_path.get(path)?).ok()
    }

    /// The tools of the unfinished calls that a model asked for, which its workflow does not name.
    pub fn agents_tools(&self) -> impl Iterator<Item = &str> {
        let agents = self.under_way.iter().filter(|&&node| self.is_agent(node));
        let rounds = agents.flat_map(|&node| &self.nodes[node].children);
        let calls = rounds.flat_map(|&frame| self.frames[frame].nodes.clone());
        let unfinished = calls.filter(|node| self.ending(*node).is_none());
        unfinished.filter_map(|node| Some(self.agents_call(node)?.tool.as_str()))
    }

    pub(super) fn task_of(&self, node: NodeId) -> Result<Task, String> {
        let it = &self.nodes[node];
        let mut task: Task = serde_json::from_value(it.value.clone().unwrap_or_default())
            .map_err(|error| format!("the request cannot be read: {error}"))?;
        if task.now.is_empty() {
            task.now = it.started_at.unwrap_or(self.started_at).to_string();
        }
        task.so_far.extend(it.rounds.iter().map(|round| match round {
            Round::Asked(question) => Entry::Asked(question.clone()),
            Round::Told(answer) => Entry::Said(answer.clone()),
            Round::Calls(calls, frame) => {
                let mut made = self.frames[*frame].nodes.clone().map(|node| self.step_view(node).call_result());
                let with_result = |call: &Call| {
                    Some((Call { result: None, ..call.clone() }, call.result.clone().or_else(|| made.next())?))
                };
                Entry::Calls(calls.iter().filter_map(with_result).collect())
            }
        }));
        Ok(task)
    }

    pub(super) fn is_agent(&self, node: NodeId) -> bool {
        matches!(self.step(node).action, Action::Think { job: Job::Agent, .. })
    }

    /// The call that a model asked for, if `node` is the step for one.
    pub(super) fn agents_call(&self, node: NodeId) -> Option<&Call> {
        let (own, frame) = (self.nodes[node].frame, &self.frames[self.nodes[node].frame]);
        self.nodes[frame.parent?].rounds.iter().find_map(|round| match round {
            Round::Calls(calls, it) if *it == own => {
                calls.iter().filter(|call| call.result.is_none()).nth(node - frame.nodes.start)
            }
            _ => None,
        })
    }

    /// How the loop ends after its last round, if the model is not to hear of that round.
    fn end_of_loop(&self, node: NodeId) -> Option<Ending> {
        if self.stopped.is_some() {
            return Some(Ending::with(Status::Cancelled));
        }
        let Round::Calls(_, frame) = self.nodes[node].rounds.last()? else { return None };
        self.frames[*frame].nodes.clone().find_map(|step| match self.ending(step)? {
            Ending { status: status @ (Status::Declined | Status::Expired), .. } => {
                Some(Ending::noted(*status, format!("`{}` is {status}", self.nodes[step].path)))
            }
            Ending { withheld: Some(_), .. } if self.spec.dry => {
                Some(Ending::noted(Status::Skipped, "a dry run cannot tell what would come after its last calls"))
            }
            _ => None,
        })
    }
}

impl Machine<'_> {
    /// Has the model move again once a round is over.
    pub fn drive_agent(&mut self, node: NodeId) {
        if self.run.nodes[node].open_children > 0 {
            return;
        }
        match self.run.end_of_loop(node) {
            Some(ending) => self.finish(node, ending),
            None if !self.env.draining => self.think(node, Value::Null),
            None if !self.run.paused => self.write(Record::Paused),
            None => {}
        }
    }

    /// The bounds are kept here, whatever the model and its checks do.
    pub fn take_move(&mut self, node: NodeId, output: Value) -> Result<(), String> {
        let task = self.run.task_of(node)?;
        let next = serde_json::from_value(output).map_err(|error| format!("the model's move is damaged: {error}"))?;
        let has_effects = |call: &Call| self.env.catalog.get(&call.tool).is_some_and(|tool| tool.has_effects());
        let change = match (next, task.effects) {
            (Move::Look(calls) | Move::Plan { calls, .. }, _) if !(1..=task.calls_left()).contains(&calls.len()) => {
                let most = task.calls.unwrap_or(agent::USUAL_CALLS);
                return Err(format!("the work was not done within its limit of {most} calls"));
            }
            (Move::Look(calls), _) if calls.iter().filter(|call| call.result.is_none()).any(has_effects) => {
                return Err("a tool that was a look-up now has effects".into());
            }
            (Move::Look(calls), _) => Change::Planned { calls, in_order: false },
            (Move::Plan { calls, .. }, Effects::Gated) => Change::Planned { calls, in_order: true },
            (Move::Ask(question), _) if !task.may_ask() => {
                return Err(format!("it cannot go on without knowing more: {question}"));
            }
            (Move::Ask(_), Effects::Gated) if self.run.spec.dry => {
                Change::Finished(Ending::noted(Status::Skipped, "a dry run does not wait or ask"))
            }
            (Move::Ask(question), Effects::Gated) => {
                Change::Asked(Box::new(self.question(node, QuestionKind::Ask, question, Vec::new())))
            }
            (Move::Answer(answer), Effects::Gated) => {
                let note = Some(answer.notes.join(" ")).filter(|notes| !notes.is_empty());
                Change::Finished(Ending { note, ..Ending::succeeded(answer.value) })
            }
            (last, _) => Change::Finished(Ending::succeeded(json!(last))),
        };
        self.change(node, change);
        Ok(())
    }
}
