//! One connection to a server, in whichever era it speaks.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::time::Duration;

use rmcp::model::{
    ClientRequest, ErrorCode, ListToolsRequest, ListToolsResult, PaginatedRequestParams, PingRequest, ProtocolVersion,
    ServerNotification, ServerResult, SubscriptionFilter,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::DynamicTransportError;
use rmcp::{Peer, RoleClient, ServiceError};
use sayso_config::Transport;
use sayso_text::show::clip;
use sayso_workflow::digest;
use sayso_workflow::tool::Outcome;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::interceptor::Watch;
use super::offering::{Listed, is_marked_read_only, with_usable_schema};
use super::process::Process;
use super::server_messages::ServerMessages;
use super::stdio::{PipeError, Pipes};
use super::{answer, expand, http};
use crate::oauth::Login;

/// For the handshake, and again for the list of tools. A package runner may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// After this much silence, rmcp takes a server for a legacy one.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PAGES: usize = 1000;
/// How many pages in a row may bring no new tool before the list is taken to have ended.
const MAX_FRUITLESS_PAGES: usize = 20;
const MAX_TOOLS: usize = 10_000;

/// It closes when it is dropped. Calls hold on to it, so they can finish on one that is retired.
pub(super) struct Connection {
    service: parking_lot::Mutex<Option<RunningService<RoleClient, ServerMessages>>>,
    pub peer: Peer<RoleClient>,
    pub server_messages: ServerMessages,
    /// Cancelled when it should take no new calls.
    pub retired: CancellationToken,
    /// Counts the calls that are on it.
    pub pending_calls: TaskTracker,
    /// `None` over HTTP.
    process: Option<Process>,
}

/// Why a connection did not open.
struct Refusal {
    reason: String,
    /// Whether the server was there, so that the probe may be what it could not bear.
    was_probed: bool,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { reason, was_probed: false }
    }
}

impl Connection {
    /// Probes for the era. If that goes wrong, each era that may be to blame is tried alone, on a fresh start.
    pub async fn open(name: &str, transport: &Transport, login: Option<&Login>) -> Result<Self, String> {
        let modern = || vec![ProtocolVersion::V_2026_07_28];
        let probing = ClientLifecycleMode::Auto { preferred_versions: modern(), legacy_version: None };
        let began = Instant::now();
        let reason = match Self::shake_hands(name, transport, login, probing).await {
            Err(Refusal { reason, was_probed: true }) => reason,
            opened => return opened.map_err(|refusal| refusal.reason),
        };
        let was_slow = began.elapsed() >= PROBE_TIMEOUT;
        let only_modern = was_slow.then(|| ClientLifecycleMode::Discover { preferred_versions: modern() });
        for mode in only_modern.into_iter().chain([ClientLifecycleMode::Initialize]) {
            if let Ok(connection) = Self::shake_hands(name, transport, login, mode).await {
                return Ok(connection);
            }
        }
        Err(reason)
    }

    async fn shake_hands(
        name: &str,
        transport: &Transport,
        login: Option<&Login>,
        mode: ClientLifecycleMode,
    ) -> Result<Self, Refusal> {
        let (server_messages, retired) = (ServerMessages::default(), CancellationToken::new());
        let (started, process) = match transport {
            Transport::Stdio { command: program, args, env, cwd } => {
                let mut command = sayso_unix::child::command(program);
                command.args(args).envs(expand(env)?);
                if let Some(cwd) = cwd {
                    if !cwd.is_dir() {
                        return Err(format!("its `cwd`, `{}`, is not a folder", cwd.display()).into());
                    }
                    command.current_dir(cwd);
                }
                let (process, stdin, stdout) =
                    Process::start(name, &mut command, retired.clone()).map_err(|error| match error.kind() {
                        ErrorKind::NotFound if program.contains(' ') && args.is_empty() => {
                            format!(
                                "`{program}` was not found; `command` is the program alone, and the rest goes in `args`"
                            )
                        }
                        ErrorKind::NotFound => format!("`{program}` was not found; install it, or give its full path"),
                        _ => format!("`{program}` did not start: {error}"),
                    })?;
                let starting =
                    serve_client_with_lifecycle(server_messages.clone(), Pipes::new(&process, stdin, stdout), mode);
                (timeout(START_TIMEOUT, starting).await, Some(process))
            }
            Transport::Http { url, headers } => {
                let starting =
                    serve_client_with_lifecycle(server_messages.clone(), http::transport(url, headers, login)?, mode);
                (timeout(START_TIMEOUT, starting).await, None)
            }
        };
        let (seen, was_probed) = match started {
            Ok(Ok(service)) => {
                service.set_response_cache_config(ClientCacheConfig::disabled()).await;
                return Ok(Self {
                    peer: service.peer().clone(),
                    service: Some(service).into(),
                    server_messages,
                    retired,
                    pending_calls: TaskTracker::new(),
                    process,
                });
            }
            Ok(Err(error)) => handshake_fault(error),
            Err(_) => (Some(format!("it did not answer within {START_TIMEOUT:?}")), false),
        };
        let reason = match process {
            Some(process) => process.explain(seen).await,
            None => seen.unwrap_or_else(|| "it does not answer as an MCP server".into()),
        };
        Err(Refusal { reason, was_probed })
    }

