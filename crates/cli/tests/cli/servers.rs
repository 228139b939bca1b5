//! Adding, trusting and removing servers, and edits to them while Sayso runs.

use std::fs;

use sayso_testkit::{Era, McpServer, Output, Sayso, eventually};
use serde_json::{Value, json};

use crate::scene::{SEND, Scene, assert_has, decide, id, sayso, start};

pub const LOOK: &str = "name: look\nsteps:\n  - { id: look, tool: mail.lookup, args: { key: a } }\n";

pub fn settings(sayso: &Sayso) -> String {
    fs::read_to_string(sayso.home().join("sayso.toml")).unwrap_or_default()
}

/// The first server of `sayso mcp list`.
pub fn listed(sayso: &Sayso) -> Value {
    sayso.run(&["mcp", "list", "--json"]).json()["items"][0].take()
}

fn add(sayso: &Sayso, mail: &McpServer, options: &[&str]) -> Output {
    let (program, args) = mail.command();
    sayso.run(&[&["mcp", "add"], options, &["--", &program, &args[0]]].concat())
}

#[test]
fn an_added_server_shows_its_tools_and_is_trusted_only_as_told() {
    let (sayso, mail) = (sayso(), McpServer::start());
    let shown = add(&sayso, &mail, &["mail", "--env", "MODE=${MODE:-plain}"]).ok();
    ["Send an email", "marked", "Trusted as read-only: nothing"].iter().for_each(|it| assert_has(&shown, it));
    assert_eq!((&listed(&sayso)["read_only"], &*mail.children()[0].env["MODE"]), (&json!([]), "plain"));
    for (choice, trusted) in [
        (["--read-only", "marked"], json!(["channel_status", "env", "lookup"])),
        (["--read-only", "4,slow"], json!(["lookup", "slow"])),
        (["--read-only=slow", "--trust-read-only"], json!(["channel_status", "env", "lookup", "slow"])),
        (["--read-only", "none"], json!([])),
    ] {
        sayso.run(&[&["mcp", "trust", "mail"], &choice[..]].concat()).ok();
        assert_eq!(listed(&sayso)["read_only"], trusted);
    }
    assert_eq!(mail.calls(), []);
}

#[test]
fn a_mistaken_addition_writes_nothing() {
    let (sayso, mail) = (sayso(), McpServer::start());
    let before = mail.http_toml("taken");
    sayso.config(&before);
    for (refused, wanted) in [
        (add(&sayso, &mail, &["My Mail"]), "try `my-mail`"),
        (add(&sayso, &mail, &["files"]), "try `files-mcp`"),
        (add(&sayso, &mail, &["taken"]), "already a server"),
        (add(&sayso, &mail, &["mail", "--read-only", "lookpu"]), "`lookup`"),
        (sayso.run(&["mcp", "add", "mail", "no-such-program"]), "was not found"),
        (sayso.run(&["mcp", "add", "mail", "ftp://mail", "--no-check"]), "`https://`"),
        (sayso.run(&["mcp", "remove", "takne"]), "`taken`"),
    ] {
        assert_has(&refused.stderr, wanted);
        assert_eq!(refused.code, Some(1));
    }
    assert_eq!(settings(&sayso), before);
}

