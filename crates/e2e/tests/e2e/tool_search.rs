//! Tool search with the real MiniLM.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use sayso_config::Config;
use sayso_models::Models;
use sayso_planner::search::{ToolSearch, catalog_from_mcp, eval};
use sayso_workflow::tool::Catalog;
use serde_json::json;

async fn warmed(models: &Arc<Models>, catalog: &Arc<Catalog>) -> ToolSearch {
    let search = ToolSearch::new(models.clone());
    assert_eq!(search.warm(catalog, Duration::MAX).await, None);
    search
}

#[tokio::test]
async fn requests_that_avoid_a_tools_own_words_still_find_it() {
    let models = Models::new(&Config::default());
    for (name, first, in_five) in [("tools", 50, 83), ("apps", 65, 88)] {
        let read = |ending| fs::read_to_string(format!("../planner/eval/{name}{ending}")).unwrap();
        let catalog = Arc::new(catalog_from_mcp(&serde_json::from_str(&read("-catalog.json")).unwrap()).unwrap());
        let report = eval::score(&warmed(&models, &catalog).await, &catalog, &read(".jsonl")).await.unwrap();
        assert!(report.first * 100 >= report.requests * first, "{name}: {report}");
        assert!(report.in_five * 100 >= report.requests * in_five, "{name}: {report}");
    }
}

#[tokio::test]
async fn embeddings_are_cached_by_definition_and_a_damaged_one_is_made_again() {
    let listing = json!([{"name": "bees.count", "description": "Count the bees in a hive"}]);
    let catalog = Arc::new(catalog_from_mcp(&listing).unwrap());
    let models = Models::new(&Config::default());
    let cosine = async || warmed(&models, &catalog).await.rank(&catalog, "honey insects", 1).await.hits[0].semantic;
    let fresh = cosine().await;
    assert!(fresh.unwrap() > 0.3);

    let versions = fs::read_dir(models.cache_dir().join("tool-vectors")).unwrap();
    let files = versions.map(|version| version.unwrap().path().join(catalog.get("bees.count").unwrap().hash()));
    let file =
        files.filter(|file| file.exists()).max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();
    let (whole, written) = (fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap());
    assert_eq!(cosine().await, fresh);
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written);

    fs::write(&file, &whole[4..]).unwrap();
    assert_eq!(cosine().await, fresh);
    assert_eq!(fs::read(&file).unwrap(), whole);
}
