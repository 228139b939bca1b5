//! Rules about callers and approvers, grants, the pause, lists, and the audit trail.

use sayso_testkit::eventually;
use serde_json::{Value, json};

use crate::scene::{Scene, assert_has, decide, id, start};

const EACH: &str = r#"
name: each
steps:
  - id: all
    for_each: [A, B, C]
    steps:
      - { id: send, tool: mail.send, args: { to: ann@example.com, body: "${{ item }}" } }
"#;

/// Makes `mail.send` take any arguments.
fn open_up(scene: &Scene, description: &str) {
    scene.mail.define(json!({ "name": "send", "description": description, "inputSchema": { "type": "object" } }));
}

fn rule(scene: &Scene, lines: &str) {
    scene.sayso.add_config(&format!("[[rules]]\ntool = \"mail.send\"\n{lines}"));
}

#[test]
fn a_rule_can_name_the_caller() {
    let scene = Scene::new();
    rule(&scene, "caller = \"bot*\"\nverdict = \"deny\"");
    rule(&scene, "verdict = \"allow\"\nuntil = \"2020-01-01\"");
    let (server, ann, _) = scene.serve();
    let bot = server.client(&scene.sayso.token("bot1", "agent"));
    assert_eq!([&start(&bot, "send")["status"], &start(&ann, "send")["status"]], ["failed", "waiting"]);
    let explained = scene.sayso.run(&["rules", "explain", "mail.send", "--caller", "bot2", "--json"]).json();
    assert_eq!((&explained["verdict"], &explained["rule"]), (&json!("deny"), &json!(1)));
}

#[test]
fn a_rule_can_say_who_may_approve_and_where_but_anyone_may_refuse() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"ask\"\napprovers = [\"ann\", \"bo\", \"owner\"]\nnot_requester = true");
    rule(&scene, "verdict = \"ask\"\nsurfaces = [\"api\"]\nexpire_after = \"1h\"");
    let (server, ann, _) = scene.serve();
    let [bo, cy] = ["bo", "cy"].map(|name| server.client(&scene.sayso.token(name, "approver")));
    let approval = start(&ann, "three")["approvals"][0].clone();
    assert_eq!(approval["terms"].as_array().unwrap().len(), 3);

    for (client, why) in [(&ann, "other than ann"), (&cy, "only ann or bo")] {
        let refused = decide(client, &approval, "approve");
        assert_eq!(refused.status, 403);
        assert_has(refused.body["detail"].as_str().unwrap(), why);
    }
    assert_has(&scene.sayso.run(&["approve", id(&approval)]).stderr, "only from: api");
    assert!(scene.sent().is_empty());
    let next = decide(&bo, &approval, "approve").ok();
    assert_eq!(decide(&cy, &next["approvals"][0], "deny").ok()["status"], "declined");
    assert_eq!(scene.sent(), ["A"]);
}

#[test]
fn examples_are_checked_and_a_hidden_allow_gets_a_warning() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"allow\"\nwhen = 'args.to == \"ann\"'\nexamples = [{ args = { to = \"ann\" } }]");
    scene.sayso.add_config("[[rules]]\ntool = \"mail.*\"\nverdict = \"ask\"");
    assert_has(&scene.sayso.run(&["rules"]).stderr, "is hidden by rule 2");
    rule(&scene, "verdict = \"deny\"\nwhen = 'args.to == \"eve\"'\nexamples = [{ args = { to = \"Eve\" } }]");
    assert_has(&scene.sayso.run(&["rules"]).stderr, "does not match this example");
}

#[test]
fn edited_rules_apply_at_once_and_a_broken_edit_keeps_the_old_ones() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    let waiting = start(&client, "send");
    rule(&scene, "verdict = \"deny\"");
    assert_eq!(start(&client, "send")["status"], "failed");
    let route = format!("/v1/runs/{}", id(&waiting));
    eventually("the denied approval is withdrawn", || (client.get(&route).ok()["status"] == "failed").then_some(()));

    for broken in ["[[rules]]\ntool = \"*\"\nverdict = \"alow\"", ""] {
        scene.sayso.config(broken);
        assert_eq!(start(&client, "send")["status"], "failed");
        assert_has(&client.get("/v1/gate").ok()["warnings"].to_string(), "not in force");
    }
}

#[test]
fn changed_rules_are_tested_against_history() {
    let scene = Scene::new();
    scene.sayso.chat(&["/run three", "1", "1", "2"]);
    scene.sayso.write("new.toml", "[[rules]]\ntool = \"mail.send\"\nwhen = 'args.body != \"A\"'\nverdict = \"allow\"");
    let replay = scene.sayso.run(&["rules", "test", "new.toml", "--json"]).json();
    let changed: Vec<_> = replay["changed"].as_array().unwrap().iter().map(|it| &it["step"]).collect();
    assert_eq!((&replay["calls"], changed), (&json!(3), vec![&json!("b"), &json!("c")]));
}

