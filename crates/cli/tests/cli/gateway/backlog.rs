//! Look-ups are bounded from their start until they are on record.

use sayso_testkit::eventually;
use serde_json::json;

use super::{BRIEF, Gate, standing, tool};

#[test]
fn a_look_up_past_the_limit_is_not_made_and_may_be_tried_again() {
    let gate = Gate::new(&format!("{BRIEF}[limits]\nmoving_runs = 1"));
    let (agent, lookup) = (gate.agent(), tool("lookup", json!({ "key": "a" })));
    gate.mail.hold("lookup");
    std::thread::scope(|threads| {
        threads.spawn(|| agent.call(&lookup));
        gate.mail.wait_for_calls(1);
        assert_eq!(standing(&agent.call(&lookup)), "unavailable");
        assert_eq!(gate.mail.calls().len(), 1);
        gate.mail.release();
    });
    eventually("there is room again", || agent.call(&lookup)["structuredContent"]["value"].as_str().map(drop));
    eventually("both are on record", || (gate.audit("looked_up").len() == 2).then_some(()));
}
