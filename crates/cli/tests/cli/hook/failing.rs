//! Whatever goes wrong, the answer is a denial that the agent obeys.

use super::*;

#[test]
fn every_fault_is_a_denial_with_its_reason() {
    let mut it = Coding::new("[[rules]]\ntool = '*'\nverdict = 'allow'");
    let good = it.bash("ls").to_string();
    let denied = |sayso: &Sayso, event: &str, why: &str| {
        for agent in ["claude-code", "codex", "gemini", "cursor"] {
            let answer = sayso.run_with_input(&["hook", agent, "--wait", "1s"], event).json();
            assert_eq!(decision(&answer), "deny", "{agent}: {event}");
            assert_has(&answer.to_string(), why);
        }
    };
    denied(&it.sayso, "", "not JSON");
    denied(&it.sayso, &"[".repeat(10_000), "not JSON");
    denied(&it.sayso, "[1]", "names no tool");
    denied(&it.sayso, &it.event("Bash", json!({ "command": ["ls"] })).to_string(), "has no command");
    denied(&it.sayso, &it.event("Write", json!({ "content": "" })).to_string(), "has no path");
    denied(&it.sayso, &good.replace("PreToolUse", "Unheard"), "does not know the event");
    it.server.process.freeze();
    denied(&it.sayso, &good, "in time");
    it.server.process.thaw();
    denied(it.sayso.env("SAYSO_TOKEN", "sayso_wrong"), &good, "does not know the hook's token");
    it.server.kill();
    denied(&it.sayso, &good, "cannot be reached");
    denied(it.sayso.env("SAYSO_URL", "nowhere"), &good, "not a web address");
    denied(it.sayso.env("SAYSO_TOKEN", ""), &good, "SAYSO_TOKEN is not set");
}

#[test]
fn an_event_that_never_ends_is_denied_in_time() {
    let mut hook = sayso().spawn(&["hook", "gemini", "--wait", "1s"]);
    hook.write("{");
    hook.wait_for(r#""decision":"deny""#);
}

#[test]
fn a_server_that_dies_during_the_wait_denies_and_keeps_the_approval() {
    let mut it = Coding::new("");
    let (hook, card) = it.ask(&it.bash("make")).unwrap_err();
    it.server.kill();
    assert_has(&hook.answer().to_string(), "the connection to it broke");
    it.server = it.sayso.serve();
    it.sayso.env("SAYSO_URL", &it.server.url).run(&["approve", id(&card), "--session"]).ok();
    assert_eq!(decision(&it.start("claude-code", &it.bash("make")).answer()), "allow");
}
