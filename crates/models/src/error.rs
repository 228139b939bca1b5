//! Why a model could not answer, in words that name the place and the cure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::progress::size;

/// No variant holds a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error(
        "this needs a model, and none is set: under `[model]` in sayso.toml, set `provider` to `embedded`, \
         `openai`, `anthropic`, `gemini` or `ollama`"
    )]
    NoModel,
    #[error(
        "this build of Sayso has no embedded models: build it with the `embedded` feature, or set another \
         `provider` under `[model]` in sayso.toml"
    )]
    NotBuiltIn,
    #[error("the key for {provider} is missing: set the environment variable `{variable}` and start Sayso again")]
    MissingKey { provider: String, variable: String },
    #[error("`{key}` under `[model]` in sayso.toml {problem}")]
    Setting { key: &'static str, problem: String },
    #[error("stopped before the model had answered")]
    Cancelled,
    #[error("{model} gave no answer for {seconds} s: try again, or raise `timeout` under `[model]` in sayso.toml")]
    Timeout { model: String, seconds: u64 },
    #[error(
        "the text is too long for {model} (about {tokens} tokens, where {limit} fit): shorten it, or use a larger model"
    )]
    TooLong { model: String, tokens: usize, limit: usize },
    #[error("{model} did not reply with {wanted}: try again, or use a larger model")]
    WrongShape { model: String, wanted: &'static str },
    /// The model, or the service in front of it, failed or refused.
    #[error("{model} failed: {reason}")]
    Failed { model: String, reason: String },
    /// The service cannot be reached or is overloaded, which may pass.
    #[error("{model} failed: {reason}")]
    Unavailable { model: String, reason: String },
    #[error("{outage}. The model under `[model.fallback]` could not stand in: {reason}")]
    FallbackFailed { outage: String, reason: String },
    #[error("{name} is not downloaded, and `{variable}` forbids downloads: unset it, or copy the model to `{folder}`")]
    Offline { name: String, variable: &'static str, folder: PathBuf },
    #[error("{name} is still being fetched or loaded: try again shortly")]
    NotYet { name: String },
    #[error("could not download {name}: {reason}")]
    Download { name: String, reason: String },
    #[error(
        "{name} needs {} of free space in `{folder}`, which has {}: free some, or set `SAYSO_CACHE` to another folder",
        size(*.needed), size(*.free)
    )]
    DiskSpace { name: String, folder: PathBuf, needed: u64, free: u64 },
    #[error("the recording {0}")]
    Recording(String),
    #[error("cannot use `{path}`: {reason}")]
    File { path: PathBuf, reason: String },
}

impl ModelError {
    pub fn failed(model: impl Into<String>, reason: impl ToString) -> Self {
        Self::Failed { model: model.into(), reason: reason.to_string() }
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }

    pub(crate) fn timeout(model: String, waited: Duration) -> Self {
        Self::Timeout { model, seconds: waited.as_secs_f64().ceil() as u64 }
    }
}