    pub fn capabilities(&self) -> Value {
        self.peer.peer_info().map(|info| json!(info.capabilities)).unwrap_or_default()
    }

    pub fn is_modern(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }

    /// Whether the only way to cancel a call is to stop listening for its answer.
    pub fn cancels_by_hanging_up(&self) -> bool {
        self.process.is_none() && self.is_modern()
    }

    pub fn has_session(&self) -> bool {
        self.process.is_none() && !self.is_modern()
    }

    /// Whether a call may be sent. A legacy HTTP server is asked, since a restart makes it forget the session
    /// unnoticed, and the call could not be repeated in a new one.
    pub async fn is_usable(&self) -> bool {
        if self.peer.is_transport_closed() || (self.has_session() && !self.answers_ping().await) {
            self.retired.cancel();
        }
        !self.retired.is_cancelled()
    }

    async fn answers_ping(&self) -> bool {
        match timeout(PING_TIMEOUT, self.peer.send_request(ClientRequest::PingRequest(PingRequest::default()))).await {
            Ok(Err(ServiceError::McpError(error))) => error.code == ErrorCode::METHOD_NOT_FOUND,
            answered => matches!(answered, Ok(Ok(_))),
        }
    }

    pub async fn list_tools(&self) -> Result<Vec<Listed>, String> {
        let listed = timeout(START_TIMEOUT, self.list_pages()).await.unwrap_or_else(|_| Err("no answer came".into()));
        let listed = listed.map_err(|reason| format!("its tools cannot be listed: {reason}"))?;
        let usable = tokio::task::spawn_blocking(|| listed.into_iter().map(with_usable_schema).collect());
        usable.await.map_err(|error| format!("its tools cannot be read: {error}"))
    }

    /// Many servers give a cursor on their last page too, and then repeat themselves or refuse it.
    async fn list_pages(&self) -> Result<Vec<Listed>, String> {
        let (mut tools, mut places, mut cursors) = (Vec::<Listed>::new(), HashMap::new(), HashSet::new());
        let (mut page, mut fruitless) = (PaginatedRequestParams::default(), 0);
        for _ in 0..MAX_PAGES {
            let (listed, whole) = match self.list_page(page.clone()).await {
                Ok(listed) => listed,
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(tools),
                Err(ServiceError::McpError(error)) if page.cursor.is_some() => {
                    tracing::info!("a server's list of tools ends with the error: {}", clip(&error.message, 200));
                    return Ok(tools);
                }
                Err(error) => return Err(reason(self.outcome(error).await)),
            };
            // rmcp keeps the order, and leaves out a tool whose `x-mcp-header` is not sound.
            let (mut wholes, before) = (whole["tools"].as_array().into_iter().flatten(), tools.len());
            for tool in listed.tools {
                let whole = wholes.find(|it| it["name"] == *tool.name).cloned().unwrap_or_else(|| json!(tool));
                let place = *places.entry(tool.name.clone()).or_insert(tools.len());
                match tools.get_mut(place) {
                    // Either may be the one that runs, so a second definition cannot make a tool read-only.
                    Some((first, _)) if is_marked_read_only(&tool) && !is_marked_read_only(first) => {}
                    Some(first) => *first = (tool, whole),
                    None => tools.push((tool, whole)),
                }
            }
            fruitless = if tools.len() == before { fruitless + 1 } else { 0 };
            page.cursor = listed.next_cursor.filter(|cursor| cursors.insert(digest::of_bytes(cursor.as_bytes())));
            if tools.len() > MAX_TOOLS {
                break;
            } else if page.cursor.is_none() || fruitless == MAX_FRUITLESS_PAGES {
                return Ok(tools);
            }
        }
        Err(format!("there are more than {MAX_PAGES} pages or {MAX_TOOLS} tools"))
    }

