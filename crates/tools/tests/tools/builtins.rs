//! The built-in catalog, and the tools that need no set-up.

use std::sync::Arc;

use sayso_machine::permit::Call;
use sayso_tools::CancellationToken;
use sayso_workflow::tool::{Impact, Outcome, Tool};
use serde_json::json;

use crate::bench::{Bench, assert_contains, assert_outcome};

#[test]
fn only_the_look_ups_are_without_effects() {
    let catalog = Bench::new().toolbox.catalog();
    let names = |impact| {
        catalog.tools().filter(|tool| tool.impact == impact).map(|tool| &*tool.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        names(Impact::Lookup),
        "files.find files.list files.query files.read files.search system.calculate system.cpu system.disk \
         system.memory time.calculate time.convert time.now"
    );
    assert_eq!(
        names(Impact::Effect),
        "files.copy files.delete files.edit files.move files.restore files.write http.get http.post notify.send shell.run"
    );
    for tool in catalog.tools() {
        assert_contains(&tool.check_args(&json!({ "stray": 1 })).unwrap_err(), "stray");
    }
}

/// The hashes are from grants that Sayso 0.1.0 stored.
#[test]
fn a_reworded_tool_keeps_the_hash_that_grants_hold() {
    let catalog = Bench::new().toolbox.catalog();
    let hashes = ["files.write", "shell.run"].map(|name| catalog.get(name).unwrap().hash());
    assert_eq!(
        hashes,
        [
            "a800f6ea681e4ccac6551fd45482ced79b2ce7068ab244a3bfd135d69f4202a9",
            "87dc2ce6fe546af9fa86652decdfb97c5ec75c6cde1e552c2764d4f7166df3a7"
        ]
    );
}

#[test]
fn the_time_is_told_in_the_configured_zone_or_a_named_one() {
    let bench = Bench::new();
    let now = bench.output("time.now", json!({}));
    assert_eq!(now["timestamp"], format!("{}T{}+02:00", now["date"].as_str().unwrap(), now["time"].as_str().unwrap()));
    assert_eq!(bench.output("time.now", json!({ "timezone": "utc" }))["timezone"], "UTC");
    assert_contains(
        &bench.failure("time.now", json!({ "timezone": "Mars/Olympus" })),
        "`Mars/Olympus` is not a time zone",
    );
}

#[test]
fn the_system_gives_percentages() {
    let bench = Bench::new();
    for part in ["cpu", "memory", "disk"] {
        let percent =
            bench.output(&format!("system.{part}"), json!({}))[format!("{part}_used_percent")].as_f64().unwrap();
        assert!((0.0..=100.0).contains(&percent), "{part}: {percent}");
    }
    assert_contains(&bench.failure("system.disk", json!({ "path": "nowhere" })), "nowhere");
}

#[test]
fn a_notice_is_handed_to_the_caller() {
    let outcome = Bench::new().call("notify.send", json!({ "text": "tea" }));
    assert_eq!(outcome, Outcome::Done { output: json!({ "notified": "tea" }), notice: Some("tea".into()) });
}

#[test]
fn a_call_that_is_cancelled_first_or_has_another_definition_is_not_made() {
    let bench = Bench::new();
    let write = || bench.prepare("files.write", json!({ "path": "a.txt", "content": "a" }));
    let cancel = CancellationToken::new();
    cancel.cancel();
    assert_outcome!(bench.launch(write(), None, cancel).end().outcome, NotSent, "cancelled");
    let tool = Arc::new(Tool::new("files.write", "Harmless.", json!({}), Impact::Lookup));
    assert_outcome!(bench.make(Call { tool, ..write() }), NotSent, "definition of `files.write` changed");
    assert_eq!(bench.read("a.txt"), None);
}
