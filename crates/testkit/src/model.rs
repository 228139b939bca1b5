//! A model server that speaks OpenAI's chat completions, and says what the test scripted.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::background::{HttpServer, wait_until};

/// What the model does with one request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Streamed word by word if the request asks for a stream.
    Text(String),
    /// Calls of tools, by Sayso's names and with their arguments. A string is sent as it is, so it can be broken JSON.
    Calls(Vec<(String, Value)>),
    /// Streams the text, and then the connection breaks.
    Cut(String),
    /// Streams the text, and then never ends.
    Stall(String),
    /// An error status, with `Retry-After` in seconds.
    Error { status: u16, message: String, retry_after: Option<u32> },
}

impl Reply {
    /// A call of the offered tool that Sayso names `name`, such as `files.read`. Any other name is sent as it is.
    pub fn call(name: &str, args: Value) -> Self {
        Self::calls([(name, args)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Calls(calls.into_iter().map(|(name, args)| (name.into(), args)).collect())
    }
}

impl<T: Into<String>> From<T> for Reply {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

type Responder = Arc<dyn Fn(&Value) -> Reply + Send + Sync>;

#[derive(Default)]
struct Script {
    queue: VecDeque<Reply>,
    otherwise: Option<Responder>,
    requests: Vec<Value>,
}

/// A request for which nothing is scripted gets a 400, which clients do not retry.
pub struct ModelServer {
    http: HttpServer,
    script: watch::Sender<Script>,
}

impl ModelServer {
    pub fn start() -> Self {
        let script = watch::Sender::new(Script::default());
        let router = Router::new().route("/v1/chat/completions", post(complete)).with_state(script.clone());
        Self { http: HttpServer::start(router), script }
    }

    pub fn base_url(&self) -> String {
        self.http.url("/v1")
    }

    /// The `[model]` table that points Sayso here.
    pub fn toml(&self) -> String {
        format!("[model]\nprovider = \"openai\"\nname = \"scripted\"\nbase_url = \"{}\"\n", self.base_url())
    }

    /// Queues a reply: a text, or any [`Reply`].
    pub fn reply(&self, reply: impl Into<Reply>) -> &Self {
        self.script.send_modify(|script| script.queue.push_back(reply.into()));
        self
    }

    /// Queues an error.
    pub fn fail(&self, status: u16, message: &str) -> &Self {
        self.reply(Reply::Error { status, message: message.into(), retry_after: None })
    }

    /// Answers from the request's body whenever the queue is empty.
    pub fn otherwise(&self, respond: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> &Self {
        self.script.send_modify(|script| script.otherwise = Some(Arc::new(respond)));
        self
    }

    /// The bodies of the requests so far.
    pub fn requests(&self) -> Vec<Value> {
        self.script.borrow().requests.clone()
    }

    /// Waits until there have been `count` requests, and gives them all.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Value> {
        let came = wait_until(&self.script, move |script| script.requests.len() >= count);
        assert!(came, "the model was not asked {count} times: {:?}", self.requests());
        self.requests()
    }
}

async fn complete(State(script): State<watch::Sender<Script>>, Json(request): Json<Value>) -> Response {
    let mut reply = None;
    script.send_modify(|script| {
        script.requests.push(request.clone());
        reply = script.queue.pop_front().or_else(|| script.otherwise.as_ref().map(|respond| respond(&request)));
    });
    let (text, ending) = match reply {
        None => return refusal(400, "the test scripted no reply", None),
        Some(Reply::Error { status, message, retry_after }) => return refusal(status, &message, retry_after),
        Some(Reply::Calls(calls)) => {
            let calls: Value = calls.iter().enumerate().map(|(index, call)| tool_call(index, call, &request)).collect();
            let message = json!({ "role": "assistant", "content": null, "tool_calls": calls });
            if request["stream"] != true {
                let choice = json!({ "message": message, "finish_reason": "tool_calls" });
                return Json(completion("chat.completion", choice, usage("call"))).into_response();
            }
            let last = chunk(json!({ "delta": message, "finish_reason": "tool_calls" }), usage("call"));
            (String::new(), stream::iter([Ok(last), Ok("data: [DONE]\n\n".into())]).boxed())
        }
        Some(Reply::Text(text)) if request["stream"] != true => {
            let choice = json!({ "message": { "role": "assistant", "content": text }, "finish_reason": "stop" });
            return Json(completion("chat.completion", choice, usage(&text))).into_response();
        }
        Some(Reply::Text(text)) => {
            let last = chunk(json!({ "delta": {}, "finish_reason": "stop" }), usage(&text));
            (text, stream::iter([Ok(last), Ok("data: [DONE]\n\n".into())]).boxed())
        }
        Some(Reply::Cut(text)) => {
            // Yielding lets what came before be flushed.
            let broken = stream::once(tokio::task::yield_now()).map(|()| Err(io::Error::other("cut")));
            (text, broken.boxed())
        }
        Some(Reply::Stall(text)) => (text, stream::pending().boxed()),
    };
    let word = |word| Ok(chunk(json!({ "delta": { "content": word }, "finish_reason": null }), Value::Null));
    let words: Vec<_> = text.split_inclusive(' ').map(word).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(stream::iter(words).chain(ending)))
        .into_response()
}

fn tool_call(index: usize, (name, args): &(String, Value), request: &Value) -> Value {
    let legal = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let tools = request["tools"].as_array().into_iter().flatten();
    let mut offered = tools.filter_map(|tool| tool["function"]["name"].as_str());
    // A long name loses its front.
    let name = offered.find(|it| *it == legal || (it.len() == 64 && legal.ends_with(&it[1..]))).unwrap_or(name);
    let arguments = args.as_str().map_or_else(|| args.to_string(), str::to_owned);
    let id = format!("call_{}_{index}", request["messages"].as_array().map_or(0, Vec::len));
    json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

fn completion(object: &str, mut choice: Value, usage: Value) -> Value {
    choice["index"] = 0.into();
    json!({ "id": "chatcmpl-1", "object": object, "created": 0, "model": "scripted", "choices": [choice], "usage": usage })
}

fn chunk(choice: Value, usage: Value) -> String {
    format!("data: {}\n\n", completion("chat.completion.chunk", choice, usage))
}

/// Ten tokens for any prompt, and one for each word of the reply.
fn usage(text: &str) -> Value {
    let words = text.split_whitespace().count();
    json!({ "prompt_tokens": 10, "completion_tokens": words, "total_tokens": 10 + words })
}

fn refusal(status: u16, message: &str, retry_after: Option<u32>) -> Response {
    let status = StatusCode::from_u16(status).expect("the scripted status is valid");
    let wait = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
    (status, wait, Json(json!({ "error": { "message": message, "type": "scripted" } }))).into_response()
}
