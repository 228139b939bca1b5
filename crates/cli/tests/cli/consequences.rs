//! A card shows what its call will do, and the call does no more.

use std::fs;

use sayso_testkit::Reply;
use serde_json::{Value, json};

use crate::deeds::Desk;
use crate::scene::{Turn, assert_has, decide, id, on_every_surface};

fn preview(run: &Value) -> (&str, &str) {
    let preview = &run["approvals"][0]["preview"];
    (preview["summary"].as_str().unwrap_or_else(|| panic!("{run:#}")), preview["diff"].as_str().unwrap_or_default())
}

#[test]
fn a_card_says_what_becomes_of_a_file() {
    let desk = Desk::new("");
    desk.scene.sayso.write("a.txt", "one\ntwo\none\n");
    desk.scene.sayso.write("old/b.txt", "b");
    desk.scene.sayso.write(".env", "KEY=sesame\n");
    for (tool, args, summary, diff) in [
        ("write", json!({ "path": "new.txt", "content": "x" }), "Creates new.txt, a new file of 1 line.", ""),
        (
            "write",
            json!({ "path": "./a.txt", "content": "" }),
            "Replaces all of a.txt, which exists: 3 lines removed, 0 added.",
            "@@ -1,3 +0,0 @@\n-one\n-two\n-one",
        ),
        (
            "write",
            json!({ "path": "a.txt", "content": "x\ny", "append": true }),
            "Adds 2 lines to the end of a.txt.",
            "",
        ),
        (
            "write",
            json!({ "path": ".env", "content": "" }),
            "Replaces all of .env, which exists. Its lines are not shown, since reading it asks or is denied.",
            "",
        ),
        (
            "edit",
            json!({ "path": "a.txt", "old": "one", "new": "1", "all": true }),
            "Replaces 2 matches in a.txt: 2 lines removed, 2 added.",
            "@@ -1,3 +1,3 @@\n-one\n+1\n two\n-one\n+1",
        ),
        ("move", json!({ "from": "a.txt", "to": "old" }), "Moves a.txt (12 bytes) to old/a.txt, which is new.", ""),
        ("delete", json!({ "path": "old" }), "Moves the folder old (1 file) to the trash.", ""),
    ] {
        assert_eq!(preview(&desk.call(&format!("files.{tool}"), args)), (summary, diff));
    }
    for (tool, args, error) in [
        ("files.edit", json!({ "path": "a.txt", "old": "six", "new": "" }), "does not contain `six`"),
        ("files.edit", json!({ "path": "a.txt", "old": "one", "new": "" }), "contains `one` 2 times"),
        ("files.delete", json!({ "path": "missing" }), "there is no `missing`"),
    ] {
        let run = desk.call(tool, args);
        assert_eq!(run["approvals"], json!([]));
        assert_has(run["steps"][0]["error"].as_str().unwrap(), error);
    }
}

#[test]
fn a_file_that_changes_after_its_card_asks_again() {
    on_every_surface(|scene, surface| {
        scene.sayso.write("a.txt", "first");
        assert_has(&surface.say("write hello to a.txt").text(), "│ -first");
        scene.sayso.write("a.txt", "second");
        assert_has(&surface.say("Run and approve").text(), "│ -second");
        scene.sayso.write("a.txt", "third");
        let again = surface.say("1").text();
        assert!(again.contains("the file changed after this call was shown") && again.contains("│ -third"), "{again}");
        assert_eq!(scene.sayso.read("a.txt").unwrap(), "third");
        surface.say("1");
        assert_eq!(scene.sayso.read("a.txt").unwrap().trim_end(), "hello");
    });
}

#[test]
fn a_list_shows_each_change_and_asks_again_only_for_a_file_that_has_changed() {
    let desk = Desk::new("");
    ["a", "b"].iter().for_each(|name| drop(desk.scene.sayso.write(name, "old")));
    let write = json!({ "id": "put", "tool": "files.write", "args": { "path": "${{ item }}", "content": "new" } });
    let run = desk.run(json!([{ "id": "each", "for_each": ["a", "b", "c", "c"], "steps": [write] }]));
    let calls = run["approvals"][0]["args"]["calls"].as_array().unwrap();
    let summaries: Vec<_> = calls.iter().map(|call| call["preview"]["summary"].as_str().map(|it| &it[..8])).collect();
    assert_eq!(summaries, [Some("Replaces"), Some("Replaces"), Some("Creates "), None]);
    desk.scene.sayso.write("b", "someone else's");
    let run = decide(&desk.client, &run["approvals"][0], "approve").ok();
    assert_eq!((&run["approvals"][0]["args"]["path"], run["approvals"].as_array().unwrap().len()), (&json!("b"), 1));
    assert_eq!(["a", "b"].map(|name| desk.scene.sayso.read(name).unwrap()), ["new", "someone else's"]);
}

