//! The requests that pass the gate, and how each kind of client is made to wait.
//!
//! | The client | A held call |
//! |---|---|
//! | modern, with tasks | a task, at once |
//! | modern, can show a link or a trusted form | `input_required` at once; each retry is held, for a few rounds |
//! | legacy, can show one | is asked on the response's stream, while the request is held |
//! | any other | the request is held |
//!
//! A wait that ends with no decision ends in an error that says so, and how to go on.

use std::time::Duration;

use sayso_engine::gateway::{Reply, Target, Ticket, Wait};
use sayso_engine::new_id;
use sayso_machine::id::{PromptId, RunId};
use sayso_machine::prompt::Approval;
use sayso_text::show;
use sayso_workflow::tool::Tool;
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::message::{Fault, INTERNAL_ERROR};
use super::stream::{Answer, notification};
use super::{headers, words};

/// The official clients give up at ten rounds. The rest are left for the server's own requests for input.
const MOST_ROUNDS: u32 = 6;
/// How often a legacy client's call goes back to a server that keeps wanting more, and the pause if it asked nothing.
const MOST_LEGACY_ROUNDS: u32 = 50;
const PAUSE: Duration = Duration::from_millis(250);

/// How a client can put an approval before its user.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Showing {
    Link,
    Form,
}

impl Exchange {
    pub async fn call_tool(&self) -> Answer {
        let name = self.request.text("name")?;
        let args = match &self.request.params["arguments"] {
            Value::Null => json!({}),
            args @ Value::Object(_) => args.clone(),
            _ => return Err(Fault::invalid("`arguments` must be an object")),
        };
        if self.is_status_tool(name) {
            return self.status(&args).await;
        }
        let (server, own_name) = self.locate(name)?;
        if Tool::READS.contains(&own_name) {
            return Err(Fault::invalid(format!("there is no tool called `{name}`")));
        }
        let tool = format!("{server}.{own_name}");
        if self.request.is_modern
            && let Ok(Some(tool)) = self.endpoint.engine().gateway.served_tool(&tool).await
        {
            headers::check_arguments(&self.endpoint.headers, &tool.input_schema, &args)?;
        }
        self.pass_gate(Target::Call { tool, args }).await
    }

    pub async fn read_resource(&self) -> Answer {
        let uri = self.request.text("uri")?;
        let tool = format!("{}.{}", self.server_of(uri).await?, self.request.method);
        self.pass_gate(Target::Call { tool, args: json!({ "uri": uri }) }).await
    }

    pub async fn get_prompt(&self) -> Answer {
        let (server, name) = self.locate(self.request.text("name")?)?;
        let mut args = json!({ "name": name });
        if let Some(arguments) = self.request.params.get("arguments").filter(|it| !it.is_null()) {
            args["arguments"] = arguments.clone();
        }
        self.pass_gate(Target::Call { tool: format!("{server}.{}", self.request.method), args }).await
    }

