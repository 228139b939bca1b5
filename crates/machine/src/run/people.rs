//! What people say to a run: decisions, answers, settlements and cancels.

use sayso_policy::gate::{PAUSED, Verdict};
use sayso_policy::preview::Preview;
use sayso_policy::principal::{Person, Principal};
use sayso_workflow::schema::Schema;
use sayso_workflow::tool::{Tool, ToolQuestion};
use serde_json::Value;

use super::calls::{CHANGED, SKIP, Standing, denied};
use super::input::Refusal;
use super::machine::Machine;
use super::record::Ending;
use super::state::{NodeId, Phase};
use crate::id::PromptId;
use crate::prompt::{Answer, Decision, Prompt, PromptStatus, Question, QuestionKind, Settlement};
use crate::status::Status;

const TARGET_CHANGED: &str = "the file changed after this call was shown";

impl Machine<'_> {
    pub fn decide(
        &mut self,
        by: &Person,
        id: &PromptId,
        digest: &str,
        decision: Decision,
        note: Option<String>,
    ) -> Result<(), Refusal> {
        let (node, Prompt::Approval(approval)) = self.open_prompt(id)? else {
            return Err(Refusal::NotFound(format!("`{id}` is a question, not an approval")));
        };
        if approval.digest != digest {
            return Err(Refusal::Stale(format!("that digest is not the one of approval `{id}`; look at it again")));
        }
        if decision != Decision::Deny
            && let Some(why) = self.withdraw_if_retired(node)
        {
            return Err(Refusal::Stale(why));
        }
        self.check_terms(by, &approval, &decision)?;
        (self.by, self.via) = (by.name().into(), Some(by.surface()));
        let (edit, runs) = match decision {
            Decision::Deny => {
                self.decline(node, by, note);
                return Ok(());
            }
            decision if approval.is_list() => return self.decide_list(node, &approval, decision, note),
            Decision::Approve { args } => (args.filter(|args| *args != approval.args), true),
            Decision::Revise { args } => (Some(args), false),
        };
        let tool = self.tool(node).map_err(|why| Refusal::Unavailable(format!("{why}; the approval still waits")))?;
        if tool.hash() != self.run.nodes[node].call.tool_hash {
            self.resolve(node, PromptStatus::Replaced, None, None);
            self.gate_or_fail(node, approval.args, Standing::Ask(CHANGED));
            return Err(Refusal::Stale(format!("`{}` changed after the call was shown, so nothing ran", tool.name)));
        }
        if let Some(args) = &edit {
            self.check_edit(by, node, &tool, args)?;
        }
        let basis = |preview: Option<Preview>| preview.map(|it| it.basis);
        let now = || basis(self.preview(node, &tool, &approval.args).and_then(Result::ok));
        if runs && approval.preview.is_some() && now() != basis(approval.preview.as_deref().cloned()) {
            self.resolve(node, PromptStatus::Replaced, edit.clone(), None);
            let args = edit.unwrap_or(approval.args);
            match self.preview(node, &tool, &args) {
                Some(Err(error)) => self.finish(node, Ending::failed(format!("{TARGET_CHANGED}, and now {error}"))),
                _ => self.gate_or_fail(node, args, Standing::Ask(TARGET_CHANGED)),
            }
            return Err(Refusal::Stale(format!("{TARGET_CHANGED}, so nothing ran")));
        }
        // Whoever edits a call has asked for it, so the rules may want the yes from someone else.
        let as_edited = self.gate_at(node).edited_by(Some(by.name()));
        let demand = edit.as_ref().filter(|_| runs).and_then(|args| {
            [&approval.args, args].into_iter().find_map(|args| as_edited.objection(by, &tool.name, args))
        });
        let args = edit.clone().unwrap_or(approval.args);
        if let Some(reason) = self.gate_at(node).denial(&tool.name, &args) {
            self.withdraw(node, PromptStatus::Cancelled, denied(&reason));
        } else if runs && demand.is_none() {
            self.resolve(node, PromptStatus::Approved, edit, note);
            self.release(node, args);
        } else {
            self.resolve(node, PromptStatus::Replaced, edit, note);
            // What only the pause holds goes ahead by itself, and a revision has had no yes yet.
            let reason = if approval.reason == PAUSED { "the call was changed".into() } else { approval.reason };
            self.hold(node, &tool, args, reason);
            if let Some(demand) = demand {
                return Err(Refusal::Forbidden(format!("the edit is kept and nothing ran: by the rules, {demand}")));
            }
        }
        Ok(())
    }

    fn check_edit(&self, by: &Person, node: NodeId, tool: &Tool, args: &Value) -> Result<(), Refusal> {
        tool.check_args(args).map_err(Refusal::Invalid)?;
        match self.gate_at(node).edited_by(Some(by.name())).judge(tool, args) {
            ruling if ruling.verdict == Verdict::Deny => {
                Err(Refusal::Invalid(format!("the rules deny the edited call: {}", ruling.reason)))
            }
            _ => self.preview(node, tool, args).transpose().map(drop).map_err(Refusal::Invalid),
        }
    }

    pub fn gate_or_fail(&mut self, node: NodeId, args: Value, standing: Standing) {
        if let Err(error) = self.gate(node, args, standing) {
            self.finish(node, Ending::failed(error));
        }
    }

    pub fn answer(&mut self, by: &Person, id: &PromptId, answer: Answer) -> Result<(), Refusal> {
        let (node, Prompt::Question(question)) = self.open_prompt(id)? else {
            return Err(Refusal::NotFound(format!("`{id}` is an approval, not a question")));
        };
        let answer = match_option(&question, answer)?;
        let value = match (question.kind, answer, &self.run.nodes[node].call.round) {
            (QuestionKind::Uncertain, answer, _) => {
                let chosen = Settlement::ALL.into_iter().enumerate().find(|(it, _)| answer == Answer::Option(*it));
                let (_, outcome) = chosen.ok_or_else(|| no_such_option(&question))?;
                return self.settle_node(by, node, outcome);
            }
            (_, Answer::Decline, _) => None,
            (_, answer, Some((round, answers))) => match round.questions.get(answers.len()) {
                Some(asked) => tool_answer(asked, &question, answer)?,
                None => None,
            },
            (_, Answer::Option(index), None) => question.options.get(index).map(|label| label.as_str().into()),
            (_, Answer::Text(text), None) => Some(text.into()),
        };
        if value.is_some()
            && question.kind == QuestionKind::Tool
            && self.tool(node).is_ok_and(|it| self.env.policy.stops(&it))
        {
            return Err(Refusal::Unavailable("every effect is paused; the question still waits".into()));
        }
        self.by = by.name().into();
        let Some(value) = value else {
            let ending = Ending::noted(Status::Declined, format!("{} declined to answer", by.name()));
            self.withdraw(node, PromptStatus::Denied, ending);
            return Ok(());
        };
        self.resolve(node, PromptStatus::Answered, Some(value.clone()), None);
        match question.kind {
            QuestionKind::Tool => self.continue_call(node),
            _ if self.run.is_agent(node) => {}
            _ => self.finish(node, Ending::succeeded(value)),
        }
        Ok(())
    }

    pub fn settle(&mut self, by: &Person, step: &str, outcome: Settlement) -> Result<(), Refusal> {
        let node = self.run.node_at(step)?;
        match self.run.step_status(node) {
            Status::Uncertain if matches!(self.run.nodes[node].phase, Phase::Prompted(_)) => {
                self.settle_node(by, node, outcome)
            }
            status => Err(Refusal::Stale(format!("step `{step}` is not an uncertain call: it is {status}"))),
        }
    }

    fn settle_node(&mut self, by: &Person, node: NodeId, outcome: Settlement) -> Result<(), Refusal> {
        if outcome == Settlement::Retry {
            if self.run.stopped.is_some() {
                return Err(Refusal::Invalid("the run was stopped, so it cannot retry; rewind it instead".into()));
            }
            self.tool(node).map_err(Refusal::Unavailable)?;
        }
        self.by = by.name().into();
        self.resolve(node, PromptStatus::Answered, serde_json::to_value(outcome).ok(), None);
        match outcome {
            Settlement::Happened => {
                self.finish(node, Ending::noted(Status::Succeeded, format!("{} said that it happened", by.name())));
            }
            Settlement::Skip => self.finish(node, Ending::noted(Status::Skipped, format!("{} skipped it", by.name()))),
            Settlement::Retry => self.try_again(node, true),
        }
        Ok(())
    }

    pub fn cancel(&mut self, by: String) -> Result<(), Refusal> {
        match (&self.run.stopped, &self.run.closed) {
            (Some((Status::Cancelled, _)), _) | (Some(_), None) => {}
            (_, Some(closed)) => {
                return Err(Refusal::Stale(format!("run {} has already ended: {}", self.run.id, closed.status)));
            }
            (None, None) => {
                let reason = format!("{by} cancelled it");
                self.by = by;
                self.stop(Status::Cancelled, reason);
            }
        }
        Ok(())
    }

    fn open_prompt(&self, id: &PromptId) -> Result<(NodeId, Prompt), Refusal> {
        let missing = || Refusal::NotFound(format!("nothing is called `{id}`"));
        let (node, closed) = self.run.prompts.get(id).ok_or_else(missing)?;
        match (closed, &self.run.nodes[*node].phase) {
            (None, Phase::Prompted(prompt)) => Ok((*node, prompt.clone())),
            (None, _) => Err(missing()),
            (Some((status, by)), _) => {
                let by = if by == Principal::SYSTEM { String::new() } else { format!(" by {by}") };
                Err(Refusal::Stale(format!("`{id}` was already {}{by}", status.as_str())))
            }
        }
    }
}

