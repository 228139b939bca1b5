//! Takes what a server sends unasked: notice of changed tools, and the legacy era's requests for input.
//!
//! Over stdio, such a request does not say which call it belongs to. It waits here until that is clear: until every
//! call that is still under way has a request to match. An answer always goes to the request that was shown.
//! Several at once are matched in order, unless that could show one agent what was meant for someone else.

use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
    FormElicitationCapability, Implementation, ProtocolVersion, RequestId, UrlElicitationCapability,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::Value;
use tokio::sync::{oneshot, watch};

/// A server's `elicitation/create`. Dropping it answers with an error, which is neither a yes nor a no.
pub(super) struct Ask {
    pub params: Value,
    pub reply: oneshot::Sender<Value>,
    /// The call on whose HTTP stream it came.
    call: Option<RequestId>,
}

#[derive(Default)]
struct Queue {
    asks: Vec<Ask>,
    /// The calls under way, oldest first.
    calls: Vec<Place>,
    issued: u64,
}

struct Place {
    ticket: u64,
    is_parked: bool,
    /// Its requests go to another MCP client.
    is_relayed: bool,
}

#[derive(Clone, Default)]
pub(super) struct ServerMessages {
    queue: Arc<watch::Sender<Queue>>,
    /// Counts the notices that the tools changed.
    pub changes: watch::Sender<u64>,
    /// Signal that its prompts, or its resources, changed.
    pub prompt_changes: watch::Sender<()>,
    pub resource_changes: watch::Sender<()>,
}

/// A call's place at the desk, taken before the call is sent.
pub(super) struct Ticket {
    queue: Arc<watch::Sender<Queue>>,
    number: u64,
}

impl ServerMessages {
    pub fn ticket(&self, is_relayed: bool) -> Ticket {
        let mut number = 0;
        change_calls(&self.queue, |queue| {
            queue.issued += 1;
            number = queue.issued;
            queue.calls.push(Place { ticket: number, is_parked: false, is_relayed });
        });
        Ticket { queue: self.queue.clone(), number }
    }

    pub fn note_change(&self) {
        self.changes.send_modify(|count| *count += 1);
    }
}

impl Ticket {
    /// Waits for a request that belongs to this call, whose id is `id`. The call then counts as parked.
    pub async fn next_ask(&self, id: &RequestId) -> Ask {
        change_calls(&self.queue, |queue| queue.set_parked(self.number, false));
        let mut changes = self.queue.subscribe();
        loop {
            let mut claimed = None;
            self.queue.send_if_modified(|queue| {
                claimed = queue.claim(self.number, id);
                claimed.is_some()
            });
            if let Some(ask) = claimed {
                return ask;
            }
            // The ticket holds the sender, so the channel stays open.
            let _ = changes.changed().await;
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        change_calls(&self.queue, |queue| {
            queue.calls.retain(|call| call.ticket != self.number);
            if queue.calls.is_empty() {
                queue.asks.clear();
            }
        });
    }
}

/// Wakes the other calls only if there is a request to claim. Waking all for each would make a fan-out quadratic.
fn change_calls(queue: &watch::Sender<Queue>, change: impl FnOnce(&mut Queue)) {
    queue.send_if_modified(|queue| {
        change(queue);
        !queue.asks.is_empty()
    });
}

impl Queue {
    fn set_parked(&mut self, ticket: u64, parked: bool) {
        self.calls.iter_mut().filter(|call| call.ticket == ticket).for_each(|call| call.is_parked = parked);
    }

    fn claim(&mut self, ticket: u64, id: &RequestId) -> Option<Ask> {
        self.asks.retain(|ask| !ask.reply.is_closed());
        if self.asks.is_empty() {
            return None;
        }
        let waiting: Vec<_> = self.calls.iter().filter(|call| !call.is_parked).collect();
        let mut unnamed = self.asks.iter().filter(|ask| ask.call.is_none()).count();
        if unnamed >= waiting.len() && waiting.len() > 1 && waiting.iter().any(|call| call.is_relayed) {
            // All but the first are refused. Once their calls have ended, it is clear whose that one is.
            let mut is_first = true;
            self.asks.retain(|ask| ask.call.is_some() || std::mem::take(&mut is_first));
            unnamed = 1;
        }
        let is_next = waiting.first().is_some_and(|call| call.ticket == ticket) && unnamed >= waiting.len();
        let index = self.asks.iter().position(|ask| ask.call.as_ref().map_or(is_next, |call| call == id))?;
        self.set_parked(ticket, true);
        Some(self.asks.remove(index))
    }
}

impl ClientHandler for ServerMessages {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        capabilities.elicitation = Some(forms.with_url(UrlElicitationCapability::new()));
        let mut info = ClientConfig::new(capabilities, Implementation::new("sayso", env!("CARGO_PKG_VERSION")));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let unasked = || ErrorData::internal_error("no one could be asked", None);
        let call = match context.extensions.get() {
            Some(InboundStreamOrigin::OutboundRequest(id)) => Some(id.clone()),
            _ => None,
        };
        let (reply, answer) = oneshot::channel();
        let ask = Ask { params: serde_json::to_value(request).map_err(|_| unasked())?, reply, call };
        self.queue.send_modify(|queue| queue.asks.extend((!queue.calls.is_empty()).then_some(ask)));
        let answer = context.ct.run_until_cancelled(answer).await.and_then(Result::ok).ok_or_else(unasked)?;
        serde_json::from_value(answer).map_err(|_| unasked())
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.prompt_changes.send_replace(());
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.resource_changes.send_replace(());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(server_messages: &ServerMessages, text: &str) -> oneshot::Receiver<Value> {
        let (reply, answer) = oneshot::channel();
        server_messages.queue.send_modify(|queue| queue.asks.push(Ask { params: text.into(), reply, call: None }));
        answer
    }

    fn claim(ticket: &Ticket) -> Option<Value> {
        let mut claimed = None;
        ticket.queue.send_modify(|queue| claimed = queue.claim(ticket.number, &RequestId::Number(0)));
        claimed.map(|ask| ask.params)
    }

    #[test]
    fn a_question_that_may_be_anothers_is_never_shown_to_an_agent() {
        let server_messages = ServerMessages::default();
        let (agents, owners) = (server_messages.ticket(true), server_messages.ticket(false));
        let (_kept, mut refused) = (ask(&server_messages, "the owner's"), ask(&server_messages, "the agent's"));
        assert_eq!((claim(&agents), claim(&owners)), (None, None));
        assert_eq!(refused.try_recv(), Err(oneshot::error::TryRecvError::Closed));
        drop(agents);
        assert_eq!(claim(&owners), Some("the owner's".into()));
    }
}
