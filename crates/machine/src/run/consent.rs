//! One yes for several calls: those of a `for_each`, or of a plan whose calls are all final.
//!
//! Each call is still held, approved and recorded by itself when its turn comes, and only if its digest is the one that
//! the person was shown.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sayso_policy::gate;
use sayso_policy::gate::Verdict;
use sayso_policy::preview::{Preview, Sequence};
use sayso_policy::principal::{Person, Surface};
use sayso_workflow::bounds::weight;
use sayso_workflow::expr::Scope;
use sayso_workflow::tool::Tool;
use sayso_workflow::{Action, Provenance, Step, digest, expr};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::calls::Standing;
use super::input::Refusal;
use super::machine::Machine;
use super::record::{Change, Ending};
use super::scope::Within;
use super::state::NodeId;
use crate::id::PromptId;
use crate::list;
use crate::prompt::{Approval, Decision, PromptStatus};
use crate::status::Status;

/// What one list may have in calls and in weight, and what working it out may cost. The rest is another list.
const MOST_CALLS: usize = 10_000;
const MOST_WEIGHT: usize = 16 << 20;
const MOST_WORK: usize = 256 << 20;

/// A person's yes to calls that have not come up yet. It is a storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    /// The card that showed the calls.
    pub(super) card: PromptId,
    pub(super) by: String,
    pub(super) via: Surface,
    pub(super) at: Timestamp,
    /// The digest of each call, [bound](Preview::bind) to its preview if it had one, by the path of its step.
    pub(super) calls: BTreeMap<String, String>,
}

impl Consent {
    pub fn new(by: &Person, card: PromptId, at: Timestamp, calls: BTreeMap<String, String>) -> Self {
        Self { card, by: by.name().into(), via: by.surface(), at, calls }
    }
}

/// What a step of one item can read before any item has begun.
struct Ahead<'a> {
    around: Within<'a>,
    variable: &'a str,
    item: &'a Value,
    index: Value,
}

impl Scope for Ahead<'_> {
    fn variable(&self, name: &str) -> Option<&Value> {
        match name {
            _ if name == self.variable => Some(self.item),
            "index" => Some(&self.index),
            _ => self.around.variable(name),
        }
    }

    fn step(&self, id: &str) -> Option<&Value> {
        self.around.step(id)
    }
}

