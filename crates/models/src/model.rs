//! The two things that a model can be: a writer of text, or an embedder of it.

use async_trait::async_trait;
use sayso_config::ModelRole;

use crate::{Cx, Download, ModelError, Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    None,
    Embedded,
    Hosted,
}

impl ModelKind {
    /// How much text fits in a prompt beside instructions and a reply, even if it is dense with digits and symbols.
    pub(crate) fn context_chars(self) -> usize {
        match self {
            Self::None => 0,
            Self::Embedded => 8_000,
            Self::Hosted => 200_000,
        }
    }
}

/// [`crate::Models`] meters and cancels calls, so an implementation only has to stop when its future is dropped.
#[async_trait]
pub trait LanguageModel: Send + Sync {
    fn kind(&self) -> ModelKind;

    fn describe(&self) -> String;

    fn context_chars(&self) -> usize {
        self.kind().context_chars()
    }

    fn pending_download(&self) -> Option<Download> {
        None
    }

    /// Why no call can succeed as things are set up, if that is known without making one.
    fn check(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Why a server that the user runs or chose does not answer. No model is called.
    async fn reach(&self) -> Result<(), ModelError> {
        Ok(())
    }

    async fn generate(&self, role: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError>;
}

pub trait Embedder: Send + Sync {
    /// Changes whenever the vectors would, so it can key a cache of them.
    fn id(&self) -> &str;

    /// One unit vector for each text. Blocks.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError>;
}

/// Stands where there is no model, and says why.
pub(crate) struct Absent(pub ModelError);

#[async_trait]
impl LanguageModel for Absent {
    fn kind(&self) -> ModelKind {
        ModelKind::None
    }

    fn describe(&self) -> String {
        "no model".into()
    }

    fn check(&self) -> Result<(), ModelError> {
        Err(self.0.clone())
    }

    async fn generate(&self, _: ModelRole, _: Request, _: &Cx) -> Result<Reply, ModelError> {
        Err(self.0.clone())
    }
}
