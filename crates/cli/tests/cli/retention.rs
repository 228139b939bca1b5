//! `keep_history`.

use sayso_testkit::eventually;
use serde_json::{Value, json};

use crate::rig::{Rig, assert_status, id};

fn until_gone(rig: &Rig, run: &Value) {
    eventually("the run is gone", || (rig.api().get(&format!("/v1/runs/{}", id(run))).status == 404).then_some(()));
}

#[test]
fn finished_work_goes_and_what_is_still_needed_stays() {
    let mut rig = Rig::new("");
    let waiting = rig.start("letter");
    let rewound = rig.approve(&rig.start("letter"));
    let rewind = rig.act(&rewound, "rewind", json!({ "step": "send" }));
    let start_once = |rig: &Rig| {
        let client = rig.api().with_header("idempotency-key", "one");
        client.post("/v1/runs?wait=true", json!({ "workflow": "letter" })).ok()
    };
    let keyed = rig.approve(&start_once(&rig));
    rig.api().post("/v1/chat", json!({ "message": "/run letter", "conversation": "open" })).ok();
    rig.say("hello");
    let last_seq = rig.items("/v1/conversations/default/events").pop().unwrap()["seq"].as_u64().unwrap();
    let done = rig.approve(&rig.start("letter"));

    let settings = std::fs::read_to_string(rig.sayso.home().join("sayso.toml")).unwrap();
    rig.sayso.config(&format!("keep_history = '1s'\n{settings}"));
    rig.serve();
    until_gone(&rig, &done);
    let payloads = |run: &Value| {
        let entries = rig.items("/v1/audit?limit=500").into_iter().filter(|entry| entry["run"] == run["id"]);
        entries.filter(|entry| !entry["payload"].is_null()).count()
    };
    eventually("its payloads are gone", || (payloads(&done) == 0).then_some(()));
    assert!(rig.items("/v1/approvals").iter().all(|approval| approval["run"] != done["id"]));
    assert!(rig.items("/v1/conversations/default/events").is_empty());
    let newest = || {
        rig.say("hello");
        rig.items("/v1/conversations/default/events").first()?["seq"].as_u64()
    };
    assert!(eventually("a new event is read before it goes too", newest) > last_seq);

    assert!(payloads(&waiting) > 0);
    assert_status(&rig.get(&rewound), "succeeded");
    assert_eq!(start_once(&rig)["id"], keyed["id"]);
    rig.hears("open", "Approve this call");
    for run in [&waiting, &rewind] {
        assert_status(&rig.approve(run), "succeeded");
    }
    for run in [&waiting, &rewind, &rewound] {
        until_gone(&rig, run);
        eventually("its payloads are gone", || (payloads(run) == 0).then_some(()));
    }
    rig.sayso.run(&["audit", "verify"]).ok();
}
