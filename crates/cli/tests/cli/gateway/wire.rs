//! What the endpoints refuse, and how they say so.

use sayso_testkit::{Client, McpServer, Response};
use serde_json::{Value, json};

use super::{Agent, BRIEF, Gate, LONG, SENT, request, send, standing, text, tool};
use crate::scene::{assert_has, decide, id};

fn refusal(response: Response) -> (u16, Value) {
    (response.status, response.body["error"]["code"].clone())
}

#[test]
fn a_request_needs_a_token_and_our_own_origin_and_host() {
    let gate = Gate::new(BRIEF);
    let status = |http| Agent { http, ..gate.agent() }.post("tools/call", send("A")).status;
    let http = gate.agent().http;
    assert_eq!(status(gate.server.anonymous()), 401);
    assert_eq!(status(gate.server.client("sayso_wrong")), 401);
    assert_eq!(status(http.with_header("origin", "http://elsewhere.example")), 403);
    assert_eq!(status(http.with_header("host", "elsewhere.example")), 403);
    assert!(gate.cards().is_empty());
    assert_eq!(status(http.with_header("origin", &gate.server.url).with_header("host", "localhost:1")), 200);

    let misspelt = Agent { path: "/mcp/mial", ..gate.agent() }.post("tools/list", json!({}));
    assert_eq!(misspelt.status, 404);
    assert_has(misspelt.body["detail"].as_str().unwrap(), "did you mean `mail`?");
}

#[test]
fn links_and_the_host_follow_the_public_url() {
    let gate = Gate::new(BRIEF);
    let settings = std::fs::read_to_string(gate.sayso.home().join("sayso.toml")).unwrap();
    gate.sayso.config(&format!("public_url = 'https://gate.example/'\n{settings}"));
    let gate = gate.restart();
    let agent = Agent { http: gate.agent().http.with_header("host", "gate.example"), ..gate.agent() };
    assert_has(text(&agent.call(&send("A"))), "https://gate.example/approvals/");
}

