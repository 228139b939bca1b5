//! What a server offers and answers reaches the client whole, whatever the era and the transport of each.

use sayso_testkit::{Era, McpServer};
use serde_json::{Value, json};

use super::{ALLOW, Agent, BRIEF, Gate, SENT, request, retry, send, standing, text, tool, yes};
use crate::scene::assert_has;

/// Runs `test` before a server of each era, over each transport. `prepare` is given the server first.
fn before_every_server(settings: &str, prepare: impl Fn(&McpServer), test: impl Fn(&Gate)) {
    for era in [Era::Modern, Era::Legacy] {
        for table in [McpServer::stdio_toml, McpServer::http_toml] {
            let mail = McpServer::in_era(era);
            prepare(&mail);
            eprintln!("before a {era:?} server at {}", table(&mail, "mail"));
            test(&Gate::before(table(&mail, "mail"), mail, settings));
        }
    }
}

pub fn parrot() -> Value {
    json!({
        "name": "parrot",
        "title": "Parrot",
        "inputSchema": { "type": "object", "x-own": 1 },
        "annotations": { "readOnlyHint": true, "ownHint": "kept" },
        "execution": { "taskSupport": "forbidden" },
        "_meta": { "example.com/id": u64::MAX },
    })
}

#[test]
fn definitions_and_results_pass_whole() {
    let result = json!({
        "content": [
            { "type": "text", "text": "${{ 1 }}", "annotations": { "priority": 0.7 }, "own": true },
            { "type": "image", "data": "AAAA", "mimeType": "image/png" },
            { "type": "audio", "data": "AAAA", "mimeType": "audio/wav" },
            { "type": "resource_link", "uri": "file:///a", "name": "a" },
            { "type": "resource", "resource": { "uri": "file:///a", "blob": "AAAA" } },
            { "type": "hologram" },
        ],
        "structuredContent": { "ids": [9_007_199_254_740_993_u64, u64::MAX, i64::MIN], "none": null },
        "_meta": { "example.com/cost": 0.1 },
        "own": "kept",
        "resultType": "complete",
    });
    let mut failure = result.clone();
    failure["isError"] = true.into();
    let ask = "[[rules]]\ntool = 'mail.parrot'\nwhen = 'has(args.held)'\nverdict = 'ask'\n";
    before_every_server(
        &format!("{BRIEF}{ask}"),
        |mail| mail.define(parrot()),
        |gate| {
            let (agent, tools) = (gate.agent(), gate.agent().ask("tools/list", json!({}))["tools"].clone());
            let [first, .., last, ours] = &tools.as_array().unwrap()[..] else { panic!("too few tools in {tools}") };
            assert_eq!((&first["name"], last, &ours["name"]), (&json!("send"), &parrot(), &json!("sayso_status")));
            for result in [&result, &failure] {
                assert_eq!(&agent.call(&tool("parrot", json!({ "result": result }))), result);
                let held = tool("parrot", json!({ "result": result, "held": true }));
                assert_eq!(standing(&agent.call(&held)), "pending");
                gate.decide("approve");
                assert_eq!(&agent.call(&held), result);
            }
            assert!(!format!("{:?}", (gate.mail.last_headers(), gate.mail.children())).contains(&gate.tokens[1]));
            assert!(!std::fs::read_to_string(gate.mail.log_path()).unwrap().contains(&gate.tokens[1]));
        },
    );
}

#[test]
fn a_servers_own_error_passes() {
    let gate = Gate::new(ALLOW);
    let error = gate.agent().error("tools/call", tool("misbehave", json!({ "how": "error" })));
    assert_eq!(error, json!({ "code": -32603, "message": "an internal error" }));
    assert_eq!(gate.run_becomes("failed")["steps"][0]["error"], "an internal error");
}

#[test]
fn a_servers_request_for_input_nests_inside_one_approval() {
    before_every_server(
        BRIEF,
        |_| {},
        |gate| {
            let (agent, call) = (gate.agent().asking(), tool("confirm", json!({})));
            let ours = agent.call(&call);
            gate.decide("approve");
            let theirs = agent.call(&retry(&call, &ours, yes()));
            let (key, asked) = theirs["inputRequests"].as_object().unwrap().iter().next().unwrap();
            assert_eq!(asked["params"]["message"], "Go ahead?");
            let replayed = agent.call(&retry(&call, &ours, yes()));
            assert_eq!((&replayed["inputRequests"], gate.mail.calls().len()), (&theirs["inputRequests"], 1));

            let answer = |ok: bool| json!({ "action": "accept", "content": { "ok": ok } });
            for ok in [true, false] {
                let result = agent.call(&retry(&call, &theirs, json!({ key: answer(ok) })));
                assert_eq!(result["structuredContent"], answer(true));
            }
            assert_eq!((gate.cards().len(), gate.mail.wait_for_answers(1).len()), (1, 1));
        },
    );
}