/// Turns a typed label into its option, and refuses what the question does not take.
fn match_option(question: &Question, answer: Answer) -> Result<Answer, Refusal> {
    match answer {
        Answer::Option(index) if index >= question.options.len() => Err(no_such_option(question)),
        Answer::Text(text) => {
            let typed = text.trim().to_lowercase();
            match question.options.iter().position(|label| label.trim().to_lowercase() == typed) {
                Some(index) => Ok(Answer::Option(index)),
                None if !question.free_text => Err(no_such_option(question)),
                None if typed.is_empty() => Err(Refusal::Invalid("the answer is empty".into())),
                None => Ok(Answer::Text(text)),
            }
        }
        answer => Ok(answer),
    }
}

fn no_such_option(question: &Question) -> Refusal {
    Refusal::Invalid(format!("the answer must be one of: {}", question.options.join(", ")))
}

/// The value that the tool gets, or `None` if the person declines.
fn tool_answer(asked: &ToolQuestion, shown: &Question, answer: Answer) -> Result<Option<Value>, Refusal> {
    match answer {
        Answer::Decline => Ok(None),
        Answer::Option(index) => Ok(match asked.options.get(index) {
            Some((_, value)) => Some(value.clone()),
            None => shown.options.get(index).filter(|label| *label == SKIP).map(|_| Value::Null),
        }),
        Answer::Text(text) => {
            let schema = Schema::compile(&asked.schema).map_err(Refusal::Invalid)?;
            let typed = sayso_workflow::bounds::read(&text).ok();
            let listed = text.split(',').map(str::trim).collect();
            let fault = schema.check(typed.as_ref().unwrap_or(&text.as_str().into())).err().unwrap_or_default();
            let mut readings = [Some(Value::from(text.as_str())), typed, Some(listed)].into_iter().flatten();
            let fitting = readings.find(|value| schema.check(value).is_ok());
            fitting.map(Some).ok_or_else(|| Refusal::Invalid(format!("the tool cannot take that answer: {fault}")))
        }
    }
}
