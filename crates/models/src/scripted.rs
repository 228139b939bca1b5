//! A model whose replies come from a function, for tests.

use async_trait::async_trait;
use sayso_core::config::ModelRole;

use crate::{Cx, LanguageModel, ModelError, ModelKind, Reply, Request};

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