#[test]
fn a_lookup_may_ask_for_input_too() {
    before_every_server(
        "read_only = ['confirm']",
        |_| {},
        |gate| {
            let (agent, call) = (gate.agent().asking(), tool("confirm", json!({})));
            let round = agent.call(&call);
            let key = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
            let result = agent.call(&retry(&call, &round, json!({ key: { "action": "decline" } })));
            assert_eq!(result["structuredContent"], json!({ "action": "decline" }));
            assert!(gate.items("/v1/runs").is_empty());
        },
    );
}

#[test]
fn a_client_is_not_asked_in_a_way_that_it_did_not_declare() {
    let settings = "read_only = ['confirm']\n[[rules]]\ntool = '*'\nwhen = 'has(args.held)'\nverdict = 'ask'";
    before_every_server(
        &format!("{settings}\n{BRIEF}"),
        |_| {},
        |gate| {
            let (plain, held) = (tool("confirm", json!({})), tool("confirm", json!({ "held": true })));
            let forms_only = gate.agent().with(json!({ "elicitation": {} }));
            assert_eq!(standing(&gate.agent().call(&held)), "pending");
            gate.decide("approve");
            for result in [
                gate.agent().call(&held),
                gate.agent().call(&plain),
                gate.agent().http.post("/mcp/mail", request(1, "tools/call", plain)).ok()["result"].take(),
                forms_only.call(&tool("confirm", json!({ "url": "https://example.com/agree" }))),
            ] {
                assert_eq!(result["structuredContent"], json!({ "action": "cancel" }), "{result:#}");
                assert_has(result["content"][1]["text"].as_str().unwrap(), "this client cannot give");
            }
            assert_eq!(gate.items("/v1/runs")[0]["status"], "succeeded");
        },
    );
}

#[test]
fn one_endpoint_serves_every_server_that_is_up() {
    let (chat, gone) = (McpServer::in_era(Era::Legacy), McpServer::start());
    gone.set_down(true);
    let gate = Gate::new(&format!("{}{}{BRIEF}", chat.http_toml("chat"), gone.stdio_toml("gone")));
    let agent = Agent { path: "/mcp", ..gate.agent() };
    let listed = |method: &str, list: &str, key: &str| -> Vec<String> {
        agent.ask(method, json!({}))[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it[key].as_str().unwrap().into())
            .collect()
    };
    let tools = listed("tools/list", "tools", "name");
    assert_eq!(tools.iter().filter(|name| name.ends_with("send")).collect::<Vec<_>>(), ["chat__send", "mail__send"]);
    assert_eq!(tools.iter().filter(|name| !name.contains("__")).collect::<Vec<_>>(), ["sayso_status"]);

    let call = tool("mail__send", send("A")["arguments"].clone());
    assert_eq!((standing(&agent.call(&call)), standing(&gate.agent().call(&send("A")))), ("pending", "pending"));
    gate.decide("approve");
    assert_eq!((text(&agent.call(&call)), gate.cards().len(), chat.calls().len()), (SENT, 1, 0));
    for name in ["send", "mail__sned", "files__read", "shell__run", "mail__resources/read"] {
        assert_eq!(agent.error("tools/call", tool(name, json!({})))["code"], -32602, "{name}");
    }

    assert_eq!(listed("prompts/list", "prompts", "name"), ["chat__greet", "mail__greet"]);
    let prompt = agent.ask("prompts/get", json!({ "name": "chat__greet", "arguments": { "who": "Bo" } }));
    assert_eq!(prompt["messages"][0]["content"]["text"], "Greet \"Bo\"");
    let uris = listed("resources/list", "resources", "uri");
    assert_eq!(uris.len(), 2);
    for uri in uris.iter().flat_map(|uri| [uri.clone(), format!("{uri}/first")]) {
        let read = agent.ask("resources/read", json!({ "uri": uri }));
        assert_eq!((&read["contents"][0]["uri"], &read["cacheScope"]), (&json!(uri), &json!("private")));
    }
    assert_eq!(agent.error("resources/read", json!({ "uri": "file:///nowhere" }))["code"], -32602);
    let down = Agent { path: "/mcp/gone", ..gate.agent() }.error("tools/list", json!({}));
    assert_has(down["message"].as_str().unwrap(), "the server `gone` is down");
}

