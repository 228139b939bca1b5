//! The MCP gateway, as outside agents meet it: over HTTP and through `sayso gate`, in both eras.

mod backlog;
mod bridge;
mod held;
mod passing;
mod restored;
mod waiting;
mod wire;

use sayso_testkit::{Client, McpServer, Process, Response, Sayso, Server, eventually};
use serde_json::{Value, json};

use crate::scene::{decide, id, sayso};

/// For tests in which no request should wait for a decision. Others hold for longer than a test may last.
const BRIEF: &str = "[gateway]\nhold = '20ms'\n";
const LONG: &str = "[gateway]\nhold = '10m'\n";
const ALLOW: &str = "[[rules]]\ntool = 'mail.*'\nverdict = 'allow'\n";

/// A served home with the recording server `mail`, whose read-only tools are trusted, an owner and an agent.
struct Gate {
    server: Server,
    sayso: Sayso,
    mail: McpServer,
    tokens: [String; 2],
}

impl Gate {
    fn new(settings: &str) -> Self {
        let mail = McpServer::start();
        Self::before(mail.stdio_toml("mail"), mail, settings)
    }

    fn before(table: String, mail: McpServer, settings: &str) -> Self {
        let sayso = sayso();
        sayso.config(&format!("[model]\nprovider = 'none'\n{table}trust_read_only = true\n{settings}"));
        let tokens = [sayso.token("ann", "owner"), sayso.token("bot", "agent")];
        Self { server: sayso.serve(), sayso, mail, tokens }
    }

    /// Kills the server, and starts another.
    fn restart(self) -> Self {
        self.server.kill();
        Self { server: self.sayso.serve(), ..self }
    }

    fn owner(&self) -> Client {
        self.server.client(&self.tokens[0])
    }

    /// A modern client of `/mcp/mail` with no capabilities.
    fn agent(&self) -> Agent {
        Agent { http: self.server.client(&self.tokens[1]), path: "/mcp/mail", capabilities: json!({}) }
    }

    /// The same with another agent's token.
    fn stranger(&self) -> Agent {
        Agent { http: self.server.client(&self.sayso.token("other", "agent")), ..self.agent() }
    }

    fn items(&self, path: &str) -> Vec<Value> {
        self.owner().get(path).ok()["items"].as_array().unwrap().clone()
    }

    /// Every approval there has been.
    fn cards(&self) -> Vec<Value> {
        self.items("/v1/approvals")
    }

    /// Waits until an approval is pending, and gives the oldest.
    #[track_caller]
    fn pending(&self) -> Value {
        eventually("an approval is pending", || self.items("/v1/approvals?status=pending").first().cloned())
    }

    /// Decides the oldest pending approval, and gives its run.
    #[track_caller]
    fn decide(&self, decision: &str) -> Value {
        decide(&self.owner(), &self.pending(), decision).ok()
    }

    #[track_caller]
    fn decide_with(&self, mut body: Value) -> Value {
        let approval = self.pending();
        body["digest"] = approval["digest"].clone();
        self.owner().post(&format!("/v1/approvals/{}", id(&approval)), body).ok()
    }

    #[track_caller]
    fn run_becomes(&self, status: &str) -> Value {
        eventually(status, || self.items(&format!("/v1/runs?status={status}")).pop())
    }

    fn audit(&self, action: &str) -> Vec<Value> {
        self.items("/v1/audit?limit=500").into_iter().filter(|entry| entry["action"] == action).collect()
    }

    fn bridge(&self) -> Bridge {
        let mut command = self.sayso.command(&["gate", "mail"]);
        Bridge(Process::spawn(command.env("SAYSO_URL", &self.server.url).env("SAYSO_TOKEN", &self.tokens[1])))
    }
}

#[derive(Clone)]
struct Agent {
    http: Client,
    path: &'static str,
    capabilities: Value,
}

impl Agent {
    fn with(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    /// It can show links and forms.
    fn asking(self) -> Self {
        self.with(json!({ "elicitation": { "form": {}, "url": {} } }))
    }

    /// The client with the headers for this request, and the request.
    fn prepare(&self, method: &str, mut params: Value) -> (Client, Value) {
        let mut http = self.http.with_header("mcp-protocol-version", "2026-07-28").with_header("mcp-method", method);
        if let Some(name) = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()) {
            http = http.with_header("mcp-name", name);
        }
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        (http, request(1, method, params))
    }

    fn post(&self, method: &str, params: Value) -> Response {
        let (http, request) = self.prepare(method, params);
        http.post(self.path, request)
    }

    #[track_caller]
    fn ask(&self, method: &str, params: Value) -> Value {
        let answer = self.post(method, params).ok();
        answer.get("result").unwrap_or_else(|| panic!("there is no result in {answer:#}")).clone()
    }

    #[track_caller]
    fn error(&self, method: &str, params: Value) -> Value {
        let answer = self.post(method, params).body;
        answer.get("error").unwrap_or_else(|| panic!("there is no error in {answer:#}")).clone()
    }

    #[track_caller]
    fn call(&self, params: &Value) -> Value {
        self.ask("tools/call", params.clone())
    }
}

/// `sayso gate mail`
struct Bridge(Process);

impl Bridge {
    /// Opens a session of the legacy era.
    fn initialised(mut self, capabilities: Value) -> Self {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {} });
        self.send(request(0, "initialize", params));
        assert_eq!(self.next()["result"]["protocolVersion"], "2025-11-25");
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    fn send(&mut self, message: Value) {
        self.0.send_line(&message.to_string());
    }

    #[track_caller]
    fn next(&mut self) -> Value {
        serde_json::from_str(&self.0.wait_for("\n")).unwrap()
    }

    /// The next message that is no notification.
    #[track_caller]
    fn next_with_id(&mut self) -> Value {
        std::iter::repeat_with(|| self.next()).find(|message| message.get("id").is_some()).unwrap()
    }

    fn answer(&mut self, request: &Value, result: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    }
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn tool(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

fn send(body: &str) -> Value {
    tool("send", json!({ "to": "bo@example.com", "body": body }))
}

/// `call` again, with the state of `round` and these responses.
fn retry(call: &Value, round: &Value, responses: Value) -> Value {
    let mut retry = call.clone();
    (retry["requestState"], retry["inputResponses"]) = (round["requestState"].clone(), responses);
    retry
}

/// What a client that approves its own calls would send.
fn yes() -> Value {
    json!({ "sayso": { "action": "accept", "content": { "approve": true } } })
}

#[track_caller]
fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("there is no text in {result:#}"))
}

/// Sayso's word on a call that has no result.
#[track_caller]
fn standing(result: &Value) -> &str {
    assert_eq!(result["isError"], true, "{result:#}");
    result["_meta"]["sayso/call"]["status"].as_str().unwrap_or_else(|| panic!("Sayso did not write {result:#}"))
}

const SENT: &str = "sent to bo@example.com";
