//! Takes a tool step through the gate, and deals with how its call ends. Every [`Clearance`] is made here.

use std::sync::Arc;

use jiff::SignedDuration;
use sayso_policy::gate;
use sayso_policy::gate::{Ruling, Verdict};
use sayso_workflow::tool::{Continuation, Impact, Outcome, Tool};
use serde_json::{Value, json};

use super::input::{CallKey, Effect};
use super::machine::Machine;
use super::record::{Change, Ending};
use super::state::{NodeId, Phase};
use crate::permit::{Bounds, Call, Clearance};
use crate::prompt::{Prompt, PromptStatus, QuestionKind, Settlement};
use crate::status::Status;

/// After this many attempts a crash no longer repeats a step, in case the step is what causes it.
const MOST_RECOVERIES: usize = 5;
/// How often a tool may be called for one step while it keeps answering that it needs more.
const MOST_ROUNDS: u32 = 50;
pub(super) const CHANGED: &str = "the tool changed after this call was first shown";
pub(super) const SKIP: &str = "Skip";
pub(super) const DECLINE: &str = "Decline";

/// What, besides the rules, bears on whether a call asks.
#[derive(Clone, Copy)]
pub(super) enum Standing {
    /// The rules decide, and an approval of these arguments for this definition still counts.
    Covered,
    /// It asks whatever the rules allow, for this reason.
    Ask(&'static str),
}

impl Standing {
    pub const REPEAT: Self = Self::Ask("this call was started before, so it may happen twice");
    pub const LEAK: Self = Self::Ask("it would take text off this machine after something else was read");
}

impl Machine<'_> {
    pub fn tool(&self, node: NodeId) -> Result<Arc<Tool>, String> {
        let (name, catalog) = (self.run.tool_of(node).unwrap_or_default(), self.env.catalog);
        catalog.get(name).cloned().ok_or_else(|| catalog.explain_missing(name))
    }

    /// Calls, holds or refuses. An error means that the call cannot be put to the rules at all.
    pub fn gate(&mut self, node: NodeId, args: Value, standing: Standing) -> Result<(), String> {
        let tool = self.tool(node)?;
        tool.check_args(&args)?;
        let ruling = self.gate_at(node).judge(&tool, &args);
        let private = || self.gate_at(node).is_link_only(&tool.name, Some(&args));
        let call = &self.run.nodes[node].call;
        let approved = call.approved && call.tool_hash == tool.hash() && !self.env.policy.has_left(&call.approver);
        match (ruling.verdict, standing) {
            (verdict, _) if self.run.spec.dry && (verdict != Verdict::Allow || tool.impact != Impact::Lookup) => {
                let ending = Ending::noted(Status::Skipped, ruling.reason);
                self.finish(node, Ending { private: private(), withheld: Some((verdict, args)), ..ending });
            }
            (Verdict::Deny, _) => {
                self.finish(
                    node,
                    Ending { private: private(), withheld: Some((Verdict::Deny, args)), ..denied_by(ruling) },
                );
            }
            _ if self.run.must_suspect(node, &tool) => self.suspect(node, args),
            (_, Standing::Ask(reason)) => self.hold(node, &tool, args, reason.into()),
            (Verdict::Ask, _) if !approved => {
                if let Some(Err(error)) = self.preview(node, &tool, &args) {
                    self.finish(node, Ending { private: private(), ..Ending::failed(error) });
                    return Ok(());
                }
                if self.hold_unless_consented(node, &tool, &args, ruling.reason) {
                    self.call(node, tool, args, None, None);
                }
            }
            _ if self.env.policy.stops(&tool) => self.hold(node, &tool, args, gate::PAUSED.into()),
            (Verdict::Ask | Verdict::Allow, Standing::Covered) => self.call(node, tool, args, None, Some(ruling)),
        }
        Ok(())
    }

    pub fn hold(&mut self, node: NodeId, tool: &Tool, args: Value, reason: String) {
        let approval = Box::new(self.approval(node, tool, args, reason));
        self.change(node, Change::Held { approval, tool_hash: tool.hash().into() });
    }