#[test]
fn headers_must_say_what_the_body_does() {
    let mail = McpServer::start();
    let schema =
        json!({ "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
    mail.define(json!({ "name": "deploy", "inputSchema": schema }));
    let gate = Gate::before(mail.http_toml("mail"), mail, BRIEF);
    let (http, call) = gate.agent().prepare("tools/call", tool("deploy", json!({ "region": "Köln" })));
    assert_eq!(refusal(http.post("/mcp/mail", call.clone())), (400, json!(-32020)));
    let http = http.with_header("mcp-param-region", "=?base64?S8O2bG4=?=");
    assert_eq!(refusal(http.with_header("mcp-name", "lookup").post("/mcp/mail", call.clone())), (400, json!(-32020)));
    assert!(gate.cards().is_empty());

    assert_eq!(standing(&http.post("/mcp/mail", call.clone()).ok()["result"]), "pending");
    gate.decide("approve");
    assert_eq!(http.post("/mcp/mail", call).ok()["result"]["structuredContent"]["region"], "Köln");
    assert_eq!(gate.mail.last_headers()["mcp-param-region"], "=?base64?S8O2bG4=?=");
}

#[test]
fn a_broken_message_gets_a_json_rpc_error() {
    let gate = Gate::new(BRIEF);
    let (agent, http) = (gate.agent(), gate.agent().http);
    assert_eq!(refusal(http.send("POST", "/mcp/mail", Some("{".into()))), (400, json!(-32700)));
    assert_eq!(refusal(agent.post("ping", json!({}))), (404, json!(-32601)));
    for (method, params) in [
        ("tools/call", json!({})),
        ("tools/call", tool("send", json!("text"))),
        ("tools/list", json!({ "cursor": "7" })),
        ("resources/read", json!({ "uri": 7 })),
    ] {
        assert_eq!(agent.error(method, params)["code"], -32602);
    }
    assert_eq!((http.get("/mcp/mail").status, http.send("DELETE", "/mcp/mail", None).status), (405, 405));
}

#[test]
fn a_legacy_session_keeps_its_version_and_outlives_a_restart() {
    let gate = Gate::new(BRIEF);
    let open = |version: &str| {
        let params = json!({ "protocolVersion": version, "capabilities": {} });
        gate.agent().http.post("/mcp/mail", request(0, "initialize", params))
    };
    assert_eq!(open("2031-01-01").body["result"]["protocolVersion"], "2025-11-25");
    let opened = open("2025-06-18");
    assert_eq!(opened.body["result"]["protocolVersion"], "2025-06-18");

    let gate = gate.restart();
    let within = |session: &str| {
        let http = gate.agent().http.with_header("mcp-session-id", session);
        let call = request(1, "tools/call", tool("channel_status", json!({})));
        http.with_header("mcp-protocol-version", "2025-06-18").post("/mcp/mail", call)
    };
    let result = within(&opened.headers["mcp-session-id"]).ok()["result"].clone();
    assert_eq!(result, json!({ "content": [{ "type": "text", "text": "connected" }] }));
    assert_eq!(within("unknown").status, 404);
}

#[test]
fn an_agents_host_header_has_no_say_in_a_link() {
    let gate = Gate::new(BRIEF);
    gate.server.kill();
    let mut server = gate.sayso.spawn(&["serve", "--listen", "0.0.0.0:0"]);
    server.wait_for_stderr("http://0.0.0.0:");
    let url = format!("http://127.0.0.1:{}", server.wait_for_stderr("\n").trim());
    let http = Client::new(&url).with_token(&gate.tokens[1]).with_header("host", "192.0.2.7:81");
    let result = Agent { http, path: "/mcp/mail", capabilities: json!({}) }.call(&send("A"));
    let link = result["_meta"]["sayso/call"]["url"].as_str().unwrap();
    assert!(link.starts_with(&format!("{url}/approvals/")), "{link}");
    assert_eq!(Client::new(link).get("").status, 200);
}

#[test]
fn a_request_that_is_held_ends_with_its_token() {
    let gate = Gate::new(LONG);
    // `ann` can still sign in without her token, so her name stays.
    gate.owner().post("/v1/people", json!({ "name": "ann", "role": "owner" })).ok();
    for (name, http) in [("bot", gate.agent().http), ("ann", gate.owner())] {
        let agent = Agent { http, ..gate.agent() };
        let waiting = std::thread::spawn(move || agent.call(&send("A")));
        let approval = gate.pending();
        gate.sayso.run(&["token", "revoke", name]).ok();
        assert_has(&gate.sayso.run(&["approve", id(&approval)]).stderr, "already cancelled");
        assert_eq!(standing(&waiting.join().unwrap()), "cancelled");
    }
    assert!(gate.mail.calls().is_empty());
}

#[test]
fn a_yes_that_has_not_been_collected_ends_with_whoever_gave_it() {
    let gate = Gate::new(BRIEF);
    let (agent, bo) = (gate.agent(), gate.server.client(&gate.sayso.token("bo", "approver")));
    for (body, approver) in [("A", &bo), ("B", &gate.owner())] {
        assert_eq!(standing(&agent.call(&send(body))), "pending");
        decide(approver, &gate.pending(), "approve").ok();
    }
    gate.sayso.run(&["token", "revoke", "bo"]).ok();
    assert_eq!(standing(&agent.call(&send("A"))), "pending");
    assert_eq!(text(&agent.call(&send("B"))), SENT);
    assert_eq!(gate.mail.calls_to("send"), [send("B")["arguments"].clone()]);
}

#[test]
fn a_subscription_tells_a_revoked_token_nothing_more() {
    let gate = Gate::new(BRIEF);
    gate.agent().ask("tools/list", json!({}));
    gate.mail.wait_for_listener();
    let wanted = json!({ "notifications": { "toolsListChanged": true } });
    let (http, request) = gate.agent().prepare("subscriptions/listen", wanted);
    let mut heard = http.events("POST", "/mcp/mail", Some(request.to_string()));
    assert_eq!(heard.next().unwrap()["method"], "notifications/subscriptions/acknowledged");

    gate.sayso.run(&["token", "revoke", "bot"]).ok();
    gate.mail.define(json!({ "name": "parrot", "inputSchema": { "type": "object" } }));
    let last = heard.next().unwrap();
    assert!(last["result"].is_object(), "{last}");
}
