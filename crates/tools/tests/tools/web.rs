//! `web.wikipedia` and `web.search`, against a local stand-in.

use std::collections::HashMap;

use axum::extract::Query;
use axum::routing::get;
use axum::{Json, Router};
use sayso_config::{Config, WebConfig};
use sayso_testkit::HttpServer;
use sayso_workflow::tool::Impact;
use serde_json::json;

use crate::bench::{Bench, assert_contains};

type Params = Query<HashMap<String, String>>;

fn bench(wikipedia: Option<String>, search_url: Option<String>) -> Bench {
    Bench::with(Config { web: WebConfig { wikipedia, search_url }, ..Config::default() })
}

#[test]
fn wikipedia_gives_introductions_best_first() {
    let api = get(async |Query(params): Params| {
        let page =
            |index, title| json!({ "index": index, "title": title, "fullurl": "u", "extract": params["gsrsearch"] });
        Json(if params["gsrsearch"] == "nothing" {
            json!({})
        } else {
            json!({ "query": { "pages": [page(2, "B"), page(1, "A")] } })
        })
    });
    let server = HttpServer::start(Router::new().route("/w/api.php", api));
    let bench = bench(Some(server.url("/")), None);
    let catalog = bench.toolbox.catalog();
    assert_eq!(
        (catalog.get("web.wikipedia").unwrap().impact, catalog.get("web.search").is_none()),
        (Impact::Lookup, true)
    );
    assert_eq!(
        bench.output("web.wikipedia", json!({ "query": "R&D" })),
        json!({ "results": [{ "title": "A", "url": "u", "text": "R&D" }, { "title": "B", "url": "u", "text": "R&D" }] })
    );
    assert_eq!(bench.output("web.wikipedia", json!({ "query": "nothing" })), json!({ "results": [] }));
}

#[test]
fn a_search_reads_the_common_shapes_and_hides_its_key() {
    let router = Router::new()
        .route(
            "/a",
            get(async |Query(params): Params| {
                Json(json!({ "results": [{ "title": "T", "url": "u", "content": params["q"] }] }))
            }),
        )
        .route(
            "/b",
            get(async |Query(params): Params| {
                Json(json!({ "items": [{ "title": "T", "link": "u", "snippet": params["q"] }] }))
            }),
        )
        .route("/page", get(async || "<html>"));
    let server = HttpServer::start(router);
    let at = |path| bench(None, Some(server.url(&format!("{path}?key=secret&q={{query}}"))));
    let query = json!({ "query": "c++ & rust #1" });
    for path in ["/a", "/b"] {
        assert_eq!(
            at(path).output("web.search", query.clone()),
            json!({ "results": [{ "title": "T", "url": "u", "text": "c++ & rust #1" }] })
        );
    }
    for (path, message) in [("/page", "did not answer in JSON"), ("/missing", "404")] {
        let failure = at(path).failure("web.search", query.clone());
        assert_contains(&failure, message);
        assert!(!failure.contains("secret"), "{failure}");
    }
}
