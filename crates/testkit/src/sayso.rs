//! The real binary, in a home of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::client::Client;
use crate::process::{Output, Process};

/// Commands start in the home's `workspace/`, so that `chat` and `serve` work in the same folder. They inherit only
/// `PATH`, and can download no model.
pub struct Sayso {
    binary: PathBuf,
    root: TempDir,
    env: BTreeMap<String, String>,
    memory_cap: Option<u64>,
}

impl Sayso {
    /// `binary` is usually `env!("CARGO_BIN_EXE_sayso")`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = tempfile::Builder::new().prefix("sayso").tempdir().expect("a temporary folder can be made");
        let sayso = Self { binary: binary.into(), root, env: BTreeMap::new(), memory_cap: None };
        fs::create_dir_all(sayso.workspace()).expect("the workspace can be made");
        sayso
    }

    /// The temporary folder that holds the home and the cache.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn workspace(&self) -> PathBuf {
        self.home().join("workspace")
    }

    /// Sets a variable for every later command.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Ends the address space of every later command at `bytes`, where the system allows that.
    pub fn cap_memory(&mut self, bytes: u64) -> &mut Self {
        self.memory_cap = Some(bytes);
        // Each thread and each of the allocator's arenas reserves some, so the cap must not depend on the cores.
        self.env("TOKIO_WORKER_THREADS", "2").env("MALLOC_ARENA_MAX", "2")
    }

    /// Replaces `sayso.toml`.
    pub fn config(&self, toml: &str) -> &Self {
        write(self.home().join("sayso.toml"), toml);
        self
    }

    /// Adds tables to the end of `sayso.toml`.
    pub fn add_config(&self, toml: &str) -> &Self {
        let before = fs::read_to_string(self.home().join("sayso.toml")).unwrap_or_default();
        self.config(&format!("{before}\n{toml}\n"))
    }

    /// Fills the home from `examples/NAME`, without what running the example has left there.
    pub fn example(&self, name: &str) -> &Self {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
        let parts = ["run", "sayso.toml", "servers", "workflows", "workspace"].map(|part| example.join(part));
        let copied = Command::new("cp").arg("-R").args(parts).arg(self.home()).status();
        assert!(copied.is_ok_and(|status| status.success()), "{} cannot be copied", example.display());
        self
    }

    /// Writes `workflows/NAME.yaml`, and gives its path.
    pub fn workflow(&self, name: &str, yaml: &str) -> PathBuf {
        write(self.home().join(format!("workflows/{name}.yaml")), yaml)
    }

    /// Writes a file in the workspace, and gives its path.
    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        write(self.workspace().join(path), content)
    }

    /// A file of the workspace, if it is there.
    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.workspace().join(path)).ok()
    }

    /// The command, to be changed before [`Process::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        if let Some(bytes) = self.memory_cap {
            command = Command::new("sh");
            command
                .args(["-c", &format!(r#"ulimit -v {} 2>/dev/null; exec "$0" "$@""#, bytes >> 10)])
                .arg(&self.binary);
        }
        command.args(args).current_dir(self.workspace()).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", self.root());
        command.env("SAYSO_HOME", self.home()).env("SAYSO_CACHE", self.root().join("cache")).env("SAYSO_OFFLINE", "1");
        command.envs(&self.env);
        command
    }

    /// Starts a command, to be talked to while it runs.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(&mut self.command(args))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.run_with_input(args, "")
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: &str) -> Output {
        let mut process = self.spawn(args);
        process.write(input);
        process.finish()
    }

    /// Pipes one turn a line into `sayso chat`, which must succeed, and gives what it printed.
    #[track_caller]
    pub fn chat(&self, turns: &[&str]) -> String {
        self.run_with_input(&["chat"], &format!("{}\n", turns.join("\n"))).ok()
    }

    #[track_caller]
    pub fn token(&self, name: &str, role: &str) -> String {
        self.run(&["token", "create", name, "--role", role]).ok().trim().into()
    }

    /// Starts `serve` on a free port, and waits until it says where. To restart, kill the server and call this again.
    #[track_caller]
    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    #[track_caller]
    pub fn serve_with(&self, options: &[&str]) -> Server {
        let mut process = self.spawn(&[&["serve", "--listen", "127.0.0.1:0"], options].concat());
        process.wait_for_stderr("http://127.0.0.1:");
        let port: String = process.wait_for_stderr("\n").chars().take_while(char::is_ascii_digit).collect();
        Server { url: format!("http://127.0.0.1:{port}"), process }
    }
}

/// A running `sayso serve`. It is killed when dropped.
pub struct Server {
    /// With no slash at the end.
    pub url: String,
    pub process: Process,
}

impl Server {
    pub fn client(&self, token: &str) -> Client {
        self.anonymous().with_token(token)
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&self.url)
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(self) {
        self.process.kill();
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(self) -> Output {
        self.process.terminate()
    }
}

fn write(path: PathBuf, content: &str) -> PathBuf {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(&path, content)).expect("the file can be written");
    path
}
