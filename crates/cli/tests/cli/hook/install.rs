//! `sayso hook install`, `uninstall`, and what `doctor` says of them.

use super::*;

const OWN: &str = "{\r\n  // mine\r\n  \"model\": \"x\",\r\n  \"hooks\": {\r\n    \"PreToolUse\": [\r\n      { \"matcher\": \"Bash\", \"hooks\": [{ \"type\": \"command\", \"command\": \"lint\" }] }\r\n    ]\r\n  }\r\n}\r\n";

/// The agents on this machine's own `PATH` are kept out of it.
fn home_with(agents: &[&str]) -> Sayso {
    let mut sayso = sayso();
    sayso.env("PATH", "/usr/bin:/bin").config("[model]\nprovider = 'none'\n");
    agents.iter().for_each(|agent| fs::create_dir(sayso.root().join(agent)).unwrap());
    sayso
}

#[test]
fn install_keeps_the_other_settings_and_uninstall_gives_them_back() {
    let sayso = home_with(&[".claude", ".gemini", ".cursor"]);
    let (file, _server) = (sayso.root().join(".claude/settings.json"), sayso.serve());
    fs::write(&file, OWN).unwrap();
    assert_has(&sayso.run(&["doctor"]).ok(), "not gated; run `sayso hook install claude-code`");

    let installed = sayso.run(&["hook", "install", "--starter-rules", "--wait", "1m"]);
    assert_has(&installed.stderr, "+            \"onFailure\": \"block\"");
    assert_eq!(installed.ok().matches("is gated: a test call").count(), 3);
    let once = fs::read_to_string(&file).unwrap();
    sayso.run(&["hook", "install", "claude-code", "--starter-rules", "--wait", "1m"]).ok();
    assert_eq!(fs::read_to_string(&file).unwrap(), once);
    assert!(once.contains("// mine") && once.contains("\"lint\"") && !once.contains("sayso_"));
    assert_eq!(sayso.run(&["rules"]).ok().matches("only prints lines").count(), 1);
    let read = |path: &str| serde_json::from_slice::<Value>(&fs::read(sayso.root().join(path)).unwrap()).unwrap();
    assert_eq!(read(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"], 75_000);
    assert_eq!(read(".cursor/hooks.json")["hooks"]["beforeShellExecution"][0]["failClosed"], true);
    assert_has(&sayso.run(&["doctor"]).ok(), "Claude Code hook: its shell and edits pass the gate");

    fs::write(&file, once.replace("\"model\"", "\"disableAllHooks\": true, \"model\"")).unwrap();
    assert_has(&sayso.run(&["doctor"]).ok(), "switches its hooks off");
    fs::write(&file, once).unwrap();

    assert_has(&sayso.run(&["hook", "uninstall"]).ok(), "no longer gates Claude Code, Gemini CLI or Cursor");
    assert_eq!((fs::read_to_string(&file).unwrap().as_str(), read(".gemini/settings.json")), (OWN, json!({})));
    assert_eq!(sayso.run(&["token", "list"]).ok().trim(), "No tokens.");
}

#[test]
fn install_says_what_it_could_not_prove_and_spoils_nothing() {
    let sayso = home_with(&[]);
    assert_has(&sayso.run(&["hook", "install"]).stderr, "no coding agent was found");
    let untrusted = sayso.run(&["hook", "install", "codex"]);
    assert_eq!(untrusted.code, Some(1));
    assert_has(&untrusted.stdout, "its hook is not trusted");
    assert_has(&sayso.run(&["doctor"]).ok(), "its hook is not trusted");
    assert!(!sayso.run(&["rules"]).ok().contains("coding_agent"));

    let file = sayso.root().join(".gemini/settings.json");
    fs::create_dir(file.parent().unwrap()).unwrap();
    for broken in ["{\"a\": ", "[]", "{\"hooks\": []}"] {
        fs::write(&file, broken).unwrap();
        assert_has(&sayso.run(&["hook", "install", "gemini"]).stderr, "was left as it is");
        assert_eq!(fs::read_to_string(&file).unwrap(), broken);
    }
}

#[test]
fn under_another_account_it_needs_only_a_token_and_a_lost_binary_denies() {
    let (it, mut theirs) = (Coding::new(""), home_with(&[".codex", ".gemini"]));
    fs::remove_dir_all(theirs.home()).and_then(|()| fs::create_dir_all(theirs.workspace())).unwrap();
    theirs.env("SAYSO_URL", &it.server.url).env("SAYSO_TOKEN", &it.sayso.token("bo", "agent"));
    assert_has(&theirs.run(&["hook", "install", "gemini"]).ok(), "is gated");
    assert_eq!(fs::read_dir(theirs.home()).unwrap().count(), 1);

    let settings: Value =
        serde_json::from_slice(&fs::read(theirs.root().join(".gemini/settings.json")).unwrap()).unwrap();
    let lost = format!("/gone{}", settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap());
    let output = std::process::Command::new("sh").args(["-c", &lost]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}
