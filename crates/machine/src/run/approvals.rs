//! Writes the approval for a held call, and holds a decision against the rules' terms.

use std::collections::BTreeMap;

use sayso_policy::gate;
use sayso_policy::gate::Gate;
use sayso_policy::preview::Preview;
use sayso_policy::principal::Person;
use sayso_workflow::tool::Tool;
use sayso_workflow::{Action, Provenance, digest};
use serde_json::Value;

use super::input::Refusal;
use super::machine::Machine;
use super::record::Ending;
use super::state::{NodeId, Phase, Run};
use crate::prompt::{Approval, CodingAgent, Decision, Prompt, PromptStatus};
use crate::status::{Origin, Status};

impl Run {
    /// The origin of an argument that is not marked as a tool's or a model's.
    pub(super) fn unmarked(&self) -> Provenance {
        self.spec.requester.provenance()
    }
}

impl Approval {
    /// A server that it calls, if that has been removed or replaced since. `generations` has those of today.
    pub fn retired_server(&self, generations: &BTreeMap<String, u32>) -> Option<&str> {
        let mut servers = self.calls().into_iter().map(|(tool, _)| Tool::server_of(tool));
        servers.find(|server| generations.get(*server) > Some(self.generations.get(*server).unwrap_or(&0)))
    }
}

