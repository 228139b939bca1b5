//! AG-UI 1.0. A thread is a conversation, a prompt is an interrupt, and `resume` presses its buttons.

use std::convert::Infallible;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use sayso_chat::TurnOptions;
use sayso_engine::new_id;
use sayso_machine::event::{Body as Kind, Event, Submission};
use sayso_machine::id::PromptId;
use sayso_policy::principal::Principal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Line;
use crate::Api;
use crate::extract::{Body, Caller};
use crate::problem::{Problem, Result};
use crate::reply::EventStream;

/// The history, state and tools that a client sends are not read: the conversation's own record counts.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    thread_id: String,
    run_id: String,
    #[serde(default)]
    messages: Vec<Value>,
    #[serde(default)]
    forwarded_props: Value,
    #[serde(default)]
    resume: Vec<Resume>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resume {
    /// The prompt, then `@` and the message that was last when it was shown.
    interrupt_id: String,
    status: Resolution,
    #[serde(default)]
    payload: Value,
}

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Resolution {
    Resolved,
    Cancelled,
}

impl Input {
    fn last_message_id(&self) -> &str {
        self.messages.last().and_then(|last| last["id"].as_str()).unwrap_or_default()
    }

    fn submissions(&self) -> Result<Vec<Submission>> {
        let base = Submission { conversation: Some(self.thread_id.clone()), ..Submission::default() };
        let reply = |it: &Resume| {
            Ok(Submission { message: it.words()?, reply_to: Some(PromptId::new(it.parts().0)), ..base.clone() })
        };
        let mut all = self.resume.iter().map(reply).collect::<Result<Vec<_>>>()?;
        // A card adds no message, so the one that led to it may still be the last.
        let is_new = self.resume.iter().all(|it| it.parts().1 != self.last_message_id());
        if let Some(last) = self.messages.last().filter(|it| is_new && it["role"] == "user") {
            let parts = last["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
            let message = last["content"].as_str().map_or_else(|| parts.collect::<Vec<_>>().join("\n"), Into::into);
            let [skip_plan, force_plan] = ["skip_plan", "force_plan"].map(|name| self.forwarded_props[name] == true);
            // Words that come with a resume were written before its outcome was shown, so they can be no yes to it.
            all.push(Submission { message, skip_plan, force_plan, seen: (!all.is_empty()).then_some(0), ..base });
        }
        if all.is_empty() {
            Err(Problem::invalid("end `messages` with a user's message, or give `resume`"))
        } else {
            Ok(all)
        }
    }
}

impl Resume {
    fn parts(&self) -> (&str, &str) {
        self.interrupt_id.split_once('@').unwrap_or((&self.interrupt_id, ""))
    }

