//! Embedded and hosted language models, embeddings, the tagger and speech to text. It knows nothing of workflows or tools.
//!
//! Internal to Sayso: this crate has no stable API.

mod cx;
#[cfg_attr(not(feature = "embedded"), path = "no_embedded.rs")]
mod embedded;
mod environment;
mod error;
mod fallback;
mod hosted;
pub mod hub;
mod model;
mod models;
mod progress;
pub mod prompting;
mod request;
pub mod scoring;
mod scripted;
mod speech;
mod tags;

pub use cx::{Cx, Meter, OnText};
pub use embedded::thread_limit;
pub use environment::Environment;
pub use error::ModelError;
pub use model::{Embedder, LanguageModel, ModelKind};
pub use models::Models;
pub use progress::{Download, Progress, ProgressBoard, Reporter};
pub use request::{CallConfidence, Confidence, Message, Reply, Request, Role, Shape, ToolCall, ToolChoice, ToolSpec};
pub use sayso_config::ModelRole;
pub use speech::Speech;
pub use tags::{Fate, HolePart, Intent, Mark, Spoken, Tag, Tagger, Tags};
pub use tokio_util::sync::CancellationToken;

/// For `sayso-fuzz`.
#[doc(hidden)]
pub mod parsers {
    #[cfg(feature = "embedded")]
    pub use crate::embedded::{safetensors::for_each_tensor, whisper::sound::decode as decode_sound};
    pub use crate::hosted::shape::extract;
}