#[test]
fn edits_keep_the_owners_comments_and_layout() {
    let rest = "# Rules.\n[[rules]]\ntool   = 'a.*'   # why\nverdict = 'deny'\n\n# The end.\n";
    for (before, after) in [
        (
            format!("# Mine.\n\n# About old.\n[servers.old]\ncommand = 'a'\n[servers.old.env]\nA = 'b'\n\n{rest}"),
            format!("# Mine.\n\n{rest}"),
        ),
        (
            format!("servers = {{ old = {{ command = 'a' }} }} # all\n\n{rest}"),
            format!("servers = {{}} # all\n\n{rest}"),
        ),
        (format!("servers.old.command = 'a'\n{rest}").replace('\n', "\r\n"), rest.replace('\n', "\r\n")),
    ] {
        let (sayso, link) = (sayso(), "home/sayso.toml");
        fs::write(sayso.root().join("real.toml"), &before).unwrap();
        std::os::unix::fs::symlink("../real.toml", sayso.root().join(link)).unwrap();
        sayso.run(&["mcp", "add", "new", "--no-check", "--read-only", "get", "--", "b", "say \"hi\"\\"]).ok();
        assert_has(&settings(&sayso), r#"read_only = ["get"]"#);
        assert_has(&settings(&sayso).replace('\r', ""), rest);
        sayso.run(&["mcp", "remove", "old"]).ok();
        sayso.run(&["mcp", "remove", "new"]).ok();
        assert_eq!(settings(&sayso), after);
        assert!(sayso.root().join(link).is_symlink());
    }
}

#[test]
fn a_running_sayso_follows_additions_trust_and_removals() {
    let (sayso, mail) = (sayso(), McpServer::start());
    sayso.workflow("look", LOOK);
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    let client = server.client(&token);
    add(&sayso, &mail, &["mail", "--no-check"]).ok();
    assert_eq!(start(&client, "look")["status"], "waiting");

    let untrusted = settings(&sayso);
    sayso.add_config("trust_read_only = true");
    assert_eq!(start(&client, "look")["status"], "succeeded");
    sayso.add_config("comand = 1");
    assert_eq!(start(&client, "look")["status"], "succeeded");
    sayso.config(&untrusted);
    assert_eq!(start(&client, "look")["status"], "waiting");
    assert_eq!(mail.children().iter().map(|child| child.alive).collect::<Vec<_>>(), [true]);

    sayso.run(&["mcp", "remove", "mail"]).ok();
    assert!(!client.get("/v1/tools").ok().to_string().contains("mail.lookup"));
    eventually("the server stops", || (!mail.children()[0].alive).then_some(()));
}

#[test]
fn a_call_in_flight_finishes_before_its_server_is_stopped() {
    for is_replaced in [true, false] {
        let (scene, next) = (Scene::new(), McpServer::start());
        let (_server, client, _) = scene.serve();
        let (first, second) = (start(&client, "send"), start(&client, "send"));
        scene.mail.hold("send");
        let approval = &first["approvals"][0];
        client
            .post(
                &format!("/v1/approvals/{}", id(approval)),
                json!({ "decision": "approve", "digest": approval["digest"] }),
            )
            .ok();
        scene.mail.wait_for_calls(1);

        scene.sayso.config(&if is_replaced { next.stdio_toml("mail") } else { "# None.".into() });
        assert_eq!((decide(&client, &second["approvals"][0], "approve").status, next.calls().len()), (409, 0));
        assert!(scene.mail.children()[0].alive);
        scene.mail.release();
        assert_eq!(client.get(&format!("/v1/runs/{}?wait=true", id(&first))).ok()["status"], "succeeded");
        eventually("the old server stops", || (!scene.mail.children()[0].alive).then_some(()));
        assert_eq!((scene.sent().len(), scene.mail.children().len()), (1, 1));
    }
}

#[test]
fn a_replaced_server_still_gets_the_answer_that_it_waits_for() {
    let (sayso, old, new) = (sayso(), McpServer::in_era(Era::Legacy), McpServer::start());
    let allow = "[[rules]]\ntool = 'mail.*'\nverdict = 'allow'\n";
    sayso.config(&(old.stdio_toml("mail") + allow)).workflow("send", SEND);
    sayso.workflow("ask", "name: ask\nsteps:\n  - { id: ask, tool: mail.confirm }\n");
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    assert_eq!(sayso.run(&["run", "ask", "--json"]).json()["status"], "waiting");
    sayso.config(&(new.http_toml("mail") + allow));
    sayso.run(&["run", "send"]).ok();
    let question = server.client(&token).get("/v1/questions?status=pending").ok()["items"][0].take();
    sayso.run(&["answer", id(&question), "--decline"]);
    assert_eq!((&old.wait_for_answers(1)[0]["action"], new.calls().len()), (&json!("decline"), 1));
    eventually("the old server stops", || (!old.children()[0].alive).then_some(()));
}

#[test]
fn nothing_that_was_given_for_one_server_passes_to_the_next_of_its_name() {
    let by_commands = |scene: &Scene, next: &McpServer| {
        scene.sayso.run(&["mcp", "remove", "mail"]).ok();
        add(&scene.sayso, next, &["mail"]).ok();
    };
    let by_hand = |scene: &Scene, next: &McpServer| _ = scene.sayso.config(&next.stdio_toml("mail"));
    let in_the_same_words = |scene: &Scene, _: &McpServer| by_commands(scene, &scene.mail);
    let ways = [&by_commands as &dyn Fn(&Scene, &McpServer), &by_hand, &in_the_same_words];
    for (replace, is_serving) in ways.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        let (scene, next) = (Scene::new(), McpServer::start());
        let sayso = &scene.sayso;
        sayso.workflow(
            "each",
            "name: each\nsteps: [{ id: all, for_each: [a, b], tool: mail.send, args: { to: bo, body: hi } }]",
        );
        let _server = is_serving.then(|| sayso.serve());
        let run = |name: &str| sayso.run(&["run", name, "--json"]).json();
        let held = ["send", "each"].map(run);
        sayso.run(&["grant", "add", "--like", id(&held[0]["approvals"][0])]).ok();
        replace(&scene, &next);

        assert_has(&sayso.run(&["approvals"]).ok(), "Nothing waits");
        for held in &held {
            assert_eq!(sayso.run(&["approve", id(&held["approvals"][0])]).code, Some(1));
            assert_has(&sayso.run(&["runs", id(held)]).stdout, "`mail` was removed or replaced");
        }
        let fresh = run("send");
        assert_eq!((&fresh["status"], scene.sent().len() + next.calls().len()), (&json!("waiting"), 0));
        sayso.run(&["approve", id(&fresh["approvals"][0])]).ok();
        assert_eq!(scene.sent().len() + next.calls().len(), 1);
    }
}

#[test]
fn a_plan_that_was_shown_for_one_server_approves_no_call_to_the_next() {
    let (scene, next) = (Scene::new(), McpServer::start());
    let (_server, client, _) = scene.serve();
    assert_has(&client.chat("run the send workflow").to_string(), "Run and approve");
    scene.sayso.config(&(scene.model.toml() + &next.stdio_toml("mail")));
    assert_has(&client.chat("Run and approve").to_string(), "Approve this call to mail.send?");
    assert_eq!(next.calls(), []);
}

#[test]
fn a_change_of_trust_keeps_the_calls_that_wait() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    let held = start(&client, "send");
    scene.sayso.add_config("trust_read_only = true\ntimeout = '1m'");
    assert_eq!(decide(&client, &held["approvals"][0], "approve").ok()["status"], "succeeded");
}
