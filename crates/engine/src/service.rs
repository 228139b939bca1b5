//! The handle that each of the engine's services is.

use std::ops::Deref;
use std::sync::Arc;

/// Clones share everything. `T` has the service's own state, and the services below it that it uses.
pub struct Service<T>(Arc<T>);

impl<T> From<T> for Service<T> {
    fn from(parts: T) -> Self {
        Self(Arc::new(parts))
    }
}

impl<T> Clone for Service<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Service<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
