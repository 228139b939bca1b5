//! Takes the place of the embedded models in a build without them.

use std::sync::Arc;
use std::time::Duration;

use sayso_config::{ModelConfig, VoiceConfig};

use crate::hub::Hub;
use crate::{Embedder, Environment, LanguageModel, ModelError, ProgressBoard, Reporter, Tagger};

pub(crate) struct Embedded;

impl Embedded {
    pub fn new(_: &Environment, _: &ProgressBoard) -> Self {
        Self
    }

    pub fn language_model(&self, _: &ModelConfig) -> Result<Arc<dyn LanguageModel>, ModelError> {
        Err(ModelError::NotBuiltIn)
    }

    pub async fn embedder(&self, _: Duration) -> Result<Arc<dyn Embedder>, ModelError> {
        Err(ModelError::NotBuiltIn)
    }

    pub async fn tagger(&self, _: Duration) -> Result<Arc<dyn Tagger>, ModelError> {
        Err(ModelError::NotBuiltIn)
    }
}

pub fn thread_limit() -> Option<usize> {
    None
}

pub(crate) async fn transcribe(_: Vec<u8>, _: VoiceConfig, _: Hub, _: Reporter) -> Result<String, ModelError> {
    Err(ModelError::NotBuiltIn)
}
