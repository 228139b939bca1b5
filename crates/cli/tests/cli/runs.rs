//! What a person can do with a run: edit, let expire, rewind, look back, answer a tool, and try it dry.

use sayso_testkit::{Era, McpServer};
use serde_json::json;

use crate::rig::{ALLOW_SEND, Rig, assert_says, assert_status, id, step};

#[test]
fn an_edited_call_runs_once_and_the_next_step_gets_its_result() {
    let rig = Rig::new("");
    let approval = rig.start("letter")["approvals"][0].clone();
    let path = format!("/v1/approvals/{}", id(&approval));
    let edit =
        |args| json!({ "decision": "approve", "digest": approval["digest"], "args": args, "note": "Ann is away" });
    assert_eq!(rig.api().post(&path, edit(json!({ "to": 7, "body": "hi" }))).status, 422);
    let run = rig.post(&path, edit(json!({ "to": "bo", "body": "hi" })));
    assert_eq!(step(&run, "after")["output"], "sent to bo");
    assert_says(&rig.sayso.run(&["runs", id(&run), "--journal"]).ok(), &["Ann is away"]);

    let held = rig.cli(&["run", "letter"]);
    let run = rig.cli(&["approve", id(&held["approvals"][0]), "--args", r#"{"to": "cy", "body": "hi"}"#]);
    assert_eq!(step(&run, "after")["output"], "sent to cy");

    rig.say("/run letter");
    rig.say("3");
    assert_says(&rig.say(r#"{"to": "di"}"#), &["to: di", "1 Approve"]);
    assert_says(&rig.say("1"), &["sent to di"]);
    assert_eq!(rig.sent(), ["bo", "cy", "di"]);
}

#[test]
fn parallel_gates_are_independent() {
    let rig = Rig::new("");
    let send = |to| format!("{{ id: {to}, tool: mail.send, args: {{ to: {to}, body: hi }}, needs: [] }}");
    let run = rig.run(&format!("steps: [{}, {}, {}]", send("a"), send("b"), send("c")));
    assert_status(&rig.decide(&run["approvals"][1], "deny"), "waiting");
    assert_status(&rig.decide(&run["approvals"][2], "approve"), "waiting");
    assert_eq!(rig.sent(), ["c"]);
    assert_status(&rig.approve(&run), "declined");
    assert_eq!(rig.sent(), ["c", "a"]);
}

#[test]
fn a_run_keeps_its_version_while_files_are_edited_broken_and_removed() {
    let mut rig = Rig::new("");
    let version = |word| format!("steps: [{{ id: go, ask: 'Go?', options: [Go] }}, {{ id: word, set: {word} }}]");
    let runs = [(rig.run(&version("one")), "one"), (rig.run(&version("two")), "two")];

    rig.workflow("w", "steps: [{ id: a, tol: x }]");
    let refused = rig.api().post("/v1/runs", json!({ "workflow": "w" }));
    assert_says(refused.body["detail"].as_str().unwrap(), &["w.yaml:2:18", "did you mean `tool`?"]);
    rig.serve();
    assert_status(&rig.start("letter"), "waiting");
    assert_says(&rig.sayso.run(&["workflows"]).ok(), &["broken"]);

    std::fs::remove_file(rig.sayso.home().join("workflows/w.yaml")).unwrap();
    for (run, word) in runs {
        assert_eq!(step(&rig.cli(&["answer", id(&run["questions"][0]), "1"]), "word")["output"], word);
    }
}

#[test]
fn an_expired_run_asks_again_with_the_same_draft() {
    let mut rig = Rig::new("approvals.expire_after = \"1s\"");
    rig.say("/run letter");
    rig.hears("default", "expired");
    let expired = rig.items("/v1/runs?status=expired").remove(0);
    let lapsed = rig.items("/v1/approvals?status=expired").remove(0);
    let late = json!({ "decision": "approve", "digest": lapsed["digest"] });
    assert_eq!(rig.api().post(&format!("/v1/approvals/{}", id(&lapsed)), late).status, 409);

    let settings = std::fs::read_to_string(rig.sayso.home().join("sayso.toml")).unwrap();
    rig.sayso.config(&settings.replace("\"1s\"", "\"1d\""));
    rig.serve();
    assert_says(&rig.say("Ask again"), &["value of greeting", "1 Approve"]);
    let again = rig.cli(&["ask-again", id(&expired)]);
    assert_eq!((&again["approvals"][0]["args"], rig.items("/v1/runs").len()), (&lapsed["args"], 2));
    assert_says(&rig.say("1"), &["succeeded"]);
    assert_eq!((rig.sent().len(), rig.mail.calls_to("lookup").len()), (1, 1));
}

#[test]
fn a_rewind_asks_again_even_under_an_allow_rule_and_leaves_the_old_run_alone() {
    let rig = Rig::new(ALLOW_SEND);
    let old = rig.start("letter");
    assert_status(&old, "succeeded");

    let new = rig.act(&old, "rewind", json!({ "step": "send" }));
    assert_ne!(new["id"], old["id"]);
    assert_status(&new, "waiting");
    assert_eq!((rig.sent().len(), rig.mail.calls_to("lookup").len()), (1, 1));
    assert_says(&rig.say(&format!("/rewind {} draft", id(&old))), &["1 Approve"]);
    assert_eq!((rig.sent().len(), rig.mail.calls_to("lookup").len()), (1, 2));

    let changed = rig.cli(&["rewind", id(&old), "send", "--input", r#"{"to": "bo"}"#]);
    assert_status(&rig.approve(&changed), "succeeded");
    assert_eq!(rig.sent(), ["ann", "bo"]);
    assert_eq!(rig.get(&old), old);
    assert_eq!(rig.api().post(&format!("/v1/runs/{}/rewind", id(&old)), json!({ "step": "sned" })).status, 404);
}

#[test]
fn a_run_can_be_seen_as_it_was_at_a_step() {
    let rig = Rig::new(ALLOW_SEND);
    let run = rig.start("letter");
    let then = rig.cli(&["runs", id(&run), "--at", "draft"]);
    assert_eq!(step(&then, "draft")["output"]["value"], "value of greeting");
    assert_status(step(&then, "send"), "pending");
    assert_says(&rig.say(&format!("/runs {} draft", id(&run))), &["pending"]);
}

#[test]
fn a_tool_that_wants_input_asks_the_person_in_both_eras() {
    for era in [Era::Modern, Era::Legacy] {
        let mut rig = Rig::idle(McpServer::in_era(era), "");
        rig.serve();
        rig.workflow("w", "steps: [{ id: it, tool: mail.confirm, args: { message: 'Really wipe it?' } }]");
        rig.say("/run w");
        assert_says(&rig.say("1"), &["Really wipe it?"]);
        let run = rig.items("/v1/runs?status=waiting").remove(0);
        assert_eq!(rig.mail.calls().len(), 1);
        if era == Era::Modern {
            rig.serve();
        }
        assert_says(&rig.say("yes"), &["succeeded"]);
        assert_eq!(rig.mail.wait_for_answers(1), [json!({ "action": "accept", "content": { "ok": true } })]);
        let journal = rig.items(&format!("/v1/runs/{}/journal", id(&run)));
        assert_eq!(
            journal.iter().filter(|entry| entry.to_string().contains("\"called\"")).count(),
            2,
            "an intent a round"
        );

        let asked = rig.approve(&rig.start("w"));
        assert_status(&rig.cli(&["answer", id(&asked["questions"][0]), "--decline"]), "declined");
    }
}

#[test]
fn a_dry_run_does_the_look_ups_and_shows_each_other_call_with_its_verdict() {
    let rig = Rig::new(&format!("{ALLOW_SEND}[[rules]]\ntool = \"mail.delete*\"\nverdict = \"deny\""));
    rig.workflow(
        "w",
        r##"steps:
  - { id: draft, tool: mail.lookup, args: { key: greeting } }
  - { id: send, tool: mail.send, args: { to: ann, body: "${{ steps.draft.value }}" } }
  - { id: post, tool: mail.post_message, args: { channel: "#ops", text: "It was ${{ steps.send }}" } }
  - { id: wipe, tool: mail.delete_logs }"##,
    );
    let run = rig.cli(&["run", "w", "--dry"]);
    assert_eq!(
        ["send", "post", "wipe"].map(|id| step(&run, id)["verdict"].clone()),
        ["allow", "ask", "deny"],
        "{run:#}"
    );
    assert_says(&rig.say("/dry w"), &["Dry run", "value of greeting", "allow", "ask", "deny"]);
    assert!(rig.mail.calls().iter().all(|call| call.tool == "lookup") && rig.items("/v1/approvals").is_empty());
}

const ASK_THEN_SEND: &str =
    "steps: [{ id: q, ask: Now?, options: [Go] }, { id: it, tool: mail.send, args: { to: ann, body: hi } }]";

fn go_on(rig: &Rig, run: &serde_json::Value) -> serde_json::Value {
    rig.cli(&["answer", id(&run["questions"][0]), "Go"])
}

#[test]
fn a_rewind_of_a_run_that_goes_on_asks_before_an_allowed_effect() {
    let rig = Rig::new(ALLOW_SEND);
    let old = rig.run(ASK_THEN_SEND);
    let new = rig.act(&old, "rewind", json!({ "step": "q" }));
    assert_status(&go_on(&rig, &old), "succeeded");
    assert_says(go_on(&rig, &new)["approvals"][0]["reason"].as_str().unwrap(), &["may happen twice"]);
    assert_eq!(rig.sent(), ["ann"]);
}

#[test]
fn a_second_rewind_asks_before_an_effect_that_the_first_one_made() {
    let rig = Rig::new(ALLOW_SEND);
    let old = rig.act(&rig.run(ASK_THEN_SEND), "cancel", json!({}));
    let rewind = || go_on(&rig, &rig.act(&old, "rewind", json!({ "step": "q" })));
    assert_status(&rewind(), "succeeded");
    assert_says(rewind()["approvals"][0]["reason"].as_str().unwrap(), &["started before"]);
    assert_eq!(rig.sent(), ["ann"]);
}

#[test]
fn a_rewind_by_someone_else_stays_under_the_rules_about_the_requester() {
    let rig = Rig::new(&format!("{ALLOW_SEND}[[rules]]\ntool = \"mail.send\"\ncaller = \"bot\"\nverdict = \"deny\"\n"));
    let bot = rig.anonymous().with_token(&rig.sayso.token("bot", "agent"));
    let denied = crate::scene::start(&bot, "letter");
    let again = rig.act(&denied, "rewind", json!({ "step": "send" }));
    assert_eq!([&again["status"], &again["requester"]], ["failed", "bot"]);
    let own = rig.act(&denied, "rewind", json!({ "step": "send", "input": { "to": "bo" } }));
    assert_eq!((&own["requester"], rig.sent()), (&json!("pat"), vec![json!("bo")]));
}

#[test]
fn a_query_of_many_rows_fits_in_its_workers_memory() {
    let rig = Rig::new("");
    rig.sayso.write("costs.csv", &format!("item,amount\n{}", "a customer with a long name,2\n".repeat(20_000)));
    let step = "{ id: sum, tool: files.query, args: { path: costs.csv, sql: SELECT sum(amount) AS total FROM data } }";
    rig.sayso.workflow("total", &format!("name: total\nsteps: [{step}]\n"));
    assert_eq!(rig.cli(&["run", "total"])["steps"][0]["output"]["rows"], json!([{ "total": 40_000 }]));
}
