//! A 2025-era server that asks a question keeps its call open on one replica's connection. Only that replica can go on
//! with the call, so the answer is passed to it.

use sayso_machine::id::{PromptId, RunId};
use sayso_machine::prompt::Answer;
use sayso_machine::run::Input;
use sayso_machine::status::RunView;
use sayso_policy::principal::{Principal, Role, Surface};
use sayso_tools::Relay;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use super::workers::Workers;
use super::{ReplicaMessage, SharedRuns};
use crate::{Error, ids};

const REQUEST: &str = "parked_input";
const REPLY: &str = "parked_reply";
const ABANDON: &str = "parked_abandon";

#[derive(Serialize, Deserialize)]
struct Request {
    id: String,
    to: String,
    run: RunId,
    said: Said,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Said {
    /// From someone whom the sender knew for a person.
    Answer { by: String, via: Surface, question: PromptId, answer: Answer },
    /// From an outside agent, with what its client can do.
    Responses { round: u32, responses: Value, capabilities: Map<String, Value> },
}

impl SharedRuns {
    /// Has the replica that holds the call take `input`. `None` if that is this one, or there is none.
    pub async fn pass_on(&self, id: &RunId, input: &Input) -> Result<Option<RunView>, Error> {
        if !matches!(input, Input::Answer { .. } | Input::Collect { round: Some(_), .. }) {
            return Ok(None);
        }
        let (run, _, row) = self.runs.load(id, None).await?;
        let mut parked = Workers::read(row.lease_owner.as_deref())?.parked;
        let (holder, said) = match input.clone() {
            Input::Answer { by, question, answer } => {
                let step = run.view().questions.into_iter().find(|it| it.id == question).and_then(|it| it.step);
                let said = Said::Answer { by: by.name().into(), via: by.surface(), question, answer };
                (step.and_then(|step| parked.remove(&step)), said)
            }
            Input::Collect { round: Some(round), responses } => {
                let capabilities = self.runs.waiting_calls.relay_for(&run).unwrap_or_default().capabilities;
                (parked.into_values().next(), Said::Responses { round, responses, capabilities })
            }
            _ => return Ok(None),
        };
        match holder.filter(|holder| self.all.members.own().is_none_or(|own| own.id != *holder)) {
            Some(to) => self.request(Request { id: ids::new_id('l'), to, run: id.clone(), said }).await,
            None => Ok(None),
        }
    }

    async fn request(&self, request: Request) -> Result<Option<RunView>, Error> {
        let (mut messages, began) = (self.all.messages.subscribe(), Instant::now());
        self.runs.storage.send_to_replicas(REQUEST, &request).await?;
        while self.is_alive(&request.to).await? {
            if began.elapsed() > self.all.lease * 2 {
                return Err(Error::Unavailable("the replica that holds this call does not answer; try again".into()));
            }
            let next_look = Instant::now() + self.all.heartbeat_interval();
            while let Ok(Ok(message)) = timeout_at(next_look, messages.recv()).await {
                match message.about::<(String, Option<Error>)>(REPLY).filter(|(id, _)| *id == request.id) {
                    Some((_, Some(refusal))) => return Err(refusal),
                    Some((_, None)) => return Ok(Some(self.runs.load(&request.run, None).await?.0.view())),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    pub(super) fn see_to_parked_calls(&self, message: &ReplicaMessage) {
        if let Some(state) = message.about::<Value>(ABANDON) {
            self.runs.settings.toolbox.abandon(&state);
        }
        let is_ours = |request: &Request| self.all.members.own().is_some_and(|own| own.id == request.to);
        if let Some(Request { id, run, said, .. }) = message.about(REQUEST).filter(is_ours) {
            let replica = self.clone();
            self.all.spawn(async move {
                let refusal = replica.take(&run, said).await.err();
                if let Err(error) = replica.runs.storage.send_to_replicas(REPLY, &(id, refusal)).await {
                    tracing::warn!(%run, "the replica that passed on an answer cannot be told of its fate: {error}");
                }
            });
        }
    }

    async fn take(&self, run: &RunId, said: Said) -> Result<RunView, Error> {
        match said {
            Said::Answer { by, via, question, answer } => {
                let by = Error::unless_person(&Principal::new(by, Role::Approver).on(via), "answer a question")?;
                self.runs.ask(run, Input::Answer { by, question, answer }).await
            }
            Said::Responses { round, responses, capabilities } => {
                let relay = Relay { capabilities, ..Relay::default() };
                let _line = self.runs.waiting_calls.lend_relay(&self.runs.load(run, None).await?.0, relay);
                self.runs.ask(run, Input::Collect { round: Some(round), responses }).await
            }
        }
    }

    /// Has whichever replica holds the round with this state decline it.
    pub fn abandon(&self, state: &Value) {
        if state["parked"].is_string() {
            let (runs, state) = (self.runs.clone(), state.clone());
            self.runs.tasks.tracker.spawn(async move { drop(runs.storage.send_to_replicas(ABANDON, &state).await) });
        }
    }
}
