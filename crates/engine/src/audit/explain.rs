//! What the gate would say: about one call, or about past calls under other rules. Nothing is called.

use sayso_config::Config;
use sayso_machine::id::RunId;
use sayso_policy::gate;
use sayso_policy::gate::{Policy, Ruling};
use sayso_policy::principal::Principal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Audit, Error, RunQuery, ids};

/// How many of the latest runs are replayed.
const MOST_RUNS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub ruling: Ruling,
    /// Every rule that matches, with its number.
    pub matching: Vec<(usize, String)>,
    /// Whether the pause would hold the call, whatever its verdict.
    pub paused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub calls: usize,
    /// The calls that were left out because their tool is gone.
    pub unknown: usize,
    pub changed: Vec<ChangedCall>,
    pub warnings: Vec<String>,
}

/// A past call that the new rules judge otherwise than those in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedCall {
    pub run: RunId,
    pub step: String,
    pub caller: String,
    pub tool: String,
    pub args: Value,
    pub now: Ruling,
    pub then: Ruling,
}

impl Audit {
    /// `workspace` is by default the engine's.
    pub async fn explain(
        &self,
        by: &Principal,
        caller: &str,
        workspace: Option<&str>,
        tool: &str,
        args: &Value,
    ) -> Result<Explanation, Error> {
        Error::unless_person(by, "have the rules explained")?;
        let (catalog, policy) = (self.settings.catalog().await, self.rules.policy().await?);
        let tool = catalog.get(tool).ok_or_else(|| Error::NotFound(catalog.explain_missing(tool)))?;
        let (caller, usual) = (self.names.holder(caller).await?, self.settings.default_workspace().to_string_lossy());
        let gate = policy.gate(&caller, ids::now()).within(workspace.unwrap_or(&usual));
        let matching = gate.matching(&tool.name, Some(args)).map(|(number, rule)| (number, rule.to_string())).collect();
        Ok(Explanation { ruling: gate.judge(tool, args), matching, paused: policy.stops(tool) })
    }

    /// Judges the calls of the latest runs by the rules in force and by those of `changed`. Grants are left aside.
    pub async fn replay(&self, by: &Principal, changed: &Config) -> Result<Replay, Error> {
        Error::unless_owner(by, "test rules")?;
        let (catalog, config) = (self.settings.catalog().await, self.settings.config());
        let ((old, _), (new, mut warnings)) =
            (self.rules.fit(&config, &catalog).await?, self.rules.fit(changed, &catalog).await?);
        let [old, new] =
            [old, new].map(|rules| Policy { rules, disk: Some(self.settings.toolbox.disk()), ..Policy::default() });
        warnings.extend(gate::warnings(&new.rules));
        let mut replay = Replay { warnings, ..Replay::default() };
        let mut query = RunQuery { lookups: true, limit: Some(500), ..RunQuery::default() };
        for _ in 0..MOST_RUNS / 500 {
            let page = self.runs.list(by, query.clone()).await?;
            for (run, step) in page.items.iter().flat_map(|run| run.steps.iter().map(move |step| (run, step))) {
                let (Some(name), Some(args)) = (&step.tool, step.args.as_ref().filter(|it| it.is_object())) else {
                    continue;
                };
                let Some(tool) = catalog.get(name) else {
                    replay.unknown += 1;
                    continue;
                };
                let [now, then] = [&old, &new]
                    .map(|policy| policy.gate(&run.requester, ids::now()).within(&run.workspace).judge(tool, args));
                replay.calls += 1;
                if now.verdict != then.verdict {
                    let (run, caller, step) = (run.id.clone(), run.requester.clone(), step.id.clone());
                    replay.changed.push(ChangedCall {
                        run,
                        step,
                        caller,
                        tool: name.clone(),
                        args: args.clone(),
                        now,
                        then,
                    });
                }
            }
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }
        Ok(replay)
    }
}
