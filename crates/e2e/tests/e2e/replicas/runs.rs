//! Whose a call is, and who takes a run over.

use sayso_testkit::{Era, McpServer, eventually};
use serde_json::json;

use super::{ALLOW_SLOW, Fleet, LONG_LEASE, SHORT_LEASE, assert_says, id, step};

#[test]
fn a_decision_and_a_timer_elsewhere_leave_a_live_call_alone_and_a_cancel_stops_it() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    fleet.mail.hold("slow");
    let (kept, cancelled) = (a.start("beside"), a.start("beside"));
    fleet.mail.wait_for_calls(2);

    b.decide(&kept["approvals"][0], "approve").ok();
    let run =
        eventually("the timer fires", || Some(b.read(&kept)).filter(|it| step(it, "look")["status"] == "succeeded"));
    assert_eq!(step(&run, "slow")["status"], "running");

    let run = b.api.post(&format!("/v1/runs/{}/cancel", id(&cancelled)), json!({})).ok();
    assert_eq!((&run["status"], &step(&run, "send")["status"]), (&json!("uncertain"), &json!("cancelled")));
    fleet.mail.wait_for_cancellations(1);

    fleet.mail.release();
    b.sees(&kept, "succeeded");
    assert_eq!(["slow", "send", "lookup"].map(|tool| fleet.mail.calls_to(tool).len()), [2, 1, 1]);
}

#[test]
fn of_opposite_decisions_at_three_replicas_exactly_one_counts() {
    let fleet = Fleet::new(LONG_LEASE);
    let replicas = fleet.replicas::<3>();
    for _ in 0..10 {
        let run = replicas[0].run("send");
        let (approval, decisions) = (&run["approvals"][0], ["approve", "deny", "approve"]);
        let statuses = std::thread::scope(|scope| {
            let replicas = &replicas;
            let sent = [0, 1, 2].map(|at| scope.spawn(move || replicas[at].decide(approval, decisions[at]).status));
            sent.map(|reply| reply.join().unwrap())
        });
        let (mut sorted, is_approved) = (statuses, statuses[1] != 200);
        sorted.sort_unstable();
        assert_eq!(sorted, [200, 409, 409]);
        replicas[1].sees(&run, if is_approved { "succeeded" } else { "declined" });
        let calls = fleet.mail.calls_to("send").iter().filter(|args| args["to"] == run["id"]).count();
        assert_eq!(calls, usize::from(is_approved));
    }
}

#[test]
fn a_cancel_gets_in_between_the_quick_steps_of_another_replica() {
    let fleet = Fleet::new(LONG_LEASE);
    let [a, b] = fleet.replicas();
    let endless = "name: endless\nsteps: [{ id: again, repeat: 1000, until: 'false', steps: [
        { id: look, tool: mail.lookup, args: { key: k } }] }]";
    a.api.send("PUT", "/v1/workflows/endless", Some(json!({ "source": endless }).to_string())).ok();
    let run = a.start("endless");
    fleet.mail.wait_for_calls(20);
    assert_eq!(b.api.post(&format!("/v1/runs/{}/cancel", id(&run)), json!({})).ok()["status"], "cancelled");
}

#[test]
fn only_the_calls_of_a_killed_replica_are_taken_over() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{ALLOW_SLOW}"));
    let [a, b, c] = fleet.replicas();
    ["slow", "send"].iter().for_each(|tool| fleet.mail.hold(tool));
    let run = a.start("beside");
    b.decide(&run["approvals"][0], "approve").ok();
    fleet.mail.wait_for_calls(2);

    b.server.kill();
    let seen =
        eventually("it is taken over", || Some(c.read(&run)).filter(|it| step(it, "send")["status"] != "running"));
    assert_eq!(
        (&step(&seen, "send")["status"], &step(&seen, "slow")["status"]),
        (&json!("uncertain"), &json!("running"))
    );
    fleet.mail.release();
    c.api.post(&format!("/v1/runs/{}/steps/send/resolve", id(&run)), json!({ "outcome": "happened" })).ok();
    c.sees(&run, "succeeded");
    assert_eq!(["slow", "send", "lookup"].map(|tool| fleet.mail.calls_to(tool).len()), [1, 1, 1]);
}

#[test]
fn a_frozen_replica_is_fenced_and_its_late_result_is_only_evidence() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    fleet.mail.hold("slow");
    let run = a.start("slow");
    fleet.mail.wait_for_calls(1);
    a.server.process.freeze();
    fleet.mail.release();
    b.sees(&run, "uncertain");

    a.server.process.thaw();
    let seen =
        eventually("the result comes", || Some(b.read(&run)).filter(|it| !step(it, "slow")["late_result"].is_null()));
    assert_eq!((&seen["status"], fleet.mail.calls().len()), (&json!("uncertain"), 1));
    assert_eq!(a.run("slow")["status"], "succeeded", "it goes on under a new lease");
}