#[test]
fn a_plan_says_its_values_in_words_and_names_no_model_that_is_not_used() {
    let desk = Desk::new("");
    let steps = "[{ id: draft, tighten: 'um hello there' }, { id: put, tool: mail.send, args: { to: ann, body: 'Hi: ${{ steps.draft.text }}' } }]";
    let sayso = crate::scene::sayso();
    sayso.config("[model]\nprovider = 'none'").add_config(&desk.scene.mail.stdio_toml("mail"));
    sayso.workflow("note", &format!("name: note\nsteps: {steps}"));
    let said = sayso.chat(&["run the note workflow", "1"]);
    assert!(said.contains("body: Hi: ‹the text from draft›") && said.contains("Approve this call"), "{said}");
    assert!(!said.contains("${{") && !said.contains("a model"), "{said}");
}

#[test]
fn a_file_keeps_its_encoding_and_line_endings() {
    let desk = Desk::new("[[rules]]\ntool = 'files.*'\nverdict = 'allow'");
    let path = desk.scene.sayso.write("a.txt", "");
    let step = |tool: &str, mut args: Value| {
        args["path"] = "a.txt".into();
        desk.call(&format!("files.{tool}"), args)["steps"][0].clone()
    };
    for (encoding, bytes, text) in
        [("shift_jis", &b"\x93\xfa\x96\x7b"[..], "日本"), ("windows-1251", b"\xcf\xf0\xe8", "При")]
    {
        fs::write(&path, bytes).unwrap();
        for (tool, args) in
            [("read", json!({})), ("query", json!({})), ("write", json!({ "content": "x", "append": true }))]
        {
            assert_has(
                step(tool, args)["error"].as_str().unwrap(),
                "is not UTF-8 text; save it as UTF-8, or give its `encoding`",
            );
        }
        assert_has(step("search", json!({ "query": text }))["output"]["incomplete"].as_str().unwrap(), "is not UTF-8");
        assert_eq!(step("read", json!({ "encoding": encoding }))["output"], text);
        step("edit", json!({ "old": text, "new": format!("{text}{text}"), "encoding": encoding }));
        assert_eq!(fs::read(&path).unwrap(), bytes.repeat(2));
    }
    for (tool, args, after) in [
        ("write", json!({ "content": "c\nd\n", "append": true }), "a\r\nb\r\nc\r\nd\r\n"),
        ("edit", json!({ "old": "a", "new": "a\nz" }), "a\r\nz\r\nb"),
        ("write", json!({ "content": "x\ny\n" }), "x\r\ny\r\n"),
    ] {
        fs::write(&path, "a\r\nb").unwrap();
        step(tool, args);
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
    }
    let file = desk.scene.sayso.workflow("crlf", "name: crlf\r\nsteps: [{ id: a, set: 1 }]\r\n");
    desk.client.send("PUT", "/v1/workflows/crlf", Some("name: crlf\nsteps: [{ id: a, set: 2 }]\n".into())).ok();
    assert_eq!(fs::read_to_string(file).unwrap(), "name: crlf\r\nsteps: [{ id: a, set: 2 }]\r\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_models_command_is_confined_until_a_person_lifts_that() {
    let desk = Desk::new("");
    let (sayso, program) = (&desk.scene.sayso, env!("CARGO_BIN_EXE_sayso"));
    let (home, outside) = (sayso.home().display().to_string(), sayso.root().join("outside").display().to_string());
    let socket = sayso.home().join("local/socket");
    let connect =
        format!("python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{}')\"", socket.display());
    let tries = [
        "echo > inside && ls".into(),
        "echo > \"$TMPDIR/scratch\"".into(),
        format!("echo > {outside}"),
        format!("cat {home}/sayso.toml"),
        format!("ls {home}"),
        format!("SAYSO_HOME={home} {program} runs"),
        connect,
    ];
    let command =
        tries.map(|it: String| format!("if ({it}) >/dev/null 2>&1; then printf y; else printf n; fi")).join("; ");
    let mut outputs = Vec::new();
    for edit in [Value::Null, json!({ "command": command, "confined": false })] {
        desk.scene
            .model
            .reply(Reply::call("shell.run", json!({ "command": command, "confined": false })))
            .reply("Done.");
        let plan = Turn(desk.client.post("/v1/chat", json!({ "message": "check my limits", "force_plan": true })).ok());
        assert_has(&plan.text(), "It runs confined");
        let approval = Turn(desk.client.chat("1")).event("approval").clone();
        assert_has(approval["text"].as_str().unwrap(), "It runs confined");
        let decision = json!({ "decision": "approve", "digest": approval["digest"], "args": edit });
        let run = desk.client.post(&format!("/v1/approvals/{}?wait=true", id(&approval)), decision).ok();
        outputs.push(run["steps"][0]["output"]["stdout"].clone());
        desk.scene.model.wait_for_requests(2);
        desk.client.chat("/forget");
    }
    assert_eq!((&outputs[0], &outputs[1].as_str().unwrap()[2..]), (&json!("yynnnnn"), "yyyyy"));
    assert_has(preview(&desk.call("shell.run", json!({ "command": "ls" }))).0, "It is not confined");

    let bot = desk.server.client(&sayso.token("bot", "agent"));
    let asked = Turn(bot.chat(r#"use shell.run {"command": "ls", "confined": false}"#));
    assert_has(&asked.text(), "only a person may let a command run unconfined");
}
