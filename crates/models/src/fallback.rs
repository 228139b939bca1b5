//! A second model that answers while the first is down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Cx, Download, LanguageModel, ModelError, ModelKind, ModelRole, Reply, Request};

/// How long the main model is left alone after an outage, so that each call does not wait for it to fail again.
const OUTAGE_COOLDOWN: Duration = Duration::from_secs(60);

/// Its kind, name and context are those of the model that the next call will go to.
pub(crate) struct WithFallback {
    main: Arc<dyn LanguageModel>,
    fallback: Arc<dyn LanguageModel>,
    failed_at: Mutex<Option<Instant>>,
}

impl WithFallback {
    pub fn new(main: Arc<dyn LanguageModel>, fallback: Arc<dyn LanguageModel>) -> Self {
        Self { main, fallback, failed_at: Mutex::default() }
    }

    fn is_resting(&self) -> bool {
        self.failed_at.lock().is_some_and(|at| at.elapsed() < OUTAGE_COOLDOWN)
    }

    fn next(&self) -> &dyn LanguageModel {
        if self.is_resting() { self.fallback.as_ref() } else { self.main.as_ref() }
    }

    async fn fall_back(&self, role: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let reply = async {
            self.fallback.check()?;
            self.fallback.generate(role, request, cx).await
        };
        let reply = reply.await.inspect_err(|_| *self.failed_at.lock() = None)?;
        Ok(Reply { fallback: Some(self.fallback.describe()), ..reply })
    }
}

#[async_trait]
impl LanguageModel for WithFallback {
    fn kind(&self) -> ModelKind {
        self.next().kind()
    }

    fn describe(&self) -> String {
        self.next().describe()
    }

    fn context_chars(&self) -> usize {
        self.next().context_chars()
    }

    fn pending_download(&self) -> Option<Download> {
        self.next().pending_download()
    }

    fn check(&self) -> Result<(), ModelError> {
        self.main.check()
    }

    async fn reach(&self) -> Result<(), ModelError> {
        self.main.reach().await?;
        let reached = async {
            self.fallback.check()?;
            self.fallback.reach().await
        };
        reached.await.map_err(|error| ModelError::failed("the model under `[model.fallback]`", error))
    }

    async fn generate(&self, role: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let has_spoken = Arc::new(AtomicBool::new(false));
        let cx = &match cx.on_text.clone() {
            Some(on_text) => {
                let has_spoken = has_spoken.clone();
                cx.streaming(move |text| {
                    has_spoken.store(true, Ordering::Relaxed);
                    on_text(text);
                })
            }
            None => cx.clone(),
        };
        // Another model would say the opening words twice.
        let is_silent = || !has_spoken.load(Ordering::Relaxed);
        if self.is_resting() {
            return match self.fall_back(role, request.clone(), cx).await {
                Err(_) if is_silent() => self.main.generate(role, request, cx).await,
                result => result,
            };
        }
        match self.main.generate(role, request.clone(), cx).await {
            Err(outage @ (ModelError::Unavailable { .. } | ModelError::Timeout { .. })) if is_silent() => {
                tracing::warn!("{outage}. Using the fallback, {}", self.fallback.describe());
                *self.failed_at.lock() = Some(Instant::now());
                self.fall_back(role, request, cx).await.map_err(|error| ModelError::FallbackFailed {
                    outage: outage.to_string(),
                    reason: error.to_string(),
                })
            }
            result => result,
        }
    }
}
