//! The dependencies between crates, which are what keeps every call behind the gate.

use std::fs;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::tree::{files_under, root};

/// The packages of the workspace whose own code, as opposed to their tests, can use `dependency`.
fn users_of(dependency: &str) -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--format-version=1", "--no-deps", "--offline"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let uses = |package: &&Value| {
        package["dependencies"].as_array().unwrap().iter().any(|it| it["name"] == dependency && it["kind"] != "dev")
    };
    metadata["packages"].as_array().unwrap().iter().filter(uses).map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn only_the_engine_can_reach_a_tool() {
    assert_eq!(users_of("sayso-tools"), ["sayso-engine"]);
}

#[test]
fn the_rules_do_no_input_or_output() {
    let pure = ["text", "workflow", "policy", "config", "machine", "route"].map(|name| format!("sayso-{name}"));
    for outside in ["tokio", "rusqlite", "reqwest", "axum"] {
        let users = users_of(outside);
        assert!(!users.is_empty(), "nothing uses {outside}");
        assert!(!users.iter().any(|it| pure.contains(it)), "{outside} is used by {users:?}");
    }
}

/// The floors of `ARCHITECTURE.md`, from the ground up.
#[test]
fn a_crate_uses_only_those_below_it() {
    let floors = [
        "text unix telemetry inference route",
        "workflow",
        "policy",
        "config machine",
        "models tools store import",
        "answer dictation",
        "planner",
        "engine",
        "chat",
        "telegram",
        "server",
        "cli",
        "fuzz",
    ];
    let floor = |name: &str| floors.iter().position(|it| it.split(' ').any(|it| name == format!("sayso-{it}")));
    for name in floors.iter().flat_map(|it| it.split(' ')).map(|it| format!("sayso-{it}")) {
        let is_below = |user: &String| user != "xtask" && floor(user) <= floor(&name);
        assert_eq!(users_of(&name).into_iter().find(is_below), None, "uses {name}");
    }
}

#[test]
fn what_is_particular_to_a_platform_is_in_one_crate() {
    let marks = [
        "os::unix",
        "os::fd",
        "os::linux",
        "os::windows",
        "signal::unix",
        "UnixStream",
        "UnixListener",
        "rustix",
        "libc::",
        "(unix)",
        "(windows)",
        "target_os",
        "target_family",
        "\"/bin/",
        "\"/proc/",
    ];
    let (mut places, crates) = (Vec::new(), root().join("crates"));
    for name in fs::read_dir(&crates).unwrap().map(|entry| entry.unwrap().file_name()) {
        for file in files_under(&crates.join(name).join("src"), ".rs") {
            let source = fs::read_to_string(&file).unwrap();
            let found = marks.iter().filter(|mark| source.contains(**mark));
            places.extend(found.map(|mark| (file.strip_prefix(&crates).unwrap().to_owned(), mark)));
        }
    }
    assert!(places.iter().any(|(file, _)| file.starts_with("unix")));
    places.retain(|(file, _)| !file.starts_with("unix") && !file.starts_with("testkit"));
    assert!(places.is_empty(), "move these to crates/unix: {places:#?}");
}

/// `cargo package` finds the same, but takes far longer.
#[test]
fn no_crate_compiles_a_file_that_its_package_lacks() {
    let named = Regex::new(r#"(?:include_str!\(|include_bytes!\(|#\[path =)\s*"([^"]+)""#).unwrap();
    let mut checked = 0;
    for folder in fs::read_dir(root().join("crates")).unwrap().map(|entry| entry.unwrap().path()) {
        for file in files_under(&folder.join("src"), ".rs") {
            for found in named.captures_iter(&fs::read_to_string(&file).unwrap()) {
                let path = file.with_file_name(&found[1]).canonicalize().unwrap();
                let is_left_out =
                    ["benches", "corpus", "eval", "tests"].iter().any(|it| path.starts_with(folder.join(it)));
                assert!(path.starts_with(&folder) && !is_left_out, "{} needs {}", file.display(), path.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
