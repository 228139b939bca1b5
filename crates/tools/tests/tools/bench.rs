//! A toolbox with a home and a workspace of its own, called from blocking tests.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use sayso_config::{Config, ServerConfig, Transport};
use sayso_machine::permit::{Call, Permit};
use sayso_testkit::{Era, McpServer};
use sayso_tools::{CallContext, Called, CancellationToken, Toolbox};
use sayso_workflow::schema::Schema;
use sayso_workflow::tool::Outcome;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

pub struct Bench {
    pub toolbox: Toolbox,
    pub runtime: Runtime,
    pub root: TempDir,
    pub workspace: PathBuf,
}

/// A call that is under way.
pub struct Pending<'a> {
    pub cancel: CancellationToken,
    pub task: JoinHandle<Called>,
    runtime: &'a Runtime,
}

impl Bench {
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        Self::laid_out(config, "home", "work")
    }

    /// With one MCP server, called `mail`.
    pub fn serving(server: ServerConfig) -> Self {
        Self::with(Config { servers: [("mail".into(), server)].into(), ..Config::default() })
    }

    pub fn laid_out(config: Config, home: &str, workspace: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let (home, workspace) = (root.path().join(home), root.path().join(workspace));
        [&home, &workspace].into_iter().try_for_each(fs::create_dir_all).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        sayso_tools::use_worker(env!("CARGO_BIN_EXE_sayso_worker").into());
        let toolbox = Toolbox::new(&config, &home, TimeZone::fixed(jiff::tz::offset(2)));
        runtime.block_on(toolbox.ready());
        Self { toolbox, runtime, root, workspace }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Puts a file of `tests/documents` in the workspace.
    pub fn document(&self, name: &str) -> Vec<u8> {
        let bytes = fs::read(format!("{}/tests/documents/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        self.write(name, &bytes);
        bytes
    }

    pub fn rehearse(&self, name: &str, args: &Value) -> Result<(), String> {
        self.runtime.block_on(self.toolbox.rehearse(name, args, &self.workspace))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.workspace.join(path)).ok()
    }

    #[track_caller]
    pub fn prepare(&self, name: &str, args: Value) -> Call {
        let catalog = self.toolbox.catalog();
        let tool = catalog.get(name).ok_or_else(|| catalog.explain_missing(name)).unwrap().clone();
        tool.check_args(&args).unwrap();
        Call { tool, args, continuation: None }
    }

    pub fn launch(&self, call: Call, timeout: Option<Duration>, cancel: CancellationToken) -> Pending<'_> {
        let cx = CallContext {
            workspace: self.workspace.clone(),
            timeout,
            cancel: cancel.clone(),
            relay: None,
            lease: None,
        };
        let toolbox = self.toolbox.clone();
        let task = self.runtime.spawn(async move { toolbox.call(Permit::for_tests(call), cx).await });
        Pending { cancel, task, runtime: &self.runtime }
    }

    pub fn make(&self, call: Call) -> Outcome {
        self.launch(call, None, CancellationToken::new()).end().outcome
    }

    #[track_caller]
    pub fn start(&self, name: &str, args: Value) -> Pending<'_> {
        self.launch(self.prepare(name, args), None, CancellationToken::new())
    }

    #[track_caller]
    pub fn call(&self, name: &str, args: Value) -> Outcome {
        self.make(self.prepare(name, args))
    }

    /// The output of a call that must succeed, and must fit the tool's output schema.
    #[track_caller]
    pub fn output(&self, name: &str, args: Value) -> Value {
        let call = self.prepare(name, args);
        let schema = call.tool.output_schema.clone().unwrap_or(true.into());
        match self.make(call) {
            Outcome::Done { output, .. } => {
                Schema::compile(&schema).unwrap().check(&output).unwrap();
                output
            }
            other => panic!("`{name}` ended with {other:?}"),
        }
    }

    /// The message of a call that must fail.
    #[track_caller]
    pub fn failure(&self, name: &str, args: Value) -> String {
        match self.call(name, args) {
            Outcome::Failed(message) => message,
            other => panic!("`{name}` ended with {other:?}"),
        }
    }

    pub fn late(&self, called: Called) -> Option<Value> {
        self.runtime.block_on(called.late.unwrap())
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.runtime.block_on(self.toolbox.shutdown());
    }
}

impl Pending<'_> {
    pub fn end(self) -> Called {
        self.runtime.block_on(self.task).unwrap()
    }

    pub fn cancelled(self) -> Called {
        self.cancel.cancel();
        self.end()
    }
}

/// Asserts the kind of an outcome, and a part of its message.
macro_rules! assert_outcome {
    ($outcome:expr, $kind:ident, $part:expr) => {
        match &$outcome {
            sayso_workflow::tool::Outcome::$kind(message) if message.contains($part) => {}
            other => panic!("expected {} with {:?}, got {other:?}", stringify!($kind), $part),
        }
    };
}
pub(crate) use assert_outcome;

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// A loopback port that is ours while the socket lives, and that refuses connections.
pub fn closed_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

pub fn reached_by(transport: Transport) -> ServerConfig {
    ServerConfig {
        transport,
        trust_read_only: false,
        read_only: vec![],
        idempotent: vec![],
        timeout: None,
        generation: 0,
    }
}

pub fn started_by(command: &str, args: &[&str], env: &[(&str, &str)]) -> ServerConfig {
    let args = args.iter().map(ToString::to_string).collect();
    reached_by(Transport::Stdio { command: command.into(), args, env: table(env), cwd: None })
}

pub fn stdio(server: &McpServer) -> ServerConfig {
    let (command, args) = server.command();
    started_by(&command, &[&args[0]], &[])
}

pub fn http(server: &McpServer) -> ServerConfig {
    reached_by(Transport::Http { url: server.url(), headers: BTreeMap::new() })
}

pub fn table(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

/// Runs `test` in one era, over stdio and over HTTP.
pub fn both_transports(era: Era, mut test: impl FnMut(&McpServer, &Bench)) {
    for reach in [stdio, http] {
        let server = McpServer::in_era(era);
        println!("{era:?}, {:?}", reach(&server).transport);
        test(&server, &Bench::serving(reach(&server)));
    }
}

/// Runs `test` in both eras, over both transports.
pub fn every_way(mut test: impl FnMut(&McpServer, &Bench)) {
    both_transports(Era::Modern, &mut test);
    both_transports(Era::Legacy, &mut test);
}
