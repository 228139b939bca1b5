//! Homes that differ, and the two ways to roll out a change.

use sayso_testkit::eventually;
use serde_json::json;

use super::{ALLOW_SLOW, Fleet, Replica, SHORT_LEASE, assert_says};

const ALLOW_SEND: &str = "[[rules]]\ntool = 'mail.send'\nverdict = 'allow'\n";
const HOOK: &str = "[webhooks.push]\nworkflow = 'send'\nsecret_env = 'PUSH_SECRET'\n";

impl Replica {
    #[track_caller]
    fn refuses_because_of(&self, part: &str) {
        let refusal = self.api.post("/v1/runs", json!({ "workflow": "slow" }));
        assert_eq!(refusal.status, 503, "{}", refusal.body);
        assert_says(refusal.body, &format!("differs from the other replicas in {part}, so"));
        assert_eq!(self.api.get("/healthz").status, 503);
    }
}

#[test]
fn a_home_that_differs_is_refused_by_name() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{HOOK}"));
    let (mut first, mut odd) = (fleet.home(), fleet.home());
    first.env("PUSH_SECRET", "the first secret");
    let a = fleet.serve(first);
    odd.env("PUSH_SECRET", "the second secret").add_config(ALLOW_SEND);
    odd.workflow("slow", "name: slow\nsteps: [{ id: other, set: 1 }]");

    let refused = odd.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(refused.code, Some(1));
    assert_says(&refused.stderr, "in the key in `PUSH_SECRET`, the rules, the workflow `slow`, so");
    assert_says(&refused.stderr, "`revision = 1`");
    // A command cannot go around the servers' rules, nor put its own in force.
    odd.config(&(fleet.settings.replace("[replicas]", "[replicas]\nrevision = 9") + ALLOW_SEND));
    assert_says(odd.run(&["run", "send"]).stderr, "in the rules, the workflow `slow`, so");
    odd.config(&format!("keep_history = '1s'\n{}", fleet.settings));
    assert_says(odd.run(&["serve", "--listen", "127.0.0.1:0"]).stderr, "in `keep_history`");
    assert_says(odd.run(&["doctor"]).stdout, "differs from the other replicas");
    assert_eq!((a.run("send")["status"].as_str(), fleet.mail.calls().len()), (Some("waiting"), 0));
}

#[test]
fn an_edit_comes_into_force_once_every_server_has_it() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    let held = [a.run("send"), a.run("send")];
    fleet.mail.hold("slow");
    let under_way = a.start("slow");
    fleet.mail.wait_for_calls(1);

    a.home.add_config(ALLOW_SEND);
    a.refuses_because_of("the rules");
    let lookup = json!({ "name": "lookup", "arguments": { "key": "k" } });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": lookup });
    assert_says(fleet.agent(&a).post("/mcp/mail", call).body, "differs from the other replicas");
    assert_eq!(a.decide(&held[0]["approvals"][0], "approve").status, 503);
    assert_eq!(a.decide(&held[1]["approvals"][0], "deny").ok()["status"], "declined");
    assert_eq!(b.run("send")["status"], "waiting");
    fleet.mail.release();
    b.sees(&under_way, "succeeded");

    b.home.add_config(ALLOW_SEND);
    assert_eq!([&b, &a].map(|it| it.run("send")["status"].clone()), ["succeeded", "succeeded"]);
}

#[test]
fn a_higher_revision_takes_over_from_running_servers_and_the_old_one_cannot_come_back() {
    let fleet = Fleet::new(SHORT_LEASE);
    let ([old], new) = (fleet.replicas(), fleet.home());
    new.config(&(fleet.settings.replace("[replicas]", "[replicas]\nrevision = 1") + ALLOW_SEND));
    let new = fleet.serve(new);
    assert_eq!(new.run("send")["status"], "succeeded");
    old.refuses_because_of("the rules");

    old.server.terminate().ok();
    new.server.terminate().ok();
    assert_says(old.home.run(&["serve", "--listen", "127.0.0.1:0"]).stderr, "`revision = 2`");
}

#[test]
fn a_lone_server_takes_an_edit_at_once_and_after_a_kill() {
    let fleet = Fleet::new(SHORT_LEASE);
    let [a] = fleet.replicas();
    a.home.add_config(ALLOW_SEND);
    assert_eq!(a.run("send")["status"], "succeeded");
    a.server.kill();
    a.home.config(&fleet.settings);
    assert_eq!(fleet.serve(a.home).run("send")["status"], "waiting");
}

