//! Keeps a server's requests for input from a client that has not said it can take them.
//!
//! A legacy server was told once, for all clients, that it may ask. A modern one may ask against the protocol.

use sayso_engine::gateway::{Reply, Target, Ticket, Wait};
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::message::{Fault, MISSING_CAPABILITY};

/// How often one request of a client tells a server that nobody can answer.
const MOST_REFUSALS: usize = 5;
const NOTE: &str = "Sayso: the server asked for input that this client cannot give, and was told that the question was \
                    cancelled.";

impl Exchange {
    /// Gives `requests` back if the client can take them all. Otherwise it cancels them, so that the call can end.
    pub async fn screen(
        &self,
        target: &Target,
        ticket: &mut Ticket,
        mut requests: Value,
        wait: Wait,
    ) -> Result<Reply, Fault> {
        let mut refusals = 0;
        loop {
            let asked = || requests.as_object().into_iter().flatten();
            let needed: Map<_, _> = asked().filter_map(|(_, request)| self.lack_for(request)).collect();
            if needed.is_empty() {
                return Ok(Reply::Asks(requests));
            }
            // Only an elicitation has an answer that means no.
            if refusals == MOST_REFUSALS || !needed.contains_key("elicitation") {
                let fault = Fault::new(MISSING_CAPABILITY, "the server needs input that this client cannot give");
                return Err(fault.with_data(json!({ "requiredCapabilities": needed })));
            }
            let elicitations = asked().filter(|(_, request)| request["method"] == "elicitation/create");
            let cancels = elicitations.map(|(key, _)| (key.clone(), json!({ "action": "cancel" }))).collect();
            match self.endpoint.engine().gateway.visit(&self.visit, target, ticket, cancels, wait).await? {
                Reply::Asks(more) => (requests, refusals) = (more, refusals + 1),
                Reply::Result { mut result, edited } => {
                    if let Some(Value::Array(content)) = result.get_mut("content") {
                        content.push(json!({ "type": "text", "text": NOTE }));
                    }
                    return Ok(Reply::Result { result, edited });
                }
                reply => return Ok(reply),
            }
        }
    }

    /// The capability that `request` needs and the client has not declared.
    fn lack_for(&self, request: &Value) -> Option<(String, Value)> {
        let (name, relay) = (request["method"].as_str()?.split('/').next()?, &self.visit.relay);
        if name == "elicitation" {
            let mode = request["params"]["mode"].as_str().unwrap_or("form");
            return (!relay.elicits(mode)).then(|| (name.into(), json!({ mode: {} })));
        }
        (!relay.capabilities.contains_key(name)).then(|| (name.into(), json!({})))
    }
}