    /// The status tool. It takes a run's id or an approval's, since an agent may have kept only the link.
    async fn status(&self, args: &Value) -> Answer {
        let id = args["id"].as_str().and_then(|id| id.trim().rsplit('/').next()).unwrap_or_default();
        let run = PromptId::new(id).run().unwrap_or_else(|| RunId::new(id));
        match self.endpoint.engine().gateway.gateway_call(&self.visit.by, &run).await {
            Ok(gateway_call) if !Tool::READS.iter().any(|read| gateway_call.tool.ends_with(&format!(".{read}"))) => {
                self.pass_gate(Target::Run(run)).await
            }
            Ok(_) | Err(sayso_engine::Error::NotFound(_)) => {
                let id = show::clip(id, 80);
                Ok(words::tool_error(format!(
                    "You made no tool call with the id `{id}`. Give the `id` that Sayso named."
                )))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn pass_gate(&self, target: Target) -> Answer {
        let mut ticket = match &self.request.params["requestState"] {
            Value::Null => Ticket::default(),
            state => {
                self.endpoint.engine().gateway.open_state(&self.visit.by, &target, state.as_str().unwrap_or("")).await?
            }
        };
        let showing = match self.visit.by.person_behind_forms(&self.endpoint.engine().config().gateway.trust_forms) {
            // Whoever uses the status tool has been given the link.
            _ if matches!(target, Target::Run(_)) => None,
            Some(_) if self.visit.relay.elicits("form") => Some(Showing::Form),
            _ => self.visit.relay.elicits("url").then_some(Showing::Link),
        };
        if self.request.is_modern {
            self.round(&target, &mut ticket, showing).await
        } else {
            self.converse(&target, &mut ticket, showing).await
        }
    }

    pub async fn go(&self, target: &Target, ticket: &mut Ticket, responses: Value, wait: Wait) -> Result<Reply, Fault> {
        match self.endpoint.engine().gateway.visit(&self.visit, target, ticket, responses, wait).await? {
            Reply::Asks(requests) => Box::pin(self.screen(target, ticket, requests, wait)).await,
            reply => Ok(reply),
        }
    }

    /// One round with a modern client.
    async fn round(&self, target: &Target, ticket: &mut Ticket, showing: Option<Showing>) -> Answer {
        let responses = self.request.params["inputResponses"].clone();
        let is_dismissed = ticket.shown.is_some() && dismisses(&responses[Ticket::REQUEST]);
        let as_task = self.takes_tasks() && self.request.method == "tools/call" && showing != Some(Showing::Form);
        let is_eager = as_task || is_dismissed || (showing.is_some() && ticket.shown.is_none());
        let reply = self.go(target, ticket, responses, if is_eager { Wait::Result } else { Wait::DecisionAndResult });
        let reply = reply.await?;
        let goes_on = !is_dismissed && ticket.rounds < MOST_ROUNDS && !self.visit.hurry.is_cancelled();
        let requests = match (&reply, showing) {
            (Reply::Asks(requests), _) => requests.clone(),
            (Reply::Held(_) | Reply::Running, _) if as_task => return self.new_task(&reply, ticket).await,
            (Reply::Held(approval), Some(showing)) if goes_on && ticket.shown.as_ref() != Some(&approval.id) => {
                json!({ Ticket::REQUEST: self.show(approval, showing, ticket) })
            }
            (Reply::Held(_) | Reply::Running, Some(_)) if goes_on => Value::Null,
            _ => return self.conclude(reply, ticket),
        };
        ticket.rounds += 1;
        let state = self.endpoint.engine().gateway.seal_state(&self.visit.by, target, ticket).await?;
        let mut result = json!({ "resultType": "input_required", "requestState": state });
        if !requests.is_null() {
            result["inputRequests"] = requests;
        }
        Ok(result)
    }

    /// The whole call with a legacy client, which is asked things while its request stays open.
    async fn converse(&self, target: &Target, ticket: &mut Ticket, showing: Option<Showing>) -> Answer {
        let wait = if showing.is_some() { Wait::Result } else { Wait::DecisionAndResult };
        let mut reply = self.go(target, ticket, Value::Null, wait).await?;
        if let (Reply::Held(approval), Some(showing)) = (&reply, showing) {
            let request = self.show(approval, showing, ticket);
            reply = self.hold_showing(target, ticket, &request).await?;
        }
        for _ in 0..MOST_LEGACY_ROUNDS {
            let Reply::Asks(requests) = &reply else { return self.conclude(reply, ticket) };
            let asking = self.visit.hurry.run_until_cancelled(self.ask_each(requests));
            let Some(Some(responses)) = self.visit.cancel.run_until_cancelled(asking).await else { break };
            reply = self.go(target, ticket, responses, Wait::DecisionAndResult).await?;
        }
        Err(Fault::new(INTERNAL_ERROR, "the server still wanted input when the request had to end"))
    }

    async fn hold_showing(&self, target: &Target, ticket: &mut Ticket, request: &Value) -> Result<Reply, Fault> {
        let id = json!(new_id('q'));
        let (answer, reply) = tokio::select! {
            biased;
            answer = self.ask(&id, request) => (answer, None),
            reply = self.go(target, ticket, Value::Null, Wait::DecisionAndResult) => (Value::Null, Some(reply?)),
        };
        let reply = match reply {
            Some(reply) => {
                self.say(notification("notifications/cancelled", json!({ "requestId": id }))).await;
                reply
            }
            None => {
                let wait = if dismisses(&answer) { Wait::Result } else { Wait::DecisionAndResult };
                self.go(target, ticket, json!({ Ticket::REQUEST: answer }), wait).await?
            }
        };
        if !ticket.as_form && !matches!(reply, Reply::Held(_)) {
            self.say(notification("notifications/elicitation/complete", json!({ "elicitationId": id }))).await;
        }
        Ok(reply)
    }

    async fn ask_each(&self, requests: &Value) -> Value {
        let mut responses = Map::new();
        for (key, request) in requests.as_object().into_iter().flatten() {
            let response = match self.ask(&json!(new_id('q')), request).await {
                Value::Null if request["method"] == "elicitation/create" => json!({ "action": "cancel" }),
                Value::Null => continue,
                response => response,
            };
            responses.insert(key.clone(), response);
        }
        if responses.is_empty() {
            tokio::time::sleep(PAUSE).await;
        }
        responses.into()
    }

    /// The request that puts `approval` before the client's user.
    fn show(&self, approval: &Approval, showing: Showing, ticket: &mut Ticket) -> Value {
        (ticket.shown, ticket.as_form) = (Some(approval.id.clone()), showing == Showing::Form);
        let params = match showing {
            Showing::Link => {
                json!({ "mode": "url", "message": words::invitation(approval), "url": self.link(approval) })
            }
            Showing::Form => json!({ "message": words::question(approval), "requestedSchema": Ticket::form() }),
        };
        json!({ "method": "elicitation/create", "params": params })
    }
}

/// Whether the user turned a link or a form away. That is no decision, but there is no point in waiting for one.
fn dismisses(response: &Value) -> bool {
    matches!(response["action"].as_str(), Some("decline" | "cancel"))
}