#[test]
fn an_outage_longer_than_the_lease_loses_no_call_and_the_gate_is_closed_meanwhile() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    fleet.mail.hold("slow");
    let (runs, held) = ([a.start("slow"), b.start("slow")], a.run("send"));
    fleet.mail.wait_for_calls(2);
    fleet.postgres.stop();
    fleet.mail.release();
    assert_eq!(b.decide(&held["approvals"][0], "approve").status, 503);
    // The outage is the fault under test, and must outlast every lease.
    std::thread::sleep(std::time::Duration::from_secs(4));
    fleet.postgres.resume();

    for run in &runs {
        let path = format!("/v1/runs/{}?wait=true", id(run));
        let ended = eventually("the store is back", || Some(b.api.get(&path)).filter(|it| it.status == 200)).ok();
        assert_eq!(ended["status"], "succeeded");
    }
    assert_eq!((a.read(&held)["status"].as_str(), fleet.mail.calls_to("send").len()), (Some("waiting"), 0));
}

#[test]
fn a_graceful_stop_hands_over_without_waiting_for_the_lease() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    fleet.mail.hold("lookup");
    let looking = a.start("slow");
    fleet.mail.wait_for_calls(2);
    fleet.mail.hold("slow");
    let acting = a.start("slow");
    fleet.mail.wait_for_calls(3);

    let mut stopping = a.server.process;
    stopping.interrupt();
    stopping.wait_for_stderr("Waiting for the calls in flight");
    fleet.mail.release();
    stopping.finish().ok();
    b.sees(&looking, "succeeded");
    b.sees(&acting, "succeeded");
    assert_eq!(fleet.mail.calls_to("slow").len(), 2);
}

#[test]
fn a_schedule_fires_once_for_each_time() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    let [a, b, _c, _d] = fleet.replicas();
    let schedule = a.api.post("/v1/schedules", json!({ "workflow": "send", "when": "* * * * * *" })).ok();
    a.server.terminate().ok();
    eventually("it has fired five times", || (b.items("/v1/runs").len() >= 5).then_some(()));
    b.api.post(&format!("/v1/schedules/{}/pause", id(&schedule)), json!({})).ok();
    let runs = b.items("/v1/runs");
    // Each firing raises the schedule's version, as did making it and pausing it.
    let version = fleet.postgres.sql(&fleet.url, "SELECT version FROM sayso.documents WHERE kind = 'schedule'");
    let skipped = b.items("/v1/audit?limit=500").iter().filter(|it| it["action"] == "schedule_skipped").count();
    assert_eq!(version, (runs.len() + skipped + 2).to_string());
    let second =
        |run: &serde_json::Value| run["started_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second();
    assert!(runs.len() as i64 <= second(&runs[0]) - second(&runs[runs.len() - 1]) + 2, "{runs:#?}");
}

#[test]
fn an_answer_reaches_a_call_that_waits_on_another_replicas_connection() {
    let allow = "[[rules]]\ntool = 'mail.confirm'\nverdict = 'allow'\n";
    let fleet = Fleet::before(McpServer::in_era(Era::Legacy), &format!("{LONG_LEASE}{allow}"));
    let [a, b] = fleet.replicas();
    let (answered, cancelled) = (a.run("confirm"), a.run("confirm"));
    let path = format!("/v1/questions/{}?wait=true", id(&answered["questions"][0]));
    assert_eq!(b.api.post(&path, json!({ "option": 9 })).status, 422);
    assert_eq!(b.api.post(&path, json!({ "option": 1 })).ok()["status"], "succeeded");
    b.api.post(&format!("/v1/runs/{}/cancel", id(&cancelled)), json!({})).ok();
    let actions: Vec<_> = fleet.mail.wait_for_answers(2).iter().map(|it| it["action"].clone()).collect();
    assert_eq!((actions, fleet.mail.calls().len()), (vec![json!("accept"), json!("decline")], 2));
}

#[test]
fn commands_are_safe_with_and_without_a_holder() {
    let fleet = Fleet::new(&format!("{SHORT_LEASE}{ALLOW_SLOW}"));
    let ([a], elsewhere) = (fleet.replicas(), fleet.home());
    fleet.mail.hold("slow");
    let run = a.start("beside");
    fleet.mail.wait_for_calls(1);
    for home in [&a.home, &elsewhere] {
        home.run(&["chat", "hello"]).ok();
        assert_says(home.run(&["doctor"]).ok(), "none is stuck");
    }
    let approving = elsewhere.spawn(&["approve", id(&run["approvals"][0])]);
    fleet.mail.wait_for_calls(3);
    assert_eq!(step(&a.read(&run), "slow")["status"], "running");
    fleet.mail.release();
    assert_says(approving.finish().ok(), "succeeded");

    // A command's own call is safe from the servers while it lives, and theirs to take over once it is killed.
    fleet.mail.hold("slow");
    let running = elsewhere.spawn(&["run", "slow"]);
    fleet.mail.wait_for_calls(4);
    let run = a.items("/v1/runs?status=running").remove(0);
    assert_says(a.home.run(&["doctor"]).ok(), "none is stuck");
    running.kill();
    a.sees(&run, "uncertain");
}