    fn call(
        &mut self,
        node: NodeId,
        tool: Arc<Tool>,
        args: Value,
        continuation: Option<Continuation>,
        ruling: Option<Ruling>,
    ) {
        let allowed = ruling.filter(|it| it.verdict == Verdict::Allow).map(Box::new);
        let new_args = (self.run.nodes[node].value.as_ref() != Some(&args)).then(|| args.clone());
        self.change(
            node,
            Change::Called { tool_hash: tool.hash().into(), impact: tool.impact, args: new_args, allowed },
        );
        let gate = self.gate_at(node);
        let is_confined = tool.name == "shell.run" && gate.confines(&args, self.is_owners_code(node));
        let bounds = Box::new(Bounds { screen: gate.screen(&tool.name, &args), is_confined });
        let clearance =
            Clearance { call: Call { tool, args, continuation }, bounds, run: self.run.id.clone(), seq: self.run.seq };
        self.out.effects.push(Effect::Call { key: self.key(node), clearance, timeout: self.run.step(node).timeout });
    }

    pub fn called(&mut self, key: &CallKey, outcome: Outcome) {
        let Some(node) = self.in_flight(key, |phase| matches!(phase, Phase::Calling)) else {
            return self.keep_as_evidence(key, outcome);
        };
        let impact = self.run.nodes[node].call.impact.unwrap_or(Impact::Effect);
        match outcome {
            Outcome::Done { output, notice } => self.finish(node, Ending { notice, ..Ending::succeeded(output) }),
            Outcome::Failed(error) => self.fail_or_retry(node, error, impact == Impact::Effect),
            Outcome::Rejected { error, reply } => self.finish(node, Ending { output: reply, ..Ending::failed(error) }),
            // An earlier round of the same step may have reached the tool, even though this call did not.
            Outcome::NotSent(error) => {
                let it = &self.run.nodes[node];
                self.fail_or_retry(node, error, impact == Impact::Effect && it.attempt > it.failures + 1);
            }
            Outcome::Lost(error) => match impact {
                Impact::Lookup => self.fail_or_retry(node, error, false),
                Impact::Idempotent if self.backoff(node).is_some() => self.fail_or_retry(node, error, false),
                Impact::Idempotent | Impact::Effect => self.doubt(node, &error),
            },
            Outcome::NeedsInput(round) => {
                let patient = round.questions.is_empty();
                self.change(node, Change::Interrupted(round));
                if key.attempt >= MOST_ROUNDS {
                    self.finish(node, Ending::failed(format!("the tool still wanted more after {MOST_ROUNDS} rounds")));
                } else if self.run.is_gateway_call() {
                    self.park(node);
                } else if patient {
                    self.change(node, Change::Sleeping { until: self.after(SignedDuration::from_secs(1)) });
                } else {
                    self.continue_call(node);
                }
            }
        }
    }

    fn keep_as_evidence(&mut self, key: &CallKey, outcome: Outcome) {
        let Some(&node) = self.run.by_path.get(&key.path) else { return };
        let evidence = match outcome {
            Outcome::Done { output, .. } => json!({ "output": output }),
            Outcome::Failed(error) | Outcome::NotSent(error) | Outcome::Rejected { error, .. } => {
                json!({ "error": error })
            }
            Outcome::NeedsInput(round) => return self.out.effects.push(Effect::Abandon(round.state)),
            Outcome::Lost(_) => return,
        };
        let call = &self.run.nodes[node].call;
        if call.doubted.contains(&key.attempt) && call.late.is_none() {
            self.change(node, Change::Late(evidence));
        }
    }

    /// Asks the tool's next question, or hands it the answers once there are no more.
    pub fn continue_call(&mut self, node: NodeId) {
        let Some((round, answers)) = &self.run.nodes[node].call.round else { return };
        if let Some(asked) = round.questions.get(answers.len()) {
            let labels = asked.options.iter().map(|(label, _)| label.as_str());
            let options = labels.chain((!asked.required).then_some(SKIP)).chain([DECLINE]).map(Into::into).collect();
            let text = format!("`{}` asks: {}", self.run.tool_of(node).unwrap_or_default(), asked.text);
            let mut question = self.question(node, QuestionKind::Tool, text, options);
            question.free_text = asked.options.is_empty();
            return self.change(node, Change::Asked(Box::new(question)));
        }
        let continuation = Continuation { state: round.state.clone(), answers: answers.clone() };
        self.call_again(node, continuation);
    }

    /// Makes a call's next round, unless the tool or the rules have changed against it.
    pub fn call_again(&mut self, node: NodeId, continuation: Continuation) {
        let args = self.run.nodes[node].value.clone().unwrap_or_default();
        match self.tool(node) {
            Err(error) => self.finish(node, Ending::failed(error)),
            Ok(tool) if tool.hash() != self.run.nodes[node].call.tool_hash => {
                self.finish(node, Ending::failed(format!("`{}` changed while it waited for an answer", tool.name)));
            }
            Ok(tool) => match self.gate_at(node).judge(&tool, &args) {
                ruling if ruling.verdict == Verdict::Deny => self.finish(node, denied_by(ruling)),
                ruling => self.call(node, tool, args, Some(continuation), Some(ruling)),
            },
        }
    }