    /// A resolution without a payload is no yes.
    fn words(&self) -> Result<String> {
        let payload = &self.payload;
        let approved = payload["approved"].as_bool().or(payload.as_bool()).map(|yes| if yes { "yes" } else { "no" });
        let words = payload["choice"].as_str().or(payload.as_str()).or(approved);
        let alone = payload.as_object().is_none_or(|fields| fields.len() == 1);
        match words {
            _ if self.status == Resolution::Cancelled => Ok("cancel".into()),
            Some(words) if alone => Ok(words.into()),
            _ => Err(Problem::invalid(r#"a resume's `payload` is {"choice": TEXT} or {"approved": true or false}"#)),
        }
    }
}

pub async fn run(State(api): State<Api>, caller: Caller, Body(input): Body<Input>) -> Result<EventStream> {
    let submissions = input.submissions()?;
    let (out, frames) = mpsc::unbounded_channel();
    let options = TurnOptions::default();
    let stop_on_drop = options.cancel.clone().drop_guard();
    tokio::spawn(async move {
        let mut writer = Writer { out, streaming: None, prompts: Vec::new() };
        writer.send(json!({ "type": "RUN_STARTED", "threadId": input.thread_id, "runId": input.run_id }));
        let end = match writer.take_turns(&api, &caller.principal, submissions, &options).await {
            Ok(result) => json!({
                "type": "RUN_FINISHED", "threadId": input.thread_id, "runId": input.run_id,
                "result": result, "outcome": writer.outcome(input.last_message_id()),
            }),
            Err(problem) => {
                json!({ "type": "RUN_ERROR", "message": problem.detail, "code": problem.status.to_string() })
            }
        };
        writer.end_message();
        writer.send(end);
    });
    let events = futures::stream::unfold((frames, stop_on_drop), async |(mut frames, guard)| {
        let frame: Value = frames.recv().await?;
        Some((Ok::<_, Infallible>(sse::Event::default().data(frame.to_string())), (frames, guard)))
    });
    Ok(EventStream(Sse::new(events).keep_alive(KeepAlive::default()).into_response()))
}

struct Writer {
    out: mpsc::UnboundedSender<Value>,
    /// The id of the message that is open, and its text so far.
    streaming: Option<(String, String)>,
    /// The cards that the last turn showed.
    prompts: Vec<Event>,
}

impl Writer {
    async fn take_turns(
        &mut self,
        api: &Api,
        by: &Principal,
        all: Vec<Submission>,
        options: &TurnOptions,
    ) -> Result<Value> {
        let mut result = json!({});
        for submission in all {
            let (sender, mut lines) = mpsc::unbounded_channel();
            api.take_turn(by.clone(), submission, options.clone(), move |line| drop(sender.send(line)));
            self.prompts.clear();
            while let Some(line) = lines.recv().await {
                match line {
                    Line::Text(piece) => self.text(&piece, "model"),
                    Line::Event(posted) => self.event(posted.event),
                    Line::Progress(_) => {}
                    Line::Problem(problem) => return Err(problem),
                    Line::Turn(it) => {
                        result = json!({ "lane": it.lane, "model_calls": it.model_calls, "tool_calls": it.tool_calls });
                        break;
                    }
                }
            }
        }
        Ok(result)
    }

    fn send(&self, frame: Value) {
        let _ = self.out.send(frame);
    }

    fn text(&mut self, piece: &str, source: &str) {
        let (id, text) = self.streaming.take().unwrap_or_else(|| {
            let (id, metadata) = (new_id('m'), json!({ "source": source }));
            self.send(
                json!({ "type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant", "metadata": metadata }),
            );
            (id, String::new())
        });
        if !piece.is_empty() {
            self.send(json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": piece }));
        }
        self.streaming = Some((id, text + piece));
    }

    fn end_message(&mut self) {
        if let Some((id, _)) = self.streaming.take() {
            self.send(json!({ "type": "TEXT_MESSAGE_END", "messageId": id }));
        }
    }

    /// A card is shown once, as its interrupt.
    fn event(&mut self, event: Event) {
        let rest = self.streaming.as_ref().and_then(|(_, streamed)| event.text.strip_prefix(streamed.trim_end()));
        if rest.is_none() {
            self.end_message();
        }
        if event.prompt().is_some() {
            return self.prompts.push(event);
        }
        let source = json!(event.body)["source"].as_str().unwrap_or("record").to_owned();
        self.text(rest.unwrap_or(&event.text), &source);
        self.end_message();
    }

    fn outcome(&self, last_message: &str) -> Value {
        let interrupt = |event: &Event| {
            let (reason, free) = match &event.body {
                Kind::Question(question) => ("input_required", question.free_text),
                _ => ("confirmation", false),
            };
            let choice =
                if free { json!({ "type": "string" }) } else { json!({ "type": "string", "enum": event.choices }) };
            json!({
                "id": event.prompt().map(|prompt| format!("{prompt}@{last_message}")),
                "reason": reason, "message": event.text, "metadata": { "event": event },
                "responseSchema": { "type": "object", "properties": { "choice": choice }, "required": ["choice"] },
            })
        };
        match self.prompts.iter().map(interrupt).collect::<Vec<_>>() {
            none if none.is_empty() => json!({ "type": "success" }),
            interrupts => json!({ "type": "interrupt", "interrupts": interrupts }),
        }
    }
}
