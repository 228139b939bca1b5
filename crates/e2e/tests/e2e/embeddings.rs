//! The real MiniLM, fetched into the user's cache.

use std::sync::Arc;
use std::time::Duration;

use sayso_config::{Config, ModelConfig, Provider};
use sayso_models::{Embedder, Models};

async fn embedder() -> Arc<dyn Embedder> {
    let config = Config { model: ModelConfig { provider: Provider::None, ..Default::default() }, ..Default::default() };
    let models = Models::new(&config);
    models.embedder(Duration::MAX).await.unwrap();
    models.embedder(Duration::ZERO).await.unwrap()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The sentences and figures are those of the Sentence Transformers quickstart.
#[tokio::test]
async fn similarities_match_the_reference_implementation() {
    let texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."];
    let vectors = embedder().await.embed(&texts).unwrap();
    for (a, b, expected) in [(0, 1, 0.6660), (0, 2, 0.1046), (1, 2, 0.1411)] {
        let found = dot(&vectors[a], &vectors[b]);
        assert!((found - expected).abs() < 1e-3, "{a} and {b}: {found}");
    }
}

#[tokio::test]
async fn any_text_gets_the_same_unit_vector_alone_or_in_a_batch() {
    let embedder = embedder().await;
    let long = "déjà vu ".repeat(5000);
    let texts = [long.as_str(), "", "list my files", "你好 🙂"];
    for (text, batched) in texts.iter().zip(embedder.embed(&texts).unwrap()) {
        let alone = embedder.embed(&[text]).unwrap().remove(0);
        assert_eq!(alone.len(), 384);
        assert!((dot(&alone, &batched) - 1.0).abs() < 1e-4, "{text:.20}");
    }
    assert!(embedder.embed(&[]).unwrap().is_empty());
}
