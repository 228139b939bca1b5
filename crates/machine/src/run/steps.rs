//! Starts a step whose waits are satisfied, and sees model steps through.

use std::sync::Arc;

use jiff::SignedDuration;
use sayso_text::{show, time};
use sayso_workflow::expr::Allowance;
use sayso_workflow::template::Template;
use sayso_workflow::{Action, Job, MOST_OPTIONS, Step};
use serde_json::{Map, Value, json};

use super::calls::Standing;
use super::dry;
use super::input::{CallKey, Effect, Spent};
use super::machine::Machine;
use super::record::{Change, Ending};
use super::state::{NodeId, Phase};
use crate::prompt::{Question, QuestionKind};
use crate::status::Status;

const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_hours(24);

impl Machine<'_> {
    pub fn begin(&mut self, node: NodeId) {
        let inherited = self.run.spec.inherited.as_ref();
        if let Some(kept) = inherited.and_then(|it| it.kept.get(&self.run.nodes[node].path)) {
            return self.finish(node, kept.clone());
        }
        let frame = &self.run.frames[self.run.nodes[node].frame];
        let (block, index) = (Arc::clone(&frame.block), node - frame.nodes.start);
        match self.start(node, &block[index]) {
            Ok(()) => {}
            Err(error) if self.run.spec.dry && self.follows_a_skip(node) => self.skip_unknowable(node, &error),
            Err(error) => self.finish(node, Ending::failed(error)),
        }
    }

    /// An error is one that came before anything was recorded.
    fn start(&mut self, node: NodeId, step: &Step) -> Result<(), String> {
        if let Action::Join { of, need } = &step.action
            && !self.join_is_settled(node, of, *need)
        {
            return Ok(());
        }
        let scope = self.run.scope(node);
        if let Some(condition) = &step.condition
            && !self.cannot_tell(node, condition)
            && !condition.holds(&scope)?
        {
            self.finish(node, dry::unmet(condition));
            return Ok(());
        }
        if let Action::Branch { when, .. } = &step.action
            && self.cannot_tell(node, when)
        {
            self.skip_undecided(node, step);
            return Ok(());
        }
        let change = match &step.action {
            Action::Tool { tool, args, .. } => {
                let path = &self.run.nodes[node].path;
                let draft = self.run.spec.inherited.as_ref().and_then(|it| it.drafts.get(path));
                let args = draft.map_or_else(|| args.eval_args(tool, &scope), |draft| Ok(draft.clone()))?;
                let standing = match self.run.agents_call(node) {
                    Some(call) if call.may_leak => Standing::LEAK,
                    _ => self.run.first_standing(path, &*self.tool(node)?),
                };
                return self.gate(node, args, standing);
            }
            Action::Think { input, .. } => {
                let input = input.eval(&scope)?;
                if let Some((key, _)) = input.as_object().into_iter().flatten().find(|(_, value)| value.is_null()) {
                    return Err(format!("`{key}` is null, and cannot be put to a model"));
                }
                self.think(node, input);
                return Ok(());
            }
            Action::Set(value) => Change::Finished(Ending::succeeded(value.eval(&scope)?)),
            Action::Check { that, .. } if that.holds(&scope)? => Change::Finished(Ending::succeeded(true.into())),
            Action::Check { message: Some(message), .. } => return Err(message.text(&scope)?),
            Action::Check { that, .. } => return Err(format!("the check `{}` does not hold", that.source())),
            Action::Wait(_) | Action::Ask { .. } if self.run.spec.dry => {
                Change::Finished(Ending::noted(Status::Skipped, "a dry run does not wait or ask"))
            }
            Action::Wait(text) => match time::moment(&text.text(&scope)?, self.env.now, self.env.zone)? {
                until if until > self.env.now => Change::Sleeping { until },
                until => Change::Finished(Ending::succeeded(until.to_string().into())),
            },
            Action::Ask { question, options, free_text } => {
                let options = options.as_ref().map(|it| labels(it.eval(&scope)?)).transpose()?.unwrap_or_default();
                let question = self.question(node, QuestionKind::Ask, question.text(&scope)?, options);
                Change::Asked(Box::new(Question { free_text: *free_text || question.free_text, ..question }))
            }
            Action::Join { of, need } => {
                let ending = self.join(node, of, *need);
                Allowance::default().take(&ending.output, 0)?;
                Change::Finished(ending)
            }
            Action::Branch { when, .. } => Change::Opened(when.holds(&scope)?.into()),
            Action::ForEach { items, .. } => Change::Opened(self.within_reach(list(items, items.eval(&scope)?)?)?),
            Action::Repeat { .. } => Change::Opened(Value::Null),
            Action::Workflow { workflow, input } => Change::Opened(workflow.bind_inputs(&input.eval(&scope)?)?),
        };
        self.change(node, change);
        self.hold_list(node);
        Ok(())
    }

    /// A loop that cannot end within the run's limit fails before its first effect.
    fn within_reach(&self, items: Value) -> Result<Value, String> {
        let (count, most) = (items.as_array().map_or(0, Vec::len), self.most_steps());
        if count as u64 > most {
            return Err(format!("{count} items would take the run past its limit of {most} steps"));
        }
        Ok(items)
    }

    /// A question that expires like an approval, unless an `ask` step has its own timeout.
    pub fn question(&self, node: NodeId, kind: QuestionKind, question: String, options: Vec<String>) -> Question {
        let own = self.run.step(node).timeout.filter(|_| kind == QuestionKind::Ask);
        let open_for = own.or(self.env.expire_after).filter(|_| kind != QuestionKind::Uncertain);
        Question {
            id: self.prompt_id(),
            kind,
            question,
            free_text: options.is_empty(),
            options,
            run: Some(self.run.id.clone()),
            step: Some(self.run.nodes[node].path.clone()),
            expires_at: open_for.map(|pause| self.after(pause)),
            private: self.run.is_private(node),
        }
    }

    /// A join that needs every member is met like any wait. One that needs fewer counts only successes.
    fn counts_for_join(&self, member: NodeId, needs_all: bool) -> bool {
        let succeeded = self.run.ending(member).is_some_and(|ending| ending.status == Status::Succeeded);
        succeeded || ((needs_all || self.run.spec.dry) && self.run.satisfies(member))
    }

    fn join_is_settled(&self, node: NodeId, of: &[usize], need: usize) -> bool {
        let members = || of.iter().map(|&index| self.run.sibling(node, index));
        let good = members().filter(|&member| self.counts_for_join(member, need == of.len())).count();
        good >= need || members().all(|member| self.run.ending(member).is_some())
    }

    fn join(&self, node: NodeId, of: &[usize], need: usize) -> Ending {
        let (mut results, mut failed, mut pending) = (Map::new(), Vec::new(), Vec::new());
        let mut worst = None;
        for member in of.iter().map(|&index| self.run.sibling(node, index)) {
            let id = self.run.step(member).id.clone();
            match self.run.ending(member) {
                None => pending.push(id),
                Some(ending) if matches!(ending.status, Status::Succeeded | Status::Skipped) => {
                    results.insert(id, ending.output.clone());
                }
                Some(ending) => {
                    failed.push(id);
                    worst = worst.into_iter().chain([ending.status]).filter(|it| *it != Status::Cancelled).min();
                }
            }
        }
        let good = of.iter().filter(|&&it| self.counts_for_join(self.run.sibling(node, it), need == of.len())).count();
        if good >= need {
            return Ending::succeeded(json!({ "results": results, "failed": failed, "pending": pending }));
        }
        let names = if failed.is_empty() { String::new() } else { format!("; these failed: {}", failed.join(", ")) };
        let error = format!("it needs {need} of {} branches, and has {good}{names}", of.len());
        Ending { status: worst.unwrap_or(Status::Failed), ..Ending::failed(error) }
    }

    pub fn think(&mut self, node: NodeId, input: Value) {
        let step = self.run.step(node);
        let (&Action::Think { job, .. }, timeout) = (&step.action, step.timeout) else { return };
        self.change(node, Change::Thinking(input.clone()));
        let input = match job {
            Job::Agent => match self.run.task_of(node) {
                Ok(task) => json!(task),
                Err(error) => return self.finish(node, Ending::failed(error)),
            },
            _ => input,
        };
        self.out.effects.push(Effect::Think { key: self.key(node), job, input, timeout });
    }

    pub fn thought(&mut self, key: &CallKey, result: Result<Value, String>, spent: Spent) {
        let Some(node) = self.in_flight(key, |phase| matches!(phase, Phase::Thinking)) else { return };
        self.change(node, Change::Spent { calls: spent.calls, tokens: spent.tokens });
        match result {
            Ok(output) if self.run.is_agent(node) => {
                if let Err(error) = self.take_move(node, output) {
                    self.finish(node, Ending::failed(error));
                }
            }
            Ok(output) => self.finish(node, Ending::succeeded(output)),
            Err(error) => self.fail_or_retry(node, error, false),
        }
        if let Some(most) = self.run.workflow.limits.tokens.filter(|most| self.run.spent.tokens > *most) {
            self.stop(Status::Failed, format!("the run went over its limit of {most} model tokens"));
        }
    }

    /// The step that `key` names, if that attempt is still the one it waits for.
    pub fn in_flight(&self, key: &CallKey, phase: impl Fn(&Phase) -> bool) -> Option<NodeId> {
        let node = *self.run.by_path.get(&key.path)?;
        (self.run.nodes[node].attempt == key.attempt && phase(&self.run.nodes[node].phase)).then_some(node)
    }

    /// The pause before the next attempt, if the step has one left.
    pub fn backoff(&self, node: NodeId) -> Option<SignedDuration> {
        let failures = self.run.nodes[node].failures;
        let retry = self.run.step(node).retry.filter(|retry| failures + 1 < retry.attempts)?;
        let doubled = 2i32.checked_pow(failures).and_then(|factor| retry.backoff.checked_mul(factor));
        Some(doubled.map_or(LONGEST_BACKOFF, |pause| pause.min(LONGEST_BACKOFF)))
    }

    pub fn fail_or_retry(&mut self, node: NodeId, error: String, ask: bool) {
        match self.backoff(node) {
            Some(pause) => self.change(node, Change::BackedOff { until: self.after(pause), error, ask }),
            None => self.finish(node, Ending::failed(error)),
        }
    }

    /// Makes the next attempt with the recorded input, so that no value is evaluated twice.
    pub fn try_again(&mut self, node: NodeId, ask: bool) {
        let value = self.run.nodes[node].value.clone().unwrap_or_default();
        if !matches!(self.run.step(node).action, Action::Tool { .. }) {
            return self.think(node, value);
        }
        let standing = if ask { Standing::REPEAT } else { Standing::Covered };
        if let Err(error) = self.gate(node, value, standing) {
            self.fail_or_retry(node, error, ask);
        }
    }
}

fn labels(options: Value) -> Result<Vec<String>, String> {
    match options {
        Value::Array(options) if options.len() <= MOST_OPTIONS => Ok(options.iter().map(show::readable).collect()),
        other => Err(format!(
            "`options` must be a list of at most {MOST_OPTIONS}, not {}",
            show::clip(&other.to_string(), 80)
        )),
    }
}

fn list(items: &Template, value: Value) -> Result<Value, String> {
    if value.is_array() {
        return Ok(value);
    }
    let (source, got) = (show::readable(&items.source()), show::clip(&value.to_string(), 80));
    Err(format!("`for_each` needs a list, but `{source}` gave {got}"))
}
