//! The settings that come from environment variables: the cache, the model hub and keys.

use std::path::PathBuf;
use std::sync::Arc;

use etcetera::BaseStrategy;

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// The process's variables, or a test's own.
#[derive(Clone)]
pub struct Environment(Arc<Lookup>);

impl Environment {
    pub fn process() -> Self {
        Self::new(|name| std::env::var(name).ok())
    }

    pub fn new(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(lookup))
    }

    /// A blank variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub(crate) fn cache_dir(&self) -> PathBuf {
        self.get("SAYSO_CACHE").map(|path| sayso_unix::expand_home(path.as_ref())).unwrap_or_else(|| {
            let base = etcetera::choose_base_strategy().map_or_else(|_| ".cache".into(), |base| base.cache_dir());
            base.join("sayso")
        })
    }
}
