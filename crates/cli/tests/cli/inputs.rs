//! Files as people save them, and messages as phones type them.

use std::fs;

use sayso_testkit::Sayso;
use serde_json::{Value, json};

use crate::scene::{Scene, Surface, assert_has, sayso};

const ECHO: &str = "name: echo\ninputs: { text: string }\nsteps: [{ id: said, set: '${{ inputs.text }}' }]\n";

/// `text` as Notepad, PowerShell and an old Mac save it.
fn saved(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace('\n', "\r").into(),
    ]
}

fn piped(sayso: &Sayso, args: &[&str], bytes: &[u8]) -> Vec<Value> {
    let file = sayso.root().join("piped");
    fs::write(&file, bytes).unwrap();
    let output = sayso.command(args).stdin(fs::File::open(file).unwrap()).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn workflows_inputs_and_piped_lines_read_alike_in_every_encoding() {
    let sayso = sayso();
    let (inputs, lines) =
        ("// mine\n{ \"text\": \"één 二\", }\n", "{\"text\": \"hi\"}\n{\"text\": \"delete a.txt\"}\n");
    for ((workflow, inputs), lines) in saved(ECHO).iter().zip(saved(inputs)).zip(saved(lines)) {
        fs::write(sayso.root().join("my flow.YAML"), workflow).unwrap();
        fs::write(sayso.root().join("my inputs.json"), inputs).unwrap();
        let run = sayso.run(&["run", "--json", "~/my flow.YAML", "--input", "@~/my inputs.json"]).json();
        assert_eq!(run["steps"][0]["output"], "één 二");
        let lanes: Value = piped(&sayso, &["route", "--jsonl"], &lines).iter().map(|it| it["lane"].clone()).collect();
        assert_eq!(lanes, json!(["social", "work"]));
    }
    let mixed =
        piped(&sayso, &["route", "--jsonl"], b"{\"text\": \"caf\xe9\"}\n{\"txet\": \"hi\"}\n{\"text\": \"hi\"}");
    assert_has(mixed[0]["error"].as_str().unwrap(), "not valid UTF-8");
    assert_has(mixed[1]["error"].as_str().unwrap(), "did you mean `text`?");
    assert_eq!((&mixed[2]["lane"], mixed.len()), (&json!("social"), 3));
}

#[test]
fn settings_from_windows_keep_their_words_and_line_ends_when_they_are_rewritten() {
    let sayso = sayso();
    let file = sayso.config("").home().join("sayso.toml");
    for bytes in &saved("# für später\ntimezone = \"UTC\"\n")[..2] {
        fs::write(&file, bytes).unwrap();
        sayso.run(&["mcp", "add", "a", "--no-check", "--", "a-mcp"]).ok();
        let wanted = "\u{feff}# für später\r\ntimezone = \"UTC\"\r\n\r\n[servers.a]\r\ncommand = \"a-mcp\"\r\n";
        assert_eq!(fs::read_to_string(&file).unwrap(), wanted);
    }
}

#[test]
fn a_misspelt_or_repeated_key_is_refused_in_every_kind_of_json() {
    let (sayso, twice) = (sayso(), "`a` is given twice");
    let import: &[&str] = &["mcp", "import", "--no-check", "-"];
    for (args, input, words) in [
        (import, r#"{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}"#, twice),
        (import, r#"{"mcpservers": {"a": {"command": "x"}}}"#, "did you mean `mcpServers`?"),
        (import, r#"{"mcpServers": {"a": {"command": "x", "disable": true}}}"#, "did you mean `disabled`?"),
        (&["eval", "claims", "-"], r#"{"text": "Sent.", "claim": true, "rna": []}"#, "did you mean `ran`?"),
        (&["tools", "search", "--catalog", "-", "x"], r#"[{"name": "a", "input_schema": {}}]"#, "`inputSchema`?"),
        (&["rules", "explain", "files.read", "@-"], r#"{"a": 1, "a": 2}"#, twice),
    ] {
        assert_has(&sayso.run_with_input(args, input).stderr, words);
    }
    let token = sayso.token("ann", "owner");
    let server = sayso.serve();
    for (body, words) in [
        (r#"{"workflow": "echo", "input": {"deep": [{"a": 1, "a": 2}]}}"#, twice),
        (r#"{"workflow": "echo", "inputs": {}}"#, "did you mean `input`?"),
    ] {
        let refusal = server.client(&token).send("POST", "/v1/runs", Some(body.into()));
        assert_eq!(refusal.status, 422);
        assert_has(refusal.body["detail"].as_str().unwrap(), words);
    }
}

#[test]
fn a_mistyped_deny_stops_the_call_though_its_server_starts_later() {
    let scene = Scene::new();
    let rule = |tool, verdict| format!("[[rules]]\ntool = \"{tool}\"\nverdict = \"{verdict}\"");
    scene.sayso.add_config(&rule("mail.*", "allow")).add_config(&rule("mail.sned", "deny"));
    assert_has(&scene.sayso.run(&["run", "send"]).stdout, "the rule seems mistyped");
    assert!(scene.sent().is_empty());
}

#[test]
fn a_phone_can_give_commands_make_plans_and_decide() {
    let scene = Scene::new();
    scene.sayso.workflow("echo", ECHO);
    let phone = Surface::Terminal(&scene.sayso);
    assert_has(&phone.say("／Run\u{a0}Echo {“text”: “it’s １ “big” day”}").text(), "it’s １ “big” day");
    assert_has(&phone.say("/rnu echo").text(), "Did you mean `/run`?");
    let plan = phone.say("👋 Create\u{a0}ａ１.txt with „１，２ 🎉“🙏");
    assert_eq!(plan.event("plan")["steps"][0]["args"], json!({ "path": "a1.txt", "content": "１，２ 🎉" }));
    phone.say("１");
    phone.say("３");
    assert_eq!(phone.say("{“content”: “３”}").event("approval")["args"]["content"], "３");
    assert_eq!(phone.say("ｎｏ！").event("run")["status"], "declined");
}
