//! Picks the tools that a model is told of, where it cannot be told of all.
//!
//! A hosted model gets a shortlist only of a large catalog. The embedded one always does: among forty tools it picks
//! badly, or talks about calling one, where among eight it is mostly right.

use std::collections::BTreeSet;
use std::sync::Arc;

use sayso_text::{Kind, stems, tokenise};
use sayso_workflow::agent;
use sayso_workflow::agent::{CANCEL_SCHEDULE, CHANGE_SCHEDULE, CallResult, Entry, REMIND, Task};
use sayso_workflow::tool::{Catalog, Tool};

use super::Agent;
use super::tools::{FIND_TOOLS, READ_MORE, seems_to_look};
use crate::search::Hit;

/// Up to this many tools of servers are offered whole: to a hosted model, and to the embedded one.
pub(super) const MOST_WHOLE: usize = 50;
const MOST_WHOLE_SMALL: usize = 12;
/// How many of the best hits each is offered.
const HITS: usize = 30;
const HITS_SMALL: usize = 7;
/// The embedded one gets none but the first few with less than this share of the best one's score.
const SERVED_SHARE: f32 = 0.6;
/// And how many for each clause of a long request, and how many look-ups beside a tool that may need them.
const MORE: usize = 2;
const MOST_CLAUSES: usize = 6;
/// A built-in tool is worth its tokens if it is among so many hits, with such a share of the best one's score.
const BUILT_IN_HITS: usize = 4;
const BUILT_IN_SHARE: f32 = 0.7;
/// Below this score, search has understood nothing, as with another language.
const UNDERSTOOD: f32 = 0.3;
/// From this on, a tool's description has a telling word of the request.
const SHARES_A_WORD: f32 = 0.15;

/// The tools for work on files, whatever words it is asked for in.
pub(super) const FILE_TOOLS: [&str; 7] =
    ["files.list", "files.find", "files.read", "files.write", "files.edit", "files.move", "files.delete"];

pub(super) struct Shortlist {
    names: BTreeSet<String>,
    pub best: Vec<Hit>,
}

impl Shortlist {
    pub fn has(&self, tool: &str) -> bool {
        self.names.contains(tool)
    }
}

/// Ranks `tools`, which are those that may be used.
pub(super) struct Ranker<'a> {
    agent: &'a Agent<'a>,
    tools: &'a [Arc<Tool>],
    catalog: Arc<Catalog>,
}

impl<'a> Ranker<'a> {
    /// `own` are searched beside the catalog's tools.
    pub fn new(agent: &'a Agent<'a>, tools: &'a [Arc<Tool>], own: &Catalog) -> Self {
        let catalog = Arc::new(Catalog::new(agent.catalog.tools().chain(own.tools()).cloned()));
        Self { agent, tools, catalog }
    }

    pub async fn rank(&self, query: &str) -> Vec<Hit> {
        let mut hits = self.agent.search.rank(&self.catalog, query, usize::MAX).await.hits;
        hits.retain(|hit| self.tools.iter().any(|tool| tool.name == hit.tool.name));
        hits
    }

    /// The tools for `task`, in a workspace that has `files`.
    pub async fn shortlist(&self, task: &Task, files: &[String], is_small: bool) -> Shortlist {
        let names =
            |wanted: fn(&Tool) -> bool| self.tools.iter().filter(move |it| wanted(it)).map(|it| it.name.clone());
        let is_whole = names(|it| !it.is_built_in()).count() <= if is_small { MOST_WHOLE_SMALL } else { MOST_WHOLE };
        if is_whole && !is_small {
            return Shortlist { names: names(|_| true).collect(), best: Vec::new() };
        }
        let words = words_of(task);
        let mut hits = self.rank(&words).await;
        let last_request = task.earlier.rsplit(|entry| matches!(entry, Entry::Said(_))).next().unwrap_or_default();
        let mut list: BTreeSet<String> = used(last_request).chain([FIND_TOOLS, READ_MORE]).map(Into::into).collect();
        match is_whole {
            true => list.extend(names(|it| !it.is_built_in())),
            false => list.extend(self.served(&words, &hits, if is_small { HITS_SMALL } else { HITS }).await),
        }
        match is_small {
            true => list.extend(built_in(&words, &hits, files, &list)),
            false => list.extend(names(Tool::is_built_in)),
        }
        // These bring no others with them, since another list means reading the conversation again.
        list.extend(used(&task.so_far).map(Into::into));
        if sayso_workflow::agent::calls(&task.so_far).any(|(call, _)| call.precedes_change) {
            list.extend(["files.edit", "files.write"].map(Into::into));
        }
        tracing::debug!(
            "search found {:?}",
            hits.iter().take(5).map(|it| (&it.tool.name, it.score, it.lexical)).collect::<Vec<_>>()
        );
        hits.retain(|hit| hit.score >= UNDERSTOOD || hit.lexical >= SHARES_A_WORD);
        Shortlist { names: list, best: hits }
    }