#[test]
fn reading_a_resource_can_be_ruled_on() {
    let rule = |end: &str, verdict: &str| {
        format!(
            "[[rules]]\ntool = 'mail.resources/read'\nwhen = 'args.uri.endsWith(\"{end}\")'\nverdict = '{verdict}'\n"
        )
    };
    let gate = Gate::new(&format!("{BRIEF}{}{}", rule("secret", "deny"), rule("diary", "ask")));
    let agent = gate.agent();
    let part = |part: &str| json!({ "uri": format!("file://{}/{part}", gate.mail.log_path().display()) });
    assert_eq!(agent.ask("resources/read", part("menu"))["contents"][0]["text"], "a line");
    assert_has(&agent.error("resources/read", part("secret")).to_string(), "the rules deny");
    assert_eq!(agent.error("resources/read", part("diary"))["data"]["status"], "pending");
    assert_eq!((&gate.pending()["tool"], &gate.pending()["args"]), (&json!("mail.resources/read"), &part("diary")));
    gate.decide("approve");
    assert_eq!(agent.ask("resources/read", part("diary"))["contents"][0]["text"], "a line");
    assert!(!gate.owner().get("/v1/tools").ok().to_string().contains("resources/read"));
}

#[test]
fn a_lookup_outlasts_a_forgotten_session_and_is_not_repeated_for_an_error() {
    let mail = McpServer::in_era(Era::Legacy);
    let gate = Gate::before(mail.http_toml("mail"), mail, "read_only = ['fail']");
    for _ in 0..2 {
        assert_eq!(text(&gate.agent().call(&tool("channel_status", json!({})))), "connected");
        assert_eq!(text(&gate.agent().call(&tool("fail", json!({})))), "it failed on purpose");
        gate.mail.disconnect();
    }
    assert_eq!(gate.mail.calls().len(), 4);
}

#[test]
fn a_legacy_client_is_spared_structured_output_that_its_era_forbids() {
    let (mail, mut listing) = (McpServer::start(), parrot());
    listing["outputSchema"] = json!({ "type": "array" });
    mail.define(listing);
    let gate = Gate::before(mail.stdio_toml("mail"), mail, "");
    let legacy =
        |method, params| gate.agent().http.post("/mcp/mail", request(1, method, params)).ok()["result"].clone();
    assert!(legacy("tools/list", json!({}))["tools"].as_array().unwrap().contains(&parrot()));
    let call = tool("parrot", json!({ "result": { "content": [], "structuredContent": [1] } }));
    assert_eq!(gate.agent().call(&call)["structuredContent"], json!([1]));
    assert_eq!(legacy("tools/call", call), json!({ "content": [] }));
}

#[test]
fn the_endpoints_of_several_servers_share_no_tool_name() {
    let chat = McpServer::start();
    let gate = Gate::new(&format!("{BRIEF}{}", chat.http_toml("chat")));
    let last = |path| {
        Agent { path, ..gate.agent() }.ask("tools/list", json!({}))["tools"].as_array().unwrap().last().unwrap()["name"]
            .clone()
    };
    assert_eq!(
        ["/mcp/mail", "/mcp/chat", "/mcp"].map(last),
        ["sayso_status_mail", "sayso_status_chat", "sayso_status"]
    );
    let pending = gate.agent().call(&send("A"));
    assert_has(text(&pending), "call sayso_status_mail with");
    gate.decide("approve");
    for name in ["sayso_status_mail", "sayso_status"] {
        assert_eq!(text(&gate.agent().call(&tool(name, json!({ "id": pending["_meta"]["sayso/call"]["id"] })))), SENT);
    }
}

#[test]
fn a_server_that_is_still_starting_holds_up_no_handshake() {
    let gate = Gate::new("[servers.slow]\ncommand = 'sleep'\nargs = ['600']\n");
    let handshake = |path| gate.agent().http.post(path, request(1, "initialize", json!({}))).ok()["result"].take();
    // Had it waited until that server was given up, it would have offered only what the other has.
    assert!(handshake("/mcp")["capabilities"]["completions"].is_object());
    let tools = Agent { path: "/mcp", ..gate.agent() }.ask("tools/list", json!({}));
    assert_has(&tools.to_string(), "mail__send");
}
