//! An agent whose requests reach different replicas.

use sayso_testkit::{Client, Era, McpServer};
use serde_json::{Value, json};

use super::{ALLOW_SLOW, Fleet, LONG_LEASE, assert_says};

const MCP: &str = "/mcp/mail";

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

fn send() -> Value {
    json!({ "name": "send", "arguments": { "to": "bo", "body": "hi" } })
}

/// A call from a client of 2026-07-28 that can show links and forms.
fn modern(agent: &Client, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {}, "url": {} } },
    });
    let agent = agent.with_header("mcp-protocol-version", "2026-07-28").with_header("mcp-method", "tools/call");
    let agent = agent.with_header("mcp-name", params["name"].as_str().unwrap());
    agent.post(MCP, request("tools/call", params)).ok()["result"].take()
}

fn retry(mut call: Value, round: &Value, responses: Value) -> Value {
    (call["requestState"], call["inputResponses"]) = (round["requestState"].clone(), responses);
    call
}

#[test]
fn a_call_is_asked_at_one_replica_decided_at_a_second_and_retried_at_a_third() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}[gateway]\nhold = '10m'\n"));
    let [a, b, c] = fleet.replicas();
    let round = modern(&fleet.agent(&a), send());
    assert_eq!(round["resultType"], "input_required");
    assert_eq!(modern(&fleet.agent(&b), send())["resultType"], "input_required");
    assert_eq!(b.items("/v1/approvals").len(), 1, "the same call joins the first");

    let again = retry(send(), &round, json!({ "sayso": { "action": "accept" } }));
    let results = std::thread::scope(|scope| {
        let waiting = [&a, &c].map(|at| scope.spawn(|| modern(&fleet.agent(at), again.clone())));
        b.decide(&b.pending(), "approve").ok();
        waiting.map(|retry| retry.join().unwrap())
    });
    results.iter().for_each(|result| assert_says(result, "sent to bo"));
    assert_eq!(fleet.mail.calls().len(), 1);
}

#[test]
fn a_2025_session_spans_replicas() {
    let fleet = Fleet::new(&format!("{LONG_LEASE}{ALLOW_SLOW}[gateway]\nhold = '10m'\ntrust_forms = ['bot']\n"));
    let [a, b] = fleet.replicas();
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": {} });
    let session = fleet.agent(&a).post(MCP, request("initialize", hello)).headers["mcp-session-id"].clone();
    let [a, b] = [&a, &b].map(|at| fleet.agent(at).with_header("mcp-session-id", &session));

    let mut stream = a.events("POST", MCP, Some(request("tools/call", send()).to_string()));
    let form = stream.find(|message| message["method"] == "elicitation/create").unwrap();
    let yes = json!({ "action": "accept", "content": { "approve": true, "note": "n".repeat(8000) } });
    b.post(MCP, json!({ "jsonrpc": "2.0", "id": form["id"], "result": yes })).ok();
    assert_says(stream.find(|message| message["id"] == 1).unwrap(), "sent to bo");

    std::thread::scope(|scope| {
        let slow = scope.spawn(|| a.post(MCP, request("tools/call", json!({ "name": "slow", "arguments": {} }))));
        fleet.mail.wait_for_calls(2);
        b.post(MCP, json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }))
            .ok();
        fleet.mail.wait_for_cancellations(1);
        assert_eq!(slow.join().unwrap().status, 202);
    });
}

#[test]
fn a_retry_reaches_a_call_that_waits_on_another_replicas_connection() {
    let allow = "[[rules]]\ntool = 'mail.confirm'\nverdict = 'allow'\n";
    let fleet = Fleet::before(McpServer::in_era(Era::Legacy), &format!("{LONG_LEASE}{allow}"));
    let [a, b] = fleet.replicas();
    let call = json!({ "name": "confirm", "arguments": {} });
    let round = modern(&fleet.agent(&a), call.clone());
    let key = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let answer = json!({ "action": "accept", "content": { "ok": true } });
    let result = modern(&fleet.agent(&b), retry(call, &round, json!({ key: answer })));
    assert_eq!((&result["structuredContent"], fleet.mail.calls().len()), (&answer, 1));
}
