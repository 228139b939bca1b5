//! What travels with a model call: whom it is for, its meter, its cancellation and where its text streams to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

pub type OnText = Arc<dyn Fn(&str) + Send + Sync>;

/// Clones share the meter and the cancellation.
#[derive(Clone, Default)]
pub struct Cx {
    /// Whom the call is for. The embedded model shares its time among them.
    pub requester: String,
    pub meter: Meter,
    pub cancel: CancellationToken,
    /// Gets the reply in pieces, on the caller's task. Joined, the pieces are the reply's text.
    pub on_text: Option<OnText>,
}

impl Cx {
    /// The same meter and cancellation, with text streamed to `on_text`.
    #[must_use]
    pub fn streaming(&self, on_text: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_text: Some(Arc::new(on_text)), ..self.clone() }
    }

    /// The same meter and cancellation, for a call whose text nobody should see.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { on_text: None, ..self.clone() }
    }

    pub(crate) fn emit(&self, text: &str) {
        if let Some(on_text) = self.on_text.as_ref().filter(|_| !text.is_empty() && !self.cancel.is_cancelled()) {
            on_text(text);
        }
    }
}

/// Counts model calls, failed ones included, and their tokens. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    calls: AtomicU64,
    tokens: AtomicU64,
}

impl Meter {
    pub fn calls(&self) -> u64 {
        self.0.calls.load(Ordering::Relaxed)
    }

    pub fn tokens(&self) -> u64 {
        self.0.tokens.load(Ordering::Relaxed)
    }

    pub(crate) fn count_call(&self) {
        self.0.calls.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn count_tokens(&self, tokens: u64) {
        self.0.tokens.fetch_add(tokens, Ordering::Relaxed);
    }
}
