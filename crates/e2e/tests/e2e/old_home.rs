//! Makes a home for later versions to resume. With `SAYSO_BLESS=1` it is kept in `crates/cli/tests/homes`.
//!
//! The clock is set back by years, so that what should be due is due on whatever day the home is opened.

use std::fs;
use std::path::Path;
use std::process::Command;

use sayso_testkit::{Client, McpServer, Sayso, Server, eventually};
use serde_json::{Value, json};

const SETTINGS: &str = "timezone = \"UTC\"

[model]
provider = \"none\"

[approvals]
expire_after = \"never\"

[gateway]
hold = \"20ms\"
";

/// Each workflow with the steps before its last, which mails the workflow's name to someone.
const WORKFLOWS: [(&str, &str); 9] = [
    ("finished", ""),
    ("uncertain", ""),
    ("approval", "  - { id: first, set: kept }\n"),
    ("question", "  - { id: first, ask: Which day?, options: [Monday, Tuesday] }\n"),
    ("timer", "  - { id: first, wait: 1d }\n"),
    ("distant", "  - { id: first, wait: 36500d }\n"),
    ("scheduled", ""),
    ("granted", ""),
    ("chatted", ""),
];

#[test]
fn a_home_with_every_kind_of_waiting_is_made_with_no_path_of_this_machine_in_it() {
    let (mut sayso, mail) = (crate::outside::sayso(), McpServer::start());
    set_back(&mut sayso);
    sayso.config(SETTINGS);
    mail.add_lastingly("mail", &mut sayso);
    for (name, before) in WORKFLOWS {
        let last = format!("  - {{ id: send, tool: mail.send, args: {{ to: {name}@example.com, body: Hello }} }}\n");
        sayso.workflow(name, &format!("name: {name}\nsteps:\n{before}{last}"));
    }
    let tokens = [sayso.token("ann", "owner"), sayso.token("bot", "agent")];
    let call = fill(&sayso, &mail, &tokens);

    let server = serve(&sayso);
    let owner = server.client(&tokens[0]);
    let count = |status: &str| owner.get(&format!("/v1/runs?status={status}")).ok()["items"].as_array().unwrap().len();
    eventually("the interrupted call is found", || (count("uncertain") == 1).then_some(()));
    assert_eq!((count("succeeded"), count("waiting")), (1, 6));
    server.terminate().ok();

    let store = fs::read(sayso.home().join("sayso.db")).unwrap();
    let root = sayso.root().file_name().unwrap().to_str().unwrap();
    assert!(!String::from_utf8_lossy(&store).contains(root) && !sayso.home().join("sayso.db-wal").exists());
    if std::env::var_os("SAYSO_BLESS").is_some() {
        keep(&sayso, &store, &json!({ "owner": tokens[0], "agent": tokens[1], "call": call }));
    }
}

fn set_back(sayso: &mut Sayso) {
    let library = Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output().unwrap().stdout;
    sayso.env("LD_PRELOAD", String::from_utf8(library).unwrap().trim());
    sayso.env("FAKETIME", "-5y").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
}

/// Runs keep their workspace, so it is one that every machine has. No step touches it.
fn serve(sayso: &Sayso) -> Server {
    sayso.serve_with(&["--workspace", "/tmp"])
}

/// Kills the server in the middle of a call, and gives the request of the agent whose call is held.
fn fill(sayso: &Sayso, mail: &McpServer, [owner, agent]: &[String; 2]) -> Value {
    let server = serve(sayso);
    let owner = server.client(owner);
    let start = |name: &str| owner.post("/v1/runs?wait=true", json!({ "workflow": name, "input": {} })).ok();
    approve(&owner, &start("finished"), "?wait=true");
    ["approval", "question", "timer", "distant"].into_iter().for_each(|name| drop(start(name)));
    owner.post("/v1/schedules", json!({ "workflow": "scheduled", "when": "every year on 1 March at 8" })).ok();
    let granted = r#"{"to": "granted@example.com"}"#;
    sayso
        .run(&["grant", "add", "mail.send", "--args", granted, "--free", "body", "--caller", "ann", "--for", "36500d"])
        .ok();
    for message in ["hello", "/run chatted"] {
        owner.post("/v1/chat", json!({ "message": message, "conversation": "old" })).ok();
    }

    let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "send")];
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params =
        json!({ "name": "send", "arguments": { "to": "gateway@example.com", "body": "Hello" }, "_meta": meta });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let agent = headers.iter().fold(server.client(agent), |client, (name, value)| client.with_header(name, value));
    assert!(agent.post("/mcp/mail", body.clone()).ok().to_string().contains("approval pending"));

    mail.hold("send");
    approve(&owner, &start("uncertain"), "");
    mail.wait_for_calls(2);
    server.kill();
    json!({ "headers": headers, "body": body })
}

fn approve(owner: &Client, run: &Value, query: &str) {
    let approval = &run["approvals"][0];
    let route = format!("/v1/approvals/{}{query}", approval["id"].as_str().unwrap());
    owner.post(&route, json!({ "decision": "approve", "digest": approval["digest"] })).ok();
}

/// Named by the version and by the store's format, which is in its header. One that is there is never replaced.
fn keep(sayso: &Sayso, store: &[u8], outside: &Value) {
    let format = u32::from_be_bytes(store[60..64].try_into().unwrap());
    let homes = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/homes");
    let kept = homes.join(format!("{}-format-{format}", env!("CARGO_PKG_VERSION")));
    if kept.exists() {
        return;
    }
    fs::create_dir_all(kept.join("workflows")).unwrap();
    for file in WORKFLOWS.map(|(name, _)| format!("workflows/{name}.yaml")) {
        fs::copy(sayso.home().join(&file), kept.join(&file)).unwrap();
    }
    fs::write(kept.join("sayso.db"), store).unwrap();
    fs::write(kept.join("sayso.toml"), SETTINGS).unwrap();
    fs::write(kept.join("outside.json"), format!("{outside:#}\n")).unwrap();
}
