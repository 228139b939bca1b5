//! Every home in `tests/homes` opens and resumes, and one from a later version is refused.
//!
//! A home's `outside.json` has what its users held: two tokens, good for nothing else, and an agent's request.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_testkit::{McpServer, Sayso, eventually};
use serde_json::{Value, json};

use crate::scene::{assert_has, decide, id, sayso, start};
use crate::tree::files_under;

/// Where a store's header has its format.
const FORMAT: std::ops::Range<usize> = 60..64;

fn kept_stores() -> Vec<PathBuf> {
    files_under(Path::new("tests/homes"), "sayso.db")
}

fn copy_of(store: &Path) -> Sayso {
    let (sayso, kept) = (sayso(), store.parent().unwrap());
    fs::create_dir(sayso.home().join("workflows")).unwrap();
    for file in files_under(kept, "") {
        fs::copy(&file, sayso.home().join(file.strip_prefix(kept).unwrap())).unwrap();
    }
    sayso
}

#[test]
fn a_home_of_the_present_format_is_kept() {
    let sayso = sayso();
    sayso.run(&["runs"]).ok();
    let format = |store: &PathBuf| fs::read(store).unwrap()[FORMAT].to_vec();
    let present = format(&sayso.home().join("sayso.db"));
    assert!(kept_stores().iter().any(|it| format(it) == present), "run `SAYSO_BLESS=1 cargo xtask e2e old_home`");
}

#[test]
fn every_kept_home_resumes_each_of_its_runs_once() {
    assert!(!kept_stores().is_empty());
    for store in kept_stores() {
        eprintln!("in {}", store.display());
        resume(&mut copy_of(&store));
    }
}

fn resume(sayso: &mut Sayso) {
    let mail = McpServer::start();
    let outside: Value = serde_json::from_slice(&fs::read(sayso.home().join("outside.json")).unwrap()).unwrap();
    mail.add_lastingly("mail", sayso);
    let server = sayso.serve();
    let [owner, agent] = ["owner", "agent"].map(|who| server.client(outside[who].as_str().unwrap()));
    let items = |path: &str| owner.get(path).ok()["items"].as_array().unwrap().clone();
    let run = |name: &str| {
        let listed = eventually(name, || items(&format!("/v1/runs?workflow={name}")).pop());
        owner.get(&format!("/v1/runs/{}", id(&listed))).ok()
    };
    let held = |name: &str| {
        let is_its = |approval: &Value| approval["args"]["to"] == format!("{name}@example.com");
        eventually(name, || items("/v1/approvals?status=pending").into_iter().find(is_its))
    };
    let statuses = ["finished", "uncertain", "approval", "question", "distant"].map(|name| run(name)["status"].take());
    assert_eq!(statuses, ["succeeded", "uncertain", "waiting", "waiting", "waiting"]);

    let waiting = sayso.run(&["approvals", "--json"]).json();
    sayso.run(&["answer", id(&waiting["questions"][0]), "Tuesday"]).ok();
    for name in ["approval", "question", "timer", "scheduled"] {
        assert_eq!(decide(&owner, &held(name), "approve").ok()["status"], "succeeded", "{name}");
    }
    assert_eq!(["approval", "question"].map(|name| run(name)["steps"][0]["output"].take()), ["kept", "Tuesday"]);
    sayso.run(&["resolve", id(&run("uncertain")), "send", "happened"]).ok();
    assert_eq!(run("uncertain")["status"], "succeeded");
    assert_eq!(start(&owner, "granted")["status"], "succeeded");

    assert_has(&json!(items("/v1/conversations/old/events")).to_string(), "What can I do for you?");
    let turn = owner.post("/v1/chat", json!({ "message": "yes", "conversation": "old" })).ok();
    assert_eq!(json!([turn["lane"], run("chatted")["status"]]), json!(["reply", "succeeded"]));

    decide(&owner, &held("gateway"), "approve").ok();
    let headers: Vec<(String, String)> = serde_json::from_value(outside["call"]["headers"].clone()).unwrap();
    let agent = headers.iter().fold(agent, |client, (name, value)| client.with_header(name, value));
    eventually("the agent gets its result", || {
        let result = agent.post("/mcp/mail", outside["call"]["body"].clone()).ok()["result"].take();
        (result.is_object() && result["isError"] != true).then_some(())
    });

    let sent: Vec<_> = mail.calls_to("send").iter().map(|args| args["to"].clone()).collect();
    let names = ["approval", "question", "timer", "scheduled", "granted", "chatted", "gateway"];
    assert_eq!(sent, names.map(|name| format!("{name}@example.com")));
    assert_eq!(run("distant")["status"], "waiting");
    sayso.run(&["audit", "verify"]).ok();
}

#[test]
fn a_newer_store_is_refused_and_not_a_byte_of_it_changes() {
    let sayso = copy_of(&kept_stores()[0]);
    let store = sayso.home().join("sayso.db");
    let mut newer = fs::read(&store).unwrap();
    newer[FORMAT].copy_from_slice(&9999_u32.to_be_bytes());
    fs::write(&store, &newer).unwrap();
    for command in ["serve --listen 0", "runs", "chat hello", "token create bo --role owner", "doctor --listen 0"] {
        let refused = sayso.run(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(refused.code, Some(1), "{command}");
        assert_has(&(refused.stdout + &refused.stderr), "newer");
        assert!(fs::read(&store).unwrap() == newer, "`{command}` changed the store");
        assert!(fs::read(sayso.home().join("sayso.db-wal")).unwrap_or_default().is_empty(), "`{command}` left a log");
    }
}
