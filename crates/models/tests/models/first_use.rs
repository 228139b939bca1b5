//! The embedded models before they are in the cache.

use std::sync::Arc;
use std::time::Duration;

use sayso_config::{ModelConfig, Provider};
use sayso_models::hub::MINILM;
use sayso_models::{Cx, ModelError, Models, Progress};
use tempfile::TempDir;

use crate::harness::{ROLE, ask, models, question};
use crate::server::{Server, open_body, respond};

fn fresh(config: ModelConfig, hub: &Server, offline: &str) -> (TempDir, Arc<Models>) {
    let cache = TempDir::new().unwrap();
    let variables =
        [("SAYSO_CACHE", cache.path().to_str().unwrap()), ("HF_ENDPOINT", &hub.url), ("SAYSO_OFFLINE", offline)];
    let models = models(config, &variables);
    (cache, models)
}

fn named(name: &str) -> ModelConfig {
    ModelConfig { name: Some(name.into()), ..Default::default() }
}

#[tokio::test]
async fn the_download_is_announced_before_anything_is_touched() {
    let hub = Server::start([]).await;
    for (config, name, size) in [
        (ModelConfig::default(), "SmolLM3-3B", "6.2 GB"),
        (named("SmolLM2-1.7B-Instruct"), "SmolLM2-1.7B-Instruct", "3.4 GB"),
        (named("HuggingFaceTB/SmolLM2-135M-Instruct"), "SmolLM2-135M-Instruct", "271 MB"),
    ] {
        let (cache, models) = fresh(config, &hub, "");
        let download = models.pending_download(ROLE).unwrap();
        assert_eq!((download.name.as_str(), download.size().as_str()), (name, size));
        assert!(!models.is_ready(ROLE) && cache.path().read_dir().unwrap().next().is_none());
    }
    assert!(hub.seen().is_empty());
}

#[tokio::test]
async fn an_unknown_name_lists_the_known_ones() {
    let (_cache, models) = fresh(named("gpt-4"), &Server::start([]).await, "");
    let error = ask(&models, question()).await.unwrap_err().to_string();
    assert!(
        error.contains("`gpt-4`") && error.contains("SmolLM2-135M-Instruct") && error.contains("`path`"),
        "{error}"
    );
}

#[tokio::test]
async fn offline_announces_no_download_and_says_why_there_is_no_answer() {
    let hub = Server::start([]).await;
    let (_cache, models) = fresh(ModelConfig::default(), &hub, "1");
    assert_eq!((models.pending_download(ROLE), models.is_ready(ROLE)), (None, false));
    assert!(matches!(ask(&models, question()).await, Err(ModelError::Offline { .. })));
    assert!(matches!(models.embedder(Duration::MAX).await, Err(ModelError::Offline { .. })));
    assert!(hub.seen().is_empty());
}

#[tokio::test]
async fn the_download_outlives_the_call_that_started_it() {
    let (writer, body) = open_body("{");
    let hub = Server::start([respond(200, "application/json", body)]).await;
    let (_cache, models) = fresh(named("smollm2-135m-instruct"), &hub, "");
    let (cx, mut progress) = (Cx::default(), models.progress());
    let (result, ()) = tokio::join!(models.generate(ROLE, question(), &cx), async {
        progress.wait_for(|progress| matches!(progress, Progress::Downloading { .. })).await.unwrap();
        cx.cancel.cancel();
    });
    assert_eq!(result, Err(ModelError::Cancelled));

    writer.send(Ok("}".into())).unwrap();
    drop(writer);
    progress.wait_for(|progress| *progress == Progress::Idle).await.unwrap();
    assert_eq!(hub.seen()[1].header("range"), Some("bytes=2-"));
}

#[tokio::test]
async fn the_embedder_is_not_waited_for_and_its_failure_is_remembered() {
    let (writer, body) = open_body("{");
    let hub = Server::start([respond(200, "application/json", body)]).await;
    let (_cache, models) = fresh(ModelConfig { provider: Provider::None, ..Default::default() }, &hub, "");
    assert!(matches!(models.embedder(Duration::ZERO).await, Err(ModelError::NotYet { .. })));

    writer.send(Ok(vec![b' '; MINILM.files[0].bytes as usize - 1].into())).unwrap();
    let error = models.embedder(Duration::MAX).await.err().unwrap();
    assert!(error.to_string().contains("wrong hash"), "{error}");
    assert_eq!(models.embedder(Duration::ZERO).await.err(), Some(error));
    assert_eq!(hub.seen().len(), 1);
}
