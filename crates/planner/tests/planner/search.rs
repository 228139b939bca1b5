//! Tool search by words alone. Search with the real embedder is tested in the e2e crate.

use std::sync::Arc;
use std::time::Duration;

use sayso_models::Models;
use sayso_planner::search::{Ranking, ToolSearch, catalog_from_mcp, eval};
use sayso_workflow::tool::{Catalog, Impact, Tool};
use serde_json::json;

use crate::fixtures::{catalog, lookup};

async fn rank(catalog: &Arc<Catalog>, query: &str) -> Ranking {
    ToolSearch::new(Models::none()).rank(catalog, query, 5).await
}

fn names(ranking: &Ranking) -> Vec<&str> {
    ranking.hits.iter().map(|hit| hit.tool.name.as_str()).collect()
}

#[tokio::test]
async fn finds_tools_by_names_synonyms_values_and_arguments() {
    let paint = json!({"properties": {"finish": {"anyOf": [{"enum": ["matte", "glossy"]}]}}});
    let catalog = catalog(
        false,
        [
            lookup("chat.postMessage", "Post to a channel", &["channel"]),
            lookup("ops.restartHTTPServer", "", &[]),
            lookup("shop.purchase", "", &[]),
            Tool::new("walls.coat", "", paint, Impact::Effect),
        ],
    );
    for (query, tool) in [
        ("how much RAM is in use", "system.memory"),
        ("restart the http server", "ops.restartHTTPServer"),
        ("buy two of them", "shop.purchase"),
        ("make it glossy", "walls.coat"),
        ("send it to #general", "chat.postMessage"),
        ("send it to ann@example.com", "email.send"),
        ("get https://example.com/disk/space", "http.get"),
        ("delete memory.txt", "files.delete"),
        (r#"email Bo "the disk is full, check how much storage space is free""#, "email.send"),
    ] {
        assert_eq!(names(&rank(&catalog, query).await)[0], tool, "{query}");
    }
}

#[tokio::test]
async fn says_when_it_goes_by_words_alone() {
    let catalog = catalog(false, []);
    let ranking = rank(&catalog, "disk space").await;
    assert!(ranking.notice.as_ref().unwrap().starts_with("Tools were matched by their words alone"));
    assert_eq!(ranking.hits[0].semantic, None);
    assert_eq!(ToolSearch::new(Models::none()).warm(&catalog, Duration::MAX).await, ranking.notice);
}

#[tokio::test]
async fn lexical_scores_tell_a_fit_from_a_coincidence() {
    let catalog = catalog(false, []);
    let fit = rank(&catalog, "check the disk space").await.hits[0].lexical;
    let coincidence = rank(&catalog, "walk the dog all the way to the end").await.hits[0].lexical;
    assert!(fit > 0.5 && fit < 1.0 && coincidence < 0.35, "{fit} {coincidence}");
    assert!(rank(&catalog, "juggle flaming torches").await.hits.is_empty());
}

#[tokio::test]
async fn a_changed_catalog_is_indexed_again() {
    let search = ToolSearch::new(Models::none());
    for (subject, found) in [("bees", 1), ("goats", 0), ("bees", 1)] {
        let catalog = Arc::new(Catalog::new([Arc::new(lookup("farm.count", subject, &[]))]));
        assert_eq!(search.rank(&catalog, "bees", 5).await.hits.len(), found);
    }
}

#[tokio::test]
async fn odd_requests_and_empty_catalogs_find_nothing() {
    let catalog = catalog(false, []);
    for query in ["", " \n", "\u{0}\u{202e}", "\"", &"é".repeat(1_000_000)] {
        assert!(rank(&catalog, query).await.hits.is_empty());
    }
    assert!(rank(&Arc::default(), "disk").await.hits.is_empty());
}

#[test]
fn reads_mcp_listings_and_names_their_faults() {
    let tools = json!([{"name": "a", "annotations": {"readOnlyHint": true}}]);
    for listing in [json!({"tools": tools}), json!({"result": {"tools": tools}}), tools] {
        assert_eq!(catalog_from_mcp(&listing).unwrap().get("a").unwrap().impact, Impact::Effect);
    }
    for (listing, fault) in [
        (json!({}), "has no `tools` list"),
        (json!({"tools": [{"name": "a"}, 7]}), "tool 2 of the catalog has no `name`"),
        (json!({"tools": [{"name": "a"}, {"name": "a"}]}), "two tools called `a`"),
    ] {
        assert!(catalog_from_mcp(&listing).unwrap_err().contains(fault));
    }
}

#[tokio::test]
async fn eval_counts_hits_and_names_bad_lines() {
    let (search, catalog) = (ToolSearch::new(Models::none()), catalog(false, []));
    let rows = r#"{"text": "disk space", "tool": "system.disk"}

        {"text": "cpu load and ram", "tool": "system.memory"}
        {"text": "cpu", "tool": "http.get"}"#;
    let report = eval::score(&search, &catalog, rows).await.unwrap();
    assert_eq!((report.requests, report.first, report.in_five, report.misses.len()), (3, 1, 2, 2));
    assert!(report.to_string().contains("first    1 of 3 (33.3%)"));
    for (rows, fault) in [
        ("", "there is nothing to score"),
        ("\n{}", "line 2 is not"),
        (r#"{"text": "a", "tool": "b"}"#, "line 1: the catalog has no tool called `b`"),
    ] {
        assert!(eval::score(&search, &catalog, rows).await.unwrap_err().starts_with(fault));
    }
}
