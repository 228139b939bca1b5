//! Models behind an HTTP API: OpenAI and its imitators, Anthropic, Gemini and Ollama.

mod endpoint;
mod failure;
mod frames;
mod names;
mod prompt;
mod schema;
pub(crate) mod shape;
mod tags;
mod wire;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
pub(crate) use endpoint::{Endpoint, Service};
use failure::{Failure, Remedy};
use frames::Frames;
use names::{Ids, Names};
use prompt::Prompt;
use reqwest::{Client, Url};
use sayso_text::loopback::is_loopback;
use sayso_text::show::root_cause;
use serde_json::Value;
use tags::Tags;
use tokio::time::{Instant, timeout_at};
use wire::{Answer, Stop};

use crate::{Cx, LanguageModel, ModelError, ModelKind, ModelRole, Reply, Request, Shape, ToolCall};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: usize = 2;
const FIRST_DELAY: Duration = Duration::from_millis(400);
/// Servers count a model's hidden reasoning against the limit on its reply.
const REASONING_TOKENS: usize = 2048;
/// In bytes, and many times what any request asks for. A stream is hung up on as it passes this.
pub(crate) const LARGEST_REPLY: usize = 1 << 20;

pub(crate) struct Hosted {
    endpoint: Endpoint,
    /// Built on first use, as that reads the system's certificates.
    client: OnceLock<Result<Client, String>>,
    /// Assumed of the big providers' models, and learnt of others.
    reasons: AtomicBool,
}

/// One response, as it arrives.
#[derive(Default)]
struct Exchange {
    answer: Answer,
    tags: Tags,
    /// The words that have been given to the listener.
    shown: String,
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
        self.endpoint.check()
    }

    async fn reach(&self) -> Result<(), ModelError> {
        if self.endpoint.is_official() {
            return Ok(());
        }
        let origin = self.endpoint.origin();
        self.client()?.head(&origin).timeout(CONNECT_TIMEOUT).send().await.map(drop).map_err(|error| {
            let cure = format!("start it, or mend `base_url` under {}", self.endpoint.place());
            ModelError::failed(self.describe(), format!("{origin} does not answer ({}); {cure}", root_cause(&error)))
        })
    }

    async fn generate(&self, _: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let mut prompt = self.prompt(&request, false, cx)?;
        let mut result = self.ask(&prompt, cx).await;
        // Every service enforces a different subset of JSON Schema, and some models cannot be made to call a tool.
        if let Err(Failure { remedy: Remedy::Simplify, .. }) = result {
            let plain = self.prompt(&request, true, cx)?;
            if plain != prompt {
                prompt = plain;
                result = self.ask(&prompt, cx).await;
            }
        }
        let mut exchange = result.map_err(|failure| failure.error)?;
        let Exchange { answer, tags, shown } = &exchange;
        if (answer.has_reasoned || tags.has_thought) && !self.reasons.swap(true, Ordering::Relaxed) {
            // It spent its tokens on reasoning, which had not been allowed for.
            if answer.stop == Some(Stop::Cut) && (shown.is_empty() || cx.on_text.is_none()) {
                cx.meter.count_tokens(answer.tokens_read.saturating_add(answer.tokens_written));
                prompt.max_tokens = request.max_tokens.saturating_add(REASONING_TOKENS);
                exchange = self.ask(&prompt, cx).await.map_err(|failure| failure.error)?;
            }
        }
        self.reply(&request, &prompt, exchange, cx)
    }
}

