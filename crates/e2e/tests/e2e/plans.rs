//! Sentences become plans that use the reference servers and the real models, through the gate.

use std::process::Command;

use sayso_config::Config;
use sayso_models::Models;
use sayso_testkit::Sayso;
use serde_json::json;

use crate::outside::{installed, sayso};

const NO_MODEL: &str = "[model]\nprovider = \"none\"";

/// Connects the reference servers.
fn connect(sayso: &Sayso, names: &[&str]) {
    for name in names {
        let (program, args) = match *name {
            "fs" => ("node/node_modules/.bin/mcp-server-filesystem", json!([sayso.workspace()])),
            _ => ("venv/bin/mcp-server-git", json!([])),
        };
        sayso.add_config(&format!(
            "[servers.{name}]\ncommand = {}\nargs = {args}\ntrust_read_only = true",
            json!(installed(program))
        ));
    }
}

fn with_real_models() -> Sayso {
    let mut sayso = sayso();
    sayso.env("SAYSO_CACHE", Models::new(&Config::default()).cache_dir().to_str().unwrap()).env("SAYSO_OFFLINE", "0");
    sayso
}

/// Waits however long it takes: a real model may need a download, and a busy machine is slow.
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn git(sayso: &Sayso, args: &[&str]) -> String {
    printed(Command::new("git").args(args).current_dir(sayso.workspace()))
}

#[test]
fn a_sentence_writes_through_the_filesystem_server_once_approved() {
    let sayso = sayso();
    connect(sayso.config(NO_MODEL), &["fs"]);
    sayso.write("notes.txt", "first\nsecond");
    let shown = sayso.chat(&["with fs, read notes.txt and write it to top.txt", "run"]);
    assert!(shown.contains("fs.read_text_file") && shown.contains("fs.write_file"), "{shown}");
    assert_eq!(sayso.read("top.txt"), None);
    sayso.chat(&["1"]);
    assert_eq!(sayso.read("top.txt").as_deref(), Some("first\nsecond"));

    sayso.chat(&["move top.txt to gone.txt via fs", "run", "2"]);
    assert!(sayso.read("top.txt").is_some() && sayso.read("gone.txt").is_none());
}

#[test]
fn a_sentence_commits_through_the_git_server_once_approved() {
    let sayso = sayso();
    connect(sayso.config(NO_MODEL), &["git"]);
    for args in [
        &["init"][..],
        &["config", "user.name", "Test"],
        &["config", "user.email", "test@example.com"],
        &["commit", "--allow-empty", "-m", "start"],
    ] {
        git(&sayso, args);
    }
    sayso.write("notes.txt", "hello");
    let words =
        "use git.git_add repo_path: ., files: notes.txt, then use git.git_commit repo_path: ., message: Add notes";
    let words = words.replace(": .,", &format!(": {},", sayso.workspace().display()));
    let shown = sayso.chat(&[&words, "run", "1"]);
    assert!(shown.contains("git.git_add") && shown.contains("git.git_commit"), "{shown}");
    assert_eq!(git(&sayso, &["log", "--format=%s"]), "start\n");
    sayso.chat(&["1", "git log and save the output to history.txt", "run", "1", "1"]);
    assert_eq!(git(&sayso, &["log", "--format=%s"]), "Add notes\nstart\n");
    assert!(sayso.read("history.txt").unwrap().contains("Add notes"));
}

#[test]
fn the_embedded_model_writes_a_script_that_really_runs() {
    let sayso = with_real_models();
    let turns = ["write a hello-world Python script and run it", "run", "1", "1"];
    let shown = turns.map(|turn| printed(&mut sayso.command(&["chat", turn]))).concat();
    assert!(sayso.read("hello_world.py").is_some_and(|script| script.contains("print")), "{shown}");
    let runs = sayso.run(&["runs", "--json"]).json();
    let run = sayso.run(&["runs", runs["items"][0]["id"].as_str().unwrap(), "--json"]).json();
    let output = &run["steps"][2]["output"];
    assert!(output["exit_code"] == 0 && output["stdout"].as_str().unwrap().to_lowercase().contains("hello"), "{run}");
}
