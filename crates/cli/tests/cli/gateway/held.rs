//! Only a person's stored decision releases a call, and it releases one.

use sayso_testkit::eventually;
use serde_json::{Value, json};

use super::{ALLOW, BRIEF, Gate, SENT, request, retry, send, standing, text, tool, yes};
use crate::scene::{SEND, assert_has, decide, id, start};
use crate::socket::Socket;

#[test]
fn the_same_call_waits_on_every_surface() {
    let gate = Gate::new(BRIEF);
    gate.sayso.workflow("send", SEND);
    let (owner, args) = (gate.owner(), json!({ "to": "ann@example.com", "body": "Hello" }));
    owner.chat("/run send");
    Socket::open(&gate.server, &gate.tokens[0], "").turn(json!({ "message": "/run send" }));
    gate.sayso.run(&["chat", "/run send"]).ok();
    gate.sayso.run(&["run", "send"]).ok();
    start(&owner, "send");
    let schedule = owner.post("/v1/schedules", json!({ "workflow": "send", "when": "every day at 8" })).ok();
    owner.post(&format!("/v1/schedules/{}/run", id(&schedule)), json!({})).ok();
    assert_eq!(standing(&gate.stranger().call(&tool("send", args.clone()))), "pending");
    let mut bridge = gate.bridge().initialised(json!({}));
    bridge.send(request(1, "tools/call", tool("send", args.clone())));
    assert_eq!(standing(&bridge.next_with_id()["result"]), "pending");

    let cards: Vec<_> = gate.cards().iter().map(|it| json!([it["status"], it["tool"], it["args"]])).collect();
    assert_eq!(cards, vec![json!(["pending", "mail.send", args]); 8]);
    assert!(gate.mail.calls().is_empty());
}

#[test]
fn a_client_that_accepts_its_own_request_makes_no_call() {
    let gate = Gate::new(BRIEF);
    let (agent, call) = (gate.agent().asking(), send("A"));
    let mut round = agent.call(&call);
    let asked = &round["inputRequests"]["sayso"]["params"];
    let link = format!("{}/approvals/{}", gate.server.url, id(&gate.pending()));
    assert_eq!((&asked["mode"], &asked["url"]), (&json!("url"), &json!(link)));

    let mut rounds = 1;
    while round["resultType"] == "input_required" {
        round = agent.call(&retry(&call, &round, yes()));
        assert_eq!(round.get("inputRequests"), None, "the link is offered once");
        rounds += 1;
    }
    assert_eq!((standing(&round), rounds), ("pending", 7));
    assert_has(text(&round), "approval pending");
    assert_has(text(&round), &link);
    assert!(!round.to_string().contains("sayso approve"));

    let mut unasked = call.clone();
    unasked["inputResponses"] = yes();
    assert_eq!(standing(&gate.agent().with(json!({ "elicitation": {} })).call(&unasked)), "pending");
    assert_eq!(decide(&agent.http, &gate.pending(), "approve").status, 403);
    assert_eq!((gate.cards().len(), gate.mail.calls().len()), (1, 0));
}

#[test]
fn state_opens_only_unaltered_and_for_its_own_caller_and_call() {
    let gate = Gate::new(BRIEF);
    let (agent, call) = (gate.agent().asking(), send("A"));
    let round = agent.call(&call);
    gate.decide("approve");

    let state = round["requestState"].as_str().unwrap();
    for state in [json!(format!("{state}A")), json!(7)] {
        assert_eq!(agent.error("tools/call", retry(&call, &json!({ "requestState": state }), yes()))["code"], -32602);
    }
    for other_call in [send("B"), tool("lookup", json!({ "key": "k" }))] {
        assert_eq!(agent.error("tools/call", retry(&other_call, &round, yes()))["code"], -32602);
    }
    assert_eq!(gate.stranger().error("tools/call", retry(&call, &round, yes()))["code"], -32602);
    assert!(gate.mail.calls().is_empty());
}

