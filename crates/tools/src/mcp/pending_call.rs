//! One call, from when it leaves until it is answered or given up.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    CancelledNotificationParam, ClientNotification, ClientRequest, CustomNotification, CustomRequest, MetaObject,
    RequestMetaObject,
};
use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceError};
use sayso_workflow::tool::{Impact, Outcome, Tool};
use serde_json::{Map, Value, json};
use tokio::time::timeout;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::answer;
use super::connection::Connection;
use super::interceptor::Watch;
use super::server_messages::{Ask, Ticket};
use crate::call::{LATE_WINDOW, Relay, Stop};

/// How long a notice of cancellation may take to leave.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct PendingCall {
    /// Only a call or a read can be continued. Nobody would come back for a listing.
    pub takes_input: bool,
    server: String,
    impact: Impact,
    connection: Arc<Connection>,
    request: RequestHandle<RoleClient>,
    ticket: Ticket,
    watch: Watch,
    is_relayed: bool,
    _counted: TaskTrackerToken,
}

pub(super) enum CallEnd {
    Ended(Outcome),
    /// A legacy server wants input, and the call stays open.
    Asked(Ask),
}

impl PendingCall {
    /// Hands the call to the connection. If this fails or is dropped, nothing has left.
    pub async fn depart(
        server: &str,
        connection: Arc<Connection>,
        (method, params): (&str, Value),
        impact: Impact,
        relay: Option<&Relay>,
    ) -> Result<Self, Outcome> {
        let (ticket, _counted) = (connection.server_messages.ticket(relay.is_some()), connection.pending_calls.token());
        let (mut request, mut options) = (CustomRequest::new(method, Some(params)), PeerRequestOptions::no_options());
        let takes_input = method == "tools/call" || Tool::READS.contains(&method);
        let (watch, is_relayed) = (Watch::taking(relay.and_then(|relay| relay.progress.clone())), relay.is_some());
        request.extensions.insert(watch.clone());
        if let Some(relay) = relay.filter(|_| connection.is_modern()) {
            let declared = ("io.modelcontextprotocol/clientCapabilities".into(), relay.capabilities.clone().into());
            options = options.with_meta(RequestMetaObject(MetaObject(Map::from_iter([declared]))));
        }
        match connection.peer.send_cancellable_request(ClientRequest::CustomRequest(request), options).await {
            Ok(request) => Ok(Self {
                takes_input,
                server: server.into(),
                impact,
                connection,
                request,
                ticket,
                watch,
                is_relayed,
                _counted,
            }),
            Err(_) => Err(Outcome::NotSent(format!("the connection to the server `{server}` has closed"))),
        }
    }

    /// It may be dropped and called again, until it has given `Ended`.
    pub async fn land(&mut self) -> Result<CallEnd, ServiceError> {
        tokio::select! {
            biased;
            answered = &mut self.request.rx => {
                let result = answered.unwrap_or(Err(ServiceError::TransportClosed))?;
                let result = self.watch.result().unwrap_or_else(|| json!(result));
                let outcome = if self.is_relayed { answer::of_relayed(result) } else { answer::of_result(result, self.impact) };
                Ok(CallEnd::Ended(outcome))
            }
            ask = self.ticket.next_ask(&self.request.id) => Ok(CallEnd::Asked(ask)),
        }
    }

    pub async fn fail(self, error: ServiceError) -> Outcome {
        let answer = if let ServiceError::McpError(error) = &error { Some(json!({ "error": error })) } else { None };
        let server = &self.server;
        match self.connection.outcome(error).await {
            Outcome::NotSent(reason) => {
                Outcome::NotSent(format!("the server `{server}` did not get the call: {reason}"))
            }
            Outcome::Lost(reason) => Outcome::Lost(format!("the server `{server}` gave no result: {reason}")),
            Outcome::Failed(error) => match answer {
                None => Outcome::Failed(format!("the server `{server}` refused the call: {error}")),
                Some(reply) if self.is_relayed => Outcome::Rejected { error, reply },
                Some(_) => Outcome::Failed(error),
            },
            outcome => outcome,
        }
    }

    /// Tells the server to stop, and listens for an answer that was already on its way.
    pub async fn give_up(mut self, stop: Stop) -> Outcome {
        let gone = Outcome::Lost(stop.to_string());
        let (peer, id) = (self.connection.peer.clone(), self.request.id.clone());
        let hangs_up = self.connection.cancels_by_hanging_up();
        if !hangs_up {
            // As a custom notice, because rmcp throws away the answer to a call that it knows to be cancelled.
            let params = json!({ "requestId": id, "reason": stop.to_string() });
            let notice = CustomNotification::new("notifications/cancelled", Some(params));
            let _ =
                timeout(NOTICE_TIMEOUT, peer.send_notification(ClientNotification::CustomNotification(notice))).await;
        }
        // Hanging up loses the answer, so after a timeout it waits; someone who cancelled wants it now.
        if !hangs_up || matches!(stop, Stop::Timeout(_)) {
            let listening = async {
                loop {
                    match self.land().await {
                        Ok(CallEnd::Asked(_)) => {}
                        Ok(CallEnd::Ended(outcome)) => break Ok(outcome),
                        Err(error) => break Err(error),
                    }
                }
            };
            match timeout(LATE_WINDOW - 3 * NOTICE_TIMEOUT, listening).await {
                Ok(Ok(outcome)) => return outcome,
                Ok(Err(error)) => return self.fail(error).await,
                Err(_) => {}
            }
        }
        // This closes the call's HTTP stream, and frees what rmcp keeps for it.
        let _ = peer.notify_cancelled(CancelledNotificationParam::new(Some(id), Some(stop.to_string()))).await;
        gone
    }
}
