//! Chooses the read-only calls that a question needs, from its words alone.

mod files;
mod machine;
mod place;
mod served;

use std::sync::Arc;

use sayso_core::tool::{Catalog, Impact, Tool};
use serde_json::{Value, json};

use super::asking::Asking;
use crate::search::values::{Kind, bare, values};
use crate::search::words::{among, head, patterns};
use crate::search::{ToolSearch, terms};

/// The prefixes of the built-in tools, whose questions are known by their shape.
const BUILT_IN: &str = "time system files web http shell notify email";
const CANDIDATES: usize = 8;
/// A longer message is no search query, and should not leave the machine as one.
const MOST_QUERY_CHARS: usize = 300;

patterns! {
    /// An encyclopedia would be out of date.
    RECENT = "latest|news|today|tonight|tomorrow|yesterday|current|currently|now|this (?:week|month|year)|price|weather|score|recent";
}

pub(super) async fn choose(
    search: &ToolSearch,
    words: &str,
    catalog: &Arc<Catalog>,
    allowed: &(dyn Fn(&Tool, &Value) -> bool + Sync),
) -> Vec<(String, Value)> {
    let words = before_any_effect(head(words.trim(), 1000));
    let asking = Asking::new(words);
    let usable = |(name, args): (&str, Value)| {
        let tool = catalog.get(name).filter(|tool| tool.impact == Impact::Lookup)?;
        (tool.check_args(&args).is_ok() && allowed(tool, &args)).then(|| (tool.name.clone(), args))
    };
    if asking.for_writing() {
        return Vec::new();
    }
    let mut local = machine::lookups(words, &asking);
    local.extend(files::lookups(words, &asking));
    // A question that names a file or an address is not for the web, even if no look-up can answer it.
    let is_local = !local.is_empty() || values(words).any(|(kind, _)| kind != Kind::Url);
    let calls: Vec<_> = local.into_iter().filter_map(usable).collect();
    if !calls.is_empty() {
        return calls;
    }

    let is_served = |tool: &Tool| {
        tool.impact == Impact::Lookup && !tool.name.split_once('.').is_some_and(|(prefix, _)| among(prefix, BUILT_IN))
    };
    if !asking.in_general() && catalog.tools().any(|tool| is_served(tool)) {
        let hits = search.rank(catalog, words, CANDIDATES).await.hits;
        let mut fitting = hits.iter().filter(|hit| is_served(&hit.tool) && served::fits(hit, words));
        if let Some(call) = fitting.find_map(|hit| usable((&hit.tool.name, served::arguments(&hit.tool, words)?))) {
            return vec![call];
        }
    }

    let has_subject = !terms::stems(words).is_empty() && !asking.refers_back();
    if is_local || !asking.for_a_fact() || !has_subject || words.chars().count() > MOST_QUERY_CHARS {
        return Vec::new();
    }
    let sources: &[&str] =
        if RECENT.is_in(&asking.0) { &["web.search", "web.wikipedia"] } else { &["web.wikipedia", "web.search"] };
    sources.iter().find_map(|name| usable((name, json!({"query": query(words)})))).into_iter().collect()
}

/// A request that is only to be answered, without a later clause such as "and save it to a.txt", which names nothing
/// to look up.
fn before_any_effect(words: &str) -> &str {
    const EFFECTS: &str = "save write store put append export copy move send email mail post upload notify delete";
    let (mut end, mut joined) = (0, None);
    for piece in words.split_inclusive(char::is_whitespace) {
        let word = bare(piece.trim()).to_lowercase();
        match joined {
            Some(start) if among(&word, EFFECTS) => return words[..start].trim_end_matches([' ', ',']),
            _ if among(&word, "and then") => joined = joined.or(Some(end)),
            _ => joined = piece.trim_end().ends_with(',').then_some(end + piece.len()),
        }
        end += piece.len();
    }
    words
}

/// The question without the words that only make it one, since an encyclopedia's search wants every word to match.
fn query(words: &str) -> String {
    let is_filler = |word: &str| {
        terms::split(word)
            .iter()
            .all(|part| terms::is_stop_word(part) || among(part, "tell remind know explain name many much hi hey"))
    };
    let is_acronym = |word: &str| word.len() > 1 && word.chars().all(|c| c.is_ascii_uppercase());
    let kept = words.split_whitespace().map(bare).filter(|word| is_acronym(word) || !is_filler(word));
    kept.collect::<Vec<_>>().join(" ")
}
