//! Which tools the model may use, and which of them it is told of.
//!
//! What changes least comes first, so that a model which keeps the start of its prompt reads little anew.

use std::sync::{Arc, LazyLock};

use sayso_answer::claims::deed::is_named_for_a_deed;
use sayso_models::ToolSpec;
use sayso_policy::gate::Verdict;
use sayso_text::suggest::nearest;
use sayso_text::{among, name_parts};
use sayso_workflow::agent;
use sayso_workflow::agent::{CANCEL_SCHEDULE, CHANGE_SCHEDULE, CallResult, Effects, HISTORY, REMIND, SCHEDULE, Task};
use sayso_workflow::glob::Pattern;
use sayso_workflow::tool::{Catalog, Tool};
use serde_json::json;

use super::Agent;
use super::paging::Pager;
use super::shortlist::{FILE_TOOLS, MOST_WHOLE, Ranker};
use crate::search::{Hit, catalog_from_mcp};

pub(super) const READ_MORE: &str = "system.read_more";
pub(super) const FIND_TOOLS: &str = "system.find_tools";
/// The argument of `shell.run` that no model may give.
pub(super) const PERSONS_OWN: &str = "confined";

const FOUND: usize = 5;
/// More tools than this would not fit in the prompt that the embedded model keeps.
const MOST_STANDING: usize = 100;

/// The tools that the loop serves itself, or that chat turns into a card.
static OWN: LazyLock<Catalog> = LazyLock::new(|| {
    let listing = serde_json::from_str(include_str!("own_tools.json")).unwrap_or_default();
    catalog_from_mcp(&listing).unwrap_or_default()
});

pub(super) struct Tools {
    pub offered: Vec<ToolSpec>,
    /// For the embedded model: every tool that any request might be offered, in either lane.
    pub standing: Vec<ToolSpec>,
    /// The hits of search for the request, best first, as far as it understood anything.
    pub best: Vec<Hit>,
    /// Those offered, and those that a shortlist left out.
    usable: Vec<Arc<Tool>>,
}

impl Tools {
    pub async fn choose(agent: &Agent<'_>, task: &Task, files: &[String], is_small: bool, pager: Pager) -> Self {
        let globs: Vec<_> = task.tools.iter().filter_map(|glob| Pattern::new(glob).ok()).collect();
        let is_permitted = |tool: &&Arc<Tool>| {
            // In chat the answer itself reaches the person, and a small model takes this tool for a reminder.
            let is_in_chat = matches!(task.effects, Effects::Proposed | Effects::LookupsProposed);
            !(is_small && is_in_chat && tool.name == "notify.send")
                && (task.tools.is_empty() || globs.iter().any(|glob| glob.matches(&tool.name)))
                && agent.surroundings.ruling(tool, None).verdict != Verdict::Deny
        };
        let fits_the_lane = |tool: &&Arc<Tool>| match task.effects {
            Effects::Gated | Effects::Proposed => true,
            Effects::LookupsProposed => seems_to_look(tool),
            Effects::Never => !tool.has_effects(),
        };
        let mut permitted: Vec<_> = agent.catalog.tools().filter(is_permitted).cloned().collect();
        permitted.sort_by_key(|tool| {
            (!FILE_TOOLS.contains(&tool.name.as_str()), !tool.is_built_in(), tool.is_built_in() && tool.has_effects())
        });
        let mut usable: Vec<_> = permitted.iter().filter(fits_the_lane).cloned().collect();
        let is_large = usable.iter().filter(|tool| !tool.is_built_in()).count() > MOST_WHOLE;
        let schedules = task.schedules.as_ref().filter(|_| task.effects == Effects::Proposed);
        let has_schedules = schedules.is_some_and(|it| !it.is_empty());
        let is_cut = agent::calls(&task.earlier).chain(agent::calls(&task.so_far)).any(|it| pager.is_long(&it.1));
        let own = [
            (REMIND, schedules.is_some()),
            (SCHEDULE, schedules.is_some()),
            (HISTORY, task.effects == Effects::LookupsProposed),
            (FIND_TOOLS, is_large),
            (CHANGE_SCHEDULE, has_schedules),
            (CANCEL_SCHEDULE, has_schedules),
            (READ_MORE, is_cut),
        ];
        usable.extend(own.into_iter().filter(|it| it.1).filter_map(|(name, _)| OWN.get(name).cloned()));
        let shortlist = Ranker::new(agent, &usable, &OWN).shortlist(task, files, is_small).await;
        let offered = usable.iter().filter(|tool| shortlist.has(&tool.name)).map(|tool| spec(tool, is_small));
        let stands = is_small && permitted.len() <= MOST_STANDING && task.effects != Effects::Gated;
        let standing =
            permitted.iter().chain(OWN.tools()).filter(|_| stands).map(|tool| spec(tool, is_small)).collect();
        Self { offered: offered.collect(), standing, best: shortlist.best, usable }
    }