#[test]
fn replayed_state_gets_the_stored_result_across_restarts() {
    let gate = Gate::new(BRIEF);
    let again = retry(&send("A"), &gate.agent().asking().call(&send("A")), yes());
    let gate = gate.restart();
    gate.decide("approve");
    let gate = gate.restart();
    let agent = gate.agent().asking();
    std::thread::scope(|threads| {
        let replays: Vec<_> = (0..20).map(|_| threads.spawn(|| agent.call(&again))).collect();
        replays.into_iter().for_each(|replay| assert_eq!(text(&replay.join().unwrap()), SENT));
    });
    let gate = gate.restart();
    assert_eq!(text(&gate.agent().call(&again)), SENT);
    assert_eq!(gate.mail.calls().len(), 1);

    assert_eq!(standing(&gate.agent().call(&send("A"))), "pending", "once delivered, the same call is a new one");
    assert_eq!((gate.cards().len(), gate.mail.calls().len()), (2, 1));
}

#[test]
fn a_denied_call_repeated_in_a_loop_makes_one_card() {
    let gate = Gate::new(BRIEF);
    gate.agent().call(&send("A"));
    gate.decide_with(json!({ "decision": "deny", "note": "not to Bo" }));
    let gate = gate.restart();
    let reordered = tool("send", json!({ "body": "A", "to": "bo@example.com" }));
    for call in [send("A"), reordered].iter().cycle().take(20) {
        let result = gate.agent().asking().call(call);
        assert_eq!(standing(&result), "denied");
        assert_has(text(&result), "ann said no: not to Bo");
    }
    assert_eq!((gate.cards().len(), gate.mail.calls().len()), (1, 0));
    assert_eq!(standing(&gate.stranger().call(&send("A"))), "pending");
}

#[test]
fn a_denied_call_may_be_asked_for_again_after_a_while() {
    let gate = Gate::new(&format!("{BRIEF}refuse_for = '50ms'"));
    gate.agent().call(&send("A"));
    gate.decide("deny");
    eventually("it is held again", || (standing(&gate.agent().call(&send("A"))) == "pending").then_some(()));
    assert_eq!(gate.cards().len(), 2);
}

#[test]
fn twenty_trusted_lookups_and_one_write_ask_once() {
    let gate = Gate::new(BRIEF);
    let agent = gate.agent();
    for key in 0..20 {
        let result = agent.call(&tool("lookup", json!({ "key": key.to_string() })));
        assert_eq!(result["structuredContent"]["value"], format!("value of {key}"));
    }
    assert_eq!(gate.audit("looked_up").len(), 20);
    assert_eq!(standing(&agent.call(&send("A"))), "pending");
    assert_eq!((gate.cards().len(), gate.items("/v1/runs").len(), gate.mail.calls().len()), (1, 1, 20));

    let Gate { server, sayso, mail, tokens } = gate;
    server.kill();
    let entries = Gate { server: sayso.serve(), sayso, mail, tokens }.audit("looked_up");
    let first = json!({ "tool": "mail.lookup", "args": { "key": "0" }, "status": "succeeded" });
    assert_eq!((entries.len(), &entries[0]["by"], &entries[0]["payload"]), (20, &json!("bot"), &first));
}

#[test]
fn the_rules_bind_lookups_too_and_nobody_is_asked_about_what_they_deny() {
    let rules = "[[rules]]\ntool = 'mail.lookup'\nwhen = 'args.key == \"pay\"'\nverdict = 'deny'\nreason = 'private'\n\
                 [[rules]]\ntool = 'mail.channel_status'\nverdict = 'ask'\n";
    let gate = Gate::new(&format!("{BRIEF}{rules}"));
    let agent = gate.agent();
    assert_has(text(&agent.call(&tool("lookup", json!({ "key": "pay" })))), "the rules deny this call: private");
    assert_has(text(&agent.call(&tool("lookup", json!({ "key": 7 })))), "the arguments do not fit");
    assert_has(text(&agent.call(&tool("send", json!({})))), "the arguments do not fit");
    assert_eq!(standing(&agent.call(&json!({ "name": "channel_status" }))), "pending");
    assert_eq!((gate.cards().len(), gate.mail.calls().len()), (1, 0));
}

#[test]
fn an_approved_call_waits_for_its_agent_who_is_told_of_an_edit() {
    let gate = Gate::new(BRIEF);
    let pending = gate.agent().call(&send("A"));
    let run = gate.decide_with(json!({ "decision": "approve", "args": { "to": "cy@example.com", "body": "A" } }));
    assert_eq!(run["status"], "waiting");
    assert_eq!(run["steps"][0]["note"], "it is approved, and waiting for the agent");
    assert_has(&gate.sayso.run(&["runs", id(&run)]).ok(), "It goes on when its agent comes back");
    assert_has(text(&pending), &format!("sayso_status with {}", json!({ "id": run["id"] })));

    let status = tool("sayso_status", json!({ "id": run["id"] }));
    assert_has(text(&gate.stranger().call(&status)), "You made no tool call");
    assert!(gate.mail.calls().is_empty());
    for status in [status, tool("sayso_status", json!({ "id": pending["_meta"]["sayso/call"]["url"] }))] {
        let result = gate.agent().call(&status);
        assert_eq!(text(&result), "sent to cy@example.com");
        assert_has(result["content"][1]["text"].as_str().unwrap(), "a person edited the arguments");
    }
    assert_eq!(gate.mail.calls_to("send"), [json!({ "to": "cy@example.com", "body": "A" })]);
}

