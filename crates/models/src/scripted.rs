//! A model whose replies come from a function, for tests.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_config::ModelRole;

use crate::{Cx, LanguageModel, ModelError, ModelKind, Models, Reply, Request};

pub(crate) struct Scripted<F> {
    pub kind: ModelKind,
    pub script: F,
}

#[async_trait]
impl<F> LanguageModel for Scripted<F>
where
    F: Fn(ModelRole, &Request) -> Result<Reply, ModelError> + Send + Sync,
{
    fn kind(&self) -> ModelKind {
        self.kind
    }

    fn describe(&self) -> String {
        "a scripted model".into()
    }

    /// Streams a word at a time, and counts each as a token unless the script gave a count.
    async fn generate(&self, role: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let reply = (self.script)(role, &request)?;
        let mut tokens = 0;
        for word in reply.text.split_inclusive(' ') {
            cx.emit(word);
            tokens += 1;
            tokio::task::yield_now().await;
        }
        Ok(Reply { tokens: if reply.tokens == 0 { tokens } else { reply.tokens }, ..reply })
    }
}

impl Models {
    /// No role has a model.
    pub fn none() -> Arc<Self> {
        Self::replying(ModelKind::None, &[]).0
    }

    /// A model that gives `replies` in turn and then repeats the last, and the requests that it was sent.
    pub fn replying(kind: ModelKind, replies: &[&str]) -> (Arc<Self>, Arc<Mutex<Vec<Request>>>) {
        let (replies, sent) =
            (Vec::from_iter(replies.iter().map(ToString::to_string)), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&sent);
        let models = Self::scripted(kind, move |_, request| {
            let mut log = log.lock();
            log.push(request.clone());
            Ok(replies.get(log.len() - 1).or(replies.last()).cloned().unwrap_or_default())
        });
        (models, sent)
    }

    /// A hosted model that runs out of tokens after `text`.
    pub fn cut_off_after(text: &'static str) -> Arc<Self> {
        Self::scripted_replies(ModelKind::Hosted, move |_, _| {
            Ok(Reply { text: text.into(), truncated: true, ..Reply::default() })
        })
    }
}
