//! What Sayso itself says to an agent. It names the page where a person decides, and never a way to decide.

use sayso_engine::gateway::{Reply, Ticket};
use sayso_machine::card;
use sayso_machine::prompt::Approval;
use sayso_text::show;
use serde_json::{Value, json};

use super::exchange::Exchange;
use super::message::{Fault, GATED};
use super::stream::Answer;

const STATUS_TOOL: &str = "sayso_status";

pub fn status_tool(name: &str) -> Value {
    json!({
        "name": name,
        "description": "Wait for an earlier call that was answered with \"approval pending\" or \"still running\", and \
                        get its result. If a person has approved that call, this is what lets it run.",
        "inputSchema": {
            "type": "object",
            "properties": { "id": { "type": "string", "description": "The id that the earlier answer gave." } },
            "required": ["id"],
        },
        "annotations": { "destructiveHint": false, "idempotentHint": true },
    })
}

pub fn invitation(approval: &Approval) -> String {
    format!("The call to {} needs a person's approval. Open this page to decide.", show::line(&approval.tool))
}

pub fn question(approval: &Approval) -> String {
    let args = card::arguments(&approval.args, &approval.sources, "  ");
    let reason = show::line(approval.reason.trim_end_matches('.'));
    format!("Approve this call to {}?{args}\nHeld because {reason}.", show::line(&approval.tool))
}

pub fn tool_error(text: String) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "isError": true })
}

impl Exchange {
    /// A client may use several of the servers' endpoints, and some clients refuse two tools of one name.
    pub fn status_tool_name(&self) -> String {
        let server = self.endpoint.server.as_ref().filter(|_| self.endpoint.engine().config().servers.len() > 1);
        server.map_or_else(|| STATUS_TOOL.into(), |server| format!("{STATUS_TOOL}_{server}"))
    }

    /// Either name can be called, since a client may have listed its tools before a server was added or removed.
    pub fn is_status_tool(&self, name: &str) -> bool {
        let suffix = name.strip_prefix(STATUS_TOOL);
        suffix
            .is_some_and(|it| it.is_empty() || self.endpoint.server.as_ref().is_some_and(|own| it == format!("_{own}")))
    }

    pub fn link(&self, approval: &Approval) -> String {
        format!("{}/approvals/{}", self.endpoint.gateway.console_url, approval.id)
    }

    /// The answer that ends a request: the server's, or else Sayso's word on why there is none.
    pub fn conclude(&self, reply: Reply, ticket: &Ticket) -> Answer {
        let is_call = !matches!(self.request.method.as_str(), "resources/read" | "prompts/get");
        let resume = match ticket.run() {
            Some(run) if is_call => {
                format!("call {} with {}, or repeat the same call", self.status_tool_name(), json!({ "id": run }))
            }
            _ => "repeat the same request".into(),
        };
        // An agent that is told of a sent call that it was not made would do the same thing a second time.
        let again = if ticket.was_called { " again (its earlier attempt may have happened)" } else { "" };
        let mut about = json!({ "id": ticket.run() });
        let (status, text) = match reply {
            Reply::Result { result, edited } => return Ok(noting_edit(result, edited)),
            Reply::Error(error) => return Err(Fault::of(error)),
            Reply::Held(approval) => {
                let link = self.link(&approval);
                let text = format!(
                    "approval pending. The call to {} has not been made{again}. Give a person this link to \
                     decide:\n{link}\nTo wait for the decision and get the result, {resume}.",
                    approval.tool,
                );
                (about["approval"], about["url"]) = (json!(approval.id), link.into());
                ("pending", text)
            }
            Reply::Running | Reply::Asks(_) => ("running", format!("still running. To get the result, {resume}.")),
            Reply::Uncertain => {
                let text = "the call was sent and no result came back, so it may or may not have happened. It is not \
                            repeated until a person has checked. To learn what they found,";
                ("uncertain", format!("{text} {resume}."))
            }
            Reply::Denied(why) => (
                "denied",
                format!(
                    "denied, so the call was not made{again}: {why}\n\
                     Do not repeat it, and do not try another way to the same end."
                ),
            ),
            Reply::Happened(why) => ("happened", format!("the call's result was lost, but {why}.")),
            Reply::Cancelled(why) => ("cancelled", why),
            Reply::Failed(why) => ("failed", why),
            Reply::Unavailable(why) => ("unavailable", why),
        };
        about["status"] = status.into();
        let text = format!("Sayso: {text}");
        if !is_call {
            return Err(Fault::new(GATED, text).with_data(about));
        }
        // Even a call that happened is an error here, since a client would hold a success against the output schema.
        let mut result = tool_error(text);
        result["_meta"] = json!({ "sayso/call": about });
        Ok(result)
    }
}

/// The model must learn of an edit, or it would go on as if its own arguments had been used.
fn noting_edit(mut result: Value, edited: Option<Value>) -> Value {
    let (Some(args), Some(fields)) = (edited, result.as_object_mut()) else { return result };
    if let Some(Value::Array(content)) = fields.get_mut("content") {
        let text = format!("Sayso: a person edited the arguments before approving. The call was made with: {args}");
        content.push(json!({ "type": "text", "text": text }));
    }
    if let Value::Object(meta) = fields.entry("_meta").or_insert_with(|| json!({})) {
        meta.insert("sayso/editedArguments".into(), args);
    }
    result
}
