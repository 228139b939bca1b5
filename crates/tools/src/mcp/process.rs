//! The life of a server that Sayso starts: its last words, its end, and stopping it.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_text::show;
use sayso_unix::child::{Group, Signal};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// How long a server has to end after its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const KEPT_LINES: usize = 5;

/// A server's process. Clones watch the same one.
#[derive(Clone, Default)]
pub(super) struct Process {
    /// Cancelled to close its input and end it.
    pub stop: CancellationToken,
    gone: CancellationToken,
    log: Arc<Mutex<ProcessLog>>,
}

#[derive(Default)]
struct ProcessLog {
    end: Option<String>,
    last_lines: VecDeque<String>,
}

impl Process {
    pub fn start(
        server: &str,
        command: &mut Command,
        stop: CancellationToken,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let (group, mut child) = Group::spawn(command)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };
        let process = Self { stop, ..Self::default() };
        let listening = tokio::spawn(process.clone().listen(server.into(), stderr));
        let watched = process.clone();
        tokio::spawn(async move {
            watched.outlive(group, child).await;
            let _ = timeout(GRACE, listening).await;
            watched.gone.cancel();
        });
        Ok((process, stdin, stdout))
    }

    async fn outlive(&self, group: Group, mut child: Child) {
        self.stop.run_until_cancelled(child.wait()).await;
        self.stop.cancel();
        match timeout(GRACE, child.wait()).await {
            Ok(Ok(status)) => self.blame(format!("it ended ({status})")),
            _ => {
                group.signal(Signal::TERM);
                let _ = timeout(GRACE, child.wait()).await;
            }
        }
        group.signal(Signal::KILL);
    }

    /// Drains standard error, so that the server never blocks on it.
    async fn listen(self, server: String, stderr: ChildStderr) {
        let mut stderr = BufReader::new(stderr);
        while let Some(line) = read_line(&mut stderr, 64 << 10).await {
            let line = show::line(&show::clip(String::from_utf8_lossy(&line).trim(), 200));
            tracing::debug!(server, "{line}");
            let lines = &mut self.log.lock().last_lines;
            lines.extend((!line.is_empty()).then_some(line));
            if lines.len() > KEPT_LINES {
                lines.pop_front();
            }
        }
    }

    /// Notes why it ended, unless that is known already.
    pub fn blame(&self, end: String) {
        self.log.lock().end.get_or_insert(end);
    }

    /// Stops it if it still runs, and waits until it has gone.
    pub async fn end(&self) {
        self.stop.cancel();
        self.gone.cancelled().await;
    }

    /// Ends it, and says what went wrong, with its last lines. `seen` is what Sayso noticed, if not just its end.
    pub async fn explain(&self, seen: Option<String>) -> String {
        self.end().await;
        let log = self.log.lock();
        let what = seen.or_else(|| log.end.clone()).unwrap_or_else(|| "it closed its output".into());
        match Vec::from(log.last_lines.clone()).join(" | ").as_str() {
            "" => what,
            said => format!("{what}, after saying: {said}"),
        }
    }
}

/// The next line with its line break, or its first `most` bytes. `None` is the end.
async fn read_line(reader: &mut (impl AsyncBufRead + Unpin), most: usize) -> Option<Vec<u8>> {
    // Lines that are already buffered never wait, and a flood of them must not starve other tasks.
    tokio::task::consume_budget().await;
    let mut line = Vec::new();
    matches!(reader.take(most as u64).read_until(b'\n', &mut line).await, Ok(1..)).then_some(line)
}
