//! Models behind an HTTP API: OpenAI and its imitators, Anthropic, Gemini and Ollama.

mod endpoint;
mod failure;
pub(crate) mod shape;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use futures::StreamExt;
use genai::Client;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, StopReason, Usage};

use crate::{Cx, LanguageModel, ModelError, ModelKind, ModelRole, Reply, Request, Shape};
pub(crate) use endpoint::{Endpoint, Service};
use failure::{Failure, Remedy};
use sayso_core::show::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: usize = 2;
const FIRST_DELAY: Duration = Duration::from_millis(400);
/// In bytes, and many times what any request asks for. A stream is hung up on as it passes this. genai reads any other
/// body whole, so until that has arrived only the timeout bounds it.
pub(crate) const LARGEST_REPLY: usize = 1 << 20;

pub(crate) struct Hosted {
    endpoint: Endpoint,
    /// Built on first use, as that reads the system's certificates.
    client: OnceLock<Result<Client, String>>,
    /// Set once the server has answered a request for a stream with something else.
    cannot_stream: AtomicBool,
}

/// What a server sent, before it is held to the request's shape.
#[derive(Default)]
struct Answer {
    text: String,
    usage: Usage,
    stop: Option<StopReason>,
}

#[async_trait]
impl LanguageModel for Hosted {
    fn kind(&self) -> ModelKind {
        ModelKind::Hosted
    }

    fn describe(&self) -> String {
        self.endpoint.describe()
    }

    fn context_chars(&self) -> usize {
        self.endpoint.context_chars()
    }

    fn check(&self) -> Result<(), ModelError> {
        self.endpoint.target().map(drop)
    }

    async fn reach(&self) -> Result<(), ModelError> {
        if self.endpoint.is_official() {
            return Ok(());
        }
        let origin = self.endpoint.origin();
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(CONNECT_TIMEOUT);
        async { client.build()?.head(&origin).send().await }.await.map(drop).map_err(|error| {
            let cure = "start it, or mend `base_url` under `[model]` in sayso.toml";
            ModelError::failed(self.describe(), format!("{origin} does not answer ({}); {cure}", root_cause(&error)))
        })
    }

    async fn generate(&self, _: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let answer = match self.ask(&request, true, cx).await {
            // Every service enforces a different subset of JSON Schema, but the prompt states the shape too.
            Err(Failure { remedy: Remedy::Simplify, .. }) if request.shape != Shape::Text => {
                self.ask(&request, false, cx).await
            }
            answer => answer,
        };
        self.reply(&request, answer.map_err(|failure| failure.error)?)
    }
}

