//! One configured server: keeps it connected and its tools listed, and makes its calls.

use std::collections::HashMap;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use sayso_config::{ServerConfig, Transport};
use sayso_machine::permit::Call;
use sayso_workflow::tool::{Impact, Outcome, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection::Connection;
use super::input::{self, Round};
use super::offering::{Inquiry, Offering};
use super::pending_call::{CallEnd, PendingCall};
use super::publisher::Publisher;
use crate::call::{Called, Limit, Relay};
use crate::listing::{List, Listing};
use crate::oauth::Login;

const DECLINE_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// The pause after a list, against a server that announces changes without end.
const RELIST_PAUSE: Duration = Duration::from_millis(50);
/// The key under which a legacy server's request for input is passed on.
const RELAYED_ASK: &str = "input";

pub(crate) struct Server {
    name: String,
    pub(super) transport: Transport,
    login: Option<Login>,
    pub(super) tools: Publisher,
    /// Counts the calls that have been handed to it.
    pub(super) engagements: TaskTracker,
    listing: Arc<Listing>,
    closing: CancellationToken,
    started: Once,
    first_awaited: OnceLock<Instant>,
    keeper: Mutex<Option<JoinHandle<()>>>,
    status: watch::Sender<Status>,
    /// Shared with a server that replaces this one, through which their answers then come.
    parked: Arc<Mutex<Parked>>,
}

/// The legacy calls that wait for a person, each with the way to answer it.
type Parked = HashMap<String, (PendingCall, oneshot::Sender<Value>)>;

/// What the keeper tells calls, and they it.
#[derive(Default)]
struct Status {
    connection: Option<Arc<Connection>>,
    /// How many of the connection's notices of change the published tools take in.
    changes_listed: u64,
    /// How often the keeper has published, whether tools or a failure.
    reports: u64,
    /// A call waits, so the keeper should not.
    wanted: bool,
}

impl Server {
    pub fn new(
        name: &str,
        config: &ServerConfig,
        login: Option<Login>,
        listing: Arc<Listing>,
        closing: CancellationToken,
        replaced: Option<&Self>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            transport: config.transport.clone(),
            login,
            tools: Publisher::new(name, config, listing.clone(), replaced.map(|it| &it.tools)),
            engagements: TaskTracker::new(),
            listing,
            closing,
            started: Once::new(),
            first_awaited: OnceLock::new(),
            keeper: Mutex::default(),
            status: watch::Sender::default(),
            parked: replaced.map(|it| it.parked.clone()).unwrap_or_default(),
        })
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.tools.timeout()
    }

    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let server = self.clone();
            *self.keeper.lock() = Some(tokio::spawn(async move {
                server.closing.run_until_cancelled(server.keep_up()).await;
                let connection = server.status.send_replace(Status::default()).connection;
                if let Some(connection) = connection {
                    connection.close().await;
                }
            }));
        });
    }

    /// Waits until it has connected or failed once, or has kept anyone waiting for `patience`.
    pub async fn tried(&self, patience: Duration) {
        let left = patience.saturating_sub(self.first_awaited.get_or_init(Instant::now).elapsed());
        let _ = timeout(left, self.closing.run_until_cancelled(self.until(|status| status.reports > 0))).await;
    }

    /// Waits until it has closed, once `closing` is cancelled.
    pub async fn stopped(&self) {
        let keeper = self.keeper.lock().take();
        if let Some(keeper) = keeper {
            let _ = keeper.await;
        }
    }

    /// Stops once its calls have ended. With no successor, no answer can reach those that wait for a person.
    pub async fn leave(&self, has_successor: bool) {
        let calls_end = async {
            self.engagements.close();
            self.engagements.wait().await;
            if !has_successor {
                self.parked.lock().clear();
            }
            let pending_calls =
                self.status.borrow().connection.as_ref().map(|it| it.pending_calls.clone()).unwrap_or_default();
            pending_calls.close();
            pending_calls.wait().await;
        };
        self.closing.run_until_cancelled(calls_end).await;
        self.closing.cancel();
        self.stopped().await;
    }

    async fn until(&self, holds: impl FnMut(&Status) -> bool) {
        let _ = self.status.subscribe().wait_for(holds).await;
    }

    /// The tools of a server that has died stay listed until it fails to start again, so that a call can restart it.
    async fn keep_up(&self) {
        let mut backoff = FIRST_BACKOFF;
        let mut last_reason = None;
        loop {
            match self.serve().await {
                Ok(lasted) if lasted > LONGEST_BACKOFF => (backoff, last_reason) = (FIRST_BACKOFF, None),
                Ok(_) => last_reason = None,
                Err(reason) => {
                    let reason = format!("{reason}; check `[servers.{}]` in sayso.toml", self.name);
                    if last_reason.replace(reason.clone()).as_ref() != Some(&reason) {
                        tracing::info!("the server `{}` is down: {reason}", self.name);
                    }
                    self.tools.hear(Err(reason));
                    self.report(None, 0);
                }
            }
            tokio::select! {
                () = sleep(backoff) => {}
                () = self.until(|status| status.wanted) => {}
                Some(()) = OptionFuture::from(self.login.as_ref().map(Login::changed)) => {}
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }

    /// Connects, and keeps the tools current until the connection is retired. Gives how long that took.
    async fn serve(&self) -> Result<Duration, String> {
        let connection = Arc::new(Connection::open(&self.name, &self.transport, self.login.as_ref()).await?);
        let mut changes = connection.server_messages.changes.subscribe();
        let count = *changes.borrow_and_update();
        self.tools.hear(Ok(connection.list_tools().await?));
        self.report(Some(&connection), count);
        let relist = async {
            while changes.changed().await.is_ok() {
                let count = *changes.borrow_and_update();
                match connection.list_tools().await {
                    Ok(tools) => self.tools.hear(Ok(tools)),
                    // The definitions are unknown now, so no new call may rely on them.
                    Err(_) => return connection.retired.cancel(),
                }
                self.report(Some(&connection), count);
                sleep(RELIST_PAUSE).await;
            }
        };
        let since = Instant::now();
        let prompts = self.pass_on_changes(List::Prompts, &connection.server_messages.prompt_changes);
        let resources = self.pass_on_changes(List::Resources, &connection.server_messages.resource_changes);
        let following = async { tokio::join!(prompts, resources, relist, connection.follow_changes()) };
        connection.retired.run_until_cancelled(following).await;
        Ok(since.elapsed())
    }

    fn report(&self, connection: Option<&Arc<Connection>>, changes_listed: u64) {
        self.status.send_modify(|status| {
            *status =
                Status { connection: connection.cloned(), changes_listed, reports: status.reports + 1, wanted: false };
        });
    }

    async fn pass_on_changes(&self, list: List, changes: &watch::Sender<()>) {
        let mut changes = changes.subscribe();
        while changes.changed().await.is_ok() {
            self.listing.announce(&self.name, list);
        }
    }

    pub async fn offering(self: &Arc<Self>) -> Result<Offering, String> {
        self.start();
        self.tried(super::READY_TIMEOUT).await;
        let mut tools = self.listing.offer(&self.name)?;
        tools.retain(|tool| !tool.is_read());
        let connection = self.status.borrow().connection.clone();
        Ok(Offering {
            tools,
            capabilities: connection.as_ref().map(|it| it.capabilities()).unwrap_or_default(),
            instructions: connection.and_then(|it| it.peer.peer_info()?.instructions.clone()),
        })
    }

    /// A connection whose tools are published, made anew if need be. `None` means that the server is down.
    async fn connection(self: &Arc<Self>) -> Option<Arc<Connection>> {
        self.start();
        let (connection, listed, mut reports) = {
            let status = self.status.borrow();
            (status.connection.clone(), status.changes_listed, status.reports)
        };
        if let Some(connection) = connection
            && connection.is_usable().await
            && *connection.server_messages.changes.borrow() == listed
        {
            return Some(connection);
        }
        // The first report may be a last list from the connection that has just been retired.
        for _ in 0..2 {
            self.status.send_modify(|status| status.wanted |= status.reports == reports);
            self.until(|status| status.reports > reports).await;
            let status = self.status.borrow();
            if status.connection.as_ref().is_none_or(|connection| !connection.retired.is_cancelled()) {
                return status.connection.clone();
            }
            reports = status.reports;
        }
        None
    }

    pub async fn call(self: &Arc<Self>, call: Call, relay: Option<Relay>, limit: &Limit) -> Called {
        // What a read answers is not a tool's result, so it is kept whole for whoever asked.
        let relay = relay.or_else(|| call.tool.is_read().then(Relay::default));
        let attempt = async |call, on| match self.launch(call, on, relay.as_ref(), limit).await {
            Ok(pending) => self.follow(pending, relay.as_ref(), limit).await,
            Err(outcome) => outcome.into(),
        };
        // Asking first whether the session still stands would double the cost of a relayed look-up, which may simply
        // be made again if it does not.
        let is_first_round = call.continuation.as_ref().is_none_or(|it| it.state.is_null());
        let may_repeat = relay.is_some() && call.tool.impact == Impact::Lookup && is_first_round;
        if let Some(connection) = self.current().filter(|it| may_repeat && it.has_session()) {
            let copy =
                Call { tool: call.tool.clone(), args: call.args.clone(), continuation: call.continuation.clone() };
            let called = attempt(copy, Some(connection.clone())).await;
            let is_answered = matches!(called.outcome, Outcome::Done { .. } | Outcome::NeedsInput(_));
            if is_answered || limit.check().is_err() || connection.is_usable().await {
                return called;
            }
        }
        attempt(call, None).await
    }

    /// The connection whose tools are published, without asking whether it is still usable.
    fn current(&self) -> Option<Arc<Connection>> {
        let status = self.status.borrow();
        status
            .connection
            .clone()
            .filter(|it| *it.server_messages.changes.borrow() == status.changes_listed && !it.retired.is_cancelled())
    }

    pub async fn inquire(self: &Arc<Self>, inquiry: Inquiry, params: Value, limit: &Limit) -> Outcome {
        let relay = Relay::default();
        match self.depart(None, None, (inquiry.method(), params), Some(&relay), limit).await {
            Ok(pending) => self.follow(pending, Some(&relay), limit).await.outcome,
            Err(outcome) => outcome,
        }
    }

    async fn follow(&self, mut pending: PendingCall, relay: Option<&Relay>, limit: &Limit) -> Called {
        loop {
            return match limit.bound(pending.land()).await {
                Ok(Ok(CallEnd::Ended(outcome))) => outcome.into(),
                Ok(Ok(CallEnd::Asked(_))) if !pending.takes_input => continue,
                Ok(Ok(CallEnd::Asked(ask))) => {
                    let key = uuid::Uuid::new_v4().to_string();
                    self.parked.lock().insert(key.clone(), (pending, ask.reply));
                    let round = Round::parked_as(key);
                    let requests = || json!({ RELAYED_ASK: { "method": "elicitation/create", "params": ask.params } });
                    if relay.is_some() { round.pass_on(requests()) } else { round.ask([("", &ask.params)]) }.into()
                }
                Ok(Err(error)) => pending.fail(error).await.into(),
                Err(stop) => Called::lost(stop, pending.give_up(stop)),
            };
        }
    }

    /// Sends the call, on the connection `on` if one is given, or lets a parked one go on.
    async fn launch(
        self: &Arc<Self>,
        call: Call,
        on: Option<Arc<Connection>>,
        relay: Option<&Relay>,
        limit: &Limit,
    ) -> Result<PendingCall, Outcome> {
        let Call { tool, args, continuation } = call;
        if !args.is_object() {
            return Err(Outcome::NotSent("the arguments are not an object".into()));
        }
        let (method, mut params) = if tool.is_read() {
            (tool.own_name(), args)
        } else {
            ("tools/call", Value::from_iter([("name", tool.own_name().into()), ("arguments", args)]))
        };
        if let Some(mut continuation) = continuation {
            let round = Option::<Round>::deserialize(&continuation.state).ok().map(Option::unwrap_or_default);
            let responses = match relay {
                Some(_) => Some(continuation.answers.pop().unwrap_or_default()),
                None => round.as_ref().and_then(|round| round.respond(&continuation.answers)).map(Value::from_iter),
            };
            let (Some(round), Some(responses)) = (round, responses) else {
                return Err(Outcome::NotSent("the answers do not fit what the tool asked".into()));
            };
            if let Some(key) = round.parked {
                let may_answer = limit.clear().await.is_ok();
                let response = responses.get(if relay.is_some() { RELAYED_ASK } else { "" });
                return self.resume(&key, response.filter(|_| may_answer));
            }
            if let Some(state) = round.request_state {
                params["requestState"] = state.into();
            }
            if responses.as_object().is_some_and(|responses| !responses.is_empty()) {
                params["inputResponses"] = responses;
            }
        }
        self.depart(Some(&tool), on, (method, params), relay, limit).await
    }

    async fn depart(
        self: &Arc<Self>,
        tool: Option<&Tool>,
        on: Option<Arc<Connection>>,
        request: (&str, Value),
        relay: Option<&Relay>,
        limit: &Limit,
    ) -> Result<PendingCall, Outcome> {
        let depart = async {
            let connection = if on.is_some() { on } else { self.connection().await };
            tool.map(|tool| self.listing.confirm(tool)).transpose()?;
            let connection =
                connection.ok_or_else(|| Outcome::NotSent(format!("the server `{}` is down", self.name)))?;
            limit.clear().await.map_err(|stop| stop.not_sent())?;
            PendingCall::depart(&self.name, connection, request, tool.map_or(Impact::Lookup, |it| it.impact), relay)
                .await
        };
        limit.bound(depart).await.map_err(|stop| stop.not_sent())?
    }

    fn resume(&self, key: &str, response: Option<&Value>) -> Result<PendingCall, Outcome> {
        let (pending, reply) = self.parked.lock().remove(key).ok_or_else(|| {
            Outcome::Lost(format!("the call to `{}` that asked is no longer open, so it cannot go on", self.name))
        })?;
        if let Some(response) = response {
            // If the server has stopped waiting, the call's own answer says what it did instead.
            let _ = reply.send(response.clone());
        }
        Ok(pending)
    }

    /// Only a legacy server waits for an answer, so only it needs to be told.
    pub fn abandon(&self, state: &Value) {
        let key = Round::deserialize(state).ok().and_then(|round| round.parked);
        if let Some((mut pending, reply)) = key.and_then(|key| self.parked.lock().remove(&key)) {
            let _ = reply.send(input::declined());
            // The call is kept until it ends, so that a server which is being replaced is not stopped before it hears.
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                runtime.spawn(async move { drop(timeout(DECLINE_TIMEOUT, pending.land()).await) });
            }
        }
    }
}