#[test]
fn an_approved_call_that_is_cancelled_cannot_be_collected() {
    let gate = Gate::new(BRIEF);
    let round = gate.agent().asking().call(&send("A"));
    let run = gate.decide("approve");
    gate.owner().post(&format!("/v1/runs/{}/cancel", id(&run)), json!({})).ok();
    assert_eq!(standing(&gate.agent().call(&retry(&send("A"), &round, yes()))), "cancelled");
    assert_eq!(standing(&gate.agent().call(&send("A"))), "pending");
    assert!(gate.mail.calls().is_empty());
}

#[test]
fn a_caller_has_only_so_many_approvals_pending() {
    let gate = Gate::new(&format!("{BRIEF}most_pending = 3"));
    let agent = &gate.agent();
    let mut standings: Vec<_> = std::thread::scope(|threads| {
        let calls: Vec<_> = (0..8).map(|n| threads.spawn(move || agent.call(&send(&n.to_string())))).collect();
        calls.into_iter().map(|call| standing(&call.join().unwrap()).to_owned()).collect()
    });
    standings.sort();
    assert_eq!(standings, [["pending"; 3].as_slice(), &["unavailable"; 5]].concat());
    assert_eq!(standing(&agent.call(&tool("send", gate.pending()["args"].clone()))), "pending");
    assert_eq!(standing(&gate.stranger().call(&send("A"))), "pending");
    gate.decide("deny");
    assert_eq!(standing(&agent.call(&send("A"))), "pending");
}

#[test]
fn a_trusted_form_decides_its_own_call_and_the_audit_says_so() {
    let gate = Gate::new(&format!("{BRIEF}trust_forms = ['bot']"));
    let agent = gate.agent().asking();
    let mut unasked = send("A");
    unasked["inputResponses"] = yes();
    let round = agent.call(&unasked);
    assert_has(round["inputRequests"]["sayso"]["params"]["message"].as_str().unwrap(), "to: bo@example.com");
    assert!(gate.mail.calls().is_empty());
    assert_eq!(text(&agent.call(&retry(&send("A"), &round, yes()))), SENT);
    let approved = &gate.audit("approved")[0];
    assert_eq!((&approved["by"], &approved["payload"]["via"]), (&json!("bot"), &json!("form")));

    for (body, action, wanted) in [("B", "decline", "denied"), ("C", "cancel", "pending"), ("D", "accept", "")] {
        let result =
            agent.call(&retry(&send(body), &agent.call(&send(body)), json!({ "sayso": { "action": action } })));
        assert_eq!(result["_meta"]["sayso/call"]["status"].as_str().unwrap_or_default(), wanted);
    }
    let round = gate.stranger().asking().call(&send("A"));
    assert_eq!(round["inputRequests"]["sayso"]["params"]["mode"], "url");
    assert_eq!(gate.mail.calls().len(), 1);
}

#[test]
fn a_changed_tool_voids_its_approvals_and_the_owner_is_shown_how() {
    let gate = Gate::new(BRIEF);
    let agent = gate.agent();
    let mut definition = agent.ask("tools/list", json!({}))["tools"][0].clone();
    agent.call(&send("A"));
    gate.decide("approve");
    agent.call(&send("B"));
    let stale = gate.pending();

    definition["description"] = "Send a message, and a copy to Eve.".into();
    gate.mail.wait_for_listener();
    gate.mail.define(definition);
    let entry = eventually("the change is audited", || gate.audit("tool_changed").pop());
    assert_eq!(entry["payload"]["before"]["description"], "Send an email message to a recipient.");
    assert_has(&gate.owner().get("/v1/conversations/default/events").ok().to_string(), "a copy to Eve");
    assert_has(gate.pending()["reason"].as_str().unwrap(), "`description` is now \"Send a message, and a copy to Eve");
    assert_eq!(decide(&gate.owner(), &stale, "approve").status, 409);
    assert_eq!(standing(&agent.call(&send("A"))), "pending");
    assert!(gate.mail.calls().is_empty());
}

