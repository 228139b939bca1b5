//! Calls that come back from a backup.

use super::{BRIEF, Gate, SENT, send, standing, text};
use crate::backup::back_up;

#[test]
fn an_approved_call_that_was_collected_after_the_backup_is_uncertain() {
    let gate = Gate::new(BRIEF);
    assert_eq!(standing(&gate.agent().call(&send("A"))), "pending");
    gate.decide("approve");
    let file = back_up(&gate.sayso);
    assert_eq!(text(&gate.agent().call(&send("A"))), SENT);

    gate.server.kill();
    gate.sayso.run(&["restore", &file, "--replace"]).ok();
    let gate = Gate { server: gate.sayso.serve(), ..gate };
    assert_eq!(standing(&gate.agent().call(&send("A"))), "uncertain");
    assert_eq!(gate.mail.calls_to("send").len(), 1);
}
