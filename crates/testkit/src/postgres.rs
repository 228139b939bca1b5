//! A real PostgreSQL server of a test's own.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::background::{eventually, listen};

/// The server refuses to run as root, so root starts it as this user.
const NOBODY: u32 = 65534;

/// It listens on loopback, asks for a password, sorts text as English does, and is ended when dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    server: Mutex<Option<Child>>,
    databases: AtomicU32,
}

impl Postgres {
    pub const PASSWORD: &str = "not-for-any-log";

    pub fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("postgres").tempdir().expect("a temporary folder can be made");
        give_away(folder.path());
        let postgres = Self { folder, port: listen().1.port(), server: Mutex::default(), databases: AtomicU32::new(0) };
        postgres.write("password", Self::PASSWORD.as_bytes());
        let options = "-D data -U sayso --pwfile=password -A scram-sha-256 -E UTF8 --no-sync --locale=C \
                       --locale-provider=icu --icu-locale=en";
        succeed(postgres.program("initdb").args(options.split_whitespace()));
        postgres.resume();
        postgres
    }

    /// The URL of a new, empty database.
    pub fn new_database(&self) -> String {
        let name = format!("store{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://sayso:{}@127.0.0.1:{}/{database}", Self::PASSWORD, self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// What `psql` prints for `statement`, with no headings.
    #[track_caller]
    pub fn sql(&self, url: &str, statement: &str) -> String {
        succeed(self.program("psql").args(["-XqAt", "-d", url, "-c", statement]))
    }

    /// Restarts the server, offering TLS with this certificate and key.
    pub fn use_tls(&self, certificate: &[u8], key: &[u8]) {
        self.write("data/server.crt", certificate);
        self.write("data/server.key", key);
        self.sql(&self.url("postgres"), "ALTER SYSTEM SET ssl = on");
        self.restart();
    }

    pub fn restart(&self) {
        self.stop();
        self.resume();
    }

    /// Ends every session and the server, as `pg_ctl stop` does.
    pub fn stop(&self) {
        self.end(Signal::INT);
    }

    /// Ends the server with no checkpoint, so that it has to recover.
    pub fn crash(&self) {
        self.end(Signal::QUIT);
    }

    /// Starts the server again on the same port, and waits until it takes connections.
    pub fn resume(&self) {
        let (log, port) = (self.folder.path().join("log"), self.port.to_string());
        let mut command = self.program("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port]);
        let started = command.stderr(File::create(&log).expect("the log can be made")).spawn();
        let mut server = self.server.lock();
        let server = server.insert(started.expect("PostgreSQL starts"));
        eventually("PostgreSQL takes connections", || {
            assert!(matches!(server.try_wait(), Ok(None)), "{}", fs::read_to_string(&log).unwrap_or_default());
            let ready = self.program("pg_isready").args(["-q", "-h", "127.0.0.1", "-p", &port]).status();
            ready.expect("`pg_isready` starts").success().then_some(())
        });
    }

    fn end(&self, signal: Signal) {
        if let Some(mut server) = self.server.lock().take() {
            let _ = kill_process(Pid::from_child(&server), signal);
            let _ = server.wait();
        }
    }

    fn write(&self, name: &str, content: &[u8]) {
        let path = self.folder.path().join(name);
        let written = fs::write(&path, content);
        written.and_then(|()| fs::set_permissions(&path, PermissionsExt::from_mode(0o600))).expect("it can be written");
        give_away(&path);
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(programs().join(name));
        command.current_dir(&self.folder).env_clear().stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

/// The folder with the server's programs: one on the path, or else Debian's newest.
fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = versions.map(|version| version.path().join("bin")).max();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let initdb = std::env::split_paths(&path).chain(debian).find_map(|it| it.join("initdb").canonicalize().ok());
    let found = initdb.and_then(|it| it.parent().map(Path::to_owned));
    found.expect("PostgreSQL is installed; `cargo xtask e2e` does that")
}

fn give_away(path: &Path) {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).expect("root can give a file away");
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().expect("PostgreSQL's programs start");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}
