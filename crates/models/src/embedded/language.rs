//! The async face of an embedded language model.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::crashed;
use super::install::Source;
use super::worker::{Event, Worker};
use crate::hub::SMOLLM3_3B;
use crate::{Cx, Download, LanguageModel, ModelError, ModelKind, ModelRole, Reply, Request, Role, Shape};

/// A longer description of the reply's shape takes a small model more time to read than it is worth.
const LONGEST_HINT: usize = 1200;
/// SmolLM3 reads twice as many tokens as SmolLM2, and needs fewer for numbers.
const SMOLLM3_CONTEXT_CHARS: usize = 16_000;

pub(super) struct EmbeddedModel {
    pub worker: Arc<Worker>,
    /// The longest wait for the next token, once the call's turn has come.
    pub timeout: Option<Duration>,
}

#[async_trait]
impl LanguageModel for EmbeddedModel {
    fn kind(&self) -> ModelKind {
        ModelKind::Embedded
    }

    fn describe(&self) -> String {
        format!("{} (embedded)", self.worker.source.name())
    }

    fn context_chars(&self) -> usize {
        if self.worker.source == Source::Pinned(SMOLLM3_3B) {
            SMOLLM3_CONTEXT_CHARS
        } else {
            self.kind().context_chars()
        }
    }

    fn pending_download(&self) -> Option<Download> {
        self.worker.source.pending_download(&self.worker.hub)
    }

    fn check(&self) -> Result<(), ModelError> {
        self.worker.source.check(&self.worker.hub)
    }

    async fn generate(&self, _: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let is_span = matches!(request.shape, Shape::Span { .. });
        let mut events = self.worker.submit(with_hint(request), &cx.requester).await?;
        let mut patience = Duration::MAX;
        loop {
            let event = tokio::time::timeout(patience, events.recv()).await;
            let event = event.map_err(|_| ModelError::timeout(self.describe(), patience))?;
            match event.ok_or_else(|| crashed(&self.describe()))? {
                Event::Started => patience = self.timeout.unwrap_or(Duration::MAX),
                Event::Text(text) => cx.emit(&text),
                Event::Done(Ok(reply)) if is_span => return Ok(Reply { text: reply.text.trim().into(), ..reply }),
                Event::Done(result) => return result,
            }
        }
    }
}

/// A grammar limits the model without telling it anything, so a prompt with no worked example is told the shape.
fn with_hint(mut request: Request) -> Request {
    let has_examples = request.messages.iter().any(|message| message.role == Role::Assistant);
    let hint = match &request.shape {
        Shape::Span { .. } => None,
        shape => shape.instruction().filter(|hint| !has_examples && hint.len() <= LONGEST_HINT),
    };
    if let (Some(hint), Some(last)) = (hint, request.messages.last_mut()) {
        last.text = format!("{}\n\n{hint}", last.text);
    }
    request
}
