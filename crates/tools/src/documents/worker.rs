//! A child process that does one [`Task`] and ends. A parser that panics, loops or fills the memory takes only it down.
//!
//! It gets a line of JSON and then its files' bytes on standard input, and answers with JSON on standard output.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use sayso_unix::child;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Source, Task, perform};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_MEMORY: u64 = 1 << 30;
const MAX_WORKERS: usize = 4;
const ARGUMENT: &str = "--document-worker";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
static WORKERS: Semaphore = Semaphore::const_new(MAX_WORKERS);

/// If this process was started as a worker, does the work and exits. A program that has a toolbox calls this first.
pub fn work_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|it| it == ARGUMENT) {
        child::limit_self(MAX_MEMORY, 2 * TIMEOUT.as_secs());
        std::process::exit(work().is_err().into());
    }
}

/// Names the worker of a program that cannot be its own, such as a test.
pub fn use_worker(program: PathBuf) {
    let _ = PROGRAM.set(program);
}

fn work() -> io::Result<()> {
    let (mut input, mut line) = (io::stdin().lock(), String::new());
    input.read_line(&mut line)?;
    let (task, lengths): (Task, Vec<(String, usize)>) = serde_json::from_str(&line)?;
    let mut contents: Vec<_> = lengths.iter().map(|(_, length)| vec![0; *length]).collect();
    contents.iter_mut().try_for_each(|bytes| input.read_exact(bytes))?;
    let files: Vec<_> = lengths.iter().zip(&contents).map(|((name, _), bytes)| (name.as_str(), &bytes[..])).collect();
    let mut output = io::stdout().lock();
    output.write_all(&serde_json::to_vec(&perform(task, &files))?)?;
    output.flush()
}

/// Has a worker do `task`, and waits for it. It must be called on one of Tokio's blocking threads.
pub(crate) fn run(
    task: Task,
    files: &[Source],
    limit: Duration,
    given_up: &CancellationToken,
) -> Result<Value, String> {
    let names = files.iter().map(|(name, _)| *name).collect::<Vec<_>>().join("`, `");
    let (subject, advice) = match task {
        Task::Query(Some(_)) => (format!("the query of `{names}`"), "simplify the query, or use a smaller file"),
        _ => (format!("reading `{names}`"), "the file is damaged or too large"),
    };
    let work = async {
        let _turn = WORKERS.acquire().await;
        match timeout(limit, exchange(&task, files)).await {
            Ok(Ok(output)) => serde_json::from_slice(&output).unwrap_or_else(|_| {
                Err(format!("{subject} broke off, or took more than {} GiB of memory; {advice}", MAX_MEMORY >> 30))
            }),
            Ok(Err(error)) => Err(format!("{subject} could not start: {error}")),
            Err(_) => Err(format!("{subject} took more than {} seconds; {advice}", limit.as_secs())),
        }
    };
    Handle::current()
        .block_on(given_up.run_until_cancelled(work))
        .unwrap_or_else(|| Err(format!("{subject} was given up")))
}

async fn exchange(task: &Task, files: &[Source<'_>]) -> io::Result<Vec<u8>> {
    let program = PROGRAM.get().cloned().map_or_else(child::own_program, Ok)?;
    let mut command = child::command(program);
    // In KiB. By default the allocator reserves 1 GiB, which counts against `MAX_MEMORY` and leaves SQLite none.
    command.env("MIMALLOC_ARENA_RESERVE", "65536");
    let mut worker = command.arg(ARGUMENT).stderr(std::process::Stdio::null()).kill_on_drop(true).spawn()?;
    let lengths: Vec<_> = files.iter().map(|(name, bytes)| (name, bytes.len())).collect();
    let head = serde_json::to_string(&(task, lengths))? + "\n";
    if let Some(mut input) = worker.stdin.take() {
        for part in [head.as_bytes()].into_iter().chain(files.iter().map(|(_, bytes)| *bytes)) {
            // A worker that has died is known by its missing answer.
            let _ = input.write_all(part).await;
        }
    }
    Ok(worker.wait_with_output().await?.stdout)
}
