//! `sayso init`, as far as it goes without a terminal.

use std::fs;

use serde_json::json;

use crate::scene::{assert_has, sayso};
use crate::tree::{files_under, root};

#[test]
fn with_no_terminal_it_says_what_to_do_instead_and_changes_nothing() {
    let sayso = sayso();
    let refused = sayso.run_with_input(&["init"], "2\nllama\n");
    assert_eq!(refused.code, Some(1));
    ["no terminal", "sayso mcp add", "--example"].iter().for_each(|it| assert_has(&refused.stderr, it));
    assert!(!sayso.home().join("sayso.toml").exists());
}

#[test]
fn every_example_is_in_the_binary_and_can_run() {
    let (sayso, examples) = (sayso(), root().join("examples"));
    sayso.config("[email]\nhost = 'smtp.example.com'\nfrom = 'sayso@example.com'\n");
    let workflows = files_under(&examples, ".yaml");
    for file in &workflows {
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert_has(&sayso.run(&["init", "--example", name]).ok(), "\nsayso ");
        assert_eq!(fs::read(sayso.home().join(format!("workflows/{name}.yaml"))).unwrap(), fs::read(file).unwrap());
    }
    assert_has(&sayso.run(&["doctor", "--listen", "0"]).stdout, &format!("{0} of {0} can run", workflows.len()));
}

#[test]
fn the_podcast_works_from_any_folder_as_the_command_says() {
    let sayso = sayso();
    sayso.config("# Mine.\n[model]\nprovider = 'none'\n");
    let next = sayso.run(&["init", "--example", "podcast", "--json"]).json()["next"].as_str().unwrap().to_owned();
    let (command, turns) = next.split_once('\n').unwrap();
    let words = shlex::split(command).unwrap();
    let mut chat = sayso.command(&words.iter().skip(1).map(String::as_str).collect::<Vec<_>>());
    let mut chat = sayso_testkit::Process::spawn(chat.current_dir(sayso.root()));
    chat.write(&format!("{}\n1\n", turns.replace("> ", "")));
    chat.finish().ok();
    let read = |name| fs::read_to_string(sayso.home().join(name)).unwrap();
    assert_has(&read("episodes.jsonl"), "You open with the Vasa, and keep it to fifteen minutes.");
    assert!(read("sayso.toml").starts_with("# Mine.\n[model]\nprovider = 'none'\n"));
    assert_has(&sayso.run(&["rules"]).ok(), "shell.run");
}

#[test]
fn running_it_again_replaces_nothing() {
    let sayso = sayso();
    let (add, settings) = (["init", "--example", "podcast", "--json"], sayso.home().join("sayso.toml"));
    sayso.run(&add).ok();
    sayso.write("house-rules.md", "Mine.");
    fs::remove_file(sayso.home().join("servers/admin.py")).unwrap();
    let before = fs::read(&settings).unwrap();
    let again = sayso.run(&add).json();
    assert_eq!(json!([again["added"], again["kept"]]), json!([["servers/admin.py"], ["workspace/house-rules.md"]]));
    assert_eq!((sayso.read("house-rules.md").unwrap().as_str(), fs::read(&settings).unwrap()), ("Mine.", before));
}

#[test]
fn an_example_is_not_joined_to_another_server_of_the_same_name() {
    let sayso = sayso();
    sayso.config("[servers.admin]\ncommand = 'mine'\n");
    let refused = sayso.run(&["init", "--example", "podcast"]);
    ["`admin`", "--home"].iter().for_each(|it| assert_has(&refused.stderr, it));
    assert_eq!((refused.code, files_under(&sayso.home(), ".yaml").len()), (Some(1), 0));
    assert!(!fs::read_to_string(sayso.home().join("sayso.toml")).unwrap().contains("wikipedia"));
}

#[test]
fn the_podcast_takes_the_persons_own_server_and_rules_with_no_yaml() {
    let (sayso, studio) = (sayso(), sayso_testkit::McpServer::start());
    let properties = json!({"prompt": {"type": "string"}, "confirm": {"type": "boolean"}});
    studio.define(
        json!({"name": "queue", "inputSchema": {"type": "object", "properties": properties, "required": ["prompt"]}}),
    );
    sayso.config("[model]\nprovider = 'none'\n").add_config(&studio.stdio_toml("studio"));
    let rules = sayso.write("mine.txt", "\u{feff}Say \"episode\" instead of \"show\".\r\n");
    let init = ["init", "--example", "podcast", "--server", "studio"];
    assert_has(&sayso.run(&[&init[..], &["--tool", "none"]].concat()).stderr, "say with `--tool`");
    assert_eq!(files_under(&sayso.home(), ".yaml").len(), 0);

    let more = ["--tool", "queue", "--rules", rules.to_str().unwrap(), "--rule", "No exclamation marks."];
    assert_has(&sayso.run(&[&init[..], &more].concat()).ok(), "Wikipedia");
    for words in ["/use podcast", "Um, do a show on owls this week!", "yep send it"] {
        sayso.run(&["chat", words]).ok();
    }
    assert_eq!(studio.calls_to("queue"), [json!({"prompt": "Do an episode on owls this week.", "confirm": true})]);
}
