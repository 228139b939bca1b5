//! What happens at one replica reaches the clients of another: by a hint, or else by polling.

use sayso_testkit::WebSocket;
use serde_json::json;

use super::{Fleet, LONG_LEASE, SHORT_LEASE, id};

impl Fleet {
    /// Has the database count hints in place of sending them, for the connections that are opened from now on.
    pub fn swallow_hints(&self) {
        let statements = "CREATE SEQUENCE public.swallowed;
            ALTER FUNCTION pg_notify RENAME TO real_notify;
            CREATE FUNCTION pg_catalog.pg_notify(text, text) RETURNS void LANGUAGE plpgsql
                AS $$ BEGIN PERFORM nextval('public.swallowed'); END $$";
        self.postgres.sql(&self.url, statements);
    }

    pub fn assert_hints_were_swallowed(&self) {
        assert_eq!(self.postgres.sql(&self.url, "SELECT last_value > 1 FROM swallowed"), "t");
    }
}

fn follow_from_another_replica(fleet: &Fleet) {
    let [a, b] = fleet.replicas();
    let (mut socket, mut feed) =
        (WebSocket::open(&b.server, &fleet.tokens[0], ""), b.api.events("GET", "/v1/feed", None));
    assert_eq!(feed.next().unwrap()["everything"], true);

    a.api.chat("/run twice");
    let card = socket.find(|event| event["type"] == "approval").unwrap();
    assert_eq!(card["args"]["to"], "ann");
    assert!(feed.any(|changes| changes["everything"] == true || changes["prompts"] == json!([card["id"]])));

    fleet.mail.hold("send");
    let run = a.decide(&card, "approve").ok();
    let waited = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| b.api.get(&format!("/v1/runs/{}?wait=true", id(&run))).ok());
        assert_eq!(b.read(&run)["status"], "running");
        fleet.mail.release();
        waiting.join().unwrap()
    });
    assert_eq!(waited["status"], "waiting");
    assert_eq!(socket.find(|event| event["type"] == "approval").unwrap()["args"]["to"], "bo");

    let turn = b.api.chat("yes");
    assert_eq!(turn["events"].as_array().unwrap().iter().filter(|it| it["type"] == "run").count(), 1, "{turn:#}");
    assert!(socket.any(|event| event["type"] == "run" && event["status"] == "succeeded"));
}

#[test]
fn hints_carry_live_events() {
    follow_from_another_replica(&Fleet::new(LONG_LEASE));
}

#[test]
fn polling_carries_them_when_no_hint_gets_through() {
    let fleet = Fleet::new(SHORT_LEASE);
    fleet.swallow_hints();
    follow_from_another_replica(&fleet);
    fleet.assert_hints_were_swallowed();
}

#[test]
fn a_turn_is_told_what_its_run_did_and_each_card_is_stored_once() {
    let fleet = Fleet::new(LONG_LEASE);
    let [a, b] = fleet.replicas();
    a.api.chat("/run send");
    super::assert_says(&b.api.chat("1")["events"], "✓ send (mail.send)");
    let events = a.items("/v1/conversations/default/events");
    assert_eq!(events.iter().filter(|it| it["type"] == "approval").count(), 1, "{events:#?}");
}