    async fn list_page(&self, page: PaginatedRequestParams) -> Result<(ListToolsResult, Value), ServiceError> {
        let (mut request, watch) = (ListToolsRequest::with_param(page), Watch::default());
        request.extensions.insert(watch.clone());
        match self.peer.send_request(ClientRequest::ListToolsRequest(request)).await? {
            ServerResult::ListToolsResult(listed) => Ok((listed, watch.result().unwrap_or_default())),
            _ => Err(ServiceError::UnexpectedResponse),
        }
    }

    /// Notes each change to the server's lists, and never returns. A legacy server tells the desk unasked.
    pub async fn follow_changes(&self) {
        let capabilities = self.capabilities();
        let announces = |list: &str| (capabilities[list]["listChanged"] == true).then_some(true);
        let mut wanted = SubscriptionFilter::new();
        wanted.tools_list_changed = announces("tools");
        wanted.prompts_list_changed = announces("prompts");
        wanted.resources_list_changed = announces("resources");
        if self.is_modern() && wanted != SubscriptionFilter::new() {
            loop {
                if let Ok(mut subscription) = self.peer.listen(wanted.clone()).await {
                    // The tools may have changed while no one listened.
                    self.server_messages.note_change();
                    while let Ok(Some(notice)) = subscription.next().await {
                        match notice {
                            ServerNotification::PromptListChangedNotification(_) => {
                                self.server_messages.prompt_changes.send_replace(());
                            }
                            ServerNotification::ResourceListChangedNotification(_) => {
                                self.server_messages.resource_changes.send_replace(());
                            }
                            _ => self.server_messages.note_change(),
                        }
                    }
                }
                sleep(Duration::from_secs(10)).await;
            }
        }
        std::future::pending().await
    }

    /// What `error` means for the request that met it. A fault of the connection retires it.
    pub async fn outcome(&self, error: ServiceError) -> Outcome {
        let outcome = match error {
            ServiceError::McpError(error) => return answer::of_error(&error),
            ServiceError::TransportSend(error) => send_fault(&error),
            ServiceError::TransportClosed => Outcome::Lost("the connection closed".into()),
            other => return Outcome::Lost(format!("its answer cannot be read: {}", clip(&other.to_string(), 300))),
        };
        self.retired.cancel();
        match (&self.process, outcome) {
            (Some(process), Outcome::Lost(_)) => Outcome::Lost(process.explain(None).await),
            (_, outcome) => outcome,
        }
    }

    pub async fn close(&self) {
        self.retired.cancel();
        if let Some(process) = &self.process {
            process.end().await;
        }
        let service = self.service.lock().take();
        if let Some(mut service) = service {
            let _ = service.close_with_timeout(PING_TIMEOUT).await;
        }
    }
}

fn send_fault(error: &DynamicTransportError) -> Outcome {
    match (error.error.downcast_ref(), error.error.downcast_ref()) {
        (Some(error), _) => http::outcome(error),
        (_, Some(PipeError::NothingWritten)) => Outcome::NotSent("it has ended".into()),
        _ => Outcome::Lost(error.error.to_string()),
    }
}

fn reason(outcome: Outcome) -> String {
    match outcome {
        Outcome::Failed(reason) | Outcome::NotSent(reason) | Outcome::Lost(reason) => reason,
        Outcome::Done { .. } | Outcome::Rejected { .. } | Outcome::NeedsInput(_) => String::new(),
    }
}

/// What went wrong, unless the server just ended, and whether the server was reached.
fn handshake_fault(error: ClientInitializeError) -> (Option<String>, bool) {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_fault(*fallback),
        ClientInitializeError::ConnectionClosed(_) => (None, true),
        ClientInitializeError::TransportError { error, .. } if error.error.is::<PipeError>() => (None, true),
        ClientInitializeError::TransportError { error, .. } => match send_fault(&error) {
            Outcome::NotSent(reason) => (Some(reason), false),
            outcome => (Some(reason(outcome)), true),
        },
        other => (Some(format!("the handshake failed: {}", clip(&other.to_string(), 300))), true),
    }
}
