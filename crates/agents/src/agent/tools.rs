//! Which tools the model may use, and which of them it is told of.
//!
//! What changes least comes first, so that a model which keeps the start of its prompt reads little anew.

use std::sync::{Arc, LazyLock};

use sayso_core::agent::{self, CANCEL_SCHEDULE, CHANGE_SCHEDULE, CallResult, Effects, REMIND, SCHEDULE, Task};
use sayso_core::diagnostic::nearest;
use sayso_core::gate::{Pattern, Verdict};
use sayso_core::tool::{Catalog, Tool};
use sayso_models::ToolSpec;
use sayso_text::{among, name_parts};

use super::Agent;
use super::paging::Pager;
use crate::claims::deed::is_named_for_a_deed;
use crate::search::catalog_from_mcp;

pub(super) const READ_MORE: &str = "system.read_more";
pub(super) const FIND_TOOLS: &str = "system.find_tools";

/// Up to this many tools of servers are offered whole.
const MOST_WHOLE: usize = 50;
/// The embedded model is offered them whole only if their definitions are this short, in bytes.
const MOST_SMALL_BYTES: usize = 14_000;
const FOUND: usize = 5;

/// The tools that the loop serves itself, or that chat turns into a card.
static OWN: LazyLock<Catalog> = LazyLock::new(|| {
    let listing = serde_json::from_str(include_str!("own_tools.json")).unwrap_or_default();
    catalog_from_mcp(&listing).unwrap_or_default()
});

pub(super) struct Tools {
    pub offered: Vec<ToolSpec>,
    /// Those offered, and those that a shortlist left out.
    usable: Vec<Arc<Tool>>,
}

impl Tools {
    pub async fn choose(agent: &Agent<'_>, task: &Task, is_small: bool, pager: Pager) -> Self {
        let globs: Vec<_> = task.tools.iter().filter_map(|glob| Pattern::new(glob).ok()).collect();
        let is_usable = |tool: &&Arc<Tool>| {
            let fits_the_lane = match task.effects {
                // In chat the answer itself reaches the person, and a small model takes this tool for a reminder.
                Effects::Proposed if is_small && tool.name == "notify.send" => false,
                Effects::Gated | Effects::Proposed => true,
                Effects::LookupsProposed => seems_to_look(tool),
                Effects::Never => !tool.has_effects(),
            };
            fits_the_lane
                && (task.tools.is_empty() || globs.iter().any(|glob| glob.matches(&tool.name)))
                && agent.surroundings.ruling(tool, None).verdict != Verdict::Deny
        };
        let (mut usable, served): (Vec<_>, Vec<_>) =
            agent.catalog.tools().filter(is_usable).cloned().partition(|tool| tool.is_built_in());
        usable.sort_by_key(|tool| tool.has_effects());
        let own = |names: &[&str]| names.iter().filter_map(|name| OWN.get(name).cloned()).collect::<Vec<_>>();
        let schedules = task.schedules.as_ref().filter(|_| task.effects == Effects::Proposed);
        usable.extend(schedules.map_or_else(Vec::new, |_| own(&[REMIND, SCHEDULE])));

        let bytes = |tool: &Arc<Tool>| tool.name.len() + tool.description.len() + tool.input_schema.to_string().len();
        let is_whole =
            served.len() <= MOST_WHOLE && (!is_small || served.iter().map(bytes).sum::<usize>() <= MOST_SMALL_BYTES);
        let mut offered = usable.clone();
        if is_whole {
            offered.extend(served.iter().cloned());
        } else {
            offered.extend(own(&[FIND_TOOLS]));
            offered.extend(shortlist(agent, task, &served, if is_small { 10 } else { 30 }).await);
            usable.extend(own(&[FIND_TOOLS]));
        }
        let mut last =
            schedules.filter(|it| !it.is_empty()).map_or_else(Vec::new, |_| own(&[CHANGE_SCHEDULE, CANCEL_SCHEDULE]));
        if agent::calls(&task.earlier).chain(agent::calls(&task.so_far)).any(|it| pager.is_long(&it.1)) {
            last.extend(own(&[READ_MORE]));
        }
        offered.extend(last.iter().cloned());
        usable.extend(served.into_iter().chain(last));
        Self { offered: offered.iter().map(|tool| spec(tool)).collect(), usable }
    }

    /// The tool that a model means by `name`, which may lack its server or have its dot respelt.
    pub fn named(&self, name: &str) -> Option<&Arc<Tool>> {
        let spelt = |name: &str| name.replace("__", "_").replace('.', "_");
        let mut alike = self.usable.iter().filter(|tool| spelt(&tool.name) == spelt(name) || tool.own_name() == name);
        self.usable.iter().find(|tool| tool.name == name).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    /// Whether a server's tool takes a path, and so may need the workspace's own.
    pub fn take_paths(&self) -> bool {
        let served = self.usable.iter().filter(|tool| !tool.is_built_in());
        let mut names = served.filter_map(|tool| tool.input_schema["properties"].as_object()).flatten();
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
        let found = ranked(agent, &served, query).await.take(FOUND);
        CallResult::Output(found.map(|tool| tool.name.clone()).collect())
    }
}

pub(super) fn is_own(tool: &str) -> bool {
    OWN.get(tool).is_some()
}

/// Whether `tool` only looks something up, by the owner's trust, its server's hint or else its name.
pub(super) fn seems_to_look(tool: &Tool) -> bool {
    let hint = tool.annotations.as_ref().and_then(|it| it["readOnlyHint"].as_bool());
    !tool.has_effects() || hint.unwrap_or_else(|| !is_named_for_a_deed(&tool.name))
}

async fn ranked(agent: &Agent<'_>, tools: &[Arc<Tool>], query: &str) -> impl Iterator<Item = Arc<Tool>> + use<> {
    let mut hits = agent.search.rank(agent.catalog, query, usize::MAX).await.hits;
    hits.retain(|hit| tools.iter().any(|tool| tool.name == hit.tool.name));
    hits.into_iter().map(|hit| hit.tool)
}

/// The tools that fit the request best, and those that the conversation has used or found.
async fn shortlist(agent: &Agent<'_>, task: &Task, served: &[Arc<Tool>], size: usize) -> Vec<Arc<Tool>> {
    let mut list: Vec<_> = ranked(agent, served, &task.request).await.take(size).collect();
    list.sort_by(|a, b| a.name.cmp(&b.name));
    let lately = agent::calls(&task.earlier).rev().take(FOUND).chain(agent::calls(&task.so_far));
    let names = lately.flat_map(|(call, result)| match result {
        CallResult::Output(found) if call.tool == FIND_TOOLS => {
            found.as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect()
        }
        _ => vec![call.tool.as_str()],
    });
    for name in names {
        if list.iter().all(|tool| tool.name != name) {
            list.extend(served.iter().find(|tool| tool.name == name).cloned());
        }
    }
    list
}

/// A built-in tool's description goes on after its first sentence only for the sake of search.
fn spec(tool: &Tool) -> ToolSpec {
    let first = tool.description.split_once(". ").filter(|_| tool.is_built_in()).map(|(first, _)| format!("{first}."));
    let description = first.unwrap_or_else(|| tool.description.clone());
    ToolSpec { name: tool.name.clone(), description, schema: tool.input_schema.clone() }
}