impl Hosted {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { reasons: endpoint.is_official().into(), endpoint, client: OnceLock::new() }
    }

    fn prompt(&self, request: &Request, is_plain: bool, cx: &Cx) -> Result<Prompt, ModelError> {
        let mut prompt = Prompt::new(request, &self.describe(), is_plain);
        prompt.is_streamed = cx.on_text.is_some();
        if self.reasons.load(Ordering::Relaxed) {
            prompt.max_tokens = prompt.max_tokens.saturating_add(REASONING_TOKENS);
        }
        match (prompt.estimated_tokens(), self.endpoint.context_tokens()) {
            (tokens, Some(limit)) if tokens > limit => {
                Err(ModelError::TooLong { model: self.describe(), tokens, limit })
            }
            _ => Ok(prompt),
        }
    }

    async fn ask(&self, prompt: &Prompt, cx: &Cx) -> Result<Exchange, Failure> {
        let attempt = || async {
            let mut exchange = Exchange::default();
            match self.exchange(prompt, &mut exchange, cx).await {
                // A second try would say the opening words twice.
                Err(failure) if prompt.is_streamed && !exchange.shown.is_empty() => Err(failure.error.into()),
                result => result.map(|()| exchange),
            }
        };
        attempt
            .retry(ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(RETRIES).with_jitter())
            .adjust(|failure: &Failure, delay| match failure.remedy {
                Remedy::Retry { after } => delay.map(|delay| after.unwrap_or(delay)),
                Remedy::Simplify | Remedy::GiveUp => None,
            })
            .await
    }

    async fn exchange(&self, prompt: &Prompt, exchange: &mut Exchange, cx: &Cx) -> Result<(), Failure> {
        let (endpoint, Exchange { answer, tags, shown }) = (&self.endpoint, exchange);
        let late = |_| ModelError::timeout(self.describe(), endpoint.timeout());
        let mut deadline = Instant::now() + endpoint.timeout();
        let sent = timeout_at(deadline, endpoint.post(self.client()?, prompt)?.send()).await.map_err(late)?;
        let response = sent.map_err(|error| Failure::connection(&error, endpoint))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let (mut frames, mut is_understood) = (Frames::new(response), false);
        if !status.is_success() {
            let body = timeout_at(deadline, frames.next()).await.map_err(late)?.ok().flatten().unwrap_or_default();
            return Err(Failure::refusal(status, &headers, &body, !prompt.tools.is_empty(), endpoint));
        }
        while let Some(text) =
            timeout_at(deadline, frames.next()).await.map_err(late)?.map_err(|it| Failure::broken(it, endpoint))?
        {
            if text == "[DONE]" {
                answer.stop.get_or_insert(Stop::Finished);
                break;
            }
            let frame: Value = serde_json::from_str(&text).map_err(|_| Failure::foreign(endpoint))?;
            if !frame["error"].is_null() {
                return Err(Failure::reported(&text, endpoint));
            }
            let (said, bytes) = (answer.text.len(), answer.bytes());
            is_understood |= endpoint.read(&frame, answer);
            if answer.bytes() > LARGEST_REPLY {
                return Err(too_large(self.describe()).into());
            }
            if answer.bytes() > bytes {
                deadline = Instant::now() + endpoint.timeout();
            }
            if !matches!(answer.stop, Some(Stop::Declined(_))) {
                let words = tags.push(&answer.text[said..]);
                cx.emit(&words);
                shown.push_str(&words);
            }
        }
        answer.stop.get_or_insert(if frames.is_stream { Stop::Cut } else { Stop::Finished });
        if is_understood { Ok(()) } else { Err(Failure::foreign(endpoint)) }
    }

    fn reply(&self, request: &Request, prompt: &Prompt, exchange: Exchange, cx: &Cx) -> Result<Reply, ModelError> {
        let Exchange { answer, mut tags, shown } = exchange;
        if let Some(Stop::Declined(why)) = &answer.stop {
            let why = sayso_text::show::clip(why, 40);
            return Err(ModelError::failed(self.describe(), format!("it declined to answer ({why}); try other words")));
        }
        let truncated = answer.stop == Some(Stop::Cut);
        // A server that counts nothing must still use up a budget.
        let tokens = match answer.tokens_read.saturating_add(answer.tokens_written) {
            0 => (prompt.estimated_tokens() + answer.bytes() / 4) as u64,
            counted => counted,
        };
        let (last_words, written) =
            tags.finish(matches!(request.shape, Shape::Calls { .. } | Shape::Tool { .. }), truncated);
        cx.emit(&last_words);
        let (mut text, mut calls) = (shown + &last_words, self.calls(request, answer, written));
        if !matches!(request.shape, Shape::Calls { .. })
            && let Some(call) = std::mem::take(&mut calls).first()
        {
            text = call.args.as_str().map_or_else(|| call.args.to_string(), str::to_owned);
        }
        let text = match shape::extract(&request.shape, &text) {
            Ok(text) => text,
            Err(_) if truncated && !text.is_empty() => text,
            Err(wanted) => return Err(ModelError::WrongShape { model: self.describe(), wanted }),
        };
        Ok(Reply { text, tokens, truncated, calls, ..Reply::default() })
    }

    /// The calls that the server found, or else those `written` in the text, under the tools' own names.
    fn calls(&self, request: &Request, answer: Answer, written: Vec<ToolCall>) -> Vec<ToolCall> {
        let native = |call: wire::Call| ToolCall {
            id: call.id,
            name: call.name,
            args: tags::arguments(&call.args),
            signatures: Vec::new(),
        };
        let mut calls = if answer.calls.is_empty() { written } else { answer.calls.into_iter().map(native).collect() };
        let (names, mut ids) = (Names::new(&prompt::tools(&request.shape)), Ids::default());
        let earlier = request.messages.iter().filter(|message| message.role == crate::Role::Assistant);
        earlier.flat_map(|message| &message.calls).for_each(|call| drop(ids.claim(call)));
        for call in &mut calls {
            call.name = names.own(std::mem::take(&mut call.name));
            call.id = ids.claim(call);
        }
        if let Some(first) = calls.first_mut() {
            first.signatures = answer.keepsakes.iter().map(|it| prompt::signature(&self.describe(), it)).collect();
        }
        calls
    }

    fn client(&self) -> Result<&Client, ModelError> {
        let url = self.endpoint.base_url()?;
        let client = self.client.get_or_init(|| client(&url).map_err(|error| root_cause(&error)));
        client.as_ref().map_err(|reason| ModelError::failed(self.describe(), reason))
    }
}

/// A client for the server at `url`.
pub(crate) fn client(url: &Url) -> reqwest::Result<Client> {
    // A redirect would carry a key in a custom header to wherever it points.
    let client = Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    let is_here = is_loopback(url);
    let client = if is_here { client.no_proxy() } else { client };
    // Plain HTTP must work on a machine with no certificates.
    if is_here && url.scheme() == "http" { client.tls_certs_only([]) } else { client }.build()
}

pub(crate) fn too_large(model: impl Into<String>) -> ModelError {
    ModelError::failed(model, format!("its reply is larger than {} MiB", LARGEST_REPLY >> 20))
}