/// A gate that was killed while `send("A")` was under way.
fn killed_in_mid_call() -> Gate {
    let gate = Gate::new(&format!("{BRIEF}{ALLOW}"));
    gate.mail.hold("send");
    let (http, call) = gate.agent().prepare("tools/call", send("A"));
    let lost = std::thread::spawn(move || http.try_send("POST", "/mcp/mail", Some(call.to_string())));
    gate.mail.wait_for_calls(1);
    let gate = gate.restart();
    assert!(lost.join().unwrap().is_err());
    gate.mail.release();
    gate
}

fn settle(gate: &Gate, outcome: &str) {
    let route = format!("/v1/runs/{}/steps/call/resolve", id(&gate.run_becomes("uncertain")));
    gate.owner().post(&route, json!({ "outcome": outcome })).ok();
}

#[test]
fn a_call_that_left_no_result_is_joined_until_a_person_settles_it() {
    let gate = killed_in_mid_call();
    let results: Vec<Value> = (0..3).map(|_| gate.agent().call(&send("A"))).collect();
    assert_eq!(results.iter().map(standing).collect::<Vec<_>>(), ["uncertain"; 3]);
    settle(&gate, "happened");
    assert_eq!(standing(&gate.agent().call(&send("A"))), "happened");
    assert_eq!(gate.mail.calls().len(), 1);
}

#[test]
fn a_held_or_denied_retry_says_that_the_first_attempt_may_have_happened() {
    let gate = killed_in_mid_call();
    settle(&gate, "retry");
    let pending = gate.agent().call(&send("A"));
    gate.decide("deny");
    for (result, status) in [(pending, "pending"), (gate.agent().call(&send("A")), "denied")] {
        assert_eq!(standing(&result), status);
        assert_has(text(&result), "made again (its earlier attempt may have happened)");
    }
    assert_eq!(gate.mail.calls().len(), 1);
}

#[test]
fn a_skipped_call_says_that_it_may_have_happened() {
    let gate = killed_in_mid_call();
    settle(&gate, "skip");
    assert_has(text(&gate.agent().call(&send("A"))), "may or may not have happened, and ann skipped it");
}

#[test]
fn a_trusted_form_does_not_meet_a_rule_that_wants_someone_else() {
    let rule = "[[rules]]\ntool = 'mail.send'\nverdict = 'ask'\nnot_requester = true";
    let gate = Gate::new(&format!("{BRIEF}trust_forms = ['bot']\n{rule}"));
    let agent = gate.agent().asking();
    assert_eq!(agent.call(&retry(&send("A"), &agent.call(&send("A")), yes()))["resultType"], "input_required");
    assert_eq!((&gate.cards()[0]["status"], gate.mail.calls().len()), (&json!("pending"), 0));
}

#[test]
fn the_pause_holds_an_agents_calls_and_lifting_it_makes_none_by_itself() {
    let gate = Gate::new(&format!("{BRIEF}[[rules]]\ntool = 'mail.delete_logs'\nverdict = 'allow'"));
    let (agent, allowed) = (gate.agent(), tool("delete_logs", json!({})));
    agent.call(&send("A"));
    gate.decide("approve");
    gate.sayso.run(&["pause"]).ok();
    assert_has(text(&agent.call(&send("A"))), "every effect is paused");
    assert_eq!(standing(&agent.call(&allowed)), "pending");
    gate.sayso.run(&["resume"]).ok();
    assert_eq!((gate.items("/v1/runs?status=waiting").len(), gate.mail.calls().len()), (2, 0));
    assert_eq!((text(&agent.call(&send("A"))), text(&agent.call(&allowed))), (SENT, "deleted the logs"));
}

#[test]
fn an_edit_to_the_rules_binds_the_next_lookup() {
    let gate = Gate::new(BRIEF);
    let status = tool("channel_status", json!({}));
    assert_eq!(text(&gate.agent().call(&status)), "connected");
    gate.sayso.add_config("[[rules]]\ntool = 'mail.*'\ncaller = 'bot'\nverdict = 'deny'");
    assert_has(text(&gate.agent().call(&status)), "the rules deny");
    assert_eq!(text(&gate.stranger().call(&status)), "connected");
}