impl Machine<'_> {
    /// Withdraws an approval that was meant for a server that is gone, and says why.
    pub fn withdraw_if_retired(&mut self, node: NodeId) -> Option<String> {
        let Phase::Prompted(Prompt::Approval(approval)) = &self.run.nodes[node].phase else { return None };
        let server = approval.retired_server(&self.env.policy.generations)?;
        let why =
            format!("the server `{server}` was removed or replaced after this call was shown, so it is withdrawn");
        self.withdraw(node, PromptStatus::Cancelled, Ending::noted(Status::Cancelled, &why));
        Some(why)
    }

    pub fn gate_of_run(&self) -> Gate<'_> {
        let spec = &self.run.spec;
        let gate = match spec.origin {
            Origin::Plan { .. } | Origin::Lookup { .. } => self.env.policy.gate_in_chat(&spec.requester, self.env.now),
            _ => self.env.policy.gate(&spec.requester.name, self.env.now),
        };
        let mut gate = gate.within(&spec.workspace);
        match &spec.origin {
            Origin::Schedule { id } => gate.schedule = Some((id, &spec.version)),
            Origin::Gateway { hook: Some(hook), .. } => gate = gate.hooked(hook),
            _ => {}
        }
        gate
    }

    /// The same gate, knowing where the arguments of the call at `node` came from.
    pub fn gate_at(&self, node: NodeId) -> Gate<'_> {
        let it = &self.run.nodes[node];
        let inherited = || self.run.spec.inherited.as_ref()?.editors.get(&it.path);
        let gate = self.gate_of_run().edited_by(it.call.editor.as_ref().or_else(inherited).map(String::as_str));
        match &self.run.step(node).action {
            Action::Tool { sources, .. } => gate.with_origins(sources, self.run.unmarked()),
            _ => gate,
        }
    }

    pub fn is_owners_code(&self, node: NodeId) -> bool {
        matches!(&self.run.step(node).action, Action::Tool { args, .. } if gate::is_owners_code(args))
    }

    pub fn preview(&self, node: NodeId, tool: &Tool, args: &Value) -> Option<Result<Preview, String>> {
        self.gate_at(node).preview(&tool.name, args, self.is_owners_code(node))
    }

    pub fn approval(&self, node: NodeId, tool: &Tool, args: Value, reason: String) -> Approval {
        let mut approval = self.bare_approval(node, tool, args, reason);
        if let Action::Tool { sources, context, .. } = &self.run.step(node).action {
            approval.sources = self.run.shown_sources(node, sources);
            approval.origins = Provenance::of_each(&approval.args, sources, self.run.unmarked());
            approval.context = context.as_ref().and_then(|it| it.text(&self.run.scope(node)).ok());
        }
        let it = &self.run.nodes[node];
        let inherited = || self.run.spec.inherited.as_ref()?.editors.get(&it.path);
        approval.edited_by = it.call.editor.as_ref().or_else(inherited).cloned();
        (approval.notes, approval.drafts) = self.run.notes_and_drafts(node, &approval.args);
        approval.notes.extend(crate::card::recipient_warnings(&approval.args, &approval.sources));
        if let Origin::Gateway { hook: Some(hook), .. } = &self.run.spec.origin {
            let like = self.gate_at(node).kinds_to_grant(tool, &approval.args);
            approval.agent =
                Some(Box::new(CodingAgent { name: hook.agent.clone(), session: hook.session.clone(), like }));
        } else {
            let last = (self.env.last_call)(&approval.requester, &tool.name);
            approval.changed = last.and_then(|last| changes(&last, &approval.args));
        }
        approval.preview = self.preview(node, tool, &approval.args).and_then(Result::ok).map(Box::new);
        self.set_terms(&mut approval);
        approval
    }

    pub fn bare_approval(&self, node: NodeId, tool: &Tool, args: Value, reason: String) -> Approval {
        let spec = &self.run.spec;
        Approval {
            id: self.prompt_id(),
            run: self.run.id.clone(),
            step: self.run.nodes[node].path.clone(),
            tool: tool.name.clone(),
            digest: digest::of_call(&spec.requester.name, tool, &args),
            args,
            reason,
            expires_at: None,
            requester: spec.requester.name.clone(),
            workspace: None,
            edited_by: None,
            sources: BTreeMap::new(),
            origins: BTreeMap::new(),
            preview: None,
            private: self.run.is_private(node),
            context: None,
            notes: Vec::new(),
            drafts: Vec::new(),
            terms: Vec::new(),
            changed: None,
            covers: BTreeMap::new(),
            part_of: None,
            generations: BTreeMap::new(),
            agent: None,
        }
    }

    /// Fills in what follows from its calls.
    pub fn set_terms(&self, approval: &mut Approval) {
        let (gate, calls) = (approval.gate(self.gate_of_run()), approval.calls());
        let workspace =
            calls.iter().any(|(tool, _)| Tool::uses_workspace(tool)).then(|| self.run.spec.workspace.clone());
        let lasts =
            calls.iter().filter_map(|(tool, args)| gate.expire_after(tool, args).or(self.env.expire_after)).min();
        let mut terms: Vec<_> = calls.iter().flat_map(|(tool, args)| gate.demands(tool, args)).collect();
        terms.sort();
        terms.dedup();
        let is_private = calls.iter().any(|(tool, args)| gate.is_link_only(tool, Some(args)));
        let tools = calls.iter().filter_map(|(tool, _)| self.env.catalog.get(tool)).filter(|it| it.generation > 0);
        approval.generations = tools.map(|it| (Tool::server_of(&it.name).into(), it.generation)).collect();
        (approval.terms, approval.expires_at) = (terms, lasts.map(|lasts| self.after(lasts)));
        (approval.workspace, approval.private) = (workspace, approval.private || is_private);
    }

    /// The terms of the call as shown apply to an edit too, so that an edit is no way around them.
    pub fn check_terms(&self, by: &Person, approval: &Approval, decision: &Decision) -> Result<(), Refusal> {
        let Decision::Approve { args: edit } = decision else { return Ok(()) };
        let (gate, mut calls) = (approval.gate(self.gate_of_run()), approval.calls());
        calls.extend(edit.iter().filter(|_| !approval.is_list()).map(|args| (approval.tool.as_str(), args)));
        if let Some(demand) = calls.iter().find_map(|(tool, args)| gate.objection(by, tool, args)) {
            return Err(Refusal::Forbidden(format!("by the rules, {demand}")));
        }
        if calls.iter().filter_map(|(tool, _)| self.env.catalog.get(tool)).any(|tool| self.env.policy.stops(tool)) {
            return Err(Refusal::Unavailable("every effect is paused; the approval still waits".into()));
        }
        if let Some(refusal) = calls.iter().find_map(|(tool, _)| self.env.policy.unshared(tool)) {
            return Err(Refusal::Unavailable(format!("{}; the approval still waits", refusal.reason)));
        }
        Ok(())
    }
}

/// The earlier value of each argument that differs, unless the two calls have nothing in common.
fn changes(before: &Value, now: &Value) -> Option<BTreeMap<String, Value>> {
    let (old, new) = (before.as_object()?, now.as_object()?);
    let differing = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
    let changes: BTreeMap<_, _> = differing.map(|name| (name.clone(), before[name].clone())).collect();
    (changes.is_empty() || new.keys().any(|name| !changes.contains_key(name))).then_some(changes)
}
