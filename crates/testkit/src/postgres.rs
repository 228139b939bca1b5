//! A real PostgreSQL server of a test's own, with a standby or PgBouncer if the test wants one.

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
use crate::network::Host;
use crate::process::Process;

/// The server refuses to run as root, so root starts it as this user.
const NOBODY: u32 = 65534;

/// It listens on loopback, asks for a password, sorts text as English does, and is ended when dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    server: Mutex<Option<Child>>,
    databases: AtomicU32,
    /// For a server on a [`Host`].
    entrance: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replication {
    /// Neither server acknowledges a commit that the other lacks, even once it is the only one left.
    Synchronous,
    Asynchronous,
}

/// PgBouncer. It is ended when dropped.
pub struct Pooler {
    pub port: u16,
    _process: Process,
}

impl Postgres {
    pub const PASSWORD: &str = "not-for-any-log";

    pub fn start() -> Self {
        Self::without_data(None).initialised()
    }

    /// It listens on each of the host's links. [`Self::sql`] runs on the host too, so [`Self::url`] is for that alone.
    pub fn start_on(host: &Host) -> Self {
        Self::without_data(Some(host.entrance())).initialised()
    }

    fn without_data(entrance: Option<String>) -> Self {
        let folder = tempfile::Builder::new().prefix("postgres").tempdir().expect("a temporary folder can be made");
        give_away(folder.path());
        Self { folder, port: listen().1.port(), server: Mutex::default(), databases: AtomicU32::new(0), entrance }
    }

    fn initialised(self) -> Self {
        self.write("password", Self::PASSWORD.as_bytes());
        let options = "-D data -U sayso --pwfile=password -A scram-sha-256 -E UTF8 --no-sync --locale=C \
                       --locale-provider=icu --icu-locale=en";
        succeed(self.program("initdb").args(options.split_whitespace()));
        self.append("data/pg_hba.conf", "host all all samenet scram-sha-256");
        self.resume();
        self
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

    /// A second server on the same host, which follows this one.
    pub fn standby(&self, replication: Replication) -> Self {
        if replication == Replication::Synchronous {
            // The standby copies this setting.
            self.append("data/postgresql.conf", "synchronous_standby_names = 'standby'");
            self.restart();
        }
        let standby = Self::without_data(self.entrance.clone());
        standby.follow(self);
        standby
    }

    /// Throws this server's data away, and starts it as the standby of `primary`.
    pub fn follow(&self, primary: &Self) {
        self.crash();
        let _ = fs::remove_dir_all(self.folder.path().join("data"));
        let source = primary.url("postgres");
        let options = ["-D", "data", "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "-d", &source];
        succeed(self.program("pg_basebackup").args(options));
        let settings =
            format!("primary_conninfo = '{source}?application_name=standby'\nwal_retrieve_retry_interval = 100");
        self.append("data/postgresql.conf", &settings);
        self.write("data/standby.signal", b"");
        self.resume();
        primary.wait_for_standby();
    }

    /// Waits until the standby has all that was committed before now.
    pub fn wait_for_standby(&self) {
        let url = self.url("postgres");
        let now = self.sql(&url, "SELECT pg_current_wal_flush_lsn()");
        let has_it = format!("SELECT flush_lsn >= '{now}' FROM pg_stat_replication WHERE state = 'streaming'");
        eventually("the standby has caught up", || (self.sql(&url, &has_it) == "t").then_some(()));
    }

    /// Makes this standby a primary.
    pub fn promote(&self) {
        assert_eq!(self.sql(&self.url("postgres"), "SELECT pg_promote()"), "t");
    }

    /// Starts PgBouncer in front of every database, with this `pool_mode`.
    pub fn pooler(&self, mode: &str) -> Pooler {
        let port = listen().1.port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = {mode}\n\
             default_pool_size = 50\n",
            self.port
        );
        self.write("pgbouncer.ini", settings.as_bytes());
        self.write("users", format!("\"sayso\" \"{}\"\n", Self::PASSWORD).as_bytes());
        let mut process =
            Process::spawn(self.command(&installed("pgbouncer", "/usr/sbin".into())).arg("pgbouncer.ini"));
        process.wait_for_stderr("process up");
        Pooler { port, _process: process }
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
        let addresses = if self.entrance.is_some() { "0.0.0.0" } else { "127.0.0.1" };
        command.args(["-D", "data", "-h", addresses, "-k", "", "-p", &port]);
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

    fn append(&self, name: &str, lines: &str) {
        let before = fs::read_to_string(self.folder.path().join(name)).expect("it can be read");
        self.write(name, format!("{before}{lines}\n").as_bytes());
    }

    fn program(&self, name: &str) -> Command {
        self.command(&programs().join(name))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if let Some(entrance) = &self.entrance {
            let user = [format!("--setuid={NOBODY}"), format!("--setgid={NOBODY}")];
            command = Command::new(installed("nsenter", "/usr/bin".into()));
            command.arg(entrance).args(user.iter().filter(|_| geteuid().is_root())).arg(program);
        } else if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.folder).env_clear().stdin(Stdio::null());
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
    installed("initdb", debian.unwrap_or_default()).with_file_name("")
}

/// The program on the path, or else in `folder`.
fn installed(name: &str, folder: PathBuf) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).chain([folder]).find_map(|it| it.join(name).canonicalize().ok());
    found.unwrap_or_else(|| panic!("`{name}` is not installed; `cargo xtask e2e` does that"))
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
