//! Child processes: what they inherit, and how they are made to end with Sayso.

use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::{env, io};

pub use rustix::process::Signal;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, kill_process_group, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

pub const SHELL: &str = "/bin/sh";
/// The program that shows an address in the desktop's browser.
pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// The variables that children inherit. None of them is a secret.
pub const INHERITED: [&str; 11] =
    ["HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];

/// Waits on a pipe from Sayso. A line dismisses it. If the pipe just closes, as it does even after SIGKILL, it gives
/// the group a second to notice by itself, and then ends it.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _ || { sleep 1; kill -s TERM 0; sleep 2; kill -s KILL 0; }";

/// A command with a cleared environment and three pipes.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A [`command`] that has the system's shell run `script`.
pub fn shell(script: &str) -> Command {
    let mut shell = command(SHELL);
    shell.args(["-c", "--", script]);
    shell
}

/// As a shell reports it: 128 and the signal's number, if a signal ended the child.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// Starts this process over with one more variable. It returns only if that fails.
pub fn start_over_with(name: &str, value: &str) {
    if let Ok(program) = env::current_exe() {
        let _ = std::process::Command::new(program).args(env::args_os().skip(1)).env(name, value).exec();
    }
}

/// The program that this process runs. On Linux it is that one even after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { env::current_exe() }
}

/// Has the system end this process, with no core dump, if it takes more. Only Linux holds it to `memory`.
pub fn limit_self(memory: u64, processor_seconds: u64) {
    for (resource, most) in [(Resource::Data, memory), (Resource::Cpu, processor_seconds), (Resource::Core, 0)] {
        let most = Some(getrlimit(resource).current.map_or(most, |present| present.min(most)));
        let _ = setrlimit(resource, Rlimit { current: most, maximum: most });
    }
}

/// A child and all that it starts. They end soon after this is dropped, or Sayso dies.
pub struct Group {
    /// Leads the group. It is not waited for while this lives, so the group's id cannot pass to another process.
    watchdog: Child,
    id: Pid,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut watchdog = shell(WATCHDOG);
        watchdog.current_dir("/").stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = watchdog.process_group(0).spawn()?;
        let id = watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let group = Self { watchdog, id: id.ok_or_else(|| io::Error::other("the process has no id"))? };
        let child = command.process_group(group.id.as_raw_pid()).spawn().inspect_err(|_| group.signal(Signal::KILL))?;
        Ok((group, child))
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if everyone has gone already.
        let _ = kill_process_group(self.id, signal);
    }

    /// Lets whatever still runs in the group go on.
    pub async fn release(mut self) {
        if let Some(pipe) = &mut self.watchdog.stdin {
            let _ = pipe.write_all(b"\n").await;
        }
    }
}
