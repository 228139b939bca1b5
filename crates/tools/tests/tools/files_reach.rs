//! What the file tools can and cannot reach.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use sayso_config::Config;
use serde_json::json;

use crate::bench::{Bench, assert_contains};

/// Every tool that follows `path` refuses it with `message`.
#[track_caller]
fn assert_not_followed(bench: &Bench, path: &str, message: &str) {
    for (tool, args) in [
        ("files.read", json!({ "path": path })),
        ("files.list", json!({ "path": path })),
        ("files.search", json!({ "path": path, "query": "secret" })),
        ("files.write", json!({ "path": path, "content": "x" })),
        ("files.write", json!({ "path": path, "content": "x", "append": true })),
        ("files.edit", json!({ "path": path, "old": "secret", "new": "x" })),
    ] {
        assert_contains(&bench.failure(tool, args), message);
    }
}

#[track_caller]
fn assert_unreachable(bench: &Bench, path: &str, message: &str) {
    assert_not_followed(bench, path, message);
    bench.write("workspace/mine.txt", "");
    assert_contains(&bench.failure("files.delete", json!({ "path": path })), message);
    assert_contains(&bench.failure("files.move", json!({ "from": path, "to": "workspace/x" })), message);
    assert_contains(&bench.failure("files.move", json!({ "from": "workspace/mine.txt", "to": path })), message);
}

#[track_caller]
fn assert_no_secret_is_found(bench: &Bench) {
    assert_eq!(bench.output("files.search", json!({ "query": "secret" })), json!({ "matches": [] }));
    assert_eq!(
        bench.output("files.list", json!({ "recursive": true, "pattern": "secret*" })),
        json!({ "entries": [] })
    );
}

#[test]
fn no_path_leads_out_of_the_workspace() {
    let bench = Bench::new();
    let secret = bench.write("../work-2/secret.txt", "secret").canonicalize().unwrap();
    let link = |target: &str, name| symlink(target, bench.workspace.join(name)).unwrap();
    link("../work-2", "up");
    link(secret.to_str().unwrap(), "absolute");
    link("../work-2/new.txt", "dangling");
    for path in
        ["../work-2/secret.txt", "a/../../work-2/new.txt", secret.to_str().unwrap(), "up/secret.txt", "up/new/a"]
    {
        assert_unreachable(&bench, path, "is outside the workspace");
    }
    for path in ["up", "absolute", "dangling"] {
        assert_not_followed(&bench, path, "is outside the workspace");
    }
    assert_no_secret_is_found(&bench);
    assert_eq!(fs::read_dir(secret.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(secret).unwrap(), "secret");
}

#[test]
fn paths_that_stay_inside_are_followed() {
    let bench = Bench::new();
    let file = bench.write("sub/a.txt", "a");
    symlink(&file, bench.workspace.join("sub/absolute")).unwrap();
    symlink("sub/a.txt", bench.workspace.join("relative")).unwrap();
    for path in [file.to_str().unwrap(), "sub/absolute", "relative", "./sub/../sub/a.txt"] {
        assert_eq!(bench.output("files.read", json!({ "path": path })), "a");
    }
    bench.output("files.write", json!({ "path": "relative", "content": "b" }));
    assert_eq!(bench.read("sub/a.txt").unwrap(), "b");
}

#[test]
fn a_home_inside_the_workspace_is_out_of_reach() {
    let bench = Bench::laid_out(Config::default(), "work/data/home", "work");
    bench.write("data/home/secret.toml", "secret");
    symlink("data/home", bench.workspace.join("link")).unwrap();
    for path in ["data/home", "data/home/secret.toml", "data/home/workflows/new.yaml", "link/secret.toml"] {
        assert_unreachable(&bench, path, "Sayso's home");
    }
    assert_contains(&bench.failure("files.delete", json!({ "path": "data" })), "holds Sayso's home");
    assert_contains(&bench.failure("files.move", json!({ "from": "data", "to": "moved" })), "holds Sayso's home");
    assert_no_secret_is_found(&bench);
}

#[test]
fn of_the_home_only_its_workspace_is_reached() {
    let bench = Bench::laid_out(Config::default(), "home", "home");
    bench.write("secret.toml", "secret");
    for path in ["secret.toml", "workspace/../secret.toml", "workflows/new.yaml"] {
        assert_unreachable(&bench, path, "use its `workspace/` folder");
    }
    assert_no_secret_is_found(&bench);
    assert_eq!(bench.output("files.read", json!({ "path": "workspace/mine.txt" })), "");

    let bench = Bench::laid_out(Config::default(), "home", "home/workspace");
    fs::remove_dir(&bench.workspace).unwrap();
    bench.output("files.write", json!({ "path": "a.txt", "content": "a" }));
    assert_unreachable(&bench, "../sayso.toml", "is outside the workspace");
}

#[test]
fn a_hidden_file_is_reached_only_by_its_own_name() {
    let bench = Bench::new();
    bench.write(".keys/secret", "secret");
    symlink(".keys/secret", bench.workspace.join("notes.txt")).unwrap();
    symlink(".keys", bench.workspace.join("docs")).unwrap();
    for path in ["notes.txt", "docs", "docs/secret"] {
        assert_not_followed(&bench, path, "is a link to the hidden `.keys");
    }
    assert_no_secret_is_found(&bench);
    assert_eq!(bench.output("files.read", json!({ "path": ".keys/secret" })), "secret");
}

#[test]
fn pipes_and_loops_do_not_hang() {
    let bench = Bench::new();
    assert!(Command::new("mkfifo").arg(bench.workspace.join("pipe")).status().unwrap().success());
    symlink("loop", bench.workspace.join("loop")).unwrap();
    assert_eq!(bench.failure("files.read", json!({ "path": "pipe" })), "`pipe` is not an ordinary file");
    for append in [true, false] {
        let refusal = bench.failure("files.write", json!({ "path": "pipe", "content": "", "append": append }));
        assert_eq!(refusal, "`pipe` is not an ordinary file");
    }
    assert_not_followed(&bench, "loop", "a loop of links");
    assert_no_secret_is_found(&bench);
}
