//! Whether the gate still means something: how often people refuse, how long they look, and what they always approve.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use sayso_machine::prompt::{Approval, Prompt, PromptStatus};
use sayso_policy::gate;
use sayso_policy::principal::Principal;
use sayso_store::PromptFilter;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Audit, Error, PromptKind, PromptView, ids};

/// The report covers the latest approvals, up to this many.
const MOST_APPROVALS: usize = 2000;
/// Fewer decisions than this show no habit.
const HABIT: usize = 10;
/// Nobody reads a call in less.
const GLANCE_SECONDS: f64 = 3.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Oversight {
    /// By the reason on the card.
    pub rules: Vec<Tally>,
    pub approvers: Vec<Tally>,
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub name: String,
    pub approved: usize,
    pub denied: usize,
    pub expired: usize,
    /// From the card to the decision.
    pub median_seconds: Option<f64>,
    /// Many decisions, no refusal, and a median too short to have read the call.
    pub rubber_stamp: bool,
}

/// A grant that would have covered calls which were always approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub tool: String,
    pub caller: String,
    pub workspace: Option<String>,
    /// The arguments that never varied.
    pub args: Map<String, Value>,
    pub free: BTreeSet<String>,
    pub approved: usize,
}

type Closed<'a> = (&'a PromptView, &'a Approval);

impl Audit {
    pub async fn oversight(&self, by: &Principal, days: u16) -> Result<Oversight, Error> {
        Error::unless_person(by, "read the report")?;
        let kind = Some(PromptKind::Approval.as_str());
        let filter = PromptFilter { kind, newest: true, limit: MOST_APPROVALS, ..PromptFilter::default() };
        let since = (ids::now() - SignedDuration::from_hours(24 * i64::from(days))).as_millisecond();
        let rows = self.storage.store.prompts(filter).await?.into_iter().filter(|row| row.created_at >= since);
        let views: Vec<_> = rows.map(PromptView::read).collect::<Result<_, _>>()?;
        let closed: Vec<Closed> = views
            .iter()
            .filter(|it| matches!(it.status, PromptStatus::Approved | PromptStatus::Denied | PromptStatus::Expired))
            .filter_map(|view| match &view.prompt {
                Prompt::Approval(approval) if approval.part_of.is_none() => Some((view, approval)),
                _ => None,
            })
            .collect();
        let decider = |(view, _): &Closed| view.decided_by.clone().filter(|_| view.status != PromptStatus::Expired);
        let policy = self.rules.policy().await?;
        let grantable = |(_, it): &Closed| {
            (it.reason == gate::NO_RULE && !it.is_list() && !policy.has_left(&it.requester))
                .then(|| (it.tool.clone(), it.requester.clone(), it.workspace.clone()))
        };
        Ok(Oversight {
            rules: grouped(&closed, |(_, it)| Some(it.reason.clone())).into_iter().map(tally).collect(),
            approvers: grouped(&closed, decider).into_iter().map(tally).collect(),
            proposals: grouped(&closed, grantable).into_iter().filter_map(proposal).collect(),
        })
    }
}

fn grouped<'a, K: Ord>(all: &[Closed<'a>], key: impl Fn(&Closed) -> Option<K>) -> BTreeMap<K, Vec<Closed<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, closed) in all.iter().filter_map(|closed| Some((key(closed)?, *closed))) {
        groups.entry(key).or_default().push(closed);
    }
    groups
}

fn tally((name, closed): (String, Vec<Closed>)) -> Tally {
    let count = |status| closed.iter().filter(|(view, _)| view.status == status).count();
    let decided = closed.iter().filter(|(view, _)| view.status != PromptStatus::Expired);
    let mut times: Vec<_> = decided.filter_map(|(it, _)| Some(it.decided_at?.duration_since(it.created_at))).collect();
    times.sort();
    let median_seconds = times.get(times.len() / 2).map(SignedDuration::as_secs_f64);
    let (approved, denied) = (count(PromptStatus::Approved), count(PromptStatus::Denied));
    let rubber_stamp = approved >= HABIT && denied == 0 && median_seconds.is_some_and(|it| it < GLANCE_SECONDS);
    Tally { name, approved, denied, expired: count(PromptStatus::Expired), median_seconds, rubber_stamp }
}

/// A grant that fixes nothing is no narrow one, so none is proposed.
fn proposal(((tool, caller, workspace), closed): ((String, String, Option<String>), Vec<Closed>)) -> Option<Proposal> {
    let with = |status| closed.iter().filter(move |(view, _)| view.status == status).map(|(_, it)| &it.args);
    let approved: Vec<_> = with(PromptStatus::Approved).filter_map(Value::as_object).collect();
    let mut args = Map::clone(approved.first()?);
    args.retain(|name, value| approved.iter().all(|other| other.get(name) == Some(value)));
    let free: BTreeSet<_> =
        approved.iter().flat_map(|it| it.keys()).filter(|it| !args.contains_key(*it)).cloned().collect();
    let refused =
        with(PromptStatus::Denied).any(|denied| args.iter().all(|(name, value)| denied.get(name) == Some(value)));
    let supported = approved.len() >= HABIT && !refused && (!args.is_empty() || free.is_empty());
    supported.then_some(Proposal { tool, caller, workspace, args, free, approved: approved.len() })
}
