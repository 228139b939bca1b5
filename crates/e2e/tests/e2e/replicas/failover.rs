//! What a promoted standby may and may not do with the work that was waiting.

use sayso_testkit::{Postgres, Replication, Response, eventually};
use serde_json::{Value, json};

use super::{ALLOW_SLOW, Fleet, Replica, SHORT_LEASE, assert_says, id};

fn fleet(replication: Replication) -> (Fleet, Postgres) {
    Fleet::with_standby(Postgres::start(), replication, "127.0.0.1", &format!("{SHORT_LEASE}{ALLOW_SLOW}"))
}

/// The standby keeps what it has by now, and gets nothing more.
fn hold_back(fleet: &Fleet, standby: &Postgres) {
    fleet.postgres.wait_for_standby();
    standby.stop();
}

fn fail_over_to_the_past(fleet: &Fleet, standby: &Postgres) {
    fleet.postgres.crash();
    standby.resume();
    standby.promote();
}

/// The first answer that does not say that the store is away.
#[track_caller]
fn once_back(request: impl Fn() -> Response) -> Response {
    eventually("the new primary is found", || Some(request()).filter(|it| it.status != 503))
}

#[track_caller]
fn comes_to(at: &Replica, run: &Value, status: &str) -> Value {
    let read = || once_back(|| at.api.get(&format!("/v1/runs/{}", id(run)))).ok();
    eventually(&format!("the run is {status}"), || Some(read()).filter(|run| run["status"] == status))
}

#[test]
fn an_approval_whose_decision_a_standby_never_got_is_not_offered_again() {
    let (fleet, standby) = fleet(Replication::Asynchronous);
    let [a, b] = fleet.replicas();
    let run = a.run("send");
    let approval = &run["approvals"][0];
    hold_back(&fleet, &standby);
    a.decide(approval, "approve").ok();
    a.sees(&run, "succeeded");
    fail_over_to_the_past(&fleet, &standby);

    // One replica saw the decision, and the other may know only what the standby does.
    for at in [&b, &a] {
        let refusal = once_back(|| at.decide(approval, "approve"));
        assert_eq!(refusal.status, 409, "{refusal:?}");
    }
    let seen = comes_to(&b, &run, "uncertain");
    assert_eq!((&seen["approvals"], &seen["questions"][0]["step"]), (&json!([]), &json!("send")), "{seen:#}");
    b.api.post(&format!("/v1/runs/{}/steps/send/resolve", id(&run)), json!({ "outcome": "happened" })).ok();
    comes_to(&a, &run, "succeeded");
    assert_eq!(fleet.mail.calls_to("send").len(), 1);
    a.home.run(&["audit", "verify"]).ok();
}

#[test]
fn a_plan_whose_run_a_standby_never_got_is_not_open_again() {
    let (fleet, standby) = fleet(Replication::Asynchronous);
    let [a] = fleet.replicas();
    a.api.chat("remind me in 5 minutes to stretch");
    hold_back(&fleet, &standby);
    a.api.chat("yes");
    assert_eq!(a.items("/v1/schedules").len(), 1);
    fail_over_to_the_past(&fleet, &standby);

    once_back(|| a.api.post("/v1/runs", json!({ "workflow": "send" }))).ok();
    a.api.chat("yes");
    assert_eq!(a.items("/v1/schedules").len(), 0);
}

#[test]
fn a_firing_that_a_standby_never_got_is_not_repeated() {
    let (fleet, standby) = fleet(Replication::Asynchronous);
    let [a] = fleet.replicas();
    let soon = (jiff::Timestamp::now().as_second() + 5) % 60;
    a.api.post("/v1/schedules", json!({ "workflow": "slow", "when": format!("{soon} * * * * *") })).ok();
    // However long the standby takes to stop, the schedule cannot fire before that.
    a.server.process.freeze();
    hold_back(&fleet, &standby);
    a.server.process.thaw();
    eventually("the schedule's run has ended", || a.items("/v1/runs?status=succeeded").pop());
    fail_over_to_the_past(&fleet, &standby);

    let skipped = eventually("the schedule is taken up", || {
        let trail = once_back(|| a.api.get("/v1/audit?limit=500")).ok();
        trail["items"].as_array().unwrap().iter().find(|it| it["action"] == "schedule_skipped").cloned()
    });
    assert_says(skipped, "failed over");
    assert_eq!((a.items("/v1/runs").len(), fleet.mail.calls_to("slow").len()), (0, 1));
}

#[test]
fn with_a_synchronous_standby_an_approval_still_waits() {
    let (fleet, standby) = fleet(Replication::Synchronous);
    let [a, b] = fleet.replicas();
    let run = a.run("send");
    fleet.postgres.crash();
    standby.promote();
    fleet.postgres.follow(&standby);

    let seen = comes_to(&b, &run, "waiting");
    assert_eq!((id(&seen["approvals"][0]), &seen["questions"]), (id(&run["approvals"][0]), &json!([])));
    once_back(|| b.decide(&run["approvals"][0], "approve")).ok();
    comes_to(&a, &run, "succeeded");
    assert_eq!(fleet.mail.calls_to("send").len(), 1);
}

#[test]
fn a_database_that_is_said_to_have_gone_back_offers_no_approval_again() {
    let fleet = Fleet::new(SHORT_LEASE);
    let [a] = fleet.replicas();
    let run = a.run("send");
    fleet.sql("UPDATE sayso.store SET timeline = '', is_synchronous = false");
    assert_eq!(a.decide(&run["approvals"][0], "approve").status, 409);
    comes_to(&a, &run, "uncertain");
    assert_eq!(fleet.mail.calls_to("send").len(), 0);
}