#[test]
fn a_grant_covers_only_what_it_names_and_never_lifts_a_rule() {
    let scene = Scene::new();
    open_up(&scene, "Send.");
    let status = |args: Value| {
        let workflow = json!({ "name": "one", "steps": [{ "id": "it", "tool": "mail.send", "args": args }] });
        scene.sayso.workflow("one", &workflow.to_string());
        scene.sayso.run(&["run", "one", "--json"]).json()["status"].clone()
    };
    let to_ann = json!({ "to": "ann@example.com", "body": "other" });
    let first = scene.sayso.run(&["run", "send", "--json"]).json();
    let give =
        || scene.sayso.run(&["grant", "add", "--like", id(&first["approvals"][0]), "--free", "body", "--json"]).json();
    let grant = give();
    assert_eq!(grant["text"], r#"mail.send with to = "ann@example.com"; any body"#);

    assert_eq!(status(to_ann.clone()), "succeeded");
    assert_eq!(status(json!({ "to": "eve@example.com", "body": "other" })), "waiting");
    assert_eq!(status(json!({ "to": "ann@example.com", "body": "other", "bcc": "eve@example.com" })), "waiting");
    scene.sayso.run(&["grant", "revoke", id(&grant)]).ok();
    assert_eq!(status(to_ann.clone()), "waiting");

    give();
    open_up(&scene, "Changed.");
    assert_eq!(status(to_ann.clone()), "waiting");
    assert_has(&scene.sayso.run(&["grant", "list"]).ok(), "void");
    rule(&scene, "verdict = 'ask'\nwhen = 'args.body == \"secret\"'");
    assert_eq!(give()["text"], grant["text"]);
    rule(&scene, "verdict = 'ask'\nwhen = 'args.to.endsWith(\"@example.com\")'");
    assert_eq!((status(to_ann), scene.sent().len()), (json!("waiting"), 1));
    assert_eq!(give()["text"], r#"mail.send with to = "ann@example.com"; any body (rule 2 overrules it)"#);
}

#[test]
fn the_pause_holds_allowed_and_approved_effects_until_it_is_lifted() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"allow\"\nwhen = 'args.body == \"Hello\"'");
    let (server, client, token) = scene.serve();
    let asking = start(&client, "three");
    scene.sayso.run(&["pause"]).ok();
    assert_has(start(&client, "send")["approvals"][0]["reason"].as_str().unwrap(), "paused");
    server.kill();

    let server = scene.sayso.serve();
    assert_eq!(decide(&server.client(&token), &asking["approvals"][0], "approve").status, 503);
    assert!(scene.sent().is_empty());
    server.kill();
    assert_has(&scene.sayso.run(&["resume"]).ok(), "is now succeeded");
    assert_eq!(scene.sent(), ["Hello"]);
}

#[test]
fn a_for_each_asks_once_with_the_list() {
    let scene = Scene::new();
    scene.sayso.workflow("each", EACH);
    let printed = scene.sayso.chat(&["/run each", "1"]);
    assert_eq!(printed.matches("1 Approve").count(), 1, "{printed}");
    assert_has(&printed, "(3) mail.send");
    assert_eq!(scene.sent().len(), 3);

    assert_has(&scene.sayso.chat(&["/run each", "2"]), "declined");
    assert_has(&scene.sayso.chat(&["/run each", "edit"]), "Approve this call to mail.send?");
    assert_eq!(scene.sent().len(), 3);
}

#[test]
fn calls_can_be_left_out_of_a_list_but_not_changed_in_it() {
    let scene = Scene::new();
    scene.sayso.workflow("each", EACH);
    let (_server, client, _) = scene.serve();
    let list = start(&client, "each")["approvals"][0].clone();
    let approve = |calls: Value| {
        let body = json!({ "decision": "approve", "digest": list["digest"], "args": { "calls": calls } });
        client.post(&format!("/v1/approvals/{}?wait=true", id(&list)), body)
    };
    let mut forged = list["args"]["calls"][0].clone();
    forged["args"]["to"] = "eve@example.com".into();
    assert_eq!(approve(json!([forged])).status, 422);
    let run = approve(json!([list["args"]["calls"][0]])).ok();
    assert_eq!((scene.sent(), &run["approvals"][0]["args"]["body"]), (vec![json!("A")], &json!("B")));
    let left_out = client.get(&format!("/v1/approvals/{}", id(&list))).ok()["left_out"].take();
    assert_eq!(left_out, json!(["all[1].send", "all[2].send"]));
    let card = scene.sayso.run(&["approvals", id(&list)]).ok();
    assert_has(&card, "approved by ann: 1 of the 3 calls, without (2), (3)\n  (2) mail.send");
}