impl Hosted {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceLock::new(), cannot_stream: AtomicBool::new(false) }
    }

    /// With `enforce`, the server is asked to hold the model to the request's shape.
    async fn ask(&self, request: &Request, enforce: bool, cx: &Cx) -> Result<Answer, Failure> {
        let (chat, options) = shape::chat(request, &self.endpoint, enforce);
        let attempt = || async {
            let is_streamed = cx.on_text.is_some() && !self.cannot_stream.load(Ordering::Relaxed);
            if is_streamed && let Some(answer) = self.stream(&chat, &options, cx).await? {
                return Ok(answer);
            }
            let answer = self.fetch(&chat, &options).await?;
            if is_streamed && !answer.text.is_empty() {
                self.cannot_stream.store(true, Ordering::Relaxed);
            }
            cx.emit(&answer.text);
            Ok(answer)
        };
        attempt
            .retry(ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(RETRIES).with_jitter())
            .adjust(|failure: &Failure, delay| match failure.remedy {
                Remedy::Retry { after } => delay.map(|delay| after.unwrap_or(delay)),
                Remedy::Simplify | Remedy::GiveUp => None,
            })
            .await
    }

    async fn fetch(&self, chat: &ChatRequest, options: &ChatOptions) -> Result<Answer, Failure> {
        let call = self.client()?.exec_chat(self.endpoint.target()?, chat.clone(), Some(options));
        let response = self.in_time(call).await?.map_err(|error| Failure::new(&error, &self.endpoint))?;
        let text = match response.tool_calls().first() {
            Some(call) => call.fn_arguments.as_str().map_or_else(|| call.fn_arguments.to_string(), str::to_owned),
            None => response.texts().concat(),
        };
        self.check_size(text.len())?;
        Ok(Answer { text, usage: response.usage, stop: response.stop_reason })
    }

    /// `None` when the server sent no stream.
    async fn stream(&self, chat: &ChatRequest, options: &ChatOptions, cx: &Cx) -> Result<Option<Answer>, Failure> {
        let mut answer = Answer::default();
        let result = self.follow(chat, options, cx, &mut answer).await;
        match result {
            // A second try would say the opening words twice.
            Err(failure) if !answer.text.is_empty() => Err(failure.error.into()),
            Err(failure) => Err(failure),
            Ok(()) if answer.text.is_empty() && answer.stop.is_none() => Ok(None),
            Ok(()) => Ok(Some(answer)),
        }
    }

    async fn follow(
        &self,
        chat: &ChatRequest,
        options: &ChatOptions,
        cx: &Cx,
        answer: &mut Answer,
    ) -> Result<(), Failure> {
        let failure = |error| Failure::new(&error, &self.endpoint);
        let call = self.client()?.exec_chat_stream(self.endpoint.target()?, chat.clone(), Some(options));
        let mut events = self.in_time(call).await?.map_err(failure)?.stream;
        let mut received = 0;
        while let Some(event) = self.in_time(events.next()).await? {
            // Reasoning and empty events are not kept, but each restarts the timeout, so they count too.
            received += match &event {
                Ok(ChatStreamEvent::Chunk(chunk) | ChatStreamEvent::ReasoningChunk(chunk)) => {
                    chunk.content.len().max(1)
                }
                Ok(ChatStreamEvent::Start | ChatStreamEvent::End(_)) => 0,
                _ => 1,
            };
            self.check_size(received)?;
            match event {
                Ok(ChatStreamEvent::Chunk(chunk)) => {
                    cx.emit(&chunk.content);
                    answer.text.push_str(&chunk.content);
                }
                Ok(ChatStreamEvent::End(end)) => {
                    (answer.usage, answer.stop) = (end.captured_usage.unwrap_or_default(), end.captured_stop_reason);
                    return Ok(());
                }
                Ok(_) => {}
                Err(genai::Error::StreamParse { .. }) if answer.text.is_empty() => return Ok(()),
                Err(error) => return Err(failure(error)),
            }
        }
        if !answer.text.is_empty() {
            answer.stop = Some(StopReason::MaxTokens("the stream ended early".into()));
        }
        Ok(())
    }

    fn reply(&self, request: &Request, answer: Answer) -> Result<Reply, ModelError> {
        let truncated = answer.stop.as_ref().is_some_and(StopReason::is_max_tokens);
        let declined = |stop: &StopReason| matches!(stop, StopReason::ContentFilter(_)) || stop.raw() == "refusal";
        if answer.stop.as_ref().is_some_and(declined) {
            return Err(ModelError::failed(self.describe(), "it declined to answer; try other words"));
        }
        let Usage { prompt_tokens, completion_tokens, .. } = answer.usage;
        // A server that counts nothing must still use up a budget.
        let tokens = match [prompt_tokens, completion_tokens].into_iter().flatten().flat_map(u64::try_from).sum() {
            0 => (request.estimated_tokens() + answer.text.len() / 4) as u64,
            counted => counted,
        };
        let text = match shape::extract(&request.shape, &answer.text) {
            Ok(text) => text,
            Err(_) if truncated && !answer.text.is_empty() => answer.text,
            Err(wanted) => return Err(ModelError::WrongShape { model: self.describe(), wanted }),
        };
        Ok(Reply { text, tokens, truncated, calls: Vec::new() })
    }

    fn check_size(&self, bytes: usize) -> Result<(), ModelError> {
        if bytes > LARGEST_REPLY { Err(too_large(self.describe())) } else { Ok(()) }
    }

    async fn in_time<T>(&self, step: impl Future<Output = T>) -> Result<T, ModelError> {
        let timeout = self.endpoint.timeout();
        tokio::time::timeout(timeout, step).await.map_err(|_| ModelError::timeout(self.describe(), timeout))
    }

    fn client(&self) -> Result<&Client, ModelError> {
        let client = self.client.get_or_init(|| {
            // A redirect would carry a key in a custom header to wherever it points.
            let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            let http = http.connect_timeout(CONNECT_TIMEOUT).build().map_err(|error| root_cause(&error))?;
            Client::builder().with_reqwest(http).build().map_err(|error| error.to_string())
        });
        client.as_ref().map_err(|reason| ModelError::failed(self.describe(), reason))
    }
}

pub(crate) fn too_large(model: impl Into<String>) -> ModelError {
    ModelError::failed(model, format!("its reply is larger than {} MiB", LARGEST_REPLY >> 20))
}