impl Machine<'_> {
    /// Holds the call, and approves it too if a consent covers it. Returns whether it did.
    pub fn hold_unless_consented(&mut self, node: NodeId, tool: &Tool, args: &Value, reason: String) -> bool {
        let mut approval = self.approval(node, tool, args.clone(), reason);
        let (gate, it) = (self.gate_at(node), &self.run.nodes[node]);
        let lasts = gate.expire_after(&tool.name, args).or(self.env.expire_after);
        let bound = approval.preview.as_ref().map(|preview| preview.bind(&approval.digest));
        let covering = self.run.consents.iter().rev().find(|consent| {
            #[expect(clippy::disallowed_methods, reason = "the journal says who decided")]
            let by = Person::recorded(&consent.by, consent.via);
            let is_shown = |shown: &String| *shown == approval.digest || Some(shown) == bound.as_ref();
            consent.calls.get(&it.path).is_some_and(is_shown)
                && !self.env.policy.has_left(&consent.by)
                && lasts.is_none_or(|lasts| self.env.now.duration_since(consent.at) < lasts)
                && gate.objection(&by, &tool.name, args).is_none()
        });
        let unused = it.value.is_none() && !self.env.policy.stops(tool);
        let covering = covering.filter(|_| unused).map(|it| (it.card.clone(), it.by.clone(), it.via));
        approval.part_of = covering.as_ref().map(|(card, ..)| card.clone());
        self.change(node, Change::Held { approval: Box::new(approval), tool_hash: tool.hash().into() });
        let Some((card, by, via)) = covering else { return false };
        let before = (std::mem::replace(&mut self.by, by), self.via.replace(via));
        self.resolve(node, PromptStatus::Approved, None, Some(format!("approved with {card}")));
        (self.by, self.via) = before;
        true
    }

    /// Whether a `for_each` stops before its next item, to ask about the rest: its last list ends there, or whoever
    /// approved that has left. The items that have begun end first.
    pub fn waits_for_a_new_list(&mut self, node: NodeId) -> bool {
        let (it, policy) = (&self.run.nodes[node], self.env.policy);
        let Some(list) = &it.list else { return false };
        if list.next != Some(it.children.len()) && !list.approver.as_ref().is_some_and(|by| policy.has_left(by)) {
            return false;
        }
        if it.open_children > 0 {
            return true;
        }
        // If there is nothing to ask, that need not be worked out again for each item.
        self.run.nodes[node].list = None;
        self.hold_list(node);
        self.run.nodes[node].list.is_some()
    }

    /// Asks once about the calls of a `for_each` that are final before their items begin, if there are several.
    pub fn hold_list(&mut self, node: NodeId) {
        let Action::ForEach { variable, body, .. } = &self.run.step(node).action else { return };
        let (it, gate) = (&self.run.nodes[node], self.gate_of_run());
        let is_final = |step: &&Step| step.reads().iter().all(|id| body.iter().all(|sibling| sibling.id != *id));
        let steps: Vec<_> =
            body.iter().filter(|it| matches!(it.action, Action::Tool { .. })).filter(is_final).collect();
        let items = it.value.as_ref().and_then(Value::as_array).filter(|_| !self.run.spec.dry && !steps.is_empty());
        let (mut held, mut heft, mut next, began) = (Vec::new(), 0, None, expr::work_done());
        let (mut sequence, mut previews) = (Sequence::default(), BTreeMap::new());
        for (index, item) in items.into_iter().flatten().enumerate().skip(it.children.len()) {
            // A loop whose calls are all allowed should not pay much for this.
            let most_work = if held.is_empty() { MOST_WORK / 16 } else { MOST_WORK };
            if held.len() >= MOST_CALLS || heft > MOST_WEIGHT || expr::work_done().wrapping_sub(began) > most_work {
                next = Some(index);
                break;
            }
            let scope = Ahead { around: self.run.scope(node), variable, item, index: index.into() };
            held.extend(steps.iter().filter_map(|step| {
                let Action::Tool { tool, args, sources, context } = &step.action else { return None };
                let path = format!("{}[{index}].{}", it.path, step.id);
                let runs = step.condition.as_ref().is_none_or(|it| it.holds(&scope) == Ok(true));
                let is_owners_code = gate::is_owners_code(args);
                let (tool, args) = (self.env.catalog.get(tool).filter(|_| runs)?, args.eval_args(tool, &scope).ok()?);
                tool.check_args(&args).ok()?;
                let gate = gate.with_origins(sources, self.run.unmarked());
                let ruling = gate.judge(tool, &args);
                if ruling.verdict == Verdict::Ask {
                    // One that could only fail now asks by itself, should that change.
                    let preview = sequence.preview(&gate, &tool.name, &args, is_owners_code).transpose().ok()?;
                    heft += preview.as_ref().and_then(|it| it.diff.as_ref()).map_or(0, String::len);
                    previews.extend(preview.map(|it| (path.clone(), it)));
                }
                let context = context.as_ref().and_then(|it| it.text(&scope).ok());
                heft += if ruling.verdict == Verdict::Ask { weight(&args) } else { 0 };
                // A call that must ask by itself would do so in spite of a yes to the list.
                let is_usual = matches!(self.run.first_standing(&path, tool), Standing::Covered);
                (is_usual && ruling.verdict == Verdict::Ask).then_some((
                    path,
                    tool,
                    args,
                    ruling.reason,
                    sources,
                    context,
                ))
            }));
        }
        let [(_, tool, _, reason, ..), _, ..] = held.as_slice() else { return };
        let is_long = held.len() > list::MOST_SHOWN;
        let listed = held.iter().map(|(step, tool, args, _, sources, context)| {
            let mut call = json!({ "step": step, "tool": tool.name, "args": args, "sources": self.run.shown_sources(node, sources) });
            if let Some(preview) = previews.get(step) {
                call["preview"] = json!(preview);
            }
            if let Some(context) = context.as_deref().filter(|_| is_long) {
                call["context"] = context.into();
            }
            call
        });
        let mut args = json!({ "calls": listed.collect::<Vec<_>>() });
        if let Some(next) = next {
            args["next"] = next.into();
        }
        let requester = &self.run.spec.requester.name;
        let bound = |step, call: String| previews.get(step).map_or(call.clone(), |it: &Preview| it.bind(&call));
        let covers: BTreeMap<_, _> = held
            .iter()
            .map(|(step, tool, args, ..)| (step.clone(), bound(step, digest::of_call(requester, tool, args))))
            .collect();
        let contexts: Vec<_> = (1..)
            .zip(&held)
            .filter_map(|(number, (.., context))| Some(format!("({number}) {}", context.as_ref()?)))
            .collect();
        let mut approval = Approval {
            context: (!contexts.is_empty() && !is_long).then(|| contexts.join("\n")),
            notes: self.run.notes_and_drafts(node, &args).0,
            digest: digest::of_json(&json!(covers)),
            covers,
            ..self.bare_approval(node, tool, args, reason.clone())
        };
        for (_, _, args, _, sources, _) in &held {
            for (name, origin) in Provenance::of_each(args, sources, self.run.unmarked()) {
                let greatest = approval.origins.entry(name).or_insert(origin);
                *greatest = origin.max(*greatest);
            }
        }
        self.set_terms(&mut approval);
        self.change(node, Change::Held { approval: Box::new(approval), tool_hash: String::new() });
    }

    /// An edit can only leave calls out. They ask one by one, as all do after a revision.
    pub fn decide_list(
        &mut self,
        node: NodeId,
        approval: &Approval,
        decision: Decision,
        note: Option<String>,
    ) -> Result<(), Refusal> {
        let listed = approval.args["calls"].as_array().map_or(&[][..], Vec::as_slice);
        let shown: BTreeMap<_, _> = listed.iter().map(|call| (call["step"].as_str(), call)).collect();
        // The step alone is enough, so that most of a long list fits in a request.
        let is_listed = |call: &Value| {
            shown.get(&call["step"].as_str()).is_some_and(|it| *it == call || *call == json!({ "step": it["step"] }))
        };
        let kept = match &decision {
            Decision::Approve { args: None } => listed,
            Decision::Approve { args: Some(args) } => {
                let kept = args["calls"].as_array().filter(|kept| kept.iter().all(is_listed));
                let wrong =
                    "calls can only be left out of a list; those that are ask one by one, and can be edited then";
                kept.ok_or_else(|| Refusal::Invalid(wrong.into()))?
            }
            Decision::Revise { .. } | Decision::Deny => &[],
        };
        if kept.is_empty() {
            self.resolve(node, PromptStatus::Replaced, None, note);
        } else {
            let steps = kept.iter().map(|call| call["step"].clone()).collect();
            self.resolve(node, PromptStatus::Approved, Some(steps), note);
        }
        Ok(())
    }

    pub fn decline(&mut self, node: NodeId, by: &Person, note: Option<String>) {
        self.resolve(node, PromptStatus::Denied, None, note.clone());
        let said = note.map(|note| format!(": {note}")).unwrap_or_default();
        self.finish(node, Ending::noted(Status::Declined, format!("{} said no{said}", by.name())));
    }
}
