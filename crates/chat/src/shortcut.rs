//! A plan card's last choice, which saves later prompts: *Run and approve*, or *Schedule and allow*.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sayso_engine::{Error, Version};
use sayso_policy::gate::{Grant, Verdict};
use sayso_policy::preview::Sequence;
use sayso_workflow::{Action, Provenance, digest};
use serde::{Deserialize, Serialize};

use crate::conversation_state::Offer;
use crate::turn::ActiveTurn;

/// It is kept with the offer, so that a yes is about exactly what the card showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shortcut {
    /// The digest of each held call, by its step.
    Approve(BTreeMap<String, String>),
    /// The grants that the schedule would get.
    Allow(Vec<Grant>),
}

impl Shortcut {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Approve(_) => "Run and approve",
            Self::Allow(_) => "Schedule and allow",
        }
    }

    /// What the card says about it, if its label is not enough.
    pub fn explanation(&self) -> Option<String> {
        let Self::Allow(grants) = self else { return None };
        let scopes: String = grants.iter().map(|grant| format!("\n  {}", grant.scope())).collect();
        Some(format!("{} lets this schedule, as it is now, make these calls without asking:{scopes}", self.label()))
    }
}

impl ActiveTurn {
    pub async fn shortcut(&self, offer: &Offer) -> Result<Option<Shortcut>, Error> {
        if self.hides_part_of(offer).await? {
            return Ok(None);
        }
        if offer.request.timing.is_none() {
            return Ok(self.held_calls(offer).await?.map(Shortcut::Approve));
        }
        match self.engine().grants.grants_for(&self.by, &Version::new(offer.workflow.clone())?).await {
            Err(Error::Forbidden(_)) => Ok(None),
            grants => grants.map(|grants| (!grants.is_empty()).then_some(Shortcut::Allow(grants))),
        }
    }

    /// The held calls, if there are some, each is final, and the rules let this person approve them all here.
    async fn held_calls(&self, offer: &Offer) -> Result<Option<BTreeMap<String, String>>, Error> {
        let Some(person) = self.by.person() else { return Ok(None) };
        let (catalog, policy) = (self.engine().settings.catalog_soon().await, self.engine().rules.policy().await?);
        let workspace = offer.request.workspace.to_string_lossy();
        let (gate, mut calls) = (policy.gate(&self.by.name, Timestamp::now()).within(&workspace), BTreeMap::new());
        let mut sequence = Sequence::default();
        for step in offer.workflow.steps.iter() {
            let (tool, args, sources) = match &step.action {
                // Only its approval shows a call's context.
                Action::Tool { context: Some(_), .. } => return Ok(None),
                Action::Tool { tool, args, sources, .. } => (catalog.get(tool), args, sources),
                holder if holder.blocks().is_empty() => continue,
                _ => return Ok(None),
            };
            let gate = gate.with_origins(sources, Provenance::Words);
            match (tool, args.as_literal()) {
                (Some(tool), None) if gate.foresee(tool, &args.source()).verdict == Verdict::Allow => {}
                (Some(tool), Some(args)) if gate.judge(tool, args).verdict == Verdict::Allow => {}
                (Some(tool), Some(args))
                    if gate.denial(&tool.name, args).or(gate.objection(&person, &tool.name, args)).is_none() =>
                {
                    let Ok(preview) = sequence.preview(&gate, &tool.name, args, false).transpose() else {
                        return Ok(None);
                    };
                    let call = digest::of_call(&self.by.name, tool, args);
                    calls.insert(step.id.clone(), preview.map_or(call.clone(), |it| it.bind(&call)));
                }
                _ => return Ok(None),
            }
        }
        Ok((!calls.is_empty()).then_some(calls))
    }
}
