//! `shell.run`.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use sayso_text::show;
use sayso_unix::child::{self, Group, Signal};
use sayso_unix::confine::{self, Confinement};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::files::Workspace;
use super::{Answer, Fault, parse};
use crate::call::Limit;

/// Of each stream, this many bytes are kept from the start, and as many from the end.
const KEPT: usize = 128 << 10;
/// How long the pipes are read after the shell has ended. Only a child in the background keeps them open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Run {
    command: String,
    #[serde(default)]
    stdin: String,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

pub(super) async fn run(args: Value, workspace: &Path, home: &Path, is_confined: bool, limit: &Limit) -> Answer {
    let args: Run = parse(args)?;
    let workspace = Workspace::open(workspace, home).map_err(Fault::NotSent)?;
    let mut command = child::shell(&args.command);
    command.envs(&args.env).current_dir(workspace.root());
    let not_started = |error| Fault::NotSent(format!("the shell did not start: {error}"));
    let scratch = (is_confined && confine::is_possible()).then(tempfile::tempdir).transpose().map_err(not_started)?;
    let spawned = match &scratch {
        Some(scratch) => scratch.path().canonicalize().and_then(|scratch| {
            let confinement = Confinement { writable: &[workspace.root(), &scratch], hidden: workspace.home() };
            confinement.spawn(command.env("TMPDIR", &scratch))
        }),
        None => Group::spawn(&mut command),
    };
    let (group, mut shell) = spawned.map_err(not_started)?;

    let (mut stdout, mut stderr) = (Capture::new(shell.stdout.take()), Capture::new(shell.stderr.take()));
    let stdin = shell.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A command need not read its input.
            let _ = stdin.write_all(args.stdin.as_bytes()).await;
        }
    };
    let ended = limit.bound(async {
        tokio::select! {
            status = shell.wait() => status,
            _ = async { tokio::join!(feed, stdout.fill(), stderr.fill()) } => shell.wait().await,
        }
    });
    let ended = ended.await;
    match ended {
        Ok(_) => group.release().await,
        Err(_) => group.signal(Signal::KILL),
    }
    let _ = timeout(DRAIN_TIMEOUT, async { tokio::join!(stdout.fill(), stderr.fill()) }).await;
    let (stdout, stderr) = (stdout.finish(), stderr.finish());

    let status = ended.map_err(|stop| {
        let said = show::clip(format!("{stdout}{stderr}").trim(), 1000);
        let said = if said.is_empty() { said } else { format!("; it had printed: {said}") };
        Fault::Lost(format!("{stop}, and the command was killed{said}"))
    })?;
    let status = status.map_err(|error| Fault::Lost(format!("the command's end could not be seen: {error}")))?;
    let exit_code = child::exit_code(status);
    Ok(json!({ "exit_code": exit_code, "stdout": stdout, "stderr": stderr }))
}

/// The start and the end of a stream.
struct Capture<R> {
    /// `None` once it has ended.
    pipe: Option<R>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl<R: AsyncRead + Unpin + Send + 'static> Capture<R> {
    fn new(pipe: Option<R>) -> Self {
        Self { pipe, head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    /// Reads to the end. It may be dropped and called again.
    async fn fill(&mut self) {
        let mut chunk = Vec::with_capacity(64 << 10);
        while let Some(pipe) = &mut self.pipe {
            chunk.clear();
            if !matches!(pipe.read_buf(&mut chunk).await, Ok(1..)) {
                self.pipe = None;
            }
            let (head, tail) = chunk.split_at(chunk.len().min(KEPT - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = self.tail.len().saturating_sub(KEPT);
            self.tail.drain(..excess);
            self.left_out += excess;
        }
    }

    fn finish(mut self) -> String {
        if let Some(mut pipe) = self.pipe {
            // A child in the background would die of a closed pipe.
            tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into()
    }
}
