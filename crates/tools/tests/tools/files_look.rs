//! Reading, listing and searching files.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::bench::{Bench, assert_contains};

#[test]
fn text_is_read_in_its_own_encoding() {
    let bench = Bench::new();
    let cases: [&[u8]; 4] =
        ["é€".as_bytes(), "\u{feff}é€".as_bytes(), b"\xff\xfe\xe9\0\xac\x20", b"\xfe\xff\0\xe9\x20\xac"];
    for bytes in cases {
        bench.write("a.txt", bytes);
        assert_eq!(bench.output("files.read", json!({ "path": "a.txt" })), "é€", "{bytes:?}");
    }
}

#[test]
fn what_cannot_be_read_is_explained() {
    let bench = Bench::new();
    bench.write("docs/notes.txt", "");
    bench.write("docs/.notes.txt", "");
    bench.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0");
    bench.write("big.log", "x".repeat((4 << 20) + 1));
    for (path, message) in [
        ("docs/Note.txt", "there is no `docs/Note.txt`; did you mean `docs/notes.txt`?"),
        ("zebra", "there is no `zebra` in `"),
        ("docs", "`docs` is a folder"),
        ("logo.png", "`logo.png` is a binary file"),
        ("big.log", "`big.log` is larger than 4 MiB"),
        ("big.log/a", "a part of it is a file"),
        ("a\0b", "cannot be used"),
    ] {
        assert_contains(&bench.failure("files.read", json!({ "path": path })), message);
    }
}

fn stocked() -> Bench {
    let bench = Bench::new();
    let files = [
        ("a.txt", "milk\nEggs\n", 3),
        ("B.md", "ham", 1),
        ("sub/c.txt", "no eggs today at all", 2),
        (".env", "eggs", 4),
        (".git/head", "eggs", 4),
    ];
    for (path, content, hours) in files {
        let file = File::open(bench.write(path, content)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_hours(hours)).unwrap();
    }
    bench
}

fn paths(items: &Value) -> String {
    items.as_array().unwrap().iter().map(|item| item["path"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_listing_is_filtered_and_ordered() {
    let bench = stocked();
    assert_eq!(
        bench.output("files.list", json!({ "path": "sub" })),
        json!({ "entries": [{ "name": "c.txt", "path": "sub/c.txt", "kind": "file", "size": 20, "modified": "1970-01-01T04:00:00+02:00" }] })
    );
    for (args, expected) in [
        (json!({}), "a.txt B.md sub"),
        (json!({ "recursive": true }), "a.txt B.md sub sub/c.txt"),
        (json!({ "pattern": "*.TXT" }), "a.txt"),
        (json!({ "pattern": "**/*.txt" }), "a.txt sub/c.txt"),
        (json!({ "path": "sub", "pattern": "sub/c.*" }), "sub/c.txt"),
        (json!({ "pattern": ".*" }), ""),
        (json!({ "only": "folders" }), "sub"),
        (json!({ "recursive": true, "sort": "size", "limit": 2 }), "sub/c.txt a.txt"),
        (json!({ "recursive": true, "only": "files", "sort": "modified" }), "a.txt sub/c.txt B.md"),
        (json!({ "only": "files", "sort": "modified", "reverse": true }), "B.md a.txt"),
        (json!({ "path": "a.txt" }), "a.txt"),
        (json!({ "path": ".git" }), ".git/head"),
        (json!({ "path": ".git/.." }), "a.txt B.md sub"),
    ] {
        assert_eq!(paths(&bench.output("files.list", args.clone())["entries"]), expected, "{args}");
    }
    assert_contains(&bench.failure("files.list", json!({ "pattern": "[" })), "`[` is not a glob");
}

#[test]
fn a_long_listing_says_that_it_is_cut() {
    let bench = Bench::new();
    (0..1001).for_each(|number| drop(bench.write(&number.to_string(), "")));
    let listing = bench.output("files.list", json!({}));
    assert_eq!(listing["entries"].as_array().unwrap().len(), 1000);
    assert_eq!(listing["incomplete"], "these are 1000 of 1001 entries; raise `limit` for more");
}

#[test]
fn a_search_finds_lines_in_visible_text_files() {
    let bench = stocked();
    bench.write("eggs.bin", b"eggs\0");
    assert_eq!(
        bench.output("files.search", json!({ "query": "eggs" })),
        json!({ "matches": [{ "path": "a.txt", "line": 2, "text": "Eggs" }, { "path": "sub/c.txt", "line": 1, "text": "no eggs today at all" }] })
    );
    for (args, expected) in [
        (json!({ "query": "eggs", "pattern": "c.*" }), "sub/c.txt"),
        (json!({ "query": "eggs", "path": ".env" }), ".env"),
        (json!({ "query": "h.m" }), ""),
        (json!({ "query": "^h.m", "regex": true }), "B.md"),
    ] {
        assert_eq!(paths(&bench.output("files.search", args.clone())["matches"]), expected, "{args}");
    }
    let first = bench.output("files.search", json!({ "query": "eggs", "limit": 1 }));
    assert_contains(first["incomplete"].as_str().unwrap(), "raise `limit`");
}

#[test]
fn a_long_line_is_shown_around_the_match() {
    let bench = Bench::new();
    bench.write("one-line.js", format!("{0}needle{0}", "€".repeat(5000)));
    let found = bench.output("files.search", json!({ "query": "needle" }));
    let text = found["matches"][0]["text"].as_str().unwrap();
    assert!(text.contains("needle") && text.chars().count() < 310, "{text}");
}
