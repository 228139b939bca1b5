//! Builds [`Models`] that see only a test's own variables, and listens to replies.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_config::{Config, ModelConfig};
use sayso_models::{Cx, Environment, ModelError, ModelRole, Models, Reply, Request, Shape};

pub const ROLE: ModelRole = ModelRole::Answerer;

pub fn environment(variables: &[(&str, &str)]) -> Environment {
    let variables: HashMap<_, _> =
        variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Environment::new(move |name| variables.get(name).cloned())
}

pub fn models(model: ModelConfig, variables: &[(&str, &str)]) -> Arc<Models> {
    Models::with_environment(&Config { model, ..Default::default() }, &environment(variables))
}

pub fn question() -> Request {
    Request::new("Be brief.", "Hi?")
}

pub async fn ask(models: &Models, request: Request) -> Result<Reply, ModelError> {
    models.generate(ROLE, request, &Cx::default()).await
}

pub async fn ask_for(models: &Models, shape: Shape) -> Result<String, ModelError> {
    ask(models, question().shape(shape)).await.map(|reply| reply.text)
}

/// The pieces that were streamed, and the result.
pub async fn listen(models: &Models, request: Request) -> (Vec<String>, Result<Reply, ModelError>) {
    let pieces = Arc::<Mutex<Vec<String>>>::default();
    let sink = pieces.clone();
    let cx = Cx::default().streaming(move |piece| sink.lock().push(piece.into()));
    let result = models.generate(ROLE, request, &cx).await;
    (pieces.lock().clone(), result)
}

/// A context that cancels its call at the first piece of text.
pub fn impatient() -> Cx {
    let cx = Cx::default();
    let cancel = cx.cancel.clone();
    cx.streaming(move |_| cancel.cancel())
}

pub fn reply(text: &str, tokens: u64) -> Result<Reply, ModelError> {
    Ok(Reply { text: text.into(), tokens, ..Reply::default() })
}