#[test]
fn a_workflow_saved_at_one_replica_is_there_for_all() {
    let fleet = Fleet::new(SHORT_LEASE);
    let [a, b] = fleet.replicas();
    let save = |at: &Replica, name: &str, value: u32| {
        let source = format!("name: {name}\nsteps: [{{ id: it, set: {value} }}]");
        at.api.send("PUT", &format!("/v1/workflows/{name}"), Some(json!({ "source": source }).to_string()))
    };
    save(&a, "number", 1).ok();
    assert_eq!(b.run("number")["steps"][0]["output"], 1);
    save(&b, "number", 2).ok();
    assert_eq!(a.run("number")["steps"][0]["output"], 2);
    assert_says(fleet.home().run(&["workflows"]).ok(), "number");
    assert_says(save(&a, "send", 3).body, "on every replica");

    let (file, alone) = (a.home.root().join("backup.tar").display().to_string(), crate::outside::sayso());
    a.home.run(&["backup", &file]).ok();
    alone.run(&["restore", &file]).ok();
    assert_eq!(alone.run(&["run", "number", "--json"]).json()["steps"][0]["output"], 2);
}

#[test]
fn a_changed_tool_is_told_of_once() {
    let fleet = Fleet::new(SHORT_LEASE);
    let replicas = fleet.replicas::<3>();
    let known = "SELECT count(*) FROM sayso.documents WHERE kind = 'tool_definitions'";
    eventually("the tools are known", || (fleet.postgres.sql(&fleet.url, known) == "1").then_some(()));
    replicas.iter().for_each(|it| drop(it.run("send")));
    fleet.mail.define(json!({ "name": "fail", "description": "Now different.", "inputSchema": { "type": "object" } }));
    for replica in &replicas {
        let has_it = || replica.api.get("/v1/tools").ok().to_string().contains("Now different.").then_some(());
        eventually("the replica has the new tool", has_it);
    }
    let told = || replicas[0].items("/v1/audit?limit=500").iter().filter(|it| it["action"] == "tool_changed").count();
    assert_eq!(eventually("the change is told of", || Some(told()).filter(|count| *count > 0)), 1);
}

#[test]
fn file_tools_are_refused_until_the_workspace_is_said_to_be_shared() {
    let fleet = Fleet::new(SHORT_LEASE);
    let [a] = fleet.replicas();
    a.home.workflow("list", "name: list\nsteps: [{ id: it, tool: files.list }]");
    a.home.workflow("shell", "name: shell\nsteps: [{ id: it, tool: shell.run, args: { command: 'true' } }]");
    for workflow in ["list", "shell"] {
        assert_says(&a.run(workflow)["steps"][0]["error"], "`shared_workspace = true`");
    }
    a.home.config(&format!("{}shared_workspace = true", fleet.settings));
    assert_eq!(["list", "shell"].map(|it| a.run(it)["status"].take()), ["succeeded", "waiting"]);
}

#[test]
fn a_replaced_server_loses_its_approvals_once_every_replica_has_the_new_one() {
    let (fleet, next) = (Fleet::new(SHORT_LEASE), sayso_testkit::McpServer::start());
    let [a, b] = fleet.replicas();
    let held = a.run("send");
    let settings = fleet.settings.replace(&fleet.mail.stdio_toml("mail"), &next.stdio_toml("mail"));
    a.home.config(&settings);
    a.refuses_because_of("the server `mail`");
    assert_eq!(b.pending()["id"], held["approvals"][0]["id"]);

    b.home.config(&settings);
    a.sees(&held, "cancelled");
    let again = b.run("send");
    a.decide(&again["approvals"][0], "approve").ok();
    b.sees(&again, "succeeded");
    assert_eq!((fleet.mail.calls().len(), next.calls().len()), (0, 1));
    assert_eq!(a.items("/v1/audit?limit=500").iter().filter(|it| it["action"] == "server_changed").count(), 1);
}

#[test]
fn a_lost_settings_file_does_not_start_a_new_store() {
    let fleet = Fleet::new(SHORT_LEASE);
    let home = fleet.home();
    home.run(&["runs"]).ok();
    std::fs::remove_file(home.home().join("sayso.toml")).unwrap();
    assert_says(home.run(&["runs"]).stderr, "is gone or sets nothing");
    assert!(!home.home().join("sayso.db").exists());
}