    async fn served(&self, words: &str, hits: &[Hit], most: usize) -> Vec<String> {
        let best = |hits: &[Hit], most| {
            hits.iter().map(|it| &it.tool).filter(|it| !it.is_built_in()).take(most).cloned().collect::<Vec<_>>()
        };
        let floor = hits.first().filter(|_| most == HITS_SMALL).map_or(f32::MIN, |hit| hit.score * SERVED_SHARE);
        let mut list = best(hits, MORE + 1);
        list.extend(best(&hits[..hits.partition_point(|hit| hit.score >= floor)], most));
        let is_understood = hits.first().is_some_and(|hit| hit.score >= UNDERSTOOD);
        let by_words: Vec<_> = hits
            .iter()
            .filter(|hit| !is_understood && !hit.tool.is_built_in() && hit.lexical >= SHARES_A_WORD)
            .cloned()
            .collect();
        list.extend(best(&by_words, MORE));
        for tool in best(if by_words.is_empty() { hits } else { &by_words[..] }, MORE) {
            let is_beside = |hit: &&Hit| Tool::server_of(&hit.tool.name) == Tool::server_of(&tool.name);
            list.extend(
                hits.iter()
                    .filter(is_beside)
                    .filter(|it| seems_to_look(&it.tool))
                    .take(MORE + 1)
                    .map(|it| it.tool.clone()),
            );
        }
        let clauses = words.split(['\n', '?', ';']).flat_map(|it| it.split(". ")).flat_map(|it| it.split(" and "));
        let clauses: Vec<_> = clauses.filter(|it| stems(it).len() > 1).take(MOST_CLAUSES).collect();
        for clause in clauses.iter().filter(|_| clauses.len() > 1) {
            list.extend(best(&self.rank(clause).await, MORE));
        }
        list.iter().map(|tool| tool.name.clone()).collect()
    }
}

/// The built-in tools for a request, beside those in `list`.
fn built_in(words: &str, hits: &[Hit], files: &[String], list: &BTreeSet<String>) -> Vec<String> {
    let best = hits.first().map_or(0.0, |hit| hit.score);
    let is_of_use = |hit: &&Hit| hit.tool.is_built_in() && hit.score >= UNDERSTOOD.max(best * BUILT_IN_SHARE);
    let mut tools: Vec<&str> =
        hits.iter().take(BUILT_IN_HITS).filter(is_of_use).map(|it| it.tool.name.as_str()).collect();
    // Search makes little of figures.
    let is_a_sum = |hit: &&Hit| hit.tool.name == "system.calculate" && sayso_text::numbers(words).len() > 1;
    tools.extend(hits.first().filter(is_a_sum).map(|it| it.tool.name.as_str()));
    let paths: Vec<_> = tokenise(words).into_iter().filter(|it| it.holds(Kind::Path) || it.holds(Kind::Glob)).collect();
    let named = named_files(words, files);
    let has_used = |prefix: &str| list.iter().any(|name| name.starts_with(prefix));
    let may_be_a_file = hits.first().is_none_or(|it| it.tool.name.starts_with("files.") || it.score < UNDERSTOOD);
    if !paths.is_empty() || !named.is_empty() || has_used("files.") || may_be_a_file && !files.is_empty() {
        tools.extend(FILE_TOOLS);
    }
    let mut all_named = paths.iter().map(|it| it.text.as_str()).chain(named.iter().copied());
    tools.extend(all_named.any(is_table).then_some("files.query"));
    tools.extend(["files.write", "files.edit", "files.delete"].into_iter().any(has_used).then_some("files.restore"));
    tools.extend((best < UNDERSTOOD).then_some(REMIND));
    // These are among the usable tools only while the person has a schedule.
    tools.extend([CHANGE_SCHEDULE, CANCEL_SCHEDULE]);
    tools.into_iter().map(Into::into).collect()
}

pub(super) fn is_table(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, kind)| ["csv", "tsv", "xlsx", "xls", "ods", "json", "jsonl"].contains(&kind))
}

/// The paths among `files` whose own name, or whose folder's, is in `words`.
pub(super) fn named_files<'a>(words: &str, files: &'a [String]) -> Vec<&'a str> {
    let said = stems(words);
    let is_said = |part: &str| {
        let name = stems(part.split(['.', '(']).next().unwrap_or_default());
        !name.is_empty() && name.iter().all(|stem| said.contains(stem))
    };
    files.iter().map(String::as_str).filter(|path| path.split('/').any(is_said)).collect()
}

/// The request, with what the person has added to it.
fn words_of(task: &Task) -> String {
    let added = task.so_far.iter().filter_map(|entry| if let Entry::Said(words) = entry { Some(words) } else { None });
    std::iter::once(&task.request).chain(added).cloned().collect::<Vec<_>>().join("\n")
}

/// The tools that `entries` called, and those that a search among them found.
fn used(entries: &[Entry]) -> impl Iterator<Item = &str> {
    agent::calls(entries).flat_map(|(call, result)| match result {
        CallResult::Output(found) if call.tool == FIND_TOOLS => {
            found.as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect()
        }
        _ => vec![call.tool.as_str()],
    })
}
