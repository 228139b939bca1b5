//! Finding files, the names that an error offers, and the outline.

use sayso_config::Config;
use serde_json::json;

use crate::bench::{Bench, assert_contains};

fn stocked() -> Bench {
    let bench = Bench::laid_out(Config::default(), "work/home", "work");
    for path in [
        "money/costs.csv",
        "money/2026/Q3Budget.csv",
        "Résumé.txt",
        "vendor/acme.md",
        "notes/monday.md",
        ".old/costs.csv",
        "node_modules/costs.csv",
        "home/costs.csv",
    ] {
        bench.write(path, "x");
    }
    bench.write("notes/tuesday.md", "Agenda\nThe travel policy changes in May.\n");
    bench.document("lease.pdf");
    bench
}

#[test]
fn a_file_is_found_by_its_name_or_what_it_says() {
    let bench = stocked();
    let find = |query| bench.output("files.find", json!({ "query": query }));
    for (query, path) in [
        ("costs.csv", "money/costs.csv"),
        ("the file about our cost", "money/costs.csv"),
        ("q3 bugdet", "money/2026/Q3Budget.csv"),
        ("resume", "Résumé.txt"),
        ("acme", "vendor/acme.md"),
        ("*.PDF", "lease.pdf"),
        ("cafe deposits", "lease.pdf"),
    ] {
        let found = find(query);
        assert_eq!((&found["files"][0]["path"], &found["files"][1]), (&json!(path), &json!(null)), "{query}: {found}");
    }
    assert_eq!(
        find("travel policies"),
        json!({ "files": [{ "path": "notes/tuesday.md", "text": "The travel policy changes in May." }] })
    );
    assert_eq!(find("zebra")["files"], json!([]));
    (0..30).for_each(|number| drop(bench.write(&format!("logs/{number}.log"), "")));
    assert_contains(find("log")["incomplete"].as_str().unwrap(), "the best 10 of 31");
}

#[test]
fn a_missing_file_is_looked_for_in_the_whole_workspace() {
    let bench = stocked();
    for name in ["costs.csv", "cost.xlsx", "data/cotss.csv"] {
        for (tool, args) in [
            ("files.read", json!({ "path": name })),
            ("files.query", json!({ "path": name })),
            ("files.delete", json!({ "path": name })),
            ("files.edit", json!({ "path": name, "old": "a", "new": "b" })),
            ("files.move", json!({ "from": name, "to": "b" })),
            ("files.copy", json!({ "from": name, "to": "b" })),
        ] {
            assert_eq!(bench.failure(tool, args), format!("there is no `{name}`; did you mean `money/costs.csv`?"));
        }
    }
}

#[test]
fn the_outline_is_short_and_holds_only_what_is_the_persons_own() {
    let bench = stocked();
    let outline = || bench.runtime.block_on(bench.toolbox.outline(&bench.workspace, Default::default()));
    (0..212).for_each(|number| drop(bench.write(&format!("logs/{number}.log"), "")));
    bench.write("env/pyvenv.cfg", "");
    assert_eq!(
        outline().join(" | "),
        "lease.pdf | logs/ (212 files) | Résumé.txt | money/costs.csv | notes/monday.md | notes/tuesday.md | vendor/acme.md | \
         money/2026/Q3Budget.csv"
    );
    (0..100).for_each(|number| drop(bench.write(&format!("{number}.txt"), "")));
    let crowded = outline();
    assert_eq!((crowded.len(), crowded[39].as_str()), (40, "… (67 files more)"));
    assert!(crowded.contains(&"notes/ (2 files)".into()), "{crowded:?}");
}
