//! Messages over a child's pipes.
//!
//! rmcp has such a transport, but it cannot say whether any byte of a message left, and it waits ten seconds for a
//! legacy server that ignores the probe for the modern era.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::interceptor::Interceptor;
use super::process::Process;
use super::splitter::{Piece, Splitter};
use super::{MAX_MESSAGE, reading};

/// A probe that is unanswered for this long is followed by a ping. Only the legacy era has pings, so a server that
/// answers that instead is a legacy one, and one that answers neither is still starting.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// What a reply that waits to be written costs beside its text.
const REPLY_WEIGHT: usize = 2048;
const PING_ID: &str = "sayso-era";

#[derive(Debug, thiserror::Error)]
pub(super) enum PipeError {
    #[error("its input is closed")]
    NothingWritten,
    #[error("its input closed in the middle of a message")]
    PartlyWritten,
}

type Letter = (String, oneshot::Sender<Result<(), PipeError>>);

/// The state of the `server/discover` request, with its id.
#[derive(Default)]
enum Probe {
    #[default]
    Settled,
    Waiting(Value),
    Overtaken(Value),
}

/// Dropping it stops the process.
pub(super) struct Pipes {
    outbox: mpsc::UnboundedSender<Letter>,
    inbox: mpsc::Receiver<ServerJsonRpcMessage>,
    probe: Arc<Mutex<Probe>>,
    interceptor: Arc<Mutex<Interceptor>>,
    room_for_replies: Arc<Semaphore>,
    stop: Option<DropGuard>,
}

impl Pipes {
    pub fn new(process: &Process, stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let (outbox, letters) = mpsc::unbounded_channel();
        let (deliver, inbox) = mpsc::channel(16);
        let probe = Arc::<Mutex<Probe>>::default();
        let interceptor = Arc::<Mutex<Interceptor>>::default();
        tokio::spawn(write(stdin, letters, process.stop.clone()));
        tokio::spawn(read(stdout, deliver, probe.clone(), interceptor.clone(), process.clone()));
        let room_for_replies = Arc::new(Semaphore::new(MAX_MESSAGE));
        Self { outbox, inbox, probe, interceptor, room_for_replies, stop: Some(process.stop.clone().drop_guard()) }
    }

    fn watch_probe(&self, id: Value) {
        *self.probe.lock() = Probe::Waiting(id);
        let (probe, outbox) = (self.probe.clone(), self.outbox.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PROBE_TIMEOUT).await;
            if matches!(*probe.lock(), Probe::Waiting(_)) {
                let ping = json!({ "jsonrpc": "2.0", "id": PING_ID, "method": "ping" });
                let _ = outbox.send((format!("{ping}\n"), oneshot::channel().0));
            }
        });
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = PipeError;

    /// Queues at once, so that a cancellation cannot overtake its call.
    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), PipeError>> + Send + 'static {
        let (receipt, written) = oneshot::channel();
        self.interceptor.lock().sending(&message);
        let mut room = None;
        if let Ok(message) = serde_json::to_value(message) {
            if message["method"] == "server/discover" {
                self.watch_probe(message["id"].clone());
            }
            let line = format!("{message}\n");
            // A server that floods us with requests and reads nothing would otherwise fill our memory with the replies.
            let is_reply = message.get("method").is_none();
            let size = u32::try_from(line.len() + REPLY_WEIGHT).unwrap_or(u32::MAX);
            room = self.room_for_replies.clone().try_acquire_many_owned(if is_reply { size } else { 0 }).ok();
            if room.is_some() {
                let _ = self.outbox.send((line, receipt));
            }
        }
        // The writer signs for every letter that it begins.
        async {
            let _room = room;
            written.await.unwrap_or(Err(PipeError::NothingWritten))
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.inbox.recv().await
    }

    async fn close(&mut self) -> Result<(), PipeError> {
        self.stop = None;
        Ok(())
    }
}

async fn write(mut stdin: ChildStdin, mut letters: mpsc::UnboundedReceiver<Letter>, stop: CancellationToken) {
    while let Some(Some((line, receipt))) = stop.run_until_cancelled(letters.recv()).await {
        let mut rest = line.as_bytes();
        if !matches!(stop.run_until_cancelled(stdin.write_all_buf(&mut rest)).await, Some(Ok(()))) {
            let _ = receipt.send(Err(if rest.len() == line.len() {
                PipeError::NothingWritten
            } else {
                PipeError::PartlyWritten
            }));
            return stop.cancel();
        }
        let _ = receipt.send(Ok(()));
    }
}

async fn read(
    mut stdout: ChildStdout,
    deliver: mpsc::Sender<ServerJsonRpcMessage>,
    probe: Arc<Mutex<Probe>>,
    interceptor: Arc<Mutex<Interceptor>>,
    process: Process,
) {
    let (mut splitter, mut chunk, mut since_message) = (Splitter::default(), vec![0; 64 << 10], 0);
    while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
        since_message += length;
        for piece in splitter.push(&chunk[..length]) {
            // Pieces that have arrived never wait, and a flood of them must not starve other tasks.
            tokio::task::consume_budget().await;
            let Piece::Object { bytes, stands_alone } = piece else { continue };
            let Some(message) = reading::message(&bytes, stands_alone) else { continue };
            since_message = 0;
            let message = probe.lock().sift(message).and_then(|message| interceptor.lock().hear(message));
            if let Some(Ok(message)) = message.map(serde_json::from_value) {
                // While the server ends there is no one to read its messages, but it must not block on them.
                let _ = deliver.send(message).await;
            }
        }
        if since_message >= MAX_MESSAGE {
            process.blame(format!("it wrote {} MiB without completing a message", MAX_MESSAGE >> 20));
            break;
        }
    }
    process.stop.cancel();
}

impl Probe {
    /// Turns an answered ping into a refusal of the probe, and hides what rmcp does not expect.
    fn sift(&mut self, message: Value) -> Option<Value> {
        if message.get("method").is_some() {
            return Some(message);
        }
        let is_ping = message["id"] == PING_ID;
        match self {
            Self::Waiting(id) if is_ping && message.get("result").is_some() => {
                let refusal =
                    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no answer" } });
                *self = Self::Overtaken(id.take());
                Some(refusal)
            }
            _ if is_ping => None,
            Self::Overtaken(id) if message["id"] == *id => None,
            Self::Waiting(_) => {
                *self = Self::Settled;
                Some(message)
            }
            _ => Some(message),
        }
    }
}
