//! What every command owes a shell: help, completions, a man page, exit codes and quiet pipes.

use std::io::Write;
use std::process::Stdio;

use sayso_testkit::Sayso;

use crate::scene::{Scene, assert_has, id, sayso};

/// Each command's words, with its help.
pub fn every_help(sayso: &Sayso) -> Vec<(Vec<String>, String)> {
    let (mut found, mut ahead) = (Vec::new(), vec![Vec::<String>::new()]);
    while let Some(words) = ahead.pop() {
        let help = sayso.run(&words.iter().map(String::as_str).chain(["--help"]).collect::<Vec<_>>()).ok();
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
        let names = names.into_iter().rev().filter(|name| !["", "help"].contains(name));
        ahead.extend(names.map(|name| [words.as_slice(), &[name.into()]].concat()));
        found.push((words, help));
    }
    found
}

#[test]
fn the_man_page_and_the_completions_know_every_command() {
    let sayso = sayso();
    let page = sayso.run(&["man"]).ok().replace("\\-", "-");
    let scripts = ["bash", "zsh", "fish"].map(|shell| sayso.run(&["completions", shell]).ok());
    for (words, _) in every_help(&sayso).iter().skip(1) {
        assert_has(&page, &format!("sayso {}", words.join(" ")));
        scripts.iter().for_each(|script| assert_has(script, words.last().unwrap()));
    }
    assert_has(&page, "EXIT STATUS");
    assert!(!sayso.home().join("lock").exists());
}

#[test]
fn a_reader_that_has_left_ends_a_command_quietly() {
    let scene = Scene::new();
    let sayso = &scene.sayso;
    let run = sayso.run(&["run", "three", "--json"]).json();
    let approve = format!("approve {}", id(&run["approvals"][0]));
    let commands = "--help;--version;help run;man;completions bash;schema;tools;workflows;runs;approvals;rules;mcp;doctor;\
                    graph send;run send;chat;chat hello;route hello;route --jsonl;clarify --jsonl;tools search --jsonl;\
                    audit export;audit verify;token list;grant list;schedule list;init --example tidy-up";
    for command in commands.split(';').chain([approve.as_str()]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child = sayso.command(&command.split(' ').collect::<Vec<_>>());
        let mut child = child.stdin(Stdio::piped()).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        let line = if command == "chat" { "hello\n" } else { "{\"text\": \"hello\", \"tools\": []}\n" };
        let _ = child.stdin.take().unwrap().write_all(line.as_bytes());
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr).to_lowercase();
        let is_quiet = !["error", "pipe", "panic"].iter().any(|it| said.contains(it));
        assert!(output.status.success() && is_quiet, "`{command}` gave {}: {said}", output.status);
    }
}

#[test]
fn the_exit_codes_are_the_stated_ones() {
    let scene = Scene::new();
    scene.sayso.workflow("missing", "name: missing\nsteps: [{ id: a, tool: files.read, args: { path: no.txt } }]");
    let commands: [&[&str]; 4] = [&["run", "send"], &["run", "unknown"], &["run", "--wrong"], &["run", "missing"]];
    assert_eq!(commands.map(|args| scene.sayso.run(args).code.unwrap()), [0, 1, 2, 3]);
}

#[test]
fn one_turn_of_chat_exits_as_its_run_did() {
    let sayso = crate::scene::sayso();
    sayso.workflow("sound", "name: sound\nsteps: [{ id: a, set: 1 }]");
    sayso.workflow("broken", "name: broken\nsteps: [{ id: a, tool: files.read, args: { path: missing } }]");
    assert_eq!(["sound", "broken"].map(|name| sayso.run(&["chat", "/run", name]).code), [Some(0), Some(3)]);
}

#[test]
fn with_json_an_error_is_json_too() {
    let sayso = sayso();
    for (args, words) in [(["runs", "r0", "--json"], "there is no run"), (["runs", "--nope", "--json"], "--nope")] {
        let output = sayso.run(&args);
        let error: serde_json::Value = serde_json::from_str(&output.stderr).unwrap();
        assert_has(error["error"].as_str().unwrap(), words);
        assert_eq!(output.stdout, "");
    }
}
