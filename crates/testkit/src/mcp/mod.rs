//! An MCP server that records every call. Its JSON-RPC is written by hand, so it shares no code with Sayso's client.
//!
//! One server is reachable over HTTP and over stdio at once. Its tools are in `tools.json`.

mod http;
mod protocol;
mod stdio;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

use crate::background::{HttpServer, wait_until};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Era {
    /// 2026-07-28 only.
    #[default]
    Modern,
    /// 2025-11-25 only.
    Legacy,
}

/// What a legacy server on stdio does with `server/discover`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Probe {
    #[default]
    Refuse,
    Ignore,
    Die,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct McpOptions {
    pub era: Era,
    pub probe: Probe,
    /// Tools to a page; `None` is all on one. With 0 the pages never end.
    pub page_size: Option<usize>,
}

/// One `tools/call`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub args: Value,
    /// The `inputResponses`, if the call continues one that asked for input.
    pub responses: Option<Value>,
}

/// A process that was started from [`McpServer::command`].
#[derive(Clone, Debug)]
pub struct Child {
    pub pid: u32,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub alive: bool,
}

#[derive(Default)]
struct State {
    tools: Vec<Value>,
    calls: Vec<Call>,
    answers: Vec<Value>,
    held: BTreeSet<String>,
    cancellations: usize,
    listeners: usize,
    children: Vec<Child>,
    headers: BTreeMap<String, String>,
    down: bool,
    /// Cancelled to end every connection and session there is.
    connections: CancellationToken,
}

struct Shared {
    options: McpOptions,
    state: watch::Sender<State>,
    tools_changed: broadcast::Sender<()>,
    log: NamedTempFile,
}

pub struct McpServer {
    shared: Arc<Shared>,
    http: HttpServer,
    bridge_address: SocketAddr,
    _bridges: tokio_util::sync::DropGuard,
}

impl McpServer {
    /// A modern server.
    pub fn start() -> Self {
        Self::with(McpOptions::default())
    }

    pub fn in_era(era: Era) -> Self {
        Self::with(McpOptions { era, ..McpOptions::default() })
    }

    pub fn with(options: McpOptions) -> Self {
        let tools = serde_json::from_str(include_str!("tools.json")).expect("tools.json is a list");
        let shared = Arc::new(Shared {
            options,
            state: watch::Sender::new(State { tools, ..State::default() }),
            tools_changed: broadcast::Sender::new(16),
            log: NamedTempFile::new().expect("a temporary file can be made"),
        });
        let stop = CancellationToken::new();
        let bridge_address = stdio::start(shared.clone(), stop.clone());
        Self {
            http: HttpServer::start(http::router(shared.clone())),
            shared,
            bridge_address,
            _bridges: stop.drop_guard(),
        }
    }

    pub fn url(&self) -> String {
        self.http.url("/mcp")
    }

    /// A program and its arguments, which serve over stdio. Add `--stubborn` for one that outstays its input.
    pub fn command(&self) -> (String, Vec<String>) {
        (env!("MCP_BRIDGE").into(), vec![self.bridge_address.to_string()])
    }

    /// The `[servers.NAME]` table that reaches this server over HTTP. More keys may follow it.
    pub fn http_toml(&self, name: &str) -> String {
        format!("[servers.{name}]\nurl = {}\n", json!(self.url()))
    }

    /// The `[servers.NAME]` table that reaches this server over stdio. More keys may follow it.
    pub fn stdio_toml(&self, name: &str) -> String {
        let (program, args) = self.command();
        format!("[servers.{name}]\ncommand = {}\nargs = {}\n", json!(program), json!(args))
    }

    /// Adds this server to a home with a table that is the same in every test, so approvals that it kept still hold.
    pub fn add_lastingly(&self, name: &str, to: &mut crate::Sayso) {
        let (program, args) = self.command();
        to.env("MCP_PROGRAM", &program).env("MCP_ADDRESS", &args.join(" ")).add_config(&format!(
            "[servers.{name}]\ncommand = 'sh'\nargs = ['-c', 'exec \"$PROGRAM\" \"$ADDRESS\"']\n\
             env = {{ PROGRAM = '${{MCP_PROGRAM}}', ADDRESS = '${{MCP_ADDRESS}}' }}\n"
        ));
    }

    /// The file to which each call's `params` are appended, as a line of JSON, before it is answered.
    pub fn log_path(&self) -> &Path {
        self.shared.log.path()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.state.borrow().calls.clone()
    }

    /// The arguments of each call to `tool`.
    pub fn calls_to(&self, tool: &str) -> Vec<Value> {
        self.calls().into_iter().filter(|call| call.tool == tool).map(|call| call.args).collect()
    }

    /// Waits until `count` calls have arrived, and gives them all.
    #[track_caller]
    pub fn wait_for_calls(&self, count: usize) -> Vec<Call> {
        self.wait(&format!("{count} calls"), move |state| state.calls.len() >= count);
        self.calls()
    }

    /// Waits until the client has cancelled `count` calls, by notice or by hanging up.
    #[track_caller]
    pub fn wait_for_cancellations(&self, count: usize) {
        self.wait(&format!("{count} cancellations"), move |state| state.cancellations >= count);
    }

    /// Waits until the client has answered `count` requests for input, in either era, and gives the answers.
    #[track_caller]
    pub fn wait_for_answers(&self, count: usize) -> Vec<Value> {
        self.wait(&format!("{count} answers"), move |state| state.answers.len() >= count);
        self.shared.state.borrow().answers.clone()
    }

    /// Waits until a client would hear of a change to the tools.
    #[track_caller]
    pub fn wait_for_listener(&self) {
        self.wait("a listener", |state| state.listeners > 0);
    }

    /// Calls to `tool` are recorded, but not answered until [`Self::release`]. They are answered then even if
    /// they were cancelled.
    pub fn hold(&self, tool: &str) {
        self.shared.state.send_modify(|state| state.held.extend([tool.into()]));
    }

    pub fn release(&self) {
        self.shared.state.send_modify(|state| state.held.clear());
    }

    /// Adds a tool, or replaces the one of that name, and tells the clients. A new tool answers with its arguments.
    pub fn define(&self, tool: Value) {
        self.shared.state.send_modify(|state| {
            state.tools.retain(|known| known["name"] != tool["name"]);
            state.tools.push(tool);
        });
        let _ = self.shared.tools_changed.send(());
    }

    /// The processes that have served over stdio, oldest first.
    pub fn children(&self) -> Vec<Child> {
        self.shared.state.borrow().children.clone()
    }

    /// The headers of the last HTTP POST, by lowercase name.
    pub fn last_headers(&self) -> BTreeMap<String, String> {
        self.shared.state.borrow().headers.clone()
    }

    /// Ends every child and forgets every session, as a restart would.
    pub fn disconnect(&self) {
        self.shared.state.send_modify(|state| std::mem::take(&mut state.connections).cancel());
    }

    /// While the server is down, children complain and end, and HTTP answers 503.
    pub fn set_down(&self, down: bool) {
        self.shared.state.send_modify(|state| state.down = down);
        if down {
            self.disconnect();
        }
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&State) -> bool + Send + 'static) {
        assert!(
            wait_until(&self.shared.state, holds),
            "the MCP server never saw {what}; its calls: {:?}",
            self.calls()
        );
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        self.set_down(true);
    }
}
