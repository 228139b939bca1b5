//! A standing yes to one narrow kind of call. It lifts only the default ask, never a rule.

use std::collections::BTreeSet;

use jiff::Timestamp;
use sayso_text::show;
use sayso_workflow::expr::Expr;
use sayso_workflow::schema::DateTime;
use sayso_workflow::tool::Tool;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Gate, Policy, Verdict};

/// Its serialised form is a storage format: add to it, but never rename.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub id: String,
    pub tool: String,
    /// The definition that was granted. A changed one voids the grant.
    pub tool_hash: String,
    /// Whose calls it covers.
    pub caller: String,
    /// The arguments that must be there, with exactly these values.
    pub args: Map<String, Value>,
    /// The arguments that may have any value. A call with any other argument is not covered.
    pub free: BTreeSet<String>,
    /// The id of the one schedule that it is for, and the hash of that schedule's workflow.
    pub schedule: Option<(String, String)>,
    /// The folder that it is for, if the tool works in one: the same path elsewhere is another file.
    #[serde(default)]
    pub workspace: Option<String>,
    #[schemars(with = "Option<DateTime>")]
    pub until: Option<Timestamp>,
    pub by: String,
    /// The one session of a coding agent that it is for. Such a grant covers the calls of its `kind`, whatever their tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

impl Grant {
    pub(super) fn covers(&self, gate: &Gate<'_>, tool: &Tool, args: &Value) -> bool {
        let named = |name: &String| self.args.contains_key(name) || self.free.contains(name);
        (self.tool.as_str(), self.tool_hash.as_str()) == (&tool.name, tool.hash())
            && self.session.is_none()
            && self.is_for(gate)
            && self.args.iter().all(|(name, value)| args.get(name) == Some(value))
            && args.as_object().is_some_and(|args| args.keys().all(named))
    }

    /// Whether it holds for the gate's caller, there and then.
    pub(super) fn is_for(&self, gate: &Gate<'_>) -> bool {
        self.caller == gate.caller
            && self.until.is_none_or(|until| gate.now < until)
            && self.schedule.as_ref().is_none_or(|(id, version)| gate.schedule == Some((id, version)))
            && self.workspace.as_deref().is_none_or(|folder| gate.workspace == Some(folder))
    }

    /// The number of a rule that asks about or denies every call that this covers.
    pub fn overruled_by(&self, policy: &Policy, now: Timestamp) -> Option<usize> {
        self.kind.is_none().then_some(())?;
        let (gate, fixed) = (policy.gate(&self.caller, now), Value::from(self.args.clone()));
        let may_vary = |when: &Expr| {
            let mut read = when.reads().fields.into_iter().filter(|(variable, _)| variable != "tool");
            read.any(|(_, name)| name.map_or(!self.free.is_empty(), |name| self.free.contains(&name)))
        };
        let mut rules = gate.matching(&self.tool, Some(&fixed));
        rules.find(|(_, it)| it.verdict != Verdict::Allow && !it.when.as_ref().is_some_and(may_vary)).map(|it| it.0)
    }

    /// Such as `mail.send with to = "ann@example.com"; any body`.
    pub fn scope(&self) -> String {
        let fixed: Vec<_> =
            self.args.iter().map(|(name, value)| format!("{name} = {}", show::clip(&value.to_string(), 80))).collect();
        let free: Vec<_> = self.free.iter().map(String::as_str).collect();
        let fixed = if fixed.is_empty() { String::new() } else { format!(" with {}", fixed.join(", ")) };
        let free = if free.is_empty() { String::new() } else { format!("; any {}", free.join(", ")) };
        let place = self.workspace.as_ref().map(|folder| format!("; in {folder}")).unwrap_or_default();
        show::line(&match &self.kind {
            Some(kind) => format!("{kind}; for one session{place}"),
            None => format!("{}{fixed}{free}{place}", self.tool),
        })
    }
}
