//! A running command, whose output is collected as it comes.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::sync::watch;

use crate::background::{eventually, wait_until};

/// What a command printed, and how it ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output, after asserting exit code 0.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "the command failed\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The standard output as JSON, after asserting exit code 0.
    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.ok();
        let parsed = serde_json::from_str(&stdout);
        assert!(parsed.is_ok(), "the output is not JSON:\n{stdout}");
        parsed.unwrap_or_default()
    }
}

/// One output stream, and how far waits have read it.
struct Tap {
    seen: watch::Sender<(Vec<u8>, bool)>,
    read: usize,
}

impl Tap {
    fn new(pipe: Option<impl Read + Send + 'static>) -> Self {
        let mut pipe = pipe.expect("the stream is piped");
        let seen = watch::Sender::new((Vec::new(), false));
        let writer = seen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                writer.send_modify(|(bytes, _)| bytes.extend(&buffer[..count]));
            }
            writer.send_modify(|(_, ended)| *ended = true);
        });
        Self { seen, read: 0 }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.seen.borrow().0).into()
    }

    fn whole(&self) -> String {
        wait_until(&self.seen, |(_, ended)| *ended);
        self.text()
    }

    /// What is unread up to the end of `wanted`, or `None` if the stream ends without it.
    fn read_through(&mut self, wanted: &str) -> Option<String> {
        let (from, wanted) = (self.read, wanted.as_bytes().to_vec());
        let end = move |bytes: &[u8]| {
            bytes[from..].windows(wanted.len()).position(|window| window == wanted).map(|at| from + at + wanted.len())
        };
        let found = end.clone();
        wait_until(&self.seen, move |(bytes, ended)| *ended || found(bytes).is_some());
        let (bytes, _) = &*self.seen.borrow();
        self.read = end(bytes)?;
        Some(String::from_utf8_lossy(&bytes[from..self.read]).into())
    }
}

/// It is killed when dropped.
pub struct Process {
    child: Child,
    stdout: Tap,
    stderr: Tap,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the command starts");
        Self { stdout: Tap::new(child.stdout.take()), stderr: Tap::new(child.stderr.take()), child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Writes to standard input. A command that has ended without reading it is no fault.
    pub fn write(&mut self, text: &str) {
        let _ = self.child.stdin.as_mut().expect("standard input is open").write_all(text.as_bytes());
    }

    pub fn send_line(&mut self, line: &str) {
        self.write(&format!("{line}\n"));
    }

    /// Waits for `text` on standard output, and gives what came since the last wait, up to the end of `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        let found = self.stdout.read_through(text);
        self.require(found, text)
    }

    /// Like [`Self::wait_for`], on standard error.
    #[track_caller]
    pub fn wait_for_stderr(&mut self, text: &str) -> String {
        let found = self.stderr.read_through(text);
        self.require(found, text)
    }

    #[track_caller]
    fn require(&self, found: Option<String>, text: &str) -> String {
        assert!(found.is_some(), "{text:?} never came\nstdout:\n{}\nstderr:\n{}", self.stdout(), self.stderr());
        found.unwrap_or_default()
    }

    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Closes standard input, and waits for the end.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        self.child.stdin = None;
        let status = eventually("the command ends", || self.child.try_wait().expect("the child can be waited for"));
        Output { code: status.code(), stdout: self.stdout.whole(), stderr: self.stderr.whole() }
    }

    /// Sends SIGINT, as Ctrl-C does.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(self) -> Output {
        self.signal(Signal::TERM);
        self.finish()
    }

    /// Sends SIGSTOP.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(self) {
        drop(self);
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("the child can be signalled");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the standard error of process {}:\n{}", self.pid(), self.stderr());
        }
    }
}
