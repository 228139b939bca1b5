//! What is taken back at one replica holds at the next request to any other, with no help from hints.

use serde_json::json;

use super::{ALLOW_SLOW, Fleet, LONG_LEASE, id};

#[test]
fn a_revoked_token_or_grant_and_the_pause_hold_everywhere_at_once() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    fleet.swallow_hints();
    let [a, b] = fleet.replicas();

    assert_eq!(b.run("send")["status"], "waiting");
    let grant = a.api.post("/v1/grants", json!({ "tool": "mail.send", "free": ["to", "body"] })).ok();
    assert_eq!(b.run("send")["status"], "succeeded");
    a.api.send("DELETE", &format!("/v1/grants/{}", id(&grant)), None).ok();
    assert_eq!(b.run("send")["status"], "waiting");

    a.api.post("/v1/gate/pause", json!({})).ok();
    let held = b.run("slow");
    assert_eq!((held["status"].as_str(), fleet.mail.calls().len()), (Some("waiting"), 1));
    fleet.home().run(&["resume"]).ok();
    b.sees(&held, "succeeded");

    fleet.agent(&b).get("/v1/runs").ok();
    a.api.send("DELETE", "/v1/tokens/bot", None).ok();
    assert_eq!(fleet.agent(&b).get("/v1/runs").status, 401);
    fleet.assert_hints_were_swallowed();
}

#[test]
fn a_doubled_yes_at_another_replica_does_not_pass_the_next_gate() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    let [a, b] = fleet.replicas();
    let source = "name: gates\nsteps: [{ id: first, tool: mail.send, args: { to: ann, body: hi } },
        { id: slow, needs: [first], tool: mail.slow, args: { ms: 0 } },
        { id: second, needs: [first], tool: mail.send, args: { to: bo, body: hi } }]";
    a.api.send("PUT", "/v1/workflows/gates", Some(json!({ "source": source }).to_string())).ok();
    b.api.chat("/run gates");
    fleet.mail.hold("slow");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| a.api.chat("yes"));
        fleet.mail.wait_for_calls(2);
        // The second card is up, but the turn that led to it is not over.
        let second = b.pending();
        b.api.chat("yes");
        assert_eq!(b.pending()["id"], second["id"]);
        fleet.mail.release();
        first.join().unwrap();
    });
    assert_eq!(fleet.mail.calls_to("send").len(), 1);
    assert_eq!(b.api.chat("yes")["tool_calls"], 1);
}

#[test]
fn a_turn_repeated_at_another_replica_waits_for_the_first_and_gets_its_result() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}"));
    let replicas = fleet.replicas::<2>();
    let [a, b] = replicas.each_ref().map(|it| it.api.with_header("idempotency-key", "once"));
    fleet.mail.hold("slow");
    let [first, again] = std::thread::scope(|scope| {
        let first = scope.spawn(|| a.chat("/run slow"));
        fleet.mail.wait_for_calls(1);
        let again = scope.spawn(|| b.chat("/run slow"));
        replicas[1].api.chat("hello");
        fleet.mail.release();
        [first, again].map(|turn| turn.join().unwrap())
    });
    assert_eq!((first, fleet.mail.calls_to("slow").len()), (again, 1));
}