    /// The call may or may not have happened, and only a person can say.
    fn doubt(&mut self, node: NodeId, why: &str) {
        self.ask_what_happened(node, |tool, args| {
            format!("`{tool}` was called with {args}, and no result came back: {why}")
        });
    }

    /// `tell` words the situation, given the tool and its arguments.
    pub fn ask_what_happened(&mut self, node: NodeId, tell: impl FnOnce(&str, &str) -> String) {
        let args = sayso_text::show::clip(&self.run.nodes[node].value.clone().unwrap_or_default().to_string(), 600);
        let text = tell(self.run.tool_of(node).unwrap_or_default(), &args)
            + ". It may have happened, so it will not be repeated by itself. Please check, and say which.";
        let question = self.question(node, QuestionKind::Uncertain, text, Settlement::CHOICES.map(Into::into).into());
        self.change(node, Change::Asked(Box::new(question)));
    }

    pub fn abort(&mut self, node: NodeId) {
        self.out.effects.push(Effect::Abort(self.key(node)));
        match self.run.nodes[node].call.impact {
            None | Some(Impact::Lookup) => self.finish(node, Ending::with(Status::Cancelled)),
            Some(_) => self.doubt(node, "the run was stopped during the call"),
        }
    }

    pub fn recover(&mut self, is_lost: impl Fn(&CallKey) -> bool) {
        const WHY: &str = "Sayso stopped during the call";
        for node in 0..self.run.nodes.len() {
            let it = &self.run.nodes[node];
            if !matches!(it.phase, Phase::Calling | Phase::Thinking) || !is_lost(&self.key(node)) {
                continue;
            }
            // The owner's trust must hold both when the call was made and now.
            let now = self.tool(node).map_or(Impact::Effect, |tool| tool.impact);
            let repeats = (it.attempt as usize) < MOST_RECOVERIES + it.rounds.len();
            match it.call.impact {
                None | Some(Impact::Lookup) if !repeats => self.finish(node, Ending::failed(WHY)),
                Some(Impact::Lookup) if now == Impact::Effect => self.try_again(node, true),
                None | Some(Impact::Lookup) => self.try_again(node, false),
                Some(Impact::Idempotent) if repeats && now != Impact::Effect => self.try_again(node, false),
                Some(_) => self.doubt(node, WHY),
            }
        }
    }

    pub fn redefined(&mut self, name: &str, change: &str) {
        let Some(tool) = self.env.catalog.get(name) else { return };
        for node in 0..self.run.nodes.len() {
            let it = &self.run.nodes[node];
            let Phase::Prompted(Prompt::Approval(approval)) = &it.phase else { continue };
            // A list binds the definition in the digest of each call, so those simply ask again.
            if approval.tool == name && !approval.is_list() && it.call.tool_hash != tool.hash() {
                let args = approval.args.clone();
                self.resolve(node, PromptStatus::Replaced, None, None);
                match tool.check_args(&args) {
                    Ok(()) => self.hold(node, tool, args, format!("{CHANGED}: {change}")),
                    Err(error) => self.finish(node, Ending::failed(format!("{CHANGED}, and {error}"))),
                }
            }
        }
    }

    pub fn review(&mut self) {
        for node in 0..self.run.nodes.len() {
            self.withdraw_if_retired(node);
            let Phase::Prompted(Prompt::Approval(approval)) = &self.run.nodes[node].phase else { continue };
            let gate = approval.gate(self.gate_of_run());
            match approval.calls().into_iter().find_map(|(tool, args)| gate.denial(tool, args)) {
                Some(_) if approval.is_list() => self.resolve(node, PromptStatus::Replaced, None, None),
                Some(reason) => self.withdraw(node, PromptStatus::Cancelled, denied(&reason)),
                None if approval.reason == gate::PAUSED && !self.env.policy.paused && self.tool(node).is_ok() => {
                    let args = approval.args.clone();
                    self.resolve(node, PromptStatus::Replaced, None, None);
                    self.release(node, args);
                }
                None => {}
            }
        }
    }
}

pub(super) fn denied(reason: &str) -> Ending {
    denied_by(Ruling { verdict: Verdict::Deny, reason: reason.into(), rule: None })
}

fn denied_by(ruling: Ruling) -> Ending {
    let error = format!("the rules deny this call: {}", ruling.reason);
    Ending { denial: Some(Box::new(ruling)), ..Ending::failed(error) }
}
