//! The tasks extension. A task is a view of a call's run, so it is as durable; each poll is its agent coming back.

use jiff::Timestamp;
use sayso_engine::Error;
use sayso_engine::gateway::{Reply, Target, Ticket, Wait};
use sayso_machine::id::RunId;
use serde_json::{Value, json};

use super::exchange::Exchange;
use super::message::{Fault, INTERNAL_ERROR, MISSING_CAPABILITY};
use super::stream::Answer;

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const POLL_MS: u32 = 2000;

impl Exchange {
    pub fn takes_tasks(&self) -> bool {
        self.request.capabilities["extensions"][EXTENSION].is_object()
    }

    pub async fn new_task(&self, reply: &Reply, ticket: &Ticket) -> Answer {
        let run = ticket.run().ok_or_else(|| Fault::new(INTERNAL_ERROR, "the call has no run"))?;
        let id = self.endpoint.engine().gateway.seal_task(&self.visit.by, run).await?;
        let mut task = self.describe(&id, run, reply.clone(), ticket).await?;
        task["resultType"] = "task".into();
        Ok(task)
    }

    /// `tasks/get`, `tasks/update` and `tasks/cancel`
    pub async fn task(&self) -> Answer {
        if !self.takes_tasks() {
            let needed = json!({ "requiredCapabilities": { "extensions": { EXTENSION: {} } } });
            return Err(Fault::new(MISSING_CAPABILITY, "this method needs the tasks extension").with_data(needed));
        }
        let (engine, id) = (self.endpoint.engine(), self.request.text("taskId")?);
        let run = engine.gateway.open_task(&self.visit.by, id).await?;
        if self.request.method == "tasks/cancel" {
            return match engine.runs.cancel(&self.visit.by, &run).await {
                Ok(_) | Err(Error::Conflict(_)) => Ok(json!({})),
                Err(error) => Err(error.into()),
            };
        }
        let (target, mut ticket) = (Target::Run(run.clone()), Ticket::default());
        let reply = self.go(&target, &mut ticket, Value::Null, Wait::Nothing).await?;
        if self.request.method == "tasks/get" {
            return self.describe(id, &run, reply, &ticket).await;
        }
        if matches!(reply, Reply::Asks(_)) {
            self.go(&target, &mut ticket, self.request.params["inputResponses"].clone(), Wait::Nothing).await?;
        }
        Ok(json!({}))
    }

    async fn describe(&self, id: &str, run: &RunId, reply: Reply, ticket: &Ticket) -> Answer {
        let view = self.endpoint.engine().runs.get(&self.visit.by, run).await?;
        let mut task = json!({
            "taskId": id,
            "createdAt": view.started_at,
            "lastUpdatedAt": view.finished_at.unwrap_or_else(Timestamp::now),
            "ttlMs": Ticket::TASK_LIFE.as_secs() * 1000,
            "pollIntervalMs": POLL_MS,
        });
        let message = |text: String| ("statusMessage", Value::from(text));
        let (status, (key, value)) = match reply {
            Reply::Held(it) => {
                ("working", message(format!("Approval pending. A person can decide at {}", self.link(&it))))
            }
            Reply::Asks(requests) if requests.is_object() => ("input_required", ("inputRequests", requests)),
            Reply::Asks(_) => {
                // The server only wants to be called again, which no client does for a task.
                self.go(&Target::Run(run.clone()), &mut ticket.clone(), Value::Null, Wait::Nothing).await?;
                ("working", message("Running.".into()))
            }
            Reply::Running => ("working", message("Running.".into())),
            Reply::Uncertain => ("working", message("No result came back. A person must say what happened.".into())),
            Reply::Unavailable(why) => ("working", message(why)),
            Reply::Cancelled(why) => ("cancelled", message(why)),
            reply => match self.conclude(reply, ticket) {
                Ok(result) => ("completed", ("result", result)),
                Err(fault) => ("failed", ("error", fault.error)),
            },
        };
        (task["status"], task[key]) = (status.into(), value);
        Ok(task)
    }
}
