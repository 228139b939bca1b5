//! What a call is given, what ends it early, and what comes back.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use sayso_workflow::tool::Outcome;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::Lease;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Keeps the deadline within what a clock can hold.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(365 * 24);
/// How long an answer is still listened for after its call was given up.
pub(crate) const LATE_WINDOW: Duration = Duration::from_secs(30);

/// The largest result that is kept, in bytes.
pub(crate) const MAX_RESULT: usize = 4 << 20;
pub(crate) const MAX_RESULT_TEXT: &str = "4 MiB";

/// Where a call works, and what can end it early.
#[derive(Clone, Debug)]
pub struct CallContext {
    /// The folder of the file tools and `shell.run`.
    pub workspace: PathBuf,
    /// `None` means the server's own setting, or a minute.
    pub timeout: Option<Duration>,
    pub cancel: CancellationToken,
    pub relay: Option<Relay>,
    /// Among replicas, the call is sent only while this holds.
    pub lease: Option<Lease>,
}

/// Makes a call one on behalf of another MCP client. Its output is then the server's whole result. A round of input
/// has no questions: its state holds the server's `requests`, and its one answer is the client's `inputResponses`.
#[derive(Clone, Debug, Default)]
pub struct Relay {
    /// The client's capabilities that the server may rely on.
    pub capabilities: serde_json::Map<String, Value>,
    /// The client's progress token, and where the notifications that bear it go. Those that do not fit are dropped.
    pub progress: Option<(Value, tokio::sync::mpsc::Sender<Value>)>,
}

impl Relay {
    /// Whether the client takes requests for input in this mode, `form` or `url`.
    pub fn elicits(&self, mode: &str) -> bool {
        let modes = self.capabilities.get("elicitation").and_then(Value::as_object);
        modes.is_some_and(|modes| modes.contains_key(mode) || (modes.is_empty() && mode == "form"))
    }
}

/// How a call ended.
pub struct Called {
    pub outcome: Outcome,
    /// After a timeout or a cancel: resolves, within a bounded time, to the answer if one still arrives. An answer
    /// that is an error comes as `{"error": …}`.
    pub late: Option<BoxFuture<'static, Option<Value>>>,
}

impl From<Outcome> for Called {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, late: None }
    }
}

impl Called {
    /// A call that was given up after it left. `rest` goes on for a while, whether or not anyone awaits `late`.
    pub(crate) fn lost(stop: Stop, rest: impl Future<Output = Outcome> + Send + 'static) -> Self {
        let late = tokio::spawn(timeout(LATE_WINDOW, rest)).map(|ended| match ended {
            Ok(Ok(Outcome::Done { output, .. })) => Some(output),
            Ok(Ok(Outcome::Failed(error) | Outcome::Rejected { error, .. })) => {
                Some(serde_json::json!({ "error": error }))
            }
            _ => None,
        });
        Self { outcome: Outcome::Lost(format!("{stop} before an answer came")), late: Some(late.boxed()) }
    }
}

/// Everything that can end one call early.
pub(crate) struct Limit {
    timeout: Duration,
    deadline: Instant,
    cancel: CancellationToken,
    closing: CancellationToken,
    lease: Option<Lease>,
}

/// Why a call was given up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stop {
    Timeout(Duration),
    Cancelled,
    Closing,
    Fenced,
}

impl Limit {
    /// `usual` applies when the context has no timeout of its own.
    pub fn start(cx: &CallContext, usual: Option<Duration>, closing: &CancellationToken) -> Self {
        let timeout = cx.timeout.or(usual).unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT);
        let (cancel, closing, lease) = (cx.cancel.clone(), closing.clone(), cx.lease.clone());
        Self { timeout, deadline: Instant::now() + timeout, cancel, closing, lease }
    }

    pub async fn reached(&self) -> Stop {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Stop::Cancelled,
            () = self.closing.cancelled() => Stop::Closing,
            () = sleep_until(self.deadline) => Stop::Timeout(self.timeout),
        }
    }

    /// Whether a call may leave. It is the last thing asked before one does.
    pub async fn clear(&self) -> Result<(), Stop> {
        if let Some(lease) = &self.lease
            && !self.bound(lease.clone().confirmed()).await?
        {
            return Err(Stop::Fenced);
        }
        self.check()
    }

    /// Fails if the limit is already reached.
    pub fn check(&self) -> Result<(), Stop> {
        self.reached().now_or_never().map_or(Ok(()), Err)
    }

    /// Runs `work` until the limit is reached. An answer that is ready wins.
    pub async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            stop = self.reached() => Err(stop),
        }
    }
}

impl Stop {
    pub fn not_sent(self) -> Outcome {
        Outcome::NotSent(format!("{self} before the call was sent"))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout(timeout) => write!(f, "it timed out after {timeout:?}"),
            Self::Cancelled => f.write_str("it was cancelled"),
            Self::Closing => f.write_str("Sayso stopped"),
            Self::Fenced => f.write_str("its replica lost its lease"),
        }
    }
}