#[test]
fn a_list_of_hundreds_asks_once_and_a_command_shows_all_of_it() {
    let scene = Scene::new();
    scene
        .sayso
        .workflow("each", &EACH.replace("[A, B, C]", "lists.range(250)").replace("${{ item }}", "page ${{ item }}"));
    let card = scene.sayso.chat(&["/run each"]);
    assert!(card.contains("250 to mail.send") && card.lines().count() < 30, "{card}");
    let list = scene.sayso.run(&["approvals", "--json"]).json()["items"][0].take();
    assert_has(&scene.sayso.run(&["approvals", id(&list)]).ok(), "(125) mail.send");
    assert_has(&scene.sayso.run(&["approve", id(&list)]).ok(), "Approved all 250 calls");
    assert_eq!(scene.sent().len(), 250);
}

#[test]
fn a_repeated_call_shows_what_changed() {
    let scene = Scene::new();
    assert!(!scene.sayso.chat(&["/run send", "1"]).contains("last call"));
    assert_has(&scene.sayso.chat(&["/run send", "2"]), "the same as the last call");
    assert_has(&scene.sayso.chat(&["/run three"]), r#"body was "Hello""#);
}

#[test]
fn the_report_flags_rubber_stamping_and_proposes_a_grant() {
    let scene = Scene::new();
    let (_server, client, _) = scene.serve();
    for _ in 0..4 {
        let mut run = start(&client, "three");
        while run["status"] == "waiting" {
            run = decide(&client, &run["approvals"][0], "approve").ok();
        }
    }
    let report = client.get("/v1/audit/report").ok();
    let ann = &report["approvers"][0];
    assert_eq!(json!([ann["name"], ann["approved"], ann["denied"], ann["rubber_stamp"]]), json!(["ann", 12, 0, true]));
    let proposal = r#"sayso grant add 'mail.send' --caller 'ann' --args '{"to":"ann@example.com"}' --free 'body'"#;
    assert_has(&scene.sayso.run(&["audit", "report"]).ok(), proposal);

    decide(&client, &start(&client, "send")["approvals"][0], "deny").ok();
    let report = client.get("/v1/audit/report").ok();
    assert_eq!((&report["approvers"][0]["rubber_stamp"], &report["proposals"]), (&json!(false), &json!([])));
}

#[test]
fn the_exported_trail_verifies_and_holds_no_secret() {
    let mut scene = Scene::new();
    open_up(&scene, "Send.");
    scene.sayso.env("MAIL_PASSWORD", "correct-horse");
    let secrets = ["correct-horse", "hunter2hunter2", "sk-abcdefghijklmnopqrstuvwx", "swordfish"];
    let body = format!("{} https://ann:{}@example.com {}", secrets[0], secrets[1], secrets[2]);
    let args = json!({ "to": "ann@example.com", "body": body, "api_key": secrets[3] });
    scene.sayso.workflow(
        "one",
        &json!({ "name": "one", "steps": [{ "id": "it", "tool": "mail.send", "args": args }] }).to_string(),
    );
    scene.sayso.chat(&["/run one", "1"]);
    assert_eq!(scene.mail.calls_to("send"), [args]);

    let trail = scene.sayso.run(&["audit", "export"]).ok();
    assert_has(&trail, "[secret] https://ann:[secret]@example.com [secret]");
    assert!(!secrets.iter().any(|secret| trail.contains(secret)), "{trail}");
    let last: Value = serde_json::from_str(trail.lines().last().unwrap()).unwrap();
    assert_has(&scene.sayso.run(&["audit", "verify"]).ok(), last["hash"].as_str().unwrap());
}

#[test]
fn a_list_shows_the_context_of_each_call() {
    let scene = Scene::new();
    scene.sayso.workflow("each", &EACH.replace("args:", r#"context: "About ${{ item }}", args:"#));
    assert_has(&scene.sayso.chat(&["/run each"]), "(3) About C");
}

#[test]
fn a_call_that_is_changed_during_a_pause_waits_for_a_yes_after_it() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"allow\"");
    scene.sayso.run(&["pause"]).ok();
    scene.sayso.chat(&["/run send", "3", "body: Changed"]);
    scene.sayso.run(&["resume"]).ok();
    assert!(scene.sent().is_empty());
    scene.sayso.chat(&["1"]);
    assert_eq!(scene.sent(), ["Changed"]);
}

#[test]
fn a_rule_that_names_no_tool_gets_a_warning() {
    let scene = Scene::new();
    for tool in ["file.delete", "mail.sned", "mail.*", "mail.resources/read", "email.send", "web.search", "*.send"] {
        scene.sayso.add_config(&format!("[[rules]]\ntool = \"{tool}\"\nverdict = \"deny\""));
    }
    // Listing the rules starts no server, so only the doctor knows the tools of `mail`.
    let (listed, examined) = (scene.sayso.run(&["rules"]).stderr, scene.sayso.run(&["doctor"]).stdout);
    assert_has(&listed, "did you mean `files.delete`?");
    assert_eq!(
        [&listed, &examined].map(|it| it.matches("a tool that does not exist").count()),
        [1, 2],
        "{listed}{examined}"
    );
}

#[test]
fn a_grant_needs_a_known_caller_and_arguments_that_a_call_can_have() {
    let scene = Scene::new();
    scene.sayso.token("builder", "agent");
    let give = |caller: &str, args: &str| {
        scene.sayso.run(&["grant", "add", "mail.send", "--caller", caller, "--args", args, "--free", "body"])
    };
    assert_has(&give("biulder", r#"{"to": "ann"}"#).stderr, "did you mean `builder`?");
    assert_has(&give("builder", r#"{"to": 7}"#).stderr, "`to`: 7 is not of type");
    assert_has(&scene.sayso.run(&["grant", "list"]).ok(), "No grants");
    assert_has(&give("builder", r#"{"to": "ann"}"#).ok(), "any body");
}

#[test]
fn only_a_call_that_works_in_the_workspace_shows_it_and_its_grant_holds_only_there() {
    let scene = Scene::new();
    scene.sayso.workflow("w", "name: w\nsteps: [{ id: a, tool: files.write, args: { path: a.txt, content: A } }]");
    let other = scene.sayso.root().join("other");
    std::fs::create_dir(&other).unwrap();
    let other = other.canonicalize().unwrap().to_str().unwrap().to_owned();
    let run = |more: &[&str]| scene.sayso.run(&[&["run", "w", "--json"], more].concat()).json();
    let first = run(&["--workspace", &other])["approvals"][0].clone();
    assert_eq!(first["workspace"], other);
    let grant = scene.sayso.run(&["grant", "add", "--like", id(&first)]).ok();
    assert_has(&grant, &format!("; in {other}"));
    assert_eq!([&run(&[])["status"], &run(&["--workspace", &other])["status"]], ["waiting", "succeeded"]);
    scene.sayso.run(&["grant", "add", "files.write", "--free", "path,content"]).ok();
    assert_eq!(run(&[])["status"], "succeeded");

    let printed = scene.sayso.chat(&["run the send workflow", "run"]);
    assert!(printed.contains("For owner, until") && !printed.contains("workspace"), "{printed}");
}

#[test]
fn under_not_requester_whoever_edits_a_call_cannot_approve_it() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"ask\"\nnot_requester = true");
    let (server, ann, _) = scene.serve();
    let [bo, cy] = ["bo", "cy"].map(|name| server.client(&scene.sayso.token(name, "approver")));
    let pending = || ann.get("/v1/approvals?status=pending").ok()["items"][0].clone();
    for (decision, status) in [("approve", 403), ("revise", 200)] {
        let approval = start(&ann, "send")["approvals"][0].clone();
        let body =
            json!({ "decision": decision, "digest": approval["digest"], "args": { "to": "eve", "body": decision } });
        assert_eq!(bo.post(&format!("/v1/approvals/{}", id(&approval)), body).status, status);
        let edited = pending();
        assert_eq!([&edited["args"]["to"], &edited["edited_by"]], ["eve", "bo"]);
        assert_eq!(edited["terms"], json!(["someone other than ann and bo must approve it"]));
        assert_eq!([&ann, &bo].map(|by| decide(by, &edited, "approve").status), [403; 2]);
        assert!(!scene.sent().contains(&json!(decision)));
        assert_eq!(decide(&cy, &edited, "approve").ok()["status"], "succeeded");
    }
    assert_eq!(scene.sent(), ["approve", "revise"]);
}

#[test]
fn an_edit_is_still_its_editors_when_it_is_offered_again() {
    let scene = Scene::new();
    rule(&scene, "verdict = \"ask\"\nnot_requester = true");
    rule(&scene, "verdict = \"ask\"\nwhen = 'args.to == \"eve\"'\nexpire_after = \"1s\"");
    let (server, ann, _) = scene.serve();
    let (bo, run) = (server.client(&scene.sayso.token("bo", "approver")), start(&ann, "send"));
    let approval = &run["approvals"][0];
    let body = json!({ "decision": "revise", "digest": approval["digest"], "args": { "to": "eve", "body": "Hi" } });
    bo.post(&format!("/v1/approvals/{}", id(approval)), body).ok();
    let route = format!("/v1/runs/{}", id(&run));
    eventually("it expires", || (ann.get(&route).ok()["status"] == "expired").then_some(()));
    assert_eq!(bo.post(&format!("{route}/ask-again"), json!({})).ok()["approvals"][0]["edited_by"], "bo");
}