    pub fn usable(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.usable.iter()
    }

    pub fn shortlisted(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.usable.iter().filter(|tool| self.offered.iter().any(|it| it.name == tool.name))
    }

    /// The tool that a model means by `name`, which may lack its server or have its dot respelt.
    pub fn named(&self, name: &str) -> Option<&Arc<Tool>> {
        let spelt = |name: &str| name.replace("__", "_").replace('.', "_");
        let mut alike = self.usable.iter().filter(|tool| spelt(&tool.name) == spelt(name) || tool.own_name() == name);
        self.usable.iter().find(|tool| tool.name == name).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    /// Whether a server's tool takes a path, and so may need the workspace's own.
    pub fn take_paths(&self) -> bool {
        let served = self.offered.iter().filter(|tool| !Tool::BUILT_IN.contains(&Tool::server_of(&tool.name)));
        let mut names = served.filter_map(|tool| tool.schema["properties"].as_object()).flatten();
        names.any(|(name, _)| name_parts(name).iter().any(|part| among(part, "path paths dir directory cwd")))
    }

    pub fn nearest(&self, name: &str) -> Option<&str> {
        nearest(name, self.usable.iter().map(|tool| tool.name.as_str()))
    }

    /// Whether another tool of the same server could tell what `tool` needs.
    pub fn has_lookup_beside(&self, tool: &Tool) -> bool {
        let is_beside =
            |other: &Tool| other.name != tool.name && Tool::server_of(&other.name) == Tool::server_of(&tool.name);
        tool.is_built_in() || self.usable.iter().any(|other| is_beside(other) && seems_to_look(other))
    }

    /// What [`FIND_TOOLS`] gives. The tools that it names are offered from the next round on.
    pub async fn find(&self, agent: &Agent<'_>, query: &str) -> CallResult {
        let served: Vec<_> = self.usable.iter().filter(|tool| !tool.is_built_in()).cloned().collect();
        let found = Ranker::new(agent, &served, &OWN).rank(query).await;
        CallResult::Output(found.iter().take(FOUND).map(|hit| hit.tool.name.clone()).collect())
    }
}

pub(super) fn is_own(tool: &str) -> bool {
    OWN.get(tool).is_some()
}

/// Whether `tool` only looks something up, by the owner's trust, its server's hint or else its name.
pub fn seems_to_look(tool: &Tool) -> bool {
    let hint = tool.annotations.as_ref().and_then(|it| it["readOnlyHint"].as_bool());
    !tool.has_effects() || hint.unwrap_or_else(|| !is_named_for_a_deed(&tool.name))
}

/// A built-in tool's description goes on after its first sentence only for the sake of search.
fn spec(tool: &Tool, is_small: bool) -> ToolSpec {
    let first = tool.description.split_once(". ").filter(|_| tool.is_built_in()).map(|(first, _)| format!("{first}."));
    let (description, mut schema) = (first.unwrap_or_else(|| tool.description.clone()), tool.input_schema.clone());
    if let Some(arguments) =
        schema.get_mut("properties").and_then(|it| it.as_object_mut()).filter(|_| tool.is_built_in())
    {
        // A small model fills in every option that it is shown.
        arguments.retain(|name, _| name != PERSONS_OWN && !(is_small && name == "encoding"));
    }
    // Where it may give a text or a list, a small model gives a list of fragments.
    for argument in schema
        .get_mut("properties")
        .and_then(|it| it.as_object_mut())
        .filter(|_| is_small && tool.is_built_in())
        .into_iter()
        .flatten()
    {
        if argument.1["type"] == json!(["string", "array"]) {
            *argument.1 = json!({ "type": "string" });
        }
    }
    ToolSpec { name: tool.name.clone(), description, schema }
}
