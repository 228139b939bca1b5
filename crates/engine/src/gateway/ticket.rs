//! What an agent hands back to go on with a call.

use jiff::SignedDuration;
use sayso_machine::id::{PromptId, RunId};
use sayso_machine::prompt::Decision;
use sayso_policy::principal::Principal;
use sayso_workflow::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Target;
use crate::{Error, Gateway};

/// Long enough for a client to sit on a link overnight. After it, the same call without state still finds its run.
const STATE_LIFE: SignedDuration = SignedDuration::from_hours(24);
const TASK: &str = "task";

/// A ticket says which call is meant and what its client was asked. It releases nothing: only the store does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) run: Option<RunId>,
    /// The run's round of input that the client was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) round: Option<u32>,
    /// The same for a look-up, which has no run to keep the server's state in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) upstream: Option<Value>,
    /// The approval that the client was asked to show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<PromptId>,
    /// Whether that was as a form.
    #[serde(default)]
    pub as_form: bool,
    /// How often the client was told to come back.
    #[serde(default)]
    pub rounds: u32,
    /// Whether the call has ever been sent. Each visit reads it from the run, so it is not sealed.
    #[serde(skip)]
    pub was_called: bool,
}

impl Ticket {
    /// The key of Sayso's own request among a round's `inputRequests`.
    pub const REQUEST: &str = "sayso";
    pub const TASK_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

    /// The form that stands for an approval, where the owner trusts a client's forms.
    pub fn form() -> Value {
        let approve = json!({ "type": "boolean", "title": "Approve", "default": false });
        let note = json!({ "type": "string", "title": "Note" });
        json!({ "type": "object", "properties": { "approve": approve, "note": note }, "required": ["approve"] })
    }

    pub fn run(&self) -> Option<&RunId> {
        self.run.as_ref()
    }

    /// What `responses` say to the form for `approval`, with the note. Closing the form says nothing.
    pub(super) fn form_answer(&self, approval: &PromptId, responses: &Value) -> Option<(Decision, Option<String>)> {
        let response =
            responses.get(Self::REQUEST).filter(|_| self.as_form && self.shown.as_ref() == Some(approval))?;
        let decision = match (response["action"].as_str()?, response["content"]["approve"].as_bool()) {
            ("accept", Some(true)) => Decision::Approve { args: None },
            ("accept", Some(false)) | ("decline", _) => Decision::Deny,
            _ => return None,
        };
        Some((decision, response["content"]["note"].as_str().filter(|it| !it.trim().is_empty()).map(Into::into)))
    }
}

impl Target {
    /// Equal for identical calls of one caller, and for no others.
    pub(super) fn digest(&self, by: &Principal) -> String {
        match self {
            Self::Call { tool, args } => call_digest(by, tool, args),
            Self::Run(run) => digest::of_json(&json!([by.name, run])),
        }
    }
}

pub(super) fn call_digest(by: &Principal, tool: &str, args: &Value) -> String {
    digest::of_json(&json!([by.name, tool, args]))
}

impl Gateway {
    /// `ticket` as a `requestState`, which opens only for the same caller, tool and arguments.
    pub async fn seal_state(&self, by: &Principal, target: &Target, ticket: &Ticket) -> Result<String, Error> {
        self.seal(by, &target.digest(by), STATE_LIFE, ticket).await
    }

    pub async fn open_state(&self, by: &Principal, target: &Target, state: &str) -> Result<Ticket, Error> {
        let why = "`requestState` is not one that Sayso gave for this call, or it has expired; call again without it";
        self.unseal(by, &target.digest(by), state).await?.ok_or_else(|| Error::Invalid(why.into()))
    }

    /// The id of a task that stands for `run`. It cannot be guessed, and opens only for `by`.
    pub async fn seal_task(&self, by: &Principal, run: &RunId) -> Result<String, Error> {
        self.seal(by, TASK, Ticket::TASK_LIFE, run).await
    }

    pub async fn open_task(&self, by: &Principal, task: &str) -> Result<RunId, Error> {
        self.unseal(by, TASK, task).await?.ok_or_else(|| Error::NotFound("there is no such task".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown_as_form() -> (PromptId, Ticket) {
        let approval = PromptId::new("r1-2");
        (approval.clone(), Ticket { shown: Some(approval), as_form: true, ..Ticket::default() })
    }

    fn responses(action: &str, content: Value) -> Value {
        json!({ "sayso": { "action": action, "content": content } })
    }

    #[test]
    fn only_an_accepted_form_with_its_box_ticked_approves() {
        let ((approval, ticket), yes) = (shown_as_form(), || Decision::Approve { args: None });
        for (action, content, answer) in [
            ("accept", json!({ "approve": true, "note": " " }), Some((yes(), None))),
            ("accept", json!({ "approve": false, "note": "later" }), Some((Decision::Deny, Some("later".to_owned())))),
            ("decline", json!({ "approve": true }), Some((Decision::Deny, None))),
            ("cancel", json!({ "approve": true }), None),
            ("accept", json!({ "approve": "true" }), None),
            ("accept", Value::Null, None),
        ] {
            let responses = responses(action, content);
            assert_eq!(ticket.form_answer(&approval, &responses), answer, "{responses}");
        }
    }

    #[test]
    fn an_answer_counts_only_for_the_approval_that_was_shown_as_a_form() {
        let ((approval, ticket), yes) = (shown_as_form(), responses("accept", json!({ "approve": true })));
        assert_eq!(ticket.form_answer(&PromptId::new("r1-3"), &yes), None);
        assert_eq!(ticket.form_answer(&approval, &json!({ "upstream": yes["sayso"] })), None);
        let as_link = Ticket { as_form: false, ..ticket };
        assert_eq!(as_link.form_answer(&approval, &yes), None);
    }
}
